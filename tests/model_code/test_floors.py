"""A guard against log(0) passes if it changes nothing near the posterior, and hides no fault."""

from functools import partial

import numpy as np
import pytest
from scipy import special

from bayesref import Model, check
from tests.model_code.support import GRADIENT, InProcess, found, graded, normal

RANDOM = np.random.default_rng(3)
Y = np.where(RANDOM.random(60) < 0.4, RANDOM.normal(-2, 1, 60), RANDOM.normal(3, 1.5, 60)).round(2)
PRIORS = {
    "w": "beta(a=2, b=2)",
    "a": "normal(mean=0, sd=5)",
    "b": "normal(mean=0, sd=5)",
    "s": "half_normal(scale=2)",
}
MIXTURE = Model(PRIORS, {"y": "w*normal(mean=a, sd=s) + (1 - w)*normal(mean=b, sd=s)"}, {"y": Y})
LABELLED = Model(
    PRIORS | {"z[row]": "bernoulli(p=w)"},
    {"y": "normal(mean=z[row]*a + (1 - z[row])*b, sd=s)"},
    {"y": Y, "row": np.arange(60)},
)
LOCATION = Model({"m": "normal(mean=0, sd=100)"}, {"y": "normal(mean=m, sd=3)"}, {"y": Y})


def pdf(mean, sd, x=Y):
    return np.exp(-(((x - mean) / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))


def mixture(w, a, b, s, floor=1e-300, guard=np.add):
    prior = np.log(w * (1 - w)) + normal(np.array([a, b]), 0, 5) - s**2 / 8
    return prior + np.log(guard(floor, w * pdf(a, s) + (1 - w) * pdf(b, s))).sum()


def mixture_gradient(w, a, b, s, floor=1e-300):
    first, second = w * pdf(a, s), (1 - w) * pdf(b, s)
    first, second = first / (floor + first + second), second / (floor + first + second)
    squares = first * ((Y - a) ** 2 / s**2 - 1) + second * ((Y - b) ** 2 / s**2 - 1)
    return {
        "w": (1 + first.sum()) / w - (1 + second.sum()) / (1 - w),
        "a": first @ (Y - a) / s**2 - a / 25,
        "b": second @ (Y - b) / s**2 - b / 25,
        "s": squares.sum() / s - s / 4,
    }


def location(m, floor=1e-300, sd=100):
    return normal(m, 0, sd) + np.log(floor + pdf(m, 3)).sum()


def floored_product(m):
    return normal(m, 0, 100) + np.log(1e-300 + pdf(m, 3).prod())


def floored_posterior(m):
    return np.log(1e-300 + pdf(0, 100, m) * pdf(m, 3).prod())


def floored_prior(m):
    return np.log(1e-300 + pdf(0, 100, m)) + normal(Y, m, 3)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("code", "model", "options"),
    [
        (mixture, MIXTURE, {}),
        (partial(mixture, floor=1e-100, guard=np.maximum), MIXTURE, {}),
        (partial(mixture_gradient, floor=1e-100), MIXTURE, {"quantity": GRADIENT}),
        (mixture, LABELLED, {"own": dict.fromkeys(PRIORS)}),
        (location, LOCATION, {}),
        (partial(location, floor=1e-30), LOCATION, {"dtype": "float32"}),
        (floored_prior, LOCATION, {}),
        (floored_product, LOCATION, {}),
        (floored_posterior, LOCATION, {}),
    ],
)
def test_a_harmless_floor_raises_no_alarm(code, model, options, seed):
    assert graded(code, model, seed=seed, **options).verdict == "pass"


def test_a_floor_may_stand_in_for_a_probability_that_is_rounded_to_zero():
    model = Model({"m": "normal(mean=0, sd=5)"}, {"y": "bernoulli(logit=m)"}, {"y": [1, 0, 1]})

    def logistic(m):
        p = special.expit(m)
        return normal(m, 0, 5) + 2 * np.log(1e-300 + p) + np.log(1e-300 + (1 - p))

    assert graded(logistic, model, cases=2000).verdict == "pass"


def test_a_clipped_probability_passes_with_its_gradient():
    y, least = (Y > 0).astype(int), 1e-7
    model = Model({"m": "normal(mean=0, sd=5)"}, {"y": "bernoulli(logit=m)"}, {"y": y})

    def density(m):
        p = np.clip(special.expit(m), least, 1 - least)
        return normal(m, 0, 5) + np.sum(y * np.log(p) + (1 - y) * np.log(1 - p))

    def gradient(m):
        p = special.expit(m)
        return {"m": np.sum(y - p) * (least < p < 1 - least) - m / 25}

    report = check(InProcess({"model.log_density": density, GRADIENT: gradient}), model=model)
    assert report.verdict == "pass"


def test_the_report_names_the_line_with_the_floor():
    (note,) = graded(location, LOCATION).notes
    assert "a floor under the density of [likelihood] y," in note


@pytest.mark.parametrize(
    ("code", "options"),
    [
        (partial(location, floor=1e-8), {}),
        (partial(location, sd=101), {}),
        # Like a floor, these show only far from the posterior.
        (lambda m: normal(m, 0, 100) + normal(Y, np.clip(m, -80, 80), 3), {}),
        (lambda m: normal(Y, m, 3) + normal(m, 0, 100) * (abs(m) < 80), {}),
        (lambda m: location(m) - 1000 * (abs(m) > 80) * m**2, {}),
        (
            lambda m: {"m": (Y - m).sum() / 9 - (m / 1e4 if abs(m) < 80 else m / 10)},
            {"quantity": GRADIENT, "dtype": "float32"},
        ),
    ],
)
def test_a_fault_is_not_taken_for_a_harmless_floor(code, options):
    assert graded(code, LOCATION, **options).verdict == "fail"


MANY = RANDOM.normal(10, 1, 500).round(2)


def spread_model(y, prior_sd):
    priors = {"m": f"normal(mean=0, sd={prior_sd})", "s": "half_normal(scale=1000)"}
    return Model(priors, {"y": "normal(mean=m, sd=s)"}, {"y": y})


@pytest.mark.parametrize(("outlier", "faults"), [(999, [("floor", "[likelihood] y")]), (25, [])])
def test_a_floor_fails_if_the_code_gains_by_giving_up_an_outlier(outlier, faults):
    # With 999, the file has s near 44, and the code has s near 1.
    y = np.r_[outlier, MANY]

    def code(m, s):
        return normal(m, 0, 100) + normal(s, 0, 1000) + np.log(1e-300 + pdf(m, s, y)).sum()

    report = graded(code, spread_model(y, 100))
    assert (found(report), report.verdict) == (faults, "fail" if faults else "pass")
    assert all(fault.failure.args["s"] < 2 and not report.notes for fault in report.faults)


@pytest.mark.parametrize(("outlier", "verdict"), [(85, "pass"), (100, "fail")])
def test_a_gradient_alone_shows_how_heavy_the_added_mode_is(outlier, verdict):
    # Giving up the row gains about 250·log(1 + (outlier − 10)²/500), 627 or 711, and costs 690.
    y = np.r_[outlier, MANY]

    def gradient(m, s):
        kept, z = 1 / (1 + 1e-300 / pdf(m, s, y)), (y - m) / s
        return {"m": kept @ z / s - m / 1e4, "s": kept @ (z**2 - 1) / s - s / 1e6}

    assert graded(gradient, spread_model(y, 100), GRADIENT).verdict == verdict


def test_a_missing_weak_prior_is_not_taken_for_a_second_floor():
    def code(m, s):
        return normal(s, 0, 1000) + np.log(1e-300 + pdf(m, s, MANY)).sum()

    assert graded(code, spread_model(MANY, 1e5)).verdict == "fail"


@pytest.mark.parametrize(("limit", "is_far"), [(20, True), (0.5, False)])
def test_the_report_says_if_a_guard_acts_only_far_from_the_posterior(limit, is_far):
    y = abs(Y).round()
    model = Model({"m": "normal(mean=0, sd=5)"}, {"y": "poisson(log_rate=m)"}, {"y": y})

    def code(m):
        log_rate = np.clip(m, -limit, limit)
        return normal(m, 0, 5) + np.sum(y * log_rate - np.exp(log_rate))

    report = graded(code, model)
    assert (report.verdict, "only far from it" in str(report)) == ("fail", is_far)


def test_a_floor_fails_if_the_code_gains_by_giving_up_a_prior():
    y = MANY + 1000

    def code(m, s):
        return np.log(1e-300 + pdf(0, 1, m)) + normal(s, 0, 1000) + normal(y, m, s)

    assert found(graded(code, spread_model(y, 1))) == [("floor", "[priors] m")]


def test_a_floor_fails_if_the_code_gains_by_giving_up_a_whole_product():
    y = MANY[:150] + 8
    model = Model({"m": "normal(mean=0, sd=0.5)"}, {"y": "normal(mean=m, sd=1)"}, {"y": y})
    report = graded(lambda m: normal(m, 0, 0.5) + np.log(1e-300 + pdf(m, 1, y).prod()), model)
    assert found(report) == [("floor", "[likelihood] y")]


def test_a_floor_fails_if_the_code_gains_by_giving_up_a_row_of_high_leverage():
    x = MANY[:400] - 10
    y, x = 2 * x + (MANY[100:] - 10) / 10, np.r_[x[:-1], 999]
    priors = {"b": "normal(mean=0, sd=50)", "s": "half_normal(scale=50)"}
    model = Model(priors, {"y": "normal(mean=b*x, sd=s)"}, {"y": y, "x": x})

    def code(b, s):
        return normal(np.array([b, s]), 0, 50) + np.log(1e-300 + pdf(b * x, s, y)).sum()

    assert found(graded(code, model)) == [("floor", "[likelihood] y")]


def test_a_floor_fails_though_a_mixture_may_underflow_wherever_it_acts():
    y = np.r_[MANY - 10, 999, -999, 500]
    priors = dict.fromkeys("ab", "normal(mean=0, sd=50)") | {"s": "half_normal(scale=50)"}
    model = Model(priors, {"y": "0.5*normal(mean=a, sd=s) + 0.5*normal(mean=b, sd=s)"}, {"y": y})

    def code(a, b, s):
        rows = np.log(1e-300 + (pdf(a, s, y) + pdf(b, s, y)) / 2)
        return normal(np.array([a, b, s]), 0, 50) + rows.sum()

    assert found(graded(code, model, seed=1)) == [("floor", "[likelihood] y")]
