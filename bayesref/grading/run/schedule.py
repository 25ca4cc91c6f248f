"""A whole check: blocks of cases, then laws, then a conclusion for each quantity."""

import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from functools import partial
from typing import Any, Final

from bayesref.grading.adapters.targets import implementation_of
from bayesref.grading.failures.conclusion import Conclusion, conclude
from bayesref.grading.implementation import Implementation
from bayesref.grading.invalid_check import InvalidResult, check_invalid
from bayesref.grading.law_check import LawResult, laws_by_subject, run_laws
from bayesref.grading.report import Failure, QuantityReport, Report
from bayesref.grading.run.memory import Memory
from bayesref.grading.run.plan import is_in_shard, own_blocks, plan
from bayesref.grading.run.quantity_run import ENOUGH_TO_PROBE, QuantityRun
from bayesref.grading.sampler_check import check_sampler
from bayesref.grading.settings import DEFAULT_CASES, Settings, settings_of, slowness
from bayesref.grading.settings.options import AUTOMATIC
from bayesref.grading.workers.asking import MishapHistory
from bayesref.grading.workers.grade_block import BlockResult, grade_block
from bayesref.grading.workers.job import Description, Job, close_sessions, describe
from bayesref.grading.workers.tally import Record
from bayesref.pool import Pool, Task, pool_of, usable_cores

Progress = Callable[[int, int], None]

_SHARE_OF_TIME_FOR_CASES: Final = 0.92
_BLOCKS_SAMPLED: Final = 8
_MOST_AUTOMATIC_JOBS: Final = 8
_MOST_CASES_FOR_ONE_JOB: Final = 3 * DEFAULT_CASES


def check(
    target: Any,
    settings: Settings | None = None,
    *,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Report:
    """Grade an implementation. `bayesref.check` describes the arguments."""
    settings = settings_of(settings, options)
    implementation = settings.in_its_format(implementation_of(target, settings.only))
    run = _Run(implementation, settings.suited_to(implementation), progress)
    try:
        run.grade(executor)
    except KeyboardInterrupt:
        run.interrupted = True
    finally:
        close_sessions(run.job.run)
    return run.report()


class _Run:
    def __init__(
        self, implementation: Implementation, settings: Settings, progress: Progress | None
    ) -> None:
        self._settings = settings
        self._progress = progress
        self._began = time.time()
        self.job = Job(
            uuid.uuid4().hex, implementation, settings.seed, settings.known, settings.only
        )
        self.interrupted = False
        self._version: str | None = None
        self._notes: set[str] = set()
        self._parts: list[QuantityRun] = []
        self._samplers: dict[str, QuantityReport | None] = {}
        self._invalid: dict[str, InvalidResult | None] = {}
        self._missing: list[QuantityReport] = []
        self._unsupported: list[str] = []
        self._done = 0
        self._turns = Counter[str]()
        """How many tasks each quantity has been given."""
        folder = settings.memory if settings.known else None
        self._memory = folder and Memory(folder, implementation.name)

    def _start(self, pool: Pool) -> None:
        pool.run([Task(partial(describe, self.job), self._take_description)])

    def _take_description(self, description: Description) -> None:
        self.job = self.job._replace(implementation=description.implementation)
        self._version, self._began = description.version, time.time()
        self._settings = self._settings.by_default_in(description.dtype)
        self._parts, self._missing, self._unsupported, notes = plan(
            self._settings, description.declared
        )
        for part in self._parts:
            part.blocks = own_blocks(self._settings, part.quantity, part.scope)
        self._notes.update(description.notes, notes)

    def _until(self, share: float) -> Job:
        """The job, with a deadline at this share of the time budget, if there is one."""
        budget = self._settings.time_budget
        return self.job._replace(deadline=budget and self._began + share * budget)

    def _jobs(self) -> int | None:
        if self._settings.jobs != AUTOMATIC:
            return self._settings.jobs
        # A sampler, or a search that only time limits, has no planned cases and is much work.
        work = sum(
            (part.planned or math.inf) * slowness(part.quantity, part.scope.accuracy)
            for part in self._parts
        )
        is_little = work <= _MOST_CASES_FOR_ONE_JOB
        return 1 if is_little else min(usable_cores(), _MOST_AUTOMATIC_JOBS)

    def grade(self, executor: Executor | None) -> None:
        # A worker is asked what is declared, unless the number of workers depends on the answer.
        if is_automatic := self._settings.jobs == AUTOMATIC:
            self._start(Pool())
        with pool_of(self._jobs(), executor, lanes=self.job.implementation.compiles) as pool:
            if not is_automatic:
                self._start(pool)
            elif pool.executor is not None:
                close_sessions(self.job.run)
            # A quantity that awaits a block's result has more tasks once the pool has drained.
            for _ in self._while_tasks_are_given():
                pool.run(self._case_tasks(self._until(_SHARE_OF_TIME_FOR_CASES)))
            pool.run(self._invalid_tasks(self._until(1.0)))
            if self._settings.laws:
                pool.run(self._law_tasks(self._until((1 + _SHARE_OF_TIME_FOR_CASES) / 2)))
            pool.run(self._conclusion_tasks(self._until(1.0)))

    def _while_tasks_are_given(self) -> Iterator[None]:
        """Rounds of a loop, up to the first in which no quantity is given a task."""
        given = -1
        while given < self._turns.total():
            given = self._turns.total()
            yield

    def _case_tasks(self, job: Job) -> Iterator[Task]:
        """The quantities take turns, so that a run that is cut short has seen them all."""
        for _ in self._while_tasks_are_given():
            for part in self._parts:
                # However long the workers take to start, a run grades something.
                timed = job if self._turns else self.job
                if timed.is_out_of_time:
                    return
                make = self._sampler_task if part.quantity.is_sampler else self._block_task
                if task := make(job if part.quantity.is_sampler else timed, part):
                    self._turns[part.quantity.name] += 1
                    yield task

    def _block_task(self, job: Job, part: QuantityRun) -> Task | None:
        if (block := part.next_block()) is None:
            return None
        name, known = part.quantity.name, part.history
        is_sampled = block.number < _BLOCKS_SAMPLED * self._settings.shard[1]
        samples = part.tally.most_samples * is_sampled
        probes = ENOUGH_TO_PROBE * (block.number == 0 and not part.required)
        work = partial(grade_block, job, name, part.worker_scope, block, known, samples, probes)
        return Task(work, partial(self._take_block, part, known), _family(name))

    def _sampler_task(self, job: Job, part: QuantityRun) -> Task | None:
        if (name := part.quantity.name) in self._turns:
            return None
        work = partial(check_sampler, job, name, part.scope, required=part.required)
        return Task(work, partial(self._samplers.__setitem__, name), _family(name))

    def _take_block(self, part: QuantityRun, known: MishapHistory, result: BlockResult) -> None:
        was_stopped, before = part.is_stopped, part.tally.total()
        part.take(known, result)
        self._notes.update(result.adapter_notes)
        if not was_stopped:
            self._done += (part.planned if part.is_stopped else part.tally.total()) - before
        if self._progress and (budget := self._settings.time_budget):
            self._progress(int(time.time() - self._began), math.ceil(budget))
        elif self._progress:
            self._progress(self._done, sum(each.planned for each in self._parts))

    def _invalid_tasks(self, job: Job) -> Iterator[Task]:
        for part in self._parts:
            name, is_sampler = part.quantity.name, part.quantity.is_sampler
            is_offered = self._samplers.get(name) if is_sampler else not part.is_unsupported
            if part.scope.invalid and is_offered and is_in_shard(self._settings, name):
                work = partial(check_invalid, job, name, part.worker_scope)
                yield Task(work, partial(self._invalid.__setitem__, name), _family(name))

    def _law_tasks(self, job: Job) -> Iterator[Task]:
        """A law draws its own inputs and takes answers as exact, which not every scope allows."""
        parts = {
            part.quantity.name: part
            for part in self._parts
            if part.tally.total("pass")
            and not (part.history.mishaps or part.scope.has_own_domain)
            and not (part.scope.accuracy.monte_carlo or part.scope.tiers[0].is_narrow)
            and not any(record.tier == "ordinary" for record in part.tally.failed())
        }

        def take(result: LawResult) -> None:
            for name, verdicts in result.verdicts.items():
                parts[name].laws |= verdicts
            for name, record in result.failures:
                parts[name].tally.add_failure(record)

        scopes = {name: part.scope for name, part in parts.items()}
        for subject, names in laws_by_subject(parts).items() if parts else ():
            if not job.is_out_of_time:
                yield Task(partial(run_laws, job, subject, names, scopes), take, _family(subject))

    def _conclusion_tasks(self, job: Job) -> Iterator[Task]:
        for part in self._parts:
            is_recalled = self._memory and not part.scope.inputs and part.tally.total("pass")
            earlier = self._memory.recall(part.quantity) if self._memory and is_recalled else []
            if part.tally.failures or part.tally.suspects or earlier:
                name, scope = part.quantity.name, part.worker_scope
                work = partial(conclude, job, name, scope, part.tally.evidence(), earlier)
                yield Task(work, partial(_take_conclusion, part), _family(name))

    def _quantity_report(self, part: QuantityRun) -> QuantityReport | None:
        name = part.quantity.name
        if part.quantity.is_sampler:
            unreached = QuantityReport(name, notes=("it was not reached",), required=part.required)
            return self._samplers.get(name, unreached)
        if part.is_unsupported:
            return None
        if part.failures is None and part.tally.failures:
            words = self.job.implementation.words
            part.failures = Conclusion(part.quantity, part.scope, words).failures(part.tally)
        return part.report()

    def _remember(self, reports: list[QuantityReport]) -> None:
        if not self._memory:
            return
        inputs = {r.name: [f.args for f in r.failures if f.source != "sampler"] for r in reports}
        try:
            self._memory.keep(inputs)
        except OSError as error:
            self._notes.add(f"the failures could not be kept for the next run: {error}")

    def report(self) -> Report:
        made = {part.quantity.name: self._quantity_report(part) for part in self._parts}
        reports = [*(report for report in made.values() if report), *self._missing]
        self._remember(reports)
        reports = [
            invalid.added_to(report) if (invalid := self._invalid.get(report.name)) else report
            for report in reports
        ]
        if self._settings.shard[1] > 1:
            self._notes.add("this is shard {} of {}".format(*self._settings.shard))
        return Report(
            self.job.implementation.name,
            self._settings.seed,
            {report.name: report for report in reports},
            tuple(sorted([*self._unsupported, *(name for name in made if not made[name])])),
            tuple(sorted(self._notes)),
            self.interrupted,
            self._version,
        )


def _family(name: str) -> str:
    """Of a quantity or a parameterisation."""
    return name.partition(".")[0].partition("@")[0]


def _take_conclusion(part: QuantityRun, result: tuple[list[Failure], list[Record]]) -> None:
    part.failures, uncounted = result
    for record in uncounted:
        part.tally.add_failure(record)
