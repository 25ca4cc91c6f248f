"""Integrals over a kernel's whole support, by the trapezoid rule after a sinh substitution.

For an analytic integrand this needs well under half of the nodes of Gauss–Legendre panels. It is
no use at a kink or a step. There it gives no answer, and the caller turns to the panels.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from typing import Final

from flint import arb

from bayesref.errors import UndecidedError
from bayesref.numerics.working import Imprecise, session, within
from bayesref.posterior.line import LinePosterior

Function = Callable[[arb], arb]

_FIRST_STEP: Final = 1 / 8
_MOST_HALVINGS: Final = 5
_FARTHEST: Final = 2**14
"""From the mode, in t."""
_LEAST_LOG_WEIGHT: Final = -(2**20)
"""Beside the mode's. No function of the laws makes up for a weight that is less."""


class Trapezoid:
    """The rule in v, where mode + c·sinh v is the unconstrained variable t of `line`.

    The step is halved until two successive sums agree to `digits` digits of ∫|f|·kernel. Their
    difference is the error of the coarser sum, and is given as the radius of the finer one.
    """

    def __init__(self, log_kernel: Function, line: LinePosterior, digits: int) -> None:
        self._log_kernel, self._line = log_kernel, line
        self._mode, width, height = line.peaks[0]
        self._scale = (16 * width).min(arb(3)).mid()
        self._least_weight = (height + _LEAST_LOG_WEIGHT).exp()
        self._tolerance = arb(10) ** -digits
        self._nodes: dict[float, tuple[arb, arb]] = {}

    def _offset(self, v: float) -> arb:
        return self._scale * arb(v).sinh()

    def _term(self, f: Function | None, v: float) -> arb:
        if v not in self._nodes:
            sinh, cosh = arb(v).sinh_cosh()
            x, jacobian = self._line.transform.at((self._mode + self._scale * sinh).mid())
            self._nodes[v] = x, self._log_kernel(x).exp() * jacobian * cosh
        x, weight = self._nodes[v]
        return weight if f is None else weight * f(x)

    def _first_terms(self, f: Function | None) -> dict[float, arb] | None:
        """The terms at the first step, from the first that is negligible on each side.

        The kernel has one mode, but f may give the product another far out, as x² does to a wide
        log-normal. So with an f, the search goes on past negligible terms.
        """
        terms = {0.0: self._term(f, 0.0)}
        largest, share = abs(terms[0.0]), self._tolerance / 1000
        for step in (-_FIRST_STEP, _FIRST_STEP):
            for v in count(step, step):
                terms[v] = self._term(f, v)
                largest = largest.max(size := abs(terms[v]))
                is_spent = size < largest * share and not size > abs(terms[v - step])
                is_last = abs(self._offset(v)) > _FARTHEST
                if is_spent and (f is None or is_last or self._nodes[v][1] < self._least_weight):
                    break
                if is_last or not size.is_finite():
                    return None
        large = [v for v, term in terms.items() if not abs(term) < largest * share]
        low, high = min(large) - _FIRST_STEP, max(large) + _FIRST_STEP
        return {v: term for v, term in terms.items() if low <= v <= high}

    def integral(self, f: Function | None = None, across: Iterable[arb] = ()) -> arb | None:
        """∫ f·kernel. None if it does not converge, or stops short of a point among `across`."""
        with session(self._line.bits), suppress(Imprecise, UndecidedError):
            if (terms := self._first_terms(f)) is None:
                return None
            low, high, step = min(terms), max(terms), _FIRST_STEP
            offsets = (self._line.transform.inverse(x) - self._mode for x in across)
            if not all(self._offset(low) < offset < self._offset(high) for offset in offsets):
                return None
            total, size = sum(terms.values(), arb(0)), sum(map(abs, terms.values()), arb(0))
            for _ in range(_MOST_HALVINGS):
                midpoints = (low + (k + 0.5) * step for k in range(round((high - low) / step)))
                added = sum((self._term(f, v) for v in midpoints), arb(0))
                change = abs(added - total).mid()
                total, size, step = total + added, 2 * size, step / 2
                if total.is_finite() and change < size * self._tolerance:
                    left_out = size * self._tolerance / 100
                    return (total + within(change + left_out)) * step * self._scale
        return None
