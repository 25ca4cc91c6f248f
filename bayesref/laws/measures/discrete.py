"""A mass function's tails and moments, by summation of its kernel.

A short support is added term by term. A long one is added by Gregory's formula: its integral,
and a series of differences at each end.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from functools import cache, cached_property
from itertools import pairwise
from typing import Final

from flint import arb, fmpq

from bayesref.laws.measures.measure import INFINITY, Function, Kernel, Measure
from bayesref.numerics.working import extra_bits, midpoint, within

MOST_TERMS: Final = 3000
_NEGLIGIBLE: Final = arb(2) ** -200
"""Beside the largest term. An endless sum stops there."""
_ROUGH_END: Final = 128
"""How many terms at an end of the support vary too fast for differences."""
_DIFFERENCES: Final = 28


def _whole(number: arb) -> int:
    return int(midpoint(number).floor())


class Discrete(Measure):
    @abstractmethod
    def _sum(self, f: Function | None, start: int, stop: arb) -> arb:
        """Σ f(k)·kernel(k) from `start` to `stop`, both in the support and included."""

    def _between(self, f: Function | None, lower: arb, upper: arb) -> arb:
        """The same over lower < k ≤ upper."""
        lower, upper = lower.mid().max(self.first - 1), upper.mid().min(self.last)
        if not (lower.is_finite() and upper >= (start := _whole(lower) + 1)):
            return arb(0)
        return self._sum(f, start, upper.floor() if upper.is_finite() else upper)

    def _share(self, f: Function | None, lower: arb, upper: arb) -> arb:
        # The total comes first, since it lays the panels that a partial integral starts from.
        return 1 / self.total * self._between(f, lower, upper)

    def _total(self) -> arb:
        return self._between(None, -INFINITY, INFINITY)

    @property
    def spread(self) -> arb:
        return arb(0)

    def tails(self, x: arb) -> tuple[arb, arb]:
        return self._share(None, -INFINITY, x), self._share(None, x, INFINITY)

    def mass(self, lower: arb, upper: arb) -> arb:
        return self._share(None, lower - 1, upper)

    def expectation(
        self, f: Function, growth: int, lower: arb = -INFINITY, upper: arb = INFINITY
    ) -> arb:
        return self._share(f, lower, upper)


class _Short(Discrete):
    def __init__(self, kernel: Kernel, terms: list[arb], rest: arb) -> None:
        super().__init__(kernel)
        self._start, self._terms, self._rest = _whole(kernel.first), terms, rest

    def probes(self) -> list[arb]:
        count = len(self._terms)
        heights = [term.mid() for term in self._terms]
        extremes = heights.index(max(heights)), heights.index(min(heights))
        places = {*range(0, count, 1 + count // 12), *extremes, count - 1}
        return [arb(self._start + place) for place in sorted(places)]

    def _sum(self, f: Function | None, start: int, stop: arb) -> arb:
        is_within = stop < self._start + len(self._terms)
        end = _whole(stop) + 1 - self._start if is_within else None
        terms = self._terms[start - self._start : end]
        if f is not None:
            terms = [term * f(arb(k)) for k, term in enumerate(terms, start)]
        return sum(terms, arb(0) if is_within else self._rest)


@cache
def _gregory_coefficients() -> list[fmpq]:
    """The Taylor coefficients of x/log(1 + x), after the first."""
    found = [fmpq(1)]
    for n in range(1, _DIFFERENCES + 1):
        found.append(-sum((c * (-1) ** (n - j) / (n - j + 1) for j, c in enumerate(found)), fmpq()))
    return found[1:]


class _Long(Discrete):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self._smooth = kernel.first + _ROUGH_END, kernel.last - _ROUGH_END
        self._line = Kernel(self._precise_log, *self._smooth, kernel.hint).quadrature()
        self._term = cache(lambda k: self.log(arb(k)).exp())

    def _precise_log(self, x: arb) -> arb:
        """The log factorials of a large count cancel, which would leave the quadrature noise."""
        with extra_bits(math.frexp(min(abs(float(x)), 1e100))[1]):
            return self.log(x)

    @cached_property
    def _probes(self) -> list[arb]:
        mode, transform = self._line.peaks[0], self._line.transform
        bulk = [
            transform.at((mode.location + k * mode.width).mid())[0].floor() for k in range(-4, 5)
        ]
        return [x.mid() for x in (self.first, self.first + 1, *bulk, self.last) if x.is_finite()]

    def probes(self) -> list[arb]:
        return self._probes

    def _sum(self, f: Function | None, start: int, stop: arb) -> arb:
        def term(k: int) -> arb:
            return self._term(k) if f is None else self._term(k) * f(arb(k))

        def directly(first: int, last: int) -> arb:
            return sum(map(term, range(first, last + 1)), arb(0))

        low, high = max(start, _whole(self._smooth[0])), stop.min(self._smooth[1])
        if high - low < 2 * _DIFFERENCES:
            return directly(start, _whole(stop))
        total = directly(start, low - 1) + _end_correction(term, low, 1)
        if not high.is_finite():
            return total + self._line.integrals([f], low)[0]
        total += directly(_whole(high) + 1, _whole(stop)) + _end_correction(term, _whole(high), -1)
        return total + self._line.integrals([f], low, high)[0]


def _end_correction(term: Callable[[int], arb], end: int, inward: int) -> arb:
    differences = [term(end + inward * k) for k in range(_DIFFERENCES)]
    parts = []
    for coefficient in _gregory_coefficients():
        parts.append(differences[0] * coefficient)
        differences = [after - before for before, after in pairwise(differences)]
    return sum(parts, within(4 * (abs(parts[-1]) + abs(parts[-2]))))


def summed(kernel: Kernel) -> Discrete:
    assert kernel.step is not None
    start, is_endless = _whole(kernel.first), not kernel.last.is_finite()
    if is_endless:
        top = max(kernel.log(arb(start + 2**power - 1)).mid() for power in range(12))
        is_short = kernel.log(arb(start + MOST_TERMS)) < top + _NEGLIGIBLE.log()
    else:
        is_short = kernel.last - start <= MOST_TERMS
    if not is_short:
        return _Long(kernel)
    terms = [largest := kernel.log(kernel.first).exp()]
    for k in range(start, start + MOST_TERMS if is_endless else _whole(kernel.last)):
        term = terms[-1] * kernel.step(k)
        # There is no ratio to a point of no mass.
        terms.append(term if term.is_finite() and terms[-1] > 0 else kernel.log(arb(k + 1)).exp())
        if is_endless:
            largest = largest.max(terms[-1])
            if terms[-1] < largest * _NEGLIGIBLE:
                break
    # The terms left out fall at least as fast as they have so far, and a moment weights them.
    return _Short(kernel, terms, within(terms[-1] * MOST_TERMS**3) if is_endless else arb(0))
