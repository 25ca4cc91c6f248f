"""Sorting one quantity's failures by cause, and putting each cause into words."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Final

from bayesref.cases.draw import subject_of, with_role
from bayesref.cases.membership import BOUND_ROLES
from bayesref.cases.points import ends_of
from bayesref.declarations.kinds import Role
from bayesref.declarations.operations import Meaning
from bayesref.errors import BayesrefError, quoted
from bayesref.grading.answers import leaves, shaped_like
from bayesref.grading.diagnosis import Answered, Finding, diagnose
from bayesref.grading.diagnosis.errata import REMARKS
from bayesref.grading.diagnosis.gradients import SYMPTOMS
from bayesref.grading.diagnosis.off_support import OFF_SUPPORT_CAUSES, off_support_words
from bayesref.grading.implementation import MISHAPS
from bayesref.grading.judging.arguments import as_words, significant_digits
from bayesref.grading.judging.case import Case
from bayesref.grading.judging.support import OffSupport, point_argument
from bayesref.grading.questions.relations import relation_among
from bayesref.grading.workers.asking import Asker

_PLAIN_ERROR: Final = 0.1
"""A simpler input may have a smaller error, down to this: one that anyone sees at a glance."""
_PAST_ALL_DIGITS: Final = 1e3
_NUDGE: Final = 7
"""Times the square root of the format's epsilon: 1e-7 for a double."""
_ROUND_DIGITS: Final = 4
_MOST_VALUES_SHOWN: Final = 4
_MOST_ROUNDINGS: Final = 8
_LIMITS: Final = (0, 1, -math.inf, math.inf)
_FEW_FAILURES: Final = 3
_UNROUND_FACTORS: Final = (0.9876543211, 0.8712345679, 0.7345678913)
_LOCATIONS: Final = (Role.LOCATION, Role.SAMPLE_MEAN, Role.LOWER_END, Role.UPPER_END, Role.INSIDE)
_RELATED_OPERATIONS: Final[dict[Meaning | None, str]] = {
    Meaning.DENSITY: "density",
    Meaning.LOWER_TAIL: "tail",
    Meaning.UPPER_TAIL: "tail",
    Meaning.QUANTILES: "quantile",
    Meaning.VARIANCE: "spread",
    Meaning.SD: "spread",
}
_WITHOUT_A_VALUE: Final = {
    "error": "an error: {}",
    "crash": "a crash: {}",
    "timeout": "a time-out: {}",
    "adapter": "the adapter's fault: {}",
    "null": "the adapter's fault: the answer holds null; send Infinity and NaN as strings",
    "nan": "the answer is NaN",
    "infinite": "the answer is infinite, and should not be",
}


@dataclass
class Group:
    """Failures that seem to share a cause: a named mistake (`finding`), or else a symptom."""

    finding: Finding | None
    symptom: str
    exact: tuple[str, ...]
    """The arguments whose exact value the fault needs."""
    other_findings: Sequence[Finding]
    off_support: OffSupport | None = None
    """Where the points lie, if that is what the fault needs."""
    members: list[Answered] = field(default_factory=list)

    @property
    def cause(self) -> str:
        if self.off_support:
            return OFF_SUPPORT_CAUSES[self.off_support]
        if self.finding:
            return self.finding.name
        return SYMPTOMS[self.symptom][0] if self._is_in_a_partial else self.symptom

    @property
    def _is_in_a_partial(self) -> bool:
        case, judgement = self.members[0]
        return self.symptom in SYMPTOMS and bool(case.partials and judgement.wrong)

    def root(self, shown: Answered) -> str:
        """What its failures share with those of other quantities that likely have the same root.

        That is the family, and a named mistake, an error's message, or else one symptom in
        operations that code computes from each other.
        """
        quantity = shown.case.quantity
        if self.finding or self.off_support:
            how = (
                self.finding.variant.text if self.finding and not self.finding.variant.fits else ""
            )
        elif self.symptom == "error":
            how = _error_kind(shown.judgement.note)
        else:
            function = quantity.sibling(quantity.declared.gradient_of) or quantity
            kin = _RELATED_OPERATIONS.get(function.meaning) or function.operation
            how = f"{kin}{' gradient' * (function is not quantity)} {' '.join(self.exact)}"
        return f"{quantity.subject.usual.name} {self.cause} {how}".strip()

    @property
    def places(self) -> list[tuple[float, ...]]:
        return [tuple(case.args[name] for name in self.exact) for case, _ in self.members]

    @property
    def relation(self) -> str:
        """Words for how two arguments must be related, if the fault needs that and no one value."""
        return relation_among(self.exact, self.places)

    def admits(self, first: Answered, simpler: Answered) -> bool:
        """Whether a simpler failure can stand for the first: as plain, and of the same cause."""
        is_fainter = simpler.judgement.error < min(first.judgement.error / 4, _PLAIN_ERROR)
        if is_fainter or simpler.judgement.is_gross != first.judgement.is_gross:
            return False
        if self.finding:
            return self.finding.explains(simpler)
        if self.off_support:
            return simpler.judgement.symptom == first.judgement.symptom
        is_other = any(finding.explains(simpler) for finding in self.other_findings)
        return simpler.judgement.symptom == self.symptom and not is_other

    def describe(self, shown: Answered) -> str:
        if self.finding:
            remark = REMARKS.get((shown.case.quantity.name, self.cause))
            words = self.finding.variant.describe(shown.case) + f"; {remark}" * bool(remark)
            return _part_words(shown) + words
        if self.off_support:
            return off_support_words(self.off_support, self.members)
        words = _WITHOUT_A_VALUE.get(self.symptom, "").format(shown.judgement.note)
        if self._is_in_a_partial:
            words = f"it is {SYMPTOMS[self.symptom][1]}"
        words = words or self._describe_value(shown)
        return _part_words(shown) + words + self._describe_place(shown.case)

    def _describe_value(self, shown: Answered) -> str:
        case, judgement = shown
        if self.symptom == "form":
            form = shaped_like(case.truth, iter(lambda: "…", None))
            words = f"the answer should have the form {quoted(form, 80)}".replace("'…'", "…")
            keys = judgement.got if case.partials and type(judgement.got) is dict else ()
            unknown = next((key for key in keys if key not in case.args), None)
            return words if unknown is None else f"{words}; {quoted(unknown)} is not an argument"
        if pattern := _pattern(self.members, shown):
            return pattern
        if math.isinf(judgement.error):
            return "the answer is finite, and should not be"
        size, (answer, truth) = f"the relative error is {judgement.error:.1e}", _worst(shown)
        if isinstance(truth, bool | str):
            size = f"it has {answer} in place of {truth}"
        elif type(case.truth) is int or truth == 0:
            size = f"the answer is off by {answer - truth:+.3g}"
        elif judgement.error > _PAST_ALL_DIGITS:
            size = "no digit is right"
        elif answer == 0:
            size = "the answer is 0"
        if judgement.allowance:
            return f"{size}, more than its stated standard error allows"
        if judgement.note:
            return f"{size}, and {judgement.note}"
        if case.is_simulated:
            return f"{size}, more than chance allows in {case.accuracy.monte_carlo:,} draws"
        if _is_cancellation(shown):
            return f"{size}, as when a subtraction of the locations cancels; if harmless, set atol"
        return f"{size}, and none of the usual mistakes explains it"

    def _describe_place(self, shown: Case) -> str:
        args = shown.args
        if not self.exact:
            return ""
        if self.relation:
            return f"; it is right nearby, and wrong where {self.relation}"
        places = []
        for name in self.exact:
            values = dict.fromkeys([args[name], *(case.args[name] for case, _ in self.members)])
            words = [as_words(value, shown.accuracy.format) for value in values]
            more = ", …" * (len(words) > _MOST_VALUES_SHOWN)
            places.append(f"{name} = {', '.join(words[:_MOST_VALUES_SHOWN])}{more}")
        return f"; it is right nearby, and wrong at exactly {' and '.join(places)}"


def _worst(answered: Answered) -> tuple[Any, Any]:
    """The number of a wrong answer that is furthest out, and its truth."""
    case, judgement = answered
    place = judgement.wrong[0]
    return case.components.of_answer(judgement.got)[place], case.components.truths[place]


def _wrong_partials(answered: Answered) -> list[str]:
    case, judgement = answered
    directions = case.partials.directions if case.partials else []
    return [directions[place].label for place in sorted(judgement.wrong) if directions]


def _part_words(shown: Answered) -> str:
    """Which partial derivatives are wrong, to start a diagnosis."""
    if not (labels := _wrong_partials(shown)):
        return ""
    more = ", …" * (len(labels) > _MOST_VALUES_SHOWN)
    return f"in the partial by {', '.join(labels[:_MOST_VALUES_SHOWN])}{more}: "


def _pattern(members: Sequence[Answered], example: Answered) -> str:
    """Words for answers that are all off by one factor, or by one amount, as the example is."""
    shown = example.case
    least = shown.accuracy.format.least_normal / shown.accuracy.format.epsilon
    floor = shown.floor and not shown.partials
    pairs = {
        pair
        for pair in (_worst(member) for member in members if member.judgement.wrong)
        if all(type(x) is float and least < abs(x) < math.inf for x in pair)
    }
    if len(pairs) < 3 or not example.judgement.wrong:
        return ""
    answer, right = _worst(example)
    if type(right) is not float:
        return ""
    ratios, gaps = [got / truth for got, truth in pairs], [got - truth for got, truth in pairs]
    # A 0 or an infinity shows no pattern, and must not be described by one that it breaks.
    ratios.append(answer / right if right else math.inf)
    gaps.append(answer - right)
    if not all(map(math.isfinite, gaps)):
        return ""
    if max(ratios) - min(ratios) < 1e-3 * abs(ratios[0] - 1) * min(1, abs(ratios[0])):
        # A dropped constant multiplies a value by a positive number, and shifts a log.
        is_factor = (
            not shown.floor
            and not shown.partials
            and min(ratios) > 0
            and abs(min(ratios) - 1) > 1e-3
        )
        hint = ", as if a constant were dropped" * is_factor
        return f"each wrong answer is {min(ratios):.10g} times the truth{hint}"
    if max(gaps) - min(gaps) < 1e-3 * abs(gaps[0]):
        hint = ", as if a constant were dropped" * bool(floor and abs(min(gaps)) > 1e-3)
        return f"each wrong answer is the truth {min(gaps):+.4g}{hint}"
    return ""


def _is_cancellation(shown: Answered) -> bool:
    """Whether a mean is off only by a rounding of the locations that were given."""
    case, judgement = shown
    if (
        case.quantity.meaning not in (Meaning.MEAN, Meaning.POSTERIOR_MEAN)
        and not case.quantity.declared.parts
    ):
        return False
    given = (x for role in _LOCATIONS for x in with_role(case.quantity, case.args, role))
    size = max((abs(x) for x in given if type(x) is float), default=0)
    mean, truth = _worst(shown)
    return judgement.wrong == (0,) and abs(
        mean - truth
    ) <= _MOST_ROUNDINGS * case.accuracy.format.ulp(size)


def _neighbours(case: Case, name: str) -> list[Case]:
    """The case with one argument a little lower, and a little higher."""
    value = case.args[name]
    is_count = type(value) is int
    format = case.accuracy.format
    nudge = _NUDGE * math.sqrt(format.epsilon)
    step = 1 if is_count else nudge * min(abs(value), abs(1 - value) or 1) or nudge**2
    cases = []
    for moved in (value - step, value + step):
        args = case.args | {name: moved if is_count else format.nearest(moved)}
        with suppress(BayesrefError):
            cases.append(Case(case.quantity, args, case.accuracy))
    return cases


def _is_special(case: Case, name: str) -> bool:
    """Whether code may have a branch for this value: it is round, or equals another argument."""
    value = case.args[name]
    role = next(a.kind.role for a in case.quantity.arguments if a.name == name)
    if value == 0 and role in (Role.LOCATION, *BOUND_ROLES) and not case.partials:
        return False  # A tiny answer is no longer tiny beside a nudged zero.
    if role is Role.POINT and type(value) is int:
        first, last = ends_of(subject_of(case.quantity, case.args))
        if last - first <= 1 or list in map(type, case.args.values()):
            return False  # Another category is not a neighbour.
    if type(value) is int:
        return significant_digits(value) <= 2 and type(leaves(case.truth)[0]) is float
    if type(value) is not float or math.isinf(value):
        return False
    has_twin = list(case.args.values()).count(value) > 1
    return has_twin or significant_digits(value, case.accuracy.format) <= _ROUND_DIGITS


def _exact_arguments(answered: Answered, asker: Asker) -> tuple[str, ...]:
    """The round arguments on both sides of which the answer is right, and by a wide margin."""
    case, judgement = answered
    if judgement.symptom in (*MISHAPS, "form") or case.quantity.is_costly or case.off_support:
        return ()
    margin = math.inf if case.is_simulated else judgement.error / 1000
    if case.is_simulated and 0 < case.strain(judgement.got) < 3:
        return ()
    exact = []
    for name in filter(lambda name: _is_special(case, name), case.args):
        judged = asker.judgements(_neighbours(case, name), hasty=True)
        if judged and all(j.outcome == "pass" and j.error <= margin for j in judged):
            exact.append(name)
    return tuple(exact)


def _error_kind(note: str) -> str:
    """An error's message without its particulars."""
    return re.sub(r"[-+]?[\d.]+(e[-+]?\d+)?", "", note)[:30]


def _needs_its_place(answered: Answered, inside: Sequence[Answered], asker: Asker | None) -> bool:
    """Whether a wrong number off the support is wrong for that reason, and not as inside it."""
    case, judgement = answered
    if not case.off_support or judgement.symptom in (*MISHAPS, "form"):
        return False
    is_given_anywhere = any(other.judgement.got == judgement.got for other in inside)
    is_faint = not judgement.is_gross or (is_given_anywhere and judgement.got not in _LIMITS)
    if is_faint and any(other.judgement.symptom == judgement.symptom for other in inside):
        return False
    point = point_argument(case.quantity)
    if case.off_support is not OffSupport.NOT_WHOLE or not (asker and point):
        return True
    whole = case.args | {point.name: math.floor(case.args[point.name])}
    judged = asker.judgements([Case(case.quantity, whole, case.accuracy)])
    return not any(j.outcome == "fail" and j.got == judgement.got for j in judged)


def _more_evidence(case: Case, asker: Asker) -> list[Answered]:
    """Failures near a round input, whose short answer several mistakes might give by chance."""
    near = []
    for factor in _UNROUND_FACTORS:
        args = {
            name: case.accuracy.format.nearest(value * factor**place)
            if type(value) is float
            else value
            for place, (name, value) in enumerate(case.args.items(), 1)
        }
        with suppress(BayesrefError):
            near.append(Case(case.quantity, args, case.accuracy))
    judged = map(Answered, near, asker.judgements(near))
    return [answered for answered in judged if answered.judgement.outcome == "fail"]


def _findings(
    failures: Sequence[Answered], passes: Sequence[Answered], asker: Asker | None
) -> list[Finding | None]:
    findings = diagnose(failures, passes)
    if asker and not any(findings) and 0 < len(failures) < _FEW_FAILURES:
        case, judgement = failures[0]
        if judgement.got is not None and not (case.off_support or case.quantity.is_costly):
            return diagnose([*failures, *_more_evidence(case, asker)], passes)[: len(failures)]
    return findings


def group(
    failures: Sequence[Answered], passes: Sequence[Answered], asker: Asker | None
) -> list[Group]:
    """By named mistake; then by how the point misses the support; then by symptom and by the
    arguments whose exact values the failure needs."""
    findings = _findings(failures, passes, asker)
    named = [finding for finding in dict.fromkeys(findings) if finding]
    groups: dict[tuple[Any, ...], Group] = {}
    inside = [answered for answered in failures if not answered.case.off_support]
    apart: dict[OffSupport | None, Group] = {}
    for answered, finding in zip(failures, findings, strict=True):
        symptom, note = answered.judgement.symptom, answered.judgement.note
        if not finding and _needs_its_place(answered, inside, asker):
            place = answered.case.off_support
            apart.setdefault(place, Group(None, symptom, (), named, place)).members.append(answered)
            continue
        is_seen_inside = any(
            other.symptom == symptom and other.is_gross >= answered.judgement.is_gross
            for _, other in inside
        )
        if not finding and answered.case.off_support and is_seen_inside and symptom not in MISHAPS:
            continue  # It is one of the faults inside the support, which have their own examples.
        exact = _exact_arguments(answered, asker) if asker and not finding else ()
        key = (finding,) if finding else (symptom, _error_kind(note) * (symptom == "error"), exact)
        groups.setdefault(key, Group(finding, symptom, exact, named)).members.append(answered)
    for key, one in list(groups.items()):
        general = groups.get((*key[:2], ()))
        if one.exact and general and not _is_repeated(one):
            general.members += groups.pop(key).members
        elif one.exact and one.symptom == "zero" and (other := groups.get(("wrong", *key[1:]))):
            other.members += groups.pop(key).members  # Its wrong value happens to be 0.
    return [*groups.values(), *apart.values()]


def _is_repeated(one: Group) -> bool:
    """Whether exact values recur. Rounding errors come and go, and so mimic one now and then."""
    is_known = any(case.source == "known" for case, _ in one.members)
    return is_known or len(set(one.places)) < len(one.places) or bool(one.relation)
