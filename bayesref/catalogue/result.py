"""A computed value, as mpmath numbers and as text."""

import importlib
import math
from fractions import Fraction
from functools import cache
from types import ModuleType
from typing import Any, Final

from flint import arb, fmpq, fmpz

from bayesref.errors import UndecidedError
from bayesref.numerics.certify import accuracy
from bayesref.numerics.exact import Infinity
from bayesref.numerics.nested import Nested, map_leaves

_MOST_EXPONENT_BITS: Final = 3322


@cache
def _mpmath() -> ModuleType:
    """Imported late, since a process that only looks up names never needs it."""
    return importlib.import_module("mpmath")


def bits_for(digits: int) -> int:
    """Enough bits that rounding to `digits` leaves the value well within one unit of the last."""
    return digits * 3322 // 1000 + 5


def _raw_mpf(number: Any, bits: int) -> Any:
    libmp = _mpmath().libmp
    if type(number) is fmpq:
        return libmp.from_rational(int(number.p), int(number.q), bits, "n")
    mantissa, exponent = number.mid().man_exp()
    return libmp.from_man_exp(int(mantissa), int(exponent), bits, "n")


def _as_mpmath(number: Any, bits: int) -> Any:
    kind, most = type(number), bits + 16
    if kind is arb:
        # Rounding just inside the ball's accuracy gives back a short value, such as 0.6875, whole.
        known = number.rel_accuracy_bits() - 2
        return _mpmath().mp.make_mpf(_raw_mpf(number, known if known < most else most))
    if kind is fmpq:
        return _mpmath().mp.make_mpf(_raw_mpf(number, most))
    return _mpmath().mpf(repr(number)) if kind is Infinity else number


def _as_text(number: Any, digits: int) -> Any:
    kind = type(number)
    if kind is bool or kind is str:
        return number
    if kind is Infinity:
        return repr(number)
    if kind is int:
        return str(fmpz(number))
    raw = _raw_mpf(number, bits_for(digits) + 16)
    if raw[2].bit_length() > _MOST_EXPONENT_BITS:
        raise UndecidedError("the value's exponent has over 1,000 digits, too many to write")
    text = _mpmath().libmp.to_str(raw, digits, strip_zeros=False, min_fixed=-5, max_fixed=digits)
    body, mark, exponent = text.partition("e")
    # Trailing zeros are digits like any other, unless the value ends there.
    if not raw[1] or (kind is fmpq and _is_short_decimal(number, digits)):
        body = body.rstrip("0")
    return body.rstrip(".") + mark + exponent


def _is_short_decimal(number: fmpq, digits: int) -> bool:
    scaled = number * fmpz(10) ** number.q.bit_length()
    return scaled.q == 1 and len(str(abs(scaled.p)).rstrip("0")) <= digits


def as_text(value: Nested, digits: int) -> Nested:
    """A value of exact numbers and balls, with each number written to `digits` digits."""
    return map_leaves(_as_text, value, digits)


def as_mpmath(value: Nested, digits: int) -> Nested:
    return map_leaves(_as_mpmath, value, bits_for(digits))


def nearest_double(number: Any) -> float:
    """Of an exact number or a ball's midpoint. It is rounded once, so subnormals are right too."""
    if isinstance(number, arb):
        if not number.is_finite():
            return float(number)
        mantissa, exponent = number.mid().man_exp()
        # Past this range every number rounds to 0 or overflows.
        size = mantissa.bit_length()
        number = mantissa * fmpq(2) ** max(min(int(exponent), 1100), -1100 - int(size))
    if not isinstance(number, fmpq | int):
        return float(number)
    try:
        return int(number.numerator) / int(number.denominator)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def one_line(text: Any) -> str:
    """The output of `as_text`, for people."""
    if isinstance(text, list):
        return f"[{', '.join(map(one_line, text))}]"
    if isinstance(text, dict):
        return ", ".join(f"{key} = {one_line(item)}" for key, item in text.items())
    return str(text).lower() if isinstance(text, bool) else str(text)


class Result:
    """A quantity's value. Real numbers are mpmath's, and counts are integers.

    `certified` is true where the digits come with a proven enclosure.
    """

    __slots__ = ("certified", "digits", "enclosure", "quantity")

    def __init__(self, quantity: str, enclosure: Any, digits: int, certified: bool) -> None:
        self.quantity = quantity
        self.enclosure = enclosure
        """The value before rounding: balls, exact rationals and infinities."""
        self.digits = digits
        self.certified = certified

    @property
    def value(self) -> Any:
        return as_mpmath(self.enclosure, self.digits)

    @property
    def text(self) -> Any:
        """The value with each number as decimal text, within one unit of its last digit."""
        return as_text(self.enclosure, self.digits)

    @property
    def exact(self) -> Fraction | None:
        """The value as a fraction, where it is one number and was computed in rationals."""
        if type(self.enclosure) not in (fmpq, int):
            return None
        return Fraction(int(self.enclosure.numerator), int(self.enclosure.denominator))

    @property
    def error(self) -> Any:
        """The relative error before rounding: a bound if certified, and otherwise an estimate."""
        bits = accuracy(self.enclosure)
        return _mpmath().ldexp(int(bits <= 2**60), -bits)

    def to_json(self) -> dict[str, Any]:
        document = {
            "quantity": self.quantity,
            "value": self.text,
            "digits": self.digits,
            "certified": self.certified,
        }
        if type(self.enclosure) is fmpq:
            document["exact"] = str(self.enclosure)
        if not self.certified:
            document["error_estimate"] = _mpmath().nstr(self.error, 2)
        return document

    def __float__(self) -> float:
        return nearest_double(self.enclosure)

    def __str__(self) -> str:
        return one_line(self.text)

    def __repr__(self) -> str:
        standing = "certified" if self.certified else "not certified"
        return f"<{self.quantity}: {self} ({self.digits} digits, {standing})>"
