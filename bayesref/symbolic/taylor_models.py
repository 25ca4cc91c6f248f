"""First-order models of a formula that hold for complex arguments too.

With each variable written as centre + radius·δ, a model says that the formula is analytic for all
complex |δₖ| ≤ 1, and is within `rest` of value + Σ slopeₖ·δₖ there. That bounds every derivative,
so a small `rest` rules out a hidden spike of any height, and bounds the error of a Gauss rule.
Where analyticity cannot be shown, the value or `rest` is not finite.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, Final, NamedTuple

import numpy as np
from flint import fmpq

from bayesref.errors import UndecidedError
from bayesref.symbolic.algebra import Array, Term, as_term, cached_on_term, factors, variable
from bayesref.symbolic.evaluation import (
    Evaluation,
    constants,
    excess_over_one,
    log_tail,
    plan,
)
from bayesref.symbolic.fields import BALLS
from bayesref.symbolic.tails import NORMAL, kernel_of, log_mills, mills

Slopes = Mapping[int, Array]

_FREE: Final = variable("w")
_FAR: Final = -2


class TaylorModel(NamedTuple):
    """value + Σ slopeₖ·δₖ, and a bound `rest` on the remainder for complex |δₖ| ≤ 1."""

    value: Array
    slopes: Slopes
    """By axis. An axis that is left out has none."""
    rest: Any = 0

    @property
    def reach(self) -> Any:
        """How far the formula can be from its value at the centre."""
        return sum(map(abs, self.slopes.values()), self.rest)


def _is_plain(number: Any) -> bool:
    """Whether it is a Python int: 0 for no remainder, or 1 for a positive sign. No work is due."""
    return isinstance(number, int)


def _added(a: Slopes, b: Slopes) -> Slopes:
    return {**a, **b} | {axis: a[axis] + b[axis] for axis in a.keys() & b.keys()}


def _scaled(slopes: Slopes, factor: Any) -> Slopes:
    return {axis: slope * factor for axis, slope in slopes.items()}


def _composed(x: TaylorModel, value: Array, derivative: Array, curvature: Array) -> TaylorModel:
    """f(x), where f is within `curvature` of its tangent throughout the reach of x."""
    rest = curvature if _is_plain(x.rest) else abs(derivative) * x.rest + curvature
    return TaylorModel(value, _scaled(x.slopes, derivative), rest)


def _log_reach(ratio: Array) -> Array:
    """The most that |log(1 + z)| can be for |z| ≤ ratio. It is not finite from 1 on."""
    return -np.log1p(-ratio)


def _log(x: TaylorModel, value: Array | None = None) -> TaylorModel:
    value = np.log(x.value) if value is None else value
    if not x.slopes:
        return TaylorModel(value, {})
    inverse = 1 / x.value
    ratio = x.reach * inverse
    return _composed(x, value, inverse, _log_reach(ratio) - ratio)


def _chosen(use: Array, first: TaylorModel, second: TaylorModel) -> TaylorModel:
    axes = {**first.slopes, **second.slopes}
    slopes = {k: np.where(use, first.slopes.get(k, 0), second.slopes.get(k, 0)) for k in axes}
    value = np.where(use, first.value, second.value)
    return TaylorModel(value, slopes, np.where(use, first.rest, second.rest))


def _tighter(first: TaylorModel, second: TaylorModel) -> TaylorModel:
    return _chosen((first.rest < second.rest) | np.logical_not(second.rest < 1e300), first, second)


def _may_be_loose(term: Term, rest: Any) -> bool:
    """Whether to try a second bound: the first is wide, and the term is not one for each row."""
    return not (term.rowwise or np.all(rest < 0.02))


def _if_positive(x: Array, guide: Any = None) -> Array:
    """x where it, or else the guide, is above zero, and no value elsewhere."""
    return np.where((x if guide is None else guide) > 0, x, x * np.nan)


@cached_on_term
def _free_kernel(tail: Term) -> Term:
    """A tail's kernel, as a formula of `_FREE`."""
    return kernel_of(tail.detail(_FREE, *tail.args[1:])).kernel


@cached_on_term
def _by_mills(normal_tail: Term) -> Term:
    return kernel_of(normal_tail).kernel + log_mills(*normal_tail.args)


class TaylorModels(Evaluation[TaylorModel]):
    """The arithmetic of Taylor models. Each function's remainder is from its Taylor series."""

    def fixed(self, term: Term) -> TaylorModel:
        return TaylorModel(constants(term, self.field), {})

    def add(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        rest = b.rest if _is_plain(a.rest) else a.rest if _is_plain(b.rest) else a.rest + b.rest
        return TaylorModel(a.value + b.value, _added(a.slopes, b.slopes), rest)

    def scale(self, value: TaylorModel, constant: Term) -> TaylorModel:
        factor = constants(constant, self.field)
        rest = 0 if _is_plain(value.rest) else value.rest * abs(factor)
        return TaylorModel(value.value * factor, _scaled(value.slopes, factor), rest)

    def multiply(self, a: TaylorModel, b: TaylorModel) -> TaylorModel:
        slopes = _added(_scaled(a.slopes, b.value), _scaled(b.slopes, a.value))
        rest = abs(a.value) * b.rest + abs(b.value) * a.rest + a.reach * b.reach
        return TaylorModel(a.value * b.value, slopes, rest)

    def raised(self, base: Term, power: fmpq) -> TaylorModel:
        plain = super().raised(base, power)
        if power > 0 or not (base.positive and _may_be_loose(base, plain.rest / plain.value)):
            return plain
        return _tighter(plain, self._exp(self.scale(self._log_size(base)[0], as_term(power))))

    def power(self, base: TaylorModel, power: fmpq) -> TaylorModel:
        x, reach = base.value, base.reach
        value, factor = self.field.power(x, power), self.field.array([power])
        if power == 2:
            return _composed(base, value, x + x, reach * reach)
        if power.q == 1 and power > 2:
            most = self.field.power(abs(x) + reach, power - 2)
            curvature = factor * (factor - 1) / 2 * most * reach * reach
            return _composed(base, value, factor * self.field.power(x, power - 1), curvature)
        # The series of (1 − u)^−|p| dominates that of (1 + u)^p.
        ratio = reach / abs(x)
        curvature = abs(value) * (np.expm1(abs(factor) * _log_reach(ratio)) - abs(factor) * ratio)
        return _composed(base, value, factor * value / x, curvature)

    def exp(self, term: Term) -> TaylorModel:
        return self._exp(self.of(term.args[0]))

    def _exp(self, x: TaylorModel) -> TaylorModel:
        value, reach = np.exp(x.value), x.reach
        curvature = value * (np.expm1(reach) - reach)
        if self.field is not BALLS:
            curvature = np.where(reach > 30, np.exp(x.value + reach), curvature)
        return _composed(x, value, value, curvature)

    def log(self, term: Term) -> TaylorModel:
        (argument,) = term.args
        if excess := excess_over_one(term):
            x = self.of(excess)
            plain = _log(x._replace(value=x.value + 1), np.log1p(x.value))
        else:
            plain = _log(self.of(argument))
        if not (argument.positive and _may_be_loose(argument, plain.rest)):
            return plain
        return _tighter(plain, self._log_size(argument)[0])

    def _log_size(self, term: Term) -> tuple[TaylorModel, Any]:
        """log |term| and its sign, by way of logs, which stay nearly straight far along a tail."""
        if term.op == "exp":
            return self.of(term.args[0]), 1
        if not term.varies or term.op not in ("sum", "product"):
            x = self.of(term)
            sign = np.where(x.value > 0, 1, -1)
            return _log(TaylorModel(x.value * sign, _scaled(x.slopes, sign), x.rest)), sign
        if len(parts := plan(term)) > 1:
            sizes, signs = zip(*(self._log_size(a * b) for a, b in parts), strict=True)
            return self._log_sum(sizes, signs)
        ((constant, part),) = parts
        size, sign = self._log_size(constant)
        for base, power in factors(part):
            inner, inner_sign = self._log_size(base)
            if power.q > 1:  # A root of what is negative has no value.
                inner = inner._replace(value=_if_positive(inner.value, inner_sign))
            size = self.add(size, self.scale(inner, as_term(power)))
            sign = sign * inner_sign if power.p % 2 else sign
        return size, sign

    def lgamma(self, term: Term) -> TaylorModel:
        x = self.of(term.args[0])
        reach = x.reach
        # |ψ′(z)| ≤ ψ′(Re z) < 1/Re z + 1/(Re z)².
        least = _if_positive(x.value - reach)
        curvature = (least + 1) * (reach / least) * (reach / least) / 2
        return _composed(x, self.field.lgamma(x.value), self.field.digamma(x.value), curvature)

    def log_rising(self, term: Term) -> TaylorModel:
        x, steps = self.of(term.args[0]), constants(term.args[1], self.field)
        reach = x.reach
        # The second derivative is an integral of ψ″, and |ψ″(z)| < 1/(Re z)² + 2/(Re z)³.
        least = _if_positive(x.value - reach)
        far = least + steps
        curvature = steps / far * (reach / least) * (reach + reach / least + reach / far) / 2
        value = self.field.log_rising(x.value, steps)
        return _composed(x, value, self.field.rising_slope(x.value, steps), curvature)

    def logaddexp(self, term: Term) -> TaylorModel:
        parts = [self.of(arg) for arg in term.args]
        value = self.field.logaddexp([part.value for part in parts])
        return self._mixed(parts, value, [1] * len(parts))

    def _log_sum(
        self, parts: Sequence[TaylorModel], signs: Sequence[Any]
    ) -> tuple[TaylorModel, Any]:
        top = self.field.most([part.value for part in parts])
        total = sum(sign * np.exp(p.value - top) for p, sign in zip(parts, signs, strict=True))
        sign = np.where(total > 0, 1, -1)
        return self._mixed(parts, top + np.log(total * sign), [s * sign for s in signs]), sign

    def _mixed(
        self, parts: Sequence[TaylorModel], value: Array, signs: Sequence[Any]
    ) -> TaylorModel:
        """log Σ sign·exp(part), whose `value` at the centre is given.

        Its slope is the mean of the parts' slopes, weighted by their shares of the sum. With that
        taken out, the sum is 1 plus an `excess` of second order, whose log bounds the remainder.
        """
        log_shares = [part.value - value for part in parts]
        shares = [np.exp(log_share) for log_share in log_shares]
        slopes: Slopes = {}
        for part, share, sign in zip(parts, shares, signs, strict=True):
            slopes = _added(
                slopes, _scaled(part.slopes, share if _is_plain(sign) else share * sign)
            )
        # The remainder of a part that has most of the sum is taken outside.
        leading: list[Array] = []
        taken: Any = np.False_
        for share in shares:
            leading.append((share > 0.5) & ~taken)
            taken = taken | leading[-1]
        lead_rest = sum(np.where(lead, p.rest, 0) for lead, p in zip(leading, parts, strict=True))
        excess: Any = 0
        for part, log_share, share, lead in zip(parts, log_shares, shares, leading, strict=True):
            slope_gap = sum(abs(part.slopes.get(axis, 0) - slope) for axis, slope in slopes.items())
            reach = slope_gap + np.where(lead, 0, part.rest + lead_rest)
            extra = share * (np.expm1(reach) - slope_gap)
            if self.field is not BALLS:
                extra = np.where(reach > 30, np.exp(log_share + reach), extra)
            excess = excess + extra
        return TaylorModel(value, slopes, lead_rest + _log_reach(excess))

    def total(self, term: Term) -> TaylorModel:
        x, summed = self.of(term.args[0]), partial(self.field.total, counts=term.detail.content)
        slopes = {axis: summed(slope) for axis, slope in x.slopes.items()}
        return TaylorModel(summed(x.value), slopes, summed(x.rest))

    def tail(self, term: Term) -> TaylorModel:
        if any(shape.varies for shape in term.args[1:]):
            return self._tail_by_differences(term)
        w, *shapes = map(self.of, term.args)
        value = log_tail(term.detail, self.field, w.value, *(shape.value for shape in shapes))
        # F changes by the density's integral over a straight line from w's value to any other.
        kernel = TaylorModels(self.field, {_FREE: TaylorModel(w.value, {0: w.reach})}).of(
            _free_kernel(term)
        )
        hazard = np.exp(kernel.value - value)
        plain = hazard * w.reach
        extra = abs(np.exp(kernel.value - value + kernel.reach) - hazard) * w.reach / 2
        near = _composed(w, value, hazard, extra + _log_reach(plain + extra) - plain - extra)
        if term.detail is not NORMAL or not (far := w.value < _FAR).any():
            return near
        # That bound needs a reach below 1/|w|. The one through Mills's ratio allows nearly |w|.
        return _chosen(far, self.of(_by_mills(term)), near)

    def _tail_by_differences(self, term: Term) -> TaylorModel:
        """An estimate, for shapes that vary. A tail is monotone, so it hides nothing inside."""
        if self.field is BALLS:
            raise UndecidedError("there is no proven bound on a tail whose shape is unknown")
        parts = [self.of(arg) for arg in term.args]
        moving = [k for k, arg in enumerate(term.args) if arg.varies]

        def at(moves: Mapping[int, float]) -> Array:
            moved = [p.value + moves.get(k, 0) * p.reach for k, p in enumerate(parts)]
            return log_tail(term.detail, self.field, *moved)

        value, changes = at({}), {k: (at({k: 0.01}) - at({k: -0.01})) * 50 for k in moving}
        slopes: Slopes = {}
        rest: Any = 0
        for signs in product((-1, 1), repeat=len(moving)):
            corner = dict(zip(moving, signs, strict=True))
            tangent = value + sum(sign * changes[k] for k, sign in corner.items())
            rest = np.maximum(rest, 2 * abs(at(corner) - tangent))
        for k in moving:
            derivative = changes[k] / (parts[k].reach + 1e-300)
            slopes = _added(slopes, _scaled(parts[k].slopes, derivative))
            rest = rest + abs(derivative) * parts[k].rest
        return TaylorModel(value, slopes, rest)

    def mills(self, term: Term) -> TaylorModel:
        """exp(mills(w + d) − mills(w)) is a mean of exp(d·s) over s > 0, so real d > 0 is worst."""
        w = self.of(term.args[0])
        (value, slope), most = mills(self.field, w.value), mills(self.field, w.value + w.reach)[0]
        plain = slope * w.reach
        return _composed(w, value, slope, abs(_log_reach(np.expm1(most - value)) - plain))

    def either(self, term: Term) -> TaylorModel:
        guide, first, second = map(self.of, term.args)
        return _chosen(guide.value < 0, first, second)
