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


def holds(estimate, value, digits=0):
    return abs(estimate.value - value) <= estimate.error and estimate.digits >= digits


FOUR = {"k": "discrete_uniform(lower=1, upper=4)"}


@pytest.mark.parametrize(
    ("formula", "atom", "below"),
    [
        ("0.1*k - 0.3", 0, 0.75),
        ("1.1*k - 3.2", 0.1, 0.75),
        ("100.1*k - 300", 0.3, 0.75),
        ("sin(pi*k)", 0, 1),
    ],
)
def test_an_atom_that_cancellation_moves(formula, atom, below):
    posterior = MultilevelPosterior(Model(FOUR, derived={"d": formula}))
    assert_cdf(posterior, "d", [atom], below, 1e-12)
    assert holds(posterior.quantile("d", "0.7"), atom)
    assert holds(posterior.probability(f"d <= {atom}"), below, 6)


def test_a_rounded_atom_of_an_element_or_among_draws():
    priors, line = {"z[g]": "bernoulli(p=0.5)", "b": NORMAL}, {"y": "normal(mean=z[g], sd=1)"}
    derived = {"d[g]": "1.1*z[g] - 1", "e": "1.1*(b > 0) - 1", "f[g]": "1/(z[g] - 0.5)"}
    posterior = quickly(Model(priors, line, DATA, derived=derived))
    assert_cdf(posterior, "d[1]", [0.09, 0.1], [special.expit(-0.5), 1], 1e-12)
    assert_cdf(posterior, "e", [0.09, 0.1], [0.5, 1], 0.03)
    assert holds(posterior.mean("f[1]"), 4 * special.expit(0.5) - 2, 6)


def test_a_total_that_is_one_but_for_rounding():
    model = Model({"w": "dirichlet(alpha=[2, 3])"}, derived={"total": "w[1] + w[2]"})
    posterior = quickly(model)
    assert_cdf(posterior, "total", [0.999, 1], [0, 1], 0.01)
    assert holds(posterior.quantile("total", "0.9"), 1, 6)
    assert holds(posterior.probability("total > 1"), 0)
    assert holds(posterior.probability("total >= 1"), 1)


@pytest.mark.parametrize(
    ("formula", "mean"),
    [
        ("1/(k - 2.5)", 0),
        ("where(k > 1, 1/(k - 1), 0)", 11 / 24),
        ("where(k == 2, 0, 1/(k - 2))", 1 / 8),
    ],
)
def test_a_pole_that_no_state_reaches(formula, mean):
    found = MultilevelPosterior(Model(FOUR, derived={"d": formula})).mean("d")
    assert holds(found, mean) and found.error < 1e-12


@pytest.mark.parametrize(
    "formula", ["1/(k - 2)", "1/(1.1*k**2 - 9.9)", "where(k > 2, 0, 1/(k - 2))"]
)
def test_a_pole_at_a_state_leaves_no_figure(formula):
    posterior = MultilevelPosterior(Model(FOUR, derived={"d": formula}))
    assert posterior.mean("d").undecided and posterior.quantile("d", "0.9").undecided


@pytest.mark.parametrize(
    ("formula", "usual", "chance"),
    [
        ("abs(b) + 1e9*k", (2 / np.pi) ** 0.5, 1e-6),
        ("abs(b) + 1e9*z[1]", (2 / np.pi) ** 0.5, special.expit(-12.5)),
        ("where(b > 5, 1e9, b)", 0, special.ndtr(-5)),
    ],
)
def test_a_vast_value_that_no_draw_takes(formula, usual, chance):
    priors = {"k": "bernoulli(p=0.000001)", "z[g]": "bernoulli(p=0.5)", "b": NORMAL}
    line, data = {"y": "normal(mean=z[g], sd=1)"}, {"g": [1, 2], "y": [-12, 0.5]}
    posterior = quickly(Model(priors, line, data, derived={"d": formula}))
    assert holds(posterior.mean("d"), usual + 1e9 * chance)
    assert holds(posterior.sd("d"), 1e9 * chance**0.5)


def test_a_quantile_at_the_edge_of_one_of_two_modes():
    priors = {"k": "bernoulli(p=0.4)", "b": NORMAL}
    posterior = quickly(Model(priors, derived={"d": "30*k + b*where(k > 0, 0.001, 1)"}))
    assert holds(posterior.quantile("d", "0.59999"), -special.ndtri(1e-5 / 0.6), 6)


def test_a_monotone_function_of_a_conjugate_element():
    lines = {"r[g]": "gamma(shape=0.001, rate=1)"}, {"y": "poisson(rate=r[g])"}
    posterior = quickly(Model(*lines, {"g": [1, 2], "y": [0, 3]}, derived={"s[g]": "sqrt(r[g])"}))
    expected = stats.gamma.ppf(0.999, 0.001, scale=0.5) ** 0.5
    assert holds(posterior.quantile("s[1]", "0.999"), expected, 9)


@pytest.mark.parametrize(
    ("prior", "line", "y"),
    [
        ("gamma(shape=0.001, rate=0.001)", "poisson(rate=a[g])", 0),
        ("beta(a=0.01, b=0.01)", "binomial(n=5, p=a[g])", 5),
    ],
)
def test_draws_that_tie_only_in_doubles(prior, line, y):
    data, derived = {"g": [1, 2, 3], "y": [y] * 3}, {"top": "max(a[1], a[2])"}
    posterior = quickly(Model({"a[g]": prior}, {"y": line}, data, derived=derived))
    best = posterior.probability("a[1] > a[2] and a[1] > a[3]")
    assert best.undecided or holds(best, 1 / 3)
    assert posterior.quantile("top", "0.9").exists


def test_true_ties_among_draws_are_counted():
    priors = {"k": "bernoulli(p=0.4)", "b": NORMAL, "c": "normal(mean=20, sd=1)"}
    posterior = quickly(Model(priors, derived={"r": "c/(k*b)"}))
    for text, chance in {"k*b == k*c": 0.6, "min(c, 20) >= 20": 0.5, "max(b, 0) <= 0": 0.5}.items():
        assert holds(posterior.probability(text), chance, 1)
    assert posterior.quantile("r", "0.5").undecided


def test_a_steep_slope_past_a_kink_that_no_draw_reaches():
    derived = {"d": "c + 1e9*max(b - 5, 0)", "e": "abs(b + 1000)"}
    posterior = quickly(Model({"b": NORMAL, "c": NORMAL}, derived=derived))
    assert holds(posterior.mean("d"), 1e9 * (stats.norm.pdf(5) - 5 * stats.norm.sf(5)))
    assert holds(posterior.sd("e"), 1) and posterior.sd("e").error < 0.1


def test_a_comparison_on_the_grid_whose_sides_underflow():
    model = Model({"a": "normal(mean=-750, sd=10)", "b": "normal(mean=-750, sd=10)"})
    posterior = MultilevelPosterior(model, 3)
    posterior.solution.main.budget /= 100
    found = posterior.probability("exp(a) > exp(b)")
    assert found.undecided or holds(found, 0.5)
