"""The arguments that a model's code takes, as formulas of the file's point, and their density.

A map such as theta = mu + tau*z is solved for the code's own name, z. The code's density is then
the file's times |∂theta/∂z|.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Final

import numpy as np
from flint import fmpq
from scipy.sparse.csgraph import connected_components

from bayesref.errors import InvalidError, at_key, quoted, suggestion
from bayesref.grading.implementation import Arguments
from bayesref.grading.model_code.layout import Part, Place, assembled, is_a_correlation
from bayesref.grading.model_code.statement import ONCE, Block, Statement, Terms, terms_of
from bayesref.grading.model_code.summation import Summation
from bayesref.posterior.multilevel.formulas import Doubles, Floats, Indices, element, variables
from bayesref.posterior.multilevel.gradients import gradient_of
from bayesref.posterior.multilevel.indexing import LineRows
from bayesref.posterior.multilevel.joint import Index, Quantity
from bayesref.posterior.multilevel.magnitudes import Magnitudes
from bayesref.posterior.written import subscripted
from bayesref.symbolic import algebra, expressions
from bayesref.symbolic.algebra import Term
from bayesref.symbolic.asymptotes import derivative
from bayesref.symbolic.expressions import Call, Chain, Name, Number, Tree, parse, replaced

# For y = f(x), with c for the other operand: x from y, and the slope of f.
_INVERSES: Final = {
    "x+c": ("y - c", "1"),
    "c+x": ("y - c", "1"),
    "x-c": ("y + c", "1"),
    "c-x": ("c - y", "1"),
    "x*c": ("y / c", "c"),
    "c*x": ("y / c", "c"),
    "x/c": ("y * c", "1 / c"),
    "c/x": ("c / y", "y * y / c"),
    "x**c": ("y ** (1 / c)", "c * y / y ** (1 / c)"),
    "c**x": ("log(y) / log(c)", "y * log(c)"),
    "-": ("-y", "1"),
    "exp": ("log(y)", "y"),
    "log": ("exp(y)", "exp(-y)"),
    "sqrt": ("y * y", "1 / (2 * y)"),
    "expit": ("logit(y)", "y * (1 - y)"),
    "logit": ("expit(y)", "1 / (expit(y) * expit(-y))"),
}
_MOST_SOLVED_TOGETHER: Final = 4


@dataclass(frozen=True)
class Conventions:
    """How the code holds the file's parameters."""

    maps: Mapping[str, str] = field(default_factory=dict)
    """Parameters of the file, or their elements, as expressions of the code's."""
    summed_out: Collection[str] = ()
    orders: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For a vector of the file: at each place in the code, the position of its label."""
    is_cholesky: bool = True
    """Whether a matrix that holds one correlation is a Cholesky factor."""


@dataclass(frozen=True, eq=False)
class Argument:
    """Numbers that the code takes: a whole argument, or a part of one."""

    place: Place
    quantity: Quantity
    block: Block
    is_mapped: bool = False
    """Whether a map changes more than its name."""
    is_free: bool = True
    """Whether it moves alone, unlike a weight of a simplex or the rest of a correlation matrix."""

    @property
    def names(self) -> list[str]:
        index = self.quantity.index
        return [f"{self.place}[{label}]" for label in index.labels] if index else [str(self.place)]


def _solved(tree: Tree, unknown: str, value: Tree) -> tuple[Tree, Tree]:
    """The unknown at which the tree has this value, and the tree's slope in it, up to its sign."""
    slope: Tree = Number(fmpq(1))
    while not isinstance(tree, Name):
        if isinstance(tree, Chain):
            *head, (sign, last) = tree.rest
            operands = [Chain(tree.first, tuple(head)) if head else tree.first, last]
        else:
            assert isinstance(tree, Call)
            sign, operands = tree.name, list(tree.arguments)
        holds = [unknown in expressions.names(operand) for operand in operands]
        key = sign if len(holds) == 1 else sign.join("x" if h else "c" for h in holds)
        if key not in _INVERSES:
            raise InvalidError(
                f"{quoted(unknown)} must appear once, inside only + - * / **, exp, log, sqrt, expit"
                " and logit"
            )
        tree = operands.pop(holds.index(True))
        given = {"y": value} | dict(zip("c", operands, strict=False))
        value, step = (replaced(parse(text), given) for text in _INVERSES[key])
        slope = Chain(slope, (("*", step),))
    return value, slope


def _determinant(rows: Sequence[Term], columns: Sequence[Term]) -> Term:
    """Of the derivatives of some formulas in some variables."""
    if not rows:
        return algebra.ONE_TERM
    found = algebra.ZERO_TERM
    for k, column in enumerate(columns):
        if (slope := derivative(rows[0], column)) is None:
            raise InvalidError("map: maps that use each other must be smooth formulas")
        found += (-1) ** k * slope * _determinant(rows[1:], [*columns[:k], *columns[k + 1 :]])
    return found


def _log_size(term: Term) -> Term:
    return algebra.log(term) if term.positive else algebra.log(term**2) / 2


class Form:
    """The code's arguments as formulas of the file's point, under some `conventions`."""

    def __init__(
        self, statement: Statement, conventions: Conventions, *, unconstrained: bool = False
    ) -> None:
        self.statement, self.conventions = statement, conventions
        self.unconstrained, maps = unconstrained, conventions.maps
        self.spans: dict[Argument, slice] = {}
        """Where each argument lies among the numbers of `values`."""
        self.jacobians: dict[Block, Terms] = {}
        """What the code's density has beside the file's lines."""
        self._solutions: dict[str, Tree] = {}
        self._parts: dict[str, list[Part]] = {}
        self._uses: dict[Block, set[str]] = {}
        self._size = 0
        known = [n for b in statement.blocks for n in (b.name, *b.element_names)] if maps else []
        for name in maps.keys() - known:
            raise InvalidError(
                f"map: the model has no parameter {quoted(name)}{suggestion(name, known)}; write"
                " PARAMETER=EXPRESSION of the code's names, as in theta=mu+tau*z"
            )
        summed = [block for block in statement.blocks if block.name in conventions.summed_out]
        self.summation = Summation(statement, summed) if summed else None
        for block in statement.blocks:
            if block not in summed:
                self._add(block, maps)
        self._use_determinants_in_cycles()
        self.has_correlation = any(map(is_a_correlation, self._parts.values()))
        self.layout = {
            name: self._correlation(name) if is_a_correlation(parts) else assembled(parts)
            for name, parts in self._parts.items()
        }
        """Each of the code's arguments in its own shape, as positions among the `values`."""
        self._counts = {a.place.name for a in self.spans if a.block.is_discrete}

    def _add(self, block: Block, maps: Mapping[str, str]) -> None:
        elements = block.element_names
        if block.name not in maps and (given := maps.keys() & elements):
            if block.is_simplex or len(given) < len(elements):
                raise InvalidError(f"map: give one map for {block.name}, or one for each element")
            for name in elements:
                self._add_map(block, name, None, maps[name], Name(name))
        elif block.name not in maps:
            self._add_own(block, Place(block.name))
        else:
            index = block.quantities[0].index
            own = Name(f"{block.name}[{index.name}]" if index else block.name)
            self._add_map(block, block.name, index, maps[block.name], own)

    def _positions(self, argument: Argument) -> Indices:
        start, self._size = self._size, self._size + argument.quantity.size
        self.spans[argument] = slice(start, self._size)
        return np.arange(start, self._size)

    def _add_part(self, *arguments: Argument) -> None:
        first, positions = arguments[0], np.hstack(list(map(self._positions, arguments)))
        if first.quantity.index or first.block.is_simplex:
            positions = positions[self.conventions.orders.get(first.block.name, slice(None))]
        else:
            positions = positions.reshape(())
        self._parts.setdefault(first.place.name, []).append((first.place, positions))

    def _add_own(self, block: Block, place: Place) -> None:
        if block.is_simplex:
            self._add_part(*(Argument(place, q, block, is_free=False) for q in block.quantities))
            return
        quantity, parameter = block.quantities[0], block.parameters[0]
        if self.unconstrained and parameter.is_bounded:
            t = parameter.variable
            t = element(t, np.arange(parameter.size)) if parameter.index else t
            quantity = Quantity(block.name, parameter.index, -t if parameter.lower is None else t)
            self.jacobians[block] = block.jacobian
        self._add_part(Argument(place, quantity, block, is_free=not block.is_discrete))

    def _add_map(self, block: Block, left: str, index: Index | None, text: str, own: Name) -> None:
        with at_key(f"the map of {quoted(left)}"):
            tree = parse(text)
            unknown = self._unknown(tree, left)
            if left == block.name and isinstance(tree, Name):
                self._solutions[unknown] = own
                self._add_own(block, Place.of(unknown))
                return
            if block.is_simplex or block.is_discrete:
                raise InvalidError("a simplex or a discrete parameter can only be renamed")
            vectors = self.statement.declarations.names.vectors
            spelled = {n: Name(f"{n}[{v.index.name}]") for n, v in vectors.items()}
            spelled_out = {**spelled, **self._solutions, unknown: Name("\0")}
            value, slope = _solved(replaced(tree, spelled_out), "\0", own)
            self._solutions[unknown] = value
            frame = LineRows(self.statement.declarations.names, index)
            trees = [frame.rewritten(each) for each in (value, slope)]
            formula, steepness = map(frame.scope().term, trees)
        used = {subscripted(name)[0] or name for name in expressions.names(value)}
        self._uses[block] = self._uses.get(block, set()) | used
        quantity = Quantity(left, index, formula)
        self._add_part(Argument(Place.of(unknown), quantity, block, is_mapped=True))
        log_slope = [(_log_size(steepness), np.ones(quantity.size))] if steepness.varies else []
        self.jacobians[block] = [*self.jacobians.get(block, ()), *log_slope]

    def _use_determinants_in_cycles(self) -> None:
        """The slopes multiply to the Jacobian only if no maps use each other's parameters."""
        if not (blocks := list(self._uses)):
            return
        uses = np.array([[b.name in self._uses[a] for b in blocks] for a in blocks])
        labels = connected_components(uses, connection="strong")[1].tolist()
        for label in set(labels):
            cycle = [block for block, own in zip(blocks, labels, strict=True) if own == label]
            if len(cycle) == 1:
                continue
            if len(cycle) > _MOST_SOLVED_TOGETHER or any(block.index for block in cycle):
                raise InvalidError(
                    f"map: the maps of {', '.join(block.name for block in cycle)} use each other,"
                    f" which at most {_MOST_SOLVED_TOGETHER} scalars may do"
                )
            own = [block.parameters[0] for block in cycle]
            ours, theirs = (
                _log_size(_determinant(rows, [parameter.variable for parameter in own]))
                for rows in (
                    [parameter.value for parameter in own],
                    [a.quantity.value for a in self.spans if a.block in cycle],
                )
            )
            self.jacobians |= dict.fromkeys(cycle, ()) | {cycle[0]: [(ours - theirs, ONCE)]}

    def _correlation(self, name: str) -> Indices:
        """The whole matrix, from its one free entry."""
        given = next(argument for argument in self.spans if argument.place.name == name)

        def implied(value: Term) -> int:
            quantity = Quantity(name, None, value)
            return int(
                self._positions(
                    Argument(Place(name), quantity, given.block, given.is_mapped, False)
                )[0]
            )

        rho, one = given.quantity.value, algebra.ONE_TERM
        others = (algebra.ZERO_TERM, ((1 - rho) * (1 + rho)) ** fmpq(1, 2))
        upper, last = others if self.conventions.is_cholesky else (rho, one)
        return np.array([[implied(one), implied(upper)], [self.spans[given].start, implied(last)]])

    def _unknown(self, tree: Tree, left: str) -> str:
        """The one name in a map that belongs to the code alone."""
        statement, used = self.statement, expressions.names(tree)
        parameters = {block.name for block in statement.blocks}
        new = [
            name
            for name in used
            if name not in self._solutions and (subscripted(name)[0] or name) not in parameters
        ]
        names = statement.declarations.names
        taken: Collection[str] = {*names.scalars, *names.vectors, *names.data.columns, "pi"}
        found = [n for n in new if (subscripted(n)[0] or n) not in taken] or new
        found = found or [name for name in used if name == left]
        if len(found) != 1:
            listed = f", not {', '.join(map(quoted, found))}" * bool(found)
            raise InvalidError(f"it must bring in exactly one name of the code's own{listed}")
        return found[0]

    @cached_property
    def terms(self) -> Terms:
        """The whole log density of the arguments."""
        lines = [factor for factors in self.statement.lines.values() for factor in factors]
        return [*terms_of(lines), *(term for own in self.jacobians.values() for term in own)]

    @property
    def width(self) -> int:
        """The numbers that one point takes, in each step of a formula."""
        return self.statement.width * (self.summation.count if self.summation else 1)

    def in_batches(self, function: Callable[..., Floats], *arrays: Floats) -> Floats:
        """As `Statement.in_batches`, for a function that takes each point in every summed state."""
        copies = self.summation.count if self.summation else 1
        return self.statement.in_batches(function, *arrays, copies=copies)

    def file_log_density(self, points: Floats) -> Floats:
        """On the file's unconstrained scale, with the same parameters summed out."""
        joint, summation = self.statement.joint, self.summation

        def of_batch(some: Floats) -> Floats:
            if summation is None:
                return joint.log_density(some)
            return summation.weigh(terms_of(joint.factors), some).log_sum[:, 0]

        return self.in_batches(of_batch, points)

    def values(self, points: Floats) -> Floats:
        """Every number that the code is given, along a last axis."""
        joint = self.statement.joint
        at = Doubles(joint.constants, joint.split(points))
        own = (argument.quantity for argument in self.spans)
        return np.hstack([np.broadcast_to(at(q.value), (len(points), q.size)) for q in own])

    def named(self, numbers: Floats) -> Arguments:
        """One point's `values` as the protocol's arguments."""
        return {
            name: numbers[own].astype(int if name in self._counts else float).tolist()
            for name, own in self.layout.items()
        }

    @property
    def continuous(self) -> dict[str, Indices]:
        """The part of the layout that a gradient covers."""
        return {name: own for name, own in self.layout.items() if name not in self._counts}

    def weighted(self, weights: Floats) -> Terms:
        """Σ weight·argument. Its gradient carries the code's gradient to the file's variables."""
        return [(a.quantity.value, weights[:, span]) for a, span in self.spans.items()]

    def own_slopes(self, points: Floats) -> Iterator[tuple[Argument, Indices, Floats]]:
        """Each free argument, with its coordinates and its slope in them."""
        joint = self.statement.joint
        values = joint.split(points)
        for argument in (argument for argument in self.spans if argument.is_free):
            block, quantity = argument.block, argument.quantity
            needed = {v: values[v] for v in variables(quantity.value)}
            if block.parameters[0].variable not in needed:
                continue  # With a below b, `a = b - gap` leaves the gap to the coordinate of b.
            slopes = gradient_of(
                [(quantity.value, np.ones(quantity.size))], joint.constants, needed
            )
            own, places = slopes[block.parameters[0].variable], block.coordinates
            if quantity.size < len(places):
                k = block.element_names.index(quantity.name)
                own, places = own[:, [k]], places[[k]]
            yield argument, places, own

    def input_magnitudes(self, points: Floats) -> Floats:
        """How many units of rounding in each coordinate match the rounding of the arguments."""
        joint = self.statement.joint
        of, found = Magnitudes(joint.constants, joint.split(points)), 1 + abs(points)
        for argument, places, slope in self.own_slopes(points):
            found[:, places] = of(argument.quantity.value) / abs(slope)
        for block in self.statement.blocks:
            found[:, block.coordinates] *= not block.is_discrete
        return found
