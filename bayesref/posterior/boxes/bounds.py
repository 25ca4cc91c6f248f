"""Bounding a log density on cells: from its formula, or for a black box from samples.

Cells are an array of shape (cells, 2, axes): the lower corners, and the upper.
"""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

import numpy as np
from flint import fmpq

from bayesref.posterior.boxes.frame import AXES, CELLS_AT_ONCE, Frame, grid, kinks
from bayesref.posterior.boxes.maximising import Maximum
from bayesref.symbolic.algebra import Array, Term, factors
from bayesref.symbolic.fields import DOUBLES
from bayesref.symbolic.intervals import Interval, Intervals
from bayesref.symbolic.taylor_models import TaylorModel, TaylorModels

UNRESOLVED: Final = 30
"""The least roughness of a cell on which Taylor models fail, so that only intervals bound it."""
LOG_OF_OVERFLOW: Final = 710

_MOST_REST: Final = 5
_MOST_SLOPE: Final = 12
_BULK: Final = 9
"""In sds: so far around a black box's peak, every cell is made as small as the peak."""


class Bounds(NamedTuple):
    """What is known of a function on each of some cells."""

    high: Array
    """An upper bound."""
    typical: Array
    """No more than its mean over the cell."""
    central: Array
    """Its value at the centre."""
    roughness: Array
    """At most 1 where the function is smooth at the cell's scale."""


Bounder = Callable[[Array, float | Array], Bounds]
"""From cells, and a level below which a crude upper bound is enough, to their bounds."""


def intervals_on(cells: Array) -> Intervals:
    ends = {
        u: Interval(*cells[:, :, k, None].swapaxes(0, 1))
        for k, u in enumerate(AXES[: cells.shape[2]])
    }
    return Intervals(DOUBLES, ends)


class _AcrossKinks(TaylorModels):
    """Takes |r| to be smooth on either side of its zero, where the cubature's boxes will end.

    The bounds then hold for real points only.
    """

    def raised(self, base: Term, power: fmpq) -> TaylorModel:
        r, square = factors(base)[0]
        if power != fmpq(1, 2) or square != 2 or len(factors(base)) > 1:
            return super().raised(base, power)
        x = self.of(r)
        slopes = {axis: np.sign(x.value) * slope for axis, slope in x.slopes.items()}
        crossing = np.maximum(x.reach - abs(x.value), 0)
        return TaylorModel(abs(x.value), slopes, x.rest + 2 * crossing)


def taylor_models_on(cells: Array, *, across_kinks: bool = False) -> TaylorModels:
    centres, halves = cells.mean(axis=1), (cells[:, 1] - cells[:, 0]) / 2
    sides = {
        AXES[k]: TaylorModel(centres[:, k, None], {k: halves[:, k, None]})
        for k in range(cells.shape[2])
    }
    return (_AcrossKinks if across_kinks else TaylorModels)(DOUBLES, sides)


def by_formula(frame: Frame, term: Term, extra: Term) -> Bounder:
    """Bounds from the formula. `extra` ≥ 0 counts towards the upper bound and the roughness."""
    across_kinks = bool(frame.breaks) and not kinks(extra)
    with_extra = term + extra

    def some(cells: Array, floor: Array) -> Array:
        found = np.full((4, len(cells)), -np.inf)
        intervals = intervals_on(cells)
        low, high = intervals(with_extra)
        found[0], found[1] = high[..., 0], intervals(term).low[..., 0]
        found[3] = UNRESOLVED + (high - low)[..., 0]
        if (live := ~(found[0] < floor)).any():
            models = taylor_models_on(cells[live], across_kinks=across_kinks)
            whole, own = models(with_extra), models(term)
            # A constant's remainder and reach are plain zeros, and not arrays.
            rest, reach = ((size + 0 * whole.value)[..., 0] for size in (whole.rest, whole.reach))
            top = whole.value[..., 0] + reach
            rough = np.maximum(rest / _MOST_REST, reach / (_MOST_SLOPE + _MOST_REST))
            found[0, live] = np.fmin(found[0, live], np.where(np.isfinite(top), top, np.inf))
            found[1, live] = np.fmax(found[1, live], (own.value - own.rest)[..., 0])
            found[2, live] = np.fmax(own.value[..., 0], -np.inf)
            found[3, live] = np.fmin(found[3, live], rough)
        found[1] = np.fmin(found[1], found[0])
        return found

    def bounds(cells: Array, floor: float | Array) -> Bounds:
        step = max(CELLS_AT_ONCE // 4 // max(frame.problem.rows, 1), 1)
        floors = np.broadcast_to(floor, len(cells))
        with np.errstate(all="ignore"):
            parts = [
                some(cells[k : k + step], floors[k : k + step]) for k in range(0, len(cells), step)
            ]
        return Bounds(*np.concatenate(parts, axis=1))

    return bounds


def with_sampled(frame: Frame, bounder: Bounder, extra: Term) -> Bounder:
    """Adds to the upper bounds an `extra` that holds a black box, and so can only be sampled."""
    stencil = grid([np.linspace(0, 1, 3)] * frame.size)

    def bounds(cells: Array, floor: float | Array) -> Bounds:
        places = cells[:, :1] + stencil * (cells[:, 1:] - cells[:, :1])
        extras = frame.at([extra], places.reshape(-1, frame.size)).reshape(len(cells), -1)
        most = np.nan_to_num(extras, posinf=LOG_OF_OVERFLOW).max(axis=1)
        found = bounder(cells, floor - most)
        return found._replace(high=found.high + most)

    return bounds


def by_samples(frame: Frame, term: Term, extra: Term, peaks: Sequence[Maximum]) -> Bounder:
    """Estimates for a black box, which trust that its mass lies around the given peaks."""
    stencil = grid([np.linspace(0, 1, 3)] * frame.size)

    def bounds(cells: Array, floor: float | Array) -> Bounds:
        widths = cells[:, 1] - cells[:, 0]
        # The points nearest to the peaks are on any ridge that runs from one along an axis.
        nearest = np.clip(
            [peak.place for peak in peaks] or np.empty((0, frame.size)), cells[:, :1], cells[:, 1:]
        )
        places = np.hstack([cells[:, :1] + stencil * widths[:, None], nearest]).reshape(
            -1, frame.size
        )
        values, extras = frame.at([term, extra], places).reshape(2, len(cells), -1)
        values = np.fmax(values, -np.inf)
        low, high = values.min(axis=1), np.fmax(values + extras, -np.inf).max(axis=1)
        with np.errstate(invalid="ignore"):
            change = np.fmin(values.max(axis=1) - low, np.inf)
        high, rough = high + np.minimum(change / 2, 10), change / _MOST_SLOPE
        for place, height, basis in peaks:
            sds = np.linalg.norm(basis, axis=1)
            near = (abs(cells.mean(axis=1) - place) < 1.5 * widths + _BULK * sds).all(axis=1)
            coarse = np.where(near, (widths / sds).mean(axis=1) / 2, 0)
            high = np.where(coarse > 1, np.maximum(high, height), high)
            rough = np.where(coarse > 1, coarse, rough)
        return Bounds(high, low, values[:, len(stencil) // 2], rough)

    return bounds
