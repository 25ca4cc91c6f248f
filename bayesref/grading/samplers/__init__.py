"""Grading the protocol's `sample` operation: random generators and whole posterior samplers."""

from collections.abc import Sequence

from bayesref import catalogue
from bayesref.declarations.kinds import Role
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.outcome import (
    Ask,
    SamplerFailure,
    SamplerOutcome,
    of_the_subject,
)
from bayesref.numerics.floats import FLOAT64, FloatFormat

__all__ = [
    "SamplerFailure",
    "SamplerOutcome",
    "grade_sampler",
    "measure_sampler",
    "of_the_subject",
    "sampler_inputs",
]


def _is_regression(subject: str) -> bool:
    """Whether its posterior has to be integrated, as Tobit's has."""
    arguments = catalogue.subject(subject).quantity("sample").arguments
    return any(argument.kind.role is Role.DESIGN for argument in arguments)


def sampler_inputs(
    subject: str, tier: str, cases: int, seed: int, format: FloatFormat = FLOAT64
) -> list[Arguments]:
    """Drawn sets of arguments at which the draws can be compared with a reference."""
    if _is_regression(subject):
        from bayesref.grading.samplers.tobit import drawn_data_sets

        return drawn_data_sets(seed)
    from bayesref.grading.samplers.cases import drawn_cases

    return drawn_cases(subject, tier, cases, seed, format)


def measure_sampler(
    subject: str, arguments: Arguments, ask: Ask, seed: int, format: FloatFormat = FLOAT64
) -> dict[str, tuple[float, float]]:
    """A range for the error of each of several statistics of the draws.

    Raises `BadReply` if the sampler fails, and NotImplementedError if it declines.
    """
    from bayesref.grading.samplers.discrepancy import discrepancies
    from bayesref.grading.samplers.exact import exact_case
    from bayesref.grading.samplers.replies import Sampler

    sampler = Sampler(ask, seed, format)
    if _is_regression(subject):
        from bayesref.grading.samplers.tobit import drawer

        return discrepancies(drawer(arguments, sampler))
    return discrepancies(exact_case(subject, arguments, sampler).drawn)


def grade_sampler(
    subject: str,
    ask: Ask,
    *,
    tier: str,
    cases: int,
    seed: int,
    alpha: float = 1e-3,
    inputs: Sequence[Arguments] | None = None,
    format: FloatFormat = FLOAT64,
) -> SamplerOutcome:
    """Grade `SUBJECT.sample`. A sound sampler fails at a rate under `alpha`, over all its cases.

    `ask` takes a request's arguments and returns the reply's value. Raising NotImplementedError
    skips the case as unsupported; any other exception fails it. `inputs` are a user's own sets of
    arguments, to be tried in place of drawn ones; `size`, `chains` and `seed` are still ours.
    """
    if inputs is not None:
        inputs = list(map(of_the_subject, inputs))
    if _is_regression(subject):
        from bayesref.grading.samplers.tobit import grade_tobit

        return grade_tobit(ask, cases, seed, alpha, inputs)
    from bayesref.grading.samplers.exact import grade_exact

    chosen = sampler_inputs(subject, tier, cases, seed, format) if inputs is None else inputs
    return grade_exact(subject, ask, chosen, seed, alpha, format)
