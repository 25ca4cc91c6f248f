"""The console that every command prints to."""

import errno

from rich.console import Console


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
