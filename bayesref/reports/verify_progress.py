"""Progress on standard error: a bar in a terminal, and a line for each quarter in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from bayesref.reports.terminal import console


@contextmanager
def progress_on_stderr(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to call with how many things are done, and of how many."""
    errors = console(stderr=True)
    if not errors.is_interactive:
        yield _by_quarters(errors, doing)
        return
    columns = doing, BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=errors, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _by_quarters(errors: Console, doing: str) -> Callable[[int, int], None]:
    shown: set[int] = set()

    def report(done: int, total: int) -> None:
        if (quarter := 4 * done // total) not in shown:
            shown.add(quarter)
            errors.out(f"{doing}: {100 * done // total}%")

    return report
