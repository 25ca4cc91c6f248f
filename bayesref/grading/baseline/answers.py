"""One quantity's recorded inputs beside today's answers: which of its failures are new?"""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from statistics import median
from typing import Final, NamedTuple

from bayesref.cases.draw import nearest_in
from bayesref.catalogue import Quantity
from bayesref.declarations.operations import Returns
from bayesref.errors import BayesrefError
from bayesref.grading.answers import for_json
from bayesref.grading.baseline.coverage import lost_inputs
from bayesref.grading.baseline.file import Entry, RecordedFault, RecordedMishap, key_of
from bayesref.grading.diagnosis import Answered
from bayesref.grading.failures.conclusion import Conclusion
from bayesref.grading.implementation import MISHAPS, Arguments, Mishap, Session
from bayesref.grading.judging.arguments import canonical
from bayesref.grading.judging.case import OUTSIDE, Case, Judgement
from bayesref.grading.report import Failure, QuantityReport
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import CautiousAsker, MishapHistory, regions
from bayesref.grading.workers.grade_block import judged
from bayesref.grading.workers.tally import Tally

MOST_INPUTS: Final = 20_000
"""Kept for one quantity of an implementation."""

LOST_DIGITS: Final = 0.5
"""A recorded input must lose more than this to count as worse."""

_TIPPED_DIGITS: Final = 0.2
"""An input that passed may fail with so small a loss, as on another machine."""
_SURPRISING_DIGITS: Final = 3.0
"""An unrecorded input is a new fault if it has so many fewer digits than the worst recorded."""
_MOST_EXAMINED: Final = 30

Ask = Callable[[Iterable[Arguments]], list[Answered]]


class Changes(NamedTuple):
    """What a quantity's entry shows of today's run."""

    regressions: list[Failure]
    """At recorded inputs."""
    judged: list[tuple[Failure, str]]
    """The run's own failures, each with words for why it is new, or nothing if it is known."""
    is_unchanged: bool
    notes: list[str]
    shortfall: str = ""


def case_at(quantity: Quantity, args: Arguments, scope: Scope) -> Case | None:
    with suppress(BayesrefError):
        args = nearest_in(scope.accuracy.format, canonical(quantity, args))
        return Case(quantity, args, scope.accuracy)
    return None


def asking(session: Session, quantity: Quantity, scope: Scope) -> Ask:
    def ask(inputs: Iterable[Arguments]) -> list[Answered]:
        made = (case_at(quantity, args, scope) for args in inputs)
        unique = {key_of(case.args): case for case in made if case}
        # The same inputs are always asked in the same order, which an answer may depend on.
        cases = [unique[key] for key in sorted(unique, key=lambda key: zlib.crc32(key.encode()))]
        cases = [case for case in cases if not (scope.in_support and case.off_support)]
        for case in cases:
            if case.off_support:
                case.source, case.kind = OUTSIDE, str(case.off_support)
        asker = CautiousAsker(session, quantity.name, scope.timeout, MishapHistory())
        return [Answered(*pair) for pair in judged(asker, cases)]

    return ask


def _with_outcome(answers: Iterable[Answered], *outcomes: str) -> list[Answered]:
    return [answered for answered in answers if answered.judgement.outcome in outcomes]


def _rows(entry: Entry) -> Iterator[Arguments]:
    for row in entry.failed + entry.passed:
        yield dict(zip(entry.arguments, row[:-1], strict=True))


def _mishaps(entry: Entry) -> list[RecordedMishap]:
    """Format 1 has only the example of each kind."""
    examples = (RecordedMishap(f.cause, f.args) for f in entry.faults if f.cause in MISHAPS)
    return list({repr(mishap): mishap for mishap in (*entry.mishaps, *examples)}.values())


def record(
    quantity: Quantity, found: QuantityReport, old: Entry, ask: Ask, fresh: Iterator[Arguments]
) -> Entry:
    """The quantity's new entry. Older inputs stay, so that a narrower run forgets nothing."""
    faults = list(map(RecordedFault.of, found.failures))
    met = {key_of(m.args): RecordedMishap(m.status, for_json(m.args)) for m in found.mishaps}
    met |= {key_of(f.args): RecordedMishap(f.cause, f.args) for f in faults if f.cause in MISHAPS}
    doubtful = {key_of(m.args): m for m in _mishaps(old) if key_of(m.args) not in met}
    examples = [fault.args for fault in (*faults, *old.faults) if fault.cause not in MISHAPS]
    inputs = {key_of(args): args for args in chain(fresh, _rows(old))}
    others = (args for key, args in inputs.items() if key not in met)
    answers = ask([*examples, *islice(others, MOST_INPUTS), *(m.args for m in doubtful.values())])

    entry = Entry(faults, [argument.name for argument in quantity.arguments])
    for case, judgement in _with_outcome(answers, "pass", "fail"):
        doubtful.pop(key := key_of(case.args), None)
        if judgement.symptom in MISHAPS:
            met[key] = RecordedMishap(judgement.symptom, for_json(case.args))
        else:
            rows = entry.passed if judgement.outcome == "pass" else entry.failed
            rows.append([*for_json(list(case.args.values())), round(judgement.digits, 1)])
            if judgement.outcome == "fail" and quantity.returns is not Returns.NUMBER:
                digits = case.digits_of_components(judgement.got)
                entry.components.append([each and round(each, 1) for each in digits])
    # An older mishap that was stepped around, and so not seen to be mended, stays.
    avoided = {key_of(case.args) for case, _ in _with_outcome(answers, "abandoned")}
    met |= {key: mishap for key, mishap in doubtful.items() if key in avoided}
    entry.mishaps = [met[key] for key in sorted(met)]
    failing = {*met, *(key_of(row[:-1]) for row in entry.failed)}
    for fault in old.faults:
        if key_of(fault.args) in failing and fault.cause not in {f.cause for f in faults}:
            faults.append(fault)
    return entry


class EntryComparison:
    """Asks an entry's inputs again, and sorts the run's failures into known and new.

    With `is_file`, the answers are a file's, whose inputs are its own and all matter.
    """

    def __init__(
        self,
        entry: Entry,
        found: QuantityReport,
        conclusion: Conclusion,
        ask: Ask,
        *,
        is_file: bool,
    ) -> None:
        self._entry = entry
        self._found = found
        self._conclusion = conclusion
        self._quantity, self._scope = conclusion.quantity, conclusion.scope
        self._is_file = is_file
        self._failed: dict[str, float] = {key_of(row[:-1]): row[-1] for row in entry.failed}
        self._passed: dict[str, float] = {key_of(row[:-1]): row[-1] for row in entry.passed}
        keys = (key_of(row[:-1]) for row in entry.failed)
        self._components = dict(zip(keys, entry.components, strict=False))
        # A recorded crash is worth its cost only to learn whether the entry can go.
        mishaps = [] if found.failures else [mishap.args for mishap in _mishaps(entry)]
        self._replies = ask([*_rows(entry), *mishaps])
        self._answers = _with_outcome(self._replies, "pass", "fail")
        self._failing = _with_outcome(self._answers, "fail")

    def changes(self) -> Changes:
        regressions = list(self._regressions())
        own = [f for f in self._found.failures if all(f.args != new.args for new in regressions)]
        lost, is_much = self._lost()
        notes = [f"{self._found.name}: {lost}"] if lost and not is_much else []
        judged = [self._judged(failure) for failure in own]
        notes += () if lost else self._gains()
        return Changes(regressions, judged, self._is_unchanged(), notes, lost * is_much)

    def _is_selected(self, args: Arguments) -> bool:
        if self._is_file:
            return self._scope.allows(args)
        return self._scope.holds(self._quantity, args)

    def _change(self, args: Arguments, now: float, symptom: str) -> str:
        """Words for how a failing case has got worse; nothing if it has not."""
        key = key_of(args)
        if (before := self._failed.get(key)) is not None:
            if symptom in MISHAPS:
                return "new fault: this input was answered when the baseline was recorded"
            is_worse = now < before - LOST_DIGITS
            return f"lost digits: {now:.1f} are right, and {before:.1f} were" * is_worse
        if (before := self._passed.get(key)) is not None:
            # The last bits of another machine may tip an answer that only just passed.
            is_tipped = now > max(before - _TIPPED_DIGITS, 0)
            return "new fault: this input passed when the baseline was recorded" * (not is_tipped)
        return "new fault: the baseline does not record this input" * self._is_file

    def _change_in_a_component(self, case: Case, judgement: Judgement) -> str:
        """An answer's digits are those of its worst number, which must not hide the others."""
        recorded = self._components.get(key_of(case.args), [])
        digits = case.digits_of_components(judgement.got) if recorded else []
        for place in judgement.wrong if len(digits) == len(recorded) > 0 else ():
            now, before = digits[place] or 0.0, recorded[place]
            which = case.partials.directions[place].label if case.partials else None
            part = f"the partial by {which}" if which else f"number {place + 1} of the answer"
            if before is None:
                return f"new fault: the baseline does not record {part}"
            if now < before - LOST_DIGITS:
                return f"lost digits in {part}: {now:.1f} are right, and {before:.1f} were"
        return ""

    def _regressions(self) -> Iterator[Failure]:
        changes = {
            key_of(c.args): self._change(c.args, j.digits, j.symptom)
            or self._change_in_a_component(c, j)
            for c, j in self._failing
        }
        worse = [answered for answered in self._failing if changes[key_of(answered.case.args)]]
        if worse and worse[0].case.is_simulated and not self._is_worse_than_chance():
            worse = [answered for answered in worse if answered.judgement.symptom in MISHAPS]
        worse.sort(key=lambda answered: len(repr(answered.case.args)))
        selected = (answered for answered in worse if self._is_selected(answered.case.args))
        tally = Tally()
        passes = _with_outcome(self._answers, "pass")[:_MOST_EXAMINED]
        for answered in (*islice(selected, _MOST_EXAMINED), *passes):
            tally.add(*answered)
        for failure in self._conclusion.failures(tally):
            tier = None if self._is_file else self._scope.tier_of(self._quantity, failure.args)
            yield replace(
                failure,
                diagnosis=f"{changes[key_of(failure.args)]}; {failure.diagnosis}",
                tier=tier.name if tier else failure.tier,
                source="baseline",
            )

    def _is_worse_than_chance(self) -> bool:
        """A simulated answer passes or fails by luck, so only the whole can be compared."""
        before = len(self._failed)
        if len(self._failing) > before + 5 * math.sqrt(2 * before + 1):
            return True
        # Luck takes a right answer no further than the edge of its allowance.
        if any(
            key_of(case.args) in self._passed and case.strain(judgement.got) > 3
            for case, judgement in self._failing
        ):
            return True
        losses = [
            self._failed[key] - judgement.digits
            for case, judgement in self._answers
            if (key := key_of(case.args)) in self._failed
        ]
        return len(losses) >= 5 and median(losses) > LOST_DIGITS

    def _judged(self, failure: Failure) -> tuple[Failure, str]:
        if self._is_file:
            return failure, ""
        causes = {fault.cause for fault in self._entry.faults}
        if failure.cause not in causes | {mishap.status for mishap in self._entry.mishaps}:
            return failure, "new fault: the baseline records none of this kind"
        if failure.cause in MISHAPS:
            new = next(self._new_mishaps(failure.cause), None)
            if not (new and (case := case_at(self._quantity, new.args, self._scope))):
                return failure, ""
            case.tier, case.source = failure.tier, failure.source
            shown = Answered(case, Judgement("fail", symptom=failure.cause))
            moved = self._conclusion.failure(shown, failure.cause, failure.diagnosis)
            return moved, "new fault: the baseline records none near this input"
        worst = min(self._failed.values(), default=0.0)
        is_worse = failure.digits < worst - _SURPRISING_DIGITS
        return failure, f"lost digits: no recorded answer had fewer than {worst:.1f}" * is_worse

    def _new_mishaps(self, status: str) -> Iterator[Mishap]:
        """The run's crashes or time-outs that answered inputs separate from the recorded ones."""
        made = (
            case_at(self._quantity, m.args, self._scope)
            for m in _mishaps(self._entry)
            if m.status == status
        )
        recorded = [case.args for case in made if case]
        met = [mishap for mishap in self._found.mishaps if mishap.status == status]
        answered = [case.args for case, j in self._answers if j.symptom not in MISHAPS]
        if not self._entry.mishaps:
            # Format 1 stopped at the third mishap, so today's run must supply the region.
            samples = (sample for tier in self._found.tiers.values() for sample in tier.samples)
            answered += [sample.args for sample in samples if sample.passed]
            found = regions([*recorded, *(mishap.args for mishap in met)], answered)
            known = [region for region in found if region.members[0] in recorded]
        else:
            known = regions(recorded, answered)
        return (m for m in met if not any(region.holds(m.args) for region in known))

    def _lost(self) -> tuple[str, bool]:
        """As `lost_inputs`. A refusal outside the support is always allowed, and is no loss."""
        kept = _with_outcome(self._replies, "pass", "fail", "refused")
        recorded, keys = (
            self._failed.keys() | self._passed.keys(),
            {key_of(c.args) for c, _ in kept},
        )
        if recorded <= keys:
            return "", False
        rows = (case_at(self._quantity, args, self._scope) for args in _rows(self._entry))
        selected = recorded & {key_of(c.args) for c in rows if c and self._is_selected(c.args)}
        wrong = selected & self._failed.keys()
        return lost_inputs(len(selected - keys), len(selected), len(wrong - keys), len(wrong))

    def _is_unchanged(self) -> bool:
        """Whether the recorded inputs cover the domain, and each has the digits that it had."""
        recorded = self._passed | self._failed
        now = {key_of(case.args): round(j.digits, 1) for case, j in self._answers}
        now |= {
            key_of(c.args): recorded.get(key_of(c.args), 0)
            for c, _ in _with_outcome(self._replies, "refused")
        }
        was_cut_short = _mishaps(self._entry) and not self._entry.mishaps
        return (
            bool(recorded)
            and not was_cut_short
            and all(now.get(key) == recorded[key] for key in recorded)
        )

    def _gains(self) -> list[str]:
        """A note if inputs that are recorded as wrong pass."""
        name, remedy = self._found.name, "record that with --update-baseline"
        passing = _with_outcome(self._answers, "pass")
        mended = sum(key_of(case.args) in self._failed for case, _ in passing)
        if not self._failing and self._found.verdict == "pass":
            can_go = f"{name} is right now, so its entry in the baseline can go; {remedy}"
            return [can_go] * (mended == len(self._failed))
        if not (mended and self._failing) or self._failing[0].case.is_simulated:
            return []
        return [
            f"{name} is now right on {mended:,} of the {len(self._failed):,} inputs that the"
            f" baseline records as wrong, so those can go; {remedy}"
        ]


def recorded_keys(entry: Entry) -> Sequence[str]:
    return [key_of(row[:-1]) for row in entry.failed + entry.passed]
