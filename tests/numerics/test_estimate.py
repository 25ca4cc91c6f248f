"""The mpmath arithmetic's radius covers what Arb says the ends of its ball map to."""

import operator
import random

import pytest
from flint import arb, ctx, fmpq

from bayesref.numerics.estimate import Estimate
from bayesref.numerics.working import session

POSITIVE = ["log", "sqrt", "lgamma", "digamma"]
ANY = ["exp", "expm1", "erf", "erfc", "__neg__", "__abs__"]


def as_arb(number):
    return arb(number.mid().man_exp(), number.rad().man_exp())


def balls(seed, *, signed):
    generator = random.Random(seed)
    for _ in range(150):
        centre = 10 ** generator.uniform(-3, 1.5) * (generator.choice([-1, 1]) if signed else 1)
        radius = generator.choice([0, 1e-12, 0.01, 0.3, 0.9]) * abs(centre)
        yield Estimate(centre, radius), [arb(centre) + side * arb(radius) for side in (-1, 0, 1)]


@pytest.mark.parametrize("name", [*POSITIVE, *ANY, "log1p"])
def test_functions_cover_their_argument(name):
    with session(60, "mpmath"), ctx.workprec(300):
        for ball, points in balls(name, signed=name not in POSITIVE):
            if name == "log1p" and not ball > -1:
                assert not ball.log1p().is_finite()
                continue
            image = getattr(ball, name)()
            assert all(as_arb(image).contains(getattr(point, name)()) for point in points)
            assert not ball.is_exact() or image.rel_accuracy_bits() > 45


@pytest.mark.parametrize("operation", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_operations_cover_their_arguments(operation):
    with session(60, "mpmath"), ctx.workprec(300):
        for (x, xs), (y, ys) in zip(balls(1, signed=True), balls(2, signed=True), strict=True):
            image = as_arb(operation(x, y))
            assert all(image.contains(operation(p, q)) for p in xs for q in ys)
            reflected = as_arb(operation(fmpq(1, 3), y))
            assert all(reflected.contains(operation(fmpq(1, 3), q)) for q in ys)
            assert all(as_arb(x.union(y)).contains(point) for point in xs + ys)


def test_cancellation_shows_as_lost_accuracy():
    with session(100, "mpmath"):
        third = Estimate(fmpq(1, 3))
        assert 96 <= third.rel_accuracy_bits() <= 98
        assert 14 <= (third - fmpq(1, 3) * (1 - fmpq(1, 2**80))).rel_accuracy_bits() <= 20
        assert (third - third).rel_accuracy_bits() < 0
        assert Estimate(fmpq(3, 8)).is_exact()
        assert not Estimate(fmpq(2**101 + 1, 8)).is_exact()
        assert as_arb(Estimate.pi()).overlaps(arb.pi())


def test_negation_is_exact_and_only_short_binary_fractions_are():
    with session(20, "mpmath"):
        assert (-Estimate((2**80 + 1, 0))).man_exp() == (-(2**80) - 1, 0)
        exact = [q for q in range(1, 20) if Estimate(fmpq(1, q)).is_exact()]
        assert exact == [1, 2, 4, 8, 16]
        assert Estimate(2.0**30, 1).rel_accuracy_bits() == 29
        assert repr(Estimate(2, fmpq(1, 3))) == "[2.0 +/- 0.333]"
        assert not Estimate(2, float("inf")).is_finite()


def test_an_inner_session_puts_the_precision_back():
    with session(200, "mpmath"):
        with session(20, "mpmath"):
            assert Estimate(fmpq(1, 3)).rel_accuracy_bits() < 20
        assert Estimate(fmpq(1, 3)).rel_accuracy_bits() > 190


def test_a_comparison_is_true_only_when_certain():
    with session(60, "mpmath"):
        ball = Estimate(1, 0.5)
        assert 0.4 < ball < 1.6
        assert 0.5 <= ball <= 1.5
        assert not (
            ball > 0.5 or ball < 1.5 or ball >= 0.6 or ball <= 1.4 or ball > Estimate(0, 0.6)
        )
        assert [float(ball.lower()), float(ball.upper()), float((-ball).abs_upper())] == [
            0.5,
            1.5,
            1.5,
        ]


def test_what_is_unknown_stays_unknown():
    with session(60, "mpmath"):
        straddling = Estimate(0.1, 1)
        for unknown in (
            1 / straddling,
            straddling.log(),
            straddling.sqrt(),
            Estimate(0, 1e30).exp(),
        ):
            assert not unknown.is_finite()
            assert not (unknown.erfc().is_finite() or unknown > 0 or unknown <= 0)
            assert unknown.rel_accuracy_bits() < 0
        assert float(Estimate(0).sqrt()) == 0
