"""What draws are compared with: each parameter's distribution as a table, and correlations."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

Floats = NDArray[np.float64]
Integers = NDArray[np.intp]

NORMAL_IQR = 1.3489795003921634
# Normal scores are clipped to this.
_LARGEST_SCORE = 3.5
# Lower, since a sound chain may go a whole run without a long excursion into a heavy tail.
_LARGEST_SCORE_OF_HEAVY_TAILS = 1.3
_DRAWS_PER_FINE_CELL = 200
_FEWEST_FINE_CELLS, _MOST_FINE_CELLS = 50, 400
# A distribution with fewer cuts has so few values that each is a cell already.
_FEWEST_CUTS_TO_REFINE = 30


@dataclass(frozen=True, eq=False)
class Marginal:
    """A distribution, divided at points called `cuts` into cells of known probability.

    `below` is P(X ≤ cut) and `above` is P(X > cut), each within `error`; both are kept because
    either may be tiny. An end of the support is a cut with nothing beyond it. `mean` and `sd` are
    NaN where they do not exist, and `moment_error` bounds their error, in sds.
    """

    description: str
    cuts: Floats
    below: Floats
    above: Floats
    error: Floats
    mean: float = math.nan
    sd: float = math.nan
    moment_error: float = 0.0
    discrete: bool = False
    # Moments exist below this power. Unless it is given, it is read from the table.
    known_tail_index: float | None = None
    # The same distribution in narrower cells, where there are enough draws to fill them.
    fine: "Marginal | None" = None
    # For an angle: the start of the interval that is tabulated, and the period.
    wrapping: tuple[float, float] | None = None

    @cached_property
    def tail(self) -> Floats:
        """The probability on each cut's less likely side."""
        return np.minimum(self.below, self.above)

    @cached_property
    def masses(self) -> Floats:
        """The probability of each cell; there is one more cell than there are cuts."""
        from_below = np.diff(self.below, prepend=0.0, append=1.0)
        from_above = -np.diff(self.above, prepend=1.0, append=0.0)
        return np.maximum(np.where(np.append(self.below, 1) <= 0.5, from_below, from_above), 0)

    @cached_property
    def normal_cuts(self) -> Floats:
        """The cuts on the scale that makes this distribution a standard normal."""
        return np.copysign(special.ndtri(self.tail), self.below - self.above)

    @cached_property
    def scores(self) -> Floats:
        """A bounded normal score for each cell, with a mean of exactly 0 and an sd of 1.

        All are zero if one cell has practically all the probability.
        """
        middles = np.cumsum(self.masses) - self.masses / 2
        largest = _LARGEST_SCORE if self.has_light_tails else _LARGEST_SCORE_OF_HEAVY_TAILS
        scores = special.ndtri(middles.clip(0, 1)).clip(-largest, largest)
        scores -= self.masses @ scores
        sd = math.sqrt(self.masses @ scores**2)
        return np.asarray(scores / sd) if sd > 1e-6 else np.zeros_like(scores)

    @cached_property
    def kurtosis(self) -> float:
        """A rough fourth standardised moment, from the middles of the cells."""
        with np.errstate(over="ignore"):
            lower = (np.append(self.cuts[0], self.cuts) + self.discrete - self.mean) / self.sd
            upper = (np.append(self.cuts, self.cuts[-1]) - self.mean) / self.sd
        # In a tail, a cell's probability crowds towards its inner edge.
        inner = np.minimum(np.abs(lower), np.abs(upper))
        middles = np.minimum(np.abs(lower + upper) / 2, 1.2 * inner + 0.5)
        # Farther out, an integrated probability may be mostly its own error.
        trusted = self.cuts[self.tail >= self.error.max() * 10]
        farthest = 2 * np.abs(trusted - self.mean).max(initial=0) / self.sd + 1
        return float(self.masses @ middles.clip(max=min(farthest, 1e50)) ** 4)

    @cached_property
    def scale(self) -> float:
        """The sd, or for lack of one that of a normal with the same quartiles."""
        if self.sd >= 0:
            return self.sd
        return (self.quantile(0.75) - self.quantile(0.25)) / NORMAL_IQR

    def only(self, kept: NDArray[np.bool_]) -> "Marginal":
        """The same distribution, with these cuts alone."""
        columns = {name: getattr(self, name)[kept] for name in ("cuts", "below", "above", "error")}
        return replace(self, known_tail_index=self._tail_index if self.sd > 0 else 0.0, **columns)

    def quantile(self, level: float) -> float:
        """A quantile read from the table: good for describing, not for testing."""
        if self.discrete:
            return float(self.cuts[np.searchsorted(self.below[:-1], level)])
        return float(np.interp(level, self.below, self.cuts))

    def finer_cuts(self, draws: int) -> Floats:
        """Cuts for cells of about equal probability, or none if there are too few draws."""
        cells = int(min(draws / _DRAWS_PER_FINE_CELL, math.sqrt(draws), _MOST_FINE_CELLS))
        inside = self.tail > 0
        if cells < _FEWEST_FINE_CELLS or inside.sum() < _FEWEST_CUTS_TO_REFINE:
            return np.empty(0)
        scores = special.ndtri(np.arange(1, cells) / cells)
        cuts = np.interp(scores, self.normal_cuts[inside], self.cuts[inside])
        return np.unique(np.floor(cuts) if self.discrete else cuts)

    def supports_moment(self, power: int, effective_size: float) -> bool:
        """Whether an average of X**power at this effective size is close enough to normal.

        Its third moment must exist, and a one-in-a-million draw must not move the average by more
        than a standard error.
        """
        if not (self.sd > 0 and self._tail_index > 3 * power + 0.5):
            return False
        spread = 1.0 if power == 1 else math.sqrt(max(self.kurtosis - 1, 0))
        return bool(self.tail_distance(1e-6) ** power <= spread * math.sqrt(effective_size))

    @property
    def has_light_tails(self) -> bool:
        """Whether products of two draws have a third moment, as a test of correlation needs."""
        return self.sd > 0 and self._tail_index > 6.5

    def tail_distance(self, level: float) -> float:
        """How many sds from the mean the farther tail of probability `level` begins."""
        lower = self.cuts[self.below <= 1.5 * level].max(initial=self.cuts[0])
        upper = self.cuts[self.above <= 1.5 * level].min(initial=self.cuts[-1])
        return float(max(self.mean - lower, upper - self.mean)) / self.sd

    @cached_property
    def _tail_index(self) -> float:
        """The exponent of the heavier tail, taken as a power law: moments exist below it."""
        if self.known_tail_index is not None:
            return self.known_tail_index
        trusted = self.tail[(self.tail > 10 * self.error) | (self.tail == 0)]
        outer = max(1e-9, float(trusted.min(initial=1.0)))
        if outer > 1e-3:
            return 0.0
        near, far = self.tail_distance(100 * outer), self.tail_distance(outer)
        return math.log(100) / math.log(far / near) if far > near > 0 else math.inf


@dataclass(frozen=True)
class Correlation:
    """The correlation of two parameters, or of scores of them, known to within `error`.

    `degrees` names the scores: 0 is the parameter itself, 1 its rank and 2 its rank's squared
    distance from the middle. `variance` is that of the influence function, if it is known.
    """

    first: str
    second: str
    value: float
    error: float = 0.0
    degrees: tuple[int, int] = (0, 0)
    variance: float = 0.0


@dataclass(frozen=True)
class Reference:
    """All that is known of the distribution that a sampler should be drawing from."""

    marginals: dict[str, Marginal]
    correlations: tuple[Correlation, ...] = ()
    notes: tuple[str, ...] = ()
    # What a sampler with a well-known mistake would draw from, each with a clause that names it.
    rivals: Callable[[], Iterable[tuple[str, "Reference"]]] = tuple
    # Given the samples: why some are impossible together, as shares that do not add up to 1 are.
    outside: Callable[[Any], Mapping[str, str]] | None = None
