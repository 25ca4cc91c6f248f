"""Figures from doubles with estimated errors, and how many of their digits count.

A figure smaller than its `scale` has its digits counted from the scale's first, as befits a mean
beside its sd.
"""

import math
from decimal import Decimal

from flint import arb

from bayesref.numerics.exact import INF
from bayesref.posterior.figures import Figure

MAX_DIGITS = 12

DIVERGENT = Figure(INF)
TOO_HEAVY = Figure("undefined", reason="the tails are too heavy")
NO_EVIDENCE = Figure("undefined", reason="the prior is improper")
UNDECIDED = Figure("undecided", reason="the integration did not settle")

# A figure with its scale.
Scaled = tuple[Figure, float]


def estimated(value: float, error: float) -> Figure:
    """It is undecided unless both are finite."""
    if not math.isfinite(value + error):
        return UNDECIDED
    return Figure(arb(float(value), float(error) + math.ulp(value)))


def held_digits(figure: Figure, scale: float) -> int:
    """How many digits hold. A figure that is not a number lacks none, unless it is undecided."""
    if figure.exists and abs(figure.value) < scale:
        figure = estimated(scale, figure.error)
    return min(figure.digits, MAX_DIGITS)


def shortfall(figure: Figure, scale: float, digits: int) -> float:
    """How many times too large the error is for `digits`, and two more if the figure is small."""
    if not figure.exists:
        return figure.error
    size = max(abs(figure.value), scale / 100)
    # A figure's digits are counted with a little to spare, and so must this be.
    return 2.02 * figure.error / 10.0 ** (Decimal(size * 0.9999).adjusted() - digits + 1)
