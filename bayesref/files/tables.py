"""The one reader of tables: values files, draws and model data all come through here.

Cells are kept as text, so that no digit is lost, and become numbers only when asked.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.files import table_cells as cells
from bayesref.files.opening import open_text
from bayesref.files.table_cells import JOINER, is_missing
from bayesref.files.table_scan import Comment, Scan, check_size

__all__ = ["Comment", "Table", "is_missing", "read_table"]

NUMBER_ADVICE = "; write every number with a decimal point, and without thousands separators"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of text. Rows count from 0, and `len(table)` is their number."""

    source: str
    columns: tuple[str, ...]
    _blocks: Sequence[Sequence[str]]
    _lines: Sequence[int]
    comments: tuple[Comment, ...] = ()
    # None for a table that was built in memory.
    separator: str | None = None
    # The last row has no line end: usual in a typed file, and a sign of a cut in a program's.
    unterminated: bool = False
    # The lines above the header that were passed over as a title.
    title_lines: tuple[int, ...] = ()
    # The first line of separators alone that may be a row of missing values, not a blank one.
    empty_row: int | None = None
    # In a file of one column, the empty lines that may be missing values.
    empty_lines: Sequence[int] = ()

    @classmethod
    def from_columns(cls, columns: Mapping[Any, Any] | Any, source: str = "data") -> "Table":
        """A table of lists, arrays or a data frame's columns. Text is exact, and so are doubles."""
        names: list[str] = []
        blocks, length = [], 0
        for name, values in columns.items():
            texts = _texts_in_memory(values, f"{source}: column {quoted(name)}")
            if names and len(texts) != length:
                raise InvalidError(
                    f"{source}: column {quoted(name)} has {len(texts)} values,"
                    f" but {quoted(names[0])} has {length}"
                )
            length = len(texts)
            names.append(str(name))
            blocks.append([JOINER.join(texts)] if texts else [])
        return cls(source, tuple(names), blocks, range(1, length + 1))

    def __len__(self) -> int:
        return len(self._lines)

    def __repr__(self) -> str:
        return f"<Table {self.source}: {len(self)} rows, {len(self.columns)} columns>"

    def has(self, name: str) -> bool:
        """Whether a column has this name, in any letter case."""
        return name.casefold() in self._positions

    def find(self, name: str) -> str:
        """The table's own spelling of `name`: exact, or the only one in another letter case."""
        return self.columns[self._position(name)]

    def line(self, row: int) -> int:
        """The line of the file on which `row` starts; for a table built in memory, `row + 1`."""
        return self._lines[row]

    def where(self, row: int) -> str:
        """The start of a message about `row`, such as "draws.csv, line 7"."""
        return f"{self.source}, {'line' if self.separator else 'row'} {self.line(row)}"

    def texts(self, name: str) -> list[str]:
        """A column's cells, with decimal commas made points. `is_missing` tells missing ones."""
        return [cell for block in self._normalised(name) for cell in block.split(JOINER)]

    def floats(self, name: str, *, allow_missing: bool = False) -> NDArray[np.float64]:
        """A column as correctly rounded doubles. A missing cell is an error, or NaN if allowed."""
        values = np.empty(len(self))
        start = 0
        for block in self._normalised(name):
            part = cells.plain_floats(block)
            if part is None:
                part = self._any_floats(block, start, name, allow_missing)
            values[start : start + len(part)] = part
            start += len(part)
        return values

    def _any_floats(
        self, block: str, start: int, name: str, allow_missing: bool
    ) -> NDArray[np.float64]:
        values = []
        for row, cell in enumerate(block.split(JOINER), start):
            value = cells.to_float(cell)
            if value is None:
                advice = NUMBER_ADVICE if cells.is_value(cell) else ""
                raise self._bad_cell(row, name, f"is {quoted(cell)}, not a number{advice}")
            if value != value and not allow_missing:
                shown = quoted(cell) if cell else "the cell is empty"
                raise self._bad_cell(row, name, f"is missing ({shown}); fill or remove the row")
            values.append(value)
        return np.array(values)

    def _bad_cell(self, row: int, name: str, problem: str) -> InvalidError:
        return InvalidError(f"{self.where(row)}: {quoted(self.find(name))} {problem}")

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.columns):
            positions.setdefault(name.casefold(), []).append(position)
        return positions

    def _position(self, name: str) -> int:
        alike = self._positions.get(name.casefold(), [])
        found = [position for position in alike if self.columns[position] == name] or alike
        if len(found) == 1:
            return found[0]
        if found:
            raise InvalidError(
                f"{self.source} has {len(found)} columns named {quoted(name)}; rename all but one"
            )
        shown = [name for name in self.columns if name.isprintable()]
        listing = f"; its columns are {quoted(', '.join(shown), 120)}{self.title_remark}"
        advice = suggestion(name, shown) or listing
        raise InvalidError(f"{self.source} has no column {quoted(name)}{advice}")

    @property
    def title_remark(self) -> str:
        """The end of a message that lists the columns, in case the header was misjudged."""
        if not self.title_lines:
            return ""
        return (
            f", since line {self.title_lines[-1]} was taken for a title;"
            " only numbers may follow the header"
        )

    def empty_lines_error(self) -> InvalidError:
        """Why `empty_lines` cannot simply be skipped."""
        first, *others = self.empty_lines
        more = f", as are {len(others):,} more" if others else ""
        return InvalidError(
            f"{self.source}, line {first} is empty{more}. In a file of one column that is how"
            " a missing value is saved; fill the line, or remove it if it is only blank"
        )

    @cached_property
    def _marks_anywhere(self) -> str:
        return _decimal_marks([*chain.from_iterable(self._blocks)])

    @cached_property
    def _has_plain_points(self) -> bool:
        """Whether any cell has a decimal point, and can be no date, list or section number."""
        blocks = chain.from_iterable(self._blocks)
        return any(map(cells.PLAINLY_DECIMAL_POINT.search, blocks))

    def _ambiguous_marks(self, blocks: Sequence[str]) -> str:
        """The marks that may group thousands in a column, so that 1,234 or 1.234 has two readings.

        Only the column itself, or the separator, settles that a comma marks decimals: in another
        column, 1,2 may be a list. Other columns can still cast doubt.
        """
        if own := _decimal_marks(blocks):
            return {".": ",", ",": "."}.get(own, ".,")
        anywhere = self._marks_anywhere
        if self.separator == ";":
            if "." not in anywhere:
                return "."
            return "," if self._has_plain_points and "," not in anywhere else ".,"
        return ".," if "," in anywhere and self._decimal_commas else ","

    @cached_property
    def _decimal_commas(self) -> bool:
        """Among decimal points in a file of commas, a quoted 1,2 is a list and not a number."""
        return self.separator != "," or "." not in self._marks_anywhere

    def _normalised(self, name: str) -> Iterator[str]:
        row = 0
        blocks = self._blocks[self._position(name)]
        ambiguous = self._ambiguous_marks(blocks)
        for block in blocks:
            if "−" in block:
                block = cells.MINUS_SIGN.sub(r"-\1", block)
            for mark in ambiguous:
                if mark in block and (found := cells.MAYBE_THOUSANDS[mark].search(block)):
                    raise self._bad_cell(
                        row + block.count(JOINER, 0, found.start()),
                        name,
                        f"is {found[0]}, where {quoted(mark)} may mark decimals or thousands"
                        + NUMBER_ADVICE,
                    )
            if "," in block and self._decimal_commas:
                block = _with_decimal_points(block)
            yield block
            row += block.count(JOINER) + 1


def _decimal_marks(blocks: Sequence[str]) -> str:
    """Those of "." and "," that some cell uses in a way that cannot group thousands."""
    return "".join(
        mark
        for mark, pattern in cells.SURELY_DECIMAL.items()
        if any(mark in block and pattern.search(block) for block in blocks)
    )


def _with_decimal_points(block: str) -> str:
    pointed = block.replace(",", ".")
    if cells.plain_floats(pointed) is not None:
        return pointed
    return cells.WITH_MARK[","].sub(lambda found: found[0].replace(",", "."), block)


def _texts_in_memory(values: Any, what: str) -> list[str]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InvalidError(f"{what} must be a list of values, not {quoted(values)}")
    # `tolist` widens single precision exactly, where `str` would round it.
    listed = values.tolist() if hasattr(values, "tolist") else values
    try:
        texts = ["" if value is None else str(value).strip() for value in listed]
    except (TypeError, ValueError) as error:
        raise InvalidError(f"{what} must be a list of numbers of ordinary size") from error
    if JOINER in "".join(texts):
        raise InvalidError(f"{what} holds a NUL character")
    return texts


def read_table(
    path: str | PathLike[str],
    *,
    names: Sequence[str] | None = None,
    separator: str | None = None,
    allow_empty_lines: bool = False,
) -> Table:
    """Read a UTF-8 table, compressed or not, finding its separator and header.

    Give `names` for a file that has no header. A `separator` of " " means any run of spaces.
    Empty lines among the rows of a single column are refused, unless they are allowed.
    """
    with open_text(Path(path)) as stream:
        try:
            check_size(Path(path).stat().st_size)
            scan = Scan(stream, names, separator)
        except (InvalidError, csv.Error) as error:
            raise InvalidError(f"{path}: {error}") from None
    table = Table(
        str(path),
        tuple(scan.layout.names[i] for i in scan.columns),
        list(scan.columns.values()),
        scan.row_lines,
        tuple(scan.comments),
        scan.layout.separator,
        scan.unterminated,
        scan.title_lines,
        scan.empty_row,
        scan.empty_lines(),
    )
    if table.empty_lines and not allow_empty_lines:
        raise table.empty_lines_error()
    return table
