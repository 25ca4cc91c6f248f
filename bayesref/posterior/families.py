"""A catalogue distribution whose arguments are formulas: its log density, and its log tails."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from bayesref import catalogue
from bayesref.catalogue.quantity import Argument
from bayesref.errors import InvalidError, UndecidedError
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import HALF, INF, NEG_INF, ONE, ZERO, Infinity
from bayesref.numerics.formulas import tails
from bayesref.numerics.formulas.algebra import exp, lgamma, linear, log, log_rising, power
from bayesref.numerics.formulas.terms import (
    NOUGHT,
    Held,
    Term,
    as_term,
    node,
    rational,
    summands,
)
from bayesref.numerics.incomplete import IncompleteBeta, IncompleteGamma
from bayesref.numerics.products import Product
from bayesref.posterior.distributions import Family
from bayesref.posterior.rows import BadRows
from bayesref.posterior.scope import Limit, Scope, fixed_values, is_below, is_zero, mistake
from bayesref.reference.distributions.pivots import Pivot, SignedPivot, exp_of, log_of, raised

LogTails = tuple[Term, Term]
"""log P(X ≤ x) and log P(X > x)."""


log_of.register(Term, log)
exp_of.register(Term, exp)
raised.register(Term, power)


def log_tails_of(pivot: Pivot | SignedPivot) -> LogTails:
    bell = pivot.bell
    assert isinstance(bell, IncompleteGamma | IncompleteBeta)
    if isinstance(pivot, SignedPivot):
        assert rational(as_term(bell.a)) == HALF
        if isinstance(bell, IncompleteGamma):
            z = pivot.distance * power(pivot.unit / 2, -HALF)
            return tails.NORMAL(z), tails.NORMAL(-z)
        z = pivot.distance * power(pivot.unit / (2 * bell.b), -HALF)
        return tails.STUDENT(z, 2 * bell.b), tails.STUDENT(-z, 2 * bell.b)
    w = log(pivot.r)
    if isinstance(bell, IncompleteBeta):
        below, above = tails.BETA(w, bell.a, bell.b), tails.BETA(-w, bell.b, bell.a)
    else:
        is_exponential = rational(as_term(bell.a)) == 1
        below = tails.LOWER_GAMMA(w, bell.a)
        above = -as_term(pivot.r) if is_exponential else tails.UPPER_GAMMA(-w, bell.a)
    return (above, below) if pivot.falls else (below, above)


def _checked(scope: Scope, owner: str, argument: Argument, term: Term) -> Term:
    read, rule = argument.kind.read, f"{owner}'s {argument.name} must be {argument.kind.expects}"
    if not term.varies:
        values = fixed_values(term)
        if (bad := np.array([read(value) is None for value in values])).any():
            raise mistake(term, f"{rule}, not {float(values[bad][0]):g}", bad)
    elif read(HALF) is None:
        raise InvalidError(f"{rule}, so it cannot depend on a continuous parameter")
    else:
        lower = ZERO if read(-ONE) is None else NEG_INF
        scope.require(term, lower, ONE if read(2 * ONE) is None else INF, rule)
    return term


class Member:
    """One member of a family, at given arguments."""

    def __init__(self, family: Family, scope: Scope) -> None:
        self.name = family.name
        self._subject = catalogue.subject(family.name)
        self.arguments = {
            a.name: _checked(scope, self.name, a, scope.term(family.arguments[a.name]))
            for a in self._subject.arguments
        }
        self._formulas = self._subject.formulas(*self.arguments.values())
        self.discrete: bool = self._formulas.discrete
        ends = [x if isinstance(x, Infinity) else as_term(x) for x in self._formulas.support()]
        self.support: tuple[Limit, Limit] = ends[0], ends[1]
        if any(isinstance(end, Term) and end.varies for end in ends):
            raise InvalidError(f"the support of {self.name} may not depend on a parameter")

    def log_density(self, x: Term) -> Term | None:
        """At a point of the support. None stands for the log of zero."""
        return log_of_product(self._formulas.density(x))

    def log_tails(self, x: Term) -> LogTails:
        """At a point inside the support."""
        if (pivot := self._formulas.pivot(x)) is not None:
            return log_tails_of(pivot)
        numbers = {name: rational(term) for name, term in self.arguments.items()}
        if None in numbers.values() or (point := rational(x)) is None:
            raise UndecidedError(f"{self.name} can be cut only where all its arguments are numbers")
        fixed = self._subject.build(numbers)
        return _computed(lambda: fixed.logcdf(point)), _computed(lambda: fixed.logsf(point))


def _computed(formula: Callable[[], Any]) -> Term:
    return node("computed", (), Held(lambda: arb(certify(formula, ctx.prec))))


def log_of_product(product: Product) -> Term | None:
    parts: list[tuple[Term, fmpq | int]] = [(as_term(product.exponent), 1)]
    for base, degree in ((as_term(b), as_term(p)) for b, p in product.powers):
        if is_zero(degree):
            continue
        if is_zero(base):
            if degree.varies or is_below(degree, NOUGHT):
                raise BadRows("the observation is at an end of the support, where there is a pole")
            return None
        parts += [(degree * part, scale) for part, scale in summands(log(base))]
    return linear([*parts, *_log_gammas([(as_term(a), degree) for a, degree in product.gammas])])


def _log_gammas(gammas: list[tuple[Term, int]]) -> list[tuple[Term, int]]:
    """Ratios whose arguments move together stay together, since their two halves would cancel."""
    parts = []
    while gammas:
        argument, degree = gammas.pop()
        partners = [
            (other, opposite)
            for other, opposite in gammas
            if argument.varies and opposite == -degree and not (other - argument).varies
        ]
        if not partners:
            parts.append((lgamma(argument), degree))
            continue
        gammas.remove(partners[0])
        other = partners[0][0]
        if is_below(other - argument, NOUGHT):
            argument, other, degree = other, argument, -degree
        parts.append((log_rising(argument, other - argument), -degree))
    return parts
