"""The shape of the posterior along one coordinate of a pass, and the rules that suit it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.censored.approximation import GaussianApproximation
from bayesref.posterior.multilevel.censored.conditionals import Frames
from bayesref.posterior.multilevel.censored.edges import RowEdge
from bayesref.posterior.multilevel.censored.rules import ChebyshevGrid, GaussRules, Warp
from bayesref.posterior.multilevel.censored.scales import NEGLIGIBLE
from bayesref.posterior.multilevel.formulas import Floats, Indices

_LARGEST_GRID = 1024
_BISECTIONS = 16
# Gauss–Hermite serves an axis whose log density is within this of a normal's at ±4 sd.
_SKEW = 3.0
# An edge that is narrower than this, in sds, gets a coordinate that widens it.
_THIN = 0.1
# Φ is negligible from this many widths past an edge, and 1 as many before it.
_DEPTH = 9.0
# Rules may agree by chance on a step that cuts off less than this. A larger one shows in many.
_FAINT = 1e-5


@dataclass(frozen=True)
class Axis:
    """Coordinate `number` of `frames`, which has a frame for each of the approximation's scales."""

    approximation: GaussianApproximation
    frames: Frames
    number: int

    def _log_profiles(self, points: Floats, scales: Indices) -> Floats:
        """Laplace's approximation to the log marginal density, less that at 0: a row a scale."""
        points = np.append(0, points)
        which = np.repeat(scales, len(points))
        frames = self.frames[which]
        along = np.resize(points, len(which))[:, None] * frames.axes[..., self.number]
        start = Frames(frames.origin + along, np.delete(frames.axes, self.number, axis=2))
        _, heights, log_volumes = self.approximation.conditionals[which].modes(start)
        logs = (heights + log_volumes * self._others_are_smooth).reshape(-1, len(points))
        return np.asarray(logs[:, 1:] - logs[:, :1])

    @cached_property
    def _others_are_smooth(self) -> bool:
        """Against a thin edge, the curvature at the mode is erratic and says nothing of volume."""
        slopes = self.approximation.conditionals.rows @ self.frames.axes[self.approximation.centre]
        return bool(np.abs(np.delete(slopes, self.number, axis=1)).max(initial=0) * _THIN < 1)

    def _log_profile(self, points: Floats) -> Floats:
        """The same at the central scale."""
        return self._log_profiles(points, np.array([self.approximation.centre])).ravel()

    @cached_property
    def _nearly_normal(self) -> bool:
        return bool(np.abs(self._log_profile(np.array([-4.0, 4.0])) + 8).max() < _SKEW)

    @cached_property
    def _ends(self) -> tuple[float, float]:
        return self._reach(-1), self._reach(1)

    def _reach(self, direction: int) -> float:
        """How far the density extends. It is log-concave, so it falls ever faster from there."""
        inside, outside = 0.0, 10.0 * direction
        while not self._negligible(outside):
            inside, outside = outside, 2 * outside
            if abs(outside) > 1e12:
                raise UndecidedError(
                    "the coefficients are spread too widely to integrate; narrow their priors"
                )
        for _ in range(0 if self._nearly_normal else _BISECTIONS):
            middle = (inside + outside) / 2
            inside, outside = (inside, middle) if self._negligible(middle) else (middle, outside)
        return outside

    def _negligible(self, point: float) -> bool:
        logs = self._log_profiles(np.array([point]), self.approximation.probe_nodes)
        return bool(logs.max() < -NEGLIGIBLE)

    def _edges(self, rows: Indices, scales: int | slice) -> tuple[Floats, Floats]:
        """Where each row's Φ is a half, and the width of its rise, which is negative for a fall."""
        conditionals, frames = self.approximation.conditionals[scales], self.frames[scales]
        slopes = conditionals.rows[rows] @ frames.axes
        own, others = slopes[..., self.number], np.delete(slopes, self.number, axis=-1)
        own = np.where(np.abs(own) < 1e-100, 1e-100, own)
        scores = conditionals.scores(frames.origin, rows)
        return -scores / own, np.sqrt(1 + (others**2).sum(-1)) / own

    @cached_property
    def _boundary_rows(self) -> list[int]:
        """On each side, the row whose thin edge ends the density, if there is one.

        The density is log-concave, so no sharp feature lies far inside that edge.
        """
        if self._nearly_normal:
            return []
        rows = np.arange(len(self.approximation.conditionals.rows))
        places, widths = self._edges(rows, self.approximation.centre)
        boundaries = []
        for side, end in zip((-1, 1), self._ends, strict=True):
            inward = -side * widths
            facing = (inward > 0) & (inward < _THIN) & (side * (places - end) < _DEPTH * inward)
            if facing.any():
                ends = np.where(facing, side * places + _DEPTH * inward, np.inf)
                boundaries.append(int(ends.argmin()))
        return boundaries

    @cached_property
    def _boundaries_by_scale(self) -> tuple[Floats, Floats]:
        places, widths = self._edges(np.array(self._boundary_rows, np.intp), slice(None))
        return places, np.abs(widths)

    @cached_property
    def grid(self) -> tuple[ChebyshevGrid, Floats]:
        """A grid that holds and resolves the marginal density, and the log profile on it."""
        places, widths = (
            each[self.approximation.centre].tolist() for each in self._boundaries_by_scale
        )
        warp, size = Warp(tuple(zip(places, widths, strict=True))), 128
        while True:
            grid = ChebyshevGrid(*self._ends, size, warp)
            if self._nearly_normal:
                return grid, -(grid.points**2) / 2
            logs = self._log_profile(grid.points)
            if size >= _LARGEST_GRID or grid.remainder(np.exp(logs)) < 1e-13:
                return grid, logs
            size *= 2

    @cached_property
    def unseen(self) -> float:
        """A share of the mass that all rules on this axis may miss, so that no difference shows it.

        Fitted rules trust the grid, and the boundaries to stand where they do at the central scale.
        """
        if self._nearly_normal:
            return min(
                sum(c.share for c in self.approximation.edges if self._steps_at(c)) / 8, _FAINT
            )
        (grid, logs), (places, widths) = self.grid, self._boundaries_by_scale
        density = np.exp(logs) / (np.exp(logs) @ grid.weights)
        centre = self.approximation.centre
        strayed = np.maximum(np.abs(places - places[centre]) - _DEPTH * widths[centre], 0).sum(1)
        return float(
            grid.remainder(density) + density.max() * strayed @ self.approximation.importance
        )

    def _steps_at(self, edge: RowEdge) -> bool:
        """Whether the edge lies across this axis, and is too thin for any rule to resolve."""
        slopes = np.abs(
            self.approximation.conditionals.rows[edge.row] @ self.frames.axes[edge.node]
        )
        return bool(slopes.argmax() == self.number and slopes.max() * _THIN > 1)

    def rules(self) -> GaussRules:
        if self._nearly_normal:
            return GaussRules.hermite()
        return GaussRules.fitted(self._log_profile, *self.grid)
