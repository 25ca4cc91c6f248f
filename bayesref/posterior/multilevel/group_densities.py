"""The log density of each group as a function of its own element, arranged to be cheap.

A rule evaluates it at dozens of values of the element for each value of the other parameters. So it
is split into Σ coefficient·part, where no coefficient holds the element, and a part that is the
same in all of a group's rows is computed once for the group: Σᵢ exp(a + xᵢ) is exp(a)·Σᵢ exp(xᵢ).
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Final

import numpy as np
from scipy import sparse

from bayesref.posterior.multilevel.formulas import (
    Constants,
    Doubles,
    Floats,
    Indices,
    RowSum,
    cost_per_row,
    held,
    summed_by_group,
    variables,
)
from bayesref.posterior.multilevel.joint import Factor, Parameter
from bayesref.posterior.multilevel.structure import addends, own_leaf
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, cached_on_term, summands
from bayesref.symbolic.evaluation import plan

_SAFE_EXPONENT: Final = 300.0
_SAFE_PRODUCT: Final = 1e5


def leaf_of(factor: Factor, parameter: Parameter) -> Term:
    leaf = own_leaf(factor.term, parameter.variable)
    assert leaf is not None
    return leaf


def by_group(term: Term, factor: Factor, parameter: Parameter, constants: Constants) -> RowSum:
    groups = np.broadcast_to(held(leaf_of(factor, parameter)), len(factor.counts))
    return RowSum(term, factor.counts, constants, (groups, parameter.size))


def total(sums: Sequence[RowSum], at: Doubles) -> Floats:
    return reduce(np.add, (each(at) for each in sums), np.zeros(1))


def _split(term: Term, variable: Term) -> tuple[Term, Term]:
    """A sum as the summands that hold a variable, and the rest."""
    if (key := (_split, variable)) not in term.cache:
        own = algebra.linear(s for s in summands(term) if variable in variables(s[0]))
        term.cache[key] = own, algebra.linear([(term, 1), (own, -1)])
    found: tuple[Term, Term] = term.cache[key]
    return found


def with_exponential_split(coefficient: Term, part: Term, variable: Term) -> tuple[Term, Term]:
    """An addend c·exp(own + rest) as c·exp(rest) and exp(own), where `own` holds the variable.

    The algebra merges exponentials, so a gamma's rate·x is exp(log rate + log x).
    """
    if part.op != "exp":
        return coefficient, part
    own, rest = _split(part.args[0], variable)
    return coefficient * algebra.exp(rest), algebra.exp(own)


@cached_on_term
def _exp(term: Term) -> Term:
    return algebra.node("exp", (term,), positive=True)


@cached_on_term
def _mirror_image(part: Term) -> Term | None:
    is_softplus = part.op == "logaddexp" and len(part.args) == 2 and ZERO_TERM in part.args
    return (
        algebra.node("logaddexp", tuple(-x for x in part.args), positive=True)
        if is_softplus
        else None
    )


def _for_whole_group(term: Term, leaf: Term) -> Term | None:
    """The term with the vector in its leaf's place, if that leaves nothing that differs by row."""
    whole = algebra.substitute(term, {leaf: leaf.args[0]})
    return whole if leaf.rowwise and not whole.rowwise else None


class _AtNodes(Doubles):
    """Evaluates at the nodes of one variable. Terms without it are taken from `outer`, once."""

    def __init__(self, outer: Doubles, variable: Term, nodes: Floats) -> None:
        super().__init__(outer.constants, {**outer.values, variable: nodes})
        self._outer, self._variable = outer, variable

    def of(self, term: Term) -> Floats:
        return super().of(term) if self._variable in variables(term) else self._outer.of(term)

    def sum(self, term: Term) -> Floats:
        own, rest = _split(term, self._variable)
        if rest is ZERO_TERM:
            return reduce(np.add, (self._scaled(*pair) for pair in plan(term)))
        return self.of(own) + self.of(rest)

    def exponential(self, term: Term) -> Floats:
        """An exponential for each group, times one for each row that all nodes share."""
        own, rest = _split(term, self._variable)
        if (key := (_AtNodes, self._variable)) not in own.cache:
            leaf = own_leaf(own, self._variable)
            is_gathered = leaf and leaf.op == "element"
            own.cache[key] = leaf, is_gathered and _for_whole_group(own, leaf)  # type: ignore[arg-type]
        leaf, whole = own.cache[key]
        if not whole or not abs(self.of(rest)).max() < _SAFE_EXPONENT:
            return super().exponential(term)
        return np.take(self.of(_exp(whole)), held(leaf), axis=-1) * self.of(_exp(rest))

    def addend(self, part: Term, coefficient: Floats) -> Floats:
        """A part, to the absolute accuracy that a sum with this coefficient needs. A binomial has
        log(1 + eˣ) and log(1 + e⁻ˣ), which differ by x."""
        if (mirror := _mirror_image(part)) and mirror in self._known:
            x = self.of(part.args[part.args[0] is ZERO_TERM])
            if max(x.max(), -x.min()) * abs(coefficient).max() < _SAFE_PRODUCT:
                return self._known[mirror] + x
        return self.of(part)


class GroupDensity:
    """Each addend is computed once for a group, as a product of exponentials, or row by row."""

    def __init__(
        self, parameter: Parameter, terms: Sequence[tuple[Factor, Term]], constants: Constants
    ) -> None:
        self._variable, size = parameter.variable, parameter.size
        self._coefficients: dict[Term, list[RowSum]] = {ONE_TERM: []}
        """Of each part that is computed for whole groups."""
        self._exponentials: list[tuple[Term, Term, RowSum, RowSum]] = []
        """An exponent's part for the group and its part for the row, the sum of the latter's
        exponentials with their coefficients, and the whole addend's sum."""
        self._rowwise: list[tuple[Term, Term, Floats, sparse.csr_array]] = []
        self.rows = size
        """The most that any array has."""
        self.cost = 0.0
        """Of one node, roughly in nanoseconds."""
        for factor, term in terms:
            leaf = leaf_of(factor, parameter)
            parts: list[Term] = []
            groups: Indices = np.broadcast_to(held(leaf), len(factor.counts))
            for coefficient, part in addends(term, [self._variable]):
                own, rest = (
                    _split(part.args[0], self._variable) if part.op == "exp" else (part,) * 2
                )
                if whole := ONE_TERM if part is ONE_TERM else _for_whole_group(part, leaf):
                    sums = self._coefficients.setdefault(whole, [])
                    sums.append(by_group(coefficient, factor, parameter, constants))
                elif part.op == "exp" and (whole := _for_whole_group(own, leaf)):
                    outer, both = (
                        by_group(coefficient * x, factor, parameter, constants)
                        for x in (_exp(rest), part)
                    )
                    self._exponentials.append((whole, rest, outer, both))
                else:
                    entries = factor.counts, (groups, np.arange(len(groups)))
                    adder = sparse.csr_array(entries, shape=(size, len(groups)))
                    self._rowwise.append((coefficient, part, factor.counts, adder))
                    self.rows, parts = max(self.rows, len(groups)), [*parts, part]
            self.cost += len(groups) * (2 * len(parts) + cost_per_row(parts))
        wholes = [*self._coefficients, *(_exp(each[0]) for each in self._exponentials)]
        self.cost += size * (len(wholes) + cost_per_row(wholes, is_rowwise=False))

    def given(self, outer: Doubles) -> tuple[Floats, Callable[[Floats], Floats]]:
        """What does not depend on the elements, and the rest as a function of their values, whose
        axes are (node, point, element)."""
        constant, *others = (total(sums, outer) for sums in self._coefficients.values())
        wholes = list(zip(others, list(self._coefficients)[1:], strict=True))
        overflowing = []
        for own, rest, coefficient, both in self._exponentials:
            if abs(outer.of(rest)).max() < _SAFE_EXPONENT:
                wholes.append((coefficient(outer), _exp(own)))
            else:
                overflowing.append(both)

        def at_nodes(nodes: Floats) -> Floats:
            at = _AtNodes(outer, self._variable, nodes)
            found = np.zeros(nodes.shape) + total(overflowing, at)
            for coefficient, part in wholes:
                found += _times(coefficient, at.addend(part, coefficient))
            for term, part, counts, adder in self._rowwise:
                rows = at.addend(part, outer.of(term) * counts) * outer.of(term)
                found += summed_by_group(np.broadcast_arrays(rows, counts)[0], adder)
            return found

        return constant, at_nodes


def _times(coefficient: Floats, values: Floats) -> Floats:
    """A group that lacks a part has a coefficient of 0, even where that part overflows."""
    found = coefficient * values
    if coefficient.all() or np.isfinite(values.sum()):
        return found
    return np.where(coefficient == 0, 0, found)
