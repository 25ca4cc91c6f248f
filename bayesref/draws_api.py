"""Grading a sampler's draws, and calibrating a sampler, from Python and pytest."""

from concurrent.futures import Executor
from os import PathLike
from typing import TYPE_CHECKING

from bayesref.draws.mapping import Definitions, by_name
from bayesref.draws.options import Options, require_alpha, require_whole
from bayesref.draws.run import grade_draws
from bayesref.draws.simulations import Fit, Simulations
from bayesref.errors import InvalidError, quoted
from bayesref.posterior.model import Model
from bayesref.posterior.model_file import load_model
from bayesref.progress import progress_on_a_terminal
from bayesref.reports.calibration import CalibrationReport
from bayesref.reports.draws import DrawsReport

if TYPE_CHECKING:
    from bayesref.draws.models import AnyModel

__all__ = ["CalibrationReport", "DrawsReport", "assert_draws", "calibrate", "check_draws"]

_MOST_SIMULATIONS = 100_000


def check_draws(
    draws: object,
    expect: Definitions | None = None,
    *,
    model: "AnyModel | None" = None,
    map: Definitions | None = None,
    warmup: int = 0,
    alpha: float = 1e-3,
    max_bias: float | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    effective_size: float | None = None,
    reference: str | None = None,
    log_evidence: float | None = None,
    evidence_se: float | None = None,
) -> DrawsReport:
    """Compare draws with known distributions, or with the exact posterior of a model.

    `draws` is a mapping of names to arrays of shape (draws) or (chains, draws, …), a data frame,
    ArviZ's data, NumPyro's MCMC, a bare array, or paths. `expect` maps names to distributions, as
    text or as objects: `{"theta": "beta(a=3, b=9)"}`. `map` computes parameters from columns:
    `{"sigma2": "1/tau"}`. `warmup` draws are dropped from the start of each chain. `model`
    is a model file's path, a `Model`, a `FunctionModel`, a `TobitModel`, or a posterior of one.

    A column `.log_weight` or `log_weight` holds importance weights. `weights` and `log_weights`
    name another, and `weights="none"` says that there is none. `effective_size` is the most
    independent draws that these are worth, for draws whose order hides their dependence.

    A model that cannot be integrated is tested by the identities that its posterior obeys, and
    `reference` chooses "identities" or "posterior" whatever the model. `log_evidence` is an
    estimate to grade as well, and `evidence_se` its standard error.

    A sound sampler with enough draws gets anything but a pass at a rate under `alpha`. With
    `max_bias`, in sds, a pass means that a larger bias is excluded and a failure that one is shown.
    """
    with progress_on_a_terminal("grading the draws") as progress:
        options = Options(
            maps=map,
            warmup=warmup,
            alpha=alpha,
            max_bias=max_bias,
            weights=weights,
            log_weights=log_weights,
            effective_size=effective_size,
            reference=reference,
            log_evidence=log_evidence,
            evidence_se=evidence_se,
            progress=progress,
        )
        return DrawsReport.of(grade_draws(draws, expect, model, options))


def assert_draws(
    draws: object,
    expect: Definitions | None = None,
    *,
    model: "AnyModel | None" = None,
    map: Definitions | None = None,
    warmup: int = 0,
    alpha: float = 1e-3,
    max_bias: float | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    effective_size: float | None = None,
    reference: str | None = None,
    log_evidence: float | None = None,
    evidence_se: float | None = None,
) -> DrawsReport:
    """Like `check_draws`, but a failure or an inconclusive verdict raises AssertionError."""
    __tracebackhide__ = True
    report = check_draws(
        draws,
        expect,
        model=model,
        map=map,
        warmup=warmup,
        alpha=alpha,
        max_bias=max_bias,
        weights=weights,
        log_weights=log_weights,
        effective_size=effective_size,
        reference=reference,
        log_evidence=log_evidence,
        evidence_se=evidence_se,
    )
    if not report.passed:
        raise AssertionError(f"the verdict on the draws is {report.verdict}\n{report}")
    return report


def calibrate(
    model: "str | PathLike[str] | Model",
    fit: Fit,
    simulations: int = 200,
    *,
    seed: int = 0,
    executor: Executor | None = None,
    map: Definitions | None = None,
    alpha: float = 1e-3,
) -> CalibrationReport:
    """Test a sampler by simulation-based calibration, on any model whose priors are proper.

    Each simulation draws parameters from the priors, and responses from them. `fit(data, seed)`
    gets the model's columns as a dict of arrays, and returns posterior draws in any form that
    `check_draws` takes. The true values must rank uniformly among them: those of each parameter and
    derived quantity, of the log likelihood and of the log prior.

    The fits go to `executor` if there is one, such as a process pool or a Dask client's
    `get_executor()`. A sound sampler fails at a rate under `alpha`.
    """
    require_alpha(alpha)
    loaded = load_model(model) if isinstance(model, str | PathLike) else model
    if not isinstance(loaded, Model):
        raise InvalidError(f"model must be a model file's path or a Model, not {quoted(model)}")
    if not callable(fit):
        raise InvalidError(f"fit must be a function of data and a seed, not {quoted(fit)}")
    require_whole("simulations", simulations, 2, _MOST_SIMULATIONS)
    require_whole("the seed", seed, 0)
    simulated = Simulations(loaded, int(simulations), int(seed), by_name(map, "sigma2=1/tau"))
    with progress_on_a_terminal("calibrating") as progress:
        return CalibrationReport.of(simulated.calibrate(fit, executor, float(alpha), progress))
