"""A baseline excuses the faults that it records, and no others."""

import json
import math
import shutil
from functools import partial
from pathlib import Path
from random import Random
from statistics import NormalDist

import numpy as np
import pytest

from bayesref.cli import main
from bayesref.errors import InvalidError
from bayesref.grading import baseline
from bayesref.grading.implementation import Reply
from bayesref.grading.run import check
from bayesref.grading.settings import Settings
from benchmarks.planted_faults import InProcess
from tests.released.baselines import library


def mean(error=lambda shape: 1e-6 * (shape > 100)):
    return {"gamma.mean": lambda shape, scale: shape * scale * (1 + error(shape))}


def run_against(path, functions, step=baseline.compare, name="functions", **options):
    settings = Settings.of(**{"config": False, "cases": 400, "laws": False} | options)
    source = InProcess(functions)
    source.name = name
    return step(path, check(source, settings), source, settings)


@pytest.fixture(scope="module")
def recorded_mean(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorded") / "baseline.json"
    assert run_against(path, mean(), baseline.update).verdict == "pass"
    return path


@pytest.fixture
def run(tmp_path, recorded_mean):
    """Runs against the test's own copy of a baseline that records the fault of `mean()`."""
    return partial(run_against, Path(shutil.copy(recorded_mean, tmp_path)))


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
    assert baseline.load(tmp_path / "baseline.json").quantities == {}
    assert run(mean()).verdict == "fail"


def test_a_narrow_run_neither_forgets_a_fault_nor_calls_it_mended(run):
    narrow = {"range": {"shape": (1, 2)}}
    assert run(mean(), **narrow).notes == ()
    run(mean(), baseline.update, **narrow)
    assert run(mean()).verdict == "pass"


def test_two_targets_may_share_a_baseline(run):
    other = {"poisson.mean": lambda rate: rate}
    assert run(other, name="other").verdict == "inconclusive"
    run(other, baseline.update, name="other")
    assert run(mean()).verdict == run(other, name="other").verdict == "pass"
    assert run(mean(), name="renamed").verdict == "pass"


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
        (json.dumps({"format": 3, "other": 1}), "reads up to 2"),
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
    assert timeouts == {1.0} and baseline.load(tmp_path / "b.json").quantities


def crashing(where, error=lambda shape: 0, status="crash"):
    def function(shape, scale):
        return Reply(status) if where(shape) else shape * scale * (1 + error(shape))

    return {"gamma.mean": function}


@pytest.mark.parametrize("status", ["crash", "timeout"])
@pytest.mark.parametrize("seed", [0, 1])
def test_a_known_crash_excuses_nothing_elsewhere(run, status, seed):
    def verdict(where, error=lambda shape: 0):
        return run(crashing(where, error, status), seed=seed).verdict

    run(crashing(lambda shape: shape > 1e4, status=status), baseline.update)
    assert verdict(lambda shape: shape > 1e4) == "pass"
    assert verdict(lambda shape: shape > 1e4, lambda shape: 1e-6 * (2 < shape < 3)) == "fail"
    assert verdict(lambda shape: shape > 1e4 or 2 < shape < 3) == "fail"
    assert verdict(lambda shape: shape > 1e3) == "fail"
    assert "can go" in run(crashing(lambda shape: False), seed=seed).notes[0]


def test_a_new_crash_that_no_recorded_input_meets_is_new(run):
    run(crashing(lambda shape: shape > 1e4), baseline.update)
    report = run(crashing(lambda shape: shape > 1e4 or shape == 7.0625), fix={"shape": 7.0625})
    assert "none near this input" in new_faults(report)[0].diagnosis
    assert run(crashing(lambda shape: shape > 1e4), fix={"shape": 7e5}).verdict == "pass"


def test_a_narrow_update_keeps_a_crash(run):
    run(crashing(lambda shape: shape > 1e4), baseline.update)
    run(crashing(lambda shape: shape > 1e4), baseline.update, range={"shape": (1, 2)})
    assert run(crashing(lambda shape: shape > 1e4)).verdict == "pass"


def declining(functions, where):
    def wrapped(function):
        return lambda **args: Reply("unsupported") if where(args) else function(**args)

    return {name: wrapped(function) for name, function in functions.items()}


@pytest.mark.parametrize("functions", [mean(), mean(lambda _: 0)], ids=["faulty", "sound"])
def test_declining_much_of_what_was_recorded_is_no_pass(run, functions):
    run(functions, baseline.update)
    half = declining(functions, lambda args: args["scale"] > 1)
    assert run(half).verdict == run(half, seed=1, tier="ordinary").verdict == "inconclusive"
    assert run(declining(functions, lambda args: args["shape"] == 7)).verdict == "pass"
    assert run(half, range={"scale": (0.1, 1)}).verdict == "pass"
    run(half, baseline.update)
    assert run(half).verdict == run(half, seed=1).verdict == "pass"


def test_declining_the_wrong_answers_does_not_mend_them(run):
    run(mean(lambda shape: 1e-6 * (shape > 2e5)), baseline.update)
    report = run(declining(mean(lambda _: 0), lambda args: args["shape"] > 2e5))
    assert (report.verdict, report.notes) == ("inconclusive", ())


@pytest.mark.parametrize("gone", ["gamma.mean", "poisson.mean"], ids=["faulty", "sound"])
def test_deleting_a_recorded_quantity_is_no_pass(run, gone):
    both = mean() | {"poisson.mean": lambda rate: rate}
    run(both, baseline.update)
    (kept,) = rest = {name: function for name, function in both.items() if name != gone}
    assert "no longer offered" in run(rest).quantities[gone].shortfall
    assert (run(rest).verdict, run(rest, only=kept).verdict) == ("inconclusive", "pass")
    assert gone in run(rest, baseline.update).notes[-1]
    assert run(rest).verdict == "pass"


def test_rows_that_leave_a_file_of_answers_are_missed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def status(rows, *more):
        lines = "".join(f"{name},{rate},{rate + error}\n" for name, rate, error in rows)
        (tmp_path / "a.csv").write_text(f"quantity,rate,value\n{lines}")
        return main(["check", "--values", "a.csv", "--baseline", "b.json", *more])

    rows = [
        ("poisson.variance", 1, 0),
        *(("poisson.mean", k, 0.1 * (k == 1)) for k in range(1, 30)),
    ]
    assert status(rows, "--update-baseline") == status(rows[:-1]) == 0
    assert status(rows[1:]) == status(rows[:9]) == status(rows[:1] + rows[2:]) == 3


def sampler(bias, spread=lambda shape: 1):
    """`bias` is in sds."""

    def sample(shape, scale, size, seed):
        draws = np.random.default_rng(seed).gamma(shape, 1, size)
        if spread(shape) != 1:
            draws = shape + spread(shape) * (draws - shape)
        return scale * (draws + bias(shape) * math.sqrt(shape))

    return {"gamma.sample": sample}


def test_a_samplers_known_bias_excuses_no_other(run):
    def verdict(*faults, step=baseline.compare, **options):
        return run(sampler(*faults), step, only="gamma.sample", cases=12, **options).verdict

    def known(shape):
        return 0.3 * (shape > 50)

    verdict(known, step=baseline.update)
    assert verdict(known) == verdict(known, seed=1) == verdict(known, fix={"shape": 900}) == "pass"
    assert verdict(lambda shape: 2 * known(shape)) == "fail"
    assert verdict(lambda shape: 0.3) == verdict(lambda shape: 0.3, seed=1) == "fail"
    assert verdict(known, lambda shape: 1 + (shape > 50) / 2) == "fail"
    assert verdict(lambda shape: 3 * (shape == 900) + known(shape), fix={"shape": 900}) == "fail"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda z, sd: np.round(z * 20) / 20,
        lambda z, sd: np.clip(z, -2.8, 2.8),
        lambda z, sd: np.resize(z[: len(z) // 2], len(z)),
        lambda z, sd: z * np.where((np.arange(len(z)) % 400 == 0) & (sd > 3), 1000, 1),
    ],
    ids=["on a grid", "clipped", "repeated", "wild where it was too wide"],
)
def test_a_samplers_known_fault_hides_none_of_another_kind(run, spoil):
    def verdict(spoil, step=baseline.compare):
        def sample(mean, sd, size, seed):
            z = np.random.default_rng(seed).normal(size=size) * (1.1 if sd > 3 else 1)
            return mean + sd * spoil(z, sd)

        return run({"normal.sample": sample}, step, only="normal.sample", cases=12).verdict

    verdict(lambda z, sd: z, baseline.update)
    assert verdict(spoil) == "fail"


@pytest.fixture
def since_release(tmp_path):
    """Runs against a copy of a baseline that release 0.2.0 wrote."""

    def run(name, functions, step=baseline.compare, **options):
        path = tmp_path / f"{name}.json"
        if not path.exists():
            shutil.copy(Path(library.__file__).with_name(path.name), path)
        settings = Settings.of(config=False, cases=200, laws=False, **options)
        source = InProcess(functions)
        return step(path, check(source, settings), source, settings)

    return run


def test_a_released_baseline_of_values_opens_whole(since_release, tmp_path):
    report = since_release("values", library.values)
    assert report.verdict == "pass" and report.quantities["normal.sf"].excused
    assert ["exponential.cdf is wrong outside the support" in note for note in report.notes] == [
        True
    ]
    worse = {"normal.sf": lambda **args: round(library.values["normal.sf"](**args), 6)}
    assert since_release("values", library.values | worse).verdict == "fail"
    only_sound = {"exponential.cdf": library.values["exponential.cdf"]}
    assert since_release("values", only_sound).verdict == "inconclusive"

    path = tmp_path / "values.json"
    old = baseline.load(path).quantities["normal.sf"]
    since_release("values", library.values, baseline.update, only="normal.sf")
    new = baseline.load(path).quantities["normal.sf"]
    assert all(row in new.failed + new.passed for row in old.failed + old.passed)
    assert since_release("values", library.values).verdict == "pass"

    guarded = {"exponential.cdf": lambda scale, x: -math.expm1(-max(x, 0) / scale)}
    since_release("values", library.values | guarded, baseline.update)
    assert since_release("values", library.values).verdict == "fail"


def test_a_released_baseline_of_a_crash_excuses_it_alone(since_release):
    def verdict(*faults):
        return since_release("crash", crashing(*faults)).verdict

    assert verdict(lambda shape: shape > 1e5) == "pass"
    assert verdict(lambda shape: shape > 1e5, lambda shape: 1e-6 * (3 < shape < 9)) == "fail"
    assert verdict(lambda shape: shape > 1e5 or 3 < shape < 9) == "fail"


def test_a_released_baseline_of_a_sampler_excuses_its_bias_alone(since_release):
    def verdict(bias):
        return since_release("sampler", sampler(bias)).verdict

    assert since_release("sampler", library.sampler).verdict == "pass"
    assert verdict(lambda shape: 3) == verdict(lambda shape: 60 * (shape > 1e4)) == "fail"


def gradient(*left_out, **changes):
    def partials(mean, sd, x):
        z = (x - mean) / sd
        given = {"mean": z / sd, "sd": (z * z - 1) / sd, "x": -z / sd} | changes
        return {name: given[name] for name in given if name not in left_out}

    return {"normal.logpdf_grad": partials}


def test_a_known_wrong_number_excuses_no_other_in_the_same_answer(run):
    def interval(**changes):
        def ends(mean, sd, mass):
            reach = sd * NormalDist().inv_cdf((1 + mass) / 2)
            return list(({"low": mean - reach, "high": mean + reach} | changes).values())

        return {"normal.eti": ends}

    options = {"cases": 30, "tier": "ordinary", "only": "normal.*"}
    known = gradient(sd=math.nan) | interval(low=math.nan)
    run(known, baseline.update, **options)
    assert run(known, **options).verdict == "pass"
    report = run(gradient(sd=math.nan, x=0.5) | interval(low=math.nan, high=0.5), **options)
    assert {fault.diagnosis.partition(":")[0] for fault in new_faults(report)} == {
        "lost digits in the partial by x",
        "lost digits in number 2 of the answer",
    }


@pytest.mark.parametrize("recorded", [gradient(), gradient(sd=0.0)], ids=["right", "wrong"])
def test_a_partial_that_is_no_longer_given_is_no_pass(run, recorded):
    options = {"cases": 30, "only": "normal.*"}
    run(recorded, baseline.update, **options)
    report = run(gradient("sd"), **options)
    assert (report.verdict, report.notes) == ("inconclusive", ())
    run(gradient("sd"), baseline.update, **options)
    assert run(gradient("sd"), **options).verdict == "pass"
