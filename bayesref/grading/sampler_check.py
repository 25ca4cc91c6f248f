"""Handing a `SUBJECT.sample` quantity to the grader of samplers, and reporting what it finds."""

from collections import Counter
from typing import Final

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.failures.replay import replay_line, run_replay_line
from bayesref.grading.implementation import Arguments, Mishap, Session
from bayesref.grading.questions.blocks import input_rows
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.report import Failure, QuantityReport, TierReport
from bayesref.grading.samplers import SamplerFailure, grade_sampler, of_the_subject
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import MishapHistory, regions
from bayesref.grading.workers.job import Job

_SECONDS_FOR_DRAWS: Final = 120.0
"""The default time-out, since one request may run whole chains."""


class DrawsAsker:
    """Asks for draws as the graders expect: it gives a reply's value, or raises.

    A request near those that crashed or hung is turned down here, as if it were unsupported.
    """

    def __init__(self, job: Job, session: Session, name: str, scope: Scope) -> None:
        self._job = job
        self._session = session
        self._name = name
        self._timeout = scope.timeout if scope.timeout_was_set else _SECONDS_FOR_DRAWS
        self._mishaps: list[Mishap] = []
        self._answered: list[Arguments] = []
        self.statuses: list[str] = []

    def _is_risky(self, args: Arguments) -> bool:
        found = regions([mishap.args for mishap in self._mishaps], self._answered)
        is_spent = MishapHistory(tuple(self._mishaps)).spent(self._timeout) >= 1
        return is_spent or any(len(r.members) > 1 and r.holds(args) for r in found)

    def __call__(self, request: Arguments) -> object:
        args = of_the_subject(request)
        if self._job.is_out_of_time or self._is_risky(args):
            self.statuses.append("unfinished" if self._job.is_out_of_time else "abandoned")
            raise NotImplementedError
        (reply,) = self._session.answer(self._name, [request], self._timeout, 1)
        self.statuses.append(reply.status)
        if reply.is_mishap:
            self._mishaps.append(Mishap(args, reply.status))
        elif args not in self._answered[-1:]:
            self._answered.append(args)
        if reply.status == "unsupported":
            raise NotImplementedError
        if reply.status != "value":
            raise RuntimeError(reply.message)
        return reply.value


def own_inputs(
    quantity: Quantity, scope: Scope, seed: int
) -> tuple[list[Arguments] | None, list[str]]:
    """Arguments from the user's domain, the easier tiers first, and why any given row is not."""
    if not scope.has_own_domain:
        return None, []
    source = CaseSource(quantity, scope, seed)
    generator, tiers = source.generator("samplers"), scope.tiers
    rows = input_rows(quantity, scope) or [{}] * scope.cases
    found, refusals = {}, []
    for place, row in enumerate(rows):
        try:
            tier = tiers[place * len(tiers) // len(rows)].name
            args = source.at(tier, source.point(generator), row)
            quantity.formula(args)
            found[repr(of_the_subject(args))] = of_the_subject(args)
        except BayesrefError as error:
            refusals += [str(error)] if row else []
    return list(found.values()), refusals


def sampler_failure(job: Job, quantity: Quantity, scope: Scope, found: SamplerFailure) -> Failure:
    words, fixed = job.implementation.words, of_the_subject(found.args)
    if found.is_pooled:
        replay = run_replay_line(words, (quantity.name,), scope, job.seed)
    else:
        replay = replay_line(words, quantity, fixed, scope, seed=job.seed)
    tier = (scope.tier_of(quantity, fixed) or scope.tier).name
    root = f"{quantity.subject.usual.name} draws"
    return Failure(
        found.args, None, None, found.diagnosis, "draws", tier, replay, source="sampler", root=root
    )


def check_sampler(job: Job, name: str, scope: Scope, *, required: bool) -> QuantityReport | None:
    """None if it is not required, and not offered."""
    quantity = catalogue.find(name)
    tier, subject = scope.tier.name, quantity.subject.name
    inputs, refusals = own_inputs(quantity, scope, job.seed)
    with job.session() as session:
        ask = DrawsAsker(job, session, name, scope)
        outcome = grade_sampler(
            subject,
            ask,
            tier=tier,
            cases=scope.cases,
            seed=job.seed,
            inputs=inputs,
            format=scope.accuracy.format,
        )
    if not required and set(ask.statuses) <= {"unsupported", "unfinished"}:
        return None
    failures = tuple(sampler_failure(job, quantity, scope, found) for found in outcome.failures)
    passed = 0 if outcome.verdict == "inconclusive" else max(outcome.cases - len(failures), 0)
    refusals += outcome.refusals
    ungraded = Counter(s for s in ask.statuses if s in ("unsupported", "abandoned", "unfinished"))
    counts = TierReport(passed, len(failures), dict(ungraded + Counter(undefined=len(refusals))))
    notes = (*outcome.notes, *(f"a case was not asked: {why}" for why in refusals[:1]))
    return QuantityReport(
        name, {tier: counts}, failures, notes, scope.domain(), {"dtype": scope.accuracy.format.name}
    )
