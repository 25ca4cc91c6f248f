"""The registry, the runner and the outcomes."""

import json
import math
import pickle
import random
import re
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from flint import ctx
from hypothesis.configuration import storage_directory

import bayesref.laws.registry
from bayesref import catalogue, laws
from bayesref.errors import InvalidError, UndecidedError
from bayesref.laws.measures.distributions import distributions
from bayesref.reference import definitions
from tests.laws.implementations import off_by, planted, rounded, scipy

GAMMA = {"subject": "gamma", "shape": 5, "scale": 1, "x": 4}
UNIFORM, BATCH = {"subject": "binomial_model", "a": 1, "b": 1}, {"successes": 2, "trials": 3}
PEOPLE = {"subject": "probability", "cases": [-1, 2, 3, 4]}


def batches(data, order):
    return UNIFORM | {"batches": data, "order": order}


def answering(value):
    def ask(quantity, arguments):
        if isinstance(value, Exception):
            raise value
        return value

    return laws.Implementation(ask, {"gamma.cdf"})


def questions(name, **options):
    asked, sound = [], rounded()

    def ask(quantity, arguments):
        asked.append((quantity, arguments))
        return sound.ask(quantity, arguments)

    laws.run(name, laws.Implementation(ask), **options)
    return asked


def test_each_statement_is_one_line():
    for law in laws.all_laws():
        assert 10 < len(law.statement) < 200 and law.statement.endswith(".")


def test_a_failure_is_shrunk_stands_alone_and_replays_from_json():
    def wrong_for_large_shapes(truth, shape, **_):
        return truth() * (1 + 1e-6 * (shape > 50))

    faulty = planted("gamma.cdf", wrong_for_large_shapes)
    (failure,) = laws.run("tails.definition", faulty, examples=30, subjects=["gamma"]).failures
    stored = json.loads(json.dumps(failure.input, allow_nan=False))
    assert stored["shape"] > 50 and stored["scale"] == 1 and len(json.dumps(stored)) < 70
    for part in ("tails.definition", f"gamma.cdf(shape={stored['shape']}", "should be", "Whelan"):
        assert part in failure.message
    assert laws.replay("tails.definition", stored, faulty).failures == (failure,)
    assert laws.replay("tails.definition", stored).verdict == "pass"


def test_every_drawn_input_can_be_stored_and_replayed():
    for law in laws.all_laws():
        for subject in law.subjects[:3]:
            seen = []
            spy = replace(law, check=lambda _, given, seen=seen: seen.append(given))
            laws.run(spy, examples=2, subjects=[subject])
            stored = json.loads(json.dumps(seen[-1] | {"subject": subject}, allow_nan=False))
            laws.replay(spy, stored)
            assert seen[-1] == seen[-2], law.name


def test_a_seed_fixes_the_examples_whatever_else_is_run():
    alone = questions("tails.definition", seed=3, examples=4, subjects=["normal"])
    together = questions("tails.definition", seed=3, examples=4, subjects=["beta", "normal"])
    assert together[-len(alone) :] == alone
    assert questions("tails.definition", seed=4, examples=4, subjects=["normal"]) != alone


@pytest.mark.parametrize("error", [laws.Unsupported(), UndecidedError("no digits")])
def test_an_unanswered_example_is_never_a_pass(error):
    outcome = laws.run("tails.definition", answering(error), examples=3)
    assert (outcome.verdict, outcome.passed, outcome.undecided) == ("inconclusive", 0, 3)


def test_an_accuracy_too_loose_to_fix_a_digit_is_never_a_pass():
    loose = laws.Implementation(rounded().ask, {"gamma.cdf"}, laws.Accuracy(atol=0.5))
    assert laws.replay("tails.definition", GAMMA, loose).verdict == "inconclusive"


def test_accuracy_is_set_by_quantity():
    rough = planted("gamma.cdf", off_by("1e-5"), rounded()).ask
    allowed = {"gamma.cdf": laws.Accuracy(rtol=2e-5)}
    lenient = laws.Implementation(rough, accuracy_by_quantity=allowed)
    assert laws.replay("tails.definition", GAMMA, lenient).verdict == "pass"
    assert laws.replay("tails.definition", GAMMA, laws.Implementation(rough)).verdict == "fail"


def test_an_error_that_rounding_the_inputs_explains_is_allowed():
    far = {"subject": "normal", "mean": 1e9, "sd": 1, "x": 1e9 + 1}

    def moved_by(ulps):
        return planted(
            "normal.cdf", lambda truth, x, **_: truth(x=float(x) + ulps * math.ulp(x)), rounded()
        )

    assert laws.replay("tails.definition", far, moved_by(4)).verdict == "pass"
    assert laws.replay("tails.definition", far, moved_by(100)).verdict == "fail"


@pytest.mark.parametrize(
    "answer", [math.nan, math.inf, None, "NA", [0.37], {"p": 0.37}, ZeroDivisionError("oops")]
)
def test_nonsense_and_errors_fail(answer):
    outcome = laws.replay("tails.definition", GAMMA, answering(answer))
    assert outcome.verdict == "fail" and "\n" not in outcome.message


def test_a_law_is_skipped_where_its_needs_are_not_met():
    assert laws.run("hdr.mass", scipy()).verdict == "skipped"
    assert laws.run("limits.improper_prior", rounded()).verdict == "skipped"
    only_sf = laws.Implementation(rounded().ask, {"gamma.sf"})
    outcome = laws.run("tails.definition", only_sf, examples=2)
    assert (outcome.verdict, list(outcome.subjects)) == ("pass", ["gamma"])
    assert "beta" in outcome.skipped


def test_code_in_doubles_is_asked_little_and_gets_integers_for_counts():
    asked = questions("bayes_factor.chain_rule", examples=5, subjects=["binomial_model"])
    assert len(asked) <= 5 * 14
    assert {type(arguments["trials"]) for _, arguments in asked} == {int}
    asked = questions("density.normalised", examples=5, subjects=["poisson"])
    assert Counter(quantity for quantity, _ in asked) == {"poisson.pdf": 5, "poisson.logpdf": 5}
    assert {type(arguments["x"]) for _, arguments in asked} == {int}


def test_laws_implementations_and_outcomes_cross_processes():
    law = laws.law_named("tails.definition")
    assert pickle.loads(pickle.dumps(law)) is law
    assert laws.replay(law, GAMMA, pickle.loads(pickle.dumps(laws.reference()))).verdict == "pass"
    outcome = laws.replay(law, GAMMA, answering(0.5))
    assert pickle.loads(pickle.dumps(outcome)) == outcome
    assert json.loads(json.dumps(outcome.to_json(), allow_nan=False))["verdict"] == "fail"


def test_a_run_leaves_no_file_and_prints_nothing(tmp_path):
    script = (
        "from bayesref import laws\n"
        "wrong = laws.Implementation(lambda *_: 0.25)\n"
        "assert laws.run('probability.inverse', examples=200).verdict == 'pass'\n"
        "assert laws.run('probability.inverse', wrong).verdict == 'fail'\n"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert not list(tmp_path.iterdir())


def test_the_callers_precision_is_restored():
    before = ctx.prec
    laws.replay("tails.definition", GAMMA)
    assert ctx.prec == before


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: laws.run("hdr.mas"), "did you mean hdr.mass"),
        (lambda: laws.matching_laws("nothing*"), "no law matches"),
        (lambda: laws.run("hdr.mass", examples=0), "examples must be"),
        (lambda: laws.run("hdr.mass", subjects=["gama"]), "did you mean gamma"),
        (lambda: laws.replay("hdr.mass", {"shape": 5}), "needs a subject"),
        (lambda: laws.replay("hdr.mass", GAMMA), "lacks 'mass'"),
        (lambda: laws.replay("tails.definition", GAMMA | {"shape": -1}), "shape must be"),
        (lambda: laws.replay("tails.definition", GAMMA | {"x": "four"}), "not a number"),
        (
            lambda: laws.replay("conjugacy.posterior", {"subject": "binomial_model", "a": 1}),
            "lacks",
        ),
        (lambda: laws.replay("summaries.mode", {"subject": "beta", "a": 2}), "lacks 'b'"),
        (lambda: laws.replay("conjugacy.posterior", UNIFORM | BATCH | {"a": 0}), "proper prior"),
        (lambda: laws.replay("conjugacy.batches", batches([BATCH] * 2, [0])), "order must"),
        (lambda: laws.replay("conjugacy.batches", batches([BATCH | {"trials": 1}], [0])), "more"),
        (lambda: laws.replay("probability.inverse", PEOPLE), "cases must"),
        (lambda: laws.replay("quantiles.round_trip", {"subject": "beta", "a": 2, "q": 0.5}), "'b'"),
    ],
)
def test_bad_input_gets_one_clear_line(call, complaint):
    with pytest.raises(InvalidError, match=complaint):
        call()


def test_every_distribution_with_a_density_is_a_subject():
    with_density = {q.subject.name for q in catalogue.matching("*.pdf")}
    assert with_density == {*distributions(), *laws.law_named("multivariate.chain_rule").subjects}
    for name in ("density.normalised", "tails.definition", "summaries.moments", "hdr.mass"):
        assert set(laws.law_named(name).subjects) == set(distributions())


@pytest.mark.parametrize("subject", ["exponential", "poisson"])
def test_a_distribution_with_no_kernel_here_is_still_checked(subject, monkeypatch):
    monkeypatch.delitem(definitions(), subject)
    for law in laws.all_laws():
        if subject in law.subjects:
            assert laws.run(law, examples=2, subjects=[subject]).verdict == "pass"
    faulty = planted(f"{subject}.pdf", off_by("1e-12"))
    assert laws.run("density.normalised", faulty, subjects=[subject]).verdict == "fail"


def test_a_new_module_is_found_without_being_listed(tmp_path, monkeypatch):
    (tmp_path / "extra.py").write_text(
        "from hypothesis import strategies as st\n"
        "from bayesref.laws import law\n"
        "@law('extra.one', subjects=['label'], needs=[], inputs=lambda *_: st.just({}),"
        " examples=1)\n"
        "def one(trial, given):\n"
        "    'One is one.'\n"
        "    trial.equal('one', 1, 1)\n"
    )
    monkeypatch.setattr(laws, "__path__", [*laws.__path__, str(tmp_path)])
    monkeypatch.setattr(
        bayesref.laws.registry, "_registry", bayesref.laws.registry._registry.__wrapped__
    )
    assert laws.run("extra.one").verdict == "pass"
    assert laws.run("extra.one", rounded()).verdict == "skipped"


def test_the_manual_names_every_group_of_laws():
    page = (Path(__file__).parents[2] / "docs/audit/laws.md").read_text(encoding="utf-8")
    groups = {law.name.split(".")[0] for law in laws.all_laws()}
    assert set(re.findall(r"`(\w+)\.\*`", page)) == groups


def test_laws_run_in_threads_leave_the_callers_generators_and_hypothesis_alone():
    def state():
        home = storage_directory(intent_to_write=False)
        return random.getstate(), repr(np.random.get_state()), getattr(home, "path", home)

    law = next(each for each in laws.all_laws() if "normal" in each.subjects)
    before = state()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: laws.run(law, examples=n, subjects=["normal"]), range(5, 45, 5)))
    assert state() == before
