"""Which mistakes explain an implementation's wrong answers.

An answer of many digits ("sharp") that a mistake reproduces is proof. A short one, such as 0 or a
small count, is taken as proof only if the mistake also accounts for the answers that passed.
Points off the support are no evidence, since nearly any mistake gives 0 or 1 there.
"""

import math
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from bayesref.cases.tiers import ORDINARY
from bayesref.errors import BayesrefError
from bayesref.grading.answers import WrongForm, leaves
from bayesref.grading.diagnosis.mistake import Variant, tolerances, variants_of
from bayesref.grading.implementation import Reply
from bayesref.grading.judging.arguments import significant_digits
from bayesref.grading.judging.case import Case, Judgement
from bayesref.grading.verdict import correct_digits, hull

_SHARP_DIGITS: Final = 8
_SHARE_OF_PASSES: Final = 0.97
_FEW: Final = 10
_DIGITS_BEYOND_CHANCE: Final = 4
_SHARE_OF_ALIKE: Final = 0.8
_TRIED_PER_SORT: Final = 4
_MOST_FINDINGS: Final = 4
_SHARE_MARKED: Final = 0.25


class Answered(NamedTuple):
    case: Case
    judgement: Judgement


def _tolerance(passed: Answered) -> float:
    """How near to a right answer a mistake's prediction must be, to account for it."""
    return max(passed.case.accuracy.rtol, 10 * passed.judgement.error)


class Finding(NamedTuple):
    """One variant of the mistake with this name."""

    name: str
    variant: Variant

    def explains(self, answered: Answered) -> bool:
        case, judgement = answered
        got = judgement.got
        if got is None or judgement.symptom == "null":
            return False
        if self.variant.fits:
            try:
                fits = self.variant.fits(case, got)
            except (BayesrefError, ArithmeticError, ValueError, TypeError, WrongForm):
                return False
            return judgement.outcome == "pass" if fits is None else fits
        predicted = self.variant.prediction(case)
        if predicted is None:
            return False
        # The prediction must be far nearer to a wrong answer than the truth is.
        is_wrong = judgement.outcome == "fail"
        least, most = tolerances(case.accuracy.format)
        rtol = max(min(most, judgement.error / 1000) if is_wrong else _tolerance(answered), least)
        if not isinstance(predicted, Case):
            return case.agree(got, predicted, rtol)
        if case.accuracy.monte_carlo or case.accuracy.atol or case.accuracy.rtol > most:
            if len(case.allowance) == len(predicted.components.truths):
                predicted = predicted.with_allowance(case.allowance)
            return predicted.judge(Reply("value", got), hasty=True).outcome == "pass"
        return case.agree(got, predicted.truth, rtol)


def _numbers(answered: Answered) -> list[float]:
    """The numbers of an answer that say something: not 0, 1, infinite, an argument, or right."""
    case, judgement = answered
    truths, given = leaves([case.truth, case.args]), leaves(judgement.got)
    if case.partials and judgement.wrong:
        answers = case.partials.of_answer(judgement.got)
        truths, given = leaves(case.args), [answers[place] for place in judgement.wrong]
    numbers = (x for x in given if type(x) is float and math.isfinite(x))
    _, most = tolerances(answered.case.accuracy.format)
    return [x for x in numbers if x and abs(x - 1) > most and x not in truths]


def _is_sharp(answered: Answered) -> bool:
    """Whether the answer has too many compared digits for a mistake to match it by chance."""
    accuracy = answered.case.accuracy
    is_exacting = accuracy.rtol <= 10 ** (2 - _SHARP_DIGITS)
    is_exacting &= not (accuracy.monte_carlo or accuracy.atol)
    numbers = (x for x in _numbers(answered) if x % 1 or accuracy.format.ulp(x) > 1)
    digits = (significant_digits(x, accuracy.format) for x in numbers)
    return is_exacting and max(digits, default=0) >= _SHARP_DIGITS


def _digits_reproduced(explained: list[Answered]) -> float:
    """How many digits of distinct wrong answers a mistake accounts for, all told.

    Under a loose tolerance only so many digits of each were compared.
    """
    digits: dict[float, float] = {}
    for answered in explained:
        rtol, atol, draws, format = answered.case.accuracy
        for x in _numbers(answered):
            slack = max(rtol, atol / abs(x), draws**-0.5 if draws else 0.0)
            digits[x] = min(significant_digits(x, format), correct_digits(slack))
    return sum(digits.values())


def _stand_apart(
    explained: list[Answered], alike: list[Answered], passes: Sequence[Answered]
) -> bool:
    """Whether, in order of the truths, many right answers lie between these and the others.

    The same answer then has two causes, as −∞ may have in a far tail and in the middle.
    """
    if any(type(answered.case.truth) is not float for answered in (*alike, *passes)):
        return False
    own = hull([answered.case.truth for answered in explained])
    others = [a.case.truth for a in alike if not any(a is answered for answered in explained)]
    gaps = (hull([truth, min(max(truth, own.low), own.high)]) for truth in others)
    return all(sum(low < a.case.truth < high for a in passes) >= _FEW for low, high in gaps)


def _has_ordinary(answers: Sequence[Answered]) -> bool:
    return any(answered.case.tier == ORDINARY.name for answered in answers)


def _is_shown(
    finding: Finding, explained: list[Answered], wrong: list[Answered], passes: Sequence[Answered]
) -> bool:
    """Whether the wrong answers that a mistake reproduces are evidence enough to name it."""
    failures = len(wrong)
    if finding.variant.is_pervasive:
        return len(explained) >= max(3, _SHARE_MARKED * failures)
    # Far out, a derivative tends to something as simple as 1/scale. What an overflow leaves of it
    # is then also what several mistakes would give.
    if wrong[0].case.partials and _has_ordinary(passes) and not _has_ordinary(explained):
        return False
    enough = min(failures, 2)
    if not finding.variant.fits and sum(map(_is_sharp, explained)) >= enough:
        return True
    is_telling = finding.variant.is_telling
    if is_telling and not any(is_telling(answered.judgement.got) for answered in explained):
        return False
    says_something = _digits_reproduced(explained) >= _DIGITS_BEYOND_CHANCE or len(passes) >= _FEW
    if not says_something or len(explained) < min(failures, 3):
        return False
    # An answer that is given for anything, such as 0, is right by chance now and then.
    answers = {repr(answered.judgement.got) for answered in explained}
    alike = [answered for answered in wrong if repr(answered.judgement.got) in answers]
    if len(explained) < _SHARE_OF_ALIKE * len(alike) and not _stand_apart(explained, alike, passes):
        return False
    spare = len(passes) * (1 - _SHARE_OF_PASSES)
    for answered in passes:
        spare -= not finding.explains(answered)
        if spare < 0:
            # It may still be the mistake of one branch of the code, if many sharp answers fit it.
            return sum(map(_is_sharp, explained)) >= max(3, failures / 2)
    return True


def _first_of_each_sort(failures: Sequence[Answered], most: int) -> list[Answered]:
    sorts: dict[Any, list[Answered]] = {}
    for answered in failures:
        case, judgement = answered
        sort = case.tier, judgement.symptom, judgement.is_gross, _is_sharp(answered)
        sorts.setdefault(sort, []).append(answered)
    return [answered for alike in sorts.values() for answered in alike[:most]]


def diagnose(failures: Sequence[Answered], passes: Sequence[Answered]) -> list[Finding | None]:
    """The mistake behind each failure of one quantity, where one is shown."""
    valued = [a for a in failures if a.judgement.got is not None and not a.case.off_support]
    if not valued:
        return [None] * len(failures)
    quantity = valued[0].case.quantity
    tried = valued[:1] if quantity.is_costly else _first_of_each_sort(valued, _TRIED_PER_SORT)
    candidates = [Finding(*named) for named in variants_of(quantity)]
    explained = {
        finding: [answered for answered in valued if finding.explains(answered)]
        for finding in candidates
        if any(map(finding.explains, tried))
    }
    found: dict[int, Finding] = {}
    for _ in range(_MOST_FINDINGS):
        left = {f: [a for a in answers if id(a) not in found] for f, answers in explained.items()}
        ranked = sorted((f for f in left if left[f]), key=lambda finding: -len(left[finding]))
        best = next((f for f in ranked if _is_shown(f, left[f], valued, passes)), None)
        if best is None:
            break
        if best.variant.is_pervasive:
            return [found.get(id(a), best if a.judgement.wrong else None) for a in failures]
        outside = (a for a in failures if a.case.off_support and not best.variant.fits)
        found |= dict.fromkeys(map(id, [*left[best], *filter(best.explains, outside)]), best)
    return [found.get(id(answered)) for answered in failures]


def exposed(case: Case) -> list[str]:
    """The names of the mistakes whose answer to this case would fail."""
    names: list[str] = []
    for name, variant in variants_of(case.quantity):
        if name not in names and (predicted := variant.prediction(case)) is not None:
            answer = predicted.truth if isinstance(predicted, Case) else predicted
            if case.judge(Reply("value", answer)).outcome == "fail":
                names.append(name)
    return names
