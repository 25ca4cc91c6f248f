"""Models that differ from a given one: in a prior, in a setting, or by a parameter held fixed."""

import re
from collections.abc import Mapping
from typing import Final

from flint import fmpq

from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.numerics.exact import Infinity, exact
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.model import Model
from bayesref.posterior.tobit.model import SETTINGS, TobitModel

_NAME: Final = re.compile(
    r"""[0-9.]+(?:[eE][+-]?[0-9]+)?  # a number, so that its exponent is not taken for a name
    | (`[^`]+` | "[^"]+" | '[^']+' | [^\W\d][\w.]*+(?:\[[^\[\]]+\])*+)  # a name, quoted or bare
      (\s*(?:\( | =(?!=)))?  # what makes it a function or an argument's keyword
    """,
    re.VERBOSE,
)


def finite(value: object, what: str) -> fmpq:
    try:
        number = exact(value)
    except InvalidError as error:
        raise InvalidError(f"{what}: {error}") from None
    if isinstance(number, Infinity):
        raise InvalidError(f"{what} must be finite")
    return number


def substituted(text: str, values: Mapping[str, fmpq]) -> str:
    """An expression with numbers in the place of some names."""

    def replace(found: re.Match[str]) -> str:
        name = found[1].strip("`\"'") if found[1] and not found[2] else ""
        return f"({values[name]})" if name in values else found[0]

    return _NAME.sub(replace, text)


def with_fixed(model: Model, point: Mapping[str, object]) -> Model:
    """The model in which some parameters are known. The others keep their priors."""
    for name in point.keys() - model.priors.keys():
        raise InvalidError(f"there is no parameter {quoted(name)}{suggestion(name, model.priors)}")
    values = {name: finite(value, name) for name, value in point.items()}
    priors = {name: substituted(text, values) for name, text in model.priors.items()}
    likelihood = {name: substituted(text, values) for name, text in model.likelihood.items()}
    derived = {name: substituted(text, values) for name, text in model.lines.derived.items()}
    if vectors := [key for key in values if model.lines.declared(key)[1]]:
        raise InvalidError(f"{quoted(vectors[0])} is a vector; make the null another model file")
    kept = {name: text for name, text in priors.items() if name not in values}
    return model.with_lines(priors=kept, likelihood=likelihood, derived=derived)


def with_setting(model: TobitModel, name: str, value: fmpq) -> TobitModel:
    if name not in SETTINGS:
        raise InvalidError(f"a Tobit model can vary {', '.join(SETTINGS)}, not {quoted(name)}")
    return model.with_settings(**{name: float(Estimate(value))})
