"""Handing a `SUBJECT.sample` quantity to the grader of samplers, and reporting what it finds."""

from collections import Counter
from typing import Any, Final

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.failures.replay import replay_line
from bayesref.grading.implementation import MOST_MISHAPS, Arguments
from bayesref.grading.questions.blocks import input_rows
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.report import Failure, QuantityReport, TierReport
from bayesref.grading.samplers import grade_sampler, of_the_subject
from bayesref.grading.settings import Scope
from bayesref.grading.workers.job import Job

_SECONDS_FOR_DRAWS: Final = 120.0
"""The default time-out, since one request may run whole chains."""


def _own_inputs(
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
            found[repr(of_the_subject(args))] = args
        except BayesrefError as error:
            refusals += [str(error)] if row else []
    return list(found.values()), refusals


def check_sampler(job: Job, name: str, scope: Scope, *, required: bool) -> QuantityReport | None:
    """None if it is not required, and not offered."""
    quantity = catalogue.find(name)
    statuses: list[str] = []
    mishaps = 0
    timeout = scope.timeout if scope.timeout_was_set else _SECONDS_FOR_DRAWS

    def ask(args: Arguments) -> Any:
        nonlocal mishaps
        if mishaps >= MOST_MISHAPS or job.is_out_of_time:
            raise NotImplementedError
        with job.session() as session:
            (reply,) = session.answer(name, [args], timeout, 1)
        statuses.append(reply.status)
        mishaps += reply.is_mishap
        if reply.status == "unsupported":
            raise NotImplementedError
        if reply.status != "value":
            raise RuntimeError(reply.message)
        return reply.value

    tier, subject = scope.tier.name, quantity.subject.name
    inputs, refusals = _own_inputs(quantity, scope, job.seed)
    outcome = grade_sampler(
        subject, ask, tier=tier, cases=scope.cases, seed=job.seed, inputs=inputs
    )
    if not required and set(statuses) <= {"unsupported"}:
        return None

    def reported(args: Arguments, diagnosis: str) -> Failure:
        words, fixed = job.implementation.words, of_the_subject(args)
        replay = replay_line(words, quantity, fixed, scope, seed=job.seed)
        return Failure(args, None, None, diagnosis, "draws", tier, replay, source="sampler")

    failures = tuple(reported(failure.args, failure.diagnosis) for failure in outcome.failures)
    passed = 0 if outcome.verdict == "inconclusive" else max(outcome.cases - len(failures), 0)
    refusals += outcome.refusals
    ungraded = Counter(unsupported=statuses.count("unsupported"), undefined=len(refusals))
    counts = TierReport(passed, len(failures), dict(+ungraded))
    notes = (*outcome.notes, *(f"a case was not asked: {why}" for why in refusals[:1]))
    return QuantityReport(name, {tier: counts}, failures, notes, scope.domain())
