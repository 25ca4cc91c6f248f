"""Roots of increasing functions, on the reals and on the integers, and a function's extrema."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Final

from bayesref.reference.methods.functions import Offset, exp, is_finite, log, log_odds, real
from bayesref.reference.methods.precision import (
    INF,
    Imprecise,
    Number,
    extra_bits,
    mp,
    nested,
    perturbed,
    roughly,
    tolerance,
    work,
)

Function = Callable[[Number], Number]
WithSlope = Callable[[Number], tuple[Number, Number | None]]

_NEAR: Final = mp.ldexp(1, -8)
"""Within this of zero a function is taken to be nearly straight."""


class Interval:
    """An interval as the image of the whole line, by a logistic, an exponential or sinh."""

    def __init__(self, low: Number, high: Number, centre: Number = 0, unit: Number = 1) -> None:
        """The whole line is centre + unit·sinh u."""
        self.low, self.high, self._centre, self._unit = low, high, centre, unit
        self._has_low, self._has_high = is_finite(low), is_finite(high)
        self.length = real(high - low)

    def at(self, u: Number) -> tuple[Number, Number]:
        """The point x and dx/du. A point near an end knows its distance from that end."""
        if self._has_low and self._has_high:
            odds = exp(-abs(u))
            distance = self.length * odds / (1 + odds)
            return self._inside(distance, from_low=u < 0), distance / (1 + odds)
        if self._has_low or self._has_high:
            distance = exp(u if self._has_low else -u)
            return self._inside(distance, from_low=self._has_low), distance
        return self._centre + self._unit * mp.sinh(u), self._unit * mp.cosh(u)

    def _inside(self, distance: Number, *, from_low: bool) -> Number:
        end, step = (self.low, distance) if from_low else (self.high, -distance)
        return Offset(end, step) if end else step

    def place(self, x: Number) -> Number:
        """The u of a point, which is infinite at and beyond the ends."""
        if not is_finite(x):
            return x
        if not (self._has_low or self._has_high):
            return mp.asinh((x - self._centre) / self._unit)
        above, below = x - self.low if self._has_low else 1, self.high - x if self._has_high else 1
        return real(log_odds(real(above), below))


def compressed(x: Number) -> Number:
    """±log(1 + |x|), which makes the log of a light tail nearly straight for a search."""
    return -log(1 - real(x)) if x < 0 else log(1 + real(x))


@contextmanager
def last_run() -> Iterator[dict[str, Number]]:
    """Where this search ended in the run before. A search inside another keeps nothing."""
    kept: dict[str, Number] = {}
    if not work.depth:
        work.starts += [{}] * (work.searches == len(work.starts))
        kept, work.searches = work.starts[work.searches], work.searches + 1
    with nested():
        yield kept


class Root:
    """A search for a zero. Asked again, of a function that has changed little, it starts there."""

    def __init__(self, start: Number = 0) -> None:
        self.place, self.slope = real(start), None

    def of(self, rising: Function) -> Number:
        return self.with_slope(lambda u: (rising(u), None))

    def with_slope(self, rising: WithSlope) -> Number:
        """The zero of a function whose error is about `tolerance()`. It may be ±inf far from it."""
        with last_run() as kept:
            if "slope" in kept and self.slope is None:
                self.place, self.slope = kept["place"], kept["slope"]
            elif self.slope is None and work.goal > 80:
                with roughly():
                    self._refine(rising)
            error = self._refine(rising)
            kept.update(place=self.place, slope=self.slope)
        return perturbed(self.place, error)

    def _refine(self, rising: WithSlope) -> Number:
        """Newton's or the secant method, inside a bracket that is halved when they gain little."""
        low, high, u, moved = -INF, INF, self.place, mp.one / 4
        before: tuple[Number, Number] | None = None
        is_local, small = self.slope is not None, tolerance()
        for _ in range(400 + 3 * work.goal):
            work.spend(60)
            value, slope = rising(u)
            low, high = (max(u, low), high) if value < 0 else (low, min(u, high))
            is_slow = before is not None and not abs(value) < abs(before[1]) / 2
            if slope is not None and not (is_slow and abs(value) < _NEAR):
                self.slope, is_local = slope, True
            elif before and abs(rise := value - before[1]) > 1024 * small:
                self.slope, is_local = rise / (u - before[0]), abs(rise) < _NEAR
            if self.slope is not None and not 0 < self.slope < INF:
                self.slope = None
            step = -value / self.slope if self.slope and is_finite(value) else None
            least = small + mp.ldexp(abs(u), 8 - mp.prec)
            if step is not None and is_local and abs(value) < _NEAR:
                # With a true slope, the error left by this step falls at least as the last did.
                fall = _NEAR**2 if not before else abs(value / before[1]) if before[1] else 1
                left = abs(step) * (1 if slope is None or is_slow else max(fall, mp.sqrt(small)))
                if left <= (error := least + small / self.slope):
                    self.place = u + step
                    return error
            if high - low <= least:
                self.place = u
                return least
            if step is not None and not is_local and abs(value) < 4096 * small:
                following = u + 16384 * small / self.slope  # Only to learn the slope here.
            elif high - low == INF:
                size = 2 * moved if step is None else abs(step)
                size = min(max(size, 3 * moved) if is_slow else size, max(8 * moved, abs(u), 8))
                following = u + size if value < 0 else u - size
            elif step is None or not low < u + step < high or (is_slow and abs(step) > moved / 2):
                is_wide = high - low > 16 + min(abs(low), abs(high))
                middle = mp.sinh((mp.asinh(low) + mp.asinh(high)) / 2) if is_wide else None
                following = (low + high) / 2 if middle is None else middle
            else:
                following = u + step
                if is_slow and abs(step) < moved / 1024 and not is_local:  # A far end misleads.
                    following = (low + high) / 2
            before, moved, u = (u, value), abs(following - u), following
        raise Imprecise


def least_integer(rising: Callable[[int], Number], guess: int, low: int, high: Number) -> int:
    """The least k from `low` to `high` at which an increasing function is 0 or more, or high + 1.

    The answer rests on its signs alone. Its values choose the next point, by the secant method.
    """
    below, above = low - 1, int(high) + 1 if is_finite(high) else None
    with last_run() as kept:
        k, moved, halved = kept.get("least", guess), 0, False
        before: tuple[int, Number] | None = None
        while above is None or above - below > 1:
            k = max(k, below + 1) if above is None else min(max(k, below + 1), above - 1)
            value = real(rising(k))
            below, above = (k, above) if value < 0 else (below, k)
            stride, side = 4 * moved or 1, 1 if value < 0 else -1
            is_slow = before is not None and not abs(value) < abs(before[1]) / 2
            if before and 0 < (slope := (value - before[1]) / (k - before[0])) < INF:
                aim = int(min(abs(value) / slope, 2**40 * moved * (moved + k))) + (value < 0)
                stride = max(aim, 2 * moved if is_slow else 1)
            following = k + side * stride
            is_lost = above is not None and not below <= following <= above
            if halved := above is not None and (
                is_lost or (is_slow and 4 * stride > above - below)
            ):
                near, far = below - low + 2, above - low + 2
                middle = int(mp.sqrt(near * far)) + low - 2
                following = (
                    middle if far > 16 * near and side * stride > -far else (below + above) // 2
                )
            before, moved, k = (
                (k, value),
                abs(following - k) // (8 if halved else 1) or 1,
                following,
            )
        kept["least"] = above
    return above


def derivative(f: Function, x: Number) -> Number:
    """By a central difference, for a smooth f whose features are over 2^(−goal/2) wide."""
    step = tolerance()
    with extra_bits(work.goal):
        return (f(x + step) - f(x - step)) / (2 * step)


def extrema(f: Function, low: Number, high: Number, probes: Iterable[Number] = ()) -> list[Number]:
    """The local maxima and minima of f inside an interval, in order.

    They are sought at `probes` and on a grid that reaches from 1e-340 to 1e340, so a narrow mode
    that makes no difference at any of those points is missed.
    """
    line = Interval(low, high)
    outer = [8 * 1.1**k for k in range(49)]
    grid = [*(k / 8 + 0.01 for k in range(-63, 63)), *outer, *(-u for u in outer)]
    places = sorted({*map(mp.mpf, grid), *filter(is_finite, map(line.place, probes))})
    work.spend(100 * len(places))
    with nested():
        heights = [(x := line.at(u)[0], f(x)) for u in places]
    path = heights[:1]
    for x, height in heights[1:]:  # Leave out steps that are level, to within rounding.
        gap = abs(height - path[-1][1])
        if gap == INF or gap > tolerance() * (1 + abs(height)):
            path.append((x, height))
    slopes = [(a[0], b[0], 1 if b[1] > a[1] else -1) for a, b in pairwise(path)]
    return [
        _extremum(f, Interval(left, right), middle, falls)
        for (left, middle, rises), (_, right, falls) in pairwise(slopes)
        if rises != falls
    ]


def _extremum(f: Function, around: Interval, start: Number, sign: int) -> Number:
    def slope(u: Number) -> Number:
        per_place = derivative(lambda v: f(around.at(v)[0]), u)
        return compressed(sign * per_place * around.length / around.at(u)[1])

    return real(+around.at(Root(around.place(start)).of(slope))[0])
