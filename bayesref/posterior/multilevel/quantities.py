"""How each reported quantity depends on the parameters, and its moments at a point of the grid."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property, reduce
from typing import Final

import numpy as np

from bayesref.posterior.multilevel.collapsed import Block, Collapsed
from bayesref.posterior.multilevel.elements import (
    Beta,
    Element,
    Gamma,
    Scaled,
    Trapezoid,
    Weighted,
    error_of_whole_rule,
)
from bayesref.posterior.multilevel.formulas import (
    LEAVES,
    Constants,
    Doubles,
    Flags,
    Floats,
    Indices,
    held,
    leaves,
    variable_of,
    variables,
)
from bayesref.posterior.multilevel.gaussian import Gaussian, GaussianBlock, Normal
from bayesref.posterior.multilevel.groups import ConjugateGroups
from bayesref.posterior.multilevel.joint import Parameter, Quantity
from bayesref.posterior.multilevel.structure import (
    Form,
    breaks,
    denominators,
    linear_form,
    own_leaf,
)
from bayesref.symbolic.algebra import Term, factors, summands, walk

_TRIALS: Final = 400


class Kind(Enum):
    GRID = auto()
    """Of the grid's parameters alone."""
    DISCRETE = auto()
    """Of the discrete scalars alone, or constant."""
    BLOCK = auto()
    """A function of its `core`, which is linear in one block given the other parameters."""
    OTHER = auto()


def _varies_only_through(term: Term, core: Term) -> bool:
    """Whether the term varies through `core` alone."""
    if term is core or not term.varies:
        return True
    return term.op not in LEAVES and all(_varies_only_through(arg, core) for arg in term.args)


def _is_of_one_sign(term: Term) -> bool:
    if term.op == "sum":
        return all(scale > 0 and _is_of_one_sign(part) for part, scale in summands(term))
    is_square = all(base.positive or power.p % 2 == 0 for base, power in factors(term))
    return is_square or term.op == "at_least"


@dataclass(frozen=True, eq=False)
class Dependence:
    """For the kind BLOCK, `form` is the core as a linear form in the block's variables."""

    quantity: Quantity
    """Without the elements whose distribution repeats another's."""
    kind: Kind
    density: Collapsed
    core: Term
    block: Block | None = None
    form: Form | None = None
    repeated: tuple[Quantity, Indices] | None = None
    """The quantity as it was given, and `places`."""

    @classmethod
    def of(cls, quantity: Quantity, density: Collapsed, *, moments: bool = True) -> "Dependence":
        """A function of a conjugate element has a cdf in closed form, but seldom `moments`."""
        found = cls._of_distinct(quantity, density, moments=moments)
        if found.block is None or isinstance(found.block, GaussianBlock):
            return found
        distinct, places = found.block.repeats.distinct(quantity, density.constants)
        if distinct is quantity:
            return found
        fewer = cls._of_distinct(distinct, density, moments=moments)
        return found if fewer.block is None else replace(fewer, repeated=(quantity, places))

    @property
    def original(self) -> Quantity:
        return self.repeated[0] if self.repeated else self.quantity

    @cached_property
    def places(self) -> Indices:
        """For each element as it was given, the element of `quantity` that stands for it."""
        return self.repeated[1] if self.repeated else np.arange(self.quantity.size)

    @cached_property
    def groups(self) -> Indices:
        """For each element as it was given, the independent group that it depends on."""
        assert self.block is not None
        leaf = own_leaf(self.original.value, *self.block.variables)
        assert leaf is not None
        return np.broadcast_to(held(leaf), self.original.size)

    @classmethod
    def _of_distinct(cls, quantity: Quantity, density: Collapsed, *, moments: bool) -> "Dependence":
        value, structure = quantity.value, density.structure
        used, other = variables(value), cls(quantity, Kind.OTHER, density, value)
        if used <= {p.variable for p in structure.discrete}:
            return cls(quantity, Kind.DISCRETE, density, value)
        if not other.is_smooth:
            return other
        if used <= {p.variable for p in structure.grid}:
            return cls(quantity, Kind.GRID, density, value)
        blocks = [block for block in density.blocks if not used.isdisjoint(block.variables)]
        for core in sorted(walk(value), key=lambda term: -term.serial) if len(blocks) == 1 else ():
            own = [leaf for leaf in leaves(core) if variable_of(leaf) in blocks[0].variables]
            is_simple = len(own) == 1 or (own and isinstance(blocks[0], GaussianBlock))
            is_core = (
                is_simple and all(x.op != "dot" for x in own) and _varies_only_through(value, core)
            )
            if is_core and (form := linear_form(core, blocks[0].variables)):
                found = cls(quantity, Kind.BLOCK, density, core, blocks[0], form)
                is_closed = isinstance(blocks[0], ConjugateGroups)
                if not (is_closed and moments) or found.is_linear or found._is_conjugate:
                    return found
        return other

    @property
    def is_smooth(self) -> bool:
        return not any(breaks([self.quantity.value], self.density.joint.continuous))

    @property
    def is_linear(self) -> bool:
        return self.core is self.quantity.value

    @property
    def _is_conjugate(self) -> bool:
        """Whether it is the gamma or beta variable itself, whose moments have a closed form."""
        return (
            isinstance(self.block, ConjugateGroups)
            and self.core.op == "element"
            and self.block.family.value(self.core) is self.quantity.value
        )

    @cached_property
    def poles(self) -> list[Term]:
        """Its denominators that change sign within the support, or add up squares that do."""
        if not (bases := denominators(self.quantity.value)):
            return []
        random, parameters = np.random.default_rng(0), self.density.joint.parameters
        trials = {}
        for p in parameters:
            # The orders of size that an unbounded variable may have are those of a bounded one's.
            logs = random.uniform(-1, 1, (_TRIALS, p.size)) * np.geomspace(1, 150, _TRIALS)[:, None]
            free = logs if p.is_bounded else np.exp(logs) * random.choice([-1, 1], logs.shape)
            trials[p.variable] = free if p.states is None else random.choice(p.states, logs.shape)
        at = Doubles(self.density.constants, trials)
        in_states = Doubles(self.density.constants, self.density.state_values)
        # The trials all but surely take every state of one element that has few.
        few = (p for p in parameters if p.states is not None and len(p.states) <= _TRIALS // 25)
        enumerated = {p.variable for p in few}

        def may_vanish(term: Term) -> bool:
            if not term.varies or term.positive:
                return False
            if variables(term) <= self.density.state_values.keys():
                return self._is_reached_zero(term, in_states)
            if variables(term) <= enumerated and len(leaves(term)) == 1:
                return self._is_reached_zero(term, at)
            if ((at(term) > 0).any(0) & (at(term) < 0).any(0)).any():
                return True
            if term.op == "product":
                return any(power > 0 and may_vanish(base) for base, power in factors(term))
            return term.op in ("sum", "at_least") and all(map(may_vanish, term.args))

        return list(filter(may_vanish, bases))

    def _is_reached_zero(self, denominator: Term, at: Doubles) -> bool:
        """Whether it is 0 in some discrete state, unless in a branch that is not taken there."""
        is_zero = at.is_zero(denominator)
        if not is_zero.any() or leaves(self.quantity.value) != leaves(denominator):
            return bool(is_zero.any())
        holed = np.where(is_zero, np.nan, at(denominator))
        marked = Doubles(at.constants, {**at.values, denominator: holed})
        guides = [x.args[0] for x in walk(self.quantity.value) if x.op == "where"]
        return any(np.isnan(marked(term)).any() for term in (self.quantity.value, *guides))

    @property
    def is_ratio(self) -> bool:
        """Whether it has one simple pole, on both sides of which it is unbounded."""
        parts = [f for part, _ in summands(self.quantity.value) for f in factors(part)]
        is_simple = [p for base, p in parts if base in self.poles] == [-1]
        if len(self.poles) != 1 or not is_simple:
            return False
        continuous = self.density.joint.continuous
        return bool(variables(self.poles[0]) & continuous) and not _is_of_one_sign(self.poles[0])

    def from_core(self, core: Floats) -> Floats:
        """The quantity, from values of its core with the elements along the last axis."""
        return self._at_core(core)(self.quantity.value)

    def rounding_from_core(self, core: Floats) -> Floats:
        """What `from_core` may lose, which is much where a formula cancels, as 1 − exp(−x) does."""
        return np.broadcast_to(self._at_core(core).rounding(self.quantity.value), core.shape)

    def overflows(self, core: Floats) -> Flags:
        """Where `from_core` is NaN beside an infinite step, as eᵗ/(1 + eᵗ) is far out."""
        at, value = self._at_core(core), self.quantity.value
        steps = [x for x in walk(value) if x.varies and _varies_only_through(x, self.core)]
        return np.asarray(
            np.isnan(at(value)) & reduce(np.logical_or, (np.isinf(at(x)) for x in steps))
        )

    def _at_core(self, core: Floats, constants: Constants | None = None) -> Doubles:
        return Doubles(constants or self.density.constants, {self.core: core})

    def _at_nodes(self, core: Normal | Scaled, at: Doubles) -> tuple[Doubles, Floats]:
        """The nodes of its core's rule, and their weights, along a first axis."""
        rule = core.nodes()
        assert rule is not None
        if not (isinstance(core, Scaled) and isinstance(core.element, Weighted)):
            return self._at_core(rule[0], at.constants), rule[1]
        # From the states themselves, since a comparison needs the separate terms of its sides.
        repeats, states = core.element.repeats, core.element.points
        states = np.broadcast_to(states, (len(states), 1, len(repeats.kinds)))
        return Doubles(at.constants, {**at.values, repeats.parameter.variable: states}), rule[1]

    def moments(
        self, given: Gaussian | Element | None, at: Doubles
    ) -> tuple[Floats, Floats, Floats]:
        """The mean and the variance at each point, and the error of that mean."""
        zero = np.zeros((1, 1))
        if given is None or self.form is None:
            error = (
                zero if isinstance(self.quantity, Parameter) else at.rounding(self.quantity.value)
            )
            return np.atleast_2d(at.of(self.quantity.value)), zero, np.atleast_2d(error)
        core = given.marginal(self.form, at)
        if self.is_linear:
            return core.mean, core.sd**2, zero
        if isinstance(given, Gamma | Beta) and isinstance(core, Scaled):
            mean, variance = (each[:, core.positions] for each in given.moments_of_value())
            return mean, variance, zero
        nodes, weights = self._at_nodes(core, at)
        values = np.where(weights > 0, nodes(self.quantity.value), 0)
        mean = (weights * values).sum(0)
        first = weights * (values - mean)
        variance = (first * (values - mean)).sum(0)
        if self.is_discrete:
            return mean, variance, (weights * nodes.rounding(self.quantity.value)).sum(0)
        # The even and the odd nodes are two coarser rules, and the end nodes show what is beyond.
        second = (first * (values - mean) - weights * variance) / np.sqrt(variance + 1e-300)
        change: Floats = np.add(*(abs(x[::2].sum(0) - x[1::2].sum(0)) for x in (first, second)))
        if isinstance(given, Trapezoid) and not given.is_resolved:
            sd = np.sqrt(variance + 1e-300)
            change = sd * error_of_whole_rule(change / sd)
        change = change + self.rounding_from_core(core.mean)
        return mean, variance, change + sum(8 * abs(x[[0, -1]]).sum(0) for x in (first, second))

    @property
    def is_discrete(self) -> bool:
        used = variables(self.quantity.value)
        return all(
            p.states is not None for p in self.density.joint.parameters if p.variable in used
        )
