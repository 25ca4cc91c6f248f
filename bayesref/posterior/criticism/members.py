"""Many members of one family at once, in doubles: their masses between limits, and their draws.

All of it follows from the family's class in `bayesref.distributions`.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any, Final, NamedTuple

import numpy as np

from bayesref import catalogue
from bayesref.catalogue.own_families import OWN_FAMILIES
from bayesref.distributions.symbolic_tails import LogTails, log_tails_of
from bayesref.errors import UndecidedError
from bayesref.numerics.exact import HALF, Infinity
from bayesref.posterior.families import log_of_product
from bayesref.symbolic.algebra import Array, Term, as_term, variable
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import DOUBLES

MAX_SUMMED_MASSES: Final = 100_000
_MASSES_AT_ONCE: Final = 200_000
_X: Final = variable("a point")
_LEAST_YIELD: Final = 0.1
"""Drawing again is quicker than inverting while this share of the draws lies within the limits."""
_NEWTON_STEPS: Final = 8
_CLOSE: Final = 1e-9
_SIGN_BIT: Final = np.iinfo(np.int64).min


class _Formulas(NamedTuple):
    arguments: dict[str, Term]
    support: tuple[Any, Any]
    log_density: Term | None
    log_tails: LogTails | None
    log_step: Term | None
    """For counts, the log of P(x + 1)/P(x)."""


@cache
def _formulas(name: str) -> _Formulas:
    subject = catalogue.subject(name)
    if subject.formulas.period:
        raise UndecidedError(f"data from {name} are angles, which have no tails or order to check")
    arguments = {argument.name: variable(argument.name) for argument in subject.arguments}
    family = subject.formulas(*arguments.values())
    if (pivot := family.pivot(_X)) is None and not family.discrete:
        raise UndecidedError(
            f"data from {name} cannot be replicated, since it has no formula for its cdf"
        )
    step = family.density(_X + 1) / family.density(_X)
    return _Formulas(
        arguments,
        family.support(),
        log_of_product(family.density(_X)),
        None if pivot is None else log_tails_of(pivot),
        log_of_product(step) if family.discrete else None,
    )


OWN_FAMILIES.caches.append(_formulas.cache_clear)


def _ranks(x: Array) -> Array:
    """Doubles as integers in the same order. Applied twice, it gives back the doubles' bits."""
    bits = x.view(np.int64)
    return np.where(bits < 0, _SIGN_BIT - bits, bits)


def _halfway(low: Array, high: Array) -> Array:
    """The middle one of the doubles between two, so that 64 halvings close any bracket."""
    return _ranks((_ranks(low) >> 1) + (_ranks(high) >> 1)).view(np.float64)


class FamilyMembers:
    """A family whose arguments are arrays, which broadcast against each other."""

    def __init__(self, name: str, arguments: Mapping[str, Any]) -> None:
        self._name, self._arguments = name, arguments
        self._subject, self._formulas = catalogue.subject(name), _formulas(name)
        self._step = int(self._subject.formulas.discrete)
        """The gap between neighbouring values: 1 for counts, and else 0."""
        self._first, self._last = (
            float(end) if isinstance(end, Infinity) else self._at(as_term(end), 0.0)
            for end in self._formulas.support
        )

    def _at(self, term: Term | None, x: Any) -> Array:
        assert term is not None
        given = {self._formulas.arguments[key]: value for key, value in self._arguments.items()}
        values = {key: np.asarray(value) for key, value in (given | {_X: x}).items()}
        return Points(DOUBLES, values)(term)

    def _chosen(self, mask: Array) -> "FamilyMembers":
        arguments = {key: _picked(each, mask) for key, each in self._arguments.items()}
        return FamilyMembers(self._name, arguments)

    def _tail(self, x: Any, *, above: bool) -> Any:
        """P(X > x), or else P(X ≤ x)."""
        x = np.floor(x) if self._step else x
        before, after = x < self._first if self._step else x <= self._first, x >= self._last
        if np.all(before | after):
            return 1.0 * (before if above else after)
        if self._formulas.log_tails is None:
            inside = self._summed(x)[above]
        else:
            inside = np.exp(self._at(self._formulas.log_tails[above], x))
        return np.where(before, above, np.where(after, not above, inside))

    def _summed(self, x: Array) -> tuple[Array, Array]:
        """Both tails of counts that start at zero, from their masses."""
        is_bounded = np.isfinite(self._last).all()
        most = np.max(self._last if is_bounded else x[np.isfinite(x)])
        if most > MAX_SUMMED_MASSES:
            raise UndecidedError(
                f"{self._name} is summed over at most {MAX_SUMMED_MASSES:,} counts"
            )
        log_mass = self._at(self._formulas.log_density, 0.0)
        below = above = np.full(np.broadcast(x, log_mass).shape, -np.inf)
        batches = 1 + int(most) * below.size // _MASSES_AT_ONCE
        for counts in np.array_split(np.arange(most + 1), min(batches, int(most) + 1)):
            k = counts.reshape(-1, *[1] * below.ndim)
            steps = np.where(k < self._last, self._at(self._formulas.log_step, k), -np.inf)
            later = log_mass + steps.cumsum(axis=0) + np.zeros(below.shape)
            logs = np.concatenate([np.broadcast_to(log_mass, later[:1].shape), later[:-1]])
            log_mass = later[-1]
            below = np.logaddexp(below, _log_sum(np.where(k <= x, logs, -np.inf)))
            above = np.logaddexp(above, _log_sum(np.where(k > x, logs, -np.inf)))
        if not is_bounded:
            return np.exp(below), -np.expm1(below)
        # The first mass may have lost digits to its gamma functions, and their ratios have not.
        whole = np.logaddexp(below, above)
        return np.exp(below - whole), np.exp(above - whole)

    def between(self, lower: Any, upper: Any) -> Any:
        """P(lower ≤ X ≤ upper), as a difference of whichever tails are the smaller."""
        lower = np.ceil(lower) - 1 if self._step else lower
        if np.all(lower == -np.inf):
            return self._tail(upper, above=False)
        mass = self._tail(lower, above=True) - self._tail(upper, above=True)
        if np.any(upper < np.inf):
            below = self._tail(lower, above=False)
            mass = np.where(below < 0.5, self._tail(upper, above=False) - below, mass)
        return np.maximum(mass, 0)

    def draw(self, random: np.random.Generator, shape: Any, lower: Any, upper: Any) -> Array:
        """Draws between limits: by rejection, or by inversion where most would be rejected."""
        drawn = self._own_draws(random, shape)
        missing = ~((lower <= drawn) & (drawn <= upper))
        if missing.any():
            others, ends = self._chosen(missing), [_picked(end, missing) for end in (lower, upper)]
            is_slow = missing.mean() > 1 - _LEAST_YIELD
            again = others._inverted if is_slow else others.draw
            drawn[missing] = again(random, missing.sum(), *ends)
        return drawn

    def _own_draws(self, random: np.random.Generator, shape: Any) -> Array:
        arguments = [
            np.asarray(self._arguments[a.name], int if a.kind.read(HALF) is None else float)
            for a in self._subject.arguments
        ]
        try:
            drawn = self._subject.formulas(*arguments).draw(random, shape)
        except ValueError:  # NumPy refuses counts that could pass 2⁶³.
            drawn = None
        return np.full(shape, np.nan) if drawn is None else np.asarray(drawn, dtype=float)

    def _inverted(self, random: np.random.Generator, size: Any, lower: Any, upper: Any) -> Array:
        """Draws between limits, by solving for whichever tail is the smaller there."""
        low = np.broadcast_to(np.maximum(lower, self._first) - self._step, size)
        high = np.broadcast_to(np.minimum(upper, self._last), size)
        share, mass = random.random(size), self.between(lower, upper)
        below = self._tail(low, above=False) + share * mass
        above = self._tail(high, above=True) + (1 - share) * mass
        drawn = np.full(size, np.nan)
        for is_above, target, mask in ((False, below, below <= 0.5), (True, above, below > 0.5)):
            mask = mask & (mass > 0)
            solve = self._chosen(mask)._solved
            drawn[mask] = solve(target[mask], low[mask], high[mask], above=is_above)
        return drawn

    def _solved(self, target: Array, low: Array, high: Array, *, above: bool) -> Array:
        """The least x in (low, high] with this tail: by Newton on the tail's log, or by halving."""
        found, places = np.empty(len(target)), np.arange(len(target))
        members, steps, sign = self, 0, -1 if above else 1
        x = low + self._step if above else high
        while len(places):
            tail = members._tail(x, above=above)
            excess = sign * np.log(tail / target)
            low, high = np.where(excess < 0, x, low), np.where(excess < 0, high, x)
            found[places] = high if self._step else x
            newton = x - excess * tail / np.exp(members._at(self._formulas.log_density, x))
            x = _halfway(low, high)
            if self._step:
                x = np.clip(np.floor(x), low + 1, high - 1)
                newton = np.clip(np.round(newton), low + 1, high - 1)
            going = (low < x) & (x < high) & (bool(self._step) | (abs(excess) > _CLOSE))
            if (steps := steps + 1) < _NEWTON_STEPS or steps % 2:
                x = np.where((low < newton) & (newton < high), newton, x)
            members = members._chosen(going)
            places, target, x, low, high = (a[going] for a in (places, target, x, low, high))
        return found


def _log_sum(logs: Array) -> Array:
    top = np.maximum(logs.max(axis=0), -1e300)
    return np.asarray(top + np.log(np.exp(logs - top).sum(axis=0)))


def _picked(values: Any, mask: Array) -> Array:
    return np.broadcast_to(values, mask.shape)[mask]


class FlatMembers(NamedTuple):
    logarithmic: bool

    def between(self, lower: Any, upper: Any) -> Any:
        lower = np.minimum(lower, upper)
        return np.log(upper / lower) if self.logarithmic else upper - lower

    def draw(self, random: np.random.Generator, shape: Any, lower: Any, upper: Any) -> Array:
        if self.logarithmic:
            return np.asarray(np.exp(random.uniform(np.log(lower), np.log(upper), shape)))
        return np.asarray(random.uniform(lower, upper, shape))
