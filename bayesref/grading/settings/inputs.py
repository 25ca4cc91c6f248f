"""The user's own inputs: a table, JSON Lines, a data frame or a list of dictionaries."""

import json
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bayesref import catalogue
from bayesref.cases.draw import nearest_in
from bayesref.catalogue import Quantity
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import plain_value
from bayesref.numerics.floats import FloatFormat

if TYPE_CHECKING:
    from bayesref.files.tables import Table


class _Row(NamedTuple):
    quantity: str | None
    values: Mapping[str, Any]
    """By names in lower case."""
    where: str
    missing: frozenset[str] = frozenset()
    """The columns whose cell is empty or NaN, in a table of several quantities."""


class Inputs:
    """A row is for the quantity that it names, or else for any whose subject it describes."""

    def __init__(self, file: str | None, rows: Iterable[_Row]) -> None:
        self.file = file
        self.name = file or "the given inputs"
        self._rows = list(rows)
        firsts = {(row.quantity, row.missing, *row.values): row for row in reversed(self._rows)}
        self._layouts = list(firsts.values())
        self._read: dict[tuple[str, ...], list[Arguments]] = {}
        if not self._rows:
            raise InvalidError(f"{self.name} holds no inputs")

    def rows(self, quantity: Quantity, fixed: Iterable[str] = ()) -> list[Arguments]:
        """The quantity's arguments in each row that is for it. Some may be left to be drawn."""
        key = (quantity.name, *fixed)
        if key not in self._read:
            # Most quantities have no row, which one row of each layout shows.
            is_wanted = any(_arguments(quantity, row, key[1:]) for row in self._layouts)
            found = (_arguments(quantity, row, key[1:]) for row in self._rows)
            self._read[key] = [args for args in found if args] if is_wanted else []
        return self._read[key]

    def holds(self, quantity: Quantity, args: Arguments, format: FloatFormat) -> bool:
        rows = (nearest_in(format, row) for row in self.rows(quantity, args))
        return any(all(args[name] == value for name, value in row.items()) for row in rows)


def _arguments(quantity: Quantity, row: _Row, fixed: tuple[str, ...]) -> Arguments:
    if row.quantity not in (None, quantity.name):
        return {}
    values = row.values
    given = [a for a in quantity.arguments if a.name.lower() in values]
    needed = {a.name for a in quantity.subject_arguments or quantity.arguments if a.required}
    if missing := sorted(needed - {a.name for a in given} - set(fixed)):
        if row.quantity:
            raise InvalidError(f"{row.where}: {quantity.name} needs {', '.join(missing)}")
        return {}
    open_ones = (a.name for a in quantity.arguments if a.name not in fixed)
    if name := next((name for name in open_ones if name.lower() in row.missing), None):
        raise InvalidError(
            f"{row.where}: {name} is empty or NaN, and {quantity.name} takes it; give a number, or"
            " drop the row"
        )
    with at_key(row.where):
        return {a.name: plain_value(a, values[a.name.lower()]) for a in given}


def _row(entry: object, where: str) -> _Row:
    values = entry.get("args", entry) if isinstance(entry, Mapping) else None
    if not isinstance(entry, Mapping) or not isinstance(values, Mapping):
        raise InvalidError(f"{where} must map arguments' names to values, not {quoted(entry)}")
    name = entry.get("quantity")
    values = {str(key).strip().lower(): value for key, value in values.items()}
    with at_key(where):
        name = None if name is None else catalogue.find(str(name).lower()).taking(values).name
    return _Row(name, values, where)


def _table_rows(table: "Table") -> Iterator[_Row]:
    from bayesref.files.tables import is_missing

    names = ["quantity" if name.lower() == "quantity" else name for name in table.columns]
    columns = dict(zip(names, map(table.texts, table.columns), strict=True))
    entries = (
        dict(zip(names, cells, strict=True)) for cells in zip(*columns.values(), strict=True)
    )
    if "quantity" not in columns:
        yield from (_row(entry, table.where(index)) for index, entry in enumerate(entries))
        return
    # A quantity leaves out an argument if its rows are all blank there, and another's are not.
    users = {
        name: {quantity for quantity, cell in zip(columns["quantity"], cells, strict=True) if cell}
        for name, cells in columns.items()
    }
    for index, entry in enumerate(entries):
        missing = {name for name, cell in entry.items() if is_missing(cell)}
        left_out = {n for n in missing if users[n] and entry["quantity"] not in users[n]}
        row = _row({name: entry[name] for name in names if name not in missing}, table.where(index))
        yield row._replace(missing=frozenset(name.lower() for name in missing - left_out))


def read_inputs(source: Any) -> Inputs:
    from bayesref.files.json_lines import is_json_lines, read_objects
    from bayesref.files.tables import Table, read_table

    if isinstance(source, str) and source.startswith("[{"):
        try:
            source = json.loads(source)
        except (ValueError, RecursionError) as error:
            raise InvalidError(f"the rows are not a JSON list of objects: {error}") from None
    if isinstance(source, str | PathLike):
        path = Path(source)
        if is_json_lines(path):
            return Inputs(str(path), (_row(*entry) for entry in read_objects(path)))
        return Inputs(str(path), _table_rows(read_table(path)))
    if hasattr(source, "items"):
        return Inputs(None, _table_rows(Table.from_columns(source, "inputs")))
    if not isinstance(source, Iterable):
        raise InvalidError("it must be a file, a data frame or a list of dictionaries")
    return Inputs(None, (_row(row, f"row {i}") for i, row in enumerate(source, 1)))
