"""Textbook formulas that lose their digits far from the posterior pass, and hide no fault."""

import numpy as np
import pytest
from scipy import special, stats

from bayesref import Model
from tests.model_code.support import found, graded, normal

RANDOM = np.random.default_rng(1)
LIFE = np.minimum(400 * RANDOM.weibull(1.5, 80), 500)
ENDED = LIFE < 500
WAIT = 5 + RANDOM.exponential(2, 50)
SCORE = 3 + RANDOM.normal(size=200)
GRADE = RANDOM.integers(0, 3, 200)

LIVES = Model(
    {"k": "lognormal(meanlog=0, sdlog=1)", "s": "lognormal(meanlog=6, sdlog=2)"},
    {"y": "censored(weibull(shape=k, scale=s), upper=500)"},
    {"y": LIFE},
)
WAITS = Model({"r": "gamma(shape=2, rate=1)"}, {"y": "exponential(rate=r, lower=5)"}, {"y": WAIT})
GRADES = Model(
    {"a": "normal(mean=0, sd=5)", "d": "exponential(rate=1)"},
    {"y": "ordered_logistic(eta=0, cutpoints=[a, a + d])"},
    {"y": GRADE},
)
AMOUNT = RANDOM.gamma(3, 2000, 100)
AMOUNTS = Model(
    {"k": "half_cauchy(scale=5)", "m": "lognormal(meanlog=8, sdlog=2)"},
    {"y": "gamma(shape=k, scale=m/k)"},
    {"y": AMOUNT},
)
COUNT = RANDOM.poisson(6, 50)


def counts(**priors):
    return Model(priors, {"y": "poisson(rate=t)"}, {"y": COUNT})


ABOVE_TWO = counts(r="exponential(rate=1)", t="exponential(rate=r, lower=2)")
POSITIVE = counts(
    m="normal(mean=0, sd=5)", s="exponential(rate=1)", t="normal(mean=m, sd=s, lower=0)"
)


def scores(count):
    priors = {"m": "normal(mean=0, sd=10)", "s": "half_normal(scale=2)"}
    return Model(priors, {"y": "normal(mean=m, sd=s)"}, {"y": SCORE[:count]})


def life_prior(k, s):
    return normal(np.log(k), 0, 1) + normal(np.log(s), 6, 2) - np.log(k * s)


def one_less_the_cdf(k, s, limit=500):
    law = stats.weibull_min(k, scale=s)
    return life_prior(k, s) + np.where(ENDED, law.logpdf(LIFE), np.log(1 - law.cdf(limit))).sum()


def ratio_of_powers(k, s):
    hazards = np.log(k) - k * np.log(s) + (k - 1) * np.log(LIFE)
    return life_prior(k, s) + np.sum(ENDED * hazards - LIFE**k / s**k)


def truncated(r):
    mass = 1 - stats.expon.cdf(5, scale=1 / r)
    return np.log(r) - r + np.sum(np.log(r) - r * WAIT - np.log(mass))


def difference_of_cdfs(a, d):
    cdfs = special.expit(np.array([-np.inf, a, a + d, np.inf]))
    return normal(a, 0, 5) - d + np.log(np.diff(cdfs))[GRADE].sum()


def log_of_a_product(m, s):
    return normal(m, 0, 10) - s**2 / 8 + np.log(np.prod(stats.norm.pdf(SCORE[:20], m, s)))


def gamma_as_printed(k, m):
    densities = (k / m) ** k / special.gamma(k) * AMOUNT ** (k - 1) * np.exp(-AMOUNT * k / m)
    return normal(np.log(m), 8, 2) - np.log(m) - np.log1p(k**2 / 25) + np.log(densities).sum()


def untruncated_prior(r, t):
    return -r + np.log(r) - r * t + stats.poisson.logpmf(COUNT, t).sum()


def truncated_prior(r, t):
    return untruncated_prior(r, t) - np.log(1 - stats.expon.cdf(2 * r))


def truncated_normal_prior(m, s, t):
    prior = normal(m, 0, 5) - s + normal(t, m, s) - np.log(1 - stats.norm.cdf(0, m, s))
    return prior + stats.poisson.logpmf(COUNT, t).sum()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("code", "model"),
    [
        (one_less_the_cdf, LIVES),
        (ratio_of_powers, LIVES),
        (truncated, WAITS),
        (difference_of_cdfs, GRADES),
        (log_of_a_product, scores(20)),
        (gamma_as_printed, AMOUNTS),
        (truncated_prior, ABOVE_TWO),
        (truncated_normal_prior, POSITIVE),
    ],
)
def test_a_textbook_formula_raises_no_alarm(code, model, seed):
    assert graded(code, model, seed=seed).verdict == "pass"


def test_a_small_slip_in_such_a_formula_is_found():
    report = graded(lambda k, s: one_less_the_cdf(k, s, 500.1), LIVES)
    assert found(report) == [("wrong", "[likelihood] y")]


def sound(m, s):
    return normal(m, 0, 10) - s**2 / 8 + normal(SCORE, m, s)


def test_a_limit_is_not_taken_for_underflow():
    report = graded(lambda m, s: sound(m, s) if m > 0 else -np.inf, scores(200))
    assert found(report) == [("infinite", "[priors] m")]


def test_several_lines_with_one_multiplier_are_named_together():
    def priors_in_each_row(m, s):
        return sound(m, s) + 199 * (normal(m, 0, 10) - s**2 / 8)

    priors = "[priors] m", "[priors] s"
    report = graded(priors_in_each_row, scores(200))
    assert found(report) == [("tempered", *priors)]
    assert report.faults[0].failure.diagnosis.endswith("multiplied by 200")
    report = graded(lambda m, s: sound(m, s) / np.log(10), scores(200))
    assert found(report) == [("tempered", *priors, "[likelihood] y")]


def test_a_line_that_rounding_hides_is_not_accused():
    x = np.random.default_rng(0).normal(size=100_000)
    priors = {"a": "normal(mean=0, sd=5)", "b": "normal(mean=0, sd=1)"}
    model = Model(priors, {"y": "normal(mean=a + b*x, sd=1)"}, {"y": x[::-1] + x, "x": x})

    def narrow_slope(a, b):
        return normal(a, 0, 5) + normal(b, 0, 0.1) + normal(x[::-1] + x, a + b * x, 1)

    report = graded(narrow_slope, model, dtype="float32")
    assert [fault[1:] for fault in found(report)] == [("[priors] b",)]


def test_a_prior_with_other_limits_is_read_at_the_same_values():
    assert found(graded(untruncated_prior, ABOVE_TWO))[0][1:] == ("[priors] t",)


@pytest.mark.parametrize("scale", [0.3, 1, 2.5, 6])
@pytest.mark.parametrize("seed", range(3))
def test_a_number_that_only_sets_the_constant_is_left_as_written(scale, seed):
    priors = {"t": f"pareto(shape=2, scale={scale})"}
    model = Model(priors, {"y": "uniform(lower=0, upper=t)"}, {"y": [1.5, 6.7, 3.2]})
    failure = graded(lambda t: -7.5 * np.log(t), model, seed=seed).faults[0].failure
    assert failure.diagnosis == "[priors] t: the code has shape=3.5, where the file has shape=2"


def test_a_probability_is_fitted_within_its_limits():
    model = Model(
        {"r": "gamma(shape=2, rate=1)"}, {"y": "negative_binomial(r=r, p=0.6)"}, {"y": COUNT}
    )

    def other_probability(r):
        return stats.gamma.logpdf(r, 2) + stats.nbinom.logpmf(COUNT, r, 0.7).sum()

    failure = graded(other_probability, model).faults[0].failure
    assert failure.diagnosis == "[likelihood] y: the code has p=0.7, where the file has p=0.6"


def test_a_fault_beside_a_discrete_parameter_is_reported():
    priors = {"k": "discrete_uniform(lower=1, upper=50)"} | dict.fromkeys(
        "ab", "exponential(rate=1)"
    )
    year = np.arange(1, 51)
    model = Model(priors, {"y": "poisson(rate=where(t < k, a, b))"}, {"y": COUNT, "t": year})

    def a_year_late(k, a, b):
        return -a - b + stats.poisson.logpmf(COUNT, np.where(year <= k, a, b)).sum()

    assert found(graded(a_year_late, model)) == [("wrong", "[likelihood] y")]


def test_a_number_that_may_have_either_sign_is_fitted_across_zero():
    priors = {"r": "gamma(shape=2, rate=1)"}
    model = Model(priors, {"y": "negative_binomial(r=r, logit=0.5)"}, {"y": COUNT})

    def other_logit(r):
        return stats.gamma.logpdf(r, 2) + stats.nbinom.logpmf(COUNT, r, special.expit(-0.3)).sum()

    failure = graded(other_logit, model).faults[0].failure
    assert failure.diagnosis.endswith("the code has logit=-0.3, where the file has logit=0.5")
