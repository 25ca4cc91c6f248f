"""Grading one block of cases in a worker: ask, judge, and search where the error grows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from bayesref import catalogue
from bayesref.grading.implementation import Session
from bayesref.grading.judging.case import Case, Judgement
from bayesref.grading.questions.blocks import Block
from bayesref.grading.questions.search import STEPS, Search
from bayesref.grading.questions.source import SEARCH_SHARE, CaseSource, Unasked
from bayesref.grading.settings import Scope
from bayesref.grading.workers.job import Job
from bayesref.grading.workers.tally import Tally

_LEAST_BLOCK_TO_SEARCH: Final = 80
_CASES_BETWEEN_CLOCKS: Final = 50


class BlockResult(NamedTuple):
    stretches: list[Tally]
    """Each but the last ends with a mishap, so that a run can stop at exactly the third."""
    adapter_notes: Sequence[str]


class _Grader:
    def __init__(self, job: Job, session: Session, source: CaseSource, patience: int, samples: int):
        self._job = job
        self._session = session
        self._source = source
        self._patience = patience
        self._samples = samples
        self.stretches = [Tally(samples)]
        self.search = Search(source)

    def grade(self, planned: Iterator[Case | Unasked]) -> None:
        size = None if self._job.deadline is None else _CASES_BETWEEN_CLOCKS
        while self._may_go_on() and (batch := list(islice(planned, size))):
            name, timeout = self._source.quantity.name, self._source.scope.timeout
            args = [case.args for case in batch if isinstance(case, Case)]
            replies = iter(
                self._session.answer(name, args, timeout, self._patience) if args else ()
            )
            for case in batch:
                if isinstance(case, Unasked):
                    is_first = not self.stretches[-1].notes
                    note = f"a case was not asked: {case.error}" if is_first else ""
                    self.stretches[-1].skip(case.tier, case.outcome, note)
                    continue
                reply = next(replies)
                self._record(case, case.judge(reply, self._job.implementation.conventions))
                if reply.is_mishap:
                    self.stretches[-1].mishaps += 1
                    self.stretches.append(Tally(self._samples))
                    self._patience -= 1
                    if not self._patience:
                        return

    def _may_go_on(self) -> bool:
        return self._patience > 0 and not self._job.is_out_of_time

    def _record(self, case: Case, judgement: Judgement) -> None:
        self.stretches[-1].add(case, judgement)
        self.search.hear(case, judgement)


def grade_block(
    job: Job, name: str, scope: Scope, block: Block, patience: int, samples: int
) -> BlockResult:
    source = CaseSource(catalogue.find(name), scope, job.seed, known=job.known)
    is_searched = block.size >= _LEAST_BLOCK_TO_SEARCH and not block.rows
    per_round = int(block.size * SEARCH_SHARE / len(STEPS)) if is_searched else 0
    with job.session() as session:
        grader = _Grader(job, session, source, patience, samples)
        grader.grade(source.planned(block, block.size - per_round * len(STEPS)))
        generator = source.generator("search", block.number)
        for step in STEPS if per_round else ():
            grader.grade(grader.search.around(per_round, step, generator))
        return BlockResult(grader.stretches, session.notes)
