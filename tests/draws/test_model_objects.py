"""Models as objects, dependence without moments, and the causes that are named against a model."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

import bayesref
from bayesref.draws import models, rival_models
from bayesref.draws.integrated import marginals_of
from bayesref.draws.tabulation import FINE
from bayesref.draws_api import check_draws
from bayesref.errors import InvalidError
from bayesref.posterior.tobit import TobitModel, gibbs, integrate

Y = np.array([1.2, 2.1, 1.6, 1.0, 1.0, 2.7])
GRID = np.linspace(-8, 12, 200_001)


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def drawn_from(log_density, rng, grid=GRID):
    logs = log_density(grid[:, np.newaxis])
    cdf = np.cumsum(np.exp(logs - logs.max()))
    return np.interp(rng.random((4, 2000)), cdf / cdf[-1], grid)


def normal_mean(prior_sd, sd):
    return lambda m: (stats.norm.logpdf(m, 0, prior_sd) / 6 + stats.norm.logpdf(Y, m, sd)).sum(1)


def test_a_model_a_posterior_and_a_function_can_be_the_reference(rng, monkeypatch):
    monkeypatch.setattr(models, "SmallPosterior", cache(models.SmallPosterior))
    model = bayesref.Model({"m": "normal(mean=0, sd=2)"}, {"y": "normal(mean=m, sd=3)"}, {"y": Y})
    function = bayesref.FunctionModel(
        lambda m: -(m**2) / 8 - sum((y - m) ** 2 for y in Y) / 18,
        {"m": ("-inf", "inf")},
        [{"m": 1}],
    )
    draws = drawn_from(normal_mean(2, 3), rng)
    for reference in (model, model.posterior(), function, function.posterior()):
        assert check_draws(draws, model=reference).verdict == "pass"
        assert check_draws(draws + 0.2, model=reference).verdict == "fail"
    with pytest.raises(InvalidError, match="conjugate model as expect"):
        check_draws(draws, model=bayesref.BinomialModel(1, 1, 2, 10))


@pytest.mark.parametrize(
    ("line", "log_density", "words"),
    [
        ("normal(mean=m, sd=3)", normal_mean(2, 3**0.5), "likelihood of y, sd is read as a var"),
        ("normal(mean=m, sd=3)", normal_mean(2**-0.5, 3), "prior of m, sd is read as a precision"),
        (
            "normal(mean=m, sd=3)",
            normal_mean(2**-0.5, 3**-0.5),
            "lines of y, m, sd is read as a",
        ),
        ("normal(mean=m, sd=3)", normal_mean(2, 1e9), "match the prior"),
        ("censored(normal(mean=m, sd=3), lower=1)", normal_mean(2, 3), "censoring is ignored"),
        ("normal(mean=m, sd=3, lower=0.5)", normal_mean(2, 3), "truncation is ignored"),
        ("normal(mean=m, sd=3)", normal_mean(2, 2.2), None),
    ],
)
def test_the_cause_is_named_on_any_line(line, log_density, words, rng):
    model = bayesref.Model({"m": "normal(mean=0, sd=2)"}, {"y": line}, {"y": Y})
    report = check_draws(drawn_from(log_density, rng), model=model)
    assert report.verdict == "fail"
    assert words in report.diagnosis if words else report.diagnosis is None


@pytest.mark.parametrize(
    ("prior", "line", "draw", "words"),
    [
        ("gamma(shape=2, scale=4)", "poisson(rate=t)", lambda r: r.gamma(6, 1 / 6, 4000), "a rate"),
        ("gamma(shape=2, rate=4)", "poisson(rate=t)", lambda r: r.gamma(6, 4 / 9, 4000), "a scale"),
        ("beta(a=2, b=7)", "binomial(n=5, p=t)", lambda r: r.beta(11, 8, 4000), "are swapped"),
    ],
)
def test_rates_and_swapped_shapes_are_named(prior, line, draw, words, rng):
    model = bayesref.Model({"t": prior}, {"k": line}, {"k": [1, 3]})
    assert words in check_draws(draw(rng), model=model).diagnosis


def test_cells_stay_even_between_two_modes():
    prior = "0.4*normal(mean=-5, sd=1) + 0.6*normal(mean=6, sd=0.1)"
    model = bayesref.Model({"m": prior})
    table = marginals_of(model.posterior(6), ["m"], FINE)["m"]
    truth = 0.4 * stats.norm.cdf(table.cuts, -5) + 0.6 * stats.norm.cdf(table.cuts, 6, 0.1)
    assert np.all(abs(table.below - truth) <= table.error + 1e-14)
    assert table.masses.max() < 0.034


def test_few_mistaken_models_are_integrated(rng):
    priors = {"m": "normal(mean=0, sd=1e3)"}
    model = bayesref.Model(priors, {"y": "normal(mean=m, sd=1)"}, {"y": Y})
    sample = rival_models.Sample.of_doubles(drawn_from(normal_mean(1e3, 1), rng))
    assert len(rival_models.likely_rivals(model, {"m": sample})) == 3


def test_dependence_is_tested_without_moments(rng):
    priors = {"a": "inverse_gamma(shape=1, scale=1)", "b": "gamma(shape=2, scale=a)"}
    a = 1 / rng.standard_exponential(8000)
    b, model = rng.gamma(2, a), bayesref.Model(priors)
    [pair] = check_draws({"a": a, "b": b}, model=model).correlations
    assert (pair.statistic, pair.verdict) == ("rank correlation", "pass")
    b[::8] = rng.permutation(b[::8])
    [finding] = check_draws({"a": a, "b": b}, model=model).findings
    assert finding.startswith("a and b: the rank correlation is 0.")


def test_a_tobit_model_with_heavy_tails_has_every_pair_tested(rng):
    model = TobitModel([0, 1.5, 2, 4.1], [1, 2, 3, 4], B0=0.1, gamma0=1, gamma1=1)
    draws = {n: x[:, ::5] for n, x in gibbs(model, draws=2000, chains=20, seed=4).items()}
    report = check_draws(draws, model=integrate(model))
    assert (report.verdict, len(report.correlations)) == ("pass", 3)
    # Each marginal is right, but the coefficients' spread no longer grows with σ².
    report = check_draws(draws | {"sigma2": draws["sigma2"][::-1]}, model=model)
    assert {each.verdict for each in report.parameters.values()} == {"pass"}
    assert [each.verdict for each in report.correlations] == ["pass", "fail", "fail"]


def test_a_misread_tobit_prior_is_named():
    model, misread = (TobitModel([0, 1, 2, 4], B0=b, gamma0=30, gamma1=40) for b in (4, 0.25))
    report = check_draws(gibbs(misread, draws=300, chains=10, warmup=50), model=model)
    assert "B0 is read as a variance" in report.diagnosis
