"""The file's density with discrete parameters summed out, as Stan and most samplers need it.

Scalars are summed over all their states together. Given those, the elements of a vector are summed
one by one, which needs each row to hold only one of them.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Final, NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayesref.errors import UndecidedError
from bayesref.grading.model_code.statement import Block, Statement, Terms
from bayesref.posterior.multilevel.formulas import (
    Doubles,
    Floats,
    Indices,
    held,
    leaves,
    variable_of,
)
from bayesref.symbolic.algebra import Term

MOST_CELLS: Final = 5_000_000
"""States times rows, for one point."""


class Weighted(NamedTuple):
    """The log of a sum has the gradient, and about the error, of its terms' weighted mean."""

    log_sum: Floats
    points: Floats
    """Each point, once for every state."""
    terms: Terms
    """At those points, each row weighted by the probability of its state."""


class Summation:
    def __init__(self, statement: Statement, blocks: Sequence[Block]) -> None:
        self._statement = statement
        vectors = [block for block in blocks if block.index]
        self._blocks = [block for block in blocks if not block.index] + vectors
        self._vectors = {block.parameters[0].variable for block in vectors}
        states = [np.asarray(block.parameters[0].states) for block in self._blocks]
        self.count = math.prod(map(len, states))
        self._names = ", ".join(block.name for block in blocks)
        if len({block.index for block in vectors}) > 1 or self.count * statement.width > MOST_CELLS:
            raise UndecidedError(f"the code sums out {self._names}, which have too many states")
        self._states = np.array(list(product(*states)))
        self._of_an_element = math.prod(map(len, states[len(blocks) - len(vectors) :]))
        self._elements = len(vectors[0].coordinates) if vectors else 0

    def _groups(self, term: Term, rows: int) -> Indices:
        """The element that each row holds. Rows that hold none form one more group."""
        own = [leaf for leaf in leaves(term) if variable_of(leaf) in self._vectors]
        found = [np.broadcast_to(held(leaf), rows) for leaf in own if leaf.op == "element"]
        if len(found) < len(own) or any((each != found[0]).any() for each in found):
            raise UndecidedError(
                f"the code sums out {self._names}, and a row holds several of their elements"
            )
        return found[0] if found else np.full(rows, self._elements)

    def in_each_state(self, points: Floats) -> Floats:
        """Each point, once for every state."""
        spread = np.repeat(points, self.count, axis=0)
        for block, states in zip(self._blocks, self._states.T, strict=True):
            spread[:, block.coordinates] = np.tile(states, len(points))[:, None]
        return spread

    def weigh(self, terms: Terms, points: Floats) -> Weighted:
        joint, size, spread = self._statement.joint, self._elements + 1, self.in_each_state(points)
        at, logs = Doubles(joint.constants, joint.split(spread)), np.zeros(len(spread) * size)
        groups = [self._groups(term, len(weights)) for term, weights in terms]
        for (term, weights), own in zip(terms, groups, strict=True):
            cells = np.arange(0, len(logs), size)[:, None] + own
            rows = np.broadcast_to(np.where(weights == 0, 0, at(term) * weights), cells.shape)
            logs += np.bincount(cells.ravel(), rows.ravel(), len(logs))
        # Along the axes: points, the scalars' states, an element's states, and groups.
        table = logs.reshape(len(points), self.count // self._of_an_element, -1, size)
        of_groups = logsumexp(table, axis=2, keepdims=True)
        of_states = of_groups.sum(3, keepdims=True)
        log_sum = logsumexp(of_states, axis=1, keepdims=True)
        shares = np.nan_to_num(np.exp(table - of_groups + (of_states - log_sum))).reshape(-1, size)
        weighted = [(t, w * shares[:, own]) for (t, w), own in zip(terms, groups, strict=True)]
        return Weighted(log_sum.reshape(-1, 1), spread, weighted)

    def over_states(self, values: Floats) -> Floats:
        return np.asarray(values.reshape(-1, self.count, values.shape[-1]).sum(1))
