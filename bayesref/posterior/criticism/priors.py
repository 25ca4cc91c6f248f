"""How the posterior and the Bayes factor move over a range of priors."""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any, Final

import numpy as np
from flint import fmpq

from bayesref import progress
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.posterior import distributions
from bayesref.posterior.criticism.comparison import bayes_factor
from bayesref.posterior.criticism.fits import (
    TABLE_DIGITS,
    Source,
    for_differences,
    for_table,
    loaded,
)
from bayesref.posterior.criticism.same_data import require_same_data
from bayesref.posterior.criticism.variants import finite, substituted, with_fixed, with_setting
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import Findings, Row, attempt, attempt_row
from bayesref.posterior.model import Model
from bayesref.posterior.result import Posterior, probability
from bayesref.posterior.tobit import TobitModel

MAX_PRIORS: Final = 1_000
DEFAULT_STEPS: Final = 13

Priors = Mapping[str, str | Iterable[str]]


@progress.spinner()
def sensitivity(
    model: Source,
    priors: Priors | None = None,
    *,
    over: Mapping[str, Iterable[object] | str] | None = None,
    null: Source | Mapping[str, object] | None = None,
    mass: object = "0.95",
    digits: int | None = None,
) -> Findings:
    """A row for each prior, with each parameter's mean, sd and equal-tailed interval.

    `priors` gives a parameter a list of priors, or gives priors that hold a name which `over` sets
    to each of its values. For a Tobit model `over` names a setting, such as B0. With `null`,
    a model or values of parameters, the rows also hold the Bayes factor over it.
    """
    base, level = loaded(model), probability(mass, "mass")
    heading, models = _ranged(base, priors or {}, over) if over else _listed(base, priors or {})
    if null is not None and not isinstance(null, Mapping):
        null = loaded(null)
        require_same_data({"the model": base, "the null": null})
    fitted_null = lru_cache(1)(partial(_fitted, digits))
    rows = {}
    for label, variant in progress.steps(models.items(), "prior"):
        # A point null shares the priors of the other parameters, so it moves with them.
        rival = with_fixed(variant, null) if isinstance(null, Mapping) else null
        against = None if rival is None else fitted_null(rival)
        rows[label] = _row(_fitted(digits, variant), against, level)
    remarks = [
        f"lower and upper are the ends of the {float(Estimate(level)):.10g} equal-tailed interval."
    ]
    remarks += ["A Bayes factor above 1 favours the model over the null."] * (null is not None)
    return Findings("sensitivity", heading, rows, digits or TABLE_DIGITS, tuple(remarks))


def _fitted(digits: int | None, model: Model) -> Posterior:
    return for_table(model, None) if digits is None else for_differences(model, digits)


def _row(posterior: Posterior, rival: Posterior | None, mass: fmpq) -> Row:
    row: Row = {}
    for name in posterior.names:
        summary = attempt_row(partial(posterior.row, name, mass), "mean", "sd", "lower", "upper")
        row |= {f"{name}.{key}": estimate for key, estimate in summary.items()}
    row["log_evidence"] = log = attempt(lambda: posterior.log_evidence)
    return row if rival is None else row | bayes_factor(log, attempt(lambda: rival.log_evidence))


def _within_limit(values: Iterable[Any]) -> list[Any]:
    listed = [value for value, _ in zip(values, range(MAX_PRIORS + 1), strict=False)]
    if not 0 < len(listed) <= MAX_PRIORS:
        raise InvalidError(f"a sensitivity takes from 1 to {MAX_PRIORS:,} priors")
    return listed


def _listed(model: Model, priors: Priors) -> tuple[str, dict[Any, Any]]:
    """The table's heading, and a model for each of one parameter's priors."""
    if len(priors) != 1:
        raise InvalidError("give one parameter a list of priors, or a range to vary priors over")
    [(name, texts)] = priors.items()
    models = {}
    for text in _within_limit([texts] if isinstance(texts, str) else texts):
        with at_key(quoted(text)):
            models[text] = model.with_priors({name: text})
    return f"prior of {name}", models


def _ranged(
    model: Model, priors: Priors, over: Mapping[str, Iterable[object] | str]
) -> tuple[str, dict[Any, Any]]:
    """The table's heading, and a model for each value of the name that is varied."""
    if len(over) != 1:
        raise InvalidError("priors are varied over one name at a time")
    [(name, given)] = over.items()
    values = spaced(given) if isinstance(given, str) else given
    numbers = _labelled([finite(value, name) for value in _within_limit(values)])
    if isinstance(model, TobitModel) and not priors:
        return name, {label: with_setting(model, name, value) for label, value in numbers.items()}
    texts = _templates(model, priors, name)
    models = {}
    for label, value in numbers.items():
        with at_key(f"at {name} = {label}"):
            changes = {key: substituted(text, {name: value}) for key, text in texts.items()}
            models[label] = model.with_priors(changes)
    return name, models


def _labelled(values: list[fmpq]) -> dict[float | str, fmpq]:
    """Values keyed by their doubles, or by their text if doubles cannot tell them apart."""
    by_double: dict[float | str, fmpq] = {float(Estimate(value)): value for value in values}
    if len(by_double) == len(set(values)):
        return by_double
    return {str(value): value for value in values}


def _templates(model: Model, priors: Priors, name: str) -> dict[str, str]:
    texts = {key: text for key, text in priors.items() if isinstance(text, str)}
    if len(texts) < len(priors):
        raise InvalidError("with a range, give each parameter one prior")
    if name in model.priors:
        raise InvalidError(
            f"{quoted(name)} is a parameter; give what varies in its prior a new name"
        )
    if not any(name in distributions.names(text) for text in texts.values()):
        raise InvalidError(
            f"no prior that is given uses {quoted(name)}; write, say, normal(mean=0, sd={name})"
        )
    return texts


def spaced(text: str, steps: int = DEFAULT_STEPS) -> list[fmpq]:
    """The values of "1,2,5", or of "LOW..HIGH": even in the log if it spans a factor of 20."""
    first, is_range, last = text.partition("..")
    if not is_range:
        return [finite(word, "a value") for word in text.split(",")]
    low, high = finite(first, "a range"), finite(last, "a range")
    if not (low < high and 2 <= steps <= MAX_PRIORS):
        raise InvalidError(f"a range runs from low to high, in 2 to {MAX_PRIORS:,} steps")
    if not 0 < 20 * low <= high:
        return [low + (high - low) * step / (steps - 1) for step in range(steps)]
    if not fmpq(1, 10**300) < low < high < 10**300:
        raise InvalidError("a range must lie between 1e-300 and 1e300")
    inner = np.geomspace(float(Estimate(low)), float(Estimate(high)), steps)[1:-1]
    return [low, *(finite(f"{value:.4g}", "a value") for value in inner), high]
