"""The moments and the distribution of each quantity, by the best method that applies to it."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Final

import numpy as np

from bayesref.errors import BayesrefError, UndecidedError
from bayesref.numerics.exact import INF, NEG_INF
from bayesref.posterior.estimates import TOO_HEAVY, UNSETTLED, Estimate, estimated
from bayesref.posterior.multilevel import sampling
from bayesref.posterior.multilevel.formulas import Doubles, Floats, variables
from bayesref.posterior.multilevel.groups import ConjugateGroups, Groups
from bayesref.posterior.multilevel.growth import outgrows, outgrows_its_group
from bayesref.posterior.multilevel.integral import Integral
from bayesref.posterior.multilevel.joint import Joint, Parameter, Quantity
from bayesref.posterior.multilevel.marginals import (
    NO_VALUE,
    Assembled,
    Finite,
    Mapped,
    Marginal,
    Mixed,
)
from bayesref.posterior.multilevel.quantities import Dependence, Kind
from bayesref.posterior.multilevel.slices import Sliced
from bayesref.posterior.multilevel.structure import own_leaf
from bayesref.posterior.multilevel.ties import TOO_CLOSE, false_ties
from bayesref.symbolic.algebra import Term, factors, walk

Progress = Callable[[str], None]

MOST_DRAWS: Final = 400_000
_MOST_PROMOTED: Final = 4
_MOST_ON_GRID_WITH_THEM: Final = 6
_CONSTANCY_TRIALS: Final = 32
_RARE_TRIALS: Final = 1_000
_STRETCH: Final = 3
_MOST_FALSE_TIES: Final = 3
"""Draws. The error of any figure from draws allows for many more than these."""
_MOST_SLICED: Final = 24
_MOST_CELLS: Final = 3e7
_LEAST_SOUND: Final = 0.05
"""An error of more than this, in sds, is itself too uncertain to state."""

_MAY_DIVERGE: Final = Estimate("undecided", reason="it is not clear whether this moment exists")


class Solution:
    """Most results come from the `main` integral. A quantity that it cannot serve gets an integral
    of its own, or else draws. Each is computed when it is first asked for."""

    def __init__(
        self, joint: Joint, digits: int, progress: Progress = lambda job: None, effort: float = 1.0
    ) -> None:
        self.joint, self.digits, self._progress, self._effort = joint, digits, progress, effort
        self._sources: dict[Quantity, tuple[Integral, Dependence]] = {}
        self._moments: dict[Quantity, list[tuple[Estimate, Estimate]]] = {}
        self._marginals: dict[Quantity, Marginal] = {}
        self._samples: dict[Quantity, sampling.Sampled] = {}

    @cached_property
    def main(self) -> Integral:
        self._progress("the evidence and the moments")
        joint = self.joint
        return Integral(joint, joint.quantities, self.digits, effort=self._effort, may_overrun=True)

    @cached_property
    def _finer(self) -> Integral | None:
        """Quantiles need a finer grid than moments do."""
        main = self.main
        if not main.density.size or main.rule.count * main.density.cost > main.budget / 4:
            return None
        self._progress("a finer grid")
        try:
            return Integral(
                self.joint, self.joint.quantities, self.digits + 3, effort=self._effort / 3
            )
        except BayesrefError:
            return None

    @cached_property
    def log_integral(self) -> Estimate:
        value, error = self.main.average.log_total, self.main.log_error
        if self.joint.order_prior and self.joint.proper:
            try:
                order = Integral(self.joint.order_prior, (), self.digits + 1)
            except BayesrefError:
                return Estimate("undecided", reason="the priors' chance of the order is not known")
            value, error = value - order.average.log_total, error + order.log_error
        return estimated(value, error)

    @property
    def sampled(self) -> list[str]:
        """The quantities that have needed draws so far."""
        return [quantity.name for quantity in self._samples]

    def source(self, quantity: Quantity) -> tuple[Integral, Dependence]:
        """The integral that serves a quantity, and how the quantity depends on its parameters."""
        if quantity not in self._sources:
            main = self.main
            dependence = main.dependences.get(quantity) or Dependence.of(quantity, main.density)
            self._sources[quantity] = main, dependence
            if dependence.kind is Kind.OTHER or (
                dependence.kind is Kind.BLOCK and not dependence.is_linear and quantity.size == 1
            ):
                self._move_to_grid(dependence)
            if self._sources[quantity][1].kind is Kind.OTHER:
                self._integrate_by_rules(dependence)
        return self._sources[quantity]

    def _move_to_grid(self, dependence: Dependence) -> None:
        """A function of a few normal parameters that is not linear gets a grid that holds them."""
        quantity, density = dependence.quantity, self.main.density
        used = variables(quantity.value)
        inner = [p for p in self.joint.parameters if p.variable in used & density.inner]
        count = sum(p.size for p in inner)
        is_few = 0 < count <= min(_MOST_PROMOTED, _MOST_ON_GRID_WITH_THEM - density.size)
        if (
            not is_few
            or not dependence.is_smooth
            or (dependence.kind is Kind.BLOCK and self._mapped(self.main, dependence))
        ):
            return
        self._progress(quantity.name)
        try:
            on_grid = used | {p.variable for p in density.structure.grid}
            own = Integral(self.joint, [quantity], self.digits, on_grid, self._effort / 2)
        except BayesrefError:
            return
        self._sources[quantity] = own, own.dependences[quantity]

    def _integrate_by_rules(self, dependence: Dependence) -> None:
        """A function of one conjugate element, such as a beta's odds, needs each group's rule."""
        quantity, blocks = dependence.quantity, self.main.density.blocks
        inner = variables(quantity.value) & self.main.density.inner
        closed = [set(x.variables) for x in blocks if isinstance(x, ConjugateGroups)]
        if not (dependence.is_smooth and inner in closed and own_leaf(quantity.value, *inner)):
            return
        self._progress(quantity.name)
        try:
            own = Integral(
                self.joint, [quantity], self.digits, effort=self._effort / 2, by_rules=inner
            )
        except BayesrefError:
            return
        if own.dependences[quantity].kind is Kind.BLOCK:
            self._sources[quantity] = own, own.dependences[quantity]

    def _mapped(self, integral: Integral, dependence: Dependence) -> Marginal | None:
        """The marginal of a function of one block, unless it needs draws."""
        if dependence.is_discrete:
            finite = Finite.of(integral, dependence)
            return finite and Assembled.repeating(finite, dependence.places)
        core = Mixed(integral, dependence, self.digits)
        if integral is self.main and core.shortfall() > 1 and (finer := self._finer):
            twin = Dependence.of(dependence.original, finer.density, moments=False)
            core = min(core, Mixed(finer, twin, self.digits), key=Mixed.shortfall)
        integrated: Marginal = core
        if not (dependence.is_linear or (integrated := Mapped(core, dependence)).is_monotone):
            return None
        # An atom makes the cdf jump, which neither the grid nor Newton's method can follow.
        is_drawn, given = core.has_atoms[dependence.places], dependence.original
        return Assembled(
            lambda drawn: self._sample(given) if drawn else integrated,
            is_drawn.astype(np.intp),
            np.where(is_drawn, np.arange(given.size), dependence.places),
        )

    def _sliced(self, integral: Integral, dependence: Dependence) -> Marginal:
        """Each element gets a grid of its own, and a share of the budget. A constant has no
        contours to slice, and is read from draws."""
        sizes = (q.size for q, each in integral.dependences.items() if each.kind is Kind.GRID)
        budget, quantity = 1.5 * integral.budget / max(sum(sizes), 3), dependence.quantity
        density, elements = integral.density, np.arange(quantity.size)
        z = 3 * np.random.default_rng(0).normal(size=(_CONSTANCY_TRIALS, density.size))
        at = Doubles(density.constants, density.values(integral.transport(z)[0]))
        is_drawn = np.broadcast_to(at.is_constant(quantity.value), quantity.size)

        def part(k: int) -> Marginal:
            if is_drawn[k]:
                return self._sample(quantity)
            return Sliced(integral, dependence, k, budget)

        return Assembled(part, elements, elements * is_drawn)

    def _conjugate(self, quantity: Quantity) -> Marginal | None:
        """Of a monotone function of a gamma or beta element, which needs no integral of its own."""
        density = self.main.density
        if not any(isinstance(block, ConjugateGroups) for block in density.blocks):
            return None
        dependence = Dependence.of(quantity, density, moments=False)
        is_shared = quantity.size > 1 and not quantity.value.rowwise
        if is_shared or not isinstance(dependence.block, ConjugateGroups):
            return None
        self._progress(f"the distribution of {quantity.name}")
        return self._mapped(self.main, dependence)

    def has_density(self, quantity: Quantity) -> bool:
        """Whether a scalar is a smooth function of continuous parameters, with a cdf to match."""
        if not (used := variables(quantity.value)) or not used <= self.joint.continuous:
            return False
        if found := self._conjugate(quantity):
            self._marginals[quantity] = found
        return bool(found) or self.source(quantity)[1].kind is not Kind.OTHER

    def marginal(self, quantity: Quantity) -> Marginal:
        if quantity not in self._marginals and (closed := self._conjugate(quantity)):
            self._marginals[quantity] = closed
        if quantity not in self._marginals:
            integral, dependence = self.source(quantity)
            self._progress(f"the distribution of {quantity.name}")
            found: Marginal | None = None
            if quantity.size > 1 and not quantity.value.rowwise:
                alike = self.marginal(Quantity(quantity.name, None, quantity.value))
                found = Assembled.repeating(alike, np.zeros(quantity.size, np.intp))
            elif dependence.kind is Kind.DISCRETE:
                found = Finite.of(integral, dependence)
            elif dependence.kind is Kind.BLOCK:
                found = self._mapped(integral, dependence)
            elif dependence.kind is Kind.GRID and quantity.size <= _MOST_SLICED:
                found = self._sliced(integral, dependence)
            self._marginals[quantity] = found or self._sample(quantity)
        return self._marginals[quantity]

    def draws(self, count: int, random: np.random.Generator) -> Iterator[Doubles]:
        """A batch at a time."""
        for values in sampling.draws(self.main, count, random):
            yield Doubles(self.joint.constants, values)

    def affordable_draws(self, width: int) -> int:
        cost = 4 * self.main.density.cost + 100 * width
        return int(
            np.clip(min(self.main.budget / 4 / cost, _MOST_CELLS / width), 2_000, MOST_DRAWS)
        )

    def values(self, quantity: Quantity, at: Doubles) -> Floats:
        return np.broadcast_to(at(quantity.value), (at.count, quantity.size))

    def _sample(self, quantity: Quantity) -> sampling.Sampled:
        if quantity not in self._samples:
            self._progress(f"draws of {quantity.name}")
            batches = self.draws(self.affordable_draws(quantity.size), np.random.default_rng(0))
            parts, doubts = [], np.zeros(quantity.size)
            for at in batches:
                values = self.values(quantity, at)
                parts.append(np.broadcast_arrays(values, at.rounding(quantity.value)))
                doubts += false_ties(quantity.value, at, self.joint.continuous).sum(0)
            values, rounding = np.concatenate(parts, axis=1)
            is_at_pole = np.isinf(values).any() and self.source(quantity)[1].poles
            if is_at_pole or np.isnan(values).any():
                raise UndecidedError(NO_VALUE)
            if doubts.max() > _MOST_FALSE_TIES:
                raise UndecidedError(TOO_CLOSE)
            self._samples[quantity] = sampling.Sampled(values, rounding)
        return self._samples[quantity]

    def moments(self, quantity: Quantity) -> list[tuple[Estimate, Estimate]]:
        """Each element's mean and sd."""
        if quantity not in self._moments:
            integral, dependence = self.source(quantity)
            if dependence.poles:
                found = [(TOO_HEAVY if dependence.is_ratio else _MAY_DIVERGE,) * 2] * quantity.size
            elif dependence.kind is Kind.OTHER:
                found = self._sampled_moments(quantity)
            else:
                if quantity not in integral.columns:
                    integral = Integral(self.joint, [quantity], self.digits, effort=self._effort)
                own = range(len(integral.units))[integral.columns[quantity]]
                distinct = [_moments(integral, quantity, k) for k in own]
                found = [distinct[k] for k in integral.dependences[quantity].places]
            self._moments[quantity] = self._without_outgrown(quantity, found)
        return self._moments[quantity]

    def _without_outgrown(
        self, quantity: Quantity, found: list[tuple[Estimate, Estimate]]
    ) -> list[tuple[Estimate, Estimate]]:
        """Undecided in place of each moment whose integrand may outgrow the density's fall."""
        main, flags = self.main, np.zeros((2, quantity.size), bool)
        if _is_bounded(quantity.value) or not (
            main.density.size and any(m.exists for m, _ in found)
        ):
            return found
        integral, dependence = self.source(quantity)
        if isinstance(dependence.block, Groups):
            flags |= outgrows_its_group(dependence, integral.rays)
        is_linear = integral is main and dependence.kind is Kind.BLOCK and dependence.is_linear
        if not isinstance(quantity, Parameter) and (
            not is_linear or _has_exponential(quantity.value)
        ):
            flags |= outgrows(quantity, main.density, main.rays)
        return [
            (
                _MAY_DIVERGE if first and mean.exists else mean,
                _MAY_DIVERGE if (first or second) and sd.exists else sd,
            )
            for (mean, sd), (first, second) in zip(found, flags.T, strict=True)
        ]

    def _sampled_moments(self, quantity: Quantity) -> list[tuple[Estimate, Estimate]]:
        """Draws cannot show that a moment exists, so the formula must."""
        used = [p for p in self.joint.parameters if p.variable in variables(quantity.value)]
        free = {p.variable for p in used if not p.is_bounded}
        # Between two bounds the exponential is the odds, and no ray follows a group's element.
        groups = self.main.density.structure.groups
        free |= {p.variable for p in groups if p.lower is not None and p.upper is not None}
        columns = [self.main.columns[p] for p in used if p in self.main.columns]
        is_heavy = any(self.main.is_heavy[:, own].any() for own in columns)
        if not _is_bounded(quantity.value) and (is_heavy or _grows_fast(quantity.value, free)):
            return [(_MAY_DIVERGE, _MAY_DIVERGE)] * quantity.size
        rows = zip(*self._sample(quantity).moments(self._in_rare_cases(quantity)), strict=True)
        return [
            (estimated(m, m_error), estimated(sd, sd_error)) for m, m_error, sd, sd_error in rows
        ]

    def _in_rare_cases(self, quantity: Quantity) -> Floats:
        """Values at some draws, but in any discrete states, and in branches that none took."""
        random = np.random.default_rng(0)
        at = next(self.draws(_RARE_TRIALS, random))
        states = {
            p.variable: random.choice(p.states, (at.count, p.size))
            for p in self.joint.parameters
            if p.states is not None
        }
        cases: list[dict[Term, Floats]] = [states]
        for choice in (x for x in walk(quantity.value) if x.op == "where" and x.args[0].varies):
            holds = at.is_positive(choice.args[0])
            flipped = holds ^ (holds == holds[0]).all(0)
            cases.append({choice: np.where(flipped, *map(at, choice.args[1:]))})
        others = [Doubles(at.constants, {**at.values, **case}) for case in cases]
        found = [self.values(quantity, each) for each in others]
        return np.concatenate([*found, self._past_kinks(quantity, at)])

    def _past_kinks(self, quantity: Quantity, at: Doubles) -> Floats:
        """Values at draws spread out past a kink that none had crossed, and otherwise NaN."""
        spread = {
            v: x + (_STRETCH - 1) * (x - x.mean(0)) if v in self.joint.continuous else x
            for v, x in at.values.items()
        }
        far, is_past = Doubles(at.constants, spread), np.zeros(1, bool)
        for kink in (x for x in walk(quantity.value) if x.op == "at_least" and x.varies):
            near, moved = (np.greater(*map(each, kink.args)) for each in (at, far))
            is_past = is_past | ((near == near[0]).all(0) & (moved != near[0]))
        return np.where(is_past, self.values(quantity, far), np.nan)


def _is_bounded(term: Term) -> bool:
    if term.op in ("sum", "where"):
        return all(map(_is_bounded, term.args[term.op == "where" :]))
    if term.op == "product":
        return all(
            _is_bounded(base) if power > 0 else not base.varies or (base - 1).positive
            for base, power in factors(term)
        )
    return (
        not term.varies
        or term.detail in ("sin", "cos")
        or (term.op == "exp" and term.args[0].op == "tail")
    )


def _has_exponential(term: Term) -> bool:
    """Other than of a scale's own variable, which is the scale."""
    powers = (x.args[0] for x in walk(term) if x.op == "exp" or x.detail == "expm1")
    return any(x.varies and x.op != "variable" for x in powers)


def _grows_fast(term: Term, free: set[Term]) -> bool:
    """Whether it holds the exponential of an unbounded parameter, or a negative power."""
    if not term.varies or _is_bounded(term):
        return False
    if term.op == "exp" or term.detail == "expm1":
        return not variables(term).isdisjoint(free) or any(
            c < 0 for c in term.args[0].detail or () if term.args[0].op == "sum"
        )
    is_inverse = term.op == "product" and any(p < 0 and b.varies for b, p in factors(term))
    return is_inverse or any(_grows_fast(arg, free) for arg in term.args)


def _moments(integral: Integral, quantity: Quantity, column: int) -> tuple[Estimate, Estimate]:
    """One element's mean and sd: numbers only if they exist and their errors are small."""
    mean, mean_error, sd, sd_error = (float(each[column]) for each in integral.moments)
    is_heavy, diverges = integral.is_heavy[:, column], integral.diverges[:, column]
    if diverges[0]:
        falls, rises = integral.sides[:, column]
        is_floored = isinstance(quantity, Parameter) and quantity.lower is not None
        if quantity.value.positive or is_floored or not falls:
            return Estimate(INF), Estimate(INF)
        return (TOO_HEAVY, TOO_HEAVY) if rises else (Estimate(NEG_INF), Estimate(INF))
    if is_heavy[0]:
        return _MAY_DIVERGE, _MAY_DIVERGE
    unit = integral.units[column]
    reach = _LEAST_SOUND * (unit if is_heavy[1] or not sd > 0 else sd)
    if isinstance(quantity, Parameter) and quantity.states is not None:
        # A state that is all but certain has next to no sd, so the step between states is the unit.
        reach = max(reach, _LEAST_SOUND)
    # An sd that has not settled may be vast, and is then no measure of the mean's error.
    allowed = reach if sd_error < reach else min(reach, _LEAST_SOUND * max(unit, abs(mean)))
    first = estimated(mean, mean_error) if mean_error < allowed else UNSETTLED
    if is_heavy[1]:
        return first, Estimate(INF) if diverges[1] else _MAY_DIVERGE
    return first, estimated(sd, sd_error) if sd_error < reach else UNSETTLED
