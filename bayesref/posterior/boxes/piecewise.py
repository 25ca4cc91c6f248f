"""A density that jumps, where a prior's components have different supports: a cubature for each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from flint import arb, fmpq

from bayesref.integration.engine import Mean, Mode, Region, highest
from bayesref.integration.problem import Condition, Problem
from bayesref.numerics.exact import Infinity
from bayesref.numerics.roots import isolate
from bayesref.numerics.working import midpoint
from bayesref.posterior.boxes.engine import BoxEngine
from bayesref.posterior.boxes.regions import region
from bayesref.symbolic.algebra import Array, Term


class PiecewiseEngine:
    certified = False

    def __init__(self, problem: Problem, goal: int) -> None:
        self._parts = [
            BoxEngine(replace(problem, subdomains=(one,)), goal) for one in problem.subdomains
        ]
        self._goal = goal
        self.bits = max(part.bits for part in self._parts)

    def log_evidence(self) -> arb:
        return sum((part.log_evidence().exp() for part in self._parts), arb(0)).log()

    @cached_property
    def _shares(self) -> list[arb]:
        return [(part.log_evidence() - self.log_evidence()).exp() for part in self._parts]

    def _mixed(self, values: Sequence[Mean]) -> Mean:
        if endless := {value for value in values if not isinstance(value, arb)}:
            return endless.pop() if len(endless) == 1 else None
        pairs = zip(self._shares, values, strict=True)
        return sum((share * value for share, value in pairs if isinstance(value, arb)), arb(0))

    @property
    def nodes(self) -> tuple[Array, Array]:
        points, weights = zip(*(part.nodes for part in self._parts), strict=True)
        scaled = [each * float(share) for each, share in zip(weights, self._shares, strict=True)]
        return np.hstack(points), np.concatenate(scaled)

    @property
    def tails_are_bounded(self) -> bool:
        return all(part.tails_are_bounded for part in self._parts)

    def centre(self) -> list[fmpq]:
        return self._parts[int(np.argmax([float(share) for share in self._shares]))].centre()

    def means(self, terms: Sequence[Term], where: Condition | None = None) -> list[Mean]:
        by_part = [part.means(terms, where) for part in self._parts]
        return [self._mixed(values) for values in zip(*by_part, strict=True)]

    def means_under(self, ceiling: Term, terms: Sequence[Term]) -> list[Mean]:
        by_part = [part.means_under(ceiling, terms) for part in self._parts]
        return [self._mixed(values) for values in zip(*by_part, strict=True)]

    def moments(self) -> dict[tuple[int, ...], Mean]:
        keys = set.intersection(*(set(part.moments()) for part in self._parts))
        return {key: self._mixed([self._moved(part, key) for part in self._parts]) for key in keys}

    def _moved(self, part: BoxEngine, key: tuple[int, ...]) -> Mean:
        """A subdomain's moment about the common centre."""
        own, shifts = part.moments(), [part.centre()[k] - self.centre()[k] for k in key]
        value, firsts = own[key], [own.get((k,)) for k in key]
        if value is None or isinstance(value, Infinity) or len(key) == 1:
            return value + shifts[0] if isinstance(value, arb) else value
        assert isinstance(firsts[0], arb) and isinstance(firsts[1], arb)
        return value + firsts[0] * shifts[1] + firsts[1] * shifts[0] + shifts[0] * shifts[1]

    def cdf(self, axis: int, x: fmpq) -> arb:
        pairs = zip(self._shares, self._parts, strict=True)
        return sum((share * part.cdf(axis, x) for share, part in pairs), arb(0))

    def quantile(self, axis: int, level: fmpq) -> arb:
        """It lies among those of the subdomains."""
        own = [part.quantile(axis, level) for part in self._parts]
        low, high = min(x.lower() for x in own), max(x.upper() for x in own)
        width = min(abs(x.mid()) + x.rad() for x in own) * arb((1, -self._goal))
        if high - low < 16 * max(x.rad() for x in own):
            return low.union(high)
        return isolate(
            lambda x: (self.cdf(axis, midpoint(x)) - level, None),
            (low + high) / 2,
            high - low,
            width,
            (low, high),
        )

    def modes(self, term: Term | None = None) -> list[Mode]:
        return highest([mode for part in self._parts for mode in part.modes(term)])

    def region(self, mass: fmpq) -> Region:
        found = region([part.cubature for part in self._parts], self.log_evidence(), float(mass))
        for part in self._parts:
            part.check_poles_within(found)
        return found
