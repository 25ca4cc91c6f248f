"""Whether a cell of data is an exact number that was rounded when it was stored or written.

A cell is that number if it is the nearest one in its column's format, or the number rounded to the
cell's own 15 or more digits. With 6 to 14 digits it may as well be a value close by. Whole numbers
written in full, and all other cells, are exact.
"""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from enum import Enum, auto
from functools import cached_property
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from bayesref.files.table_cells import to_float
from bayesref.numerics.exact import HALF, magnitude

FloatType: TypeAlias = type[np.floating]

SURE_DIGITS: Final = 15
DOUBTFUL_DIGITS: Final = 6
_DOUBLE_DIGITS: Final = 17
_SINGLE_DIGITS: Final = 9
_SINGLE_EPS: Final = 2.0**-23
_WHOLE_IN_FULL: Final = re.compile(r"[+-]?[0-9]+(?:\.0*)?")


class Match(Enum):
    NO = auto()
    DOUBTFUL = auto()
    YES = auto()


class _Written(NamedTuple):
    """A decimal, with its significant digits and the size of one unit in the last of them."""

    value: fmpq
    digits: int
    unit: fmpq

    def rounds(self, numbers: Iterable[fmpq], digits: int = 0) -> bool:
        """Whether it is one of the numbers rounded to its own digits, or to `digits` if more."""
        reach = self.unit / 2 / 10 ** max(digits - self.digits, 0)
        return any(abs(self.value - number) <= reach for number in numbers)


def _in_decimals(text: str) -> str:
    """A hexadecimal float, as R's and C's %a write it, with all of its decimal digits."""
    return f"{Decimal(to_float(text) or 0):e}" if "x" in text or "X" in text else text


def _written(text: str) -> _Written | None:
    """A cell as a decimal. None if it is exact: 0, a whole number, a fraction or a truth value."""
    try:
        decimal = Decimal(_in_decimals(text))
    except InvalidOperation:
        return None
    if _WHOLE_IN_FULL.fullmatch(text) or not (decimal and decimal.is_finite()):
        return None
    _, digits, exponent = decimal.as_tuple()
    return _Written(fmpq(*decimal.as_integer_ratio()), len(digits), fmpq(10) ** int(exponent))


def nearest(number: fmpq, float_type: FloatType) -> fmpq:
    """The nearest number of a binary format, with ties to even and no overflow."""
    info, exponent = np.finfo(float_type), magnitude(number)
    exponent -= abs(number) < fmpq(2) ** exponent
    unit = fmpq(2) ** (max(exponent, info.minexp) - info.nmant)
    halves = number / unit + HALF
    steps = halves.floor()
    return (steps - (halves == steps and steps % 2 == 1)) * unit


def is_whole_in_full(text: str) -> bool:
    return bool(_WHOLE_IN_FULL.fullmatch(text))


class ColumnFormat:
    """How a column's numbers were rounded.

    `held` is the type of floats that were given in memory. A file does not state the type that it
    was written from, so that is told from its cells.
    """

    def __init__(self, texts: Sequence[str], held: FloatType | None) -> None:
        self.texts, self._held = texts, held

    @cached_property
    def _doubles(self) -> NDArray[np.float64]:
        doubles = set()
        for text in set(self.texts):
            try:
                doubles.add(float(_in_decimals(text)))
            except ValueError:  # A fraction or a truth value.
                continue
        return np.array(list(doubles))

    @cached_property
    def _most_digits(self) -> int:
        """Of any cell, as the shortest text that reads back as the same double."""
        mantissas = (repr(x).partition("e")[0] for x in self._doubles.tolist() if x % 1)
        return max((len(m.replace(".", "").lstrip("-0")) for m in mantissas), default=0)

    def _near_singles(self, tolerance: float) -> bool:
        with np.errstate(all="ignore"):
            gaps = abs(self._doubles.astype(np.float32) - self._doubles)
        return bool((gaps <= tolerance * abs(self._doubles)).all())

    @cached_property
    def float_type(self) -> FloatType:
        """The type that was stored. Long decimals that are all float32s were widened from those."""
        if self._held not in (None, np.float64):
            return self._held or np.float64
        is_widened = self._near_singles(6e-15) and self._most_digits >= SURE_DIGITS - 1
        return np.float32 if is_widened else np.float64

    @cached_property
    def _may_be_singles(self) -> bool:
        """Whether the cells may be float32s, printed in full, to 9 digits or more, or briefly."""
        if not self._near_singles(_SINGLE_EPS):
            return False
        if self._most_digits > _SINGLE_DIGITS:
            cells = filter(None, map(_written, map(repr, self._doubles.tolist())))
            if all(cell.rounds([nearest(cell.value, np.float32)]) for cell in cells):
                return True
        briefest = self._doubles.astype(np.float32).astype(str).astype(float)
        others = np.count_nonzero(briefest != self._doubles)
        has_nine = self._near_singles(5e-9) and self._most_digits <= _SINGLE_DIGITS
        return bool(not others or (others > 1 and (has_nine or self._near_singles(0))))

    def _briefest(self, cell: _Written, text: str) -> _Written | None:
        """The shortest decimal that gives the same float, if the cell is a float written out."""
        if self._held is None and cell.digits < SURE_DIGITS:
            return None
        if not cell.rounds([nearest(cell.value, self.float_type)]):
            return None
        with np.errstate(over="ignore"):
            number = self.float_type(_in_decimals(text))
        return _written(np.format_float_scientific(number, trim="-"))

    def briefest(self, text: str) -> fmpq | None:
        """The decimal that a float stands for, as 1/10 for the double 0.1. None for other cells."""
        cell = _written(text)
        brief = cell and self._briefest(cell, text)
        return brief.value if brief else None

    def reach(self, cells: NDArray[np.float64]) -> NDArray[np.float64]:
        """For cells as doubles, a distance beyond which no number can `match`."""
        eps = max(float(np.finfo(self.float_type).eps), 1e-14)
        reach = abs(cells) * (_SINGLE_EPS if self._may_be_singles else 0)
        reach = np.maximum(
            reach, 2 * eps * abs(cells) + np.finfo(self.float_type).smallest_subnormal
        )
        first = np.floor(np.log10(abs(cells)))
        for digits in range(DOUBTFUL_DIGITS, SURE_DIGITS):
            unit = 10 ** (first + 1 - digits)
            is_short = ~(abs(cells - np.round(cells / unit) * unit) > eps * abs(cells))
            reach = np.fmax(reach, unit * is_short)
        return reach

    def match(self, text: str, numbers: Sequence[fmpq]) -> Match:
        """Whether a cell is one of some numbers, rounded."""
        if (cell := _written(text)) is None:
            return Match.NO
        floats = [x for number in numbers if (x := nearest(number, self.float_type))]
        if self._held and cell.value in floats:
            return Match.YES
        readings = [] if self._held else [cell]
        if (brief := self._briefest(cell, text)) and brief.value.q != 1:
            readings.append(brief)
        for each in readings:
            if each.digits >= SURE_DIGITS and each.rounds([*numbers, *floats]):
                return Match.YES
            # R and pandas write 15 to 17 digits, and drop the zeros at the end.
            is_long = each.digits >= DOUBTFUL_DIGITS and each.rounds(floats, SURE_DIGITS)
            is_same = nearest(each.value, np.float64) in floats
            if each.digits < SURE_DIGITS and (is_long or is_same) and self._drops_zeros:
                return Match.YES
        for each in readings:
            if DOUBTFUL_DIGITS <= each.digits < SURE_DIGITS and (
                each.rounds(numbers)
                or (each.rounds(nearest(x, np.float32) for x in numbers) and self._may_be_singles)
            ):
                return Match.DOUBTFUL
        return Match.NO

    @cached_property
    def _drops_zeros(self) -> bool:
        """Whether a short cell stands among cells that have all of a double's digits."""
        if self._held:
            return self._most_digits >= SURE_DIGITS
        cells = filter(None, map(_written, set(self.texts)))
        return SURE_DIGITS <= max((cell.digits for cell in cells), default=0) <= _DOUBLE_DIGITS
