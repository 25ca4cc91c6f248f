"""Draws of a model that is not integrated: sound ones pass, and faults are caught and named."""

import json

import numpy as np
import pandas as pd
import pytest

from bayesref.cli import main
from bayesref.draws_api import check_draws
from bayesref.errors import InvalidError, UndecidedError
from bayesref.posterior import Model
from tests.draws import posteriors
from tests.draws.chains import six_digits
from tests.draws.posteriors import held, in_chains


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def check(model, draws, **options):
    return check_draws(in_chains(draws), model=model, reference="identities", **options)


@pytest.mark.parametrize("name", ["schools", "horseshoe", "edges", "separated", "indicators"])
def test_funnels_heavy_tails_and_boundaries_raise_no_alarm(name, rng):
    model, draw = getattr(posteriors, name)()
    report = check(model, held(rng, draw(rng, 4000), 0.5))
    assert report.verdict == "pass", report
    assert min(each.p_value for each in report.results) > 0.02


def test_a_model_past_integration_gets_the_identities_unasked(rng):
    model, draw = posteriors.logistic()
    draws = in_chains(draw(rng, 2000), 20)
    report = check_draws(draws, model=model)
    assert (report.verdict, report.to_dict()["reference"]) == ("pass", "identities")
    assert "cannot see a mode" in str(report) and "cannot see a mode" in report.to_html()
    for option in ({"reference": "posterior"}, {"max_bias": 0.1}):
        with pytest.raises(UndecidedError):
            check_draws(draws, model=model, **option)


@pytest.mark.parametrize(
    ("name", "mistake", "finding", "cause"),
    [
        ("regression", {"power": 0.8}, "spread is too wide", "raised to the power 0.8"),
        ("regression", {"sd": 0.5**0.5}, "spread is too wide", "b[X], sd is read as a variance"),
        ("counts", {"jacobian": False}, "run too low", "without the Jacobian of [priors] rate[g]"),
        ("logistic", {"accept": False}, "spread is too wide", ""),
        ("schools", {"least": 1.0}, "tau: the lower tail is too light", ""),
        ("indicators", {"p": 0.4}, "z[9]: the draws run too high", ""),
        ("indicators", {"alpha": (0.2, 2, 4)}, "w[2]: the draws run too high", ""),
    ],
)
def test_planted_faults_are_caught_and_named(name, mistake, finding, cause, rng):
    model, draw = getattr(posteriors, name)()
    report = check(model, draw(rng, 4000, **mistake))
    assert report.verdict == "fail"
    assert finding in " ".join(report.findings)
    assert cause in (report.diagnosis or "")


def test_one_wrong_coefficient_is_found_among_more_than_can_be_moved(rng, monkeypatch):
    monkeypatch.setattr("bayesref.draws.identities.balance.WORK", 1e6)
    model, draw = posteriors.regression(100, 50, 0)
    draws = draw(rng, 1000)
    assert check(model, draws).passed
    draws["b"][:, 77] += 0.15
    assert check(model, draws).parameters["b[x77]"].verdict == "fail"


def test_a_bias_along_a_narrow_ridge_is_seen_and_measured(rng):
    model = Model({"a": "normal(mean=0, sd=1)", "b": "normal(mean=a, sd=0.001)"})
    a = rng.normal(0.2, 1, 4000)
    report = check(model, {"a": a, "b": rng.normal(a, 0.001)})
    assert report.findings[0].startswith(("a: the draws run too high", "all parameters"))
    assert report.parameters["a"].bias == pytest.approx(0.2, abs=0.05)


def test_a_mean_field_fit_fails_although_each_coordinate_obeys_its_own_identities(rng):
    model = Model({"a": "normal(mean=0, sd=1)", "b": "normal(mean=a, sd=1)"})
    report = check(model, {"a": rng.normal(0, 0.5**0.5, 2000), "b": rng.normal(0, 1, 2000)})
    assert "a: the draws rise too little with b" in report.findings[0]


def test_weights_are_used(rng):
    model, draw = posteriors.counts(3)
    draws = draw(rng, 4000, jacobian=False)
    draws["log_weight"] = np.log(draws["rate"]).sum(axis=1)
    assert check(model, draws).passed
    assert check(model, draws, weights="none").verdict == "fail"


def test_resampled_and_short_runs_neither_pass_nor_fail(rng):
    model, draw = posteriors.schools()
    rows = rng.integers(100, size=4000)
    assert check(model, {n: x[rows] for n, x in draw(rng, 100).items()}).verdict == "inconclusive"
    assert check(model, draw(rng, 200)).more_draws_needed > 200
    assert check(model, draw(rng, 8)).verdict == "inconclusive"


def test_rounding_is_excused_and_too_much_of_it_denies_a_pass(rng):
    model, draw = posteriors.indicators()
    assert check(model, {n: six_digits(x) for n, x in draw(rng, 2000).items()}).passed
    piled = {"p": six_digits(rng.beta(2, 0.1, 4000))}
    report = check(Model({"p": "beta(a=2, b=0.1)"}), piled)
    assert (report.verdict, "more digits" in report.findings[0]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("k", 41, "not whole numbers from 0 to 40"),
        ("w", 0.5, "do not add up to 1"),
        ("u", np.nan, "not numbers"),
    ],
)
def test_one_impossible_draw_fails(name, value, words, rng):
    model, draw = posteriors.indicators()
    draws = draw(rng, 400)
    draws[name][7] = value
    report = check(model, draws)
    assert (report.verdict, words in report.findings[0]) == ("fail", True)


def test_a_derived_quantity_is_held_to_its_formula(rng):
    model = Model({"s": "half_normal(scale=1)"}, derived={"v": "s**2"})
    s = abs(rng.normal(size=2000))
    assert check(model, {"s": six_digits(s), "v": six_digits(s**2)}).passed
    assert "differ from its formula" in check(model, {"s": s, "v": s**2 * 1.001}).findings[0]
    assert "below its lower limit" in check(model, {"s": s - 0.01}).findings[0]


def test_the_command_takes_the_choice(rng, tmp_path, capsys):
    model, table = tmp_path / "model.toml", tmp_path / "draws.csv"
    model.write_text('[priors]\nx = "gamma(shape=3, scale=1)"')
    for shape, status in ((3, 0), (2, 1)):
        pd.DataFrame({"x": rng.gamma(shape, 1, 1000)}).to_csv(table)
        words = ["draws", str(table), "--model", str(model), "--reference", "identities", "--json"]
        assert main(words) == status
        assert json.loads(capsys.readouterr().out)["reference"] == "identities"
    with pytest.raises(InvalidError, match="goes with a model"):
        check_draws(table, "x=gamma(shape=3, scale=1)", reference="identities")


def test_numpyros_nuts_passes_on_a_model_past_integration():
    numpyro, jax = pytest.importorskip("numpyro"), pytest.importorskip("jax")
    model = posteriors.logistic()[0]
    *x, y = (model.data.floats(name) for name in (*model.data.columns[1:], "y"))

    def program():
        b = numpyro.sample("b", numpyro.distributions.Normal(np.zeros(len(x)), 0.5))
        numpyro.sample("y", numpyro.distributions.Bernoulli(logits=b @ np.array(x)), obs=y)

    nuts = numpyro.infer.NUTS(program)
    run = numpyro.infer.MCMC(nuts, num_warmup=300, num_samples=3000, progress_bar=False)
    run.run(jax.random.PRNGKey(0))
    report = check_draws(run, model=model)
    assert (report.verdict, report.reference, report.divergences) == ("pass", "identities", 0)
    assert check_draws(run, model=model.with_priors(b="normal(mean=0, sd=0.7)")).verdict == "fail"


@pytest.mark.parametrize(
    ("prior", "draw", "wild"),
    [
        ("normal(mean=0, sd=1)", lambda rng: rng.normal(size=2000), 12),
        ("normal(mean=0, sd=1)", lambda rng: six_digits(rng.normal(size=2000)), -1e6),
        ("normal(mean=0, sd=1)", lambda rng: rng.normal(size=2000), 1e200),
        ("gamma(shape=5, scale=1)", lambda rng: rng.gamma(5, size=2000), 0),
        ("student_t(df=3, loc=0, scale=1)", lambda rng: rng.standard_t(3, 2000), 1e9),
        ("binomial(n=60, p=0.1)", lambda rng: 1.0 * rng.binomial(60, 0.1, 2000), 60),
    ],
)
def test_one_wild_draw_fails(prior, draw, wild, rng):
    model = Model({"x": prior, "other": "cauchy(loc=0, scale=1)"})
    draws = {"x": draw(rng), "other": rng.standard_cauchy(2000)}
    assert check_draws(draws, model=model, reference="identities").passed
    draws["x"][700] = wild
    report = check_draws(draws, model=model, reference="identities")
    assert report.verdict == "fail"
    assert f"x: a draw of {wild:.6g} lies where the posterior has almost no mass" in report.findings


def test_a_remote_draw_of_little_weight_is_no_outlier(rng):
    x = rng.standard_t(2, 4000)
    draws = {"x": x, "log_weight": 1.5 * np.log(2 + x**2) - x**2 / 2}
    model = Model({"x": "normal(mean=0, sd=1)"})
    assert check_draws(draws, model=model, reference="identities").passed


def test_draws_that_were_rounded_past_a_wall_are_not_impossible(rng):
    line = "bernoulli(p=where(t > 1.0000004, 0.5, 0))"
    model = Model({"t": "exponential(rate=1000)"}, {"y": line}, {"y": [1]})
    t = 1.0000004 + rng.exponential(1e-3, 4000)
    t[::400] = 1.00000041
    assert check_draws(six_digits(t), model=model, reference="identities").verdict != "fail"
    t[::400] = 0.9999
    report = check_draws(six_digits(t), model=model, reference="identities")
    assert "gives 10 of the draws a density of 0" in report.findings[0]


def test_units_do_not_hide_a_wrong_spread(rng):
    model = Model({"x": "normal(mean=0, sd=1e-120)"})
    for sd, verdict in ((1e-120, "pass"), (1.2e-120, "fail")):
        draws = rng.normal(0, sd, 4000)
        assert check_draws(draws, model=model, reference="identities").verdict == verdict
