"""The moves by which draws are tested, and the terms that each gives.

A `Line` shifts each draw both ways along one direction. Its two acceptance probabilities serve
several tests, each with its own weight on where the move happens. A `Pooled` move changes many
coordinates at once, and so adds up a fault that is too faint to show in any one of them.

What is learnt from the draws about more than one coordinate is learnt from the other half of the
run. Otherwise a move would fit the noise, by enough to matter among a thousand parameters.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesref.draws.identities.averages import column_means
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.density import Density
from bayesref.draws.marginal import NORMAL_IQR, Floats, Integers
from bayesref.draws.weights import Weights
from bayesref.posterior.multilevel.joint import Parameter

_TUNING_DRAWS: Final = 2_000
# At most this many coordinates, scalars first, are regressed on or paired with the others.
_MOST_RELATED: Final = 1_200
_MOST_POOLED_VECTORS: Final = 6
_FARTHEST_SCORE: Final = 4.0
_LARGEST_STRETCH: Final = 0.5


class Ramp(NamedTuple):
    """A test function of a standardised coordinate z: level + clip(z, lower, upper)."""

    lower: float
    upper: float
    level: float

    def __call__(self, z: Floats) -> Floats:
        return np.asarray(z.clip(self.lower, self.upper) + self.level)

    @property
    def bound(self) -> float:
        return max(abs(self.lower + self.level), abs(self.upper + self.level))


CENTRE: Final = Ramp(0, 0, 1)
SPREAD: Final = Ramp(-1.5, 1.5, 0)
LOWER_TAIL: Final = Ramp(-2, -1, 1)
UPPER_TAIL: Final = Ramp(1, 2, -1)


class Line(NamedTuple):
    """Shifts of some coordinates, each on its own. The others stay where they are.

    If `with_others`, the others move by their regression on the shifted one. That is the direction
    in which a correlated posterior is widest.
    """

    columns: Integers
    with_others: bool = False


class Acceptances(NamedTuple):
    """Barker's probabilities for each draw and each coordinate of a `Line`.

    `z` is the standardised coordinate, and `half_step` is half the shift on that scale.
    """

    forward: Floats
    backward: Floats
    z: Floats
    half_step: Floats

    def terms(self, ramp: Ramp) -> Floats:
        """The weight is taken halfway, which a move and its reverse share."""
        return (
            ramp(self.z + self.half_step) * self.forward
            - ramp(self.z - self.half_step) * self.backward
        )


@dataclass(frozen=True, eq=False)
class Pooled:
    """x → centre + (x − centre)·exp(stretch) + shift, in some columns. Either of the two is 0."""

    subject: str
    columns: Integers
    stretch: float = 0.0
    shift: Floats | float = 0.0
    # The move was learnt from the first half of the draws, so only the second is tested.
    is_learnt: bool = False


def winsorised(terms: Floats) -> Floats:
    """Each column cut off at four times the size that 2% of its terms exceed."""
    some = abs(terms[:: 1 + len(terms) // 500])
    rank = int(0.98 * len(some))
    limit = 4 * np.partition(some, rank, axis=0)[rank]
    return terms.clip(-limit, limit)


class Moves:
    """Moves that suit some draws, all of which have a finite density."""

    def __init__(
        self, coordinates: Coordinates, density: Density, points: Floats, weights: Weights
    ) -> None:
        self._coordinates, self.points, self._weights = coordinates, points, weights
        self.is_continuous = np.array([p.states is None for p in coordinates.owners])
        self._half = len(points) // 2
        self._halves = slice(self._half), slice(self._half, None)
        self._typical = [self._typical_rows(half) for half in self._halves]
        typical = points[np.concatenate(self._typical)]
        low, self._median, high = np.quantile(typical, (0.25, 0.5, 0.75), axis=0)
        spread = np.where(high > low, (high - low) / NORMAL_IQR, typical.std(axis=0))
        least = np.where(self.is_continuous, 1e-12 * abs(self._median) + 1e-300, 0.5)
        self._scale = np.maximum(spread, least)
        with np.errstate(over="ignore"):
            self.z: Floats = ((points - self._median) / self._scale).clip(-1e50, 1e50)
            self._score = (density.gradient(points) * self._scale).clip(-1e100, 1e100)
        self._score *= self.is_continuous
        by_size = np.argsort([p.size for p in coordinates.owners], kind="stable")
        self.related: Integers = np.sort(by_size[:_MOST_RELATED])
        regressed = self.related[self.is_continuous[self.related]]
        self.regressed: Integers = regressed if len(regressed) > 1 else regressed[:0]

    def _typical_rows(self, half: slice) -> Integers:
        """A systematic sample by weight."""
        rows = np.arange(len(self.points))[half]
        totals = self._weights.times(np.ones(len(self.points)))[half].cumsum()
        count = min(len(rows), _TUNING_DRAWS)
        places = np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])
        return np.asarray(rows.take(places))

    @cached_property
    def _regressions(self) -> list[Floats]:
        """For each half, from the other: row i is the regression of every coordinate on the i-th.

        A remote draw is scaled down whole, which keeps any tight linear relation as it is.
        """
        found = []
        for rows in self._typical[::-1]:
            z = self.z[np.ix_(rows, self.regressed)]
            shrink = _FARTHEST_SCORE / abs(z).max(axis=1, keepdims=True, initial=_FARTHEST_SCORE)
            z = shrink * (z - (shrink * z).sum(axis=0) / shrink.sum())
            products = z.T @ z + 1e-100 * np.eye(z.shape[1])
            found.append(products / np.diag(products)[:, np.newaxis])
        return found

    @cached_property
    def _score_with_others(self) -> Floats:
        found: Floats = np.zeros_like(self._score)
        for half, slopes in zip(self._halves, self._regressions, strict=True):
            found[half, self.regressed] = self._score[half, self.regressed] @ slopes.T
        return found

    def score(self, line: Line) -> Floats:
        """The log density's slope along each of a line's directions, per standardised unit."""
        scores = self._score_with_others if line.with_others else self._score
        return np.asarray(scores[:, line.columns])

    def _step(self, score: Floats, largest: float) -> Floats:
        """A step size that changes the log density by about 1."""
        size = np.sqrt(column_means(winsorised(score) ** 2, self._weights))
        return 1 / np.maximum(size, 1 / largest)

    def along(self, line: Line, density: Density, here: Floats) -> Acceptances:
        """Shift one coordinate, or a vector's independent elements. `here` is the log density."""
        columns, points = line.columns, self.points
        owner, scale = self._coordinates.owners[columns[0]], self._scale[columns]
        step = self._step(self.score(line), 1.0)
        if owner.states is not None:
            step = np.maximum(np.rint(scale), 1) / scale
        shift = np.zeros_like(points if line.with_others else points[0])
        if line.with_others:
            place = np.searchsorted(self.regressed, columns[0])
            for half, slopes in zip(self._halves, self._regressions, strict=True):
                shift[half, self.regressed] = step * slopes[place] * self._scale[self.regressed]
        else:
            shift[columns] = step * scale if owner.states is None else np.rint(step * scale)

        def log(at: Floats) -> Floats:
            if len(columns) > 1:
                return density.log_by_element(at, owner)
            return density.log(at, None if line.with_others else owner)[:, np.newaxis]

        start = here[:, np.newaxis] if line.with_others else log(points)
        forward, backward = (
            _barker(log(moved) - start) * _is_allowed(owner, moved[:, columns])
            for moved in (points + shift, points - shift)
        )
        return Acceptances(forward, backward, self.z[:, columns], step / 2)

    def pooled(self) -> Iterator[Pooled]:
        """Stretches, whose limit is the trace of E (θ − c)∇log pᵀ = −I, and shifts."""
        every = np.flatnonzero(self.is_continuous)
        if len(every) < 2:
            return
        yield self._stretch("all parameters", every)
        precision = np.maximum(column_means(winsorised(self._score) ** 2, self._weights), 1)
        mean_score = winsorised(self._score[self._typical[0]]).mean(axis=0) / precision
        yield self._shift("all parameters", every, mean_score[every], is_learnt=True)
        vectors = (p for p in self._coordinates.columns if p.size > 1 and p.states is None)
        for vector in sorted(vectors, key=lambda p: -p.size)[:_MOST_POOLED_VECTORS]:
            columns = np.arange(self.points.shape[1])[self._coordinates.columns[vector]]
            yield self._shift(f"all of {vector.name}", columns, precision[columns] ** -0.5)
            if len(columns) < len(every):
                yield self._stretch(f"all of {vector.name}", columns)

    def _stretch(self, subject: str, columns: Integers) -> Pooled:
        trace = len(columns) + np.einsum("ij,ij->i", self.z[:, columns], self._score[:, columns])
        # A fault moves the trace by many of its sds, which must not shrink the step.
        stretch = self._step((trace - np.median(trace))[:, np.newaxis], _LARGEST_STRETCH)
        return Pooled(subject, columns, stretch=float(stretch[0]))

    def _shift(
        self, subject: str, columns: Integers, direction: Floats, *, is_learnt: bool = False
    ) -> Pooled:
        direction = direction / max(float(abs(direction).max()), 1e-100)
        step = self._step(self._score[:, columns] @ direction[:, np.newaxis], 1.0)
        shift = step * direction * self._scale[columns]
        return Pooled(subject, columns, shift=shift, is_learnt=is_learnt)

    @cached_property
    def _offsets(self) -> Floats:
        """Each draw's distance from the centre of the other half."""
        offsets = self.points.copy()
        for half, rows in zip(self._halves, self._typical[::-1], strict=True):
            typical = self.z[rows].clip(-_FARTHEST_SCORE, _FARTHEST_SCORE)
            offsets[half] -= self._median + self._scale * typical.mean(axis=0)
        return offsets

    def terms(self, move: Pooled, density: Density, here: Floats) -> Floats:
        """b − b⁻ for each draw."""
        rows = self._halves[1] if move.is_learnt else slice(None)
        found = np.zeros(len(here))
        for sign in (1, -1):
            moved = self.points[rows].copy()
            stretched = self._offsets[rows, move.columns] * np.expm1(sign * move.stretch)
            moved[:, move.columns] += stretched + sign * move.shift
            log_jacobian = sign * move.stretch * len(move.columns)
            found[rows] += sign * _barker(density.log(moved) + log_jacobian - here[rows])
        return found


def _barker(log_ratio: Floats) -> Floats:
    """Where the density is undefined, a move is refused."""
    return np.nan_to_num(special.expit(log_ratio), copy=False)


def _is_allowed(parameter: Parameter, moved: Floats) -> NDArray[np.bool_] | bool:
    states = parameter.states
    return True if states is None else (moved >= states[0]) & (moved <= states[-1])
