"""A Tobit model's posterior, by integration or from a Gibbs run, and its regression table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import Any, Final

import numpy as np

from bayesref.errors import UndecidedError
from bayesref.posterior.estimates import Estimate, each_estimate, estimated, held_digits
from bayesref.posterior.multilevel.censored.integration import FEWEST_DIGITS, Integration, Method
from bayesref.posterior.multilevel.censored.posterior import (
    EFFORT_WHEN_ASKED,
    CensoredPosterior,
    level_in_doubles,
)
from bayesref.posterior.multilevel.censored.regression import MOST_COEFFICIENTS, rank
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.result import BATCHES, MAX_DIGITS_IN_DOUBLES, USUAL_DIGITS, probability
from bayesref.posterior.summary import Summary
from bayesref.posterior.tobit import maxima
from bayesref.posterior.tobit.model import TobitModel
from bayesref.posterior.tobit.simulation import (
    STANDARD_ERRORS,
    USUAL_DRAWS,
    GibbsRun,
    Simulation,
    mixed_draws,
)
from bayesref.progress import spinner

_GIBBS: Final = "a long Gibbs run (--gibbs; simulate in Python) gives Monte Carlo estimates"


class TobitPosterior(CensoredPosterior):
    """It must hold the `digits`, if any are given. Otherwise it tries for `aim`."""

    model: TobitModel

    def __init__(
        self,
        model: TobitModel,
        digits: int | None = None,
        aim: int = USUAL_DIGITS,
        run: GibbsRun | None = None,
    ) -> None:
        if isinstance(digits, int) and digits > MAX_DIGITS_IN_DOUBLES:
            raise UndecidedError(
                "the Tobit posterior is integrated in doubles; ask for at most"
                f" {MAX_DIGITS_IN_DOUBLES} digits"
            )
        super().__init__(model, model.regression, aim if digits is None else digits)
        self.digits_asked, self.run = digits, run

    @cached_property
    def method(self) -> Method:
        if self.run:
            self.progress("a Gibbs run")
            return Simulation(self.model, self.run)
        if self.regression.size > MOST_COEFFICIENTS:
            raise UndecidedError(
                f"{self.regression.size} coefficients are past integration's limit of"
                f" {MOST_COEFFICIENTS - 1} predictors and a constant; {_GIBBS}"
            )
        self.progress("the evidence and the moments")
        least, effort = (
            (self.digits, EFFORT_WHEN_ASKED) if self.digits_asked else (FEWEST_DIGITS, 1)
        )
        return Integration(self.regression, self.digits, least, effort, _GIBBS)

    @property
    def notes(self) -> list[str]:
        data, notes = self.regression, []
        if not data.observed:
            notes.append(
                "Every row is censored, so the data only bound Xβ from above: the sizes of these"
                " values come from the prior."
            )
        if rank(data.design) < data.size:
            notes.append(
                "The predictors are collinear, so only the prior tells some of them apart."
            )
        if not data.has_moments(2).all():
            notes.append(
                f"Moments of σ exist only below the power {data.tail_index:g}, so some means"
                " or sds are inf or undefined. The intervals hold all the same."
            )
        if not self.model.proper:
            notes.append("The prior is improper, so there is no evidence.")
        elif self.run:
            notes.append("A Gibbs run gives no evidence.")
        if not (self.bic().exists or self.bic().undecided):
            notes.append("The likelihood has no maximum in σ², so there is no BIC.")
        return notes

    @cached_property
    def _mode(self) -> dict[str, Estimate]:
        found = maxima.joint_mode(self.model, self.method.approximation.rounding)
        return dict(zip(self.names, found, strict=True))

    def modes(self) -> list[dict[str, Estimate]]:
        return [self._mode]

    @cached_property
    def _bic(self) -> Estimate:
        return maxima.bic(self.regression)

    def bic(self) -> Estimate:
        return self._bic

    def most_draws(self, width: int) -> int:
        return 100_000

    def variables(self, count: int, random: np.random.Generator) -> Floats:
        """From Gibbs, which needs no integral. Each batch is a chain."""
        found = mixed_draws(self.model, count // BATCHES, BATCHES, int(random.integers(2**31)))
        return self.model.joint.unconstrain({n: x.reshape(-1, 1) for n, x in found.items()})

    def _table_row(self, name: str, mass: object) -> dict[str, Estimate]:
        return self.row(name, mass) | {"mode": self.mode()[name]}

    @spinner()
    def summary(self, means: Sequence[str] = (), probabilities: Sequence[str] = ()) -> Summary:
        """It is undecided if digits were asked for, and any estimate but a mode has fewer."""
        level_in_doubles(self.mass, "mass")
        for level in self.levels:
            level_in_doubles(level, "a quantile's level")
        found = _Table(self, probability(self.mass, "mass"), means, probabilities)
        if self.digits_asked and isinstance(self.method, Integration):
            self.method.require(found.digits, self.digits_asked)
        return found


@dataclass
class _Table(Summary):
    """The regression table, with the joint mode, BIC and DIC."""

    posterior: TobitPosterior

    def _row(self, name: str) -> dict[str, Any]:
        return self._interval(name) | {"mode": self.posterior.mode()[name]}

    def _joint_estimates(self) -> dict[str, Any]:
        return {"covariance": self.posterior.covariances(), **self.posterior.criteria._asdict()}

    @cached_property
    def _required(self) -> list[tuple[Estimate, float]]:
        """Each with the size from which its digits are counted."""
        moments = self.posterior.method.moments
        pairs = moments.with_units()
        pairs += [(self.estimates["log_evidence"], 1.0)] * (not self.posterior.run)
        for j, row in enumerate(self.estimates["parameters"].values()):
            pairs += [
                (x, moments.unit(j)) for x in (*row["eti"], *row.get("quantiles", {}).values())
            ]
        return pairs

    @property
    def _most_digits(self) -> int:
        return self.posterior.digits_asked or MAX_DIGITS_IN_DOUBLES

    @cached_property
    def digits(self) -> int:
        """Those that hold in every mean, sd, interval and quantile, and in the evidence."""
        return min(self._most_digits, *starmap(held_digits, self._required))

    @property
    def is_complete(self) -> bool:
        asked = [*self.estimates.get("means", {}).values()]
        asked += self.estimates.get("probabilities", {}).values()
        return not any(x.undecided for x in (*asked, *(x for x, _ in self._required)))

    @property
    def notes(self) -> list[str]:
        asked = {key: self.estimates.get(key, {}) for key in ("means", "probabilities")}
        return self.posterior.notes + self._reasons(asked)

    @property
    def title(self) -> str:
        model = self.posterior.model
        return (
            f"Tobit posterior: {model.rows:,} rows, {model.censored.sum():,} censored at 0,"
            f" {model.coefficient_prior} coefficient prior"
        )

    @property
    def remarks(self) -> list[str]:
        held = f"{self.digits} digits or more hold" if self.digits else "digits shown hold"
        method = (
            f"Deterministic integration: {held}, by an error estimate that is not a proof."
            " --json adds the covariance and each value's error."
        )
        if run := self.posterior.run:
            method = (
                f"Monte Carlo estimates from {run.chains} Gibbs chains of {run.draws:,} draws, seed"
                f" {run.seed}. The last digit of each is as uncertain as its standard error (MCSE)."
            )
        return [method, *self.notes]

    def _rounded(self, estimate: Estimate) -> Estimate:
        """An average over a Gibbs run is shown down to its standard error's first digit."""
        if not (self.posterior.run and estimate.exists):
            return estimate
        return estimated(estimate.value, estimate.error / STANDARD_ERRORS / 20)

    def _standard_error(self, estimate: Estimate) -> str:
        is_drawn = self.posterior.run and estimate.exists
        return f"{estimate.error / STANDARD_ERRORS:.2g}" if is_drawn else ""

    def text(self, estimate: Estimate) -> str:
        return self._rounded(estimate).text(self.posterior.digits)

    def table(self) -> dict[str, dict[str, str]]:
        rows = super().table()
        for name, row in rows.items() if self.posterior.run else ():
            del row["mode"]
            row["MCSE of mean"] = self._standard_error(self.posterior.mean(name))
        return rows

    def _joint_lines(self) -> Iterable[tuple[str, str]]:
        bic, *averages = self.posterior.criteria
        yield "BIC", bic.text(self.posterior.digits)
        for label, estimate in zip(("DIC", "effective parameters"), averages, strict=True):
            error = self._standard_error(estimate)
            yield label, self.text(estimate) + (error and f" ± {error}")

    def to_json(self) -> dict[str, Any]:
        """With every digit that holds."""
        model, run = self.posterior.model, self.posterior.run
        shown = each_estimate(self.estimates, self._rounded) | {"bic": self.estimates["bic"]}
        for name, mode in self.posterior.mode().items():
            shown["parameters"][name]["mode"] = mode
        return {
            **super().to_json(),
            "model": "tobit",
            "coefficient_prior": model.coefficient_prior,
            "censored": int(model.censored.sum()),
            "method": "gibbs" if run else "integration",
            **({"monte_carlo": {**vars(run), "standard_errors": STANDARD_ERRORS}} if run else {}),
            **each_estimate(shown, lambda estimate: estimate.text(self._most_digits)),
        }


def _computed(posterior: TobitPosterior, mass: object, levels: Iterable[object]) -> TobitPosterior:
    posterior.mass, posterior.levels = mass, list(map(str, levels))
    posterior.summary()
    return posterior


def integrate(
    model: TobitModel,
    digits: int | None = None,
    mass: object = "0.95",
    quantiles: Iterable[object] = (),
    *,
    aim: int = USUAL_DIGITS,
) -> TobitPosterior:
    """The posterior by deterministic integration, with equal-tailed intervals that hold `mass`.

    Without `digits` it tries for `aim` and gives those that hold. With it, fewer is an
    `UndecidedError`.
    """
    return _computed(TobitPosterior(model, digits, aim), mass, quantiles)


def simulate(
    model: TobitModel,
    draws: int = USUAL_DRAWS,
    seed: int = 0,
    mass: object = "0.95",
    quantiles: Iterable[object] = (),
) -> TobitPosterior:
    """The posterior from 128 chains of `draws` draws, with errors of 4 standard errors."""
    return _computed(TobitPosterior(model, run=GibbsRun.of(draws, seed)), mass, quantiles)
