"""One pass over a table's text, which may come from a pipe, into columns of cells."""

import csv
import re
from array import array
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np

from bayesref.errors import InvalidError, quoted
from bayesref.files.table_cells import JOINER, is_value
from bayesref.files.table_layout import (
    Line,
    find_layout,
    headless_layout,
    is_comment,
    split,
)

MAX_BYTES = 2**31
MAX_LINE = 2**24
MAX_COLUMNS = 200_000
MAX_COMMENTS = 1_000_000

# The layout is judged from this many rows, or fewer if they are long or very far between.
_HEAD_ROWS = 60
_HEAD_CHARACTERS = 2**18
_HEAD_LINES = 100_000
# More empty lines than this in a row are not spacing.
_MOST_BLANK_LINES = 10
_BLOCK_CELLS = 2**15
_TOTALS = ("total", "totals", "grand total", "subtotal")
# These may also be categories, which come more than once.
_SUMMARIES = ("sum", "all", "mean", "average")
# The first row and this many last rows are checked for such a label.
_LAST_ROWS = 3
_TOTAL_CELL = re.compile(rf"(?<![^\0])(?:{'|'.join(_TOTALS)}):?(?![^\0])", re.IGNORECASE)
# A short last number shows that a file was cut only after this many rows of numbers this long.
_ROWS_THAT_SHOW_A_CUT = 20
_LENGTH_THAT_SHOWS_A_CUT = 6
_START_OF_A_NUMBER = re.compile(r"[-+0-9.,eE]+")


class Comment(NamedTuple):
    """A `#` line of a file."""

    line: int
    # How many rows of data come before it.
    rows_before: int
    # Without the `#` and the spaces around it.
    text: str


def check_size(size: int) -> None:
    """Refuse a table of `size` bytes if that is past the limit."""
    if size > MAX_BYTES:
        raise InvalidError(
            f"it is past the limit of {MAX_BYTES >> 30} GiB; thin it, or drop columns"
        )


class Scan:
    """What a stream held. `columns` maps a named column's position to blocks of joined cells."""

    def __init__(self, stream: TextIO, names: Sequence[str] | None, separator: str | None) -> None:
        self.comments: list[Comment] = []
        self.row_lines = array("q")
        self.unterminated = False
        self.empty_row: int | None = None
        self._line_count = 0
        # By their number of cells: how many rows had trailing separators, and the line of the first
        # such row whose last column is filled.
        self._overlong = Counter[int]()
        self._full_and_overlong: dict[int, int] = {}
        lines = enumerate(chain.from_iterable(self._batches(stream)), 1)
        head = _head(lines)
        filled = [line for line in head if line[1].strip()]
        _check_width(filled)
        self.layout = (
            headless_layout(filled, separator, names) if names else find_layout(filled, separator)
        )
        self.title_lines = tuple(
            n for n, text in filled if n < self.layout.header_line and not is_comment(text)
        )
        self._first: list[str] = []
        self._last = deque[list[str]](maxlen=_LAST_ROWS)
        self.columns = self._columns(self._rows(chain(head, lines)))
        if self.layout.header_line and self._last:
            self._refuse_totals(self._first, self.row_lines[0])
            for back, row in enumerate(reversed(self._last), 1):
                self._refuse_totals(row, self.row_lines[-back])
            self._refuse_total_among_rows()
        self._refuse_shifted_row()
        if self.unterminated and len(self.row_lines) > _ROWS_THAT_SHOW_A_CUT:
            self._refuse_cut_number()

    def empty_lines(self) -> Sequence[int]:
        """In a file of one column, the empty lines that stand where a row would.

        A few at the end or beside a comment, one under the header, and those that follow every line
        alike, as in double spacing, are only blank.
        """
        if len(self.layout.names) > 1 or not self.row_lines:
            return ()
        # The end of the file is taken for one more row.
        starts = np.append(self.row_lines, self._line_count + 1)
        steps = np.diff(starts, prepend=self.layout.header_line)
        usual = steps[:-1].min()
        steps[0] -= 1
        below = [c.rows_before for c in self.comments if c.line > self.layout.header_line]
        for row, comments in {len(steps) - 1: 0, **Counter(below)}.items():
            if steps[row] <= usual * (1 + comments + _MOST_BLANK_LINES):
                steps[row] = usual
            else:
                steps[row] -= usual * comments
        if (steps <= usual).all():
            return ()
        # A quoted cell may hold line ends.
        texts = JOINER.join(self.columns[0]).split(JOINER)
        steps[1:] -= np.array([text.count("\n") for text in texts], dtype=steps.dtype)
        empty = array("q")
        for row in np.flatnonzero(steps > usual).tolist():
            empty.extend(range(starts[row] - steps[row] + usual, starts[row], usual))
        return empty

    def _batches(self, stream: TextIO) -> Iterator[list[str]]:
        """Whole lines, many at a time, with the limits checked before memory is spent."""
        size = 0
        while text := stream.read(2**18):
            rest = stream.readline(MAX_LINE)
            if len(rest) == MAX_LINE:
                raise InvalidError(f"a line is past the limit of {MAX_LINE:,} characters")
            text += rest
            size += len(text)
            check_size(size)
            if JOINER in text:
                raise InvalidError("this is not text (it holds a NUL); save it as CSV in UTF-8")
            lines = text.removesuffix("\n").split("\n")
            self.unterminated = not text.endswith("\n") and not is_comment(lines[-1])
            self._line_count += len(lines)
            yield lines

    def _rows(self, lines: Iterator[Line]) -> Iterator[list[str]]:
        layout = self.layout
        separator, width = layout.separator, len(layout.names)
        following = ("\n" + text for _, text in lines)
        blank = " \t\xa0" + separator
        for number, text in lines:
            if "#" in text and is_comment(text):
                self._keep_comment(number, text.strip()[1:])
            elif number <= layout.header_line:
                continue
            elif text.lstrip(blank):
                try:
                    row = split(text, separator, following)
                except csv.Error as error:
                    raise InvalidError(f"line {number} has a broken quotation ({error})") from None
                if len(row) != width:
                    length, row = len(row), _fitted(row, width, number)
                    self._overlong[length] += 1
                    if row[-1].strip():
                        self._full_and_overlong.setdefault(length, number)
                self.row_lines.append(number)
                self._first = self._first or row
                self._last.append(row)
                yield row
            elif width > 1 and text.count(separator) == width - 1:
                self.empty_row = self.empty_row or (number if all(layout.names) else None)

    def _refuse_totals(self, row: list[str], number: int) -> None:
        place = next((i for i, cell in enumerate(row) if cell.strip()), 0)
        label = row[place].strip()
        word = label.strip(" :").lower()
        counts = (block.split(JOINER).count(label) for block in self.columns.get(place, ()))
        if word in _TOTALS or (word in _SUMMARIES and sum(counts) < 2):
            raise InvalidError(
                f"line {number} looks like a row of totals; remove it, or relabel it"
            )

    def _refuse_total_among_rows(self) -> None:
        """Far from both ends, Total may be a category, but not if it comes only once."""
        blocks = self.columns.get(0, [])
        if any("otal" in block or "OTAL" in block for block in blocks):
            column = JOINER.join(blocks)
            found = list(_TOTAL_CELL.finditer(column))
            for match in found:
                if len(found) == 1 or not match[0].lower().startswith("total"):
                    row = column.count(JOINER, 0, match.start())
                    self._refuse_totals([match[0]], self.row_lines[row])

    def _refuse_shifted_row(self) -> None:
        """An unquoted separator can push a row's cells into a last column that was empty."""
        is_uniform = self._overlong.total() == len(self.row_lines)
        shortest = min(self._overlong, default=0) if is_uniform else 0
        lines = [line for length, line in self._full_and_overlong.items() if length > shortest]
        last = self.columns.get(len(self.layout.names) - 1, [])
        if lines and any("" in block.split(JOINER) for block in last):
            raise InvalidError(
                f"line {min(lines)} has more separators than other rows, and fills a last column"
                " that others leave empty; is a separator unquoted?"
            )

    def _refuse_cut_number(self) -> None:
        """A file was cut if it has no final line end, and its last number is oddly short."""
        blocks = self.columns.get(len(self.layout.names) - 1)
        if not blocks:
            return
        *others, last = JOINER.join(blocks[-2:]).split(JOINER)
        shortest = sorted(others, key=len)[len(others) // 100]
        is_short = len(shortest) >= max(len(last) + 2, _LENGTH_THAT_SHOWS_A_CUT)
        if is_short and is_value(shortest) and _START_OF_A_NUMBER.fullmatch(last):
            raise InvalidError(
                f"line {self.row_lines[-1]} is truncated in the middle of a number"
                f" ({quoted(last)}); write the file again, or end the line if it is whole"
            )

    def _keep_comment(self, number: int, text: str) -> None:
        if len(self.comments) >= MAX_COMMENTS:
            raise InvalidError(f"its comments are past the limit of {MAX_COMMENTS:,} lines")
        if number > self.layout.header_line and text[:1] != " ":
            row = split(text, self.layout.separator)
            if len(row) == len(self.layout.names) and any(is_value(c.strip()) for c in row[1:]):
                raise InvalidError(
                    f"line {number} may be a comment, or a row that starts with"
                    f" {quoted('#' + row[0])}; put a space after the #, or quote the cell"
                )
        self.comments.append(Comment(number, len(self.row_lines), text.strip()))

    def _columns(self, rows: Iterator[list[str]]) -> dict[int, list[str]]:
        width = len(self.layout.names)
        columns: dict[int, list[str]] = {i: [] for i, name in enumerate(self.layout.names) if name}
        while flat := list(chain.from_iterable(islice(rows, max(16, _BLOCK_CELLS // width)))):
            for i, blocks in columns.items():
                blocks.append(JOINER.join(map(str.strip, flat[i::width])))
        return columns


def _head(lines: Iterator[Line]) -> list[Line]:
    """Enough of the first lines to show the layout."""
    head, count, size = [], 0, 0
    for line in islice(lines, _HEAD_LINES):
        head.append(line)
        if line[1].strip(" \t,;") and not is_comment(line[1]):
            count += 1
            size += len(line[1])
        if count >= _HEAD_ROWS or (size > _HEAD_CHARACTERS and count >= 8):
            break
    return head


def _check_width(head: Sequence[Line]) -> None:
    for number, text in head:
        if len(text) > MAX_COLUMNS and not is_comment(text):
            marks = max(*map(text.count, ",;|"), len(text.split(maxsplit=MAX_COLUMNS)) - 1)
            if marks >= MAX_COLUMNS:
                raise InvalidError(f"line {number} is past the limit of {MAX_COLUMNS:,} columns")


def _fitted(row: list[str], width: int, number: int) -> list[str]:
    """`row` without the empty cells that trailing separators leave."""
    if len(row) > width and not "".join(row[width:]).strip():
        return row[:width]
    cause = "is the row or the file cut short?" if len(row) < width else "is a separator unquoted?"
    raise InvalidError(f"line {number} has {len(row)} cells where {width} are expected; {cause}")
