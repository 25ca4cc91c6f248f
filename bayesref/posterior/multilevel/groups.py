"""A vector whose elements are independent given the other parameters, integrated all at once.

A beta or a gamma that the data keep in its family has a closed form, a discrete element is a sum,
and any other gets a trapezoid rule about its own mode, whose step and reach follow its error.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

import numpy as np

from bayesref.posterior.multilevel.elements import (
    Beta,
    Element,
    Gamma,
    Trapezoid,
    Weighted,
    stretched,
)
from bayesref.posterior.multilevel.formulas import (
    Constants,
    Doubles,
    Floats,
    Indices,
    RowSum,
    Values,
)
from bayesref.posterior.multilevel.group_densities import (
    GroupDensity,
    by_group,
    leaf_of,
    total,
    with_exponential_split,
)
from bayesref.posterior.multilevel.joint import Factor
from bayesref.posterior.multilevel.repeats import Repeats
from bayesref.posterior.multilevel.structure import addends, breaks, squares_of
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, walk

_FIRST_STEP: Final = 0.62
_FIRST_REACH: Final = 4.9
_MOST_NODES: Final = 700
_MOST_SEARCH_STEPS: Final = 60
_LEAST_IN_SEARCH: Final = 2e-4
"""Of the error that a search for modes allows."""
_MOST_SHARP: Final = 1e30
_CELLS_AT_ONCE: Final = 40_000


def subset(values: Values, chosen: Indices) -> Values:
    return {variable: value[chosen] for variable, value in values.items()}


class ConjugateGroups:
    """Each group's integral is the ratio of its posterior's normalising constant to its prior's,
    times the factors of the likelihood that do not hold the element."""

    def __init__(
        self,
        repeats: Repeats,
        family: type[Gamma] | type[Beta],
        sums: dict[bool, list[list[RowSum]]],
        constants: Constants,
    ) -> None:
        self.repeats, parameter = repeats, repeats.parameter
        self.parameter, self.variables = parameter, {parameter.variable}
        self.family, self._sums, self._constants = family, sums, constants
        self.cells = 8.0 * parameter.size
        self.cost = 250.0 * parameter.size

    @classmethod
    def recognised(cls, repeats: Repeats, constants: Constants) -> "ConjugateGroups | None":
        parameter, factors = repeats.parameter, repeats.factors
        for family in (Gamma, Beta) if parameter.is_normalised else ():
            # For the prior and for the rest: the parts of a, of b and of the remainder.
            sums: dict[bool, list[list[RowSum]]] = {True: [[], [], []], False: [[], [], []]}
            for factor in factors:
                known = {ONE_TERM: (0, 0), **family.statistics(leaf_of(factor, parameter))}
                pairs = [
                    with_exponential_split(*pair, parameter.variable)
                    for pair in addends(factor.term, [parameter.variable])
                ]
                if any(part not in known for _, part in pairs):
                    break
                terms = [algebra.linear((c, known[part][k]) for c, part in pairs) for k in (0, 1)]
                terms.append(algebra.linear((c, 1) for c, part in pairs if part is ONE_TERM))
                for own, term in zip(
                    sums[factor.prior_of is parameter.variable], terms, strict=True
                ):
                    own.append(by_group(term, factor, parameter, constants))
            else:
                return cls(repeats, family, sums, constants)
        return None

    def given(
        self, values: Values, allowed: Floats, *, resolved: bool = False
    ) -> list[tuple[Indices, Element]]:
        at, shape = Doubles(self._constants, values), (len(allowed), self.parameter.size)
        prior, data = (
            np.array([np.broadcast_to(total(own, at), shape) for own in self._sums[kind][:2]])
            for kind in (True, False)
        )
        found = self.family(prior, data)
        each = found.log_integrals + total(self._sums[False][2], at)
        found.log_integral, found.repeats = each @ self.repeats.counts, self.repeats
        return [(np.arange(len(allowed)), found)]


class _Conditional(NamedTuple):
    """The groups' log densities at some points, with the axes (point, element)."""

    origin: Floats
    precision: Floats
    """With `origin`, a normal prior's. Both are 0 if there is none."""
    constant: Floats
    rest: Callable[[Floats], Floats]
    rows: int
    sharpness: Floats | None
    """In place of `precision`, of a heavy-tailed prior about `origin`, to guide the search."""

    def __call__(self, offsets: Floats) -> Floats:
        """At origin + offsets, with the nodes along a first axis, and without `constant`."""
        found, half = np.empty(offsets.shape), self.precision / 2
        step = max(_CELLS_AT_ONCE // (self.rows * offsets.shape[1]), 1)
        for first in range(0, len(offsets), step):
            some = offsets[first : first + step]
            logs = self.rest(self.origin + some) - half * some**2
            np.fmax(logs, -np.inf, out=found[first : first + step])
        return found


class Groups:
    """Each group's integral is a sum over its states, or a trapezoid rule about its mode.

    A normal prior is computed from the element's offset from its mean, so a tiny sd is harmless.
    """

    def __init__(self, repeats: Repeats, constants: Constants) -> None:
        self.repeats, parameter, factors = repeats, repeats.parameter, repeats.factors
        self.parameter, self.variables = parameter, {parameter.variable}
        self._constants = constants
        terms = [(factor, factor.term) for factor in factors]
        self._prior: list[RowSum] = []
        priors = [f for f in factors if f.prior_of is parameter.variable and not f.is_jacobian]
        found = squares_of(priors[0].term, self.variables) if len(priors) == 1 else None
        if found and len(found[0]) == 1 and parameter.states is None:
            [(weight, form)], prior = found[0], priors[0]
            slope = form[leaf_of(prior, parameter)]
            parts = -form.get(ONE_TERM, ZERO_TERM) / slope, weight * slope**2
            self._prior = [by_group(part, prior, parameter, constants) for part in parts]
            terms[factors.index(prior)] = prior, found[1]
        self._peak = [] if self._prior or len(priors) != 1 else self._peak_of(priors[0])
        self._density = GroupDensity(parameter, terms, constants)
        self.has_kink = any(breaks([factor.term for factor in factors], self.variables))
        self.is_analytic = not self.has_kink
        """Whether halving a rule's step squares its error. If not, every rule is resolved."""
        self._usual = dict.fromkeys((False, True), (_FIRST_STEP, _FIRST_REACH))
        self._start = np.zeros((1, parameter.size)), np.ones((1, parameter.size))
        self._count_nodes(30 if parameter.states is None else len(parameter.states))

    def _peak_of(self, prior: Factor) -> list[RowSum]:
        """The location and sharpness of a prior with log(a + b·(x − location)²), as Student's."""
        for log in (x for x in walk(prior.term) if x.op == "log" and self.parameter.states is None):
            found = squares_of(log.args[0], self.variables)
            if found and len(found[0]) == 1 and found[1].positive:
                [(weight, form)], rest = found
                slope = form[leaf_of(prior, self.parameter)]
                parts = -form.get(ONE_TERM, ZERO_TERM) / slope, -weight * slope**2 / rest
                return [by_group(part, prior, self.parameter, self._constants) for part in parts]
        return []

    def _count_nodes(self, nodes: int) -> None:
        searched = 20 * (self.parameter.states is None)
        self.cost = (nodes + searched) * (self._density.cost + 8.0 * self.parameter.size)
        self.cells = max(nodes * self.parameter.size, self._density.rows * 4.0)

    def _conditional(self, values: Values, points: int) -> _Conditional:
        at, zeros = Doubles(self._constants, values), np.zeros((points, self.parameter.size))
        mean, precision = [zeros + each(at) for each in self._prior] or [zeros, zeros]
        constant, rest = self._density.given(at)
        constant = (zeros + constant) @ self.repeats.counts
        sharpness = None
        if self._peak:
            mean, sharpness = (zeros + each(at) for each in self._peak)
            # Doubles cannot place nodes within so narrow a peak.
            constant[(sharpness * np.maximum(mean**2, 1e-220) > _MOST_SHARP).any(1)] = np.nan
        return _Conditional(mean, precision, constant, rest, self._density.rows, sharpness)

    def _modes(
        self, values: Values, density: _Conditional, most: int = _MOST_SEARCH_STEPS
    ) -> tuple[Floats, Floats]:
        """Each group's mode, as an offset, and its width: by parabolas through three points."""
        known, spread = self._start
        pull = 1 / (1 + density.precision * spread**2)
        centre, width = (known - density.origin) * pull, spread * np.sqrt(pull)
        if density.sharpness is not None:
            # The mass is under the prior's peak, or else the group is an outlier.
            pull = 1 / (1 + density.sharpness * spread**2)
            far, near = density(np.array([centre, centre * pull]))
            far += np.log(np.minimum(abs(centre) / spread, 1))
            pull[far > near + np.log(pull) / 2] = 1
            centre, width = centre * pull, width * np.sqrt(pull)
        active = np.arange(len(centre))
        for iteration in range(most):
            if len(active) < len(density.origin):
                density = self._conditional(subset(values, active), len(active))
            offsets = centre[active] + width[active] * np.array([-1.0, 0, 1])[:, None, None]
            low, middle, high = density(offsets)
            curvature, slope = 2 * middle - low - high, (high - low) / 2
            is_between = middle >= np.maximum(low, high)
            vertex = np.nan_to_num(slope / abs(curvature))
            # A steep fall on one side says little of the width, so the gentler side limits it.
            gentler = np.maximum(2 * (middle - np.maximum(low, high)), 1) ** -0.5
            shrink = np.nan_to_num(curvature**-0.5).clip(gentler.clip(1e-3) / 3, 30)
            growth = np.where((curvature <= 0) | (abs(vertex) > 2), 2.5, 1.0)
            move = np.where(is_between, vertex * (curvature < 8), np.where(high > low, 1.0, -1.0))
            centre[active] += move * width[active]
            width[active] *= np.where(is_between, shrink, growth)
            slack = 1 + max(iteration - 6, 0) ** 2
            is_open = ~(
                is_between & (curvature > 0.3 / slack) & (curvature < 4 * slack)
            ) & np.isfinite(middle)
            if not len(active := active[is_open.any(1)]):
                break
        return centre, width

    def settle(self, values: Values, allowed: float) -> None:
        """Start every later search from the modes at this one point, and with its rules."""
        if self.parameter.states is not None:
            return
        density = self._conditional(values, 1)
        centre, width = self._modes(values, density)
        if np.isfinite(centre + width).all():
            # What the data alone say, so that any other prior can be combined with it.
            share = np.maximum(1 - density.precision * width**2, 0.05)
            self._start = density.origin + centre / share, width / np.sqrt(share)
        for resolved in (True, False):
            rule = self.given(values, np.full(1, allowed / 30), resolved=resolved)[-1][1]
            if isinstance(rule, Trapezoid) and len(rule.places) < 150:
                self._usual[resolved] = rule.places[1] - rule.places[0], rule.places[-1]
                self._count_nodes(len(rule.places))

    def has_other_modes(self, values: Values) -> bool:
        """Whether a fine scan at one point, out to a million widths, finds more mass."""
        if self.parameter.states is not None:
            return False
        usual = self.given(values, np.full(1, 1e-10), resolved=True)[-1][1]
        density = self._conditional(values, 1)
        nodes = int(np.clip(3e9 / self.cost, 1_000, 20_000))
        s = np.linspace(-45, 45, nodes)
        scan = self._rule(density, *self._modes(values, density), s, resolved=True)
        gap = abs(scan.log_integral - usual.log_integral)
        floor = 1e-9 * len(self.repeats.kinds)
        is_same = np.all(gap <= floor + 4 * (usual.error + scan.coarseness))
        return not (is_same and scan.truncation[0] < 10 * floor)

    def far_tails(self, values: Values, reach: float) -> tuple[Floats, Floats] | None:
        """Two places far out in each tail, and the log mass about them; None for a light prior.

        The axes are (side, place, point, group). `reach` is the most that a scale may have grown.
        """
        if self._prior or self.parameter.states is not None:
            return None
        density = self._conditional(values, max(map(len, values.values()), default=1))
        centre, width = self._modes(values, density)
        signs = np.array([-1.0, 1])[:, None, None, None]
        if self.parameter.is_bounded:
            lengths = np.array([100.0, 200])[:, None, None]
        else:
            lengths = (
                np.array([1e4, 1e7])[:, None, None]
                * reach
                * (abs(centre) + abs(density.origin) + width)
            )
        x = centre + signs * lengths
        logs = density(x.reshape(4, *centre.shape)).reshape(x.shape)
        logs += 0 if self.parameter.is_bounded else np.log(lengths)
        return (density.origin + x)[..., self.repeats.kinds], logs[..., self.repeats.kinds]

    def _rule(
        self, density: _Conditional, centre: Floats, width: Floats, s: Floats, *, resolved: bool
    ) -> Trapezoid:
        logs = density(centre + width * stretched(s)[:, None, None])
        resolved |= not self.is_analytic
        centre = density.origin + centre
        found = Trapezoid(self.repeats, s, centre, width, logs, is_resolved=resolved)
        found.log_integral += density.constant
        return found

    def given(
        self, values: Values, allowed: Floats, *, resolved: bool = False
    ) -> list[tuple[Indices, Element]]:
        """Sets of points with their distributions. Each set refines some points of the last.

        `allowed` is the error of the log integral at each point. A `resolved` rule is fine enough
        to be interpolated, as a cdf or a draw needs.
        """
        density, active = self._conditional(values, len(allowed)), np.arange(len(allowed))
        if (states := self.parameter.states) is not None:
            logs = density(states[:, None, None] + density.origin)
            weighted = Weighted(self.repeats, states[:, None, None], logs)
            weighted.log_integral += density.constant
            return [(active, weighted)]
        # A search passes points so remote that no effort would settle them, nor need it.
        is_search = allowed.min() > _LEAST_IN_SEARCH
        centre, width = self._modes(values, density, _MOST_SEARCH_STEPS // (5 if is_search else 1))
        most = _MOST_NODES // (6 if is_search else 1)
        found: list[tuple[Indices, Element]] = []
        step, reach = (_FIRST_STEP, _FIRST_REACH) if is_search else self._usual[resolved]
        while len(active) and reach / step < most / 2:
            if found:
                density = self._conditional(subset(values, active), len(active))
            s: Floats = step * np.arange(-round(reach / step), round(reach / step) + 1.0)
            rule = self._rule(density, centre[active], width[active], s, resolved=resolved)
            found.append((active, rule))
            # An error falls about as exp(−c/step), and a tail at least as exp(−c·stretched(reach)).
            needs = np.log(np.minimum(allowed[active], 0.5) / 3) / np.log(
                np.fmin([rule.coarseness, rule.truncation], 0.5) + 1e-300
            )
            is_coarse, is_short = (x > allowed[active] for x in (rule.coarseness, rule.truncation))
            step /= np.clip(needs[0, is_coarse].max(), 1.15, 2) if is_coarse.any() else 1
            reach += 3 * np.log(needs[1, is_short].max()).clip(0.25) if is_short.any() else 0
            active = active[is_short | is_coarse]
        return found
