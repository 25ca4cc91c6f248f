"""Finding the modes of a log density, in any units, from its values alone."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.formulas import LOG_TWO_PI, Flags, Floats, Indices

LogDensity = Callable[[Floats], Floats]

_STEP: Final = 0.1
"""Of the finite differences, in standard deviations."""
_LENGTHS: Final = 4.0 ** np.array([-6, -4, -3, -2, -1, -0.5, 0, 0.5, 1, 2, 3, 5])
_MOST_STEPS: Final = 80
_SAME: Final = 1.5
"""A search that comes within this many standard deviations of a mode has found that mode."""
_PEAKS: Final = 6
"""From each sweep along an axis, that start a search."""


class Mode(NamedTuple):
    point: Floats
    height: float
    frame: Floats
    """A square root of the covariance of the normal that fits there."""
    is_settled: bool
    """Whether Newton's method converged there."""

    @property
    def log_volume(self) -> float:
        """What Laplace's approximation to the log mass adds to the height."""
        return float(np.linalg.slogdet(self.frame)[1] + len(self.point) * LOG_TWO_PI / 2)

    def distances(self, points: Floats) -> Floats:
        return np.asarray(
            np.linalg.norm((points - self.point) @ np.linalg.inv(self.frame).T, axis=-1)
        )


def _slope_and_curvature(
    f: Callable[[Floats], Floats], count: int, size: int
) -> tuple[Floats, Floats, Floats]:
    """By central differences. `f` takes offsets, with the axes (search, offset, coordinate)."""
    units, (i, j) = np.eye(size), np.triu_indices(size, 1)
    offsets = np.concatenate([units, units[i] + units[j]])
    stencil = _STEP * np.concatenate([np.zeros((1, size)), offsets, -offsets])
    values = f(np.broadcast_to(stencil, (count, *stencil.shape)))
    here, (ahead, behind) = values[:, :1], np.split(values[:, 1:], 2, axis=1)
    second_slopes = (2 * here - ahead - behind) / _STEP**2
    curvature = second_slopes[:, :size, None] * units
    curvature[:, i, j] = curvature[:, j, i] = (
        second_slopes[:, size:] - second_slopes[:, i] - second_slopes[:, j]
    ) / 2
    return here[:, 0], (ahead - behind)[:, :size] / (2 * _STEP), curvature


def maximise(
    f: LogDensity,
    starts: Floats,
    frames: Floats,
    known: tuple[Mode, ...] = (),
    closeness: float = 0.03,
    most: int = _MOST_STEPS,
) -> list[Mode]:
    """Newton's method from each start at once, each within the span of its frame's columns.

    The frame follows the curvature, so the differences are always taken at the density's own scale.
    A search that reaches a `known` mode is dropped.
    """
    points, frames = (
        starts.copy(),
        np.broadcast_to(frames, (len(starts), *frames.shape[-2:])).copy(),
    )
    heights, is_settled = np.full(len(points), -np.inf), np.zeros(len(points), bool)
    is_new, stalls = np.ones(len(points), bool), np.zeros(len(points), int)
    active: Indices = np.arange(len(points))

    def around(offsets: Floats) -> Floats:
        return f(points[active, None] + offsets @ frames[active].mT)

    with np.errstate(all="ignore"):
        for _ in range(most):
            here, slope, curvature = _slope_and_curvature(around, len(active), frames.shape[-1])
            is_finite = np.isfinite(curvature).all((1, 2))
            curvature[~is_finite], slope[~is_finite] = 100 * np.eye(frames.shape[-1]), 0
            second_slopes, axes = np.linalg.eigh(curvature)
            # Differences of huge values are mostly rounding.
            sizes = np.maximum(abs(second_slopes) / (1 + 1e-9 * abs(here[:, None])), 1e-3)
            steps = (
                axes
                @ ((slope[:, None] @ axes)[:, 0] / np.maximum(abs(second_slopes), 1e-3))[..., None]
            ).mT
            is_near = (abs(np.log(second_slopes)) < 0.7).all(1) & (
                np.linalg.norm(steps, axis=(1, 2)) < 1
            )
            lengths = np.ones(1) if is_near.all() else _LENGTHS
            trials = around(steps * lengths[:, None])
            is_better = trials.max(1) > here
            moves = steps[:, 0] * (lengths[trials.argmax(1)] * is_better)[:, None]
            points[active] += (frames[active] @ moves[..., None])[..., 0]
            frames[active] = frames[active] @ axes / np.sqrt(sizes.clip(1e-2, 1e8))[:, None]
            heights[active] = np.fmax(trials.max(1), here)
            is_short = np.linalg.norm(moves, axis=1) < closeness
            stalls[active] = np.where(heights[active] - here > 1e-3, 0, stalls[active] + 1)
            is_settled[active] = is_near & is_short
            for mode in known:
                is_new[active] &= mode.distances(points[active]) > _SAME
            is_open = is_new[active] & ~is_settled[active] & np.isfinite(heights[active])
            if not len(active := active[is_open & (stalls[active] < 12)]):
                break
    found = zip(points, heights.tolist(), frames, is_settled.tolist(), strict=True)
    return [Mode(*each) for each, new in zip(found, is_new, strict=True) if new]


def _scanned(f: LogDensity, is_bounded: Flags) -> tuple[Floats, Floats]:
    """A start, and each coordinate's width there, by trying steps of every size along each."""
    size = len(is_bounded)
    point, widths, height = np.zeros(size), np.ones(size), -np.inf

    def step(axis: int, lengths: Floats) -> float:
        nonlocal height
        moves = np.concatenate([[0], lengths, -lengths])
        values = f(point + moves[:, None] * np.eye(size)[axis])
        best = int(np.argmax(values > values.max() - 0.5)) if np.isfinite(values.max()) else 0
        is_level = np.minimum(*np.split(values[1:], 2)) > values[0] - 2 - 1e-9 * abs(values[0])
        widths[axis] = abs(moves[best]) / 4 or lengths[is_level].max(initial=lengths[0] / 4)
        point[axis], height = point[axis] + moves[best], values[best]
        return float(widths[axis])

    with np.errstate(invalid="ignore"):
        for sweep in range(20):
            before = height
            for axis in np.argsort(~is_bounded, kind="stable"):
                if is_bounded[axis]:
                    step(axis, np.geomspace(0.25, 128, 10))
                    widths[axis] = min(widths[axis], 1)
                else:
                    if sweep < 2 and not 0.01 < step(axis, np.geomspace(1e-3, 1e3, 3)) * 9 < 1e3:
                        step(axis, np.geomspace(1e-60, 1e60, 41))
                    step(axis, widths[axis] * 2.0 ** np.arange(-6, 11, 1.5))
            if not height - before > 10 + 1e-3 * abs(height):
                break
    return point, np.diag(widths)


def _other_starts(mode: Mode, is_bounded: Flags, count: int, *, only_bounded: bool) -> Floats:
    """Where a symmetry or a rival explanation of the data might put another mode, and at random."""
    point, size = mode.point, len(mode.point)
    starts, units = [], np.eye(size)
    for axis in range(size):
        moves = (-6, 6) if is_bounded[axis] else (-2 * point[axis],) * (not only_bounded)
        starts += [point + move * units[axis] for move in moves]
    for i, j in combinations(np.flatnonzero(~is_bounded), 2) if not only_bounded else ():
        starts.append(point + (point[j] - point[i]) * (units[i] - units[j]))
    random = np.random.default_rng(0)
    chosen = random.permutation(np.array(starts))[: count if only_bounded else 2 * count // 3]
    reach = np.geomspace(4, 150, count - len(chosen))[:, None]
    offsets = reach * random.standard_normal((len(reach), size)) @ mode.frame.T
    return np.concatenate([chosen, point + np.where(is_bounded, offsets.clip(-5, 5), offsets)])


def _swept_starts(f: LogDensity, mode: Mode, is_bounded: Flags, axis: int, count: int) -> Floats:
    """The highest other peaks along one axis, such as the aliases of a frequency.

    Steps grow with the distance from the mode. Between two bounds they are also even in the value.
    """
    width = 1 / np.linalg.norm(np.linalg.inv(mode.frame)[:, axis])
    centre, shares = mode.point[axis], (np.arange(count // 2) + 0.5) / (count // 2)
    near = 30 * width * np.sinh(6.5 * (2 * shares - 1))
    if is_bounded[axis]:
        x = np.r_[centre + near[abs(near) < 20], np.log(shares / (1 - shares))]
    else:
        x = centre + np.r_[near, 3 * centre * (2 * shares - 1) - centre]
    points = np.tile(mode.point, (len(x), 1))
    points[:, axis] = np.sort(x)
    logs = f(points)
    with np.errstate(invalid="ignore"):
        peaks = 1 + np.flatnonzero(logs[1:-1] - np.maximum(logs[:-2], logs[2:]) > 1e-6)
    peaks = peaks[abs(points[peaks, axis] - centre) > 3 * width]
    return np.asarray(points[peaks[np.argsort(-logs[peaks])[:_PEAKS]]])


def find_modes(
    f: LogDensity,
    is_bounded: Flags,
    starts: int,
    roughly: LogDensity | None = None,
    *,
    only_bounded: bool = False,
    swept: Sequence[int] = (),
    steps: int = 0,
) -> list[Mode]:
    """Distinct modes, and places where searches ended without one, by falling mass.

    `roughly` is a cheaper f, for finding a start. With `only_bounded`, f is known to have one mode
    for any values of the bounded parameters. Each `swept` axis is tried at about `steps` points.
    """
    if not len(is_bounded):
        return [Mode(np.zeros(0), float(f(np.zeros((1, 0)))[0]), np.zeros((0, 0)), True)]
    point, frame = _scanned(roughly or f, is_bounded)
    modes = maximise(f, point[None], frame)
    if not np.isfinite(modes[0].height):
        raise UndecidedError("no point was found at which the density can be computed in doubles")
    for _ in range(3 if starts else 0):
        best = modes[0]
        widths = np.linalg.norm(best.frame, axis=1)
        frame = best.frame if best.is_settled else np.diag(np.where(is_bounded, 0.3, widths))
        known = tuple(mode for mode in modes if mode.is_settled)
        centre = best._replace(frame=frame)
        others = _other_starts(centre, is_bounded, starts, only_bounded=only_bounded)
        peaks = [_swept_starts(roughly or f, centre, is_bounded, axis, steps) for axis in swept]
        others = np.concatenate([others, *peaks])
        for mode in sorted(maximise(f, others, frame, known), key=lambda mode: -mode.height):
            is_usable = np.isfinite(mode.height + mode.log_volume)
            if is_usable and all(m.distances(mode.point) > _SAME for m in modes if m.is_settled):
                modes.append(mode)
        # A search that did not settle has no reliable width, so it leads only if it is the highest.
        top = max(mode.height for mode in modes)
        modes.sort(key=lambda m: (not m.is_settled and m.height < top, -m.height - m.log_volume))
        if modes[0] is best:
            break
    return modes
