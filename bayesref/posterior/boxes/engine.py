"""A posterior's summaries from cubature, each with an estimate of its error."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations_with_replacement
from typing import Final, NamedTuple

import numpy as np
from flint import arb, fmpq

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.integration.engine import Coordinate, Mean, Mode, Region, divergence
from bayesref.integration.problem import Condition, Problem, Subdomain
from bayesref.numerics.exact import INF, ZERO, magnitude
from bayesref.numerics.working import midpoint
from bayesref.posterior.boxes import exterior, modes, partition, regions
from bayesref.posterior.boxes.bounds import LOG_OF_OVERFLOW
from bayesref.posterior.boxes.cubature import Cubature
from bayesref.posterior.boxes.cuts import LEAST_TOLERANCE, Cutter
from bayesref.posterior.boxes.domain import Domain, UnboundedTailError
from bayesref.posterior.boxes.frame import SDS_PER_UNIT, Frame, as_exact
from bayesref.posterior.boxes.marginal import LeadingMarginal
from bayesref.posterior.boxes.partition import Partition
from bayesref.posterior.boxes.tail_slices import Slices
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Array,
    Term,
    factors,
    linear,
    log,
    logaddexp,
    product,
    substitute,
    summands,
    variable,
    walk,
)
from bayesref.symbolic.fields import BALLS

_SLOW: Final = -1.5e-3
"""A tail that falls at a gentler rate has most of its mass past the largest double."""


class _Moments(NamedTuple):
    """The moments about a centre that diverge, and those that are to be integrated."""

    centre: list[fmpq]
    units: list[fmpq]
    divergent: dict[tuple[int, ...], Mean]
    slices: list[Slices]
    sizes: list[tuple[int, int, Term]]
    """For an axis, its highest power that has a mean, and a bound on that power in its units."""

    @property
    def envelope(self) -> Term:
        return log(linear((size, 1) for *_, size in self.sizes)) if self.sizes else ZERO_TERM


class _Main(NamedTuple):
    """The first integration, which gives the evidence and the moments."""

    partition: Partition
    cubature: Cubature
    centre: list[fmpq]
    evidence: arb
    moments: dict[tuple[int, ...], Mean]


class BoxEngine:
    """For a density with one formula throughout its support. It aims at `goal` bits."""

    certified = False

    def __init__(self, problem: Problem, goal: int) -> None:
        self._problem, self._goal = problem, goal
        self._tolerance = max(2.0 ** (2 - goal), 0 if problem.is_precise else LEAST_TOLERANCE)
        self.bits = -(-(goal + 50 + problem.spread) // 64) * 64
        self._marginals: dict[int, LeadingMarginal] = {}

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self._problem, self._tolerance)

    def _offsets(self) -> tuple[list[fmpq], list[fmpq]]:
        """The parameters' values at the frame's origin, and their approximate sds."""
        frame = self._domain.tails.frame
        places = np.outer([0, 1 / SDS_PER_UNIT], np.ones(frame.size))
        centre, beside = frame.at(frame.points, BALLS.array(places), BALLS).T
        units = [as_exact(max(float(gap), 1e-300)) for gap in beside - centre]
        # A whole number of small steps, so that it is short however far it is from zero.
        steps = [fmpq(2) ** (magnitude(unit) - 20) for unit in units]
        return [(midpoint(x) / d).floor() * d for x, d in zip(centre, steps, strict=True)], units

    def _power_slices(self, axis: int, scaled: Term, power: int) -> list[Slices]:
        """The tail slices along an axis of the density times (1 + |scaled|)^power."""
        tails = self._domain.tails
        frame, own = tails.frame, [s for s in self._domain.slices if s.axis == axis]
        values = [
            frame.at([frame.along(scaled)], tails.places(axis, s.side, s.distances))[0] for s in own
        ]
        return [s.plus(power * np.log1p(abs(v))) for s, v in zip(own, values, strict=True)]

    def _diverges_towards(self, axis: int, log_size: Term, slices: list[Slices]) -> set[int] | None:
        """The sides of an axis on which a moment diverges; None if that is not clear."""
        doubtful = {each.side for each in slices if not each.falls}
        grows = self._problem.subdomains[0].supports[axis][1] is INF
        if grows and any(s.side > 0 and s.falls and s.rates.max() > _SLOW for s in slices):
            return None
        if not doubtful or self._problem.is_black_box:
            return doubtful if all(each.is_clear for each in slices) else None
        shown = set(np.sign(self._domain.divergent_directions(log_size)[:, axis]).astype(int)) - {0}
        return shown if not shown or shown >= doubtful else None

    def _converges(self, log_size: Term, slices: list[Slices]) -> bool:
        with suppress(UnboundedTailError):
            self._domain.box(self._domain.frame(0), log_size, slices)
            return True
        return False

    def _existing_moments(self, *, one_by_one: bool) -> _Moments:
        """With `one_by_one`, a moment is kept only if its own tails can be bounded."""
        centre, units = self._offsets()
        found = _Moments(centre, units, {}, [], [])
        for axis, x in enumerate(self._problem.variables):
            scaled = (x - centre[axis]) / units[axis] / SDS_PER_UNIT
            for power in (2, 1):
                size = (1 + scaled**2) ** fmpq(power, 2)
                own = self._power_slices(axis, scaled, power)
                sides = self._diverges_towards(axis, log(size), own)
                if sides:
                    found.divergent[(axis,) * power] = divergence({side**power for side in sides})
                elif sides is not None and (not one_by_one or self._converges(log(size), own)):
                    found.slices.extend(own)
                    found.sizes.append((axis, power, size))
                    break
        return found

    def _first_partition(self) -> tuple[_Moments, Frame, Partition]:
        domain = self._domain
        wanted = self._existing_moments(one_by_one=False)
        try:
            return wanted, *domain.first_partition(wanted.envelope, wanted.slices)
        except UnboundedTailError:
            domain.box(domain.frame(0), ZERO_TERM, [])
        # The mass is finite, so it is a moment that may not be.
        wanted = self._existing_moments(one_by_one=True)
        return wanted, *domain.first_partition(wanted.envelope, wanted.slices)

    @cached_property
    def _main(self) -> _Main:
        wanted, frame, found = self._first_partition()
        if self._domain.recentred(frame, found):
            wanted, frame, found = self._first_partition()
        centre, units, moments, _, sizes = wanted
        offsets = [x - c for x, c in zip(self._problem.variables, centre, strict=True)]
        squared = [axis for axis, power, _ in sizes if power == 2]
        keys = [*((axis,) for axis, *_ in sizes), *combinations_with_replacement(squared, 2)]
        terms = [frame.along(product((offsets[k], 1) for k in key)) for key in keys]
        cubature = Cubature(frame, found, terms, self._tolerance)
        scales = [math.prod(SDS_PER_UNIT * float(units[k]) for k in key) for key in keys]
        evidence, *values = cubature.totals(scales)
        moments |= {key: value / evidence for key, value in zip(keys, values, strict=True)}
        return _Main(found, cubature, centre, evidence, moments)

    def log_evidence(self) -> arb:
        return self._main.evidence.log() + self._main.cubature.log_scale

    def centre(self) -> list[fmpq]:
        return self._main.centre

    def moments(self) -> dict[tuple[int, ...], Mean]:
        return self._all_moments

    @cached_property
    def _all_moments(self) -> dict[tuple[int, ...], Mean]:
        moments = dict(self._main.moments)
        for axis, (lower, upper) in enumerate(self._problem.subdomains[0].supports):
            is_half_line = isinstance(lower, fmpq) and upper is INF
            if is_half_line and (axis, axis) not in moments and not self._problem.is_black_box:
                with suppress(UndecidedError):
                    self._add_slow_moments(axis, moments)
        return moments

    def _add_slow_moments(self, axis: int, moments: dict[tuple[int, ...], Mean]) -> None:
        """Moments of x > lower whose integrals converge only far past the largest double.

        E[(x − lower)ᵖ] is a ratio of evidences. In terms of w = 1/(x − lower) its tail is at 0,
        where underflow is harmless.
        """
        x, ((supports, log_density),) = self._problem.variables[axis], self._problem.subdomains
        lower, w = supports[axis][0], variable(x.detail, positive=True)
        assert isinstance(lower, fmpq)
        inverted = substitute(log_density, {x: lower + 1 / w})
        supports = tuple((ZERO, INF) if k == axis else ends for k, ends in enumerate(supports))
        variables = tuple(w if each is x else each for each in self._problem.variables)

        def weighted(power: int) -> tuple[BoxEngine, arb]:
            subdomain = Subdomain(supports, inverted - (power + 2) * log(w))
            engine = BoxEngine(
                replace(self._problem, variables=variables, subdomains=(subdomain,)), self._goal
            )
            try:
                return engine, (engine.log_evidence() - self.log_evidence()).exp()
            except UndefinedError as error:
                raise UndecidedError("it is not clear whether this moment exists") from error

        gap, (engine, first) = self.centre()[axis] - lower, weighted(1)
        moments.setdefault((axis,), first - gap)
        moments[axis, axis] = weighted(2)[1] - 2 * gap * first + gap**2
        for k in set(range(len(variables))) - {axis}:
            plain, tilted = moments.get((k,)), engine._main.moments.get((k,))
            if isinstance(plain, arb) and isinstance(tilted, arb):
                shifted = tilted + (engine.centre()[k] - self.centre()[k])
                moments[min(axis, k), max(axis, k)] = first * shifted - gap * plain

    def _check_evidence(self, cubature: Cubature, evidence: arb) -> None:
        if not (evidence.log() + cubature.log_scale).overlaps(self.log_evidence()):
            raise UndecidedError("two integrations on different nodes disagree")

    def _marginal(self, axis: int) -> LeadingMarginal:
        """Each parameter but the first needs a cubature in a frame that it leads."""
        if axis not in self._marginals:
            cubature, domain = self._main.cubature, self._domain
            if axis:
                frame = domain.frame(axis)
                found = self._main.partition
                found = domain.partition_again(frame, found) if domain.is_sheared else found
                cubature = Cubature(frame, found, [], self._tolerance)
                self._check_evidence(cubature, cubature.totals([])[0])
            self._marginals[axis] = LeadingMarginal(cubature)
        return self._marginals[axis]

    def cdf(self, axis: int, x: fmpq) -> arb:
        return self._marginal(axis).cdf(x)

    def quantile(self, axis: int, level: fmpq) -> arb:
        return self._marginal(axis).quantile(level)

    @cached_property
    def nodes(self) -> tuple[Array, Array]:
        """The parameters at the nodes, a row each, and the nodes' probabilities."""
        cubature = self._main.cubature
        places, masses = cubature.nodes()
        return cubature.frame.at(cubature.frame.points, places), masses / masses.sum()

    def means(self, terms: Sequence[Term], where: Condition | None = None) -> list[Mean]:
        return [self._mean(term, where) for term in terms]

    def means_under(self, ceiling: Term, terms: Sequence[Term]) -> list[Mean]:
        frame, found, scale = self.cubature.frame, self._main.partition, 1.0
        if ceiling is not ONE_TERM:
            scale = min(map(self._typical_size, terms))
            envelope = _envelope(ceiling / as_exact(scale))[0]
            slices = self._slices_of(envelope, ONE_TERM)
            if self._diverges(envelope, slices):
                raise UndecidedError("the bound on these expressions has no finite mean")
            found = self._domain.partition(frame, envelope, slices)
        cubature = Cubature(frame, found, [frame.along(term) for term in terms], self._tolerance)
        evidence, *totals = cubature.totals([scale] * len(terms))
        self._check_evidence(cubature, evidence)
        return [total / evidence for total in totals]

    def _mean(self, term: Term, where: Condition | None) -> Mean:
        cubature, scale = self._main.cubature, 1.0
        if term is not ONE_TERM:
            scale = self._typical_size(term)
            envelope, is_tight = _envelope(term / as_exact(scale))
            slices = self._slices_of(envelope, ONE_TERM)
            if self._diverges(envelope, slices):
                if where is not None or not is_tight:
                    raise UndecidedError(
                        "part of the expression has no mean, and the whole may not"
                    )
                return divergence({1} if term.positive else self._diverging_signs(envelope, term))
            frame = cubature.frame
            found = self._domain.partition(frame, envelope, slices)
            cubature = Cubature(frame, found, [frame.along(term)], self._tolerance)
        totals = cubature.totals([scale] * len(cubature.functions))
        self._check_evidence(cubature, totals[0])
        k = int(term is not ONE_TERM)
        return (totals[k] if where is None else _cut(cubature, where, k, totals[k])) / totals[0]

    def _diverges(self, envelope: Term, slices: list[Slices]) -> bool:
        if all(each.falls for each in slices):
            return False
        if self._problem.is_black_box or any(each.op == "black_box" for each in walk(envelope)):
            return any(each.diverges for each in slices)
        return bool(len(self._domain.divergent_directions(envelope)))

    def _typical_size(self, term: Term) -> float:
        frame, found = self._main.cubature.frame, self._main.partition
        top = np.argsort(-found.bounds.central - partition.log_volumes(found.cells))[:32]
        sizes = abs(frame.at([frame.along(term)], found.cells[top].mean(axis=1))[0])
        if not np.isfinite(size := 4 * float(np.median(sizes))):
            raise UndecidedError("the expression overflows or has no value where the mass lies")
        return size or 1.0

    def _slices_of(self, envelope: Term, mask: Term) -> list[Slices]:
        """The tail slices of the density times exp(envelope), where `mask` is above zero."""
        frame = self._domain.tails.frame
        terms = [frame.log_weight, frame.along(envelope), frame.along(mask)]

        def log_product(places: Array) -> Array:
            weight, size, kept = frame.at(terms, places)
            with np.errstate(all="ignore"):
                return np.where(
                    kept > 0, weight + np.where(size < np.inf, size, LOG_OF_OVERFLOW), -np.inf
                )

        return self._domain.tails.slices(log_product)

    def _diverging_signs(self, envelope: Term, term: Term) -> set[int]:
        signs = {s for s in (1, -1) if any(e.diverges for e in self._slices_of(envelope, term * s))}
        if not signs:
            raise UndecidedError("the mean diverges, and its sign is not clear")
        return signs

    def modes(self, term: Term | None = None) -> list[Mode]:
        domain, frame = self._domain, self._main.cubature.frame
        term = self._problem.subdomains[0].log_density if term is None else term
        tails = domain.tails
        box = tails.box_in(frame, np.array([tails.distances] * 2))
        if not self._problem.is_black_box:
            if poles := self._poles(term):
                return poles
            effort = 0.1 if self._problem.has_loose_tails else 1
            is_bounded = exterior.is_bounded_outside(frame, frame.along(term), box, effort)
            if not (is_bounded or self._problem.has_loose_tails):
                raise UndecidedError("a pole at an end of the support could not be ruled out")
        found = partition.partition(
            frame, domain.bounder(frame, frame.along(term)), box, 0.1, by_mass=False
        )
        tops = modes.highest_cells(found).mean(axis=1)
        starts = [tails.frame.inverse(frame.unbounded_at(place)) for place in tops]
        return modes.maxima(tails, tails.frame.along(term), starts)

    def _poles(self, term: Term) -> list[Mode]:
        """Where the term is shown to have no upper bound, at the ends of the support."""
        frame, tails = self._domain.unit_frame(), self._domain.tails
        directions, slopes, is_shifted = exterior.rays(frame, frame.along(term))
        is_rising = slopes > exterior.LEAST_SLOPE
        if len(rising := np.sign(directions[is_rising & ~is_shifted])):
            fewest = rising[np.count_nonzero(rising, axis=1) == np.count_nonzero(rising[0])]
            along = tails.frame.along(term)
            return [modes.pole(tails, along, sides) for sides in np.unique(fewest, axis=0)]
        funnels = (rays for rays, _ in exterior.funnels(frame, frame.along(term)))
        for found in chain(
            [directions[is_rising]],
            (rays.directions[rays.slopes > exterior.LEAST_SLOPE] for rays in funnels),
        ):
            for direction in found:
                # There may be many such poles, so the other coordinates are left open.
                point: list[Coordinate] = [
                    support[int(side > 0)] if side else arb.nan()
                    for support, side in zip(frame.supports, direction, strict=True)
                ]
                return [Mode(point, INF)]
        return []

    def check_poles_within(self, region: Region) -> None:
        """With one parameter each pole is in a piece, which may hold too little mass to be seen."""
        if len(self._problem.variables) > 1 or self._problem.is_black_box:
            return
        ends = [end for piece in region.pieces for end in piece if not isinstance(end, arb)]
        if any(
            point[0] not in ends
            for point, _ in self._poles(self._problem.subdomains[0].log_density)
        ):
            raise UndecidedError("the region has a piece at a pole, which is too narrow to place")

    @property
    def tails_are_bounded(self) -> bool:
        return self._domain.tails_are_bounded

    @property
    def cubature(self) -> Cubature:
        return self._main.cubature

    def region(self, mass: fmpq) -> Region:
        found = regions.region([self.cubature], self.log_evidence(), float(mass))
        self.check_poles_within(found)
        return found


def _envelope(term: Term) -> tuple[Term, bool]:
    """A smooth bound on log(1 + |term|), and whether it diverges only where that does."""
    if term.positive:
        return logaddexp(ZERO_TERM, log(term)), True
    if not any(base.op == "exp" for part, _ in summands(term) for base, _ in factors(part)):
        return log(1 + term**2) / 2, True
    # An exponential would overflow far out, unless its log is taken in the formula.
    sizes = []
    for part, scale in summands(term):
        positive = product(factor for factor in factors(part) if factor[0].positive)
        sizes.append(log(positive * abs(scale)) + log(1 + (part / positive) ** 2) / 2)
    return logaddexp(ZERO_TERM, *sizes), False


def _cut(cubature: Cubature, where: Condition, k: int, whole: arb) -> arb:
    """The k-th integral of a cubature, over the part where a condition holds."""
    frame = cubature.frame
    if not where.surfaces:
        return whole * int(where.holds({}))
    factor = [ONE_TERM, *cubature.functions][k]

    def integrand(places: Array) -> Array:
        log_weight, values = frame.at([cubature.log_weight, factor], places)
        return np.asarray([np.exp(log_weight) * values])

    cutter = Cutter(frame, {s: frame.along(s) for s in where.surfaces}, where.holds, integrand)
    boxes = [box._replace(values=box.values[k : k + 1]) for box in cubature.boxes]
    size = sum(box.sizes[k] for box in boxes)
    parts = cutter.parts(
        boxes, np.array([size * max(cubature.tolerance, LEAST_TOLERANCE)]), reuse=True
    )
    error = sum(part.errors[0] for part in parts) + cubature.noise * size
    return arb(math.fsum(part.values[0] for part in parts), error) + arb(0, whole.rad())
