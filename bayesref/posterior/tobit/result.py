"""What is known of a Tobit posterior, however it was found."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesref.posterior.figures import Figure, each_figure
from bayesref.posterior.tobit.figures import (
    DIVERGENT,
    MAX_DIGITS,
    TOO_HEAVY,
    UNDECIDED,
    Scaled,
    estimated,
    held_digits,
)
from bayesref.posterior.tobit.marginals import Marginal, checked_level
from bayesref.posterior.tobit.model import VARIANCE, Floats, TobitModel

if TYPE_CHECKING:
    import pandas as pd

# The error of a figure from a Gibbs run is this many Monte Carlo standard errors.
STANDARD_ERRORS = 4
USUAL_DIGITS = 6


@dataclass(frozen=True)
class Moments:
    """Means and covariance with their errors, in the order of the model's names.

    NaN marks a moment that does not exist. `widths` are the sds, or stand-ins where there are none.
    """

    means: Floats
    mean_errors: Floats
    covariance: Floats
    covariance_errors: Floats
    widths: Floats

    def mean(self, j: int) -> Figure:
        if math.isnan(self.means[j]):
            # Only σ², which comes last, has one tail alone.
            return DIVERGENT if j == len(self.means) - 1 else TOO_HEAVY
        return estimated(self.means[j], self.mean_errors[j])

    def scale(self, j: int) -> float:
        """Where the digits of a small mean or quantile are counted from. σ² is never near 0."""
        return 0.0 if j == len(self.means) - 1 else float(self.widths[j])

    def scaled(self) -> list[Scaled]:
        """Every mean and sd."""
        order = range(len(self.means))
        return [pair for j in order for pair in ((self.mean(j), self.scale(j)), (self.sd(j), 0.0))]

    def sd(self, j: int) -> Figure:
        variance = self.covariance_of(j, j)
        if not variance.exists:
            return variance
        if not variance.error < variance.value:
            return UNDECIDED
        sd = math.sqrt(variance.value)
        return estimated(sd, variance.error / (sd + math.sqrt(variance.value - variance.error)))

    def covariance_of(self, i: int, j: int) -> Figure:
        """Given only between parameters that have variances."""
        if math.isnan(self.covariance[i, j]):
            return DIVERGENT if i == j and self.mean(i) is not TOO_HEAVY else TOO_HEAVY
        return estimated(self.covariance[i, j], self.covariance_errors[i, j])


@dataclass(frozen=True)
class Parameter:
    """One row of the regression table. `mode` is this parameter's part of the joint mode."""

    mean: Figure
    sd: Figure
    eti: tuple[Figure, Figure]
    quantiles: dict[str, Figure]
    mode: Figure
    marginal: Marginal


@dataclass(frozen=True)
class Levels:
    """The mass of the intervals, and each further quantile's level by the text that gave it."""

    mass: float
    quantiles: dict[str, float]

    @classmethod
    def checked(cls, mass: object, quantiles: Iterable[object]) -> "Levels":
        levels = {str(q): checked_level(q, "a quantile's level") for q in quantiles}
        return cls(checked_level(mass, "mass"), levels)

    def scaled(self, marginal: Marginal, scale: float) -> list[Scaled]:
        """The interval's ends, and the quantiles."""
        figures = (*marginal.interval(self.mass), *map(marginal.quantile, self.quantiles.values()))
        return [(figure, scale) for figure in figures]

    def row(self, moments: Moments, j: int, marginal: Marginal, mode: Figure) -> Parameter:
        """The row of the parameter in place `j`."""
        quantiles = {text: marginal.quantile(level) for text, level in self.quantiles.items()}
        interval = marginal.interval(self.mass)
        return Parameter(moments.mean(j), moments.sd(j), interval, quantiles, mode, marginal)


@dataclass(frozen=True)
class Criteria:
    """BIC, and DIC with the effective number of parameters."""

    bic: Figure
    dic: Figure
    effective_parameters: Figure


@dataclass(frozen=True)
class GibbsRun:
    """The size and seed of the run behind a Monte Carlo result."""

    chains: int
    draws: int
    warmup: int
    seed: int


@dataclass(frozen=True, repr=False)
class TobitPosterior:
    """The regression table, covariance and evidence of a Tobit model, with error estimates."""

    model: TobitModel
    mass: float
    parameters: dict[str, Parameter]
    moments: Moments
    log_evidence: Figure
    criteria: Criteria
    digits_asked: int | None = None
    # None for deterministic integration.
    gibbs: GibbsRun | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return self.model.names

    @property
    def means(self) -> Floats:
        return np.array([parameter.mean.value for parameter in self.parameters.values()])

    @property
    def sds(self) -> Floats:
        return np.array([parameter.sd.value for parameter in self.parameters.values()])

    @property
    def covariance(self) -> Floats:
        return np.array([[figure.value for figure in row] for row in self._covariance_figures()])

    def _covariance_figures(self) -> list[list[Figure]]:
        order = range(len(self.names))
        return [[self.moments.covariance_of(i, j) for j in order] for i in order]

    def _scaled(self) -> list[Scaled]:
        pairs = self.moments.scaled() + ([] if self.gibbs else [(self.log_evidence, 1.0)])
        for j, row in enumerate(self.parameters.values()):
            pairs += [(each, self.moments.scale(j)) for each in (*row.eti, *row.quantiles.values())]
        return pairs

    @property
    def digits(self) -> int:
        """The digits that hold in every mean, sd, interval and quantile, and in the evidence."""
        return min(self.digits_asked or MAX_DIGITS, *starmap(held_digits, self._scaled()))

    @property
    def is_complete(self) -> bool:
        """Whether none of those is undecided."""
        return not any(figure.undecided for figure, _ in self._scaled())

    @property
    def notes(self) -> list[str]:
        """Why some figures are not numbers, and anything else that a reader must know."""
        model, notes = self.model, []
        if not model.observed:
            notes.append(
                "Every row is censored, so the data only bound Xβ from above: the sizes of these"
                " figures come from the prior."
            )
        if model.collinear:
            notes.append(
                "The predictors are collinear, so only the prior tells some of them apart."
            )
        if not model.moment_exists(VARIANCE, 2):
            notes.append(
                f"Moments of σ exist only below the power {model.tail_index:g}, so some means"
                " or sds are inf or undefined. The intervals hold all the same."
            )
        if not model.proper:
            notes.append("The prior is improper, so there is no evidence.")
        elif self.gibbs:
            notes.append("A Gibbs run gives no evidence.")
        if not (self.criteria.bic.exists or self.criteria.bic.undecided):
            notes.append("The likelihood has no maximum in σ², so there is no BIC.")
        return notes

    def shown(self, figure: Figure) -> Figure:
        """A figure as it is printed: from a Gibbs run, down to its standard error's first digit."""
        if not (self.gibbs and figure.exists):
            return figure
        return estimated(figure.value, figure.error / STANDARD_ERRORS / 20)

    def standard_error(self, figure: Figure) -> str:
        """The Monte Carlo standard error of a figure from a Gibbs run; otherwise nothing."""
        return f"{figure.error / STANDARD_ERRORS:.2g}" if self.gibbs and figure.exists else ""

    def table(self) -> dict[str, dict[str, str]]:
        """The regression table as text, by parameter and heading, with only digits that hold."""
        digits, tail = self.digits_asked or USUAL_DIGITS, 50 * (1 - self.mass)
        rows = {}
        for name, p in self.parameters.items():
            figures = {"mean": p.mean, "sd": p.sd}
            figures |= {f"{tail:.10g}%": p.eti[0], f"{100 - tail:.10g}%": p.eti[1]}
            figures |= {f"quantile {level}": figure for level, figure in p.quantiles.items()}
            rows[name] = {key: self.shown(figure).text(digits) for key, figure in figures.items()}
            if self.gibbs:
                rows[name]["MCSE of mean"] = self.standard_error(p.mean)
            else:
                rows[name]["mode"] = p.mode.text(digits)
        return rows

    def _figures(self, averaged: Callable[[Figure], Figure]) -> dict[str, Any]:
        """Every figure, with `averaged` applied to those that come from an integral or a run."""
        rows = {
            name: {
                **each_figure({"mean": p.mean, "sd": p.sd, "eti": list(p.eti)}, averaged),
                **each_figure({"quantiles": p.quantiles} if p.quantiles else {}, averaged),
                "mode": p.mode,
            }
            for name, p in self.parameters.items()
        }
        return {
            "log_evidence": self.log_evidence,
            "parameters": rows,
            "covariance": each_figure(self._covariance_figures(), averaged),
            "bic": self.criteria.bic,
            "dic": averaged(self.criteria.dic),
            "effective_parameters": averaged(self.criteria.effective_parameters),
        }

    def to_json(self) -> dict[str, Any]:
        """The document of `posterior --json`. Each figure is text, with its error beside it."""
        digits = self.digits_asked or MAX_DIGITS
        run = {**vars(self.gibbs), "standard_errors": STANDARD_ERRORS} if self.gibbs else None
        return {
            "version": 1,
            "model": "tobit",
            "coefficient_prior": self.model.coefficient_prior,
            "rows": len(self.model.response),
            "censored": int(self.model.censored.sum()),
            "method": "gibbs" if run else "integration",
            **({"monte_carlo": run} if run else {}),
            "certified": False,
            "digits": self.digits,
            "mass": self.mass,
            "names": list(self.names),
            **each_figure(self._figures(self.shown), lambda figure: figure.text(digits)),
            "errors": each_figure(self._figures(lambda f: f), lambda figure: f"{figure.error:.1e}"),
            "notes": self.notes,
        }

    def to_frame(self) -> "pd.DataFrame":
        """The regression table in doubles, with a column of errors for each column of values."""
        import pandas as pd

        rows = {}
        for name, p in self.parameters.items():
            row = {"mean": p.mean, "sd": p.sd, "lower": p.eti[0], "upper": p.eti[1], "mode": p.mode}
            row |= {f"quantile_{level}": figure for level, figure in p.quantiles.items()}
            rows[name] = {key: figure.value for key, figure in row.items()}
            rows[name] |= {f"{key}_error": figure.error for key, figure in row.items()}
        return pd.DataFrame.from_dict(rows, orient="index")

    def __repr__(self) -> str:
        method = "a Gibbs run" if self.gibbs else "integration"
        rows = (
            f"  {name!r}: {p.mean.text(6)} ± {p.sd.text(6)}" for name, p in self.parameters.items()
        )
        return "\n".join([f"Tobit posterior by {method} (mean ± sd)", *rows])

    def _repr_html_(self) -> str:
        import pandas as pd

        table = pd.DataFrame.from_dict(self.table(), orient="index").to_html()
        return table + "".join(f"<p>{note}</p>" for note in self.notes)
