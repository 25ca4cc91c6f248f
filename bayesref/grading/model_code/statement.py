"""What a model file states, whatever its kind: its lines, and its parameters by name."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Final, TypeAlias

import numpy as np

from bayesref import catalogue
from bayesref.catalogue.quantity import Subject
from bayesref.errors import InvalidError, UndecidedError, quoted
from bayesref.numerics.exact import Infinity
from bayesref.posterior import distributions
from bayesref.posterior.model import Model, read_priors
from bayesref.posterior.model_file import load_model
from bayesref.posterior.multilevel.declarations import Declarations
from bayesref.posterior.multilevel.formulas import Flags, Floats, Indices, leaves, variables, where
from bayesref.posterior.multilevel.joint import Factor, Index, Joint, Parameter, Quantity
from bayesref.posterior.tobit import TobitModel
from bayesref.posterior.written import Lines, line_name
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import Term
from bayesref.symbolic.expressions import Call, Tree, branches, parse

AnyModel: TypeAlias = str | PathLike[str] | Model
Terms: TypeAlias = Sequence[tuple[Term, Floats]]
"""A sum: each formula, with a weight for each of its rows."""

ONCE: Final = np.ones(1)
_CELLS_AT_ONCE: Final = 200_000


def scaled(terms: Terms, factor: float) -> Terms:
    return [(term, factor * weights) for term, weights in terms]


def terms_of(factors: Sequence[Factor]) -> Terms:
    return [(factor.term, factor.counts) for factor in factors]


@dataclass(frozen=True, eq=False)
class Block:
    """One name under [priors], with its `coordinates` in a point.

    A simplex of k weights has k quantities and k − 1 parameters. Any other has one of each.
    """

    name: str
    line: str
    quantities: tuple[Quantity, ...]
    parameters: tuple[Parameter, ...]
    coordinates: Indices
    jacobian: Terms
    index: Index | None

    @property
    def element_names(self) -> list[str]:
        return [name for quantity in self.quantities for name in quantity.names]

    @property
    def is_simplex(self) -> bool:
        return len(self.quantities) > 1

    @property
    def is_discrete(self) -> bool:
        return self.parameters[0].states is not None

    @property
    def variables(self) -> frozenset[Term]:
        return frozenset(parameter.variable for parameter in self.parameters)


class Statement:
    """A model's log density, split by the lines of its file, and its parameters as `blocks`.

    A point is an array of unconstrained coordinates, along the last axis.
    """

    def __init__(self, given: AnyModel) -> None:
        model = load_model(given) if isinstance(given, str | PathLike) else given
        self._file = given if isinstance(given, str | PathLike) else None
        self._titles: dict[str, str] = {}
        added: list[Factor] = []
        if isinstance(model, TobitModel):
            model, added = self._from_tobit(model)
        if not isinstance(model, Model):
            raise InvalidError(f"model is a model file, or a Model, unlike {quoted(given)}")
        if not model.priors:
            raise InvalidError("the model has no parameters, so its log density is a constant")
        self.model = model
        self.declarations, joint = _read(model)
        self.joint = replace(joint, factors=(*joint.factors, *added))
        self.lines: dict[str, list[Factor]] = {}
        for factor in self.joint.factors:
            if factor.term.varies and not factor.is_jacobian:
                self.lines.setdefault(factor.line, []).append(factor)
        self.blocks = list(self._blocks())

    @cached_property
    def is_bounded(self) -> Flags:
        """For each coordinate of a point."""
        return np.array([p.is_bounded for p in self.joint.parameters for _ in range(p.size)])

    @cached_property
    def is_discrete(self) -> Flags:
        """For each coordinate of a point."""
        parameters = self.joint.parameters
        return np.array([p.states is not None for p in parameters for _ in range(p.size)])

    def title(self, line: str) -> str:
        """What a report calls a line."""
        return self._titles.get(line, line)

    @cached_property
    def keys(self) -> dict[str, tuple[str, str]]:
        """The table and the key of each line."""
        tables = {"priors": self.model.priors, "likelihood": self.model.likelihood}
        return {line_name(table, key): (table, key) for table in tables for key in tables[table]}

    def text(self, line: str) -> str:
        table, key = self.keys[line]
        return str(getattr(self.model, table)[key])

    def families(self, line: str) -> list[Subject]:
        """The declaration of each family that a line names, in the arguments that it is given."""
        return list(_families_in(parse(self.text(line))))

    def reread(self, line: str, text: str) -> list[Factor]:
        """The line's factors, if it read so."""
        distributions.read(text)  # A line that cannot be read is refused before the rest is.
        table, key = self.keys[line]
        changes = {"likelihood": {key: text}}
        if table == "priors":
            changes = {"likelihood": {}, "priors": {**self.model.priors, key: text}}
        rival = Statement(self.model.with_lines(**changes))
        return [_on_our_scale(self, rival, factor) for factor in rival.lines.get(line, ())]

    def quoted_line(self, line: str) -> str:
        """As it is written, after its place in the file if there is one."""
        if line in self._titles or line not in self.keys:
            return ""
        table, key = self.keys[line]
        name = key if key.isidentifier() else json.dumps(key, ensure_ascii=False)
        written = f'{name} = "{self.text(line)}"'
        if self._file is None:
            return written
        start = re.compile(rf"""\s*["']?{re.escape(key)}["']?\s*=""")
        within = False
        for number, text in enumerate(Path(self._file).read_text("utf-8-sig").split("\n"), 1):
            if heading := re.match(r"\s*\[\s*(\w+)\s*\]", text):
                within = heading[1] == table
            elif within and start.match(text):
                return f"{self._file}:{number}: {written}"
        return f"{self._file}: {written}"

    def _from_tobit(self, tobit: TobitModel) -> tuple[Model, list[Factor]]:
        """An improper prior is no family's, so its terms are added to a flat one."""
        self._titles = {line_name("priors", n): f"[tobit] the prior of {n}" for n in tobit.names}
        self._titles |= {line_name("likelihood", y): "[tobit] response" for y in tobit.likelihood}
        return Model(**vars(tobit.lines)), tobit.unwritten_factors

    def _blocks(self) -> Iterator[Block]:
        joint, start = self.joint, 0
        jacobians: dict[Term | None, list[Factor]] = {}
        for factor in joint.factors:
            jacobians.setdefault(factor.prior_of, []).extend([factor] * factor.is_jacobian)
        left = iter(joint.parameters)
        for key in self.model.priors:
            quantities = tuple(self.declarations.quantities[key])
            own = tuple(next(left) for _ in range(max(len(quantities) - 1, 1)))
            places = start + np.arange(sum(parameter.size for parameter in own))
            start += len(places)
            jacobian = terms_of([f for p in own for f in jacobians.get(p.variable, ())])
            name = self.model.lines.declared(key)[0]
            vector = self.declarations.names.vectors.get(name)
            index = vector.index if vector else None
            yield Block(name, line_name("priors", key), quantities, own, places, jacobian, index)

    @cached_property
    def blocks_in(self) -> dict[str, frozenset[Block]]:
        """The parameters that each line holds."""
        owners = {variable: block for block in self.blocks for variable in block.variables}
        return {
            line: frozenset(owners[v] for factor in factors for v in variables(factor.term))
            for line, factors in self.lines.items()
        }

    @cached_property
    def width(self) -> int:
        """The numbers that one point takes, in each step of a formula."""
        return max(self.joint.size, self.joint.rows)

    def in_batches(
        self, function: Callable[..., Floats], *arrays: Floats, copies: int = 1
    ) -> Floats:
        """`function` of arrays with a row for each point, on a few rows at a time."""
        step = max(_CELLS_AT_ONCE // (self.width * copies), 1)
        starts = range(0, max(len(arrays[0]), 1), step)
        with np.errstate(all="ignore"):
            return np.concatenate([function(*(a[k : k + step] for a in arrays)) for k in starts])

    def joined(self, by_variable: Mapping[Term, Floats]) -> Floats:
        """The inverse of `Joint.split`."""
        return np.concatenate([by_variable[p.variable] for p in self.joint.parameters], axis=-1)


def _families_in(tree: Tree) -> Iterator[Subject]:
    if isinstance(tree, Call) and tree.name in distributions.families():
        yield catalogue.subject(tree.name).taking(dict(tree.keywords))
    for branch in branches(tree):
        yield from _families_in(branch)


def _on_our_scale(statement: Statement, rival: Statement, factor: Factor) -> Factor:
    """A parameter with other limits has another unconstrained variable, here written in ours."""
    theirs = {parameter.variable: parameter for parameter in rival.joint.parameters}
    changed: dict[Term, Term] = {}
    for ours in statement.joint.parameters:
        other = theirs.get(ours.variable, ours)
        if other.lower is ours.lower and other.upper is ours.upper:
            continue
        lower, upper = (
            end if end is None else algebra.substitute(end, changed)
            for end in (other.lower, other.upper)
        )
        above = algebra.ZERO_TERM if lower is None else algebra.log(ours.value - lower)
        below = algebra.ZERO_TERM if upper is None else algebra.log(upper - ours.value)
        changed[ours.variable] = above - below if other.is_bounded else ours.value
    values = {}
    for leaf in leaves(factor.term):
        variable = leaf if leaf.op == "variable" else leaf.args[0]
        if (value := changed.get(variable)) is not None:
            own = [each for each in leaves(value) if variables(each) == {variable}]
            values[leaf] = algebra.substitute(value, dict.fromkeys(own, leaf))
    return replace(factor, term=algebra.substitute(factor.term, values))


def _read(model: Model) -> tuple[Declarations, Joint]:
    try:
        return model.declarations, model.joint
    except UndecidedError:
        if not model.is_small:
            raise
    return _read_small(model)


def _read_small(model: Model) -> tuple[Declarations, Joint]:
    """For what only a small model may have: priors in pieces, and data that confine a parameter."""
    flat = {}
    for name, support in model.supports.items():
        ends = zip(("lower", "upper"), support, strict=True)
        limits = (f"{key}={end}" for key, end in ends if not isinstance(end, Infinity))
        flat[name] = f"flat({', '.join(limits)})"
    declarations = Declarations(Lines(flat, {}, model.data))
    priors, joint = read_priors(model.priors), declarations.joint
    values = {priors[p.name].variable: p.value for p in joint.parameters}
    factors = [factor for factor in joint.factors if factor.is_jacobian]
    for parameter in joint.parameters:
        prior = priors[parameter.name]
        # Between two pieces the density is 0, and no such point is asked.
        density = nothing = algebra.node(
            "log", (algebra.node("at_least", (-(parameter.value**2), algebra.ZERO_TERM)),)
        )
        for (lower, upper), piece in prior.pieces:
            piece = algebra.substitute(piece, values)
            if not isinstance(upper, Infinity):
                piece = where(upper - parameter.value, piece, nothing)
            density = (
                piece
                if isinstance(lower, Infinity)
                else where(parameter.value - lower, piece, density)
            )
        factors.append(
            Factor(line_name("priors", parameter.name), density, ONCE, parameter.variable)
        )
    for key, text in model.likelihood.items():
        term = algebra.substitute(
            model.with_lines(likelihood={key: text}).log_likelihood_term, values
        )
        factors.append(Factor(line_name("likelihood", key), term, ONCE))
    return declarations, replace(joint, factors=tuple(factors), rows=model.rows)
