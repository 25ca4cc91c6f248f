"""Finding a table's separator and header from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, product

from bayesref.errors import InvalidError, quoted
from bayesref.files.table_cells import is_value

SPACES = " "
# A comma comes late because it may be a decimal mark. A table that no separator splits is read
# with the first, as one column.
SEPARATORS = ("\t", ";", ",", "|", SPACES)

# A spreadsheet's error in the first cell begins a row of data, not a comment.
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)|#{3,}[,;\t]")
_SPACED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_PARTS = re.compile(r"[^\s,;|]+")
_INDEX_NAME = re.compile(r"|Unnamed: 0")

Line = tuple[int, str]


@dataclass(frozen=True)
class Layout:
    """How to read the lines after the header."""

    separator: str
    header_line: int
    # One for each cell of a row. Row names and unnamed columns have the name "".
    names: tuple[str, ...]


def is_comment(line: str) -> bool:
    """Whether `line` is a `#` comment."""
    text = line.lstrip(" ")
    return text.startswith("#") and not _SPREADSHEET_ERROR.match(text)


def split(line: str, separator: str, following: Iterator[str] | None = None) -> list[str]:
    """The cells of `line`, unstripped. A quoted cell may run on into the `following` lines."""
    if '"' not in line:
        return line.split(None if separator == SPACES else separator)
    if separator != SPACES and line[0] == '"':
        # R quotes the row's name and nothing else, which needs no general parser.
        name, closed, rest = line[1:].partition('"' + separator)
        if closed and '"' not in name and '"' not in rest:
            return [name, *rest.split(separator)]
    if separator == SPACES:
        return [bare or inner.replace('""', '"') for inner, bare in _SPACED_CELL.findall(line)]
    lines = chain([line], following or ())
    strict = following is not None
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def find_layout(head: Sequence[Line], separator: str | None) -> Layout:
    """The layout of a table, given its first lines that are not blank."""
    lines = [line for line in head if not is_comment(line[1])]
    if not lines:
        raise InvalidError("there is no table here, only blank lines or comments")
    readings = {s: _rows(lines, s) for s in ([separator] if separator else _separators(lines))}
    # A header may name a column 2024, but a line of words alone is likelier, whatever splits it.
    for numbers_allowed, (candidate, rows) in product([False, True], readings.items()):
        layout = _header_among(rows, candidate, numbers_allowed)
        if layout := layout or _header_in_comment(head, rows, candidate):
            return layout
    number, text = lines[0]
    raise InvalidError(
        f"found no header with one name for each column; line {number} reads {quoted(text.strip())}"
    )


def headless_layout(head: Sequence[Line], separator: str | None, names: Sequence[str]) -> Layout:
    """The layout of a table that has no header, and whose columns are `names`."""
    lines = [line for line in head if not is_comment(line[1])]
    fitting = (s for s in SEPARATORS if _usual_width(_rows(lines, s)) == len(names))
    return Layout(separator or next(fitting, SPACES), 0, tuple(names))


@dataclass(frozen=True)
class _Row:
    line: int
    text: str
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells up to the last that is not empty."""
        return max(i + 1 for i, cell in enumerate(self.cells) if cell)

    @property
    def has_value(self) -> bool:
        return any(map(is_value, self.cells))

    @property
    def has_word(self) -> bool:
        # Numbers that another separator would have split are data, and never a column's name.
        parts = (part for cell in self.cells if not is_value(cell) for part in _PARTS.findall(cell))
        return not all(map(is_value, parts))


def _rows(lines: Sequence[Line], separator: str) -> list[_Row]:
    rows = (_Row(n, text, [c.strip() for c in split(text, separator)]) for n, text in lines)
    return [row for row in rows if any(row.cells)]


def _usual_width(rows: Sequence[_Row]) -> int:
    """The commonest number of cells in the later rows, which a title cannot outvote."""
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _separators(lines: Sequence[Line]) -> list[str]:
    """The separators worth trying, likeliest first."""
    splitting = [s for s in SEPARATORS if _usual_width(_rows(lines, s)) > 1]
    if splitting and splitting[0] in "\t;":
        # Neither is ever part of a number, so no other reading is worth trying.
        return splitting[:1]
    if "," not in splitting:
        return [*splitting, SEPARATORS[0]]
    other = SPACES if SPACES in splitting else SEPARATORS[0]
    return [other] if _commas_are_decimal(_rows(lines, other), other) else splitting


def _commas_are_decimal(rows: Sequence[_Row], separator: str) -> bool:
    """Whether `separator` leaves a header with no comma, above commas that are all in numbers."""
    layout = _header_among(rows, separator, numbers_allowed=False)
    if not layout or any("," in name for name in layout.names):
        return False
    body = [row for row in rows if row.line > layout.header_line]
    row_names = (re.match(rf'{i},|"[^"]*",', row.text) for i, row in enumerate(body, 1))
    if len(layout.names) == 1 and all(row_names):
        return False
    with_commas = (cell for row in body for cell in row.cells if "," in cell)
    return all(map(is_value, with_commas))


def _header_among(rows: Sequence[_Row], separator: str, numbers_allowed: bool) -> Layout | None:
    """The first row of words that fits the rows below it, and that numbers follow."""
    # A row of nothing but numbers is data, so neither it nor anything after it is the header.
    end = next((i for i, row in enumerate(rows) if not row.has_word), len(rows))

    def words_follow(i: int) -> bool:
        below = rows[i + 1 : i + 3]
        return not (below and all(row.has_value for row in below))

    candidates = (i for i in range(end) if numbers_allowed or not rows[i].has_value)
    for i in sorted(candidates, key=words_follow):
        if words_follow(i) and any(row.has_value for row in rows[:i]):
            break
        names = _names(rows[i], rows[i + 1 :], separator)
        if not names or any(_is_data(row, len(names)) for row in rows[:i]):
            continue
        if not (_is_unlike_a_header(rows[i], rows[i + 1 :]) and _has_header(rows[:i], rows[i])):
            return Layout(separator, rows[i].line, names)
    return None


def _is_unlike_a_header(row: _Row, below: Sequence[_Row]) -> bool:
    """Whether a row of words has a gap after its first cell, or repeats itself or a row below."""
    cells = row.cells[: max((each.filled for each in below), default=0)]
    recurs = any(a and a == b for each in below for a, b in zip(cells, each.cells, strict=False))
    return recurs or not all(cells[1:]) or len(set(cells)) < len(cells)


def _has_header(above: Sequence[_Row], row: _Row) -> bool:
    """Whether one of the rows above has a word for every cell of `row`."""
    full = (each for each in above if len(each.cells) == len(row.cells) and all(each.cells[1:]))
    return not all(each.has_value for each in full)


def _is_data(row: _Row, width: int) -> bool:
    """Whether a row above a would-be header is too like data to be passed over as a title."""
    return len(row.cells) == width and 2 * sum(map(is_value, row.cells)) > width


def _header_in_comment(head: Sequence[Line], rows: Sequence[_Row], separator: str) -> Layout | None:
    """The header as `numpy.savetxt` writes it: a comment just above the first row."""
    above = [(n, text.lstrip("# ")) for n, text in head if rows and n == rows[0].line - 1]
    for header in _rows(above, separator):
        if not header.has_value and len(header.cells) == _usual_width(rows):
            return Layout(separator, header.line, tuple(header.cells))
    return None


def _names(header: _Row, body: Sequence[_Row], separator: str) -> tuple[str, ...] | None:
    """The name of each cell of a row, or None if `header` does not fit `body`."""
    names = _rejoin_indices(header.cells[: header.filled], separator)
    if _INDEX_NAME.fullmatch(names[0]):
        names[0] = ""
    if not body:
        return tuple(names)
    width = _usual_width(body)
    usual = [row for row in body if len(row.cells) == width]
    filled = max(row.filled for row in usual)
    if filled <= len(names) <= width or any(len(row.cells) == len(names) for row in body[:2]):
        return tuple(names)
    if len(names) + 1 == width and _has_row_names(usual, separator):
        return ("", *names)
    if len(header.cells) == width and 2 * len(names) > width:
        return tuple(header.cells)
    return None


def _rejoin_indices(cells: list[str], separator: str) -> list[str]:
    """Mend names such as b[1,2], which many programs write without quotes."""
    names = cells[:1]
    for cell in cells[1:]:
        if re.search(r"\[[0-9,]+$", names[-1][-40:]) and separator == "," and cell[:1].isdigit():
            names[-1] += "," + cell
        else:
            names.append(cell)
    return names


def _has_row_names(body: Sequence[_Row], separator: str) -> bool:
    """Whether the first cells are R's row names, rather than data that lack a name."""
    firsts = [row.cells[0] for row in body]
    if len(set(firsts)) < len(firsts):
        return False
    if all(row.text.lstrip().startswith('"') for row in body):
        return True
    if not all(first.isascii() and first.isdigit() and len(first) < 19 for first in firsts):
        return not any(is_value(part) for first in firsts for part in first.split())
    if any(int(a) >= int(b) for a, b in pairwise(firsts)):
        return False
    if separator == "," and all(
        is_value(",".join(row.cells[:2])) and "." not in row.text for row in body
    ):
        raise InvalidError(
            f"line {body[0].line}: {quoted(body[0].text.strip())} may start with a row name and a"
            " number, or with a decimal comma; name every column, or use decimal points"
        )
    return True
