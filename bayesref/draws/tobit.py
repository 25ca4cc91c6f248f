"""What is particular to draws from a Tobit model: a Gibbs run to fall back on, and its mistakes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bayesref.draws.integrated import marginals_of, reference_of
from bayesref.draws.marginal import Floats, Marginal, Reference
from bayesref.draws.mistakes import IGNORED_DATA, distribution_of, misread_tobit_priors
from bayesref.draws.parameter import Sample
from bayesref.draws.rival_models import Points, likeliest
from bayesref.draws.tabulation import COARSE, FINE, tabulate
from bayesref.errors import BayesrefError, UndecidedError
from bayesref.numerics.exact import ONE
from bayesref.posterior.result import USUAL_DIGITS
from bayesref.posterior.tobit import TobitModel, TobitPosterior
from bayesref.posterior.tobit.simulation import GibbsRun

# For uses where speed matters more than precision. The tests still allow for the error.
FEW_DIGITS = 3
_RUN = GibbsRun.of()
_PRIORS = {
    "scaled": 'the "scaled" coefficient prior, of variance σ²/B0, which is Gill\'s',
    "independent": 'the "independent" coefficient prior, of variance 1/B0, which is MCMCpack\'s',
}


def tobit_reference(
    model: TobitModel, levels: Sequence[float] = FINE, digits: int = USUAL_DIGITS, draws: int = 0
) -> Reference:
    """By integration, or where that cannot go, from a long Gibbs run with its error allowed for."""
    try:
        found = reference_of(TobitPosterior(model, aim=digits), model.names, levels, draws)
    except UndecidedError:
        found = reference_of(TobitPosterior(model, run=_RUN), model.names, levels, draws, math.inf)
        note = "the reference is a long Gibbs run, and its Monte Carlo error is allowed for"
        found = replace(found, notes=(note,))
    about = f"Tobit posterior, {model.coefficient_prior} prior"
    marginals = {name: replace(each, description=about) for name, each in found.marginals.items()}
    return replace(found, marginals=marginals, rivals=partial(_rivals, model))


def _rivals(model: TobitModel) -> Iterator[tuple[str, Reference]]:
    if model.proper:
        yield IGNORED_DATA, _prior(model)
    other = "independent" if model.scaled else "scaled"
    changes: dict[str, dict[str, Any]] = {
        f"The draws match another model: {_PRIORS[other]}.": {"coefficient_prior": other},
        "The draws match a regression that takes the censored zeros at face value.": {
            "response": np.maximum(model.response, 1e-40)
        },
    }
    for sentence, change in changes.items():
        with suppress(BayesrefError):
            yield sentence, _rough(model.with_settings(**change))


def all_rivals(model: TobitModel, samples: Mapping[str, Sample]) -> Iterator[tuple[str, Reference]]:
    """The usual mistakes, and then those misreadings of the priors that the draws make likely."""
    yield from _rivals(model)

    def log_density(rival: TobitModel, points: Points) -> Floats:
        *beta, variance = (points[name] for name in model.names)
        with np.errstate(all="ignore"):
            return np.where(variance > 0, rival.log_joint(np.transpose(beta), variance), -np.inf)

    misread = []
    for clause, change in misread_tobit_priors(model.B0, model.gamma0, model.gamma1).items():
        with suppress(BayesrefError):
            misread.append(
                (f"The draws match the model if {clause}.", model.with_settings(**change))
            )
    terms = len(model.response) * len(model.names)
    for sentence, rival in likeliest(misread, log_density, terms, samples):
        with suppress(BayesrefError):
            yield sentence, _rough(rival)


def _rough(model: TobitModel) -> Reference:
    return Reference(marginals_of(TobitPosterior(model, aim=FEW_DIGITS), model.names))


def _prior(model: TobitModel) -> Reference:
    def table(subject: str, **arguments: float) -> Marginal:
        return tabulate(subject, [(ONE, distribution_of(subject, arguments))], COARSE)

    def coefficient(mean: float) -> Marginal:
        if not model.scaled:
            return table("normal", mean=mean, sd=model.B0**-0.5)
        scale = math.sqrt(model.gamma1 / model.gamma0 / model.B0)
        return table("student_t", df=model.gamma0, loc=mean, scale=scale)

    variance = table("inverse_gamma", shape=model.gamma0 / 2, scale=model.gamma1 / 2)
    return Reference(
        dict(zip(model.names, [*map(coefficient, model.beta0), variance], strict=True))
    )
