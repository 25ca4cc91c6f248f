"""The console that every command prints to, and how verdicts and tables look on it."""

import errno
from collections.abc import Sequence
from math import inf
from typing import Final

from rich.cells import cell_len
from rich.console import Console

VERDICT_STYLES: Final = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
GAP: Final = "  "
"""Between the columns of a table."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        # Rich would exit with 1, which for us means that a fault was found.
        raise BrokenPipeError(errno.EPIPE, "the output was closed")


def console(*, stderr: bool = False) -> Console:
    """A console that reads no markup in strings. Pass foreign text through `printable` first."""
    made = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if made.width < 1:  # Some CI systems set COLUMNS=0, and then Rich prints nothing.
        made.width = 80
    return made


def room_on(console: Console) -> float:
    """How wide a table may be. A file or a pipe takes any width."""
    return console.width if console.is_terminal else inf


def column_widths(rows: Sequence[Sequence[str]]) -> list[int]:
    """In terminal cells, of which a Chinese character takes two."""
    return [max(map(cell_len, column)) for column in zip(*rows, strict=True)]


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> list[list[str]]:
    """Cells padded to their column's width: the first `left` to the left, the rest to the right.

    Rich's own tables cut or fold a number to fit the screen, and are slow for thousands of rows.
    """
    widths = column_widths(rows)

    def padded(column: int, cell: str) -> str:
        space = " " * (widths[column] - cell_len(cell))
        return cell + space if column < left else space + cell

    return [[padded(column, cell) for column, cell in enumerate(row)] for row in rows]


def ruled(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table of labelled figures, with a rule under its first row."""
    heading, *lines = (GAP.join(row) for row in aligned(rows))
    return [heading, "─" * cell_len(heading), *lines]
