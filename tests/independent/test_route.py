"""The second route confirms the golden files, and sees a wrong digit in any kind of answer."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from mpmath import mp

from tests.independent.comparisons import SLOW
from tests.independent.judge import agrees, numbers
from tests.independent.records import confirms, records

QUICK = [record for record in records() if not record["quantity"].startswith(SLOW)]


def test_it_imports_nothing_from_bayesref():
    script = "import sys, tests.independent.records; sys.exit('bayesref' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)


def test_it_confirms_the_golden_records():
    assert len(QUICK) > 2000
    assert [record for record in QUICK if not confirms(record)] == []


def nudged(value):
    """The value with its last long number moved in its last digit; None if it has none."""
    text = json.dumps(value)
    for leaf in reversed(text.split('"')):
        body, mark, exponent = leaf.partition("e")
        if len(body) > 50 and "." in body:
            moved = body[:-1] + str((int(body[-1]) + 5) % 10) + mark + exponent
            return json.loads(text.replace(leaf, moved))
    return None


def test_it_sees_a_wrong_last_digit():
    chosen = {}
    for record in QUICK:
        subject = record["quantity"].partition(".")[0]
        if subject in ("gamma", "poisson_model", "tobit", "recipe") and nudged(record["value"]):
            chosen.setdefault(record["quantity"], record)
    assert len(chosen) > 40
    for record in chosen.values():
        assert confirms(record | {"value": nudged(record["value"])}) is False, record


@pytest.mark.parametrize(
    ("name", "arguments", "right", "wrong"),
    [
        ("normal.pdf", {"mean": 0, "sd": 1, "x": 100}, "1.3443e-2172", "0"),
        ("binomial.quantile", {"n": 2, "p": "0.1", "q": "0.81"}, "0", "1"),
        ("poisson.mode", {"rate": 3}, "2", "3"),
        ("student_t.mean", {"df": 1, "loc": 0, "scale": 1}, "undefined", "0"),
        ("beta.hdr", {"a": 2, "b": 1, "mass": 0.75}, [["0.5", "1"]], [["0", "0.86603"]]),
        ("beta_comparison.prob_greater", {"a1": 1, "b1": 1, "a2": 2, "b2": 1}, "0.66667", "0.6667"),
        (
            "poisson_groups.empirical_means",
            {"counts": [3, 3], "exposures": [1, 1]},
            ["3"] * 2,
            ["3"],
        ),
    ],
)
def test_it_tells_apart(name, arguments, right, wrong):
    assert [agrees(name, arguments, text, 5, slow=True) for text in (right, wrong)] == [True, False]


def test_a_tiny_central_interval_keeps_its_digits():
    """The Cauchy's ends are ±tan(π·mass/2)."""
    arguments = {"df": 1, "loc": 0, "scale": 1, "mass": "1e-300"}
    assert agrees("student_t.eti", arguments, ["-1.5708e-300", "1.5708e-300"], 5)


def test_an_overflow_on_mpfr_moves_to_mpmath():
    """So far out the Cauchy's quantile is −1/(π·q)."""
    arguments = {"df": 1, "loc": 0, "scale": 1, "q": "1e-300000000"}
    assert agrees("student_t.quantile", arguments, "-3.1831e299999999", 5)


def test_a_rough_start_is_solved_again():
    assert numbers("poisson.quantile", {"rate": 10, "q": 0.5}, "70", 18) == [10]
    (median,) = numbers("exponential.median", {"scale": 1}, "3", 18)
    assert abs(median - mp.log(2)) < 2e-16
