"""Running tasks here, in our own processes or on any executor, with results in a fixed order."""

import multiprocessing
import os
import signal
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    wait,
)
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

from bayesref.errors import InvalidError, UndecidedError

MAX_JOBS: Final = 61
"""The most that Windows allows."""

_QUEUED_PER_WORKER: Final = 2
_HELD_PER_WORKER: Final = 64


class Task(NamedTuple):
    work: Callable[[], Any]
    """Picklable, and run in a worker."""
    take: Callable[[Any], None]
    """Given the result, in the calling process."""
    group: str = ""
    """A pool of `Lanes` runs all the tasks of one group in one worker."""


class Lanes:
    """Workers that each keep to their own groups of tasks, to reuse what they have compiled."""

    def __init__(self, workers: Sequence[Executor]) -> None:
        self.workers = workers
        self._places: dict[str, int] = {}

    def of(self, group: str) -> Executor:
        return self.workers[self._places.setdefault(group, len(self._places) % len(self.workers))]


class Pool(NamedTuple):
    executor: Executor | Lanes | None = None
    workers: int = 1

    def run(self, tasks: Iterable[Task]) -> None:
        """Results are taken in the order of the tasks, which are drawn only as there is room."""
        if (executor := self.executor) is None:
            for task in tasks:
                task.take(task.work())
            return
        pending: deque[tuple[Future[Any], Task]] = deque()
        try:
            for task in tasks:
                own = executor.of(task.group) if isinstance(executor, Lanes) else executor
                pending.append((own.submit(task.work), task))
                self._wait_for_room(pending)
            while pending:
                _take_first(pending)
        except BrokenExecutor:
            raise UndecidedError("a worker process died; try again with --jobs 1") from None
        finally:
            for future, _ in pending:
                future.cancel()

    def _wait_for_room(self, pending: deque[tuple[Future[Any], Task]]) -> None:
        running = [future for future, _ in pending if not future.done()]
        # One lane's queue must not keep the others waiting.
        if len(running) >= _QUEUED_PER_WORKER * self.workers and type(self.executor) is not Lanes:
            wait(running, return_when=FIRST_COMPLETED)
        while pending and (pending[0][0].done() or len(pending) > _HELD_PER_WORKER * self.workers):
            _take_first(pending)


def _take_first(pending: deque[tuple[Future[Any], Task]]) -> None:
    result = pending[0][0].result()
    pending.popleft()[1].take(result)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _start_worker(scratch: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    tempfile.tempdir = scratch
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Processes started in this block ignore Ctrl-C too, so it gives them no traceback."""
    # A handler that was not set from Python, as in an embedding program, could not be put back.
    is_ours = signal.getsignal(signal.SIGINT) is not None
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


@contextmanager
def pool_of(jobs: int | None, executor: Executor | None, *, lanes: bool = False) -> Iterator[Pool]:
    """The caller's executor, which is left running; or else `jobs` processes, which are not."""
    if executor is not None:
        yield Pool(executor, jobs or max(usable_cores(), getattr(executor, "_max_workers", 0)))
        return
    if not jobs or jobs == 1:
        yield Pool()
        return
    if jobs > MAX_JOBS:
        raise InvalidError(f"jobs: at most {MAX_JOBS} processes can be started, not {jobs}")
    others = set(multiprocessing.active_children())
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        context = multiprocessing.get_context("spawn")
        sizes = [1] * jobs if lanes else [jobs]
        own = [ProcessPoolExecutor(size, context, _start_worker, (scratch,)) for size in sizes]
        try:
            with _ignoring_interrupts():
                for place in range(jobs):
                    own[place % len(own)].submit(int)
            yield Pool(Lanes(own) if lanes else own[0], jobs)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise
        finally:
            for each in own:
                each.shutdown(cancel_futures=True)
