"""The arguments at which a generator or a conjugate model's sampler is tried."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from random import Random

from bayesref import catalogue
from bayesref.cases.domains import Domain
from bayesref.cases.draw import is_generator, nearest_in, subject_of
from bayesref.cases.membership import BOUND_ROLES, has_counts_in_reach, is_in_tier
from bayesref.cases.points import log_mean_count
from bayesref.cases.tiers import (
    LEAST_SHAPE_OF_DRAWS,
    ORDINARY,
    TIERS,
    WIDE,
    Tier,
    in_format,
    tier_named,
)
from bayesref.catalogue import Quantity
from bayesref.declarations.kinds import Role
from bayesref.errors import BayesrefError
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.outcome import of_the_subject
from bayesref.numerics.floats import FloatFormat

# In sds. Inverting the cdf fails from 8.3, its complement from 38, and rejection from about 5.
_FAR_BOUNDS = (2.0, 4.5, 9.0, 39.0, 1e3, 9e5)
_STANDARD = {Role.LOCATION: 0.0, Role.SCALE: 1.0}
_ATTEMPTS = 30


def drawn_cases(
    subject: str, tier: str, count: int, seed: int, format: FloatFormat
) -> list[Arguments]:
    """Cases from every tier up to this one, the easiest first, so that failures are simple ones."""
    quantity, hardest = catalogue.subject(subject).quantity("sample"), tier_named(tier)
    tiers = [in_format(each, format) for each in TIERS.values()]
    tiers = tiers[: list(TIERS).index(hardest.name) + 1]
    cases = list(_far_tails(quantity, hardest))[: count // 2]
    generator, wanted = Random(f"{seed} {subject}"), count - len(cases)
    for number in range(wanted):
        own = tiers[-1 - (wanted - 1 - number) * len(tiers) // wanted]
        cases.append(_drawn(Domain(quantity, own), generator))
    if hardest.boundaries and is_generator(quantity):
        tiny = list(_tiny_shapes(Domain(quantity, tiers[0]), generator))[: count // 4]
        cases[count - len(tiny) :] = nearest_in(format, tiny)
    return cases


def _drawn(domain: Domain, generator: Random) -> Arguments:
    quantity, tier = domain.quantity, domain.tier
    for _ in range(_ATTEMPTS):
        args = domain.random(generator)
        with suppress(BayesrefError):
            quantity.formula(args)
            if is_in_tier(quantity, args, tier) and _are_counts_held(quantity, args, tier):
                break
    return of_the_subject(args)


def _are_counts_held(quantity: Quantity, args: Arguments, tier: Tier) -> bool:
    """A narrow format's counts stop where it begins to skip whole numbers."""
    if tier.is_narrow and is_generator(quantity):
        return log_mean_count(subject_of(quantity, args)) <= tier.format.bits * math.log(2)
    return has_counts_in_reach(quantity, args, tier)


def _far_tails(quantity: Quantity, tier: Tier) -> Iterator[Arguments]:
    """Where truncated normals break, on both sides. The farthest comes first."""
    roles = {argument.name: argument.kind.role for argument in quantity.subject_arguments}
    bounds = [bound for bound in _FAR_BOUNDS[::-1] if bound < tier.truncation_sds]
    if {*roles.values()} == {*_STANDARD, *BOUND_ROLES}:
        for narrow, bound, side in product((False, True), bounds, (1, -1)):
            ends = sorted((side * bound, side * (bound + 0.5 if narrow else math.inf)))
            values = _STANDARD | dict(zip(BOUND_ROLES, ends, strict=True))
            yield {name: values[role] for name, role in roles.items()}


def _tiny_shapes(domain: Domain, generator: Random) -> Iterator[Arguments]:
    """Every shape tiny, and then each alone. There, a generator's gamma draws underflow."""
    quantity = domain.quantity
    shapes = [a for a in quantity.arguments if ORDINARY.span(a.kind) == ORDINARY.shapes]
    standard = {
        a.name: _STANDARD[a.kind.role]
        for a in quantity.subject_arguments
        if a.kind.role in _STANDARD
    }
    plans = [(shapes, LEAST_SHAPE_OF_DRAWS), (shapes, WIDE.shapes[0])] if shapes else []
    plans += [([shape], LEAST_SHAPE_OF_DRAWS) for shape in shapes if shapes[1:]]
    for chosen, size in plans:
        pins = {a.name: [size] * 3 if a.kind.rank else size for a in chosen}
        point = [generator.random() for _ in range(domain.dimension)]
        yield of_the_subject(domain.at(point, standard | pins))
