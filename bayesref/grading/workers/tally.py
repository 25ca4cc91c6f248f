"""What is kept of graded cases. It stays small however many there are."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final, NamedTuple

from bayesref.catalogue import Quantity
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import significant_digits
from bayesref.grading.judging.case import OUTSIDE, Case, Judgement
from bayesref.grading.report import Sample, TierReport
from bayesref.grading.verdict import Accuracy

_KEPT_PER_KEY: Final = 5
_MOST_KEYS: Final = 60
_KEYS_KEPT_FOR_GROSS: Final = 10
_MOST_PASSES: Final = 40
_MOST_SUSPECTS: Final = 3
_MOST_NOTES: Final = 10
_STEPS_PER_DIGIT: Final = 10


class Record(NamedTuple):
    """A graded case, without its truth: cheap to keep and to send."""

    args: Arguments
    judgement: Judgement
    tier: str
    source: str
    point: Any = None
    kind: str = ""
    batch: Sequence[Arguments] = ()

    @classmethod
    def of(cls, case: Case, judgement: Judgement) -> "Record":
        batch = case.batch if judgement.outcome == "fail" else ()
        return cls(case.args, judgement, case.tier, case.source, case.point, case.kind, batch)

    def case(self, quantity: Quantity, accuracy: Accuracy) -> Case:
        case = Case(quantity, self.args, accuracy, self.tier, self.source, self.point, self.kind)
        case.batch = self.batch
        return case.with_allowance(self.judgement.allowance)

    def key(self) -> tuple[Any, ...]:
        """A few failures are kept for each key, so that a common fault crowds out no rare one."""
        if self.source in ("known", "law"):
            return self.source, self.judgement.is_gross
        if self.source == OUTSIDE:
            return self.kind, self.judgement.symptom, self.judgement.is_gross
        round_ones = [
            name
            for name, value in self.args.items()
            if type(value) is float and significant_digits(value) <= 1
        ]
        symptom, is_gross = self.judgement.symptom, self.judgement.is_gross
        return self.tier, symptom, is_gross, *(round_ones[:2] if is_gross else ())


@dataclass
class TierTally:
    outcomes: Counter[str] = field(default_factory=Counter)
    digits: Counter[int] = field(default_factory=Counter)
    samples: list[Sample] = field(default_factory=list)

    def report(self) -> TierReport:
        steps = sorted(self.digits)
        median, seen = None, 0
        for step in steps:
            seen += self.digits[step]
            if 2 * seen >= self.digits.total():
                median = step / _STEPS_PER_DIGIT
                break
        counts = dict(sorted(self.outcomes.items()))
        passed, failed = counts.pop("pass", 0), counts.pop("fail", 0)
        worst = steps[0] / _STEPS_PER_DIGIT if steps else None
        return TierReport(passed, failed, counts, median, worst, tuple(self.samples))


@dataclass
class Tally:
    """One quantity's cases so far. Tallies are merged in the order of their cases."""

    most_samples: int = 0
    """For each tier."""
    tiers: dict[str, TierTally] = field(default_factory=dict)
    failures: dict[tuple[Any, ...], list[Record]] = field(default_factory=dict)
    passes: list[Record] = field(default_factory=list)
    """The first few, against which a diagnosis is tested."""
    suspects: list[tuple[float, Record]] = field(default_factory=list)
    """The simulated answers that passed most narrowly, each with its strain."""
    notes: list[str] = field(default_factory=list)
    left_out: set[str] = field(default_factory=set)
    """The arguments by which some graded gradient gave no partial derivative."""

    def _tier(self, name: str) -> TierTally:
        if name not in self.tiers:
            self.tiers[name] = TierTally()
        return self.tiers[name]

    def total(self, *outcomes: str) -> int:
        """How many cases had one of these outcomes; with none named, how many there were."""
        counts = (item for tier in self.tiers.values() for item in tier.outcomes.items())
        return sum(count for outcome, count in counts if not outcomes or outcome in outcomes)

    def skip(self, tier: str, outcome: str, note: str = "", count: int = 1) -> None:
        """Count cases that were not graded."""
        self._tier(tier).outcomes[outcome] += count
        self.note(note)

    def note(self, text: str) -> None:
        if text and text not in self.notes and len(self.notes) < _MOST_NOTES:
            self.notes.append(text)

    def add(self, case: Case, judgement: Judgement) -> None:
        if judgement.outcome not in ("pass", "fail"):
            is_convention = judgement.outcome == "convention"
            note = f"a convention, and not a fault: {judgement.note}" if is_convention else ""
            note = judgement.note if judgement.outcome == "imprecise" else note
            return self.skip(case.tier, judgement.outcome, note)
        self.left_out.update(case.left_out(judgement.got))
        if judgement.outcome == "fail":
            return self.add_failure(Record.of(case, judgement))
        self._count(case.tier, case.args, judgement)
        self.note(judgement.note)
        if len(self.passes) < _MOST_PASSES and case.source != OUTSIDE:
            self.passes.append(Record.of(case, judgement))
        if case.accuracy.monte_carlo and (
            strain := case.with_allowance(judgement.allowance).strain(judgement.got)
        ):
            self._suspect([(strain, Record.of(case, judgement))])
        return None

    def add_failure(self, record: Record) -> None:
        self._count(record.tier, record.args, record.judgement)
        self._keep(record.key(), [record])

    def _count(self, name: str, args: Arguments, judgement: Judgement) -> None:
        tier, digits = self._tier(name), judgement.digits
        tier.outcomes[judgement.outcome] += 1
        tier.digits[int(digits * _STEPS_PER_DIGIT)] += 1
        if len(tier.samples) < self.most_samples:
            tier.samples.append(Sample(args, digits, judgement.outcome == "pass"))

    def _keep(self, key: tuple[Any, ...], records: list[Record]) -> None:
        """The first few with this key, and then their worst if that is not among them."""
        # However many slight failures came first, a gross one is kept.
        most = _MOST_KEYS + _KEYS_KEPT_FOR_GROSS * records[0].judgement.is_gross
        if key in self.failures or len(self.failures) < most:
            kept = self.failures.get(key, []) + records
            worst = max(range(len(kept)), key=lambda place: kept[place].judgement.error)
            self.failures[key] = kept[:_KEPT_PER_KEY] + [kept[worst]] * (worst >= _KEPT_PER_KEY)

    def _suspect(self, suspects: list[tuple[float, Record]]) -> None:
        ranked = sorted(self.suspects + suspects, key=lambda suspect: -suspect[0])
        self.suspects = ranked[:_MOST_SUSPECTS]

    def merge(self, later: "Tally") -> None:
        for name, theirs in later.tiers.items():
            tier = self._tier(name)
            tier.outcomes += theirs.outcomes
            tier.digits += theirs.digits
            tier.samples += theirs.samples[: max(self.most_samples - len(tier.samples), 0)]
        for key, records in later.failures.items():
            self._keep(key, records)
        self.passes += later.passes[: _MOST_PASSES - len(self.passes)]
        self._suspect(later.suspects)
        self.left_out |= later.left_out
        for note in later.notes:
            self.note(note)

    def failed(self) -> list[Record]:
        return [record for records in self.failures.values() for record in records]

    def evidence(self) -> "Tally":
        """What a conclusion needs: all but the samples."""
        return replace(self, tiers={name: replace(t, samples=[]) for name, t in self.tiers.items()})
