"""What grading a sampler gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayesref.grading.implementation import Arguments

if TYPE_CHECKING:  # It would load SciPy for every check.
    from bayesref.draws.results import Verdict

Ask = Callable[[Arguments], object]

_ENOUGH_TROUBLE = 3
"""Failed or inconclusive cases after which no more are tried."""
_OURS = ("size", "chains", "seed")
"""The protocol's keys for how many draws are wanted."""


def of_the_subject(request: Arguments) -> Arguments:
    """A request without the arguments that are the grader's to choose."""
    return {key: value for key, value in request.items() if key not in _OURS}


@dataclass(frozen=True)
class SamplerFailure:
    """A request whose draws were wrong. `args` is the whole request, `size` and `seed` included."""

    args: Arguments
    diagnosis: str
    is_pooled: bool = False
    """Whether it rests on many requests together, of which `args` is the most telling."""


@dataclass(frozen=True)
class SamplerOutcome:
    """The verdict on one `SUBJECT.sample`, over `cases` graded sets of arguments."""

    verdict: "Verdict"
    cases: int
    failures: tuple[SamplerFailure, ...] = ()
    notes: tuple[str, ...] = ()
    # Why each case that has no draws, such as an improper posterior, was not asked.
    refusals: tuple[str, ...] = ()


class Verdicts:
    """The verdicts on cases so far."""

    def __init__(self) -> None:
        self.passed = 0
        self.failures: list[SamplerFailure] = []
        self.doubts: list[str] = []
        self.remarks: list[str] = []
        self.refusals: list[str] = []

    def record(self, verdict: "Verdict", request: Arguments, reason: str, cases: int = 1) -> None:
        if verdict == "pass":
            self.passed += cases
        elif verdict == "fail":
            self.failures.append(SamplerFailure(request, reason, is_pooled=cases > 1))
        else:
            scalars = (f"{k}={v}" for k, v in request.items() if not isinstance(v, list))
            self.doubts.append(f"inconclusive at {' '.join(scalars)}: {reason}")

    @property
    def settled(self) -> bool:
        """Whether more cases would only cost time."""
        return len(self.failures) + len(self.doubts) >= _ENOUGH_TROUBLE

    def outcome(self) -> SamplerOutcome:
        verdict: Verdict = "pass" if self.passed and not self.doubts else "inconclusive"
        cases = self.passed + len(self.failures)
        return SamplerOutcome(
            "fail" if self.failures else verdict,
            cases,
            tuple(self.failures),
            (*self.doubts, *self.remarks),
            tuple(self.refusals),
        )
