"""Asking more questions where the error, though still allowed, is growing."""

import math
from collections.abc import Iterator
from random import Random
from typing import Any, Final

from bayesref.cases.domains import COORDINATES_PER_ARGUMENT
from bayesref.cases.membership import CHANCE_ROLES
from bayesref.catalogue import Argument
from bayesref.errors import BayesrefError
from bayesref.grading.judging.case import Case, Judgement
from bayesref.grading.questions.source import CaseSource, Unasked

STEPS: Final = (1.0, 0.3, 0.1, 0.03)
"""For each of the `SEARCH_ROUNDS`, about how far an argument moves, in its logarithm."""

_CANDIDATES: Final = 6
_LEADS: Final = 2
_NOISE_ULPS: Final = 450
_SHARE_REDRAWN: Final = 0.15
_CUBE_PER_LOG: Final = 0.1


def _excess(error: float, case: Case) -> float:
    """The error beside what conditioning accounts for."""
    noise = _NOISE_ULPS * case.accuracy.format.epsilon
    if error < noise or case.accuracy.monte_carlo:
        return error / noise
    try:
        return error / (case.conditioning() + noise)
    except BayesrefError:
        return 0.0


def _moved(argument: Argument, value: Any, factor: float) -> Any:
    if argument.kind.role in CHANCE_ROLES:
        return value * factor / (value * factor + (1 - value))
    return round(value * factor) if type(value) is int else value * factor


class Search:
    """Observes judgements, and proposes cases around the least accurate passes."""

    def __init__(self, source: CaseSource) -> None:
        self._source = source
        self._passes: list[tuple[float, Case]] = []

    def observe(self, case: Case, judgement: Judgement) -> None:
        if judgement.outcome == "pass" and case.point is not None:
            self._passes.append((judgement.error, case))

    def _leads(self) -> list[Case]:
        """The passes whose error is largest beside what conditioning accounts for."""
        self._passes.sort(key=lambda item: -item[0])
        ranked = sorted(self._passes[:_CANDIDATES], key=lambda item: -_excess(*item))
        # The rest, which conditioning explains best, give way to others in the next round.
        self._passes[:_CANDIDATES] = ranked[:_LEADS]
        return [case for _, case in ranked[:_LEADS]]

    def _neighbour(self, lead: Case, step: float, generator: Random) -> Case | None:
        """Some arguments stay exactly as they are, since a fault may need that."""
        point, arguments = list(lead.point or ()), lead.quantity.arguments
        pins = {name: lead.args[name] for name in self._source.independent}
        moving = [place for place in range(len(arguments)) if generator.random() < 0.6]
        for place in moving or [generator.randrange(len(arguments))]:
            argument, size = arguments[place], COORDINATES_PER_ARGUMENT * place
            value, move = pins.pop(argument.name, None), generator.gauss(0, step)
            if generator.random() < _SHARE_REDRAWN:
                point[size] = generator.random()
            elif isinstance(value, int | float):
                moved = _moved(argument, value, math.exp(move))
                pins[argument.name] = value if argument.kind.read(moved) is None else moved
            else:
                point[size] = min(
                    max(point[size] + _CUBE_PER_LOG * move, 0.0), math.nextafter(1, 0)
                )
        return self._source.within_tier(lead.tier, point, pins, "search")

    def around(self, count: int, step: float, generator: Random) -> Iterator[Case | Unasked]:
        """Cases near the leads. One that would leave the domain is drawn afresh."""
        leads, tiers = self._leads(), self._source.scope.tiers
        for index in range(count):
            near = self._neighbour(leads[index % len(leads)], step, generator) if leads else None
            yield near or self._source.drawn_case(tiers[index % len(tiers)].name, {}, generator)
