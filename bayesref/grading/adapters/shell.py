"""Words as one line that this system's shell splits into the same words."""

import re
import shlex
import sys
from collections.abc import Iterable


def _for_windows(word: str) -> str:
    """cmd.exe knows only double quotes, and takes no notice of a backslash before one."""
    if re.fullmatch(r"[\w+=:./\\-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def command_line(words: Iterable[str]) -> str:
    return " ".join(map(_for_windows if sys.platform == "win32" else shlex.quote, words))
