"""Tests of the whole distribution: the share of draws below each cut, and between neighbours.

Each share is binomial once the draws are counted at their effective number, so tails need no
normal approximation. Beyond the tails only Markov's inequality is used, which holds whatever the
dependence: for a region of probability p, P(its share of the draws ≥ s) ≤ p/s.
"""

import copy
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from scipy import special

from bayesref.draws.comparisons import SHARES, Aspect, Comparison, Settings
from bayesref.draws.marginal import Floats, Integers, Marginal
from bayesref.draws.mixing import Ranking
from bayesref.draws.montecarlo import (
    INDEPENDENT,
    Dependence,
    block_sizes,
    dependence_of_blocks,
    upper_tail,
)
from bayesref.draws.weights import EXTRA_DRAWS, Weights

# A cut is tested as a quantile if its tail has at least the first probability, as a tail if it has
# the second, and otherwise for outliers.
_BODY = 0.02
_TAIL = 5e-5
# A chain visits a tail in bursts, and the longest bursts are the ones that a run has not seen.
# So a clear excess in the autocorrelation time is added again: twice for a tail of 0.05 or less,
# falling to a half for one of 0.3 or more.
_BURST_ALLOWANCE = (0.05, 0.3), (2.0, 0.5)
_NEARLY_INDEPENDENT = 1.3


@dataclass(frozen=True)
class Shares:
    """Regions' shares of the draws, beside their probabilities.

    Rounding leaves each share between `least` and `most`, and each probability is allowed to lie
    between `lowest` and `highest`.
    """

    observed: Floats
    least: Floats
    most: Floats
    expected: Floats
    lowest: Floats
    highest: Floats
    effective_size: Floats
    df: Floats

    def at_most(self, sizes: Floats) -> "Shares":
        """The same shares, with no effective size above `sizes`."""
        return replace(self, effective_size=np.minimum(self.effective_size, sizes))

    def p_values(self) -> Floats:
        """Two-sided, and uncorrected."""
        return 2 * np.minimum(self._excess(self.least), self._deficit(self.most))

    def limits(self, levels: Floats) -> tuple[Floats, Floats]:
        """The observed shares beyond which the p-values would fall below `levels`."""
        ends = []
        for p_value, end in ((self._deficit, 0.0), (self._excess, 1.0)):
            inside, outside = self.expected, np.full_like(self.expected, end)
            for _ in range(24):
                middle = (inside + outside) / 2
                rejected = 2 * p_value(middle) <= levels
                inside = np.where(rejected, inside, middle)
                outside = np.where(rejected, middle, outside)
            ends.append(outside)
        lower, upper = ends[0] + self.observed - self.most, ends[1] + self.observed - self.least
        return lower.clip(0, 1), upper.clip(0, 1)

    def _excess(self, share: Floats) -> Floats:
        return self._at_least(share, self.highest)

    def _deficit(self, share: Floats) -> Floats:
        return self._at_least(1 - share, 1 - self.lowest)

    def _at_least(self, share: Floats, probability: Floats) -> Floats:
        """P(Binomial(n, probability) ≥ n·share) at the effective size n, by the beta integral."""
        count = np.maximum(share * self.effective_size, 1e-300)
        tail = special.betainc(count, self.effective_size - count + 1, probability)
        # The effective size is an estimate, which turns a normal deviate into Student's.
        deviate = -np.asarray(special.ndtri(tail), dtype=float)
        return np.where(share > probability, upper_tail(deviate, self.df), 1.0)


@dataclass(frozen=True)
class Ecdf:
    """The draws' distribution function less the reference's, with the band that a pass keeps to."""

    cuts: Floats
    levels: Floats
    difference: Floats
    lower: Floats
    upper: Floats


class Frequencies:
    """One parameter's draws, counted in the cells of its reference."""

    def __init__(
        self,
        values: Floats,
        radius: Floats,
        weights: Weights,
        ranking: Ranking,
        marginal: Marginal,
        floor: Dependence,
        settings: Settings,
    ) -> None:
        self._marginal, self._settings, self._weights = marginal, settings, weights
        self.cells: Integers = np.searchsorted(marginal.cuts, ranking.distinct)[ranking.places]
        self._shares = weights.totals(self.cells, len(marginal.masses)) / len(values)
        self._upper = marginal.above < marginal.below
        raised, lowered = self._moved_shares(values, radius)
        # How far rounding and the reference's error may change the share below each cut.
        self.uncertainty: Floats = np.abs(self._beyond(lowered - raised)) + marginal.error
        if settings.max_bias:
            raised, lowered = self._moved_shares(values, radius + self._allowed_shift(values))
        at_cuts, in_cells = self._dependence(floor)
        of_cuts, of_cells = self._inflations()
        self._tails = self._tail_shares(raised, lowered, at_cuts, len(values) / of_cuts)
        self._intervals = self._interval_shares(raised, lowered, in_cells, len(values) / of_cells)
        self._families: dict[Aspect, NDArray[np.bool_]] = {
            "quantile": marginal.tail >= _BODY,
            "tail": (marginal.tail < _BODY) & (marginal.tail >= _TAIL),
        }

    def at_most(self, size: float) -> "Frequencies":
        """The same counts, of draws that are worth at most `size` independent ones."""
        independent = len(self.cells) / self._weights.inflation
        if size >= independent:
            return self
        at_cuts = independent / self._with_bursts(np.array(independent / size))
        edges = np.pad(at_cuts, 1, "edge")
        other = copy.copy(self)
        other._tails = self._tails.at_most(at_cuts)
        other._intervals = self._intervals.at_most(np.minimum(edges[:-1], edges[1:]))
        return other

    def comparisons(self) -> list[Comparison]:
        """The worst test of each family."""
        cuts, tails = self._marginal.cuts, self._tails
        beyond = np.where(self._upper, cuts, -np.inf), np.where(self._upper, np.inf, cuts)
        binomial = tails.p_values()
        markov = np.where(tails.least > 0, tails.highest / np.maximum(tails.least, 1e-300), 1.0)
        found = [
            *(self._worst(a, tails, binomial, on, beyond) for a, on in self._families.items()),
            *self.cell_comparisons("interval", _BODY / 2),
            self._worst("outlier", tails, markov, self._marginal.tail < _TAIL, beyond),
        ]
        return [comparison for comparison in found if comparison]

    def cell_comparisons(self, aspect: Aspect, least_mass: float = 1e-3) -> list[Comparison]:
        """The worst test of a cell's share, if any cell has the `least_mass`."""
        cuts, intervals = self._marginal.cuts, self._intervals
        between = np.append(-np.inf, cuts), np.append(cuts, np.inf)
        tested = self._marginal.masses >= least_mass
        worst = self._worst(aspect, intervals, intervals.p_values(), tested, between)
        return [worst] if worst else []

    def ecdf(self) -> Ecdf:
        """The curve behind the tests of quantiles and tails."""
        levels = np.zeros(len(self._upper))
        for aspect, members in self._families.items():
            tests = max(int(members.sum()), 1) * self._settings.parameters
            levels[members] = self._settings.alpha * SHARES[aspect] / tests
        sign, tested = np.where(self._upper, -1.0, 1.0), levels > 0
        shares = (self._tails.observed, *self._tails.limits(levels))
        difference, one, other = (((s - self._tails.expected) * sign)[tested] for s in shares)
        cuts, below = self._marginal.cuts[tested], self._marginal.below[tested]
        return Ecdf(cuts, below, difference, np.minimum(one, other), np.maximum(one, other))

    def _worst(
        self,
        aspect: Aspect,
        shares: Shares,
        p_values: Floats,
        members: NDArray[np.bool_],
        regions: tuple[Floats, Floats],
    ) -> Comparison | None:
        if not members.any():
            return None
        error = np.sqrt(shares.expected * (1 - shares.expected) / shares.effective_size)
        # Among p-values that underflow to zero, the most telling is the least probable region's.
        order = np.lexsort((shares.expected, p_values))
        at = order[members[order]][0]
        p_value = self._settings.corrected(float(p_values[at]), aspect, int(members.sum()))
        figures = (float(each[at]) for each in (shares.observed, shares.expected, error))
        observed, expected, standard_error = figures
        region = float(regions[0][at]), float(regions[1][at])
        return Comparison(aspect, "share", observed, expected, standard_error, p_value, region)

    def _allowed_shift(self, values: Floats) -> Floats:
        """How far each draw moves when the mean and the sd are both out by `max_bias`."""
        marginal = self._marginal
        distance = np.abs(np.where(np.isfinite(values), values - marginal.quantile(0.5), 0))
        return np.asarray(self._settings.max_bias * (2 * marginal.scale + distance))

    def _moved_shares(self, values: Floats, radius: Floats) -> tuple[Floats, Floats]:
        """Each cell's share with every draw at the top of its interval, and at the bottom."""
        cuts, found = self._marginal.cuts, []
        with np.errstate(over="ignore"):
            top, bottom = values + radius, values - radius
        for ends, crosses in (
            (top, top > np.append(cuts, np.inf)[self.cells]),
            (bottom, bottom <= np.append(-np.inf, cuts)[self.cells]),
        ):
            cells = self.cells.copy()
            cells[crosses] = np.searchsorted(cuts, ends[crosses])
            found.append(self._weights.totals(cells, len(self._shares)) / len(values))
        return found[0], found[1]

    def _beyond(self, by_cell: Floats) -> Floats:
        """The sum over the cells on each cut's less likely side, taken from the outside in."""
        return np.where(self._upper, by_cell[::-1].cumsum()[-2::-1], by_cell.cumsum()[:-1])

    def _squared_weights(self) -> Floats:
        """The mean of w²·1(cell) for each cell."""
        if self._weights.values is None:
            return self._shares
        return np.bincount(self.cells, self._weights.values**2, len(self._shares)) / len(self.cells)

    def _inflations(self) -> tuple[Floats, Floats]:
        """How many weighted draws are worth one for the share beyond each cut, and in each cell.

        For a region of probability p it is (1 − p)·E(w | inside) + p·E(w | outside), under the
        reference. Where draws are few, those means are pulled towards the largest weight.
        """
        marginal, weights, squares = self._marginal, self._weights, self._squared_weights()
        if weights.values is None:
            return np.ones_like(marginal.tail), np.ones_like(squares)
        largest = weights.values.max()
        extra = EXTRA_DRAWS * largest / len(self.cells)

        def inflation(share: Floats, square: Floats, probability: Floats) -> Floats:
            inside = (square + extra * largest) / (share + extra)
            outside = (weights.inflation - square + extra * largest) / (1 - share + extra)
            mixed = (1 - probability) * inside + probability * outside
            return np.asarray(np.maximum(mixed, weights.inflation))

        of_cuts = inflation(self._beyond(self._shares), self._beyond(squares), marginal.tail)
        return of_cuts, inflation(self._shares, squares, marginal.masses)

    def _with_bursts(self, time: Floats) -> Floats:
        allowance = np.interp(self._marginal.tail, *_BURST_ALLOWANCE)
        return np.asarray(time + allowance * (time - _NEARLY_INDEPENDENT).clip(min=0))

    def _dependence(self, floor: Dependence) -> tuple[Dependence, Dependence]:
        """That of each cut's indicator and each cell's. Negative autocorrelation is not counted."""
        if floor is INDEPENDENT:
            return floor, floor
        width, weights, sizes = len(self._shares), self._weights, block_sizes(len(self.cells))
        places = self.cells * len(sizes) + np.repeat(np.arange(len(sizes)), sizes)
        in_cells = weights.totals(places, width * len(sizes)).reshape(width, -1)
        # Row by row is several times as fast as NumPy's cumulative sum down the columns.
        sums = np.array([*accumulate(in_cells[:-1]), *in_cells])
        shares, squares = sums.sum(axis=1) / len(self.cells), self._squared_weights()
        squares = np.append(squares.cumsum()[:-1], squares)
        # The series are w·(indicator − share), and one that is constant has no variance.
        variances = (1 - shares) ** 2 * squares + shares**2 * (weights.inflation - squares)
        variances[np.minimum(shares, 1 - shares) < 1e-12] = 0
        sums -= np.outer(shares, in_cells.sum(axis=0))
        own = dependence_of_blocks(sums, sizes, variances).at_least(floor)
        # A rare event shows its dependence poorly, so a cut gets at least that of the inner ones.
        time, df = np.maximum(own.time[: width - 1], 1), own.df[: width - 1].copy()
        middle = int(np.sum(~self._upper))
        for outward in (np.arange(middle)[::-1], np.arange(middle, width - 1)):
            time[outward] = np.maximum.accumulate(time[outward])
        time = self._with_bursts(time)
        at_cuts = Dependence(time, df)
        edges = Dependence(np.pad(time, 1, "edge"), np.pad(df, 1, "edge"))
        return at_cuts, own[width - 1 :].at_least(edges[:-1]).at_least(edges[1:])

    def _allowed_levels(self) -> tuple[Floats, Floats]:
        """The least and the greatest probability that each cut's smaller side may have."""
        marginal, bias = self._marginal, self._settings.max_bias
        lowest = highest = marginal.tail
        if bias and marginal.discrete:
            # A count cannot move by a fraction of an sd, but its probabilities can.
            distance = np.abs(marginal.normal_cuts).clip(max=40)
            lowest = special.ndtr(-distance - bias * (1 + distance))
            highest = special.ndtr(-distance + bias * (1 + distance))
        # Weight that the run missed lowers one share by that much, and raises the others pro rata.
        unseen = self._weights.unseen
        highest = (highest + marginal.error) / max(1 - unseen, 1e-300)
        return (lowest - marginal.error - unseen).clip(0, 1), highest.clip(0, 1)

    def _tail_shares(
        self, raised: Floats, lowered: Floats, dependence: Dependence, sizes: Floats
    ) -> Shares:
        observed, one, other = (self._beyond(s).clip(0, 1) for s in (self._shares, raised, lowered))
        return Shares(
            observed,
            np.minimum(one, other),
            np.maximum(one, other),
            self._marginal.tail,
            *self._allowed_levels(),
            effective_size=sizes / dependence.time,
            df=dependence.df,
        )

    def _interval_shares(
        self, raised: Floats, lowered: Floats, dependence: Dependence, sizes: Floats
    ) -> Shares:
        masses = self._marginal.masses
        least, most = (np.append(0, shares.cumsum()) for shares in (raised, lowered))
        leeway = np.pad(self._tails.highest - self._tails.lowest, 1)
        leeway = leeway[:-1] + leeway[1:]
        return Shares(
            self._shares,
            (least[1:] - most[:-1]).clip(0, 1),
            (most[1:] - least[:-1]).clip(0, 1),
            masses,
            (masses - leeway).clip(0, 1),
            (masses + leeway).clip(0, 1),
            effective_size=sizes / dependence.time,
            df=dependence.df,
        )
