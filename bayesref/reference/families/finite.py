"""Distributions on finitely many whole numbers, and the single trials of the count families."""

from fractions import Fraction
from typing import Self

from bayesref.errors import InvalidError
from bayesref.reference.discrete import Discrete
from bayesref.reference.distribution import Distribution, Region, Summand, log_tail
from bayesref.reference.families.counts import Binomial, NegativeBinomial
from bayesref.reference.methods.functions import (
    ZERO,
    constant,
    exp,
    expm1,
    log,
    log1p,
    log_gamma,
)
from bayesref.reference.methods.incomplete import Tails
from bayesref.reference.methods.precision import INF, Imprecise, Number, magnitude, minus, work
from bayesref.reference.subjects import subject


@subject("bernoulli")
class Bernoulli(Binomial):
    """p at 1, and 1 − p at 0."""

    def __init__(self, p: Number) -> None:
        super().__init__(constant(1, like=p), p)


@subject("geometric")
class Geometric(NegativeBinomial):
    """p(1 − p)ᵏ: the failures before the first success."""

    def __init__(self, p: Number) -> None:
        super().__init__(constant(1, like=p), p)

    def _log_failure(self) -> Number:
        return log1p(-self.p) if 2 * self.p < 1 else log(1 - self.p)

    def log_kernel(self, x: Number) -> Number:
        return x and x * self._log_failure()

    def inner_tails(self, x: Number) -> Tails:
        log_upper = (x + 1) * self._log_failure()
        return -expm1(log_upper), exp(log_upper)

    def inner_quantile(self, lower: Number, upper: Number) -> int:
        """The formula, where it is clear of a tie."""
        if self.last and (trials := log_tail(upper, lower) / self._log_failure()) > 2**40:
            if magnitude(trials) > work.goal - 40:
                raise Imprecise
            if 1e-6 < trials - int(trials) < 1 - 1e-6:
                return int(trials)
        return super().inner_quantile(lower, upper)

    def inner_hdr(self, mass: Number) -> Region:
        return [self.lower_interval(mass)]

    def _mean_log(self, other: "Geometric") -> Number:
        return log(other.p) + (self.last and self.mean() * other._log_failure())

    def entropy(self) -> Number:
        return -self._mean_log(self)

    def kl(self, other: Self | None) -> Number:
        if other is None or self.last > other.last:
            return super().kl(other)
        return minus(self._mean_log(self), self._mean_log(other))


def _log_choose(n: Number, k: Number) -> Number:
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


@subject("hypergeometric")
class Hypergeometric(Discrete):
    """C(K, k)·C(N − K, n − k)/C(N, n), for a population of N, of which K are marked."""

    unimodal = True

    def __init__(self, population: Number, marked: Number, n: Number) -> None:
        if max(marked, n) > population:
            raise InvalidError("marked and n must each be at most the population")
        self.marked, self.unmarked, self.n = marked, population - marked, n
        self.first, self.last = max(n - self.unmarked, 0 * n), min(n, marked)

    def log_kernel(self, x: Number) -> Number:
        return _log_choose(self.marked, x) + _log_choose(self.unmarked, self.n - x)

    def log_constant(self) -> Number:
        return -_log_choose(self.marked + self.unmarked, self.n)

    def step(self, k: Number) -> Number:
        return (self.marked - k) * (self.n - k) / ((k + 1) * (self.unmarked - self.n + k + 1))

    def mean(self) -> Number:
        return self.n and self.n * self.marked / (self.marked + self.unmarked)

    typical = mean

    def size_biased(self) -> "Hypergeometric":
        return Hypergeometric(self.marked + self.unmarked - 1, self.marked - 1, self.n - 1)

    def variance(self) -> Number:
        return self.mean() and self.mean() * (1 + self.size_biased().mean() - self.mean())


@subject("discrete_uniform")
class DiscreteUniform(Discrete):
    """The same mass on each whole number from lower to upper."""

    def __init__(self, lower: Number, upper: Number) -> None:
        if lower > upper:
            raise InvalidError("lower must not be above upper")
        self.first, self.last, self.count = lower, upper, upper - lower + 1

    def log_density(self, x: Number) -> Number:
        return -log(self.count)

    def inner_tails(self, x: Number) -> Tails:
        return (x - self.first + 1) / self.count, (self.last - x) / self.count

    def inner_quantile(self, lower: Number, upper: Number) -> int:
        return int(self.last - upper * self.count // 1)

    def inner_hdr(self, mass: Number) -> Region:
        return [self.lower_interval(mass)]

    def mode(self) -> int:
        return int(self.first)

    def mean(self) -> Number:
        return (self.first + self.last) / 2

    def variance(self) -> Number:
        return (self.count - 1) * (self.count + 1) / 12

    def excesses(self, x: Number) -> tuple[Number, Number]:
        """Each side's mass times the distance to its middle."""
        (below, above), k = self.tails(x), Fraction(x // 1)
        return below * (x - (self.first + k) / 2), above * ((k + 1 + self.last) / 2 - x)

    def entropy(self) -> Number:
        return log(self.count)

    def kl(self, other: Distribution | None) -> Number:
        if not isinstance(other, DiscreteUniform):
            return ZERO
        is_nested = other.first <= self.first and self.last <= other.last
        return log(other.count / self.count) if is_nested else INF


class _Listed(Discrete):
    """Its few masses are all written out, so each sum has every one of its terms."""

    def __init__(self, masses: list[Number]) -> None:
        self.masses = {k: mass for k, mass in enumerate(masses) if mass}
        self.first, self.last = Fraction(min(self.masses)), Fraction(max(self.masses))

    def log_density(self, x: Number) -> Number:
        if (mass := self.masses.get(int(x))) is None:
            return -INF
        rest = sum((each for k, each in self.masses.items() if k != x), ZERO)
        return log1p(-rest) if rest < mass else log(mass)

    def expectation(self, f: Summand, low: Number = -INF, high: Number = INF) -> Number:
        points = (Fraction(k) for k in self.masses if low < k <= high)
        return sum((self.masses[int(k)] * f(k, self.log_density(k)) for k in points), ZERO)

    def hdr(self, mass: Number) -> Region:
        if mass < 1:
            return super().hdr(mass)
        starts = [k for k in self.masses if k - 1 not in self.masses]
        ends = [k for k in self.masses if k + 1 not in self.masses]
        return [[start, end] for start, end in zip(starts, ends, strict=True)]


@subject("categorical")
class Categorical(_Listed):
    """p[k], for k from 0."""

    def __init__(self, p: list[Number]) -> None:
        total = sum(p)
        super().__init__([each / total for each in p])


@subject("ordered_logistic")
class OrderedLogistic(_Listed):
    """The number of cutpoints below a logistic variable whose centre is eta."""

    def __init__(self, eta: Number, cutpoints: list[Number]) -> None:
        odds = [exp(cut - eta) for cut in cutpoints]
        inner = [
            odds[k] * expm1(cutpoints[k + 1] - cutpoints[k]) / ((1 + odds[k]) * (1 + odds[k + 1]))
            for k in range(len(odds) - 1)
        ]
        super().__init__([odds[0] / (1 + odds[0]), *inner, 1 / (1 + odds[-1])])
