"""The joint density of a model of any size: its parameters, and a formula for each line.

Every formula is in unconstrained variables. A parameter with one bound is that bound plus or minus
the exponential of its variable, and one with two is placed between them by the expit.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
from flint import arb, fmpq
from numpy.typing import ArrayLike

from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.multilevel.formulas import (
    EPSILON,
    Constants,
    Doubles,
    Flags,
    Floats,
    Indices,
    RowSum,
    jittered,
    variables,
)
from bayesref.posterior.multilevel.gradients import gradient_of
from bayesref.symbolic.algebra import Term, walk

_TRIAL_POINTS: Final = 16


@dataclass(frozen=True, eq=False)
class Index:
    """What the elements of a vector stand for: the values of a column, or a list of columns."""

    name: str
    labels: tuple[str, ...]
    codes: Indices | None = None
    """For each row of the data, the position of its label."""


@dataclass(frozen=True, eq=False)
class Quantity:
    """A parameter or a derived quantity. The rows of a vector's formula are its elements."""

    name: str
    index: Index | None
    value: Term

    @property
    def size(self) -> int:
        return len(self.index.labels) if self.index else 1

    @property
    def names(self) -> list[str]:
        return [f"{self.name}[{x}]" for x in self.index.labels] if self.index else [self.name]


@dataclass(frozen=True, eq=False)
class Parameter(Quantity):
    variable: Term
    lower: Term | None
    upper: Term | None
    is_normalised: bool
    """Whether its prior integrates to 1 by itself."""
    states: Floats | None = None
    """The values that it can take, if it is discrete."""

    @property
    def is_bounded(self) -> bool:
        return self.lower is not None or self.upper is not None


@dataclass(frozen=True, eq=False)
class Factor:
    """The log density of some rows of one line of the model, each repeated `counts` times."""

    line: str
    """Such as "[priors] a[county]"."""
    term: Term
    counts: Floats
    prior_of: Term | None = None
    """The variable, if this is its prior or its Jacobian."""
    is_jacobian: bool = False
    is_mass: bool = False
    """Whether it is a probability, of a discrete or a censored value, and not a density."""
    side: int = 0
    """See `Densities.censored_side`."""
    response: Term | None = None
    """What was observed, if this is part of the likelihood."""
    rows: tuple[Indices, Indices] | None = None
    """The rows of its line that it covers, and the row of the term that stands for each."""


@dataclass(frozen=True, eq=False)
class Joint:
    """A point is an array whose last axis has every element of every parameter, in order."""

    parameters: tuple[Parameter, ...]
    factors: tuple[Factor, ...]
    quantities: tuple[Quantity, ...]
    """What is reported: the parameters as the user wrote them, and the derived quantities."""
    proper: bool
    rows: int
    order_prior: "Joint | None" = None
    """The priors of ordered parameters, if the density has yet to be divided by their integral."""

    @cached_property
    def constants(self) -> Constants:
        return Constants()

    @cached_property
    def places(self) -> dict[str, tuple[Quantity, int]]:
        """By the name of each element."""
        return {name: (q, k) for q in self.quantities for k, name in enumerate(q.names)}

    def find(self, name: str) -> tuple[Quantity, int]:
        if name not in self.places:
            raise InvalidError(
                f"there is no parameter {quoted(name)}{suggestion(name, self.places)}"
            )
        return self.places[name]

    @property
    def has_latent_groups(self) -> bool:
        """Whether a vector over the data's groups has a prior or a scale that is learnt."""
        groups = {p.variable for p in self.parameters if p.index and p.index.codes is not None}
        derived = (q for q in self.quantities if q.index and not isinstance(q, Parameter))
        return any(len(variables(f.term)) > 1 for f in self.factors if f.prior_of in groups) or any(
            len(variables(q.value)) > 1 and variables(q.value) & groups for q in derived
        )

    def support(self, quantity: Quantity) -> tuple[float, float]:
        """Ends that the quantity is known to keep within."""
        ends = (quantity.lower, quantity.upper) if isinstance(quantity, Parameter) else (None, None)
        widest = 0.0 if quantity.value.positive else -np.inf, np.inf
        lower, upper = (
            wide if end is None or end.varies else float(self.constants(end)[0])
            for end, wide in zip(ends, widest, strict=True)
        )
        return lower, upper

    def is_continuous(self, quantity: Quantity) -> bool:
        """Whether every element varies with the continuous parameters, and is nowhere cut off."""
        nodes = (term for term in walk(quantity.value) if term.varies)
        is_cut = any(term.op in ("where", "at_least") for term in nodes)
        is_discrete = variables(quantity.value).isdisjoint(self.continuous)
        return not (is_cut or is_discrete or self.seems_constant(quantity).any())

    @property
    def continuous(self) -> frozenset[Term]:
        """The variables of the continuous parameters."""
        return frozenset(p.variable for p in self.parameters if p.states is None)

    def seems_constant(self, quantity: Quantity) -> Flags:
        """For each element: whether trial points give it one value, as for a[g] − a[1] at g = 1."""
        return np.broadcast_to(self._at_trial_points().is_constant(quantity.value), quantity.size)

    def seems_zero(self, term: Term) -> bool:
        """Whether it is only rounding at trial points, as is the total of some weights less 1."""
        return bool(self._at_trial_points().is_zero(term).all())

    def _at_trial_points(self) -> Doubles:
        sizes = np.geomspace(1e-12, 30, _TRIAL_POINTS)[:, None]
        points = sizes * np.random.default_rng(0).normal(size=(_TRIAL_POINTS, self.size))
        return Doubles(self.constants, self.split(np.vstack([points, -points])))

    @property
    def size(self) -> int:
        return sum(parameter.size for parameter in self.parameters)

    def split(self, points: ArrayLike) -> dict[Term, Floats]:
        """The value of each variable."""
        whole = np.asarray(points, dtype=float)
        if whole.shape[-1:] != (self.size,):
            raise InvalidError(f"a point has {self.size} coordinates, not {whole.shape[-1:]}")
        ends = np.cumsum([parameter.size for parameter in self.parameters])
        parts = np.split(whole, ends[:-1], axis=-1)
        return {p.variable: part for p, part in zip(self.parameters, parts, strict=True)}

    def evaluate(self, terms: Iterable[Term], points: ArrayLike) -> list[Floats]:
        return list(map(Doubles(self.constants, self.split(points)), terms))

    def constrain(self, points: ArrayLike) -> dict[str, Floats]:
        """Each quantity at unconstrained points, with its elements along a last axis."""
        at, shape = Doubles(self.constants, self.split(points)), np.shape(points)[:-1]
        return {q.name: np.broadcast_to(at(q.value), (*shape, q.size)) for q in self.quantities}

    def unconstrain(self, values: Mapping[str, ArrayLike]) -> Floats:
        """Points, from each parameter with its elements along a last axis; NaN outside a limit."""
        found: dict[Term, Floats] = {}
        for parameter in self.parameters:
            x, at = np.atleast_1d(values[parameter.name]), Doubles(self.constants, found)
            with np.errstate(all="ignore"):
                above = 0.0 if parameter.lower is None else np.log(x - at(parameter.lower))
                below = 0.0 if parameter.upper is None else np.log(at(parameter.upper) - x)
            found[parameter.variable] = np.asarray(above - below if parameter.is_bounded else x)
        return np.concatenate(list(found.values()), axis=-1, dtype=float)

    @cached_property
    def _sums(self) -> list[RowSum]:
        return [RowSum(factor.term, factor.counts, self.constants) for factor in self.factors]

    def log_factors(self, points: ArrayLike) -> Floats:
        """Each of `factors`, along a last axis."""
        at, shape = Doubles(self.constants, self.split(points)), np.shape(points)[:-1]
        with np.errstate(all="ignore"):
            found = [np.broadcast_to(total(at), (*shape, 1)) for total in self._sums]
        return np.concatenate(found, axis=-1)

    def log_density(self, points: ArrayLike, *, jacobian: bool = True) -> Floats:
        """The log of prior × likelihood, with every constant."""
        kept = [jacobian or not factor.is_jacobian for factor in self.factors]
        return np.asarray(self.log_factors(points)[..., kept].sum(-1))

    def log_likelihood(self, point: Mapping[str, arb]) -> Estimate:
        """At a point given by the name of each element, whose balls' radii count in the error."""
        names = [name for parameter in self.parameters for name in parameter.names]
        if missing := [name for name in names if name not in point]:
            raise InvalidError(f"a point needs the value of {quoted(missing[0])}")
        values = {p.name: [float(point[name]) for name in p.names] for p in self.parameters}
        radii = {p.name: [float(point[name].rad()) for name in p.names] for p in self.parameters}
        here, ahead = (
            self.unconstrain(
                {name: np.add(x, k * np.array(radii[name])) for name, x in values.items()}
            )
            for k in (0, 1)
        )
        own = replace(self, factors=tuple(factor for factor in self.factors if factor.response))
        if not own.factors:
            return Estimate(fmpq(0), True)
        terms = own.log_factors(np.array([here, jittered(here), ahead]))
        error = 4 * abs(terms[1:] - terms[0]).sum() + 1e3 * EPSILON * abs(terms[0]).sum()
        error += 2 * abs(own.gradient(here)) @ abs(ahead - here)
        if not np.isfinite(terms[0].sum() + error):
            raise InvalidError("the likelihood is zero or undefined at this point")
        return Estimate(arb(terms[0].sum(), error))

    def gradient(self, points: ArrayLike, *, jacobian: bool = True) -> Floats:
        """Of `log_density`, in the unconstrained variables."""
        values = self.split(points)
        kept = [(f.term, f.counts) for f in self.factors if jacobian or not f.is_jacobian]
        found = gradient_of(kept, self.constants, values)
        return np.concatenate([found[p.variable] for p in self.parameters], axis=-1)
