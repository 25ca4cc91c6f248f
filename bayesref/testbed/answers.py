"""The statistics whose distributions are known, and their grading by the tests of `draws`.

A few marginals and residuals are always graded, with the dependence of the residuals and sums over
all of them. The other residuals are screened, and the most suspect are graded at a level that
allows for the choice, by Bonferroni's rule.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import combinations, product
from typing import TYPE_CHECKING, Final

import numpy as np

from bayesref.draws import parameter
from bayesref.draws.expectations import marginal_of
from bayesref.draws.integrated import reference_of
from bayesref.draws.mapping import Columns
from bayesref.draws.marginal import Correlation, Reference
from bayesref.draws.options import LEAST_ALPHA, Options
from bayesref.draws.repairs import leftover_warmup
from bayesref.draws.results import CorrelationResult, DrawsResult, ParameterResult
from bayesref.draws.run import Run
from bayesref.draws.tabulation import FINE
from bayesref.files.chains import Chains
from bayesref.testbed.densities import written
from bayesref.testbed.target import Floats, Target

if TYPE_CHECKING:
    from bayesref.posterior import Model

_MARGINALS: Final = 5
_RESIDUALS: Final = 4
_SHARE_OF_SUSPECTS: Final = 0.2
_MOST_PAIRED: Final = 100
_BATCHES: Final = 32
_DIGITS: Final = 5
# More draws than these are thinned, which bounds the time and memory of grading.
_MOST_DRAWS, _MOST_NUMBERS = 128_000, 16_000_000
# Independent variables have no correlation: of their values, their ranks or their spreads.
_DEGREES: Final = ((0, 0), (1, 1), (1, 2), (2, 1), (2, 2))
_STANDARD_NORMAL: Final = "normal(mean=0, sd=1)"
_LOG_WEIGHT: Final = "log_weight"


class Statistics:
    """Functions of points `x`, by name. `expect` lacks those that the target's model integrates."""

    def __init__(self, target: Target, x: Floats) -> None:
        with np.errstate(all="ignore"):
            parameters, residuals = target.constrain(x), target.density.residuals(x)
            self.scores = np.array(list(residuals.values()))
            sums = _sums(self.scores)
        self.model, known = target.model, target.expect
        self.marginals = list(parameters if self.model else known)
        self.residuals, self.sums = list(residuals), list(sums)
        self.values = residuals | {name: parameters[name] for name in self.marginals}
        self.values |= {name: values for name, (values, _) in sums.items()}
        self.expect = dict.fromkeys(residuals, _STANDARD_NORMAL) | known
        self.expect |= {name: text for name, (_, text) in sums.items()}


def _sums(z: Floats) -> dict[str, tuple[Floats, str]]:
    """Sums of residuals, which show a fault that is too slight to see in any one of them."""
    count, pairs, sums = len(z), len(z) // 2, {}
    if count > 1:
        squares = np.einsum("k...,k...->...", z, z)
        sums["sum of squared residuals"] = squares, written("chi_squared", df=count)
    if count > _RESIDUALS:
        sums["sum of residuals"] = z.sum(0), written("normal", mean=0, sd=count**0.5)
        steps = ((z[1::2] - z[: 2 * pairs : 2]) ** 2).sum(0) / 2
        sums["sum of squared steps between residuals"] = steps, written("chi_squared", df=pairs)
    return sums


@dataclass(frozen=True)
class Graded:
    """What one set of draws showed. Each result comes with the factor that its p-values need."""

    main: DrawsResult
    results: list[tuple[ParameterResult | CorrelationResult, float]]
    # The draws of each chain that are plainly warm-up.
    warmup: int

    @property
    def statistics(self) -> list[ParameterResult]:
        return [each for each, _ in self.results if isinstance(each, ParameterResult)]

    @property
    def p_value(self) -> float:
        """The least, corrected for every test of this target."""
        return min(1.0, *(each.p_value * factor for each, factor in self.results))

    @property
    def outlier_p_value(self) -> float:
        """The same of Markov's inequality alone, which holds however slowly the chains mix."""
        found = [
            factor * min((t.p_value for t in each.comparisons if t.aspect == "outlier"), default=1)
            for each, factor in self.results
            if isinstance(each, ParameterResult)
        ]
        # A statistic has no tests if it overflowed to NaN.
        return min(found) if all(each.comparisons for each in self.statistics) else 0.0

    @property
    def slowest(self) -> ParameterResult:
        return min(self.statistics, key=lambda each: np.nan_to_num(each.effective_size))

    @property
    def most_suspect(self) -> ParameterResult:
        """The statistic with the least p-value, or else the slowest."""
        return min(self.statistics, key=lambda each: (each.p_value, each.effective_size))

    def findings(self, verdict: str) -> list[str]:
        """Those of the statistics that have this verdict, each after its name."""
        own = (each for each, _ in self.results if each.verdict == verdict)
        return list(dict.fromkeys(f"{e.name}: {finding}" for e in own for finding in e.findings))


def grade(
    target: Target, x: Floats, log_weights: Floats | None, alpha: float, max_bias: float | None
) -> Graded:
    """Test draws of shape (chains, draws, dimension), at a rate of false alarms under `alpha`."""
    step = math.ceil(max(x[..., 0].size / _MOST_DRAWS, x.size / _MOST_NUMBERS))
    statistics = Statistics(target, x[:, ::step])
    weights = None if log_weights is None else log_weights[:, ::step]
    residuals = _spread_out(statistics.residuals, _RESIDUALS)
    names = [*_spread_out(statistics.marginals, _MARGINALS), *residuals, *statistics.sums]
    suspects, pair, candidates = _suspects(statistics)
    share = 1 - _SHARE_OF_SUSPECTS * bool(suspects)

    def run(names: list[str], unrelated: Sequence[str], factor: float) -> tuple[DrawsResult, int]:
        options = Options(alpha=max(alpha / factor, LEAST_ALPHA), max_bias=max_bias)
        return _run(statistics, list(dict.fromkeys(names)), unrelated, weights, options)

    main, warmup = run(names, residuals, 1 / share)
    found = [(main, 1 / share)]
    if suspects:
        factor = candidates / _SHARE_OF_SUSPECTS
        found.append((run(suspects, pair, factor)[0], factor))
    results: list[tuple[ParameterResult | CorrelationResult, float]] = []
    for result, factor in found:
        results += [(each, factor) for each in result.parameters.values()]
        results += [(each, factor) for each in result.correlations]
    return Graded(main, results, warmup * step)


def _spread_out(names: Sequence[str], most: int) -> list[str]:
    """The first two, the last, and some between."""
    if len(names) <= most:
        return list(names)
    return [names[0], *(names[k] for k in np.linspace(1, len(names) - 1, most - 1).astype(int))]


def _suspects(statistics: Statistics) -> tuple[list[str], list[str], int]:
    """The residuals that look worst, the pair that does, and how many they were chosen from."""
    names = statistics.residuals
    if len(names) <= _RESIDUALS or statistics.scores[0].size < _BATCHES:
        return [], [], 0
    z = np.nan_to_num(statistics.scores.reshape(len(names), -1), copy=False).clip(-1e3, 1e3)
    batches = z[:, : z.shape[1] // _BATCHES * _BATCHES].reshape(len(z), _BATCHES, -1)
    means = batches.mean(-1)
    squares = np.einsum("kbn,kbn->kb", batches, batches) / batches.shape[-1] - 1
    errors = [abs(each.mean(1)) / (each.std(1) + 1e-9) for each in (means, squares)]
    # The last is the slowest to mix, as one that is never updated would be.
    chosen = [names[int(each.argmax())] for each in (*errors, means.var(1))]
    if len(names) > _MOST_PAIRED:
        return chosen, [], len(names)
    z -= z.mean(1, keepdims=True)
    z /= z.std(1, keepdims=True) + 1e-9
    products = np.triu(abs(z @ z.T) + 1, 1)
    pair = [names[k] for k in np.unravel_index(products.argmax(), products.shape)]
    return chosen + pair, pair, math.comb(len(names), 2)


def _run(
    statistics: Statistics,
    names: list[str],
    unrelated: Sequence[str],
    log_weights: Floats | None,
    options: Options,
) -> tuple[DrawsResult, int]:
    """The verdict on these statistics, of which those in `unrelated` should be independent."""
    values = {name: statistics.values[name] for name in names}
    chains, draws = values[names[0]].shape
    marginals, correlations = {}, []
    if statistics.model and (own := set(names) - statistics.expect.keys()):
        integrated = _integrated(statistics.model)
        marginals = {name: integrated.marginals[name] for name in own}
        correlations = [c for c in integrated.correlations if {c.first, c.second} <= own]
    for name in statistics.expect.keys() & names:
        marginals[name] = _table(statistics.expect[name], chains * draws)
    correlations += [
        Correlation(*pair, 0.0, degrees=degrees, variance=1.0)
        for pair, degrees in product(combinations(unrelated, 2), _DEGREES)
    ]
    reference = Reference(marginals, tuple(correlations))
    if log_weights is not None:
        values[_LOG_WEIGHT] = log_weights
    table = Chains("the sampler", tuple(values), (draws,) * chains, lambda n: values[n].ravel())
    columns = Columns(table, {}, names)
    weighting = columns.weighting(None, None)
    run = Run(parameter.Target(names, lambda _: reference), columns, weighting, options)
    result = run.result()
    is_off = result.verdict == "fail" and not weighting
    return result, leftover_warmup(run.samples, reference) if is_off else 0


_table = lru_cache(maxsize=512)(marginal_of)


@cache
def _integrated(model: "Model") -> Reference:
    """It has no rank correlations, which would be simulated. The residuals test that dependence."""
    return reference_of(model.posterior(_DIGITS), model.names, FINE)
