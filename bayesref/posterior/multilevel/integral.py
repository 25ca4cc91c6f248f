"""The integral over the grid's parameters: the evidence, and the moments of what is reported."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Final, NamedTuple

import numpy as np
from scipy import sparse

from bayesref.errors import UndecidedError, UndefinedError, listed
from bayesref.posterior.multilevel.averages import Average, allowed_error, integrate
from bayesref.posterior.multilevel.collapsed import Collapsed, Conditionals
from bayesref.posterior.multilevel.edges import find_edges
from bayesref.posterior.multilevel.elements import Element
from bayesref.posterior.multilevel.formulas import (
    EPSILON,
    Constants,
    Doubles,
    Flags,
    Floats,
    Indices,
    jittered,
)
from bayesref.posterior.multilevel.gaussian import Gaussian
from bayesref.posterior.multilevel.joint import Joint, Quantity
from bayesref.posterior.multilevel.modes import Mode, find_modes
from bayesref.posterior.multilevel.polynomial import Polynomial, fitted
from bayesref.posterior.multilevel.quantities import Dependence, Kind
from bayesref.posterior.multilevel.rules import Grid, Integrand, Lattice, Rule
from bayesref.posterior.multilevel.structure import (
    breaks,
    find_structure,
    is_concave,
    may_be_multimodal,
)
from bayesref.posterior.multilevel.tail_checks import Rays, check_group_scales, check_ties
from bayesref.posterior.multilevel.transport import Transport
from bayesref.symbolic.algebra import Term

BUDGET: Final = 10e9
"""For the evidence and the moments, in the nanoseconds of `Collapsed.cost`."""
_OVERRUN: Final = 3
"""The multiple of the budget that a rule may take if it is close to its digits."""
_MOST_NODES: Final = 1_500_000
_MOST_CELLS: Final = 6e7
_OVERHEAD: Final = 2_000
"""Of placing a node, for each dimension."""
_ROUNDING_POINTS: Final = 24
_COSTLY: Final = 30_000
"""The cost of a point above which a polynomial is worth fitting."""
_MOST_FITTED: Final = 6
_APART: Final = 4.0
"""In sds: the distance from which a map about one mode serves another badly."""
_LEAST_SD: Final = 0.01
"""The narrowest mode that one grid may span, as a share of the distance between modes."""
_LEAST_SWEPT: Final = 40
_MOST_SWEPT: Final = 3_000


class ElementMoments(NamedTuple):
    """Of every element that has them, side by side."""

    mean: Floats
    mean_error: Floats
    sd: Floats
    sd_error: Floats


class _Nodes(NamedTuple):
    points: Floats
    allowed: Floats
    """The error that was allowed in each of the `logs`."""
    logs: Floats
    """Of the density in standard coordinates."""
    errors: Floats
    answers: Floats
    """See `Integral._answers`."""
    kept: list[Conditionals] | None
    """The blocks' distributions, if there is room to keep them for quantiles."""


class Integral:
    """It is computed on construction, which raises if the posterior is improper or out of reach.

    1. Find the modes of the collapsed density, and check along rays that its mass is finite.
    2. Fit a map to standard coordinates.
    3. Evaluate probes: points along the rays and at other modes. One that the rule does not cover
       stands for mass that it missed, and counts towards every error.
    4. Refine a rule until the evidence and the moments hold the digits, or the budget is spent.

    Variables in `on_grid` are not integrated out, and groups in `by_rules` get no closed form.
    """

    def __init__(
        self,
        joint: Joint,
        quantities: Sequence[Quantity],
        digits: int,
        on_grid: Collection[Term] = (),
        effort: float = 1.0,
        *,
        may_overrun: bool = False,
        by_rules: Collection[Term] = (),
    ) -> None:
        self.joint, self.digits, self.budget = joint, digits, BUDGET * effort
        structure = find_structure(joint, on_grid)
        self.density = density = Collapsed(joint, structure, joint.constants, by_rules)
        self._disturbed = Collapsed(joint, structure, Constants(jitter=True), by_rules)
        """The same density from jittered data, to measure rounding."""
        terms = [factor.term for factor in joint.factors]
        kinked, jumps = breaks(terms, joint.continuous)
        self.is_smooth = not kinked
        self._check_feasible(jumps)
        check_ties(joint)
        check_group_scales(joint, structure)
        self.has_one_mode = not density.size or (
            len(density.states) == 1 and all(map(is_concave, terms))
        )
        """Whether the formula shows it. A marginal of a log-concave density is log-concave."""
        self.modes = self._find_modes()
        self.rays = Rays.cast(density, self._disturbed, self.modes[0])
        self.rays.check_proper(density)
        if not self.modes[0].is_settled:
            self._refuse_kinked_groups()
            raise UndecidedError(
                "the density has no clear peak: it is flat or still rising along some direction, as"
                " when the data do not determine a parameter; use narrower priors"
            )
        self.transport = Transport.fitted(density, self.modes[0], density.is_bounded)
        self.dependences = {q: Dependence.of(q, density) for q in quantities}
        self._with_moments = [
            each
            for each in self.dependences.values()
            if each.kind is not Kind.OTHER and not each.poles
        ]
        ends = np.cumsum([0, *(each.quantity.size for each in self._with_moments)])
        self.columns = {
            each.original: slice(ends[k], ends[k + 1]) for k, each in enumerate(self._with_moments)
        }
        """Each quantity's place in `moments`."""
        self._width = int(ends[-1])
        self.spanned: list[Mode] = []
        """The modes, if the grid is laid over several."""
        about_the_mode = self.transport
        if self._span_modes():
            with suppress(UndecidedError):
                self._integrate(effort, may_overrun=may_overrun)
                return
            self.transport, self.spanned = about_the_mode, []
        self._integrate(effort, may_overrun=may_overrun)

    def _integrate(self, effort: float, *, may_overrun: bool) -> None:
        density = self.density
        self._standardise()
        self._probe()
        self._nodes: list[_Nodes] = []
        cost = density.cost + _OVERHEAD * density.size + 100 * self._width * len(density.states)
        most = min(_MOST_NODES * effort, _MOST_CELLS / (3 * self._width + 1))
        self.tolerance = max(2 * 10.0**-self.digits, min(self._noise(), 1e-3))
        self.rule = integrate(
            self._start,
            density,
            density.size,
            min(self.budget / cost, most),
            self.tolerance,
            self._shortfall,
            is_smooth=self.is_smooth,
            cost=cost,
            edges=find_edges(density, self.transport),
            utmost=min(_OVERRUN * self.budget / cost, most) if may_overrun else 0,
            least_sd=self.transport.least_sd,
        )
        self._check_result()

    def rivals(self, depth: float) -> list[Mode]:
        """The main mode, and those whose log mass is within `depth` of its own."""
        least = self.modes[0].height + self.modes[0].log_volume - depth
        return [m for m in self.modes if m.is_settled and m.height + m.log_volume > least]

    def _differ_in_state(self, modes: Sequence[Mode]) -> bool:
        batches = self.density.batches(np.array([mode.point for mode in modes]))
        return len({state for batch in batches for state in batch.shares.argmax(1).tolist()}) > 1

    def _span_modes(self) -> bool:
        """Lay one fine grid over the modes that discrete states give, if that is affordable."""
        modes, size = self.rivals(2.3 * self.digits + 5), self.density.size
        is_apart = any(modes[0].distances(mode.point) > _APART for mode in modes[1:])
        if not (is_apart and size <= Lattice.MOST_DIMENSIONS and self._differ_in_state(modes)):
            return False
        transport = Transport.spanning(modes)
        places = transport.inverse(np.array([mode.point for mode in modes]))
        nodes = 4 * (2 * Lattice.SPAN / transport.least_sd) ** size
        if (
            nodes * (self.density.cost + _OVERHEAD * size) > self.budget
            or transport.least_sd < _LEAST_SD
            or np.linalg.norm(places, axis=1).max() > Lattice.SPAN
        ):
            return False
        self.transport, self.spanned = transport, modes
        return True

    def _check_feasible(self, jumps: bool) -> None:
        density = self.density
        if jumps:
            raise UndecidedError(
                "the density jumps where a comparison of a continuous parameter changes; make that"
                " parameter discrete, as with discrete_uniform"
            )
        # The fewest points that the search for the mode, the probes and a rule can do with.
        fewest = 150 * density.size + 4 * density.size**3
        if density.cost * fewest > 3 * self.budget:
            raise UndecidedError(
                f"{density.size} dimensions need a grid, and each of its points takes about"
                f" {density.cost / 1e6:.2g} ms, so the integral would take minutes; use fewer rows,"
                " fewer crossed groups or fewer parameters that are not normal, or run a sampler"
            )

    def _find_modes(self) -> list[Mode]:
        density = self.density
        affordable = self.budget / 4 / density.cost / (15 * (density.size + 3) ** 2)
        scales = [p.variable for p in density.structure.grid if p.is_bounded]
        only_bounded = len(density.states) == 1 and all(
            is_concave(factor.term, scales) for factor in self.joint.factors
        )
        wanted = 3 * density.is_bounded.sum() if only_bounded else 3 + 4 * density.size
        starts = 0 if self.has_one_mode else int(np.clip(affordable, 3, wanted))
        self._check_determined()
        axes = [p for p in density.structure.grid for _ in p.names]
        swept = [k for k, p in enumerate(axes) if may_be_multimodal(self.joint, p)]
        steps = int(min(self.budget / 30 / density.cost / max(len(swept), 1), _MOST_SWEPT))
        modes = find_modes(
            partial(density, allowed=3e-4),
            density.is_bounded,
            starts,
            partial(density, allowed=np.inf),
            only_bounded=only_bounded,
            swept=swept if steps >= _LEAST_SWEPT else (),
            steps=steps,
        )
        allowed = 10.0**-self.digits / 100
        self._disturbed.settle(modes[0].point, allowed)
        found = density.settle(modes[0].point, allowed)
        for block in density.groups:
            with np.errstate(all="ignore"):
                if block.has_other_modes(found.values):
                    raise UndecidedError(
                        f"an element of {block.parameter.name} has several separate modes, or a"
                        " tail that is too heavy for a variance"
                    )
        return modes

    @cached_property
    def polynomial(self) -> Polynomial | None:
        """In place of the log density, if that is costly and a polynomial comes close enough."""
        density = self.density
        if self.spanned or not (
            self.is_smooth and density.cost > _COSTLY and 1 < density.size <= _MOST_FITTED
        ):
            return None
        exact = partial(density, allowed=self.tolerance / 1000)
        return fitted(exact, self.transport, self.tolerance / 20, self.budget / density.cost)

    def column(self, quantity: Quantity, elements: Indices | int) -> Indices:
        """The places of some elements in `moments`."""
        return np.asarray(
            self.columns[quantity].start + self.dependences[quantity].places[elements]
        )

    def _check_determined(self) -> None:
        points = np.random.default_rng(0).normal(size=(1, self.density.size))
        for batches in next(self.density.batches(points)).given.values():
            if isinstance(given := batches[0][1], Gaussian) and given.is_singular:
                if all(p.is_normalised for p in self.density.structure.gaussian):
                    raise UndecidedError(
                        "the data do not determine some coefficients, as when columns are"
                        " collinear, and their priors are too wide for doubles; narrow them"
                    )
                raise UndefinedError(
                    "the posterior is improper: some coefficients have flat priors, and the data do"
                    " not determine them, as when columns are collinear; use proper priors"
                )

    def _answers(
        self, batch: Conditionals, dependences: Sequence[Dependence] | None = None
    ) -> Floats:
        """Given each point: the first two moments of (element − centre)/unit, and their error.

        The axes are (point, 3, element).
        """
        found = np.empty((len(batch.shares), 3, self._width))
        for dependence in dependences or self._with_moments:
            own = self.columns[dependence.original]

            def question(
                given: Gaussian | Element | None,
                at: Doubles,
                dependence: Dependence = dependence,
                own: slice = own,
            ) -> Floats:
                mean, variance, error = dependence.moments(given, at)
                first, unit = (mean - self.centres[own]) / self.units[own], self.units[own]
                parts = first, first**2 + variance / unit / unit, error / unit
                return np.concatenate(np.broadcast_arrays(*parts), axis=1)

            found[..., own] = batch.average(dependence.block, question).reshape(len(found), 3, -1)
        return found

    def _answers_at(self, points: Floats) -> Floats:
        batches = self.density.batches(points)
        return np.concatenate([np.zeros((0, 3, self._width)), *map(self._answers, batches)])

    def _noise(self) -> float:
        """Of the log density near the mode, which limits the accuracy of any rule.

        If finer rules show that the groups' errors were underestimated, they keep the finer ones.
        """
        points = self.transport(np.random.default_rng(0).normal(size=(6, self.density.size)))[0]
        allowed = 10.0**-self.digits / 100
        finer = self._disturbed.batches(jittered(points), allowed, resolved=True)
        logs = np.concatenate([batch.log_density for batch in finer])
        if abs(self.density(points, allowed) - logs).max() > 10 * allowed:
            for block in self.density.groups:
                block.is_analytic = False
        return float(np.ptp(self.density(points, allowed) - logs))

    def _standardise(self) -> None:
        """Centres and units near the means and sds, so that squares neither cancel nor overflow."""
        size = self.density.size
        points, _ = self.transport(np.vstack([np.zeros((1, size)), np.eye(size), -np.eye(size)]))
        self.centres, self.units = np.zeros(self._width), np.ones(self._width)
        self.centres = np.nan_to_num(self._answers_at(points[:1])[0, 0], posinf=0, neginf=0)
        squares = self._answers_at(points)[:, 1]
        spread = np.sqrt(squares[0] + abs(squares[1:] - squares[0]).sum(0) / 2)
        self.units = np.where(np.isfinite(spread) & (spread > 0), spread, 1)

    def _probe(self) -> None:
        """Find which moments diverge along a ray, and the points that stand for far mass."""
        rays, size = self.rays, self.density.size
        points = rays.points.reshape(rays.logs.size, size)
        answers = self._answers_at(points)
        with np.errstate(all="ignore"):
            sizes = np.log1p(answers[:, 1]).reshape(*rays.logs.shape, self._width)
            lean = np.nan_to_num(answers[:, 0] / np.sqrt(answers[:, 1])).reshape(sizes.shape)[:, 5]
        (first, first_sure), (second, second_sure) = (rays.divergence(sizes * k) for k in (0.5, 1))
        self.is_heavy = np.array([first.any(0), second.any(0)]) | rays.overflows(sizes)
        """For the mean and for the variance of each element: whether it may diverge."""
        self.diverges = np.array([first_sure.any(0), second_sure.any(0)])
        """Likewise, whether it surely does."""
        self.sides = np.array([(first & (side * lean > -0.999)).any(0) for side in (-1, 1)])
        """Whether each mean may diverge downwards, and upwards. With only one, it is infinite."""
        # Along the standard axes, beyond a sparse grid's reach.
        lengths = np.array([7.0, 8, 9.5, 12, 16])
        z = np.concatenate([np.eye(size), -np.eye(size)])[:, None] * lengths[:, None]
        axial, jacobians = self.transport(z.reshape(2 * size * len(lengths), size))
        spans = np.tile(np.log(np.gradient(lengths)), 2 * size) + (size - 1) * math.log(2.5)
        others = self.modes[0 if self.spanned else 1 :]
        more = np.concatenate([axial, np.reshape([m.point for m in others], (len(others), size))])
        masses = [math.log(10) + mode.height + mode.log_volume for mode in others]
        masses = np.r_[rays.log_masses.ravel(), self.density(axial) + jacobians + spans, masses]
        points = np.concatenate([points, more])
        widths = np.r_[
            np.full(len(points) - len(others), np.inf), list(map(self._width_of, others))
        ]
        answers = np.concatenate([answers, self._answers_at(more)])
        kept = masses > self.modes[0].height + self.modes[0].log_volume - 700
        allowed = np.full(kept.sum(), 1e-4)
        self._probes = _Nodes(points[kept], allowed, masses[kept], 0 * allowed, answers[kept], None)
        with np.errstate(all="ignore"):
            self._probe_places = self.transport.inverse(points[kept]), widths[kept]

    def _width_of(self, mode: Mode) -> float:
        """The least sd of a mode, in standard coordinates."""
        with np.errstate(all="ignore"):
            z = self.transport.inverse(mode.point + np.vstack([0 * mode.point, mode.frame.T]) / 4)
        return float(np.linalg.svd(4 * (z[1:] - z[0]), compute_uv=False).min())

    def allowed_at(self, z: Floats) -> Floats:
        """The error that the groups' integrals may have, which is more where the mass is less."""
        excess = np.maximum((z**2).sum(1) - z.shape[1], 0)
        return np.asarray(self.tolerance / 200 * np.exp(np.minimum(excess / 3, 11)))

    def _start(self) -> Integrand:
        self._nodes.clear()
        self.__dict__.pop("_rounding", None)
        return self._integrand

    def _integrand(self, z: Floats) -> Floats:
        with np.errstate(all="ignore"):
            (points, jacobians), allowed = self.transport(z), self.allowed_at(z)
        held = len(z) + sum(len(each.points) for each in self._nodes if each.kept)
        kept: list[Conditionals] | None = (
            [] if held * self.density.cells < _MOST_CELLS / 6 else None
        )
        parts = []
        for batch in self.density.batches(points, allowed):
            parts.append((batch.log_density, batch.error, self._answers(batch)))
            if kept is not None:
                kept.append(batch)
        logs, errors, answers = map(np.concatenate, zip(*parts, strict=True))
        logs = np.where(logs < np.inf, logs + jacobians, np.nan)
        if np.isnan(logs[np.linalg.norm(z, axis=1) < 5]).any():
            raise UndecidedError("the density overflows in doubles close to its mode")
        self._nodes.append(_Nodes(points, allowed, logs, errors, answers, kept))
        mode = self.modes[0]
        with np.errstate(all="ignore"):
            heights = np.exp(np.minimum(logs - mode.height - mode.log_volume, 300))[:, None]
            outputs = np.column_stack([np.ones(len(z)), answers[:, :2][:, ~self.is_heavy]])
            return np.where(
                heights == 0, 0, heights * np.nan_to_num(outputs, posinf=1e100, neginf=-1e100)
            )

    def _shortfall(self, rule: Rule) -> float:
        """Store the rule's results, and give the worst ratio of an error to the one allowed."""
        grid, probes = rule.grid(), self._probes
        is_outside = ~rule.covers(*self._probe_places)
        extra = len(probes.points)
        differences = sparse.hstack(
            [grid.differences, sparse.csr_array((grid.differences.shape[0], extra))]
        )
        whole = Grid(
            np.pad(grid.weights, (0, extra)),
            differences.tocsr(),
            np.r_[grid.unseen, is_outside],
        )
        nodes = [*self._nodes, probes]
        logs, errors = np.hstack([(each.logs, each.errors) for each in nodes])
        average = Average.of(whole, logs, errors)
        self._is_used = average.is_used
        self.average = average.within(self._is_used)
        self.outside = float(average.unseen[rule.count :].sum())
        """The share of the mass that the probes found outside the grid."""
        self._cut_off = rule.unreached
        parts = zip(nodes, self._split(self._is_used), strict=True)
        self._used_answers = np.concatenate([each.answers[is_used] for each, is_used in parts])
        self.moments = mean, mean_error, sd, sd_error = self._moments()
        with np.errstate(all="ignore"):
            width = np.where(self.is_heavy[1], self.units, sd)
            sizes = np.maximum(abs(mean), width), sd
            shorts = np.array([mean_error, sd_error]) / allowed_error(np.array(sizes), self.digits)
        # An element whose value is certain has no digits to gain.
        shorts = np.nan_to_num(shorts[~self.is_heavy & (sd != 0)], nan=np.inf)
        evidence = allowed_error(np.maximum(abs(self.average.log_total), 1), self.digits)
        return float(max(shorts.max(initial=0), self.log_error / evidence))

    def _split(self, flags: Flags) -> list[Flags]:
        return np.split(flags, np.cumsum([len(each.points) for each in self._nodes]))

    @property
    def log_error(self) -> float:
        return self.average.error + self._rounding[0] + self._cut_off

    @cached_property
    def _rounding(self) -> tuple[float, Floats]:
        """The error from doubles, in the log evidence and in each element's standard units: what
        jittering the data and the points changes, at nodes that are chosen by their weight. The
        groups get finer rules there too, so that what their own estimates miss is counted."""
        parts = zip([*self._nodes, self._probes], self._split(self._is_used), strict=True)
        points = np.concatenate([each.points[is_used] for each, is_used in parts])
        weights = abs(self.average.weights)
        levels = (np.arange(_ROUNDING_POINTS) + 0.5) / _ROUNDING_POINTS * weights.sum()
        points = points[np.unique(np.searchsorted(weights.cumsum(), levels))]
        allowed = self.tolerance / 100
        twins = [Dependence.of(each.original, self._disturbed) for each in self._with_moments]

        def evaluated(batches: Iterable[Conditionals], own: list[Dependence]) -> Iterator[Floats]:
            pairs = [(batch.log_density, self._answers(batch, own)) for batch in batches]
            return map(np.concatenate, zip(*pairs, strict=True))

        logs, answers = evaluated(self.density.batches(points, allowed), self._with_moments)
        finer = self._disturbed.batches(jittered(points), allowed, resolved=True)
        other_logs, others = evaluated(finer, twins)
        changes = other_logs - logs
        floor = 4 * EPSILON * abs(logs).max()
        of_weights = 2 * abs(changes - changes.mean()).max() + floor
        with np.errstate(all="ignore"):
            own = (
                abs(others - answers)[:, :2].mean(0).sum(0)
                + EPSILON * abs(self.centres) / self.units
            )
        return float(2 * abs(changes).max() + floor), of_weights + 2 * own

    def rounding(self, columns: slice) -> Floats:
        """In the elements' own units."""
        return np.asarray((self._rounding[1] * self.units)[columns])

    @property
    def probability_error(self) -> float:
        """The error of a probability from rounding in the density, and from edges not reached."""
        return float(self._rounding[1].min(initial=self._rounding[0])) + self._cut_off

    def _moments(self) -> ElementMoments:
        """Each error adds the rule's, rounding, edges not reached, and the groups' own rules."""
        first, second, inner = self._used_answers.transpose(1, 0, 2)
        with np.errstate(all="ignore"):
            mean, mean_error = self.average(first)
            variance, variance_error = self.average(second - 2 * mean * first + mean**2)
            sd = np.sqrt(np.where(abs(variance) < 1e-15, 0, variance))
            sd_error = np.fmin(
                np.sqrt(variance_error),
                variance_error / (sd + np.sqrt(np.maximum(variance - variance_error, 0))),
            )
            weights = abs(self.average.weights)
            floor = (
                self._rounding[1]
                + self._cut_off
                + weights @ np.where(weights[:, None] > 0, inner, 0) / weights.sum()
            )
            # One difference may be small by chance, but not those of two moments and the total.
            width = np.where(self.is_heavy[1], 1, sd)
            pooled = (
                mean_error
                + np.where(self.is_heavy[1], 0, sd_error)
                + width * abs(self.average.differences.sum(1)).sum()
            ) / 4
        units = self.units
        return ElementMoments(
            self.centres + units * mean,
            units * (np.maximum(mean_error, pooled) + floor),
            units * sd,
            units * (np.maximum(sd_error, pooled) + floor * np.maximum(sd, 1)),
        )

    def _refuse_kinked_groups(self) -> None:
        """A rule's error across a kink is erratic, and looks like many peaks or like none."""
        for block in self.density.groups:
            if block.has_kink:
                raise UndecidedError(
                    f"the density of each element of {block.parameter.name} has a kink, as from"
                    " laplace, abs, min or max, which makes its integral too rough; use a smooth"
                    " family such as student_t or logistic, or run a sampler"
                )

    def _check_result(self) -> None:
        if self.outside > 1e-3 or self._rounding[0] > 1e-2 or not self.log_error < 0.03:
            self._refuse_kinked_groups()
        if self.outside > 1e-3:
            if self._differ_in_state(rivals := self.rivals(10)):
                names = listed(p.name for p in self.density.structure.discrete)
                raise UndecidedError(
                    f"rival values of {names} give the other parameters separate modes, too far"
                    f" apart for one grid; narrow the prior of {names} to each range in turn, and"
                    " weigh the results by their evidence"
                )
            raise UndecidedError(
                "the posterior has several separate modes; if they differ only in the labels of a"
                ' mixture\'s components, add ordered = [["m1", "m2"]]'
                if len(rivals) > 1
                else "the posterior has mass far from its mode, along a ridge or in a heavy tail;"
                " use narrower priors"
            )
        if self._rounding[0] > 1e-2:
            raise UndecidedError(
                "rounding in doubles leaves no digit; centre the data, or check for an exact fit"
            )
        if not self.log_error < 0.03:
            raise UndecidedError(
                f"the posterior is too far from normal to integrate in the {self.density.size}"
                " dimensions that need a grid; use narrower priors, or run a sampler"
            )

    def batches(self, *, resolved: bool = False) -> Iterator[tuple[Conditionals, Flags]]:
        """Batches of nodes in order, each with flags for those that `average` uses."""
        for nodes, is_used in zip(
            [*self._nodes, self._probes], self._split(self._is_used), strict=True
        ):
            if nodes.kept is None or resolved:
                # A cdf has the error of one group, where the density has that of all.
                groups = max((len(each.repeats.kinds) for each in self.density.groups), default=1)
                allowed = nodes.allowed[is_used] * (min(groups, 1000) if resolved else 1)
                for batch in self.density.batches(
                    nodes.points[is_used], allowed, resolved=resolved
                ):
                    yield batch, np.ones(len(batch.shares), bool)
            elif is_used.any():
                ends = np.cumsum([len(batch.shares) for batch in nodes.kept])
                yield from zip(nodes.kept, np.split(is_used, ends), strict=False)
