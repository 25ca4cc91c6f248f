"""A one-parameter posterior from the values of a log density, to about 30 digits, for the laws.

    posterior = LinePosterior(lambda x: 300 * x.log() + 700 * (1 - x).log(), (0, 1), hints=["0.3"])
    posterior.evidence, posterior.log_evidence      # of the density as given, unnormalised
    mean, square = posterior.expectations([lambda x: x, lambda x: x * x])
    posterior.mass("0.25", "0.35")                  # a tiny mass is as accurate as a large one
    posterior.expectations([lambda x: x - 0.3], lower="0.3")     # E[(X − 0.3)·1(X > 0.3)]

`log_density` and the functions take an exact Arb number strictly inside the support, and are
called inside a `session`, so `distribution.density(x).log()` will do. They return a ball or a
rational, and a log density may be `NEG_INF`. Very near an end x has extra bits, so `1 − x` loses
nothing. Constants are best computed once, outside.

Every result is an Arb ball **whose radius is an estimate, not a proof**. It is relative to ∫|f|,
so a mean that cancels to nothing has only absolute accuracy. The estimate assumes that every mode
is uphill of a hint (a rough one is enough), and that functions are smooth between `breaks`.
Singular ends (shapes down to 0.001), heavy tails and sharp peaks need no help. An integral that
does not settle raises `UndecidedError`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Final, NamedTuple

from flint import arb

from bayesref.errors import InvalidError, UndecidedError
from bayesref.numerics import quadrature
from bayesref.numerics.exact import INF, NEG_INF, Extended, Infinity, exact
from bayesref.numerics.modes import LocalMode, maximise
from bayesref.numerics.quadrature import FARTHEST, Piece
from bayesref.numerics.transforms import Transform
from bayesref.numerics.working import session

Function = Callable[[arb], Any]

_GUARD_BITS: Final = 32
_SEARCH_BITS: Final = 400
_FIRST_BREAKS: Final = (-12, -5, 0, 5, 12)
"""In widths from a mode."""


def _point(value: object) -> Extended | arb:
    return value.mid() if isinstance(value, arb) else exact(value)


def _size_bits(number: arb) -> int:
    return int(float((abs(number) + 1).log()) * 1.45) + 1


class _Nodes(NamedTuple):
    places: list[arb]
    points: list[arb]
    densities: list[arb]
    """With respect to t."""


class LinePosterior:
    def __init__(
        self,
        log_density: Function,
        support: tuple[object, object],
        hints: Sequence[object] = (),
        *,
        breaks: Sequence[object] = (),
        digits: int = 28,
    ) -> None:
        self._log_density = log_density
        self.support = lower, upper = exact(support[0]), exact(support[1])
        if not lower < upper:
            raise InvalidError("the support's lower end must be below its upper end")
        self._goal = digits * 10 // 3
        self._panels: dict[tuple[Any, Any], _Nodes] = {}
        with session(_SEARCH_BITS):
            self.peaks = self._find_modes(self._inside(hints))
            lost = max(_size_bits(p.height) + _size_bits(p.location / p.width) for p in self.peaks)
            self.bits = -(-(self._goal + _GUARD_BITS + lost + self._transform_bits()) // 64) * 64
            """The working precision."""
        self._rule = quadrature.gauss_legendre(max(16, self._goal // 2), self.bits)
        with session(self.bits):
            # Beside Gauss's nodes, a point just inside each end, which shows a jump there.
            edge = 1 - arb((1, -self._goal))
            self._places = [-edge, *self._rule.nodes, edge]
            kinks = [self.transform.inverse(x).mid() for x in self._inside(breaks)]
            self._breaks = sorted({*_around(self.peaks), *kinks})

    def _inside(self, values: Sequence[object]) -> list[Any]:
        return [x for x in map(_point, values) if self.support[0] < x and self.support[1] > x]

    def _transform_bits(self) -> int:
        return _size_bits(arb(self.transform.centre) / self.transform.scale)

    def _log_at(self, x: arb) -> arb:
        value = self._log_density(x)
        if (
            value is NEG_INF
            or (value := arb(float(value) if value is INF else value)) == arb.neg_inf()
        ):
            return arb.neg_inf()
        if not value.is_finite():
            raise UndecidedError(
                f"the log density has no finite value at {x.str(17, radius=False)}"
            )
        return arb(value)

    def _find_modes(self, hints: list[Any]) -> list[LocalMode]:
        self.transform = Transform(*self.support)
        if self.support == (NEG_INF, INF):
            starts = [arb(x).mid() for x in hints or [0]]
            found = _maximise_from_each(lambda x: self._log_at(x).mid(), starts, arb("1e1000"))
            top = max(found, key=lambda mode: mode.height)
            self.transform = Transform(NEG_INF, INF, top.location, 8 * top.width)
            return [
                LocalMode(
                    t := self.transform.inverse(x).mid(),
                    (width / self.transform.at(t)[1]).mid(),
                    height,
                )
                for x, width, height in found
            ]

        def log_f(t: arb) -> arb:
            x, jacobian = self.transform.at(t)
            return (self._log_at(x) + jacobian.log()).mid()

        starts = [self.transform.inverse(x).mid() for x in hints] or [arb(0)]
        return _maximise_from_each(log_f, starts, arb(FARTHEST))

    def _nodes(self, lower: arb, upper: arb) -> _Nodes:
        if (nodes := self._panels.get((lower, upper))) is None:
            middle, half = (lower + upper) / 2, (upper - lower) / 2
            nodes = _Nodes([(middle + half * node).mid() for node in self._places], [], [])
            for t in nodes.places:
                x, jacobian = self.transform.at(t)
                nodes.points.append(x)
                nodes.densities.append(self._log_at(x).exp() * jacobian)
            self._panels[lower, upper] = nodes
        return nodes

    def integrals(
        self, functions: Sequence[Function | None], lower: object = NEG_INF, upper: object = INF
    ) -> list[arb]:
        """∫ f(x)·exp(log_density(x)) dx between two points, for each f. None stands for 1."""
        low, high = _point(lower), _point(upper)
        if self.support[1] <= low or self.support[0] >= high or not _is_below(low, high):
            return [arb(0) for _ in functions]
        with session(self.bits):
            first, last = (
                self.transform.inverse(cut[0]).mid() if (cut := self._inside([x])) else None
                for x in (low, high)
            )
            step = min(mode.width for mode in self.peaks).min(arb(1))
            breaks = quadrature.clipped(self._breaks, first, last, step)
            found = quadrature.integrate(
                _Sampled(self, functions),
                breaks,
                self._goal,
                below=first is None,
                above=last is None,
            )
            if first is None and last is None:
                self._breaks = found.breaks
            return found.values

    @cached_property
    def evidence(self) -> arb:
        return self.integrals([None])[0]

    @property
    def log_evidence(self) -> arb:
        with session(self.bits):
            return self.evidence.log()

    def expectations(
        self, functions: Sequence[Function | None], lower: object = NEG_INF, upper: object = INF
    ) -> list[arb]:
        """E[f(X)·1(lower < X < upper)] for each f, from the same nodes."""
        with session(self.bits):
            evidence = self.evidence
            return [value / evidence for value in self.integrals(functions, lower, upper)]

    def mass(self, lower: object = NEG_INF, upper: object = INF) -> arb:
        return self.expectations([None], lower, upper)[0]


def _is_below(low: Extended | arb, high: Extended | arb) -> bool:
    return isinstance(low, Infinity) or isinstance(high, Infinity) or low < high


def _maximise_from_each(
    log_f: Callable[[arb], arb], starts: list[arb], farthest: arb
) -> list[LocalMode]:
    peaks: list[LocalMode] = []
    for start in starts:
        # A short first step keeps the search at the mode nearest to the hint.
        peak = maximise(log_f, start, ((abs(start) + 1) / 2**12).mid(), farthest)
        if not any(
            abs(peak.location - other.location) < other.width.min(peak.width) for other in peaks
        ):
            peaks.append(peak)
    return peaks


def _around(peaks: list[LocalMode]) -> list[arb]:
    """Breaks that resolve each mode, and that grow no faster than fourfold towards the others."""
    breaks = []
    places = sorted(mode.location for mode in peaks)
    for place, width, _ in peaks:
        width = width.min(arb(1))
        breaks += [(place + k * width).mid() for k in _FIRST_BREAKS]
        reach = 4 * _FIRST_BREAKS[-1] * width
        while inside := [t for t in (place - reach, place + reach) if places[0] < t < places[-1]]:
            breaks += [t.mid() for t in inside]
            reach *= 4
    return breaks


class _Sampled(quadrature.Integrand):
    """Functions times the density, with errors estimated from their values at the nodes."""

    def __init__(self, posterior: LinePosterior, functions: Sequence[Function | None]) -> None:
        self._nodes = posterior._nodes
        self._rule = posterior._rule
        self._functions = functions

    def _samples(self, points: list[arb], densities: list[arb]) -> list[list[arb]]:
        return [
            densities if f is None else [d * f(x) for x, d in zip(points, densities, strict=True)]
            for f in self._functions
        ]

    def over(self, lower: arb, upper: arb) -> Piece:
        samples = self._samples(*self._nodes(lower, upper)[1:])
        return quadrature.from_samples(samples, (upper - lower) / 2, self._rule)

    def beyond(self, inner: arb, edge: arb) -> Piece:
        last = slice(-2, None) if inner < edge else slice(1, None, -1)
        places, points, densities = (row[last] for row in self._nodes(*sorted((inner, edge))))
        distance = abs(places[1] - places[0])
        errors = [quadrature.remainder(a, b, distance) for a, b in self._samples(points, densities)]
        nothing = [arb(0)] * len(errors)
        return Piece(nothing, nothing, errors)
