"""A dimension-adaptive sparse grid that interpolates in two dimensions and integrates the rest.

The result is a sum of mixed differences between rules of neighbouring levels (Smolyak 1963;
Gerstner and Griebel 2003). The terms whose successors have not been computed form the frontier,
and the sum of their sizes estimates the error.
"""

import heapq
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from bayesref.posterior.multilevel.censored.rules import GaussRules, LejaInterpolation
from bayesref.posterior.multilevel.formulas import Floats, Indices
from bayesref.posterior.multilevel.rules import Levels, moved

# Takes points of the two fine grids, and a product rule as nodes and log factors. Gives the
# integrals, as an array over first grid × second grid × outputs.
Integrand = Callable[[Indices, Indices, Floats, Floats], Floats]

# What a term costs beside its nodes, counted in nodes.
_OVERHEAD = 300
_SAFETY = 4.0


@dataclass(frozen=True)
class Expansion:
    """Integrals on the fine grids, as coefficients of first basis × second basis × outputs."""

    first: Floats
    second: Floats
    coefficients: Floats
    frontier: list[tuple[tuple[slice, slice], Floats]]
    # A relative error of every integral, which the frontier does not show.
    unseen: float

    def apply(self, functionals: Floats) -> Floats:
        """Linear functionals, whose first three axes match those of the coefficients."""
        return np.tensordot(self.coefficients, functionals, 3)

    def error(self, functionals: Floats) -> Floats:
        """The error of `apply`: the frontier's terms, with no credit for cancelling each other."""
        sizes = (np.abs(np.tensordot(t, functionals[b], 3)).sum(0) for b, t in self.frontier)
        return np.asarray(_SAFETY * sum(sizes, np.zeros(functionals.shape[3:])))


class InterpolatingGrid:
    """The state of one integration, which can be refined further at any time.

    `required_terms` are terms without which a share of the integral could go unnoticed. No term
    would notice the share `beyond_reach`.
    """

    def __init__(
        self,
        integrand: Integrand,
        interpolations: tuple[LejaInterpolation, LejaInterpolation],
        rules: Sequence[GaussRules],
        required_terms: Mapping[Levels, float],
        beyond_reach: float,
    ) -> None:
        self._integrand, self._interpolations, self._rules = integrand, interpolations, rules
        self._tops = [len(a.sizes) - 1 for a in interpolations] + [len(a.sizes) - 1 for a in rules]
        # For each product rule, the mixed differences of its integrals at the chosen points.
        self._integrals: dict[Levels, dict[Levels, Floats]] = {}
        self._differences: dict[Levels, Floats] = {}
        self._terms: dict[Levels, Floats] = {}
        self._frontier: dict[Levels, float] = {}
        self._queue: list[tuple[float, Levels]] = []
        self._required_terms, self._total = required_terms, 0.0
        self._beyond_reach, self.work = beyond_reach, 0
        # Single axes can show nothing where a pair does, so every pair is looked at.
        dimensions = range(len(self._tops))
        self._add((0,) * len(self._tops))
        for total in (0, 1):
            for axes in combinations_with_replacement(dimensions, total):
                self._expand(tuple(axes.count(axis) for axis in dimensions))
        for term in required_terms:
            self._queue_required(term)

    @property
    def roughness(self) -> float:
        """The frontier's size in L1, over the first output's integral. Errors are far smaller."""
        return math.fsum(self._frontier.values()) / abs(self._total) + self._unseen

    @property
    def _unseen(self) -> float:
        required = self._required_terms.items()
        return math.fsum(share for levels, share in required if levels not in self._terms)

    def refine(self, roughness: float, work: float) -> None:
        """Expand the terms that are largest for their cost, down to `roughness` or up to `work`."""
        while not self.exhausted(work) and self.roughness > roughness:
            pause = min(work, 1.1 * self.work)
            while not self.exhausted(pause):
                self._expand(heapq.heappop(self._queue)[1])

    def exhausted(self, work: float) -> bool:
        """Whether nothing more can be done within `work`, which is counted in nodes."""
        return not self._queue or self.work >= work

    def expansion(self) -> Expansion:
        """The result so far."""
        tops = np.max([levels[:2] for levels in self._terms], axis=0)
        rows, columns = self._block(tuple(tops))
        outputs = next(iter(self._terms.values())).shape[-1]
        coefficients = np.zeros((rows.stop, columns.stop, outputs))
        groups: dict[Levels, list[Floats]] = {}
        for levels, term in self._terms.items():
            coefficients[self._block(levels)] += term
            if levels in self._frontier:
                groups.setdefault(levels[:2], []).append(term)
        return Expansion(
            self._interpolations[0].basis[:, : rows.stop],
            self._interpolations[1].basis[:, : columns.stop],
            coefficients,
            [(self._block(outer), np.array(terms)) for outer, terms in groups.items()],
            _SAFETY * (self._unseen + self._beyond_reach),
        )

    def _block(self, levels: Levels) -> tuple[slice, slice]:
        return self._interpolations[0].added(levels[0]), self._interpolations[1].added(levels[1])

    def _expand(self, levels: Levels) -> None:
        if levels in self._required_terms and levels not in self._terms:
            self._approach(levels)
            return
        if levels not in self._frontier:
            return
        for axis, top in enumerate(self._tops):
            if levels[axis] < top:
                self._add(moved(levels, axis, 1))
        # An interpolation's top is exact, but past the largest Gauss rule the error stays unknown.
        if all(level < top for level, top in zip(levels[2:], self._tops[2:], strict=True)):
            del self._frontier[levels]

    def _approach(self, term: Levels) -> None:
        """Compute one term on the way to a required term, which may cost more than the budget."""
        levels = term
        while missing := [below for below in _below(levels) if below not in self._terms]:
            levels = missing[0]
        self._add(levels)
        self._queue_required(term)

    def _queue_required(self, term: Levels) -> None:
        priority = self._required_terms[term] * abs(self._total) / self._cost(term)
        heapq.heappush(self._queue, (-priority, term))

    def _cost(self, levels: Levels) -> int:
        outer = (part.stop - part.start for part in self._block(levels))
        inner = (rules.sizes[level] for rules, level in zip(self._rules, levels[2:], strict=True))
        return _OVERHEAD + math.prod([*outer, *inner])

    def _add(self, levels: Levels) -> None:
        """Compute a term, after any missing terms below it."""
        if levels in self._terms:
            return
        for below in _below(levels):
            self._add(below)
        first, second = self._interpolations
        rows, columns = self._block(levels)
        nodes, log_factors = self._product_rule(levels[2:])
        integrals = self._integrand(first.chosen[rows], second.chosen[columns], nodes, log_factors)
        term = _sandwich(
            first.to_coefficients[rows, : rows.stop],
            self._record(levels, integrals),
            second.to_coefficients[columns, : columns.stop],
        )
        size = float(first.norms[rows] @ np.sqrt((term**2).sum(-1)) @ second.norms[columns])
        self._total += first.integrals[rows] @ term[..., 0] @ second.integrals[columns]
        cost = self._cost(levels)
        self.work += cost
        self._terms[levels], self._frontier[levels] = term, size
        heapq.heappush(self._queue, (-size / cost, levels))

    def _record(self, levels: Levels, integrals: Floats) -> Floats:
        """Store new integrals, and give their product rule's mixed differences so far."""
        outer, inner = levels[:2], levels[2:]
        raw = self._integrals.setdefault(outer, {})
        raw[inner] = integrals
        corners = product(*[(level, level - 1) if level else (0,) for level in inner])
        even_odd: tuple[list[Floats], list[Floats]] = ([], [])
        for corner in corners:
            even_odd[(sum(inner) - sum(corner)) % 2].append(raw[corner])
        rows, columns = self._block(levels)
        known = self._differences.get(inner, integrals[:0, :0])
        if known.shape[0] < rows.stop or known.shape[1] < columns.stop:
            shape = max(known.shape[0], rows.stop), max(known.shape[1], columns.stop)
            grown = np.zeros((*shape, integrals.shape[-1]))
            grown[: known.shape[0], : known.shape[1]] = known
            known = self._differences[inner] = grown
        known[rows, columns] = sum(even_odd[0]) - sum(even_odd[1])
        return known[: rows.stop, : columns.stop]

    def _product_rule(self, inner: Levels) -> tuple[Floats, Floats]:
        parts = [rules[level] for rules, level in zip(self._rules, inner, strict=True)]
        count = math.prod(len(part[0]) for part in parts)
        nodes, log_factors, before = np.empty((len(parts), count)), np.zeros(count), 1
        for axis, (points, logs) in enumerate(parts):
            nodes[axis].reshape(before, len(points), -1)[:] = points[:, None]
            log_factors.reshape(before, len(points), -1)[:] += logs[:, None]
            before *= len(points)
        return nodes.T, log_factors


def _below(levels: Levels) -> list[Levels]:
    return [moved(levels, axis, -1) for axis, level in enumerate(levels) if level]


def _sandwich(left: Floats, middle: Floats, right: Floats) -> Floats:
    """left @ middle @ right.T, for each output along the last axis of `middle`."""
    return (left @ middle.transpose(2, 0, 1) @ right.T).transpose(1, 2, 0)
