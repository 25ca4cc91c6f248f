"""Today's answers beside the baseline's: which failures are known, and which are new."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from statistics import median
from typing import Final

from bayesref import catalogue
from bayesref.catalogue import Quantity
from bayesref.grading.baseline.asking import (
    Source,
    answers_to,
    asking,
    has_failed,
    inputs_of,
    key_of,
)
from bayesref.grading.baseline.file import Entry, load
from bayesref.grading.diagnosis import Answered
from bayesref.grading.failures.conclusion import Conclusion
from bayesref.grading.failures.grouping import group
from bayesref.grading.implementation import MISHAPS, Implementation
from bayesref.grading.report import Failure, QuantityReport, Report
from bayesref.grading.settings import Scope, Settings
from bayesref.version import __version__

LOST_DIGITS: Final = 0.5
"""A recorded input must lose more than this to count as worse."""

_TIPPED_DIGITS: Final = 0.2
_SURPRISING_DIGITS: Final = 3.0
_MOST_EXAMINED: Final = 30


class _Comparison:
    """One quantity's entry beside today's answers."""

    def __init__(self, entry: Entry, answers: list[Answered], *, is_file: bool) -> None:
        self._entry = entry
        self.answers = answers
        self.failing = [answered for answered in answers if has_failed(answered)]
        self.is_file = is_file
        self._failed: dict[str, float] = {key_of(row[:-1]): row[-1] for row in entry.failed}
        self._passed: dict[str, float] = {key_of(row[:-1]): row[-1] for row in entry.passed}

    def change(self, answered: Answered) -> str:
        """Words for how a failing case has got worse; nothing if it has not."""
        key, now = key_of([*answered.case.args.values()]), answered.judgement.digits
        if (before := self._failed.get(key)) is not None:
            is_worse = now < before - LOST_DIGITS
            return f"lost digits: {now:.1f} are right, and {before:.1f} were" * is_worse
        if (before := self._passed.get(key)) is not None:
            # The last bits of another machine may tip an answer that only just passed.
            is_tipped = now > max(before - _TIPPED_DIGITS, 0)
            return "new fault: this input passed when the baseline was recorded" * (not is_tipped)
        return "new fault: the baseline does not record this input" * self.is_file

    def worse(self) -> list[Answered]:
        worse = [answered for answered in self.failing if self.change(answered)]
        is_simulated = worse and worse[0].case.simulated
        return worse if not is_simulated or self._is_worse_than_chance() else []

    def _is_worse_than_chance(self) -> bool:
        """A simulated answer passes or fails by luck, so only the whole can be compared."""
        before = len(self._failed)
        if len(self.failing) > before + 5 * math.sqrt(2 * before + 1):
            return True
        losses = [
            self._failed[key] - judgement.digits
            for case, judgement in self.answers
            if (key := key_of([*case.args.values()])) in self._failed
        ]
        return len(losses) >= 5 and median(losses) > LOST_DIGITS

    def novelty(self, failure: Failure) -> str:
        """Words for why a failure that the run itself found is new; nothing if it is known."""
        if self.is_file:
            return ""
        if failure.cause not in {fault.cause for fault in self._entry.faults}:
            return "new fault: the baseline records none of this kind"
        worst = min(self._failed.values(), default=0.0)
        has_digits = failure.cause not in MISHAPS
        is_worse = has_digits and failure.digits < worst - _SURPRISING_DIGITS
        return f"lost digits: no recorded answer had fewer than {worst:.1f}" * is_worse

    def is_unchanged(self) -> bool:
        """Whether there are recorded inputs, and each has just the digits that it had."""
        recorded = self._passed | self._failed
        now = {key_of([*case.args.values()]): round(j.digits, 1) for case, j in self.answers}
        return bool(recorded) and all(now.get(key) == recorded[key] for key in recorded)

    def gains(self, report: QuantityReport) -> Iterator[str]:
        remedy = "record that with --update-baseline"
        mended = sum(
            key_of([*answered.case.args.values()]) in self._failed
            for answered in self.answers
            if not has_failed(answered)
        )
        if not self.failing and report.verdict == "pass":
            if self.is_file or mended == len(self._failed):
                yield f"{report.name} is right now, so its entry in the baseline can go; {remedy}"
            return
        if self.failing and not self.failing[0].case.simulated:
            mended = len(self._failed) - len(self.failing) if self.is_file else mended
            if mended > 0:
                yield (
                    f"{report.name} is now right on {mended:,} of the {len(self._failed):,} inputs"
                    f" that the baseline records as wrong, so those can go; {remedy}"
                )


def _regressions(
    comparison: _Comparison, quantity: Quantity, scope: Scope, words: Sequence[str]
) -> Iterator[Failure]:
    is_file = comparison.is_file
    holds = scope.allows if is_file else lambda args: scope.holds(quantity, args)
    worse = [answered for answered in comparison.worse() if holds(answered.case.args)]
    worse.sort(key=lambda answered: len(repr(answered.case.args)))
    passes = [answered for answered in comparison.answers if not has_failed(answered)]
    conclusion = Conclusion(quantity, scope, words)
    for one in group(worse[:_MOST_EXAMINED], passes[:_MOST_EXAMINED], None):
        shown = one.members[0]
        text = f"{comparison.change(shown)}; {one.describe(shown)}"
        tier = None if is_file else scope.tier_of(quantity, shown.case.args)
        failure = conclusion.failure(shown, one.cause, text, len(one.members))
        yield replace(failure, tier=tier.name if tier else failure.tier, source="baseline")


def _marked(failure: Failure, novelty: str) -> Failure:
    if novelty:
        return replace(failure, diagnosis=f"{novelty}; {failure.diagnosis}")
    return replace(failure, known=True)


def _unrecorded(name: str, failure: Failure) -> str:
    return (
        f"{name} answers its recorded inputs as before, but this run met a failure of a kind that"
        f" the baseline lacks; see it with {failure.replay}"
    )


def _judged(
    found: QuantityReport, comparison: _Comparison, new: list[Failure], *, is_other_draw: bool
) -> tuple[QuantityReport, list[str]]:
    """The quantity's report with its known failures marked, and notes for the run."""
    others = [f for f in found.failures if all(f.args != shown.args for shown in new)]
    old = [_marked(failure, comparison.novelty(failure)) for failure in others]
    notes = list(comparison.gains(found))
    if is_other_draw and comparison.is_unchanged():
        # The cases are all that is seen to differ, so what they find was there before.
        notes += [_unrecorded(found.name, failure) for failure in old if not failure.known]
        old = [replace(failure, known=True) for failure in others]
    return replace(found, failures=(*new, *old)), notes


def compare(
    path: str | PathLike[str], report: Report, source: Source, settings: Settings
) -> Report:
    """The report with known failures marked, and with what the recorded inputs show added."""
    graded = {name for name, found in report.quantities.items() if found.cases}
    entries = {name: entry for name, entry in load(path).items() if name in graded}
    if report.interrupted:
        return report
    quantities, notes = dict(report.quantities), list(report.notes)
    is_file = not isinstance(source, Implementation)
    words = source.words if isinstance(source, Implementation) else ("--values", report.target)
    try:
        with asking(source, entries, settings) as ask:
            for name, entry in entries.items():
                quantity = catalogue.find(name)
                answers = answers_to(ask, quantity, inputs_of(entry))
                comparison = _Comparison(entry, answers, is_file=is_file)
                new = list(_regressions(comparison, quantity, settings.scope(quantity), words))
                quantities[name], more = _judged(
                    quantities[name],
                    comparison,
                    new,
                    is_other_draw=(report.seed, __version__) != (entry.seed, entry.drawn_by),
                )
                notes += more
    except KeyboardInterrupt:
        report = replace(report, interrupted=True)
    return replace(report, quantities=quantities, notes=tuple(notes))
