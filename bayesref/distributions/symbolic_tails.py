"""What a family's pivot gives a model, as formulas: its log tails, and a bound on its density."""

from collections.abc import Callable
from typing import Any

from bayesref.distributions.functions import abs_of, log_normal_cdf, log_one_minus_exp
from bayesref.distributions.pivots import Pivot, SignedPivot, exp_of, log_of, raised
from bayesref.distributions.rewriting import slope_of
from bayesref.numerics.exact import HALF
from bayesref.numerics.incomplete import IncompleteBeta, IncompleteGamma
from bayesref.symbolic import tails
from bayesref.symbolic.algebra import (
    Term,
    as_term,
    exp,
    log,
    power,
    rational,
    substitute,
    variable,
)

LogTails = tuple[Term, Term]
"""log P(X ≤ x) and log P(X > x)."""

log_of.register(Term, log)
exp_of.register(Term, exp)
raised.register(Term, power)
abs_of.register(Term, lambda x: power(x * x, HALF))
log_one_minus_exp.register(Term, lambda x: log(1 - exp(x)))
log_normal_cdf.register(Term, tails.NORMAL)


def log_tails_of(pivot: Pivot | SignedPivot) -> LogTails:
    incomplete = pivot.incomplete
    assert isinstance(incomplete, IncompleteGamma | IncompleteBeta)
    if isinstance(pivot, SignedPivot):
        assert rational(as_term(incomplete.a)) == HALF
        if isinstance(incomplete, IncompleteGamma):
            z = pivot.distance * power(pivot.unit / 2, -HALF)
            return tails.NORMAL(z), tails.NORMAL(-z)
        z = pivot.distance * power(pivot.unit / (2 * incomplete.b), -HALF)
        return tails.STUDENT(z, 2 * incomplete.b), tails.STUDENT(-z, 2 * incomplete.b)
    w = log(pivot.r)
    if isinstance(incomplete, IncompleteBeta):
        below, above = (
            tails.BETA(w, incomplete.a, incomplete.b),
            tails.BETA(-w, incomplete.b, incomplete.a),
        )
    else:
        is_exponential = rational(as_term(incomplete.a)) == 1
        below = tails.LOWER_GAMMA(w, incomplete.a)
        above = -as_term(pivot.r) if is_exponential else tails.UPPER_GAMMA(-w, incomplete.a)
    return (above, below) if pivot.falls else (below, above)


def log_ceiling(pivot_at: Callable[[Term], Any], x: Term) -> Term | None:
    """A bound on a log density whose shape varies, without its terms in a·log a, which cancel.

    By Stirling's bounds the kernel is below √(weight/2π)·exp(−divergence), and the Kullback–Leibler
    divergence of r from the mode is at least the squared Hellinger distance.
    """
    point = variable("a point", positive=x.positive)
    pivot = pivot_at(point)
    if not isinstance(pivot, Pivot):
        return None
    incomplete, r = pivot.incomplete, pivot.r
    assert isinstance(incomplete, IncompleteGamma | IncompleteBeta)
    a, mode = as_term(incomplete.a), as_term(incomplete.mode())
    if not (a.varies or mode.varies):
        return None
    divergence, weight = a * (1 - power(r, HALF) * power(mode, -HALF)) ** 2, a
    if isinstance(incomplete, IncompleteBeta):
        divergence, weight = divergence / (1 + r), a / (1 + mode)
    slope = slope_of(log(r), point) * (-1 if pivot.falls else 1)
    ceiling = log(slope) + log(weight / 2) / 2 - tails.LOG_ROOT_PI - divergence
    return substitute(ceiling, {point: x})
