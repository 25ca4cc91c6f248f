"""Figures against truths that share nothing with the engine."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from bayesref.posterior import Model
from bayesref.posterior.multilevel import integral
from bayesref.posterior.multilevel.posterior import MultilevelPosterior
from tests.multilevel.drawn_models import CLASSES, comparisons, share_of_estimate, smooth

NORMAL = "normal(mean=0, sd=1)"


def holds(figure, truth, digits=6):
    assert abs(figure.value - truth) <= figure.error + 1e-12 * abs(truth), (figure, truth)
    assert figure.digits >= digits


@pytest.mark.parametrize("draw", CLASSES)
def test_no_true_error_exceeds_its_estimate(draw):
    for name, figure, truth, scale in comparisons(draw(np.random.default_rng(1)), levels=[0.1]):
        assert share_of_estimate(figure, truth, scale) <= 1, name
        assert figure.error < 5e-6 * scale, name


def test_a_coarse_sparse_grid_is_as_honest():
    for name, figure, truth, scale in comparisons(smooth(np.random.default_rng(0), 9), 3, []):
        assert share_of_estimate(figure, truth, scale) <= 1, name


def two_means(digits=None, **derived):
    """Independent posteriors: a is normal(1, 1/2) and b is normal(2, 1/2), by their variances."""
    likelihood = {"x": "normal(mean=a, sd=1)", "y": "normal(mean=b, sd=1)"}
    return Model(
        {"a": NORMAL, "b": NORMAL}, likelihood, {"x": [2], "y": [4]}, derived=derived
    ).posterior(digits)


def test_a_ratio_has_quantiles_and_no_mean():
    posterior = two_means(4, r="a / b")
    assert posterior.mean("r").text() == posterior.sd("r").text() == "undefined"
    x = posterior.quantile("r", "0.9")

    def cdf(r):
        def given(b):
            return stats.norm.pdf(b, 2, 0.5**0.5) * special.ndtr(
                np.sign(b) * (r * b - 1) / 0.5**0.5
            )

        return sum(integrate.quad(given, *span, epsabs=1e-13)[0] for span in ((-5, 0), (0, 9)))

    assert cdf(x.value - x.error) < 0.9 < cdf(x.value + x.error) and x.digits >= 4


def test_functions_of_normal_parameters():
    posterior = two_means(e="exp(a - b)", p="a * b")
    truth = stats.lognorm(1, scale=np.exp(-1))
    holds(posterior.mean("e"), truth.mean())
    holds(posterior.sd("e"), truth.std())
    holds(posterior.quantile("e", "0.2"), truth.ppf(0.2))
    holds(posterior.sd("p"), (1.5 * 4.5 - 4) ** 0.5)
    holds(posterior.probability("a > b"), special.ndtr(-1))
    holds(posterior.probability("0 < a < 1"), 0.5 - special.ndtr(-(2**0.5)))
    holds(posterior.mean_of("a * a"), 1.5)


def test_what_has_a_kink_gets_a_stated_error_from_draws():
    posterior = two_means(m="abs(a - b)")
    holds(posterior.mean("m"), stats.foldnorm(1).mean(), 1)
    holds(posterior.quantile("m", "0.5"), stats.foldnorm(1).median(), 1)
    both = special.ndtr(2**0.5) / 2
    holds(posterior.probability("a > 0 and b > 2"), both, 1)
    assert any("From independent draws" in note for note in posterior.notes)


def test_covariances_within_and_between_groups():
    data = {"g": ["u", "v", "u"], "y": [1, 2, 4]}
    posterior = Model(
        {"m": NORMAL, "a[g]": "normal(mean=m, sd=1)"}, {"y": "normal(mean=a[g], sd=1)"}, data
    ).posterior()
    truth = np.linalg.inv([[3, -1, -1], [-1, 3, 0], [-1, 0, 2]])
    assert posterior.names == ("m", "a[u]", "a[v]")
    assert posterior.covariance == pytest.approx(truth, rel=1e-10)
    assert posterior.means == pytest.approx(truth @ [0, 5, 2], rel=1e-10)


def test_correlated_slopes_equal_the_dense_answer():
    random = np.random.default_rng(0)
    g, x, y = np.arange(12) % 4, *random.normal(size=(2, 12))
    priors = {"a[g]": "normal(mean=0, sd=2)", "b[g]": "normal(mean=0.6*3/2*a[g], sd=3*0.8)"}
    posterior = Model(
        priors, {"y": "normal(mean=a[g] + b[g]*x, sd=1)"}, {"g": g, "x": x, "y": y}
    ).posterior()
    design = np.hstack([np.eye(4)[g], np.eye(4)[g] * x[:, None]])
    prior = np.kron([[4, 3.6], [3.6, 9]], np.eye(4))
    holds(
        posterior.log_evidence,
        stats.multivariate_normal(cov=design @ prior @ design.T + np.eye(12)).logpdf(y),
    )
    assert posterior.covariance == pytest.approx(
        np.linalg.inv(design.T @ design + np.linalg.inv(prior)), abs=1e-10
    )


def test_a_dirichlet_and_a_prior_between_parameters():
    model = Model({"w": "dirichlet(alpha=[1, 2, 3])"}, {"y": "binomial(n=10, p=w[1])"}, {"y": [4]})
    posterior = model.posterior()
    holds(posterior.mean("w[3]"), 11 / 16 * 3 / 5)
    holds(posterior.quantile("w[1]", "0.1"), stats.beta(5, 11).ppf(0.1))
    holds(posterior.log_evidence, stats.betabinom.logpmf(4, 10, 1, 5))
    nested = Model({"a": "uniform(lower=0, upper=1)", "b": "uniform(lower=a, upper=1)"}).posterior()
    holds(nested.mean("a"), 0.5, 5)
    holds(nested.mean("b"), 0.75, 5)


def test_an_order_is_normalised_once():
    priors = {"a": NORMAL, "b": "normal(mean=1, sd=1)"}
    posterior = Model(
        priors, {"y": "normal(mean=b, sd=1)"}, {"y": [3]}, ordered=[["a", "b"]]
    ).posterior()
    chances = special.log_ndtr(2 / 1.5**0.5) - special.log_ndtr(1 / 2**0.5)
    holds(posterior.log_evidence, stats.norm.logpdf(3, 1, 2**0.5) + chances)


def test_a_discrete_vector_is_summed():
    data = {"k": [1, 2, 3], "y": [0.1, 2.5, 1.0]}
    posterior = Model(
        {"z[k]": "bernoulli(p=0.3)"}, {"y": "normal(mean=2*z[k], sd=1)"}, data
    ).posterior()
    holds(posterior.mean("z[2]"), special.expit(special.logit(0.3) + 2 * 2.5 - 2))
    assert [posterior.quantile("z[1]", q).value for q in ("0.5", "0.99")] == [0, 1]


def test_a_lag_conditions_on_the_first_rows_and_a_response_may_be_an_expression():
    y = np.array([1.0, 2, 1.5, 3, 2.5])
    model = Model({"r": NORMAL}, {"log(y)": "normal(mean=r*log(lag(y, 2)), sd=1)"}, {"y": y})
    x, z = np.log(y[:-2]), np.log(y[2:])
    assert model.rows == 3
    holds(model.posterior().mean("r"), x @ z / (1 + x @ x))
    holds(
        model.posterior().log_evidence,
        stats.multivariate_normal(cov=np.outer(x, x) + np.eye(3)).logpdf(z),
    )


def test_a_probit_keeps_its_far_tail():
    lines = {"b": "normal(mean=12, sd=0.01)"}, {"y": "bernoulli(p=normal_cdf(b))"}, {"y": [0]}
    holds(Model(*lines).posterior().log_evidence, special.log_ndtr(-12 / 1.0001**0.5))


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_and_the_order_of_rows_change_nothing(unit):
    def posterior(unit, order):
        data = {"g": np.arange(12)[order] % 4, "y": np.sin(np.arange(12.0))[order] * unit}
        priors = {"m": f"student_t(df=3, loc=0, scale={unit})", "s": f"half_cauchy(scale={unit})"}
        priors["a[g]"] = "normal(mean=m, sd=s)"
        return Model(priors, {"y": f"normal(mean=a[g], sd={unit})"}, data).posterior()

    plain, other = posterior(1, slice(None)), posterior(unit, slice(None, None, -1))
    for name in ("m", "s", "a[2]"):
        assert other.sd(name).value / unit == pytest.approx(plain.sd(name).value, rel=2e-6)


def test_data_far_from_zero_lose_digits_and_say_so():
    y = [f"{10**11 + k}.{k}" for k in range(6)]
    lines = {"m": "flat", "s": "log_flat"}, {"y": "normal(mean=m, sd=s)"}, {"y": y}
    figure, truth = MultilevelPosterior(Model(*lines)).sd("m"), Model(*lines).posterior().sd("m")
    assert abs(figure.value - truth.value) < figure.error and 1 <= figure.digits < 6


def test_draws_are_independent_and_follow_the_figures():
    priors = {"s": "half_normal(scale=1)", "u[g]": "normal(mean=0, sd=s)"}
    posterior = Model(
        priors, {"y": "poisson(log_rate=u[g])"}, {"g": [1, 2, 3], "y": [0, 4, 1]}
    ).posterior()
    draws = posterior.draws(20_000, seed=1)
    assert len(set(draws["s"])) == 20_000
    for name in ("s", "u[2]"):
        cuts = np.quantile(draws[name], [0.01, 0.3, 0.9])
        assert posterior.cdf(name, cuts)[0] == pytest.approx([0.01, 0.3, 0.9], abs=0.012)
    assert np.cov(draws["s"], draws["u[2]"])[0, 1] == pytest.approx(
        posterior.covariance_of("s", "u[2]").value, rel=0.06
    )


def test_a_precision_whose_plateau_ends_at_a_cliff():
    """The sd of the precision comes from far out, where its vague prior at last cuts it off."""
    y, shape = np.array([-2.5, -1, 0.5, 3, 1.5, -2]), 0.001
    priors = {"p": f"gamma(shape={shape}, rate={shape})", "a[g]": "normal(mean=0, precision=p)"}
    model = Model(priors, {"y": "normal(mean=a[g], sd=1)"}, {"y": y, "g": range(6)})
    p = np.exp(np.linspace(-15, 12, 2_000))
    logs = stats.norm.logpdf(y[:, None], 0, np.sqrt(1 + 1 / p)).sum(0) + shape * (np.log(p) - p)
    shares = special.softmax(logs)
    holds(model.posterior().sd("p"), np.sqrt(shares @ (p - shares @ p) ** 2))


def test_a_categorical_prior_with_known_or_learnt_weights():
    data = {"i": [1, 2], "y": [1.5, -0.5]}
    masses = stats.norm.pdf(np.c_[data["y"]], [0, 1, 2])
    priors = {"k": "categorical(p=[0.2, 0.3, 0.5])"}
    posterior = Model(priors, {"y": "normal(mean=k, sd=1)"}, data).posterior()
    joint = masses.prod(0) * [0.2, 0.3, 0.5]
    holds(posterior.mean("k"), joint @ [0, 1, 2] / joint.sum())
    priors = {"w": "dirichlet(alpha=[1, 1, 1])", "z[i]": "categorical(p=[w[1], w[2], w[3]])"}
    posterior = Model(priors, {"y": "normal(mean=z[i], sd=1)"}, data).posterior()
    joint = np.outer(*masses) * (1 + np.eye(3)) / 12
    holds(posterior.log_evidence, np.log(joint.sum()))
    holds(posterior.mean("z[1]"), joint.sum(1) @ [0, 1, 2] / joint.sum())


@pytest.mark.parametrize("line", ["poisson(log_rate={})", "student_t(df=4, loc={}, scale=1)"])
def test_two_change_points_against_every_row_in_every_state(line):
    priors = {"j": "discrete_uniform(lower=0, upper=4)", "k": "discrete_uniform(lower=3, upper=8)"}
    mean = "where(t <= j, a, where(t > k, b*t, 1))"
    data = {"t": range(1, 9), "y": [0, 1, 0, 4, 3, 2, 7, 9]}
    model = Model(priors | {"a": NORMAL, "b": NORMAL}, {"y": line.format(mean)}, data)
    density, points = model.posterior(3).solution.main.density, np.array([[0.1, 0.3], [-1, 0.2]])
    assert density._switched
    whole = np.array([[[*state, *point] for state in density.states] for point in points])
    truths = model.joint.log_density(whole.reshape(-1, 4)).reshape(2, -1)
    assert density(points) == pytest.approx(special.logsumexp(truths, axis=1), rel=1e-12)
    [batch] = density.batches(points, states=np.array([7, 20]))
    assert batch.log_density == pytest.approx(truths[[0, 1], [7, 20]], rel=1e-12)


def test_a_polynomial_stands_in_for_a_dear_density(monkeypatch):
    monkeypatch.setattr(integral, "_COSTLY", 0)
    data = {"y": [300, 500, 200], "u": [0, 1, 1], "v": [0, 0, 1]}
    lines = dict.fromkeys("abc", "flat"), {"y": "poisson(log_rate=a + b*u + c*v)"}, data
    posterior = MultilevelPosterior(Model(*lines))
    holds(posterior.quantile("a", "0.025"), stats.loggamma(300).ppf(0.025))
    holds(posterior.quantile("b", "0.9"), special.logit(stats.beta(500, 300).ppf(0.9)))
    assert posterior.solution.main.polynomial
    # The log of a scale that reaches 0 is no polynomial, and keeps its own density.
    lines = dict.fromkeys("st", "half_cauchy(scale=1)"), {"y": "normal(mean=s, sd=1 + t)"}
    assert not MultilevelPosterior(Model(*lines, {"y": [0.1, 0.4]})).solution.main.polynomial


def test_gamma_groups_with_an_unknown_rate_have_a_closed_form():
    y, t = np.array([3, 0, 14, 7, 2, 9]), np.array([1.5, 2, 4, 2.5, 3, 1])
    priors = {"b": "exponential(rate=1)", "l[g]": "gamma(shape=2, rate=b)"}
    data = {"g": range(6), "y": y, "t": t}
    posterior = MultilevelPosterior(Model(priors, {"y": "poisson(rate=l[g]*t)"}, data))
    assert not posterior.solution.main.density.groups
    b = np.exp(np.arange(-12, 5, 0.05))[:, None]
    masses = 0.05 * (b * np.exp(-b))[:, 0] * stats.nbinom.pmf(y, 2, b / (b + t)).prod(1)
    mean = masses @ ((2 + y[2]) / (b[:, 0] + t[2])) / masses.sum()
    for found, expected in (
        (posterior.log_evidence, np.log(masses.sum())),
        (posterior.mean("l[2]"), mean),
    ):
        assert abs(found.value - expected) <= found.error < 1e-5


def test_a_polynomial_is_not_used_far_along_a_scales_tail(monkeypatch):
    random, g = np.random.default_rng(0), np.repeat(np.arange(100), 8)
    y = random.normal(0, 0.45, 100)[g] + random.normal(size=800)
    priors = dict.fromkeys(["tau", "s"], "half_normal(scale=2)")
    priors["a[g]"] = "normal(mean=0, sd=tau)"
    model = Model(priors, {"y": "normal(mean=a[g], sd=s)"}, {"g": g, "y": y})
    plain, posterior = model.posterior(), model.posterior()
    expected = plain.quantile("tau", "0.025")
    monkeypatch.setattr(integral, "_COSTLY", 0)
    found = posterior.quantile("tau", "0.025")
    assert posterior.solution.main.polynomial and not plain.solution.main.polynomial
    assert abs(found.value - expected.value) <= found.error + expected.error < 1e-6
