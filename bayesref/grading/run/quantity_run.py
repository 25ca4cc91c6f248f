"""What a run knows of one quantity so far, and the report that it makes."""

from dataclasses import dataclass, field, replace
from typing import Final

from bayesref.catalogue import Quantity
from bayesref.catalogue.tiers import TIERS
from bayesref.grading.implementation import MOST_MISHAPS
from bayesref.grading.judging import simulation
from bayesref.grading.judging.case import GIVEN
from bayesref.grading.judging.truth import is_costly
from bayesref.grading.report import Failure, QuantityReport
from bayesref.grading.settings import Scope
from bayesref.grading.workers.tally import Tally

_ENOUGH_COSTLY_FAILURES: Final = 3
_ENOUGH_TO_PROBE: Final = 5


@dataclass
class QuantityRun:
    quantity: Quantity
    scope: Scope
    required: bool
    tally: Tally
    planned: int = 0
    """How many cases there are to be; 0 if only time limits them."""
    failures: list[Failure] | None = None
    """None until the quantity has been concluded."""
    laws: dict[str, str] = field(default_factory=dict)

    @property
    def worker_scope(self) -> Scope:
        """Without the user's inputs, of which each block carries its own share."""
        return replace(self.scope, inputs=None)

    @property
    def is_unsupported(self) -> bool:
        """Whether it was not declared, and the first cases were all turned down."""
        turned_down = self.tally.total("unsupported")
        others = self.tally.total() - turned_down - self.tally.total("undefined", "undecided")
        return not self.required and turned_down > 0 and not others

    @property
    def is_stopped(self) -> bool:
        if self.tally.mishaps >= MOST_MISHAPS:
            return True
        if is_costly(self.quantity) and self.tally.total("fail") >= _ENOUGH_COSTLY_FAILURES:
            return True
        return self.is_unsupported and self.tally.total() >= _ENOUGH_TO_PROBE

    def take(self, stretches: list[Tally]) -> None:
        if self.is_stopped:
            return
        for stretch in stretches:
            if self.tally.mishaps < MOST_MISHAPS:
                self.tally.merge(stretch)

    def _count_unasked(self) -> None:
        left = self.planned - self.tally.total()
        outcome = "abandoned" if self.tally.mishaps >= MOST_MISHAPS else "unfinished"
        is_given = self.scope.inputs or len(self.scope.fixed) == len(self.quantity.arguments)
        tiers = [GIVEN] if is_given else [tier.name for tier in self.scope.tiers]
        for place, tier in enumerate(tiers):
            if (share := (left + place) // len(tiers)) > 0:
                self.tally.skip(tier, outcome, count=share)

    def report(self) -> QuantityReport:
        self._count_unasked()
        accuracy, notes = self.scope.accuracy, list(self.tally.notes)
        if accuracy.monte_carlo and not simulation.can_be_simulated(self.quantity):
            accuracy = accuracy._replace(monte_carlo=None)
            notes.append("it has no Monte Carlo error that is known, so rtol and atol alone apply")
        tiers = self.tally.tiers
        return QuantityReport(
            self.quantity.name,
            {name: tiers[name].report() for name in (*TIERS, GIVEN) if name in tiers},
            tuple(self.failures or ()),
            tuple(notes),
            self.scope.domain(),
            accuracy._asdict(),
            self.required,
            dict(sorted(self.laws.items())),
        )
