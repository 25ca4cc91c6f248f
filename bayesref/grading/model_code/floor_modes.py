"""Looking for a mode that a floor adds to the code's posterior.

A floor caps what one density can cost. The code may then gain by giving up an outlying row, a
prior that conflicts with the data, or a whole product of rows, and fitting the rest better. So the
least densities are left out and the rest are fitted, as in least trimmed squares.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

import numpy as np

from bayesref.grading.model_code.comparison import Densities, Gradients
from bayesref.grading.model_code.diagnosis import Ask
from bayesref.grading.model_code.floors import Floor
from bayesref.grading.model_code.forms import Form
from bayesref.grading.model_code.points import antithetic_noise, mean_field
from bayesref.grading.model_code.statement import Terms
from bayesref.posterior.multilevel.formulas import Flags, Floats
from bayesref.posterior.multilevel.gradients import gradient_of
from bayesref.posterior.multilevel.joint import Factor

LEAST_LOG_MASS: Final = math.log(1e-6)
"""A mode with less mass than this, relative to the file's posterior, is harmless."""
_LEFT_OUT: Final = (1, 2, 4, 16, 128, 1024, 8192)
"""The numbers of densities that the searches leave out."""
_FAR_STARTS: Final = 3
_DEEPEST: Final = 1e12
"""A log density that floors raise by more has lost its digits."""
_PIECES: Final = 64
_HALVINGS: Final = 8
"""A path is cut into pieces, and then the least certain of them are halved so many times."""


class Mode(NamedTuple):
    point: Floats
    log_mass: float
    """Roughly that of the file's density around the point, relative to the file's posterior."""
    rise: float
    """What the floors add to that."""


def floor_modes(form: Form, floors: Sequence[Floor], centre: Floats, others: Floats) -> list[Mode]:
    """Those that may have a notable mass, the heaviest first.

    The search starts from `centre`, which is near the posterior, and from the best of `others`.
    """
    search = _Search(form, floors)
    found = [search.fit(search.under_floors(centre), centre)]
    starts = [(left_out, centre) for left_out in search.trimmings(centre)]
    # A row of high leverage fits well at the centre, and is the first to sink away from it.
    starts += [(search.under_floors(point), point) for point in search.best_floored(others)]
    for left_out, start in starts:
        mode = search.fit(left_out, start)
        # Only the densities that have sunk under a floor stay out.
        sunk = search.under_floors(mode.point)
        if any(map(np.any, sunk)) and not all(map(np.array_equal, sunk, left_out)):
            mode = search.fit(sunk, mode.point)
        found.append(mode)
    evidence = max((mode.log_mass for mode in found if math.isfinite(mode.log_mass)), default=0)
    found = [mode._replace(log_mass=mode.log_mass - evidence) for mode in found]
    found = [mode for mode in found if mode.rise and mode.log_mass + mode.rise > LEAST_LOG_MASS]
    return sorted(found, key=lambda mode: -mode.log_mass - mode.rise)


def least_rise(near: Gradients, ask: Ask, start: Floats, end: Floats) -> float:
    """What the code's floors add between two points, by a lower sum of its gradient on the way.

    One gradient shows that a floor acts, but not how high it is.
    """
    step = np.where(near.statement.is_discrete, 0, end - start)
    places, slopes, new = np.empty(0), np.empty(0), np.linspace(-1, 0, _PIECES + 1)
    for _ in range(1 + _HALVINGS):
        places, slopes = (
            np.r_[places, new],
            np.r_[slopes, ask(end + new[:, None] * step).got @ step],
        )
        places, slopes = np.sort(places), slopes[places.argsort()]
        worst = np.argsort(abs(np.diff(slopes)) * np.diff(places))[-_PIECES:]
        new = (places[worst] + places[worst + 1]) / 2
    logs = Densities(near.form, near.accuracy, np.array([end - step, end]), np.zeros((2, 1))).truth
    return float(np.minimum(slopes[:-1], slopes[1:]) @ np.diff(places) - (logs[1, 0] - logs[0, 0]))


class _Search:
    """A list of flags has, for each floor, the densities above it that are left out."""

    def __init__(self, form: Form, floors: Sequence[Floor]) -> None:
        self._form, self._floors = form, floors
        self._noise = antithetic_noise(form.statement, np.random.default_rng(0))

    def _depths(self, point: Floats) -> list[Floats]:
        """How far under its floor each log density is."""
        return [floor.level - floor.logs(self._form, point[None])[0] for floor in self._floors]

    def under_floors(self, point: Floats) -> list[Flags]:
        return [depths > 0 for depths in self._depths(point)]

    def _rises(self, points: Floats) -> Floats:
        depths = (floor.level - floor.logs(self._form, points) for floor in self._floors)
        return np.asarray(np.sum([np.maximum(each, 0).sum(1) for each in depths], axis=0))

    def best_floored(self, points: Floats) -> Floats:
        """Of the points where a floor acts, those where the floored density is highest."""
        rises = self._rises(points)
        acts = (rises > 0) & (rises < _DEEPEST)
        logs = self._form.file_log_density(points) + rises
        return np.asarray(points[acts][np.argsort(-logs[acts])[:_FAR_STARTS]])

    def trimmings(self, point: Floats) -> Iterator[list[Flags]]:
        """The few least, and then all, of the densities above each floor in turn."""
        depths = self._depths(point)
        for own in depths:
            ranks = (-own).argsort().argsort()
            for count in (*(k for k in _LEFT_OUT if 2 * k <= len(own)), len(own)):
                yield [ranks < count if each is own else each > 0 for each in depths]

    def fit(self, left_out: Sequence[Flags], start: Floats) -> Mode:
        statement = self._form.statement
        by_line = {
            line: own
            for floor, own in zip(self._floors, left_out, strict=True)
            for line in floor.lines
        }
        terms = [
            (factor.term, _counts_without(factor, by_line.get(factor.line)))
            for factor in statement.joint.factors
        ]
        terms = [(term, counts) for term, counts in terms if counts.any()]
        point, sds = mean_field(statement, lambda x: self._gradient(terms, x), start, self._noise)
        log_mass = self._form.file_log_density(point[None])[0] + np.log(sds[sds > 0]).sum()
        return Mode(point, float(log_mass), float(self._rises(point[None])[0]))

    def _gradient(self, terms: Terms, points: Floats) -> Floats:
        statement, summation = self._form.statement, self._form.summation
        if summation:
            _, points, terms = summation.weigh(terms, points)
        joint = statement.joint
        found = statement.joined(gradient_of(terms, joint.constants, joint.split(points)))
        return summation.over_states(found) if summation else found


def _counts_without(factor: Factor, left_out: Flags | None) -> Floats:
    """A factor's counts, without some rows of its line. One flag stands for them all."""
    if left_out is None or factor.is_jacobian:
        return factor.counts
    if len(left_out) == 1 or not factor.rows:
        return np.asarray(factor.counts * ~left_out)
    rows, places = factor.rows
    return factor.counts - np.bincount(places, left_out[rows], len(factor.counts))
