"""Refining each pass until its results hold the digits wanted, or its budget is spent."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Final, Protocol

from bayesref.errors import UndecidedError
from bayesref.posterior.estimates import Estimate, estimated, held_digits, shortfall
from bayesref.posterior.multilevel.censored.approximation import GaussianApproximation
from bayesref.posterior.multilevel.censored.marginals import (
    CoefficientMarginal,
    ParameterMarginal,
    ScaleMarginal,
)
from bayesref.posterior.multilevel.censored.moments import MomentReader, Moments
from bayesref.posterior.multilevel.censored.passes import MarginalPass, MomentPass, Pass
from bayesref.posterior.multilevel.censored.regression import CensoredRegression, rank
from bayesref.posterior.multilevel.formulas import Floats

FEWEST_DIGITS: Final = 2
USUAL_LEVELS: Final = (0.025, 0.975)

_BUDGET: Final = 1.6e9
"""In evaluations of Φ, so that a result does not depend on the machine's load."""
_NODE_COST: Final = 15
"""Beside its censored rows, counted in rows."""
_FEWEST_NODES: Final = 4e5
_HOPELESS: Final = 3.0
"""A pass this rough after a quarter of its budget will not reach two digits with the rest."""


class Method(Protocol):
    """A way to the posterior of a censored regression. Parameters are given by their places."""

    approximation: GaussianApproximation
    moments: Moments
    log_integral: Estimate

    def marginal(self, j: int, levels: Sequence[float] = USUAL_LEVELS) -> ParameterMarginal:
        """As sharp as the method can make it at these levels."""

    def mean_log_likelihood(self) -> Estimate: ...

    def error_along(self, direction: Floats) -> float:
        """The error in a linear combination of the means, which must all exist."""


class Integration:
    """It aims for `digits`, and is undecided, with the `advice`, if fewer than `least` hold."""

    def __init__(
        self, regression: CensoredRegression, digits: int, least: int, effort: float, advice: str
    ) -> None:
        self.approximation = approximation = GaussianApproximation.of(regression)
        self._digits, self._advice = digits, advice
        if (held := estimated(2.0, approximation.rounding).digits) < least:
            raise UndecidedError(
                f"rounding in doubles leaves at most {held} digits for these data; ask for fewer,"
                " centre the predictors, or narrow the coefficients' priors"
            )
        self._nodes = effort * _BUDGET / (len(approximation.conditionals.counts) + _NODE_COST)
        self._passes: dict[int, tuple[Pass, float]] = {}
        """Each with its budget."""
        self._marginals: dict[int, ParameterMarginal] = {}
        main = MomentPass(approximation)

        def read() -> list[tuple[Estimate, float]]:
            self._reader = MomentReader(main)
            self.moments, self.log_integral = self._reader.moments(), self._reader.log_integral()
            return [(self.log_integral, 1.0), *self.moments.with_units()]

        self._start(regression.size, main, self._nodes / 2)
        self.require(min(starmap(held_digits, self._refine(regression.size, read))), least)

    def require(self, held: int, digits: int) -> None:
        """Raise `UndecidedError`, with the likely cause, if too few digits hold."""
        if held >= digits:
            return
        if held >= FEWEST_DIGITS:
            raise UndecidedError(
                f"integration established {held} digits, not {digits}; ask for fewer"
            )
        data = self.approximation.regression
        if rank(data.observed_root[:, :-1]) < rank(data.design):
            cause = "the uncensored rows do not determine the coefficients"
            raise UndecidedError(
                f"{cause if data.observed else 'every row is censored'}, so the posterior is a wide"
                " prior cut by sharp edges, which cannot be integrated; narrow the coefficients'"
                f" priors, or else {self._advice}"
            )
        raise UndecidedError(
            f"with {data.censored.sum()} of {len(data.response)} rows censored, the posterior is"
            f" too far from normal to integrate in {len(data.names)} dimensions; {self._advice}"
        )

    def mean_log_likelihood(self) -> Estimate:
        return self._reader.mean_log_likelihood()

    def error_along(self, direction: Floats) -> float:
        return self._reader.error_along(direction)

    def marginal(self, j: int, levels: Sequence[float] = USUAL_LEVELS) -> ParameterMarginal:
        """A coefficient has a pass of its own, with an even share of the budget that is left."""
        if j not in self._passes:
            left = self._nodes - sum(each.sparse.work for each, _ in self._passes.values())
            waiting = len(self.moments.means) - len(self._passes)
            self._start(j, MarginalPass(self.approximation, j), left / waiting)
        own, unit = self._passes[j][0], self.moments.unit(j)
        work = own.sparse.work if j in self._marginals else -1

        def read() -> list[tuple[Estimate, float]]:
            if own.sparse.work != work:
                self._marginals[j] = self._marginal_of(own)
            return [(self._marginals[j].quantile(level), unit) for level in levels]

        self._refine(j, read)
        if isinstance(found := self._marginals[j], CoefficientMarginal):
            self._check_total(found)
        return found

    @staticmethod
    def _marginal_of(own: Pass) -> ParameterMarginal:
        if isinstance(own, MarginalPass):
            return CoefficientMarginal(own)
        assert isinstance(own, MomentPass)
        return ScaleMarginal(own)

    def _check_total(self, marginal: CoefficientMarginal) -> None:
        """Each pass has coordinates of its own, so their evidences check each other."""
        ours, theirs = marginal.total, self._reader.total
        slack = (marginal.unresolved + self.approximation.rounding) * theirs.value
        if not abs(ours.value - theirs.value) <= ours.error + theirs.error + slack:
            raise UndecidedError(
                "two integrations of this posterior differ by more than their errors;"
                f" {self._advice}"
            )

    def _floor(self, own: Pass) -> float:
        return (self.approximation.rounding + own.unseen) / 10

    def _start(self, j: int, own: Pass, nodes: float) -> None:
        nodes = max(nodes, _FEWEST_NODES)
        # A frontier of a few terms can be small by chance, so cheap work is never skipped.
        own.sparse.refine(self._floor(own), min(self._nodes / 500, 1e5))
        own.sparse.refine(1e-3, nodes / 4)
        self._passes[j] = own, 0 if own.sparse.roughness > _HOPELESS else nodes

    def _refine(
        self, j: int, read: Callable[[], list[tuple[Estimate, float]]]
    ) -> list[tuple[Estimate, float]]:
        """Until what `read` gives, each with its unit, holds the digits."""
        own, nodes = self._passes[j]
        sparse, floor = own.sparse, self._floor(own)
        while True:
            found = read()
            worst = max((shortfall(*each, self._digits) for each in found), default=0)
            if worst <= 1 or sparse.exhausted(nodes) or sparse.roughness <= floor:
                return found
            sparse.refine(max(sparse.roughness / min(1.5 * worst, 100), floor), nodes)
