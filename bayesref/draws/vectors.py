"""A vector that is expected to follow a multivariate family: its entries, and what ties them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from bayesref import catalogue
from bayesref.catalogue.index import subject_names
from bayesref.declarations.constraints import ROUNDING, Constraint
from bayesref.distributions.base import Distribution
from bayesref.distributions.multivariate.base import Multivariate, OfVectors
from bayesref.distributions.multivariate.multinomial import OfCounts
from bayesref.draws.marginal import Correlation
from bayesref.draws.parameter import Sample
from bayesref.errors import InvalidError, UndefinedError
from bayesref.files.chains import element_name, name_key
from bayesref.numerics.certify import certify
from bayesref.numerics.working import ball

_CALL = re.compile(r"\s*(\w+)\s*\((.*)\)\s*", re.DOTALL)
_KEYWORD = re.compile(r"(?:^|,)\s*(\w+)\s*=")


def written_with_lists(text: str) -> tuple[str, dict[str, str]] | None:
    """The family and the arguments of text such as dirichlet(alpha=[1, 2, 3]); else None."""
    if not (call := _CALL.fullmatch(text)) or call[1] not in subject_names():
        return None
    if not any(argument.kind.rank for argument in catalogue.subject(call[1]).arguments):
        return None
    unnamed, *parts = _KEYWORD.split(call[2])
    if unnamed.strip():
        raise InvalidError("name each argument, as in dirichlet(alpha=[1, 2, 3])")
    return call[1], dict(zip(parts[::2], parts[1::2], strict=True))


def vector_family(expectation: Any) -> OfVectors | None:
    """The multivariate family that text or an object of the API stands for, if it does."""
    name, given = getattr(expectation, "subject_name", None), getattr(expectation, "arguments", {})
    if isinstance(expectation, str):
        name, given = written_with_lists(expectation) or (None, {})
    if name is None or not issubclass(catalogue.subject(name).formulas, Multivariate):
        return None
    if not isinstance(family := catalogue.subject(name).build(given), OfVectors):
        raise InvalidError(f"{name} gives matrices; grade its generator with bayesref check")
    return family


@dataclass(frozen=True)
class Vector:
    family: OfVectors
    elements: list[str]

    @classmethod
    def named(cls, name: str, family: OfVectors, columns: Sequence[str]) -> "Vector":
        """The elements are the columns `name[…]`, sorted if they are numbered.

        If there are no such columns, they are `name[1]`, `name[2]` and so on.
        """
        prefix = f"{name_key(name)}."
        labels = {
            c: name_key(c).removeprefix(prefix) for c in columns if name_key(c).startswith(prefix)
        }
        if not labels:
            return cls(family, [element_name(name, [i + 1]) for i in range(family.dimension)])
        if len(labels) != family.dimension:
            raise InvalidError(
                f"{name} has {len(labels)} columns, and its distribution has {family.dimension}"
            )
        are_numbers = all(label.isdecimal() for label in labels.values())
        return cls(family, sorted(labels, key=lambda column: are_numbers and int(labels[column])))

    def entries(self) -> dict[str, Distribution]:
        statistics = self.family.statistics(self.family.dimension)
        return {
            name: each.distribution for name, each in zip(self.elements, statistics, strict=False)
        }

    def correlations(self) -> Iterator[Correlation]:
        """The correlations that exist. One of ±1 follows from a total, which `outside` checks."""
        with suppress(UndefinedError):
            rows = certify(self.family.covariance, 53)
            covariance = np.array([[float(ball(each)) for each in row] for row in rows])
            sds = np.sqrt(np.diag(covariance))
            for (i, first), (j, second) in combinations(enumerate(self.elements), 2):
                if abs(covariance[i, j]) < (1 - float(ROUNDING)) * sds[i] * sds[j]:
                    yield Correlation(first, second, float(covariance[i, j] / sds[i] / sds[j]))

    def outside(self, samples: Mapping[str, Sample]) -> dict[str, str]:
        """A finding for each element, if some draws do not add up to the required total."""
        family = self.family
        if not (isinstance(family, OfCounts) or family.constraint is Constraint.SIMPLEX):
            return {}
        total = family.n if isinstance(family, OfCounts) else 1
        own = [samples[name] for name in self.elements]
        miss = np.abs(np.sum([each.values for each in own], axis=0) - total)
        wrong = miss > np.sum([each.radius for each in own], axis=0) + float(ROUNDING)
        words = f"{wrong.sum():,} of the {len(wrong):,} vectors do not add up to {total}"
        return dict.fromkeys(self.elements if wrong.any() else (), words)
