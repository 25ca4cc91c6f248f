from functools import cached_property
from typing import Self

from bayesref.declarations.arguments import (
    Location,
    LowerBound,
    Mass,
    Precision,
    StandardDeviation,
    UpperBound,
    Variance,
)
from bayesref.declarations.operations import parameterisation, quantity
from bayesref.distributions.base import Distribution, Number, Region
from bayesref.distributions.gradients import Gradient
from bayesref.distributions.normal import Gaussian, Normal
from bayesref.errors import InvalidError
from bayesref.numerics.exact import HALF, ONE, ZERO, Exact, Extended, Infinity, magnitude
from bayesref.numerics.products import Product
from bayesref.numerics.working import (
    AnyNumber,
    Ball,
    Real,
    ball,
    extra_bits,
    power_of_two,
    sign,
    within,
    work,
)


def _signed_mean(ends: list[tuple[Real, Real, Real]]) -> Real:
    """Σ weight·signed, over rows of (weight, signed, 1 − |signed|).

    At a remote end `signed` is almost ±1. Its ±1 is added exactly, since those may cancel.
    """
    whole: Real = ZERO
    part: Real = ZERO
    for weight, signed, rest in ends:
        if rest < HALF:
            whole += weight * sign(signed)
            part -= weight * sign(signed) * rest
        else:
            part += weight * signed
    return whole + part


class TruncatedNormal(Distribution):
    """f(x) = φ(z(x)) / (sd (Φ(z(upper)) − Φ(z(lower)))) on [lower, upper], where z(x) is
    (x − mean)/sd, and φ and Φ are the standard normal's density and cdf. An end may be infinite.
    """

    def __init__(
        self, mean: Location, sd: StandardDeviation, lower: LowerBound, upper: UpperBound
    ) -> None:
        self._restrict(Normal(mean, sd), lower, upper)

    def _restrict(self, parent: Gaussian, lower: Extended, upper: Extended) -> None:
        if not lower < upper:
            raise InvalidError("lower must be below upper")
        self.parent = parent
        self.centre = parent.centre
        self.lower = lower
        self.upper = upper

    def support(self) -> tuple[Extended, Extended]:
        return self.lower, self.upper

    def _split(self, x: Extended) -> tuple[Real, Real]:
        """The parent's mass nearer to its centre than x, signed like x − centre; and the rest."""
        if isinstance(x, Infinity):
            return (ONE if x.positive else -ONE), ZERO
        inner, outer = self.parent.pivot(x).inner_and_outer()
        return (-inner if x < self.centre else inner), outer

    def _between(self, low: Extended, high: Extended) -> Real:
        """The parent's mass between two points, as a difference of the smaller masses."""
        (low_inner, low_outer), (high_inner, high_outer) = self._split(low), self._split(high)
        if low_inner > HALF:
            return (low_outer - high_outer) / 2
        if high_inner < -HALF:
            return (high_outer - low_outer) / 2
        return (high_inner - low_inner) / 2

    @property
    def _kept(self) -> Real:
        return self._between(self.lower, self.upper)

    @cached_property
    def _is_symmetric(self) -> bool:
        if isinstance(self.lower, Infinity) or isinstance(self.upper, Infinity):
            return isinstance(self.lower, Infinity) and isinstance(self.upper, Infinity)
        return self.lower + self.upper == 2 * self.centre

    @cached_property
    def _cancelling_bits(self) -> int:
        """log₂ of the squared distance of the support from the centre, in sds: bits that cancel."""
        return max(magnitude((self.mode() - self.centre) ** 2 / self.parent.spread), 0)

    def density(self, x: AnyNumber) -> Product:
        return self.parent.density(x) / self._kept

    def _tails(self, x: Exact) -> tuple[Real, Real]:
        if self._is_symmetric and x == self.centre:
            return HALF, HALF
        below, above = self._between(self.lower, x), self._between(x, self.upper)
        return below / (below + above), above / (below + above)

    def logpdf_grad(self, x: Extended) -> Gradient:
        """At the centre of a symmetric truncation the two ends cancel, which balls cannot show."""
        gradient = super().logpdf_grad(x)
        return gradient | {"mean": ZERO} if self._is_symmetric and x == self.centre else gradient

    def _tail_gradient(self, x: Extended, *, upper: bool, log: bool) -> Gradient:
        gradient = super()._tail_gradient(x, upper=upper, log=log)
        _, spread, *_ = gradient
        return gradient | {spread: ZERO} if self._is_symmetric and x == self.centre else gradient

    def _point_near(self, anchor: Extended, mass: Real) -> Ball | None:
        """The point that is this mass above `anchor`, if the density is almost constant so far."""
        tiny = power_of_two(-work.bits // 2)
        if isinstance(anchor, Infinity) or not abs(ball(mass)) < tiny:
            return None
        step = mass / ball(self.density(anchor).finite_value())
        # Within two such steps, the log of the density moves by less than this.
        drift = 2 * abs(step) * (abs(anchor - self.centre) + abs(step)) / self.parent.spread
        return anchor + step * within(drift).exp() if drift < tiny else None

    def _invert(self, lower: Real, upper: Real) -> Number:
        if self._is_symmetric and lower == HALF:
            return self.centre
        with extra_bits(self._cancelling_bits):
            # The parent's cdf at the answer is a weighted mean of its values at the two ends.
            low, high = self._split(self.lower), self._split(self.upper)
            ends = [(upper, *low), (lower, *high)]
            inner = _signed_mean(ends)
            # A very small mass would be lost in that mean, or take a root search very far.
            landmarks = [(self.lower, lower), (self.upper, -upper)]
            if self.lower < self.centre < self.upper:
                landmarks.append((self.centre, inner / (high[0] - low[0])))
            for landmark in landmarks:
                if (point := self._point_near(*landmark)) is not None:
                    return point
            side = sign(inner)
            beyond = (w * (rest if sign(signed) == side else 2 - rest) for w, signed, rest in ends)
            return self.parent.point_at(side, side * inner, sum(beyond, ZERO))

    def _hdr(self, mass: Exact) -> Region:
        if self._is_symmetric:
            return [self.eti(mass)]
        low, high, centre = self.lower, self.upper, self.centre
        low_is_nearer = isinstance(high, Infinity) or (
            not isinstance(low, Infinity) and low + high > 2 * centre
        )
        if low < centre < high:
            inner = mass * self._kept
            to_nearer_end = -self._split(low)[0] if low_is_nearer else self._split(high)[0]
            if sign(to_nearer_end - inner) > 0:
                cut_off = (self._split(low)[1] + self._split(high)[1]) / 2
                outer = 1 - mass + mass * cut_off
                return [[self.parent.point_at(side, inner, outer) for side in (-1, 1)]]
        return [self.lower_interval(mass) if low_is_nearer else self.upper_interval(mass)]

    def _height(self, x: Extended) -> Real:
        return ZERO if isinstance(x, Infinity) else self.parent.upper_deviation(x)

    def _shift(self) -> Real:
        """How far truncation moves the mean."""
        if self._is_symmetric:
            return ZERO
        return (self._height(self.lower) - self._height(self.upper)) / self._kept

    def mean(self) -> Real:
        with extra_bits(2 * self._cancelling_bits):
            return self.centre + self._shift()

    def _mean_square(self) -> Real:
        """E[(X − centre)²]."""

        def moment(x: Extended) -> Real:
            return ZERO if isinstance(x, Infinity) else (x - self.centre) * self._height(x)

        return self.parent.spread + (moment(self.lower) - moment(self.upper)) / self._kept

    def variance(self) -> Real:
        with extra_bits(3 * self._cancelling_bits):
            shift = self._shift()
            return self._mean_square() - shift * shift

    def entropy(self) -> Real:
        with extra_bits(2 * self._cancelling_bits):
            excess = (self._mean_square() / self.parent.spread - 1) / 2
            return self.parent.entropy() + ball(self._kept).log() + excess

    def _kl(self, other: Self) -> Real:
        with extra_bits(2 * max(self._cancelling_bits, other._cancelling_bits)):
            gap, spread = self.centre - other.centre, other.parent.spread
            excess = ((self._mean_square() + gap * (2 * self._shift() + gap)) / spread - 1) / 2
            return other.parent.entropy() + ball(other._kept).log() + excess - self.entropy()

    def mode(self) -> Exact:
        for end, passed in (
            (self.lower, self.lower > self.centre),
            (self.upper, self.upper < self.centre),
        ):
            if passed and not isinstance(end, Infinity):
                return end
        return self.centre

    def upper_deviation(self, x: Exact) -> Real:
        about_centre = (self._height(x) - self._height(self.upper)) / self._kept
        return about_centre - self._shift() * self._tails(x)[1]


@parameterisation
class TruncatedNormalByVariance(TruncatedNormal):
    """The truncated normal whose sd, before truncation, is √variance."""

    def __init__(
        self, mean: Location, variance: Variance, lower: LowerBound, upper: UpperBound
    ) -> None:
        self._restrict(Gaussian(mean, variance), lower, upper)


@parameterisation
class TruncatedNormalByPrecision(TruncatedNormal):
    """The truncated normal whose sd, before truncation, is 1/√precision."""

    def __init__(
        self, mean: Location, precision: Precision, lower: LowerBound, upper: UpperBound
    ) -> None:
        self._restrict(Gaussian(mean, 1 / precision), lower, upper)


class ZeroTruncatedNormal:
    """A normal with mean μ and sd σ, restricted to positive values (Whelan 2.49)."""

    @staticmethod
    @quantity()
    def hdr_threshold(mass: Mass) -> Number:
        """The μ/σ above which the HDR of this mass no longer reaches zero."""
        # At the threshold the HDR is [0, 2μ], so (2Φ − 1)/Φ = mass, with Φ = Φ(μ/σ).
        return Normal(ZERO, ONE).isf((1 - mass) / (2 - mass))
