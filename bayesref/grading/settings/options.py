"""Reading each setting from the command line, TOML or Python, with one set of messages."""

import math
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final

from bayesref.cases.draw import Range
from bayesref.cases.tiers import tier_named
from bayesref.errors import InvalidError, at_key, quoted, suggestion
from bayesref.grading.judging.truth import as_doubles
from bayesref.grading.settings.inputs import Inputs, read_inputs
from bayesref.numerics.exact import exact
from bayesref.numerics.floats import format_named

AUTOMATIC: Final = 0
"""As a number of jobs: one for each core, if there is enough work."""
MOST_CASES: Final = 10**9
MOST_JOBS: Final = 1024
MOST_SECONDS: Final = 10**7

Reader = Callable[[Any], Any]


def _double(value: object) -> float:
    return float(as_doubles(exact(value)))


def _number(expects: str, accepts: Callable[[float], bool]) -> Reader:
    def read(value: object) -> float:
        if not accepts(number := _double(value)):
            raise InvalidError(f"it must be {expects}, not {quoted(value)}")
        return number

    return read


def _whole(least: int, most: float = 2**63) -> Reader:
    def read(value: object) -> int:
        number: Any = exact(value)
        if not least <= number <= int(most) or number.q != 1:
            limits = f"from {least} to {most:,}" if most < 2**63 else f"of {least} or more"
            raise InvalidError(f"it must be a whole number {limits}, not {quoted(value)}")
        return int(number.p)

    return read


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise InvalidError(f"it must be true or false, not {quoted(value)}")
    return value


def _one_of(*words: str) -> Reader:
    def read(value: object) -> object:
        if value not in words:
            raise InvalidError(f"it must be {' or '.join(words)}, not {quoted(value)}")
        return value

    return read


def _patterns(value: object) -> tuple[str, ...]:
    patterns = value if isinstance(value, list | tuple | set) else [value]
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise InvalidError(f"it must be a name, a glob or a list of them, not {quoted(value)}")
    return tuple(map(str, patterns))


def _range(value: object) -> Range:
    if isinstance(value, range) and value.step == 1:
        value = (value.start, value.stop - 1, "whole")
    if isinstance(value, str):
        ends, _, mark = value.partition(":")
        value = [*ends.split(".."), *([mark] if mark else [])]
    if not isinstance(value, list | tuple) or len(value) < 2 or list(value[2:]) not in _MARKS:
        raise InvalidError("write it as LOW..HIGH, or as LOW..HIGH:whole for whole numbers")
    limits = Range(_double(value[0]), _double(value[1]), any(value[2:]))
    if not -math.inf < limits.low <= limits.high < math.inf:
        raise InvalidError(f"the ends of {limits} must be finite, with the lower first")
    return limits


_MARKS: Final[tuple[list[object], ...]] = ([], ["whole"], [True], [False])


def _by_argument(read: Reader) -> Reader:
    def read_all(value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise InvalidError(f"it must map arguments' names to values, not {quoted(value)}")
        return {str(name): _named(str(name), read, item) for name, item in value.items()}

    return read_all


def _shard(value: object) -> tuple[int, int]:
    parts = value.split("/") if isinstance(value, str) else value
    if not isinstance(parts, list | tuple) or len(parts) != 2:
        raise InvalidError(f"write it as INDEX/COUNT, such as 1/4, not {quoted(value)}")
    count = _whole(1)(parts[1])
    return _whole(1, count)(parts[0]), count


def _path(value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InvalidError(f"it must be a path, not {quoted(value)}")
    return Path(value)


def _inputs(value: object) -> Inputs:
    return value if isinstance(value, Inputs) else read_inputs(value)


_SECONDS: Final = _number(
    f"above 0, and at most {MOST_SECONDS:,} seconds", lambda x: 0 < x <= MOST_SECONDS
)

PER_QUANTITY: Final[dict[str, Reader]] = {
    "tier": lambda value: tier_named(str(value)),
    "cases": _whole(1, MOST_CASES),
    "timeout": _SECONDS,
    "range": _by_argument(_range),
    "fix": _by_argument(lambda value: value),
    "inputs": _inputs,
    "rtol": _number("0 or more, and below 1", lambda x: 0 <= x < 1),
    "atol": _number("finite, and 0 or more", lambda x: 0 <= x < math.inf),
    "monte_carlo": _whole(2),
    "in_support": _switch,
    "invalid": _switch,
    "fail_on": _one_of("any", "gross"),
}
PER_RUN: Final[dict[str, Reader]] = {
    "only": _patterns,
    "dtype": format_named,
    "seed": _whole(0),
    "jobs": lambda value: AUTOMATIC if value == "auto" else _whole(1, MOST_JOBS)(value),
    "time_budget": _SECONDS,
    "shard": _shard,
    "known": _switch,
    "laws": _switch,
    "memory": _path,
}


def _named(name: str, read: Reader, value: object) -> Any:
    with at_key(name):
        return read(value)


def read_options(given: Mapping[str, Any], readers: Mapping[str, Reader]) -> dict[str, Any]:
    """The checked values of the options that were given. A hyphen in a name is an underscore."""
    options = {}
    for key, value in given.items():
        name = str(key).replace("-", "_")
        if name not in readers:
            hint = "; it is for the whole run" if name in PER_RUN else suggestion(name, readers)
            raise InvalidError(f"there is no setting {quoted(key)} here{hint}")
        if value is not None:
            options[name] = _named(name, readers[name], value)
    return options
