"""What is integrated: a log density over a box, and the maps from the whole line onto it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, NamedTuple

import numpy as np
from flint import fmpq

from bayesref.errors import InvalidError
from bayesref.numerics.exact import Extended, Infinity, magnitude
from bayesref.symbolic.algebra import (
    ZERO_TERM,
    Term,
    exp,
    expit,
    log,
    logaddexp,
    row_count,
    substitute,
    variable,
    walk,
)
from bayesref.symbolic.asymptotes import SPECIAL_FUNCTIONS
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import DOUBLES
from bayesref.symbolic.intervals import Interval, Intervals
from bayesref.symbolic.sums import rows_evaluated

_TRIAL_POINTS: Final = 2_000
_TRIAL_CELLS: Final = 4_000_000
_ROUNDING: Final = 1e-12


Support = tuple[Extended, Extended]


class Requirement(NamedTuple):
    """A range that a formula of the parameters must keep to."""

    term: Term
    lower: Extended
    upper: Extended
    rule: str


class Condition(NamedTuple):
    """A truth value that depends only on which of some formulas are above zero."""

    surfaces: tuple[Term, ...]
    holds: Callable[[Mapping[Term, Any]], Any]


def is_whole_line(support: Support) -> bool:
    return isinstance(support[0], Infinity) and isinstance(support[1], Infinity)


def constrained(support: Support, t: Term) -> tuple[Term, Term]:
    """x(t) and the log Jacobian log x′(t), for the map of `numerics.transforms.Transform`."""
    lower, upper = support
    if isinstance(lower, Infinity):
        if isinstance(upper, Infinity):
            return (exp(t) - exp(-t)) / 2, logaddexp(t, -t) - log(2)
        return upper - exp(-t), -t
    if isinstance(upper, Infinity):
        return lower + exp(t), t
    width = upper - lower
    return lower + width * expit(t), log(width) + log(expit(t)) + log(expit(-t))


class Subdomain(NamedTuple):
    """A box on which the log density has one formula."""

    supports: tuple[Support, ...]
    log_density: Term


@dataclass(frozen=True)
class Problem:
    """An unnormalised log density of some variables. `hints` are points near its mass."""

    variables: tuple[Term, ...]
    subdomains: tuple[Subdomain, ...]
    hints: tuple[tuple[float, ...], ...] = ()
    is_precise: bool = True
    """False if part of the density can only be computed in doubles."""

    @property
    def names(self) -> list[str]:
        return [each.detail for each in self.variables]

    @cached_property
    def _nodes(self) -> list[Term]:
        return walk(*(subdomain.log_density for subdomain in self.subdomains))

    @cached_property
    def is_black_box(self) -> bool:
        return any(term.op == "black_box" for term in self._nodes)

    @cached_property
    def has_mixture(self) -> bool:
        """Whether the likelihood has a mixture, whose components may collapse onto a few rows."""
        return any(
            term.op == "logaddexp" and term.rowwise and ZERO_TERM not in term.args
            for term in self._nodes
        )

    @cached_property
    def has_loose_tails(self) -> bool:
        """Whether it has no mixture, and holds a function whose affine bounds are loose far out.

        Those are the special functions, and the exponential of a parameter.
        """
        loose = (*SPECIAL_FUNCTIONS, "exp", "logaddexp")
        return not self.has_mixture and any(t.varies and t.op in loose for t in self._nodes)

    @cached_property
    def rows(self) -> int:
        """The distinct rows of data that did not reduce to sufficient statistics."""
        return rows_evaluated(self.subdomains[0].log_density)

    @cached_property
    def cost(self) -> int:
        """About how many simple rows one evaluation in Arb is worth."""
        costly = [term for term in self._nodes if term.op == "tail" and term.varies]
        return self.rows + 10 + 30 * sum(row_count(t) if t.rowwise else 1 for t in costly)

    @cached_property
    def spread(self) -> int:
        """How many powers of two the problem's numbers lie from 1, at most."""
        numbers: list[fmpq] = []
        for term in self._nodes:
            if term.op in ("sum", "number"):
                numbers += term.detail if term.op == "sum" else [term.detail]
            elif term.op == "column":
                numbers.append(abs(term.detail.content).max())
        ends = [end for subdomain in self.subdomains for ends in subdomain.supports for end in ends]
        numbers += [end for end in ends if not isinstance(end, Infinity)]
        sizes = [math.frexp(x)[1] for hint in self.hints for x in hint]
        return max([1, *sizes, *(abs(magnitude(number)) for number in numbers)])


def check(
    requirements: Sequence[Requirement], variables: Sequence[Term], supports: Sequence[Support]
) -> None:
    """Refuse a formula that leaves its range somewhere in the priors' support.

    Interval bounds prove most to be in range. The rest are tried at random points.
    """
    lines = [variable(f"t{k}") for k in range(len(variables))]
    points = {
        x: constrained(ends, t)[0] for x, ends, t in zip(variables, supports, lines, strict=True)
    }
    everywhere = dict.fromkeys(lines, Interval(np.array([[-np.inf]]), np.array([[np.inf]])))
    for term, lower, upper, rule in dict.fromkeys(requirements):
        formula = substitute(term, points)
        least, most = float(lower), float(upper)
        low, high = Intervals(DOUBLES, everywhere)(formula)
        if (low >= least).all() and (high <= most).all():
            continue
        size = min(_TRIAL_POINTS, 16 + _TRIAL_CELLS // (row_count(term) if term.rowwise else 1))
        random = np.random.default_rng(0)
        trials = {
            t: random.uniform(-1, 1, (size, 1)) * np.geomspace(2, 25, size)[:, None] for t in lines
        }
        at = Points(DOUBLES, trials)
        values = np.broadcast_arrays(at(formula), trials[lines[0]])[0]
        slack = _ROUNDING * (1 + abs(values))
        if len(bad := np.argwhere((values < least - slack) | (values > most + slack))):
            k, used = bad[0][0], walk(term)
            where = ", ".join(
                f"{x.detail} = {at(points[x])[k, 0]:.3g}" for x in variables if x in used
            )
            raise InvalidError(
                f"{rule}, but it is {values[tuple(bad[0])]:.3g} at {where};"
                " limit a prior with lower= or upper=, or use exp or expit"
            )
