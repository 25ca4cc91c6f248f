"""One segment of the support, mapped onto the whole line of t, with bounds on formulas along it."""

from functools import cached_property
from typing import Final, NamedTuple

from flint import arb, fmpq

from bayesref.integration.certified.row_sums import RADIUS, RowSums, T
from bayesref.integration.problem import Subdomain, constrained, is_whole_line
from bayesref.numerics.transforms import Transform
from bayesref.symbolic.algebra import Array, Term, log, substitute
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import BALLS
from bayesref.symbolic.growth import Growth
from bayesref.symbolic.intervals import Intervals
from bayesref.symbolic.taylor_models import TaylorModels

STARTS: Final = (7, 31, 127, 1023, 16383)
"""The values of |t| from which tails are expanded."""

# Off the round numbers, so that a root at one does not fall on the edge of a cell.
_OFFSET: Final = 0.0291824340820312
_FIRST_BREAKS: Final = (-8, -4, -2, 0, 2, 4, 8)
_TINY_RADIUS: Final = arb((1, -40))


class Local(NamedTuple):
    """A formula's `TaylorModel` about one point, as three balls."""

    value: arb
    slope: arb
    rest: arb

    @property
    def reach(self) -> arb:
        return abs(self.slope) + self.rest

    @property
    def is_finite(self) -> bool:
        return (self.value + self.reach).is_finite()

    @property
    def direction(self) -> int:
        """1 or −1 if the formula rises or falls throughout the cell, and otherwise 0."""
        # The remainder's Taylor coefficients are at most `rest`, and Σ k/3ᵏ⁻¹ from k = 2 is 5/4.
        if not (self.is_finite and abs(self.slope) > 1.25 * self.rest):
            return 0
        return 1 if self.slope > 0 else -1


def local(models: TaylorModels, term: Term) -> Local:
    value, slopes, rest = models(term)
    models.forget_rows()
    return Local(*(BALLS.array(x).item() for x in (value, slopes.get(0, 0), rest)))


class Cell:
    """An interval of t, which remembers what has been computed on it."""

    def __init__(self, lower: arb, upper: arb, sums: RowSums) -> None:
        self.lower, self.upper = lower, upper
        self.centre, self.half = (lower + upper) / 2, (upper - lower) / 2
        self._sums = sums
        self._models = sums.taylor_models(self.centre, RADIUS * self.half)
        self._locals: dict[Term, Local] = {}
        self.nodes: tuple[Points, Array] | None = None
        """Gauss's nodes, and the mass that each stands for."""

    @cached_property
    def _intervals(self) -> Intervals:
        return self._sums.intervals(self.lower, self.upper)

    def local(self, term: Term) -> Local:
        if term not in self._locals:
            self._locals[term] = local(self._models, term)
        return self._locals[term]

    def taylor_range(self, term: Term) -> tuple[arb, arb]:
        """Exact bounds on the cell, from its Taylor model."""
        if not (found := self.local(term)).is_finite:
            return arb.neg_inf(), arb.pos_inf()
        # The remainder vanishes to second order at the centre, so Schwarz's lemma shrinks it.
        swing = abs(found.slope) / RADIUS + found.rest / RADIUS**2
        return (found.value - swing).lower(), (found.value + swing).upper()

    def interval_range(self, term: Term) -> tuple[arb, arb]:
        """Exact bounds on the cell, from intervals, which do better where it is wide."""
        low, high = self._intervals(term)
        self._intervals.forget_rows()
        return low.item(), high.item()

    def range(self, term: Term) -> tuple[arb, arb]:
        low, high = self.taylor_range(term)
        if self.local(term).rest < 1:
            return low, high
        far_low, far_high = self.interval_range(term)
        return max(low, far_low), min(high, far_high)


class Segment:
    """A subdomain of one variable, with its log density as a formula of t."""

    def __init__(self, parameter: Term, subdomain: Subdomain, log2_unit: int = 0) -> None:
        """On the whole line x is 2^log2_unit·sinh t, which follows log |x| down to that unit."""
        (self.support,) = subdomain.supports
        self.transform = Transform(*self.support, scale=arb((1, log2_unit)))
        self._parameter = parameter
        self.x, log_jacobian = constrained(self.support, T)
        if log2_unit and is_whole_line(self.support):
            self.x, log_jacobian = self.x * fmpq(2) ** log2_unit, log_jacobian + log(2) * log2_unit
        self.log_density = self.along(subdomain.log_density)
        self.log_weight = self.log_density + log_jacobian
        """The log density of t."""
        self.breaks = [arb(t + _OFFSET) for t in _FIRST_BREAKS]
        self.sums = RowSums()
        self._cells: dict[tuple[arb, arb], Cell] = {}
        self._tails: dict[tuple[int, int], Growth] = {}
        self.tail_lines: dict[tuple[int, int, Term], tuple[arb, arb]] = {}
        """By side, start and term: an A and a q with log |term·density| ≤ A + q·|t| out there."""

    def along(self, term: Term) -> Term:
        """A formula of the parameter, as one of t."""
        return substitute(term, {self._parameter: self.x})

    def value_at(self, term: Term, t: arb) -> arb:
        value: arb = self.sums.points([t])(term).item()
        return value

    def local(self, term: Term, centre: arb, radius: arb) -> Local:
        """A formula's Taylor model on a complex disc."""
        return local(self.sums.taylor_models(centre, radius), term)

    def slope_at(self, term: Term, t: arb) -> arb:
        """The derivative in t. Any radius gives it, and a tiny disc fits inside an interpolant."""
        return self.local(term, t, _TINY_RADIUS).slope / _TINY_RADIUS

    def cell(self, lower: arb, upper: arb) -> Cell:
        if (cell := self._cells.get((lower, upper))) is None:
            cell = self._cells[lower, upper] = Cell(lower, upper, self.sums)
        return cell

    def halves(self, cell: Cell) -> list[Cell]:
        middle = cell.centre.mid()
        return [self.cell(cell.lower, middle), self.cell(middle, cell.upper)]

    def tail(self, side: int, start: int) -> Growth:
        """Bounds that hold for side·t ≥ start."""
        if (side, start) not in self._tails:
            self._tails[side, start] = Growth(T, side, arb(start))
        return self._tails[side, start]

    def cells_out_to(self, first: int, last: int) -> list[Cell]:
        """Cells that cover at least −first to last, reusing those of the integration."""
        breaks = list(self.breaks)
        while breaks[0] > -first:
            breaks.insert(0, (2 * breaks[0]).mid())
        while breaks[-1] < last:
            breaks.append((2 * breaks[-1]).mid())
        cells = map(self.cell, breaks, breaks[1:])
        return [cell for cell in cells if cell.upper > -first and cell.lower < last]
