"""The statistics of the identities: which moves are made, and the averages that they give.

The family of tests is fixed by the model, and alpha is divided among all of it. A large model
cannot afford a move for each coordinate, so the gradient, which gives all of Stein's identities at
once, picks those that look worst. Only a bounded test can fail, so the choice adds no false alarms.
"""

import math
from collections.abc import Callable, Iterator
from typing import Final, NamedTuple

import numpy as np

from bayesref.draws.comparisons import Aspect
from bayesref.draws.identities.averages import Averages, column_dependence, column_means
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.density import Density
from bayesref.draws.identities.moves import (
    CENTRE,
    LOWER_TAIL,
    SPREAD,
    UPPER_TAIL,
    Line,
    Moves,
    Pooled,
    Ramp,
    winsorised,
)
from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.montecarlo import Dependence
from bayesref.draws.weights import Weights

Progress = Callable[[int, int], None]

# In the units of `Density.cost`. Counting work, not time, gives one verdict on any machine.
WORK: Final = 1.2e9
_FEWEST_LINES: Final = 8
_FEWEST_DRAWS: Final = 4_000
_COST_OF_A_CALL: Final = 5e5
_COST_OF_A_TERM: Final = 150

RAMPS: Final[dict[Ramp, Aspect]] = {
    CENTRE: "centre",
    SPREAD: "spread",
    LOWER_TAIL: "tail",
    UPPER_TAIL: "tail",
}
# Bonferroni weights, which leave out the shares of the evidence and of outliers.
_SHARES: Final[dict[Aspect, float]] = {
    "centre": 0.32,
    "spread": 0.18,
    "tail": 0.06,
    "correlation": 0.10,
}
_POOLED_SHARE: Final = 0.23


def stride_for(density: Density, draws: int) -> int:
    """How far to thin the draws, so that the least number of moves fits the work allowed."""
    lines = min(2 * density.joint.size, 2 * _FEWEST_LINES)
    work = draws * (density.cost * (10 + 2.5 * lines) + _COST_OF_A_TERM * lines)
    return max(min(math.ceil(work / (2 * WORK)), draws // _FEWEST_DRAWS), 1)


class LineTest(NamedTuple):
    """One test function along each direction of a line.

    With `partners`, the function is of those other coordinates. `response` is how far the average
    would move for a bias of one sd in the centre, or of the whole sd in the spread.
    """

    line: Line
    ramp: Ramp
    averages: Averages
    response: Floats
    partners: Integers | None = None

    @property
    def aspect(self) -> Aspect:
        return RAMPS[self.ramp] if self.partners is None else "correlation"


class Balance:
    """The tests of detailed balance.

    `tests` and `pooled` decide the verdict. `screens` only estimate the bias of the coordinates
    that there was no time to move.
    """

    def __init__(
        self,
        coordinates: Coordinates,
        density: Density,
        points: Floats,
        weights: Weights,
        rounding: Floats,
        progress: Progress,
    ) -> None:
        """`rounding` is, for each draw, the share of a term that may be due to rounding."""
        self._coordinates, self._density, self._weights = coordinates, density, weights
        self.slack = weights.mean(rounding) + weights.unseen
        self._is_usable = (rounding < 1)[:, np.newaxis]
        self._moves = moves = Moves(coordinates, density, points, weights)
        self._here = here = density.log(points)
        self._floors, self._overall = self._dependence()
        self._partners = SPREAD(moves.z[:, moves.related])
        pooled = list(moves.pooled())
        self._pooled_count = len(pooled)
        lines, self.screens = self._chosen_lines()
        self.tests: list[LineTest] = []
        self.pooled: list[tuple[Pooled, Averages]] = []
        for move in pooled:
            self.pooled.append((move, self._pooled_average(move, density, here)))
            progress(len(self.pooled), len(pooled) + len(lines))
        for done, line in enumerate(lines, len(pooled) + 1):
            self.tests += self._line_tests(line, density, here)
            progress(done, len(pooled) + len(lines))

    def _dependence(self) -> tuple[Dependence, Dependence]:
        """The least dependence to assume for each coordinate, and that of the log density.

        A discrete coordinate may move too seldom to show its own.
        """
        own = column_dependence(self._moves.z.clip(-2.5, 2.5), self._weights)[1]
        logs = winsorised((self._here - np.median(self._here))[:, np.newaxis])
        overall = column_dependence(logs, self._weights)[1]
        both, is_continuous = own.at_least(overall), self._moves.is_continuous
        time = np.where(is_continuous, own.time, both.time)
        return Dependence(time, np.where(is_continuous, own.df, both.df)), overall

    def _chosen_lines(self) -> tuple[list[Line], list[LineTest]]:
        moves, density = self._moves, self._density
        every = np.arange(len(self._coordinates.names))
        lines, is_single = [], np.ones(len(every), dtype=bool)
        for parameter, place in self._coordinates.columns.items():
            if density.has_independent_elements(parameter):
                lines.append(Line(every[place]))
                is_single[place] = False
        waiting = [Line(every[is_single]), Line(moves.regressed, with_others=True)]
        singles = [Line(k, each.with_others) for each in waiting for k in each.columns[:, None]]
        cost = len(self._here) * (2.5 * density.cost + _COST_OF_A_TERM) + 5 * _COST_OF_A_CALL
        affordable = max(int(WORK / cost), 2 * _FEWEST_LINES)
        if len(singles) <= affordable:
            return lines + singles, []
        screens = [list(self._screens(line)) for line in waiting if len(line.columns)]
        suspicion = np.concatenate([self._suspicion(tests) for tests in screens])
        worst = np.argsort(-suspicion, kind="stable")[:affordable]
        return lines + [singles[k] for k in worst], [test for tests in screens for test in tests]

    def _suspicion(self, screens: list[LineTest]) -> Floats:
        """Scalars and discrete coordinates come first: a gradient says least about them."""
        line = screens[0].line
        worst = np.max([abs(t.averages.value) / t.averages.error() for t in screens], axis=0)
        is_scalar = np.array([self._coordinates.owners[k].size == 1 for k in line.columns])
        is_first = (is_scalar | ~self._moves.is_continuous[line.columns]) & (not line.with_others)
        return np.asarray(np.maximum(worst, 5.0 * is_first))

    def _screens(self, line: Line) -> Iterator[LineTest]:
        """Stein's terms w′ + w·∂log p, winsorised."""
        z, score = self._moves.z[:, line.columns], winsorised(self._moves.score(line))
        floor = self._floors[line.columns]
        size = len(z) / np.maximum(floor.time, 1) / self._weights.inflation

        def screen(ramp: Ramp, terms: Floats, partners: Integers | None = None) -> LineTest:
            value = column_means(terms, self._weights)
            variance = column_means((terms - value) ** 2, self._weights) + 1e-100
            averages = Averages(value, abs(value), variance, size, floor.df)
            response = self._response(ramp, terms - value, z) if partners is None else 0 * value
            return LineTest(line, ramp, averages, response, partners)

        for ramp in RAMPS:
            yield screen(ramp, ((z > ramp.lower) & (z < ramp.upper)) + ramp(z) * score)
        if not line.with_others:
            yield screen(SPREAD, *self._with_partners(score, line.columns))

    def _line_tests(self, line: Line, density: Density, here: Floats) -> Iterator[LineTest]:
        found, floor = self._moves.along(line, density, here), self._floors[line.columns]
        for ramp in RAMPS:
            terms = found.terms(ramp)
            averages = self._averages(terms, ramp.bound, floor)
            yield LineTest(
                line, ramp, averages, self._response(ramp, terms - averages.value, found.z)
            )
        if not line.with_others and len(self._moves.related) > 1:
            terms, partners = self._with_partners(found.terms(CENTRE), line.columns)
            averages = self._averages(terms, SPREAD.bound, floor.at_least(self._floors[partners]))
            yield LineTest(line, SPREAD, averages, 0 * averages.value, partners)

    def _averages(self, terms: Floats, bound: float, floor: Dependence) -> Averages:
        return Averages.of(terms * self._is_usable, bound, floor, self._weights, self.slack)

    def _with_partners(self, terms: Floats, columns: Integers) -> tuple[Floats, Integers]:
        """A term has mean 0 given all the other coordinates, so it is uncorrelated with each.

        These are the products with the coordinate that is most correlated.
        """
        related, weighted = self._moves.related, self._weights.times(terms.T)
        sums, squares = weighted @ self._partners, weighted**2 @ self._partners**2
        strength = abs(sums) / np.sqrt(squares * np.maximum(self._floors.time[related], 1) + 1)
        best = np.where(columns[:, np.newaxis] == related, -1, strength).argmax(axis=1)
        return terms * self._partners[:, best], related[best]

    def _response(self, ramp: Ramp, centred: Floats, z: Floats) -> Floats:
        """Tilting the draws by exp(b·z), or by exp(b·z²), moves a mean by b times a covariance."""
        if RAMPS[ramp] == "tail":
            return np.zeros(z.shape[1])
        tilt = z.clip(-3, 3) if ramp is CENTRE else z.clip(-3, 3) ** 2
        return abs(column_means(centred * tilt, self._weights))

    def _pooled_average(self, move: Pooled, density: Density, here: Floats) -> Averages:
        terms = self._moves.terms(move, density, here)[:, np.newaxis]
        floor = self._floors[move.columns]
        typical = Dependence(np.asarray(np.median(floor.time)), np.asarray(np.median(floor.df)))
        return self._averages(terms, 1.0, self._overall if move.stretch else typical)

    def correction(self, test: LineTest) -> float:
        """What its p-value is multiplied by, to allow for all the tests of the run."""
        size, moves = len(self._coordinates.names), self._moves
        count = size + len(moves.regressed) if test.partners is None else size * len(moves.related)
        return count / _SHARES[test.aspect]

    @property
    def pooled_correction(self) -> float:
        """The same factor for a pooled move."""
        return self._pooled_count / _POOLED_SHARE

    def retest(self, rival: Density, count: int, size: float) -> float:
        """The least corrected p-value, under another density, of the moves that fared worst."""
        moves: dict[int, tuple[float, Line | Pooled]] = {}
        scored = [(t.averages, t.line) for t in self.tests] + [(a, m) for m, a in self.pooled]
        for averages, move in scored:
            errors = float(np.max(averages.excess / averages.error()))
            moves[id(move)] = max(errors, moves.get(id(move), (errors,))[0]), move
        here, least = rival.log(self._moves.points), 1.0
        if not np.isfinite(here).all():
            return 0.0
        for _, move in sorted(moves.values(), key=lambda entry: -entry[0])[:count]:
            if isinstance(move, Pooled):
                found = [(self._pooled_average(move, rival, here), self.pooled_correction)]
            else:
                found = [
                    (t.averages, self.correction(t)) for t in self._line_tests(move, rival, here)
                ]
            least = min(least, *(float(a.p_values(size).min()) * tests for a, tests in found))
        return least
