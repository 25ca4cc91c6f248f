"""Grading the protocol's `sample` operation: random generators and whole posterior samplers."""

from collections.abc import Sequence

from bayesref.grading.samplers.outcome import Arguments, Ask, SamplerFailure, SamplerOutcome

__all__ = ["SamplerFailure", "SamplerOutcome", "grade_sampler", "of_the_subject"]


def of_the_subject(request: Arguments) -> Arguments:
    """A request without the arguments that are the grader's to choose."""
    return {key: value for key, value in request.items() if key not in ("size", "chains", "seed")}


def grade_sampler(
    subject: str,
    ask: Ask,
    *,
    tier: str,
    cases: int,
    seed: int,
    alpha: float = 1e-3,
    inputs: Sequence[Arguments] | None = None,
) -> SamplerOutcome:
    """Grade `SUBJECT.sample`. A sound sampler fails at a rate under `alpha`, over all its cases.

    `ask` takes a request's arguments and returns the reply's value. Raising NotImplementedError
    skips the case as unsupported; any other exception fails it. `inputs` are a user's own sets of
    arguments, to be tried in place of drawn ones; `size`, `chains` and `seed` are still ours.
    """
    if inputs is not None:
        inputs = list(map(of_the_subject, inputs))
    if subject == "tobit":
        from bayesref.grading.samplers.tobit import grade_tobit

        return grade_tobit(ask, cases, seed, alpha, inputs)
    from bayesref.grading.samplers.cases import drawn_cases
    from bayesref.grading.samplers.exact import grade_exact

    chosen = drawn_cases(subject, tier, cases, seed) if inputs is None else inputs
    return grade_exact(subject, ask, chosen, seed, alpha)
