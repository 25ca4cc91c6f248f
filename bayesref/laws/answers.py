"""Questions as they are sent, and answers as balls wide enough to hold the truth."""

import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Final

from flint import arb, fmpq

from bayesref import catalogue
from bayesref.cases.membership import COUNT_ROLES
from bayesref.errors import BayesrefError, InvalidError, UndecidedError
from bayesref.laws.implementation import REFERENCE_DIGITS, Accuracy, ask_reference
from bayesref.numerics.exact import MAX_INPUT_EXPONENT, Infinity, exact
from bayesref.numerics.working import midpoint, within

INPUT_ROUNDING: Final = 4 * 2.0**-52
"""A double may move by four units in its last place."""

HUGE: Final = fmpq(10) ** 1000
"""Beyond the square of any ratio of scales in any tier."""

_DIGITS_FOR_DOUBLES: Final = 20
_RELATIVE_LOGS: Final = ("logcdf", "logsf")


def real(number: Any) -> arb:
    """A ball for any number: a float, a rational, text such as "1/3" or "inf", or mpmath's."""
    if isinstance(number, arb | fmpq | float | int):
        return arb(number)
    if hasattr(number, "_mpf_") and number._mpf_[1]:
        sign, mantissa, exponent, _ = number._mpf_
        return arb((int(-mantissa if sign else mantissa), int(exponent)))
    value = exact(number)
    return arb(float(value) if isinstance(value, Infinity) else value)


def rational(number: Any) -> fmpq:
    """A finite number from a law's input, exactly."""
    if isinstance(value := exact(number), Infinity):
        raise InvalidError(f"expected a finite number, not {value}")
    return value


def exactly(number: arb) -> fmpq:
    """A ball's midpoint, unless it is too large or too small to be written out."""
    if not number.is_finite() or abs(number.mid().man_exp()[1]) > 3 * MAX_INPUT_EXPONENT:
        raise UndecidedError("a number in this example is too remote to be an argument")
    return midpoint(number)


def roles_of(subject: str) -> dict[str, str]:
    return {argument.name: argument.kind.role for argument in catalogue.subject(subject).arguments}


def nearly_improper(subject: str, given: Mapping[str, Any], prior: Iterable[str]) -> dict[str, Any]:
    """Values just short of the limit, for those of a prior's shapes and scales that are at one."""
    roles = roles_of(subject)
    sizes = {name: real(given[name]) for name in prior if roles[name] in ("shape", "scale")}
    at_limits = {name: x for name, x in sizes.items() if x.is_zero() or not x.is_finite()}
    return {name: 1 / HUGE if x.is_zero() else HUGE for name, x in at_limits.items()}


def _as_sent(value: Any, doubles: bool) -> Any:
    """An argument in the form that the implementation takes. A ball goes as its midpoint."""
    if isinstance(value, list):
        return [_as_sent(item, doubles) for item in value]
    if isinstance(value, arb):
        return exactly(value) if value.is_finite() and not doubles else float(value)
    if isinstance(value, str):
        with suppress(InvalidError):  # Otherwise it is a word or a proposition.
            value = exact(value)
    if isinstance(value, Infinity) or (doubles and isinstance(value, fmpq)):
        return float(real(value))
    return value


def _counts(quantity: str) -> set[str]:
    return {a.name for a in catalogue.find(quantity).arguments if a.kind.role in COUNT_ROLES}


def question(quantity: str, arguments: Mapping[str, Any], doubles: bool) -> dict[str, Any]:
    """The arguments as they are sent, with integers for counts."""
    counts = _counts(quantity)
    return {
        name: int(value)
        if name in counts and isinstance(value, fmpq) and value.q == 1
        else _as_sent(value, doubles)
        for name, value in arguments.items()
    }


def as_balls(answer: Any) -> Any:
    """An answer with each number made a ball. Raises `InvalidError` at what is no number."""
    if isinstance(answer, Mapping):
        return {key: as_balls(item) for key, item in answer.items()}
    if hasattr(answer, "tolist"):
        answer = answer.tolist()
    if isinstance(answer, list | tuple):
        return [as_balls(item) for item in answer]
    if isinstance(answer, float) and math.isnan(answer):
        raise InvalidError("nan is not a number")
    return real(answer)


def _combined(combine: Any, first: Any, second: Any) -> Any:
    """`first`, with `combine` applied wherever `second` has a number in the same place."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _combined(combine, item, second.get(key)) for key, item in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [_combined(combine, *pair) for pair in zip(first, second, strict=True)]
    return combine(first, second) if isinstance(first, arb) and isinstance(second, arb) else first


def with_error(answer: Any, quantity: str, accuracy: Accuracy, doubles: bool) -> Any:
    """The answer, widened by the error that the implementation is allowed."""
    operation = quantity.partition(".")[2]
    least_size = int(operation.startswith("log") and operation not in _RELATIVE_LOGS)
    floor = accuracy.atol + (sys.float_info.min if doubles else 0)
    # The error is a share of the truth, which may be larger than the answer.
    rtol = accuracy.rtol / (1 - min(accuracy.rtol, 0.5)) + (2.0**-52 if doubles else 0)

    def widen(number: arb, _: arb) -> arb:
        if not number.is_finite():
            return number
        return number + within(abs(number).max(least_size) * rtol + floor)

    return _combined(widen, answer, answer)


def _moved(value: Any, rounding: float, side: int) -> Iterator[Any]:
    """Copies of an argument, each with one number moved to one end of its uncertainty."""
    if isinstance(value, list):
        for place, item in enumerate(value):
            for moved in _moved(item, rounding, side):
                yield [*value[:place], moved, *value[place + 1 :]]
    elif isinstance(value, arb | fmpq | float) and (number := real(value)).is_finite():
        reach = number.rad() + abs(number) * (0 if number == 1 else rounding)
        if reach > 0:
            yield exactly(number) + side * exactly(reach)


def _neighbours(
    quantity: str, arguments: dict[str, Any], doubles: bool
) -> Iterator[dict[str, Any]]:
    """The arguments as they were sent, and with each real number moved either way in turn."""
    if doubles:
        yield question(quantity, arguments, doubles)
    for name in sorted(arguments.keys() - _counts(quantity)):
        for side in (-1, 1):
            for moved in _moved(arguments[name], INPUT_ROUNDING if doubles else 0, side):
                yield arguments | {name: moved}


def _discrete_parts(value: Any) -> Any:
    """A value's counts, pieces and infinities, which cannot change gradually."""
    if isinstance(value, list):
        return [_discrete_parts(item) for item in value]
    is_real = hasattr(value, "_mpf_") and real(value).is_finite()
    return None if is_real or isinstance(value, dict) else value


def with_conditioning(answer: Any, quantity: str, arguments: dict[str, Any], doubles: bool) -> Any:
    """The answer, widened by how far the truth moves within the uncertainty of the arguments.

    The reference gives only this width, and never the value that an answer is compared with.
    """

    def truth(at: dict[str, Any]) -> Any:
        digits = _DIGITS_FOR_DOUBLES if doubles else REFERENCE_DIGITS
        return ask_reference(quantity, question(quantity, at, False), digits=digits)

    def require_in_range(number: arb, true: arb) -> arb:
        if doubles and not number.is_finite() and true.is_finite() and abs(true) > 1e308:
            raise UndecidedError(f"{quantity} is too large for a double")
        return number

    def gap(first: arb, second: arb) -> arb:
        return abs(first - second) if first.is_finite() and second.is_finite() else arb(0)

    def widen(number: arb, change: arb) -> arb:
        return number + within(change) if number.is_finite() else number

    try:
        centre = truth(arguments)
    except (InvalidError, UndecidedError):
        return answer
    for nearby in _neighbours(quantity, arguments, doubles):
        try:
            near = truth(nearby)
        except BayesrefError:  # It has moved out of range.
            continue
        if doubles and _discrete_parts(near) != _discrete_parts(centre):
            raise UndecidedError(f"rounding could change {quantity} by a whole step")
        answer = _combined(widen, answer, _combined(gap, as_balls(near), as_balls(centre)))
    return _combined(require_in_range, answer, as_balls(centre))
