"""The posterior of a model of at most three scalars, from its exact formula."""

from collections.abc import Callable, Mapping, Sequence
from operator import methodcaller
from typing import Any, Final, Protocol, TypeVar

import numpy as np
from flint import arb, fmpq

from bayesref.catalogue.result import bits_for
from bayesref.errors import InvalidError, UndecidedError, quoted, suggestion
from bayesref.integration.engine import Engine, Mean
from bayesref.integration.problem import Problem, Support, check
from bayesref.numerics.exact import INF, Infinity, exact
from bayesref.numerics.working import session
from bayesref.posterior import distributions
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import derived
from bayesref.posterior.methods import Methods, as_estimate
from bayesref.posterior.result import Hdr, ModelFacts, Posterior, probability
from bayesref.posterior.scope import Scope
from bayesref.progress import steps
from bayesref.symbolic import expressions
from bayesref.symbolic.algebra import Array, Term, rational
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import BALLS

_MEANS_AT_ONCE: Final = (1, 1024, 1024, 256)
"""By the number of parameters. Each batch evaluates the density anew, and is held in memory."""
_MOST_PROVED_MEANS: Final = 40
_DIGITS_OF_MANY: Final = 10
_JOBS: Final = {
    "evidence": "the evidence",
    **dict.fromkeys(("mean", "sd", "covariance"), "the moments"),
    "quantile": "the quantiles",
    "modes": "the mode",
    "hdr": "the highest-density region",
}
_Value = TypeVar("_Value")


class ExactModel(ModelFacts, Protocol):
    """A model that has been read into one exact formula: a small `Model`, or a `FunctionModel`."""

    @property
    def problem(self) -> Problem: ...
    @property
    def supports(self) -> Mapping[str, Support]: ...
    @property
    def log_likelihood_term(self) -> Term: ...


class SmallPosterior(Posterior):
    model: ExactModel

    def __init__(self, model: ExactModel, digits: int | None = None) -> None:
        self.model = model
        self.problem = model.problem
        self.names = tuple(self.problem.names)
        self._methods = Methods(self.problem, digits)
        self.digits = self._methods.digits
        self._known: dict[Any, list[Estimate]] = {}
        self._contours: dict[fmpq, list[Array]] = {}

    @property
    def certified(self) -> bool:
        return self._methods.main.certified

    @property
    def notes(self) -> list[str]:
        improper = ["A prior is improper, so there is no evidence."] * (not self.model.proper)
        return [*self._methods.notes(), *improper]

    def _axis(self, name: str) -> int:
        if name not in self.names:
            raise InvalidError(
                f"there is no parameter {quoted(name)}{suggestion(name, self.names)}"
            )
        return self.names.index(name)

    def _estimates(
        self, key: Any, compute: Callable[[Engine], Sequence[Any]], count: int = 1
    ) -> list[Estimate]:
        if key not in self._known:
            self.progress(_JOBS.get(key if isinstance(key, str) else key[0], "a mean"))
            self._known[key] = self._methods.estimates(compute, count)
        return self._known[key]

    @property
    def log_integral(self) -> Estimate:
        if not self.names:
            return self._constant(self.model.log_likelihood_term)
        return self._estimates("evidence", lambda engine: [engine.log_evidence()])[0]

    @property
    def log_evidence(self) -> Estimate:
        found = self.log_integral
        if not self.model.proper:
            return Estimate("undefined", found.certified, "a prior is improper")
        return found if self.model.rows or self.problem.is_black_box else Estimate(fmpq(0), True)

    def mean(self, name: str) -> Estimate:
        axis = self._axis(name)
        return self._estimates(("mean", axis), lambda engine: [_mean(engine, axis)])[0]

    def covariance_of(self, first: str, second: str) -> Estimate:
        i, j = sorted(map(self._axis, (first, second)))
        return self._estimates(("covariance", i, j), lambda engine: [_covariance(engine, i, j)])[0]

    def sd(self, name: str) -> Estimate:
        def compute(engine: Engine) -> list[Mean]:
            variance = _covariance(engine, axis, axis)
            return [variance.nonnegative_part().sqrt() if isinstance(variance, arb) else variance]

        axis = self._axis(name)
        return self._estimates(("sd", axis), compute)[0]

    def quantile(self, name: str, q: object) -> Estimate:
        axis, level = self._axis(name), probability(q, "a quantile's probability")
        return self._estimates(("quantile", axis, level), lambda e: [e.quantile(axis, level)])[0]

    def cdf(self, name: str, points: Any) -> tuple[Array, Array]:
        axis, values = self._axis(name), np.asarray(points, dtype=float)
        engine = self._methods.main
        with session(engine.bits):
            found = [
                arb(int(x is INF)) if isinstance(x, Infinity) else engine.cdf(axis, x)
                for x in map(exact, values.ravel().tolist())
            ]
        shares = np.array([float(each) for each in found]).clip(0, 1).reshape(values.shape)
        errors = np.array([float(each.rad()) for each in found]).reshape(values.shape)
        return shares, errors + np.spacing(shares)

    def _read(self, text: str, read: Callable[[Scope, expressions.Tree], _Value]) -> _Value:
        scope = Scope(dict(zip(self.names, self.problem.variables, strict=True)))
        found = read(scope, expressions.parse(text))
        check(scope.requirements, self.problem.variables, list(self.model.supports.values()))
        return found

    def mean_of(self, expression: str, where: str | None = None) -> Estimate:
        term = self._read(expression, Scope.term)
        condition = None if where is None else self._read(where, Scope.condition)
        return self._estimates((term, where), lambda engine: engine.means([term], condition))[0]

    def probability(self, inequality: str) -> Estimate:
        return self.mean_of("1", inequality)

    def mean_log_likelihood(self) -> Estimate:
        return self.mean_of_formula(self.model.log_likelihood_term)

    def mean_of_formula(self, term: Term) -> Estimate:
        if not term.varies:
            return self._constant(term)
        return self._estimates((term, None), lambda engine: engine.means([term]))[0]

    def means_under(self, ceiling: Term, terms: Sequence[Term]) -> list[Estimate]:
        """The means of formulas that lie between 0 and a ceiling, which share their nodes.

        Many are estimated even with one parameter, unless more digits are wanted than doubles give.
        """
        varying = list(dict.fromkeys(term for term in terms if term.varies))
        is_many = len(varying) > _MOST_PROVED_MEANS and self.digits <= _DIGITS_OF_MANY
        step = _MEANS_AT_ONCE[len(self.names)]
        for start in steps(range(0, len(varying), step), "batch"):
            some = varying[start : start + step]
            ask = methodcaller("means_under", ceiling, some)
            found = self._methods.estimates(ask, len(some), in_doubles=is_many)
            for term, estimate in zip(some, found, strict=True):
                if estimate.digits >= self.digits - 1:
                    self._known[term, None] = [estimate]
        return [self.mean_of_formula(term) for term in terms]

    def _constant(self, term: Term) -> Estimate:
        if (number := rational(term)) is not None:
            return Estimate(number, True)
        with session(2 * bits_for(self.digits) + 64 + 2 * self.problem.spread):
            return as_estimate(Points(BALLS, {})(term).item(), certified=True)

    def _modes(self, term: Term | None) -> list[tuple[dict[str, Estimate], Estimate]]:
        def compute(engine: Engine) -> list[Any]:
            return [x for point, height in engine.modes(term) for x in (*point, height)]

        width = len(self.names) + 1
        flat = self._estimates(("modes", term), compute, width)
        rows = [flat[k : k + width] for k in range(0, len(flat), width)]
        unplaced = Estimate(
            "undecided", False, "the density has a pole, at which this parameter is not determined"
        )
        for row in (row for row in rows if row[-1].enclosure is INF):
            row[:-1] = [unplaced if each.undecided else each for each in row[:-1]]
        return [(dict(zip(self.names, row[:-1], strict=True)), row[-1]) for row in rows]

    def modes(self) -> list[dict[str, Estimate]]:
        return [point for point, _ in self._modes(None)]

    @property
    def has_pole(self) -> bool:
        """Whether the density is known to have no upper bound."""
        return self._modes(None)[0][1].enclosure is INF

    def maximum_likelihood(self) -> tuple[dict[str, Estimate], Estimate]:
        return (
            self._modes(self.model.log_likelihood_term)[0]
            if self.names
            else ({}, self.log_integral)
        )

    def hdr(self, mass: object = "0.95") -> Hdr:
        share = probability(mass, "mass")
        if not 1 <= len(self.names) <= 2:
            raise InvalidError("a highest-density region is given for one or two parameters")

        def compute(engine: Engine) -> list[Any]:
            region = engine.region(share)
            level = (region.log_level - engine.log_evidence()).exp()
            if not (level > 0 and region.size > 0):
                raise UndecidedError("the region reaches where the density is too roughly known")
            self._contours[share] = region.contour
            return [level, region.size, *(end for piece in region.pieces for end in piece)]

        level, size, *ends = self._estimates(("hdr", share), compute, 2)
        pieces = list(zip(ends[::2], ends[1::2], strict=True))
        return Hdr(level, size, pieces, self._contours.get(share, []))

    def expect(self, function: Callable[[Mapping[str, Array]], Any]) -> Estimate:
        from bayesref.posterior.black_box import black_box

        if not self.names:
            value = float(np.ravel(function({}))[0])
            return Estimate(arb(value, abs(value) * 1e-9 + 1e-300))
        term = black_box(function, self.problem.variables)
        return self._methods.estimates(lambda engine: engine.means([term]), 1, in_doubles=True)[0]

    def weighted_points(self) -> tuple[dict[str, Array], Array]:
        """Nodes and their probabilities, which integrate smooth and modest functions well."""
        points, weights = self._methods.nodes()
        return dict(zip(self.names, points, strict=True)), weights

    def draws(self, count: int, seed: int | None = None) -> dict[str, Array]:
        from bayesref.posterior.multilevel.posterior import MultilevelPosterior

        self.log_integral  # noqa: B018  # This raises if the posterior is improper.
        return MultilevelPosterior(self._written).draws(count, seed)

    def bic(self) -> Estimate:
        lines = self._written.likelihood.values()
        free = len({name for text in lines for name in distributions.names(text)} & {*self.names})
        is_flat = not self.model.log_likelihood_term.varies
        best = self.mean_log_likelihood() if is_flat else self.maximum_likelihood()[1]
        if not (best.exists or best.reason):
            return Estimate("undefined", reason="the likelihood has no upper bound")
        return derived(lambda height: free * arb(self.model.rows).log() - 2 * height, best)


def _moment(engine: Engine, *axes: int) -> Mean:
    """E ∏ (xₖ − centreₖ) over one or two axes."""
    if axes not in (moments := engine.moments()):
        raise UndecidedError("it is not clear whether this moment exists")
    return moments[axes]


def _mean(engine: Engine, axis: int) -> Mean:
    offset = _moment(engine, axis)
    return offset + engine.centre()[axis] if isinstance(offset, arb) else offset


def _covariance(engine: Engine, i: int, j: int) -> Mean:
    first, second = _moment(engine, i), _moment(engine, j)
    if i == j and first is not None and not isinstance(_moment(engine, i, i), arb):
        return INF
    if not (isinstance(first, arb) and isinstance(second, arb)):
        return None
    if not all(isinstance(_moment(engine, k, k), arb) for k in (i, j)):
        return None
    product = _moment(engine, i, j)
    return product - first * second if isinstance(product, arb) else None
