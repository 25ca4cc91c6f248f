"""Checks that the mass is finite: far along rays from the mode, and in the spikes of tied data.

A density that stops falling is improper however low it has come, so rays are judged by their
slope. Whatever mass the probes find outside the grid is added to every error.
"""

from itertools import combinations, product
from typing import Final, NamedTuple

import numpy as np

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.posterior.multilevel.collapsed import Collapsed
from bayesref.posterior.multilevel.formulas import (
    Doubles,
    Flags,
    Floats,
    jittered,
    shared_and_rowwise,
    variables,
)
from bayesref.posterior.multilevel.joint import Factor, Joint, Parameter
from bayesref.posterior.multilevel.modes import Mode
from bayesref.posterior.multilevel.structure import Structure, addends, factors_with
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import Term, factors, summands, walk
from bayesref.symbolic.evaluation import plan

LOG_DISTANCES: Final = np.array([3.0, 6, 10, 15, 22, 32, 48, 70, 100, 140])
_CONCLUSIVE: Final = 48.0
"""A density that has not fallen at e to this power times the mode's scale is taken never to."""


class Rays(NamedTuple):
    """With the axes (ray, probe). A bounded parameter's variable is already a logarithm."""

    points: Floats
    log_volumes: Floats
    """Of the space that each probe stands for, for each unit of log distance."""
    logs: Floats
    """The log density, or NaN where rounding has spoilt it."""
    noise: Floats
    directions: Floats

    @classmethod
    def cast(cls, density: Collapsed, disturbed: Collapsed, mode: Mode) -> "Rays":
        is_bounded, units = density.is_bounded, np.eye(density.size)
        sds = np.linalg.norm(mode.frame, axis=1)
        bounded = list(units[is_bounded])
        pairs = combinations(bounded, 2) if len(bounded) <= 6 else ()
        bounded += [a + sign * b for a, b in pairs for sign in (1, -1)]
        free = [*(units * sds)[~is_bounded]]
        if len(free) > 1:
            # The ridges of the mode, and the way from the origin, along which separated data lead.
            free += [*(np.linalg.svd(mode.frame / sds[:, None])[0].T * sds * ~is_bounded)]
            free.append(mode.point * ~is_bounded)
        free = [each for each in free if (abs(each) > 1e-3 * sds).any()]
        points, volumes, directions = [], [], []
        for (k, direction), sign in product(enumerate([*bounded, *free]), (1, -1)):
            is_free = k >= len(bounded)
            lengths = np.exp(LOG_DISTANCES) if is_free else LOG_DISTANCES
            width = np.log(np.linalg.norm(np.linalg.solve(mode.frame, direction)) / 2.5)
            points.append(mode.point + sign * lengths[:, None] * direction)
            volumes.append(mode.log_volume + width + is_free * LOG_DISTANCES)
            directions.append(sign * direction)
        whole = np.reshape(points, (len(points), len(LOG_DISTANCES), density.size))
        with np.errstate(invalid="ignore"):
            logs = density(whole, 1e-7)
            moved = np.where(is_bounded, jittered(whole), whole)
            noise = abs(logs - disturbed(moved, 1e-7)) + 1e-7 + 1e-13 * abs(logs)
        logs[~(noise < 1e-2 + 1e-6 * abs(logs))] = np.nan
        return cls(whole, np.reshape(volumes, logs.shape), logs, noise, np.array(directions))

    @property
    def log_masses(self) -> Floats:
        return np.asarray(self.logs + self.log_volumes + np.log(np.gradient(LOG_DISTANCES)))

    def divergence(self, log_sizes: Floats) -> tuple[Flags, Flags]:
        """For each ray and each function, given as logs along a last axis: whether its product with
        the density has stopped falling at the last sound probes, and whether that is conclusive."""
        logs = (self.logs + self.log_volumes)[..., None] + log_sizes
        # A density that has vanished stays so, whatever rounding makes of it further out.
        is_sound = np.isfinite(logs) & (np.fmin.accumulate(logs, axis=1) > logs[:, :1] - 1e7)
        places = np.sort(np.where(is_sound, np.arange(logs.shape[1])[:, None], -1), axis=1)[:, -2:]
        before, last = np.take_along_axis(logs, places, 1).transpose(1, 0, 2)
        noise = np.take_along_axis(self.noise[..., None], places, 1).sum(1)
        with np.errstate(invalid="ignore"):
            rises = (places[:, 0] >= 0) & (last - before > -10 * noise)
        return rises, rises & (LOG_DISTANCES[places[:, 1]] >= _CONCLUSIVE)

    def overflows(self, log_sizes: Floats) -> Flags:
        """For each function, whether it overflows where the density falls only as a power."""
        near = LOG_DISTANCES <= _CONCLUSIVE
        with np.errstate(invalid="ignore"):
            rates = -np.diff(self.logs[:, :4]) / np.diff(LOG_DISTANCES[:4])
            is_power = rates[:, 2] < 3 * abs(rates[:, 0]) + 10
        is_lost = ~np.isfinite(log_sizes[:, near]) & np.isfinite(self.logs[:, near, None])
        return np.asarray(is_lost[is_power].any((0, 1)))

    def check_proper(self, density: Collapsed) -> None:
        rises, is_sure = (each[:, 0] for each in self.divergence(np.zeros((1, 1, 1))))
        if not rises.any():
            return
        ray = np.argmax(is_sure if is_sure.any() else rises)
        direction = self.directions[ray]
        # A search that ran far out along a plateau sees it on the way back.
        direction = -direction if direction @ self.points[ray, 0] < -_CONCLUSIVE else direction
        moves = zip(density.names, direction, strict=True)
        way = " and ".join(f"{name} {'rises' if x > 0 else 'falls'}" for name, x in moves if x)
        if is_sure.any():
            raise UndefinedError(
                f"the posterior is improper: its mass does not run out as {way}; use proper priors"
            )
        raise UndecidedError(
            f"the posterior may be improper: as far as doubles reach, its mass does not run out as"
            f" {way}; use narrower priors"
        )


def _rate_towards_bound(joint: Joint, term: Term, scale: Parameter, side: int) -> float:
    """The k for which exp(term) goes as exp(−k·|t|), as a variable t goes far to one side."""
    own = algebra.linear(
        (c * part, 1) for c, part in addends(term, [scale.variable]) if not (c * part).rowwise
    )
    values = {p.variable: np.zeros((2, p.size)) for p in joint.parameters}
    values[scale.variable] = side * np.array([[150.0], [300.0]]) + values[scale.variable]
    near, nearer = np.broadcast_to(Doubles(joint.constants, values)(own), (2, 1))[:, 0]
    return float(np.nan_to_num((near - nearer) / 150, nan=np.inf, posinf=np.inf))


def _damping(joint: Joint, scale: Parameter, side: int) -> float:
    """That rate for the scale's prior."""
    priors = (factor.term for factor in joint.factors if factor.prior_of is scale.variable)
    return _rate_towards_bound(joint, algebra.linear((term, 1) for term in priors), scale, side)


def check_group_scales(joint: Joint, structure: Structure) -> None:
    """Refuse a scale of groups whose prior has infinite mass near 0.

    As the scale shrinks the likelihood levels off, so the posterior is then improper. If the groups
    have heavy tails, that plateau may lie beyond what rays in doubles can resolve.
    """
    vectors = [p for p in structure.groups if p.is_normalised and not p.is_bounded]
    scales = [p for p in structure.grid if p.is_bounded and p.size == 1]
    for vector, scale, side in product(vectors, scales, (-1, 1)):
        own = [f for f in factors_with(joint, [scale.variable]) if f.prior_of is not scale.variable]
        if len(own) != 1 or own[0].prior_of is not vector.variable or vector.states is not None:
            continue
        with np.errstate(all="ignore"):
            growth = -_rate_towards_bound(joint, own[0].term, scale, side)
            if 0.1 < growth < 10 and _damping(joint, scale, side) < 1e-6:
                raise UndefinedError(
                    f"the posterior is improper: its mass does not run out as {scale.name}"
                    f" {'rises' if side > 0 else 'falls'}; use proper priors"
                )


def _centres(term: Term) -> list[Term]:
    """What varies within the squares of residuals."""
    squares = [b for each in walk(term) for b, p in factors(each) if p == 2 and b.rowwise]
    return [x for base in squares for x, _ in summands(base) if x.varies]


def _most_tied(joint: Joint, line: list[Factor]) -> tuple[float, float]:
    """The commonest observation, and how often it occurs."""
    pairs = [np.broadcast_arrays(joint.constants(f.response), f.counts) for f in line if f.response]
    values, counts = np.concatenate(pairs, axis=1)
    distinct, places = np.unique(values, return_inverse=True)
    ties = np.bincount(places, counts)
    return distinct[ties.argmax()], ties.max()


def check_ties(joint: Joint) -> None:
    """A scale that shrinks onto m equal observations has the mass ∫ scale^(1 − m) × its prior,
    unless the other observations forbid it. No ray finds so narrow a spike."""
    scales = [(p, side) for p in joint.parameters if p.is_bounded for side in (-1, 1)]
    for key in dict.fromkeys(f.line for f in joint.factors if f.response and not f.is_mass):
        line = [factor for factor in joint.factors if factor.line == key]
        with np.errstate(all="ignore"):
            for factor, (scale, side) in product(line, scales):
                for mixture in (each for each in walk(factor.term) if each.op == "logaddexp"):
                    shared = frozenset.intersection(*map(variables, mixture.args))
                    for part in mixture.args:
                        if scale.variable in variables(part) - shared:
                            _check_component(joint, line, part, scale, side)
                if scale.variable in variables(factor.term):
                    _check_heavy_tails(joint, line, factor.term, scale, side)


def _check_component(
    joint: Joint, line: list[Factor], part: Term, scale: Parameter, side: int
) -> None:
    growth, damping = -_rate_towards_bound(joint, part, scale, side), _damping(joint, scale, side)
    if not (0.1 < growth < 10 and damping < 1e6 and (centres := _centres(part))):
        return
    advice = f"limit {scale.name} with lower= or upper=, or give it an inverse_gamma prior"
    if any(centre.rowwise for centre in centres):
        raise UndecidedError(
            f"{line[0].line}: a component can shrink onto any rows that it fits exactly, and that"
            f" mass cannot be bounded; {advice}"
        )
    value, ties = _most_tied(joint, line)
    if damping - growth * (ties - 1) < 1e-6:
        raise UndefinedError(
            f"the posterior is improper: {ties:.0f} observations equal {value:g}, and a component"
            f" can shrink onto them; {advice}"
        )


def _check_heavy_tails(
    joint: Joint, line: list[Factor], term: Term, scale: Parameter, side: int
) -> None:
    """With the density (1 + residual²/scale²)^(−(ν + 1)/2), each other row costs only scale^ν."""
    growth = -_rate_towards_bound(joint, term, scale, side)
    for constant, part in plan(term):
        shared, own = shared_and_rowwise(part)
        power, is_kernel = constant * shared, own.op == "log" and scale.variable in variables(own)
        if not (is_kernel and 0.1 < growth < 10 and (centres := _centres(own))):
            continue
        if scale.variable in variables(power):
            continue
        ends = {p.variable: np.full((2, p.size), [[-300.0], [300.0]]) for p in joint.parameters}
        least = max(np.nanmin(-2 * Doubles(joint.constants, ends)(power) - 1), 0)
        is_regression = any(centre.rowwise for centre in centres)
        ties = max(f.counts.max() for f in line) if is_regression else _most_tied(joint, line)[1]
        others = sum(factor.counts.sum() for factor in line) - ties
        if _damping(joint, scale, side) + growth * (least * others - ties + 1) < -1e-6:
            raise UndefinedError(
                f"the posterior is improper: {ties:.0f} rows are equal, and with such heavy tails"
                f" {scale.name} can shrink onto them; give the degrees of freedom lower=1, or"
                f" {scale.name} an inverse_gamma prior"
            )
