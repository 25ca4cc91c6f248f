"""Stan's output as answers: lp__ is the log density of each draw, on the unconstrained scale."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice, product
from pathlib import Path
from typing import Final

import numpy as np

from bayesref.draws.rounding import written_radius
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files import stan
from bayesref.files.chains import Chains, element_name
from bayesref.files.tables import read_table
from bayesref.grading.model_code.comparison import Densities
from bayesref.grading.model_code.forms import Conventions, Form
from bayesref.grading.model_code.layout import Place
from bayesref.grading.model_code.matching import (
    Reading,
    by_likeness,
    in_each_order,
    not_centred,
    with_guesses,
)
from bayesref.grading.model_code.statement import Block, Statement
from bayesref.grading.verdict import Accuracy
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.multilevel.gradients import gradient_of
from bayesref.symbolic import algebra, expressions

LOG_DENSITY: Final = "lp__"
_FEWEST_DRAWS: Final = 20
_MOST_DRAWS: Final = 1_000
_MOST_CELLS: Final = 500_000
_MOST_NAMES: Final = 50
_MOST_READINGS: Final = 16


class _Columns:
    """Some of the draws, evenly spaced."""

    def __init__(self, path: Path, count: int) -> None:
        table = read_table(path, allow_empty_lines=True)
        stan.refuse_diagnostics(table)
        if not table.has(LOG_DENSITY):
            raise InvalidError(
                f"{path} has no column {LOG_DENSITY}; give the output of Stan's sampler"
            )
        size = stan.stan_chain(table).lengths[0] if stan.is_stan(table) else len(table)
        rows = len(table) - 1 - np.unique(np.linspace(0, size - 1, count).astype(int))[::-1]
        self.chains = Chains(
            str(path), table.columns, (len(rows),), lambda n: table.floats(n)[rows]
        )
        if size < _FEWEST_DRAWS or not np.ptp(self.chains.read(LOG_DENSITY)) > 0:
            raise InvalidError(
                f"{path} needs at least {_FEWEST_DRAWS} draws, whose {LOG_DENSITY} varies"
            )

    def has(self, name: str) -> bool:
        return any(self.chains.has(name + first) for first in ("", "[1]", "[1,1]"))

    def vectors(self, size: int) -> list[str]:
        """The names of those with this many elements."""
        stems = (re.split(r"[.\[]", name)[0] for name in self.chains.names)
        has = self.chains.has
        return [
            x for x in dict.fromkeys(stems) if has(f"{x}[{size}]") and not has(f"{x}[{size + 1}]")
        ]

    def read(self, name: str, size: int | None) -> Floats:
        """A scalar, or a vector numbered from 1, with its elements along a last axis."""
        chains, place = self.chains, Place.of(name)
        if size is None or chains.has(name):
            return chains.read(chains.find(name))[:, None]
        place = place if place.runs else Place(place.name, (":",))
        *names, beyond = (element_name(place.name, cell) for cell in place.cells(size + 1, 1))
        if chains.has(beyond):
            raise InvalidError(
                f"{chains.source} has more than the model's {size} elements of {quoted(name)}"
            )
        return np.column_stack([chains.read(chains.find(each)) for each in names])


class Draws(Densities):
    """`radii` are how far each point may lie from its draw, given the digits that were written."""

    def allow_for(self, radii: Floats) -> None:
        joint, summation = self.statement.joint, self.form.summation

        def slopes(some: Floats) -> Floats:
            at, terms = summation.weigh(self.form.terms, some)[1:] if summation else (some, None)
            found = gradient_of(terms or self.form.terms, joint.constants, joint.split(at))
            each = np.nan_to_num(self.statement.joined(found), nan=np.inf)
            return abs(summation.over_states(each) if summation else each)

        def moved(some: Floats, radius: Floats) -> Floats:
            steepest = np.maximum(slopes(some + radius), slopes(some - radius))
            return np.asarray(np.where(radius > 0, steepest * radius, 0).sum(1, keepdims=True))

        allowance = 1.1 * self.form.in_batches(moved, self.points, radii)
        self.strict = self.strict + allowance + written_radius(self.answers[:, 0])[:, None]
        self.lenient = self.strict.copy()


def _values(columns: _Columns, block: Block, conventions: Conventions) -> tuple[Floats, Floats]:
    """A parameter's draws, and their radii."""
    names, maps = block.element_names, conventions.maps
    if block.name in conventions.summed_out:
        nothing = np.zeros((columns.chains.lengths[0], len(names)))
        return nothing + np.asarray(block.parameters[0].states)[0], nothing
    if block.index and names[0] in maps:
        pairs = [_mapped(columns, maps[name], None, maps) for name in names]
        return np.hstack([x for x, _ in pairs]), np.hstack([radius for _, radius in pairs])
    size, own = len(names) if block.index else None, f"`{block.name}`"
    try:
        values, radii = _mapped(columns, maps.get(block.name, own), size, maps)
    except InvalidError:
        if not columns.has(block.name):
            raise
        # Stan writes no standard variable for a parameter with an offset and a multiplier.
        values, radii = _mapped(columns, own, size, {})
    places = np.argsort(conventions.orders.get(block.name, range(len(names))))
    return values[:, places], radii[:, places]


def _mapped(
    columns: _Columns, text: str, size: int | None, maps: Mapping[str, str]
) -> tuple[Floats, Floats]:
    tree = expressions.parse(text)
    for _ in maps:  # A map may use the file's other parameters, which are then no columns.
        stems = {name: Place.of(name).name for name in expressions.names(tree)}
        lacking = {n: maps[x] for n, x in stems.items() if x in maps and not columns.has(x)}
        if not lacking or len(stems) > _MOST_NAMES:
            break
        tree = expressions.replaced(tree, {n: expressions.parse(x) for n, x in lacking.items()})
    given = {name: columns.read(name, size) for name in expressions.names(tree)}
    values = expressions.on_arrays(tree, given)
    radii = np.zeros(values.shape)
    for name, x in given.items():
        radius = written_radius(x.ravel()).reshape(x.shape)
        radii += abs(expressions.on_arrays(tree, given | {name: x + radius}) - values)
    return values, radii


def _unconstrained(statement: Statement, values: Mapping[Block, Floats]) -> Floats:
    named: dict[str, Floats] = {}
    for block, x in values.items():
        if block.is_simplex:
            shares = x / x[:, ::-1].cumsum(1)[:, ::-1]
            named |= {p.name: shares[:, [k]] for k, p in enumerate(block.parameters)}
        else:
            named[block.name] = x
    return statement.joint.unconstrain(named)


def _stans_form(statement: Statement, conventions: Conventions) -> Form:
    """With the Jacobians of the file's bounds. A positive mapped parameter has a lower=0."""
    form = Form(statement, conventions)
    for argument in form.spans:
        block, value = argument.block, argument.quantity.value
        if not argument.is_mapped:
            form.jacobians[block] = block.jacobian
        elif value.positive and argument.is_free:
            own = algebra.log(value), np.ones(argument.quantity.size)
            form.jacobians[block] = [*form.jacobians[block], own]
    return form


class Output:
    """One chain's file, for a model and the maps that the user gave."""

    def __init__(
        self, path: Path, statement: Statement, maps: Mapping[str, str], accuracy: Accuracy
    ) -> None:
        self._statement, self._accuracy = statement, accuracy
        # Stan has no discrete parameters.
        summed = tuple(block.name for block in statement.blocks if block.is_discrete)
        self._given = Conventions(maps, summed)
        width = Form(statement, self._given).width
        self._columns = _Columns(path, int(np.clip(_MOST_CELLS // width, 100, _MOST_DRAWS)))
        self._unmapped = [
            block
            for block in statement.blocks
            if block.index and not {block.name, block.quantities[0].names[0]} & maps.keys()
        ]

    def _guesses(self, block: Block) -> list[str | None]:
        """Maps from the other vectors of its size, or None for its own columns."""
        columns, maps, size = self._columns, self._given.maps, len(block.coordinates)
        own = (
            columns.read(block.name, size)
            if columns.has(block.name) and not block.is_simplex
            else None
        )
        spare = set(columns.vectors(size)).difference(b.name for b in self._statement.blocks)
        found: list[str | None] = []
        for name in by_likeness(block.name, sorted(spare)):
            for text in not_centred(self._statement, block, name):
                with suppress(InvalidError):
                    values, radii = _mapped(columns, text, size, maps)
                    if own is None or (abs(values - own) <= 2 * radii + 1e-5 * abs(own)).all():
                        found.append(text)
        return found + [None] * (own is not None or not found)

    def readings(self) -> list[Reading]:
        choices = product(*map(self._guesses, self._unmapped))
        found: list[Reading] = []
        for choice in islice(choices, _MOST_READINGS):
            guessed = {b.name: x for b, x in zip(self._unmapped, choice, strict=True) if x}
            reading = with_guesses(self._given, guessed)
            # A map that gives the parameter's own columns is no guess.
            if all(map(self._columns.has, guessed)):
                reading = reading._replace(guessed=())
            found += islice(in_each_order(self._statement, reading), _MOST_READINGS)
        return found[:_MOST_READINGS]

    def hidden_maps(self, conventions: Conventions) -> list[str]:
        """Maps under which lp__ is right, for vectors that have an offset and a multiplier."""
        possible = {
            block.name: texts[0]
            for block in self._unmapped
            if block.name not in conventions.maps
            and (texts := not_centred(self._statement, block, f"{block.name}_standard"))
        }
        for maps in [*({name: text} for name, text in possible.items()), possible][:_MOST_READINGS]:
            reading = with_guesses(conventions, maps)
            if maps and not self.draws(reading.conventions).misses()[0].any():
                return list(reading.guessed)
        return []

    def draws(self, conventions: Conventions) -> Draws:
        return _draws(self._columns, _stans_form(self._statement, conventions), self._accuracy)


def _draws(columns: _Columns, form: Form, accuracy: Accuracy) -> Draws:
    statement, path, values, radii = form.statement, columns.chains.source, {}, {}
    for block in statement.blocks:
        with at_key(statement.title(block.line)):
            values[block], radii[block] = _values(columns, block, form.conventions)
    with np.errstate(all="ignore"):
        points = _unconstrained(statement, values)
        moves = np.zeros(points.shape)
        for block, radius in radii.items():
            # On a simplex, weights that move together cancel.
            signs = 2 * np.eye(radius.shape[1]) - 1 if block.is_simplex else np.ones((1, 1))
            shifted = (values | {block: values[block] + radius * side} for side in signs)
            moves += np.max([abs(_unconstrained(statement, x) - points) for x in shifted], axis=0)
    # A draw that was rounded onto a limit says nothing.
    kept = np.isfinite(points + moves).all(1)
    if kept.mean() < 0.9:
        block = next(
            b for b in statement.blocks if not np.isfinite((points + moves)[:, b.coordinates]).all()
        )
        raise InvalidError(
            f"{(~kept).mean():.0%} of the draws in {path} lie at or beyond the limits of"
            f" {statement.title(block.line)}; they are from another model, or need more digits"
        )
    draws = Draws(form, accuracy, points[kept], columns.read(LOG_DENSITY, None)[kept])
    draws.allow_for(moves[kept])
    return draws
