"""Increasing maps of one standard coordinate, fitted so that a skewed density becomes normal.

They are entire functions, which keeps the trapezoid rule's error falling exponentially.
"""

from dataclasses import dataclass
from typing import Final, Self

import numpy as np
from scipy import special
from scipy.interpolate import CubicSpline
from scipy.optimize import nnls

from bayesref.posterior.multilevel.formulas import Floats, Indices

_GROWTH: Final = 1 / 3
_BUMPS: Final = np.arange(-7.0, 7.1, 1.4)
_BUMP_WIDTH: Final = 1.9
_DEEPEST: Final = 7.5
"""In standard deviations."""


def _shapes(z: Floats, count: int) -> tuple[Floats, Floats]:
    """A line, an exponential for each tail, and then smooth steps; and their slopes."""
    up, down = np.exp(_GROWTH * z), np.exp(-_GROWTH * z)
    values, slopes = [z, (up - 1) / _GROWTH, (1 - down) / _GROWTH], [np.ones_like(z), up, down]
    for centre in _BUMPS[: count - 3]:
        x = (z - centre) / _BUMP_WIDTH
        values.append(_BUMP_WIDTH * (special.ndtr(x) - special.ndtr(-centre / _BUMP_WIDTH)))
        slopes.append(np.exp(-x * x / 2) / np.sqrt(2 * np.pi))
    return np.array(values), np.array(slopes)


@dataclass(frozen=True)
class AxisMap:
    origin: float
    weights: Floats
    """Of the first few `_shapes`. None is negative."""

    @classmethod
    def none(cls) -> Self:
        return cls(0.0, np.array([1.0, 0, 0]))

    def __call__(self, z: Floats) -> tuple[Floats, Floats]:
        """The values and the slopes."""
        places: Indices | slice = slice(None)
        # A grid repeats each coordinate many times.
        if len(z) > 500 and len(np.unique(z[:500])) < 200:
            z, places = np.unique(z, return_inverse=True)
        values, slopes = self.weights @ np.array(_shapes(z, len(self.weights)))
        return self.origin + values[places], slopes[places]

    def inverse(self, u: Floats) -> Floats:
        table = np.sinh(np.linspace(-6.5, 6.5, 1301))
        z = np.interp(u, self(table)[0], table)
        for _ in range(2):
            values, slopes = self(z)
            z = z + np.clip((u - values) / slopes, -0.5, 0.5)
        return z

    @classmethod
    def fitted(cls, offsets: Floats, logs: Floats, *, closely: bool) -> Self:
        """To the normal scores of a log density that is known at some points about its peak."""
        order = np.argsort(offsets)
        offsets, logs = offsets[order], np.nan_to_num(logs[order], nan=-np.inf, neginf=-1e300)
        depths = logs.max() - logs
        inside = np.flatnonzero(depths < _DEEPEST**2 / 2)
        kept = slice(max(inside[0] - 1, 0), inside[-1] + 2)
        if len(offsets[kept]) < 3:
            return cls.none()
        # In these coordinates a profile is gentle, and a sharp fall does not make the spline ring.
        x, heights = np.arcsinh(offsets[kept] / 3), np.arcsinh(depths[kept].clip(0, 1e4) / 8)
        fine = np.linspace(x[0], x[-1], 801)
        masses = np.exp(-8 * np.sinh(CubicSpline(x, heights)(fine).clip(-0.1, 5))) * np.cosh(fine)
        below, above = ((m.cumsum() - m / 2) / m.sum() for m in (masses, masses[::-1]))
        scores = np.where(below < 0.5, special.ndtri(below), -special.ndtri(above[::-1]))
        # The mass beyond the last point is missing, which spoils the scores next to it.
        is_sound = masses > 10 * np.where(scores < 0, masses[0], masses[-1])
        low, high = scores[is_sound][[0, -1]].clip(-6.5, 6.5) if is_sound.any() else (0, 0)
        z = np.linspace(min(low, -2), max(high, 2), 60)
        u = 3 * np.sinh(np.interp(z, scores, fine))
        slopes, origin = np.gradient(u, z), float(np.interp(0, z, u))
        if not (slopes > 0).all():
            return cls.none()
        count, weights = 3 + closely * len(_BUMPS), np.exp(-(z**2) / 16)
        values, rises = (each.T * (weights / slopes)[:, None] for each in _shapes(z, count))
        # Errors in the slopes add up, and would misplace a sharp fall in a tail.
        basis = np.vstack([rises, closely * values])
        targets = np.r_[weights, closely * (u - origin) * weights / slopes]
        # Past the last step the slope must not die away.
        least = np.eye(count)[0] * slopes.min() / 2
        return cls(origin, least + nnls(basis, targets - basis @ least, maxiter=1000)[0])
