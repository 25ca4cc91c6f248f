"""What each kind of sampler is told. `benchmarks/testbed_errors.py` has the rates."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from bayesref.errors import InvalidError
from bayesref.sampler_api import check_sampler
from bayesref.testbed import TARGETS
from benchmarks.testbed_errors import batched
from benchmarks.testbed_samplers import FAULTY, hamiltonian, metropolis


def exact(target, draws, seed):
    return target.starts(4 * draws, seed).reshape(4, draws, -1)


def changed(change):
    return lambda target, draws, seed: change(exact(target, draws, seed))


def result(sampler, name, **options):
    return check_sampler(sampler, only=name, **options).targets[name]


@pytest.mark.parametrize("name", ["eight_schools", "separated_logistic", "cauchy", "ring"])
def test_exact_draws_pass_at_once(name):
    found = result(exact, name)
    assert (found.outcome, found.calls) == ("pass", 1)
    assert found.bias < 0.06 and found.bias < found.bias_bound < 0.15


def test_sound_chains_pass():
    runs = batched(partial(metropolis, thin=2), TARGETS["poisson_rate"], 20, 1)
    assert {result(own, "poisson_rate", seed=k).outcome for k, own in enumerate(runs)} == {"pass"}


@pytest.mark.parametrize(
    ("fault", "name", "outcome"),
    [
        ("Metropolis with no accept step", "normal", "wrong"),
        ("A missing Jacobian", "poisson_rate", "wrong"),
        ("Langevin without the ratio of its proposals", "normal", "wrong"),
        ("A proposal fitted to the last few draws", "normal", "wrong"),
        ("One key for the proposal and the accept step", "normal", "wrong"),
        ("One key for all chains", "normal", "coupled chains"),
        ("Exact marginals with no dependence", "banana", "wrong"),
    ],
)
def test_planted_faults_fail(fault, name, outcome):
    found = result(FAULTY[fault], name, draws=1000)
    assert (found.verdict, found.outcome) == ("fail", outcome)


def test_one_coordinate_among_many_is_found():
    narrow = changed(lambda x: x * np.where(np.arange(1000) == 617, 0.6, 1))
    found = result(narrow, "normal_1000", draws=200)
    assert found.outcome == "wrong" and "x[618]: the spread is too narrow" in found.findings[0]


def test_one_dependent_pair_among_many_is_found():
    def mixed(x):
        x[..., 3] = 0.98 * x[..., 3] + (1 - 0.98**2) ** 0.5 * x[..., 4] / 2**0.25
        return x

    assert any("x[4] and x[5]" in each for each in result(changed(mixed), "normal_5").findings)


def test_a_sampler_that_cannot_leave_its_mode_has_not_mixed():
    def local(target, draws, seed):
        """Exact draws from the mode that each chain starts in."""
        points = target.starts(20 * draws, seed)[2:]
        modes, starts = (np.digitize(x[:, 0], [-3, 5.3]) for x in (points, target.starts(2, seed)))
        return [points[modes == mode][k::2][:draws] for k, mode in enumerate(starts)]

    outcomes = {result(local, "separated_modes", seed=k, draws=500).outcome for k in range(6)}
    assert outcomes == {"not mixed"}


@pytest.mark.parametrize(("name", "outcome"), [("funnel", "biased"), ("mild_funnel", "wrong")])
def test_a_missed_neck_is_wrong_only_where_a_sound_sampler_would_reach_it(name, outcome):
    def shallow(target, draws, seed):
        points = target.starts(5 * draws, seed)
        return points[points[:, 0] > np.quantile(points[:, 0], 0.1)]

    assert result(shallow, name, draws=500).outcome == outcome


def test_a_region_that_is_hard_to_enter_is_not_blamed_on_the_sampler():
    """Its chains never cross x = 2 either way, so it keeps the target and misses a tenth of it."""

    def walled(target, draws, seed):
        points = target.starts(40 * draws, seed)[2:, 0]
        sides = target.starts(2, seed)[:, 0] > 2
        return [points[(points > 2) == side][k::2][:draws] for k, side in enumerate(sides)]

    found = result(walled, "normal", draws=500, seed=1)
    assert (found.outcome, found.calls) == ("not mixed", 2)


def test_slow_stuck_and_short_chains_are_inconclusive():
    slow = result(partial(hamiltonian, steps=1, size=0.02), "normal", draws=300)
    stuck = result(changed(lambda x: x[:, :1] + 0 * x), "normal_5", draws=300)
    short = result(lambda target, draws, seed: exact(target, 50, seed), "normal")
    assert [each.outcome for each in (slow, stuck, short)] == [*["not mixed"] * 2, "too few draws"]
    assert slow.calls == 1


def test_warm_up_that_was_left_in_is_named():
    found = result(changed(lambda x: x + 50 * 0.5 ** np.arange(x.shape[1])[:, None]), "normal")
    assert found.outcome == "not mixed" and "start far from the posterior" in found.findings[0]


def test_an_approximation_passes_within_its_stated_bias():
    shifted = changed(lambda x: x + 0.08)
    found = result(shifted, "normal")
    assert found.outcome == "wrong" and found.bias == pytest.approx(0.1, abs=0.02)
    assert result(shifted, "normal", max_bias=0.2).outcome == "pass"


def test_importance_weights_count():
    def weighted(target, draws, seed, power=1):
        x = np.random.default_rng(seed).normal(-1, 2, (4 * draws, 1))
        return {"draws": x, "log_weights": target.log_density(x) + power * (x[:, 0] + 1) ** 2 / 8}

    assert result(weighted, "poisson_rate").outcome == "pass"
    assert result(partial(weighted, power=0), "poisson_rate").outcome == "wrong"


def loops_in_nan(target, draws, seed):
    while not target.log_density(np.array([np.nan])) > 0:
        pass


def declines(target, draws, seed):
    raise NotImplementedError


@pytest.mark.parametrize(
    ("sampler", "outcome", "verdict", "words"),
    [
        (lambda *_: 1 / 0, "crashed", "fail", "ZeroDivisionError: division by zero (at test_"),
        (lambda *_: sys.exit(4), "crashed", "fail", "SystemExit"),
        (changed(lambda x: np.where(x > 3, np.nan, x)), "not finite", "fail", "draws are NaN"),
        (changed(lambda x: x * 1e300), "wrong", "fail", "almost no mass"),
        (loops_in_nan, "not finite", "fail", "times in a row"),
        (declines, "unsupported", "inconclusive", "NotImplementedError"),
    ],
)
def test_a_broken_sampler_gets_a_verdict(sampler, outcome, verdict, words):
    report = check_sampler(sampler, only="normal")
    assert (report.targets["normal"].outcome, report.verdict) == (outcome, verdict)
    assert words in str(report) and not report


def test_a_hang_is_ended():
    def spins(target, draws, seed):
        while True:
            target.gradient(np.zeros(1))

    with ThreadPoolExecutor(1) as threads:
        assert result(spins, "normal", timeout=0.05, executor=threads).outcome == "timed out"
    assert result(lambda *_: time.sleep(5), "normal", timeout=0.05).outcome == "timed out"


def test_evaluations_are_counted_or_stated():
    def counted(target, draws, seed):
        target.gradient(np.zeros((5, 2, 1)))
        target.log_density([0.0])
        return exact(target, draws, seed)

    found = result(counted, "normal")
    assert (found.gradients, found.densities) == (10, 1)
    assert found.effective_per_gradient == found.effective_size / 10
    assert result(changed(lambda x: {"draws": x, "gradients": [3, 4]}), "normal").gradients == 7


@pytest.mark.parametrize(
    "change", [lambda x: x.swapaxes(0, 1), lambda x: x.reshape(-1, 2), np.float32, list]
)
def test_draws_may_come_in_other_forms(change):
    assert result(changed(change), "correlated_normal").outcome == "pass"


def test_a_target_has_the_same_draws_in_any_run():
    with ThreadPoolExecutor(2) as threads:
        both = check_sampler(exact, only=["normal", "laplace"], seed=5, executor=threads)
    assert both.targets["laplace"].bias == result(exact, "laplace", seed=5).bias
    assert both.targets["laplace"].bias != result(exact, "laplace", seed=6).bias


@pytest.mark.parametrize(
    ("sampler", "options", "words"),
    [
        (lambda target: 0, {}, r"function of \(target, draws, seed\)"),
        ("nuts", {}, "function of"),
        (lambda *_: None, {}, "one array of numbers"),
        (changed(lambda x: x[..., :1]), {}, r"give \(chains, 2000, 2\)"),
        (changed(lambda x: {"samples": x}), {}, "may hold draws"),
        (exact, {"draws": 0}, "draws must be"),
        (exact, {"alpha": 1}, "alpha must be"),
        (exact, {"seed": -1}, "seed must be"),
        (exact, {"timeout": float("nan")}, "timeout must be"),
        (exact, {"tier": "wide"}, "tier must be"),
    ],
)
def test_bad_input_is_refused(sampler, options, words):
    with pytest.raises(InvalidError, match=words):
        check_sampler(sampler, only="laplace", **options)
