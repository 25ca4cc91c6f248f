"""Reading JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from bayesref.errors import InvalidError
from bayesref.files.opening import open_text, opening, plain_name

MAX_LINE: Final = 2**24

_SUFFIXES: Final = (".json", ".jsonl", ".ndjson")
_REMEDY: Final = "write one object on each line"


def is_json_lines(path: Path) -> bool:
    """Whether to read it as JSON Lines and not as a table: by its suffix, or else its start."""
    if plain_name(path).suffix.lower() in _SUFFIXES:
        return True
    if not (start := opening(path)):
        # A pipe cannot be looked into first. A missing or empty file gets the reader's message.
        return path.suffix == ""
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")


def read_objects(path: Path) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object, with the start of a message about it, such as "answers.jsonl, line 7"."""
    with open_text(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE), ""), 1):
            if line.strip():
                where = f"{path}, line {number}"
                yield _object(line, where), where


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("a key is given twice")
    return document


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).decode


def _object(line: str, where: str) -> dict[str, Any]:
    if len(line) == MAX_LINE:
        raise InvalidError(f"{where} is past the limit of {MAX_LINE:,} characters")
    try:
        document = _decode(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error)
        raise InvalidError(f"{where} is not a JSON object ({cause}); {_REMEDY}") from None
    if type(document) is not dict:
        raise InvalidError(f"{where} is not a JSON object; {_REMEDY}")
    return document
