"""Derived quantities whose formulas cancel, level off or overflow in doubles."""

import numpy as np
import pytest
from scipy import special, stats

from bayesref.posterior import Model
from bayesref.posterior.multilevel.posterior import MultilevelPosterior

RISK = "1 - exp(-exp(a[g]))"


def assert_holds(estimate, value, most_error):
    assert abs(estimate.value - value) <= estimate.error < most_error


@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        (RISK, lambda a: -np.expm1(-np.exp(a))),
        ("1 - normal_cdf(-a[g]/4)", lambda a: special.ndtr(a / 4)),
        ("1 - expit(-a[g])", special.expit),
    ],
)
def test_a_small_chance_written_as_a_complement(formula, exact):
    priors = {"a[g]": "normal(mean=-30, sd=4)"}
    posterior = Model(priors, data={"g": [1, 2]}, derived={"d[g]": formula}).posterior()
    for level in (0.025, 0.5, 0.975):
        x = exact(-30 + 4 * special.ndtri(level))
        assert_holds(posterior.quantile("d[1]", str(level)), x, 1e-13)
        assert_holds(posterior.probability(f"d[1] < {x:.17g}"), level, 1)
    assert posterior.probability(f"d[1] < {x:.17g}").error < 1e-3


def test_the_mean_of_a_small_complement():
    model = Model({"a": "logistic(loc=-30, scale=0.3)"}, derived={"d": "1 - exp(-exp(a))"})
    expected = np.exp(-30) * 0.3 * np.pi / np.sin(0.3 * np.pi)
    assert_holds(MultilevelPosterior(model).mean("d"), expected, 1e-14)


def test_the_complement_of_a_chance_that_is_nearly_one():
    lines = {"p[g]": "beta(a=0.1, b=0.1)"}, {"y": "binomial(n=5, p=p[g])"}
    posterior = Model(*lines, {"g": [1, 2], "y": [0, 5]}, derived={"c[g]": "1 - p[g]"}).posterior()
    assert_holds(posterior.quantile("c[2]", "0.025"), stats.beta.ppf(0.025, 0.1, 5.1), 1e-25)
    assert_holds(posterior.probability("p[2] < 0.999"), stats.beta.sf(0.001, 0.1, 5.1), 1e-10)
