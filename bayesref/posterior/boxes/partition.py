"""Branch and bound: splitting a box into cells that are either negligible or smooth."""

import math
from itertools import pairwise
from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.boxes.bounds import UNRESOLVED, Bounder, Bounds
from bayesref.posterior.boxes.frame import Frame, grid
from bayesref.symbolic.algebra import Array

MAX_CELLS: Final = 80_000
"""How many may be bounded, for one parameter and no rows of data: see `_budget`."""

MOST_LEFT_OUT: Final = 1e-4

_FINEST: Final = 2e-14
_ROUND: Final = 1_500


def log_volumes(cells: Array) -> Array:
    return np.asarray(np.log(cells[:, 1] - cells[:, 0]).sum(axis=1))


def first_cells(box: Array) -> Array:
    """The box in cells that widen with their distance from the origin."""
    sizes = np.concatenate([[0, 1, 2], 4.0 ** np.arange(1, 30)])
    lines = [
        sorted(
            {
                low,
                high,
                *(x for x in (*sizes, *-sizes) if 0.9 * low < x < 0.9 * high and low < x < high),
            }
        )
        for low, high in box.T
    ]
    spans = [np.array(list(pairwise(line))) for line in lines]
    return np.stack([grid([span[:, end] for span in spans]) for end in (0, 1)], axis=1)


def halved(cells: Array, axis: int) -> Array:
    """The lower halves and the upper, along a new first axis."""
    halves = np.array([cells, cells])
    halves[0, ..., 1, axis] = halves[1, ..., 0, axis] = cells[..., axis].mean(axis=-1)
    return halves


class Partition(NamedTuple):
    cells: Array
    """The smooth cells whose mass is not negligible."""
    bounds: Bounds
    log_dropped: float
    """The log of a bound on the mass of all other cells."""


def _budget(frame: Frame) -> float:
    return max(MAX_CELLS * frame.size**2 / (1 + frame.problem.rows / 100), 30_000)


def _work(roughness: Array) -> Array:
    """About the log of the number of cells that are still needed."""
    return np.where(roughness <= 1, roughness / 2, 1 + np.log(np.fmin(roughness, 1e300)))


class _BranchAndBound:
    """Splits cells until each is smooth, or has a bound that is `depth` below the best cell's.

    Cells are compared by their log mass if `by_mass`, and otherwise by the function's value.
    """

    def __init__(
        self, frame: Frame, bounder: Bounder, depth: float, effort: float, *, by_mass: bool
    ) -> None:
        self._frame, self._bounder, self._depth, self._by_mass = frame, bounder, depth, by_mass
        self._best = -math.inf
        self._left = _budget(frame) * effort
        self._may_stop_short = by_mass and effort >= 1
        self._random = np.random.default_rng(0)

    def _scale(self, cells: Array) -> Array:
        return log_volumes(cells) if self._by_mass else np.zeros(len(cells))

    def _bounded(self, cells: Array) -> Array:
        self._left -= len(cells)
        scale = self._scale(cells)
        found = self._bounder(cells, self._best - self._depth - scale)
        reached = found.typical + scale if self._by_mass else found.central
        self._best = max(self._best, float(np.nanmax(np.fmin(reached, 1e300))))
        return np.array(found)

    def _margins(self, cells: Array, bounds: Array) -> Array:
        margins = bounds[0] + self._scale(cells) - (self._best - self._depth)
        return np.where(bounds[0] == -np.inf, -np.inf, margins)

    def _rough_axes(self, cells: Array, roughness: Array) -> Array:
        """The axes worth splitting. A nearly flat cell may be rough along only one of them."""
        size = self._frame.size
        is_rough = np.ones((size, len(cells)), dtype=bool)
        if (quiet := (roughness >= UNRESOLVED) & (roughness < 3 * UNRESOLVED)).any():
            along = np.eye(size, dtype=bool)[:, None, None]
            lines = np.where(along, cells[quiet], cells[quiet].mean(axis=1, keepdims=True))
            found = self._bounder(lines.reshape(-1, 2, size), -np.inf).roughness.reshape(size, -1)
            is_rough[:, quiet] = ~(found < np.minimum(1, found.max(axis=0)))
        return is_rough

    def _split(self, cells: Array, roughness: Array) -> tuple[Array, Array]:
        """Each cell in two, along the axis that leaves the least work for its halves."""
        size, count = self._frame.size, len(cells)
        trials = np.array([halved(cells, axis) for axis in range(size)])
        flat = trials.reshape(-1, 2, size)
        bounds = self._bounded(flat)
        margins = self._margins(flat, bounds)
        work = np.where(margins > 0, _work(bounds[3]), 0).reshape(size, 2, count).mean(axis=1)
        is_rough = self._rough_axes(cells, roughness)
        work = np.where(is_rough, work, np.inf)
        # Where no split improves the bounds yet, an axis is chosen at random.
        stuck = work.min(axis=0) > _work(roughness) - 0.05
        by_chance = (is_rough * self._random.random(is_rough.shape)).argmax(axis=0)
        best = np.where(stuck, by_chance, work.argmin(axis=0))
        chosen = np.arange(len(flat)).reshape(size, 2, count)[best, :, np.arange(count)].ravel()
        return flat[chosen], bounds[:, chosen]

    def _partial(self, cells: Array, bounds: Array, dropped: float) -> Partition:
        """With the budget spent, what is still rough counts as an error, if it is small."""
        masses, rough = bounds[0] + log_volumes(cells), ~(bounds[3] <= 1)
        kept = ~rough & (masses > np.logaddexp.reduce(masses[rough]) - math.log(len(cells)))
        dropped = float(np.logaddexp.reduce(masses[~kept], initial=dropped))
        if not (self._may_stop_short and dropped < self._best + math.log(MOST_LEFT_OUT)):
            raise UndecidedError(
                "the search could not rule out mass elsewhere; the posterior may be improper, or"
                " lie or have a kink along a thin curve: try proper or narrower priors, or other"
                " parameters"
            )
        return Partition(cells[kept], Bounds(*bounds[:, kept]), dropped)

    def run(self, box: Array) -> Partition:
        cells = first_cells(box)
        bounds, dropped = self._bounded(cells), -math.inf
        by_height = False
        while True:
            margins = self._margins(cells, bounds)
            # What doubles cannot split is given up, and its bound counts as an error.
            finest = _FINEST * (1 + abs(cells).max(axis=1))
            lost = (cells[:, 1] - cells[:, 0] < finest).any(axis=1)
            if not self._by_mass and (lost & (margins > 0)).any():
                raise UndecidedError("the density may have a pole, or a peak too sharp for doubles")
            dead = lost | ~(margins > 0)
            dropped = np.logaddexp.reduce(
                bounds[0, dead] + log_volumes(cells[dead]), initial=dropped
            )
            cells, bounds, margins = cells[~dead], bounds[:, ~dead], margins[~dead]
            rough = np.flatnonzero(~(bounds[3] <= 1))
            if not len(rough):
                return Partition(cells, Bounds(*bounds), float(dropped))
            # A search that is mostly done may go on for as long again.
            is_near_end = self._may_stop_short and 3 * len(rough) < len(cells)
            if self._left < -_budget(self._frame) * is_near_end:
                return self._partial(cells, bounds, float(dropped))
            # Alternate between the highest cells, which raise the threshold for dropping others,
            # and those whose mass may be the largest.
            merit = bounds[2] if (by_height := not by_height) else margins
            chosen = rough[
                np.argsort(-merit[rough], kind="stable")[: min(_ROUND, 16 + len(rough) // 2)]
            ]
            halves, their_bounds = self._split(cells[chosen], bounds[3, chosen])
            cells = np.concatenate([np.delete(cells, chosen, axis=0), halves])
            bounds = np.concatenate([np.delete(bounds, chosen, axis=1), their_bounds], axis=1)


def log_mass_at_edge(frame: Frame, bounder: Bounder, box: Array, cells: Array) -> float:
    """The log mass in one more unit beyond each face, were the density constant across it."""
    masses = [np.array([-np.inf])]
    for end, axis in np.ndindex(box.shape):
        if len(faces := cells[cells[:, end, axis] == box[end, axis]]):
            faces[:, 0, axis], faces[:, 1, axis] = 0, frame.units[axis]
            volumes = log_volumes(faces)
            faces[:, :, axis] = box[end, axis]
            masses.append(bounder(faces, -np.inf).high + volumes)
    return float(np.logaddexp.reduce(np.concatenate(masses)))


def partition(
    frame: Frame,
    bounder: Bounder,
    box: Array,
    depth: float,
    effort: float = 1,
    *,
    by_mass: bool = True,
) -> Partition:
    with np.errstate(all="ignore"):
        found = _BranchAndBound(frame, bounder, depth, effort, by_mass=by_mass).run(box)
    if not len(found.cells):
        raise UndecidedError("the density underflows, or is zero, wherever it was tried")
    return found
