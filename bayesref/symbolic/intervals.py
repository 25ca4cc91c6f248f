"""Bounds on a formula over real boxes, by their two ends, so that wide boxes still say something.

A formula is taken to be defined throughout the box: the log of an interval that reaches below
zero is that of its positive part.
"""

from itertools import product
from typing import Final, NamedTuple

import numpy as np
from flint import fmpq

from bayesref.symbolic.algebra import ZERO_TERM, Array, Term
from bayesref.symbolic.evaluation import (
    Evaluation,
    constants,
    excess_over_one,
    log_of_argument,
    log_tail,
)
from bayesref.symbolic.tails import mills

_LEAST_LGAMMA: Final = -0.1215
"""log Γ is least between 1.46 and 1.47."""


class Interval(NamedTuple):
    low: Array
    high: Array


class Intervals(Evaluation[Interval]):
    """Interval arithmetic. On balls its ends round outward, and so are proofs."""

    def between(self, low: Array, high: Array) -> Interval:
        return Interval(self.field.down(low), self.field.up(high))

    def hull(self, candidates: list[Array]) -> Interval:
        return Interval(self.field.least(candidates), self.field.most(candidates))

    def _floored(self, x: Array, floor: float) -> Array:
        return np.maximum(x, self.field.array([floor]))

    def _limited(self, x: Array, ceiling: float) -> Array:
        return np.minimum(x, self.field.array([ceiling]))

    def fixed(self, term: Term) -> Interval:
        values = constants(term, self.field)
        return self.between(values, values)

    def add(self, a: Interval, b: Interval) -> Interval:
        return self.between(a.low + b.low, a.high + b.high)

    def multiply(self, a: Interval, b: Interval) -> Interval:
        return self.hull([self.field.end_product(x, y) for x in a for y in b])

    def scale(self, value: Interval, constant: Term) -> Interval:
        factor = constants(constant, self.field)
        if constant.positive:
            return self.between(value.low * factor, value.high * factor)
        return self.hull([end * factor for end in value])

    def power(self, base: Interval, power: fmpq) -> Interval:
        low, high = base
        if power < 0:
            low, high = self.power(base, -power)
            infinite = self.field.array([np.inf])
            return self.between(
                np.where((low >= 0) | (high < 0), 1 / high, -infinite),
                np.where((low > 0) | (high < 0), 1 / low, infinite),
            )
        if power.q == 1 and power.p % 2 == 0:
            low, high = np.maximum(low, -high), np.maximum(-low, high)
        if power.q > 1 or power.p % 2 == 0:
            low = self._floored(low, 0)
        return self.between(self.field.power(low, power), self.field.power(high, power))

    def exp_of(self, x: Interval) -> Interval:
        # A low end must not overflow, nor a high end underflow: 0·∞ would hide what lies between.
        most = self.field.largest_exponent
        low, high = self._limited(x.low, most), self._floored(x.high, -most)
        low, high = self.between(np.exp(low), np.exp(high))
        return Interval(self._floored(low, 0), high)

    def log_of(self, x: Interval) -> Interval:
        return self.between(np.log(x.low), np.log(x.high))

    def lgamma_of(self, x: Interval) -> Interval:
        at_low = self.field.lgamma(x.low)
        at_high = self.field.lgamma(x.high)
        floor = self.field.array([_LEAST_LGAMMA])
        low = np.where(x.low > 1.47, at_low, np.where(x.high < 1.46, at_high, floor))
        return Interval(self.field.down(low), np.maximum(*map(self.field.up, (at_low, at_high))))

    def logaddexp_of(self, terms: list[Interval]) -> Interval:
        lows, highs = zip(*terms, strict=True)
        # Arb gives NaN for a term of −∞.
        highs = tuple(self._floored(high, -1e300) for high in highs)
        low, high = self.between(self.field.logaddexp(lows), self.field.logaddexp(highs))
        return Interval(self.field.most([low, *lows]), high)

    def tail_of(self, term: Term, w: Interval, shapes: list[Interval]) -> Interval:
        ends = [
            shape if arg.varies else [constants(arg, self.field)]
            for arg, shape in zip(term.args[1:], shapes, strict=True)
        ]
        corners = list(product(*ends))
        lows = [self.field.down(log_tail(term.detail, self.field, w.low, *c)) for c in corners]
        highs = [self.field.up(log_tail(term.detail, self.field, w.high, *c)) for c in corners]
        return Interval(self.field.least(lows), self._limited(self.field.most(highs), 0))

    def total_of(self, term: Term, x: Interval) -> Interval:
        return self.between(*(self.field.total(end, term.detail.content) for end in x))

    def exp(self, term: Term) -> Interval:
        return self.exp_of(self.of(term.args[0]))

    def log(self, term: Term) -> Interval:
        if excess := excess_over_one(term):
            return self.between(*map(np.log1p, self.of(excess)))
        (argument,) = term.args
        low, high = self.log_of(self.of(argument))
        if argument.op == "logaddexp" and ZERO_TERM in argument.args:
            # log(1 + eᵘ) underflows long before its log does, and is above e^(min(u, 0) − 1).
            most = self.field.most([self.of(u).low for u in argument.args if u is not ZERO_TERM])
            low = np.maximum(low, self.field.down(self._limited(most, 0) - 1))
            high = self._floored(high, -self.field.largest_exponent)
        return Interval(low, high)

    def lgamma(self, term: Term) -> Interval:
        return self.lgamma_of(self.of(term.args[0]))

    def log_rising(self, term: Term) -> Interval:
        steps = constants(term.args[1], self.field)
        plain = self.between(*(self.field.log_rising(end, steps) for end in self.of(term.args[0])))
        # For a start s that over- or underflows. By Gautschi's inequality below one step, and
        # since log(x − 1) < ψ(x) < log x above, it lies between these two, which both rise with s.
        lows, highs = (
            [steps * log_s, log_s + (steps - 1) * self.field.logaddexp([log_s, np.log(steps + 1)])]
            for log_s in self.of(log_of_argument(term))
        )
        low = np.minimum(*map(self.field.down, lows))
        high = np.maximum(*map(self.field.up, highs))
        return Interval(np.maximum(plain.low, low), np.minimum(plain.high, high))

    def logaddexp(self, term: Term) -> Interval:
        return self.logaddexp_of([self.of(arg) for arg in term.args])

    def total(self, term: Term) -> Interval:
        return self.total_of(term, self.of(term.args[0]))

    def tail(self, term: Term) -> Interval:
        w, *shapes = map(self.of, term.args)
        return self.tail_of(term, w, shapes)

    def mills(self, term: Term) -> Interval:
        low, high = self.of(term.args[0])
        low = self._limited(low, 30)  # From there on a double overflows.
        return self.between(mills(self.field, low)[0], mills(self.field, high)[0])

    def either(self, term: Term) -> Interval:
        guide, first, second = map(self.of, term.args)
        # A form is used only where it is not known to be the worse one, as doubles may ruin it.
        ends = []
        for one, other, tighter in zip(first, second, (np.maximum, np.minimum), strict=True):
            ends.append(
                np.where(guide.high < 0, one, np.where(guide.low > 0, other, tighter(one, other)))
            )
        return Interval(*ends)

    def capped(self, term: Term) -> Interval:
        value, ceiling = map(self.of, term.args)
        return Interval(np.minimum(value.low, ceiling.high), np.minimum(value.high, ceiling.high))

    def at_least(self, term: Term) -> Interval:
        return Interval(*map(np.maximum, *map(self.of, term.args)))

    def at_most(self, term: Term) -> Interval:
        return Interval(*map(np.minimum, *map(self.of, term.args)))
