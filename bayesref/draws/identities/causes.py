"""The likely cause of a failure: a mistaken model whose identities the draws do pass."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Final

import numpy as np

from bayesref.draws.comparisons import Settings
from bayesref.draws.identities.balance import WORK
from bayesref.draws.identities.density import Density
from bayesref.draws.identities.tests import Identities, IdentityTests
from bayesref.draws.parameter import Sample
from bayesref.draws.rival_models import misread_models
from bayesref.errors import BayesrefError
from bayesref.posterior.multilevel.joint import Joint

_MOST_TESTED: Final = 2
_MOVES_RETESTED: Final = 3
_FEWEST_SCREENED: Final = 6
# Reading a model costs about this much for each row, in the units of `Density.cost`.
_COST_OF_READING: Final = 2e4
# A mistake is named only if the draws fit it comfortably.
_PLAUSIBLE: Final = 0.05


def likely_cause(
    tests: IdentityTests, samples: Mapping[str, Sample], reference: Identities, size: float
) -> str | None:
    """Each mistake is screened by the moves that fared worst, and then tested in full."""
    if not (balance := tests.balance):
        return None
    cost = 3 * tests.density.cost * len(tests.points) + _COST_OF_READING * reference.model.rows
    screened, tested = max(int(2 * WORK / cost), _FEWEST_SCREENED), 0
    for _, (sentence, joint) in zip(range(screened), _mistakes(tests, reference), strict=False):
        rival = Density(joint)
        if all(balance.retest(rival, n, size) > _PLAUSIBLE for n in (1, _MOVES_RETESTED)):
            settings = Settings(alpha=_PLAUSIBLE)
            if not IdentityTests(samples, reference, settings, rival).fails(size):
                return sentence
            if (tested := tested + 1) == _MOST_TESTED:
                break
    return None


def _mistakes(tests: IdentityTests, reference: Identities) -> Iterator[tuple[str, Joint]]:
    """Mistakes that keep the coordinates: a missing Jacobian, tempering, and misread lines."""
    joint = tests.coordinates.joint
    lines = list(dict.fromkeys(factor.line for factor in joint.factors if factor.is_jacobian))
    singly = [[line] for line in lines]
    for dropped in [lines, *singly] if len(lines) > 1 else singly:
        kept = tuple(f for f in joint.factors if not (f.is_jacobian and f.line in dropped))
        where = "of its bounded parameters" if len(dropped) > 1 else f"of {dropped[0]}"
        yield (
            f"The draws match the model without the Jacobian {where}.",
            replace(joint, factors=kept),
        )
    if tempered := _tempered(tests):
        yield tempered
    for sentence, model in misread_models(reference.model):
        with suppress(BayesrefError):
            if _limits(model.joint) == _limits(joint):
                yield sentence, model.joint


def _limits(joint: Joint) -> list[object]:
    return [(p.name, p.size, p.lower, p.upper) for p in joint.parameters]


def _tempered(tests: IdentityTests) -> tuple[str, Joint] | None:
    """The power of the likelihood that fits E (θ − c)·∇log p = −d."""
    joint, points = tests.coordinates.joint, tests.points
    likelihood = tuple(factor for factor in joint.factors if factor.response)
    is_continuous = np.array([p.states is None for p in tests.coordinates.owners])
    if not likelihood:
        return None
    offsets = (points - np.median(points, axis=0)) * is_continuous
    whole, own = (
        tests.weights.mean(np.einsum("ij,ij->i", offsets, density.gradient(points)))
        for density in (tests.density, Density(replace(joint, factors=likelihood)))
    )
    if not own < 0 or not 0.01 < (power := 1 - (is_continuous.sum() + whole) / own) < 100:
        return None
    factors = tuple(replace(f, counts=f.counts * power) if f.response else f for f in joint.factors)
    sentence = f"The draws match the model if its likelihood is raised to the power {power:.2f}."
    return sentence, replace(joint, factors=factors)
