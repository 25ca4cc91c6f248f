"""A smooth map from standard coordinates, in which the density is close to a standard normal.

It only decides where the nodes go: any such map gives the same integral. Each skewed parameter,
such as the log of a scale, has an axis of its own, and the centres and widths of the later
parameters follow it, which straightens a funnel or a bent ridge.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from bayesref.posterior.multilevel.axis_maps import AxisMap
from bayesref.posterior.multilevel.formulas import Flags, Floats, Indices, triangle
from bayesref.posterior.multilevel.modes import LogDensity, Mode, maximise

_DEEPEST: Final = 25.0
"""How far the log density falls within the range that a map is fitted on."""
_DISTANCES: Final = 3 * np.sinh(0.3 * np.arange(1, 19))
_LEAST_SKEWED_SD: Final = 0.05
_MOST_SKEWED: Final = 4
_MOST_CORRELATION: Final = 0.4
"""Of two parameters that need not follow each other."""


def _basis(z: Floats, u: Floats) -> Floats:
    return np.column_stack([u, np.polynomial.chebyshev.chebvander(np.tanh(z / 6), 7)])


@dataclass(frozen=True)
class Transport:
    centre: Floats
    frame: Floats
    """From whitened coordinates, of which the first are the skewed parameters' own."""
    axis_maps: tuple[AxisMap, ...]
    regressions: tuple[Floats, ...]
    """For each skewed axis, the regression on it of the later axes' offsets and log widths."""
    rotation: Floats
    """Of the axes that are not skewed."""
    least_sd: float = 1.0
    """Below 1 if the map spans several modes: the least sd of any, in standard coordinates."""

    def _follow(self, k: int, z: Floats, u: Floats, offsets: Floats, log_widths: Floats) -> None:
        if self.regressions[k].any():
            more, wider = np.split(_basis(z, u) @ self.regressions[k], 2, axis=1)
            offsets[:, k + 1 :] += more
            log_widths[:, k + 1 :] += wider.clip(-60, 60)

    def __call__(self, z: Floats) -> tuple[Floats, Floats]:
        """The points, a row each, and the logs of the Jacobian."""
        u, slopes, offsets, log_widths = np.zeros((4, *z.shape))
        for k, axis_map in enumerate(self.axis_maps):
            u[:, k], slopes[:, k] = axis_map(z[:, k])
        for k in range(count := len(self.regressions)):
            self._follow(k, z[:, k], u[:, k], offsets, log_widths)
        u[:, count:] = u[:, count:] @ self.rotation.T
        points = self.centre + (offsets + np.exp(log_widths) * u) @ self.frame.T
        return points, (np.log(slopes) + log_widths).sum(1) + np.linalg.slogdet(self.frame)[1]

    def whitened(self, points: Floats) -> Floats:
        """The inverse of the map's linear part alone."""
        return np.asarray((points - self.centre) @ np.linalg.inv(self.frame).T)

    def inverse(self, points: Floats) -> Floats:
        whitened = self.whitened(points)
        z, offsets, log_widths = np.zeros((3, *points.shape))
        for k in range(count := len(self.regressions)):
            u = (whitened[:, k] - offsets[:, k]) / np.exp(log_widths[:, k])
            z[:, k] = self.axis_maps[k].inverse(u)
            self._follow(k, z[:, k], u, offsets, log_widths)
        rest = ((whitened - offsets) / np.exp(log_widths))[:, count:] @ self.rotation
        for k, u in enumerate(rest.T, count):
            z[:, k] = self.axis_maps[k].inverse(u)
        return np.asarray(z)

    def rotated(self, f: LogDensity, rotation: Floats) -> Self:
        """With other axes for the parameters that are not skewed, and maps refitted to them."""
        if self.least_sd < 1:
            return replace(self, rotation=rotation)
        count, size = len(self.regressions), len(self.centre)
        axis_maps = self.axis_maps[:count]
        plain = replace(
            self, rotation=rotation, axis_maps=(*axis_maps, *[AxisMap.none()] * (size - count))
        )
        offsets = np.r_[0, _DISTANCES, -_DISTANCES]
        z = np.eye(size)[count:, None] * offsets[:, None]
        profiles = f(plain(z.reshape(len(z) * len(offsets), size))[0]).reshape(-1, len(offsets))
        fitted = (AxisMap.fitted(offsets, logs, closely=size <= 2) for logs in profiles)
        return replace(plain, axis_maps=(*axis_maps, *fitted))

    @classmethod
    def spanning(cls, modes: Sequence[Mode]) -> Self:
        """A linear map under which an even mixture of the modes has the standard moments."""
        points = np.array([mode.point for mode in modes])
        centre, size = points.mean(0), points.shape[1]
        spreads = np.vstack([points - centre, *(mode.frame.T for mode in modes)])
        frame = triangle(spreads).T / np.sqrt(len(modes))
        sds = np.linalg.svd([np.linalg.solve(frame, m.frame) for m in modes], compute_uv=False)
        least_sd = min(float(sds.min()), 0.9)
        return cls(centre, frame, (AxisMap.none(),) * size, (), np.eye(size), least_sd)

    @classmethod
    def fitted(cls, f: LogDensity, mode: Mode, is_bounded: Flags) -> Self:
        """About one mode: a Cholesky factor, then a map fitted to the profile along each axis."""
        size, skewed = len(mode.point), _skewed_axes(f, mode, is_bounded)
        order = np.r_[skewed, np.setdiff1d(np.arange(size), skewed)]
        root = triangle(mode.frame[order].T).T
        is_apart = (
            size == 2 and len(skewed) > 0 and abs(root[1, 0]) < _MOST_CORRELATION * abs(root[1, 1])
        )
        if is_apart:
            root[1, 0] = 0
        frame = (root * np.sign(np.diag(root)))[np.argsort(order)]
        axis_maps, regressions = [], []
        for k in range(len(skewed)):
            later = frame[:, size if is_apart else k + 1 :]
            offsets, logs, followed = _profile(f, mode, frame[:, k], later)
            axis_maps.append(axis_map := AxisMap.fitted(offsets, logs, closely=True))
            kept = logs > logs.max() - 1.5 * _DEEPEST
            z = axis_map.inverse(offsets[kept])
            weights = np.exp(-(z[:, None] ** 2) / 16)
            # A small penalty keeps the fit tame where there are few points.
            penalty = 1e-3 * np.diag([0.1, 0, 1, 1, 2, 4, 8, 16, 32])
            basis = np.vstack([_basis(z, offsets[kept]) * weights, penalty])
            targets = np.pad(followed[kept] * weights, [(0, len(penalty)), (0, 0)])
            regressions.append(np.linalg.lstsq(basis, targets)[0])
        turn = np.eye(size - len(skewed))
        return cls(mode.point, frame, tuple(axis_maps), tuple(regressions), turn).rotated(f, turn)


def _skewed_axes(f: LogDensity, mode: Mode, is_bounded: Flags) -> Indices:
    """Bounded parameters that are not tightly known, with those furthest from normal first."""
    sds = np.linalg.norm(mode.frame, axis=1)
    candidates = np.flatnonzero(is_bounded & (sds > _LEAST_SKEWED_SD))
    moves = ((mode.frame / sds[:, None])[candidates] @ mode.frame.T)[:, None] * [[-3.0], [3.0]]
    with np.errstate(all="ignore"):
        oddness = abs(np.log(np.maximum(mode.height - f(mode.point + moves), 1e-3) / 4.5)).sum(1)
    return candidates[np.argsort(-oddness, kind="stable")][:_MOST_SKEWED]


def _profile(
    f: LogDensity, mode: Mode, direction: Floats, later: Floats
) -> tuple[Floats, Floats, Floats]:
    """Places along an axis, Laplace's log marginal, and the later axes' offsets and log widths."""
    if not later.shape[1]:
        distances = 3 * np.sinh(0.12 * np.arange(1, 40))
        line = np.r_[0, distances, -distances]
        return line, f(mode.point + line[:, None] * direction), np.zeros((len(line), 0))
    units = np.linalg.norm(later, axis=1, keepdims=True)
    units[units == 0] = 1
    whitening = np.linalg.pinv(later / units) / units.T
    offsets, logs, followed = [0.0], [mode.height], [np.zeros(2 * later.shape[1])]
    sides, points = np.array([-1.0, 1.0]), np.array([mode.point, mode.point])
    trends, frames = sides[:, None] * direction, np.array([later, later])
    for last, distance in zip(np.r_[0, _DISTANCES], _DISTANCES, strict=False):
        found = maximise(f, points + (distance - last) * trends, frames, closeness=0.3, most=12)
        is_open = np.array([each.is_settled for each in found])
        for side, each in zip(sides, found, strict=True):
            within = whitening @ each.frame
            shift = whitening @ (each.point - mode.point - side * distance * direction)
            if each.is_settled:
                offsets.append(side * distance)
                logs.append(each.height + np.linalg.slogdet(within)[1])
                followed.append(np.r_[shift, np.log(np.linalg.norm(within, axis=1))])
        is_open[is_open] = np.array(logs[len(logs) - is_open.sum() :]) > max(logs) - _DEEPEST
        moved = np.array([each.point for each in found])
        trends, frames = (moved - points) / (distance - last), np.array([m.frame for m in found])
        sides, points, trends, frames = (x[is_open] for x in (sides, moved, trends, frames))
        if not len(sides):
            break
    return np.array(offsets), np.array(logs), np.array(followed)
