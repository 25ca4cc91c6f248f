"""Importance weights, and how much weight a run may have missed.

A weighted average is Σwh / Σw. Its error comes mostly from the largest weights, and a run that
lacks the rare ones looks more precise than it is. Two allowances cover that. Every variance counts
a few more draws of the largest weight seen. Beyond that weight the tail is taken to be a
generalised Pareto, and the share of all weight that lies there (`unseen`) may be missing anywhere.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesref.draws.marginal import Floats, Integers

# Each variance counts this many extra draws that have the largest weight seen.
EXTRA_DRAWS = 3
_SHORTEST_TAIL = 20
_FEWEST_EXCESSES = 5


@dataclass(frozen=True, eq=False)
class Weights:
    """Positive weights that average 1, or None for equal ones.

    `pareto_k` is the shape of their tail: they have a variance if it is under 1/2, and a mean if it
    is under 1 (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
    """

    values: Floats | None = None
    pareto_k: float = 0.0
    unseen: float = 0.0
    pareto_k_error: float = 0.0

    @classmethod
    def of(cls, sizes: Floats, lost: float = 0.0) -> "Weights":
        """From positive weights on any scale. Rounding may have `lost` a share of their sum.

        The m weights above u are fitted by P(w > u + y) = (m/n)(1 + ky/σ)^(−1/k). What lies above
        the largest weight u + t is then E(w − u − t)₊ = P(w > u + t)·(σ + kt)/(1 − k).
        """
        values = sizes / sizes.max()
        values /= values.mean()
        draws, effective = len(values), len(values) / float(np.mean(values**2))
        if effective < _SHORTEST_TAIL:  # Too few draws to estimate the missing weight.
            lost = 1.0
        elif np.ptp(values) == 0 and not lost:
            return cls()
        count = min(int(max(min(3 * math.sqrt(draws), effective / 2), _SHORTEST_TAIL)), draws - 1)
        tail = np.sort(values)[-count - 1 :]
        excesses = (tail - tail[0])[tail > tail[0] * (1 + 1e-9)]
        if len(excesses) < _FEWEST_EXCESSES:
            return cls(values, 0.0, min(lost, 1.0))
        k, scale = _generalised_pareto(excesses)
        unseen, growth = 1.0, 1 + k * excesses[-1] / scale
        if k < 1:
            unseen = len(excesses) / draws * max(growth, 1e-300) ** (1 - 1 / k) * scale / (1 - k)
        return cls(values, k, min(float(unseen) + lost, 1.0), abs(1 + k) / len(excesses) ** 0.5)

    @cached_property
    def inflation(self) -> float:
        """How many weighted draws are worth one that is not, by Kish's formula."""
        return 1.0 if self.values is None else float(np.mean(self.values**2))

    def times(self, series: Floats) -> Floats:
        """Each term times its weight."""
        return series if self.values is None else series * self.values

    def mean(self, series: Floats) -> float:
        """The weighted average."""
        return float(self.times(series).mean())

    def sd(self, series: Floats) -> float:
        """The weighted standard deviation."""
        return math.sqrt(self.mean((series - self.mean(series)) ** 2))

    def quantile(self, series: Floats, level: float) -> float:
        """A quantile that is one of the draws, so that infinite ones do no harm."""
        if self.values is None:
            rank = max(math.ceil(level * len(series)) - 1, 0)
            return float(np.partition(series, rank)[rank])
        return float(np.quantile(series, level, method="inverted_cdf", weights=self.values))

    def totals(self, cells: Integers, count: int) -> Floats:
        """The weight in each of `count` cells, given each draw's cell."""
        return np.bincount(cells, self.values, count).astype(float)

    def only(self, rows: Integers | NDArray[np.bool_]) -> "Weights":
        """The weights of some of the draws."""
        return self if self.values is None else Weights.of(self.values[rows])


def _generalised_pareto(excesses: Floats) -> tuple[float, float]:
    """The shape k and scale σ of sorted, positive excesses, as Zhang and Stephens (2009) fit them.

    Given θ = k/σ the likeliest k is the mean of log(1 + θy). θ is averaged over a grid, by its
    profile likelihood.
    """
    count, points = len(excesses), 30 + math.isqrt(len(excesses))
    steps = np.sqrt(points / (np.arange(points) + 0.5)) - 1
    thetas = steps / (3 * excesses[count // 4]) - 1 / excesses[-1]
    shapes = np.log1p(np.outer(thetas, excesses)).mean(axis=1)
    theta = float(special.softmax(count * (np.log(thetas / shapes) - shapes)) @ thetas)
    k = float(np.log1p(theta * excesses).mean())
    return k, k / theta


EQUAL = Weights()
