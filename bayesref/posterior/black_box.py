"""A Python function of the parameters, as a node of a formula."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Final

import mpmath
import numpy as np
from flint import arb, ctx

from bayesref.symbolic.algebra import Array, Payload, Term, node
from bayesref.symbolic.fields import BALLS, DOUBLES, Field, elementwise

Function = Callable[[Mapping[str, Any]], Any]
"""It is given the parameters by name."""

_ROUNDING: Final = 2.0**-51


def _or_nan(function: Function, point: Mapping[str, Any]) -> Any:
    """Far in the tails, even a sound function may overflow or take the log of zero."""
    with suppress(ArithmeticError, ValueError):
        return function(point)
    return np.nan


def _on_doubles(function: Function, names: Sequence[str], values: Sequence[Array]) -> Array:
    """In one call if the function is vectorised, and otherwise point by point."""
    spread = np.broadcast_arrays(*values)
    flat = [each.ravel() for each in spread]

    def at(*point: float) -> float:
        return float(_or_nan(function, dict(zip(names, point, strict=True))))

    with suppress(TypeError, ValueError, IndexError):
        found = np.asarray(function(dict(zip(names, flat, strict=True))), dtype=float)
        # A function meant for floats may accept arrays and mix their entries, so one is checked.
        last = [each[-1] for each in flat]
        if found.shape == flat[0].shape and np.isclose(
            found[-1], _last(function, names, last), equal_nan=True
        ):
            return found.reshape(spread[0].shape)
    return DOUBLES.array(elementwise(at, len(names))(*spread))


def _last(function: Function, names: Sequence[str], point: Sequence[float]) -> float:
    alone = function({name: np.array([x]) for name, x in zip(names, point, strict=True)})
    return float(np.asarray(alone).item())


def _on_mpmath(function: Function, names: Sequence[str], values: Sequence[Array]) -> Array:
    def at(*point: arb) -> arb:
        if not all(x.is_finite() for x in point):
            return arb.nan()
        found = mpmath.mpmathify(
            _or_nan(function, {n: mpmath.mpf(x.mid()) for n, x in zip(names, point, strict=True)})
        )
        return arb(found) if isinstance(found, mpmath.mpf) else arb.nan()

    with mpmath.workprec(ctx.prec):
        return elementwise(at, len(names))(*map(BALLS.array, values))


def black_box(function: Function, variables: Sequence[Term], *, precise: bool = False) -> Term:
    """The function as a term in these variables. If `precise`, it is given mpmath's numbers."""
    names = [each.detail for each in variables]

    def evaluate(field: Field, *values: Array) -> Array:
        if precise:
            return field.array(_on_mpmath(function, names, values))
        found = _on_doubles(function, names, [DOUBLES.array(each) for each in values])
        return found if field is DOUBLES else BALLS.array(found) * arb(1, _ROUNDING)

    return node("black_box", tuple(variables), Payload(evaluate))
