"""The posterior of each group's own parameter, also where a model has integrated those out.

A beta-binomial or negative binomial likelihood is a conjugate hierarchy with the groups' parameters
removed. Given the hyperparameters, a group's mean and variance have closed forms, and the laws of
total expectation and total variance average them over the hyperparameters' posterior.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Final

import numpy as np
from flint import fmpq

from bayesref import catalogue
from bayesref.distributions.beta_binomial import BetaBinomial
from bayesref.distributions.negative_binomial import NegativeBinomial
from bayesref.errors import BayesrefError, InvalidError, quoted
from bayesref.numerics.exact import ONE, ZERO
from bayesref.numerics.working import midpoint
from bayesref.posterior.criticism.fits import Source, for_table, loaded
from bayesref.posterior.criticism.lines import Line, lines_of
from bayesref.posterior.distributions import Distribution, Family
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.findings import Findings, Row, derived
from bayesref.posterior.model import Model
from bayesref.posterior.result import Posterior
from bayesref.posterior.rows import Rows
from bayesref.posterior.scope import Scope, fixed_values, is_zero
from bayesref.posterior.small import SmallPosterior
from bayesref.progress import announce, spinner
from bayesref.symbolic.algebra import ONE_TERM, Term, as_term, linear
from bayesref.symbolic.expressions import Number

MAX_DISTINCT_GROUPS: Final = 10_000
"""Each one's moments are held at every node of a grid, which takes about 0.3 MB."""

_MOST_PROVED: Final = 40
"""Groups, each of which then takes two integrals of its own."""
_MOST_DIGITS_ON_THE_GRID: Final = 10


def _has_groups(dist: Distribution) -> bool:
    conjugate = BetaBinomial, NegativeBinomial
    return isinstance(dist, Family) and issubclass(catalogue.subject(dist.name).formulas, conjugate)


def _conditional_moments(dist: Family, arguments: Mapping[str, Term], y: Term) -> tuple[Term, Term]:
    """The mean and variance of a group's parameter, given its count y and the hyperparameters.

    That is beta(a + y, b + n − y) for a proportion, and gamma(r + y, scale 1 − p) for an expected
    count, in whichever arguments the negative binomial is written.
    """
    if "n" in arguments:
        n, a, b = (arguments[key] for key in "nab")
        total = a + b + n
        return (a + y) / total, (a + y) / total * (b + (n - y)) / total / (total + 1)
    subject = catalogue.subject(dist.name)
    scale = subject.formulas(*(arguments[a.name] for a in subject.arguments)).success.q
    return (arguments["r"] + y) * scale, (arguments["r"] + y) * scale**2


@spinner()
def group_estimates(
    model: Source, *, exposure: str | None = None, digits: int | None = None
) -> Findings:
    """The posterior mean and sd of each group's own parameter.

    Those are the elements of the model's vectors, if it has any. Otherwise each row is a group,
    whose parameter is its probability under a beta_binomial likelihood, or its expected count per
    unit of `exposure` under a negative_binomial.
    """
    stated = loaded(model)
    if names := _group_elements(stated):
        if exposure is not None:
            raise InvalidError(
                "an exposure applies only to a negative_binomial whose groups are integrated out;"
                " this model has vectors over its groups, so write the rate under [derived]"
            )
        posterior = stated.posterior(digits)
        table = {name: {"mean": posterior.mean(name), "sd": posterior.sd(name)} for name in names}
        return Findings("group_estimates", "group", table, posterior.digits)
    posterior, rows = for_table(stated, digits), {}
    for line in lines_of(stated):
        if _has_groups(line.dist):
            units = _exposures(stated, line, exposure)
            found = line.for_each_row(partial(_rows, posterior, stated, line), MAX_DISTINCT_GROUPS)
            for (label, row), unit in zip(found.items(), units, strict=True):
                rows[label] = {name: _per(unit, estimate) for name, estimate in row.items()}
    if not rows:
        raise InvalidError(
            "the model has no groups: write proportions as beta_binomial(n=trials, a=a, b=b),"
            " and counts as negative_binomial(r=shape, p=1/(1 + scale*exposure))"
        )
    remark = "alone is the estimate from the group's own data; mean and sd are of its posterior."
    return Findings("group_estimates", "group", rows, posterior.digits, (remark,))


def _group_elements(model: Model) -> list[str]:
    """The names of the elements of every vector that is indexed by a column, as a[county] is."""
    quantities = () if model.is_small else model.joint.quantities
    return [n for q in quantities if q.index and q.index.codes is not None for n in q.names]


def _exposures(model: Model, line: Line, exposure: str | None) -> list[fmpq]:
    if exposure is None:
        return [ONE] * len(line.observed)
    if isinstance(line.dist, Family) and line.dist.name == "beta_binomial":
        raise InvalidError(f"{quoted(line.name)} holds proportions, which have no exposure")
    rows = Rows(model.data, [exposure])
    if not ((units := rows.values[exposure]) > 0).all():
        raise InvalidError(f"every exposure in {quoted(exposure)} must be above 0")
    return list(units[rows.numbers()])


def _per(unit: fmpq, estimate: Estimate) -> Estimate:
    if isinstance(estimate.enclosure, fmpq):
        return Estimate(estimate.enclosure / unit, estimate.certified)
    return estimate if unit == 1 else derived(lambda x: x / unit, estimate)


def _rows(posterior: Posterior, model: Model, line: Line, rows: list[int]) -> list[Row]:
    """The groups' estimates: on one shared grid, unless exact formulas give proofs or digits."""
    if not isinstance(posterior, SmallPosterior):
        return _on_the_grid(model, line, rows, posterior.digits + 1)[0]
    is_few = len(rows) <= _MOST_PROVED
    if not (is_few and len(posterior.names) < 2) and posterior.digits <= _MOST_DIGITS_ON_THE_GRID:
        with suppress(BayesrefError):
            # An sd is put together from two integrals, and may fall a digit short of theirs.
            for aim in (posterior.digits, posterior.digits + 1):
                found, log_integral = _on_the_grid(model, line, rows, aim)
                # Few groups leave the prior room for other modes, which only bounds rule out.
                if is_few and not log_integral.ball.overlaps(posterior.log_integral.ball):
                    break
                cells = [row[key] for row in found for key in ("mean", "sd")]
                if all(x.digits >= posterior.digits and (x.exists or not is_few) for x in cells):
                    return found
    return _from_formulas(posterior, model, line, rows)


def _on_the_grid(
    model: Model, line: Line, rows: list[int], digits: int
) -> tuple[list[Row], Estimate]:
    """The groups' rows, and the log of the integral that the grid found."""
    from bayesref.posterior.multilevel.joint import Index, Quantity
    from bayesref.posterior.multilevel.solution import Solution

    frame, seen, dist = model.declarations.line_rows(line.name, np.array(rows))
    assert isinstance(dist, Family)
    scope, index = frame.scope(), Index("row", tuple(map(str, rows)))
    arguments = {key: scope.term(tree) for key, tree in dist.arguments.items()}
    parts = _conditional_moments(dist, arguments, scope.term(seen))
    centre, variance = (Quantity(str(k), index, part) for k, part in enumerate(parts))
    solution = Solution(replace(model.joint, quantities=(centre, variance)), digits, announce)
    counts, sizes = (
        np.broadcast_to(fixed_values(x), len(rows))
        for x in (scope.term(seen), arguments.get("n", ONE_TERM))
    )
    return [
        {
            "alone": _ratio(as_term(count), as_term(size)),
            "mean": mean,
            "sd": derived(
                lambda between, within: (between * between + within).sqrt(), spread, inner
            ),
        }
        for count, size, (mean, spread), (inner, _) in zip(
            counts, sizes, solution.moments(centre), solution.moments(variance), strict=True
        )
    ], solution.log_integral


def _from_formulas(
    posterior: SmallPosterior, model: Model, line: Line, rows: list[int]
) -> list[Row]:
    """Each variance is taken about a guess at its mean, so that it does not cancel."""
    dist = line.dist
    assert isinstance(dist, Family)
    scopes = model.scopes(line.name, rows)
    given = [
        _conditional_moments(
            dist,
            {k: scope.term(tree) for k, tree in dist.arguments.items()},
            scope.values[line.name],
        )
        for scope in scopes
    ]

    ceiling = ONE_TERM if "n" in dist.arguments else _most_expected(scopes, dist, line.name)
    means = posterior.means_under(ceiling, [centre for centre, _ in given])
    guesses = [midpoint(mean.ball) if mean.exists else ZERO for mean in means]
    squares = posterior.means_under(
        ceiling if ceiling is ONE_TERM else (ceiling + 1 + max(guesses)) ** 2,
        [v + (c - guess) ** 2 for (c, v), guess in zip(given, guesses, strict=True)],
    )
    size = dist.arguments.get("n", Number(ONE))
    alone = [_ratio(scope.values[line.name], scope.term(size)) for scope in scopes]
    return list(map(_row, alone, means, guesses, squares))


def _most_expected(scopes: list[Scope], dist: Family, name: str) -> Term:
    """A bound on the conditional mean and variance of every group's expected count."""
    shapes = dict.fromkeys(scope.term(dist.arguments["r"]) for scope in scopes)
    most_seen = max(fixed_values(scope.values[name])[0] for scope in scopes)
    return linear([(most_seen, 1), *((shape, 1) for shape in shapes)])


def _ratio(seen: Term, size: Term) -> Estimate:
    if is_zero(size):
        return Estimate("undefined", reason="a group has no trials")
    return Estimate(fixed_values(seen / size)[0], True)


def _row(alone: Estimate, mean: Estimate, guess: fmpq, square: Estimate) -> Row:
    """`square` is the mean squared distance from a `guess` at the mean."""
    sd = derived(lambda m, s: (s - (m - guess) * (m - guess)).sqrt(), mean, square)
    return {"alone": alone, "mean": mean, "sd": sd}
