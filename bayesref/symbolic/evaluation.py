"""Evaluating a formula in some arithmetic, each node once; and `Points`, the plainest kind."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, reduce
from typing import Final, Generic, TypeVar

import numpy as np
from flint import arb, ctx, fmpq

from bayesref.numerics.working import session
from bayesref.symbolic import algebra, tails
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Array,
    Term,
    cached_on_term,
    factors,
    summands,
    variable,
)
from bayesref.symbolic.fields import BALLS, DOUBLES, Field, by_row, elementwise

_BITS_BEHIND_DOUBLES: Final = 192
_LAGUERRE: Final = np.polynomial.laguerre.laggauss(5)

Value = TypeVar("Value")


def constant_balls(term: Term) -> Array:
    """The value of a term that does not vary, at the current precision or a higher one."""
    bits, values = term.cache.get("balls", (0, None))
    if bits < ctx.prec:
        values = getattr(_Constants(BALLS, {}), term.op)(term)
        term.cache["balls"] = ctx.prec, values
    return np.asarray(values)


@cached_on_term
def _constant_doubles(term: Term) -> Array:
    with session(_BITS_BEHIND_DOUBLES):
        return DOUBLES.array(constant_balls(term))


def constants(term: Term, field: Field) -> Array:
    """The value of a term that does not vary, for each row if it has rows."""
    return constant_balls(term) if field is BALLS else _constant_doubles(term)


@cached_on_term
def plan(term: Term) -> list[tuple[Term, Term]]:
    """A sum or a product as (constant, part) pairs to be multiplied and added.

    Each varying part appears once. Pairs without rows come first, as they are cheap to add.
    """
    gathered: dict[Term, list[tuple[Term, fmpq]]] = {}
    for part, scale in summands(term):
        varying = algebra.product(f for f in factors(part) if f[0].varies)
        fixed = algebra.product(f for f in factors(part) if not f[0].varies)
        gathered.setdefault(varying, []).append((fixed, scale))
    pairs = [(algebra.linear(scales), part) for part, scales in gathered.items()]
    pairs = [(scale, part) for scale, part in pairs if scale is not ZERO_TERM] or [
        (ZERO_TERM, ONE_TERM)
    ]
    return sorted(pairs, key=lambda pair: pair[0].rowwise or pair[1].rowwise)


@cached_on_term
def excess_over_one(log: Term) -> Term | None:
    """The x of a node log(1 + x), where x ≥ 0, so that log1p can keep a small x's digits."""
    (argument,) = log.args
    return argument - 1 if argument.positive and (ONE_TERM, fmpq(1)) in summands(argument) else None


@cached_on_term
def log_of_argument(term: Term) -> Term:
    """The log of a function's first argument, which stays in range where exp(exp t) does not."""
    return algebra.log(term.args[0])


@cached_on_term
def linear_within_abs(term: Term) -> Term | None:
    """The r of a term |r|, if the rows enter r only through its coefficients."""
    (residual, scale), *others = summands(term)
    if others or scale < 0:
        return None
    for expected in (fmpq(1, 2), 2):  # |r| is held as the root of r².
        if [power for _, power in factors(residual)] != [expected]:
            return None
        (residual,) = residual.args
    return None if any(part.rowwise for _, part in plan(residual)) else residual * scale


class Evaluation(ABC, Generic[Value]):
    """The values of terms, given those of the variables. It has a method for each `Term.op`."""

    def __init__(self, field: Field, variables: Mapping[Term, Value]) -> None:
        self.field = field
        self._known = dict(variables)

    def __call__(self, term: Term) -> Value:
        with np.errstate(all="ignore"):
            return self.of(term)

    def forget_rows(self) -> None:
        """Free what was computed for each row, and keep the totals."""
        self._known = {term: value for term, value in self._known.items() if not term.rowwise}

    def of(self, term: Term) -> Value:
        if (value := self._known.get(term)) is None:
            value = getattr(self, term.op)(term) if term.varies else self.fixed(term)
            self._known[term] = value
        return value

    @abstractmethod
    def fixed(self, term: Term) -> Value:
        """The value of a term that holds no variable."""

    @abstractmethod
    def add(self, a: Value, b: Value) -> Value: ...

    @abstractmethod
    def multiply(self, a: Value, b: Value) -> Value: ...

    @abstractmethod
    def power(self, base: Value, power: fmpq) -> Value: ...

    def raised(self, base: Term, power: fmpq) -> Value:
        return self.power(self.of(base), power)

    def scale(self, value: Value, constant: Term) -> Value:
        return self.multiply(value, self.of(constant))

    def sum(self, term: Term) -> Value:
        return reduce(self.add, (self._scaled(*pair) for pair in plan(term)))

    def _scaled(self, constant: Term, part: Term) -> Value:
        if part is ONE_TERM:
            return self.of(constant)
        return self.of(part) if constant is ONE_TERM else self.scale(self.of(part), constant)

    def product(self, term: Term) -> Value:
        if term.varies and not all(base.varies for base in term.args):
            return self.sum(term)
        ordered = sorted(factors(term), key=lambda factor: factor[0].rowwise)
        powers = (self.of(b) if p == 1 else self.raised(b, p) for b, p in ordered)
        return reduce(self.multiply, powers)

    def capped(self, term: Term) -> Value:
        return self.of(term.args[0])


class Points(Evaluation[Array]):
    """Values at points, in doubles or in balls."""

    def fixed(self, term: Term) -> Array:
        return constants(term, self.field)

    def add(self, a: Array, b: Array) -> Array:
        return a + b

    def multiply(self, a: Array, b: Array) -> Array:
        return a * b

    def power(self, base: Array, power: fmpq) -> Array:
        return self.field.power(base, power)

    def exp(self, term: Term) -> Array:
        return self._exp(term.args[0])

    def _exp(self, argument: Term) -> Array:
        if self.field is not BALLS or not argument.rowwise:
            return np.exp(self.of(argument))
        # On a grid, parts along different axes are small arrays, and a ball's exp is costly.
        by_shape: dict[tuple[int, ...], Array] = {}
        for part in (self._scaled(*pair) for pair in plan(argument)):
            by_shape[part.shape] = by_shape[part.shape] + part if part.shape in by_shape else part
        return reduce(np.multiply, map(np.exp, by_shape.values()))

    def log(self, term: Term) -> Array:
        excess = excess_over_one(term)
        return np.log1p(self.of(excess)) if excess else np.log(self.of(term.args[0]))

    def lgamma(self, term: Term) -> Array:
        return self.field.lgamma(self.of(term.args[0]))

    def log_rising(self, term: Term) -> Array:
        return self.field.log_rising(*map(self.of, term.args))

    def logaddexp(self, term: Term) -> Array:
        return self.field.logaddexp([self.of(arg) for arg in term.args])

    def total(self, term: Term) -> Array:
        (inner,), counts = term.args, term.detail.content
        if self.field is not BALLS:
            return self.field.total(self.of(inner), counts)
        if residual := linear_within_abs(inner):
            return self._total_of_abs(residual, counts)
        # One log of a product in place of many, as a ball's exponent cannot overflow.
        if inner.op == "log" and inner.args[0].positive:
            values = self.of(inner.args[0])
        elif inner.op == "logaddexp":
            values = reduce(np.add, map(self._exp, inner.args))
        else:
            return self.field.total(self.of(inner), counts)
        values, repeated = by_row(values, counts).copy(), counts > 1
        values[..., repeated] **= counts[repeated].astype(object)
        logs = np.log(values.prod(axis=-1, keepdims=True))
        is_tight = all(each.rel_accuracy_bits() > ctx.prec // 2 + 16 for each in logs.flat)
        return logs if is_tight else self.field.total(self.of(inner), counts)

    def _total_of_abs(self, residual: Term, counts: Array) -> Array:
        """Rows whose residual has one sign at all the points are summed once, not at each."""
        pairs = [(by_row(self.of(scale), counts), self.of(part)) for scale, part in plan(residual)]
        hull = reduce(np.add, (scale * reduce(arb.union, part.flat) for scale, part in pairs))
        signed = np.select([hull > 0, hull < 0], [counts, -counts])
        settled = reduce(np.add, (part * (scale * signed).sum() for scale, part in pairs))
        crossing = reduce(np.add, (part * scale[signed == 0] for scale, part in pairs))
        return np.asarray(settled + self.field.total(abs(crossing), counts[signed == 0]))

    def tail(self, term: Term) -> Array:
        return log_tail(term.detail, self.field, *map(self.of, term.args))

    def mills(self, term: Term) -> Array:
        return tails.mills(self.field, self.of(term.args[0]))[0]

    def either(self, term: Term) -> Array:
        guide, if_negative, otherwise = map(self.of, term.args)
        return np.where(guide < 0, if_negative, otherwise)

    def capped(self, term: Term) -> Array:
        value = self.of(term.args[0])
        return value if self.field is BALLS else np.fmin(value, self.of(term.args[1]))

    def black_box(self, term: Term) -> Array:
        return np.asarray(term.detail.content(self.field, *map(self.of, term.args)))

    def at_least(self, term: Term) -> Array:
        greater = elementwise(arb.max, 2) if self.field is BALLS else np.maximum
        return greater(*map(self.of, term.args))

    def at_most(self, term: Term) -> Array:
        lesser = elementwise(arb.min, 2) if self.field is BALLS else np.minimum
        return lesser(*map(self.of, term.args))


class _Constants(Points):
    def number(self, term: Term) -> Array:
        return BALLS.array([term.detail])

    def column(self, term: Term) -> Array:
        return BALLS.array(term.detail.content)

    def computed(self, term: Term) -> Array:
        return BALLS.array([term.detail.content()])

    def sum(self, term: Term) -> Array:
        scaled = (
            self.of(part) if scale == 1 else self.of(part) * BALLS.array([scale])
            for part, scale in summands(term)
        )
        return reduce(self.add, scaled)


def log_tail(kind: tails.Tail, field: Field, *arguments: Array) -> Array:
    """log F(w) for the arguments (w, *shapes), at any depth into the tail."""
    if field is BALLS:
        return kind.on_balls(*arguments)
    values = kind.on_doubles(*arguments)
    if kind is tails.NORMAL or not (underflows := values < tails.LEAST_LOG).any():
        return values
    values[underflows] = _far_tail(kind, *(x[underflows] for x in np.broadcast_arrays(*arguments)))
    return values


def _far_tail(kind: tails.Tail, w: Array, *shapes: Array) -> Array:
    """log F where F underflows a double, by Gauss–Laguerre quadrature.

    So far out the log density is nearly linear, and five nodes give every digit.
    """
    if kind is tails.STUDENT:
        (df,) = shapes
        both = log_tail(tails.BETA, DOUBLES, np.log(df) - 2 * np.log(-w), df / 2, np.array(0.5))
        return np.asarray(both - np.log(2))
    tail, (nodes, weights) = _general_tail(kind, len(shapes)), _LAGUERRE
    kernel, slope, _ = tails.kernel_of(tail)

    def at(term: Term, place: Array) -> Array:
        return Points(DOUBLES, dict(zip(tail.args, (place, *shapes), strict=True)))(term)

    rate = at(slope, w)
    samples = at(kernel, w - nodes[:, None] / rate) + (nodes + np.log(weights))[:, None]
    return DOUBLES.down(DOUBLES.logaddexp(list(samples)) - np.log(rate))


@cache
def _general_tail(kind: tails.Tail, shapes: int) -> Term:
    return kind(variable("w"), *(variable(f"shape {k}") for k in range(shapes)))
