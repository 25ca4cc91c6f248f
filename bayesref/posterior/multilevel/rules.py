"""Two rules for an integral over standard coordinates, each of which estimates its own error.

An integrand gives a row of outputs at each node, of which the first is a density. Nodes are
numbered in the order in which they were asked for. Budgets count nodes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations_with_replacement, product
from typing import Final, NamedTuple

import numpy as np
from scipy import sparse, special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.formulas import Flags, Floats, Indices

Integrand = Callable[[Floats], Floats]


class Grid(NamedTuple):
    """∫f is weights·f, with an error of at most Σ|differences·f| + unseen·|f|."""

    weights: Floats
    differences: sparse.csr_array
    unseen: Floats


class Rule(ABC):
    def __init__(self, integrand: Integrand, size: int) -> None:
        self._integrand, self.size = integrand, size
        self.count = 0
        self.roughness = math.inf
        """The greatest error of an output, over its integral or over the mass if that is larger."""
        self.unreached = 0.0
        """The shares of the mass that are cut off by edges which no node has passed."""

    def _evaluate(self, z: Floats) -> Floats:
        self.count += len(z)
        return self._integrand(z)

    @abstractmethod
    def refine(self, tolerance: float, budget: float) -> bool:
        """Whether the roughness came down to the tolerance."""

    @abstractmethod
    def grid(self) -> Grid: ...

    @abstractmethod
    def covers(self, z: Floats, widths: Floats) -> Flags:
        """Whether the rule has seen a feature of each width at each point."""


def _relative(errors: Floats, integrals: Floats) -> Floats:
    return np.asarray(errors / np.maximum(abs(integrals), abs(integrals[0])))


class _Level(NamedTuple):
    step: float
    offset: Floats
    first: int
    unseen: Floats
    live: Indices
    """The cells at which the integrand is not negligible."""
    integrals: Floats


class Lattice(Rule):
    """Trapezoid rules of falling step, each spread from the origin to wherever the integrand is.

    For a smooth integrand the error falls exponentially, so the change from the last step to this
    one is far above the error of this one. With a kink it falls as the step squared, erratically.
    """

    MOST_DIMENSIONS: Final = 4
    _FIRST_STEP: Final = 0.95
    _RATIO: Final = 0.75
    _RADIUS: Final = 5.0
    SPAN: Final = 3.0
    """The radius within which narrow peaks must lie."""
    _REACH: Final = 200.0
    _BITS: Final = 15

    def __init__(
        self,
        integrand: Integrand,
        size: int,
        *,
        is_smooth: bool = True,
        least_sd: float = 1.0,
        limit: float = math.inf,
    ) -> None:
        """`least_sd` is that of the narrowest peak. An error estimate takes a few rules whatever
        the budget, but if they would take more than `limit` nodes there is no answer."""
        super().__init__(integrand, size)
        self._first_step, self._limit = self._FIRST_STEP * least_sd, limit
        self._radius = self._RADIUS if least_sd == 1 else self.SPAN
        self._levels: list[_Level] = []
        self._compared, self._safety = (1, 2.0) if is_smooth else (3, 3.0)
        units, self._shifts = np.eye(size, dtype=np.int64), self._BITS * np.arange(size)
        self._moves = np.concatenate(
            [k * units for k in range(-4, 5) if 0 < abs(k) <= max(6 - 2 * size, 1)]
        )

    @classmethod
    def usual_count(cls, size: int) -> float:
        """About how many nodes six digits take in so many dimensions."""
        return float(40 * 18 ** (size - 1))

    def _keys(self, cells: Indices) -> Indices:
        """Each cell's coordinates packed into one integer."""
        return np.asarray((cells + 2 ** (self._BITS - 1)) @ (1 << self._shifts))

    def _beside(self, cells: Indices, seen: Indices) -> Indices:
        """The neighbours of some cells, but for those whose keys are in the sorted `seen`."""
        keys = np.sort(self._keys(cells)[:, None] + self._moves @ (1 << self._shifts), axis=None)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        keys = keys[seen.take(np.searchsorted(seen, keys), mode="clip") != keys]
        return np.asarray((keys[:, None] >> self._shifts) % 2**self._BITS - 2 ** (self._BITS - 1))

    def _spread(self, step: float, threshold: float, budget: float) -> _Level:
        """One rule, by flood fill: every cell above the threshold adds its neighbours.

        Each rule has another offset, so that two do not share their errors.
        """
        size, first, half = self.size, self.count, int(self._radius / step) + 1
        offset = (0.382 * (len(self._levels) + 1) * np.sqrt(np.arange(2, size + 2))) % 1 - 0.5
        fresh = np.indices([2 * half + 1] * size).reshape(size, (2 * half + 1) ** size).T - half
        fresh = fresh[np.linalg.norm(fresh + offset, axis=1) * step <= self._radius]
        if self._levels:
            last = self._levels[-1]
            known = np.rint((last.live + last.offset) * last.step / step - offset).astype(np.int64)
            fresh = np.concatenate([fresh, known])
            fresh = fresh[np.unique(self._keys(fresh), return_index=True)[1]]
        reach = min(self._REACH / step, 2 ** (self._BITS - 1) - 5)
        seen = np.zeros(0, np.int64)
        live, integrals = [], np.zeros(1)
        unseen: list[Floats] = []
        while len(fresh):
            values = self._evaluate((fresh + offset) * step)
            if (is_lost := np.isnan(values).any(1)).any() and unseen:
                unseen[-1][:] = 1e3  # What lies beyond these nodes could not be computed.
            values[is_lost] = 0
            integrals = integrals + values.sum(0) * step**size
            is_live = _relative(abs(values), integrals).max(1) > threshold
            is_last = (abs(fresh) > reach).any(1) | (self.count > budget)
            unseen.append(np.where(is_live, 1e3 * is_last, 4.0 * bool(size)))
            seen = np.sort(np.r_[seen, self._keys(fresh)], kind="stable")
            live.append(fresh[is_live])
            fresh = self._beside(fresh[is_live & ~is_last], seen)
            self._check_limit(self.count - first + len(fresh), first)
        return _Level(step, offset, first, np.concatenate(unseen), np.concatenate(live), integrals)

    def _check_limit(self, nodes: int, spent: int) -> None:
        """From the nodes of this rule so far, foresee those of the rules that must follow."""
        needed = range(self._compared + 1 - len(self._levels))
        if (
            needed
            and spent + sum(nodes / self._RATIO ** (k * self.size) for k in needed) > self._limit
        ):
            raise UndecidedError(
                "the posterior reaches too far from its mode for a grid, as when the data leave"
                " coefficients to the tails of Cauchy priors; use priors with lighter tails, or"
                " run a sampler"
            )

    def refine(self, tolerance: float, budget: float) -> bool:
        levels = self._levels
        while self.roughness > tolerance:
            step = levels[-1].step * self._RATIO if levels else self._first_step
            expected = len(levels[-1].unseen) / self._RATIO**self.size if levels else 0
            if len(levels) > self._compared and (self.count + expected > budget or step < 4e-3):
                return False
            most = max(1.5 * budget, self.count + 2 * expected)
            levels.append(self._spread(step, tolerance / (20 * 10**self.size), most))
            if len(levels) > self._compared:
                last = levels[-1].integrals
                change = sum(abs(level.integrals - last) for level in levels[-1 - self._compared :])
                self.roughness = float(_relative(self._safety * np.asarray(change), last).max())
        return True

    def _weights(self, level: _Level) -> Floats:
        weights = np.zeros(self.count)
        weights[level.first : level.first + len(level.unseen)] = level.step**self.size
        return weights

    def grid(self) -> Grid:
        *earlier, last = self._levels[-1 - self._compared :]
        weights = self._weights(last)
        changes = [self._safety * (weights - self._weights(level)) for level in earlier]
        unseen = np.r_[np.zeros(last.first), last.unseen] * weights
        return Grid(weights, sparse.csr_array(np.array(changes)), unseen)

    def covers(self, z: Floats, widths: Floats) -> Flags:
        last = self._levels[-1]
        cells = np.rint(np.nan_to_num(z / last.step - last.offset, nan=1e4).clip(-16_000, 16_000))
        return np.isin(self._keys(cells.astype(np.int64)), self._keys(last.live)) & (
            widths >= last.step
        )


Levels = tuple[int, ...]
_SIZES: Final = (1, 3, 5, 7, 9, 13, 17, 23, 31, 41, 55, 75, 101, 135, 181, 241)
_FARTHEST: Final = 9.5


@cache
def _hermite(level: int) -> tuple[Floats, Floats, float]:
    """The nodes but 0, their weights for ∫f, and the weight at 0. Remote nodes are left out."""
    nodes, weights = special.roots_hermitenorm(_SIZES[level])
    kept = (abs(nodes) > 1e-9) & (abs(nodes) < _FARTHEST)
    factors = weights[kept] * np.exp(nodes[kept] ** 2 / 2)
    return nodes[kept], factors, float(weights[len(nodes) // 2])


def moved(levels: Levels, axis: int, change: int) -> Levels:
    return (*levels[:axis], levels[axis] + change, *levels[axis + 1 :])


def _levels_that_pass(point: Floats) -> Levels:
    """Low levels whose product rule has a node half an sd past a point, and close to it.

    An axis counts only up to its own part of the way: a node that is far along one axis has too
    little weight to show anything.
    """
    distance = np.linalg.norm(point)
    direction, wanted = abs(point) / distance, distance + 0.5
    extents = np.array([_hermite(level)[0].max(initial=0) for level in range(9)])
    reaches = np.minimum(np.outer(direction, extents), (direction**2 * wanted / 0.9)[:, None])
    axes, levels = np.arange(len(point)), np.zeros(len(point), np.intp)
    while reaches[axes, levels].sum() < min(wanted, reaches[:, -1].sum()):
        levels[np.argmax(reaches[:, -1] - reaches[axes, levels])] += 1
    return tuple(levels.tolist())


class SparseGrid(Rule):
    """A dimension-adaptive sum of differences between Gauss–Hermite rules (Smolyak 1963; Gerstner
    and Griebel 2003). The terms whose successors have not been computed estimate the error.

    The rules share only their node at 0, so each term adds one block of nodes: those off 0 on every
    axis whose level is above 0.
    """

    _SAFETY: Final = 3.0

    def __init__(
        self, integrand: Integrand, size: int, edges: Sequence[tuple[Floats, float]] = ()
    ) -> None:
        """Each edge is a point beyond which the integrand may fall sharply, and a share of mass."""
        super().__init__(integrand, size)
        self._edges = [(_levels_that_pass(point), share) for point, share in edges]
        self._numbers: dict[Levels, int] = {}
        self._weights: list[Floats] = []
        self._sums: list[Floats] = []
        self._terms: list[tuple[list[int], Floats]] = []
        """Each as multiples of blocks."""
        self._frontier: dict[Levels, Floats] = {}
        self._integrals = np.zeros(1)

    def _add(self, fresh: list[Levels]) -> None:
        blocks = [self._block(levels) for levels in fresh]
        values = np.nan_to_num(self._evaluate(np.concatenate([nodes for nodes, _ in blocks])))
        ends = np.cumsum([len(weights) for _, weights in blocks])
        for levels, (_, weights), own in zip(fresh, blocks, np.split(values, ends), strict=False):
            self._numbers[levels] = len(self._sums)
            self._weights.append(weights)
            self._sums.append(weights @ own)
        for levels in fresh:
            choices = list(map(_difference, levels))
            numbers = [self._numbers[each] for each in product(*(own for own, _ in choices))]
            multiples = np.array(list(map(math.prod, product(*(own for _, own in choices)))))
            term = multiples @ np.array([self._sums[number] for number in numbers])
            self._terms.append((numbers, multiples))
            self._frontier[levels], self._integrals = abs(term), self._integrals + term

    def _block(self, levels: Levels) -> tuple[Floats, Floats]:
        nodes, weights = np.zeros((1, self.size)), np.ones(1)
        for axis, level in enumerate(levels):
            if level:
                points, factors, _ = _hermite(level)
                nodes = np.repeat(nodes, len(points), axis=0)
                nodes[:, axis] = np.tile(points, len(weights))
                weights = np.outer(weights, factors).ravel()
        return nodes, weights

    def _successors(self, chosen: list[Levels]) -> list[Levels]:
        """Those whose every predecessor has been computed."""
        axes = range(self.size)
        ahead = dict.fromkeys(moved(levels, axis, 1) for levels in chosen for axis in axes)
        return [
            levels
            for levels in ahead
            if levels not in self._numbers
            and all(moved(levels, k, -1) in self._numbers for k in axes if levels[k])
        ]

    def _start(self) -> None:
        """A term can vanish by symmetry and hide those above it, so the first few are all taken."""
        axes = range(self.size)
        for total in range(4):
            choices = combinations_with_replacement(axes, total)
            self._frontier.clear()
            self._add([tuple(map(chosen.count, axes)) for chosen in choices])

    def _pass_edges(self, tolerance: float, budget: float) -> None:
        """Take the terms whose nodes pass the edges, until what the others cut off is slight."""
        for levels, _ in sorted(self._edges, key=lambda edge: -edge[1]):
            self.unreached = sum(share for own, share in self._edges if own not in self._numbers)
            if self.unreached < tolerance / 20:
                return
            if self.count + math.prod(sum(_SIZES[: k + 1]) - k for k in levels) < budget:
                below = product(*(range(k + 1) for k in levels))
                if fresh := [each for each in below if each not in self._numbers]:
                    self._add(fresh)
        self.unreached = sum(share for own, share in self._edges if own not in self._numbers)

    def refine(self, tolerance: float, budget: float) -> bool:
        if not self._numbers:
            self._start()
        self._pass_edges(tolerance, budget)
        while True:
            terms = list(self._frontier)
            sizes = self._SAFETY * _relative(
                np.array(list(self._frontier.values())), self._integrals
            )
            totals = sizes.sum(0)
            self.roughness = float(totals.max())
            if self.roughness <= tolerance or self.count >= budget:
                return self.roughness <= tolerance
            costs = np.array([len(self._weights[self._numbers[levels]]) + 8 for levels in terms])
            gains = sizes[:, totals > max(tolerance, self.roughness / 10)].max(1)
            gains *= [max(levels) < len(_SIZES) - 1 for levels in terms]
            if gains.sum() < self.roughness / 20:
                return False
            order = np.argsort(-gains / costs, kind="stable")
            room = min(budget - self.count, self.count / 2 + 100) / self.size
            is_wanted = (gains[order].cumsum() < gains.sum() / 2) & (costs[order].cumsum() < room)
            chosen = [terms[k] for k in order[: is_wanted.sum() + 1]]
            for levels in chosen:
                del self._frontier[levels]
            if fresh := self._successors(chosen):
                self._add(fresh)
            elif not self._frontier:
                self._frontier[chosen[0]] = np.zeros_like(self._integrals)

    def grid(self) -> Grid:
        lengths = [len(weights) for weights in self._weights]
        blocks = sparse.csr_array(
            (np.concatenate(self._weights), np.arange(self.count), np.r_[0, np.cumsum(lengths)])
        )
        numbers, multiples = zip(*self._terms, strict=True)
        starts = np.r_[0, np.cumsum(list(map(len, numbers)))]
        terms = sparse.csr_array((np.concatenate(multiples), np.concatenate(numbers), starts))
        frontier = terms[[self._numbers[levels] for levels in self._frontier]]
        return Grid(terms.sum(0) @ blocks, self._SAFETY * frontier @ blocks, np.zeros(self.count))

    def covers(self, z: Floats, widths: Floats) -> Flags:
        return np.asarray((np.linalg.norm(z, axis=1) < 6.5) & (widths >= 1))


@cache
def _difference(level: int) -> tuple[list[int], list[float]]:
    """A rule less the one below it, as multiples of the blocks of some levels."""
    at_zero = _hermite(level)[2] - (_hermite(level - 1)[2] if level else 0)
    signed = [(level, 1.0), (level - 1, -1.0)][:level]
    return [0, *(k for k, _ in signed)], [at_zero, *(sign for _, sign in signed)]
