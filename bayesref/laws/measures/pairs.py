"""Two independent variables, by integrating one's density against the other's tail.

The inner tail is the certified `cdf`, which `tails.definition` checks against the density.
Integrating it afresh at every node would cost ten times as much.
"""

from collections.abc import Mapping
from typing import Any

from flint import arb, fmpq

from bayesref.laws.answers import exactly, real
from bayesref.laws.measures.continuous import Continuous
from bayesref.laws.measures.distributions import built, kernel_of
from bayesref.laws.measures.measure import DIGITS, Kernel
from bayesref.numerics.certify import certify
from bayesref.numerics.working import extra_bits


class Arm(Continuous):
    def __init__(self, family: str, arguments: Mapping[str, Any]) -> None:
        super().__init__(kernel_of(family, arguments))
        self._formulas = built(family, arguments)

    def log_tail(self, x: fmpq, *, upper: bool) -> arb:
        tail = real(certify(lambda: self._formulas.tails(x)[upper], 4 * DIGITS))
        return arb.neg_inf() if tail.is_zero() else tail.log()

    def landmarks(self) -> list[arb]:
        """Where its tails change, which a panel must not step over."""
        return [self.probe(widths) for widths in (-12, 0, 12)]


def _over(outer: Arm, inner: Arm, slope: fmpq, shift: fmpq, upper: bool) -> arb:
    """The probability that `inner` is above, or below, slope·`outer` + shift."""

    def to_outer(y: arb) -> arb:
        return ((y - shift) / slope).mid() if y.is_finite() else y

    def log(x: arb) -> arb:
        return outer.log(x) + inner.log_tail(exactly(x) * slope + shift, upper=upper)

    # Outside these ends the inner tail is 0 or 1. Ending there keeps its kinks off the panels.
    with extra_bits(128):
        first, last = to_outer(inner.first), to_outer(inner.last)
    certain = outer.tails(first)[0] if upper else outer.tails(last)[1]
    first, last = max(first, outer.first), min(last, outer.last)
    if not first < last:
        return certain
    kernel = Kernel(log, first, last, outer.centre)
    return certain + kernel.integral([to_outer(y) for y in inner.landmarks()]) / outer.total


def chance(first: Arm, second: Arm, slope: fmpq, shift: fmpq, *, upper: bool) -> arb:
    """The probability that θ₂ is above, or below, slope·θ₁ + shift."""
    if slope <= 0:
        return arb(upper)
    if first.spread * slope < second.spread:
        return _over(first, second, slope, shift, upper)
    return _over(second, first, 1 / slope, -shift / slope, not upper)


def shortfall(first: Arm, second: Arm) -> arb:
    """E max(θ₁ − θ₂, 0), which is the integral over x of P(θ₂ < x < θ₁)."""

    def log(x: arb) -> arb:
        return first.log_tail(exactly(x), upper=True) + second.log_tail(exactly(x), upper=False)

    kernel = Kernel(log, first.first, first.last, first.centre)
    return kernel.integral([*first.landmarks(), *second.landmarks()])
