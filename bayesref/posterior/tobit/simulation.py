"""The regression table from a long Gibbs run, for models that integration cannot reach.

Chains are independent, so the spread of an estimate between them gives its Monte Carlo error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesref.errors import UndecidedError, quoted
from bayesref.posterior.estimates import UNSETTLED, Estimate, estimated
from bayesref.posterior.multilevel.censored.approximation import GaussianApproximation
from bayesref.posterior.multilevel.censored.marginals import ParameterMarginal
from bayesref.posterior.multilevel.censored.moments import Moments
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.posterior.tobit.metropolis import MetropolisWithinGibbs
from bayesref.posterior.tobit.model import TobitModel
from bayesref.posterior.tobit.sampler import GibbsSampler

USUAL_DRAWS = 8000
# In the stated error of an average over a run.
STANDARD_ERRORS = 4
# Each chain must be worth this many independent draws, or its start may still show.
_EFFECTIVE_DRAWS = 40
_SHORTEST_RUN = 800


@dataclass(frozen=True)
class GibbsRun:
    """The size and seed of the run behind a Monte Carlo result."""

    chains: int
    draws: int
    warmup: int
    seed: int

    @classmethod
    def of(cls, draws: int = USUAL_DRAWS, seed: int = 0, chains: int = 128) -> "GibbsRun":
        return cls(chains, draws, draws // 4, seed)


class Simulation:
    """A `Method` whose results are averages over a run."""

    def __init__(self, model: TobitModel, run: GibbsRun) -> None:
        self.approximation, chains = _mixed_chains(model, run)
        self.moments = _moments(model, chains)
        self.log_integral = Estimate("undecided", reason="a Gibbs run gives no evidence")
        self._means = np.column_stack([values.mean(1) for values in chains.values()])
        self._mean_log_likelihood = _mean_log_likelihood(model, chains)
        self._marginals = list(map(_DrawnMarginal, chains.values()))

    def marginal(self, j: int, levels: Sequence[float] = ()) -> ParameterMarginal:
        return self._marginals[j]

    def mean_log_likelihood(self) -> Estimate:
        return self._mean_log_likelihood

    def error_along(self, direction: Floats) -> float:
        return float(_pooled(self._means @ direction)[1])


def mixed_draws(model: TobitModel, draws: int, chains: int, seed: int) -> dict[str, Floats]:
    """Like `gibbs`, but from a run that is long enough to show that it has mixed, or undecided."""
    length = max(draws, _SHORTEST_RUN)
    try:
        found = _mixed_chains(model, GibbsRun.of(length, seed, chains))[1]
    except UndecidedError:
        length = max(draws, 10 * _SHORTEST_RUN)
        found = _mixed_chains(model, GibbsRun.of(length, seed, chains))[1]
    return {name: values[:, :: length // draws][:, :draws] for name, values in found.items()}


def _pooled(by_chain: Floats) -> tuple[Floats, Floats]:
    """The mean over the first axis, and its error."""
    error = STANDARD_ERRORS * by_chain.std(0, ddof=1) / math.sqrt(len(by_chain))
    return np.asarray(by_chain.mean(0)), np.asarray(error)


def _effective_draws(values: Floats) -> float:
    """What one chain is worth in independent draws, judged at the median."""
    below = values <= np.median(values)
    return 0.25 / max(float(below.mean(1).var(ddof=1)), 0.25 / values.shape[1])


def _mixed_chains(
    model: TobitModel, run: GibbsRun
) -> tuple[GaussianApproximation, dict[str, Floats]]:
    """By Gibbs alone if that mixes, since Metropolis steps take several times as long."""
    for kind in (GibbsSampler, MetropolisWithinGibbs):
        sampler = kind(model, run.seed)
        chains = sampler.run(run.draws, run.chains, run.warmup)
        effective, name = min((_effective_draws(values), name) for name, values in chains.items())
        if effective >= _EFFECTIVE_DRAWS:
            return sampler.approximation, chains
        chains.clear()  # Or the next run would double the memory.
    needed = 2 * run.draws * _EFFECTIVE_DRAWS / effective
    raise UndecidedError(
        f"the Gibbs chains have not mixed in {quoted(name)}; they need at least"
        f" {float(f'{needed:.1g}'):,.0f} draws each, or a larger B0"
    )


def _moments(model: TobitModel, chains: dict[str, Floats]) -> Moments:
    exists = model.regression.has_moments
    means, mean_errors = _pooled(np.column_stack([values.mean(1) for values in chains.values()]))
    centred = (np.column_stack(chain) - means for chain in zip(*chains.values(), strict=True))
    covariance, errors = _pooled(np.array([chain.T @ chain / len(chain) for chain in centred]))
    # An average has a trustworthy standard error only if its terms have a third moment.
    mean_errors[~exists(3)], errors[~np.outer(exists(6), exists(6))] = np.inf, np.inf
    means[~exists(1)], covariance[~np.outer(exists(2), exists(2))] = np.nan, np.nan
    quartiles = np.array([np.quantile(values[:, ::8], [0.25, 0.75]) for values in chains.values()])
    widths = np.where(exists(6), np.sqrt(np.diag(covariance)), np.diff(quartiles)[:, 0])
    return Moments(means, mean_errors, covariance, errors, widths)


def _mean_log_likelihood(model: TobitModel, chains: dict[str, Floats]) -> Estimate:
    by_chain = []
    for chain in zip(*chains.values(), strict=True):
        points = np.column_stack(chain)
        points = points[:: 1 + len(points) * len(model.response) // 500_000]
        by_chain.append(model.regression.log_likelihood(points[:, :-1], points[:, -1]).mean())
    value, error = _pooled(np.array(by_chain))
    return estimated(float(value), float(error))


class _DrawnMarginal(ParameterMarginal):
    def __init__(self, values: Floats) -> None:
        self._sorted = np.sort(values, axis=1)
        self._effective = len(values) * _effective_draws(values)

    def cdf(self, x: ArrayLike) -> tuple[Floats, Floats]:
        points = np.asarray(x, dtype=float)
        counts = np.array([np.searchsorted(chain, points, "right") for chain in self._sorted])
        values, errors = _pooled(counts / self._sorted.shape[1])
        # A tail that no draw reached may still hold a few effective draws' worth.
        return values, errors + 10 / self._effective

    def near(self, level: float) -> float:
        return float(np.quantile(self._sorted, level))

    def quantile(self, level: float) -> Estimate:
        value = self.near(level)
        error = float(self.cdf(value)[1])
        if not error < min(level, 1 - level) / 2:
            return UNSETTLED
        bracket = np.quantile(self._sorted, [level - error, level + error])
        return estimated(value, np.abs(bracket - value).max())
