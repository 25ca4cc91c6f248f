"""The baseline file: each faulty quantity's faults, and inputs with the digits that they had."""

import json
from os import PathLike
from pathlib import Path
from typing import Any, Final

import msgspec

from bayesref.errors import InvalidError, quoted
from bayesref.files.atomic import replacing
from bayesref.version import __version__

FORMAT: Final = 1
MAX_BYTES: Final = 2**28

_REMEDY: Final = "record it with --update-baseline"


class Fault(msgspec.Struct):
    cause: str
    tier: str
    args: dict[str, Any]
    diagnosis: str


class Entry(msgspec.Struct):
    """A row of `passed` or `failed` is the values of `arguments`, and then the correct digits."""

    faults: list[Fault]
    arguments: list[str] = []
    seed: int = 0
    drawn_by: str = ""
    """The version of bayesref, which with the seed fixes the cases."""
    failed: list[list[Any]] = []
    passed: list[list[Any]] = []

    def __post_init__(self) -> None:
        for row in self.failed + self.passed:
            if len(row) != len(self.arguments) + 1 or type(row[-1]) not in (int, float):
                raise ValueError("a row must hold each argument, and then a number of digits")


class _Versioned(msgspec.Struct):
    format: int


class _File(_Versioned):
    quantities: dict[str, Entry]


def load(path: str | PathLike[str]) -> dict[str, Entry]:
    path = Path(path)
    if not path.exists():
        raise InvalidError(f"there is no baseline {path}; {_REMEDY}")
    if path.stat().st_size > MAX_BYTES:
        raise InvalidError(f"{path} is past a baseline's limit of {MAX_BYTES >> 20} MiB")
    try:
        text = path.read_text(encoding="utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
            raise InvalidError(
                f"{path} has format {quoted(version)}, and this bayesref reads format {FORMAT}"
            )
        return msgspec.json.decode(text, type=_File).quantities
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidError(
            f"{path} is not a baseline ({error}); mend it, or delete it and {_REMEDY}"
        ) from None


def _entry_text(entry: Entry) -> str:
    """One line for each fault, so that a diff shows them, and one for each long list."""
    fields = msgspec.to_builtins(entry)
    faults = ",\n".join(f"   {json.dumps(f)}" for f in fields.pop("faults"))
    rest = (f'  "{key}": {json.dumps(x, separators=(",", ":"))}' for key, x in fields.items())
    return '{\n  "faults": [\n' + faults + "\n  ],\n" + ",\n".join(rest) + "\n }"


def save(path: str | PathLike[str], entries: dict[str, Entry]) -> None:
    texts = (f" {json.dumps(name)}: {_entry_text(entries[name])}" for name in sorted(entries))
    with replacing(Path(path)) as stream:
        stream.write(f'{{"format": {FORMAT}, "bayesref": "{__version__}", "quantities": {{\n')
        stream.write(",\n".join(texts) + "\n}}\n")
