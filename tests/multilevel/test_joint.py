"""The log density and its gradient, and what the names of a model mean."""

import numpy as np
import pytest
from scipy import special, stats

from bayesref.errors import InvalidError
from bayesref.posterior import Model

NORMAL = "normal(mean=0, sd=1)"
DATA = {"g": ["b", "a", "b", "B"], "x": [0, 1.5, 2, 0.5], "z": [1, 0, 1, 1], "y": [1, 2, 4, 3]}


def test_the_log_density_has_every_constant():
    priors = {"s": "half_cauchy(scale=2)", "p": "beta(a=2, b=3)", "a[g]": "normal(mean=z, sd=s)"}
    joint = Model(priors, {"y": "binomial(n=5, p=p*expit(a[g]))"}, DATA).joint
    s, p, a = 0.7, 0.4, np.array([0.1, -0.3, 0.9])
    truth = stats.halfcauchy.logpdf(s, scale=2) + stats.beta.logpdf(p, 2, 3)
    truth += stats.norm.logpdf(a, [1, 0, 1], s).sum()
    truth += stats.binom.logpmf(DATA["y"], 5, p * special.expit(a[[2, 1, 2, 0]])).sum()
    point = joint.unconstrain({"s": s, "p": p, "a": a})
    assert joint.log_density(point, jacobian=False) == pytest.approx(truth, rel=1e-13)
    assert joint.log_density(point) == pytest.approx(truth + np.log(s * p * (1 - p)), rel=1e-13)
    assert joint.constrain(point)["p"] == pytest.approx(p)


@pytest.mark.parametrize(
    "line",
    [
        "student_t(df=s, loc=a[g] + dot(X, b), scale=s)",
        "censored(gamma(shape=s, rate=exp(a[g])), upper=4)",
        "censored(normal(mean=a[a] + sin(b[x]*x), sd=s), lower=1)",
        "normal(mean=where(z, a[g], max(b[z], x)), sd=s, lower=0)",
        "expit(b[z])*poisson(rate=s*x**s + 1) + expit(-b[z])*negative_binomial(r=s, p=expit(a[g]))",
        "laplace(loc=log1p(expm1(a[g])), scale=s)",
    ],
)
def test_the_gradient_is_that_of_the_density(line):
    priors = {"s": "gamma(shape=2, scale=1)", "a[g]": "normal(mean=0, sd=s)", "b[X]": NORMAL}
    line = line.replace("b[x]", "b[w]").replace("b[z]", "b[v]")
    data = DATA | {"w": DATA["x"], "v": DATA["z"]}
    joint = Model(priors, {"y": line}, data, columns={"X": ["w", "v"]}).joint
    points = np.random.default_rng(0).normal(size=(2, joint.size))
    ahead, behind = (
        joint.log_density(points[:, None] + k * np.eye(joint.size)) for k in (1e-5, -1e-5)
    )
    assert joint.gradient(points) == pytest.approx((ahead - behind) / 2e-5, rel=1e-6, abs=1e-7)


def test_labels_are_numbers_in_order_or_text_by_code_point():
    assert Model({"a[g]": NORMAL}, data=DATA).names == ("a[B]", "a[a]", "a[b]")
    assert Model({"a[g]": NORMAL}, data={"g": [10, "9.0", 0.1, "9", -1]}).names == (
        "a[-1]",
        "a[0.1]",
        "a[9]",
        "a[10]",
    )


def test_a_name_from_before_vectors_keeps_its_meaning():
    model = Model({"b[1]": NORMAL, "pi": NORMAL}, {"y": "normal(mean=b[1] + pi, sd=1)"}, DATA)
    assert model.is_small and model.names == ("b[1]", "pi")


def test_another_column_with_the_same_labels_can_index_a_vector():
    data = {"home": ["x", "y", "z"], "away": ["y", "x", "x"], "margin": [1, 0, 3]}
    model = Model({"a[home]": NORMAL}, {"margin": "normal(mean=a[home] - a[away], sd=1)"}, data)
    design = np.array([[1, -1, 0], [-1, 1, 0], [-1, 0, 1]])
    truth = np.linalg.solve(design.T @ design + np.eye(3), design.T @ data["margin"])
    assert model.posterior().means == pytest.approx(truth)


@pytest.mark.parametrize(
    ("response", "limit"), [("y", "0.1"), ("y", "max(0.1, 0)"), ("y", "c"), ("log(y)", "log(0.1)")]
)
def test_a_double_at_a_limit_is_censored(response, limit):
    lines = {"a[g]": NORMAL}, {response: f"censored(normal(mean=a[g], sd=1), lower={limit})"}
    joint = Model(*lines, {"g": [1, 2], "y": [0.1, 1.0]}, derived={"c": "0.1"}).joint
    assert sorted(factor.side for factor in joint.factors if factor.response) == [-1, 0]


def test_a_vector_whose_elements_are_alike():
    posterior = Model({"m": NORMAL}, data=DATA, derived={"c[g]": "2*m"}).posterior()
    assert posterior.quantile("c[b]", "0.9").value == pytest.approx(2 * special.ndtri(0.9))


@pytest.mark.parametrize("pair", [("1.1", "1.10"), ("01", "1"), ("1e3", "1000"), ("1/2", "2/4")])
def test_codes_that_are_the_same_number_are_not_merged(pair):
    with pytest.raises(InvalidError, match="same number"):
        Model({"a[g]": NORMAL}, data={"g": [*pair, "7"]})
    data = {"g": [pair[0], "7"], "h": ["7", pair[1]], "y": [1, 2]}
    with pytest.raises(InvalidError, match="same number"):
        Model({"a[g]": NORMAL}, {"y": "normal(mean=a[g] - a[h], sd=1)"}, data)


def test_a_label_or_a_predictor_may_differ_in_format():
    data = {"g": ["1", "1.0", "1.000e+00"], "x": ["1.5", "1.50", "01.5"]}
    assert Model({"a[g]": "normal(mean=x, sd=1)"}, data=data).posterior().means == pytest.approx(
        [1.5]
    )


def test_a_column_of_numbers_indexes_text_labels_as_it_is_written():
    data = {"g": ["1", "01", "x"], "h": ["01"] * 3, "y": [4, 4, 4]}
    posterior = Model({"a[g]": NORMAL}, {"y": "normal(mean=a[h], sd=1)"}, data).posterior()
    assert posterior.mean("a[01]").value == pytest.approx(3)


def test_zeros_beside_a_positive_term_do_not_split_the_rows():
    columns = {f"h{k}": 1 * (np.arange(9) > k) for k in range(8)}
    variance = "v + " + " + ".join(f"v**{k}*h{k}*(h0 - m)**2" for k in range(8))
    priors = {"m": "flat", "v": "half_normal(scale=1)"}
    model = Model(priors, {"y": f"normal(mean=m, variance={variance})"}, columns | {"y": range(9)})
    assert sum(bool(factor.response) for factor in model.joint.factors) == 1


@pytest.mark.parametrize(
    ("labels", "mean"),
    [("\u00e9 e\u0301", "a[g]"), ("\u00e9 f", "a[h]"), ("\u00e9 f", 'a["e\u0301"]')],
)
def test_labels_that_differ_only_in_unicode_composition(labels, mean):
    data = {"g": labels.split(), "h": ["f", "e\u0301"], "y": [1, 2]}
    with pytest.raises(InvalidError, match="Unicode composition"):
        Model({"a[g]": NORMAL}, {"y": f"normal(mean={mean}, sd=1)"}, data)


@pytest.mark.parametrize("mean", ["dot(X, b)", "b[x]*(x > 2)"])
def test_a_cell_too_large_for_a_double(mean):
    lines = {"b[X]": NORMAL}, {"y": f"normal(mean={mean}, sd=1)"}
    with pytest.raises(InvalidError, match="row 2: 'x' is too large for a double"):
        Model(*lines, {"x": ["1", "1e9995"], "y": [1, 2]}, columns={"X": ["x"]})


def test_the_log_of_a_zero_cell_names_its_row():
    priors = {"s": "half_normal(scale=1)", "a[g]": NORMAL}
    data = {"g": [1, 2], "x": [2, 0], "y": [1, 2]}
    with pytest.raises(InvalidError, match=r"row 2: .*log of 0"):
        Model(priors, {"y": "normal(mean=a[g], variance=1 + s*log(x)**2)"}, data)
    with pytest.raises(InvalidError, match=r"g = '2': .*log of 0"):
        Model(priors | {"a[g]": "normal(mean=s*log(x), sd=1)"}, data=data)
    guarded = {"y": "normal(mean=a[g] + where(x > 0, log(x), 0), sd=1)"}
    assert Model({"a[g]": NORMAL}, guarded, data).posterior().mean("a[2]").value == pytest.approx(1)
