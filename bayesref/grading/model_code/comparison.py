"""The code's answers beside the model file's, and how far apart rounding allows them to be.

There are two allowances. The strict one is for sound code. The lenient one also admits code that
adds its rows one by one, or takes the log of a probability that has been rounded or clipped. An
answer between the two is not graded, unless a named mistake reproduces it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from functools import reduce
from typing import Final, Self

import numpy as np

from bayesref.grading.model_code.careless import Careless
from bayesref.grading.model_code.forms import Form
from bayesref.grading.model_code.statement import Terms
from bayesref.grading.model_code.summation import Summation, Weighted
from bayesref.grading.verdict import Accuracy
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats, Indices
from bayesref.posterior.multilevel.gradients import gradient_of
from bayesref.posterior.multilevel.magnitudes import Magnitudes
from bayesref.symbolic.algebra import walk

_BY_POINT: Final = ("points", "answers", "got", "truth", "strict", "lenient", "_is_widened")
_LENIENCE: Final = 8
"""The lenient allowance is this many times its first-order bound."""
_GROSS: Final = 100
"""A gradient that has lost a row is off by more than so many strict allowances."""
_ULPS_OF_A_CHANGE: Final = 200
"""Units of rounding allowed in what a mistake adds, whose own error bound is not worked out."""


def _rounding_of_sum(
    of: Magnitudes, terms: Terms, epsilon: float, rtol: float, additions: float
) -> Floats:
    """Σ |weight|·(ε·magnitude + (rtol + ε·additions)·|value|), over the rows of every term.

    The magnitude is the running error bound of `Magnitudes`, and `additions` the units of rounding
    that adding the rows costs: log₂(n)/2 for pairwise summation, and √n one by one.
    """
    found = np.zeros((of.at.count, 1))
    for term, weights in terms:
        each = epsilon * of(term) + (rtol + epsilon * additions) * abs(of.at(term))
        found += np.where(weights == 0, 0, each * abs(weights)).sum(-1, keepdims=True)
    return found


class Comparison(ABC):
    """The code's answers (`got`) and the file's (`truth`), with the two allowances.

    Arrays have a row for each point, and a column for each number that is compared.
    """

    noun: str

    def __init__(self, form: Form, accuracy: Accuracy, points: Floats, answers: Floats) -> None:
        self.form, self.accuracy, self.points, self.answers = form, accuracy, points, answers
        self.statement, self._careless = form.statement, Careless(form.statement)
        self.got = self.statement.in_batches(self._comparable, points, answers)
        self.truth = self._total(form.terms)
        self.strict = self._allowance(points, answers, is_lenient=False)
        self.lenient = self.strict.copy()
        self._is_widened = np.zeros(len(points), dtype=bool)

    @abstractmethod
    def _comparable(self, points: Floats, answers: Floats) -> Floats:
        """The answers in the file's own variables."""

    @abstractmethod
    def _evaluate(self, terms: Terms, points: Floats) -> Floats:
        """The value of a sum of terms, or its gradient."""

    @abstractmethod
    def _summed(self, weighted: Weighted, summation: Summation) -> Floats:
        """The same, with the discrete parameters summed out."""

    @abstractmethod
    def _rounding(self, of: Magnitudes, terms: Terms, additions: float, lost: Floats) -> Floats:
        """The allowance, if a sum of rows loses so many units of its terms' absolute sum.

        `lost` is the error of the probabilities whose logs are taken, relative to them.
        """

    @abstractmethod
    def _with_own_rounding(self, found: Floats, points: Floats, answers: Floats) -> Floats:
        """That allowance, and what the rounding of the answers adds."""

    @abstractmethod
    def centred(self, gaps: Floats, allowance: Floats) -> Floats:
        """The gaps, less any constant that the code is free to add."""

    @abstractmethod
    def largest_rise(self, line: Terms, is_deep: Flags) -> Floats:
        """At each point, the most that a floor under the line's rows can add to the log density.

        `is_deep` marks the points at which every row would be under the floor.
        """

    @abstractmethod
    def agrees_within(self, fall: Floats, rise: Floats) -> Flags:
        """The points that pass if floors may lower and raise the log density by so much."""

    def _total(self, terms: Terms) -> Floats:
        summation = self.form.summation

        def of_batch(some: Floats) -> Floats:
            if summation is None:
                return self._evaluate(terms, some)
            return self._summed(summation.weigh(terms, some), summation)

        return self.form.in_batches(of_batch, self.points)

    def change(self, terms: Terms) -> Floats:
        """What these terms add to the truth."""
        if self.form.summation is None:
            return self._total(terms)
        with np.errstate(all="ignore"):
            return self._total([*self.form.terms, *terms]) - self.truth

    def _allowance(self, points: Floats, answers: Floats, *, is_lenient: bool) -> Floats:
        joint, format, summation = self.statement.joint, self.accuracy.format, self.form.summation
        rows = self.statement.width + 2
        additions = math.sqrt(rows) if is_lenient else math.log2(rows) / 2

        def of_batch(some: Floats, given: Floats) -> Floats:
            at, terms = summation.weigh(self.form.terms, some)[1:] if summation else (some, None)
            inputs = joint.split(self.form.input_magnitudes(at))
            of = Magnitudes(
                joint.constants, joint.split(at), inputs, format if is_lenient else None
            )
            terms, lost = terms or self.form.terms, np.zeros(1)
            if is_lenient:
                careless = self._careless
                lost = careless.subtraction_loss(of.at, terms) + careless.product_loss(
                    of.at, format
                )
            found = self._rounding(of, terms, additions, format.epsilon * lost)
            return self._with_own_rounding(
                summation.over_states(found) if summation else found, some, given
            )

        found = self.form.in_batches(of_batch, points, answers)
        found = np.where(np.isnan(found), np.inf, found)
        return found * (_LENIENCE if is_lenient else 1) + self.accuracy.atol

    def widen(self, chosen: Flags) -> None:
        """Work out the lenient allowance at these points. Elsewhere it is left as the strict."""
        if (new := chosen & ~self._is_widened).any():
            found = self._allowance(self.points[new], self.answers[new], is_lenient=True)
            self.lenient[new] = np.maximum(self.lenient[new], found)
            self._is_widened = self._is_widened | new

    def only(self, chosen: Indices | Flags) -> Self:
        other = copy(self)
        vars(other).update({name: getattr(self, name)[chosen] for name in _BY_POINT})
        return other

    def joined(self, more: Self) -> Self:
        both = copy(self)
        for name in _BY_POINT:
            setattr(both, name, np.concatenate([getattr(self, name), getattr(more, name)]))
        return both

    @property
    def gaps(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.got - self.truth

    def may_overflow(self, chosen: Flags, is_near: Flags) -> Flags:
        """Of the chosen points, those where careless code could give no finite answer."""
        joint, format, careless = self.statement.joint, self.accuracy.format, self._careless
        limit = -math.log(format.least_normal)
        terms = [term for term, _ in self.form.terms]
        terms += [each for each in walk(*terms) if each.op in ("lgamma", "log_rising")]

        def sizes(some: Floats) -> Floats:
            at = Doubles(joint.constants, joint.split(some))
            rows = (abs(at(term)).max(-1, keepdims=True) for term in terms)
            return np.hstack(
                [
                    reduce(np.maximum, rows, np.zeros((len(some), 1))),
                    careless.subtraction_loss(at, self.form.terms),
                    careless.largest_exponent(at),
                    abs(careless.log_likelihood(at)),
                ]
            )

        row, lost, exponent, total = self.statement.in_batches(sizes, self.points).T
        is_far = (row > limit) | (lost * format.epsilon * _LENIENCE > 1)
        # Code that has answered where these would overflow is not written so.
        answered = np.isfinite(self.answers).all(1)
        if not (exponent[answered & is_near] > limit).any():
            is_far |= exponent > limit
        if not (total[answered] > 2 * limit).any():
            is_far |= total > limit
        own = self.only(chosen)
        own.widen(np.ones(len(own.points), dtype=bool))
        return np.asarray(is_far[chosen] | own.may_cancel())

    def may_cancel(self) -> Flags:
        """Of the points that were widened, those where careless code loses many more digits."""
        return np.asarray((self.lenient > 1e4 * self.strict).any(1))

    def slack(self, change: Floats) -> Floats:
        """The allowance for rounding in what a mistake adds."""
        unit = _ULPS_OF_A_CHANGE * self.accuracy.format.epsilon + self.accuracy.rtol
        return np.asarray(np.nan_to_num(unit * abs(change)))

    def misses(self, change: Floats | None = None) -> tuple[Flags, Flags]:
        """The points beyond the strict allowance, and the lenient, if the truth is so changed."""
        gaps, slack = self.gaps, np.zeros(1)
        with np.errstate(all="ignore"):
            if change is not None:
                gaps, slack = gaps - change, self.slack(change)
            sizes = abs(self.centred(gaps, self.strict + slack))
            strict, lenient = (
                ~(sizes <= allowance + slack) for allowance in (self.strict, self.lenient)
            )
        return np.asarray(strict.any(1)), np.asarray((lenient & np.isfinite(self.lenient)).any(1))

    def visibility(self, terms: Terms, chosen: Flags) -> Floats:
        """At each chosen point, how many allowances these terms amount to."""
        with np.errstate(all="ignore"):
            allowance = np.where(chosen[:, None], self.strict, np.inf)
            change, allowance = self.relative(self.change(terms), allowance)
            return np.asarray(np.nan_to_num(abs(change) / allowance, posinf=0).max(1))

    def relative(self, change: Floats, allowance: Floats) -> tuple[Floats, Floats]:
        """A change and its allowance, measured from the surest point if a constant is free."""
        return change, allowance


class Densities(Comparison):
    """Log densities, which may be off by one constant."""

    noun = "log density"

    def _comparable(self, points: Floats, answers: Floats) -> Floats:
        return answers

    def rows(self, terms: Terms, points: Floats) -> Sequence[Floats]:
        """Each term's rows at some points, without their weights."""
        joint = self.statement.joint
        at = Doubles(joint.constants, joint.split(points))
        return [np.broadcast_to(at(term), (len(points), len(weights))) for term, weights in terms]

    def _evaluate(self, terms: Terms, points: Floats) -> Floats:
        sums = (rows @ w for rows, (_, w) in zip(self.rows(terms, points), terms, strict=True))
        return sum(sums, np.zeros(len(points)))[:, None]

    def _summed(self, weighted: Weighted, summation: Summation) -> Floats:
        return weighted.log_sum

    def _rounding(self, of: Magnitudes, terms: Terms, additions: float, lost: Floats) -> Floats:
        return lost + _rounding_of_sum(
            of, terms, self.accuracy.format.epsilon, self.accuracy.rtol, additions
        )

    def _with_own_rounding(self, found: Floats, points: Floats, answers: Floats) -> Floats:
        # The code's constant may be far larger than the file's.
        return np.asarray(
            found + 4 * self.accuracy.format.epsilon * np.nan_to_num(abs(answers), posinf=0)
        )

    def centred(self, gaps: Floats, allowance: Floats) -> Floats:
        """Less a constant that suits every point. If there is none, it suits the surest point,
        which is the one with the least allowance."""
        usable = np.isfinite(gaps) & np.isfinite(allowance)
        if not usable.any():
            return gaps
        own, reach = gaps[usable], allowance[usable]
        low, high = (own - reach).max(), (own + reach).min()
        if low > high:
            # Among the constants that the surest point allows, the one that suits the most.
            surest = reach.argmin()
            ends = np.r_[own - reach, own + reach].clip(
                *(own[surest] + reach[surest] * np.r_[-1, 1])
            )
            ends = np.unique(ends)
            middles = (ends[1:] + ends[:-1]) / 2 if len(ends) > 1 else ends
            starts, stops = np.sort(own - reach), np.sort(own + reach)
            held = np.searchsorted(starts, middles) - np.searchsorted(stops, middles)
            low = high = middles[held.argmax()]
        return np.asarray(gaps - (low + high) / 2)

    def relative(self, change: Floats, allowance: Floats) -> tuple[Floats, Floats]:
        surest = np.where(np.isfinite(self.gaps), allowance, np.inf).argmin()
        return change - change[surest], allowance + allowance[surest]

    def largest_rise(self, line: Terms, is_deep: Flags) -> Floats:
        gaps, allowance = self.relative(self.gaps, self.strict)
        return np.asarray(np.maximum(gaps, 0) + _LENIENCE * allowance)[:, 0]

    def agrees_within(self, fall: Floats, rise: Floats) -> Flags:
        gaps, allowance = (x[:, 0] for x in self.relative(self.gaps, self.lenient))
        return np.asarray((-allowance - fall <= gaps) & (gaps <= allowance + rise))


class Gradients(Comparison):
    """Gradients, compared in the file's variables: on a simplex, only along it."""

    noun = "gradient"

    def _comparable(self, points: Floats, answers: Floats) -> Floats:
        return self._evaluate(self.form.weighted(answers), points)

    def _evaluate(self, terms: Terms, points: Floats) -> Floats:
        joint = self.statement.joint
        found = self.statement.joined(gradient_of(terms, joint.constants, joint.split(points)))
        return np.where(self.statement.is_discrete, 0, found)

    def _summed(self, weighted: Weighted, summation: Summation) -> Floats:
        return summation.over_states(self._evaluate(weighted.terms, weighted.points))

    def _rounding(self, of: Magnitudes, terms: Terms, additions: float, lost: Floats) -> Floats:
        epsilon, rtol = self.accuracy.format.epsilon, self.accuracy.rtol
        sizes, errors = map(self.statement.joined, of.of_gradient(terms))
        relative = rtol + epsilon * additions + lost
        if summation := self.form.summation:
            # A state's probability is as uncertain as its log density.
            logs = summation.over_states(_rounding_of_sum(of, terms, epsilon, 0, additions))
            relative = relative + 2 * np.repeat(logs, summation.count, axis=0)
        return np.asarray(epsilon * errors + relative * sizes)

    def _with_own_rounding(self, found: Floats, points: Floats, answers: Floats) -> Floats:
        epsilon, rtol = self.accuracy.format.epsilon, self.accuracy.rtol
        joint, form = self.statement.joint, self.form
        # The error of one argument's derivative reaches every variable that the argument holds.
        own = (rtol + 8 * epsilon) * np.nan_to_num(abs(answers), posinf=0)
        for argument, places, slope in form.own_slopes(points):
            own[:, form.spans[argument]] += found[:, places] / abs(slope)
        of = Magnitudes(joint.constants, joint.split(points))
        carried = self.statement.joined(of.of_gradient(form.weighted(own))[0])
        total = found + carried + self.accuracy.format.least_normal
        return np.where(self.statement.is_discrete, 1, total)

    def centred(self, gaps: Floats, allowance: Floats) -> Floats:
        return gaps

    def largest_rise(self, line: Terms, is_deep: Flags) -> Floats:
        # A row loses its whole slope however far under the floor it lies. So the rise is unbounded
        # where the error is large enough for that, and is 0 elsewhere.
        error, slope = ((abs(x) / self.strict).max(1) for x in (self.gaps, self.change(line)))
        least_error = np.minimum(slope / 2, np.where(is_deep, np.inf, _GROSS))
        return np.where(error + _LENIENCE < least_error, 0, np.inf)

    def agrees_within(self, fall: Floats, rise: Floats) -> Flags:
        # A row loses at most the share `rise` of its slope. `strict` is over ε times that slope.
        lost = rise[:, None] * self.strict / self.accuracy.format.epsilon
        return np.asarray((abs(self.gaps) <= self.lenient + lost).all(1))
