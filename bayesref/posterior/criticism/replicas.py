"""A line of a likelihood as a distribution in doubles, at many parameter values at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesref.errors import UndefinedError
from bayesref.numerics.exact import Infinity
from bayesref.posterior.criticism.members import FamilyMembers, FlatMembers
from bayesref.posterior.distributions import Censored, Distribution, Family, Flat, Mixture
from bayesref.symbolic.expressions import Number, Tree, on_arrays

Floats = NDArray[np.float64]
Values = Mapping[str, Any]


@dataclass(frozen=True)
class _Component:
    """One family between two limits, both included."""

    members: FamilyMembers | FlatMembers
    height: Any = 1.0
    """Its weight in a mixture, over the mass that any truncation keeps."""
    lower: Any = -np.inf
    upper: Any = np.inf

    def between(self, lower: Any, upper: Any) -> Any:
        lower, upper = np.maximum(lower, self.lower), np.minimum(upper, self.upper)
        return self.height * self.members.between(lower, upper)

    def draw(self, random: np.random.Generator, shape: tuple[int, int]) -> Any:
        return self.members.draw(random, shape, self.lower, self.upper)


def value_of(tree: Tree, values: Values) -> Any:
    is_infinite = isinstance(tree, Number) and isinstance(tree.value, Infinity)
    return float(tree.value) if is_infinite else on_arrays(tree, values)  # type: ignore[union-attr]


def _components(dist: Distribution, values: Values, lower: Any, upper: Any) -> list[_Component]:
    """Its components, given the limits of the truncations around it."""
    if isinstance(dist, Family):
        arguments = {key: value_of(tree, values) for key, tree in dist.arguments.items()}
        return [_Component(FamilyMembers(dist.name, arguments), 1.0, lower, upper)]
    if isinstance(dist, Flat):
        return [_Component(FlatMembers(dist.logarithmic), 1.0, lower, upper)]
    if isinstance(dist, Mixture):
        return [
            replace(part, height=part.height * value_of(weight, values))
            for weight, inner in dist.parts
            for part in _components(inner, values, -np.inf, np.inf)
        ]
    assert not isinstance(dist, Censored)
    lower = np.maximum(lower, value_of(dist.lower, values))
    upper = np.minimum(upper, value_of(dist.upper, values))
    parts = [
        replace(part, lower=np.maximum(part.lower, lower), upper=np.minimum(part.upper, upper))
        for part in _components(dist.inner, values, lower, upper)
    ]
    kept = sum(part.between(-np.inf, np.inf) for part in parts)
    return [replace(part, height=part.height / kept) for part in parts]


class Replica:
    """The distribution of replicated data. Arrays have parameter values down, and rows across."""

    def __init__(self, dist: Distribution, values: Values) -> None:
        limits = dist.limits if isinstance(dist, Censored) else {}
        if limits.keys() & {"left", "right"}:
            raise UndefinedError(
                "left= and right= do not say how a repeat of the study would be censored;"
                " give each row's limit with lower= or upper="
            )
        self.lower, self.upper = (
            value_of(limits[key], values) if key in limits else end
            for key, end in (("lower", -np.inf), ("upper", np.inf))
        )
        inner = dist.inner if isinstance(dist, Censored) else dist
        self._parts = _components(inner, values, -np.inf, np.inf)

    def at_most(self, x: Any) -> Any:
        probability = sum(part.between(-np.inf, x) for part in self._parts)
        return np.where(x >= self.upper, 1, np.where(x < self.lower, 0, probability))

    def at_least(self, x: Any) -> Any:
        probability = sum(part.between(x, np.inf) for part in self._parts)
        return np.where(x <= self.lower, 1, np.where(x > self.upper, 0, probability))

    def draw(self, random: np.random.Generator, shape: tuple[int, int]) -> Floats:
        first, *others = self._parts
        drawn, left = first.draw(random, shape), random.random(shape) if others else 0
        for part in others:
            share = part.between(-np.inf, np.inf)
            drawn = np.where((left >= 0) & (left < share), part.draw(random, shape), drawn)
            left = left - share
        return np.asarray(np.clip(drawn, self.lower, self.upper), dtype=float)
