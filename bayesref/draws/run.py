"""One run of the tests, from whatever the user gave to the verdict."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from typing import Any

from bayesref.draws.comparisons import Settings
from bayesref.draws.definitions import Definitions, by_name
from bayesref.draws.expectations import reference_for
from bayesref.draws.mapping import Columns
from bayesref.draws.marginal import Reference
from bayesref.draws.parameter import Sample
from bayesref.draws.repairs import (
    leftover_warmup,
    repeated_chains,
    with_hidden_dependence,
    without_chains,
)
from bayesref.draws.results import CorrelationResult, DrawsResult, ParameterResult
from bayesref.draws.sources import as_chains
from bayesref.draws.verdicts import judge
from bayesref.errors import InvalidError, quoted

LEAST_ALPHA = 1e-12


def grade_draws(
    draws: Any,
    expect: Definitions | None,
    model: str | PathLike[str] | None,
    maps: Definitions | None,
    warmup: int,
    alpha: float,
    max_bias: float | None,
) -> DrawsResult:
    """See `bayesref.check_draws`."""
    _check_options(warmup, alpha, max_bias)
    names, compute_reference = reference_for(by_name(expect, "theta=beta(a=3, b=9)"), model)
    chains = as_chains(draws, names)
    if warmup:
        chains = chains.without_first(warmup, f"{warmup:,} draws a chain were dropped as warm-up")
    # A missing column is named before any time goes on the reference.
    columns = Columns(chains, by_name(maps, "sigma2=1/tau"), names)
    reference = compute_reference()
    samples = {name: columns.sample(name, reference.marginals[name].discrete) for name in names}
    notes = chains.notes + reference.notes
    if repeats := repeated_chains(samples):
        samples = {name: without_chains(sample, repeats) for name, sample in samples.items()}
        copy, original = next(iter(repeats.items()))
        notes += (
            f"chain {copy + 1} repeats chain {original + 1}, as chains with one seed do;"
            f" {len(repeats)} of the {len(chains.lengths)} chains were left out as copies",
        )
    settings = Settings(float(alpha), len(samples), float(max_bias or 0))
    lengths = samples[names[0]].lengths
    result = DrawsResult(
        *_judge_with_care(samples, reference, settings),
        chains=len(lengths),
        draws=int(lengths.sum()),
        alpha=settings.alpha,
        max_bias=settings.max_bias or None,
        source=chains.source,
        ungraded=columns.unused,
        notes=notes + _untested_correlations(reference),
    )
    if result.passed:
        return result
    return replace(result, diagnosis=_diagnosis(result, samples, reference, settings, warmup))


def _judge_with_care(
    samples: Mapping[str, Sample], reference: Reference, settings: Settings
) -> tuple[dict[str, ParameterResult], tuple[CorrelationResult, ...]]:
    """A failure stands only if dependence that the order of the draws hides cannot explain it."""
    parameters, correlations = judge(samples, reference, settings)
    failed = {name for name, each in parameters.items() if each.verdict == "fail"}
    failed |= {name for c in correlations if c.verdict == "fail" for name in (c.first, c.second)}
    doubted = {n: with_hidden_dependence(samples[n], reference.marginals[n]) for n in failed}
    if not any(sample.least_time for sample in doubted.values()):
        return parameters, correlations
    return judge({**samples, **doubted}, reference, settings)


def _check_options(warmup: object, alpha: object, max_bias: object) -> None:
    if not (isinstance(warmup, Integral) and int(warmup) >= 0):
        raise InvalidError(f"warmup must be a whole number from 0, not {quoted(warmup)}")
    if not (isinstance(alpha, Real) and LEAST_ALPHA <= float(alpha) < 0.5):
        raise InvalidError(f"alpha must be from {LEAST_ALPHA:g} to under 0.5, not {quoted(alpha)}")
    if max_bias is not None and not (isinstance(max_bias, Real) and 0 < float(max_bias) < math.inf):
        raise InvalidError(f"the largest bias must be a number above 0, not {quoted(max_bias)}")


def _untested_correlations(reference: Reference) -> tuple[str, ...]:
    heavy = [name for name, marginal in reference.marginals.items() if not marginal.has_light_tails]
    if not (reference.correlations and heavy):
        return ()
    return (f"the tails of {', '.join(heavy)} are too heavy for correlations to be tested",)


def _diagnosis(
    result: DrawsResult,
    samples: Mapping[str, Sample],
    reference: Reference,
    settings: Settings,
    warmup: int,
) -> str | None:
    if more := leftover_warmup(samples, reference):
        return f"The chains start far from the posterior; try a warm-up of {warmup + more:,} draws."
    failed = {name for name, each in result.parameters.items() if each.verdict == "fail"}
    for sentence, rival in reference.rivals() if failed else ():
        if failed & rival.marginals.keys():
            found, _ = judge({name: samples[name] for name in rival.marginals}, rival, settings)
            if all(each.verdict == "pass" for each in found.values()):
                return sentence
    return None
