"""Affine bounds on a formula of several variables, on cells that reach to infinity.

A cell's points are indexed by τ ≥ 0, and on it each variable lies between two affine functions of
τ. So does a formula, or else its logarithm. An integral of exp(formula) over the cell converges if
every slope of the upper bound is negative, and diverges if a slope of the lower bound is not.

An `Affine` is an array of shape (1 + len(τ), cells, rows): the intercept, and then the slopes. An
infinite intercept stands for the whole function. The arithmetic is that of doubles, so the bounds
hold but for rounding. Sizes are kept as logarithms, and never overflow.
"""

from collections.abc import Callable, Mapping
from functools import reduce, wraps
from typing import Any, Final, TypeAlias, TypeVar, cast

import numpy as np
from flint import fmpq

from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Array,
    Term,
    as_term,
    cached_on_term,
    exp,
    factors,
    linear,
    log,
    logaddexp,
    node,
    summands,
    walk,
)
from bayesref.symbolic.evaluation import constants, excess_over_one, plan
from bayesref.symbolic.fields import DOUBLES
from bayesref.symbolic.tails import NORMAL, kernel_of

Affine: TypeAlias = Array
_Method = TypeVar("_Method", bound=Callable[..., Any])

_ROUNDING: Final = 1e-12
_FAR: Final = 1e4
"""Of two bounds that cross, the one that is tighter at this τ is kept."""
_SLOPE_OF_LOG: Final = 1e-3
"""log(a + qτ) is bounded by its tangent of at most this slope."""
_LARGEST_LOG: Final = 300
SPECIAL_FUNCTIONS: Final = ("lgamma", "log_rising", "tail", "mills")


def _with_intercept(x: Affine, intercept: Array) -> Affine:
    result = np.empty((len(x), *np.broadcast_shapes(x.shape[1:], intercept.shape)))
    result[0], result[1:] = intercept, x[1:]
    return result


def _at_far(x: Affine) -> Array:
    """The value where every τ is `_FAR`."""
    return np.asarray(x[0] + _FAR * x[1:].sum(axis=0))


def _lesser(a: Affine, b: Affine) -> Affine:
    """Of two upper bounds, the one that is lower at τ = `_FAR`."""
    return np.where(_at_far(b) < _at_far(a), b, a)


def _greater(a: Affine, b: Affine) -> Affine:
    """Of two lower bounds, the one that is higher at τ = `_FAR`."""
    return np.where(_at_far(b) > _at_far(a), b, a)


def _stacked(parts: list[Affine]) -> Affine:
    return np.stack(np.broadcast_arrays(*parts), axis=1)


def _log_sum(intercepts: Array) -> Array:
    top = np.clip(intercepts.max(axis=0), -1e300, 1e300)
    return np.asarray(top + np.log(np.exp(intercepts - top).sum(axis=0)))


def _log_sum_above(parts: Affine) -> Affine:
    """An upper bound on log Σ exp(part), for parts along the second axis."""
    intercept = _log_sum(parts[0])
    steepest = np.where(parts[0] > -np.inf, parts, -1e300).max(axis=1)
    return _with_intercept(np.where(np.isfinite(intercept), steepest, 0), intercept)


def _log_sum_as_steep(parts: Affine, other: Affine) -> Array:
    """log Σ exp(intercept) over the parts that are at least as steep as `other` in every τ."""
    keeps_up = (parts[1:] >= other[1:, None] - _ROUNDING).all(axis=0)
    return _log_sum(np.where(keeps_up, parts[0], -np.inf))


def _log_sum_below(parts: Affine) -> Affine:
    """A lower bound on log Σ exp(part), with the slopes of the part that is greatest far out."""
    lead = np.take_along_axis(parts, _at_far(parts).argmax(axis=0)[None, None], axis=1)[:, 0]
    return _with_intercept(lead, _log_sum_as_steep(parts, lead))


def _ratio(top: Affine, parts: Affine) -> Array:
    """An upper bound on exp(top) / Σ exp(part), which rounding cannot bring below 1."""
    gap = top[0] - _log_sum_as_steep(parts, top) + _ROUNDING * (1 + abs(top[0]))
    return np.where(top[0] == -np.inf, 0, np.fmin(np.exp(gap), np.inf))


def _less_share(x: Affine, share: Array) -> Affine:
    """log(exp(x)·(1 − share))."""
    return _with_intercept(x, np.where(share < 1, x[0] + np.log1p(-share), -np.inf))


def _exp_above(x: Affine) -> Affine:
    """An upper bound on exp(x): its value at τ = 0 if no slope is positive, and else ∞."""
    is_bounded = (x[1:] <= _ROUNDING).all(axis=0) | (x[0] == -np.inf)
    return _with_intercept(np.zeros_like(x), np.where(is_bounded, np.exp(x[0]), np.inf))


def _exp_below(x: Affine) -> Affine:
    """A lower bound on exp(x): the tangent at τ = 0, or zero if that falls."""
    size = np.where((x[1:] >= -_ROUNDING).all(axis=0), np.exp(np.fmin(x[0], _LARGEST_LOG)), 0)
    return _with_intercept(np.clip(x, 0, 1e100) * size, size)


def _log_above(x: Affine) -> Affine:
    """An upper bound on log x, by a tangent."""
    # A bound that has rounded to zero must not hide a factor that is then multiplied by a vast one.
    rising = np.maximum(_with_intercept(x, x[0] + _ROUNDING), 0)
    size = np.maximum(rising[0], rising[1:].max(axis=0) / _SLOPE_OF_LOG)
    return _with_intercept(np.where(size > 0, rising / size, 0), np.log(size))


def _log_below(x: Affine) -> Affine:
    """A lower bound on log x: its value at τ = 0 if no slope is negative, and else −∞."""
    is_positive = (x[0] > _ROUNDING) & (x[1:] >= 0).all(axis=0)
    log_size = np.where(is_positive, np.log(x[0] - _ROUNDING), -np.inf)
    return _with_intercept(np.zeros_like(x), log_size)


def _known(x: Affine, otherwise: float) -> Affine:
    """x, with `otherwise` for an intercept that came from ∞ − ∞."""
    return _with_intercept(x, np.where(np.isnan(x[0]), otherwise, x[0]))


def _maximum(a: Term, b: Term) -> Term:
    return node("at_least", (a, b))


def _minimum(a: Term, b: Term) -> Term:
    return node("at_most", (a, b))


def _softplus_argument(term: Term) -> Term | None:
    """The u of log(1 + eᵘ)."""
    if term.op != "logaddexp" or term.args.count(ZERO_TERM) != 1:
        return None
    return logaddexp(*(arg for arg in term.args if arg is not ZERO_TERM))


def _is_special(term: Term) -> bool:
    is_log_of_softplus = term.op == "log" and _softplus_argument(term.args[0]) is not None
    return is_log_of_softplus or term.op in SPECIAL_FUNCTIONS


@cached_on_term
def _elementary_bounds(term: Term) -> tuple[Term, Term]:
    """Formulas below and above a special function."""
    x = term.args[0]
    if term.op == "log" and (u := _softplus_argument(x)) is not None:
        high = _minimum(u, ZERO_TERM) + log(1 + _maximum(u, ZERO_TERM))
        return high - 1, high
    if term.op == "lgamma":
        # Stirling's formula at x + 1, whose remainder is between 0 and 1/12.
        low = x * log(1 + x) + log(1 + x) / 2 - x - log(x) - fmpq(82, 1000)
        return low, low + fmpq(85, 1000)
    if term.op == "log_rising":
        steps = term.args[1]
        ends = steps * log(x), log(x) + (steps - 1) * log(x + steps + 1)  # As in `Intervals`.
        return _minimum(*ends), _maximum(*ends)
    # For n ≥ 0, Mills's ratio at −n is between 1/(1 + n) and 2/(1 + n).
    below, above = _maximum(-x, ZERO_TERM), _maximum(x, ZERO_TERM)
    if term.op == "mills":
        low = above**2 / 2 - log(1 + below)
        return low, low + 1
    if term.detail is NORMAL:
        high = -(below**2) / 2 - log(1 + below)
        return high - 1, high
    # F is at least the mass of a unit interval, where a unimodal density is least at an end.
    kernels = tuple(kernel_of(term.detail(-below - k, *term.args[1:])).kernel for k in (0, 1))
    kernel, least_hazard, _ = kernel_of(term)
    return _minimum(*kernels), _minimum(ZERO_TERM, kernel - log(_maximum(least_hazard, ZERO_TERM)))


@cached_on_term
def _as_logaddexp(term: Term) -> Term:
    """log(1 + r²·exp(eᵘ)) with the log taken inside, since no affine function bounds eᵘ."""
    parts = summands(term.args[0])
    is_double = any(
        base.op == "exp" and any(inner.op == "exp" for inner in walk(base.args[0]))
        for part, _ in parts
        for base, _ in factors(part)
    )
    if len(parts) > 1 and is_double and term.args[0].positive:
        return logaddexp(*(log(part * scale) for part, scale in parts))
    return term


def derivative(term: Term, variable: Term) -> Term | None:
    """∂term/∂variable; None unless it enters only through sums, products, exp and log."""
    if term is variable or variable not in walk(term):
        return as_term(int(term is variable))
    inner = [each for arg in term.args if (each := derivative(arg, variable)) is not None]
    if len(inner) < len(term.args):
        return None
    if term.op == "sum":
        return linear(zip(inner, term.detail, strict=True))
    if term.op == "product":
        parts = zip(term.args, inner, term.detail, strict=True)
        return linear((term / base * slope, power) for base, slope, power in parts)
    if term.op == "log":
        return inner[0] / term.args[0]
    return exp(term.args[0]) * inner[0] if term.op == "exp" else None


@cached_on_term
def _is_exponential(term: Term) -> bool:
    """Whether it is built of exponentials, so that its logarithm has the tighter affine bounds."""
    if term.op in ("sum", "product"):
        return all(map(_is_exponential, term.args))
    return term.op == "exp" or not term.varies


def _cached(method: _Method) -> _Method:
    @wraps(method)
    def recalled(self: "Asymptotes", *key: Any) -> Any:
        if (found := self.known.get((method, *key))) is None:
            found = self.known[method, *key] = method(self, *key)
        return found

    return cast("_Method", recalled)


class Asymptotes:
    """Affine bounds on formulas, given a lower and an upper one for each variable.

    Each bound is on sign·term, for a sign of ±1. `upper` bounds a value. `log_most` and `log_least`
    bound its log, which suits products and exponentials. They call each other, node by node. Call
    them with NumPy's warnings off.
    """

    def __init__(self, variables: Mapping[Term, tuple[Affine, Affine]]) -> None:
        self.variables = variables
        self.known: dict[Any, Affine] = {}
        self._size = len(next(iter(variables.values()))[0])

    def _constant(self, values: Array | float) -> Affine:
        return _with_intercept(np.zeros((self._size, 1, 1)), np.atleast_2d(values))

    def lower(self, term: Term) -> Affine:
        return -self.upper(term, -1)

    @_cached
    def upper(self, term: Term, sign: int) -> Affine:
        """sign·term is at most this."""
        if not term.varies:
            return self._constant(sign * constants(term, DOUBLES))
        if _is_special(term):
            return self.upper(_elementary_bounds(term)[sign > 0], sign)
        match term.op:
            case "variable":
                return sign * self.variables[term][sign > 0]
            case "sum":
                return self._upper_of_sum(term, sign)
            case "exp" | "product":
                return self._upper_of_product(term, sign)
            case "log" if (other := _as_logaddexp(term)) is not term:
                return self.upper(other, sign)
            case "log":
                (x,) = term.args
                return self.log_most(x, 1) if sign > 0 else -self.log_least_size(x)
            case "total":
                rows = self.upper(term.args[0], sign) * term.detail.content
                return _known(rows.sum(axis=-1, keepdims=True), np.inf)
            case "logaddexp":
                logs = _stacked([sign * self.upper(arg, sign) for arg in term.args])
                return _log_sum_above(logs) if sign > 0 else -_log_sum_below(logs)
        parts, is_any = self._alternatives(term, sign)
        bounds = [self.upper(part, sign) for part in parts]
        return reduce(_lesser, bounds) if is_any else _stacked(bounds).max(axis=1)

    def _alternatives(self, term: Term, sign: int) -> tuple[tuple[Term, ...], bool]:
        """Terms that bound sign·term above, and whether each does, or only their maximum."""
        if term.op == "either":
            return term.args[1:], True
        if term.op == "capped":
            return term.args[: 2 if sign > 0 else 1], True
        return term.args, (term.op == "at_most") == (sign > 0)

    def _scaled(self, bound: Callable[[Term, int], Affine], factor: Array, part: Term) -> Affine:
        """A bound on ±part, with each row's sign that of `factor`."""
        if (factor >= 0).all() or (factor <= 0).all():
            return bound(part, 1 if (factor >= 0).all() else -1)
        return np.where(factor > 0, bound(part, 1), bound(part, -1))

    def _summands(self, term: Term, sign: int) -> list[tuple[Array, Term]]:
        return [(sign * constants(scale, DOUBLES), part) for scale, part in plan(term)]

    def _log_parts(self, bound: Callable[[Term, int], Affine], term: Term, sign: int) -> Affine:
        """A logarithmic bound on each summand, or on each row of a total, along the second axis."""
        if term.op == "total":
            rows = bound(term.args[0], sign) + self._constant(np.log(term.detail.content))
            return np.moveaxis(rows, -1, 1)[..., None]
        parts = [
            self._scaled(bound, factor, part) + self._constant(np.log(abs(factor)))
            for factor, part in self._summands(term, sign)
        ]
        return _known(_stacked(parts), -np.inf)

    def _upper_of_sum(self, term: Term, sign: int) -> Affine:
        lines = [
            _known(abs(factor) * self._scaled(self.upper, factor, part), 0)
            for factor, part in self._summands(term, sign)
        ]
        plain = _known(reduce(np.add, lines), np.inf)
        if (plain[0] < np.inf).all():
            return plain
        # A part with no affine bound is absorbed by the negative parts, if they outweigh it.
        stack = _stacked(lines)
        sizes = self._log_parts(self.log_most, term, sign)
        negatives = self._log_parts(self.log_least, term, -sign)
        is_fast = stack[0] == np.inf
        share = sum(
            np.where(fast, _ratio(sizes[:, k], negatives), 0)
            for k, fast in enumerate(is_fast)
            if fast.any()
        )
        kept = np.where(is_fast, 0, stack * np.where(negatives[0] > -np.inf, 1 - share, 1))
        return np.where(share < 1, kept.sum(axis=1), plain)

    def _upper_of_product(self, term: Term, sign: int) -> Affine:
        """From the bounds on its log. A factor is `slow` if it grows like a polynomial."""
        if term.op == "product" and not all(base.varies for base in term.args):
            return self._upper_of_sum(term, sign)
        most = self.log_most(term, sign)
        slow = [(b, p) for b, p in factors(term) if p >= 1 and not _is_exponential(b)]
        above = _exp_above(most)
        if len(slow) == 1 and slow[0][1] == 1:
            base = slow[0][0]
            size = np.maximum(np.maximum(self.upper(base, 1), self.upper(base, -1)), 0)
            size = _with_intercept(size, size[0] + _ROUNDING)
            scale = _exp_above(self._log_most_size(term / base))[0]
            above = _lesser(above, np.where(scale < np.inf, _known(size * scale, np.inf), above))
        if not (is_negative := most[0] == -np.inf).any():
            return above
        least = self.log_least_size(term)
        below = _exp_below(least)
        if slow:
            # ∏(1 + rτ)ᵖ·exp(qτ) ≥ 1 + (q + Σ pr)τ, which keeps the growth of the slow factors.
            for base, power in slow:
                line = -_lesser(self.upper(base, 1), self.upper(base, -1))
                own = self.log_least_size(base)
                is_rising = (line[0] > 1e6 * _ROUNDING) & (line[1:] >= 0).all(axis=0)
                is_slow = is_rising & (own[1:] == 0).all(axis=0) & (below[0] > 0)
                gain = _with_intercept(line / line[0], np.log(line[0]) - own[0])
                least = least + float(power) * np.where(is_slow & (abs(gain[0]) < 1), gain, 0)
            below = _exp_below(least)
        return np.where(is_negative, -below, above)

    @_cached
    def log_most(self, term: Term, sign: int) -> Affine:
        """sign·term is at most the exponential of this, which is −∞ if it cannot be positive."""
        if not term.varies:
            return self._constant(np.log(np.maximum(sign * constants(term, DOUBLES), 0)))
        if sign < 0 and term.positive:
            return self._constant(-np.inf)
        if term.op == "exp":
            return self.upper(term.args[0], 1)
        if term.op == "product" and all(base.varies for base in term.args):
            size = self._log_most_size(term)
            return _with_intercept(size, np.where(self._sign(term) == -sign, -np.inf, size[0]))
        if term.op in ("sum", "product", "total"):
            found = _log_sum_above(self._log_parts(self.log_most, term, sign))
            if not term.positive:
                against = _log_sum_as_steep(self._log_parts(self.log_least, term, -sign), found)
                gap = against - found[0] - _ROUNDING * (1 + abs(found[0]))
                found = _less_share(found, np.fmax(np.exp(gap), 0))
            if _is_exponential(term):
                return found
        else:
            found = self._log_most_of_other(term, sign)
        return _lesser(found, _known(_log_above(self.upper(term, sign)), np.inf))

    def _log_most_of_other(self, term: Term, sign: int) -> Affine:
        if _is_special(term):
            return self.log_most(_elementary_bounds(term)[sign > 0], sign)
        if term.op == "log" and (other := _as_logaddexp(term)) is not term:
            return self.log_most(other, sign)
        if term.op == "log" and (excess := excess_over_one(term)):
            return self.log_most(excess, sign)
        if term.op in ("variable", "log"):
            return self._constant(np.inf)
        if (u := _softplus_argument(term)) is not None:
            above = _stacked([self.log_most(u, 1), self._constant(0.0)])
            return _lesser(_log_sum_above(above), self.upper(u, 1))
        parts, is_any = self._alternatives(term, sign)
        bounds = [self.log_most(part, sign) for part in parts]
        if term.op == "logaddexp" and not is_any:
            bounds.append(self._constant(np.log(np.log(len(parts)))))
        return reduce(_lesser, bounds) if is_any else _log_sum_above(_stacked(bounds))

    @_cached
    def log_least(self, term: Term, sign: int) -> Affine:
        """sign·term is at least the exponential of this, unless this is −∞."""
        if not term.varies:
            return self.log_most(term, sign)
        if sign < 0 and term.positive:
            return self._constant(-np.inf)
        if term.op == "exp":
            return self.lower(term.args[0])
        if term.op == "product" and all(base.varies for base in term.args):
            size = self.log_least_size(term)
            return _with_intercept(size, np.where(self._sign(term) == sign, size[0], -np.inf))
        if term.op in ("sum", "product", "total"):
            parts = self._log_parts(self.log_least, term, sign)
            found = _log_sum_below(parts)
            if not term.positive:
                against = _log_sum_above(self._log_parts(self.log_most, term, -sign))
                found = _less_share(found, _ratio(against, parts))
            if _is_exponential(term):
                return found
        else:
            found = self._log_least_of_other(term, sign)
        return _greater(found, _log_below(-self.upper(term, -sign)))

    def _log_least_of_other(self, term: Term, sign: int) -> Affine:
        if _is_special(term):
            return self.log_least(_elementary_bounds(term)[sign < 0], sign)
        if term.op == "log" and (other := _as_logaddexp(term)) is not term:
            return self.log_least(other, sign)
        if sign > 0 and term.op == "log" and (excess := excess_over_one(term)):
            return np.minimum(self.log_least(excess, 1), 0) - self._constant(1.0)
        if term.op in ("variable", "log"):
            return self._constant(-np.inf)
        parts, is_any = self._alternatives(term, -sign)
        bounds = [self.log_least(part, sign) for part in parts]
        if sign > 0 and _softplus_argument(term) is not None:
            bounds.append(self.lower(log(term)))
        if is_any:
            return reduce(_greater, bounds)
        least: Affine = _stacked(bounds).min(axis=1)
        if term.op != "logaddexp":
            return least
        return _less_share(
            least, _ratio(self._constant(np.log(np.log(len(parts)))), least[:, None])
        )

    def _sign(self, term: Term) -> Array:
        """The sign of a product, or 0 where it is not known."""
        signs = [
            np.where(self.log_most(base, -1)[0] == -np.inf, 1, 0)
            - np.where(self.log_most(base, 1)[0] == -np.inf, 1, 0)
            for base, power in factors(term)
            if power.q == 1 and power.p % 2 and not base.positive
        ]
        return reduce(np.multiply, signs, np.ones(1))

    @_cached
    def _log_most_size(self, term: Term) -> Affine:
        """An upper bound on log |term|."""
        if term is ONE_TERM or term.op != "product" or not term.varies:
            if term.positive:
                return self.log_most(term, 1)
            sides = _stacked([self.log_most(term, 1), self.log_most(term, -1)])
            return _with_intercept(_log_sum_above(sides), sides[0].max(axis=0))
        sizes = (
            float(power) * (self._log_most_size if power > 0 else self.log_least_size)(base)
            for base, power in factors(term)
        )
        return _known(reduce(np.add, sizes), np.inf)

    @_cached
    def log_least_size(self, term: Term) -> Affine:
        """A lower bound on log |term|."""
        if term.op != "product" or not term.varies:
            return _greater(self.log_least(term, 1), self.log_least(term, -1))
        sizes = (
            float(power) * (self.log_least_size if power > 0 else self._log_most_size)(base)
            for base, power in factors(term)
        )
        return _known(reduce(np.add, sizes), -np.inf)


def residuals(term: Term) -> list[Term]:
    """The sums that are squared in a formula and may be zero, such as y − μ."""
    bases = (b for each in walk(term) if each.op == "product" for b, p in factors(each) if p == 2)
    return [b for b in dict.fromkeys(bases) if b.op == "sum" and b.varies and not b.positive]


class AwayFromZeros(Asymptotes):
    """Bounds that hold except close to the zeros of some residuals.

    Where a residual r is monotone in a variable u, |r| ≥ d·|∂r/∂u| at a distance d from its zero.
    `log_distances` gives the log of that d for each variable.
    """

    def __init__(
        self,
        variables: Mapping[Term, tuple[Affine, Affine]],
        slopes: Mapping[Term, Mapping[Term, Term]],
        log_distances: Mapping[Term, Affine],
    ) -> None:
        super().__init__(variables)
        self._slopes, self._log_distances = slopes, log_distances

    @_cached
    def log_least_size(self, term: Term) -> Affine:
        found = super().log_least_size(term)
        if term not in self._slopes:
            return found
        sizes = [
            super(AwayFromZeros, self).log_least_size(slope) + self._log_distances[variable]
            for variable, slope in self._slopes[term].items()
        ]
        return np.where(found[0] > -np.inf, found, reduce(_greater, sizes, found))


class NearZero(Asymptotes):
    """Bounds that hold where some rows of one residual are within exp(log_size) of zero."""

    def __init__(
        self,
        variables: Mapping[Term, tuple[Affine, Affine]],
        residual: Term,
        rows: Array,
        log_size: Affine,
    ) -> None:
        super().__init__(variables)
        self._residual, self._rows, self._log_size = residual, rows, log_size

    @_cached
    def log_most(self, term: Term, sign: int) -> Affine:
        found = super().log_most(term, sign)
        if term is not self._residual:
            return found
        return np.where(self._rows, self._log_size, found)
