"""Derived quantities that are discrete, or that give some value a probability of its own."""

from itertools import product

import numpy as np
import pytest
from flint import fmpq
from scipy import special, stats

import bayesref
from bayesref.posterior import Model
from bayesref.posterior.multilevel.posterior import MultilevelPosterior

NORMAL = "normal(mean=0, sd=1)"
DATA = {"g": [1, 2, 3], "y": [1, 3, 1], "x": [0, 1, 2]}


def quickly(model):
    posterior = MultilevelPosterior(model)
    posterior.solution.affordable_draws = lambda width: 10_000
    return posterior


def assert_cdf(posterior, name, points, expected, most_error):
    below, errors = posterior.cdf(name, points)
    assert (abs(below - expected) <= errors + 1e-15).all() and errors.max() < most_error


def test_a_discrete_element_with_a_discrete_scalar():
    posterior = Model(
        {"k": "bernoulli(p=0.4)", "z[g]": "bernoulli(p=0.5)"},
        {"y": "normal(mean=z[g] + k, sd=1)"},
        DATA,
        derived={"d[g]": "z[g] + k", "on[g]": "z[g] > 0.5"},
    ).posterior()
    states = np.array(list(product([0, 1], repeat=4)))
    k, z = states[:, :1], states[:, 1:]
    weights = special.softmax(
        np.log(np.where(k[:, 0], 0.4, 0.6)) - ((DATA["y"] - z - k) ** 2).sum(1) / 2
    )
    points = np.array([-1, 0, 0.5, 1, 1.5, 2])
    for j in range(3):
        assert_cdf(posterior, f"d[{j + 1}]", points, weights @ (z[:, [j]] + k <= points), 1e-12)
        assert_cdf(posterior, f"z[{j + 1}]", points, weights @ (z[:, [j]] <= points), 1e-12)
        assert posterior.mean(f"on[{j + 1}]").value == pytest.approx(weights @ z[:, j], abs=1e-12)
    assert [posterior.quantile("d[2]", q).value for q in ("0.1", "0.9")] == [1, 2]
    for text, holds in {
        "z[1] > k": z[:, 0] > k[:, 0],
        "z[2] + k > 1.5": z[:, 1] + k[:, 0] > 1.5,
        "0.1*z[2] + 0.2*k > 0.3": np.zeros(len(states)),
    }.items():
        assert posterior.probability(text).value == pytest.approx(weights @ holds, abs=1e-12)


def test_a_coefficient_that_may_be_switched_off():
    priors = {"k": "bernoulli(p=0.4)", "b": NORMAL}
    model = Model(priors, {"y": "normal(mean=k*b, sd=1)"}, {"y": [1]}, derived={"d": "k*b"})
    odds = 0.4 * stats.norm.pdf(1, 0, 2**0.5) / (0.6 * stats.norm.pdf(1))
    points, posterior = np.array([-0.5, 0, 0.5]), quickly(model)
    expected = (odds * stats.norm.cdf(points, 0.5, 0.5**0.5) + (points >= 0)) / (1 + odds)
    assert_cdf(posterior, "d", points, expected, 0.03)
    assert posterior.quantile("d", "0.5").value == 0


def test_a_value_that_doubles_round_is_counted_in_its_own_cdf():
    model = Model({"k": "discrete_uniform(lower=1, upper=4)"}, derived={"d": "0.1*k"})
    posterior = model.posterior()
    assert_cdf(posterior, "d", [0.29, 0.3], [0.5, 0.75], 1e-12)
    assert posterior.quantile("d", "0.6").ball.contains(fmpq(3, 10))


@pytest.mark.parametrize(
    ("name", "prior", "line"),
    [
        ("a[g]", NORMAL, "normal(mean=a[g], sd=1)"),
        ("a[g]", NORMAL, "poisson(log_rate=a[g])"),
        ("a", "logistic(loc=0, scale=1)", "poisson(log_rate=a)"),
    ],
    ids=["normal", "groups", "grid"],
)
def test_an_element_that_is_always_zero(name, prior, line):
    model = Model({name: prior}, {"y": line}, DATA, derived={"d[g]": f"x*{name}"})
    posterior = quickly(model)
    assert_cdf(posterior, "d[1]", [-0.5, 0, 0.5], [0, 1, 1], 0.01)
    assert posterior.quantile("d[1]", "0.9").value == 0
    # The other elements keep their digits.
    twice, once = (posterior.quantile(n, "0.9") for n in ("d[3]", name.replace("g", "3")))
    assert twice.value == pytest.approx(2 * once.value, rel=1e-6) and twice.digits >= 6
    assert bayesref.check_draws(posterior.draws(1_500, seed=1), model=model).passed


def test_an_element_in_which_only_the_grid_is_left():
    priors = {"m": "logistic(loc=0, scale=1)", "a[g]": NORMAL}
    line, derived = "poisson(log_rate=m + x*a[g])", {"d[g]": "m + x*a[g]"}
    posterior, points = quickly(Model(priors, {"y": line}, DATA, derived=derived)), [-0.5, 0, 0.5]
    assert_cdf(posterior, "d[1]", points, posterior.cdf("m", points)[0], 0.03)
