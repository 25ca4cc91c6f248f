"""What a posterior asks of a way of integrating. Any method may raise `UndecidedError`."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from flint import arb, fmpq

from bayesref.errors import UndecidedError
from bayesref.integration.problem import Condition
from bayesref.numerics.exact import INF, NEG_INF, Extended, Infinity
from bayesref.symbolic.algebra import Array, Term

Mean = arb | Infinity | None
"""None where the integral diverges to both +∞ and −∞."""
Coordinate = arb | Extended


class Mode(NamedTuple):
    point: list[Coordinate]
    height: arb | Infinity


class Region(NamedTuple):
    """A highest-density region."""

    log_level: arb
    """Of the density as given, unnormalised."""
    size: arb
    """Its length or area."""
    pieces: list[list[Coordinate]]
    """With one parameter, ascending intervals."""
    contour: list[Array]
    """With two, lines of points along its edge."""


class Engine(Protocol):
    certified: bool
    bits: int
    """The precision of the session in which it must be called."""

    @property
    def tails_are_bounded(self) -> bool:
        """Whether the mass at extreme values was bounded from the formula, and not estimated."""

    @property
    def nodes(self) -> tuple[Array, Array]:
        """The parameters at the nodes, a row each, and the nodes' probabilities, in doubles."""

    def log_evidence(self) -> arb:
        """It raises `UndefinedError` if the integral diverges."""

    def centre(self) -> list[fmpq]:
        """A point among the mass, about which moments lose few digits."""

    def means(self, terms: Sequence[Term], where: Condition | None = None) -> list[Mean]:
        """E[term·1(where)] for each term."""

    def means_under(self, ceiling: Term, terms: Sequence[Term]) -> list[Mean]:
        """Of smooth terms between 0 and the ceiling, all at once. A tiny one may lack digits."""

    def moments(self) -> dict[tuple[int, ...], Mean]:
        """E[∏ (xₖ − centreₖ)] for each one or two axes, leaving out products that have no sds."""

    def cdf(self, axis: int, x: fmpq) -> arb:
        """P(variable ≤ x), for the variable on this axis."""

    def quantile(self, axis: int, level: fmpq) -> Coordinate:
        """The inverse of `cdf`, for 0 < level < 1."""

    def modes(self, term: Term | None = None) -> list[Mode]:
        """The highest points of a term, by default the log density: several if they tie."""

    def region(self, mass: fmpq) -> Region:
        """The highest-density region of this mass."""


def divergence(signs: set[int]) -> Mean:
    """The mean of something whose integral diverges with these signs."""
    return None if len(signs) > 1 else INF if signs == {1} else NEG_INF


def merged(pieces: list[list[Coordinate]]) -> list[list[Coordinate]]:
    """Ascending intervals, of which those that meet at an exact point become one."""
    found: list[list[Coordinate]] = []
    for first, last in pieces:
        meets = found and isinstance(end := found[-1][1], fmpq) and isinstance(first, fmpq)
        found.append([found.pop()[0] if meets and end == first else first, last])
    return found


def highest(modes: list[Mode]) -> list[Mode]:
    """The modes that no other is known to exceed."""
    if poles := [mode for mode in modes if isinstance(mode.height, Infinity)]:
        return poles
    if not modes:
        raise UndecidedError("no highest point was found")
    return [one for one in modes if not any(other.height > one.height for other in modes)]
