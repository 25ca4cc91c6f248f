"""Sound code holds the parameters in many ways. Each passes, and a fault in each is caught."""

from functools import partial

import numpy as np
import pytest
from scipy import special, stats

from bayesref import InvalidError, Model, UndecidedError, load_model
from tests.model_code.support import (
    EFFECT,
    ERROR,
    EXAMPLES,
    GRADIENT,
    GROUP,
    STANDARD,
    X,
    Y,
    centred,
    found,
    graded,
    normal,
    not_centred,
    schools,
    slopes_model,
)


def test_a_vector_that_is_not_centred_needs_no_map():
    check = partial(graded, model=schools(), own={"mu": None, "tau": None, "z": None}, cases=40)
    report = check(not_centred)
    assert (report.verdict, report.notes) == (
        "pass",
        ("the code was read with the map theta = mu + tau*z",),
    )
    assert check(lambda mu, tau, z: centred(mu, tau, mu + z)).verdict == "pass"
    assert check(lambda mu, tau, z: centred(mu, tau, z)).verdict == "pass"
    report = check(lambda mu, tau, z: not_centred(mu, tau, z) + mu**2 / 50)
    assert found(report) == [("missing_prior", "[priors] mu")]
    # This may be a fault, or sound code under a map that was not thought of.
    report = check(lambda mu, tau, z: not_centred(mu, tau, 3 * z + 1))
    assert report.verdict == "inconclusive"
    assert "that map was guessed" in str(report)


@pytest.mark.parametrize(
    ("built", "kept", "cause"),
    [
        (lambda mu, tau, z: mu + tau**2 * z, 8, "variance_for_sd"),
        (lambda mu, tau, z: tau * z, 8, "missing_location"),
        (lambda mu, tau, z: mu + z, 8, "missing_scale"),
        (lambda mu, tau, z: mu + tau * z, 0, "missing_prior"),
        (lambda mu, tau, z: mu + tau * z, 7, "dropped_rows"),
        (lambda mu, tau, z: mu + tau * z**3, 8, "wrong"),
    ],
)
def test_faults_in_a_vector_that_is_not_centred(built, kept, cause):
    def density(mu, tau, z):
        prior = normal(mu, 0, 5) - np.log1p(tau**2 / 25) + normal(z[:kept], 0, 1)
        return prior + normal(EFFECT, built(mu, tau, z), ERROR)

    report = graded(density, schools(), map="theta = mu + tau*z", cases=40)
    assert found(report) == [(cause, "[priors] theta[school]")]


def test_any_family_with_a_location_and_a_scale_may_be_not_centred():
    priors = {"s": "exponential(rate=1)", "a[g]": "gumbel(loc=1, scale=s)"}
    y = np.array([0.5, 2.0, 1.2])
    model = Model(priors, {"y": "normal(mean=a[g], sd=1)"}, {"y": y, "g": [0, 1, 2]})

    def standard(s, z):
        return -s - np.sum(z + np.exp(-z)) + normal(y, 1 + s * z, 1)

    report = graded(standard, model, own={"s": None, "z": None})
    assert report.verdict == "pass"
    assert report.notes == ("the code was read with the map a = 1 + s*z",)


def test_other_names_and_sizes_are_refused():
    with pytest.raises(InvalidError, match=r"has no mu, and has m, .* give a map"):
        graded(centred, schools(), own={"m": [], "tau": [], "theta": [8]})
    with pytest.raises(InvalidError, match=r"theta has the shape \(9,\) in the code, and \(8,\)"):
        graded(centred, schools(), own={"mu": [], "tau": [], "theta": [9]})
    with pytest.raises(InvalidError, match="each name with its shape"):
        graded(centred, schools(), own=["mu"])


def test_one_flat_vector():
    maps = ["mu = p[0]", "tau = exp(p[1])", "theta = p[2:]"]
    density = lambda p: centred(p[0], np.exp(p[1]), p[2:]) + p[1]  # noqa: E731
    assert graded(density, schools(), map=maps, cases=40).verdict == "pass"
    with pytest.raises(InvalidError, match="each of its entries mapped once"):
        graded(density, schools(), map=[*maps[:2], "theta = p[3:]"])


def test_labels_in_another_order():
    labels = np.array(["york", "Bath", "leeds", "Ely"])
    priors = {"a[town]": "normal(mean=0, sd=3)"}
    model = Model(priors, {"y": "normal(mean=a[town], sd=1)"}, {"y": Y, "town": labels[GROUP]})

    def density(a, sd=3, group=GROUP):
        return normal(a, 0, sd) + normal(Y, a[group], 1)

    check = partial(graded, model=model, cases=40)
    report = check(density, own={"a": [4]})
    assert report.verdict == "pass"
    assert "in order of first appearance" in report.notes[0]
    slopes = lambda a: {"a": np.bincount(GROUP, Y - a[GROUP]) - a / 9}  # noqa: E731
    assert check(slopes, quantity=GRADIENT, own={"a": [4]}).verdict == "pass"
    report = check(partial(density, sd=9), own={"a": [4]})
    assert [each[1:] for each in found(report)] == [("[priors] a[town]",)]
    shifted = [("shifted_index", "[likelihood] y")]
    assert found(check(partial(density, group=GROUP - 1), own={"a": [4]})) != []
    # A function is given its lists in the file's order, and labels that are stated must be right.
    assert found(check(density, own={"a": None})) == shifted
    assert found(check(density, own={"a": [[0, 1, 2, 3]]})) == shifted
    assert check(density, own={"a": [[3, 0, 2, 1]]}).verdict == "pass"


def with_factor(tau, L, z, is_transposed=False):
    a, b = tau[:, None] * (L.T if is_transposed else L) @ z
    return normal(z, 0, 1) - tau.sum() + normal(Y, 1 + a[GROUP] + b[GROUP] * X, 1)


SCALES = ["ta = tau[1]", "tb = tau[2]"]


def test_correlated_slopes():
    check = partial(graded, model=slopes_model(), cases=60)
    maps = [*SCALES, "rho = L[2,1]", *STANDARD]
    assert check(with_factor, map=maps).verdict == "pass"
    assert check(partial(with_factor, is_transposed=True), map=maps).verdict == "fail"

    def with_matrix(tau, R, ab):
        covariance = np.outer(tau, tau) * R
        prior = stats.multivariate_normal.logpdf(ab, [1, 0], covariance).sum() - tau.sum()
        return prior + normal(Y, ab[GROUP, 0] + ab[GROUP, 1] * X, 1)

    report = check(with_matrix, map=[*SCALES, "rho = R[0,1]", "a = ab[:,0]", "b = ab[:,1]"])
    assert report.verdict == "pass", str(report)


def test_maps_that_use_each_other():
    """The scales and the correlation are in one packed Cholesky factor, as in PyMC."""

    def packed(c, z, jacobian=1):
        tb = np.hypot(c[1], c[2])
        L = np.array([[1, 0], [c[1] / tb, c[2] / tb]])
        return with_factor(np.array([c[0], tb]), L, z) + jacobian * np.log(c[2] / tb**2)

    maps = ["ta = c[0]", "tb = c[2]/sqrt(1 - rho**2)", "rho = c[1]/tb", *STANDARD]
    check = partial(graded, model=slopes_model(), map=maps, cases=60)
    assert check(packed).verdict == "pass"
    assert found(check(partial(packed, jacobian=0))) == [("missing_jacobian", "[priors] tb")]


def test_a_change_point_that_is_summed_out():
    model = load_model(EXAMPLES / "multilevel/change_point.toml")
    y = model.data.floats("accidents")
    is_before = np.arange(30) <= np.arange(29)[:, None]

    def logs(before, after):
        rates = np.where(is_before, before, after)
        return (y * np.log(rates) - rates).sum(1)

    def density(before, after, scale=2, total=special.logsumexp):
        return np.log(before * after) - before / 2 - after / scale + total(logs(before, after))

    def gradient(before, after):
        shares = special.softmax(logs(before, after)) @ is_before
        return {
            "before": 1 / before - 0.5 + shares @ (y / before - 1),
            "after": 1 / after - 0.5 + (1 - shares) @ (y / after - 1),
        }

    check = partial(graded, model=model, own={"before": [], "after": []}, cases=40)
    assert check(density).verdict == "pass"
    assert check(gradient, quantity=GRADIENT).verdict == "pass"
    assert found(check(partial(density, scale=0.5))) == [("rate_for_scale", "[priors] after")]
    report = check(partial(density, total=np.mean))
    assert [each[1:] for each in found(report)] == [("[likelihood] accidents",)]


def test_memberships_that_are_summed_out():
    priors = {"m": "normal(mean=0, sd=3)", "w": "beta(a=2, b=2)", "z[g]": "bernoulli(p=w)"}
    model = Model(priors, {"y": "normal(mean=m*z[g], sd=1)"}, {"y": Y, "g": GROUP})

    def density(m, w, group=GROUP, sd=1):
        a, b = (np.bincount(group, -(((Y - mean) / sd) ** 2) / 2) for mean in (m, 0))
        mixed = np.logaddexp(a + np.log(w), b + np.log1p(-w)).sum()
        return normal(m, 0, 3) + np.log(w * (1 - w)) + mixed

    check = partial(graded, model=model, own={"m": [], "w": []}, cases=40)
    assert check(density).verdict == "pass"
    assert check(partial(density, group=np.arange(20))).verdict == "fail"
    assert check(partial(density, sd=1.01)).verdict == "fail"
    coupled = model.with_lines(likelihood={"y": "normal(mean=m*z[g]*z[0], sd=1)"})
    with pytest.raises(UndecidedError, match="a row holds several"):
        check(density, model=coupled)


def test_code_in_other_units():
    """The effects are standardised, with priors to match."""
    maps = ["mu = 8 + 10*m", "tau = 10*t", "theta = 8 + 10*u"]

    def density(m, t, u, sd=0.5):
        prior = normal(m, -0.8, sd) - np.log1p(4 * t * t) + normal(u, m, t)
        return prior + normal((EFFECT - 8) / 10, u, ERROR / 10)

    assert graded(density, schools(), map=maps, cases=40).verdict == "pass"
    report = graded(partial(density, sd=5), schools(), map=maps, cases=40)
    assert [each[1:] for each in found(report)] == [("[priors] mu",)]


@pytest.mark.parametrize("spread", ["variance=v", "precision=1/v"])
def test_a_vector_that_is_not_centred_may_have_a_variance_or_a_precision(spread):
    priors = {"v": "exponential(scale=9)", "theta[g]": f"normal(mean=1, {spread})"}
    data = {"y": EFFECT, "g": np.arange(8)}
    model = Model(priors, {"y": "normal(mean=theta[g], sd=9)"}, data)

    def code(v, z):
        return -v / 9 + normal(z, 0, 1) + normal(EFFECT, 1 + np.sqrt(v) * z, 9)

    assert graded(code, model, own={"v": None, "z": None}).verdict == "pass"
