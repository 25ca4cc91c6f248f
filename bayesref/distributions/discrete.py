"""Distributions on whole numbers: quantiles and HDRs by search, with ties settled exactly."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Final, Self

from bayesref.declarations.operations import slow
from bayesref.distributions.base import Distribution, Number, Region, log_tail
from bayesref.distributions.pivots import Pivot
from bayesref.errors import UndecidedError
from bayesref.numerics.count_sums import LogTerm, expectation
from bayesref.numerics.exact import HALF, ONE, ZERO, Exact, Extended, Infinity, magnitude
from bayesref.numerics.guesses import normal_deviations
from bayesref.numerics.incomplete import IncompleteBeta
from bayesref.numerics.integer_search import Probe, highest_run, least_integer
from bayesref.numerics.products import NOTHING, Product, finite_log
from bayesref.numerics.working import (
    Ball,
    Imprecise,
    Real,
    ball,
    extra_bits,
    may_be_zero,
    midpoint,
    power_of_two,
    sign,
    work,
)

_LARGEST_LOG: Final = 1e6
_MOST_COMPARED_EXACTLY: Final = 100

Comparison = tuple[int, Ball | None]
"""The sign of a difference, and a score from which `least_integer` guesses its next point."""


def _search_score(mass: Real, rest: Real) -> Ball | None:
    """log(−log mass), which varies gently whether the mass is near zero or near one."""
    log_mass = log_tail(mass, rest)
    return None if isinstance(log_mass, Exact | Infinity) else (-log_mass).log()


def _compare(
    mass: Real, rest: Real, target: Real, exactly: Callable[[], Exact | None], aim: Ball | None
) -> Comparison:
    """Of `mass` with `target`. `rest` is 1 − mass, and `exactly` gives the mass to settle a tie."""
    difference = mass - target
    if may_be_zero(difference) and (exact_mass := exactly()) is not None:
        difference = exact_mass - target
    score = _search_score(mass, rest)
    return sign(difference), None if score is None or aim is None else score - aim


def count_below(bound: Real) -> int:
    """The greatest whole number strictly below `bound`, or 0 if that is more."""
    if isinstance(bound, Exact):
        return max(int(bound.ceil()) - 1, 0)
    if (whole := bound.ceil().unique_fmpz()) is None:
        raise Imprecise
    return max(int(whole) - 1, 0)


def _rational_near(number: Real) -> Exact:
    """For a guess or a count of bits."""
    if isinstance(number, Exact):
        return number
    if not abs(abs(number.mid()).log()) < _LARGEST_LOG:
        raise UndecidedError("a probability this near to 0 or 1 is beyond the search for a count")
    return midpoint(number)


class Discrete(Distribution):
    """A distribution on whole numbers."""

    discrete = True

    @abstractmethod
    def support(self) -> tuple[int, int | Infinity]: ...

    @abstractmethod
    def mean(self) -> Real: ...

    @abstractmethod
    def variance(self) -> Real: ...

    @abstractmethod
    def mode(self) -> int: ...

    @abstractmethod
    def mean_log(self, product_at: Callable[[Exact], Product]) -> Real:
        """E[log product_at(X)], for a product that is neither 0 nor infinite on the support."""

    def _inside(self, x: Extended) -> int | None:
        first, last = self.support()
        return int(x.floor()) if not isinstance(x, Infinity) and first <= x < last else None

    def density_anywhere(self, x: Extended) -> Product:
        return super().density_anywhere(x) if isinstance(x, Exact) and x.q == 1 else NOTHING

    @slow(8)
    def entropy(self) -> Real:
        return -self.mean_log(self.density)

    @slow(8)
    def _kl(self, other: Self) -> Real | Infinity:
        return self.mean_log(lambda x: self.density(x) / other.density(x))


class Unimodal(Discrete):
    """A distribution of counts whose masses rise and then fall.

    Its mass is a product of gamma functions of a constant ± x, and of constants to the power x.
    """

    def _exact_cdf(self, k: int) -> Exact | None:
        """P(X ≤ k) inside the support, where it is a rational of manageable size."""
        pivot = self.pivot(Exact(k))
        if not (isinstance(pivot, Pivot) and isinstance(pivot.incomplete, IncompleteBeta)):
            return None
        below = pivot.incomplete.exact_lower(pivot.r) if isinstance(pivot.r, Exact) else None
        return 1 - below if pivot.falls and below is not None else below

    def _last(self) -> int | None:
        last = self.support()[1]
        return None if isinstance(last, Infinity) else last

    def _exact_cdf_anywhere(self, k: int) -> Exact | None:
        first, last = self.support()
        return ZERO if k < first else ONE if k >= last else self._exact_cdf(k)

    def _bits_for_neighbours(self) -> extra_bits:
        """Enough precision to tell neighbouring points apart, however wide the distribution."""
        return extra_bits(magnitude(_rational_near(self.variance())) // 2 - 40)

    def _normal_distance(self, tail: Real) -> Exact:
        """How far from the mean a tail of this mass would start, if the masses were normal."""
        return midpoint(ball(self.variance()).sqrt() * normal_deviations(ball(tail)))

    def _invert(self, lower: Real, upper: Real) -> Number:
        first, last = self.support()
        if first == last:
            return first
        from_above = upper < lower
        target, rest = (upper, lower) if from_above else (lower, upper)

        def exactly(k: int) -> Exact | None:
            cdf = self._exact_cdf(k)
            return 1 - cdf if from_above and cdf is not None else cdf

        def reached(k: int) -> Probe:
            tails = self._tails(k)
            mass, other = tails[from_above], tails[not from_above]
            order, score = _compare(mass, other, target, lambda: exactly(k), aim)
            return order <= 0 if from_above else order >= 0, score

        with self._bits_for_neighbours():
            aim = _search_score(target, rest)
            reach = self._normal_distance(target)
            mean = _rational_near(self.mean())
            guess = mean + reach if from_above else max(mean - reach, mean / 8)
            width = int(self._normal_distance(Exact(1, 6)).floor())
            return least_integer(reached, int((guess - HALF).ceil()), first, self._last(), width)

    def _comparisons(
        self, target: Exact
    ) -> tuple[Callable[[int, int], Comparison], Callable[[int, int], Comparison]]:
        """Of one point's mass with another's, and of the mass outside a run with `target`."""
        # Large gamma functions cancel in each log mass, and near the mode so does the slope.
        cancelling = magnitude(_rational_near(1 + self.mean() + self.variance()))
        cancelling -= magnitude(1 - target) + 40
        log_mass = cache(lambda k: self.density(Exact(k)).log())
        tails = cache(lambda k: self.tails(Exact(k)))
        aim = _search_score(target, 1 - target)

        def points(k: int, j: int) -> Comparison:
            with extra_bits(min(cancelling, 2 * work.bits)):
                difference = log_mass(k) - log_mass(j)  # type: ignore[operator]
                if may_be_zero(difference):
                    difference = (self.density(Exact(k)) / self.density(Exact(j))).log()
            return sign(difference), ball(difference)

        def outside(left: int, right: int) -> Comparison:
            def exactly() -> Exact | None:
                below, through = self._exact_cdf_anywhere(left - 1), self._exact_cdf_anywhere(right)
                return None if below is None or through is None else below + 1 - through

            mass = tails(left - 1)[0] + tails(right)[1]
            return _compare(mass, 1 - mass, target, exactly, aim)

        return points, outside

    def _hdr(self, mass: Exact) -> Region:
        first, last = self.support()[0], self._last()
        if first == last:
            return [[first, first]]

        # The search counts from zero.
        def no_higher(k: int, j: int) -> Probe:
            order, score = points(first + k, first + j)
            return order <= 0, score

        def enough(left: int, right: int) -> Probe:
            order, score = outside(first + left, first + right)
            return order <= 0, score

        with self._bits_for_neighbours():
            points, outside = self._comparisons(1 - mass)
            # A small mass lies where the masses are as good as level.
            level = mass * self._normal_distance(Exact(1, 10))
            reach = int(max(self._normal_distance((1 - mass) / 2), level).floor())
            width = None if last is None else last - first
            left, right, _ = highest_run(self.mode() - first, width, reach, no_higher, enough)
        return [[first + left, first + right]]

    def mean_log(self, product_at: Callable[[Exact], Product]) -> Real:
        first, last = self.support()
        if first == last:
            return finite_log(product_at(Exact(first)))
        mean, variance, bits = self.mean(), self.variance(), work.bits
        sizes = (abs(Exact(x)) for x, _ in product_at(Exact(first)).gammas)
        with extra_bits(magnitude(1 + _rational_near(mean + variance) + sum(sizes, ZERO)) + 24):
            function = LogTerm.of(product_at)
            if not function.gammas:
                return function.constant + function.slope * self.mean()
            second_moment = variance + (1 + mean) * (1 + mean)
            beyond: Real = ZERO
            if isinstance(last, Infinity):
                last, beyond = self._truncation_point(
                    function.growth(first, first) * second_moment, bits
                )
            turns = first, self.mode(), last
            total = expectation(
                LogTerm.of(self.density), function, turns, (beyond, second_moment), bits
            )
        is_short = last - first < _MOST_COMPARED_EXACTLY
        if may_be_zero(total) and is_short:
            products = (product_at(Exact(k)).exact() for k in range(first, last + 1))
            return ZERO if all(product == 1 for product in products) else total
        return total

    def _truncation_point(self, size: Ball, bits: int) -> tuple[int, Real]:
        """A count, and the mass above it, whose fourth root times `size` is below 2⁻ᵇⁱᵗˢ."""
        mode, reach = self.mode(), 8 + int(self._normal_distance(Exact(1, 10**9)).ceil())
        while not ball(beyond := self._tails(mode + reach)[1]) * size**4 < power_of_two(-4 * bits):
            work.spend(1000, work.bits)
            reach *= 2
        return mode + reach, beyond
