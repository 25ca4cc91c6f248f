"""Handing a `SUBJECT.sample` quantity to the grader of samplers, and reporting what it finds."""

from contextlib import suppress
from typing import Any, Final

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.failures.replay import replay_line
from bayesref.grading.implementation import MOST_MISHAPS, Arguments
from bayesref.grading.questions.blocks import input_rows
from bayesref.grading.questions.source import CaseSource
from bayesref.grading.report import Failure, QuantityReport, TierReport
from bayesref.grading.settings import Scope
from bayesref.grading.workers.job import Job

_SECONDS_FOR_DRAWS: Final = 120.0
"""The default time-out, since one request may run whole chains."""


def _own_inputs(quantity: Quantity, scope: Scope, seed: int) -> list[Arguments]:
    """Arguments from the user's domain. The easier tiers come first."""
    source = CaseSource(quantity, scope, seed)
    generator, tiers = source.generator("samplers"), scope.tiers
    rows = input_rows(quantity, scope) or [{}] * scope.cases
    found = {}
    for place, row in enumerate(rows):
        with suppress(BayesrefError):
            tier = tiers[place * len(tiers) // len(rows)].name
            args = source.at(tier, source.point(generator), row)
            quantity.formula(args)
            found[repr(_of_the_subject(args))] = args
    return list(found.values())


def _of_the_subject(args: Arguments) -> Arguments:
    return {name: value for name, value in args.items() if name not in ("size", "chains", "seed")}


def check_sampler(job: Job, name: str, scope: Scope, *, required: bool) -> QuantityReport | None:
    """None if it is not required, and not offered."""
    from bayesref.grading.samplers import grade_sampler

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
    inputs = _own_inputs(quantity, scope, job.seed) if scope.has_own_domain else None
    outcome = grade_sampler(
        subject, ask, tier=tier, cases=scope.cases, seed=job.seed, inputs=inputs
    )
    if not required and set(statuses) <= {"unsupported"}:
        return None

    def reported(args: Arguments, diagnosis: str) -> Failure:
        words, fixed = job.implementation.words, _of_the_subject(args)
        replay = replay_line(words, quantity, fixed, scope, seed=job.seed)
        return Failure(args, None, None, diagnosis, "draws", tier, replay, source="sampler")

    failures = tuple(reported(failure.args, failure.diagnosis) for failure in outcome.failures)
    passed = 0 if outcome.verdict == "inconclusive" else max(outcome.cases - len(failures), 0)
    unsupported = statuses.count("unsupported")
    counts = TierReport(passed, len(failures), {"unsupported": unsupported} if unsupported else {})
    return QuantityReport(name, {tier: counts}, failures, outcome.notes, scope.domain())
