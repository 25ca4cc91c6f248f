"""The reference for draws from the posterior of any model."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Final

from bayesref.draws import multilevel, tobit
from bayesref.draws.integrated import marginals_of, reference_of
from bayesref.draws.marginal import Reference
from bayesref.draws.parameter import Sample, Target
from bayesref.draws.rival_models import likely_rivals
from bayesref.draws.tabulation import FINE
from bayesref.errors import BayesrefError, InvalidError, quoted
from bayesref.posterior.functions import FunctionModel
from bayesref.posterior.model import Model
from bayesref.posterior.model_file import load_model
from bayesref.posterior.result import Posterior
from bayesref.posterior.small import SmallPosterior
from bayesref.posterior.tobit import TobitModel

AnyModel = str | PathLike[str] | Model | FunctionModel | Posterior

_DIGITS: Final = {1: 12, 2: 10, 3: 8}
"""By the number of parameters of a small model. These are far more than draws can resolve."""
_DIGITS_OF_A_FUNCTION: Final = 8
_DIGITS_IN_DOUBLES: Final = 5
_DIGITS_OF_A_RIVAL: Final = 5


def model_target(given: AnyModel) -> Target:
    """The posterior of a model, or of a model file. A posterior stands for its model."""
    model: object = given.model if isinstance(given, Posterior) else given
    if isinstance(given, str | PathLike):
        model = load_model(given)
    if not isinstance(model, Model | FunctionModel):
        raise InvalidError(
            "model must be the path of a model file, a Model, a FunctionModel, a TobitModel or a"
            f" posterior of one, not {quoted(given)}; give a distribution or a conjugate model as"
            " expect"
        )
    if not model.names:
        raise InvalidError("the model has no parameters to draw")
    if isinstance(model, FunctionModel) or (model.is_small and not model.is_quicker_in_doubles):
        return Target(model.names, partial(_small_reference, model))
    discrete = [n for p in model.joint.parameters if p.states is not None for n in p.names]
    matching = partial(multilevel.matching, model)
    return Target(model.names, partial(_reference, model), discrete, matching=matching)


def _count(samples: Mapping[str, Sample]) -> int:
    return len(next(iter(samples.values())).values)


def _reference(model: Model, samples: Mapping[str, Sample]) -> Reference:
    if isinstance(model, TobitModel):
        found = tobit.tobit_reference(model, draws=_count(samples))
        return replace(found, rivals=partial(tobit.all_rivals, model, samples))
    found = reference_of(model.posterior(_DIGITS_IN_DOUBLES), list(samples), FINE, _count(samples))
    return replace(found, rivals=partial(multilevel.rivals, model, found.marginals, samples))


def _small_reference(model: Model | FunctionModel, samples: Mapping[str, Sample]) -> Reference:
    digits = _DIGITS[len(model.names)] if isinstance(model, Model) else _DIGITS_OF_A_FUNCTION
    found = reference_of(SmallPosterior(model, digits), model.names, FINE, _count(samples))
    if isinstance(model, Model):
        return replace(found, rivals=partial(_rivals, model, samples))
    return found


def _rivals(model: Model, samples: Mapping[str, Sample]) -> Iterator[tuple[str, Reference]]:
    for sentence, rival in likely_rivals(model, samples):
        with suppress(BayesrefError):
            posterior = rival.posterior(_DIGITS_OF_A_RIVAL)
            yield sentence, Reference(marginals_of(posterior, model.names))
