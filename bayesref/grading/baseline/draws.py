"""A sampler's entry: how wrong its draws were at each case, and whether they are more wrong now."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Final

from bayesref.catalogue import Quantity
from bayesref.errors import BayesrefError
from bayesref.grading.answers import for_json
from bayesref.grading.baseline.answers import Changes
from bayesref.grading.baseline.coverage import lost_inputs
from bayesref.grading.baseline.file import Entry, Measured, RecordedFault, key_of
from bayesref.grading.implementation import MISHAPS, Arguments, Session
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.report import Failure, QuantityReport
from bayesref.grading.sampler_check import DrawsAsker, own_inputs, sampler_failure
from bayesref.grading.samplers import (
    SamplerFailure,
    grade_sampler,
    measure_sampler,
    of_the_subject,
    sampler_inputs,
)
from bayesref.grading.settings import Scope, sampler_cases
from bayesref.grading.workers.asking import regions
from bayesref.grading.workers.job import Job

_REMEDY: Final = "record that with --update-baseline"
_MOST_SHOWN: Final = 3
_FAR_WORSE: Final = 2.0
"""An unrecorded case may be this many times as wrong as the worst recorded one."""

_MEDIAN: Final = "the median, in sds"
_BIAS_IN_FORMAT_1: Final = re.compile(r"the mean is too (?:high|low) by ([0-9.]+(?:e[-+]\d+)?) sd")
_IMPOSSIBLE: Final = re.compile(r"outside the support|not numbers|not whole numbers")
_UNMISSABLE: Final = 0.06
"""An error of the cdf that any test of 2,000 draws shows."""


def _is_faulty(case: Measured) -> bool:
    from bayesref.grading.samplers.discrepancy import UNCENTRED  # It loads SciPy.

    errors = (least for name, (least, _) in case.errors.items() if not name.endswith(UNCENTRED))
    return case.status != "value" or any(least > 0 for least in errors)


def _growth(before: Measured, now: Measured, factor: float = 1.0) -> str:
    """Words for how a case has got worse; nothing if it has not."""
    if now.status != "value":
        return f"it gave no such failure when the baseline was recorded: {now.message}" * (
            now.status != before.status
        )
    if before.status != "value" and _is_faulty(now):
        return "it gives wrong draws, where it gave none when the baseline was recorded"
    grown = [
        (least / before.errors[name][1], name, least)
        for name, (least, _) in now.errors.items()
        if name in before.errors and least > factor * before.errors[name][1] > 0
    ]
    if not grown:
        return ""
    _, name, least = max(grown)
    return (
        f"the error of {name} is at least {least:.3g}, and was at most {before.errors[name][1]:.3g}"
    )


class SamplerRecord:
    """Measures one sampler, to record it or to compare it with its entry."""

    def __init__(self, job: Job, session: Session, quantity: Quantity, scope: Scope) -> None:
        self._job = job
        self._quantity = quantity
        self._scope = scope
        self._ask = DrawsAsker(job, session, quantity.name, scope)

    def _subject(self, args: Arguments) -> Arguments:
        """A request's or a file's arguments as a case holds them."""
        ours = {a.name: 1 for a in self._quantity.own_arguments}
        return of_the_subject(canonical(self._quantity, ours | args))

    def _inputs(self, seed: int) -> list[Arguments]:
        quantity, scope = self._quantity, self._scope
        if not scope.cases_were_set or scope.cases > sampler_cases(quantity):
            scope = replace(scope, cases=sampler_cases(quantity))
        own, _ = own_inputs(quantity, scope, seed)
        if own is not None:
            return own
        subject, format = quantity.subject.name, scope.accuracy.format
        return sampler_inputs(subject, scope.tier.name, scope.cases, seed, format)

    def _measured(self, args: Arguments, seed: int) -> Measured | None:
        """None if the case is declined, or has no reference."""
        from bayesref.grading.samplers.replies import BadReply  # It loads SciPy.

        try:
            errors = measure_sampler(
                self._quantity.subject.name, args, self._ask, seed, self._scope.accuracy.format
            )
        except BadReply as error:
            status = self._ask.statuses[-1]
            return Measured(
                for_json(args), status if status in MISHAPS else "error", message=str(error)[:200]
            )
        except (NotImplementedError, BayesrefError):
            return None
        return Measured(for_json(args), "value", errors)

    def record(self, found: QuantityReport, old: Entry) -> Entry:
        faults = list(map(RecordedFault.of, found.failures))
        older = [*(f.args for f in (*faults, *old.faults)), *(case.args for case in old.draws)]
        inputs = map(self._subject, [*self._inputs(self._job.seed), *older])
        unique = {key_of(args): args for args in inputs}
        measured = (self._measured(args, self._job.seed) for args in unique.values())
        draws = [case for case in measured if case]
        if not faults:
            faulty = {key_of(case.args) for case in draws if _is_faulty(case)}
            faults = [fault for fault in old.faults if key_of(self._subject(fault.args)) in faulty]
        names = [argument.name for argument in self._quantity.arguments]
        return Entry(faults, names, draws=draws if faults else [])

    def _is_selected(self, args: Arguments) -> bool:
        return self._scope.holds(self._quantity, args)

    def _regression(self, args: Arguments, words: str, seed: int) -> Failure:
        found = SamplerFailure(args, f"new fault: {words}")
        failure = sampler_failure(self._job._replace(seed=seed), self._quantity, self._scope, found)
        return replace(failure, source="baseline")

    def changes(self, found: QuantityReport, entry: Entry) -> Changes:
        if not entry.draws:
            return self._changes_since_format_1(found, entry)
        recorded = [(self._subject(case.args), case) for case in entry.draws]
        asked = [(args, case) for args, case in recorded if case.status not in MISHAPS]
        asked = [(args, case) for args, case in asked if self._is_selected(args)]
        today = [(args, case, self._measured(args, entry.seed)) for args, case in asked]
        grown = [
            (args, words) for args, case, now in today if now and (words := _growth(case, now))
        ]
        regressions = [self._regression(*pair, entry.seed) for pair in grown[:_MOST_SHOWN]]
        missed = [case for _, case, now in today if now is None]
        wrong = sum(_is_faulty(case) for _, case in asked)
        lost, is_much = lost_inputs(len(missed), len(asked), sum(map(_is_faulty, missed)), wrong)
        notes = [f"{found.name}: {lost}"] if lost and not is_much else []
        is_mended = len(asked) == len(recorded) and not any(
            not now or _is_faulty(now) for *_, now in today
        )
        if is_mended and not found.failures:
            notes.append(
                f"{found.name} is right now, so its entry in the baseline can go; {_REMEDY}"
            )
        own = [
            f
            for f in found.failures
            if all(self._subject(f.args) != new.args for new in regressions)
        ]
        judged = [(failure, self._novelty(failure, entry, recorded)) for failure in own]
        is_unchanged = bool(asked) and not grown and not missed
        return Changes(regressions, judged, is_unchanged, notes, lost * is_much)

    def _novelty(
        self, failure: Failure, entry: Entry, recorded: Sequence[tuple[Arguments, Measured]]
    ) -> str:
        """Words for why a failure of this run is new; nothing if the entry accounts for it."""
        args, examples = self._subject(failure.args), [self._subject(f.args) for f in entry.faults]
        wrong = [own for own, case in recorded if own in examples or _is_faulty(case)]
        right = [own for own, _ in recorded if own not in wrong]
        if args in examples or args in wrong:
            return ""
        if args in right or not any(region.holds(args) for region in regions(wrong, right)):
            return "new fault: the baseline records none near this input"
        if (now := self._measured(args, entry.seed)) is None:
            return ""
        faulty = [case for own, case in recorded if own in wrong and case.status == now.status]
        worst = Measured(now.args, now.status if faulty else "value")
        for name in now.errors:
            most = max((case.errors[name][1] for case in faulty if name in case.errors), default=0)
            worst.errors[name] = 0.0, most
        if not faulty or _growth(worst, now, _FAR_WORSE):
            return "new fault: it is far worse than any that the baseline records"
        return ""

    def _changes_since_format_1(self, found: QuantityReport, entry: Entry) -> Changes:
        """Format 1 has up to three failing cases, each with its size only in words."""
        examples = [self._subject(fault.args) for fault in entry.faults]
        regressions, missed, asked = [], 0, 0
        for args, fault in zip(examples, entry.faults, strict=True):
            if not self._is_selected(args) or not (
                bias := _BIAS_IN_FORMAT_1.match(fault.diagnosis)
            ):
                continue
            now, most = self._measured(args, entry.seed), 1.2 * float(bias[1]) + 0.3
            asked, missed = asked + 1, missed + (now is None)
            before = Measured(args, "value", {_MEDIAN: (0.0, most)})
            if now and (words := _growth(before, now) or self._beyond(args, bias[1], entry.seed)):
                regressions.append(self._regression(args, words, entry.seed))
        had_passed = list(self._passed_before(examples, entry.seed))
        lost, is_much = lost_inputs(missed, asked, missed, asked)
        if found.withheld and not is_much:
            lost, is_much = self._declined(had_passed)
        judged = [
            (f, self._novelty_since_format_1(f, examples, had_passed)) for f in found.failures
        ]
        note = f"the baseline does not record how wrong {found.name} is at each case; {_REMEDY}"
        return Changes(regressions, judged, False, [note], lost * is_much)

    def _beyond(self, args: Arguments, bias: str, seed: int) -> str:
        """Words for a mean that is further off than a recorded one, by the same measure."""
        subject, tier = self._quantity.subject.name, self._scope.tier.name
        outcome = grade_sampler(subject, self._ask, tier=tier, cases=1, seed=seed, inputs=[args])
        for failure in outcome.failures:
            now = _BIAS_IN_FORMAT_1.search(failure.diagnosis)
            is_impossible = _IMPOSSIBLE.search(failure.diagnosis)
            if is_impossible or (now and float(now[1]) > 1.5 * float(bias) + 0.1):
                return f"{failure.diagnosis} The baseline records a bias of {bias} sd"
        return ""

    def _declined(self, cases: Sequence[Arguments]) -> tuple[str, bool]:
        missed = sum(self._measured(args, self._job.seed) is None for args in cases)
        return lost_inputs(missed, len(cases), 0, 0)

    def _passed_before(self, examples: list[Arguments], seed: int) -> Iterator[Arguments]:
        """The cases that came before the last recorded failure, if the seed still draws it."""
        with suppress(ValueError):
            inputs = list(map(self._subject, self._inputs(seed)))
            last = max(map(inputs.index, examples))
            yield from (args for args in inputs[:last] if args not in examples)

    def _novelty_since_format_1(
        self, failure: Failure, examples: list[Arguments], had_passed: list[Arguments]
    ) -> str:
        """A fault is new if it is too large to have been missed, where the cases had passed."""
        args, tiers = self._subject(failure.args), self._scope.tiers
        own, *others = (self._scope.tier_of(self._quantity, each) for each in (args, *examples))
        is_easier = own and all(not tier or tiers.index(own) < tiers.index(tier) for tier in others)
        if args in examples or not (args in had_passed or is_easier):
            return ""
        now = self._measured(args, self._job.seed)
        cdf = [least for name, (least, _) in now.errors.items() if "cdf" in name] if now else []
        is_plain = now is not None and (now.status != "value" or max(cdf, default=0) > _UNMISSABLE)
        return "new fault: the baseline records none near this input" * is_plain
