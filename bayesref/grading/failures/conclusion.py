"""From one quantity's tally to its failures: regrade, group, shrink and put into words."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, Final, NamedTuple

from bayesref import catalogue
from bayesref.cases.tiers import TIERS
from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError, InvalidError
from bayesref.grading.answers import aligned, leaves, shaped_like
from bayesref.grading.diagnosis import Answered
from bayesref.grading.failures.dependence import Replayer
from bayesref.grading.failures.grouping import Group, group
from bayesref.grading.failures.replay import batch_replay_line, replay_line, run_replay_line
from bayesref.grading.failures.shrink import length, shrink
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.case import GIVEN, Case, Judgement
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.report import Failure, WorstCase
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import Asker
from bayesref.grading.workers.job import Job
from bayesref.grading.workers.tally import Record, Tally

MOST_FAILURES: Final = 12
"""For one quantity."""

_REPEATS: Final = 64
"""Fresh answers that are averaged to test a simulation for bias."""
_ALLOWANCE_FOR_A_MEAN: Final = _REPEATS**-0.5 + 0.04
"""Of one answer's allowance. The spare is for the small bias that a right estimate may have."""
_MUCH_WORSE: Final = 3.0
"""The worst input is shown too if its error is so many times that of the simplest."""
_BROADLY_WRONG: Final = 0.1
"""Past this share of ordinary cases failing, the known hard cases are not listed apart."""
_MOST_COSTLY_EXAMINED: Final = 4
_TIER_ORDER: Final = [GIVEN, *TIERS]


class _Example(NamedTuple):
    """The failure that is shown for a group."""

    group: Group
    found: Answered
    shown: Answered
    """As it is once shrunk."""
    members: int
    worst: Answered


class Conclusion:
    """Without an `asker`, failures are diagnosed as they stand.

    With a `replayer`, each is asked again as its replay line would ask it.
    """

    def __init__(
        self,
        quantity: Quantity,
        scope: Scope,
        words: Sequence[str],
        asker: Asker | None = None,
        replayer: Replayer | None = None,
    ) -> None:
        self.quantity = quantity
        self.scope = scope
        self._words = words
        self._asker = asker
        self._replayer = replayer
        self._source = CaseSource(quantity, scope, seed=0)

    def _answered(self, records: Sequence[Record]) -> list[Answered]:
        if self.quantity.is_costly:
            gross_first = sorted(records, key=lambda record: not record.judgement.is_gross)
            records = gross_first[:_MOST_COSTLY_EXAMINED]
        accuracy = self.scope.accuracy
        return [Answered(r.case(self.quantity, accuracy), r.judgement) for r in records]

    def failures(self, tally: Tally) -> list[Failure]:
        records = sorted(tally.failed(), key=lambda record: _TIER_ORDER.index(record.tier))
        if not records:
            return []
        groups = group(self._answered(records), self._answered(tally.passes), self._asker)
        groups.sort(key=lambda one: not any(j.is_gross for _, j in one.members))
        ordinary = tally.tiers.get("ordinary")
        counts = ordinary.outcomes if ordinary else None
        is_broad = bool(counts and counts["fail"] > _BROADLY_WRONG * counts.total())
        examples = [e for one in groups[:MOST_FAILURES] for e in self._of_group(one, is_broad)]
        failures: dict[str, Failure] = {}
        for failure in self._replayable(examples, [record.args for record in tally.passes]):
            # Two groups that shrink to one input were of one cause.
            same = failures.get(failure.replay)
            merged = replace(same, count=same.count + failure.count) if same else failure
            failures[failure.replay] = merged
        return sorted(failures.values(), key=lambda failure: failure.severity != "gross")

    def _of_group(self, one: Group, is_broad: bool) -> Iterator[_Example]:
        """Its simplest failure. Known cases are also listed, unless nearly anything would fail."""
        known = [m for m in one.members if m.case.source == "known" and not is_broad]
        others = [m for m in one.members if not any(m is case for case in known)]
        for alike in _parts(one, others):
            first = min(alike, key=_preference)
            worst = max(alike, key=lambda member: member.judgement.error)
            yield _Example(one, first, self._shrunk(one, first), len(alike), worst)
        yield from (_Example(one, answered, answered, 1, answered) for answered in known)

    def _replayable(self, examples: list[_Example], earlier: list[Arguments]) -> Iterator[Failure]:
        """The examples that fail alone, and then one failure for all that do not."""
        replayer, dependent = self._replayer, []
        # A simulated answer fails by luck, and a hang is too costly to repeat.
        tried = [
            e for e in examples if not (_is_stuck(e.shown.judgement) or e.shown.case.is_simulated)
        ]
        try:
            recur = replayer.fail_alone([e.shown.case for e in tried]) if replayer else []
        except InvalidError:
            recur = []  # Only one copy of the program can run at a time.
        lost = [example for example, recurs in zip(tried, recur, strict=False) if not recurs]
        for example in examples:
            found, shown = example.found, example.shown
            if not (replayer and any(example is other for other in lost)):
                yield self._failure(example, shown)
            elif shown is not found and replayer.fail_alone([found.case]) == [True]:
                yield self._failure(example, found)
            else:
                dependent.append(example)
        if replayer and dependent:
            yield self._dependent(replayer, dependent, earlier)

    def _dependent(
        self, replayer: Replayer, examples: list[_Example], earlier: list[Arguments]
    ) -> Failure:
        found = min((example.found for example in examples), key=_preference)
        dependence, job = replayer.dependence(found.case, earlier), replayer.job
        if dependence.batch:
            line = batch_replay_line(self._words, self.quantity, dependence.batch, self.scope)
        else:
            only = job.only if dependence.cause == "unrepeatable" else (self.quantity.name,)
            line = run_replay_line(self._words, only, self.scope, job.seed, known=job.known)
        count = sum(example.members for example in examples)
        failure = self.failure(found, dependence.cause, dependence.text, count)
        root = f"{self.quantity.subject.usual.name} {dependence.cause} {self.quantity.operation}"
        return replace(failure, replay=line, root=root)

    def _shrunk(self, one: Group, first: Answered) -> Answered:
        if self._asker is None or _is_stuck(first.judgement) or first.case.tier == GIVEN:
            return first
        return shrink(self._source, self._asker, first, partial(one.admits, first))

    def _failure(self, example: _Example, shown: Answered) -> Failure:
        one, (case, judgement) = example.group, example.worst
        diagnosis = one.describe(shown) + _provenance(shown.case)
        failure = self.failure(shown, one.cause, diagnosis, example.members)
        worst = None
        if judgement.error > _MUCH_WORSE * shown.judgement.error and shown.judgement.digits:
            replay = replay_line(self._words, case.quantity, case.args, self.scope)
            digits = _digits(example.worst)
            worst = WorstCase(case.args, judgement.got, _expected(case), digits, case.tier, replay)
        return replace(failure, worst=worst, root=one.root(shown))

    def failure(self, shown: Answered, cause: str, diagnosis: str, count: int = 1) -> Failure:
        case, judgement = shown
        expected, accepted = _expected(case), None
        with suppress(BayesrefError):
            if not case.quantity.is_costly:
                accepted = case.accepted()
        replay = replay_line(self._words, case.quantity, case.args, self.scope)
        digits = _digits(shown)
        return Failure(
            case.args,
            judgement.got,
            expected,
            diagnosis,
            cause,
            case.tier,
            replay,
            count,
            digits,
            accepted,
            case.source,
            severity="gross" if judgement.is_gross else "inexact",
        )


def _digits(answered: Answered) -> float:
    """To one place, but never rounded up to where a gross failure would not be one."""
    case, judgement = answered
    most = -math.log10(case.accuracy.gross_error) - 0.1 if judgement.is_gross else math.inf
    return round(min(judgement.digits, most), 1)


def _expected(case: Case) -> Any:
    try:
        return case.expected()
    except BayesrefError:
        return case.truth


def _is_stuck(judgement: Judgement) -> bool:
    """Whether asking again could cost a whole time-out."""
    return judgement.symptom in ("timeout", "adapter")


def _preference(answered: Answered) -> tuple[int, ...]:
    """A gross failure, on the support, in the easiest tier, the plainest, and then the shortest."""
    case, judgement = answered
    size = sum(length(value, case.accuracy.format)[0] for value in case.args.values())
    tier = _TIER_ORDER.index(case.tier)
    return not judgement.is_gross, bool(case.off_support), tier, int(judgement.digits), size


def _parts(one: Group, members: list[Answered]) -> list[list[Answered]]:
    """Slight errors stand apart from gross ones if they reach an easier tier, and have no name."""
    gross = [member for member in members if member.judgement.is_gross]
    slight = [member for member in members if not member.judgement.is_gross]
    if gross and slight and not (one.finding or one.off_support):
        easiest = [min(_preference(member)[1:3] for member in part) for part in (gross, slight)]
        if easiest[1] < easiest[0]:
            return [gross, slight]
    return [members] if members else []


def _provenance(case: Case) -> str:
    if case.source == "law":
        return f" (it breaks the law {case.kind})"
    if case.source == "earlier":
        return " (it failed in an earlier run too)"
    return f" (at {case.kind})" if case.source == GIVEN and case.kind else ""


def _biased(case: Case, asker: Asker) -> Answered | None:
    """The mean of many fresh answers, if it is further from the truth than chance allows."""
    replies = asker.replies([case] * 3)
    if len({repr(reply.value) for reply in replies}) < 2:
        return None  # With a fixed seed there is nothing to average.
    judged = asker.judgements([case] * _REPEATS)
    if len(judged) < _REPEATS or any(judgement.outcome != "pass" for judgement in judged):
        return next((Answered(case, j) for j in judged if j.outcome == "fail"), None)
    answers = [tuple(aligned(judgement.got, case.truth)) for judgement in judged]
    if len(set(answers)) < _REPEATS / 2:
        return None
    if allowances := [judgement.allowance for judgement in judged if judgement.allowance]:
        # The first answer was picked for its strain, so its own stated error is apt to be low.
        case = case.with_allowance(tuple(map(fmean, zip(*allowances, strict=True))))
    mean = shaped_like(case.truth, map(fmean, zip(*answers, strict=True)))
    if case.strain(mean) <= _ALLOWANCE_FOR_A_MEAN:
        return None
    pairs = zip(leaves(mean), leaves(case.truth), strict=True)
    rtol, atol, *_ = case.accuracy
    spans = zip(pairs, case.simulated or (), strict=True)
    if all(
        abs(x - t)
        <= _ALLOWANCE_FOR_A_MEAN * (high - low) / 2
        + rtol * abs(t)
        + atol
        + 45 * case.accuracy.format.ulp(t)
        for (x, t), (low, high) in spans
    ):
        return None
    error = case.judge(replies[0]._replace(value=mean)).error
    is_gross = error > case.accuracy.gross_error
    judgement = Judgement("fail", error, mean, "biased", is_gross=is_gross)
    return Answered(case, judgement._replace(allowance=case.allowance))


def conclude(
    job: Job, name: str, scope: Scope, tally: Tally, earlier: Sequence[Arguments]
) -> tuple[list[Failure], list[Record]]:
    """A quantity's failures, and the records of those that its tally does not yet count."""
    quantity = catalogue.find(name)
    with job.session() as session:
        asker = Asker(job, session, scope.timeout)
        has_hung = any(_is_stuck(record.judgement) for record in tally.failed())
        conclusion = Conclusion(
            quantity,
            scope,
            job.implementation.words,
            None if has_hung else asker,
            Replayer(job, session, scope.timeout),
        )
        if failures := conclusion.failures(tally):
            return failures, []
        # Earlier failures are asked only now, so that they never change a report that has its own.
        source, later = CaseSource(quantity, scope, job.seed), Tally(passes=tally.passes)
        cases = [case for args in earlier if (case := source.within_scope(args, "earlier"))]
        for case, judgement in zip(cases, asker.judgements(cases), strict=False):
            if judgement.outcome == "fail":
                later.add_failure(Record.of(case, judgement))
        if later.failures:
            return conclusion.failures(later), later.failed()
        for _, record in tally.suspects:
            if biased := _biased(record.case(quantity, scope.accuracy), asker):
                text = (
                    f"biased: the mean of {_REPEATS} fresh answers is further from the truth than"
                    f" chance allows in {scope.accuracy.monte_carlo:,} draws each"
                )
                return [conclusion.failure(biased, "biased", text)], [Record.of(*biased)]
    return [], []
