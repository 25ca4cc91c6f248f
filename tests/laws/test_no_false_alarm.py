"""Right code passes: the reference on either arithmetic, and sound code in doubles."""

import pytest

from bayesref import catalogue, laws
from bayesref.laws import runner
from tests.laws import implementations

LAWS = [law.name for law in laws.all_laws()]
NORMAL = {"subject": "normal_model", "prior_mean": 0, "prior_sd": 2, "sample_mean": 8.5, "n": 3}
QUICK = [name for name in LAWS if name not in ("comparison.difference", "comparison.lift")]


@pytest.mark.long
@pytest.mark.parametrize("name", LAWS)
def test_the_reference_obeys_it_to_twenty_digits_on_every_subject(name):
    outcome = laws.run(name, examples=1, seed=1)
    assert outcome.verdict == "pass", outcome.message
    assert tuple(outcome.subjects) == laws.law_named(name).subjects
    assert outcome.digits is None or outcome.digits >= 20


@pytest.mark.long
@pytest.mark.parametrize("name", QUICK)
def test_so_does_the_mpmath_arithmetic(name):
    first = laws.law_named(name).subjects[:1]
    outcome = laws.run(name, laws.reference("mpmath"), examples=1, subjects=first)
    assert outcome.verdict == "pass", outcome.message


@pytest.mark.parametrize("name", QUICK)
@pytest.mark.parametrize(
    ("implementation", "tier"),
    [(implementations.rounded(), "wide"), (implementations.barely_right(), "ordinary")],
    ids=["rounded", "barely right"],
)
def test_doubles_within_their_accuracy_raise_no_alarm(name, implementation, tier):
    outcome = laws.run(name, implementation, examples=1, seed=2, tier=tier)
    assert not outcome.failures, outcome.message
    assert outcome.passed or tier == "wide" or not outcome.subjects


@pytest.mark.parametrize("name", ["comparison.difference", "comparison.lift"])
def test_nor_do_rounded_comparison_intervals(name):
    outcome = laws.run(name, implementations.rounded(), examples=1, subjects=["gamma_comparison"])
    assert outcome.verdict == "pass", outcome.message


def _worst_error(name, stored):
    """SciPy's largest relative error among the answers that a law asks of it."""
    scipy, errors = implementations.scipy(), []

    def ask(quantity, arguments):
        answer, truth = scipy.ask(quantity, arguments), catalogue.find(quantity).evaluate(arguments)
        errors.append(abs(answer / truth.value - 1))
        return answer

    laws.replay(name, stored, laws.Implementation(ask, scipy.quantities))
    return max(errors)


@pytest.mark.parametrize(
    "name",
    [
        law.name
        for law in laws.all_laws()
        if law.runs_on(implementations.scipy(), "normal") and "normal" in law.subjects
    ],
)
def test_scipy_fails_only_where_it_is_really_wrong(name, monkeypatch):
    """It has a few real faults in this tier, such as beta_binomial's sf, taken as 1 − cdf."""
    monkeypatch.setattr(runner, "MOST_SHRINKS", 1)
    outcome = laws.run(name, implementations.scipy(), examples=6)
    assert outcome.passed > 40
    for failure in outcome.failures:
        assert _worst_error(name, failure.input) > 1e-9, failure.message


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        # Rounding sends the level 1 − q as 1, where the quantile is infinite.
        (
            "transform.quantiles",
            {"subject": "gamma_reciprocal", "shape": 100, "scale": 1, "q": 4e-17},
        ),
        # The Bayes factor overflows.
        (
            "bayes_factor.reciprocity",
            {
                "subject": "normal_model",
                "prior_mean": 0,
                "prior_sd": 1,
                "sample_mean": 0,
                "n": 100,
                "sd": 1,
                "rivals": [{"prior_mean": 500, "prior_sd": 1}],
            },
        ),
        # The quantile rounds to 1.
        ("quantiles.definition", {"subject": "beta", "a": 1, "b": 0.01, "q": 0.9}),
    ],
)
def test_what_doubles_cannot_hold_is_undecided_and_not_a_pass(name, stored):
    assert laws.replay(name, stored, implementations.rounded()).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        (
            "summaries.moments",
            {"subject": "student_t", "df": 1 + 2**-52, "loc": 0, "scale": 1, "k": 1},
        ),
        ("summaries.moments", {"subject": "inverse_gamma", "shape": 2 + 1e-9, "scale": 3, "k": 1}),
        ("summaries.moments", {"subject": "student_t", "df": 1, "loc": 0, "scale": 1, "k": 1}),
        ("summaries.moments", {"subject": "negative_binomial", "r": 0.5, "p": 1e-6, "k": 1}),
        ("information.entropy", {"subject": "pareto", "shape": 0.01, "scale": 1}),
        ("summaries.mode", {"subject": "beta", "a": 1, "b": 1}),
        ("criticism.criteria", NORMAL | {"prior_sd": 1e-86, "sample_mean": 1e88, "sd": 5e87}),
        ("criticism.sensitivity", NORMAL | {"sd": 1e-12, "rivals": [[0, 1]], "null_value": 8.5}),
        ("hdr.mass", {"subject": "gamma", "shape": 1 + 2**-52, "scale": 1, "mass": 0.9}),
        ("hdr.mass", {"subject": "beta", "a": 0.5, "b": 0.5, "mass": 1e-6}),
        ("hdr.level", {"subject": "beta", "a": 3, "b": 1 + 1e-9, "mass": 0.5}),
        ("hdr.level", {"subject": "beta_binomial", "n": 9, "a": 0.5, "b": 0.6, "mass": 0.7}),
        ("quantiles.definition", {"subject": "binomial", "n": 5, "p": 0.5, "q": 0.5}),
        (
            "comparison.expected_loss",
            {
                "subject": "gamma_comparison",
                "shape1": 2,
                "scale1": 1,
                "shape2": 200000,
                "scale2": 1,
            },
        ),
    ],
)
def test_hard_cases_are_settled(name, stored):
    outcome = laws.replay(name, stored)
    assert outcome.verdict == "pass", outcome.message


def test_a_predictive_whose_parameters_lose_their_digits_raises_no_alarm():
    """Its p is within 10⁻⁴¹ of one."""
    data = {"count": 1, "exposure": 3e41, "future_exposure": 1, "x": 0}
    stored = {"subject": "poisson_model", "shape": 1e14, "scale": 2e99, **data}
    assert laws.replay("predictive.normalised", stored).verdict == "inconclusive"


@pytest.mark.parametrize("sdlog", [9.0, 100.0])
def test_a_wide_lognormal_is_not_taken_for_a_power_tail(sdlog):
    given = {"subject": "lognormal", "meanlog": 0.0, "sdlog": sdlog, "k": 0.5}
    outcome = laws.replay("summaries.moments", given)
    assert outcome.verdict == "pass", outcome.message


@pytest.mark.parametrize(("sdlog", "x"), [(18.0, 2.7e54), (18.0, 1e135), (100.0, 1e300)])
def test_a_far_second_mode_of_an_integrand_is_found(sdlog, x):
    """(X − x)² weights a wide log-normal both at its own mode and at the mode of X²."""
    given = {"subject": "lognormal", "meanlog": -7.0, "sdlog": sdlog, "x": x, "closeness": 8}
    outcome = laws.replay("summaries.squared_loss", given)
    assert outcome.verdict == "pass", outcome.message


def test_a_long_sum_keeps_its_digits_where_log_factorials_cancel():
    given = {"subject": "negative_binomial", "r": 0.18, "p": 9e-12, "mass": 0.9999999998}
    outcome = laws.replay("hdr.mass", given)
    assert outcome.verdict == "pass", outcome.message


def test_a_weibull_of_tiny_shape_is_not_taken_for_a_power_tail():
    given = {"subject": "weibull", "shape": 1e-8, "scale": 1.0, "k": 0.5}
    assert laws.replay("summaries.moments", given).verdict == "inconclusive"
