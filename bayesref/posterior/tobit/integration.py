"""Refining each pass until its figures hold the digits wanted, or its budget is spent."""

from collections.abc import Callable, Iterable, Sequence
from itertools import starmap
from typing import TypeVar

from bayesref.errors import InvalidError, UndecidedError, quoted
from bayesref.posterior.tobit.criteria import criteria, joint_mode
from bayesref.posterior.tobit.figures import (
    MAX_DIGITS,
    NO_EVIDENCE,
    Scaled,
    estimated,
    held_digits,
    shortfall,
)
from bayesref.posterior.tobit.landscape import Landscape
from bayesref.posterior.tobit.marginals import CoefficientMarginal, Marginal, VarianceMarginal
from bayesref.posterior.tobit.model import TobitModel, rank
from bayesref.posterior.tobit.moments import MomentReader
from bayesref.posterior.tobit.passes import MarginalPass, MomentPass, Pass
from bayesref.posterior.tobit.result import USUAL_DIGITS, Levels, Moments, TobitPosterior

MAX_PREDICTORS = 11
FEWEST_DIGITS = 2

# A budget counts evaluations of Φ, so that a result does not depend on the machine's load.
_BUDGET = 1.6e9
_BUDGET_WHEN_ASKED = 6e9
# What a node costs beside its censored rows, in rows; and the nodes that any pass may have.
_NODE_COST = 15
_FEWEST_NODES = 4e5
# A pass this rough after a quarter of its budget will not reach two digits with the rest.
_HOPELESS = 3.0

_GIBBS = "a long Gibbs run (--gibbs; simulate in Python) gives figures with Monte Carlo error"

Reading = TypeVar("Reading")


def integrate(
    model: TobitModel,
    digits: int | None = None,
    mass: object = 0.95,
    quantiles: Iterable[object] = (),
    *,
    aim: int = USUAL_DIGITS,
) -> TobitPosterior:
    """The posterior by deterministic integration, with equal-tailed intervals that hold `mass`.

    Without `digits` it tries for `aim` and gives those that hold. With it, fewer is an
    `UndecidedError`.
    """
    levels = Levels.checked(mass, quantiles)
    _check_request(model, digits)
    landscape = Landscape.of(model)
    _check_rounding(landscape, digits)
    refiner = _Refiner(landscape, digits, aim, levels)
    reader, moments, of_variance = refiner.moments()
    marginals: list[Marginal] = [
        refiner.marginal(j, reader, moments.scale(j)) for j in range(len(model.beta0))
    ]
    rows = zip(model.names, [*marginals, of_variance], joint_mode(landscape), strict=True)
    posterior = TobitPosterior(
        model,
        levels.mass,
        {name: levels.row(moments, j, of, mode) for j, (name, of, mode) in enumerate(rows)},
        moments,
        reader.log_evidence() if model.proper else NO_EVIDENCE,
        criteria(landscape, moments, reader.mean_log_likelihood(), reader.error_along),
        digits,
    )
    if digits:
        _require(landscape, posterior.digits, digits)
    return posterior


def _check_request(model: TobitModel, digits: int | None) -> None:
    if digits is not None and not (isinstance(digits, int) and digits > 0):
        raise InvalidError(f"digits must be a whole number from 1, not {quoted(digits)}")
    if digits and digits > MAX_DIGITS:
        raise UndecidedError(
            f"the Tobit posterior is integrated in doubles; ask for at most {MAX_DIGITS} digits"
        )
    if len(model.beta0) > MAX_PREDICTORS + 1:
        raise UndecidedError(
            f"{len(model.beta0)} coefficients are past integration's limit of {MAX_PREDICTORS}"
            f" predictors and a constant; {_GIBBS}"
        )


def _check_rounding(landscape: Landscape, digits: int | None) -> None:
    held = estimated(2.0, landscape.rounding).digits
    if held < (digits or FEWEST_DIGITS):
        raise UndecidedError(
            f"rounding in doubles leaves at most {held} digits for these data; ask for fewer,"
            " centre the predictors, or raise B0"
        )


def _require(landscape: Landscape, held: int, digits: int) -> None:
    if held >= digits:
        return
    if held >= FEWEST_DIGITS:
        raise UndecidedError(f"integration established {held} digits, not {digits}; ask for fewer")
    model = landscape.model
    if rank(model.observed_root[:, :-1]) < rank(model.design):
        cause = "the uncensored rows do not determine the coefficients"
        raise UndecidedError(
            f"{cause if model.observed else 'every row is censored'}, so the posterior is a wide"
            f" prior cut by sharp edges, which cannot be integrated; raise B0, or else {_GIBBS}"
        )
    raise UndecidedError(
        f"with {model.censored.sum()} of {len(model.response)} rows censored, the posterior is too"
        f" far from normal to integrate in {len(model.names)} dimensions; {_GIBBS}"
    )


class _Refiner:
    def __init__(self, landscape: Landscape, digits: int | None, aim: int, levels: Levels) -> None:
        self.landscape, self.asked, self.aim, self.levels = landscape, digits, digits or aim, levels
        budget = _BUDGET_WHEN_ASKED if digits else _BUDGET
        self.nodes = budget / (len(landscape.conditionals.counts) + _NODE_COST)
        self.spent = 0

    def moments(self) -> tuple[MomentReader, Moments, VarianceMarginal]:
        integration = MomentPass(self.landscape)

        def read() -> tuple[tuple[MomentReader, Moments, VarianceMarginal], list[Scaled]]:
            reader, marginal = MomentReader(integration), VarianceMarginal(integration)
            moments = reader.moments()
            figures = [*_essentials(reader, moments), *self.levels.scaled(marginal, 0.0)]
            return (reader, moments, marginal), figures

        reader, moments, marginal = self._refine(integration, read, self.nodes / 2)
        held = min(starmap(held_digits, _essentials(reader, moments)))
        _require(self.landscape, held, self.asked or FEWEST_DIGITS)
        return reader, moments, marginal

    def marginal(self, j: int, reader: MomentReader, scale: float) -> CoefficientMarginal:
        integration = MarginalPass(self.landscape, j)

        def read() -> tuple[CoefficientMarginal, list[Scaled]]:
            marginal = CoefficientMarginal(integration)
            return marginal, self.levels.scaled(marginal, scale)

        share = (self.nodes - self.spent) / (len(self.landscape.model.beta0) - j)
        marginal = self._refine(integration, read, share)
        ours, theirs = marginal.total, reader.total
        slack = (marginal.unresolved + self.landscape.rounding) * theirs.value
        if not abs(ours.value - theirs.value) <= ours.error + theirs.error + slack:
            raise UndecidedError(
                f"two integrations of this posterior differ by more than their errors; {_GIBBS}"
            )
        return marginal

    def _refine(
        self, integration: Pass, read: Callable[[], tuple[Reading, Sequence[Scaled]]], nodes: float
    ) -> Reading:
        sparse, nodes = integration.sparse, max(nodes, _FEWEST_NODES)
        floor = (self.landscape.rounding + integration.unseen) / 10
        # A frontier of a few terms can be small by chance, so cheap work is never skipped.
        sparse.refine(floor, min(self.nodes / 500, 1e5))
        sparse.refine(1e-3, nodes / 4)
        hopeless = sparse.roughness > _HOPELESS
        while True:
            reading, figures = read()
            worst = max(shortfall(*figure, self.aim) for figure in figures)
            if hopeless or worst <= 1 or sparse.exhausted(nodes) or sparse.roughness <= floor:
                self.spent += sparse.work
                return reading
            sparse.refine(max(sparse.roughness / min(1.5 * worst, 100), floor), nodes)


def _essentials(reader: MomentReader, moments: Moments) -> list[Scaled]:
    """The figures without which there is no result."""
    return [(reader.log_evidence(), 1.0), *moments.scaled()]
