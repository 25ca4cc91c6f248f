"""Parameters drawn from a model's priors, and data sets drawn from its likelihood given them."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Final

import numpy as np
from scipy import special

from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.marginal import Floats
from bayesref.errors import InvalidError, UndecidedError, at_key, listed, quoted
from bayesref.files.tables import Table
from bayesref.numerics.exact import Infinity
from bayesref.posterior import distributions
from bayesref.posterior.criticism.replicas import Replica
from bayesref.posterior.distributions import Distribution, trees_of, with_trees
from bayesref.posterior.model import Model
from bayesref.posterior.multilevel.indexing import LineRows, greatest_lag
from bayesref.posterior.multilevel.joint import Parameter
from bayesref.posterior.rows import cell_value
from bayesref.posterior.written import line_name, subscripted
from bayesref.symbolic import expressions
from bayesref.symbolic.expressions import Call, Chain, Name, Number, Tree, branches, on_arrays

_MOST_ROUNDS: Final = 500
_INVERSES: Final[dict[str, Callable[[Floats], Floats]]] = {
    "-": np.negative,
    "log": np.exp,
    "exp": np.log,
    "sqrt": np.square,
    "logit": special.expit,
    "log1p": np.expm1,
}


def prior_draws(model: Model, count: int, random: np.random.Generator) -> dict[str, Floats]:
    """`count` draws from the priors, of each element of each parameter.

    Ordered parameters with one prior are sorted. Others are drawn until they fall in their order.
    """
    if not model.proper:
        raise InvalidError("calibration draws from the priors, so every prior must be proper")
    orders, kept, total = model.lines.ordered, [], 0
    unordered = model.with_lines(ordered=()) if orders else model
    for _ in range(_MOST_ROUNDS):
        values, is_kept = _ancestral(unordered, orders, count, random), np.ones(count, dtype=bool)
        for first, second in (pair for order in orders for pair in pairwise(order)):
            is_kept &= values[first] < values[second]
        kept.append({name: x[is_kept] for name, x in values.items()})
        if (total := total + int(is_kept.sum())) >= count:
            return {name: np.concatenate([each[name] for each in kept])[:count] for name in values}
    raise UndecidedError("the priors so seldom fall in their order that they cannot be drawn from")


def _ancestral(
    model: Model, orders: Collection[Collection[str]], count: int, random: np.random.Generator
) -> dict[str, Floats]:
    coordinates, priors = Coordinates(model), model.lines.priors
    values = {name: np.full(count, np.nan) for name in coordinates.drawn}
    alike = [list(order) for order in orders if len({priors[name] for name in order}) == 1]
    for key, text in priors.items():
        quantities = model.declarations.quantities[key]
        names = [name for q in quantities for name in q.names]
        if not np.isnan(values[names[0]]).all():
            continue
        is_simplex = not isinstance(quantities[0], Parameter)
        frame = LineRows(model.declarations.names, None if is_simplex else quantities[0].index)
        parts = _LineTerms(model, frame, coordinates.points(values))
        with at_key(line_name("priors", key)):
            if is_simplex:
                drawn = _dirichlet(parts, expressions.parse(text), len(names), count, random)
            else:
                order = next((order for order in alike if key in order), None)
                names = order or names
                distribution = with_trees(distributions.read(text), parts.named)
                with np.errstate(all="ignore"):
                    drawn = Replica(distribution, parts.values()).draw(random, (count, len(names)))
                drawn = np.sort(drawn, axis=1) if order else drawn
            _require_finite(drawn)
        values.update(zip(names, drawn.T, strict=True))
    return values


def _dirichlet(
    parts: "_LineTerms", call: Tree, size: int, count: int, random: np.random.Generator
) -> Floats:
    [alpha] = branches(call)
    is_list = isinstance(alpha, Call) and alpha.name == expressions.LIST
    trees = [parts.named(tree) for tree in (branches(alpha) if is_list else [alpha] * size)]
    known = parts.values()
    shapes = np.hstack([np.broadcast_to(on_arrays(tree, known), (count, 1)) for tree in trees])
    return np.array([random.dirichlet(row) for row in shapes])


def _require_finite(drawn: Floats) -> None:
    if not np.isfinite(drawn).all():
        raise InvalidError(
            "some simulated values overflow, or are undefined; calibration needs priors that give"
            " plausible data, so narrow them"
        )


class _LineTerms:
    """A line's expressions, cut into parts that are known and columns yet to be simulated."""

    def __init__(
        self, model: Model, frame: LineRows, points: Floats, simulated: Collection[str] = ()
    ) -> None:
        self._model, self._frame, self._points, self._simulated = model, frame, points, simulated
        self._known: dict[str, Tree] = {}
        self.columns: dict[str, tuple[str, int]] = {}
        """The names that stand for a simulated column, at some lag."""

    def column_of(self, tree: Tree) -> str | None:
        data = self._model.data
        is_column = isinstance(tree, Name) and tree.name not in self._model.lines.priors
        found = data.find(tree.name) if is_column and data.has(tree.name) else None  # type: ignore[union-attr]
        return found if found in self._simulated else None

    def named(self, tree: Tree) -> Tree:
        """The tree, with a name for each part."""
        key = str(len(self._known) + len(self.columns))
        if isinstance(tree, Number) and isinstance(tree.value, Infinity):
            return tree
        if not any(self.column_of(Name(name)) for name in expressions.names(tree)):
            self._known[key] = self._frame.rewritten(tree)
            return Name(key)
        is_lag = isinstance(tree, Call) and tree.name == "lag"
        if column := self.column_of(branches(tree)[0] if is_lag else tree):
            self.columns[key] = column, greatest_lag(tree)
            return Name(key)
        return expressions.with_branches(tree, [self.named(branch) for branch in branches(tree)])

    def values(self) -> dict[str, Floats]:
        """The known parts, as (simulations, rows) or something that broadcasts to that."""
        scope = self._frame.scope()
        with np.errstate(all="ignore"):
            found = self._model.joint.evaluate(map(scope.term, self._known.values()), self._points)
        return {
            key: np.broadcast_to(x, (len(self._points), self._frame.size))
            for key, x in zip(self._known, found, strict=True)
        }


@dataclass(frozen=True)
class _Line:
    """A line of the likelihood, from its `first` row on. `response` holds `own`, its column."""

    key: str
    first: int
    distribution: Distribution
    response: Tree
    own: str
    known: Mapping[str, Floats]
    columns: Mapping[str, tuple[str, int]]

    def simulate(
        self, data: Mapping[str, Floats], rows: range, random: np.random.Generator
    ) -> None:
        start, stop = max(rows.start, self.first), rows.stop
        if start >= stop:
            return
        values = {
            key: x[:, start - self.first : stop - self.first] for key, x in self.known.items()
        }
        values |= {
            key: data[c][:, start - lag : stop - lag] for key, (c, lag) in self.columns.items()
        }
        target = values[self.own]
        with at_key(line_name("likelihood", self.key)), np.errstate(all="ignore"):
            drawn = Replica(self.distribution, values).draw(random, (len(target), stop - start))
            target[:] = _solved(self.response, self.own, drawn, values)
            _require_finite(target)
            if not np.allclose(on_arrays(self.response, values), drawn, rtol=1e-6, atol=1e-6):
                raise InvalidError("the distribution gives values that the response cannot take")


def simulated_responses(
    model: Model, parameters: Mapping[str, Floats], random: np.random.Generator
) -> dict[str, Floats]:
    """Each response's column, as (simulations, rows). Rows before a lag keep their own values."""
    owners = {key: _own_column(model, key) for key in model.likelihood}
    _refuse_fixed_uses(model, set(owners.values()))
    points = Coordinates(model).points(parameters)
    lines = {owners[key]: _line(model, key, owners, points) for key in model.likelihood}
    needs = {
        own: {column for column, lag in line.columns.values() if not lag} - {own}
        for own, line in lines.items()
    }
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = []
    if len(order) < len(model.likelihood):
        raise InvalidError("the lines of [likelihood] depend on one another, and give no data set")
    data = {own: np.tile(_numbers(model.data, own), (len(points), 1)) for own in order}
    count = len(model.data)
    is_serial = any(lag for line in lines.values() for _, lag in line.columns.values())
    for rows in [range(row, row + 1) for row in range(count)] if is_serial else [range(count)]:
        for own in order:
            lines[own].simulate(data, rows, random)
    return data


def _own_column(model: Model, key: str) -> str:
    """The column that a response stands for: in an expression, the first."""
    names = expressions.names(model.lines.response(key))
    return model.data.find(next(filter(model.data.has, names)))


def _line(model: Model, key: str, owners: Mapping[str, str], points: Floats) -> _Line:
    frame = model.declarations.line_rows(key)[0]
    parts = _LineTerms(model, frame, points, set(owners.values()))
    response = parts.named(model.lines.response(key))
    own = [name for name, place in parts.columns.items() if place == (owners[key], 0)]
    if len(own) != 1:
        raise InvalidError(f"the response {quoted(key)} cannot be solved for {quoted(owners[key])}")
    distribution = with_trees(distributions.read(model.likelihood[key]), parts.named)
    first = len(model.data) - frame.size
    return _Line(key, first, distribution, response, own[0], parts.values(), parts.columns)


def _refuse_fixed_uses(model: Model, simulated: Collection[str]) -> None:
    """A response may be a predictor, but not an index, one of a list, or part of a prior."""
    lines, data = model.lines, model.data
    in_priors = [name for text in lines.priors.values() for name in distributions.names(text)]
    in_priors += [
        n for text in lines.derived.values() for n in expressions.names(expressions.parse(text))
    ]
    parsed = map(distributions.read, lines.likelihood.values())
    in_likelihood = [
        name for each in parsed for tree in trees_of(each) for name in expressions.names(tree)
    ]
    indices = [
        subscripted(name)[1] for name in (*lines.priors, *lines.derived, *in_priors, *in_likelihood)
    ]
    in_lists = [name for names in model.declarations.names.lists.values() for name in names]
    columns = {*in_priors, *indices, *in_lists} - set(model.names)
    if clash := {data.find(name) for name in columns if name and data.has(name)} & set(simulated):
        raise InvalidError(
            f"{listed(sorted(clash))} cannot be simulated, since a response is also an index, one"
            " of a list of columns, or part of a prior or a derived quantity"
        )


def _solved(tree: Tree, own: str, result: Floats, values: Mapping[str, Floats]) -> Floats:
    """The value of the name `own`, which the tree holds once, at which the tree is `result`."""
    if isinstance(tree, Name):
        return result
    inner = next(branch for branch in branches(tree) if own in expressions.names(branch))
    if isinstance(tree, Call) and tree.name in _INVERSES:
        return _solved(inner, own, _INVERSES[tree.name](result), values)
    if not (isinstance(tree, Chain) and tree.rest[0][0] in ("+", "-", "*", "/")):
        raise InvalidError("a response can be simulated through + - * /, log, exp, sqrt and logit")
    is_sum = tree.rest[0][0] in "+-"
    others = [Name(own) if branch is inner else branch for branch in branches(tree)]
    rest = on_arrays(expressions.with_branches(tree, others), {**values, own: 1.0 - is_sum})
    is_inverse = any(operand is inner and sign in "-/" for sign, operand in tree.rest)
    if is_sum:
        return _solved(inner, own, rest - result if is_inverse else result - rest, values)
    return _solved(inner, own, rest / result if is_inverse else result / rest, values)


def _numbers(table: Table, name: str) -> Floats:
    return np.array([float(cell_value(text)) for text in table.texts(name)])
