"""The highest points of a formula, inside the support or at its ends."""

from contextlib import suppress
from typing import Final

import numpy as np
from flint import arb, ctx

from bayesref.errors import UndecidedError
from bayesref.integration.engine import Coordinate, Mode, highest
from bayesref.numerics.exact import INF
from bayesref.posterior.boxes.frame import SDS_PER_UNIT, Frame
from bayesref.posterior.boxes.maximising import Function, Maximum, maximise, within
from bayesref.posterior.boxes.partition import Partition
from bayesref.posterior.boxes.tail_slices import TailSlices
from bayesref.symbolic.algebra import Array, Term
from bayesref.symbolic.fields import BALLS

_MOST_CELLS: Final = 1_500
_MOST_STARTS: Final = 12
_MOST_STEPS: Final = 25


def highest_cells(partition: Partition) -> Array:
    """The cells that are higher at their centres than any that they touch, highest first."""
    ranked = np.argsort(-partition.bounds.central, kind="stable")[:_MOST_CELLS]
    cells = partition.cells[ranked]
    overlaps = (cells[:, None, 0] <= cells[None, :, 1]).all(axis=2)
    return np.asarray(cells[~np.tril(overlaps & overlaps.T, -1).any(axis=1)][:_MOST_STARTS])


def maxima(tails: TailSlices, term: Term, starts: list[Array]) -> list[Mode]:
    """The highest of the maxima uphill of `starts`, which are in the frame of `tails`."""
    frame = tails.frame
    height = within(lambda places: frame.at([term], places)[0], 3 * tails.distances)
    peaks = [maximise(height, start, np.eye(frame.size) / SDS_PER_UNIT) for start in starts]
    best = max(peak.height for peak in peaks)
    distinct: list[Maximum] = []
    for peak in sorted(peaks, key=lambda peak: -peak.height):
        # Two peaks are one if there is no dip between them.
        middles = np.array([(peak.place + other.place) / 2 for other in distinct]).reshape(
            -1, frame.size
        )
        if (
            peak.height > best - _height_noise(best)
            and (height(middles) < best - _height_noise(best)).all()
        ):
            distinct.append(peak)
    distinct.sort(key=lambda peak: tuple(peak.place))
    return highest([_maximum(tails, term, height, peak, {}) for peak in distinct])


def pole(tails: TailSlices, term: Term, sides: Array) -> Mode:
    """The pole at these ends of some axes. The others are where the term is greatest near it."""
    frame = tails.frame
    height = within(lambda places: frame.at([term], places)[0], 3 * tails.distances)
    basis = np.eye(frame.size)[:, sides == 0] / SDS_PER_UNIT
    fixed = {int(axis): int(sides[axis] > 0) for axis in np.flatnonzero(sides)}
    peaks = [maximise(height, sides * far * tails.distances, basis) for far in (2, 2.5)]
    point: list[Coordinate] = [arb.nan()] * frame.size
    # Where the pole's order depends on the others, they drift on as it is approached.
    has_limit = (abs(peaks[0].place - peaks[1].place)[sides == 0] < 1e-3).all()
    with suppress(UndecidedError):
        if has_limit and np.isfinite(peaks[0].height):
            point = _maximum(tails, term, height, peaks[0], fixed).point
    for axis in np.flatnonzero(sides):
        point[axis] = frame.supports[axis][int(sides[axis] > 0)]
    return Mode(point, INF)


def _height_noise(height: float) -> float:
    return 1e-7 + 1e-13 * abs(height)


def _maximum(
    tails: TailSlices, term: Term, height: Function, peak: Maximum, at_ends: dict[int, int]
) -> Mode:
    """A peak refined in Arb, and moved to an end of the support where the term is as high there.

    `at_ends` has the axes that are known to be at an end: 0 for the lower, 1 for the upper.
    """
    frame, ends = tails.frame, dict(at_ends)
    place = peak.place
    for axis in (axis for axis in range(frame.size) if axis not in at_ends):
        moved = np.array([place, place])
        moved[:, axis] = 3 * tails.distances[axis] * np.array([-1, 1])
        if (rivals := height(moved) >= peak.height - _height_noise(peak.height)).any():
            ends[axis] = int(rivals.argmax())
            place = moved[ends[axis]]
    if ends:
        basis = np.delete(np.eye(frame.size), list(ends), axis=1) / SDS_PER_UNIT
        peak = maximise(height, place, basis)
    top = _refined(frame, term, peak)
    point: list[Coordinate] = list(frame.at(frame.points, top[None], BALLS)[:, 0])
    nearer = top.copy()
    for axis, side in ends.items():
        point[axis], nearer[axis] = frame.supports[axis][side], top[axis] * 0.75
    level, before = frame.at(
        [term], np.array([[x.mid() for x in at] for at in (top, nearer)]), BALLS
    )[0]
    if level - before > 1e-3:
        if not (at_ends or frame.problem.is_black_box):
            raise UndecidedError("the density still rises at extreme values of the parameters")
        return Mode(point, INF)
    blur = sum(
        float(x.rad()) / (abs(row).sum() or 1) for x, row in zip(top, peak.basis, strict=True)
    )
    return Mode(point, level + arb(0, abs(level - before).upper() + blur**2))


def _refined(frame: Frame, term: Term, peak: Maximum) -> Array:
    """Newton's steps in Arb. In the peak's basis the second derivatives are about −1 already."""
    place, size = BALLS.array(peak.place), peak.basis.shape[1]
    if not size:
        return place
    step = (
        2.0 ** (-ctx.prec // 3)
        if frame.problem.is_precise
        else 1e-4 * (1 + abs(peak.height)) ** 0.33
    )
    basis = BALLS.array(peak.basis)
    stencil = np.concatenate([basis.T * (k * step) for k in (1, -1, 2, -2)])
    sizes = [np.inf]
    for _ in range(_MOST_STEPS if frame.problem.rows < 10_000 else 2):
        values = frame.at([term], place + stencil, BALLS)[0].reshape(4, size)
        slopes, coarse = (values[0] - values[1]) / (2 * step), (values[2] - values[3]) / (4 * step)
        place = np.array([x.mid() for x in place + basis @ slopes])
        sizes.append(max(float(x.abs_upper()) for x in (*slopes, *(slopes - coarse))))
        if not sizes[-1] < sizes[-2] / 2:
            break
    if not sizes[-1] < 1e-4:
        raise UndecidedError("the highest point is too flat, or too sharp, to be placed")
    return place + [arb(0, 4 * sizes[-1] * row.sum()) for row in abs(peak.basis)]
