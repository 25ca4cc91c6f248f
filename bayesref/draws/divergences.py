"""What a sampler's divergent transitions mean for its draws.

A Hamiltonian trajectory diverges where the posterior curves more sharply than the step can follow.
The sampler then enters that region too seldom, however long it runs.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bayesref.draws.parameter import Sample
from bayesref.draws.results import DrawsResult, OverallResult

# Divergences as rare as this are reported, and change nothing.
_RARE = 1 / 500
# Divergences gather at one end of a parameter if the share of them beyond its median exceeds a half
# by 0.2, and by 4 standard errors.
_GATHERED, _STANDARD_ERRORS = 0.2, 4
_NON_CENTRED = "write the model in a non-centred form"


def with_divergences(
    result: DrawsResult, divergent: NDArray[np.bool_] | None, samples: Mapping[str, Sample]
) -> DrawsResult:
    """Many divergences replace the advice to draw more. They also deny a pass by the identities,
    which cannot see a region that was missed."""
    if divergent is None:
        return result
    count = int(divergent.sum())
    result = replace(result, divergences=count)
    if not count:
        return result
    place, is_funnel = _place(divergent, samples)
    note = f"{count:,} divergent transition{'s' * (count > 1)} in {len(divergent):,}{place}"
    result = replace(result, notes=(*result.notes, note))
    if count <= _RARE * len(divergent) or (result.passed and result.reference != "identities"):
        return result
    if result.passed:
        finding = "the identities cannot see the region that divergences keep a sampler out of"
        doubt = OverallResult("divergences", "count", "inconclusive", (finding,), observed=count)
        result = replace(result, overall=(*result.overall, doubt))
    advice = (
        f"The {count:,} divergences mean that the sampler cannot follow the posterior's curvature"
        f"{', as in the neck of a funnel' * is_funnel}, so a longer run will not help:"
        f" {_NON_CENTRED if is_funnel else 'reparameterise the model'}, or take smaller steps"
        " (a higher adapt_delta or target acceptance rate)."
    )
    return replace(result, advice=f"{result.advice} {advice}" if result.advice else advice)


def _place(divergent: NDArray[np.bool_], samples: Mapping[str, Sample]) -> tuple[str, bool]:
    """Where they gather, and whether that is at small values of a positive parameter."""
    shares = {
        name: float(np.mean(np.sign(s.values[divergent] - np.median(s.values)))) / 2
        for name, s in samples.items()
        if len(s.values) == len(divergent) and np.isfinite(s.values).all()
    }
    least = max(_GATHERED, _STANDARD_ERRORS / 2 / math.sqrt(divergent.sum()))
    gathered = [name for name, share in shares.items() if abs(share) >= least]
    # A chain that sticks in a funnel's neck holds every parameter to one side, so scales go first.
    scales = [name for name in gathered if shares[name] < 0 < samples[name].values.min()]
    if not gathered:
        return "", False

    def skewness(name: str) -> float:
        low, middle, high = np.quantile(samples[name].values, (0.01, 0.5, 0.99))
        return float((high - middle) / (middle - low or math.inf))

    name = max(scales, key=skewness) if scales else max(gathered, key=lambda n: abs(shares[n]))
    values = samples[name].values
    way = "small" if shares[name] < 0 else "large"
    medians = f"{np.median(values[divergent]):.3g} there, against {np.median(values):.3g}"
    return f", mostly where {name} is {way}: its median is {medians}", bool(scales)
