"""Progress on standard error: a bar or a spinner on a terminal, and a few lines in a log.

Only a terminal pays for importing Rich, which takes about as long as most values.
"""

import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from bayesref.text import printable

if TYPE_CHECKING:
    from rich.console import Console

Advance = Callable[[int, int], None]
"""Called with how many things are done, and of how many."""
_Item = TypeVar("_Item")


@dataclass
class _Watcher:
    show: Callable[[str], None]
    step: str = ""


_watcher: ContextVar[_Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(show: Callable[[str], None]) -> Iterator[None]:
    """Tell `show` of each job that is announced. Nothing within draws its own progress."""
    token = _watcher.set(_Watcher(show))
    try:
        yield
    finally:
        _watcher.reset(token)


def announce(job: str) -> None:
    """Say that a job begins, within the current one of any `steps`."""
    if watcher := _watcher.get():
        watcher.show(", ".join(filter(None, (watcher.step, job))))


def steps(items: Collection[_Item], noun: str) -> Iterator[_Item]:
    """The items, each announced as in "prior 3 of 13"."""
    if not (watcher := _watcher.get()) or len(items) < 2:
        yield from items
        return
    outer = watcher.step
    for number, item in enumerate(items, 1):
        watcher.step = f"{noun} {number:,} of {len(items):,}"
        announce("")
        yield item
    watcher.step = outer


def _free_terminal() -> "Console | None":
    """The terminal, unless a caller or a parent process reports the progress."""
    if _watcher.get() or not (sys.stderr and sys.stderr.isatty()):
        return None
    from multiprocessing import parent_process

    from rich.console import Console

    console = Console(stderr=True)
    return console if console.is_interactive and not parent_process() else None


@contextmanager
def spinner() -> Iterator[None]:
    """On a terminal, show which step and which integral are under way."""
    if not (console := _free_terminal()):
        yield
        return
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    dots = Spinner("dots", "Working")
    with (
        Live(dots, console=console, refresh_per_second=10, transient=True, redirect_stdout=False),
        watched(lambda job: dots.update(text=Text(f"Working: {printable(job)}"))),
    ):
        yield


@contextmanager
def _bar(console: "Console", doing: str) -> Iterator[Advance]:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = doing, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def progress_on_a_terminal(doing: str, own: Advance | None = None) -> Iterator[Advance]:
    """For Python's entries: the caller's `own` function, or else a bar if there is a terminal."""
    console = None if own else _free_terminal()
    shown = _bar(console, doing) if console else nullcontext(own or _ignore)
    no_inner_spinner = nullcontext() if _watcher.get() else watched(_ignore)
    with shown as advance, no_inner_spinner:
        yield advance


def progress_on_stderr(doing: str) -> AbstractContextManager[Advance]:
    """For commands: a bar on a terminal, and a line for each quarter in a log."""
    shown: set[int] = set()

    def by_quarters(done: int, total: int) -> None:
        if (quarter := 4 * done // total) not in shown:
            shown.add(quarter)
            print(f"{doing}: {100 * done // total}%", file=sys.stderr, flush=True)

    return progress_on_a_terminal(doing, None if _free_terminal() else by_quarters)


def _ignore(*progress: object) -> None:
    pass
