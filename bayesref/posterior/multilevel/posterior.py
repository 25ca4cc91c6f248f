"""The posterior of a model of any size, computed in doubles as its results are asked for."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

import numpy as np
from flint import arb, fmpq

from bayesref.errors import InvalidError, UndecidedError, listed, quoted
from bayesref.posterior.estimates import NO_EVIDENCE, UNSETTLED, Estimate, estimated
from bayesref.posterior.multilevel.covariances import covariances
from bayesref.posterior.multilevel.formulas import Doubles, Floats, RowSum, variables
from bayesref.posterior.multilevel.groups import Groups
from bayesref.posterior.multilevel.joint import Quantity
from bayesref.posterior.multilevel.maxima import maximum
from bayesref.posterior.multilevel.quantities import Dependence
from bayesref.posterior.multilevel.sampling import STANDARD_ERRORS, Sampled
from bayesref.posterior.multilevel.solution import Solution
from bayesref.posterior.result import USUAL_DIGITS, Posterior, check_digits_in_doubles, probability
from bayesref.symbolic import expressions
from bayesref.symbolic.algebra import Array, Term
from bayesref.symbolic.expressions import INEQUALITIES, Call, Chain, Number, Tree

if TYPE_CHECKING:
    from bayesref.posterior.model import Model

MAX_DRAWN_NUMBERS: Final = 10**9
_EFFORT_WHEN_ASKED: Final = 3.0
_REPORTED_LEVELS: Final = (fmpq(1, 40), fmpq(1, 2), fmpq(39, 40))
NOT_CERTIFIED: Final = (
    "Not certified: the digits shown hold by an error estimate, which is not a proof."
)
IMPROPER_PRIOR: Final = "A prior is improper, so there is no evidence."


def cdf_points(points: Any) -> Floats:
    if np.isnan(x := np.asarray(points, dtype=float)).any():
        raise InvalidError("a cdf's points must be numbers, not NaN")
    return x


class MultilevelPosterior(Posterior):
    model: "Model"

    def __init__(self, model: "Model", digits: int | None = None) -> None:
        check_digits_in_doubles(digits)
        self.model, self.joint = model, model.joint
        self.names, self.digits = tuple(self.joint.places), digits or USUAL_DIGITS
        effort = _EFFORT_WHEN_ASKED if self.digits > USUAL_DIGITS else 1.0
        # Error estimates are only sound once a rule has begun to converge.
        self.solution = Solution(
            self.joint, max(self.digits, 3), lambda job: self.progress(job), effort
        )
        self._quantiles: dict[tuple[Quantity, fmpq], list[Estimate]] = {}
        self._correlations: dict[tuple[str, str], Estimate] = {}

    @property
    def certified(self) -> bool:
        return False

    @property
    def notes(self) -> list[str]:
        structure = self.solution.main.density.structure
        ways = zip(
            structure,
            ("by linear algebra", "group by group", "by a sum", "on a grid"),
            strict=True,
        )
        parts = [f"{listed(p.name for p in own)} {way}" for own, way in ways if own]
        notes = [NOT_CERTIFIED]
        notes += [f"Integrated: {'; '.join(parts)}."] * bool(parts)
        if not self.solution.main.has_one_mode:
            notes.append("Other modes and far tails were searched for, and cannot be ruled out.")
        if sampled := self.solution.sampled:
            notes.append(
                f"From independent draws, with an error of {STANDARD_ERRORS:g} standard errors:"
                f" {listed(sampled)}."
            )
        return notes + [IMPROPER_PRIOR] * (not self.joint.proper)

    @property
    def log_integral(self) -> Estimate:
        return self.solution.log_integral

    @property
    def log_evidence(self) -> Estimate:
        found = self.log_integral
        if not self.joint.proper:
            return NO_EVIDENCE
        return found if self.joint.rows else Estimate(fmpq(0), True)

    def _check_integrable(self) -> None:
        """A refusal of the whole posterior is raised, and not given as one undecided result."""
        _ = self.solution.main

    def _moments(self, quantity: Quantity, position: int) -> tuple[Estimate, Estimate]:
        self._check_integrable()
        try:
            return self.solution.moments(quantity)[position]
        except UndecidedError as error:
            return (Estimate("undecided", reason=str(error)),) * 2

    def mean(self, name: str) -> Estimate:
        return self._moments(*self.joint.find(name))[0]

    def sd(self, name: str) -> Estimate:
        return self._moments(*self.joint.find(name))[1]

    def correlations(self, pairs: Sequence[tuple[str, str]]) -> list[Estimate]:
        """Of many pairs of distinct elements at once, which is far quicker than one at a time."""
        main, find = self.solution.main, self.joint.find
        missing = [pair for pair in dict.fromkeys(pairs) if pair not in self._correlations]
        known = [
            pair
            for pair in missing
            if all(
                find(name)[0] in main.columns and self.sd(name).value > 0 and self.sd(name).exists
                for name in pair
            )
        ]
        step = max(int(2e7 // len(main.average.weights)), 1)
        for first in range(0, len(known), step):
            some = known[first : first + step]
            found = covariances(main, [(find(a), find(b)) for a, b in some])
            self._correlations.update(zip(some, map(estimated, *found), strict=True))
        for pair in missing:
            sds = list(map(self.sd, pair))
            if not all(sd.exists or sd.undecided for sd in sds):
                self._correlations[pair] = Estimate("undefined", reason="an sd is not finite")
            elif not self._correlations.get(pair, UNSETTLED).exists:
                reason = "covariances are computed for parameters, and quantities linear in them"
                self._correlations[pair] = Estimate("undecided", reason=reason)
        return [self._correlations[pair] for pair in pairs]

    def covariance_of(self, first: str, second: str) -> Estimate:
        a, b = self.sd(first), self.sd(second)
        if first == second:
            return estimated(a.value**2, (2 * a.value + a.error) * a.error) if a.exists else a
        [r] = self.correlations([(min(first, second), max(first, second))])
        return (
            estimated(r.value * a.value * b.value, r.error * a.value * b.value) if r.exists else r
        )

    def covariances(self) -> list[list[Estimate]]:
        self.correlations([(a, b) for a in self.names for b in self.names if a < b])
        return super().covariances()

    def quantiles(self, quantity: Quantity, levels: Floats) -> tuple[Floats, Floats]:
        """With a row for each level and a column for each element, and their errors."""
        self._check_integrable()
        chosen = np.tile(np.arange(quantity.size), len(levels))
        x, errors = self.solution.marginal(quantity).quantile(
            np.repeat(levels, quantity.size), chosen
        )
        return x.reshape(len(levels), -1), errors.reshape(len(levels), -1)

    def quantile(self, name: str, q: object) -> Estimate:
        quantity, position = self.joint.find(name)
        level = probability(q, "a quantile's probability")
        self._check_integrable()
        if (quantity, level) not in self._quantiles:
            # Groups' rules may be recomputed at each step of the search, so levels share the steps.
            has_rules = isinstance(
                Dependence.of(quantity, self.solution.main.density).block, Groups
            )
            levels = _REPORTED_LEVELS if has_rules and level in _REPORTED_LEVELS else (level,)
            try:
                rows = self.quantiles(quantity, np.array(list(map(float, levels))))
                found = [list(map(estimated, *row)) for row in zip(*rows, strict=True)]
            except UndecidedError as error:
                found = [[Estimate("undecided", reason=str(error))] * quantity.size] * len(levels)
            for each, estimates in zip(levels, found, strict=True):
                self._quantiles[quantity, each] = estimates
        return self._quantiles[quantity, level][position]

    def cdf(self, name: str, points: Any) -> tuple[Array, Array]:
        (quantity, position), x = self.joint.find(name), cdf_points(points)
        below, errors, is_finite = np.array(x > 0, dtype=float), np.zeros(x.shape), np.isfinite(x)
        if is_finite.any():
            marginal, chosen = self.solution.marginal(quantity), np.full(is_finite.sum(), position)
            below[is_finite], errors[is_finite] = marginal.cdf(x[is_finite], chosen)
        return below, errors

    def cdfs(self, names: Sequence[str], points: Array) -> tuple[Array, Array]:
        marginal = self.solution.marginal(self.joint.find(names[0])[0])
        positions = [self.joint.find(name)[1] for name in names]
        below, errors = marginal.cdf(points.ravel(), np.repeat(positions, points.shape[1]))
        return below.reshape(points.shape), errors.reshape(points.shape)

    def _quantity(self, text: str, tree: Tree) -> Quantity:
        return self.model.declarations.quantity(text, None, tree)

    def mean_of(self, expression: str, where: str | None = None) -> Estimate:
        tree = expressions.parse(expression)
        if where is not None:
            tree = Call("where", (_condition(where), tree, Number(fmpq(0))))
        return self._moments(self._quantity(expression, tree), 0)[0]

    def probability(self, inequality: str) -> Estimate:
        """One comparison, or a quantity between two numbers, is a cdf. Any other needs draws."""
        tree = _condition(inequality)
        is_joined = isinstance(tree, Chain) and all(sign == "and" for sign, _ in tree.rest)
        gaps = [self._gap(part) for part in (expressions.branches(tree) if is_joined else [tree])]
        quantity, limits = self._quantity(inequality, tree), np.array([0.5, np.inf])
        first, last = gaps[0], gaps[-1]
        self._check_integrable()
        try:
            if (
                first
                and last
                and len(gaps) <= 2
                and (first is last or not (first + last).varies)
                and self.solution.has_density(gap := Quantity(inequality, None, first))
            ):
                end = np.inf if first is last else float(self.joint.constants(first + last)[0])
                quantity, limits = gap, np.array([0, max(end, 0)])
            x = limits[np.isfinite(limits)]
            below, errors = self.solution.marginal(quantity).cdf(x, np.zeros(len(x), np.intp))
        except UndecidedError as error:
            return Estimate("undecided", reason=str(error))
        return estimated(np.r_[below, 1][1] - below[0], errors.sum() + 1e-15)

    def _gap(self, tree: Tree) -> Term | None:
        """What an inequality says is above 0, unless its two sides are always equal."""
        if not isinstance(tree, Chain) or (sign := tree.rest[0][0]) not in INEQUALITIES:
            return None
        left, right = (self._quantity("", side).value for side in expressions.branches(tree))
        gap = left - right if sign.startswith(">") else right - left
        return None if self.joint.seems_zero(gap) else gap

    def draws(self, count: int, seed: int | None = None) -> dict[str, Array]:
        if type(count) is not int or not 0 < count * len(self.names) <= MAX_DRAWN_NUMBERS:
            raise InvalidError(
                f"the number of draws must be a whole number from 1 to"
                f" {MAX_DRAWN_NUMBERS // max(len(self.names), 1):,}, not {quoted(count)}"
            )
        found, first = np.empty((len(self.names), count)), 0
        for at in self.solution.draws(count, np.random.default_rng(seed)):
            values = [self.solution.values(quantity, at) for quantity in self.joint.quantities]
            found[:, first : (first := first + at.count)] = np.hstack(values).T
        return dict(zip(self.names, found, strict=True))

    def most_draws(self, width: int) -> int:
        return self.solution.affordable_draws(width)

    def variables(self, count: int, random: np.random.Generator) -> Floats:
        batches = self.solution.draws(count, random)
        return np.vstack(
            [np.hstack([at(p.variable) for p in self.joint.parameters]) for at in batches]
        )

    def expect(self, function: Callable[[Mapping[str, Array]], Any]) -> Estimate:
        return _sampled_mean(
            np.broadcast_to(function(self._draws), self._draws[self.names[0]].shape)
        )

    @cached_property
    def _draws(self) -> dict[str, Array]:
        return self.draws(self.solution.affordable_draws(len(self.names)), 0)

    def mean_log_likelihood(self) -> Estimate:
        main, own = self.solution.main, [f for f in self.joint.factors if f.response]
        sums = [RowSum(factor.term, factor.counts, self.joint.constants) for factor in own]

        def total(at: Doubles) -> Floats:
            with np.errstate(all="ignore"):
                return sum((each(at) for each in sums), np.zeros((at.count, 1)))

        if all(variables(factor.term).isdisjoint(main.density.inner) for factor in own):
            batches = (
                batch.average(None, lambda _, at: total(at))[used] for batch, used in main.batches()
            )
            [mean], [error] = main.average(np.concatenate(list(batches)))
            return estimated(mean, error + 2 * main.log_error * len(self.names))
        count = self.solution.affordable_draws(self.joint.rows // 4 + 1)
        drawn = map(total, self.solution.draws(count, np.random.default_rng(0)))
        return _sampled_mean(np.concatenate(list(drawn)))

    def modes(self) -> list[dict[str, Estimate]]:
        return [self._maximum(is_prior_included=True)[0]]

    def maximum_likelihood(self) -> tuple[dict[str, Estimate], Estimate]:
        return self._maximum(is_prior_included=False)

    def _maximum(self, *, is_prior_included: bool) -> tuple[dict[str, Estimate], Estimate]:
        own = [
            f for f in self.joint.factors if f.response or (is_prior_included and not f.is_jacobian)
        ]
        try:
            found = maximum(self.joint, own)
        except UndecidedError as error:
            undecided = Estimate("undecided", reason=str(error))
            return dict.fromkeys(self.names, undecided), undecided
        free = Estimate("undefined", reason="it is not a parameter that the density depends on")
        point = {n: estimated(*found.values[n]) if n in found.values else free for n in self.names}
        return point, estimated(found.height, found.error)


def _sampled_mean(values: Floats) -> Estimate:
    [mean], [error], *_ = Sampled(np.reshape(values, (-1, 1)).astype(float)).moments()
    if np.ptp(values):
        return estimated(mean, error)
    # A value that no draw took may still have this much probability.
    return Estimate(arb(mean, STANDARD_ERRORS**2 / len(values) * max(abs(mean), 1)))


def _condition(text: str) -> Tree:
    if not expressions.is_condition(tree := expressions.parse(text)):
        raise InvalidError("an inequality is expected, such as a > b or 0 < a < 1")
    return tree
