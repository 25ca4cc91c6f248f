"""The posterior of a censored regression.

Derived quantities, expressions and draws are passed on to a `MultilevelPosterior`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from bayesref.errors import InvalidError, UndecidedError
from bayesref.posterior.estimates import NO_EVIDENCE, UNSETTLED, Estimate, estimated
from bayesref.posterior.findings import attempt
from bayesref.posterior.multilevel.censored.conditionals import log_phi_derivatives
from bayesref.posterior.multilevel.censored.integration import (
    FEWEST_DIGITS,
    Integration,
    Method,
)
from bayesref.posterior.multilevel.censored.regression import CensoredRegression
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.multilevel.posterior import (
    IMPROPER_PRIOR,
    NOT_CERTIFIED,
    MultilevelPosterior,
    cdf_points,
)
from bayesref.posterior.result import USUAL_DIGITS, Posterior, check_digits_in_doubles, probability
from bayesref.symbolic.algebra import Array

if TYPE_CHECKING:
    from bayesref.posterior.model import Model

EFFORT_WHEN_ASKED: Final = 3.75


def level_in_doubles(level: object, name: str) -> float:
    """A probability as a double between 0 and 1."""
    double = float(Estimate(probability(level, name)))
    if not 0 < double < 1:
        raise InvalidError(f"{name} is {double:g} as a double; give one less near it")
    return double


class CensoredPosterior(Posterior):
    model: "Model"

    def __init__(self, model: "Model", regression: CensoredRegression, digits: int | None) -> None:
        self.model, self.regression, self.names = model, regression, model.names
        self.digits = check_digits_in_doubles(digits) or USUAL_DIGITS
        self._places = {name: j for j, name in enumerate(regression.names)}
        self._quantiles: dict[tuple[int, float], Estimate] = {}

    @cached_property
    def method(self) -> Method:
        self.progress("the evidence and the moments")
        effort = EFFORT_WHEN_ASKED if self.digits > USUAL_DIGITS else 1
        digits = max(self.digits, 3)
        return Integration(self.regression, digits, FEWEST_DIGITS, effort, "run a sampler")

    @cached_property
    def _unchecked_grid(self) -> MultilevelPosterior:
        found = MultilevelPosterior(self.model, self.digits)
        found.progress = self.progress
        return found

    @property
    def _grid(self) -> MultilevelPosterior:
        """The general grid cannot see a thin edge, so it must agree on every mean and sd."""
        grid = self._unchecked_grid
        for name in self._places:
            for ours, its in ((self.mean(name), grid.mean(name)), (self.sd(name), grid.sd(name))):
                if ours.exists and its.exists and not ours.ball.overlaps(its.ball):
                    raise UndecidedError(
                        "a censored row cuts the posterior too sharply for anything but its"
                        " parameters to be integrated"
                    )
        return grid

    @property
    def certified(self) -> bool:
        return False

    @property
    def notes(self) -> list[str]:
        return [
            NOT_CERTIFIED,
            "Integrated as a censored normal regression, on a grid that follows each row's edge.",
            *[IMPROPER_PRIOR] * (not self.model.proper),
        ]

    @property
    def log_integral(self) -> Estimate:
        return self.method.log_integral

    @property
    def log_evidence(self) -> Estimate:
        found = self.log_integral
        return found if self.model.proper else NO_EVIDENCE

    def mean(self, name: str) -> Estimate:
        if name not in self._places:
            return attempt(lambda: self._grid.mean(name))
        return self.method.moments.mean(self._places[name])

    def sd(self, name: str) -> Estimate:
        if name not in self._places:
            return attempt(lambda: self._grid.sd(name))
        return self.method.moments.sd(self._places[name])

    def covariance_of(self, first: str, second: str) -> Estimate:
        if not (first in self._places and second in self._places):
            return attempt(lambda: self._grid.covariance_of(first, second))
        return self.method.moments.covariance_of(self._places[first], self._places[second])

    def tail_index(self, name: str) -> float | None:
        return self.regression.tail_index_of(self._places[name]) if name in self._places else None

    def quantile(self, name: str, q: object) -> Estimate:
        if name not in self._places:
            return attempt(lambda: self._grid.quantile(name, q))
        j, level = key = self._places[name], level_in_doubles(q, "a quantile's probability")
        if key not in self._quantiles:
            self.progress(f"the distribution of {name}")
            self._quantiles[key] = self.method.marginal(j, [level]).quantile(level)
        return self._quantiles[key]

    def rough_quantiles(self, name: str, levels: Sequence[float]) -> list[float]:
        if name not in self._places:
            return super().rough_quantiles(name, levels)
        return list(map(self.method.marginal(self._places[name]).near, levels))

    def cdf(self, name: str, points: Any) -> tuple[Array, Array]:
        if name not in self._places:
            return self._grid.cdf(name, points)
        x = cdf_points(points)
        return self.method.marginal(self._places[name]).cdf(x)

    def mean_of(self, expression: str, where: str | None = None) -> Estimate:
        return attempt(lambda: self._grid.mean_of(expression, where))

    def probability(self, inequality: str) -> Estimate:
        return attempt(lambda: self._grid.probability(inequality))

    def expect(self, function: Callable[[Mapping[str, Array]], Any]) -> Estimate:
        return self._grid.expect(function)

    def draws(self, count: int, seed: int | None = None) -> dict[str, Array]:
        return self._grid.draws(count, seed)

    def most_draws(self, width: int) -> int:
        return self._grid.most_draws(width)

    def variables(self, count: int, random: np.random.Generator) -> Floats:
        return self._grid.variables(count, random)

    def modes(self) -> list[dict[str, Estimate]]:
        return self._unchecked_grid.modes()

    def maximum_likelihood(self) -> tuple[dict[str, Estimate], Estimate]:
        return self._unchecked_grid.maximum_likelihood()

    def mean_log_likelihood(self) -> Estimate:
        return self.method.mean_log_likelihood()

    def log_likelihood_at_means(self) -> Estimate:
        """The errors of the means largely cancel in it, so they are taken along its gradient."""
        data, moments = self.regression, self.method.moments
        if np.isnan(moments.means).any():
            name = data.names[int(np.isnan(moments.means).argmax())]
            return Estimate(
                "undefined", reason=f"the posterior mean of {name} is {self.mean(name)}"
            )
        beta, scale, errors = moments.means[:-1], moments.means[-1], moments.mean_errors
        if not (np.isfinite(errors).all() and errors[-1] < scale):
            return UNSETTLED
        sigma = scale ** (1 / data.power)
        scores = (data.response - data.design @ beta) / sigma
        pulls = np.where(data.censored, -log_phi_derivatives(scores)[0], scores)
        in_scale = (pulls @ scores - data.observed) / (data.power * scale)
        error = self.method.error_along(np.append(pulls @ data.design / sigma, in_scale))
        error += (errors / moments.widths).sum() ** 2 + self.method.approximation.log_rounding
        return estimated(float(data.log_likelihood(beta, sigma**2)), error)
