"""One run over the targets, from the user's options to the verdict."""

import inspect
import pickle
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Final

import cloudpickle

from bayesref.draws.options import require_alpha, require_max_bias, require_whole
from bayesref.errors import InvalidError, quoted
from bayesref.pool import Task, pool_of
from bayesref.testbed.calling import Sampler
from bayesref.testbed.results import SamplerResult, TargetResult
from bayesref.testbed.stages import Trial
from bayesref.testbed.targets import TARGETS, selected

DEFAULT_DRAWS: Final = 2000
DEFAULT_TIMEOUT: Final = 600.0
_LEAST_ALPHA: Final = 1e-6
_FEWEST_DRAWS: Final = 10
_MOST_DRAWS: Final = 10_000_000
_LONGEST_TIMEOUT: Final = 1e7


@dataclass(frozen=True)
class Options:
    """The keywords of `bayesref.check_sampler`, checked."""

    only: str | Iterable[str] | None = None
    tier: str | None = None
    draws: int = DEFAULT_DRAWS
    seed: int = 0
    alpha: float = 1e-3
    max_bias: float | None = None
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        if isinstance(self.only, Iterable) and not isinstance(self.only, str):
            object.__setattr__(self, "only", tuple(self.only))
        require_whole("draws", self.draws, _FEWEST_DRAWS, _MOST_DRAWS)
        require_whole("the seed", self.seed, 0)
        require_alpha(self.alpha, _LEAST_ALPHA)
        require_max_bias(self.max_bias)
        if not (isinstance(self.timeout, Real) and float(self.timeout) > 0):
            raise InvalidError(f"the timeout must be seconds above 0, not {quoted(self.timeout)}")

    def trials(self) -> dict[str, Trial]:
        """Each target has an equal part of alpha."""
        targets = selected(self.only, self.tier)
        share, timeout = float(self.alpha) / len(targets), min(self.timeout, _LONGEST_TIMEOUT)
        return {
            each.name: Trial(each, int(self.draws), int(self.seed), share, self.max_bias, timeout)
            for each in targets
        }

    def result(self, sampler: Sampler, found: dict[str, TargetResult]) -> SamplerResult:
        name = getattr(sampler, "__name__", None) or type(sampler).__name__
        is_default = self.only is None and self.tier is None
        left = len(TARGETS) - len(self.trials())
        notes = (f"--tier cruel adds {left} more targets",) if is_default else ()
        return SamplerResult(name, found, float(self.alpha), self.max_bias, int(self.seed), notes)


def require_sampler(sampler: Sampler) -> None:
    try:
        with suppress(ValueError):  # Some compiled functions show no signature.
            inspect.signature(sampler).bind("target", "draws", "seed")
    except TypeError:
        raise InvalidError(
            f"a sampler is a function of (target, draws, seed), unlike {quoted(sampler)}"
        ) from None


def run_sampler(
    sampler: Sampler,
    options: Options,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> SamplerResult:
    """See `bayesref.check_sampler`."""
    require_sampler(sampler)
    require_whole("jobs", 1 if jobs is None else jobs, 1)
    trials, found = options.trials(), {}

    def take(result: TargetResult) -> None:
        found[result.name] = result
        if progress:
            progress(len(found), len(trials))

    with pool_of(jobs, executor) as pool:
        if pool.executor is None:
            works = [partial(trial.run, sampler) for trial in trials.values()]
        else:
            works = [partial(_run_pickled, _pickled(sampler), trial) for trial in trials.values()]
        pool.run(Task(work, take) for work in works)
    return options.result(sampler, found)


def _pickled(sampler: Sampler) -> bytes:
    try:
        return bytes(cloudpickle.dumps(sampler))
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise InvalidError(f"the sampler cannot be sent to a worker: {error}") from None


def _run_pickled(sampler: bytes, trial: Trial) -> TargetResult:
    """The worker uses its own copy of the target, which keeps what it has already integrated."""
    return replace(trial, target=TARGETS[trial.target.name]).run(pickle.loads(sampler))
