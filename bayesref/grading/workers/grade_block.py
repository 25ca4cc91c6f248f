"""Grading one block of cases in a worker: ask, judge, and search where the error grows."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Final, NamedTuple

from bayesref import catalogue
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.case import OUTSIDE, Case, Judgement
from bayesref.grading.questions.blocks import Block
from bayesref.grading.questions.search import STEPS, Search
from bayesref.grading.questions.source import CaseSource, Unasked, searched
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import CautiousAsker, MishapHistory
from bayesref.grading.workers.job import Job
from bayesref.grading.workers.tally import Tally

_CASES_BETWEEN_CLOCKS: Final = 50


class BlockResult(NamedTuple):
    tally: Tally
    history: MishapHistory
    adapter_notes: Sequence[str]


def judged(asker: CautiousAsker, cases: Sequence[Case]) -> Iterator[tuple[Case, Judgement]]:
    """Each case with its judgement. It is also told the `batch` in which it was asked."""
    inside: list[Arguments] = []
    outside: list[Arguments] = []
    for case, reply in zip(cases, asker.replies(cases), strict=True):
        if reply is None:
            yield case, Judgement("refused" if case.source == OUTSIDE else "abandoned")
            continue
        case.batch = batch = outside if case.source == OUTSIDE else inside
        if not reply.is_mishap:
            batch.append(case.args)
        yield case, case.judge(reply)


def _grade(
    job: Job, asker: CautiousAsker, planned: Iterator[Case | Unasked], tally: Tally, search: Search
) -> None:
    size = None if job.deadline is None else _CASES_BETWEEN_CLOCKS
    while not job.is_out_of_time and (batch := list(islice(planned, size))):
        for unasked in (case for case in batch if isinstance(case, Unasked)):
            note = "" if tally.notes else f"a case was not asked: {unasked.error}"
            tally.skip(unasked.tier, unasked.outcome, note)
        for case, judgement in judged(asker, [c for c in batch if isinstance(c, Case)]):
            tally.add(case, judgement)
            search.observe(case, judgement)


def grade_block(
    job: Job,
    name: str,
    scope: Scope,
    block: Block,
    known: MishapHistory,
    samples: int,
    probes: int = 0,
) -> BlockResult:
    """If the first `probes` cases are all unsupported, the rest are not worth drawing."""
    source = CaseSource(catalogue.find(name), scope, job.seed, known=job.known)
    per_round = searched(block) // len(STEPS)
    tally, search = Tally(samples), Search(source)
    with job.session() as session:
        asker = CautiousAsker(session, name, scope.timeout, known)
        planned = source.planned(block, as_run=True)
        _grade(job, asker, islice(planned, probes), tally, search)
        if probes and tally.total("unsupported") == probes:
            return BlockResult(tally, asker.history, session.notes)
        _grade(job, asker, planned, tally, search)
        generator = source.generator("search", block.number)
        for step in STEPS if per_round else ():
            _grade(job, asker, search.around(per_round, step, generator), tally, search)
        return BlockResult(tally, asker.history, session.notes)
