"""Comparisons whose sides differ at a draw, but by less than doubles can tell.

Two rates that underflow seem to be equal, as do two probabilities that round to 1. A true tie, as
of k·a and k·b at k = 0, differs in that it remains when the variables are shrunk towards 0.
"""

from collections.abc import Set
from typing import Final

import numpy as np

from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats, variables
from bayesref.symbolic.algebra import Term, walk

TOO_CLOSE: Final = "the sides of a comparison are often closer than doubles can tell"


class _Moderate(Doubles):
    """The same states and branches, with the continuous variables at modest sizes."""

    def __init__(self, at: Doubles, continuous: Set[Term]) -> None:
        moved = {v: np.arcsinh(x) for v, x in at.values.items() if v in continuous}
        super().__init__(at.constants, {**at.values, **moved})
        self._original = at

    def is_positive(self, guide: Term) -> Flags:
        return self._original.is_positive(guide)

    def at_least(self, term: Term) -> Floats:
        first, second = map(self._original, term.args)
        return np.where(first >= second, *map(self.of, term.args))


def false_ties(term: Term, at: Doubles, continuous: Set[Term]) -> Flags:
    """For each point and element: whether such a tie chooses between branches that differ."""
    found, moderate = np.zeros((at.count, 1), bool), _Moderate(at, continuous)
    for choice in (x for x in walk(term) if x.op == "where"):
        guide, first, second = choice.args
        if not variables(guide).isdisjoint(continuous) and (is_tied := at.is_zero(guide)).any():
            with np.errstate(invalid="ignore"):
                differ = abs(at(first) - at(second)) > at.rounding(first) + at.rounding(second)
            found = found | (is_tied & differ & ~moderate.is_zero(guide))
    return found
