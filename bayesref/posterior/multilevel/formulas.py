"""Formulas over vectors of parameters, evaluated in doubles at many points at once.

A variable's value has its elements along the last axis, as a rowwise term has its rows. Beside
the operations of `numerics.formulas` there are `element`, `dot`, `where` and those of `SMOOTH`.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Final, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from bayesref.numerics.exact import ONE, ZERO
from bayesref.posterior.scope import fixed_values
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Array,
    Payload,
    Term,
    cached_on_term,
    column,
    factors,
    node,
)
from bayesref.symbolic.evaluation import Points, constants, plan
from bayesref.symbolic.fields import DOUBLES

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Flags: TypeAlias = NDArray[np.bool_]
Values: TypeAlias = Mapping[Term, Floats]

EPSILON: Final = 2.0**-52
_MOST_EXACT: Final = 2.0**53
LOG_TWO_PI: Final = float(np.log(2 * np.pi))
SMOOTH: Final[dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]]] = {
    "sin": (np.sin, np.cos),
    "cos": (np.cos, lambda x: -np.sin(x)),
    "log1p": (np.log1p, lambda x: 1 / (1 + x)),
    "expm1": (np.expm1, np.exp),
    "log_i0e": (lambda x: np.log(special.i0e(x)), lambda x: special.i1e(x) / special.i0e(x) - 1),
}
"""Each function with its derivative."""
LEAVES: Final = ("variable", "element", "dot")

# Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise every
# temporary array is mapped afresh, which triples the cost of arithmetic on it.
np.empty(4_000_000)


def element(vector: Term, positions: Indices | int) -> Term:
    """One element of a vector for each row, or the same one for all."""
    if isinstance(positions, int):
        return node("element", (vector,), positions)
    return node("element", (vector, node("column", (), Payload(positions))))


def dot(matrix: Floats, vector: Term) -> Term:
    """Each row of a matrix times a vector."""
    return node("dot", (vector, node("column", (), Payload(matrix))))


def where(guide: Term, if_positive: Term, otherwise: Term) -> Term:
    if if_positive is otherwise:
        return otherwise
    if guide.varies or if_positive.varies or otherwise.varies:
        return node("where", (guide, if_positive, otherwise))
    truth = indicator(fixed_values(guide) > 0)
    return truth * if_positive + (1 - truth) * otherwise


def indicator(flags: Flags) -> Term:
    return column(np.array([ZERO, ONE], dtype=object)[flags.astype(int)])


def triangle(matrix: Floats) -> Floats:
    """The R of QR, which has the same RᵀR and is found without squaring anything."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def held(leaf: Term) -> Array:
    """The positions of an `element`, or the matrix of a `dot`."""
    return np.asarray(leaf.args[1].detail.content if leaf.rowwise else [leaf.detail])


def variable_of(leaf: Term) -> Term:
    return leaf if leaf.op == "variable" else leaf.args[0]


@cached_on_term
def leaves(term: Term) -> frozenset[Term]:
    """The variables, elements and dot products through which a term varies."""
    if term.op in LEAVES:
        return frozenset([term])
    return frozenset().union(*(leaves(arg) for arg in term.args if arg.varies))


@cached_on_term
def variables(term: Term) -> frozenset[Term]:
    return frozenset(map(variable_of, leaves(term)))


@cached_on_term
def shared_and_rowwise(term: Term) -> tuple[Term, Term]:
    """A product as the part that is the same for all rows, and the rest."""
    if not term.rowwise:
        return term, ONE_TERM
    if all(base.rowwise for base, _ in factors(term)):
        return ONE_TERM, term
    shared, own = (
        algebra.product(f for f in factors(term) if f[0].rowwise is kind) for kind in (False, True)
    )
    return shared, own


def jittered(values: Floats) -> Floats:
    """Moved by a few units in the last place, alike for equal values, as rounding would move them.

    What this changes in a result measures that result's error from rounding.
    """
    return values * (1 + 4 * EPSILON * np.sin(1e15 * abs(np.frexp(values)[0])))


def _is_whole(values: Floats) -> Flags:
    return np.asarray((values == np.rint(values)) & (abs(values) < _MOST_EXACT))


def _own_error(size: Floats, is_exact: Iterable[Flags]) -> Floats:
    """What an operation with a result of this size may lose, to underflow too.

    It loses nothing if the result is whole and all of `is_exact` hold.
    """
    is_lossless = reduce(np.logical_and, is_exact, _is_whole(size))
    return np.where(is_lossless, 0, np.maximum(4 * EPSILON * size, math.ulp(0)))


def log_one_plus(x: Floats) -> Floats:
    """log1p of finite values, at half of NumPy's cost: a log, less what rounding added to 1 + x."""
    whole = 1 + x
    excess = whole - 1
    excess -= x
    excess /= whole
    return np.asarray(np.subtract(np.log(whole, out=whole), excess, out=whole))


def _log_sum(a: Floats, b: Floats) -> Floats:
    # Two like infinities have a gap of NaN.
    greater = np.maximum(a, b)
    gap = np.fmin(np.minimum(a, b) - greater, 0)
    return np.asarray(greater + log_one_plus(np.exp(gap, out=gap)))


def summed_by_group(values: Floats, adder: sparse.csr_array) -> Floats:
    """Along the last axis. The adder has a row of weights for each group."""
    flat = values.reshape(-1, values.shape[-1])
    return np.asarray(adder @ flat.T).T.reshape(*values.shape[:-1], adder.shape[0])


class Constants:
    """The data of formulas in doubles, each converted once, and `jittered` if that is asked."""

    def __init__(self, *, jitter: bool = False) -> None:
        self.disturb: Callable[[Floats], Floats] = jittered if jitter else lambda values: values
        self.plain = Constants() if jitter else self
        self._known: dict[object, Floats] = {}

    def __call__(self, term: Term) -> Floats:
        if term not in self._known:
            is_dot = term.op == "dot"
            with np.errstate(all="ignore"):
                self._known[term] = self.disturb(held(term) if is_dot else constants(term, DOUBLES))
        return self._known[term]

    def stacked(self, terms: tuple[Term, ...]) -> Floats:
        if terms not in self._known:
            self._known[terms] = np.array(np.broadcast_arrays(*map(self, terms)))
        return self._known[terms]


class Doubles(Points):
    """Evaluates terms at some points. Each method computes the operation of its name."""

    def __init__(self, constants: Constants, values: Values) -> None:
        super().__init__(DOUBLES, values)
        self.constants, self.values = constants, values
        self._roundings: dict[Term, Floats] = {}

    @property
    def count(self) -> int:
        """Of the points."""
        return max(map(len, self.values.values()), default=1)

    def fixed(self, term: Term) -> Floats:
        return self.constants(term)

    def element(self, term: Term) -> Floats:
        return np.take(self.of(term.args[0]), held(term), axis=-1)

    def dot(self, term: Term) -> Floats:
        return np.asarray(self.of(term.args[0]) @ self.constants(term).T)

    def where(self, term: Term) -> Floats:
        return np.where(self.is_positive(term.args[0]), *map(self.of, term.args[1:]))

    def is_positive(self, guide: Term) -> Flags:
        """A value within rounding of 0 counts as 0, as 0.1·k − 0.3 does at k = 3."""
        plain = Doubles(self.constants.plain, self.values)
        gap = plain(guide)
        is_linear = all(part is ONE_TERM or part.op in LEAVES for _, part in plan(guide))
        if is_linear and (gap == np.rint(gap)).all():
            return gap > 0
        return gap > plain.rounding(guide)

    def rounding(self, term: Term) -> Floats:
        """A running bound on the rounding error of a term's values, with a margin.

        Each operation adds its own error to those that its arguments pass on. The variables are
        exact, and so is arithmetic on whole numbers. The bound is 0 where it would not be finite.
        """
        if term not in self._roundings:
            with np.errstate(all="ignore"):
                self._roundings[term] = np.nan_to_num(self._rounding(term), posinf=0)
        return self._roundings[term]

    def is_zero(self, term: Term) -> Flags:
        """To within rounding."""
        return np.asarray(abs(self(term)) <= self.rounding(term))

    def is_constant(self, term: Term) -> Flags:
        """For each element: whether it has one value at all of the points, to within rounding."""
        values, errors = np.atleast_2d(self(term)), self.rounding(term)
        return np.asarray((values - errors).max(0) <= (values + errors).min(0))

    def _is_exact(self, term: Term) -> Flags:
        return np.asarray(_is_whole(self.of(term)) & (self.rounding(term) == 0))

    def _rounding(self, term: Term) -> Floats:
        value = self.of(term)
        if term in self.values or term.op == "element":
            return np.zeros(1)
        if not term.varies or term.op == "dot":
            return _own_error(abs(value), [])
        if term.op == "where":
            return np.where(self.is_positive(term.args[0]), *map(self.rounding, term.args[1:]))
        if term.op == "sum" or not all(base.varies for base, _ in factors(term)):
            pairs = [(abs(self.of(constant)), part) for constant, part in plan(term)]
            size = reduce(np.add, (scale * abs(self.of(part)) for scale, part in pairs))
            found = _own_error(size, (self._is_exact(x) for pair in plan(term) for x in pair))
            return np.asarray(found + sum(scale * self.rounding(part) for scale, part in pairs))
        is_arithmetic = np.asarray(term.op == "product")
        found = _own_error(abs(value), [is_arithmetic, *map(self._is_exact, term.args)])
        for arg in term.args:
            if (error := self.rounding(arg)).any():
                known = {other: self.of(other) for other in term.args}
                moved = Doubles(self.constants, {**self.values, **known, arg: known[arg] + error})
                found = found + abs(moved.of(term) - value)
        return found

    def smooth(self, term: Term) -> Floats:
        return SMOOTH[term.detail][0](self.of(term.args[0]))

    def exponential(self, term: Term) -> Floats:
        return np.exp(self.of(term))

    def logaddexp(self, term: Term) -> Floats:
        others = [arg for arg in term.args if arg is not ZERO_TERM]
        is_softplus = len(others) == 1 and len(term.args) == 2
        if is_softplus and (grown := self.exponential(others[0])).max() < np.inf:
            return log_one_plus(grown)
        return reduce(_log_sum, map(self.of, term.args))

    def sum(self, term: Term) -> Floats:
        """A linear predictor is one product of matrices."""
        pairs = plan(term)
        shared = [(constant, part) for constant, part in pairs if not part.rowwise]
        if len(shared) < 2 or not any(constant.rowwise for constant, _ in shared):
            return super().sum(term)
        scales, parts = zip(*shared, strict=True)
        coefficients = np.concatenate(np.broadcast_arrays(*map(self.of, parts)), axis=-1)
        found = coefficients @ self.constants.stacked(scales)
        rowwise = (self._scaled(*pair) for pair in pairs if pair[1].rowwise)
        return np.asarray(reduce(np.add, rowwise, found))


class RowSum:
    """Σ count·term over the rows of each group. Data that multiply a part are taken into the sum,
    so that a part which is the same for all rows costs nothing for each."""

    def __init__(
        self,
        term: Term,
        counts: Floats,
        constants: Constants,
        groups: tuple[Indices, int] | None = None,
    ) -> None:
        self._parts: list[tuple[Term, Term, Floats | sparse.csr_array]] = []
        self.rowwise: list[Term] = []
        rows = np.arange(len(counts))
        positions, size = groups or (np.zeros_like(rows), 1)
        self._is_diagonal = size == len(rows) and bool((positions == rows).all())
        for constant, part in plan(term):
            shared, own = shared_and_rowwise(part)
            each = counts * constants(constant)
            weights: Floats | sparse.csr_array = each
            if own is ONE_TERM:
                weights = np.bincount(positions, each, size).astype(float)
            elif size > 1 and not self._is_diagonal:
                weights = sparse.csr_array((each, (positions, rows)), shape=(size, len(rows)))
            self._parts.append((shared, own, weights))
            self.rowwise += [own] * (own is not ONE_TERM)

    def __call__(self, at: Doubles) -> Floats:
        return reduce(np.add, (self._part(at, *part) for part in self._parts))

    def _part(
        self, at: Doubles, shared: Term, own: Term, weights: Floats | sparse.csr_array
    ) -> Floats:
        if isinstance(weights, sparse.csr_array):
            found = summed_by_group(at.of(own), weights)
        elif own is ONE_TERM:
            found = weights
        elif self._is_diagonal:
            found = at.of(own) * weights
        else:
            found = (at.of(own) @ weights)[..., None]
        return np.asarray(found if shared is ONE_TERM else found * at.of(shared))


_NANOSECONDS: Final = {
    "exp": 2,
    "log": 3,
    "logaddexp": 7,
    "lgamma": 30,
    "log_rising": 90,
    "tail": 60,
    "mills": 40,
    "smooth": 10,
}


def cost_per_row(terms: Iterable[Term], *, is_rowwise: bool = True) -> float:
    """An estimate in nanoseconds. Budgets count these, so that results do not depend on load."""
    seen, waiting = set(), list(terms)
    while waiting:
        if (term := waiting.pop()).rowwise >= is_rowwise and term.varies and term not in seen:
            seen.add(term)
            waiting += term.args
    # A tail with a shape, such as the gamma's, is far slower than the normal's.
    shaped = sum(term.op == "tail" and len(term.args) > 1 for term in seen)
    return 10 * _NANOSECONDS["tail"] * shaped + sum(_NANOSECONDS.get(term.op, 1) for term in seen)
