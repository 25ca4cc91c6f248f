"""The posterior that a criticism needs of a model, or of a model file."""

from os import PathLike
from typing import Final, TypeAlias

from bayesref.errors import InvalidError, quoted
from bayesref.posterior.methods import MAX_DIGITS
from bayesref.posterior.model import Model
from bayesref.posterior.model_file import load_model
from bayesref.posterior.result import MAX_DIGITS_IN_DOUBLES, Posterior
from bayesref.posterior.small import SmallPosterior

Source: TypeAlias = Model | str | PathLike[str]

TABLE_DIGITS: Final = 8
"""The default for a small model, in a table whose every row takes an integral."""
_SPARE_DIGITS: Final = 3


def loaded(source: Source) -> Model:
    if isinstance(source, Model):
        return source
    if not isinstance(source, str | PathLike):
        raise InvalidError(f"a model or a model file's path is expected, not {quoted(source)}")
    return load_model(source)


def for_table(model: Model, digits: int | None) -> Posterior:
    """The posterior, to `TABLE_DIGITS` by default if the model is small."""
    return model.posterior(TABLE_DIGITS if digits is None and model.is_small else digits)


def for_differences(model: Model, digits: int | None) -> Posterior:
    """The posterior with spare digits, since a Bayes factor subtracts large logs."""
    if not model.is_small:
        return model.posterior(digits and min(digits, MAX_DIGITS_IN_DOUBLES))
    asked = model.posterior(digits)
    if not digits:
        return asked
    spare = _SPARE_DIGITS + len(str(model.rows))
    is_exact = isinstance(asked, SmallPosterior)
    most = MAX_DIGITS[len(model.names)] if is_exact else asked.digits
    return model.posterior(min(digits + spare, most))
