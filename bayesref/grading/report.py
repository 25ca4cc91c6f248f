"""What a check found. Renderers read these objects and compute nothing."""

import html
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, Literal, NamedTuple

from bayesref.catalogue.result import one_line
from bayesref.grading.answers import for_json, leaves, shaped_like
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.arguments import as_words
from bayesref.version import __version__

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION: Final = 1

_MOST_SHOWN: Final = 400

Verdict = Literal["pass", "fail", "inconclusive"]

NOT_GRADED: Final = {
    "unsupported": "unsupported",
    "ill_conditioned": "too ill-conditioned to fix a digit",
    "convention": "by a known convention",
    "undefined": "with no answer",
    "undecided": "that the reference could not decide",
    "abandoned": "not asked after three crashes or time-outs",
    "unfinished": "not reached",
    "outside": "outside the ranges and fixed values",
}
"""Why a case was not graded, and words for it that follow a number."""


def verdict_of(passed: int, failed: int) -> Verdict:
    return "fail" if failed else "pass" if passed else "inconclusive"


def _shown(value: Any) -> str:
    text = one_line(shaped_like(value, map(as_words, leaves(value))))
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}…"


class Sample(NamedTuple):
    """One graded case, for maps of correct digits."""

    args: Arguments
    digits: float
    passed: bool


@dataclass(frozen=True)
class Failure:
    """The simplest input found for one cause."""

    args: Arguments
    got: Any
    """The answer as doubles; None if there was none."""
    expected: Any
    """The truth as text."""
    diagnosis: str
    cause: str
    """A stable name: a mistake's, such as `rate_for_scale`, or a symptom's, such as `nan`."""
    tier: str
    replay: str
    count: int = 1
    """How many of the failures that were examined share this cause."""
    digits: float = 0.0
    accepted: Any = None
    """The truth's form with [low, high] for each number."""
    source: str = "random"
    """How it was found: known, earlier, sweep, random, search, given, law or sampler."""
    known: bool = False
    """Whether a baseline excuses it."""

    def to_json(self) -> dict[str, Any]:
        return {name: for_json(value) for name, value in vars(self).items()}

    def lines(self, quantity: str) -> list[str]:
        """The question, and then what is wrong with its answer."""
        args = ", ".join(f"{name}={as_words(value)}" for name, value in self.args.items())
        parts = {"got": self.got, "expected": self.expected}
        shown = {name: _shown(value) for name, value in parts.items() if value is not None}
        shown |= {"cause": self.diagnosis, "replay": self.replay}
        return [f"{quantity}({args})", *(f"  {name:<9}{text}" for name, text in shown.items())]

    def text(self, quantity: str) -> str:
        return "\n".join(self.lines(quantity))


@dataclass(frozen=True)
class TierReport:
    """One tier of one quantity. Cases that the user gave are filed under the tier `given`."""

    passed: int = 0
    failed: int = 0
    not_graded: Mapping[str, int] = field(default_factory=dict)
    """Counts by the keys of `NOT_GRADED`."""
    median_digits: float | None = None
    worst_digits: float | None = None
    samples: tuple[Sample, ...] = field(default=(), repr=False)
    """A bounded, even sample of the graded cases."""

    @property
    def cases(self) -> int:
        """How many were graded."""
        return self.passed + self.failed

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.passed, self.failed)

    def to_json(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "samples"}
        return {"verdict": self.verdict, "cases": self.cases, **fields}


@dataclass(frozen=True)
class QuantityReport:
    name: str
    tiers: Mapping[str, TierReport] = field(default_factory=dict)
    failures: tuple[Failure, ...] = ()
    notes: tuple[str, ...] = ()
    domain: Mapping[str, Any] = field(default_factory=dict)
    """The hardest `tier`, and any `range`, `fix` or `inputs`."""
    accuracy: Mapping[str, Any] = field(default_factory=dict)
    """`rtol`, `atol` and `monte_carlo`."""
    required: bool = True
    """Whether it was declared or named exactly, so that the run cannot pass without it."""
    laws: Mapping[str, str] = field(default_factory=dict)
    """The verdict of each law that was tried on it."""

    @property
    def cases(self) -> int:
        return sum(tier.cases for tier in self.tiers.values())

    @property
    def failed(self) -> int:
        return sum(tier.failed for tier in self.tiers.values())

    @property
    def not_graded(self) -> dict[str, int]:
        return dict(sum((Counter(tier.not_graded) for tier in self.tiers.values()), Counter()))

    @property
    def verdict(self) -> Verdict:
        return "pass" if self.excused else verdict_of(self.cases, self.failed + len(self.failures))

    @property
    def excused(self) -> bool:
        """Whether it has failures, and a baseline knows them all."""
        return bool(self.failures) and all(failure.known for failure in self.failures)

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "cases": self.cases,
            "failed": self.failed,
            "not_graded": self.not_graded,
            "domain": for_json(self.domain),
            "accuracy": dict(self.accuracy),
            "tiers": {name: tier.to_json() for name, tier in self.tiers.items()},
            "failures": [failure.to_json() for failure in self.failures],
            "laws": dict(self.laws),
            "notes": list(self.notes),
        }


@dataclass(frozen=True, repr=False)
class Report:
    """The same target, settings and seed give an equal report, whatever the number of jobs."""

    target: str
    seed: int
    quantities: Mapping[str, QuantityReport]
    unsupported: tuple[str, ...] = ()
    """Quantities that were asked for by a pattern, or by default, and are not offered."""
    notes: tuple[str, ...] = ()
    interrupted: bool = False
    version: str | None = None
    """Of the library that was graded, if its adapter says."""

    @property
    def verdict(self) -> Verdict:
        reports = self.quantities.values()
        missing = any(report.required and not report.cases for report in reports)
        passed = not (missing or self.interrupted) and any(report.cases for report in reports)
        return verdict_of(passed, sum(report.verdict == "fail" for report in reports))

    def to_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT_VERSION,
            "bayesref": __version__,
            "target": self.target,
            "version": self.version,
            "verdict": self.verdict,
            "seed": self.seed,
            "interrupted": self.interrupted,
            "quantities": {name: report.to_json() for name, report in self.quantities.items()},
            "unsupported": list(self.unsupported),
            "notes": list(self.notes),
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row for each quantity and tier."""
        import pandas as pd

        counts = ["verdict", "cases", "failed", "median_digits", "worst_digits"]
        rows = [
            (
                name,
                tier_name,
                *(getattr(tier, key) for key in counts),
                sum(tier.not_graded.values()),
            )
            for name, report in self.quantities.items()
            for tier_name, tier in (report.tiers or {"": TierReport()}).items()
        ]
        return pd.DataFrame(rows, columns=["quantity", "tier", *counts, "not_graded"])

    def failures_frame(self) -> "pd.DataFrame":
        """One row for each failure."""
        import pandas as pd

        rows = [
            {"quantity": name, **vars(failure)}
            for name, report in self.quantities.items()
            for failure in report.failures
        ]
        return pd.DataFrame(rows, columns=["quantity", *Failure.__dataclass_fields__])

    def __str__(self) -> str:
        reports = self.quantities.values()
        failures = (f.text(r.name) for r in reports for f in r.failures if not f.known)
        missing = (f"{r.name} was not graded" for r in reports if r.required and not r.cases)
        return "\n".join([self._headline(), *failures, *missing, *self.notes])

    def _repr_html_(self) -> str:
        failures = html.escape(str(self).partition("\n")[2])
        table = self.to_frame().to_html(index=False, na_rep="")
        return f"<p><b>{html.escape(self._headline())}</b></p>{table}<pre>{failures}</pre>"

    def __repr__(self) -> str:
        return f"<Report on {self._headline()}>"

    def _headline(self) -> str:
        verdicts = Counter(report.verdict for report in self.quantities.values())
        counts = ", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items()))
        return f"{self.target}: {self.verdict} ({counts or 'nothing graded'})"
