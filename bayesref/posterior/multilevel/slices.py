"""The distribution of a function of the grid's own parameters.

It gets a grid of lines that cross its contours. On each line the density is interpolated and cut
where the function passes x, so what is left to integrate across the lines is smooth.
"""

from typing import Final, NamedTuple

import numpy as np
from scipy.optimize.elementwise import find_root

from bayesref.posterior.multilevel.averages import Average, allowed_error, integrate
from bayesref.posterior.multilevel.edges import find_edges
from bayesref.posterior.multilevel.formulas import Doubles, Floats, Indices
from bayesref.posterior.multilevel.integral import Integral
from bayesref.posterior.multilevel.interpolation import FourierInterpolant
from bayesref.posterior.multilevel.marginals import CHECKED_LEVELS, MOST_CELLS, Continuous
from bayesref.posterior.multilevel.polynomial import RADIUS
from bayesref.posterior.multilevel.quantities import Dependence
from bayesref.posterior.multilevel.rules import Integrand, Rule


class _Lines(NamedTuple):
    """Lines through some nodes of the other axes. Arrays have the axes (place, line)."""

    nodes: Floats
    logs: Floats
    errors: Floats
    masses: Floats
    """They add up to 1 on each line."""
    values: Floats
    """Of the quantity, and then of each denominator that has a zero."""


class Sliced(Continuous):
    """Of one element that is a smooth function of the grid's parameters, or a ratio of two."""

    _STEPS: Final = (0.5, 0.4, 0.31, 0.24, 0.18, 0.13, 0.09, 0.06, 0.04)

    def __init__(
        self, integral: Integral, dependence: Dependence, position: int, budget: float
    ) -> None:
        self._integral, self._dependence, self._position = integral, dependence, position
        self._transport, size = integral.transport, integral.density.size
        self._axis = self._turn()
        along = self._values(self._z(np.zeros((3, size - 1)), np.array([-1.0, 0, 1])))[0]
        self.centres, self.widths = along[1:2], np.ptp(along, keepdims=True) / 2
        around = self._values(np.concatenate([np.eye(size), -np.eye(size)]))[0]
        self.widths = np.fmax(self.widths, np.median(abs(around - self.centres)))
        self.rounding = integral.probability_error * self.widths + 8 * np.spacing(abs(self.centres))
        middle = self._points(np.zeros((1, size))).rounding(dependence.quantity.value)
        self.rounding += np.broadcast_to(middle, (1, dependence.quantity.size))[:, position]
        marks = self._z(np.zeros((4, size - 1)), np.array([-2, -0.6, 0.7, 2]))
        self._marks = self._values(marks)[0]
        """Values of the quantity whose cdfs guide the rule's refinement."""
        tolerance = max(integral.tolerance, integral.probability_error) / 8
        self._places = self._line(tolerance / 5)
        self._computed: list[_Lines] = []
        cost = ((integral.polynomial or integral.density).cost + 400 * size) * len(self._places)
        nodes = min(budget / cost, MOST_CELLS / 5 / len(self._places))
        is_smooth = integral.is_smooth and (not dependence.poles or size > 4)
        integrate(
            self._start,
            integral.density,
            size - 1,
            nodes,
            tolerance,
            self._shortfall,
            is_smooth=is_smooth,
            cost=cost,
            least_sd=self._transport.least_sd,
            edges=[
                (across, share)
                for point, share in find_edges(integral.density, self._transport)
                if np.linalg.norm(across := np.delete(point, self._axis)) > 1
            ],
        )

    def _points(self, z: Floats) -> Doubles:
        density = self._integral.density
        with np.errstate(all="ignore"):
            return Doubles(density.constants, density.values(self._transport(z)[0]))

    def _values(self, z: Floats) -> Floats:
        """A row for the quantity, and one for each of its poles, at standard coordinates."""
        at = self._points(z)
        terms = self._dependence.quantity.value, *self._dependence.poles
        shape = len(z), self._dependence.quantity.size
        return np.array([np.broadcast_to(at(term), shape)[:, self._position] for term in terms])

    def _turn(self) -> int:
        """The axis along which the quantity changes most, after rotating the free axes to suit."""
        transport, units = self._transport, np.eye(self._integral.density.size)
        count = len(transport.regressions)
        slopes = np.nan_to_num(self._values(units / 2)[0] - self._values(-units / 2)[0])
        slopes /= abs(slopes).max() or 1
        own = abs(slopes[:count])
        if np.linalg.norm(slopes[count:]) <= own.max(initial=0) and count:
            return int(own.argmax())
        # Steps in the warped coordinates would tilt the lines, and a plane is cheaper to cut.
        free = slopes[count:] / [
            np.ptp(w(np.array([-0.5, 0.5]))[0]) for w in transport.axis_maps[count:]
        ]
        rotation = np.linalg.qr(np.column_stack([free, units[count:, count:]]))[0]
        self._transport = transport.rotated(self._integral.density, rotation)
        return count

    def _z(self, nodes: Floats, places: Floats) -> Floats:
        """Standard coordinates, from a line's node on the other axes and a place along it."""
        return np.insert(nodes, self._axis, places, axis=1)

    def _log_density(self, z: Floats, points: Floats) -> Floats:
        """A row of log densities and a row of their errors.

        With a polynomial, remote points are taken to have no mass. Any that they do have shows as a
        gap between this grid's evidence and the first grid's.
        """
        integral, found, is_exact = self._integral, np.zeros((2, len(z))), np.ones(len(z), bool)
        if polynomial := integral.polynomial:
            found[0], found[1] = integral.modes[0].height - 500, polynomial.error
            is_near = np.linalg.norm(z, axis=1) < RADIUS
            # The map stretches a long tail, so a near z may still be out of the polynomial's range.
            is_fitted = is_near & polynomial.holds_at(points)
            found[0, is_fitted], is_exact = polynomial(points[is_fitted]), is_near & ~is_fitted
        if is_exact.any():
            batches = integral.density.batches(points[is_exact], integral.allowed_at(z[is_exact]))
            found[:, is_exact] = np.hstack([(batch.log_density, batch.error) for batch in batches])
        return found

    def _lines(self, nodes: Floats, places: Floats) -> _Lines:
        z = self._z(np.tile(nodes, (len(places), 1)), np.repeat(places, len(nodes)))
        with np.errstate(all="ignore"):
            points, jacobians = self._transport(z)
            logs, errors = self._log_density(z, points)
            logs = np.where(logs < np.inf, logs + jacobians, -np.inf).reshape(len(places), -1)
            highest = logs.max(0)
            masses = np.nan_to_num(np.exp(logs - highest))
            totals = masses.sum(0)
            masses = np.nan_to_num(masses / totals)
            errors = (masses * np.fmin(errors, 1).reshape(masses.shape)).sum(0)
            log_totals = highest + np.log(totals * (places[1] - places[0]))
        values = self._values(z).reshape(-1, *masses.shape)
        return _Lines(nodes, log_totals, errors, masses, values)

    def _line(self, tolerance: float) -> Floats:
        """Places that resolve the density, and reach far enough, on a few trial lines."""
        units = np.eye(self._integral.density.size - 1)
        nodes = np.concatenate(
            [np.zeros((1, len(units))), 2 * units, -2 * units, 4 * units, -4 * units]
        )
        ends, level = np.array([-6.0, 6.0]), 0
        if (least_sd := self._transport.least_sd) < 1:
            # The trial lines must pass through the modes.
            modes, steps = self._integral.spanned, (-6, -4, -2, 0, 2, 4, 6)
            z = self._transport.inverse(
                np.vstack([m.point + k * m.frame.T for m in modes for k in steps])
            )
            nodes, along = np.delete(z, self._axis, axis=1), z[:, self._axis]
            ends = np.array([along.min(), along.max()])
        for _ in range(30):
            step = self._STEPS[level] * least_sd
            places = ends[0] + step * np.arange(2 * int(np.ptp(ends) / step / 2 + 1) + 1)
            lines = self._lines(nodes, places)
            shares = np.exp(lines.logs - lines.logs.max())
            edges = 8 * (lines.masses[[0, -1]] * shares).max(1)
            is_coarse = (FourierInterpolant(lines.masses).error * shares).max() > tolerance
            if (is_short := (edges > tolerance / 8) & (abs(ends) < 50)).any():
                ends *= np.where(is_short, 1.2, 1)
            elif is_coarse and level + 1 < len(self._STEPS):
                level += 1
            else:
                break
        return np.asarray(places)

    def _cut(
        self, lines: _Lines, densities: FourierInterpolant, x: Floats
    ) -> tuple[Floats, Floats]:
        """For each line and each x: the share of its mass where the quantity is at most x, and the
        share in which two crossings might lie between the same two places."""
        places, step = self._places, self._places[1] - self._places[0]

        def surfaces(values: Floats, x: Floats) -> Floats:
            """The quantity less x changes sign only where one of these does. None has a pole."""
            cleared = (values[0] - x) * values[1:].prod(0)
            return np.array(np.broadcast_arrays(cleared, *values[1:]))

        def height(s: Floats, surface: Indices, line: Indices, k: Indices) -> Floats:
            heights = surfaces(self._values(self._z(lines.nodes[line], s)), x[k])
            return np.asarray(heights[surface, np.arange(len(surface))])

        heights = surfaces(lines.values[..., None], x)
        is_above = heights > 0
        is_known = np.isfinite(heights)
        surface, place, line, k = np.nonzero(
            np.diff(is_above, axis=1) & is_known[:, 1:] & is_known[:, :-1]
        )
        below = (lines.values[0, -1, :, None] <= x).astype(float)
        if len(line):
            bracket = places[place], places[place + 1]
            roots = find_root(
                height, bracket, args=(surface, line, k), tolerances={"xatol": 1e-11}
            ).x
            roots = np.where(np.isnan(roots), bracket[0] + step / 2, roots)
            # From the far end of a line, each crossing changes sides.
            order = np.lexsort((-roots, k, line))
            line, k, roots = line[order], k[order], roots[order]
            keys = line * len(x) + k
            turns = np.arange(len(keys)) - np.searchsorted(keys, keys)
            signs = (1 - 2 * below[line, k]) * (-1.0) ** turns
            np.add.at(below, (line, k), signs * densities.cdf((roots - places[0]) / step, line)[0])
        rises = np.diff(heights[0], axis=0)
        is_turning = (rises[1:] * rises[:-1] < 0) & (
            abs(heights[0, 1:-1]) < abs(rises[1:] - rises[:-1]) / 2
        )
        is_turning &= (heights[0, 1:-1] * rises[1:] > 0) | ~is_known[0, 1:-1]
        # A stretch at exactly x is underflow or rounding, and could be on either side of it.
        is_at_x = heights[0] == 0
        is_lost = ~is_known[0, 1:-1] | (is_at_x[1:-1] & (is_at_x[2:] | is_at_x[:-2]))
        unresolved = np.einsum("pl,plx->lx", lines.masses[1:-1], 2.0 * is_turning + is_lost)
        return below, unresolved

    def _start(self) -> Integrand:
        self._computed.clear()
        return self._integrand

    def _integrand(self, nodes: Floats) -> Floats:
        self._computed.append(lines := self._lines(nodes, self._places))
        with np.errstate(all="ignore"):
            heights = np.exp(np.minimum(lines.logs - self._integral.average.log_total, 300))[
                :, None
            ]
            below = self._cut(lines, FourierInterpolant(lines.masses), self._marks)[0]
        return np.asarray(heights * np.column_stack([np.ones(len(nodes)), below]))

    def _shortfall(self, rule: Rule) -> float:
        """Store the rule's lines, and give the worst ratio of a quantile's error to its goal."""
        nodes, *rest = zip(*self._computed, strict=True)
        whole = _Lines(np.concatenate(nodes), *(np.concatenate(each, axis=-1) for each in rest))
        average = Average.of(rule.grid(), whole.logs, whole.errors)
        kept = average.is_used
        self._average = average.within(kept)
        self._whole = _Lines(whole.nodes[kept], *(each[..., kept] for each in whole[1:]))
        self._interpolants = FourierInterpolant(self._whole.masses)
        shares, main = abs(self._average.weights), self._integral
        self._shares = shares / shares.sum()
        # This grid and the first are two measures of the same evidence.
        gap = abs(average.log_total - main.average.log_total) - main.average.error - average.error
        # Separate modes make the Fourier coefficients oscillate, so the last may be small.
        safety = 8 if main.spanned else 2
        self._floor = safety * self._shares @ self._interpolants.error + max(2 * gap, 0)
        self._floor += main.outside + main.probability_error + rule.unreached
        x, errors = self.quantile(CHECKED_LEVELS, np.zeros(len(CHECKED_LEVELS), np.intp))
        sizes = np.maximum(abs(x), (x[2] - x[0]) / 4)
        return float(np.nan_to_num(errors / allowed_error(sizes, main.digits), nan=np.inf).max())

    def _at(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats]:
        step = max(int(MOST_CELLS / 10 / self._whole.masses.size), 1)
        found = []
        for some in np.array_split(x, -(-len(x) // step)):
            # A bounded quantity's tail may lie within a tiny part of its width.
            nudges = 1e-6 * np.where(
                self._is_positive, np.minimum(self.widths, abs(some)), self.widths
            )
            nudges = (some + np.maximum(nudges, 64 * np.spacing(abs(some)))) - some
            below, unresolved = self._cut(
                self._whole, self._interpolants, np.r_[some, some + nudges]
            )
            means, errors = (np.split(each, 2) for each in self._average(below))
            errors[0] += self._shares @ unresolved[:, : len(some)]
            found.append([means[0], (means[1] - means[0]) / nudges, errors[0] + self._floor])
        below, density, error = np.concatenate(found, axis=1)
        return below, density, error

    @property
    def _is_positive(self) -> bool:
        return self._dependence.quantity.value.positive
