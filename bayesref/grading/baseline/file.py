"""The baseline file: faults, inputs with the digits that they had, and how much was graded.

Format 1 is all in float64. It lacks `graded`, and each entry's `mishaps`, `draws` and `components`.
Its runs asked nothing outside the support, and stopped at a quantity's third crash.
"""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Final

import msgspec

from bayesref.errors import InvalidError, quoted
from bayesref.files.atomic import replacing
from bayesref.grading.answers import for_json
from bayesref.grading.report import Failure
from bayesref.numerics.floats import FLOAT64
from bayesref.version import __version__

FORMAT: Final = 2
MAX_BYTES: Final = 2**28

_REMEDY: Final = "record it with --update-baseline"


class RecordedFault(msgspec.Struct):
    cause: str
    tier: str
    args: dict[str, Any]
    diagnosis: str

    @classmethod
    def of(cls, failure: Failure) -> "RecordedFault":
        return cls(failure.cause, failure.tier, for_json(failure.args), failure.diagnosis)


class RecordedMishap(msgspec.Struct):
    status: str
    args: dict[str, Any]


class Measured(msgspec.Struct, omit_defaults=True):
    """One case of a sampler."""

    args: dict[str, Any]
    status: str
    """`value` if it gave draws, and otherwise how it failed."""
    errors: dict[str, tuple[float, float]] = {}
    """For each statistic of the draws, the least and the most that its error can be."""
    message: str = ""


class Entry(msgspec.Struct):
    """A row of `passed` or `failed` is the values of `arguments`, and then the correct digits."""

    faults: list[RecordedFault]
    arguments: list[str] = []
    seed: int = 0
    drawn_by: str = ""
    """The version of bayesref, which with the seed fixes the cases."""
    failed: list[list[Any]] = []
    passed: list[list[Any]] = []
    mishaps: list[RecordedMishap] = []
    draws: list[Measured] = []
    components: list[list[float | None]] = []
    """For each row of `failed`, the correct digits of each number, if an answer has several."""

    @property
    def is_empty(self) -> bool:
        return not (self.faults or self.failed or self.mishaps)

    def __post_init__(self) -> None:
        for row in self.failed + self.passed:
            if len(row) != len(self.arguments) + 1 or type(row[-1]) not in (int, float):
                raise ValueError("a row must hold each argument, and then a number of digits")


class _Versioned(msgspec.Struct):
    format: int


Counts = dict[str, tuple[int, int]]
"""For each tier, how many cases were graded, and how many were withheld."""


class Graded(msgspec.Struct):
    target: str
    """What offered the quantity, since several targets may share a baseline."""
    domains: dict[str, Counts] = {}
    dtype: str = FLOAT64.name
    """Digits are comparable only within one format."""
    left_out: list[str] = []
    """The arguments by which a gradient gave no partial derivative."""


class Baseline(msgspec.Struct):
    quantities: dict[str, Entry]
    """The faulty ones."""
    graded: dict[str, Graded] = {}
    """For every quantity, sound ones too."""
    from_format_1: bool = False
    """Whether quantities that `graded` lacks may have been graded by a run of format 1."""


def key_of(args: Mapping[str, object] | Sequence[object]) -> str:
    """Equal for a case's arguments and for their values in a row."""
    return repr(for_json(list(args.values() if isinstance(args, Mapping) else args)))


def load(path: str | PathLike[str]) -> Baseline:
    path = Path(path)
    if not path.exists():
        raise InvalidError(f"there is no baseline {path}; {_REMEDY}")
    if path.stat().st_size > MAX_BYTES:
        raise InvalidError(f"{path} is past a baseline's limit of {MAX_BYTES >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) not in (1, FORMAT):
            raise InvalidError(
                f"{path} has format {quoted(version)}, and this bayesref reads up to {FORMAT}"
            )
        baseline = msgspec.json.decode(text, type=Baseline)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(
            f"{path} is not a baseline ({error}); repair it, or delete it and {_REMEDY}"
        ) from None
    baseline.from_format_1 |= version == 1
    return baseline


def _entry_text(entry: Entry) -> str:
    """One line for each fault, so that a diff shows them, and one for each long list."""
    fields = msgspec.to_builtins(entry)
    faults = ",\n".join(f"   {json.dumps(f)}" for f in fields.pop("faults"))
    rest = (f'  "{key}": {json.dumps(x, separators=(",", ":"))}' for key, x in fields.items())
    return '{\n  "faults": [\n' + faults + "\n  ],\n" + ",\n".join(rest) + "\n }"


def save(path: str | PathLike[str], baseline: Baseline) -> None:
    entries, graded = (
        sorted(baseline.quantities.items()),
        sorted(msgspec.to_builtins(baseline.graded).items()),
    )
    head = {"format": FORMAT, "bayesref": __version__, "from_format_1": baseline.from_format_1}
    with replacing(Path(path)) as stream:
        stream.write(json.dumps(head).removesuffix("}") + ', "quantities": {\n')
        stream.write(",\n".join(f" {json.dumps(name)}: {_entry_text(e)}" for name, e in entries))
        stream.write('\n}, "graded": {\n')
        stream.write(",\n".join(f" {json.dumps(name)}: {json.dumps(c)}" for name, c in graded))
        stream.write("\n}}\n")
