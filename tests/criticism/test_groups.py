"""Empirical Bayes and hierarchical priors, against the evidence written out and searched."""

import csv
from pathlib import Path
from random import Random

import numpy as np
import pytest
from mpmath import mp, mpf
from scipy import optimize, stats

from bayesref import InvalidError, UndefinedError, evaluate

MARRIAGES = Path(__file__).parents[3] / "shared/data/marriage-rates.csv"


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(60):
        yield


def binomial_evidence(a, b, successes, trials):
    groups = zip(successes, trials, strict=True)
    return mp.fprod(
        mp.binomial(n, k) * mp.beta(a + k, b + n - k) / mp.beta(a, b) for k, n in groups
    )


def poisson_evidence(shape, scale, counts, exposures):
    return mp.fprod(
        mp.rf(shape, k) / mp.factorial(k) * (scale * t) ** k / (1 + scale * t) ** (shape + k)
        for k, t in zip(counts, exposures, strict=True)
    )


FAMILIES = {
    "binomial": (binomial_evidence, ("successes", "trials"), ("a", "b")),
    "poisson": (poisson_evidence, ("counts", "exposures"), ("shape", "scale")),
}
CASES = [
    ("binomial", [1, 9, 4, 0, 12], [10, 12, 20, 7, 15]),
    ("binomial", [0, 10**9, 3 * 10**9], [10, 10**12, 10**12]),
    ("poisson", [5, 1, 5, 14, 3, 19], [94, 15, 62, 126, 5, 31]),
    ("poisson", [0, 0, 0, 10**12], [1, 1, 1, 1]),
]


def ask(family, operation, *data, **more):
    named = dict(zip(FAMILIES[family][1], data, strict=True))
    return evaluate(f"{family}_groups.{operation}", **named, **more).value


@pytest.mark.parametrize(("family", "events", "sizes"), CASES)
def test_the_empirical_prior_is_level_to_its_last_digit(family, events, sizes):
    evidence, _, names = FAMILIES[family]
    got = ask(family, "empirical_prior", events, sizes)

    def gradient(*logs):
        def height(x, y):
            return mp.log(evidence(mp.exp(x), mp.exp(y), events, sizes))

        return [mp.diff(height, logs, order) for order in ((1, 0), (0, 1))]

    root = mp.findroot(gradient, [mp.log(got[name]) + 1e-9 for name in names], tol=1e-80)
    assert all(abs(got[name] / mp.exp(x) - 1) < 1e-29 for name, x in zip(names, root, strict=True))


@pytest.mark.parametrize(("family", "events", "sizes"), CASES[::2])
def test_the_two_arithmetics_agree(family, events, sizes):
    certified = ask(family, "empirical_means", events, sizes)
    estimated = ask(family, "empirical_means", events, sizes, arithmetic="mpmath")
    assert all(abs(x / y - 1) < 1e-29 for x, y in zip(certified, estimated, strict=True))


def profile_in_doubles(family, events, sizes, weight):
    def depth(place):
        if family == "binomial":
            a, b = weight / (1 + np.exp(-place)), weight / (1 + np.exp(place))
            return -stats.betabinom.logpmf(events, sizes, a, b).sum()
        chance = weight / (weight + np.exp(place) * np.array(sizes))
        return -stats.nbinom.logpmf(events, weight, chance).sum()

    return -optimize.minimize_scalar(depth, bounds=(-12, 12), options={"xatol": 1e-6}).fun


def drawn_groups(seed):
    """Large groups that agree and small ones that do not, which often gives two peaks."""
    generator = Random(seed)
    sizes = [generator.choice([4, 6, 10, 300, 3000]) for _ in range(generator.randint(3, 6))]
    spread = generator.choice([0, 0.03])
    events = [
        round(n * generator.gauss(0.4, spread)) if n > 10 else generator.choice([0, n, n - 1])
        for n in sizes
    ]
    return ("binomial", [*events, 1], [*sizes, 2]) if seed % 2 else ("poisson", events, sizes)


@pytest.mark.parametrize("seed", range(12))
def test_no_weight_on_a_grid_beats_the_empirical_prior(seed):
    family, events, sizes = drawn_groups(seed)
    got = ask(family, "empirical_prior", events, sizes)
    weight = min(float(got["shape"] if family == "poisson" else got["a"] + got["b"]), 1e8)
    grid = [profile_in_doubles(family, events, sizes, s) for s in np.geomspace(0.01, 1e6, 25)]
    assert max(grid) < profile_in_doubles(family, events, sizes, weight) + 1e-4


def test_a_far_peak_beats_a_limit_that_is_itself_a_peak():
    data = [400, 400, 0, 0, 10, 10, 10], [1000, 1000, 10, 10, 10, 10, 10]
    heights = [profile_in_doubles("binomial", *data, s) for s in (1e3, 1e4, 1e5)]
    assert heights == sorted(heights)
    assert ask("binomial", "empirical_prior", *data)["a"] < 1


@pytest.mark.parametrize(
    ("family", "events", "sizes", "expected"),
    [
        ("poisson", [0, 2], [1, 1], [1, mp.inf, 0]),  # The variance is exactly Poisson's.
        ("binomial", [0, 1, 1, 2], [2, 2, 2, 2], [0.5, mp.inf, mp.inf]),
        ("binomial", [3], [12], [0.25, mp.inf, mp.inf]),
    ],
)
def test_groups_with_no_spare_spread_share_one_value(family, events, sizes, expected):
    assert list(ask(family, "empirical_prior", events, sizes).values()) == expected


def test_a_peak_on_a_round_number():
    got = ask("binomial", "empirical_prior", [0, 1, 2], [2, 2, 2])
    assert abs(got["a"] - 1) + abs(got["b"] - 1) < 1e-29


@pytest.mark.parametrize(("family", "events", "sizes"), CASES[::2])
def test_a_hyperprior_on_a_few_rows(family, events, sizes):
    rows, weights = [[1, 2], [3, 0.25], [2, 0.125]], [1, 2, 3]
    evidences = [FAMILIES[family][0](*map(mpf, row), events, sizes) for row in rows]
    joint = [w * e / 6 for w, e in zip(weights, evidences, strict=True)]
    shares = [part / sum(joint) for part in joint]
    sums = [x + y if family == "binomial" else 1 / mpf(y) for x, y in rows]
    first = mp.fdot(
        shares, [mpf(r[0] + events[0]) / (sums[i] + sizes[0]) for i, r in enumerate(rows)]
    )

    def got(operation):
        return ask(family, operation, events, sizes, priors=rows, weights=weights)

    assert abs(got("log_evidence") - mp.log(sum(joint))) < 1e-28
    assert all(abs(x / y - 1) < 1e-29 for x, y in zip(got("hyperposterior"), shares, strict=True))
    assert abs(got("hierarchical_means")[0] / first - 1) < 1e-29


@pytest.mark.parametrize(
    ("family", "events", "sizes", "error", "message"),
    [
        ("binomial", [0, 5], [5, 5], UndefinedError, "both a success and a failure"),
        ("poisson", [0, 0], [1, 2], UndefinedError, "no group has an event"),
        ("poisson", [0], [0], UndefinedError, "no data"),
        ("binomial", [6], [5], InvalidError, "more successes than trials"),
        ("poisson", [1, 2], [1], InvalidError, "counts and exposures must have one entry"),
    ],
)
def test_refusals(family, events, sizes, error, message):
    with pytest.raises(error, match=message):
        ask(family, "empirical_prior", events, sizes)


@pytest.mark.skipif(not MARRIAGES.exists(), reason="the Italian marriage rates are not here")
def test_italian_marriage_rates_are_underdispersed():
    rates = [int(row["rate"]) for row in csv.DictReader(MARRIAGES.read_text().splitlines())]
    got = evaluate("poisson_groups.empirical_prior", counts=rates).value
    assert got == {"mean": mpf(117) / 16, "shape": mp.inf, "scale": 0}
    heights = [poisson_evidence(s, got["mean"] / s, rates, [1] * 16) for s in (1, 10, 100, 10**4)]
    assert heights == sorted(heights)


def test_empirical_means_are_the_posterior_means_under_the_empirical_prior():
    data = {"counts": [1, 9], "exposures": [1, 2], "digits": 6}
    prior = evaluate("poisson_groups.empirical_prior", **data).value
    means = [(prior["shape"] + k) / (1 / prior["scale"] + t) for k, t in ((1, 1), (9, 2))]
    assert evaluate("poisson_groups.empirical_means", **data).value == pytest.approx(means, 1e-5)
