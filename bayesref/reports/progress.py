"""Progress on standard error: a bar or a spinner in a terminal, and a few lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from rich.text import Text

from bayesref.posterior.progress import watched
from bayesref.reports.terminal import console
from bayesref.reports.text import printable

Advance = Callable[[int, int], None]
"""Called with how many things are done, and of how many."""


@contextmanager
def progress_on_stderr(doing: str) -> Iterator[Advance]:
    """A bar on a terminal, and a line for each quarter in a log."""
    errors = console(stderr=True)
    if not errors.is_interactive:
        yield _by_quarters(errors, doing)
        return
    columns = doing, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def progress_on_a_terminal(doing: str, own: Advance | None = None) -> Iterator[Advance]:
    """For Python's entries: the caller's `own` function, or else a bar if there is a terminal."""
    is_shown = own is None and console(stderr=True).is_interactive
    with progress_on_stderr(doing) if is_shown else nullcontext(own or _ignore) as progress:
        yield progress


def _ignore(done: int, total: int) -> None:
    pass


@contextmanager
def spinner() -> Iterator[None]:
    """On a terminal, show which step and which integral are under way."""
    if not (errors := console(stderr=True)).is_interactive:
        yield
        return
    with (
        errors.status("Working") as status,
        watched(lambda job: status.update(Text(f"Working: {printable(job)}"))),
    ):
        yield


def _by_quarters(errors: Console, doing: str) -> Advance:
    shown: set[int] = set()

    def report(done: int, total: int) -> None:
        if (quarter := 4 * done // total) not in shown:
            shown.add(quarter)
            errors.out(f"{doing}: {100 * done // total}%")

    return report
