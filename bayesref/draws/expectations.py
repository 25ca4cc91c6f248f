"""The reference that a user asks for, by stating distributions or by giving a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from bayesref.distributions.base import Distribution
from bayesref.draws.marginal import Marginal, Reference
from bayesref.draws.mistakes import distribution_of, misread_lines, misreadings
from bayesref.draws.parameter import Sample, Target
from bayesref.draws.tabulation import Mixture, tabulate
from bayesref.draws.truncation import Truncation, Uniform
from bayesref.draws.vectors import Vector, vector_family, written_with_lists
from bayesref.errors import BayesrefError, InvalidError, quoted
from bayesref.numerics.exact import ONE, ZERO, Exact
from bayesref.posterior import distributions
from bayesref.posterior.distributions import Family, Flat, Truncated, number

if TYPE_CHECKING:
    from bayesref.draws.models import AnyModel

# A subject of the catalogue and its arguments, or None for a mixture or a truncation.
Subject = tuple[str, Mapping[str, Any]] | None

_WEIGHT_TOLERANCE = Exact(1, 10**9)


def target_of(
    expected: Mapping[str, Any], model: "AnyModel | None", columns: Sequence[str] = ()
) -> Target:
    """The parameters that are named by their distributions, or those of a model.

    A vector's elements are named after the `columns`, once those are known.
    """
    if bool(expected) == (model is not None):
        raise InvalidError(
            "say what the draws should follow, with either expect, as in"
            ' --expect "theta=beta(a=3, b=9)", or model, as in --model model.toml'
            + (", but not both" if expected else "")
        )
    if model is not None:
        from bayesref.draws.models import model_target

        return model_target(model)
    entries: dict[str, Distribution] = {}
    vectors = list(_vectors(expected, columns))
    for name, vector in vectors:
        entries |= vector.entries()
        texts = {
            each: f"entry {i} of {expected[name]}" for i, each in enumerate(vector.elements, 1)
        }
        expected = {key: value for key, value in expected.items() if key != name} | texts
    # Many parameters often share one text, which is read and tabulated once.
    first = {each: name for name, each in reversed(list(expected.items())) if isinstance(each, str)}
    owners = {name: first[e] if isinstance(e, str) else name for name, e in expected.items()}
    read: dict[str, tuple[Mixture, Subject]] = {
        name: ([(ONE, entries[name])], None) if name in entries else _read(name, expected[name])
        for name in dict.fromkeys(owners.values())
    }

    def outside(samples: Mapping[str, Sample]) -> dict[str, str]:
        return {name: why for _, each in vectors for name, why in each.outside(samples).items()}

    def reference(samples: Mapping[str, Sample]) -> Reference:
        draws = max((len(sample.values) for sample in samples.values()), default=0)
        tables = {name: tabulate(str(expected[name]), read[name][0], draws=draws) for name in read}
        subjects = {name: read[owner][1] for name, owner in owners.items() if name not in entries}
        marginals = {name: tables[owner] for name, owner in owners.items()}
        correlations = tuple(pair for _, vector in vectors for pair in vector.correlations())
        rivals = partial(_rivals, expected, subjects)
        return Reference(marginals, correlations, rivals=rivals, outside=outside)

    counts = {name for name, owner in owners.items() if read[owner][0][0][1].discrete}
    return Target(list(expected), reference, counts, has_vectors=bool(vectors))


def marginal_of(text: str, draws: int) -> Marginal:
    """The table of one scalar distribution, fine enough for that many draws."""
    return tabulate(text, _read(text, text)[0], draws=draws)


def _vectors(expected: Mapping[str, Any], columns: Sequence[str]) -> Iterator[tuple[str, Vector]]:
    for name, expectation in expected.items():
        try:
            if family := vector_family(expectation):
                yield name, Vector.named(name, family, columns)
        except BayesrefError as error:
            raise type(error)(f"the expectation of {quoted(name)}: {error}") from None


def _read(name: str, expectation: Any) -> tuple[Mixture, Subject]:
    try:
        if isinstance(expectation, str) and (listed := written_with_lists(expectation)):
            return [(ONE, distribution_of(*listed))], listed
        parsed: Any = expectation if hasattr(expectation, "subject_name") else _parse(expectation)
        if (subject := _as_subject(parsed)) is None:
            return _mixture(parsed), None
        distribution = distribution_of(*subject)
        if not isinstance(distribution, Distribution):
            raise InvalidError(f"{subject[0]} is neither a distribution nor a conjugate model")
        return [(ONE, distribution)], subject
    except BayesrefError as error:
        raise type(error)(f"the expectation of {quoted(name)}: {error}") from None


def _parse(expectation: object) -> distributions.Distribution:
    if not isinstance(expectation, str):
        raise InvalidError(
            f'give text such as "beta(a=3, b=9)", or bayesref.Beta(3, 9), not {quoted(expectation)}'
        )
    return distributions.read(expectation)


def _as_subject(parsed: Any) -> Subject:
    if hasattr(parsed, "subject_name"):
        return parsed.subject_name, parsed.arguments
    if isinstance(parsed, Family):
        return parsed.name, {key: number(tree) for key, tree in parsed.arguments.items()}
    if (
        isinstance(parsed, Truncated)
        and (inner := _as_subject(parsed.inner))
        and inner[0] == "normal"
    ):
        limits = {"lower": number(parsed.lower), "upper": number(parsed.upper)}
        return "truncated_normal", {**inner[1], **limits}
    return None


def _mixture(parsed: distributions.Distribution) -> Mixture:
    if subject := _as_subject(parsed):
        return [(ONE, distribution_of(*subject))]
    if isinstance(parsed, Truncated) and isinstance(parsed.inner, Flat):
        return [
            (ONE, Uniform(number(parsed.lower), number(parsed.upper), parsed.inner.logarithmic))
        ]
    if isinstance(parsed, Truncated) and isinstance(parsed.inner, Family):
        return [(ONE, Truncation(parsed.inner.build(), number(parsed.lower), number(parsed.upper)))]
    if not isinstance(parsed, distributions.Mixture):
        raise InvalidError(
            "draws can follow a distribution, a truncated one, or a mixture of those"
        )
    weights: list[Any] = [number(weight) for weight, _ in parsed.parts]
    total = sum(weights, ZERO)
    if min(weights) < 0 or abs(total - 1) > _WEIGHT_TOLERANCE:
        raise InvalidError("a mixture's weights must be positive, and add up to 1")
    return [
        (weight / total * share, part)
        for weight, (_, component) in zip(weights, parsed.parts, strict=True)
        for share, part in (_mixture(component) if weight else ())
    ]


def _rivals(
    expected: Mapping[str, object], subjects: Mapping[str, Subject]
) -> Iterator[tuple[str, Reference]]:
    for name, subject in subjects.items():
        for sentence, rival in _misread(str(expected[name]), subject):
            with suppress(BayesrefError):
                named = sentence.replace("The draws", f"The draws of {name}", 1)
                yield named, Reference({name: tabulate("", rival)})


def _misread(text: str, subject: Subject) -> Iterator[tuple[str, Mixture]]:
    if subject:
        yield from ((sentence, [(ONE, rival)]) for sentence, rival in misreadings(*subject))
        return
    for clause, line in misread_lines(text).items():
        with suppress(BayesrefError):
            yield f"The draws match the expectation if {clause}.", _mixture(_parse(line))
