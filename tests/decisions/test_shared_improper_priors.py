"""Bayes factors between models whose improper priors cancel."""

import math
from statistics import fmean, stdev

import pytest

import bayesref
from bayesref.errors import UndefinedError
from bayesref.posterior.criticism import compare
from bayesref.posterior.criticism.shared_priors import require_shared_priors
from bayesref.progress import watched

Y = [1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8]
X = [1, 2, 3, 4, 5, 6, 7, 9]
COUNTS = [3, 1, 4, 1, 5, 9, 2, 6]
DATA = {"y": Y, "x": X, "km": [x / 1000 for x in X], "k": COUNTS, "g": list("aabbccdd")}
BOTH = {"mu": "flat", "s": "log_flat"}
B = {"b": "normal(mean=0, sd=1)"}


def model(priors, line, data=DATA, response="y", **more):
    return bayesref.Model(priors, {response: line}, data, **more)


def test_the_default_t_test_is_such_a_comparison():
    null = model({"s": "log_flat"}, "normal(mean=0, sd=s)")
    effect = model({"s": "log_flat", "d": "cauchy(loc=0, scale=1)"}, "normal(mean=d*s, sd=s)")
    found = compare({"null": null, "effect": effect}, digits=4)
    t = fmean(Y) / stdev(Y) * math.sqrt(len(Y))
    truth = float(bayesref.evaluate("t_test.bayes_factor", t=t, n1=len(Y), n2=0, prior_scale=1))
    assert found["effect"]["bayes_factor"].value == pytest.approx(truth, rel=1e-4)
    assert found["effect"]["probability"].value == pytest.approx(truth / (1 + truth), rel=1e-4)
    assert not found["effect"]["log_evidence"].exists


def test_a_model_that_does_not_share_it_leaves_the_other_factors_standing():
    models = {
        "narrow": model({"mu": "flat"}, "normal(mean=mu, sd=1)"),
        "wide": model({"mu": "flat"}, "normal(mean=mu, sd=2)"),
        "doubled": model({"mu": "flat"}, "normal(mean=2*mu, sd=1)"),
    }
    found = compare(models, digits=8)
    squares = (len(Y) - 1) * stdev(Y) ** 2
    truth = 2.0 ** (1 - len(Y)) * math.exp(squares * 3 / 8)
    assert found["wide"]["bayes_factor"].value == pytest.approx(truth, rel=1e-8)
    assert found["wide"]["bayes_factor"].certified
    assert "same role and units" in found["doubled"]["bayes_factor"].reason
    assert not found["wide"]["probability"].exists


@pytest.mark.parametrize(
    ("priors", "line", "more"),
    [
        (BOTH, "student_t(df=4, loc=mu, scale=s)", {}),
        (BOTH | B, "normal(mean=b*x + mu, sd=s*exp(b*x))", {}),
        (
            BOTH | {"b": "normal(mean=0, sd=s)"},
            "normal(mean=m, sd=s)",
            {"derived": {"m": "mu + b"}},
        ),
        (BOTH | {"a[g]": "normal(mean=mu, sd=1)"}, "normal(mean=a[g], sd=s)", {}),
    ],
)
def test_priors_that_are_shared(priors, line, more):
    plain = model(BOTH, "normal(mean=mu, sd=s)")
    assert require_shared_priors(plain, model(priors, line, **more)) == ["mu", "s"]


@pytest.mark.parametrize(
    ("priors", "line", "reason"),
    [
        (BOTH, "normal(mean=mu, variance=s)", "same role"),
        (BOTH, "normal(mean=mu*x, sd=s)", "same role"),
        (BOTH, "normal(mean=exp(mu), sd=s)", "same role"),
        (BOTH, "normal(mean=mu, sd=s + 1)", "same role"),
        (BOTH, "normal(mean=1, sd=s)", "same role"),
        (BOTH | B, "normal(mean=mu*b, sd=s)", "same role"),
        (BOTH | {"a[g]": "normal(mean=mu, sd=1)"}, "normal(mean=1000*a[g], sd=s)", "same role"),
        (BOTH | {"s": "flat(lower=0)"}, "normal(mean=mu, sd=s)", "differ in their form"),
        (BOTH | {"mu": "flat(lower=0)"}, "normal(mean=mu, sd=s)", "differ in their form"),
        (BOTH | {"b": "flat"}, "normal(mean=mu + b*x, sd=s)", "only one"),
        (BOTH | {"mu": "flat(lower=-9, upper=9)"}, "normal(mean=mu, sd=s)", "only one"),
    ],
)
def test_priors_that_only_seem_to_be(priors, line, reason):
    with pytest.raises(UndefinedError, match=reason):
        require_shared_priors(model(BOTH, "normal(mean=mu, sd=s)"), model(priors, line))


def test_a_predictors_units_matter_and_its_name_does_not():
    slope = model({"b": "flat"}, "normal(mean=b*x, sd=1)")
    renamed = model({"b": "flat"}, "laplace(loc=z*b, scale=1)", {"y": Y, "z": X})
    assert require_shared_priors(slope, renamed) == ["b"]
    with pytest.raises(UndefinedError, match="units"):
        require_shared_priors(
            slope, model({"b": "flat"}, "normal(mean=b*x, sd=1)", DATA | {"x": DATA["km"]})
        )


def test_shapes_of_different_families_are_not_one_parameter():
    gamma, weibull = (
        model({"c": "log_flat"}, f"{family}(shape=c, scale=1)", response="x")
        for family in ("gamma", "weibull")
    )
    with pytest.raises(UndefinedError, match="same role"):
        require_shared_priors(gamma, weibull)


def test_the_mean_of_a_log_is_not_the_mean():
    normal, lognormal = (
        model({"mu": "flat"}, line, response="x")
        for line in ("normal(mean=mu, sd=1)", "lognormal(meanlog=mu, sdlog=1)")
    )
    with pytest.raises(UndefinedError, match="same role"):
        require_shared_priors(normal, lognormal)


def test_a_parameter_must_describe_the_same_response():
    def two(first, second):
        lines = {first: "normal(mean=mu, sd=1)", second: "normal(mean=0, sd=1)"}
        return bayesref.Model({"mu": "flat"}, lines, DATA)

    assert require_shared_priors(two("x", "y"), two("x", "y")) == ["mu"]
    with pytest.raises(UndefinedError, match="same role"):
        require_shared_priors(two("x", "y"), two("y", "x"))


def test_the_spread_of_groups_is_shared_through_their_effects():
    def groups(line):
        return model({"tau": "flat(lower=0)", "a[g]": "normal(mean=0, sd=tau)"}, line)

    plain = groups("normal(mean=a[g], sd=1)")
    assert require_shared_priors(plain, groups("laplace(loc=a[g], scale=1)")) == ["tau"]
    with pytest.raises(UndefinedError, match="same role"):
        require_shared_priors(plain, groups("normal(mean=9*a[g], sd=1)"))


def test_each_model_is_announced():
    seen = []
    with watched(seen.append):
        compare([model(B, f"normal(mean=b, sd={sd})") for sd in (1, 2)], digits=3)
    assert {"model 1 of 2", "model 2 of 2"} <= set(seen)


def test_lists_of_predictors_and_expected_counts():
    def regression(*columns):
        return model({"b[X]": "flat"}, "normal(mean=dot(X, b), sd=1)", columns={"X": list(columns)})

    assert require_shared_priors(regression("x", "k"), regression("k", "x")) == ["b"]
    with pytest.raises(UndefinedError, match="elements"):
        require_shared_priors(regression("x", "k"), regression("km", "k"))
    poisson = model({"m": "log_flat"}, "poisson(rate=m)", response="k")
    mixed = model({"m": "log_flat"}, "negative_binomial(r=3, mean=m)", response="k")
    assert require_shared_priors(poisson, mixed) == ["m"]


@pytest.mark.parametrize("mean", ["mu + mu", "mu + b - mu + mu + mu", "mu + m", "mu + (b + mu)"])
def test_a_parameter_that_is_added_twice_is_in_other_units(mean):
    plain = model(BOTH, "normal(mean=mu, sd=s)")
    twice = model(BOTH | B, f"normal(mean={mean}, sd=s)", derived={"m": "mu + b"})
    with pytest.raises(UndefinedError, match="same role and units"):
        require_shared_priors(plain, twice)
    assert require_shared_priors(twice, twice) == ["mu", "s"]
