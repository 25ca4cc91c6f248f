"""Partial derivatives of a log density or a tail, by differences in each argument as given."""

from collections.abc import Callable, Mapping
from fractions import Fraction

from bayesref.errors import InvalidError, UndefinedError
from bayesref.reference.continuous import Continuous
from bayesref.reference.distribution import Distribution
from bayesref.reference.methods.functions import ZERO, exp, is_finite, real
from bayesref.reference.methods.precision import (
    INF,
    Imprecise,
    Number,
    Value,
    each_leaf,
    extra_bits,
    is_exact,
    leaves,
    magnitude,
    minus,
    nested,
    work,
)

Arguments = Mapping[str, Value]
Ask = Callable[[str, Arguments], Value]
"""One of the family's operations, at some arguments."""


def _no_gradient() -> UndefinedError:
    return UndefinedError("there is no gradient at or beyond an end of the support")


def _slope(f: Callable[[Number], Number], at: Fraction, finest: int) -> Number:
    """A central difference, which at a kink is the mean of the two slopes.

    At an end of the argument's range it is one-sided. Either has an error of about the step
    squared, and the step differs between the runs, so one that is too long shows in their gap.
    The step is also far below 2^finest: across a longer one, a smooth curve would pass for a kink.
    """
    bits = work.goal // 2 + 8 + max(magnitude(at) - finest, 0) if at else work.goal // 2 + 8
    step = Fraction(2) ** ((magnitude(at) if at else finest) - bits)

    def beside(steps: int) -> Number | None:
        try:
            return real(f(at + steps * step))
        except (Imprecise, InvalidError):
            return None

    with extra_bits(bits):
        sides = {side: beside(side) for side in (-1, 1)}
        if {*sides.values()} == {-INF, INF}:
            raise _no_gradient()
        valid = {side: y for side, y in sides.items() if y is not None and is_finite(y)}
        if len(valid) == 2:
            return minus(valid[1], valid[-1]) / (2 * step)
        for side, near in valid.items():
            if (far := beside(2 * side)) is None or not is_finite(far):
                raise Imprecise
            return side * minus(4 * near, 3 * f(at) + far) / (2 * step)
    raise Imprecise  # The step is wider than the support.


def _partials(
    f: Callable[[Value], Number], at: Value, finest: int, is_triangular: bool = False
) -> Value:
    """For each number in a list or a matrix, or for one alone.

    An infinite limit has 0, as has an entry above a triangular matrix's diagonal.
    """
    if not isinstance(at, list):
        return _slope(f, at, finest) if is_finite(at) else ZERO

    def of_entry(place: int) -> Value:
        kept = at[place][place + 1 :] if is_triangular else []
        free = at[place][: place + 1] if is_triangular else at[place]

        def g(entry: Value) -> Number:
            return f([*at[:place], entry + kept if kept else entry, *at[place + 1 :]])

        found = _partials(g, free, finest)
        return found + [ZERO] * len(kept) if kept else found

    return [*map(of_entry, range(len(at)))]


def gradient(
    ask: Ask, member: object, operation: str, arguments: Arguments, names: Mapping[str, bool]
) -> dict[str, Value]:
    """Of logpdf, cdf, logcdf or logsf, by these arguments, each with whether it is triangular."""
    differenced, factor = operation, 1
    # This also shows `settle` any term that is exponentially small, which a derivative may be too.
    log_density = ask("logpdf", arguments)
    if operation == "logpdf":
        ends = member.support() if isinstance(member, Continuous) else []
        if not is_finite(log_density) or arguments.get("x") in ends:
            raise _no_gradient()
    else:
        # The log of the smaller tail has the digits, and the two tails have opposite slopes.
        logs = {name: ask(name, arguments) for name in ("logcdf", "logsf")}
        if logs[differenced := min(logs, key=logs.__getitem__)] == -INF:
            raise _no_gradient()
        if operation != differenced:
            sign = 1 if (differenced == "logsf") == (operation == "logsf") else -1
            factor = sign * exp(logs[differenced] - logs.get(operation, 0))

    known = member.slopes(differenced, arguments["x"]) if isinstance(member, Distribution) else {}

    # No scale of the family is finer than the most extreme argument, or than its reciprocal.
    finest = -max(
        (abs(magnitude(x)) for x in leaves(dict(arguments)) if is_exact(x) and x), default=0
    )

    def by(name: str, is_triangular: bool) -> Value:
        def f(value: Value) -> Number:
            return ask(differenced, {**arguments, name: value})

        with nested():
            found = (
                known[name]
                if name in known
                else _partials(f, arguments[name], finest, is_triangular)
            )
        return each_leaf(lambda x: x if is_exact(x) and not x else factor * x, found)

    return {name: by(name, is_triangular) for name, is_triangular in names.items()}
