"""The posterior of a model file, as a record pins it. The record holds the model and its data."""

from typing import TYPE_CHECKING, Annotated, Any, Final

import msgspec

from bayesref.catalogue import on_mpmath
from bayesref.catalogue.result import as_text, bits_for
from bayesref.errors import InvalidError, UndecidedError
from bayesref.golden.figures import PINNED_DIGITS, WORKING_DIGITS
from bayesref.numerics.exact import exact
from bayesref.reference import NoDefinitionError

if TYPE_CHECKING:
    from bayesref.posterior import Estimate

MODEL_FILE: Final = "model_file.summary"
"""What such a record has in place of a quantity's name."""

_MASS: Final = "0.95"
_FEW_SPARE_DIGITS: Final = 3
"""For several parameters, where each further digit costs much more."""
_SPARE_DIGITS_IN_DOUBLES: Final = 2
_MOST_IN_DOUBLES: Final = 12


class _Arguments(msgspec.Struct, forbid_unknown_fields=True):
    priors: dict[str, str]
    likelihood: dict[str, str]
    data: dict[str, list[Any]]
    digits: Annotated[int, msgspec.Meta(ge=1, le=PINNED_DIGITS)] = PINNED_DIGITS
    derived: dict[str, str] = {}
    columns: dict[str, str | list[str]] = {}
    ordered: list[list[str]] = []


def _on_mpmath(given: _Arguments, digits: int) -> Any:
    try:
        data = {name: [*map(exact, column)] for name, column in given.data.items()}
    except InvalidError:
        raise NoDefinitionError("the mpmath reference takes only columns of numbers") from None
    model = {"priors": given.priors, "likelihood": given.likelihood, "data": data}
    return on_mpmath.evaluate(MODEL_FILE, model | {"mass": exact(_MASS)}, bits_for(digits))


def summary(arguments: Any, arithmetic: str) -> tuple[Any, Any, int]:
    """The figures as text, with digits to spare and as they are pinned, and the digits pinned."""
    from bayesref.posterior import Model

    try:
        given = msgspec.convert(arguments, _Arguments)
    except msgspec.ValidationError as error:
        raise InvalidError(f"these are not the arguments of {MODEL_FILE}: {error}") from None
    lines: dict[str, Any] = {key: getattr(given, key) for key in ("derived", "columns", "ordered")}
    model = Model(given.priors, given.likelihood, given.data, **lines)
    is_single = len(given.priors) == 1 and model.is_small
    spare = _FEW_SPARE_DIGITS if model.is_small else _SPARE_DIGITS_IN_DOUBLES
    working = given.digits + (WORKING_DIGITS - PINNED_DIGITS if is_single else spare)
    if arithmetic == "mpmath" and not model.is_small:
        raise NoDefinitionError("the mpmath reference takes only small models")
    if arithmetic == "mpmath":
        figures = _on_mpmath(given, working)
        return as_text(figures, working), as_text(figures, given.digits), given.digits
    # A mean may be far below its sd, from which a larger model's digits are counted.
    posterior = model.posterior(working if model.is_small else min(working + 1, _MOST_IN_DOUBLES))
    pieces = posterior.hdr(_MASS).pieces if is_single else ()

    def written(digits: int) -> dict[str, Any]:
        def text(figure: "Estimate") -> str:
            if figure.digits < working:
                raise UndecidedError(figure.reason or f"a figure has only {figure.digits} digits")
            return figure.text(digits)

        return {
            "log_evidence": text(posterior.log_evidence),
            "mean": {name: text(posterior.mean(name)) for name in model.names},
            "sd": {name: text(posterior.sd(name)) for name in model.names},
            **({"hdr": [[*map(text, piece)] for piece in pieces]} if pieces else {}),
        }

    return written(working), written(given.digits), given.digits
