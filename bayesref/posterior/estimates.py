"""A computed number with its error, and the digits of it that hold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Final, Literal

from flint import arb, fmpq

from bayesref.catalogue.result import as_mpmath, as_text
from bayesref.numerics.exact import Infinity
from bayesref.numerics.working import session, work

_ALL_DIGITS: Final = 10**6


def _place(size: arb) -> int:
    """The power of ten of a positive number's first digit, rounded up when in doubt."""
    with session(64 + int(size.mid().man_exp()[1].bit_length())):
        return int((size.log() / arb.const_log10()).upper().floor().mid().fmpz())


@dataclass(frozen=True)
class Estimate:
    """A ball, an exact number, ±∞ for a moment that diverges, or the reason for having no value.

    The ball's radius is a proven bound if `certified`, and otherwise an estimate.
    """

    enclosure: arb | fmpq | Infinity | Literal["undefined", "undecided"]
    certified: bool = False
    reason: str = ""

    @property
    def undecided(self) -> bool:
        return isinstance(self.enclosure, str) and self.enclosure == "undecided"

    @property
    def exists(self) -> bool:
        """Whether it is known to be a finite number."""
        return isinstance(self.enclosure, arb | fmpq)

    @property
    def ball(self) -> arb:
        """It is not finite unless the estimate exists."""
        if isinstance(self.enclosure, fmpq):
            with session(max(work.bits, 1024)):
                return arb(self.enclosure)
        return self.enclosure if isinstance(self.enclosure, arb) else arb(self.value)

    @property
    def value(self) -> float:
        """The nearest double; NaN if undefined or undecided."""
        if isinstance(self.enclosure, fmpq):
            return float(self.ball)
        return math.nan if isinstance(self.enclosure, str) else float(self.enclosure)

    @property
    def error(self) -> float:
        """The absolute error, before rounding to a double."""
        if isinstance(self.enclosure, arb):
            return float(self.enclosure.rad())
        return math.inf if self.undecided else 0.0

    @property
    def digits(self) -> int:
        """How many significant digits are right to within one unit of the last."""
        if not isinstance(self.enclosure, arb) or self.enclosure.is_exact():
            return 0 if self.undecided else _ALL_DIGITS
        if 0 in self.enclosure:
            return 0
        # Rounding takes half of the last unit, and leaves the other half for the error.
        with session(64):
            first = _place(self.enclosure.abs_lower() * 0.999999)
            return max(first - _place(self.enclosure.rad() * 2.01), 0)

    def text(self, digits: int = 30) -> str:
        """At most `digits` digits, and only those that hold. `0e-31` is 0 to within 10⁻³¹."""
        if isinstance(self.enclosure, str):
            return self.enclosure
        if not self.digits:
            return f"0e{_place(self.ball.abs_upper()) + 1}"
        return str(as_text(self.enclosure, min(digits, self.digits)))

    def shown(self, digits: int) -> str:
        """`text` for people to read, with `0e-31` as 0 ± 1e-31."""
        text = self.text(digits)
        return f"0 ± 1{text[1:]}" if text.startswith("0e") else text

    def error_text(self) -> str:
        """The error, which as a double might underflow."""
        if not isinstance(self.enclosure, arb) or self.enclosure.is_exact():
            return "inf" if self.undecided else "0"
        return str(as_text(self.enclosure.rad() * 1.1, 2))

    def to_mpmath(self) -> Any:
        import mpmath

        digits = max(min(self.digits, 2000), 17)
        return mpmath.nan if isinstance(self.enclosure, str) else as_mpmath(self.enclosure, digits)

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<{self} ({'certified' if self.certified else 'not certified'})>"


UNSETTLED: Final = Estimate("undecided", reason="the integration did not settle")
TOO_HEAVY: Final = Estimate("undefined", reason="the tails are too heavy")
NO_EVIDENCE: Final = Estimate("undefined", reason="a prior is improper")


def estimated(value: float, error: float) -> Estimate:
    """From doubles. It is undecided unless both are finite, and exact if there is no error."""
    if not math.isfinite(value + error):
        return UNSETTLED
    return Estimate(arb(float(value), float(error) + math.ulp(value) if error else 0))


def held_digits(estimate: Estimate, unit: float) -> int:
    """The digits that hold, counted from the first digit of `unit` if that is the larger.

    So a mean near zero is judged by its sd. An infinite or undefined value has all its digits.
    """
    is_small = estimate.exists and abs(estimate.value) < unit
    return (estimated(unit, estimate.error) if is_small else estimate).digits


def shortfall(estimate: Estimate, unit: float, digits: int) -> float:
    """The error as a multiple of what `digits` allow. A value counts as at least unit/100."""
    if not estimate.exists:
        return estimate.error
    size = max(abs(estimate.value), unit / 100)
    # The same small margins as in `Estimate.digits`, so that the two agree.
    return 2.02 * estimate.error / 10.0 ** (Decimal(size * 0.9999).adjusted() - digits + 1)


def each_estimate(tree: Any, change: Callable[[Estimate], Any]) -> Any:
    """Dictionaries and lists like those of `tree`, with every estimate changed."""
    if isinstance(tree, dict):
        return {key: each_estimate(branch, change) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [each_estimate(branch, change) for branch in tree]
    return change(tree)
