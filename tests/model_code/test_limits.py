"""A limit in the wrong place changes no density inside both supports."""

import numpy as np
import pytest

from bayesref import Model, check
from tests.model_code.support import InProcess, Y, found, normal

MISSING = [("missing_limit", "[priors] b")]


def graded(density, in_support, model, **options):
    functions = {
        "model.log_density": lambda **args: density(**args) if in_support(**args) else -np.inf,
        "model.in_support": lambda **args: bool(in_support(**args)),
    }
    return check(InProcess(functions), model=model, cases=40, **options)


def location(prior):
    return Model({"b": prior}, {"y": "normal(mean=b, sd=1)"}, {"y": Y})


@pytest.mark.parametrize(("upper", "verdict"), [(99, "fail"), (100, "pass"), (101, "fail")])
def test_a_limit_that_is_a_little_off(upper, verdict):
    model = Model({"s": "uniform(lower=0, upper=100)"}, {"y": "normal(mean=0, sd=s)"}, {"y": Y})
    assert graded(lambda s: normal(Y, 0, s), lambda s: 0 < s <= upper, model).verdict == verdict


@pytest.mark.parametrize(("shift", "scale"), [(0, 1000), (3, -0.1)])
@pytest.mark.parametrize(("lower", "faults"), [(0, []), (-np.inf, MISSING)])
def test_a_limit_in_other_units(shift, scale, lower, faults):
    report = graded(
        lambda c: normal(shift + scale * c, 0, 5) + normal(Y, shift + scale * c, 1),
        lambda c: shift + scale * c >= lower,
        location("half_normal(scale=5)"),
        map=f"b = {shift} + {scale}*c",
    )
    assert (found(report), report.verdict) == (faults, "fail" if faults else "pass")


def test_a_map_may_remove_a_limit():
    def density(c):
        return normal(np.exp(c), 0, 5) + normal(Y, np.exp(c), 1) + c

    model = location("half_normal(scale=5)")
    assert graded(density, lambda c: True, model, map="b = exp(c)").verdict == "pass"


def test_a_map_may_carry_a_limit_along():
    priors = dict.fromkeys("ab", "normal(mean=0, sd=5)")
    model = Model(priors, {"y": "normal(mean=a + b, sd=1)"}, {"y": Y}, ordered=[["a", "b"]])

    def density(gap, b):
        return normal(np.array([b - gap, b]), 0, 5) + normal(Y, 2 * b - gap, 1)

    assert graded(density, lambda gap, b: gap > 0, model, map="a = b - gap").verdict == "pass"


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("lower", "upper", "words"),
    [(-100, 99, "upper limit is 99,"), (-60, 100, "lower limit is -60,"), (-100, 100, None)],
)
def test_a_narrower_limit_where_the_density_would_underflow(lower, upper, words, dtype):
    model = location("uniform(lower=-100, upper=100)")
    report = graded(lambda b: normal(Y, b, 1), lambda b: lower <= b <= upper, model, dtype=dtype)
    assert found(report) == [("wrong_limit", "[priors] b")] * bool(words)
    assert report.verdict == ("fail" if words else "pass")
    assert (words or "") in str(report)


# In float32 so few far points have an answer that the Jacobian goes unseen.
@pytest.mark.parametrize(("dtype", "verdict"), [("float64", "pass"), ("float32", "inconclusive")])
def test_underflow_is_not_taken_for_a_limit(dtype, verdict):
    def density(b):
        with np.errstate(divide="ignore"):
            return float(np.log(np.exp(-((np.array(Y) - b).astype(dtype) ** 2) / 2)).sum())

    assert density(99) == -np.inf
    model = location("uniform(lower=-100, upper=100)")
    assert graded(density, lambda b: abs(b) <= 100, model, dtype=dtype).verdict == verdict
