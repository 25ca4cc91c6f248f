"""Sums over rows of data, reduced to sufficient statistics wherever the formula allows.

Σ f(data)·g(variables) becomes a number times g, and a sum of squared linear forms becomes a few
squares. Anything else stays a `total` node, which goes through the rows at each evaluation.
"""

from typing import Any

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError
from bayesref.numerics.working import session
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Array,
    Payload,
    Term,
    as_term,
    factors,
    node,
    summands,
    walk,
)
from bayesref.symbolic.evaluation import constant_balls

_PIVOT_BITS = 256
_MOST_DENOMINATOR_BITS = 20_000
_ROWS_AT_ONCE = 256


def exact_values(term: Term) -> Any:
    """A term's rational value, or an array of them by row. None if it varies or is irrational."""
    if term.op in ("number", "column"):
        return term.detail if term.op == "number" else term.detail.content
    if term.varies or term.op not in ("sum", "product"):
        return None
    result: Any = None
    for arg, number in zip(term.args, term.detail, strict=True):
        value = exact_values(arg)
        if value is None or (term.op == "product" and (number.q != 1 or abs(number) > 64)):
            return None
        if term.op == "product" and number < 0 and not np.all(value):
            raise InvalidError("the expression divides by zero")
        if number != 1:
            value = np.multiply(value, number) if term.op == "sum" else value ** int(number)
        combine = np.add if term.op == "sum" else np.multiply
        result = value if result is None else combine(result, value)
    return result


def total(term: Term, counts: Array) -> Term:
    """The sum of a term over rows, each of which stands for `counts` observations."""
    return _Summer(counts).total(term)


def _separated(term: Term) -> tuple[Term, Term, Term]:
    """A product as three factors, which depend on no data, on no variable, and on both."""
    kinds: tuple[list[Any], ...] = [], [], []
    for base, power in factors(term):
        pieces = [base]
        if base.op == "exp" and base.rowwise:
            parts = summands(base.args[0])
            if not any(part.rowwise and part.varies for part, _ in parts):
                pieces = [algebra.exp(part * scale) for part, scale in parts]
        for piece in pieces:
            kinds[piece.rowwise * (1 + piece.varies)].append((piece, power))
    shared, data, mixed = map(algebra.product, kinds)
    return shared, data, mixed


def _short_sum(values: Array) -> fmpq | None:
    """The exact sum; None once its denominator is so long that each further row is slow."""
    whole = fmpq(0)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        whole += values[first : first + _ROWS_AT_ONCE].sum()
        if whole.q.bit_length() > _MOST_DENOMINATOR_BITS:
            return None
    return whole


class _Summer:
    def __init__(self, counts: Array) -> None:
        self.size = int(counts.sum())
        self.counts = Payload(counts)

    def total(self, term: Term) -> Term:
        return algebra.linear((self._of_product(part), scale) for part, scale in summands(term))

    def _of_product(self, term: Term) -> Term:
        shared, data, mixed = _separated(term)
        if mixed is ONE_TERM:
            return shared * self._of_data(data)
        if term.op == "capped":
            return algebra.capped(*map(self.total, term.args))
        if term.op == "either" and not term.args[0].rowwise:
            return algebra.either(term.args[0], *map(self.total, term.args[1:]))
        (base, power), *others = factors(mixed)
        if mixed.op == "sum":
            spread = [(data * part, scale) for part, scale in summands(mixed)]
            return shared * self.total(algebra.linear(spread))
        if not others and power == 2 and (squares := self._of_squares(data, base)):
            return shared * squares
        return shared * node("total", (data * mixed,), self.counts)

    def _of_data(self, term: Term) -> Term:
        if not term.rowwise:
            return term * self.size
        values = exact_values(term)
        if values is None or (whole := _short_sum(values * self.counts.content)) is None:
            return node("total", (term,), self.counts, positive=term.positive)
        return as_term(whole)

    def _of_squares(self, weight: Term, base: Term) -> Term | None:
        """Σ weight·(Σⱼ dataⱼ·sharedⱼ)² as a few squares, by an LDLᵀ factorisation.

        Multiplying the square out would do too, but its terms would cancel.
        """
        columns: dict[Term, Term] = {}
        for part, scale in summands(base):
            shared, data, mixed = _separated(part)
            if mixed is not ONE_TERM:
                return None
            if not shared.varies:
                shared, data = ONE_TERM, shared * data
            columns[shared] = columns.get(shared, ZERO_TERM) + data * scale
        basis = sorted(columns, key=lambda shared: shared is ONE_TERM)
        gram = {
            (a, b): self._of_data(weight * columns[a] * columns[b])
            for k, a in enumerate(basis)
            for b in basis[k:]
        }
        squares = ZERO_TERM
        for k, a in enumerate(basis):
            pivot, later = gram[a, a], basis[k + 1 :]
            if all(gram[a, b] is ZERO_TERM for b in basis[k:]):
                continue
            if later and not _is_positive(pivot):
                return None
            form = a + algebra.linear((gram[a, b] / pivot * b, 1) for b in later)
            squares += pivot * form**2
            for i, b in enumerate(later):
                for c in later[i:]:
                    gram[b, c] -= gram[a, b] * gram[a, c] / pivot
        return squares


def _is_positive(term: Term) -> bool:
    with session(_PIVOT_BITS):
        return bool(constant_balls(term)[0] > 0)


def rows_evaluated(*terms: Term) -> int:
    """How many rows of data each evaluation of these terms must go through."""
    groups = {term.detail for term in walk(*terms) if term.op == "total" and term.varies}
    return sum(len(counts.content) for counts in groups)
