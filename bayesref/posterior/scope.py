"""Users' expressions as formulas, with the conditions under which those formulas make sense."""

import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Final

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError
from bayesref.integration.problem import Condition, Requirement, Support
from bayesref.numerics.exact import HALF, INF, NEG_INF, ZERO, Extended, Infinity
from bayesref.numerics.working import midpoint, session
from bayesref.posterior.rows import BadRows, agreed
from bayesref.symbolic import algebra, expressions
from bayesref.symbolic.algebra import (
    ZERO_TERM,
    Array,
    Term,
    as_term,
    column,
    rational,
    summands,
)
from bayesref.symbolic.evaluation import constant_balls
from bayesref.symbolic.expressions import Number, Tree
from bayesref.symbolic.fields import elementwise
from bayesref.symbolic.sums import exact_values

_PRECISIONS: Final = (256, 1024, 4096)
_ACCURATE_BITS: Final = 200
_LARGEST_LOG: Final = 1e6

Limit = Term | Infinity


def fixed_values(term: Term) -> Array:
    """The values, by row, of a formula without parameters, for comparisons and messages.

    Rationals are exact, and others have 200 bits, however much cancels in them. What 4,096 bits
    cannot tell from zero is zero, as is log(4) − 2·log(2).
    """
    if (values := exact_values(term)) is None:
        for bits in _PRECISIONS:
            with session(bits):
                balls = constant_balls(term)
            if all(x.rel_accuracy_bits() >= _ACCURATE_BITS for x in balls):
                break
        with session(_PRECISIONS[0]):
            usable = [x.is_finite() and (0 in x or abs(abs(x).log()) < _LARGEST_LOG) for x in balls]
            if not all(usable):
                raise mistake(term, "a value is undefined, or far too large", ~np.array(usable))
            values = elementwise(lambda x: ZERO if 0 in x else midpoint(x))(balls)
    return np.atleast_1d(np.asarray(values, dtype=object))


def fixed_doubles(term: Term) -> Array:
    """`fixed_values`, rounded once to doubles."""
    return np.array([_double(value) for value in fixed_values(term)])


def _double(value: fmpq) -> float:
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def shown(value: fmpq) -> str:
    """For a message, with enough digits to tell 3.0000000000000004 from 3."""
    return str(value) if value.q == 1 and abs(value) < 10**30 else repr(_double(value))


def mistake(term: Term, problem: str, rows: Any) -> InvalidError:
    """The error for a bad value, which will name the first of `rows` if it comes from data."""
    return BadRows(problem, rows) if term.rowwise else InvalidError(problem)


def is_below(a: Limit, b: Limit) -> bool:
    """a < b, for terms without parameters. Rows that answer differently raise `Disagreement`."""
    if isinstance(a, Infinity) or isinstance(b, Infinity):
        return a is not b and (a is NEG_INF or b is INF)
    return agreed(_below(a, b))


def _below(a: Term, b: Term) -> Array:
    first, second = exact_values(a), exact_values(b)
    if first is None or second is None:
        return np.asarray(fixed_values(b - a) > 0)
    return np.atleast_1d(np.less(first, second))


def is_whole(term: Term) -> bool:
    values = fixed_values(term)
    if exact_values(term) is None:
        return is_zero(term - column(elementwise(lambda x: fmpq((x + HALF).floor()))(values)))
    return agreed(np.array([value.q == 1 for value in values]))


def is_zero(term: Term) -> bool:
    return not (term.varies or term.positive) and agreed(~fixed_values(term).astype(bool))


def _above(upper: Term, lower: Term, *, strictly: bool) -> Condition:
    gap = upper - lower
    if not gap.varies:
        truth = fixed_values(gap)[0] > 0 or (not strictly and is_zero(gap))
        return Condition((), lambda _: np.bool_(truth))
    return Condition((gap,), lambda above: above[gap])


def _joined(join: Callable[[Any, Any], Any]) -> Callable[[Condition, Condition], Condition]:
    return lambda a, b: Condition(
        tuple(dict.fromkeys(a.surfaces + b.surfaces)),
        lambda above: join(a.holds(above), b.holds(above)),
    )


def _summed(pairs: list[tuple[Term, int]]) -> Term:
    """In one pass, not one for each term. The first two go first, as 1 − expit(x) simplifies."""
    return algebra.linear([(algebra.linear(pairs[:2]), 1), *pairs[2:]])


class Scope:
    """Names with their formulas. It gathers the requirements of everything that it reads."""

    def __init__(self, values: Mapping[str, Term]) -> None:
        self.values = values
        self.requirements: list[Requirement] = []
        self.confinements: list[tuple[Term, Support]] = []
        """Parameters, each with a range outside which the data are impossible."""
        self._functions: expressions.Functions = {
            "number": as_term,
            "+-": _summed,
            "**": self._power,
            "exp": algebra.exp,
            "expit": algebra.expit,
            "log": lambda x: algebra.log(self._not_negative(x, "the argument of log")),
            "sqrt": lambda x: self._not_negative(x, "the argument of sqrt") ** (as_term(1) / 2),
            ">": lambda a, b: _above(a, b, strictly=True),
            ">=": lambda a, b: _above(a, b, strictly=False),
            "<": lambda a, b: _above(b, a, strictly=True),
            "<=": lambda a, b: _above(b, a, strictly=False),
            "and": _joined(operator.and_),
            "or": _joined(operator.or_),
            "not": lambda a: Condition(a.surfaces, lambda above: np.logical_not(a.holds(above))),
        }

    def require(self, term: Term, lower: Extended, upper: Extended, rule: str) -> None:
        """lower ≤ term ≤ upper: checked now for data, and recorded if it holds a parameter."""
        if term.varies:
            self.requirements.append(Requirement(term, lower, upper, rule))
            return
        lower = NEG_INF if term.positive and lower <= ZERO else lower
        for end, side in ((lower, 1), (upper, -1)):
            if (
                not isinstance(end, Infinity)
                and (bad := _below(*(term, as_term(end))[::side])).any()
            ):
                value = np.broadcast_to(fixed_values(term), bad.shape)[bad][0]
                raise mistake(term, f"{rule}, not {shown(value)}", bad)

    def _not_negative(self, term: Term, what: str) -> Term:
        if not term.positive:
            self.require(term, ZERO, INF, f"{what} must not be negative")
        return term

    def _power(self, base: Term, exponent: Term) -> Term:
        if (number := rational(exponent)) is None or number.q != 1:
            self._not_negative(base, "the base of a power that is not whole")
        if base is ZERO_TERM and number is None and not exponent.positive:
            self.require(exponent, ZERO, INF, "a power of 0 must not be negative")
        return base**exponent

    def term(self, tree: Tree) -> Term:
        if expressions.is_condition(tree):
            raise InvalidError("an inequality stands where a number is expected")
        found: Term = expressions.evaluate(tree, self.values, self._functions)
        return found

    def condition(self, tree: Tree) -> Condition:
        if not expressions.is_condition(tree):
            raise InvalidError("an inequality is expected, such as a > b or 0 < a < 1")
        found: Condition = expressions.evaluate(tree, self.values, self._functions)
        return found

    def confine(self, gap: Term) -> None:
        """Keep a parameter to where `gap`, which is linear in it, is not negative in any row."""
        moving = [(part, scale) for part, scale in summands(gap) if part.varies]
        offsets = None
        if len(moving) == 1 and moving[0][0].op == "variable":
            [(parameter, slope)] = moving
            offsets = exact_values(gap - parameter * slope)
        if offsets is None:
            raise InvalidError(
                "a limit with a parameter must be a multiple of that one parameter, plus rational"
                " numbers and columns, such as 2*t + 1; make the limit itself a parameter"
            )
        end = -min(np.atleast_1d(np.asarray(offsets, dtype=object))) / slope
        self.confinements.append((parameter, (end, INF) if slope > 0 else (NEG_INF, end)))

    def limit(self, tree: Tree, *, may_move: bool = False) -> Limit:
        if isinstance(tree, Number) and isinstance(tree.value, Infinity):
            return tree.value
        if (term := self.term(tree)).varies and not may_move:
            raise InvalidError(
                "this limit may hold numbers and data, but no parameter; only a line of the"
                " likelihood that is one distribution may have a parameter in lower= or upper="
            )
        return term
