"""Keeping an implementation running from one task to the next, in whichever worker runs them.

An executor does not say when it is done with a worker, so an idle session closes itself.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from bayesref.grading.implementation import Implementation, Session

IDLE_SECONDS: Final = 10.0

_lock = threading.Lock()
_idle: list[tuple[tuple[str, int], Session, threading.Timer]] = []


def _take(run: str, session: Session | None = None) -> Session | None:
    # A forked worker inherits the list, and not the sessions in it.
    key = run, os.getpid()
    with _lock:
        for place, (its_key, idle, timer) in enumerate(_idle):
            if its_key == key and session in (None, idle):
                timer.cancel()
                del _idle[place]
                return idle
    return None


def _expire(run: str, session: Session) -> None:
    if _take(run, session):
        session.close()


@contextmanager
def borrowed(run: str, implementation: Implementation) -> Iterator[Session]:
    session = _take(run) or implementation.open()
    try:
        yield session
    except BaseException:
        session.close()
        raise
    timer = threading.Timer(IDLE_SECONDS, _expire, (run, session))
    timer.daemon = True
    with _lock:
        _idle.append(((run, os.getpid()), session, timer))
        timer.start()


def close_all(run: str) -> None:
    while session := _take(run):
        session.close()
