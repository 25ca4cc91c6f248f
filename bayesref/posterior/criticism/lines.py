"""Each observed column of a model with its distribution, in doubles for simulation.

What is decided about a row, such as whether it is censored or equal to another, is decided on the
exact data. So is every part of an expression that holds no parameter, before it is rounded.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from bayesref import catalogue
from bayesref.errors import InvalidError, quoted
from bayesref.numerics.exact import ONE, ZERO, Infinity, exact
from bayesref.posterior.criticism.replicas import Floats, Replica, Values
from bayesref.posterior.densities import Densities
from bayesref.posterior.distributions import Distribution, Family, parts_of, with_trees
from bayesref.posterior.findings import Row
from bayesref.posterior.model import Model
from bayesref.posterior.scope import Scope, fixed_doubles, fixed_values
from bayesref.posterior.written import line_name
from bayesref.symbolic.algebra import Array, Term
from bayesref.symbolic.expressions import (
    Chain,
    Name,
    Number,
    Tree,
    branches,
    names,
    with_branches,
)

JOINT: Final = "joint"
"""The one name in the draws of a model that is not small, which holds a point in each row."""


@dataclass(frozen=True)
class Line:
    """One line of the likelihood, with its rows in the order of the data."""

    name: str
    dist: Distribution
    observed: Floats
    sides: Array
    """For each row, its `Densities.censored_side`."""
    kinds: Array
    """For each row, a number that it shares with the rows that are exactly like it."""
    dist_in_doubles: Distribution
    """The same distribution, in terms of the parameters and `columns`."""
    columns: dict[str, Floats]
    rounded: Collection[str] = ()
    """Those of `columns` that doubles do not hold exactly."""
    arguments: Callable[[Floats], Values] | None = None
    """For a model that is not small: the distribution's names, at points of its joint density."""
    first_row: int = 1

    @property
    def is_mass(self) -> NDArray[np.bool_]:
        """For each row, whether its likelihood is a probability and not a density."""
        return np.asarray((self.sides != 0) | self.is_discrete)

    @property
    def is_discrete(self) -> bool:
        return is_discrete(self.dist)

    def replica(self, points: Values, rows: Any = slice(None)) -> Replica:
        """The distribution of new data in these rows, at each of some parameter values."""
        if self.arguments:
            found = self.arguments(np.asarray(points[JOINT])).items()
            return Replica(
                self.dist_in_doubles, {k: x[..., rows] if x.shape[-1] > 1 else x for k, x in found}
            )
        down = {name: np.reshape(values, (-1, 1)) for name, values in points.items()}
        across = {name: each[rows] for name, each in self.columns.items()}
        return Replica(self.dist_in_doubles, down | across)

    def for_each_row(self, compute: Callable[[list[int]], list[Row]], most: int) -> dict[str, Row]:
        """Estimates by the row's label, computed once for each distinct row, up to `most`."""
        _, chosen, kinds = np.unique(self.kinds, return_index=True, return_inverse=True)
        if len(chosen) > most:
            raise InvalidError(
                f"{quoted(self.name)} has {len(chosen):,} distinct rows, past the limit of"
                f" {most:,} for values that take an integral each"
            )
        found = compute(chosen.tolist())
        return {
            f"{self.name}[{row}]": found[kind] for row, kind in enumerate(kinds, self.first_row)
        }


def lines_of(model: Model, *, in_doubles: bool = False) -> list[Line]:
    """Every line. They take points of `model.joint` if the model is not small, or `in_doubles`."""
    read = _line if model.is_small and not in_doubles else _joint_line
    return [read(model, response) for response in model.likelihood]


def _joint_line(model: Model, response: str) -> Line:
    (frame, _, dist), joint = model.declarations.line_rows(response), model.joint
    scope = frame.scope()
    terms: dict[str, Term] = {}

    def named(tree: Tree) -> Tree:
        if isinstance(tree, Number) and isinstance(tree.value, Infinity):
            return tree
        terms[key := str(len(terms))] = scope.term(tree)
        return Name(key)

    def arguments(points: Floats) -> Values:
        return dict(zip(terms, joint.evaluate(terms.values(), points), strict=True))

    dist_in_doubles = with_trees(dist, named)
    observed, (sides, kinds) = np.empty(frame.size), np.empty((2, frame.size), dtype=int)
    for number, factor in enumerate(joint.factors):
        if factor.line == line_name("likelihood", response) and factor.response and factor.rows:
            rows, places = factor.rows
            values = np.broadcast_to(joint.constants(factor.response), len(factor.counts))
            observed[rows], sides[rows] = values[places], factor.side
            kinds[rows] = number * frame.size + places
    return Line(
        response,
        dist,
        observed,
        sides,
        kinds,
        dist_in_doubles,
        {},
        (),
        arguments,
        len(model.data) - frame.size + 1,
    )


def _line(model: Model, response: str) -> Line:
    dist, rows = model.dists[response], model.observations(response)
    fixed: dict[str, Tree] = {}
    dist_in_doubles = with_trees(dist, lambda tree: _folded(tree, model.names, fixed))
    observed, sides = np.empty(len(rows.counts)), np.empty(len(rows.counts), dtype=int)
    columns, rounded = {key: np.empty(len(rows.counts)) for key in fixed}, set()

    def fill(terms: Mapping[str, Term], chosen: Array) -> None:
        scope = Scope(terms)
        sides[chosen] = Densities(scope).censored_side(dist, terms[response])
        observed[chosen] = fixed_doubles(terms[response])
        for key, tree in fixed.items():
            columns[key][chosen] = doubles = fixed_doubles(term := scope.term(tree))
            pairs = zip(doubles.tolist(), fixed_values(term), strict=True)
            if any(exact(double) != value for double, value in pairs):
                rounded.add(key)

    rows.each_group(fill)
    kinds = rows.numbers()
    by_row = {key: values[kinds] for key, values in columns.items()}
    return Line(
        response, dist, observed[kinds], sides[kinds], kinds, dist_in_doubles, by_row, rounded
    )


def _folded(tree: Tree, parameters: Collection[str], fixed: dict[str, Tree]) -> Tree:
    """The tree with a new name for each part that holds no parameter, which `fixed` gains."""

    def varies(part: Tree) -> bool:
        return any(name in parameters for name in names(part))

    if isinstance(tree, Number) and isinstance(tree.value, Infinity):
        return tree
    if not varies(tree):
        fixed[key := f"`{len(fixed)}\"'"] = tree  # With all three quotes, it is no user's name.
        return Name(key)
    if isinstance(tree, Chain):
        is_sum = tree.rest[0][0] in "+-"
        operands = [("+" if is_sum else "*", tree.first), *tree.rest]
        if known := tuple(pair for pair in operands if not varies(pair[1])):
            gathered = Chain(Number(ZERO if is_sum else ONE), known)
            tree = Chain(gathered, tuple(pair for pair in operands if varies(pair[1])))
    return with_branches(tree, [_folded(branch, parameters, fixed) for branch in branches(tree)])


def is_discrete(dist: Distribution) -> bool:
    if isinstance(dist, Family):
        return bool(catalogue.subject(dist.name).formulas.discrete)
    return any(map(is_discrete, parts_of(dist)))
