"""A distribution on the integers: sums of its masses, and searches for its quantiles and HDRs."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, cmp_to_key
from itertools import count
from typing import ClassVar, Final, NamedTuple

from bayesref.reference.distribution import Distribution, Region, Summand
from bayesref.reference.methods.functions import ONE, ZERO, exp, is_finite, log, log_odds
from bayesref.reference.methods.incomplete import Tails, with_complement
from bayesref.reference.methods.precision import (
    INF,
    Number,
    extra_bits,
    gap_between,
    magnitude,
    mp,
    perturbed,
    roughly,
    tolerance,
    work,
)
from bayesref.reference.methods.quadrature import long_sum
from bayesref.reference.methods.roots import compressed, least_integer

_TERM_COST: Final = 60


def _guarded(count: Number) -> extra_bits:
    """The precision for a log mass at a count, whose log factorials cancel."""
    return extra_bits(0, guard=max(magnitude(count) - 24, 0))


class Run(NamedTuple):
    """A run of points whose masses fall: `start`, `start + step`, … up to `size` of them."""

    start: int
    step: int
    size: Number

    def point(self, rank: int) -> int:
        return self.start + self.step * rank

    def top(self, number: int) -> list[int]:
        return sorted([self.start, self.point(number - 1)])


class Discrete(Distribution):
    """Its points are Fractions with denominator 1, and it gives them back as ints.

    Unless it is declared `unimodal`, nothing is assumed of its shape: the masses are listed from
    `first` until they add up to 1. A unimodal family's formula must be smooth between the integers
    too, as one in gamma functions is, since long sums are found from its integral.
    """

    discrete = True
    unimodal: ClassVar[bool] = False

    def step(self, k: Number) -> Number:
        """P(k + 1)/P(k)."""
        return exp(self.log_density(k + 1) - self.log_density(k))

    def _log_mass(self, k: int) -> Number:
        work.spend(_TERM_COST)
        with _guarded(k):
            return ZERO if self.first == self.last else self.log_density(Fraction(k))

    def logpdf(self, x: Number) -> Number:
        is_possible = is_finite(x) and x == int(x) and self.first <= x <= self.last
        return self._log_mass(int(x)) if is_possible else -INF

    def tails(self, x: Number) -> Tails:
        if x >= self.last:
            return ONE, ZERO
        return (ZERO, ONE) if x < self.first else self.inner_tails(Fraction(math.floor(x)))

    def inner_tails(self, x: Number) -> Tails:
        if not (self.unimodal or is_finite(self.last)):
            return with_complement(lambda: self.expectation(lambda *_: 1, high=x))
        return self.expectation(lambda *_: 1, high=x), self.expectation(lambda *_: 1, low=x)

    def _listed(self) -> Iterator[tuple[int, Number, Number]]:
        """Each point in turn, with its log mass and the mass that is still to come."""
        rest = ONE
        for k in count(int(self.first)):
            rest -= exp(log_mass := self._log_mass(k))
            yield k, log_mass, rest
            if k >= self.last:
                return

    def expectation(self, f: Summand, low: Number = -INF, high: Number = INF) -> Number:
        start = int(self.first) if low < self.first else math.floor(low) + 1
        stop = self.last if high >= self.last else math.floor(high)
        if self.first == self.last:
            return f(self.first, ZERO) if start <= stop else ZERO

        def term(k: int, log_mass: Number) -> Number:
            return exp(log_mass) * f(Fraction(k), log_mass) if log_mass > -INF else ZERO

        terms, size = [], ZERO
        if not self.unimodal:
            for k, log_mass, rest in self._listed():
                if k >= start:
                    terms.append(term(k, log_mass))
                    size += abs(terms[-1])
                if k >= stop or (terms and max(rest, abs(terms[-1]) / (size or 1)) < tolerance()):
                    break
            return perturbed(mp.fsum(terms), size * tolerance())
        mode, reach = int(min(max(self.mode(), start), stop)), 4 * work.goal + 200
        # Past this the masses are too small to count, even beside the least term that matters.
        beside = [self._log_mass(k) for k in (mode - 1, mode, mode + 1) if start <= k <= stop]
        floor = sorted(beside)[-2:][0] - 0.7 * (work.goal + 40)
        if any(
            start <= k <= stop and self._log_mass(k) > floor for k in (mode - reach, mode + reach)
        ):
            return self._long_sum(f, start, stop, mode)
        for side in (count(mode, 1), count(mode - 1, -1)):
            for k in side:
                if not start <= k <= stop or (log_mass := self._log_mass(k)) < floor:
                    break
                terms.append(term(k, log_mass))
        return perturbed(mp.fsum(terms), mp.fsum(terms, absolute=True) * tolerance())

    def _long_sum(self, f: Summand, start: int, stop: Number, turning_point: int) -> Number:
        def summand(x: Number) -> tuple[Number, list[Number]]:
            with _guarded(x):
                return (log_mass := self.log_density(x)), [f(x, log_mass)]

        return long_sum(summand, start, stop, turning_point)

    def _guess(self) -> int:
        typical = self.typical()
        return int(self.first if typical is None else typical)

    def _search(
        self, rising: Callable[[int], Number], guess: int, high: Number, low: int = 0
    ) -> int:
        """Only signs matter, so few bits are needed beyond those that tell neighbours apart."""

        def score(k: int) -> Number:
            with roughly(), extra_bits(max(abs(k), abs(guess)).bit_length()):
                return rising(k)

        return least_integer(score, guess, low, high)

    def inner_quantile(self, lower: Number, upper: Number) -> int:
        def excess(k: int) -> Number:
            return _odds_gap(lambda: self.tails(Fraction(k)), lower, upper)

        return self._search(excess, self._guess(), self.last - 1, int(self.first))

    def _higher(self, k: int, j: int) -> Number:
        """Has the sign of P(k) − P(j)."""
        return gap_between(lambda: (self._log_mass(k), self._log_mass(j))) if k != j else 0

    def mode(self) -> int:
        if not self.unimodal:
            return self._ranked(lambda masses, rest: rest < max(masses) / 2)[0]

        def falls(k: int) -> Number:
            return gap_between(lambda: (ONE, self.step(Fraction(k))))

        return self._search(falls, self._guess(), self.last - 1, int(self.first))

    def _ranked(self, is_enough: Callable[[list[Number], Number], bool]) -> list[int]:
        """The first points by falling mass, the lesser of a tie first."""
        points, masses = [], []
        for k, log_mass, rest in self._listed():
            points.append(k)
            masses.append(exp(log_mass))
            if not len(points) & (len(points) - 1) and is_enough(masses, abs(rest) + tolerance()):
                break
        return sorted(points, key=cmp_to_key(self._higher), reverse=True)

    def falling_runs(self) -> tuple[Run, Run]:
        """The support as two runs of falling masses, of which the first has the lesser points."""
        mode = self.mode()
        return Run(mode, -1, mode - int(self.first) + 1), Run(mode + 1, 1, self.last - mode)

    def _surplus(self, region: Region, mass: Number) -> Number:
        """Has the sign of the region's mass less `mass`."""

        def shares() -> Tails:
            if mass < 0.5:
                inside = sum((self.between(low - 1, high) for low, high in region), ZERO)
                return inside, 1 - inside
            ends = [-INF, *(end for low, high in region for end in (low - 1, high)), INF]
            outside = sum(self.between(*ends[k : k + 2]) for k in range(0, len(ends), 2))
            return 1 - outside, outside

        # A small mass inside is a difference of tails, as is a small one between two pieces.
        cancels = mass < 0.5 or len(region) > 1
        with extra_bits(min(max(-magnitude(mass * (1 - mass)), 0), 64) if cancels else 0):
            return _odds_gap(shares, mass, 1 - mass)

    def inner_hdr(self, mass: Number) -> Region:
        """Points by falling mass, the lesser of a tie first, until they hold the mass."""
        if not self.unimodal:
            return self._listed_hdr(mass)
        left, right = self.falling_runs()

        def region(on_left: int, on_right: int) -> Region:
            return _joined([run.top(n) for run, n in ((left, on_left), (right, on_right)) if n])

        @cache
        def ahead_of(rank: int) -> int:
            """How many points on the left are taken before this one on the right."""
            if rank >= right.size:
                return int(left.size)

            def is_lower(i: int) -> Number:
                return compressed(self._higher(right.point(rank), left.point(i))) or -tolerance()

            return self._search(is_lower, rank, left.size - 1)

        # The first point on the right with which the mass is reached. Some on the left come first.
        rank = self._search(
            lambda j: self._surplus(region(ahead_of(j), j + 1), mass), 0, right.size - 1
        )
        fewest, most = ahead_of(rank - 1) if rank else 0, ahead_of(rank)
        on_left = self._search(
            lambda i: self._surplus(region(i, rank), mass), most, most, max(fewest, int(not rank))
        )
        return region(on_left, rank) if on_left <= most else region(most, rank + 1)

    def _listed_hdr(self, mass: Number) -> Region:
        # What is not listed cannot count once it is below the average of what may be left out.
        ranked = self._ranked(lambda masses, rest: rest * (len(masses) + 2) < 1 - mass)

        def region(size: int) -> Region:
            return _joined([[k, k] for k in sorted(ranked[:size])])

        return region(self._search(lambda n: self._surplus(region(n), mass), 1, len(ranked) - 1, 1))


def _odds_gap(shares: Callable[[], Tails], part: Number, rest: Number) -> Number:
    """Has the sign of the first of the shares less `part`."""
    return gap_between(lambda: (compressed(log_odds(*shares())), compressed(log(part / rest))))


def _joined(runs: Region) -> Region:
    """Ascending runs, with those that touch made one."""
    joined: Region = []
    for low, high in runs:
        if joined and joined[-1][1] + 1 == low:
            joined[-1][1] = high
        else:
            joined.append([low, high])
    return joined
