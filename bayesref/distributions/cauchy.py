from typing import Any, Self

from bayesref.declarations.arguments import Location, Spread
from bayesref.distributions.base import Distribution, Number
from bayesref.distributions.pivots import Pivot
from bayesref.distributions.student_t import StudentT
from bayesref.numerics.exact import HALF, INF, ONE, ZERO, Exact, Extended
from bayesref.numerics.incomplete import IncompleteBeta
from bayesref.numerics.products import Product, power, root_pi_to_the
from bayesref.numerics.working import AnyNumber, Ball, Real, ball


def _divergence(scale: Exact, other: Exact, distance: Exact) -> Real:
    return ball(((scale - other) ** 2 + distance**2) / (4 * scale * other)).log1p()


class Cauchy(StudentT):
    """f(x) = 1/(π scale (1 + z²)), where z = (x − loc)/scale: Student's, at df = 1."""

    def __init__(self, loc: Location, scale: Spread) -> None:
        super().__init__(ONE, loc, scale)
        self.scale = scale

    def _kl(self, other: Self) -> Real:
        return _divergence(self.scale, other.scale, self.centre - other.centre)


class HalfCauchy(Distribution):
    """f(x) = 2/(π scale (1 + (x/scale)²)), for x ≥ 0."""

    def __init__(self, scale: Spread) -> None:
        self.scale = scale

    def support(self) -> tuple[Exact, Extended]:
        return ZERO, INF

    def density(self, x: AnyNumber) -> Product:
        z = x / self.scale
        return power(1 + z * z, -1) * power(self.scale / 2, -1) / root_pi_to_the(2)

    def pivot(self, x: AnyNumber) -> Pivot:
        return Pivot(IncompleteBeta(HALF, HALF), (x / self.scale) ** 2)

    def _tails(self, x: AnyNumber) -> tuple[Real, Real]:
        quarter_turn = Ball.pi() / 2
        below, above = ball(x / self.scale).atan(), ball(self.scale / x).atan()
        return below / quarter_turn, above / quarter_turn

    def draw(self, random: Any, size: Any) -> Any:
        return self.scale * abs(random.standard_cauchy(size))

    def _invert(self, lower: Real, upper: Real) -> Number:
        return self.scale * ball(lower / 2).sin_pi() / ball(upper / 2).sin_pi()

    def is_unimodal(self) -> bool:
        return True

    def tail_indices(self) -> tuple[Extended, Extended]:
        return INF, ONE

    def mode(self) -> Exact:
        return ZERO

    def entropy(self) -> Real:
        return (2 * Ball.pi() * self.scale).log()

    def _kl(self, other: Self) -> Real:
        return _divergence(self.scale, other.scale, ZERO)
