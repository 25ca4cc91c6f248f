"""Values at points, and the work that they take."""

import mpmath as mp
import numpy as np
import pytest
from flint import arb, ctx, fmpq

from bayesref.symbolic import evaluation
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Payload, node
from bayesref.symbolic.evaluation import Points, constant_balls, constants, plan
from bayesref.symbolic.fields import BALLS, DOUBLES
from tests.symbolic.truths import FIELDS, P, T, U, counted, is_tight, number, term, truth

TEXTS = [
    "3 * t**2 / p - log(2) * u + 1",
    "log(2) * t * u",
    "exp(t - u) + log(2 + p) + log(1 + t)",
    "log(1 + p * 1e-30)",
    "log(1e-30 + p * 1e-30)",
    "lgamma(p) - log_rising(p, 2.5)",
    "logaddexp(t, u, 1) + mills(t) + student(t, p)",
    "at_least(t, u) + 10 * at_most(t, u)",
    "capped(t, 1 + t)",
    "t * (log(2) + 3 * log(3) + exp(1) * log(5) + total(sqrt(x)))",
    "total(exp(t * y + u * z + p * x + t))",
    "total(log(x + p))",
    "total_once(log(x + p))",
    "total(log(x + t))",
    "total(logaddexp(t * y, u + x, p))",
    "total(log(1 + exp(-200 * p * x)))",
    "total(lgamma(x + p))",
    # Some rows keep one sign at both points, and some change it.
    "total(sqrt((y - t)**2))",
    "total(sqrt((3*y - t*x + u/4 + 0.1)**2))",
    "total(sqrt((x + p)**2)) + total(sqrt((y - exp(t*x))**2))",
    # The data cancel in these, and each row must still count.
    "total_once(exp(t * z + t * (1 - z)))",
    "total_once(log(p * (x + z) + p * (1 - x - z) + 1) + logaddexp(t * z + t * (1 - z), 0))",
    "total_once(exp(t * (y + z) - t * y - t * z))",
]
POINTS = {"t": [0.75, -0.5], "u": [-1.5, 2], "p": [0.375, 0.625]}


def points(field):
    pairs = zip((T, U, P), POINTS.values(), strict=True)
    return Points(field, {name: field.array(values)[:, None] for name, values in pairs})


@pytest.mark.parametrize("text", TEXTS)
def test_values(text):
    balls, doubles = (np.broadcast_to(points(f)(term(text)), (2, 1)) for f in (BALLS, DOUBLES))
    for k in (0, 1):
        with mp.workprec(1800 if "200" in text else 300):
            expected = truth(text, **{name: values[k] for name, values in POINTS.items()})
        assert is_tight(balls[k, 0], expected)
        assert doubles[k, 0] == pytest.approx(float(expected), rel=1e-13, abs=0)


@FIELDS
def test_the_guide_chooses_between_two_forms(field):
    assert points(field)(term("either(t, 1, 2)")).tolist() == [[2], [1]]


def test_a_ceiling_limits_the_rounding_of_doubles_and_never_moves_a_ball():
    assert points(DOUBLES)(term("capped(t, 0)")).tolist() == [[0], [-0.5]]
    assert points(BALLS)(term("capped(t, 0)")).tolist() == [[0.75], [-0.5]]


def test_the_greater_of_two_balls_holds_both_candidates():
    given = Points(BALLS, {T: BALLS.array([arb(0, 1)])})
    assert all(given(term("at_least(t, 0)")).item().contains(x) for x in (0, 1))
    assert all(given(term("at_most(t, 0)")).item().contains(x) for x in (0, -1))


def test_a_black_box_is_given_the_field_and_its_arguments():
    box = node("black_box", (T, U), Payload(lambda field, t, u: field.array([2]) * t - u))
    assert points(DOUBLES)(box).tolist() == [[3], [-3]]


def test_a_constant_is_computed_again_only_for_more_bits():
    precisions = []
    pi = node("computed", (), Payload(lambda: precisions.append(ctx.prec) or arb.pi()))
    for bits in (64, 53, 64, 128):
        with ctx.workprec(bits):
            assert is_tight(constant_balls(pi).item(), +mp.pi, bits - 2)
    assert precisions == [64, 128]


def test_constants_may_cancel_before_they_become_doubles():
    with ctx.workprec(53):
        assert constants(term("exp(1e-30) - 1"), DOUBLES).tolist() == [1e-30]


def test_a_plan_gathers_constants_and_leaves_rows_to_the_end():
    found = plan(term("x * t + log(2) * t + 3 * u + lgamma(p + x) + log(3)"))
    assert set(found[:2]) == {(term("3"), U), (term("log(3)"), ONE_TERM)}
    assert set(found[2:]) == {(term("x + log(2)"), T), (ONE_TERM, term("lgamma(p + x)"))}
    assert plan(term("t * (y + z) - t * y - t * z")) == [(ZERO_TERM, ONE_TERM)]


def test_rows_are_forgotten_and_totals_kept(monkeypatch):
    calls, given = counted(monkeypatch, BALLS, "lgamma"), points(BALLS)
    summed, rows = term("total(lgamma(x + p))"), term("lgamma(x + p)")
    given(summed), given(rows), given.forget_rows(), given(summed)
    assert len(calls) == 1
    given(rows)
    assert len(calls) == 2


def sizes_given_to(monkeypatch, name, given, text):
    """How many balls one of NumPy's functions is applied to."""
    calls = counted(monkeypatch, evaluation.np, name)
    given(term(text))
    return sum(argument.size for (argument,) in calls)


@pytest.mark.parametrize("text", ["total(log(x + p))", "total(logaddexp(t * y, u))"])
def test_a_total_of_logs_takes_one_log_of_a_ball_for_each_point(text, monkeypatch):
    slow = counted(monkeypatch, BALLS, "total")
    assert sizes_given_to(monkeypatch, "log", points(BALLS), text) == 2
    assert not slow


def test_on_a_grid_each_axis_has_its_own_exponentials(monkeypatch):
    line = BALLS.array(np.arange(5) / 4)
    given = Points(BALLS, {T: line[:, None, None], U: line[None, :, None]})
    assert sizes_given_to(monkeypatch, "exp", given, "exp(t * y + u * x)") == 2 * 5 * 3
    assert number(given(term("exp(t * y + u * x)"))[2, 1, 1]) == pytest.approx(np.exp(2.5))


def test_doubles_do_not_overflow_in_parts_that_cancel():
    given = Points(DOUBLES, {T: np.array([[[1e3]]]), U: np.array([[-1e3]])})
    assert given(term("total(exp(t * x + u * x))")).item() == 6


def test_a_log_of_a_product_near_one_keeps_most_of_its_bits():
    summed = term(text := "total(log(1 + p * x))")
    for power in range(20, 90, 3):
        found = Points(BALLS, {P: BALLS.array([fmpq(1, 3 * 2**power)])})(summed).item()
        with mp.workprec(400):
            expected = truth(text, p=mp.mpf(2) ** -power / 3)
        assert is_tight(found, expected, 80)
