"""Python functions as users hand them over, and the command line around them."""

import json
import math
import os
import shlex
import sys
import time

import numpy as np
import psutil
import pytest

from bayesref import InvalidError
from bayesref.cli import main
from bayesref.grading.adapters.functions import functions_of, vectorised
from bayesref.grading.adapters.user_code import imported
from bayesref.grading.run import check

MODULE = """
import sys
print("chatter")

def mean(shape, scale):
    print("more chatter", sys.stdin.read())
    return shape / scale

functions = {"gamma.mean": mean, "gamma.variance": lambda shape, scale: shape * scale**2}
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MODULE)
    before = set(psutil.Process().children(recursive=True))
    yield
    left = set(psutil.Process().children(recursive=True)) - before
    assert not [p for p in left if p.status() != psutil.STATUS_ZOMBIE]


def command(capsys, *words):
    status = main(["check", *words])
    return status, capsys.readouterr()


def test_a_failure_replays_from_its_own_line(capsys):
    status, output = command(capsys, "mine:functions", "--cases", "40", "--rtol", "1e-8", "--json")
    report = json.loads(output.out)
    assert (status, report["verdict"], report["seed"]) == (1, "fail", 0)
    assert report["quantities"]["gamma.variance"]["cases"] == 40
    (failure,) = report["quantities"]["gamma.mean"]["failures"]
    assert (failure["args"], failure["got"], failure["expected"]) == (
        {"shape": 1, "scale": 2},
        0.5,
        "2",
    )
    status, output = command(capsys, *shlex.split(failure["replay"])[2:])
    assert status == 1
    for words in (
        "gamma.mean(shape=1, scale=2)",
        "rate for scale",
        "rtol 1e-08",
        failure["replay"],
    ):
        assert words in output.out


def test_pyproject_names_the_target(capsys, tmp_path):
    table = '[tool.bayesref]\ntarget = "mine.py:functions"\nonly = ["*.variance"]\ncases = 5'
    (tmp_path / "pyproject.toml").write_text(table)
    assert command(capsys, "--no-laws")[0] == 0


def test_a_replay_from_a_subfolder_finds_pyprojects_target_and_keeps_its_own_rtol(
    capsys, tmp_path, monkeypatch
):
    (tmp_path / "near.py").write_text('f = {"poisson.mean": lambda rate: rate * (1 + 1e-7)}')
    (tmp_path / "pyproject.toml").write_text('[tool.bayesref]\ntarget = "near.py:f"\nrtol = 1e-6')
    (tmp_path / "below").mkdir()
    monkeypatch.chdir(tmp_path / "below")
    _, output = command(capsys, "--rtol", "1e-9", "--cases", "5", "--json")
    (failure,) = json.loads(output.out)["quantities"]["poisson.mean"]["failures"]
    assert command(capsys, *shlex.split(failure["replay"])[2:])[0] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "give one of"),
        (["scipi"], "did you mean scipy"),
        (["mine:function"], "did you mean functions"),
        (["yours:functions"], "No module named 'yours'"),
        (["mine:mean"], "--only NAME"),
        (["mine:mean", "--only", "beta.mean"], "called with a, b by name"),
        (["scipy", "--fix", "a"], "NAME="),
        (["scipy", "--junit", "nowhere/x.xml"], "folder that exists"),
        (["scipy", "--baseline", "nowhere/b.json", "--update-baseline"], "folder that exists"),
        (["scipy", "--jobs", "62"], "at most 61"),
    ],
)
def test_bad_usage_is_refused_in_one_line(capsys, words, cause):
    status, output = command(capsys, *words)
    assert status == 2
    assert cause in output.err
    assert output.err.count("\n") == 1


def test_hangs_and_hard_crashes_fail_their_quantity_alone():
    def hang(a, b):
        time.sleep(1000 * (a > 1000))
        return a / (a + b)

    functions = {
        "beta.mean": hang,
        "gamma.mean": vectorised(
            lambda shape, scale: os._exit(9) if max(shape) > 1000 else shape * scale
        ),
        "poisson.mean": lambda rate: rate,
    }
    report = check(functions, cases=200, laws=False, quantities={"beta.*": {"timeout": 0.5}})
    hung, crashed, sound = (report.quantities[name] for name in functions)
    assert (sound.verdict, sound.cases) == ("pass", 200)
    for quantity, cause in ((hung, "timeout"), (crashed, "crash")):
        assert 2 <= quantity.failed <= 6 and quantity.failures[0].cause == cause
        assert quantity.not_graded["abandoned"] == 200 - quantity.cases < 50
        assert next(iter(quantity.failures[0].args.values())) > 1000


def test_a_batch_that_raises_fails_only_the_cases_to_blame():
    @vectorised
    def mean(shape, scale):
        if (shape == 1).any():
            raise ValueError("one")
        return shape * scale

    quantity = check({"gamma.mean": mean}, cases=400, laws=False).quantities["gamma.mean"]
    assert 0 < quantity.failed < 40
    assert quantity.failures[0].args["shape"] == 1
    assert "ValueError: one" in quantity.failures[0].diagnosis


@pytest.mark.parametrize(
    "pack", [tuple, lambda parts: dict(zip(("sd", "eti"), parts, strict=True))]
)
def test_one_function_answers_several_quantities(pack):
    both = functions_of(
        {("normal.sd", "normal.eti"): lambda mean, sd, mass: pack([sd, [mean, mass]])}, None
    )
    assert both["normal.sd"].answer({"mean": 1, "sd": 2}) == 2
    assert both["normal.eti"].answer({"mean": 1, "sd": 2, "mass": 0.5}) == [1, 0.5]


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("pack", [tuple, np.array, np.column_stack])
def test_a_vectorised_interval_may_lie_either_way(pack, count):
    function = functions_of(vectorised(lambda a, b, mass: pack([a, b])), "beta.eti")["beta.eti"]
    cases = [{"a": i, "b": -i - 1, "mass": 0.5} for i in range(count)]
    assert function.answer_all(cases) == [[i, -i - 1] for i in range(count)]


def test_a_mapping_is_checked_before_it_runs():
    with pytest.raises(InvalidError, match=r"did you mean beta\.quantile"):
        check({"beta.ppf": math.sqrt})
    with pytest.raises(InvalidError, match="must map to a function"):
        check({"beta.cdf": 3})


def test_scipy_has_its_reported_faults_and_its_convention(capsys):
    only = [
        word
        for name in ("beta.quantile", "binomial.isf", "normal.cdf")
        for word in ("--only", name)
    ]
    status, output = command(capsys, "scipy", *only, "--cases", "400", "--timeout", "60", "--json")
    quantities = json.loads(output.out)["quantities"]
    assert quantities["normal.cdf"]["verdict"] == "pass"
    assert "convention" in quantities["binomial.isf"]["not_graded"]
    from scipy import stats

    if abs(stats.beta.ppf(0.975, 1000, 9090) - 0.105) > 0.01:
        failures = quantities["beta.quantile"]["failures"]
        assert status == 1
        assert {"a": 1000, "b": 9090, "q": 0.975} in [failure["args"] for failure in failures]


@pytest.mark.parametrize("name", ["json.py", "mine.v2.py"])
def test_a_file_is_loaded_whatever_its_name(name, tmp_path):
    (tmp_path / name).write_text('functions = {"poisson.mean": lambda rate: rate}')
    report = check(f"{tmp_path / name}:functions", cases=5, laws=False, config=False)
    assert report.verdict == "pass"


def test_two_files_of_one_name_are_not_taken_for_each_other(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in "abc":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "namesake.py").write_text(f"folder = {folder!r}")
    assert [imported(f"{tmp_path / x / 'namesake.py'}:folder") for x in "abca"] == [*"abca"]
