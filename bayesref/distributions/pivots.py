"""How a distribution states its tails: as an incomplete gamma or beta function of a pivot r(x).

A density and a pivot run on exact numbers, on balls, and on the formulas of a model file. So they
do not branch, and beyond + − × ÷ they use only `log_of`, `exp_of`, `raised` and `functions`.
"""

from dataclasses import dataclass
from functools import singledispatch

from bayesref.numerics.autodiff import Traced, traced_tails, value_of
from bayesref.numerics.exact import HALF, ONE, ZERO, Exact
from bayesref.numerics.incomplete import IncompleteFunction, IncompleteGamma, Tails, log_of_tail
from bayesref.numerics.working import AnyNumber, Ball, Real, ball, within


class CumulativeHazard(IncompleteGamma):
    """The unit exponential, which is the distribution of −log P(X > x) for any continuous X."""

    def __init__(self) -> None:
        super().__init__(ONE)

    def tails(self, r: Real) -> Tails:
        hazard = ball(r)
        above = (-hazard).exp()
        return -(-hazard).expm1(), above, hazard * above

    def invert(self, lower: Real, upper: Real) -> Ball:
        return -log_of_tail(upper, lower)


def _with_shapes(incomplete: IncompleteFunction, *shapes: AnyNumber) -> IncompleteFunction:
    return type(incomplete)(*shapes) if Traced in map(type, incomplete.shapes()) else incomplete


def _traced_tails(incomplete: IncompleteFunction, r: Traced) -> tuple[AnyNumber, AnyNumber]:
    """The derivative by r is the density of log r, which comes with the tails, over r."""
    return traced_tails(
        lambda *shapes: _with_shapes(incomplete, *shapes).tails(r.value),
        incomplete.shapes(),
        lambda found: [(r, found[2] / r.value)],
    )


@dataclass(slots=True)
class Pivot:
    """P(X ≤ x) is the incomplete function's mass below r, or above it if r `falls` as x rises."""

    incomplete: IncompleteFunction
    r: AnyNumber
    falls: bool = False

    def tails(self) -> tuple[Real, Real]:
        if type(self.r) is Traced:
            below, above = _traced_tails(self.incomplete, self.r)
        else:
            below, above, _ = self.incomplete.tails(self.r)
        return (above, below) if self.falls else (below, above)


@dataclass(slots=True)
class SignedPivot:
    """A distance that rises with x, is symmetric about 0, and whose square/unit is distributed
    as `incomplete`: `ErrorFunction()`, or Student's `IncompleteBeta(HALF, df/2)`."""

    incomplete: IncompleteFunction
    distance: AnyNumber
    unit: AnyNumber

    def inner_and_outer(self) -> tuple[Real, Real]:
        """The mass within this distance of the centre, and the mass beyond."""
        if type(self.distance) is Traced:
            return self._traced_inner_and_outer()
        if not self.distance:
            return ZERO, ONE
        return self.incomplete.tails(self.distance * self.distance / self.unit)[:2]

    def _traced_inner_and_outer(self) -> tuple[AnyNumber, AnyNumber]:
        if value_of(self.distance) != 0 or type(value_of(self.distance)) is Ball:
            return _traced_tails(self.incomplete, self.distance * self.distance / self.unit)
        # Near the centre the inner mass is 2√r over the normalising constant. This is from above.
        incomplete = _with_shapes(self.incomplete, *map(value_of, self.incomplete.shapes()))
        slope = 2 * (-incomplete.log_normaliser()).exp() / ball(value_of(self.unit)).sqrt()
        return (inner := self.distance.chained(ZERO, slope)), 1 - inner

    def tails(self) -> tuple[Real, Real]:
        if isinstance(self.distance, Ball) and 0 in self.distance:
            reach = self.distance.abs_upper()
            inner = ZERO if reach == 0 else self.incomplete.tails(reach * reach / self.unit)[0]
            return (HALF + within(inner / 2),) * 2
        inner, outer = self.inner_and_outer()
        near, far = HALF + inner / 2, outer / 2
        return (far, near) if self.distance < 0 else (near, far)


@singledispatch
def log_of(x: AnyNumber) -> AnyNumber:
    if isinstance(x, Exact) and HALF < x < 2:
        return ZERO if x == 1 else ball(x - 1).log1p()
    return ball(x).log()


@singledispatch
def exp_of(x: AnyNumber) -> AnyNumber:
    return ONE if x == 0 else ball(x).exp()


@singledispatch
def raised(base: AnyNumber, exponent: AnyNumber) -> AnyNumber:
    """A power of a base ≥ 0. It is exact at 0 and 1, where the ends of a support often put it."""
    if base == 0 and exponent > 0:
        return ZERO
    return base if exponent == 1 else exp_of(log_of(base) * exponent)
