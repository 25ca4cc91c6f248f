"""Likelihoods in which discrete scalars only choose each row's formula, as a change point does.

Each formula is evaluated once for all the states, and each state adds up the rows that it gives to
that formula. A part that is data times parameters has its data added up beforehand.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple, Self

import numpy as np

from bayesref.posterior.multilevel.formulas import (
    Constants,
    Doubles,
    Flags,
    Floats,
    Indices,
    Values,
    cost_per_row,
    shared_and_rowwise,
    variables,
)
from bayesref.posterior.multilevel.joint import Factor
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import ONE_TERM, Term, walk
from bayesref.symbolic.evaluation import plan

_MOST_CELLS: Final = 10**8
_CELLS_AT_ONCE: Final = 200_000
_MOST_GUIDES: Final = 6
_HUGE: Final = 1e290
"""In place of a value that is not finite, which would spoil the sums that leave its row out."""


class _Part(NamedTuple):
    shared: Term
    own: Term
    weights: Floats
    """Of each row, or of each state if `own` is 1."""
    rows: Floats | None
    """For each state, 1 in the rows that have this part."""


def _batches(states: int, rows: int) -> Iterator[slice]:
    step = max(_CELLS_AT_ONCE // rows, 1)
    return (slice(first, first + step) for first in range(0, states, step))


def _choices(term: Term, states: Values) -> list[Term]:
    """Each `where` that the discrete scalars decide, but those within another's condition."""
    found = [x for x in walk(term) if x.op == "where" and x.args[0].varies and x.args[0].rowwise]
    found = [x for x in found if variables(x.args[0]) <= states.keys()]
    inner = set(walk(*(x.args[0] for x in found)))
    return [x for x in found if x not in inner]


def _formulas(
    term: Term, rows: Flags, states: Values, constants: Constants
) -> Iterator[tuple[Term, Flags]]:
    """Each branch of the term, with flags for where it applies, whose axes are (state, row)."""
    if not (choices := _choices(term, states)):
        yield term, rows
        return
    guide, holds = choices[0].args[0], np.empty_like(rows)
    for some in _batches(*rows.shape):
        holds[some] = Doubles(constants, {x: v[some] for x, v in states.items()}).is_positive(guide)
    for side, own in ((1, rows & holds), (2, rows & ~holds)):
        if own.any():
            taken = {x: x.args[side] for x in choices if x.args[0] is guide}
            yield from _formulas(algebra.substitute(term, taken), own, states, constants)


class SwitchedSum:
    """A factor's sum over its rows, in any state of the discrete scalars."""

    def __init__(self, parts: list[_Part], states: int, rows: int) -> None:
        self._parts = parts
        own = [part.own for part in parts if part.rows is not None]
        self.cost = 10 * states * len(parts) + rows * (cost_per_row(own) + states * len(own) / 10)
        """Of one point in every state, roughly in nanoseconds."""
        self.rows = rows * bool(own)

    @classmethod
    def recognised(cls, factor: Factor, states: Values, constants: Constants) -> Self | None:
        """`states` has a column of values for each discrete scalar."""
        guides = {x.args[0] for x in _choices(factor.term, states)}
        shape = max(map(len, states.values()), default=0), len(factor.counts)
        if not 0 < len(guides) <= _MOST_GUIDES or shape[0] * shape[1] > _MOST_CELLS / len(guides):
            return None
        parts = []
        for term, rows in _formulas(factor.term, np.ones(shape, bool), states, constants):
            ones = None
            for constant, part in plan(term):
                (shared, own), weights = (
                    shared_and_rowwise(part),
                    factor.counts * constants(constant),
                )
                if not (variables(own).isdisjoint(states) and np.isfinite(weights).all()):
                    return None
                if own is ONE_TERM:
                    totals = np.concatenate([rows[some] @ weights for some in _batches(*shape)])
                    parts.append(_Part(shared, own, totals, None))
                else:
                    ones = rows.astype(float) if ones is None else ones
                    parts.append(_Part(shared, own, weights, ones))
        return cls(parts, *shape)

    def __call__(self, at: Doubles, chosen: Indices, count: int) -> Floats:
        """`at` has each point in `count` of the `chosen` states, which is one or all."""
        once = Doubles(at.constants, {x: values[::count] for x, values in at.values.items()})
        found = np.zeros(len(chosen))
        for shared, own, weights, rows in self._parts:
            if rows is None:
                totals = weights[chosen]
            else:
                each = np.fmin(once.of(own) * weights, _HUGE)
                each[each < -_HUGE] = _HUGE
                totals = (each @ rows.T).ravel() if count > 1 else (each * rows[chosen]).sum(1)
                totals[totals > _HUGE / 2] = np.nan
            found += np.where(totals == 0, 0, totals * np.ravel(at.of(shared)))
        return np.asarray(np.fmax(found, -np.inf))
