"""Failures that do not recur when their input is asked alone, and the others that they need."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Final, NamedTuple

from bayesref.grading.implementation import Arguments, Session
from bayesref.grading.judging.case import Case
from bayesref.grading.workers.job import Job

_MOST_IN_A_REPLAY: Final = 12

_WORDS: Final = {
    "batch": (
        "the answer depends on its batch: it is right when asked alone, and wrong beside other"
        " inputs"
    ),
    "earlier_calls": (
        "the answer depends on earlier calls: it is right in a new process, and wrong after other"
        " inputs, singly or in a batch"
    ),
    "unrepeatable": (
        "the answer was right when asked again, alone and in its batch, so it depends on earlier"
        " calls or on chance; if it is simulated, use --monte-carlo"
    ),
}


class Dependence(NamedTuple):
    cause: str
    batch: Sequence[Arguments] = ()
    """A few inputs that reproduce the failure, in order; none if only the whole run may."""

    @property
    def text(self) -> str:
        return _WORDS[self.cause]


class Replayer:
    """Asks cases as their replay line would: in a process that has answered nothing else."""

    def __init__(self, job: Job, session: Session, timeout: float) -> None:
        self.job = job
        self._implementation = job.implementation
        self._session = session
        self._timeout = timeout

    @contextmanager
    def _fresh(self) -> Iterator[Session]:
        if self._implementation.is_stateless:
            yield self._session
        else:
            with self._implementation.open_afresh() as session:
                yield session

    def _fails(self, session: Session, case: Case, batch: Sequence[Arguments]) -> bool:
        replies = session.answer(case.quantity.name, batch, self._timeout, 1)
        own = (reply for args, reply in zip(batch, replies, strict=False) if args is case.args)
        return any(case.judge(r).outcome == "fail" for r in own)

    def _fails_afresh(self, case: Case, batch: Sequence[Arguments]) -> bool:
        with self._fresh() as session:
            return self._fails(session, case, batch)

    def fail_alone(self, cases: Sequence[Case]) -> list[bool]:
        """The cases share one new process, unless one of them turns out to pass alone."""
        if not cases:
            return []
        with self._fresh() as session:
            found = [self._fails(session, case, [case.args]) for case in cases]
        if all(found):
            return found
        return [found[0], *(self._fails_afresh(case, [case.args]) for case in cases[1:])]

    def dependence(self, case: Case, earlier: Sequence[Arguments]) -> Dependence:
        """For a case that passes alone. `earlier` are some inputs from the start of the run."""
        batch = [case.args if args == case.args else args for args in case.batch or [case.args]]
        afresh = partial(self._fails_afresh, case)
        # The running process is tried first, since each new one is slow to start.
        running = partial(self._fails, self._session, case)
        if (
            running([case.args])
            or not running(batch)
            or not afresh(few := _halved(batch, case, running))
        ):
            failing = next(filter(afresh, (batch, [*earlier, *batch])), None)
            if failing is None:
                return Dependence("unrepeatable")
            few = _halved(failing, case, afresh)
        with self._fresh() as session:
            is_stateful = any(self._fails(session, case, [args]) for args in few)
        cause = "earlier_calls" if is_stateful else "batch"
        return Dependence(cause, few if len(few) <= _MOST_IN_A_REPLAY else ())


def _halved(
    batch: list[Arguments], case: Case, fails: Callable[[list[Arguments]], bool]
) -> list[Arguments]:
    """The batch, with its other inputs halved for as long as it still fails."""
    while len(batch) > 2:
        own = next(place for place, args in enumerate(batch) if args is case.args)
        others = [place for place in range(len(batch)) if place != own]
        halves = others[: len(others) // 2], others[len(others) // 2 :]
        shorter = ([batch[place] for place in sorted([*half, own])] for half in halves)
        if (found := next(filter(fails, shorter), None)) is None:
            break
        batch = found
    return batch
