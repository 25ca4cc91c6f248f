"""A model's posterior, whose estimates are computed when they are first asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final, NamedTuple, Protocol, Self

import numpy as np
from flint import arb, fmpq

from bayesref.errors import InvalidError, quoted
from bayesref.numerics.exact import Infinity, exact
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import Findings, attempt, derived, lacking
from bayesref.progress import announce, spinner
from bayesref.symbolic.algebra import Array

if TYPE_CHECKING:
    import pandas as pd

    from bayesref.posterior.model import Model
    from bayesref.posterior.summary import Summary

USUAL_DIGITS: Final = 6
"""The default for a model that is not small."""
MAX_DIGITS_IN_DOUBLES: Final = 12
BATCHES: Final = 50
"""Draws come in this many independent batches, whose scatter gives standard errors."""
_MOST_SHOWN: Final = 40


class ModelFacts(Protocol):
    """What every kind of model tells its posterior."""

    @property
    def proper(self) -> bool: ...
    @property
    def rows(self) -> int: ...
    @property
    def is_small(self) -> bool: ...


@dataclass(frozen=True)
class Hdr:
    """A highest-density region: where the posterior density is above `level`."""

    level: Estimate
    size: Estimate
    """Its length, or its area."""
    pieces: list[tuple[Estimate, Estimate]]
    """With one parameter, its intervals in ascending order."""
    contour: list[Array]
    """With two, its edge as lines of points, a row each. A closed line ends where it starts."""


def probability(value: object, name: str) -> fmpq:
    """A user's number, which must be strictly between 0 and 1."""
    number = exact(value)
    if isinstance(number, Infinity) or not 0 < number < 1:
        percent = "; write 95% as 0.95" if number > 1 and number < 100 else ""
        raise InvalidError(f"{name} must be above 0 and below 1, not {quoted(value)}{percent}")
    return number


def check_digits_in_doubles(digits: int | None) -> int | None:
    if digits is not None and (type(digits) is not int or not 1 <= digits <= MAX_DIGITS_IN_DOUBLES):
        raise InvalidError(
            "this model is integrated in doubles, so digits must be a whole number from 1 to"
            f" {MAX_DIGITS_IN_DOUBLES}, not {quoted(digits)}"
        )
    return digits


class Criteria(NamedTuple):
    """With the deviance D = −2 log likelihood: min D + p·log n, E D + p_D, and E D − D(E θ)."""

    bic: Estimate
    dic: Estimate
    effective_parameters: Estimate


@dataclass(frozen=True)
class MarginalPosterior:
    """One name's part of a posterior."""

    posterior: "Posterior"
    name: str

    @property
    def mean(self) -> Estimate:
        return self.posterior.mean(self.name)

    @property
    def sd(self) -> Estimate:
        return self.posterior.sd(self.name)

    @property
    def eti(self) -> tuple[Estimate, Estimate]:
        return self.posterior.eti(self.name, self.posterior.mass)

    @property
    def mode(self) -> Estimate:
        """Its coordinate of the joint mode."""
        return self.posterior.mode()[self.name]

    @property
    def marginal(self) -> Self:
        """Its distribution, which has a `quantile` and a `cdf`."""
        return self

    def quantile(self, q: object) -> Estimate:
        return self.posterior.quantile(self.name, q)

    def cdf(self, points: Any) -> tuple[Array, Array]:
        return self.posterior.cdf(self.name, points)


class Posterior(ABC):
    """Each answer is an `Estimate`, which says whether it is proved and which of its digits hold.

    An improper posterior raises `UndefinedError`, and one that cannot be integrated at all raises
    `UndecidedError`. Any single estimate may also be undefined or undecided.
    """

    model: ModelFacts
    names: tuple[str, ...]
    digits: int
    mass: object = "0.95"
    """The probability of the intervals in its tables."""
    levels: Sequence[str] = ()
    """The probabilities of further quantiles in its `summary`."""
    progress: Callable[[str], None] = staticmethod(announce)
    """It is told of each long job as that begins."""

    @property
    @abstractmethod
    def certified(self) -> bool:
        """Whether the integration is the one that proves its digits."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """What the estimates rest on."""

    @property
    @abstractmethod
    def log_integral(self) -> Estimate:
        """The log of ∫ prior × likelihood, in which an improper flat prior has the height 1."""

    @property
    @abstractmethod
    def log_evidence(self) -> Estimate:
        """It is undefined if a prior is improper."""

    @abstractmethod
    def mean(self, name: str) -> Estimate:
        """Of a parameter, an element such as `a[3]`, or a derived quantity."""

    @abstractmethod
    def sd(self, name: str) -> Estimate:
        """It is infinite if the mean is, and undefined if the mean is."""

    @abstractmethod
    def covariance_of(self, first: str, second: str) -> Estimate:
        """Given only between parameters that have sds."""

    @abstractmethod
    def quantile(self, name: str, q: object) -> Estimate:
        """The least value at or below which the probability is at least q."""

    @abstractmethod
    def cdf(self, name: str, points: Any) -> tuple[Array, Array]:
        """P(parameter ≤ x) for each x as a double, and the errors."""

    @abstractmethod
    def mean_of(self, expression: str, where: str | None = None) -> Estimate:
        """E[expression], or E[expression·1(where)] given an inequality."""

    @abstractmethod
    def probability(self, inequality: str) -> Estimate:
        """Inequalities chain, and join with `and`, `or` and `not`."""

    @abstractmethod
    def expect(self, function: Callable[[Mapping[str, Array]], Any]) -> Estimate:
        """An estimate of the mean of a smooth function of the parameters, given as NumPy arrays."""

    @abstractmethod
    def mean_log_likelihood(self) -> Estimate:
        """The posterior mean of the log likelihood, with every constant."""

    @abstractmethod
    def modes(self) -> list[dict[str, Estimate]]:
        """The points of highest density: several if no digit tells their heights apart."""

    @abstractmethod
    def maximum_likelihood(self) -> tuple[dict[str, Estimate], Estimate]:
        """Where in the priors' support the likelihood is greatest, and its log there."""

    @abstractmethod
    def draws(self, count: int, seed: int | None = None) -> dict[str, Array]:
        """Independent draws of every name."""

    def most_draws(self, width: int) -> int:
        """How many draws take a few seconds, if `width` numbers are computed from each."""
        return int(np.clip(3e7 / width, 2_000, 400_000))

    def variables(self, count: int, random: np.random.Generator) -> Array:
        """Draws as points of the model's `joint`, a row each, in `BATCHES` independent runs."""
        raise NotImplementedError

    def tail_index(self, name: str) -> float | None:
        """If it is known: the power below which absolute moments exist."""
        return None

    def rough_quantiles(self, name: str, levels: Sequence[float]) -> list[float]:
        """Points near the quantiles, with no errors; NaN where there is none."""
        return [self.quantile(name, level).value for level in levels]

    def cdfs(self, names: Sequence[str], points: Array) -> tuple[Array, Array]:
        """`cdf` of all the elements of one vector, with a row of points for each."""
        below, errors = zip(*map(self.cdf, names, points), strict=True)
        return np.array(below), np.array(errors)

    def correlations(self, pairs: Sequence[tuple[str, str]]) -> list[Estimate]:
        """The correlation of each pair of distinct names."""
        return [
            derived(lambda c, x, y: c / x / y, self.covariance_of(a, b), self.sd(a), self.sd(b))
            for a, b in pairs
        ]

    def bic(self) -> Estimate:
        """p·log n − 2·(greatest log likelihood), for the p parameters that the likelihood uses."""
        model = self._written
        if model.joint.has_latent_groups:
            reason = "BIC has no agreed count of a multilevel model's parameters"
            return Estimate("undefined", reason=reason)
        point, best = self.maximum_likelihood()
        free = sum(value.exists for value in point.values())
        return derived(lambda height: free * arb(model.rows).log() - 2 * height, best)

    def log_likelihood_at_means(self) -> Estimate:
        """At the posterior mean of the parameters as they are written."""
        model, names = self._written, self.names
        if not model.is_small:
            joint = model.joint
            if any(p.states is not None or p not in joint.quantities for p in joint.parameters):
                reason = "DIC is not defined with a discrete parameter or a simplex"
                return Estimate("undefined", reason=reason)
            names = tuple(name for parameter in joint.parameters for name in parameter.names)
        means = {name: self.mean(name) for name in names}
        for name, mean in means.items():
            if not mean.exists:
                return lacking(mean, f"the posterior mean of {name} is {mean}")
        try:
            return model.log_likelihood(means, self.digits)
        except InvalidError:
            return Estimate("undefined", reason="the data are impossible at the posterior mean")

    @cached_property
    def criteria(self) -> Criteria:
        plugged = attempt(self.log_likelihood_at_means)
        is_needed = self.names and plugged.exists
        mean = attempt(self.mean_log_likelihood) if is_needed else plugged
        return Criteria(
            attempt(self.bic),
            derived(lambda at, over: 2 * at - 4 * over, plugged, mean),
            derived(lambda at, over: 2 * (at - over) if self.names else fmpq(), plugged, mean),
        )

    @property
    def _written(self) -> "Model":
        from bayesref.posterior.model import Model

        if not isinstance(self.model, Model):
            raise InvalidError("this needs a model that is written as lines, not a function")
        return self.model

    @property
    def parameters(self) -> dict[str, MarginalPosterior]:
        return {name: MarginalPosterior(self, name) for name in self.names}

    @spinner()
    def summary(self, means: Sequence[str] = (), probabilities: Sequence[str] = ()) -> "Summary":
        """What `bayesref posterior` reports, with these further means and probabilities."""
        from bayesref.posterior.summary import Summary

        return Summary(self, probability(self.mass, "mass"), means, probabilities)

    def to_json(self) -> dict[str, Any]:
        """The document of `bayesref posterior --json`."""
        return self.summary().to_json()

    def hdr(self, mass: object = "0.95") -> Hdr:
        raise InvalidError("a highest-density region is given for one or two parameters")

    @property
    def means(self) -> Array:
        return np.array([self.mean(name).value for name in self.names])

    @property
    def sds(self) -> Array:
        return np.array([self.sd(name).value for name in self.names])

    @property
    def covariance(self) -> Array:
        return np.array([[estimate.value for estimate in row] for row in self.covariances()])

    def covariances(self) -> list[list[Estimate]]:
        return [[self.covariance_of(a, b) for b in self.names] for a in self.names]

    def eti(self, name: str, mass: object = "0.95") -> tuple[Estimate, Estimate]:
        tail = (1 - probability(mass, "mass")) / 2
        return self.quantile(name, tail), self.quantile(name, 1 - tail)

    def mode(self) -> dict[str, Estimate]:
        """The least of `modes`. A pole is a mode."""
        return self.modes()[0]

    def row(self, name: str, mass: object = "0.95") -> dict[str, Estimate]:
        """A parameter's mean and sd, and the lower and upper ends of its equal-tailed interval."""
        lower, upper = self.eti(name, mass)
        return {"mean": self.mean(name), "sd": self.sd(name), "lower": lower, "upper": upper}

    def _table_row(self, name: str, mass: object) -> dict[str, Estimate]:
        return self.row(name, mass)

    def _table(self, mass: object, remarks: Sequence[str] = ()) -> Findings:
        rows = {name: self._table_row(name, mass) for name in self.names}
        return Findings("posterior", "parameter", rows, self.digits, tuple(remarks))

    @spinner()
    def to_frame(self, mass: object = None) -> "pd.DataFrame":
        """Each parameter's `row` in doubles, with a column of errors for each column of values."""
        return self._table(self.mass if mass is None else mass).to_frame(errors=True)

    def _repr_html_(self) -> str:
        percent = 100 * float(probability(self.mass, "mass"))
        about = f"lower and upper are the ends of the {percent:.10g}% equal-tailed interval."
        return self._table(self.mass, [about, *self.notes])._repr_html_()

    def __repr__(self) -> str:
        rows = (
            f"  {n!r}: {self.mean(n).text(6)} ± {self.sd(n).text(6)}"
            for n in self.names[:_MOST_SHOWN]
        )
        more = [f"  and {len(self.names) - _MOST_SHOWN:,} more"] * (len(self.names) > _MOST_SHOWN)
        return "\n".join(["Posterior (mean ± sd)", *rows, *more])
