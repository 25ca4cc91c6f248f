"""Quantiles from a family's tails, and the HDR of a unimodal density from its quantiles.

Both are zeros of increasing functions, and the proof of each is a change of sign.
"""

from typing import TYPE_CHECKING, Final

from bayesref.numerics.exact import ZERO, Exact, Extended, Infinity, magnitude
from bayesref.numerics.roots import isolate
from bayesref.numerics.working import (
    Ball,
    Imprecise,
    Real,
    ball,
    extra_bits,
    may_be_zero,
    power_of_two,
    sign,
    work,
)

if TYPE_CHECKING:
    from bayesref.distributions.base import Distribution, Number

_GUARD_BITS: Final = 24


class _Coordinate:
    """An increasing map x(t) of the whole line onto a support, in which power tails are linear."""

    def __init__(self, family: "Distribution") -> None:
        self.first, self.last = family.support()
        self.location, self.scale = family.location_and_scale()

    def at(self, t: Ball) -> tuple[Ball, Ball]:
        """x, and dx/dt."""
        first, last = self.first, self.last
        if isinstance(first, Infinity) and isinstance(last, Infinity):
            return self.location + self.scale * t.sinh(), self.scale * t.cosh()
        if isinstance(last, Infinity):
            return first + (distance := self.scale * t.exp()), distance
        if isinstance(first, Infinity):
            return last - (distance := self.scale * (-t).exp()), distance
        above, below = (last - first) / (1 + t.exp()), (last - first) / (1 + (-t).exp())
        return first + below if t < 0 else last - above, above * below / (last - first)

    def of(self, x: Ball) -> Ball:
        """The t of a point inside the support."""
        first, last = self.first, self.last
        if isinstance(first, Infinity) and isinstance(last, Infinity):
            return ball((x - self.location) / self.scale).asinh()
        below = self.scale if isinstance(first, Infinity) else x - first
        above = self.scale if isinstance(last, Infinity) else last - x
        return ball(below / above).log()

    def size_bits(self) -> int:
        """The bits that are lost in subtracting the location or an end from x."""
        offsets = [x for x in (self.location, self.first, self.last) if isinstance(x, Exact) and x]
        is_bounded = isinstance(self.first, Exact) and isinstance(self.last, Exact)
        width = self.last - self.first if is_bounded else self.scale
        return max([0, *(magnitude(x / width) for x in offsets)])


def quantile_from_tails(family: "Distribution", lower: Real, upper: Real) -> Real:
    """The point with these two positive tails, by Newton's method on asinh(logit F)."""
    coordinate, tolerance = _Coordinate(family), power_of_two(-work.bits)
    with extra_bits(_GUARD_BITS + coordinate.size_bits()):
        target = (ball(lower) / upper).log().asinh()
        for end, side in ((coordinate.first, 1), (coordinate.last, -1)):
            if (close := _at_end(family, end, side * tolerance, lower, upper)) is not None:
                return close

        def probe(t: Ball) -> tuple[Ball, Ball | None]:
            x, jacobian = coordinate.at(t)
            if not coordinate.first < x < coordinate.last:
                return t / abs(t), None  # `_at_end` has shown the point not to be so near an end
            below, above = map(ball, family._tails(x))
            logit = (below / above).log()
            if not logit.rad() < 1:  # a remote tail may have a bound and no digits
                return ball(sign(below - lower if lower < upper else upper - above) * 1000), None
            density = family.density(x).finite_value()
            slope = density * jacobian / (below * above * (1 + logit * logit).sqrt())
            return logit.asinh() - target, slope if slope.is_finite() else None

        guess = family.rough_quantile(lower, upper)
        start = ball(0) if guess is None else coordinate.of(guess)
        t = isolate(probe, start if start.is_finite() else ball(0), ball(1), tolerance)
        point = coordinate.at(t)[0]
        if may_be_zero(point) and family.tails(ZERO)[0] == lower:
            return ZERO
        return point


def _at_end(
    family: "Distribution", end: Extended, share: Ball, lower: Real, upper: Real
) -> Ball | None:
    """A ball at an end that is not zero, if the quantile is within this share of it."""
    if isinstance(end, Infinity) or not end:
        return None
    x, (first, last) = (end + abs(end) * share).mid(), family.support()
    if not first < x < last:
        raise Imprecise
    below, above = family._tails(x)
    is_short = below < lower if lower < upper else above > upper
    is_past = below > lower if lower < upper else above < upper
    if not (is_short or is_past):
        raise Imprecise
    return x.union(ball(end)) if is_past == (share > 0) else None


def unimodal_region(family: "Distribution", mass: Exact) -> "list[Number]":
    """The interval [l, u] of this mass with f(l) = f(u), or else the one from the higher end.

    With the mass outside split by the odds eᵗ, log f(l) − log f(u) changes sign once as t rises.
    """
    first, last = family.support()
    mode = family.mode()

    def log_density(x: "Number") -> Ball:
        assert not isinstance(x, Infinity | int)
        height = (family.density_anywhere(x) if isinstance(x, Exact) else family.density(x)).log()
        return ball(float(height) if isinstance(height, Infinity) else height)

    def ends(t: Ball) -> "list[Number]":
        below, above = (1 - mass) / (1 + (-t).exp()), (1 - mass) / (1 + t.exp())
        return [family.invert(below, above + mass), family.invert(below + mass, above)]

    def probe(t: Ball) -> tuple[Ball, None]:
        low, high = ends(t)
        if not (gap := log_density(low) - log_density(high)).is_finite():
            raise Imprecise
        # The gap is in proportion to a mass that is small beside the lesser tail. Dividing by
        # that share leaves a function that the secant method follows.
        return (gap * (1 + (1 - mass) / (1 + abs(t).exp()) / mass)).asinh(), None

    if isinstance(mode, Exact) and mode in (first, last):
        return family.lower_interval(mass) if mode == first else family.upper_interval(mass)
    tolerance = power_of_two(-work.bits)
    with extra_bits(2 * _GUARD_BITS - magnitude(mass)):
        for end, interval, other in (
            (first, family.lower_interval, 1),
            (last, family.upper_interval, 0),
        ):
            if isinstance(end, Exact) and (height := log_density(end)).is_finite():
                region = interval(mass)
                if sign(height - log_density(region[other])) > 0:
                    return region
        return ends(isolate(probe, ball(0), ball(4), tolerance))
