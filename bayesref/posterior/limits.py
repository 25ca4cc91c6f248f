"""Data at the limits of a distribution. A cell that is a limit, rounded, is read as that limit.

Every later comparison can then be exact. `rounding` says which cells those are.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import product
from typing import Final

import numpy as np
from flint import fmpq

from bayesref import catalogue
from bayesref.catalogue.own_families import OWN_FAMILIES
from bayesref.declarations.kinds import Kind, Role
from bayesref.errors import InvalidError, quoted
from bayesref.files.tables import Table
from bayesref.numerics.exact import HALF, ONE, ZERO, Infinity
from bayesref.posterior.distributions import (
    Censored,
    Distribution,
    Family,
    Mixture,
    Truncated,
    parts_of,
)
from bayesref.posterior.rounding import SURE_DIGITS, FloatType, Match, nearest
from bayesref.posterior.rows import BadRows, Rows, agreed
from bayesref.posterior.scope import Scope, fixed_doubles, fixed_values, shown
from bayesref.symbolic.algebra import Array, Term, column, variable
from bayesref.symbolic.expressions import (
    Call,
    Chain,
    Name,
    Number,
    Tree,
    branches,
    names,
    on_arrays,
    replaced,
)
from bayesref.symbolic.sums import exact_values

_MOST_AMPLIFIED: Final = 1000
"""By how many times an expression is taken to magnify the rounding of its columns, at most."""
_UNKNOWN: Final = -1
_WHOLE: Final = "\0whole"
"""A name that no column can have, for the whole number nearest to an expression."""
_INVERSES: Final = {"+": "-", "-": "+", "*": "/", "/": "*"}


def limits_of(dist: Distribution) -> Iterator[Tree]:
    """The limits of censoring, of truncation and of the support, from the outside in."""
    if isinstance(dist, Censored):
        yield from (dist.limits[key] for key in ("lower", "upper") if key in dist.limits)
    if isinstance(dist, Truncated):
        yield from (dist.lower, dist.upper)
    if isinstance(dist, Family):
        yield from (dist.arguments[name] for name in _ends_of_support(dist.name))
    for inner in parts_of(dist):
        yield from limits_of(inner)


@cache
def _ends_of_support(family: str) -> list[str]:
    """The arguments at which a continuous family's support ends, such as Pareto's scale."""
    subject = catalogue.subject(family)
    if subject.formulas.discrete or subject.formulas.period:
        return []
    arguments = {argument.name: variable(argument.name) for argument in subject.arguments}
    support = subject.formulas(*arguments.values()).support()
    return [name for name, term in arguments.items() if any(end is term for end in support)]


OWN_FAMILIES.caches.append(_ends_of_support.cache_clear)


def _domain_boundaries(dist: Distribution) -> Iterator[tuple[Tree, fmpq]]:
    """Expressions, each with the value at which an argument would leave its domain.

    In binomial(n=n, p=x/0.3), x/0.3 has the value 1.
    """
    if isinstance(dist, Family):
        for argument in catalogue.subject(dist.name).arguments:
            tree, (lower, upper) = dist.arguments[argument.name], argument.kind.domain
            yield from _bounded_sums(tree, is_bounded=not isinstance(lower, Infinity))
            if not isinstance(upper, Infinity) and not isinstance(tree, Name):
                yield tree, upper
    if isinstance(dist, Censored):
        flags = (dist.limits[key] for key in ("left", "right") if key in dist.limits)
        yield from ((flag, ONE) for flag in flags if not isinstance(flag, Name))
    if isinstance(dist, Mixture):
        for weight, _ in dist.parts:
            yield from _bounded_sums(weight, is_bounded=True)
        yield Chain(Number(ZERO), tuple(("+", weight) for weight, _ in dist.parts)), ONE
    for inner in parts_of(dist):
        yield from _domain_boundaries(inner)


def _arguments(dist: Distribution) -> Iterator[tuple[Kind, Tree]]:
    """The arguments of every family in a distribution."""
    if isinstance(dist, Family):
        yield from (
            (a.kind, dist.arguments[a.name]) for a in catalogue.subject(dist.name).arguments
        )
    for inner in parts_of(dist):
        yield from _arguments(inner)


def _may_be_rounded(tree: Tree) -> bool:
    """Whether data that stand for this expression may hold it rounded."""
    if isinstance(tree, Number):
        return isinstance(tree.value, fmpq) and nearest(tree.value, np.float32) != tree.value
    return not isinstance(tree, Name)


def _bounded_sums(tree: Tree, *, is_bounded: bool) -> Iterator[tuple[Tree, fmpq]]:
    """Sums that must not be negative: all if `is_bounded`, else those in a root, power or log."""
    if is_bounded and isinstance(tree, Chain) and tree.rest[0][0] in "+-":
        yield tree, ZERO
    is_bounded |= isinstance(tree, Call) and tree.name in ("sqrt", "log")
    for place, branch in enumerate(branches(tree)):
        is_base = isinstance(tree, Call) and tree.name == "**" and not place
        yield from _bounded_sums(branch, is_bounded=is_bounded or is_base)


def _solutions(tree: Tree, target: Tree) -> Iterator[tuple[str, Tree]]:
    """Each name that arithmetic can isolate, with its value where `tree` equals `target`."""
    if isinstance(tree, Name) and tree.name not in names(target):
        yield tree.name, target
    if isinstance(tree, Chain) and tree.rest[0][0] in _INVERSES:
        is_sum = tree.rest[0][0] in "+-"
        operands = [("+" if is_sum else "*", tree.first), *tree.rest]
        for place, (sign, operand) in enumerate(operands):
            others = operands[:place] + operands[place + 1 :]
            rest: Tree = Chain(target, tuple((_INVERSES[s], other) for s, other in others))
            if sign in "-/":
                rest = Chain(Number(ZERO if is_sum else ONE), ((sign, rest),))
            yield from _solutions(operand, rest)


def _comparisons(
    dist: Distribution, response: str, ends: Mapping[str, Sequence[fmpq]]
) -> list[tuple[str, Tree]]:
    """Each column with a limit that it is compared with. `ends` are those of the priors."""
    found = []
    for tree, value in _domain_boundaries(dist):
        if not ends.keys() & names(tree):
            found += list(_solutions(tree, Number(value)))[:1]
    for limit in limits_of(dist):
        if not (isinstance(limit, Number) and isinstance(limit.value, Infinity)):
            moving = [name for name in names(limit) if name in ends]
            for point in product(*(map(Number, ends[name]) for name in moving)):
                found.append((response, replaced(limit, dict(zip(moving, point, strict=True)))))
    return list(dict.fromkeys(found))


class Observations(Rows):
    """The rows of one line of a likelihood. The response is the first of `columns`."""

    scope_of: type[Scope] = Scope

    def __init__(
        self,
        table: Table,
        columns: Sequence[str],
        dist: Distribution,
        ends: Mapping[str, Sequence[fmpq]],
    ) -> None:
        super().__init__(table, columns)
        limits = _comparisons(dist, columns[0], ends)
        # Rows that equal a fixed location can make a scale's posterior improper, so they count too.
        self._locations = [
            tree
            for kind, tree in _arguments(dist)
            if kind.role is Role.LOCATION
            and _may_be_rounded(tree)
            and ends.keys().isdisjoint(names(tree))
            and (columns[0], tree) not in limits
        ]
        self._comparisons = [
            (name, limit, np.full(len(self.counts), _UNKNOWN, dtype=np.int8))
            for name, limit in dict.fromkeys([*limits, *((columns[0], x) for x in self._locations)])
        ]
        for kind, tree in _arguments(dist):
            if kind.is_whole and isinstance(tree, Chain) and self.values.keys() >= set(names(tree)):
                with suppress(InvalidError):  # Reading the line names the mistake.
                    self._make_whole(tree)

    def _make_whole(self, tree: Tree) -> None:
        """Read a cell as the number that makes the expression whole, if it rounds to the cell."""
        for name, solution in _solutions(tree, Name(_WHOLE)):
            terms = {key: column(self.values[key]) for key in names(tree)}
            values = np.broadcast_to(
                fixed_values(self.scope_of(terms).term(tree)), len(self.counts)
            )
            if not len(rows := np.flatnonzero([value.q != 1 for value in values])):
                return
            terms = {key: column(self.values[key][rows]) for key in names(tree)}
            terms[_WHOLE] = column(
                np.array([fmpq((x + HALF).floor()) for x in values[rows]], object)
            )
            wanted = np.broadcast_to(fixed_values(self.scope_of(terms).term(solution)), len(rows))
            self.values[name] = self.values[name].copy()
            for row, value in zip(rows.tolist(), wanted, strict=True):
                if self.formats[name].match(self.text(name, row), [value]) is Match.YES:
                    self.values[name][row] = value

    def terms(self, chosen: Array) -> dict[str, Term]:
        """The columns of some rows, with the limit itself in place of cells that stand for it."""
        terms, placed = super().terms(chosen), set()
        for name, tree, is_at in self._comparisons:
            if name in placed:
                continue
            try:
                limit = self.scope_of(terms).term(tree)
                if is_unknown := (is_at[chosen] == _UNKNOWN).any():
                    fixed_values(limit)
            except InvalidError:  # If the model needs this limit, it names the mistake.
                continue
            if is_unknown:
                is_at[chosen] = self._at_limit(name, tree, terms, chosen)
            if agreed(is_at[chosen].astype(bool)):
                terms[name] = limit
                placed.add(name)
        return terms

    def _at_limit(self, name: str, tree: Tree, terms: Mapping[str, Term], chosen: Array) -> Array:
        """For each row, whether the cell of that name is at the limit."""
        limit, form = self.scope_of(terms).term(tree), self.formats[name]
        cells, limits = (
            np.broadcast_to(fixed_doubles(term), len(chosen)) for term in (terms[name], limit)
        )
        computed = self._in_floats(tree, form.float_type, terms, len(chosen))
        with np.errstate(all="ignore"):
            reach = form.reach(cells)
            eps = max(float(np.finfo(self.formats[k].float_type).eps) for k in (name, *names(tree)))
            is_near = abs(cells - limits) <= reach + _MOST_AMPLIFIED * eps * abs(limits)
            is_near |= (abs(cells - computed) <= reach).any(axis=0)
        is_at, is_rational = np.zeros(len(chosen), dtype=bool), exact_values(limit) is not None
        exactly = np.broadcast_to(fixed_values(limit), len(chosen))
        if is_rational:
            is_at[is_near] = self.values[name][chosen[is_near]] == exactly[is_near]
        if not len(near := np.flatnonzero(is_near & ~is_at)):
            return is_at
        rows, exactly = chosen[near], exactly[near]
        briefly = self._from_briefest(tree, rows)
        for k, (place, row) in enumerate(zip(near, rows, strict=True)):
            readings = [exactly[k], exactly[k] if briefly is None else briefly[k]]
            if is_rational and self.values[name][row] in readings:
                is_at[place] = True
                continue
            readings += [fmpq(*x.as_integer_ratio()) for x in computed[:, place] if np.isfinite(x)]
            match = form.match(self.text(name, row), readings)
            if match is Match.DOUBTFUL and tree not in self._locations:
                raise BadRows(
                    f"{quoted(name)} is {shown(self.briefest(name, rows[[k]])[0])}, which may be"
                    f" the limit {shown(exactly[k])} rounded, or a value beside it; write it to"
                    f" {SURE_DIGITS} digits, or write the limit as the data have it",
                    chosen == row,
                )
            is_at[place] = match is Match.YES
        return is_at

    @staticmethod
    def _in_floats(
        tree: Tree, float_type: FloatType, terms: Mapping[str, Term], rows: int
    ) -> Array:
        """The limit as the program that made the data computed it, in doubles or in `float_type`.

        Its log(0.99) is not the float nearest to the log of 99/100.
        """
        if isinstance(tree, Number | Name):
            return np.empty((0, rows))
        float_types: set[FloatType] = {np.float64, float_type}
        doubles = {key: fixed_doubles(terms[key]) for key in names(tree)}
        with np.errstate(all="ignore"):
            found = [
                on_arrays(tree, {key: values.astype(each) for key, values in doubles.items()}, each)
                for each in float_types
            ]
        return np.array([np.broadcast_to(values, rows) for values in found], dtype=float)

    def _from_briefest(self, tree: Tree, rows: Array) -> Array | None:
        """The limit, where the floats in its own columns stand for the shortest decimals."""
        briefest = {key: column(self.briefest(key, rows)) for key in names(tree)}
        try:
            return np.broadcast_to(fixed_values(self.scope_of(briefest).term(tree)), len(rows))
        except InvalidError:
            return None
