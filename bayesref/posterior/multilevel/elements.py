"""The distribution of each independent group's element, given the other parameters."""

from functools import cached_property
from typing import Final, NamedTuple

import numpy as np
from scipy import special

from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats, Indices, held
from bayesref.posterior.multilevel.interpolation import FourierInterpolant
from bayesref.posterior.multilevel.repeats import Repeats
from bayesref.posterior.multilevel.structure import Form
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term
from bayesref.symbolic.fields import DOUBLES

_GROWTH: Final = 0.3


def stretched(s: Floats) -> Floats:
    """The distance of a rule's nodes from the mode, in widths, for equal steps in s."""
    return np.sinh(_GROWTH * s) / _GROWTH


def error_of_whole_rule(change: Floats) -> Floats:
    """Of a trapezoid rule whose even and odd nodes differ by this share of the integral.

    For an analytic integrand, halving the step squares the error or does better. The constant is a
    margin, and `Integral` checks the outcome against a finer rule.
    """
    return change * np.minimum(10 * change, 1)


class Element:
    """The distribution of each group's variable, with the axes (point, kind of group)."""

    log_integral: Floats
    error: Floats | float = 0.0
    """Of `log_integral`."""
    repeats: Repeats

    @property
    def moments(self) -> tuple[Floats, Floats]:
        """The means and variances."""
        raise NotImplementedError

    def cdf(self, t: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats | float]:
        raise NotImplementedError

    def nodes(self) -> tuple[Floats, Floats] | None:
        """A rule, along a first axis."""
        return None

    def _draw(self, random: np.random.Generator) -> Floats:
        """With a column for every group, whether or not it repeats another."""
        raise NotImplementedError

    def draw(self, random: np.random.Generator) -> dict[Term, Floats]:
        return {self.repeats.parameter.variable: self._draw(random)}

    def marginal(self, form: Form, at: Doubles) -> "Scaled":
        """Of a linear form in one element for each row."""
        (leaf,) = form.keys() - {ONE_TERM}
        shift, slope = at.of(form.get(ONE_TERM, ZERO_TERM)), at.of(form[leaf])
        return Scaled(self, self.repeats.kinds[held(leaf)], shift, slope)


class Scaled(NamedTuple):
    """shift + slope·element."""

    element: Element
    positions: Indices
    shift: Floats
    slope: Floats

    @property
    def mean(self) -> Floats:
        return self.shift + self.slope * self.element.moments[0][:, self.positions]

    @property
    def sd(self) -> Floats:
        return abs(self.slope) * np.sqrt(self.element.moments[1][:, self.positions])

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats | float]:
        shift, slope = (
            each[..., chosen] if each.shape[-1] > 1 else each for each in (self.shift, self.slope)
        )
        below, density, error = self.element.cdf(
            (x - shift) / slope, self.positions[chosen % len(self.positions)]
        )
        below, density = np.where(slope > 0, below, 1 - below), density / abs(slope)
        if not slope.all():
            below = np.where(slope == 0, x >= shift, below)
            density, error = (np.where(slope == 0, 0, each) for each in (density, error))
        return below, density, error

    @property
    def has_atoms(self) -> Flags:
        return np.asarray((self.slope == 0) | isinstance(self.element, Weighted))

    def nodes(self) -> tuple[Floats, Floats] | None:
        if (rule := self.element.nodes()) is None:
            return None
        points, weights = (each[..., self.positions] for each in rule)
        return self.shift + self.slope * points, weights


class Gamma(Element):
    """The log density of t is a·t − b·eᵗ."""

    @staticmethod
    def statistics(t: Term) -> dict[Term, tuple[int, int]]:
        """The parts that a log density may hold, with what each adds to a and to b."""
        return {t: (1, 0), algebra.exp(t): (0, -1)}

    value = staticmethod(algebra.exp)

    def __init__(self, prior: Floats, data: Floats) -> None:
        self.a, self.b = prior + data
        rising = DOUBLES.log_rising(prior[0], data[0])
        self.log_integrals = (
            rising - prior[0] * np.log1p(data[1] / prior[1]) - data[0] * np.log(self.b)
        )

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        return special.digamma(self.a) - np.log(self.b), special.polygamma(1, self.a)

    def moments_of_value(self) -> tuple[Floats, Floats]:
        return self.a / self.b, self.a / self.b**2

    def cdf(self, t: Floats, chosen: Indices) -> tuple[Floats, Floats, float]:
        a, w = self.a[:, chosen], t + np.log(self.b[:, chosen])
        kernel = np.exp(a * w - np.exp(w) - special.gammaln(a))
        return np.where(w > -700, special.gammainc(a, np.exp(w)), kernel / a), kernel, 0.0

    def _draw(self, random: np.random.Generator) -> Floats:
        kinds = self.repeats.kinds
        return np.asarray(_log_gamma_draws(self.a[:, kinds], random) - np.log(self.b[:, kinds]))


def _log_gamma_draws(shape: Floats, random: np.random.Generator) -> Floats:
    """A small shape's draws would underflow."""
    logs = np.log(random.gamma(shape + 1))
    return np.asarray(logs - random.standard_exponential(shape.shape) / shape)


class Beta(Element):
    """The log density of t is a·log expit(t) + b·log expit(−t)."""

    @staticmethod
    def statistics(t: Term) -> dict[Term, tuple[int, int]]:
        rising, falling = (algebra.log(1 + algebra.exp(each)) for each in (t, -t))
        return {t: (1, -1), falling: (-1, 0), rising: (0, -1)}

    value = staticmethod(algebra.expit)

    def __init__(self, prior: Floats, data: Floats) -> None:
        self.a, self.b = prior + data
        each = DOUBLES.log_rising(prior, data).sum(0)
        self.log_integrals = each - DOUBLES.log_rising(prior.sum(0), data.sum(0))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        mean = special.digamma(self.a) - special.digamma(self.b)
        return mean, special.polygamma(1, self.a) + special.polygamma(1, self.b)

    def moments_of_value(self) -> tuple[Floats, Floats]:
        total = self.a + self.b
        return self.a / total, self.a / total * self.b / total / (total + 1)

    def cdf(self, t: Floats, chosen: Indices) -> tuple[Floats, Floats, float]:
        # Only the smaller of x and 1 − x has all its digits.
        pair = self.a[:, chosen], self.b[:, chosen]
        a, b = np.where(t < 0, *pair), np.where(t < 0, *pair[::-1])
        kernel = np.exp(-a * abs(t) - (a + b) * np.log1p(np.exp(-abs(t))) - special.betaln(a, b))
        near = np.where(abs(t) < 700, special.betainc(a, b, special.expit(-abs(t))), kernel / a)
        return np.where(t < 0, near, 1 - near), kernel, 0.0

    def _draw(self, random: np.random.Generator) -> Floats:
        a, b = (_log_gamma_draws(x[:, self.repeats.kinds], random) for x in (self.a, self.b))
        return np.asarray(a - b)


def _exponentials(logs: Floats) -> tuple[Floats, Floats]:
    """Each over the greatest along the first axis, in the same array, and that one's log."""
    logs -= (highest := logs.max(0))
    return np.exp(logs, out=logs), highest


class Weighted(Element):
    """Log weights on the states of a discrete variable, which run along a first axis."""

    def __init__(self, repeats: Repeats, points: Floats, logs: Floats) -> None:
        weights, highest = _exponentials(logs)
        totals = weights.sum(0)
        self.repeats, self.points, self.weights = repeats, points, weights / totals
        self.log_integral = (highest + np.log(totals)) @ repeats.counts

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        mean = (self.weights * self.points).sum(0)
        return mean, (self.weights * (self.points - mean) ** 2).sum(0)

    def nodes(self) -> tuple[Floats, Floats]:
        return np.broadcast_to(self.points, self.weights.shape), self.weights

    def cdf(self, t: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats | float]:
        below = (self.weights[..., chosen] * (self.points <= t)).sum(0)
        return below, np.zeros_like(below), 0.0

    def _draw(self, random: np.random.Generator) -> Floats:
        below = self.weights.cumsum(0)[:-1, :, self.repeats.kinds]
        return np.asarray(self.points.ravel()[(below < random.random(below.shape[1:])).sum(0)])


class Trapezoid(Element):
    """A log density at centre + width·stretched(s), with the nodes along a first axis."""

    def __init__(
        self,
        repeats: Repeats,
        s: Floats,
        centre: Floats,
        width: Floats,
        logs: Floats,
        *,
        is_resolved: bool,
    ) -> None:
        self.repeats, self.places, self._centre, self._width = repeats, s, centre, width
        self.is_resolved = is_resolved
        """Whether each half of the nodes must be accurate by itself, as for interpolation."""
        self._heights, highest = _exponentials(logs)
        u, signs, self._slopes = stretched(s), (-1.0) ** np.arange(len(s)), np.cosh(_GROWTH * s)
        # The even and the odd nodes are two coarser rules, in the mass and in the first moment. The
        # ends are weighed as the variance weighs them.
        ends = u**2 / 4 * np.isin(s, s[[0, -1]])
        rows = np.array([u**0, u, u**2, signs, signs * s / 2, ends]) * self._slopes
        sums = np.tensordot(rows, self._heights, 1)
        self._totals = sums[0]
        self._mean, self._square, mass, first, beyond = sums[1:] / sums[0]
        self.log_integral = (highest + np.log(sums[0] * width * (s[1] - s[0]))) @ repeats.counts
        change = np.sqrt(mass**2 + first**2)
        self.coarseness = (change if is_resolved else error_of_whole_rule(change)) @ repeats.counts
        self.truncation = beyond @ repeats.counts
        self.error = self.coarseness + self.truncation

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        variance = np.maximum(self._square - self._mean**2, 0)
        return self._centre + self._width * self._mean, self._width**2 * variance

    @property
    def _weights(self) -> Floats:
        return np.asarray(self._heights * self._slopes[:, None, None] / self._totals)

    def nodes(self) -> tuple[Floats, Floats]:
        return self._centre + self._width * stretched(self.places)[:, None, None], self._weights

    @cached_property
    def _lines(self) -> FourierInterpolant:
        return FourierInterpolant(self._weights)

    def cdf(self, t: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats | float]:
        width, step = self._width[:, chosen], self.places[1] - self.places[0]
        u = _GROWTH * (t - self._centre[:, chosen]) / width
        places = (np.arcsinh(u) / _GROWTH - self.places[0]) / step
        below, density = self._lines.cdf(places, chosen)
        return below, density / (step * width * np.hypot(1, u)), self._lines.error[:, chosen]

    def _draw(self, random: np.random.Generator) -> Floats:
        kinds = self.repeats.kinds
        places = self._lines.quantiles(random.random((len(self._centre), len(kinds))), kinds)
        s = self.places[0] + places * (self.places[1] - self.places[0])
        return np.asarray(self._centre[:, kinds] + self._width[:, kinds] * stretched(s))
