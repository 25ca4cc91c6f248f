"""The domain of integration: a posterior's mode, a box around it, and the cells that hold mass."""

import math
from contextlib import suppress
from functools import cached_property
from typing import Final

import numpy as np
from flint import fmpq

from bayesref.errors import UndecidedError, UndefinedError
from bayesref.integration.problem import Problem, is_whole_line
from bayesref.numerics.transforms import Transform
from bayesref.posterior.boxes import bounds, exterior, partition
from bayesref.posterior.boxes.frame import (
    SDS_PER_UNIT,
    Frame,
    InterpolatedFrame,
    as_exact,
    kinks,
    row_sums,
    straight_kinks,
    strong_correlations,
    unbounded,
)
from bayesref.posterior.boxes.interpolant import Interpolant
from bayesref.posterior.boxes.maximising import Maximum, maximise, within
from bayesref.posterior.boxes.partition import Partition
from bayesref.posterior.boxes.tail_slices import Slices, TailSlices
from bayesref.symbolic.algebra import ZERO_TERM, Array, Term, substitute, summands, walk
from bayesref.symbolic.fields import Field

_TRIALS: Final = 200
_STARTS: Final = 3
_NEEDS_SHEAR: Final = 0.003
"""With a smaller determinant of the correlations, coordinates without shear are not tried."""
_CELLS_DROPPED: Final = 3_000
"""About how many cells may be dropped, each with a mass just under the threshold for that."""
_LARGEST_LOG: Final = 300
"""A mode is sought among parameters up to this many powers of e from 1."""
_MOST_SHIFTS: Final = 6
_FEWEST_ROWS_INTERPOLATED: Final = 200
_MOST_ROWS_AT_NODES: Final = 4e6
_FINEST_INTERPOLATED: Final = 1e-20


class UnboundedTailError(UndecidedError):
    """The mass outside the box of integration was not shown to be negligible."""


class Domain:
    """Finds the mode on construction, and then gives frames, boxes and partitions about it.

    `top` is the mode with the most mass. Mass that is `depth` below its log mass is negligible.
    """

    def __init__(self, problem: Problem, tolerance: float) -> None:
        self.problem = problem
        self.tolerance = tolerance
        self.size = len(problem.variables)
        self.depth = math.log(_CELLS_DROPPED / tolerance)
        self.tails_are_bounded = not problem.is_black_box
        """False once the mass outside a box has been estimated, because its bound failed."""
        self._whole = np.array([is_whole_line(s) for s in problem.subdomains[0].supports])
        self._limits = np.where(self._whole, math.exp(_LARGEST_LOG), _LARGEST_LOG)
        self._origin = [fmpq(0)] * self.size
        for shifts_left in reversed(range(1 if problem.is_black_box else _MOST_SHIFTS)):
            self._plain = unbounded(problem, self._origin)
            self._peaks = [self._maximise(start) for start in self._starts()]
            # Doubles resolve a peak that is far from zero only once the origin has moved to it.
            place, _, basis = max(self._peaks, key=lambda peak: peak.height)
            is_far = self._whole & (abs(place) > 1e7 * np.linalg.norm(basis, axis=1))
            if not (shifts_left and is_far.any()):
                break
            moves = map(as_exact, np.where(is_far, place, 0))
            self._origin = [a + b for a, b in zip(self._origin, moves, strict=True)]
        self._centre()

    def _height(self, places: Array) -> Array:
        weight = self._plain.log_weight
        return within(lambda some: self._plain.at([weight], some)[0], 4 * self._limits)(places)

    def _maximise(self, start: Array, scales: Array | None = None) -> Maximum:
        sizes = np.where(self._whole & (start != 0), abs(start), 1)
        steps = sizes / 4096 if scales is None else scales
        return maximise(self._height, start, np.diag(steps), local=self.problem.is_black_box)

    def _starts(self) -> Array:
        """The problem's hints, or else the highest of some random points."""
        supports = self.problem.subdomains[0].supports
        hinted = [
            [
                x if is_whole_line(s) else float(Transform(*s).inverse(as_exact(x)))
                for x, s in zip(hint, supports, strict=True)
            ]
            for hint in self.problem.hints
        ]
        if hinted:
            return np.array(hinted)
        few = self.problem.rows > 10_000
        random, shape = np.random.default_rng(0), (_TRIALS // (20 if few else 1), self.size)
        trials = random.normal(0, 2, shape)
        trials = np.where(self._whole, np.sinh(trials), trials)
        if (spread := min(self.problem.spread * math.log(2), _LARGEST_LOG)) > 15:
            # In other units, each parameter is multiplied by some small power of the unit.
            many = np.tile(trials, (10, 1))
            powers = random.choice([1, 1, 1, 2, 0, -1, -2], many.shape)
            logs = np.clip(powers * random.uniform(-spread, spread, (len(many), 1)), -290, 290)
            trials = np.vstack([trials, np.where(self._whole, many * np.exp(logs), many + logs)])
        return np.asarray(trials[np.argsort(-self._height(trials))[: 1 if few else _STARTS]])

    def _centre(self) -> None:
        """Centre the frames on the local maximum with the most mass, or on 0 if none is finite."""
        if not any(np.isfinite(peak.height) for peak in self._peaks):
            raise UndecidedError("the density is zero or undefined wherever it was tried")
        sound = [
            p
            for p in self._peaks
            if (abs(p.place) < 0.9 * self._limits).all() and np.isfinite(p.log_mass)
        ]
        start = Maximum(np.zeros(self.size), max(p.height for p in self._peaks), np.eye(self.size))
        self.top = max(sound, key=lambda peak: peak.log_mass, default=start)
        covariance = self.top.basis @ self.top.basis.T
        sds = np.sqrt(np.diag(covariance))
        # The curvature at a flat maximum may imply a vast sd, so that of a log is capped at 1.
        shrink = np.where(
            self._whole, np.minimum(1, self._limits / 1e6 / sds), np.minimum(1, 1 / sds)
        )
        covariance = covariance * np.outer(shrink, shrink)
        # A kink stays at right angles to its axis, so that boxes can end at it.
        smooth = ~np.isin(range(self.size), list(straight_kinks(self.problem)))
        covariance *= np.outer(smooth, smooth) | np.eye(self.size, dtype=bool)
        self._covariance = strong_correlations(covariance) * (1 + 1e-14 * np.eye(self.size))
        self.tails = TailSlices(self._frame(np.diag(np.diag(covariance))))
        for stale in ("slices", "_interpolant"):
            self.__dict__.pop(stale, None)

    @property
    def is_sheared(self) -> bool:
        return bool(np.count_nonzero(self._covariance) > self.size)

    def _frame(self, covariance: Array, leading: int = 0) -> Frame:
        return Frame(self.problem, self._origin, self.top.place, covariance, leading)

    def frame(self, leading: int) -> Frame:
        if not self._interpolant:
            return self._frame(self._covariance, leading)
        place = self.top.place
        found = InterpolatedFrame(self.problem, self._origin, place, self._covariance, leading)
        found.interpolant = self._interpolant
        return found

    @cached_property
    def _interpolant(self) -> Interpolant | None:
        """Of the sums over many rows. A mixture or a kink could hide between its nodes."""
        problem, plain = self.problem, self._plain
        is_smooth = not (problem.is_black_box or problem.has_mixture or kinks(plain.log_density))
        is_worth = problem.rows >= _FEWEST_ROWS_INTERPOLATED and self.size > 1
        if not (is_smooth and is_worth and self.tolerance > _FINEST_INTERPOLATED):
            return None
        terms, place = list(map(plain.along, row_sums(problem))), self.top.place

        def sums(offsets: Array, field: Field) -> Array:
            return plain.at(terms, offsets + field.array(place), field)

        with suppress(np.linalg.LinAlgError, ZeroDivisionError), np.errstate(all="ignore"):
            most = min(_MOST_ROWS_AT_NODES / problem.cost, 1_500)
            found = Interpolant(sums, self.top.basis, self.tolerance / 10, most)
            return found if found.is_sound else None
        return None

    def unit_frame(self) -> Frame:
        """One without shear, in which a parameter's size changes by a factor of e per unit."""
        return self._frame(
            np.diag(np.where(self._whole, np.diag(self._covariance), SDS_PER_UNIT**-2))
        )

    def divergent_directions(self, log_size: Term) -> Array:
        """Those along which the integral of exp(log_size) × density is shown to diverge."""
        frame = self.unit_frame()
        directions, slopes, _ = exterior.rays(frame, frame.log_weight + frame.along(log_size))
        return np.asarray(directions[slopes >= 0])

    def _divergent_funnels(self, *, near_ties: bool = False) -> list[Array]:
        frame = self.unit_frame()
        found = exterior.funnels(frame, frame.log_weight, near_ties=near_ties)
        return [each for rays, rate in found for each in rays.directions[rays.slopes >= rate]]

    def _refuse_improper(self) -> None:
        """Raise if the mass is shown to be infinite along a ray or in a funnel."""
        plain = list(self.divergent_directions(ZERO_TERM))
        for direction in (plain or self._divergent_funnels())[:1]:
            sides = zip(
                self.problem.names, self.problem.subdomains[0].supports, direction, strict=True
            )
            ends = {name: support[int(side > 0)] for name, support, side in sides if side}
            limits = " and ".join(f"{name} → {end}" for name, end in ends.items())
            remedy = (
                "tied rows let a scale shrink, so bound it away from 0"
                if not plain and any(isinstance(end, fmpq) for end in ends.values())
                else "use a proper prior"
            )
            raise UndefinedError(
                f"the posterior is improper: its mass is infinite as {limits}; {remedy}"
            )

    @cached_property
    def slices(self) -> list[Slices]:
        """The tail slices of the density, and of each component of a prior that is a mixture.

        A component whose mass is far away may be hidden, at the slices, under another's tail.
        """
        frame, density = self.tails.frame, self.problem.subdomains[0].log_density
        mixtures = [t for t, power in summands(density) if t.op == "logaddexp" and power > 0]
        parts = [substitute(density, {t: arg}) for t in mixtures if t.varies for arg in t.args]
        slices = []
        for term in (density, *([] if self.problem.is_black_box else parts)):
            weight = frame.along(term) + frame.log_jacobian
            slices += self.tails.slices(lambda places, w=weight: frame.at([w], places)[0])  # type: ignore[misc]
        doubtful = [self.problem.names[each.axis] for each in slices if not each.falls]
        if doubtful and self.problem.is_black_box:
            raise UndecidedError(
                f"the mass was not seen to fall off at extreme values of {doubtful[0]}, so the"
                " posterior may be improper; try a proper or narrower prior"
            )
        if not self.problem.is_black_box and (doubtful or self.problem.has_mixture):
            self._refuse_improper()
        return slices

    def bounder(self, frame: Frame, term: Term, extra: Term = ZERO_TERM) -> bounds.Bounder:
        """Bounds from the formula where there is one, and otherwise from samples."""
        if not self.problem.is_black_box:
            if any(each.op == "black_box" for each in walk(extra)):
                return bounds.with_sampled(frame, bounds.by_formula(frame, term, ZERO_TERM), extra)
            return bounds.by_formula(frame, term, extra)
        peaks = []
        for peak in self._peaks:
            place = frame.inverse(peak.place)
            moves = np.array([frame.inverse(peak.place + step) - place for step in peak.basis.T])
            peaks.append(Maximum(place, frame.at([term], place[None]).item(), moves.T))
        return bounds.by_samples(frame, term, extra, peaks)

    def box(
        self, frame: Frame, envelope: Term, slices: list[Slices], effort: float = 1
    ) -> tuple[Array, float | None]:
        """Where to integrate, and the log of a bound on the mass outside, if there is one.

        Without a bound that mass is estimated from `slices`, which is allowed only for a black box
        or a problem with loose tails, and only if the mass falls off in every direction.
        """
        tails, floor = self.tails, self.top.log_mass - self.depth
        extent = tails.extent([*self.slices, *slices], floor)[0]
        box = tails.box_in(frame, extent)
        if self.problem.is_black_box:
            return box, None
        may_estimate = self.problem.has_loose_tails and all(s.falls for s in self.slices + slices)
        if may_estimate and not self.tails_are_bounded:
            return box, None
        is_formula = all(each.op != "black_box" for each in walk(envelope))
        term = frame.log_weight + (frame.along(envelope) if is_formula else ZERO_TERM)
        limits = tails.box_in(frame, tails.widened(extent))
        found = exterior.mass_outside(
            frame, term, box, limits, floor, 0.1 if may_estimate else effort
        )
        if may_estimate and not found.log_mass < floor + math.log(_CELLS_DROPPED):
            self._refuse_improper()
            if not self._divergent_funnels(near_ties=True):
                self.tails_are_bounded = False
                return box, None
        if not found.log_mass < self.top.log_mass + math.log(partition.MOST_LEFT_OUT):
            self._refuse_improper()
            raise UnboundedTailError(
                "the mass at extreme values of the parameters could not be bounded, so the"
                " posterior may be improper, as it is when a scale can shrink onto tied rows; try"
                " proper or narrower priors, or bound a scale away from 0"
            )
        return found.box, found.log_mass if is_formula else None

    def partition(
        self, frame: Frame, envelope: Term, slices: list[Slices], effort: float = 1
    ) -> Partition:
        """The cells that matter to the mean of any function below exp(envelope).

        `slices` are those of the density times exp(envelope).
        """
        return self._partition(
            frame, envelope, slices, *self.box(frame, envelope, slices, effort), effort
        )

    def partition_again(self, frame: Frame, first: Partition) -> Partition:
        """The density's cells in a second frame. `first` has bounded its tails already."""
        extent = self.tails.extent(self.slices, self.top.log_mass - self.depth)[0]
        found = self._partition(frame, ZERO_TERM, [], self.tails.box_in(frame, extent), None, 1)
        return found._replace(log_dropped=max(found.log_dropped, first.log_dropped))

    def _partition(
        self,
        frame: Frame,
        envelope: Term,
        slices: list[Slices],
        box: Array,
        beyond: float | None,
        effort: float,
    ) -> Partition:
        bounder = self.bounder(frame, frame.log_weight, frame.along(envelope))
        found = partition.partition(frame, bounder, box, self.depth, effort)
        if beyond is None:
            # The slices may miss a thin ridge, so mass at the faces of the box counts as error too.
            beyond = np.logaddexp(
                self.tails.extent([*self.slices, *slices], self.top.log_mass - self.depth)[1],
                partition.log_mass_at_edge(frame, bounder, box, found.cells),
            )
        return found._replace(log_dropped=float(np.logaddexp(found.log_dropped, beyond)))

    def first_partition(self, envelope: Term, slices: list[Slices]) -> tuple[Frame, Partition]:
        """In decorrelated coordinates; or, if those do not suit the tails, in unsheared ones."""
        sds = np.sqrt(np.diag(self._covariance))
        if self.is_sheared and np.linalg.det(self._covariance / np.outer(sds, sds)) > _NEEDS_SHEAR:
            with suppress(UndecidedError):
                return (frame := self.frame(0)), self.partition(frame, envelope, slices, 0.4)
            self._covariance = np.diag(sds**2)
        return (frame := self.frame(0)), self.partition(frame, envelope, slices)

    def recentred(self, frame: Frame, found: Partition) -> bool:
        """Move the frames if the partition shows that most of the mass is at another mode."""
        masses = found.bounds.central + partition.log_volumes(found.cells)
        cell = found.cells[masses.argmax()]
        if np.logaddexp.reduce(masses) < self.top.log_mass + 3 or abs(cell).max() < 3:
            return False
        lower, upper = map(frame.unbounded_at, cell)
        peak = self._maximise(
            frame.unbounded_at(cell.mean(axis=0)), abs(upper - lower) / SDS_PER_UNIT + 1e-300
        )
        if not peak.log_mass > self.top.log_mass + 1:
            return False
        self._peaks.append(peak)
        self._centre()
        return True
