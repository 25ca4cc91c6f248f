"""What the text of one cell means: a number, a missing value or a word."""

import re
from fractions import Fraction

import msgspec
import numpy as np
from numpy.typing import NDArray

# A column is stored as a few long strings of cells joined by this, which no table may contain.
JOINER = "\0"

_MISSING = frozenset(
    {"", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "+nan", "null", "none", "missing", "."}
)
_LOGICAL = {"true": 1.0, "false": 0.0}
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_DECIMAL = re.compile(
    rf"[+-]?(?:(?:[0-9]++(?:\.[0-9]*+)?|\.[0-9]++){_EXPONENT}|inf|infinity)", re.IGNORECASE
)
_HEXADECIMAL = re.compile(r"[+-]?0x[0-9a-f]+(?:\.[0-9a-f]*)?(?:p[+-]?[0-9]{1,4})?", re.IGNORECASE)
_RATIO = re.compile(r"[+-]?[0-9]{1,400}/[1-9][0-9]{0,400}")
_NUMBER_LIKE = re.compile(rf"[+\-−]?(?:[0-9]+(?:[.,][0-9]{{3}})*)?[.,]?(?<![0-9])[0-9]+{_EXPONENT}")
_FORMATTED = re.compile(r"[+\-−(]?[0-9][0-9.,'’\s]*+[%)]?")
_FLOATS = msgspec.json.Decoder(list[float])


def _whole_cell(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\0]){pattern}(?![^\0])")


def _grouped(mark: str) -> str:
    return rf"[+-]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}"


def _with_mark(mark: str) -> str:
    return rf"[+-]?[0-9]*[{mark}][0-9]+{_EXPONENT}"


# Patterns that find cells in a joined column, by their decimal mark. "1,234" and "1.234" may be
# grouped thousands; "0,234" and "1.2345" cannot be.
WITH_MARK = {mark: _whole_cell(_with_mark(mark)) for mark in ".,"}
MAYBE_THOUSANDS = {mark: _whole_cell(_grouped(mark)) for mark in ".,"}
SURELY_DECIMAL = {
    mark: _whole_cell(rf"(?!{_grouped(mark)}(?![^\0])){_with_mark(mark)}") for mark in ".,"
}
PLAINLY_DECIMAL_POINT = _whole_cell(rf"[+-]?(?:0?\.[0-9]+|[0-9]+\.[0-9]{{5,}}){_EXPONENT}")
MINUS_SIGN = _whole_cell(rf"−([0-9.,]+{_EXPONENT})")


def is_missing(cell: str) -> bool:
    """Whether `cell` is empty or says that there is no value, as `NA`, `NaN` and `null` do."""
    return cell.lower() in _MISSING


def is_value(cell: str) -> bool:
    """Whether `cell` looks like data, with either decimal mark, rather than a column's name."""
    if is_missing(cell):
        return bool(cell)
    start = cell[:2000]
    return bool(_NUMBER_LIKE.fullmatch(start)) or to_float(start) is not None


def is_formatted_number(cell: str) -> bool:
    """Whether a cell that `to_float` refuses is a number as a spreadsheet shows it: 8,400.0, 5%."""
    return is_value(cell) or bool(_FORMATTED.fullmatch(cell))


def to_float(cell: str) -> float | None:
    """The double nearest to `cell`: NaN if it is missing, and None if it is not a number."""
    if _DECIMAL.fullmatch(cell):
        return float(cell)
    if is_missing(cell):
        return float("nan")
    try:
        if _HEXADECIMAL.fullmatch(cell):
            return float.fromhex(cell)
        if _RATIO.fullmatch(cell):
            return float(Fraction(cell))
    except OverflowError:
        return float("-inf" if cell.startswith("-") else "inf")
    return _LOGICAL.get(cell.lower())


def plain_floats(joined: str) -> NDArray[np.float64] | None:
    """The doubles of joined cells that are all JSON numbers, else None.

    msgspec rounds correctly, and is several times as fast as `float` on 17 digits.
    """
    if "," in joined:
        return None
    try:
        numbers = _FLOATS.decode(f"[{joined.replace(JOINER, ',')}]")
    except msgspec.DecodeError:
        return None
    values = np.array(numbers, dtype=np.float64)
    # JSON reads "-0" as the integer 0, and a lone empty cell as no number at all.
    if not numbers or (not values.all() and f"-0{JOINER}" in joined + JOINER):
        return None
    return values
