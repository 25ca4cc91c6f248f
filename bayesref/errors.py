"""Every error that bayesref raises on purpose. Each message is one line that names the cause."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import ClassVar


class BayesrefError(Exception):
    """The base of the three kinds of refusal."""

    kind: ClassVar[str]


class InvalidError(BayesrefError, ValueError):
    """The input is malformed, out of range or past a stated limit."""

    kind = "invalid"


class UndefinedError(BayesrefError, ValueError):
    """The question has no answer, such as the evidence of an improper prior."""

    kind = "undefined"


class UndecidedError(BayesrefError, ArithmeticError):
    """The digits could not be established within the limits."""

    kind = "undecided"


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Begin the message of any mistake with the key that it belongs to."""
    try:
        yield
    except BayesrefError as error:
        raise (UndecidedError if error.kind == "undecided" else InvalidError)(
            f"{key}: {error}"
        ) from None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The tail of a message: "; did you mean …?" if a choice is close to `word`, else nothing."""
    import difflib

    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word[:200].lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""


def listed(names: Iterable[str], most: int = 8) -> str:
    """Names for a message, cut short."""
    whole = list(names)
    return ", ".join(whole[:most]) + f" and {len(whole) - most:,} more" * (len(whole) > most)


def quoted(value: object, width: int = 60) -> str:
    """A user's value as it goes into a message: escaped, on one line, and cut short."""
    if isinstance(value, int) and value.bit_length() > 4 * width:
        return f"an integer of {value.bit_length()} bits"
    text = repr(value).replace("\n", " ")
    return text if len(text) <= width else text[: width - 1] + "…"
