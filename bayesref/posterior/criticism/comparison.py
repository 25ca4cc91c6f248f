"""Several models of the same data: Bayes factors, posterior probabilities, BIC and DIC."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from typing import Final

from flint import fmpq

from bayesref.catalogue.quantity import Argument
from bayesref.declarations.arguments import Weights
from bayesref.errors import InvalidError, UndefinedError, quoted
from bayesref.models.rivals import prior_probabilities, weigh
from bayesref.numerics.exact import ONE, ZERO
from bayesref.posterior.criticism.fits import Source, for_differences, loaded
from bayesref.posterior.criticism.same_data import require_same_data
from bayesref.posterior.criticism.shared_priors import require_shared_priors
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import (
    Findings,
    Row,
    attempt,
    attempt_row,
    derived,
    precision_of,
)
from bayesref.posterior.model import Model
from bayesref.posterior.result import Criteria, Posterior
from bayesref.posterior.tobit import TobitModel
from bayesref.progress import spinner, steps

_WEIGHTS: Final = Argument("weights", Weights.__metadata__[0], None)  # type: ignore[attr-defined]


@spinner()
def compare(
    models: Mapping[str, Source] | Iterable[Source],
    *,
    weights: Sequence[object] | str | None = None,
    digits: int | None = None,
) -> Findings:
    """A row for each model, with its Bayes factor over the first.

    The models' prior probabilities are in proportion to `weights`, or equal.
    """
    stated = {label: loaded(source) for label, source in _labelled(models).items()}
    priors = prior_probabilities(None if weights is None else _WEIGHTS.read(weights), len(stated))
    posteriors = {label: for_differences(model, digits) for label, model in stated.items()}
    require_same_data(stated)
    logs, criteria = zip(*map(_scores, steps(posteriors.values(), "model")), strict=True)
    weighed, shared = _relative_evidences([*stated.values()], [*posteriors.values()], [*logs])
    rows = {
        label: {
            "log_evidence": log,
            **bayes_factor(relative, weighed[0] if relative.exists else relative),
            "probability": probability,
            **scores,
        }
        for label, log, relative, probability, scores in zip(
            stated, logs, weighed, _probabilities(weighed, priors), criteria, strict=True
        )
    }
    remarks = [
        f"Bayes factors are of each model over {next(iter(stated))}. A lower BIC or DIC is better."
    ]
    if shared:
        remarks.append(
            f"The improper prior for {', '.join(shared)} is taken to have one constant in the"
            " models that share it, which cancels in a Bayes factor."
        )
    digits = digits or max(posterior.digits for posterior in posteriors.values())
    return Findings("comparison", "model", rows, digits, tuple(remarks))


def _scores(posterior: Posterior) -> tuple[Estimate, Row]:
    log = attempt(lambda: posterior.log_evidence)
    return log, attempt_row(lambda: posterior.criteria._asdict(), *Criteria._fields)


def _relative_evidences(
    models: list[Model], posteriors: list[Posterior], logs: list[Estimate]
) -> tuple[list[Estimate], list[str]]:
    """The log evidences up to one shared constant, and the names of any shared improper priors."""
    if len(models) == 1 or models[0].proper:
        return logs, []
    shared: list[str] = []

    def relative(place: int) -> Estimate:
        if isinstance(models[0], TobitModel) or isinstance(models[place], TobitModel):
            raise UndefinedError("a Tobit file cannot share an improper prior")
        if place:
            shared[:] = require_shared_priors(models[0], models[place])
        return posteriors[place].log_integral

    found = [attempt(partial(relative, place)) for place in steps(range(len(models)), "model")]
    # With nothing to compare it with, the first model gives the second's reason.
    return (found if shared else [found[1], *found[1:]]), shared


def _labelled(models: Mapping[str, Source] | Iterable[Source]) -> dict[str, Source]:
    if isinstance(models, Mapping):
        labelled = {str(label): source for label, source in models.items()}
    else:
        labelled = {}
        is_list = isinstance(models, Iterable) and not isinstance(models, str)
        for place, source in enumerate(models if is_list else [models], 1):
            label = str(source) if isinstance(source, str | PathLike) else f"model {place}"
            if label in labelled:
                raise InvalidError(f"{quoted(label)} is given twice")
            labelled[label] = source
    if not labelled:
        raise InvalidError("there are no models to compare")
    return labelled


def bayes_factor(log: Estimate, other: Estimate) -> Row:
    """From two log evidences. That of a model over itself is exactly 1."""
    gap = derived(lambda a, b: ZERO if log is other else a - b, log, other)
    factor = derived(lambda a, b: ONE if log is other else (a - b).exp(), log, other)
    return {"log_bayes_factor": gap, "bayes_factor": factor}


def _probabilities(logs: list[Estimate], priors: list[fmpq]) -> list[Estimate]:
    counted = [log for log, prior in zip(logs, priors, strict=True) if prior]
    if not (check := derived(lambda *_: ZERO, *counted)).exists:
        return [check] * len(logs)
    with precision_of(*counted):
        shares = weigh([log.ball for log in logs], priors)[0]
    return [Estimate(share, check.certified) for share in shares]
