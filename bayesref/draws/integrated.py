"""The reference tables of any posterior, with its integration's errors allowed for."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise, product
from typing import Final, NamedTuple

import numpy as np
from scipy import special

from bayesref.draws.marginal import Correlation, Floats, Marginal, Reference
from bayesref.draws.pairs import rank_correlations
from bayesref.draws.tabulation import COARSE, clear_of_ends
from bayesref.errors import UndecidedError, quoted
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.model import Model
from bayesref.posterior.multilevel.joint import Joint, Parameter
from bayesref.posterior.result import BATCHES, Posterior
from bayesref.posterior.small import SmallPosterior

CAUTION: Final = 2
"""An integration's errors may be only estimates, so we allow for this many times them."""
FEW: Final = 30
"""Up to this many elements, tables are fine, every pair is tested, and rival models are tried."""

_LARGEST_ERROR: Final = 0.03
"""Probabilities with errors this large would let wrong draws pass."""
_FEWEST_CUTS: Final = 10
_ANCHORS: Final = (1e-5, 3e-3, 0.1, 0.5, 0.9, 1 - 3e-3, 1 - 1e-5)
_LEVEL_TOLERANCE: Final = 0.004
"""An interpolated cut may miss its level by this much, which is under a sixth of a cell."""
_MOST_PAIRS: Final = 3_000
_MOST_RANKED: Final = 12
_MOST_RANK_DRAWS: Final = 80_000
_NEARLY_NORMAL: Final = 100
"""Above this tail index, Pearson's correlations say all that ranks would."""
_NEGLIGIBLE: Final = 1e-11
"""Nodes of a smaller probability are left out of rank correlations."""


class _Vector(NamedTuple):
    """Elements that share a support and are tabulated together; or one scalar."""

    names: list[str]
    support: tuple[float, float]
    description: str = "posterior"
    states: Floats | None = None


def _joint(posterior: Posterior) -> Joint:
    assert isinstance(posterior.model, Model)
    return posterior.model.joint


def _vectors(posterior: Posterior, names: Sequence[str]) -> Iterator[_Vector]:
    if isinstance(posterior, SmallPosterior):
        model = posterior.model
        for name in names:
            prior = f", from the prior {model.priors[name]}" if isinstance(model, Model) else ""
            lower, upper = map(float, model.supports[name])
            yield _Vector([name], (lower, upper), f"posterior{prior}")
        return
    joint = _joint(posterior)
    for quantity in dict.fromkeys(joint.find(name)[0] for name in names):
        states = quantity.states if isinstance(quantity, Parameter) else None
        yield _Vector(quantity.names, joint.support(quantity), states=states)


def marginals_of(
    posterior: Posterior,
    names: Sequence[str],
    levels: Sequence[float] = COARSE,
    draws: int = 0,
    most_error: float = _LARGEST_ERROR,
) -> dict[str, Marginal]:
    """Tables that are cut near these tail levels, and more finely for many `draws`.

    A table whose error reaches `most_error` raises `UndecidedError`.
    """
    tables: dict[str, Marginal] = {}
    for vector in _vectors(posterior, names):
        is_few = len(vector.names) <= FEW
        if vector.states is None:
            found = _tables(posterior, vector, levels if is_few else COARSE, draws * is_few)
        else:
            found = _finite_tables(posterior, vector.names, vector.states)
        for name, table in zip(vector.names, found, strict=True):
            is_sparse = draws and not table.discrete and len(table.cuts) < _FEWEST_CUTS
            if is_sparse or not table.error.max(initial=0) < most_error:
                raise UndecidedError(f"the posterior of {quoted(name)} could not be established")
            tables[name] = table
    return {name: tables[name] for name in names}


def reference_of(
    posterior: Posterior,
    names: Sequence[str],
    levels: Sequence[float],
    draws: int = 0,
    most_error: float = _LARGEST_ERROR,
) -> Reference:
    """The marginals and correlations, and rank correlations too if there are `draws` to grade."""
    marginals = marginals_of(posterior, names, levels, draws, most_error)
    pairs = _pairs(posterior, names)
    # Where one quantity is a multiple of another, rounding would be all that is tested.
    correlations = tuple(
        Correlation(*pair, r.value, CAUTION * r.error)
        for pair, r in zip(pairs, posterior.correlations(pairs), strict=True)
        if r.exists and abs(r.value) < 1 - 1e-9
    )
    return Reference(
        marginals, correlations + (_rank_correlations(posterior, marginals) if draws else ())
    )


def _finite_tables(posterior: Posterior, names: list[str], states: Floats) -> Iterator[Marginal]:
    cuts = np.r_[states[0] - 1, states]
    below, errors = np.nan_to_num(posterior.cdfs(names, np.tile(cuts, (len(names), 1))), nan=0.5)
    for name, own, error in zip(names, below, CAUTION * errors, strict=True):
        error[1:-1] += 1e-15
        own = np.maximum.accumulate(own.clip(error, 1 - error))
        mean, sd = posterior.mean(name), posterior.sd(name)
        slack = CAUTION * max(mean.error, sd.error) / (sd.value or 1)
        yield Marginal("posterior", cuts, own, 1 - own, error, mean.value, sd.value, slack, True)


def _cuts(posterior: Posterior, vector: _Vector, levels: Sequence[float]) -> Floats:
    """A row of cuts for each element, near the quantiles at these tail levels.

    Quantiles are slow. A cut may lie anywhere, since its probability is computed afterwards, so
    most cuts are interpolated. Those in a heavy tail are not.
    """
    wanted = sorted({p for level in levels if level >= 1e-12 for p in (level, 1 - level)})
    if isinstance(posterior, SmallPosterior):
        return _checked_cuts(posterior, vector, np.array(wanted))[np.newaxis]
    is_heavy = (posterior.tail_index(vector.names[0]) or math.inf) < _NEARLY_NORMAL
    known = sorted({*_ANCHORS, *(p for p in wanted if is_heavy and abs(p - 0.5) > 0.46)})
    anchors = np.array([posterior.rough_quantiles(name, known) for name in vector.names]).T
    if (is_found := ~np.isnan(anchors).any(1)).sum() < 2:
        return np.full((len(vector.names), 1), np.nan)
    scores = special.ndtri(known)[is_found], special.ndtri(wanted)
    return _interpolated(np.sort(anchors[is_found], axis=0), *scores, *vector.support)


def _checked_cuts(posterior: SmallPosterior, vector: _Vector, levels: Floats) -> Floats:
    """A small model may have several modes, so an interpolated cut is checked by the cdf.

    The tails and the quartiles, which reports quote, are never interpolated.
    """
    [name], cuts = vector.names, np.full(len(levels), np.nan)
    is_anchor = (abs(levels - 0.5) > 0.44) | np.isin(levels, (0.25, 0.5, 0.75))
    cuts[is_anchor] = posterior.rough_quantiles(name, levels[is_anchor].tolist())
    if (is_found := np.isfinite(cuts)).sum() >= 2:
        scores = special.ndtri(levels[is_found]), special.ndtri(levels[~is_anchor])
        guesses = np.nan_to_num(
            _interpolated(cuts[is_found, np.newaxis], *scores, *vector.support)[0]
        )
        misses = abs(posterior.cdf(name, guesses)[0] - levels[~is_anchor])
        cuts[~is_anchor] = np.where(misses < _LEVEL_TOLERANCE, guesses, np.nan)
    is_left = np.isnan(cuts) & ~is_anchor
    cuts[is_left] = posterior.rough_quantiles(name, levels[is_left].tolist())
    return cuts


def _interpolated(
    anchors: Floats, known: Floats, scores: Floats, lower: float, upper: float
) -> Floats:
    """Values at normal `scores`, from those at `known` ones: linearly, on an unbounded scale."""
    piece = np.searchsorted(known, scores).clip(1, len(known) - 1)
    share = ((scores - known[piece - 1]) / np.diff(known)[piece - 1])[:, None]
    end, side = (lower, 1) if math.isfinite(lower) else (upper, -1)

    def between(t: Floats) -> Floats:
        return np.asarray(t[piece - 1] + share * (t[piece] - t[piece - 1])).T

    with np.errstate(all="ignore"):
        if math.isfinite(width := upper - lower):
            return lower + width * special.expit(between(special.logit((anchors - lower) / width)))
        if math.isfinite(end):
            return np.asarray(end + side * np.exp(between(np.log(side * (anchors - end)))))
    return between(anchors)


def _tables(
    posterior: Posterior, vector: _Vector, levels: Sequence[float], draws: int
) -> Iterator[Marginal]:
    cuts = clear_of_ends(_cuts(posterior, vector, levels), *vector.support)
    is_finite = np.isfinite(cuts)
    if not is_finite.any(1).all():
        raise UndecidedError(f"no quantile of {quoted(vector.names[0])} could be established")
    cuts = np.sort(np.where(is_finite, cuts, cuts[range(len(cuts)), is_finite.argmax(1), None]))
    for name, own, below, error in zip(
        vector.names, cuts, *posterior.cdfs(vector.names, cuts), strict=True
    ):
        own, kept = np.unique(own, return_index=True)
        moments = posterior.mean(name), posterior.sd(name)
        table = _table(vector, own, below[kept], error[kept], moments)
        table = replace(table, known_tail_index=posterior.tail_index(name))
        yield _with_finer_cuts(table, partial(posterior.cdf, name), draws)


def _table(
    vector: _Vector, cuts: Floats, below: Floats, error: Floats, moments: tuple[Estimate, Estimate]
) -> Marginal:
    below, error = _with_safety_margin(below, error)
    edges, below = np.r_[vector.support[0], cuts, vector.support[1]], np.r_[0, below, 1]
    kept = np.isfinite(edges)
    mean, sd = (f.value if math.isfinite(f.value + f.error) else math.nan for f in moments)
    return Marginal(
        vector.description,
        edges[kept],
        below[kept],
        1 - below[kept],
        np.pad(error, 1)[kept],
        mean=mean,
        sd=sd,
        moment_error=(CAUTION * max(f.error for f in moments) + math.ulp(mean)) / sd,
    )


def _with_finer_cuts(
    table: Marginal, cdf: Callable[[Floats], tuple[Floats, Floats]], draws: int
) -> Marginal:
    if not len(finer := table.finer_cuts(draws)):
        return table
    below, error = _with_safety_margin(*cdf(finer))
    return replace(
        table, fine=replace(table, cuts=finer, below=below, above=1 - below, error=error)
    )


def _with_safety_margin(below: Floats, error: Floats) -> tuple[Floats, Floats]:
    error = np.fmin(CAUTION * error + 1e-15, 0.5)
    # No tail is taken for less than its error, so that only the support's ends have none.
    return np.maximum.accumulate(np.nan_to_num(below, nan=0.5).clip(error, 1 - error)), error


def _pairs(posterior: Posterior, names: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs whose correlation is tested: all of them, if there are few names.

    Otherwise they are the pairs of scalars, and a random sample of these: each element with the
    next one, with the element of the same label in another vector, and with each scalar.
    """
    if len(names) <= FEW:
        return list(combinations(names, 2))
    quantities = list(dict.fromkeys(_joint(posterior).find(name)[0] for name in names))
    scalars, vectors = (
        [q.name for q in quantities if not q.index],
        [q for q in quantities if q.index],
    )
    pairs = [pair for vector in vectors for pair in pairwise(vector.names)]
    for a, b in combinations(vectors, 2):
        pairs += zip(a.names, b.names, strict=True) if a.index is b.index else ()
    pairs += [pair for vector in vectors for pair in product(scalars, vector.names)]
    kept = np.sort(np.random.default_rng(0).permutation(len(pairs))[:_MOST_PAIRS])
    return list(combinations(scalars, 2))[:_MOST_PAIRS] + [pairs[k] for k in kept]


def _rank_correlations(
    posterior: Posterior, marginals: Mapping[str, Marginal]
) -> tuple[Correlation, ...]:
    """Rank correlations, from the nodes or the reference's draws, of scalars and first elements."""
    names = [name for name, table in marginals.items() if not table.discrete]
    is_light = all(table.has_light_tails for table in marginals.values())
    is_normal = is_light and all((posterior.tail_index(n) or 0) > _NEARLY_NORMAL for n in names)
    if len(names) < 2 or is_normal:
        return ()
    if isinstance(posterior, SmallPosterior):
        points, masses = posterior.weighted_points()
        kept = masses > _NEGLIGIBLE
        return rank_correlations(marginals, {n: x[kept] for n, x in points.items()}, masses[kept])
    joint = _joint(posterior)
    chosen = set(sorted(names, key=lambda name: joint.find(name)[1])[:_MOST_RANKED])
    try:
        each = min(posterior.most_draws(len(posterior.names)), _MOST_RANK_DRAWS) // BATCHES
        values = joint.constrain(posterior.variables(each * BATCHES, np.random.default_rng(0)))
    except UndecidedError:
        return ()
    places = {name: joint.find(name) for name in names if name in chosen}
    draws = {name: values[q.name][:, k].reshape(BATCHES, -1) for name, (q, k) in places.items()}
    return rank_correlations({name: marginals[name] for name in draws}, draws)
