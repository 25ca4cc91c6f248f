"""Files of answers that were computed elsewhere: JSON Lines, or a table.

A number in either stands for the nearest double, since that is what the program that wrote "0.1"
held. Reading it as one tenth would move it by under half a unit in the last place, so the two
readings differ only at ties, where the double is the one that was answered.
"""

import json
from collections.abc import Iterator
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files import table_cells
from bayesref.files.json_lines import is_json_lines, read_objects
from bayesref.files.tables import NUMBER_ADVICE, Table, read_table
from bayesref.grading.adapters.program_lines import as_reply
from bayesref.grading.answers import STANDARD_ERROR, with_standard_error
from bayesref.grading.vectors.schema import FORMAT


class Row(NamedTuple):
    quantity: str
    args: dict[str, Any]
    value: Any
    """Raw, or a `Reply` where the file records an error or an unsupported case."""
    where: str
    dtype: str | None = None


def read_values(path: str | PathLike[str]) -> Iterator[Row]:
    """The file's rows. A bad one raises `InvalidError` when it is reached, and none is skipped."""
    path = Path(path)
    row = None
    rows = starmap(_json_row, read_objects(path))
    for row in rows if is_json_lines(path) else _table_rows(read_table(path)):
        yield row
    if row is None:
        raise InvalidError(f"{path} holds no answers")


def _check_format(version: object, where: str) -> None:
    if version not in (FORMAT, str(FORMAT), f"{FORMAT}.0"):
        raise InvalidError(
            f"{where}: the format is {quoted(version)}, and this bayesref reads format {FORMAT}"
        )


def _json_row(document: dict[str, Any], where: str) -> Row:
    _check_format(document.get("format", FORMAT), where)
    name, args = document.get("quantity"), document.get("args")
    if type(name) is not str or type(args) is not dict:
        raise InvalidError(f'{where} needs a name as its "quantity" and an object as its "args"')
    if not document.keys() & {"value", "error", "unsupported"}:
        raise InvalidError(f'{where} has no "value"; add your answer under that key')
    reply = as_reply(document)
    return Row(
        name, args, reply.value if reply.status == "value" else reply, where, document.get("dtype")
    )


def _table_rows(table: Table) -> Iterator[Row]:
    names = table.texts("quantity")
    if not table.has("value") and table.has("truth"):
        raise InvalidError(f"{table.source} has no column 'value'; add one, with your answers")
    values = table.texts("value")
    if table.has("format"):
        for row, version in enumerate(table.texts("format")):
            _check_format(version or FORMAT, table.where(row))
    dtypes = table.texts("dtype") if table.has("dtype") else [""] * len(names)
    errors = table.texts(STANDARD_ERROR) if table.has(STANDARD_ERROR) else [""] * len(names)
    texts: dict[str, list[str]] = {}
    columns: dict[str, dict[str, str]] = {}
    for row, (name, value) in enumerate(zip(names, values, strict=True)):
        name, where = name.lower(), table.where(row)
        if name not in columns:
            columns[name] = _columns_of(name, table, where)
            texts |= {c: table.texts(c) for c in columns[name].values() if c not in texts}
        cells = {argument: texts[column][row] for argument, column in columns[name].items()}
        args = {key: _cell(cell) for key, cell in cells.items() if not table_cells.is_missing(cell)}
        yield Row(
            name,
            _of_one_form(catalogue.find(name), args),
            with_standard_error(
                _answer(value, where),
                None if table_cells.is_missing(errors[row]) else _answer(errors[row], where),
            ),
            where,
            dtypes[row].lower() or None,
        )


def _columns_of(name: str, table: Table, where: str) -> dict[str, str]:
    """The column of each argument that has one. Other columns serve other rows, or none."""
    with at_key(where):
        quantity = catalogue.find(name)
    forms = (quantity, *quantity.parameterisations)
    found = {a.name: table.find(a.name) for q in forms for a in q.arguments if table.has(a.name)}
    if any(all(a.name in found for a in form.arguments if a.required) for form in forms):
        return found
    # Pass unknown columns on, so that the catalogue can say that sigma should be sd.
    known = {*found.values(), table.find("quantity"), table.find("value"), STANDARD_ERROR}
    return found | {column: column for column in table.columns if column not in known}


def _of_one_form(quantity: Quantity, args: dict[str, Any]) -> dict[str, Any]:
    """The first parameterisation that the row gives in full, since a table may show a second."""
    for form in (quantity, *quantity.parameterisations):
        if all(a.name in args for a in form.arguments if a.required):
            return {a.name: args[a.name] for a in form.arguments if a.name in args}
    return args


def _cell(text: str) -> Any:
    """A list or an object where the cell holds JSON, and otherwise the text."""
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return text


def _answer(text: str, where: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    # Writers leave a cell empty for NaN, so it is a wrong answer and not an unsupported case.
    number = table_cells.to_float(text)
    if number is None and table_cells.is_formatted_number(text):
        raise InvalidError(f"{where}: {quoted(text)} is not a plain number{NUMBER_ADVICE}")
    return _cell(text) if number is None else number
