"""What a run knows of one quantity so far, and the report that it makes."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Final

from bayesref.cases.tiers import TIERS
from bayesref.catalogue import Quantity
from bayesref.grading.judging import simulation
from bayesref.grading.judging.case import GIVEN
from bayesref.grading.questions.blocks import Block
from bayesref.grading.report import Failure, QuantityReport
from bayesref.grading.settings import Scope
from bayesref.grading.workers.asking import MishapHistory
from bayesref.grading.workers.grade_block import BlockResult
from bayesref.grading.workers.tally import Tally

ENOUGH_TO_PROBE: Final = 5
_ENOUGH_COSTLY_FAILURES: Final = 3
_SAY_NOTHING: Final = ("undefined", "undecided", "refused", "off_support")
"""The outcomes that do not show whether a quantity is offered."""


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
    history: MishapHistory = field(default_factory=MishapHistory)
    blocks: Iterator[Block] = field(default_factory=lambda: iter(()))
    """Those that have not been handed out yet."""
    _handed_out: deque[Block] = field(default_factory=deque)
    _to_repeat: deque[Block] = field(default_factory=deque)

    @property
    def worker_scope(self) -> Scope:
        """Without the user's inputs, of which each block carries its own share."""
        return replace(self.scope, inputs=None)

    @property
    def is_unsupported(self) -> bool:
        """Whether it was not declared, and the first cases were all turned down."""
        turned_down = self.tally.total("unsupported")
        others = self.tally.total() - turned_down - self.tally.total(*_SAY_NOTHING)
        return not self.required and turned_down > 0 and not others

    @property
    def _is_abandoned(self) -> bool:
        return self.history.spent(self.scope.timeout) >= 1

    @property
    def is_stopped(self) -> bool:
        if self._is_abandoned:
            return True
        if self.quantity.is_costly and self.tally.total("fail") >= _ENOUGH_COSTLY_FAILURES:
            return True
        return self.is_unsupported and self.tally.total() >= ENOUGH_TO_PROBE

    def next_block(self) -> Block | None:
        """None if there is none, or none for now: after a mishap each block awaits the last."""
        if self.is_stopped or (self._handed_out and self.history != MishapHistory()):
            return None
        block = self._to_repeat.popleft() if self._to_repeat else next(self.blocks, None)
        if block:
            self._handed_out.append(block)
        return block

    def take(self, known: MishapHistory, result: BlockResult) -> None:
        """Count the oldest block that is out, which was graded knowing `known`.

        Blocks that were graded in ignorance of an earlier mishap are graded again, so that the
        report is the same on any number of jobs.
        """
        if self.is_stopped or known != self.history:
            return
        self._handed_out.popleft()
        self.tally.merge(result.tally)
        if result.history != known:
            self.history = result.history
            self._to_repeat.extendleft(reversed(self._handed_out))
            self._handed_out.clear()

    def _count_unasked(self) -> None:
        left = self.planned - self.tally.total()
        outcome = "abandoned" if self._is_abandoned else "unfinished"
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
            notes.append(
                "it has no Monte Carlo error that is known, so rtol and atol alone apply,"
                " unless an answer states its standard_error"
            )
        left_out = tuple(a.name for a in self.quantity.arguments if a.name in self.tally.left_out)
        if left_out:
            names = ", ".join(left_out)
            notes.append(f"partial derivatives that were not given are not graded: by {names}")
        tiers = self.tally.tiers
        return QuantityReport(
            self.quantity.name,
            {name: tiers[name].report() for name in (*TIERS, GIVEN) if name in tiers},
            tuple(self.failures or ()),
            tuple(notes),
            self.scope.domain(),
            accuracy.to_json(),
            self.required,
            dict(sorted(self.laws.items())),
            mishaps=self.history.mishaps,
            fail_on=self.scope.fail_on,
            left_out=left_out,
        )
