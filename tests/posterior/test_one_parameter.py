"""Certified results must hold the catalogue's values, which come by another route."""

from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from flint import arb, ctx

import bayesref
from bayesref import laws
from bayesref.errors import InvalidError, UndecidedError, UndefinedError
from bayesref.integration.certified import integrals
from bayesref.posterior import FunctionModel, Model, distributions, methods
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import DOUBLES

CAUCHY = "student_t(df=1, loc=0, scale=1)"
TANKS = {"y": [1, 6, 4]}


@pytest.fixture(autouse=True)
def precise():
    with ctx.workprec(300), mp.workdps(50):
        yield


def posterior_of(prior, likelihood=None, **data):
    return Model({"x": prior}, {"y": likelihood} if likelihood else {}, data).posterior()


def holds(figure, truth, digits=30):
    truth = mp.mpf(truth)
    near = arb(truth) * arb(1, 1e-44)
    return (
        figure.certified and figure.ball.overlaps(near) and (figure.digits >= digits or not truth)
    )


def reference(quantity, **arguments):
    return bayesref.evaluate(quantity, digits=45, **arguments).value


MEMBERS = {
    "beta": {"a": 32, "b": 9},
    "gamma": {"shape": "0.01", "scale": "1e-9"},
    "inverse_gamma": {"shape": "2.5", "scale": 3},
    "normal": {"mean": "1e6", "sd": "1e-6"},
    "student_t": {"df": "2.1", "loc": 1, "scale": 2},
    "exponential": {"scale": 2},
    "truncated_normal": {"mean": -30, "sd": 1, "lower": 0, "upper": 1},
}


def written(name, arguments):
    return f"{name}({', '.join(f'{key}={value}' for key, value in arguments.items())})"


@pytest.mark.parametrize("name", MEMBERS)
def test_a_prior_alone_is_the_catalogue_distribution(name):
    given = MEMBERS[name]
    posterior = posterior_of(written(name, given))
    assert posterior.log_integral.ball.contains(0)
    assert holds(posterior.mean("x"), reference(f"{name}.mean", **given))
    assert holds(posterior.sd("x"), reference(f"{name}.sd", **given))
    assert holds(posterior.mode()["x"], reference(f"{name}.mode", **given))
    for q in ("1e-40", "0.7"):
        assert holds(posterior.quantile("x", q), reference(f"{name}.quantile", q=q, **given))
    ((low, high),) = posterior.hdr("0.9").pieces
    assert all(map(holds, (low, high), reference(f"{name}.hdr", mass="0.9", **given)[0]))


def test_over_a_thousand_kinks_cost_no_digits():
    rows = np.sort(np.random.default_rng(2).laplace(0, 1, 1101)).tolist()
    mean = posterior_of("flat", "laplace(loc=x, scale=1)", y=rows).mean("x")
    with mp.workdps(50):
        # Between two rows the log density is a line, whose slope is odd and so never 0.
        height, mass, moment = 1, 0, 0
        for k, (a, b) in enumerate(pairwise(map(mp.mpf, rows)), 1):
            slope = mp.mpf(len(rows) - 2 * k)
            start, height = height, height * mp.exp(slope * (b - a))
            mass += (height - start) / slope
            moment += (height * (b - 1 / slope) - start * (a - 1 / slope)) / slope
        assert abs(mean.to_mpmath() - moment / mass) < 1e-30


def test_no_proof_is_begun_across_many_kinks(monkeypatch):
    monkeypatch.setattr(methods, "CertifiedEngine", None)
    rows = [mp.mpf(k * k) / 64 for k in range(9)]
    posterior = posterior_of("flat", "laplace(loc=x, scale=1)", y=list(map(float, rows)))
    assert "too many kinks" in posterior.notes[-2]

    def moment(power):
        ends = [-30, *rows, 30]
        return mp.quad(lambda x: x**power * mp.exp(-sum(abs(y - x) for y in rows)), ends)

    with mp.workdps(20):
        assert abs(posterior.mean("x").to_mpmath() - moment(1) / moment(0)) < 1e-17


def test_kinks_away_from_the_mass_leave_the_proof():
    posterior = posterior_of(
        "normal(mean=0, sd=0.01)", "laplace(loc=x, scale=1)", y=[5, 6, 7, 8, 9]
    )
    assert holds(posterior.mean("x"), "0.0005")


def test_too_few_nodes_under_a_false_bound_are_caught(monkeypatch):
    monkeypatch.setattr(integrals, "_GAIN_PER_NODE", 10**9)
    assert not holds(posterior_of("beta(a=32, b=9)").mean("x"), mp.mpf(32) / 41)


def test_a_u_shaped_density_has_two_pieces_and_two_poles():
    posterior = posterior_of("beta(a=0.01, b=0.5)")
    truth = reference("beta.hdr", a="0.01", b="0.5", mass="0.99")
    pieces = posterior.hdr("0.99").pieces
    assert len(pieces) == 2
    assert all(
        holds(*pair) for ends in zip(pieces, truth, strict=True) for pair in zip(*ends, strict=True)
    )
    assert [mode["x"].value for mode in posterior.modes()] == [0, 1]


def test_a_needle_five_thousand_scales_away():
    posterior = posterior_of("normal(mean=0, sd=1)", "normal(mean=x, sd=0.001)", y=[5000])
    model = {"prior_mean": 0, "prior_sd": 1, "sample_mean": 5000, "n": 1, "sd": "0.001"}
    assert holds(posterior.log_evidence, reference("normal_model.log_evidence", **model))
    assert holds(posterior.mean("x"), reference("normal_model.posterior", **model)["mean"])


def test_two_needles():
    needles = "0.3 * normal(mean=x, sd=0.001) + 0.7 * normal(mean=-x, sd=0.001)"
    posterior = posterior_of(CAUCHY, needles, y=[5000])
    assert holds(posterior.probability("x > 0"), "0.3")
    assert [round(low.value) for low, _ in posterior.hdr().pieces] == [-5000, 5000]


def test_a_faint_needle_under_a_broad_peak():
    posterior = posterior_of(
        "(1 - 1e-25) * normal(mean=0, sd=1) + 1e-25 * normal(mean=0.3, sd=1e-9)"
    )
    assert holds(posterior.mean("x"), "3e-26")


def test_a_hundred_thousand_rows_collapse():
    counts = np.random.default_rng(0).poisson(7, 100_000)
    posterior = posterior_of("gamma(shape=2, scale=1)", "poisson(rate=x)", y=counts)
    assert posterior.problem.rows == 0
    assert holds(posterior.mean("x"), mp.mpf(2 + int(counts.sum())) / 100_001)


@pytest.mark.parametrize(
    ("prior", "mean", "sd"),
    [
        (CAUCHY, "undefined", "undefined"),
        ("student_t(df=1, loc=0, scale=1, upper=0)", "-inf", "inf"),
        ("inverse_gamma(shape=2, scale=1)", "1.00", "inf"),
        (f"(1 - 1e-300) * normal(mean=0, sd=1) + 1e-300 * {CAUCHY}", "undefined", "undefined"),
    ],
)
def test_missing_moments_get_no_number(prior, mean, sd):
    posterior = posterior_of(prior)
    assert (posterior.mean("x").text(3), posterior.sd("x").text(3)) == (mean, sd)


@pytest.mark.parametrize(
    ("prior", "likelihood", "y"),
    [
        ("log_flat", "poisson(rate=x)", [0, 0]),
        ("flat", "binomial(n=1, p=expit(x))", [1, 1]),
        ("flat", "0.5 * normal(mean=x, sd=1) + 0.5 * normal(mean=0, sd=1)", [50, 51]),
    ],
)
def test_an_improper_posterior_is_refused(prior, likelihood, y):
    with pytest.raises(UndefinedError, match="improper"):
        posterior_of(prior, likelihood, y=y).mean("x")


def test_an_improper_prior_has_a_posterior_and_no_evidence():
    posterior = posterior_of(
        "log_flat", "censored(exponential(scale=x), right=cut)", y=[1, 2, 4, 9], cut=[0, 0, 1, 0]
    )
    assert holds(posterior.mean("x"), 8)
    assert posterior.log_evidence.text(5) == "undefined"


CUTS = {
    "normal": {"mean": 1, "sd": 2},
    "student_t": {"df": 3, "loc": 1, "scale": 2},
    "gamma": {"shape": "2.5", "scale": 2},
    "exponential": {"scale": 2},
    "inverse_gamma": {"shape": 3, "scale": 8},
    "poisson": {"rate": 3},
    "binomial": {"n": 9, "p": "0.3"},
    "negative_binomial": {"r": "2.5", "p": "0.4"},
    "beta_binomial": {"n": 9, "a": 2, "b": 3},
}


@pytest.mark.parametrize("name", CUTS)
def test_truncation_and_censoring_use_the_right_tails(name):
    given, law = CUTS[name], written(name, CUTS[name])
    step = int(distributions.read(law).build().discrete)

    def cdf(x):
        return reference(f"{name}.cdf", x=x, **given)

    def log_likelihood(text, y):
        return Model({}, {"y": text}, {"y": y}).posterior().log_evidence

    pdf = reference(f"{name}.pdf", x=3, **given)
    kept = cdf(5) - cdf(2 - step)
    assert holds(log_likelihood(f"truncated({law}, lower=2, upper=5)", [3]), mp.log(pdf / kept))
    censored = log_likelihood(f"censored({law}, lower=2, upper=5)", [2, 3, 5])
    assert holds(censored, mp.log(cdf(2) * pdf * (1 - cdf(5 - step))))


def test_zero_inflation_and_zero_exposure():
    inflated = "x * poisson(rate=0) + (1 - x) * poisson(rate=hours)"
    posterior = posterior_of("beta(a=1, b=1)", inflated, y=[0, 2, 0], hours=[1, 1, 0])
    evidence = mp.quad(lambda x: (x + (1 - x) / mp.e) * (1 - x) / (2 * mp.e), [0, 1])
    assert holds(posterior.log_evidence, mp.log(evidence))


def test_components_with_different_supports():
    posterior = posterior_of("0.5 * uniform(lower=-3, upper=-2) + 0.5 * exponential(scale=1)")
    assert holds(posterior.mean("x"), "-0.75")
    assert holds(posterior.quantile("x", "0.25"), "-2.5")


def test_expressions_and_inequalities():
    posterior = posterior_of("normal(mean=0, sd=1)")
    assert holds(posterior.mean_of("exp(x)"), mp.exp(0.5))
    assert holds(posterior.mean_of("x", where="x > 0"), mp.npdf(0))
    assert holds(posterior.probability("x > 40"), mp.ncdf(-40))
    narrow = mp.ncdf(mp.mpf("0.500001")) - mp.ncdf(mp.mpf("0.499999"))
    assert holds(posterior.probability("(x - 0.5)**2 < 1e-12"), narrow)
    assert posterior.mean_of("exp(x**2)").value == np.inf
    assert posterior.mean("x").text(30).startswith("0e-3")
    assert posterior.expect(lambda at: np.cos(at["x"])).value == pytest.approx(
        np.exp(-0.5), rel=1e-11
    )


def test_a_function_is_a_black_box_and_says_so():
    model = FunctionModel(
        lambda x: 300 * np.log(x) + 700 * np.log1p(-x), {"x": (0, 1)}, [{"x": 0.5}]
    )
    posterior = model.posterior()
    assert posterior.log_evidence.ball.contains(arb(mp.log(mp.beta(301, 701))))
    assert posterior.log_evidence.digits >= 11
    assert not posterior.certified
    assert "hints" in posterior.notes[-1]
    precise = FunctionModel(
        lambda x: 4 * mp.log(x), {"x": "exponential(scale=1)"}, [{"x": 1}], arithmetic="mpmath"
    )
    assert precise.posterior().sd("x").text(30) == "2.23606797749978969640917366873"


@pytest.mark.long
@pytest.mark.parametrize("law", laws.matching_laws("model_files.*"), ids=lambda law: law.name)
def test_the_laws_hold(law):
    assert laws.run(law.name, seed=1, examples=2).verdict == "pass"


def test_point_masses_in_a_truncated_or_censored_mixture():
    hurdle = "truncated(0.3 * poisson(rate=0) + 0.7 * poisson(rate=x), lower=1)"
    posterior = posterior_of("exponential(scale=1)", hurdle, y=[2])
    # ∫ x²e⁻ˣ/(eˣ − 1) = 2(ζ(3) − 1).
    assert holds(posterior.log_evidence, mp.log(mp.zeta(3) - 1))
    parts = "0.3 * binomial(n=2, p=0) + 0.2 * binomial(n=2, p=1) + 0.5 * binomial(n=2, p=x)"
    posterior = posterior_of("beta(a=1, b=1)", f"censored({parts}, upper=1)", y=[1])
    assert holds(posterior.log_evidence, mp.log(mp.mpf(8) / 15))


def test_an_observation_at_the_end_of_the_support():
    posterior = posterior_of("exponential(scale=1)", "beta(a=x, b=1)", y=[1, 1])
    assert holds(posterior.mean("x"), 3)


def test_counts_without_a_pivot_are_cut_by_summing_their_masses():
    line = "beta_binomial(n=n, a=x, b=1, lower=1)"
    posterior = posterior_of("uniform(lower=0, upper=1)", line, y=[2, 1], n=[2, 1])
    # With n = 2 the masses of 1 and 2 are as 2 to x + 1.
    assert holds(posterior.log_evidence, mp.log(1 - 2 * mp.log(mp.mpf(4) / 3)))
    with pytest.raises(UndecidedError, match="at most 100"):
        posterior_of("beta(a=1, b=1)", line, y=[2], n=[101])


def test_the_data_confine_a_parameter_in_a_limit():
    model = Model({"x": "log_flat(lower=1, upper=6)"}, {"y": "uniform(lower=0, upper=2*x)"}, TANKS)
    posterior = model.posterior()
    assert model.supports == {"x": (3, 6)}
    assert holds(posterior.mean("x"), mp.mpf(27) / 7)
    assert holds(posterior.log_evidence, mp.log(7 / (3 * 12**3 * mp.log(6))))
    assert holds(model.with_priors(x="log_flat").posterior().mean("x"), "4.5")
    with pytest.raises(InvalidError, match="likelihood is zero"):
        model.log_likelihood({"x": 2})
    posterior = posterior_of("normal(mean=0, sd=1)", "normal(mean=0, sd=1, lower=x)", y=[1])
    assert holds(posterior.log_evidence, mp.log(-mp.log(mp.ncdf(-1)) * mp.npdf(1)))


@pytest.mark.parametrize(
    "law", ["gamma(shape=a, scale=b)", "inverse_gamma(shape=a, scale=b)", "beta(a=a, b=b)"]
)
def test_a_density_is_under_its_ceiling_and_touches_it(law):
    model = Model({"a": "log_flat", "b": "log_flat"}, {"y": law}, {"y": ["0.25"]})
    a, b = np.exp(np.mgrid[-9:9:0.05, -9:9:0.05])
    at = Points(DOUBLES, dict(zip(model.problem.variables, (a, b), strict=True)))
    density, ceiling = map(at, model.log_likelihood_term.args)
    assert 0 < (ceiling - density).min() < 0.01
