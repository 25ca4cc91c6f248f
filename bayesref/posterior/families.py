"""A catalogue distribution whose arguments are formulas: its log density, and its log tails."""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from flint import arb, ctx, fmpq

from bayesref import catalogue
from bayesref.catalogue.quantity import Argument
from bayesref.distributions.symbolic_tails import LogTails, log_ceiling, log_tails_of
from bayesref.errors import InvalidError, UndecidedError
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import INF, NEG_INF, ZERO, Infinity
from bayesref.numerics.products import Product
from bayesref.numerics.working import midpoint, session
from bayesref.posterior.distributions import Family, is_circular
from bayesref.posterior.rows import BadRows, agreed
from bayesref.posterior.scope import (
    Limit,
    Scope,
    fixed_values,
    is_below,
    is_whole,
    is_zero,
    mistake,
    shown,
)
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Payload,
    Term,
    as_term,
    capped,
    column,
    exp,
    factors,
    lgamma,
    linear,
    log,
    log_rising,
    logaddexp,
    node,
    rational,
    summands,
    walk,
)
from bayesref.symbolic.fields import elementwise
from bayesref.symbolic.sums import exact_values

MAX_SUMMED_MASSES: Final = 100


def _checked(scope: Scope, owner: str, argument: Argument, term: Term) -> Term:
    """An argument's formula. Data are validated here, and parameters through the scope."""
    kind = argument.kind
    rule = f"{owner}'s {argument.name} must be {kind.expects}"
    if kind.rank:
        raise InvalidError(f"{rule}, and a line's arguments are single numbers")
    if term.varies and kind.is_whole:
        raise InvalidError(f"{rule}, and it cannot depend on a parameter")
    scope.require(term, *kind.domain, rule)
    if not term.varies:
        values = fixed_values(term)
        if (bad := np.array([kind.read(value) is None for value in values])).any():
            raise mistake(term, f"{rule}, not {shown(values[bad][0])}", bad)
        if kind.is_whole and not is_whole(term):
            raise mistake(term, rule, True)
    return term


def _arguments(family: Family, scope: Scope) -> dict[str, Term]:
    return {
        a.name: _checked(scope, family.name, a, scope.term(family.arguments[a.name]))
        for a in catalogue.subject(family.name).arguments
    }


class Member:
    """One member of a family, at given arguments."""

    def __init__(self, family: Family, scope: Scope) -> None:
        self.name = family.name
        self._subject = catalogue.subject(family.name)
        self.arguments = _arguments(family, scope)
        self._formulas = self._subject.formulas(*self.arguments.values())
        self.discrete: bool = self._formulas.discrete
        # A support may shrink to a point at an exact argument, as at a rate of 0.
        known = [t if rational(t) is None else rational(t) for t in self.arguments.values()]
        support = self._subject.formulas(*known).support()
        ends = [x if isinstance(x, Infinity) else as_term(x) for x in support]
        self.support: tuple[Limit, Limit] = ends[0], ends[1]
        if any(isinstance(end, Term) and end.varies for end in ends):
            raise InvalidError(f"the support of {self.name} may not depend on a parameter")
        rule = f"for {self.name} to integrate to 1, a term of its logpdf must not be negative"
        for term in self._formulas.conditions():
            scope.require(term, ZERO, INF, rule)

    def log_density(self, x: Term) -> Term | None:
        """At a point of the support. None stands for the log of zero."""
        density = log_of_product(self._formulas.density(x))
        first, last = self.support
        is_inside = x.varies or (is_below(first, x) and is_below(x, last))
        if density is None or self.discrete or not is_inside:
            return density
        ceiling = log_ceiling(self._formulas.pivot, x)
        return density if ceiling is None else capped(density, ceiling)

    def log_tails(self, x: Term) -> LogTails:
        """At a point inside the support."""
        if (pivot := self._formulas.pivot(x)) is not None:
            return log_tails_of(pivot)
        if any(term.varies for term in self.arguments.values()):
            return self._summed_tails(x)
        fixed = self._subject.build({key: _common(term) for key, term in self.arguments.items()})
        point = _common(x)
        return _computed(lambda: fixed.logcdf(point)), _computed(lambda: fixed.logsf(point))

    def _summed_tails(self, x: Term) -> LogTails:
        first, last = self.support
        if not (self.discrete and isinstance(first, Term) and isinstance(last, Term)):
            raise UndecidedError(
                f"{self.name} can be cut only where its arguments hold no parameter"
            )
        start, split, stop = (int(_common(end)) for end in (first, x + 1, last + 1))
        if stop - start > MAX_SUMMED_MASSES + 1:
            raise UndecidedError(
                f"{self.name} with a parameter can be truncated or censored only if its largest"
                f" value is at most {MAX_SUMMED_MASSES}"
            )
        below, above = (
            logaddexp(*filter(None, (self.log_density(as_term(k)) for k in counts)))
            for counts in (range(start, split), range(split, stop))
        )
        return below, above


class _VonMises(Member):
    """log f(x) = κ·(cos(x − loc) − 1) − log(2π·e^−κ·I₀(κ)). An observation may be in any turn."""

    def __init__(self, family: Family, scope: Scope, *, is_observed: bool) -> None:
        self.name, self.discrete, self.support = family.name, False, (NEG_INF, INF)
        self.arguments = _arguments(family, scope)
        loc, self._pi = self.arguments["loc"], exp(2 * lgamma(fmpq(1, 2)))  # π = Γ(1/2)²
        if loc.varies and is_observed:
            # Each further turn would hold another mode, which a search may miss.
            rule = "von_mises's loc must keep to one turn, from -pi to pi or from 0 to 2*pi"
            scope.require(loc, fmpq(-16, 5), fmpq(32, 5), rule)
        elif loc.varies:
            raise UndecidedError("as a prior, von_mises needs a loc that holds no parameter")
        if not is_observed:
            self.support = loc - self._pi, loc + self._pi

    def log_density(self, x: Term) -> Term:
        loc, kappa = self.arguments.values()
        half = node("smooth", ((x - loc) / 2,), "sin")
        scaled = node("smooth", (kappa,), "log_i0e")
        if not (x - loc).varies:
            half = _at_each((x - loc) / 2, arb.sin)
        if not kappa.varies:
            scaled = _at_each(kappa, lambda k: k.bessel_i(0, scaled=True).log())
        return -2 * kappa * half**2 - log(2 * self._pi) - scaled

    def log_tails(self, x: Term) -> LogTails:
        raise UndecidedError(f"{self.name} cannot be truncated or censored")


def _at_each(term: Term, function: Callable[[arb], arb]) -> Term:
    with session(320):
        return column(elementwise(lambda x: midpoint(function(arb(x))))(fixed_values(term)))


def member_of(family: Family, scope: Scope, *, is_observed: bool) -> Member:
    if is_circular(family):
        return _VonMises(family, scope, is_observed=is_observed)
    return Member(family, scope)


def _common(term: Term) -> fmpq:
    """A known value, on which the rows of a group must agree."""
    values = exact_values(term)
    if values is None:
        raise UndecidedError(
            "this distribution can be truncated or censored only where its arguments are rational"
        )
    values = np.atleast_1d(np.asarray(values, dtype=object))
    agreed(values == values[0])
    return fmpq(values[0])


def _computed(formula: Callable[[], Any]) -> Term:
    """A constant that the catalogue computes, at whatever precision it is asked for."""
    return node("computed", (), Payload(lambda: arb(certify(formula, ctx.prec))))


def log_of_product(product: Product) -> Term | None:
    """The log of a density that is given in factors; None if it is zero."""
    parts: list[tuple[Term, fmpq | int]] = [(as_term(product.exponent), 1)]
    for base, degree in ((as_term(b), as_term(p)) for b, p in product.powers):
        if is_zero(degree):
            continue
        if is_zero(base):
            if degree.varies or is_below(degree, ZERO_TERM):
                raise BadRows("the observation is at an end of the support, where there is a pole")
            return None
        parts += [
            (_with_one_exponential(degree) * part, scale) for part, scale in summands(log(base))
        ]
    gammas = [
        (_with_one_exponential(_with_fewest_parameters(as_term(argument))), degree)
        for argument, degree in product.gammas
    ]
    return linear([*parts, *_log_gammas(gammas)])


def _with_fewest_parameters(term: Term) -> Term:
    """A sum factored or expanded if a parameter then cancels, as m does in m·k + (1 − m)·k."""
    moving = [part * scale for part, scale in summands(term) if part.varies]
    if len(moving) < 2:
        return term
    rest = term - linear((each, 1) for each in moving)
    factored = moving[0] * linear((each / moving[0], 1) for each in moving) + rest
    pairs = []
    for part, scale in summands(term):
        inner = next((b for b, p in factors(part) if b.op == "sum" and p == 1), ONE_TERM)
        pairs += [(part / inner * each, scale * size) for each, size in summands(inner)]
    return min(term, factored, linear(pairs), key=_count_parameters)


def _with_one_exponential(term: Term) -> Term:
    """With eᵗ/(1 + eᵗ) as 1/(1 + e⁻ᵗ), whose bounds over a wide cell are tight."""

    def rewritten(part: Term) -> Term:
        for base, degree in factors(part):
            if base.op == "exp" and base.varies and (1 + base, -degree) in factors(part):
                return part * (1 + base) / base / (1 + 1 / base)
        return part

    return linear((rewritten(part), scale) for part, scale in summands(term))


def _count_parameters(term: Term) -> int:
    return sum(each.op == "variable" for each in walk(term))


def _log_gammas(gammas: list[tuple[Term, int]]) -> list[tuple[Term, int]]:
    """Σ degree·log Γ(argument). A ratio Γ(x + c)/Γ(x) stays one term, as its logs would cancel."""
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
        if is_below(other - argument, ZERO_TERM):
            argument, other, degree = other, argument, -degree
        parts.append((log_rising(argument, other - argument), -degree))
    return parts
