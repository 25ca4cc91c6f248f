"""What every task of a run is given."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from bayesref.grading.implementation import Implementation, Session
from bayesref.grading.workers.sessions import borrowed


class Job(NamedTuple):
    """What every task of a run shares."""

    run: str
    implementation: Implementation
    seed: int
    known: bool
    deadline: float | None = None
    """On the wall clock, which is the one that a cluster's machines share."""

    @property
    def is_out_of_time(self) -> bool:
        return self.deadline is not None and time.time() > self.deadline

    @contextmanager
    def session(self) -> Iterator[Session]:
        with borrowed(self.run, self.implementation) as session:
            yield session
