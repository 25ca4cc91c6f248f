"""A normal regression with censored rows as arrays, and finding that form in a joint density."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from bayesref.posterior.multilevel.formulas import (
    LOG_TWO_PI,
    Doubles,
    Flags,
    Floats,
    held,
    triangle,
    variable_of,
    variables,
)
from bayesref.posterior.multilevel.joint import Factor, Joint, Parameter
from bayesref.posterior.multilevel.structure import Form, linear_form, squares_of
from bayesref.symbolic import algebra, tails
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, walk

MOST_COEFFICIENTS: Final = 12
COLLINEAR: Final = 1e-12
SCAN_STEP: Final = 0.25

_SCAN: Final = np.arange(-260, 260, SCAN_STEP)
"""Values of s at which squares of the data over σ² stay within doubles."""
_LIGHT: Final = 8.0
"""With this tail index, nothing past the floor of the scales adds to any moment."""
_LARGEST: Final = 1e50


@dataclass(frozen=True, eq=False)
class CensoredRegression:
    """y ~ N(Xβ, σ²), where a censored row says only that y is at most its `response`.

    Each β is normal, of variance σ²/precision if `is_scaled`, and otherwise 1/precision. A
    precision of 0 is a flat prior. The scale is integrated as s = log(1/σ).
    """

    names: tuple[str, ...]
    """The coefficients, and then the parameter σ^`power`."""
    design: Floats
    response: Floats
    censored: Flags
    prior_means: Floats
    prior_precisions: Floats
    is_scaled: bool
    log_prior: Callable[[Floats], Floats]
    """Of s, with the constants of the coefficients' priors. It is concave."""
    tail_index: float
    """The posterior has E σᵐ < ∞ exactly when m is below this."""
    power: int = 2

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.prior_means)

    @cached_property
    def observed(self) -> int:
        """The number of rows that are not censored."""
        return int(np.count_nonzero(~self.censored))

    @cached_property
    def observed_root(self) -> Floats:
        """A square R with ‖R(β, −1)‖ = ‖Xβ − y‖ over the rows that are not censored."""
        rows = np.column_stack([self.design, self.response])[~self.censored]
        return triangle(np.vstack([rows, np.zeros((self.size + 1,) * 2)]))

    @cached_property
    def prior_root(self) -> Floats:
        """The same for the squares in the coefficients' prior."""
        rows = np.column_stack([np.eye(self.size), self.prior_means])
        return np.asarray(rows * np.sqrt(self.prior_precisions)[:, None])

    @cached_property
    def penalised_root(self) -> Floats:
        """The same for all the squares that σ² divides."""
        return triangle(np.vstack([self.observed_root, self.prior_root * self.is_scaled]))

    @property
    def flat_coefficients(self) -> int:
        """The number whose prior does not limit the volume that grows with σ."""
        return 0 if self.is_scaled else int(np.count_nonzero(self.prior_precisions == 0))

    @property
    def heavy_coefficients(self) -> bool:
        """Whether the coefficients share the tail of σ; otherwise they have every moment."""
        return self.is_scaled or self.flat_coefficients > 0

    def tail_index_of(self, place: int) -> float:
        """The parameter in this place has the absolute moments whose power is below this."""
        if place == self.size:
            return self.tail_index / self.power
        return self.tail_index if self.heavy_coefficients else math.inf

    def has_moments(self, power: int) -> Flags:
        """For each parameter."""
        return np.array([self.tail_index_of(j) > power for j in range(self.size + 1)])

    def prior_weight(self, s: Floats) -> Floats:
        """How many rows the prior of σ is worth there, by its slope and its curvature."""
        below, here, above = (self.log_prior(s + step) for step in (-0.01, 0, 0.01))
        return np.asarray(50 * abs(above - below) + 5_000 * abs(above - 2 * here + below))

    @cached_property
    def scale_range(self) -> tuple[float, float]:
        """Bounds on the values of s at which a mode can lie.

        A mode maximises log_prior(s) + count·s − squares·e²ˢ/2, for a count of rows and a sum of
        squares that both have plain bounds.
        """
        least = self.penalised_root[-1, -1] ** 2
        most = ((self.response - self.design @ self.prior_means) ** 2).sum()
        if not self.is_scaled:
            proper = self.prior_precisions > 0
            most += (self.design[:, proper] ** 2 / self.prior_precisions[proper]).sum()
        counts = self.observed - self.flat_coefficients, len(self.response) + self.size + 2
        with np.errstate(all="ignore"):
            low, high = (
                _SCAN[np.nanargmax(self.log_prior(_SCAN) + n * _SCAN - x * np.exp(2 * _SCAN) / 2)]
                for n, x in zip(counts, (most, least), strict=True)
            )
        return float(low) - 2, float(high) + 2

    @property
    def floor(self) -> float:
        """Below this s, the conditional of β/σ (or of β) is at its limit to within rounding."""
        return self.scale_range[0] - 35

    def log_likelihood(self, beta: ArrayLike, sigma2: ArrayLike) -> Floats:
        """The coefficients run along the last axis of `beta`."""
        variance = np.asarray(sigma2, dtype=float)
        means = np.asarray(beta, dtype=float) @ self.design.T
        scores = (self.response - means) / np.sqrt(variance)[..., None]
        terms = np.where(self.censored, special.log_ndtr(scores), -(scores**2) / 2)
        return np.asarray(terms.sum(-1) - self.observed * (LOG_TWO_PI + np.log(variance)) / 2)


def unit_columns(matrix: Floats) -> Floats:
    """`matrix` with each column that is not zero scaled to length 1."""
    lengths = np.linalg.norm(matrix, axis=-2, keepdims=True)
    return np.asarray(matrix / np.where(lengths > 0, lengths, 1))


def rank(matrix: Floats) -> int:
    """The number of independent columns, whatever their units, up to the rounding of data."""
    return int(np.linalg.matrix_rank(unit_columns(matrix), tol=COLLINEAR))


class _OtherForm(Exception):
    """The model is not such a regression."""


def _require(condition: object) -> None:
    if not condition:
        raise _OtherForm


class _Reader:
    """Reads the factors of a density whose one bounded parameter is σ^power = exp(t)."""

    def __init__(self, joint: Joint, scale: Parameter, power: int) -> None:
        self.joint, self.scale, self.power = joint, scale, power
        self.coefficients = [p for p in joint.parameters if p is not scale]
        self.among = {p.variable for p in self.coefficients}
        starts = np.cumsum([0, *(p.size for p in self.coefficients)])
        self.starts = {p.variable: k for p, k in zip(self.coefficients, starts, strict=False)}
        self.size = int(starts[-1])
        self.sigma = algebra.exp(scale.variable / power)

    def _matrix(self, form: Form | None, count: int, multiple: Term = ONE_TERM) -> Floats:
        """The rows (x, y) for which multiple·form is y − xβ."""
        _require(form)
        found, rows = np.zeros((count, self.size + 1)), np.arange(count)
        for leaf, coefficient in (form or {}).items():
            _require(not (coefficient * multiple).varies)
            values = np.broadcast_to(self.joint.constants(coefficient * multiple), count)
            if leaf is ONE_TERM:
                found[:, -1] += values
            elif leaf.op == "dot":
                start, block = self.starts[variable_of(leaf)], held(leaf)
                found[:, start : start + block.shape[1]] -= values[:, None] * block
            else:
                position = held(leaf) if leaf.op == "element" else 0
                found[rows, self.starts[variable_of(leaf)] + position] -= values
        return found

    def _square(self, factor: Factor) -> tuple[Floats, bool, Term]:
        """The rows of its one square, whether σ² divides that, and the rest of the factor."""
        squares, rest = squares_of(factor.term, self.among) or ([], ZERO_TERM)
        _require(len(squares) == 1)
        weight, form = squares[0]
        own = weight * self.sigma**2 if weight.varies else weight
        _require(not own.varies)
        rows = self._matrix(form, len(factor.counts)) * np.sqrt(self.joint.constants(own))[:, None]
        return rows, weight.varies, rest

    def _rows(self, factor: Factor) -> Floats:
        """Of the likelihood. A row that is censored on the right has its signs changed."""
        if factor.side:
            _require(factor.term.op == "tail" and factor.term.detail is tails.NORMAL)
            form = linear_form(factor.term.args[0], self.among)
            rows = self._matrix(form, len(factor.counts), self.sigma)
        else:
            rows, is_scaled, rest = self._square(factor)
            constant = rest + self.scale.variable / self.power
            _require(is_scaled and not constant.varies)
            _require(abs(self.joint.constants(constant) + LOG_TWO_PI / 2).max() < 1e-15)
        return np.repeat(rows, factor.counts.astype(int), axis=0)

    def _log_prior(
        self, terms: list[tuple[Term, Floats]], slope: int
    ) -> Callable[[Floats], Floats]:
        """Σ counts·term as a log density of s, less slope·s."""

        def log_prior(s: Floats) -> Floats:
            at = Doubles(self.joint.constants, {self.scale.variable: -self.power * s[:, None]})
            with np.errstate(all="ignore"):
                total = sum((np.atleast_2d(at(term)) * counts).sum(1) for term, counts in terms)
            return np.asarray(total + math.log(self.power) - slope * s)

        return log_prior

    def regression(self) -> CensoredRegression:
        likelihood = [factor for factor in self.joint.factors if factor.response]
        blocks = list(map(self._rows, likelihood))
        rows = np.vstack(blocks)
        censored = np.repeat([bool(f.side) for f in likelihood], list(map(len, blocks)))
        (means, precisions), kinds, rest = np.zeros((2, self.size)), set(), []
        for factor in (each for each in self.joint.factors if not each.response):
            term = factor.term
            if not variables(term).isdisjoint(self.among):
                squares, is_scaled, term = self._square(factor)
                row, place = np.nonzero(squares[:, :-1])
                _require(np.array_equal(row, range(len(squares))) and not precisions[place].any())
                _require(len(set(place)) == len(place))
                means[place] = squares[:, -1] / squares[row, place]
                precisions[place] = squares[row, place] ** 2 * factor.counts
                kinds.add(is_scaled)
            # A mixture could hide a narrow mode between the points of the scan.
            sums = (each for each in walk(term) if each.op == "logaddexp")
            _require(all(sum(arg.varies for arg in each.args) <= 1 for each in sums))
            rest.append((term, factor.counts))
        is_scaled = kinds == {True}
        _require(len(kinds) <= 1 and (precisions.all() or not is_scaled))
        _require(abs(rows).max() < _LARGEST and abs(means).max() < _LARGEST)
        names = (*(name for p in self.coefficients for name in p.names), self.scale.name)
        log_prior = self._log_prior(rest, self.size * is_scaled)
        parts = rows[:, :-1], rows[:, -1], censored, means, precisions, is_scaled, log_prior
        return _with_tail_index(CensoredRegression(names, *parts, math.nan, self.power))


def _with_tail_index(found: CensoredRegression) -> CensoredRegression:
    """The regression with its tail index, if it is proper and its prior of s is log-concave.

    The index is the slope of the log density of s below the floor, where that slope is constant.
    """
    is_flat, high = found.prior_precisions == 0, found.scale_range[1]
    _require(not is_flat.any() or rank(found.observed_root[:, :-1][:, is_flat]) == is_flat.sum())
    _require(found.floor - 100 > _SCAN[0] and high < _SCAN[-1])
    # An exact fit leaves only rounding in the sum of squares.
    root = found.penalised_root
    with np.errstate(all="ignore"):
        beyond = np.diff(found.log_prior(high + np.array([10.0, 11])))[0] + found.observed
        logs = found.log_prior(np.arange(found.floor - 100, high + 10, SCAN_STEP))
        _require(rank(root) > rank(root[:, :-1]) or not beyond > -1e3)
        _require(not (np.diff(logs, 2) > 1e-9 * (1 + abs(logs[1:-1]))).any())
        slopes = np.diff(found.log_prior(found.floor - np.array([100.0, 50, 1, 0]))) / [50, 49, 1]
    far, _, near = slopes + found.observed - found.flat_coefficients
    if near > _LIGHT:
        return replace(found, tail_index=min(float(near), 1e6))
    _require(abs(far - near) < 1e-9 < far and (is_flat.all() or not is_flat.any()))
    return replace(found, tail_index=float(round(far) if abs(far - round(far)) < 1e-12 else far))


def find_regression(joint: Joint) -> CensoredRegression | None:
    """The regression, if some rows are censored and the whole density has that form."""
    scales = [p for p in joint.parameters if p.is_bounded]
    if not (
        any(factor.side for factor in joint.factors)
        and all(p.states is None for p in joint.parameters)
        and 1 < joint.size <= MOST_COEFFICIENTS + 1
        and [(p.index, p.lower, p.upper) for p in scales] == [(None, ZERO_TERM, None)]
    ):
        return None
    for power in (1, 2):
        try:
            return _Reader(joint, scales[0], power).regression()
        except _OtherForm:
            continue
    return None
