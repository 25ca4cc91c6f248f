"""The distribution function of each reported element, with its error, and its quantiles.

An integrated parameter's is a mixture over the grid's nodes. For the grid's own parameters,
see `slices`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from typing import Final, Self, TypeAlias

import numpy as np
from scipy import special

from bayesref.errors import UndecidedError
from bayesref.posterior.multilevel.collapsed import Conditionals
from bayesref.posterior.multilevel.elements import Element, Scaled
from bayesref.posterior.multilevel.formulas import Doubles, Flags, Floats, Indices, variables
from bayesref.posterior.multilevel.gaussian import Gaussian, GaussianBlock, Normal
from bayesref.posterior.multilevel.groups import Groups
from bayesref.posterior.multilevel.integral import Integral
from bayesref.posterior.multilevel.quantities import Dependence

_MOST_STEPS: Final = 80
MOST_CELLS: Final = 3e7
_NEARBY: Final = (-0.17, 0.11)
"""In widths. A rule's error at one point may be small by chance, so it is also taken here."""
_ROOT_TWO_PI: Final = math.sqrt(2 * math.pi)
_LEAST_ATOM: Final = 1e-15
_SMALL_SHIFT: Final = 1e-12
"""In widths. Rounding that moves a core by less is taken to move its cdf by this much."""
NO_VALUE: Final = "it has no value at some points of the posterior"
CHECKED_LEVELS: Final = np.array([0.025, 0.5, 0.975])


class Marginal(ABC):
    """Of each element of a quantity. Arguments have an entry for each of the `chosen` elements,
    which may repeat."""

    @abstractmethod
    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        """The probabilities and their errors."""

    @abstractmethod
    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        """The quantiles and their errors, which are infinite where they are undecided."""


class Continuous(Marginal):
    """With a density, so that Newton's method gives the quantiles."""

    centres: Floats
    widths: Floats
    """About the means and sds, which start the search."""
    rounding: Floats
    """The error of each element's values."""

    @abstractmethod
    def _at(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats]:
        """The probabilities, the densities and the errors of the probabilities."""

    def _error_nearby(self, x: Floats, chosen: Indices, widths: Floats) -> Floats:
        nearby = np.concatenate([x + k * widths for k in _NEARBY])
        errors = self._at(nearby, np.tile(chosen, len(_NEARBY)))[2]
        return np.asarray(np.fmax.reduce(errors.reshape(len(_NEARBY), -1)))

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        with np.errstate(all="ignore"):
            below, density, error = self._at(x, chosen)
            error = np.fmax(error, self._error_nearby(x, chosen, self.widths[chosen]))
        return below.clip(0, 1), error + np.nan_to_num(abs(density)) * self.rounding[chosen]

    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        """Newton's method on the normal scores, within a bracket."""
        scores, centres, widths = special.ndtri(levels), self.centres[chosen], self.widths[chosen]
        x, errors = centres + widths * scores, np.full(len(levels), np.inf)
        low, high, densities = -errors, errors.copy(), np.ones(len(levels))
        active, last = np.arange(len(levels)), errors.copy()
        with np.errstate(all="ignore"):
            for _ in range(_MOST_STEPS):
                here = x[active]
                below, density, error = self._at(here, chosen[active])
                gap = levels[active] - below
                low[active] = np.where(gap > 0, here, low[active])
                high[active] = np.where(gap > 0, high[active], here)
                score = special.ndtri(below)
                step = (scores[active] - score) * np.exp(-(score**2) / 2) / _ROOT_TWO_PI / density
                leap = 3 * (widths[active] + abs(here - centres[active]))
                ahead, middle = here + step.clip(-leap, leap), (low + high)[active] / 2
                is_inside = (low[active] <= ahead) & (ahead <= high[active])
                middle = np.where(np.isfinite(middle), middle, here + np.sign(gap) * leap)
                # What one more step leaves is about the square of the gap, in units of the tail.
                left = 30 * gap**2 / np.minimum(levels, 1 - levels)[active]
                # Between separate modes the density changes faster than that supposes.
                slope = np.nan_to_num((density - densities[active]) / (here - last[active]))
                left, last[active] = np.maximum(left, 2 * abs(slope) * step**2), here
                is_done = (
                    is_inside & (left < error / 10 + 1e-14) & (abs(step) < 1e-3 * widths[active])
                )
                x[active] = np.where(is_inside, ahead, middle)
                errors[active[is_done]], densities[active] = (error + left)[is_done], density
                if not len(active := active[~is_done & np.isfinite(below)]):
                    break
            tails = np.minimum(levels, 1 - levels)
            local = np.fmin(widths, 2 * tails / densities)
            errors = np.fmax(errors, self._error_nearby(x, chosen, local))
            is_known = (errors < tails / 10) & (densities > 0)
            # The density may fall across the interval, by about its share of the tail.
            errors *= 1 + 10 * errors / tails
            return x, np.where(is_known, errors / densities + self.rounding[chosen], np.inf)


class Mixed(Continuous):
    """Of a dependence's core: a mixture of its distributions at the grid's nodes."""

    def __init__(self, integral: Integral, dependence: Dependence, digits: int) -> None:
        self._integral, self._dependence, self._digits = integral, dependence, digits
        self._cells = len(integral.average.weights) * len(integral.density.states)
        answers = self._gathered(lambda core: (core.mean, core.sd, core.has_atoms.astype(float)))
        means, sds, atoms = np.split(answers, 3, axis=1)
        weights = abs(integral.average.weights)[:, None] / abs(integral.average.weights).sum()
        self.centres = (weights * np.nan_to_num(means)).sum(0)
        self.widths = (weights * np.nan_to_num(np.hypot(means - self.centres, sds))).sum(0)
        self.has_atoms: Flags = (weights * atoms).sum(0) > _LEAST_ATOM
        """For each element: whether it can be discrete given the node, as k·b is when k is 0."""
        own = integral.columns.get(dependence.original)
        relative = (
            integral.probability_error
            if own is None
            else integral.rounding(own) / integral.units[own]
        )
        self.rounding = relative * self.widths

    def _cores(
        self,
    ) -> Iterator[tuple[Conditionals, Flags, list[tuple[Indices, Normal | Scaled]]]]:
        dependence = self._dependence
        for batch, is_used in self._integral.batches(resolved=isinstance(dependence.block, Groups)):
            with np.errstate(all="ignore"):
                cores = [
                    (places, given.marginal(dependence.form, at))
                    for places, given, at in batch.each(dependence.block)
                    if given and dependence.form
                ]
            is_light = isinstance(cores[0][1], Normal)
            yield batch.without_blocks() if is_light else batch, is_used, cores

    @cached_property
    def _kept(self) -> list[tuple[Conditionals, Flags, list[tuple[Indices, Normal | Scaled]]]]:
        block, size = self._dependence.block, self._dependence.quantity.size
        cells = size if block is None or isinstance(block, GaussianBlock) else block.cells
        return list(self._cores()) if self._cells * cells < MOST_CELLS else []

    def shortfall(self) -> float:
        """The ratio of the errors to those allowed, at the usual levels of a few elements."""
        if not len(smooth := np.flatnonzero(~self.has_atoms)):
            return 0.0
        chosen = smooth[np.unique(np.linspace(0, len(smooth) - 1, 12).astype(np.intp))]
        levels, chosen = np.repeat(CHECKED_LEVELS, len(chosen)), np.tile(chosen, 3)
        x = self.centres[chosen] + self.widths[chosen] * special.ndtri(levels)
        with np.errstate(all="ignore"):
            _, density, error = self._at(x, chosen)
            in_widths = error / (density * self.widths[chosen] + 0.01)
        return float(np.nan_to_num(in_widths).max() / 10.0**-self._digits)

    def _gathered(self, ask: Callable[[Normal | Scaled], Sequence[Floats | float]]) -> Floats:
        """What `ask` gives, side by side, with a row for each node and averaged over the states."""
        found = []
        with np.errstate(all="ignore"):
            for batch, is_used, cores in self._kept or self._cores():
                answers = [(k, np.hstack(np.broadcast_arrays(*ask(core)))) for k, core in cores]
                found.append(batch.mixed(batch.gathered(answers))[is_used])
        return np.concatenate(found)

    def _at(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats, Floats]:
        average, step = self._integral.average, max(int(MOST_CELLS / 6 / self._cells), 1)
        shares = abs(average.weights) / abs(average.weights).sum()
        found = []
        for first in range(0, len(x), step):
            some = slice(first, first + step)
            answers = self._gathered(lambda core: core.cdf(x[some], chosen[some]))  # noqa: B023
            below, density, inner = np.split(np.nan_to_num(answers, copy=False), 3, axis=1)
            mean, error = average(below)
            found.append([mean, average.weights @ density, error + 2 * shares @ inner])
        below, density, error = np.concatenate(found, axis=1)
        return below, density, error + self._integral.probability_error


class Mapped(Marginal):
    """A monotone function of what has another marginal."""

    _REACH: Final = np.sinh(np.linspace(-7, 7, 561))

    def __init__(self, core: Continuous, dependence: Dependence) -> None:
        self._core, self._dependence = core, dependence
        self._table = table = core.centres + core.widths * self._REACH[:, None]
        if np.isnan(values := dependence.from_core(table)).any():
            usable = np.where(dependence.overflows(table), np.nan, table)
            self._table = table = table.clip(np.fmin.reduce(usable), np.fmax.reduce(usable))
            values = dependence.from_core(table)
        with np.errstate(all="ignore"):
            self._signs = np.sign(values[-1] - values[0])
            rises = np.diff(values, axis=0) * self._signs
            if (rises < 0).any():  # Where it levels off, it may waver by its rounding.
                rounding = dependence.rounding_from_core(table)
                rises += rounding[1:] + rounding[:-1]
        self.is_monotone = bool((abs(self._signs) == 1).all() and not (rises < 0).any())
        self.is_monotone &= not (np.isnan(values).any() or dependence.poles)

    def _from_core(self, core: Floats, chosen: Indices) -> Floats:
        return self._applied(self._dependence.from_core, core, chosen)

    def _rounding(self, core: Floats, chosen: Indices) -> Floats:
        return self._applied(self._dependence.rounding_from_core, core, chosen)

    def _applied(
        self, function: Callable[[Floats], Floats], core: Floats, chosen: Indices
    ) -> Floats:
        """The function may hold data, so each value goes into its own element's place."""
        order = np.argsort(chosen, kind="stable")
        repeats = np.empty_like(chosen)
        repeats[order] = np.arange(len(chosen)) - np.searchsorted(chosen[order], chosen[order])
        whole = np.tile(self._core.centres, (repeats.max() + 1, 1))
        whole[repeats, chosen] = core
        return function(whole)[repeats, chosen]

    def _inverse(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        """A bracket for the core where the quantity passes x, or else an end of the table."""
        low, high, signs = self._table[0, chosen], self._table[-1, chosen], self._signs[chosen]
        for _ in range(64):
            middle = (low + high) / 2
            is_past = (self._from_core(middle, chosen) - x) * signs > 0
            low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
        return low, high

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        low, high = self._inverse(x, chosen)
        below, error = self._core.cdf(low, chosen)
        rounding, shift = self._rounding(low, chosen), _SMALL_SHIFT * self._core.widths[chosen]
        with np.errstate(invalid="ignore"):
            change = abs(self._from_core(low + shift, chosen) - self._from_core(low, chosen))
        error = error + _SMALL_SHIFT
        if (is_flat := ~(change > 2 * rounding)).any():
            for side in (x - rounding, x + rounding):
                moved = self._inverse(side[is_flat], chosen[is_flat])[0]
                error[is_flat] += abs(self._core.cdf(moved, chosen[is_flat])[0] - below[is_flat])
        beyond = np.where(low == self._table[0, chosen], below, 0)
        beyond += np.where(high == self._table[-1, chosen], 1 - below, 0)
        return np.where(self._signs[chosen] > 0, below, 1 - below), error + beyond

    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        core, error = self._core.quantile(
            np.where(self._signs[chosen] > 0, levels, 1 - levels), chosen
        )
        low, x, high = (
            self._from_core(core + k * np.nan_to_num(error), chosen) for k in (-1, 0, 1)
        )
        with np.errstate(invalid="ignore"):
            spread = np.maximum(abs(high - x), abs(x - low)) + 4 * np.spacing(abs(x))
            spread += self._rounding(core, chosen)
        return x, np.where(np.isfinite(error), spread, np.inf)


class Assembled(Marginal):
    """Element k is element `places[k]` of the marginal `part(owners[k])`.

    Each part is made when it is first needed. Elements that share a place are computed once.
    """

    def __init__(self, part: Callable[[int], Marginal], owners: Indices, places: Indices) -> None:
        self._part, self._owners, self._places = cache(part), owners, places

    @classmethod
    def repeating(cls, distinct: Marginal, places: Indices) -> Self:
        return cls(lambda _: distinct, np.zeros_like(places), places)

    def _ask(self, question: str, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        found, owners = np.empty((2, len(x))), self._owners[chosen]
        for owner in np.unique(owners).tolist():
            own = owners == owner
            pairs, back = np.unique(
                [x[own], self._places[chosen[own]]], axis=1, return_inverse=True
            )
            answers = getattr(self._part(owner), question)(pairs[0], pairs[1].astype(np.intp))
            found[:, own] = np.array(answers)[:, back]
        return found[0], found[1]

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        return self._ask("cdf", x, chosen)

    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        return self._ask("quantile", levels, chosen)


class Finite(Marginal):
    """Each element has a row of ascending `values`, and its cdf at them.

    A value within its `rounding` of x counts as x, as 0.1·k does for 0.3 at k = 3.
    """

    def __init__(self, values: Floats, rounding: Floats, below: Floats, errors: Floats) -> None:
        self._values, self._rounding = values, rounding
        self._below, self._errors = (np.pad(each, [(0, 0), (1, 0)]) for each in (below, errors))
        self._below[:, -1], self._errors[:, -1] = 1, 0

    @classmethod
    def of(cls, integral: Integral, dependence: Dependence) -> Self | None:
        """None if the values are too many to tabulate."""
        tabulate = _over_states if dependence.block is None else _over_group_states
        if (table := tabulate(integral, dependence)) is None:
            return None
        (values, rounding, masses), size = table, dependence.quantity.size
        if np.isnan(values).any() or (dependence.poles and np.isinf(values).any()):
            raise UndecidedError(NO_VALUE)
        order = np.argsort(values - rounding, axis=1)
        sums = np.take_along_axis(masses, order[None], 2).cumsum(2)
        below, errors = (x.reshape(size, -1) for x in integral.average(sums.reshape(len(sums), -1)))
        errors = np.maximum(errors, errors.max(1, keepdims=True) / 4) + integral.probability_error
        return cls(
            np.take_along_axis(values, order, 1),
            np.take_along_axis(rounding, order, 1),
            below,
            errors,
        )

    def cdf(self, x: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        places = (self._values[chosen] - self._rounding[chosen] <= x[:, None]).sum(1)
        return self._below[chosen, places].clip(0, 1), self._errors[chosen, places]

    def quantile(self, levels: Floats, chosen: Indices) -> tuple[Floats, Floats]:
        below, errors = self._below[chosen, 1:], self._errors[chosen, 1:]
        places = (
            chosen,
            np.array([(below + k * errors >= levels[:, None]).argmax(1) for k in (1, -1)]),
        )
        (low, high), rounding = self._values[places], self._rounding[places]
        is_one_value = high - rounding[1] <= low + rounding[0]
        return low, np.where(is_one_value, rounding[0], np.inf)


_Table: TypeAlias = tuple[Floats, Floats, Floats]
"""Values and their rounding errors, with the axes (element, value), and their probabilities, with
the axes (node, element, value)."""


def _over_states(integral: Integral, dependence: Dependence) -> _Table:
    """For a function of the discrete scalars."""
    density, quantity = integral.density, dependence.quantity
    at, shape = (
        Doubles(density.constants, density.state_values),
        (len(density.states), quantity.size),
    )
    values, rounding = (np.broadcast_to(f(quantity.value), shape).T for f in (at, at.rounding))
    masses = np.concatenate([batch.shares[is_used] for batch, is_used in integral.batches()])
    return values, rounding, masses[:, None]


def _over_group_states(integral: Integral, dependence: Dependence) -> _Table | None:
    """For a function of one discrete element. If it holds discrete scalars too, it has a
    value for each of the element's states in each of theirs."""
    block, form, density = dependence.block, dependence.form, integral.density
    assert isinstance(block, Groups) and block.parameter.states is not None and form
    size, count = dependence.quantity.size, len(block.parameter.states)
    has_scalars = not variables(dependence.quantity.value).isdisjoint(density.state_values)
    states = len(density.states) if has_scalars else 1
    if has_scalars and len(integral.average.weights) * size * count * states > MOST_CELLS:
        return None

    def weights(given: Gaussian | Element | None, at: Doubles) -> Floats:
        rule = given and given.marginal(form, at).nodes()
        assert rule
        found = np.broadcast_to(rule[1], (*rule[1].shape[:2], size))
        return found.transpose(1, 2, 0).reshape(found.shape[1], -1)

    masses = []
    for batch, is_used in integral.batches():
        given = batch.in_each_state(block, weights).reshape(*batch.shares.shape, size, count)
        shares = batch.shares[is_used, :, None, None]
        joint = shares * np.where(shares > 0, given[is_used], 0)
        masses.append(joint if has_scalars else joint.sum(1, keepdims=True))
    own = np.broadcast_to(
        block.parameter.states[:, None, None], (count, 1, len(block.repeats.kinds))
    )
    at = Doubles(density.constants, {**density.state_values, block.parameter.variable: own})
    values, rounding = (
        np.broadcast_to(f(dependence.quantity.value), (count, states, size)).T.reshape(size, -1)
        for f in (at, at.rounding)
    )
    return values, rounding, np.concatenate(masses).swapaxes(1, 2).reshape(-1, *values.shape)
