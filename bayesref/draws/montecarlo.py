"""The Monte Carlo error of an average over correlated draws, and the error of that error.

The variance of an average is the series' spectrum at frequency zero. We estimate it by the mean
square of the first few cosine coefficients. While the spectrum is flat across them they are
independent normals, so a standardised average follows Student's t, with one degree of freedom for
each (Müller 2007). That holds far into the tails, where a normal approximation would raise several
times the stated rate of false alarms. Chains are laid end to end, so any disagreement between
them counts as slow variation.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft, special

from bayesref.draws.marginal import Floats, Integers

_MOST_BLOCKS = 1024
# A band is the first few coefficients. These are the widths that are tried, in steps of √2.
_BANDWIDTHS = np.unique(np.rint(2 ** np.arange(0, 10.1, 0.5)).clip(max=1023).astype(np.intp))
# Wider bands than this only serve to show a slope.
_WIDEST = 256
# This many effective draws for each coefficient keep an autoregression's spectrum flat to 2%.
_DRAWS_PER_COEFFICIENT = 6
# A narrow band may stand this far above a wide one before we call the spectrum sloped.
_SLOPED = special.chdtri(_BANDWIDTHS, 1e-4) / _BANDWIDTHS
# A slope shows only well after it has begun, so the band is narrowed by this many steps more.
_STEPS_BACK = 7
# But not below this step, or a slope seen by chance would leave the tests with no power at all.
_NARROWEST_FOR_A_SLOPE = int(np.searchsorted(_BANDWIDTHS, 8, side="right"))
# Even with no slope, the estimate is at least a narrower band's divided by this χ² quantile.
_NOISE = special.chdtri(_BANDWIDTHS, np.where(_BANDWIDTHS < 8, 0.02, 0.05)) / _BANDWIDTHS

# A drift over white noise has the spectrum 1 + height/(1 + (k/knee)²) at coefficient k. This grid
# of them is fitted. Only the slow ones are kept, since the bands already allow for the others.
_KNEES, _HEIGHTS = map(
    np.ravel, np.meshgrid(2 ** np.arange(2, 11.1, 0.5), 2 ** np.arange(-2, 10, 0.5))
)
_SLOW = _KNEES <= 128
# Before the draws are seen, a slow drift is as likely as none, and a high one less so than a low.
_DRIFT_PRIOR = 1 / _HEIGHTS.clip(min=1) / np.sum(1 / _HEIGHTS[_SLOW].clip(min=1))
# Drifts with less posterior probability are left out, to save work.
_NEGLIGIBLE = 1e-9
_RUNS = 120


@dataclass(frozen=True)
class Dependence:
    """An estimate of the integrated autocorrelation time, and its degrees of freedom.

    That `time` is how many draws are worth one independent draw.
    """

    time: Floats
    df: Floats

    def __getitem__(self, index: int | slice | Integers) -> "Dependence":
        return Dependence(np.asarray(self.time[index]), np.asarray(self.df[index]))

    def at_least(self, other: "Dependence") -> "Dependence":
        """The more cautious of two estimates, in both respects."""
        return Dependence(np.maximum(self.time, other.time), np.minimum(self.df, other.df))


# Draws that are promised to be independent need no estimate.
INDEPENDENT = Dependence(np.array(1.0), np.array(np.inf))


@lru_cache(maxsize=4)
def block_sizes(draws: int) -> Integers:
    """The lengths of the consecutive blocks that a series is summed over, to save work."""
    blocks = min(draws, _MOST_BLOCKS)
    return np.diff(np.arange(blocks + 1) * draws // blocks)


def dependence_of(series: Floats) -> Dependence:
    """The dependence in one series."""
    return _by_bands(_spectrum(series), len(series))[0]


class Drifts:
    """The slow drifts over white noise that a series may hide, each with its posterior probability.

    Whittle's likelihood pools all the coefficients, and so sees slopes that no one band shows.
    """

    def __init__(self, series: Floats) -> None:
        spectra = _spectrum(series)
        self._by_bands = _by_bands(spectra, len(series))[0]
        self._probabilities = self._times = np.empty(0)
        if (spectrum := spectra[0]).any():
            starts, reciprocals, mean_logs = _drift_shapes(len(spectrum))
            noises = np.add.reduceat(spectrum, starts) @ reciprocals
            log_ratios = len(spectrum) / 2 * (np.log(spectrum.mean() / noises) - mean_logs)
            best = max(float(log_ratios.max()), 0.0)
            odds = _DRIFT_PRIOR * np.exp(log_ratios - best)
            probabilities = odds / (odds.sum() + np.exp(-best))
            kept = _SLOW & (probabilities > _NEGLIGIBLE)
            self._probabilities, self._times = probabilities[kept], (noises * (1 + _HEIGHTS))[kept]

    def dependence(self, level: float, tests: int = 1) -> Dependence:
        """The bands' estimate, raised until the drifts cause false alarms at a rate under `level`.

        Under the drifts an average's error is a mixture of normals. The critical value is that of
        a one-sided test at `level / tests`.
        """

        def excess(square: float) -> float:
            return float(self._probabilities @ special.ndtr(-np.sqrt(square / self._times))) - level

        limit = float(special.ndtri(level / tests)) ** 2
        least = limit * float(self._by_bands.time)
        if excess(least) <= 0:
            return self._by_bands
        from scipy import optimize  # Slow to import, and most runs never get here.

        square = optimize.brentq(excess, least, 100 * self._times.max(), rtol=1e-3)
        return Dependence(np.array(square / limit), self._by_bands.df)


def _spectrum(series: Floats) -> Floats:
    sizes = block_sizes(len(series))
    sums = series if len(sizes) == len(series) else np.add.reduceat(series, sizes.cumsum() - sizes)
    return _spectra(sums[np.newaxis], sizes, np.array([series.var()]))


def dependence_of_blocks(sums: Floats, sizes: Integers, variances: Floats) -> Dependence:
    """The dependence in several series, each given as a row of block sums and its variance."""
    return _by_bands(_spectra(sums, sizes, variances), int(sizes.sum()))


def _spectra(sums: Floats, sizes: Integers, variances: Floats) -> Floats:
    """Squared cosine coefficients, which average 1 for independent draws; 0 for equal ones."""
    draws = int(sizes.sum())
    centred = sums - sums.sum(axis=1, keepdims=True) * (sizes / draws)
    unit = np.where(variances > 0, variances, np.inf) * (draws / len(sizes))
    squares = fft.dct(centred, norm="ortho", overwrite_x=True)[:, 1:]
    squares *= squares
    squares /= unit[:, np.newaxis]
    return np.asarray(squares)


def _by_bands(spectra: Floats, draws: int) -> Dependence:
    """The mean of the coefficients in the widest flat band.

    A constant series gets a time of 0 and infinite degrees of freedom, which `at_least` ignores.
    """
    bandwidths = _BANDWIDTHS[: np.searchsorted(_BANDWIDTHS, spectra.shape[1], side="right")]
    if not len(bandwidths):
        return Dependence(np.full(len(spectra), float(draws)), np.ones(len(spectra)))
    bands = np.add.reduceat(spectra[:, : bandwidths[-1]], np.append(0, bandwidths[:-1]), axis=1)
    times = bands.cumsum(axis=1) / bandwidths
    band = _widest_flat_band(times, draws)
    rows = np.arange(len(spectra))
    narrower = np.maximum.accumulate(times / _NOISE[: len(bandwidths)], axis=1)
    time = np.maximum(times[rows, band], narrower[rows, band])
    return Dependence(time, np.where(spectra.any(axis=1), bandwidths[band], np.inf))


@lru_cache(maxsize=4)
def _drift_shapes(count: int) -> tuple[Integers, Floats, Floats]:
    """The parts of Whittle's likelihood that do not depend on the draws.

    Coefficients are pooled in runs, over which a drift's spectrum is taken to be constant. The
    parts are where each run starts, the weights by which the runs estimate each drift's noise, and
    the mean log of each drift's spectrum.
    """
    starts = np.unique(np.geomspace(1, count, _RUNS).astype(np.intp)) - 1
    sizes = np.diff(starts, append=count)
    radian = 2 * (count + 1) / np.pi
    frequencies = radian * np.sin((starts + (sizes + 1) / 2) / radian)
    shapes = 1 + _HEIGHTS / (1 + (frequencies[:, np.newaxis] / _KNEES) ** 2)
    return starts, 1 / (shapes * count), sizes @ np.log(shapes) / count


def _widest_flat_band(times: Floats, draws: int) -> Integers:
    """For each row of estimates by bandwidth, the last one to be trusted (Lepski's method)."""
    count = times.shape[1]
    sloped = np.maximum.accumulate(times / _SLOPED[:count], axis=1) > times
    too_wide = _BANDWIDTHS[:count] * _DRAWS_PER_COEFFICIENT * times > draws
    too_wide |= _BANDWIDTHS[:count] > min(_WIDEST, draws // 4)
    first_sloped = np.where(sloped.any(axis=1), sloped.argmax(axis=1) - _STEPS_BACK, count)
    first_sloped = np.maximum(first_sloped, _NARROWEST_FOR_A_SLOPE)
    first_too_wide = np.where(too_wide.any(axis=1), too_wide.argmax(axis=1), count)
    return np.asarray(np.maximum(np.minimum(first_sloped, first_too_wide) - 1, 0))


def upper_tail(z: Floats | float, df: Floats | float) -> Floats:
    """The probability that a standardised average exceeds `z`."""
    return np.asarray(special.stdtr(df, np.negative(z)))


def critical_value(level: float, df: float) -> float:
    """The inverse of `upper_tail`."""
    return float(-special.stdtrit(df, level))


def critical_values(level: float, df: Floats) -> Floats:
    """`critical_value` for many degrees of freedom, which take few distinct values."""
    distinct, places = np.unique(df, return_inverse=True)
    return np.asarray(-special.stdtrit(distinct, level)[places])
