"""Means, quantiles, modes and HDRs of a density of one variable, each with a proved error."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Final

import numpy as np
from flint import arb, fmpq

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.integration.certified import shape
from bayesref.integration.certified.integrals import Edge, integrals, mass_within, tail_sign
from bayesref.integration.certified.segments import Cell, Segment
from bayesref.integration.engine import Coordinate, Mean, Mode, Region, divergence, highest, merged
from bayesref.integration.problem import Condition, Problem
from bayesref.numerics.roots import isolate
from bayesref.numerics.working import midpoint
from bayesref.symbolic.algebra import ONE_TERM, Array, Term
from bayesref.symbolic.fields import DOUBLES

_GUARD_BITS: Final = 48
_PLAIN_SPREAD: Final = 70

Run = tuple[Segment, Edge, Edge]
"""Part of a segment, between two balls of t or out to an end."""


def _ends(runs: Sequence[Run]) -> list[tuple[Segment, int]]:
    """The ends of the support that the runs reach, each as a segment and a side of ±1."""
    return [
        (s, side) for s, *edges in runs for side, t in zip((-1, 1), edges, strict=True) if t is None
    ]


def _point_at(segment: Segment, t: Edge, side: int) -> Coordinate:
    return segment.support[side] if t is None else segment.value_at(segment.x, t)


class CertifiedEngine:
    """An `Engine` that aims at a relative error of 2⁻ᵍᵒᵃˡ."""

    certified = True
    tails_are_bounded = True

    def __init__(self, problem: Problem, goal: int) -> None:
        (self._parameter,) = problem.variables
        self._goal = goal
        self.bits = -(-(goal + _GUARD_BITS + 2 * problem.spread) // 64) * 64
        # The model's numbers may be tiny, and its formula holds their squares.
        unit = -(problem.spread // 2) if problem.spread > _PLAIN_SPREAD else 0
        self.segments = [
            Segment(self._parameter, subdomain, unit) for subdomain in problem.subdomains
        ]
        self._everywhere: list[Run] = [(segment, None, None) for segment in self.segments]

    @cached_property
    def _masses(self) -> list[arb]:
        """Each segment's. It refuses an improper posterior and lays the panels, so comes first."""
        for segment, side in _ends(self._everywhere):
            if tail_sign(segment, side, ONE_TERM):
                raise UndefinedError(
                    "the posterior is improper: its mass is infinite as"
                    f" {self._parameter.detail} → {segment.support[side > 0]}; use a proper prior"
                )
        return [integrals(segment, [ONE_TERM], self._goal)[0] for segment in self.segments]

    @property
    def _evidence(self) -> arb:
        return sum(self._masses, arb(0))

    def log_evidence(self) -> arb:
        return self._evidence.log()

    def _filled_cells(self, segment: Segment) -> list[tuple[Cell, arb]]:
        """The panels whose mass is not negligible, each with about that mass."""
        _ = self._masses
        cells = map(segment.cell, segment.breaks, segment.breaks[1:])
        return [(cell, cell.nodes[1].sum().mid()) for cell in cells if cell.nodes]

    def _at_nodes(self, term: Callable[[Segment], Term]) -> tuple[Array, Array]:
        """A formula's values at the nodes, and the nodes' probabilities."""
        found = [
            (s, cell.nodes)
            for s in self.segments
            for cell, _ in self._filled_cells(s)
            if cell.nodes
        ]
        values = [np.broadcast_to(at(term(s)), masses.shape) for s, (at, masses) in found]
        masses = np.concatenate([masses for _, (_, masses) in found])
        return np.concatenate(values).ravel(), masses.ravel() / self._evidence

    @property
    def nodes(self) -> tuple[Array, Array]:
        points, weights = map(DOUBLES.array, self._at_nodes(lambda segment: segment.x))
        return points[None], weights

    def centre(self) -> list[fmpq]:
        return [self._centre]

    @cached_property
    def _centre(self) -> fmpq:
        filled = [(mass, s, cell) for s in self.segments for cell, mass in self._filled_cells(s)]
        _, segment, cell = max(filled, key=lambda entry: entry[0])
        return midpoint(segment.value_at(segment.x, cell.centre.max(arb(-99)).min(arb(999))))

    def _over(self, runs: Sequence[Run], terms: Sequence[Term]) -> list[arb]:
        """∫ term·density over some runs, normalised. An edge that is a ball widens the result."""
        totals = np.array([arb(0)] * len(terms))
        for segment, first, last in runs:
            along = [segment.along(term) for term in terms]
            edges = [None if t is None else t.mid() for t in (first, last)]
            if edges[0] is None or edges[0] != edges[1]:
                totals += integrals(segment, along, self._goal, *edges)
            for t in (first, last):
                if t is not None and not t.is_exact():
                    totals += [mass_within(segment, term, t) for term in along]
        return list(totals / self._evidence)

    def means(self, terms: Sequence[Term], where: Condition | None = None) -> list[Mean]:
        _ = self._masses
        runs, boundaries = (self._everywhere, []) if where is None else self._runs_where(where)
        signs = [
            {tail_sign(segment, side, segment.along(term)) for segment, side in _ends(runs)} - {0}
            for term in terms
        ]
        finite = [term for term, found in zip(terms, signs, strict=True) if not found]
        values = iter(self._over([*runs, *boundaries], finite) if finite else [])
        return [divergence(found) if found else next(values) for found in signs]

    def means_under(self, ceiling: Term, terms: Sequence[Term]) -> list[Mean]:
        _ = self._masses
        return list(self._over(self._everywhere, terms))

    def _runs_where(self, where: Condition) -> tuple[list[Run], list[Run]]:
        """The runs on which a condition holds, and the balls in which its truth changes.

        Each ball is given as a run from itself to itself, so that its mass goes into the radius.
        """
        runs: list[Run] = []
        boundaries: list[Run] = []
        for segment in self.segments:
            signs = {
                surface: shape.signs_of(segment, segment.along(surface), arb(0), self._goal)
                for surface in where.surfaces
            }
            crossings = _united([t for each in signs.values() for t in each.crossings])
            boundaries += [(segment, t, t) for t in crossings]
            for first, last in pairwise([None, *crossings, None]):
                if where.holds(
                    {key: np.bool_(each.after(first) > 0) for key, each in signs.items()}
                ):
                    runs.append((segment, first, last))
        return runs, boundaries

    def moments(self) -> dict[tuple[int, ...], Mean]:
        return self._moments

    @cached_property
    def _moments(self) -> dict[tuple[int, ...], Mean]:
        offset = self._parameter - self._centre
        moments: dict[tuple[int, ...], Mean] = {}
        with suppress(UndecidedError):
            moments[0,] = self.means([offset])[0]
            moments[0, 0] = self.means([offset**2])[0]
        return moments

    def cdf(self, axis: int, x: fmpq) -> arb:
        runs: list[Run] = [
            (s, None, s.transform.inverse(x) if s.support[1] > x else None)
            for s in self.segments
            if s.support[0] < x
        ]
        _ = self._masses
        return self._over(runs, [ONE_TERM])[0]

    def quantile(self, axis: int, level: fmpq) -> Coordinate:
        side = 1 if 2 * level > 1 else -1
        wanted = min(level, 1 - level) * self._evidence
        for segment, mass in list(zip(self.segments, self._masses, strict=True))[::-side]:
            if wanted < mass:
                return segment.value_at(segment.x, self._cut_off(segment, wanted, side))
            if not (wanted := wanted - mass) > 0:
                break
        raise UndecidedError("the quantile is too near a jump in the prior to be placed")

    def _cut_off(self, segment: Segment, wanted: arb, side: int) -> arb:
        """The t beyond which this much mass lies, on one side."""

        def probe(t: arb) -> tuple[arb, arb]:
            edges = (t, None) if side > 0 else (None, t)
            tail = integrals(segment, [ONE_TERM], self._goal, *edges)[0]
            return side * (wanted / tail).log(), segment.value_at(
                segment.log_weight, t
            ).exp() / tail

        cells = self._filled_cells(segment)[::-side]
        passed = sum(total < wanted for total in accumulate(mass for _, mass in cells))
        cell = cells[min(passed, len(cells) - 1)][0]
        return isolate(probe, cell.centre, cell.half, cell.half.min(arb(1)) * self._fine)

    @property
    def _fine(self) -> arb:
        return arb((1, 4 - self._goal))

    def modes(self, term: Term | None = None) -> list[Mode]:
        _ = self._masses
        heights = [s.log_density if term is None else s.along(term) for s in self.segments]
        _refuse_plateaus(heights)
        pairs = zip(self.segments, heights, strict=True)
        return highest([top for pair in pairs for top in shape.modes(*pair, self._goal)])

    def _runs_above(self, level: arb) -> list[Run]:
        """The runs on which the log density exceeds a level."""
        runs: list[Run] = []
        for segment in self.segments:
            signs, crossings = shape.signs_of(segment, segment.log_density, level, self._goal)
            edges = zip(signs, pairwise([None, *crossings, None]), strict=True)
            runs += [(segment, *pair) for sign, pair in edges if sign > 0]
            if any(a == b for a, b in pairwise(signs)):
                raise UndecidedError(
                    "the region's level touches a local maximum or minimum of the density"
                )
        return runs

    def region(self, mass: fmpq) -> Region:
        """By Newton's method on the log level, whose slope is the mass that crosses the ends."""
        _refuse_plateaus([segment.log_density for segment in self.segments])
        seen: list[tuple[arb, arb, list[Run]]] = []

        def probe(level: arb) -> tuple[arb, arb]:
            runs = self._runs_above(level)
            shortfall = mass - self._over(runs, [ONE_TERM])[0]
            seen.append((level, shortfall, runs))
            edges = [(s, t.mid()) for s, *pair in runs for t in pair if t is not None]
            flows = (
                s.value_at(s.log_weight, t).exp() / abs(s.slope_at(s.log_density, t))
                for s, t in edges
            )
            return shortfall, sum(flows, arb(0)) / self._evidence

        level = isolate(probe, self._rough_level(mass), arb(0.25), self._fine)
        # The region lies between those of the two nearest levels on either side of its own.
        outer = max((entry for entry in seen if entry[1] < 0), key=lambda entry: entry[0])[2]
        inner = min((entry for entry in seen if entry[1] > 0), key=lambda entry: entry[0])[2]
        pieces = _pieces(outer, inner)
        size = sum((arb(0) + last - first for first, last in pieces), arb(0))  # type: ignore[operator]
        return Region(level, size, pieces, [])

    def _rough_level(self, mass: fmpq) -> arb:
        heights, weights = self._at_nodes(lambda segment: segment.log_density)
        ranked = np.argsort(-DOUBLES.array(heights))
        passed = int((DOUBLES.array(weights)[ranked].cumsum() < float(mass)).sum())
        level: arb = heights[ranked[min(passed, len(ranked) - 1)]]
        return level


def _refuse_plateaus(heights: list[Term]) -> None:
    if len(heights) == 1 and not heights[0].varies:
        raise UndefinedError("the density is flat")


def _united(balls: list[arb]) -> list[arb]:
    """The same balls in ascending order, with those that overlap joined."""
    united: list[arb] = []
    for ball in sorted(balls, key=lambda each: each.lower()):
        touches = bool(united) and not united[-1] < ball
        united.append(united.pop().union(ball) if touches else ball)
    return united


def _pieces(outer: list[Run], inner: list[Run]) -> list[list[Coordinate]]:
    """The intervals of a region that lies between an inner and an outer one."""

    def layout(runs: list[Run]) -> list[tuple[Segment, bool, bool]]:
        return [(segment, first is None, last is None) for segment, first, last in runs]

    if layout(outer) != layout(inner):
        raise UndecidedError("the region's level is one at which its pieces join or part")
    pieces: list[list[Coordinate]] = []
    for (segment, *wide), (_, *narrow) in zip(outer, inner, strict=True):
        edges = [
            None if a is None or b is None else a.union(b)
            for a, b in zip(wide, narrow, strict=True)
        ]
        pieces.append([_point_at(segment, t, side) for side, t in enumerate(edges)])
    return merged(pieces)
