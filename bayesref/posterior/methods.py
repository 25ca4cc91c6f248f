"""Choosing between the two engines, and asking again at a higher precision when digits are lost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Final

import numpy as np
from flint import arb, fmpq

from bayesref.catalogue.result import bits_for
from bayesref.errors import InvalidError, UndecidedError, UndefinedError, quoted
from bayesref.integration.certified import CertifiedEngine
from bayesref.integration.engine import Engine
from bayesref.integration.problem import Problem
from bayesref.numerics.quadrature import MAX_PANELS
from bayesref.numerics.working import session
from bayesref.posterior.boxes import estimating_engine
from bayesref.posterior.boxes.frame import kinks
from bayesref.posterior.estimates import Estimate
from bayesref.symbolic.algebra import Array
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import DOUBLES

USUAL_DIGITS: Final = (30, 30, 15, 8)
MAX_DIGITS: Final = (200, 200, 30, 15)
"""By the number of parameters."""
MAX_CERTIFIED_ROWS: Final = 10_000
"""Distinct rows that do not reduce to sufficient statistics."""

_DIGITS_IN_DOUBLES: Final = 11
_PANELS_PER_BIT_AT_A_KINK: Final = 5
"""A proof closes in on a kink by halving, and takes at least this many panels for each bit."""
_CENTRAL: Final = fmpq(1, 1000), fmpq(999, 1000)


class Methods:
    """The engines of one small model.

    The certified engine is tried first where there is one parameter. The estimating engine of
    `boxes` takes every other model, and any single value that cannot be proved.
    """

    def __init__(self, problem: Problem, digits: int | None) -> None:
        size = len(problem.variables)
        if digits is not None and (type(digits) is not int or not 1 <= digits <= MAX_DIGITS[size]):
            raise InvalidError(
                f"with {size} parameter{'s' * (size != 1)}, digits must be a whole number from 1"
                f" to {MAX_DIGITS[size]}, not {quoted(digits)}"
            )
        self._problem = problem
        self._is_large = problem.rows > MAX_CERTIFIED_ROWS
        most = 8 if self._is_large else 200 if problem.is_precise else _DIGITS_IN_DOUBLES
        self.digits = digits or min(USUAL_DIGITS[size], most)
        self._goal = bits_for(self.digits)
        self._certified: dict[int, CertifiedEngine] = {}
        self._obstacle = ""
        """Why a model of one parameter has no proof."""

    def _proving(self, goal: int) -> CertifiedEngine:
        if goal not in self._certified:
            self._certified[goal] = CertifiedEngine(self._problem, goal)
        return self._certified[goal]

    @cached_property
    def _boxes(self) -> Engine:
        return estimating_engine(self._problem, min(self._goal, bits_for(MAX_DIGITS[2])))

    @cached_property
    def _doubles(self) -> Engine:
        goal = min(self._goal, bits_for(_DIGITS_IN_DOUBLES))
        same = len(self._problem.variables) > 1 and goal == self._goal
        return (
            self._boxes
            if same
            else estimating_engine(replace(self._problem, is_precise=False), goal)
        )

    @cached_property
    def main(self) -> Engine:
        """The best engine that can compute the evidence, which it has done."""
        if not self._problem.variables:
            raise InvalidError("the model has no parameters")
        if len(self._problem.variables) == 1 and not self._problem.is_black_box:
            try:
                self._require_provable(goal := self._goal + 8)
                return _with_evidence(self._proving(goal))
            except UndecidedError as error:
                self._obstacle = str(error)
        return _with_evidence(self._boxes)

    def _require_provable(self, goal: int) -> None:
        """Do not begin a proof that would take too long, or would run out of panels."""
        if self._is_large:
            raise UndecidedError(
                f"there are more than {MAX_CERTIFIED_ROWS:,} distinct rows, which do not reduce to"
                " sufficient statistics"
            )
        if self._central_kinks() * goal * _PANELS_PER_BIT_AT_A_KINK > MAX_PANELS:
            raise UndecidedError("the density has too many kinks among its mass")

    def _central_kinks(self) -> int:
        """How many of the r in the formula's |r| change sign within the bulk of the posterior."""
        if not (residuals := kinks(self._problem.subdomains[0].log_density)):
            return 0
        try:
            with session(self._doubles.bits):
                ends = [[float(self._doubles.quantile(0, level))] for level in _CENTRAL]
        except (UndecidedError, UndefinedError):  # A proof may still settle it.
            return 0
        at = Points(DOUBLES, {self._problem.variables[0]: np.array(ends)})
        return sum(int((np.sign(at(r)).prod(axis=0) < 0).sum()) for r in residuals)

    def notes(self) -> list[str]:
        if not self._problem.variables or self.main.certified:
            return ["Certified: every digit is proved, with all of the mass accounted for."]
        notes = ["Not certified: the digits shown hold by an error estimate, which is not a proof."]
        if self._problem.is_black_box:
            return [
                *notes,
                "The density is a Python function, assumed to have no mode away from the hints.",
            ]
        notes.append(
            "Bounds on the density show that no mode or mass was missed, anywhere in the support."
            if self.main.tails_are_bounded
            else "Bounds on the density show that no mode or mass was missed within a factor of 1e9"
            " of the model's numbers. The mass of the tails beyond that is estimated, from the rate"
            " at which they fall."
        )
        return notes + [f"There is no proof because {self._obstacle}."] * bool(self._obstacle)

    def estimates(
        self, compute: Callable[[Engine], Sequence[Any]], count: int, *, in_doubles: bool = False
    ) -> list[Estimate]:
        """What `compute` gives; or `count` estimates that say why it gave nothing."""
        engine = self.main
        found = _attempt(self._doubles if in_doubles else engine, compute, count)
        if in_doubles or not engine.certified:
            return found
        if found[0].undecided:
            return _attempt(self._boxes, compute, count)
        # A value that cancels needs more bits, unless it may be zero.
        short = [self.digits - each.digits for each in found if each.digits]
        if max(short, default=0) <= 0:
            return found
        again = _attempt(self._proving(self._goal + 64 * (1 + max(short) // 12)), compute, count)
        return found if again[0].undecided else again

    def nodes(self) -> tuple[Array, Array]:
        engine = self.main
        with session(engine.bits):
            return engine.nodes


def _with_evidence(engine: Engine) -> Engine:
    with session(engine.bits):
        engine.log_evidence()
    return engine


def _attempt(
    engine: Engine, compute: Callable[[Engine], Sequence[Any]], count: int
) -> list[Estimate]:
    try:
        with session(engine.bits):
            values = compute(engine)
    except UndecidedError as error:
        return [Estimate("undecided", False, str(error))] * count
    except UndefinedError as error:
        return [Estimate("undefined", engine.certified, str(error))] * count
    return [as_estimate(value, certified=engine.certified) for value in values]


def as_estimate(value: Any, *, certified: bool) -> Estimate:
    if value is None:
        return Estimate("undefined", certified, "the integral has no value")
    if isinstance(value, arb) and not value.is_finite():
        return Estimate("undecided", False, "its error could not be bounded")
    return Estimate(value, certified)
