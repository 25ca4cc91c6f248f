"""The `[tool.bayesref]` table of the nearest pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any, Final, NamedTuple

from bayesref.errors import InvalidError

COMMAND_LINE_KEYS: Final = ("target", "command", "baseline")
"""These stand in for what `bayesref check` would otherwise be told, and are not settings."""


class Config(NamedTuple):
    path: Path
    table: dict[str, Any]


def find_config() -> Config | None:
    folder = Path.cwd()
    paths = (parent / "pyproject.toml" for parent in (folder, *folder.parents))
    path = next((path for path in paths if path.is_file()), None)
    if path is None:
        return None
    try:
        tools = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("tool", {})
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{path} cannot be read as TOML: {error}") from None
    table = tools.get("bayesref", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise InvalidError(f"{path}: tool.bayesref must be a table")
    return Config(path, table)
