"""Grading a general-purpose sampler on the testbed, from Python and pytest."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import replace

from bayesref.progress import progress_on_a_terminal
from bayesref.reports.testbed import SamplerReport, explanation
from bayesref.testbed.calling import Sampler
from bayesref.testbed.run import (
    DEFAULT_DRAWS,
    DEFAULT_TIMEOUT,
    Options,
    require_sampler,
    run_sampler,
)

__all__ = ["SamplerReport", "check_sampler", "sampler_suite"]


def check_sampler(
    sampler: Sampler,
    *,
    only: str | Iterable[str] | None = None,
    tier: str | None = None,
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
    alpha: float = 1e-3,
    max_bias: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> SamplerReport:
    """Run a sampler on posteriors with exact answers, and grade its draws.

    `sampler(target, draws, seed)` returns an array of shape (chains, draws, dimension), without
    its warm-up. It has `target.log_density`, `target.gradient`, `target.dimension` and
    `target.starts(chains, seed)`. It may also return a mapping of "draws" and any of "gradients",
    "densities" and "log_weights". Where there is doubt it is called again, for 4 and 16 times the
    `draws`, and each call may take `timeout` seconds.

    `only` names targets, or globs of them, and `tier` is "easy", "hard" (the default) or "cruel".
    A sound sampler fails the whole run at a rate under `alpha`. `max_bias` is as in `check_draws`.
    The targets are shared among `jobs` processes or run on an `executor`, with the same results.
    `progress` is told how many are done, and of how many; by default a terminal shows a bar.
    """
    options = Options(only, tier, draws, seed, alpha, max_bias, timeout)
    with progress_on_a_terminal("sampling", progress) as advance:
        return SamplerReport.of(run_sampler(sampler, options, jobs, executor, advance))


def sampler_suite(
    sampler: Sampler,
    *,
    only: str | Iterable[str] | None = None,
    tier: str | None = None,
    draws: int = DEFAULT_DRAWS,
    seed: int = 0,
    alpha: float = 1e-3,
    max_bias: float | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Callable[..., None]:
    """A pytest test for each target. Give the result a name that starts with test.

        test_mine = sampler_suite(my_sampler, tier="easy")

    The options are those of `check_sampler`, and `alpha` is for all the tests together.
    """
    import pytest

    require_sampler(sampler)
    options = Options(only, tier, draws, seed, alpha, max_bias, timeout)

    @pytest.mark.parametrize("target", list(options.trials()))
    def test(target: str, request: pytest.FixtureRequest) -> None:
        given = request.config.getoption("bayesref_seed", None)
        own = options if given is None else replace(options, seed=given)
        result = own.trials()[target].run(sampler)
        if result.outcome == "unsupported":
            pytest.skip(result.findings[0])
        if result.verdict != "pass":
            caveat = "inconclusive, which is not a pass: " * (result.verdict != "fail")
            pytest.fail(caveat + explanation(result), pytrace=False)

    return test
