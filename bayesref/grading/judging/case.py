"""One question, its true answer, and the judgement of any other."""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Final, NamedTuple

from bayesref.catalogue import Quantity
from bayesref.declarations.operations import Meaning, Returns
from bayesref.errors import UndecidedError
from bayesref.grading import verdict
from bayesref.grading.answers import WrongForm, aligned, leaves, read_answer, value_and_error
from bayesref.grading.implementation import Arguments, Reply
from bayesref.grading.judging import simulation
from bayesref.grading.judging.components import Components, Partials, floor_of
from bayesref.grading.judging.conditioning import Movement, kinks, movement
from bayesref.grading.judging.conventions import convention
from bayesref.grading.judging.support import OffSupport, is_at_infinity, off_support
from bayesref.grading.judging.ties import Ties, as_region, is_ascending
from bayesref.grading.judging.truth import BITS, truth_as_text, truth_at
from bayesref.grading.verdict import Accuracy, Span

GIVEN: Final = "given"
"""The tier and the source of a case that the user chose."""

OUTSIDE: Final = "outside"
"""The source of a case whose point was drawn off the support."""

_REFUSALS: Final = ("error", "crash", "unsupported", "nan", "null")
_DEFAULT_ACCURACY: Final = Accuracy()
_MANY_DRAWS: Final = 1000
"""In an interval's two tails: enough for the error of its ends to be about normal."""
_NEEDS_MONTE_CARLO: Final = "its standard_error counts only under --monte-carlo"
_IMPRECISE: Final = (
    f"a standard_error above {simulation.MOST_TELLING_ERROR:.0%} of the value, or above"
    f" {simulation.MOST_TELLING_ERROR} for a log, is too large to earn a pass; use more draws"
)


class Judgement(NamedTuple):
    outcome: str
    """`pass`, `fail`, or a key of `report.NOT_GRADED`."""
    error: float = math.inf
    """Relative, of the worst number in the answer; for a failure, of the worst that fails."""
    got: Any = None
    symptom: str = ""
    """How it failed: wrong, nan, infinite, form, null, or the status of a reply with no value.

    A partial derivative may also be `zero`.
    """
    note: str = ""
    is_gross: bool = True
    """Of a failure: whether it has no value, or one with next to no correct digits."""
    wrong: tuple[int, ...] = ()
    """The places of the components that fail, the worst first."""
    allowance: tuple[float, ...] = ()
    """How far from the truth each component could lie, by the answer's own standard errors."""

    @property
    def digits(self) -> float:
        return verdict.correct_digits(self.error)


def _bits(quantity: Quantity, accuracy: Accuracy) -> int:
    if accuracy.monte_carlo and quantity.is_costly:
        return 40
    return BITS if accuracy.rtol > 2.0 ** (12 - BITS) else 2 * BITS


def _symptom(answers: Sequence[Any]) -> str:
    numbers = [answer for answer in answers if type(answer) is float]
    if any(map(math.isnan, numbers)):
        return "nan"
    return "infinite" if any(map(math.isinf, numbers)) else "wrong"


class Case:
    """`args` are canonical. A question with no answer raises the reference's error."""

    def __init__(
        self,
        quantity: Quantity,
        args: Arguments,
        accuracy: Accuracy = _DEFAULT_ACCURACY,
        tier: str = GIVEN,
        source: str = GIVEN,
        point: Sequence[float] | None = None,
        kind: str = "",
    ) -> None:
        self.quantity = quantity
        self.args = args
        self.accuracy = accuracy
        self.tier = tier
        self.source = source
        self.point = point
        """Where in the unit cube it was drawn."""
        self.kind = kind
        """For a known case, the kind of fault that it has exposed; off the support, how."""
        self.ulps = verdict.ULPS
        """How far each real input may move."""
        self.batch: Sequence[Arguments] = ()
        """The inputs that were asked along with it, in order."""
        self.allowance: tuple[float, ...] = ()
        """As in the judgement of an answer that states its standard errors."""
        self.truth = truth_at(quantity, args, _bits(quantity, accuracy))
        self.floor = floor_of(quantity)
        """The size below which the error of a single number is judged absolutely."""

    @cached_property
    def components(self) -> Components:
        if self.quantity.returns is Returns.GRADIENT:
            return Partials(self.quantity, self.args, self.truth, self.accuracy.format)
        return Components(self.quantity, self.truth)

    @property
    def partials(self) -> Partials | None:
        """The components, if this is a gradient."""
        return self.components if isinstance(self.components, Partials) else None

    def expected(self, digits: int = 20) -> Any:
        """The truth as text."""
        return truth_as_text(self.quantity, self.args, digits)

    @cached_property
    def off_support(self) -> OffSupport | None:
        return off_support(self.quantity, self.args)

    def _may_refuse(self, status: str) -> bool:
        """Code need not answer off the support, and may raise an error at x = ±∞."""
        if status == "error" and is_at_infinity(self.quantity, self.args):
            return True
        return status in _REFUSALS and self.off_support is not None

    @cached_property
    def _movement(self) -> Movement:
        bits = _bits(self.quantity, self.accuracy)
        return movement(
            self.quantity,
            self.args,
            self.truth,
            self.components,
            self.accuracy.format,
            bits,
            self.ulps,
        )

    @cached_property
    def _kinks(self) -> dict[int, Span]:
        return kinks(self.quantity, self.args, self.partials, BITS) if self.partials else {}

    @cached_property
    def _moved(self) -> list[Span]:
        """At a kink the inputs' rounding only carries a partial from one side to the other."""
        return [self._kinks.get(place, span) for place, span in enumerate(self._movement.spans)]

    def with_allowance(self, allowance: tuple[float, ...]) -> "Case":
        """The same question, for an answer that may lie this far from the truth by chance."""
        if allowance == self.allowance:
            return self
        other = copy(self)
        other.allowance = allowance
        vars(other).pop("simulated", None)
        return other

    @property
    def is_simulated(self) -> bool:
        return bool(self.allowance) or self._has_known_error

    @property
    def _has_known_error(self) -> bool:
        return bool(self.accuracy.monte_carlo) and simulation.can_be_simulated(self.quantity)

    @property
    def _is_slowly_simulated(self) -> bool:
        """Whether it is a simulated interval of a comparison, whose `simulated` span is costly."""
        return (
            self._has_known_error
            and not self.allowance
            and self.quantity.is_costly
            and self.quantity.meaning in (Meaning.DIFFERENCE, Meaning.LIFT)
        )

    def _interval_strain(self, ends: list[float]) -> float:
        draws = self.accuracy.monte_carlo or 0
        return simulation.interval_strain(self.quantity, self.args, ends, draws)

    @cached_property
    def simulated(self) -> list[Span] | None:
        """Where each number may fall by chance, if the answer is simulated."""
        draws = self.accuracy.monte_carlo if self._has_known_error else None
        known = simulation.spans(self.quantity, self.args, self.truth, draws) if draws else None
        if not self.allowance:
            return known
        return [
            verdict.hull([truth - allowance, truth + allowance, *(known[place] if known else ())])
            for place, (truth, allowance) in enumerate(
                zip(self.components.truths, self.allowance, strict=True)
            )
        ]

    @cached_property
    def _ties(self) -> Ties | None:
        return (
            Ties(self.quantity, self.args, self.accuracy) if Ties.apply_to(self.quantity) else None
        )

    def _spans(self, *widenings: Sequence[Span] | None) -> list[Span]:
        """Each component's passing answers: the tolerance around these movements of the truth."""
        spans, floors = [], self.components.floors
        for place, truth in enumerate(self.components.truths):
            if isinstance(truth, bool | str):
                spans.append(Span(truth, truth))  # type: ignore[arg-type]
                continue
            moved = verdict.reach(truth, [widening[place] for widening in widenings if widening])
            spans.append(verdict.accepted(truth, moved, self.accuracy, floors[place]))
        return spans

    def accepted(self) -> Any:
        """The truth's form, with the span of passing answers for each number."""
        spans = self._spans(self.simulated, self._moved)
        return self.components.in_form(
            [span.low if isinstance(span.low, bool | str) else span for span in spans]
        )

    def fixes_a_digit(self) -> bool:
        return all(map(self._fixes_a_digit, range(len(self.components.truths))))

    def _fixes_a_digit(self, place: int) -> bool:
        truth, floor = self.components.truths[place], self.components.floors[place]
        moved = self._moved[place]
        return place in self._kinks or verdict.fixes_a_digit(truth, moved, self.accuracy, floor)

    def is_unique(self) -> bool:
        """False where `accepted` cannot describe the right answers, as where they are tied."""
        if self.partials:
            return not self.partials.constrained
        return self._ties is None or self._ties.is_unique(self.truth)

    def conditioning(self) -> float:
        """The relative error that moving the inputs accounts for."""
        numbers = (
            (place, span)
            for place, span in enumerate(self._movement.spans)
            if not isinstance(self.components.truths[place], bool | str)
        )
        return max((self._error(place, end) for place, span in numbers for end in span), default=0)

    def strain(self, got: Any) -> float:
        """How much of its allowance a simulated answer uses; 0 if its error is far from normal."""
        if got == self.truth or self.quantity.returns is Returns.REGION or not self.is_simulated:
            return 0.0
        try:
            answers = aligned(got, self.truth)
        except WrongForm:
            return 0.0
        if self._is_slowly_simulated:
            tails = 1 - simulation.mass_of(self.quantity, self.args)
            is_normal = tails * (self.accuracy.monte_carlo or 0) > _MANY_DRAWS
            return self._interval_strain(answers) if is_normal else 0.0
        strains = [0.0]
        for answer, truth, (low, high) in zip(
            answers, self.components.truths, self.simulated or (), strict=True
        ):
            nearer, further = sorted((truth - low, high - truth))
            if type(truth) is not float or not 0 < further < 1.5 * nearer:
                return 0.0
            strains.append(abs(answer - truth) / further)
        return max(strains)

    def _outside(self, answers: dict[int, Any], spans: Sequence[Span]) -> list[int]:
        truths = self.components.truths
        return [
            place
            for place, answer in answers.items()
            if not verdict.passes(answer, truths[place], spans[place], self.accuracy)
        ]

    def _error(self, place: int, answer: Any) -> float:
        truth, floor = self.components.truths[place], self.components.floors[place]
        if isinstance(truth, bool | str):
            return float(answer != truth)
        return verdict.error(answer, truth, floor, self.accuracy.format)

    def judge(self, reply: Reply, *, hasty: bool = False) -> Judgement:
        """A `hasty` judgement leaves out conditioning, so its failures are only suspicions."""
        if reply.status != "value":
            outcome = "unsupported" if reply.status == "unsupported" else "fail"
            outcome = "refused" if self._may_refuse(reply.status) else outcome
            return Judgement(outcome, symptom=reply.status, note=reply.message)
        got, errors = value_and_error(read_answer(reply.value))
        if errors is None:
            judgement = self._judge_answer(got, hasty)
            return judgement._replace(allowance=self.allowance) if self.allowance else judgement
        plain = self.with_allowance(())
        judgement = plain._judge_answer(got, hasty)
        if judgement.symptom not in ("wrong", "infinite") or judgement.outcome != "fail":
            return judgement
        if not self.accuracy.monte_carlo:
            return judgement._replace(note=_NEEDS_MONTE_CARLO)
        return plain._judge_by_stated_errors(judgement, errors, hasty)

    def _judge_by_stated_errors(self, failed: Judgement, errors: Any, hasty: bool) -> Judgement:
        """For an answer that fails without them."""
        got, truths = failed.got, self.components.truths
        try:
            answers, errors = self.components.of_answer(got), self.components.of_answer(errors)
            stated = {place: (answers[place], errors[place]) for place in failed.wrong}
        except (WrongForm, KeyError):
            return failed._replace(note="its standard_error must have the form of its value")
        if not stated or any(isinstance(truth, bool | str) for truth in truths):
            return failed
        if any(error < 0 for _, error in stated.values()):
            return failed._replace(note="its standard_error is negative")
        draws = self.accuracy.monte_carlo or 0
        allowance, is_telling = simulation.stated_allowance(
            self.quantity, len(truths), stated, draws
        )
        judgement = (
            self.with_allowance(allowance)._judge_answer(got, hasty)._replace(allowance=allowance)
        )
        if judgement.outcome != "fail" and not is_telling:
            return Judgement("imprecise", got=got, note=_IMPRECISE)
        return judgement

    def _judge_answer(self, got: Any, hasty: bool) -> Judgement:
        if type(got) is float and type(self.truth) is float:
            # Nearly every answer ends here.
            error = verdict.error(got, self.truth, self.floor, self.accuracy.format)
            if error < self.accuracy.rtol:
                return Judgement("pass", max(error, self.accuracy.least_error), got)
        try:
            judgement = self._judge_value(got, hasty)
        except UndecidedError as doubt:
            return Judgement("undecided", got=got, note=str(doubt))
        if judgement.outcome == "fail" and self._may_refuse(judgement.symptom):
            return Judgement("refused", got=got, symptom=judgement.symptom)
        return judgement._replace(error=max(judgement.error, self.accuracy.least_error))

    def _judge_value(self, got: Any, hasty: bool) -> Judgement:
        if self.quantity.returns is Returns.REGION:
            got = as_region(got, discrete=bool(self._ties and self._ties.discrete))
        try:
            answers = self.components.of_answer(got)
        except WrongForm:
            return self._judge_other_form(got)
        if self.partials and not answers:
            return Judgement("unsupported", got=got)
        error = max((self._error(*item) for item in answers.items()), default=0.0)
        passed = Judgement("pass", error, got)
        if not (outside := self._outside(answers, self._spans())):
            return passed
        if self._is_slowly_simulated:
            return self._judge_by_tails(answers, passed)
        if self.simulated and not (outside := self._outside(answers, self._spans(self.simulated))):
            is_vacuous = simulation.is_out_of_reach(
                self.quantity, self.args, self.truth, self.simulated[0]
            )
            return passed._replace(outcome="ill_conditioned") if is_vacuous else passed
        if note := convention(self.quantity, self.args, {i: answers[i] for i in outside}):
            return Judgement("convention", got=got, note=note)
        if hasty:
            return self._failed(got, answers, outside)
        return self._judge_with_allowances(answers, outside, passed)

    def _judge_with_allowances(
        self, answers: dict[int, Any], outside: list[int], passed: Judgement
    ) -> Judgement:
        """For an answer that the tolerance alone does not accept."""
        got = passed.got
        if self._ties:
            in_form = self.components.in_form(list(answers.values()))
            if self._is_tied(in_form):
                return Judgement("pass", 0.0, got)
        if wrong := self._outside(answers, self._spans(self.simulated, self._moved)):
            return self._unless_draws_are_lost(self._failed(got, answers, wrong))
        if self._ties and self._ties.rejects(in_form, [self.truth, *self._movement.variants]):
            return self._failed(got, answers, outside)
        if not all(map(self._fixes_a_digit, outside)):
            return passed._replace(outcome="ill_conditioned")
        # An integer that is right for an input within rounding has no wrong digit, and nor has a
        # derivative between the two sides of a kink.
        if type(self.components.truths[outside[0]]) is int:
            return passed._replace(error=0.0)
        errors = (self._error(*item) for item in answers.items() if item[0] not in self._kinks)
        return passed._replace(error=max(errors, default=0.0))

    def _failed(self, got: Any, answers: dict[int, Any], places: Iterable[int]) -> Judgement:
        errors = {place: self._error(place, answers[place]) for place in places}
        wrong = tuple(sorted(errors, key=lambda place: -errors[place]))
        error, symptom = errors[wrong[0]], _symptom([answers[place] for place in wrong])
        is_gross = error > self.accuracy.gross_error
        if self.partials and is_gross and not any(answers[place] for place in wrong):
            symptom = "zero"
        return Judgement("fail", error, got, symptom, "", is_gross, wrong)

    def left_out(self, got: Any) -> list[str]:
        """The finite arguments by which a gradient gives no partial derivative."""
        if type(got) is not dict or not self.partials:
            return []
        finite = (name for name in self.truth if self.args[name] not in (math.inf, -math.inf))
        return [name for name in finite if name not in got]

    def digits_of_components(self, got: Any) -> list[float | None]:
        """None for one that is left out. The list is empty for an answer of another form."""
        try:
            answers = self.components.of_answer(got)
        except WrongForm:
            return []
        return [
            verdict.correct_digits(self._error(place, answers[place])) if place in answers else None
            for place in range(len(self.components.truths))
        ]

    def _judge_by_tails(self, answers: dict[int, Any], passed: Judgement) -> Judgement:
        """Conditioning is left out: it is costly, and far below what a simulation can resolve."""
        triples = zip(answers.values(), self.components.truths, self._spans(), strict=True)
        # Each end is first given what rtol and atol allow.
        nearer = [end + (truth - min(max(end, low), high)) for end, truth, (low, high) in triples]
        if self._interval_strain(nearer) <= 1:
            return passed
        return self._unless_draws_are_lost(self._failed(passed.got, answers, answers))

    def _is_tied(self, got: Any) -> bool:
        if self._ties is None:
            return False
        draws = self.accuracy.monte_carlo
        if draws and self.quantity.returns is Returns.REGION and is_ascending(got):
            return simulation.is_about_shortest(self.quantity, self.args, got, draws)
        return self._ties.accepts(got, [self.truth, *self._movement.variants])

    def _unless_draws_are_lost(self, failed: Judgement) -> Judgement:
        _, _, draws, format = self.accuracy
        if (
            draws
            and self._has_known_error
            and simulation.draws_are_lost(self.quantity, self.args, draws, format)
        ):
            return Judgement("ill_conditioned", got=failed.got)
        return failed

    def _judge_other_form(self, got: Any) -> Judgement:
        """An HDR with another number of pieces may still be right."""
        if None in leaves(got):
            return Judgement("fail", got=got, symptom="null")
        if self._ties and self._is_tied(got):
            return Judgement("pass", 0.0, got)
        if self._ties and any(self.agree(got, other) for other in self._movement.variants):
            return Judgement("ill_conditioned", got=got)
        is_nan = type(got) is float and math.isnan(got)
        return Judgement("fail", got=got, symptom="nan" if is_nan else "form")

    def agree(self, got: Any, other: Any, rtol: float | None = None) -> bool:
        """Whether an answer is within a tolerance, by default the user's, of some other value."""
        components = self.partials or Components(self.quantity, other)
        try:
            answers, values = components.of_answer(got), components.of_truth(other)
        except WrongForm:
            return False
        accuracy = self.accuracy if rtol is None else Accuracy(rtol, format=self.accuracy.format)

        def is_near(answer: Any, value: Any, floor: float) -> bool:
            if isinstance(value, bool | str):
                return bool(answer == value)
            return verdict.accepted(value, Span(value, value), accuracy, floor).holds(answer)

        return all(is_near(x, values[i], components.floors[i]) for i, x in answers.items())
