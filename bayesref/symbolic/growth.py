"""Bounds on a formula of one variable t that hold for every t from some start to infinity.

An `Expansion` is Σ cₖ·e^(qₖt)·t^(pₖ), where each coefficient is a rational, or a function of t
that is known only to stay in an interval. Its leading term decides whether an integral converges,
and bounds what is left of it.
"""

from collections.abc import Mapping
from functools import reduce
from operator import itemgetter
from typing import Any, Final, TypeAlias

import numpy as np
from flint import arb, fmpq

from bayesref.numerics.exact import HALF, ONE, ZERO
from bayesref.numerics.working import midpoint
from bayesref.symbolic.algebra import Term, rational
from bayesref.symbolic.evaluation import Evaluation, excess_over_one, log_of_argument
from bayesref.symbolic.fields import BALLS
from bayesref.symbolic.intervals import Interval, Intervals
from bayesref.symbolic.tails import kernel_of, mills

Order: TypeAlias = tuple[fmpq, fmpq]
"""The (q, p) of e^(qt)·t^p. As tuples they compare by their rate of growth."""
Coefficient: TypeAlias = fmpq | Interval
Expansion: TypeAlias = Mapping[Order, Coefficient]

CONSTANT: Final[Order] = ZERO, ZERO
LINEAR: Final[Order] = ZERO, ONE
_MOST_TERMS: Final = 7
_FASTEST_RATE: Final = arb(64)
"""What grows faster than any e^(qt) is recorded as at least this order."""
_RATE_DENOMINATOR: Final = 2**64

_bounds: Final = Intervals(BALLS, {})


def _span(low: Any, high: Any) -> Interval:
    return _bounds.between(BALLS.array([low]), BALLS.array([high]))


def _interval(coefficient: Coefficient) -> Interval:
    return coefficient if isinstance(coefficient, Interval) else _span(coefficient, coefficient)


def _plus(a: Coefficient, b: Coefficient) -> Coefficient:
    if isinstance(a, fmpq) and isinstance(b, fmpq):
        return a + b
    return _bounds.add(_interval(a), _interval(b))


def _times(a: Coefficient, b: Coefficient) -> Coefficient:
    if isinstance(a, fmpq) and isinstance(b, fmpq):
        return a * b
    return _bounds.multiply(_interval(a), _interval(b))


def _is_zero(coefficient: Coefficient) -> bool:
    if isinstance(coefficient, fmpq):
        return not coefficient
    return bool((coefficient.low == 0).all() and (coefficient.high == 0).all())


def _where(mask: Any, a: Coefficient, b: Coefficient) -> Coefficient:
    if mask.all() or not mask.any():
        return a if mask.all() else b
    ends = zip(_interval(a), _interval(b), strict=True)
    return Interval(*(np.where(mask, x, y) for x, y in ends))


def _chosen(mask: Any, a: Expansion, b: Expansion) -> Expansion:
    """a in the rows where the mask is true, and b in the others."""
    both = {order: _where(mask, a.get(order, ZERO), b.get(order, ZERO)) for order in {*a, *b}}
    return {order: each for order, each in both.items() if not _is_zero(each)}


def _rate_above(x: arb) -> fmpq:
    """A rational no less than an exact x, with few digits even if x has a vast exponent."""
    return midpoint((max(x, -_FASTEST_RATE) * _RATE_DENOMINATOR).ceil().upper()) / _RATE_DENOMINATOR


class Growth(Evaluation[Expansion]):
    """Expansions for `variable` = side·t, where `side` is ±1 and t is at least `start` ≥ 3."""

    def __init__(self, variable: Term, side: int, start: arb) -> None:
        super().__init__(BALLS, {variable: {LINEAR: fmpq(side)}})
        self.start = start

    def _ratio(self, order: Order, reference: Order) -> Interval:
        """The range of one order's size over another's."""
        q, p = order[0] - reference[0], order[1] - reference[1]
        # The log of the ratio, qt + p·log t, turns at most once.
        turn = arb(-p / q).max(self.start) if p * q < 0 else self.start
        extreme = (q * turn + p * turn.log()).exp()
        return _span(0, extreme) if order < reference else _span(extreme, arb.pos_inf())

    def over(self, x: Expansion, order: Order) -> Interval:
        """The range of x/(e^(qt)·t^p). It is unbounded if x has a term of a higher order."""
        with np.errstate(all="ignore"):
            if x and (top := max(x)) > order:
                return _bounds.multiply(self.over(x, top), self._ratio(top, order))
            parts = (c if o == order else _times(c, self._ratio(o, order)) for o, c in x.items())
            nothing: Coefficient = ZERO
            return _interval(reduce(_plus, [nothing, *parts]))

    def range(self, x: Expansion) -> Interval:
        """The range of x for every t from the start on."""
        return self.over(x, CONSTANT)

    def _tidied(self, x: Expansion) -> Expansion:
        """The same function with few terms: the lowest orders are absorbed into an interval."""
        terms = sorted(
            (t for t in x.items() if not _is_zero(t[1])), key=itemgetter(0), reverse=True
        )
        if len(terms) > _MOST_TERMS:
            last, _ = terms[_MOST_TERMS - 1]
            terms[_MOST_TERMS - 1 :] = [(last, self.over(dict(terms[_MOST_TERMS - 1 :]), last))]
        return dict(terms)

    def fixed(self, term: Term) -> Expansion:
        number = rational(term)
        return self._tidied({CONSTANT: _bounds.fixed(term) if number is None else number})

    def add(self, a: Expansion, b: Expansion) -> Expansion:
        shared = {order: _plus(a[order], b[order]) for order in a.keys() & b.keys()}
        return self._tidied({**a, **b, **shared})

    def multiply(self, a: Expansion, b: Expansion) -> Expansion:
        result: dict[Order, Coefficient] = {}
        for (q, p), x in a.items():
            for (r, s), y in b.items():
                order, part = (q + r, p + s), _times(x, y)
                result[order] = _plus(result[order], part) if order in result else part
        return self._tidied(result)

    def _scaled_by(self, x: Expansion, factor: Coefficient) -> Expansion:
        return self.multiply(x, {CONSTANT: factor})

    def _minus(self, a: Expansion, b: Expansion) -> Expansion:
        return self.add(a, self._scaled_by(b, -ONE))

    def _leading(self, x: Expansion) -> tuple[Order, Interval]:
        """An order, and the range of x divided by it, chosen to exclude zero if it can."""
        top = max(x, default=CONSTANT)
        whole = self.over(x, top)
        if not ((whole.low > 0) | (whole.high < 0)).all() and top > CONSTANT:
            plain = self.range({o: c for o, c in x.items() if o <= CONSTANT})
            rest = self.over({o: c for o, c in x.items() if o > CONSTANT}, top)
            if (plain.low > 0).all() and (rest.low >= 0).all():
                return CONSTANT, Interval(plain.low, BALLS.array([np.inf]))
        return top, whole

    def power(self, base: Expansion, power: fmpq) -> Expansion:
        if power == 2:
            return self.multiply(base, base)
        if len(base) == 1 and power.q == 1 and abs(power) < 64:
            (((q, p), only),) = base.items()
            if isinstance(only, fmpq):
                return {(q * power, p * power): only ** int(power)}
        (q, p), factor = self._leading(base)
        return {(q * power, p * power): _bounds.power(factor, power)}

    def exp(self, term: Term) -> Expansion:
        x = self.of(term.args[0])
        rate = x.get(LINEAR, ZERO)
        rest = {order: each for order, each in x.items() if order != LINEAR}
        if isinstance(rate, fmpq) and max(rest, default=CONSTANT) <= CONSTANT:
            return {(rate, ZERO): _bounds.exp_of(self.range(rest)) if rest else ONE}
        low, high = self.over(x, LINEAR)
        # Each row is at least, or at most, a multiple of a plain exponential.
        most = max(high.ravel())
        if most < _RATE_DENOMINATOR:
            return {(_rate_above(most), ZERO): _span(0, 1)}
        plain, rising = {CONSTANT: _bounds.exp_of(self.range(x))}, low > 0
        if not rising.any():
            return plain
        return _chosen(rising, {(-_rate_above(-min(low[rising])), ZERO): _span(1, np.inf)}, plain)

    def _log_of(self, x: Expansion) -> Expansion:
        (q, p), factor = self._leading(x)
        logs = self._tidied({LINEAR: q, CONSTANT: _bounds.log_of(factor)})
        # log t exceeds log(start) by less than t/start.
        log_t = {CONSTANT: _span(self.start.log(), self.start.log())}
        return self.add(logs, self._scaled_by({**log_t, LINEAR: _span(0, 1 / self.start)}, p))

    def log_size(self, x: Expansion) -> tuple[Expansion, int]:
        """log |x|, and the sign of x, which is 0 where it is not known."""
        order, (low, high) = self._leading(x)
        size = Interval(
            np.maximum(np.maximum(low, -high), BALLS.array([0])), np.maximum(-low, high)
        )
        return self._log_of({order: size}), int((low > 0).all()) - int((high < 0).all())

    def line(self, x: Expansion) -> tuple[Interval, Interval]:
        """Ranges of A and q such that x = A + q·t."""
        bounded = {order: each for order, each in x.items() if order <= CONSTANT}
        growing = {order: each for order, each in x.items() if order > CONSTANT}
        return self.range(bounded), self.over(growing, LINEAR)

    def log(self, term: Term) -> Expansion:
        excess = excess_over_one(term)
        if excess and max(small := self.of(excess), default=CONSTANT) < CONSTANT:
            # log(1 + x) lies between x/(1 + x) and x, for any x above −1.
            low, high = _bounds.power(self.range(self.of(term.args[0])), -ONE)
            one = BALLS.array([1])
            return self._scaled_by(small, Interval(np.minimum(low, one), np.maximum(high, one)))
        return self._log_of(self.of(term.args[0]))

    def _grows(self, x: Expansion) -> bool:
        return max(x, default=CONSTANT) > CONSTANT

    def _lgamma_of(self, x: Expansion, log_x: Expansion) -> Expansion:
        """log Γ(x): by Stirling's formula, with a remainder in [0, 1/12x], if x grows."""
        if not self._grows(x):
            shifted = _bounds.lgamma_of(self.range(self.add(x, {CONSTANT: ONE})))
            return self._minus({CONSTANT: shifted}, log_x)
        stirling = self._minus(self.multiply(self.add(x, {CONSTANT: -HALF}), log_x), x)
        constant = (2 * arb.pi()).log() / 2
        rest = self._scaled_by(self.power(x, -ONE), _span(0, fmpq(1, 12)))
        return self.add(stirling, self.add(rest, {CONSTANT: _span(constant, constant)}))

    def lgamma(self, term: Term) -> Expansion:
        return self._lgamma_of(self.of(term.args[0]), self.of(log_of_argument(term)))

    def log_rising(self, term: Term) -> Expansion:
        x, steps = map(self.of, term.args)
        log_x = self.of(log_of_argument(term))
        if not self._grows(x):
            end = self.add(x, steps)
            ratio = self._minus(self._lgamma_of(end, self._log_of(end)), self._lgamma_of(x, log_x))
            return _chosen(self.range(steps).high > 0, ratio, {})
        # The mean of ψ over the steps is between log x − 1/x and log x + steps/x.
        slack = Interval(BALLS.array([-1]), self.range(steps).high)
        mean = self.add(log_x, self._scaled_by(self.power(x, -ONE), slack))
        return self.multiply(steps, mean)

    def _pair(self, a: Expansion, b: Expansion) -> Expansion:
        """log(eᵃ + eᵇ), as the greater plus a bounded amount."""
        gap = self._minus(b, a)
        low, high = self.range(gap)
        zero = _span(0, 0)
        if not self._grows(gap):
            return self.add(a, {CONSTANT: _bounds.logaddexp_of([zero, Interval(low, high)])})
        top = max(gap)
        lead = Interval(zero.low, np.maximum(self.over(gap, top).high, zero.high))
        greater = _chosen(low >= 0, b, _chosen(high <= 0, a, self.add(a, {top: lead})))
        rate = gap[top]
        if top == LINEAR and isinstance(rate, fmpq):
            # log(1 + e^−|gap|) is below e^−|gap|, which falls at a known rate.
            rest = self._scaled_by({o: c for o, c in gap.items() if o != top}, -rate / abs(rate))
            most = _bounds.exp_of(self.range(rest)).high
            is_one_sided = (low >= 0).all() if rate > 0 else (high <= 0).all()
            if is_one_sided and not self._grows(rest):
                return self.add(greater, {(-abs(rate), ZERO): Interval(zero.low, most)})
        nearest = -np.maximum(np.maximum(low, -high), zero.low)
        extra = _bounds.logaddexp_of([zero, Interval(nearest, nearest)]).high
        return self.add(greater, {CONSTANT: Interval(zero.low, extra)})

    def logaddexp(self, term: Term) -> Expansion:
        return reduce(self._pair, map(self.of, term.args))

    def total(self, term: Term) -> Expansion:
        size, rows = int(term.detail.content.sum()), self.of(term.args[0])
        self.forget_rows()  # Each node holds several intervals for every row.
        return {
            order: each * size if isinstance(each, fmpq) else _bounds.total_of(term, each)
            for order, each in rows.items()
        }

    def tail(self, term: Term) -> Expansion:
        w, *shapes = map(self.of, term.args)
        plain = {CONSTANT: _bounds.tail_of(term, self.range(w), list(map(self.range, shapes)))}
        if not self._grows(w):
            return plain
        kernel, least_hazard, most_hazard = map(self.of, kernel_of(term))
        far = self._leading(least_hazard)[1].low > 0
        low, high = self._log_of(least_hazard), self._log_of(most_hazard)
        divisor = self.add(low, self._scaled_by(self._minus(high, low), _span(0, 1)))
        return _chosen(far, self._minus(kernel, divisor), plain)

    def mills(self, term: Term) -> Expansion:
        w = self.of(term.args[0])
        reach = self.range(w)
        plain = {CONSTANT: _bounds.between(*(mills(BALLS, end)[0] for end in reach))}
        if not self._grows(w):
            return plain
        size = self._scaled_by(w, -ONE)
        far = self._scaled_by(self._log_of(self.add(size, {CONSTANT: _span(0, 1)})), -ONE)
        return _chosen(reach.high < 0, far, plain)

    def either(self, term: Term) -> Expansion:
        guide, first, second = map(self.of, term.args)
        return _chosen(self.range(guide).high < 0, first, second)
