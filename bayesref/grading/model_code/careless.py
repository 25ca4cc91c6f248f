"""Textbook ways to write a model that are right near the posterior and lose every digit far out.

The file's formula does not show them, since it was simplified: log(1 − cdf) of a Weibull is
−(t/l)^k there, and t^k/l^k is exp(k·(log t − log l)).
"""

import math
from contextlib import suppress
from functools import cached_property, reduce

import numpy as np

from bayesref.declarations.kinds import Role
from bayesref.draws.mistakes import misread_lines
from bayesref.errors import BayesrefError
from bayesref.grading.model_code.statement import Statement, Terms, terms_of
from bayesref.numerics.floats import FloatFormat
from bayesref.posterior.multilevel.formulas import Doubles, Floats
from bayesref.posterior.multilevel.joint import Factor
from bayesref.symbolic.algebra import Term, factors, summands, walk


class Careless:
    """What such code loses. Each result has a row for each point of `at`, and one column."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._likelihood = {
            line: own for line, own in statement.lines.items() if own[0].prior_of is None
        }

    @cached_property
    def _subtracted(self) -> set[Term]:
        """The logs of probabilities that are a difference of cdfs."""
        found = set()
        for line, own in self._likelihood.items():
            arguments = (a for family in self._statement.families(line) for a in family.arguments)
            is_ordinal = any(argument.kind.role is Role.CUTPOINTS for argument in arguments)
            found |= {factor.term for factor in own if factor.side or is_ordinal}
        return found

    @cached_property
    def _truncated(self) -> list[tuple[list[Factor], list[Factor]]]:
        """Each line whose truncated mass may vary, and the same without its limits."""
        statement, found = self._statement, []
        for line, own in statement.lines.items():
            if line not in self._likelihood and len(statement.blocks_in[line]) == 1:
                continue
            if text := misread_lines(statement.text(line)).get("the truncation is ignored"):
                with suppress(BayesrefError):
                    found.append((own, statement.reread(line, text)))
        return found

    def subtraction_loss(self, at: Doubles, terms: Terms) -> Floats:
        """Units of rounding lost in the logs of such probabilities, and of truncated masses."""
        found = np.zeros((at.count, 1))
        for term, weights in terms:
            if term in self._subtracted:
                losses = np.where(weights == 0, 0, np.exp(-at(term)) * abs(weights))
                found += losses.sum(-1, keepdims=True)
        for own, whole in self._truncated:
            ours, theirs = by_row(at, own), by_row(at, whole)
            if ours is not None and theirs is not None and ours.shape == theirs.shape:
                found += np.exp(ours - theirs).sum(1, keepdims=True)
        return found

    def log_likelihood(self, at: Doubles) -> Floats:
        terms = terms_of([factor for own in self._likelihood.values() for factor in own])
        sums = ((at(term) * weights).sum(-1, keepdims=True) for term, weights in terms)
        return np.asarray(sum(sums, np.zeros((at.count, 1))))

    def product_loss(self, at: Doubles, format: FloatFormat) -> Floats:
        """Units of rounding lost if the rows' densities are multiplied into a subnormal number."""
        loss = np.exp(math.log(format.least_normal) - self.log_likelihood(at))
        return np.where(loss * format.epsilon < 2, loss, 0)

    def largest_exponent(self, at: Doubles) -> Floats:
        """The largest that code may meet, if it writes a density as a product of powers."""
        logs = [factor.term for own in self._statement.lines.values() for factor in own]
        logs += [each.args[0] for each in walk(*logs) if each.op == "exp"]
        sizes = (_largest_part(at, each) for each in logs)
        return reduce(
            np.maximum, (x.max(-1, keepdims=True) for x in sizes), np.zeros((at.count, 1))
        )


def by_row(at: Doubles, own: list[Factor]) -> Floats | None:
    """A line's log density in each row or element, if its factors say which they hold."""
    values = [np.broadcast_to(at(f.term), (at.count, len(f.counts))) for f in own]
    covered = [factor.rows for factor in own if factor.rows]
    if not covered or len(covered) < len(own):
        return values[0] if len(own) == 1 and own[0].prior_of is not None else None
    found = np.zeros((at.count, 1 + max(int(rows.max()) for rows, _ in covered)))
    for (rows, places), each in zip(covered, values, strict=True):
        found[:, rows] += each[:, places]
    return found


def _largest_part(at: Doubles, term: Term) -> Floats:
    """The size of the largest summand, with every product multiplied out."""
    if term.op == "sum":
        sizes = (abs(float(scale)) * _largest_part(at, part) for part, scale in summands(term))
        return reduce(np.maximum, sizes)
    if term.op == "product":
        sizes = (
            _largest_part(at, base) if power == 1 else abs(at(base)) ** float(power)
            for base, power in factors(term)
        )
        return reduce(np.multiply, sizes)
    if term.op == "capped":
        return _largest_part(at, term.args[0])
    return np.asarray(abs(at(term)))
