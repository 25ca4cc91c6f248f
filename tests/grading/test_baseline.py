"""A baseline excuses the faults that it records, and no others."""

import json
import math
from random import Random

import pytest

from bayesref.cli import main
from bayesref.errors import InvalidError
from bayesref.grading import baseline
from bayesref.grading.implementation import Reply
from bayesref.grading.run import check
from bayesref.grading.settings import Settings
from benchmarks.planted_faults import InProcess


def mean(error=lambda shape: 1e-6 * (shape > 100)):
    return {"gamma.mean": lambda shape, scale: shape * scale * (1 + error(shape))}


@pytest.fixture
def run(tmp_path):
    def run(functions, step=baseline.compare, **options):
        settings = Settings.of(**{"config": False, "cases": 400, "laws": False} | options)
        source = InProcess(functions)
        return step(tmp_path / "baseline.json", check(source, settings), source, settings)

    assert run(mean(), baseline.update).verdict == "pass"
    return run


def new_faults(report):
    failures = (f for quantity in report.quantities.values() for f in quantity.failures)
    return [failure for failure in failures if not failure.known]


@pytest.mark.parametrize("options", [{}, {"seed": 1}, {"seed": 2, "cases": 50}, {"seed": 3}])
def test_a_known_fault_is_excused_on_any_seed(run, options):
    report = run(mean(), **options)
    assert (report.verdict, report.notes) == ("pass", ())
    assert report.quantities["gamma.mean"].excused


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("error", "words"),
    [
        (lambda shape: 1e-6 * (shape > 100 or 3 < shape < 4), "new fault"),
        (lambda shape: 1e-6 * (shape > 100) + 1e-8 * (shape == 2), "new fault"),
        (lambda shape: 1e-6 * (shape > 50), "new fault"),
        (lambda shape: 1e-5 * (shape > 100), "lost digits"),
        (lambda shape: math.nan if shape > 1e5 else 1e-6 * (shape > 100), "lost digits"),
    ],
)
def test_a_faulty_quantity_that_gets_worse_fails(run, error, words, seed):
    report = run(mean(error), seed=seed)
    assert report.verdict == "fail"
    assert new_faults(report)[0].diagnosis.startswith(words)


def test_a_known_crash_is_excused_beside_a_slight_error(run):
    def crashing(shape, scale):
        is_fatal = 400 < shape < 500
        return Reply("crash") if is_fatal else mean()["gamma.mean"](shape, scale)

    assert run({"gamma.mean": crashing}).verdict == "fail"
    run({"gamma.mean": crashing}, baseline.update)
    assert run({"gamma.mean": crashing}).verdict == "pass"


def test_a_rare_old_fault_that_another_seed_meets_is_only_noted(run):
    def rare(error):
        return mean(lambda shape: math.nan if shape == 7.0625 else error * (shape > 100))

    met = {"seed": 1, "fix": {"shape": 7.0625}}
    report = run(rare(1e-6), **met)
    assert report.verdict == "pass" and "a kind that the baseline lacks" in report.notes[0]
    assert run(rare(1e-6), **met | {"seed": 0}).verdict == "fail"
    assert run(rare(1e-7), **met).verdict == "fail"


def test_so_is_one_that_the_cases_of_another_version_meet(run, tmp_path):
    def rare(error):
        return mean(lambda shape: math.nan if shape == 7.0625 else error * (shape > 100))

    (path,) = tmp_path.glob("*.json")
    document = json.loads(path.read_text(encoding="utf-8"))
    del document["quantities"]["gamma.mean"]["drawn_by"]
    path.write_text(json.dumps(document), encoding="utf-8")
    assert run(rare(1e-6), fix={"shape": 7.0625}).verdict == "pass"
    assert run(rare(1e-7), fix={"shape": 7.0625}).verdict == "fail"


def test_a_fault_in_another_quantity_fails(run):
    report = run(mean() | {"poisson.mean": lambda rate: rate + 1e-7})
    assert [q.verdict for q in report.quantities.values()] == ["pass", "fail"]


def test_a_regression_outside_the_domain_asked_does_not_count(run):
    worse = mean(lambda shape: 1e-6 * (shape > 100) + 1e-6 * (shape < 0.1))
    assert run(worse, tier="ordinary").verdict == "pass"
    assert run(worse).verdict == "fail"


def test_a_mended_entry_can_go_and_a_relapse_then_fails(run, tmp_path):
    right = mean(lambda _: 0)
    assert "its entry in the baseline can go" in run(right).notes[0]
    assert "so those can go" in run(mean(lambda shape: 1e-6 * (shape > 1e4))).notes[0]
    run(right, baseline.update)
    assert baseline.load(tmp_path / "baseline.json") == {}
    assert run(mean()).verdict == "fail"


def test_a_narrow_run_neither_forgets_a_fault_nor_calls_it_mended(run):
    narrow = {"range": {"shape": (1, 2)}}
    assert run(mean(), **narrow).notes == ()
    run(mean(), baseline.update, **narrow)
    run({"poisson.mean": lambda rate: rate}, baseline.update)
    assert run(mean()).verdict == "pass"


def test_recording_twice_gives_the_same_file(run, tmp_path):
    before = (tmp_path / "baseline.json").read_text()
    run(mean(), baseline.update)
    assert (tmp_path / "baseline.json").read_text() == before


def test_luck_in_a_simulated_answer_is_no_regression(run):
    generator, options = Random(0), {"monte_carlo": 10_000, "tier": "ordinary", "cases": 60}

    def biased(errors):
        return {"normal.mean": lambda mean, sd: mean + sd / 100 * generator.gauss(errors, 1)}

    run(biased(6), baseline.update, **options)
    assert [run(biased(6), **options).verdict for _ in range(2)] == ["pass"] * 2
    assert run(biased(60), **options).verdict == "fail"


def test_a_file_of_answers_has_a_baseline_too(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def status(values, *more):
        rows = "".join(f"poisson.mean,{rate},{value}\n" for rate, value in enumerate(values, 1))
        (tmp_path / "a.csv").write_text(f"quantity,rate,value\n{rows}")
        return main(["check", "--values", "a.csv", "--baseline", "b.json", *more])

    assert status([1, 2.0001, 3]) == 2
    assert status([1, 2.0001, 3], "--update-baseline") == status([1, 2.0001, 3]) == 0
    assert status([1, 2.0001, 3.0001]) == status([1, 2.1, 3]) == 1
    assert "--values a.csv --only poisson.mean --fix rate=3" in capsys.readouterr().out
    assert status([1, 2, 3]) == 0 and "can go" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"format": 2, "other": 1}), "reads format 1"),
        ("<<<<<<< HEAD", "is not a baseline"),
        (json.dumps({"format": 1, "quantities": {"a": {"faults": [], "failed": [[]]}}}), "a row"),
    ],
)
def test_a_bad_baseline_is_refused(text, message, tmp_path):
    (tmp_path / "b.json").write_text(text)
    with pytest.raises(InvalidError, match=message):
        baseline.load(tmp_path / "b.json")


def test_a_baseline_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "b.json").open("wb") as stream:
        stream.truncate(2**28 + 1)
    with pytest.raises(InvalidError, match="limit of 256 MiB"):
        baseline.load(tmp_path / "b.json")


def test_recording_keeps_to_the_implementations_own_time_out(tmp_path):
    timeouts = set()

    class Quick(InProcess):
        timeout = 1.0

        def answer(self, quantity, cases, timeout, patience):
            timeouts.add(timeout)
            return super().answer(quantity, cases, timeout, patience)

    settings, source = Settings.of(config=False, cases=40, laws=False), Quick(mean())
    baseline.update(tmp_path / "b.json", check(source, settings), source, settings)
    assert timeouts == {1.0} and baseline.load(tmp_path / "b.json")
