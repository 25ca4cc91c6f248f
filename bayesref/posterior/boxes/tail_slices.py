"""Estimates of how an integral's mass falls off far along each axis, and so of where to stop.

A slice holds one parameter at an extreme value, and integrates over the others by Laplace's method.
Three successive slices give the rate at which the mass falls. A local search may miss a thin ridge,
so for a formula they only propose a box, whose outside `exterior` then bounds.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.integration.problem import Problem
from bayesref.numerics.exact import Infinity
from bayesref.posterior.boxes.frame import SDS_PER_UNIT, Frame, grid
from bayesref.posterior.boxes.maximising import Function, maximise, within
from bayesref.symbolic.algebra import Array

_SPACING: Final = 4
"""Between slices, in powers of e. The rates below are changes in log mass for each such power."""
_SURELY_FALLING: Final = -3e-4
_STEEP: Final = -100
_LIGHT: Final = -20
_LEVEL: Final = -5e-5
_FARTHEST_FIRST: Final = 150
_FARTHEST_GROWING: Final = 340
"""In powers of e. Beyond it a square overflows a double."""
_FARTHEST_SHRINKING: Final = 1e5


def reach(problem: Problem) -> float:
    """How many powers of e from the mode the first slices are taken, at least."""
    return min(21 + 1.4 * problem.spread, 140)


class Slices(NamedTuple):
    """The log mass per unit of u at three places far along one axis."""

    axis: int
    side: int
    distances: Array
    log_masses: Array
    limit: float = math.inf
    """How far out the function can be computed."""

    def plus(self, log_sizes: Array) -> "Slices":
        return self._replace(log_masses=self.log_masses + log_sizes)

    @property
    def rates(self) -> Array:
        with np.errstate(invalid="ignore"):
            return (
                np.where(self.log_masses[1:] > -np.inf, np.diff(self.log_masses), -np.inf)
                / _SPACING
            )

    @property
    def falls(self) -> bool:
        return bool(self.rates.max() < _SURELY_FALLING or self.rates[1] < _STEEP)

    def log_mass_beyond(self, distance: float) -> float:
        """Per unit along the axis, from this many powers of e past the first slice.

        A rate r may slacken, as under 1/(x·log²x). With 1/r growing at a steady slope g, the mass
        is f·(1 + g·r·distance)^(1 − 1/g)/(r·(1 − g)). The estimate is four times that.
        """
        first, second = -self.rates
        rate = min(first, second) if first > 0 else second
        if not np.isfinite(rate):
            return -math.inf
        slope = 1.25 * (1 / second - 1 / first) / _SPACING if first > second else 0
        if slope >= 1:
            return math.inf
        slope = max(slope, 1e-12)
        fall = (1 / slope - 1) * math.log1p(slope * rate * distance)
        return float(self.log_masses.max() - fall - math.log(rate * (1 - slope) / 4))

    @property
    def is_clear(self) -> bool:
        """Whether the mass either falls, or rises or stays level at a steady rate."""
        first, second = self.rates
        return self.falls or bool(min(first, second) > _LEVEL and abs(first - second) < 0.01)

    @property
    def diverges(self) -> bool:
        if not self.is_clear:
            raise UndecidedError("it is not clear whether the integral converges far out")
        return not self.falls


class TailSlices:
    """Slices far along each axis of a frame that has no shear."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        scales, far = np.diag(frame.matrix), reach(frame.problem)
        log_sizes = np.where(frame.whole, np.log(2 / np.minimum(scales, 2)), abs(frame.centre))
        self.distances = np.minimum(far + log_sizes, _FARTHEST_FIRST) * frame.units

    def places(self, axis: int, side: int, distances: Array) -> Array:
        return np.outer(side * distances, np.arange(self.frame.size) == axis)

    def slices(self, function: Function) -> list[Slices]:
        limited = within(function, np.minimum(4 * self.distances, self._farthest(1) * 2))
        near = [self._slices(limited, k, side) for k in range(self.frame.size) for side in (-1, 1)]
        if not self.frame.problem.is_black_box:
            return near
        return [each for one in near for each in self._followed(function, one)]

    def _followed(self, function: Function, near: Slices) -> list[Slices]:
        """A black box's power tail may overflow farther out, or give way to a heavier one."""
        axis, side = near.axis, near.side
        if not near.rates.min() > _LIGHT:
            return [near]
        farthest, unit = (
            min(self._farthest(side)[axis], 700 * self.frame.units[axis]),
            self.frame.units[axis],
        )
        distances = np.arange(near.distances[-1], farthest, _SPACING * unit)
        is_finite = np.isfinite(function(self.places(axis, side, distances)))
        if not is_finite.all():
            distances = distances[: is_finite.argmin()]
            near = near._replace(limit=distances[-1] if len(distances) else near.distances[0])
        if len(distances) < 4 or not isinstance(self.frame.supports[axis][side > 0], Infinity):
            return [near]
        limits = np.maximum(self._farthest(1), self._farthest(-1))
        far = self._slices_at(within(function, limits), axis, side, distances[-4:-1])
        # With other parameters, the searches may lose so distant a ridge.
        is_usable = far.is_clear or self.frame.size == 1
        return [near, far._replace(limit=near.limit)] if is_usable else [near]

    def _slices(self, function: Function, axis: int, side: int) -> Slices:
        steps = _SPACING * self.frame.units[axis] * np.arange(3)
        far = self._slices_at(function, axis, side, self.distances[axis] + steps)
        if far.is_clear or self.frame.problem.is_black_box:
            return far
        # So far out a funnel may be too thin for doubles, and nearer slices are extrapolated.
        # The partition still bounds the density all the way.
        near = self._slices_at(function, axis, side, 12 * self.frame.units[axis] + steps)
        if not near.falls or far.log_masses.max() > near.log_masses.min():
            return far
        gone = (far.distances - near.distances[0]) / self.frame.units[axis]
        return far._replace(log_masses=near.log_masses[0] + near.rates.max() * gone)

    def _slices_at(self, function: Function, axis: int, side: int, distances: Array) -> Slices:
        places = self.places(axis, side, distances)
        basis = np.delete(np.eye(self.frame.size), axis, axis=1) / SDS_PER_UNIT
        others = np.arange(self.frame.size) != axis
        peaks = [maximise(function, places[0], basis)]
        for place in places[1:]:
            peaks.append(maximise(function, np.where(others, peaks[-1].place, place), basis))
        # A later search may have found a better ridge, which the earlier slices must follow too.
        for k in (1, 0):
            if peaks[k + 1].log_mass > peaks[k].log_mass - _SPACING * 3:
                again = maximise(function, np.where(others, peaks[k + 1].place, places[k]), basis)
                peaks[k] = max(peaks[k], again, key=lambda peak: peak.height)
        return Slices(axis, side, distances, np.array([p.log_mass for p in peaks]))

    def _farthest(self, side: int) -> Array:
        grows = [isinstance(support[side > 0], Infinity) for support in self.frame.supports]
        farthest = np.where(grows, _FARTHEST_GROWING, _FARTHEST_SHRINKING) * self.frame.units
        return np.asarray(np.maximum(farthest, self.distances))

    def extent(self, slices: list[Slices], log_allowed: float) -> tuple[Array, float]:
        """How far to go down and up each axis, and the log of the mass that is then left out."""
        extent, left_out = np.array([self.distances, self.distances]), [-math.inf]
        for each in (each for each in slices if each.falls):
            unit, start = self.frame.units[each.axis], each.distances[0]
            room = max(min(self._farthest(each.side)[each.axis], each.limit) - start, 0) / unit
            for extra in (0, *np.geomspace(1e-5, 1, 100) * room):
                if (beyond := each.log_mass_beyond(extra) + math.log(unit)) < log_allowed:
                    break
            # What is negligible at a farther slice may not be so on the way there.
            place, gap = (int(each.side > 0), each.axis), (start - self.distances[each.axis]) / unit
            if extra or (gap and beyond - each.rates[0] * gap > log_allowed):
                needed = extra or min((log_allowed - beyond) / each.rates[0], 0)
                extent[place] = max(extent[place], start + needed * unit)
            left_out.append(beyond)
        return extent, float(np.logaddexp.reduce(left_out))

    def widened(self, extent: Array) -> Array:
        """How far an extent may be increased, where bounds need more room than the slices did."""
        farthest = np.array([self._farthest(-1), self._farthest(1)])
        return np.asarray(np.maximum(extent, np.minimum(extent + 150 * self.frame.units, farthest)))

    def box_in(self, other: Frame, extent: Array) -> Array:
        """The corners of a box in another frame that holds everything within the extent."""
        corners = grid(list((extent * [[-1], [1]]).T))
        places = np.array([other.inverse(self.frame.unbounded_at(corner)) for corner in corners])
        return np.array([places.min(axis=0), places.max(axis=0)])
