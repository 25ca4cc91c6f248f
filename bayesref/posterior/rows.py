"""Data as exact columns, with repeated rows counted once.

One formula is built for many rows at a time. Building it asks questions of the data, such as "is
this row censored?". Where the rows answer differently, `agreed` raises `Disagreement`, and
`Rows.each_group` splits them and builds a formula for each part.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache
from typing import Any, Final, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError, quoted
from bayesref.files.tables import Table, is_missing
from bayesref.numerics.exact import ONE, ZERO, Infinity, exact
from bayesref.posterior.rounding import ColumnFormat, FloatType
from bayesref.symbolic.algebra import Array, Term, column

MAX_GROUPS: Final = 500
_TRUTH_VALUES: Final = {"true": ONE, "false": ZERO}
_CELL_READERS: Final[WeakKeyDictionary[Table, Callable[[str], fmpq]]] = WeakKeyDictionary()
"""A table's cells are parsed once, though each line and each variant of a model reads them."""

_Result = TypeVar("_Result")


@dataclass(frozen=True, eq=False, repr=False)
class InMemory(Table):
    """A table made from Python's lists or arrays, and not read from a file."""

    float_types: Mapping[str, FloatType] = field(default_factory=dict)
    """Of each column that held floats."""


def as_table(data: Any) -> Table:
    """A table from a mapping of lists or a data frame, in which a float is exactly that float."""
    if isinstance(data, Table):
        return data
    if not hasattr(data, "items"):
        raise InvalidError(f"data must map column names to lists, and {quoted(data)} does not")
    columns, float_types = {}, {}
    for name, values in data.items():
        columns[name] = listed = values.tolist() if hasattr(values, "tolist") else values
        if isinstance(listed, list | tuple) and (held := _float_type(values, listed)):
            columns[name], float_types[str(name)] = list(map(_spelt_out, listed)), held
    table = InMemory.from_columns(columns)
    assert isinstance(table, InMemory)
    return replace(table, float_types=float_types)


def _float_type(values: object, listed: Sequence[object]) -> FloatType | None:
    """The narrowest type of float in a column. An array is asked too, as `tolist` widens them."""
    kinds = {kind for kind in set(map(type, listed)) if issubclass(kind, float | np.floating)}
    if kinds and hasattr(values, "__array__"):
        kinds.add(np.asarray(values).dtype.type)
    floats = [kind if issubclass(kind, np.floating) else np.float64 for kind in kinds]
    return min(floats, key=lambda kind: np.finfo(kind).nmant, default=None)


def _spelt_out(value: object) -> object:
    """A float with every digit, and an exponent to tell it from a whole number."""
    if isinstance(value, np.longdouble) and value != float(value):
        return np.format_float_scientific(value, unique=False, precision=200, trim="-")
    return f"{Decimal(float(value)):e}" if isinstance(value, float | np.floating) else value


def column_format(table: Table, name: str) -> ColumnFormat:
    held = table.float_types.get(table.find(name)) if isinstance(table, InMemory) else None
    return ColumnFormat(table.texts(name), held)


def cell_value(text: str) -> fmpq:
    try:
        value = exact(text)
    except InvalidError:
        if text.lower() in _TRUTH_VALUES:
            return _TRUTH_VALUES[text.lower()]
        if is_missing(text):
            raise InvalidError("the value is missing; fill or remove the row") from None
        raise
    if isinstance(value, Infinity):
        raise InvalidError("the value is infinite; data must be finite")
    return value


class Disagreement(Exception):
    """Some rows of a group answer a question one way, and the rest another."""

    def __init__(self, answers: Array) -> None:
        self.answers = answers


def agreed(answers: Any) -> bool:
    """The answer that all rows give. If they differ, `Rows.each_group` splits them."""
    if np.all(answers) or not np.any(answers):
        return bool(np.all(answers))
    raise Disagreement(answers)


class BadRows(InvalidError):
    """A mistake in the data, which `Rows.each_group` traces to the first row that has it."""

    def __init__(self, problem: str, rows: Any = True) -> None:
        super().__init__(problem)
        self.first = int(np.argmax(rows))


class Rows:
    """The distinct rows of some columns of a table, numbered in order of appearance."""

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self._table = table
        self.formats = {name: column_format(table, name) for name in names}
        self._places = {name: k for k, name in enumerate(self.formats)}
        tally = Counter(self._cells())
        self._distinct = list(tally)
        self.counts = np.fromiter(tally.values(), dtype=np.int64, count=len(tally))
        self.values = {name: self._exact(name, k) for name, k in self._places.items()}

    def _cells(self) -> Iterator[tuple[str, ...]]:
        return zip(*(form.texts for form in self.formats.values()), strict=True)

    def numbers(self) -> Array:
        """For each row of the table, the number of the distinct row that it is."""
        number = {row: k for k, row in enumerate(self._distinct)}
        return np.array([number[row] for row in self._cells()])

    def text(self, name: str, distinct: int) -> str:
        return self._distinct[distinct][self._places[name]]

    def briefest(self, name: str, chosen: Array) -> Array:
        """A column's values, with each float as the shortest decimal that gives it."""
        found = (self.formats[name].briefest(self.text(name, k)) for k in chosen)
        pairs = zip(found, self.values[name][chosen], strict=True)
        return np.array([brief or value for brief, value in pairs], dtype=object)

    def _where(self, distinct: int) -> str:
        rows = enumerate(self._cells())
        return self._table.where(next(k for k, row in rows if row == self._distinct[distinct]))

    def _exact(self, name: str, k: int) -> Array:
        values = np.empty(len(self._distinct), dtype=object)
        read = _CELL_READERS.setdefault(self._table, cache(cell_value))
        for place, row in enumerate(self._distinct):
            try:
                values[place] = read(row[k])
            except InvalidError as error:
                raise InvalidError(f"{self._where(place)}: {quoted(name)}: {error}") from None
        return values

    def terms(self, chosen: Array) -> dict[str, Term]:
        """The columns of some rows. It may raise `Disagreement`."""
        values = {name: whole[chosen] for name, whole in self.values.items()}
        # Zeros are set apart so that 0·log 0 never has to be computed.
        for each in values.values():
            agreed(~each.astype(bool))
        return {name: column(each) for name, each in values.items()}

    def each_group(self, build: Callable[[Mapping[str, Term], Array], _Result]) -> list[_Result]:
        """`build(columns, chosen)` on groups of rows that agree on every question that it asks."""
        waiting = [np.arange(len(self.counts))] if len(self.counts) else []
        results: list[_Result] = []
        while waiting:
            if len(waiting) + len(results) > MAX_GROUPS:
                raise InvalidError(
                    f"the rows fall into more than {MAX_GROUPS} kinds, which differ in censoring,"
                    " in which cells are zero, or in a truncated distribution's arguments"
                )
            chosen = waiting.pop()
            try:
                results.append(build(self.terms(chosen), chosen))
            except Disagreement as split:
                waiting += [chosen[split.answers], chosen[~split.answers]]
            except BadRows as error:
                raise InvalidError(f"{self._where(chosen[error.first])}: {error}") from None
        return results
