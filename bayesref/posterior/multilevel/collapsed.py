"""The density of the parameters that are left to the grid, with all the others integrated out."""

import copy
import math
from collections.abc import Callable, Collection, Iterator
from itertools import product
from typing import Final, TypeAlias

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.elements import Element
from bayesref.posterior.multilevel.formulas import (
    Constants,
    Doubles,
    Floats,
    Indices,
    RowSum,
    cost_per_row,
    variables,
)
from bayesref.posterior.multilevel.gaussian import Gaussian, GaussianBlock
from bayesref.posterior.multilevel.groups import ConjugateGroups, Groups, subset
from bayesref.posterior.multilevel.joint import Joint
from bayesref.posterior.multilevel.repeats import Repeats
from bayesref.posterior.multilevel.structure import MOST_ON_GRID, Structure, factors_with
from bayesref.posterior.multilevel.switches import SwitchedSum
from bayesref.symbolic.algebra import Term

Block: TypeAlias = GaussianBlock | ConjugateGroups | Groups
Question: TypeAlias = Callable[[Gaussian | Element | None, Doubles], Floats]
"""From a block's distribution and the other variables at some points, a row for each point."""

MOST_STATES: Final = 10_000
_CELLS_AT_ONCE: Final = 100_000
_ROUGHLY: Final = 1e-4
"""The error allowed in a log density, where the caller names none."""


class Collapsed:
    """The log marginal density of the grid's unconstrained variables.

    At each point it sums over the `states` of the discrete scalars, and in each state multiplies
    the factors outside the `blocks` by each block's integral.
    """

    def __init__(
        self,
        joint: Joint,
        structure: Structure,
        constants: Constants,
        by_rules: Collection[Term] = (),
    ) -> None:
        """Groups whose variables are `by_rules` get no closed form."""
        self.joint, self.structure, self.constants = joint, structure, constants
        self.names = [name for p in structure.grid for name in p.names]
        self.size = len(self.names)
        self.is_bounded = np.array([p.is_bounded for p in structure.grid for _ in p.names], bool)
        _check_feasible(structure)
        self.states = np.array(
            list(product(*(p.states for p in structure.discrete if p.states is not None)))
        )
        self.blocks: list[Block] = []
        if gaussian := structure.gaussian:
            own = factors_with(joint, [p.variable for p in gaussian])
            self.blocks.append(GaussianBlock(gaussian, own, constants))
        for p in structure.groups:
            parts = Repeats.of(p, factors_with(joint, [p.variable]), constants), constants
            closed = None if p.variable in by_rules else ConjugateGroups.recognised(*parts)
            self.blocks.append(closed or Groups(*parts))
        self.inner = frozenset().union(*(block.variables for block in self.blocks))
        rest = [f for f in joint.factors if variables(f.term).isdisjoint(self.inner)]
        self.state_values = states = {
            p.variable: self.states[:, k, None] for k, p in enumerate(structure.discrete)
        }
        """A column for each discrete scalar, with its value in each state."""
        switched = {f: SwitchedSum.recognised(f, states, constants) for f in rest if states}
        self._switched = [each for each in switched.values() if each]
        rest = [f for f in rest if not switched.get(f)]
        self._sums = [RowSum(f.term, f.counts, constants) for f in rest]
        rows = [(len(f.counts), s.rowwise) for f, s in zip(rest, self._sums, strict=True)]
        self._own_cost = 300 + sum(n * cost_per_row(terms) for n, terms in rows)
        self._own_cost += sum(each.cost for each in self._switched) / len(self.states)
        self._widest = len(self.states) * max([0, *(n for n, terms in rows if terms)])

    @property
    def cost(self) -> float:
        """Of one point, roughly in nanoseconds."""
        return len(self.states) * (self._own_cost + sum(block.cost for block in self.blocks))

    @property
    def cells(self) -> float:
        """The numbers that one point takes."""
        return len(self.states) * (self.size + 4 + sum(block.cells for block in self.blocks))

    @property
    def groups(self) -> list[Groups]:
        """The blocks that need rules of their own."""
        return [block for block in self.blocks if isinstance(block, Groups)]

    def values(self, points: Floats) -> dict[Term, Floats]:
        ends = np.cumsum([p.size for p in self.structure.grid])
        parts = np.split(points, ends[:-1].astype(int), axis=1)
        return {p.variable: x for p, x in zip(self.structure.grid, parts, strict=False)}

    def batches(
        self,
        points: Floats,
        allowed: Floats | float = _ROUGHLY,
        states: Indices | None = None,
        *,
        resolved: bool = False,
    ) -> Iterator["Conditionals"]:
        """A few points at a time: in every discrete state, or else in the one given for each.

        `allowed` is the error of the log density. For `resolved`, see `Groups.given`.
        """
        allowed = np.broadcast_to(allowed, len(points))
        widest = max(self._widest, self.cells / 4) / (1 if states is None else len(self.states))
        widest = max([widest, *(each.rows for each in self._switched)])
        step = max(int(_CELLS_AT_ONCE // widest), 1)
        for first in range(0, len(points), step):
            some = slice(first, first + step)
            with np.errstate(all="ignore"):
                own = None if states is None else states[some]
                found = Conditionals(self, points[some], allowed[some], own, resolved=resolved)
            yield found

    def __call__(self, points: Floats, allowed: float = _ROUGHLY) -> Floats:
        """The log density, at points along the last axis. It is −∞ where doubles give none."""
        flat = points.reshape(math.prod(points.shape[:-1]), self.size)
        logs = np.concatenate(
            [np.zeros(0), *(batch.log_density for batch in self.batches(flat, allowed))]
        )
        return np.where(logs < np.inf, logs, -np.inf).reshape(points.shape[:-1])

    def log_rest(self, at: Doubles, chosen: Indices, count: int) -> Floats:
        """The factors outside the blocks, with each point in `count` of the `chosen` states."""
        found = np.ravel(sum((total(at) for total in self._sums), np.zeros((len(chosen), 1))))
        return sum((total(at, chosen, count) for total in self._switched), found)

    def settle(self, point: Floats, allowed: float) -> "Conditionals":
        """Let the groups search from their modes at this point, in its likeliest state."""
        state = next(self.batches(point[None])).shares.argmax(1)
        found = next(self.batches(point[None], states=state))
        with np.errstate(all="ignore"):
            for block in self.groups:
                block.settle(found.values, allowed)
        return found


def _check_feasible(structure: Structure) -> None:
    vectors = [p for p in structure.grid if p.size > 1]
    for p in [p for p in vectors if p.states is not None][:1]:
        raise UndecidedError(
            f"the elements of the discrete vector {p.name} depend on each other, so they cannot be"
            " summed; write it as a mixture"
        )
    if (size := sum(p.size for p in structure.grid)) > MOST_ON_GRID:
        largest = max(structure.grid, key=lambda p: p.size)
        why = (
            f"the {largest.size:,} elements of {largest.name} are neither jointly normal nor"
            " independent given the other parameters, so "
        ) * (largest.size > 1)
        raise UndecidedError(
            f"{why}{size:,} dimensions would need a grid, and the limit is {MOST_ON_GRID}; give"
            " coefficients normal or flat priors, fix some parameters, or run a sampler"
        )
    if math.prod(len(p.states) for p in structure.discrete if p.states is not None) > MOST_STATES:
        raise UndecidedError(
            f"the discrete parameters have more than {MOST_STATES:,} states together; narrow them"
        )


class Conditionals:
    """The integrated parameters at some points of the grid, in each discrete state."""

    def __init__(
        self,
        collapsed: Collapsed,
        points: Floats,
        allowed: Floats,
        states: Indices | None,
        *,
        resolved: bool,
    ) -> None:
        self._constants = collapsed.constants
        count = len(collapsed.states) if states is None else 1
        chosen = np.tile(np.arange(count), len(points)) if states is None else states
        self.values = collapsed.values(np.repeat(points, count, axis=0))
        self.values |= {x: values[chosen] for x, values in collapsed.state_values.items()}
        logs = collapsed.log_rest(Doubles(self._constants, self.values), chosen, count)
        errors = np.zeros(len(chosen))
        self.given: dict[Block, list[tuple[Indices, Gaussian]] | list[tuple[Indices, Element]]] = {}
        for block in collapsed.blocks:
            self.given[block] = block.given(
                self.values, np.repeat(allowed, count), resolved=resolved
            )
            own = np.zeros((2, len(chosen)))
            for places, found in self.given[block]:
                own[0, places], own[1, places] = found.log_integral, found.error
            logs, errors = logs + own[0], errors + own[1]
        logs = logs.reshape(-1, count)
        highest = np.where(np.isfinite(highest := logs.max(1)), highest, 0)
        weights = np.exp(logs - highest[:, None])
        self.log_density = highest + np.log(weights.sum(1))
        self.shares = np.nan_to_num(weights / weights.sum(1, keepdims=True))
        """Of the states, at each point."""
        self.error = self.mixed(errors[:, None])[:, 0]

    def without_blocks(self) -> "Conditionals":
        """What `mixed` needs, and no more memory."""
        light = copy.copy(self)
        light.given = {}
        return light

    def mixed(self, answers: Floats) -> Floats:
        """Averaged over the states, with a row for each point."""
        shares = self.shares[..., None]
        if shares.shape[1] == 1:
            return answers
        answers = answers.reshape(*self.shares.shape, -1)
        return np.asarray((shares * np.where(shares > 0, answers, 0)).sum(1))

    def each(
        self, block: Block | None
    ) -> Iterator[tuple[Indices, Gaussian | Element | None, Doubles]]:
        """Sets of rows, with the block's distribution. A later set overrides an earlier."""
        size = self.shares.size
        for places, found in self.given[block] if block else [(np.arange(size), None)]:
            values = self.values if len(places) == size else subset(self.values, places)
            yield places, found, Doubles(self._constants, values)

    def gathered(self, batches: list[tuple[Indices, Floats]]) -> Floats:
        """The answers for the sets of `each`, with a row for each point in each state."""
        if len(batches) == 1:
            return np.broadcast_to(batches[0][1], (self.shares.size, batches[0][1].shape[-1]))
        whole = np.empty((self.shares.size, batches[0][1].shape[-1]))
        for places, answers in batches:
            whole[places] = answers
        return whole

    def in_each_state(self, block: Block | None, question: Question) -> Floats:
        with np.errstate(all="ignore"):
            return self.gathered([(places, question(x, at)) for places, x, at in self.each(block)])

    def average(self, block: Block | None, question: Question) -> Floats:
        return self.mixed(self.in_each_state(block, question))

    def draw(self, random: np.random.Generator) -> dict[Term, Floats]:
        """Every variable, where each point was given its state."""
        found = dict(self.values)
        for batches in self.given.values():
            for places, each in batches:
                with np.errstate(all="ignore"):
                    drawn = each.draw(random)
                for variable, values in drawn.items():
                    found.setdefault(variable, np.empty((len(self.shares), values.shape[1])))
                    found[variable][places] = values
        return found
