"""How far each draw may lie from the number that the sampler meant.

Stan and JAGS write six digits, and doubles too can round to 0 or 1. Each draw is therefore
an interval, and a test counts against the sampler only what no choice within them can explain.
"""

import numpy as np
from numpy.typing import NDArray

from bayesref.draws.marginal import Floats
from bayesref.numerics.floats import FLOAT32, FLOAT64, FloatFormat

_ULPS = 4
_MOST_DIGITS = 12
_POWERS_OF_TEN = np.array([10.0**k for k in range(_MOST_DIGITS + 1)])
_FEWEST_DIGITS_OF_A_COUNT = 6
_SAMPLE = 2000


def rounding_radius(
    values: Floats, format: FloatFormat = FLOAT64, *, counts: bool = False
) -> Floats:
    """The error that a few operations in a format leave. Small enough `counts` are exact."""
    radius = _ULPS * format.epsilon * _magnitudes(values) + format.least_normal
    return np.where(radius > 1, radius, 0.0) if counts else radius


def written_radius(values: Floats, *, counts: bool = False) -> Floats:
    """The error of draws that may have been written with few digits, or held as single floats.

    Among `counts`, whole numbers are no sign of rounding.
    """
    sizes = _magnitudes(values)
    sample = _sample(sizes)
    digits = significant_digits(values)
    radius = rounding_radius(values, counts=counts)
    if counts:
        written = _half_unit(sizes, max(digits or 17, _FEWEST_DIGITS_OF_A_COUNT))
        return radius + np.where(written > 1, written, 0.0)
    if digits is not None:
        radius += np.maximum(_half_unit(sizes, digits), decimal_step(values) / 2)
    with np.errstate(over="ignore"):
        single = len(sample) > 0 and bool(np.all(sample.astype(np.float32) == sample))
    if single or digits in (7, 8, 9):  # The shortest text of a single float has up to 9 digits.
        radius += FLOAT32.epsilon * sizes + FLOAT32.least_normal * single
    return radius


def significant_digits(values: Floats) -> int | None:
    """The fewest digits that write the draws, or None if they seem to be whole doubles."""
    sample = _sample(_magnitudes(values))
    if not len(sample):
        return None
    return _fewest_decimals(sample / 10.0 ** np.floor(np.log10(sample)) / 10)


def _magnitudes(values: Floats) -> Floats:
    return np.where(np.isfinite(values), np.abs(values), 0.0)


def _sample(sizes: Floats) -> Floats:
    usable = sizes[sizes > 1e-290]
    return usable[:: len(usable) // _SAMPLE + 1]


def _fewest_decimals(sample: Floats) -> int | None:
    def is_whole(scaled: Floats) -> NDArray[np.bool_]:
        return np.asarray(np.all(np.abs(scaled - np.rint(scaled)) <= 2e-15 * scaled, axis=-1))

    # A few values rule out most of the counts at once.
    possible = np.flatnonzero(is_whole(np.outer(_POWERS_OF_TEN, sample[:8])))
    return next((int(k) for k in possible if is_whole(sample * _POWERS_OF_TEN[k])), None)


def _half_unit(sizes: Floats, digits: int) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(5 * 10.0 ** (np.floor(np.log10(sizes)) - digits))


def decimal_step(values: Floats) -> float:
    """The unit of the last decimal that any value needs, or 0 if they seem to be whole doubles."""
    decimals = _fewest_decimals(np.minimum(_sample(_magnitudes(values)), 1e15))
    return 0.0 if decimals is None else 10.0**-decimals
