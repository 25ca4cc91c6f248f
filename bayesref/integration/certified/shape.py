"""Where along a segment a formula changes sign, and where it is highest, with proofs."""

import heapq
from collections.abc import Callable
from itertools import count
from typing import Final, NamedTuple

from flint import arb

from bayesref.errors import UndecidedError
from bayesref.integration.certified.segments import STARTS, Cell, Segment
from bayesref.integration.engine import Mode
from bayesref.numerics.exact import INF, Infinity
from bayesref.numerics.roots import isolate
from bayesref.symbolic.algebra import Term

MAX_CELLS: Final = 5_000


class Signs(NamedTuple):
    """A formula's sign on each run between narrow balls of t, inside which it is not known."""

    signs: list[int]
    crossings: list[arb]

    def after(self, ball: arb | None) -> int:
        """The sign just above a ball, or at the start of the line."""
        passed = [] if ball is None else [t for t in self.crossings if t.mid() <= ball.upper()]
        return self.signs[len(passed)]


def _sign(low: arb, high: arb) -> int:
    return int(low > 0) - int(high < 0)


def _too_intricate() -> UndecidedError:
    return UndecidedError(f"a search for roots or maxima did not finish in {MAX_CELLS:,} intervals")


def _far_sign(segment: Segment, side: int, term: Term, level: arb) -> tuple[int, int]:
    """A |t| beyond which term − level has one sign on this side, and that sign."""
    for start in STARTS:
        growth = segment.tail(side, start)
        low, high = (end.item() for end in growth.range(growth(term)))
        sign = _sign(low - level, high - level)
        if sign or (level.is_zero() and (sign := growth.log_size(growth(term))[1])):
            return start, sign
    raise UndecidedError("the bounds do not show a formula's sign at an end of the support")


def signs_of(segment: Segment, term: Term, level: arb, goal: int) -> Signs:
    """The signs of term − level along the whole line, with crossings placed to 2⁻ᵍᵒᵃˡ.

    Cells are halved until each has one sign throughout, or is monotone with known signs at its
    ends.
    """
    (first, left), (last, right) = (_far_sign(segment, side, term, level) for side in (-1, 1))
    found, waiting = Signs([left], []), segment.cells_out_to(first, last)[::-1]
    unknown: arb | None = None

    def reached(sign: int) -> None:
        nonlocal unknown
        if unknown is not None:
            found.crossings.append(unknown)
            found.signs.append(sign)
        unknown = None

    for _ in range(MAX_CELLS):
        if not waiting:
            reached(right)
            return found
        cell = waiting.pop()
        ends = _end_signs(segment, cell, term, level)
        if all(ends):
            reached(ends[0])
            if ends[0] != ends[1]:
                unknown = _root(cell, lambda t: segment.value_at(term, t) - level, ends[1], goal)
                reached(ends[1])
        elif cell.half < arb((1, -goal - 16)):
            whole = cell.lower.union(cell.upper)
            unknown = whole if unknown is None else unknown.union(whole)
        else:
            waiting += segment.halves(cell)[::-1]
    raise _too_intricate()


def _end_signs(segment: Segment, cell: Cell, term: Term, level: arb) -> tuple[int, int]:
    """The signs at a cell's ends, if there can be only one crossing between; otherwise zeros."""
    for bounds in (cell.taylor_range, cell.range):
        if sign := _sign(*(end - level for end in bounds(term))):
            return sign, sign
    if not cell.local(term).direction:
        return 0, 0
    first, last = (segment.value_at(term, t) - level for t in (cell.lower, cell.upper))
    return _sign(first, first), _sign(last, last)


def _root(cell: Cell, function: Callable[[arb], arb], direction: int, goal: int) -> arb:
    width = cell.half.min(arb(1)) * arb((1, -goal - 16))
    bracket = cell.lower, cell.upper
    return isolate(
        lambda t: (direction * function(t), None), cell.centre, cell.half, width, bracket
    )


def modes(segment: Segment, term: Term, goal: int) -> list[Mode]:
    """Points, in ascending order, among which the term's supremum is reached or approached."""
    poles = [side for side in (-1, 1) if _is_pole(segment, side, term)]
    if poles:
        return [Mode([segment.support[side > 0]], INF) for side in poles]
    values = [
        cell.local(term).value for cell in map(segment.cell, segment.breaks, segment.breaks[1:])
    ]
    best = max((value.lower() for value in values if value.is_finite()), default=arb.neg_inf())
    (first, left), (last, right) = (_far_mode(segment, s, term, best, goal) for s in (-1, 1))
    cells = segment.cells_out_to(first, last)
    maxima = sorted(_local_maxima(segment, term, cells, best, goal), key=lambda t: t.mid())
    return [
        *left,
        *(Mode([segment.value_at(segment.x, t)], segment.value_at(term, t)) for t in maxima),
        *right,
    ]


def _is_pole(segment: Segment, side: int, term: Term) -> bool:
    """Whether the term is shown to tend to +∞ at this end."""
    for start in STARTS:
        growth = segment.tail(side, start)
        offset, rate = growth.line(growth(term))
        if rate.low.item() > 0 and offset.low.item().is_finite():
            return True
        if rate.high.item() <= 0:
            break
    return False


def _far_mode(
    segment: Segment, side: int, term: Term, best: arb, goal: int
) -> tuple[int, list[Mode]]:
    """A |t| beyond which the term is below `best`, or else as good as constant."""
    limit = int(0.7 * goal) + 8
    for start in sorted({*STARTS, limit}):
        growth = segment.tail(side, start)
        low, high = (end.item() for end in growth.range(growth(term)))
        if high < best:
            return start, []
        if start >= limit and high - low < arb((1, 16 - goal)):
            end = segment.support[side > 0]
            edge = segment.value_at(segment.x, arb(side * start))
            place = end if isinstance(end, Infinity) else edge.union(arb(end))
            return start, [Mode([place], low.union(high))]
    raise UndecidedError("the bounds do not show how high the density is at an end of the support")


def _local_maxima(
    segment: Segment, term: Term, cells: list[Cell], best: arb, goal: int
) -> list[arb]:
    """Every local maximum that may be the highest, by branch and bound from the height `best`."""
    order = count()
    waiting = [(-cell.range(term)[1], next(order), cell) for cell in cells]
    heapq.heapify(waiting)
    maxima = []
    while waiting and -waiting[0][0] >= best:
        if next(order) > 2 * MAX_CELLS:
            raise _too_intricate()
        cell = heapq.heappop(waiting)[2]
        near = cell.local(term)
        if near.value.is_finite():
            best = max(best, near.value.lower())
        if near.direction:
            continue
        if near.rest < 2**-10 and (slopes := _slopes_if_convex_or_concave(segment, cell, term)):
            if slopes[0] > 0 > slopes[1]:
                maxima.append(_root(cell, lambda t: segment.slope_at(term, t), -1, goal))
            continue
        for half in segment.halves(cell):
            heapq.heappush(waiting, (-half.range(term)[1], next(order), half))
    return maxima


def _slopes_if_convex_or_concave(segment: Segment, cell: Cell, term: Term) -> list[arb] | None:
    """The derivatives at a cell's ends, if it is shown to be convex or concave throughout."""
    # The disc is as many times wider than the cell as keeps its remainder near 1.
    wider = arb(
        2 ** min(int(float(-cell.local(term).rest.upper().max(arb(1e-30)).log()) * 0.7), 20)
    )
    wide, *ends = (
        segment.local(term, t, wider * cell.half) for t in (cell.centre, cell.lower, cell.upper)
    )
    if not (wide.is_finite and all(end.slope > 0 or end.slope < 0 for end in ends)):
        return None
    curvature = (ends[1].slope - ends[0].slope) * wider / 2
    # With Taylor coefficients of at most `rest`, a second derivative moves by no more than this.
    change = 4 * wide.rest * ((1 - 1 / wider) ** -3 - 1)
    return [end.slope for end in ends] if abs(curvature) > change else None
