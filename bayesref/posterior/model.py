"""A model: priors, a likelihood and data, read into one formula for the log density."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from flint import arb, fmpq

from bayesref.catalogue.quantity import DEFAULT_DIGITS, check_digits
from bayesref.catalogue.result import bits_for
from bayesref.errors import BayesrefError, InvalidError, at_key, quoted, suggestion
from bayesref.files.tables import Table
from bayesref.integration.problem import Problem, Requirement, Subdomain, Support, check
from bayesref.numerics.exact import INF, NEG_INF, ZERO, Extended, Infinity, exact
from bayesref.numerics.working import session
from bayesref.posterior import distributions
from bayesref.posterior.densities import Densities
from bayesref.posterior.estimates import Estimate
from bayesref.posterior.limits import Observations
from bayesref.posterior.result import Posterior
from bayesref.posterior.rows import as_table
from bayesref.posterior.scope import Limit, Scope
from bayesref.posterior.small import SmallPosterior
from bayesref.posterior.written import Lines, line_name
from bayesref.symbolic.algebra import Array, Term, as_term, linear, rational, variable
from bayesref.symbolic.evaluation import Points
from bayesref.symbolic.fields import BALLS
from bayesref.symbolic.sums import total

if TYPE_CHECKING:
    from bayesref.posterior.multilevel.declarations import Declarations
    from bayesref.posterior.multilevel.joint import Joint

MAX_LINES: Final = 100
_MANY_ROWS: Final = 500
_DIGITS_IN_DOUBLES: Final = 9


class Prior(NamedTuple):
    """One parameter's prior, as formulas in it and in the parameters above it."""

    variable: Term
    pieces: list[tuple[Support, Term]]
    """The intervals on which the log density has one formula, in ascending order."""
    proper: bool

    @property
    def support(self) -> Support:
        return self.pieces[0][0][0], self.pieces[-1][0][1]

    @property
    def ends(self) -> list[fmpq]:
        """The finite ends of the pieces."""
        return sorted({x for span, _ in self.pieces for x in span if not isinstance(x, Infinity)})

    def within(self, span: Support) -> "Prior":
        """The same density on less of its support. It is not normalised again."""
        cut = [((max(a, span[0]), min(b, span[1])), density) for (a, b), density in self.pieces]
        if not (kept := [(ends, density) for ends, density in cut if ends[0] < ends[1]]):
            raise InvalidError(
                f"no value that the prior of {quoted(self.variable.detail)} allows puts all of the"
                " data within their limits"
            )
        return self._replace(pieces=kept)


def _exact_limit(limit: Limit) -> Extended:
    number = limit if isinstance(limit, Infinity) else rational(limit)
    if number is None:
        raise InvalidError("a prior's limits must be rational; write them as decimals")
    return number


def _inside(lower: Extended, upper: Extended) -> fmpq:
    if isinstance(lower, Infinity):
        return ZERO if isinstance(upper, Infinity) else upper - 1
    return lower + 1 if isinstance(upper, Infinity) else (lower + upper) / 2


def _read_prior(name: str, text: str, above: Mapping[str, Prior]) -> Prior:
    dist = distributions.read(text)
    densities = Densities(Scope({other: prior.variable for other, prior in above.items()}))
    densities.survey(dist)
    ends = sorted({NEG_INF, INF, *map(_exact_limit, densities.ends)})

    def pieces(x: Term) -> list[tuple[Support, Term]]:
        spans = [(span, as_term(_inside(*span))) for span in pairwise(ends)]
        found = [(span, densities.log_density(dist, x, place)) for span, place in spans]
        return [(span, density) for span, density in found if density is not None]

    x = variable(name, positive=pieces(variable(name))[0][0][0] >= ZERO)
    _check(densities.scope.requirements, above)
    return Prior(x, pieces(x), not densities.improper)


def _check(requirements: list[Requirement], priors: Mapping[str, Prior]) -> None:
    check(requirements, [p.variable for p in priors.values()], [p.support for p in priors.values()])


def read_priors(texts: Mapping[str, str]) -> dict[str, Prior]:
    priors: dict[str, Prior] = {}
    for name, text in texts.items():
        with at_key(line_name("priors", name)):
            used = distributions.names(text)
            if later := [other for other in used if other in texts and other not in priors]:
                raise InvalidError(
                    f"a prior may use only the parameters above it, and {quoted(later[0])} is not"
                )
            priors[name] = _read_prior(name, text, priors)
    return priors


def problem_of(priors: Mapping[str, Prior], log_likelihood: Term) -> Problem:
    """The log of prior × likelihood, on a box for each combination of the priors' pieces."""
    subdomains = [
        Subdomain(
            tuple(span for span, _ in pieces),
            linear([(log_likelihood, 1), *((density, 1) for _, density in pieces)]),
        )
        for pieces in product(*(prior.pieces for prior in priors.values()))
    ]
    return Problem(tuple(prior.variable for prior in priors.values()), tuple(subdomains))


def _coordinate(value: Any) -> Array:
    number = value.ball if isinstance(value, Estimate) else value
    number = number if isinstance(number, arb) else exact(number)
    if isinstance(number, Infinity):
        raise InvalidError("a point's coordinates must be finite")
    return BALLS.array([[number]])


class Model:
    """What a model file holds: each parameter's prior, and each observed column's distribution.

    A small model (see `Lines.is_small`) is also read into one exact formula, its `problem`, from
    which it can get far more digits. Every model has a `joint` density in doubles.
    """

    def __init__(
        self,
        priors: Mapping[str, str],
        likelihood: Mapping[str, str] | None = None,
        data: Any = None,
        *,
        derived: Mapping[str, str] | None = None,
        columns: Mapping[str, str | Sequence[str]] | None = None,
        ordered: Sequence[Sequence[str]] = (),
    ) -> None:
        table = as_table({} if data is None else data)
        self.lines = Lines(
            dict(priors),
            dict(likelihood or {}),
            table,
            dict(derived or {}),
            dict(columns or {}),
            ordered,
        )
        if not (self.priors or self.likelihood):
            raise InvalidError('the model is empty; begin with [priors] and p = "beta(a=1, b=1)"')
        if len(self.likelihood) > MAX_LINES:
            raise InvalidError(f"[likelihood] may have at most {MAX_LINES} lines")
        if self.likelihood and not table.columns:
            raise InvalidError(
                '[likelihood] needs data: put data = "FILE.csv" first, or add [data]'
            )
        self.lines.check_responses()
        self.is_small = self.lines.is_small
        if self.is_small:
            self._read_exactly()
        else:
            self.declarations  # noqa: B018  # Read now, so that a mistake is raised here.

    @property
    def priors(self) -> dict[str, str]:
        return dict(self.lines.priors)

    @property
    def likelihood(self) -> dict[str, str]:
        return dict(self.lines.likelihood)

    @property
    def data(self) -> Table:
        return self.lines.data

    @cached_property
    def declarations(self) -> "Declarations":
        from bayesref.posterior.multilevel.declarations import Declarations

        return Declarations(self.lines)

    @property
    def joint(self) -> "Joint":
        """The log density and its gradient on the unconstrained scale, in any dimension."""
        return self.declarations.joint

    def _read_exactly(self) -> None:
        self._priors = read_priors(self.priors)
        self._ends = {name: prior.ends for name, prior in self._priors.items()}
        self.dists: dict[str, distributions.Distribution] = {}
        self._observations: dict[str, Observations] = {}
        self._requirements: dict[str, list[Requirement]] = {}
        self._confinements: list[tuple[Term, Support]] = []
        self.log_likelihood_term = linear((self._line(column), 1) for column in self.likelihood)
        self._confine(self._priors)

    def _confine(self, priors: Mapping[str, Prior]) -> None:
        """Restrict these priors to where the data are possible, and check the likelihood there."""
        self._priors = dict(priors)
        for parameter, span in self._confinements:
            self._priors[parameter.detail] = self._priors[parameter.detail].within(span)
        for response, requirements in self._requirements.items():
            with at_key(line_name("likelihood", response)):
                _check(requirements, self._priors)

    def _line(self, response: str) -> Term:
        """The log likelihood of one observed column, summed over its rows."""
        with at_key(line_name("likelihood", response)):
            dist = self.dists[response] = distributions.read(self.likelihood[response])
            requirements = self._requirements[response] = []
            parameters = {name: prior.variable for name, prior in self._priors.items()}

            rows = self.observations(response)

            def summed(columns: Mapping[str, Term], chosen: Array) -> Term:
                scope = Scope({**columns, **parameters})
                density = Densities(scope).log_likelihood(dist, columns[response])
                requirements.extend(scope.requirements)
                self._confinements += scope.confinements
                return total(density, rows.counts[chosen])

            return linear((group, 1) for group in rows.each_group(summed))

    def observations(self, response: str) -> Observations:
        """The data of one line of the likelihood. Reading them is much of a large model's time."""
        if response not in self._observations:
            columns, dist = self._columns_of(response), self.dists[response]
            self._observations[response] = Observations(self.data, columns, dist, self._ends)
        return self._observations[response]

    def _columns_of(self, response: str) -> list[str]:
        own = self.data.find(response)
        used = distributions.names(self.likelihood[response])
        for name in [response, *used]:
            if name in self.priors and (name in self.data.columns or name == response):
                raise InvalidError(f"{quoted(name)} is a parameter and a column; rename one")
            if name not in self.priors and not self.data.has(name):
                known = [*self.priors, *filter(str.isprintable, self.data.columns)]
                hint = suggestion(name, known) or "; give it a line under [priors]"
                raise InvalidError(f"{quoted(name)} is neither a parameter nor a column{hint}")
        columns = [name for name in used if name not in self.priors]
        if own in map(self.data.find, columns):
            raise InvalidError("a column's distribution cannot depend on that column")
        if not len(self.data):
            raise InvalidError(f"{self.data.source} has no rows")
        return [response, *columns]

    @property
    def names(self) -> tuple[str, ...]:
        """Of the parameters and the derived quantities, with each element of a vector."""
        return tuple(self.priors if self.is_small else self.joint.places)

    @property
    def rows(self) -> int:
        return len(self.data) * bool(self.likelihood) if self.is_small else self.joint.rows

    @property
    def proper(self) -> bool:
        """Whether every prior is proper."""
        if not self.is_small:
            return self.joint.proper
        return all(prior.proper for prior in self._priors.values())

    @property
    def supports(self) -> dict[str, Support]:
        return {name: prior.support for name, prior in self._priors.items()}

    @cached_property
    def problem(self) -> Problem:
        return problem_of(self._priors, self.log_likelihood_term)

    def posterior(self, digits: int | None = None) -> Posterior:
        """The posterior, each of whose values is computed when it is first asked for.

        By default it has 30, 15 or 8 digits for a small model of 1, 2 or 3 parameters, and else 6.
        """
        if self.is_small:
            small = SmallPosterior(self, digits)
            if (
                len(self.priors) < 3
                or small.digits > _DIGITS_IN_DOUBLES
                or not self.is_quicker_in_doubles
            ):
                return small
            digits = small.digits
        from bayesref.posterior.multilevel.censored.posterior import CensoredPosterior
        from bayesref.posterior.multilevel.censored.regression import find_regression
        from bayesref.posterior.multilevel.posterior import MultilevelPosterior

        if regression := find_regression(self.joint):
            return CensoredPosterior(self, regression, digits)
        return MultilevelPosterior(self, digits)

    @cached_property
    def is_quicker_in_doubles(self) -> bool:
        """Whether a small model has many rows and is log-concave, so that it has only one mode."""
        if len(self.priors) < 2 or self.problem.rows < _MANY_ROWS:
            return False
        from bayesref.posterior.multilevel.structure import is_concave

        try:
            return all(is_concave(factor.term) for factor in self.joint.factors) and not any(
                parameter.is_bounded for parameter in self.joint.parameters
            )
        except BayesrefError:
            return False

    def with_lines(self, **changes: Any) -> "Model":
        """This model with other `priors`, `likelihood` or `derived`, and so on."""
        return Model(**vars(self.lines) | changes)

    def with_priors(self, priors: Mapping[str, str] | None = None, /, **named: str) -> "Model":
        """This model with some priors replaced. The sums over the data are kept if they can be."""
        keys = {self.lines.declared(key)[0]: key for key in self.priors}
        changes = {keys.get(name, name): text for name, text in {**(priors or {}), **named}.items()}
        for name in changes.keys() - self.priors.keys():
            raise InvalidError(
                f"there is no parameter {quoted(name)}{suggestion(name, self.priors)}"
            )
        texts = self.priors | changes
        lines = replace(self.lines, priors=texts)
        if not (self.is_small and lines.is_small):
            return self.with_lines(priors=texts)
        read = read_priors(texts)
        is_alike = all(read[name].variable is self._priors[name].variable for name in read)
        # Where data confine a parameter, a row may be at an end of its prior.
        if self._confinements or not is_alike:
            return self.with_lines(priors=texts)
        other = copy.copy(self)
        other.lines = lines
        other._confine(read)
        for stale in ("problem", "declarations", "is_quicker_in_doubles"):
            other.__dict__.pop(stale, None)
        return other

    def scopes(self, response: str, rows: list[int]) -> list[Scope]:
        """For each of some rows, the parameters and the exact cells that a line uses."""
        data = self.observations(response)
        parameters = {name: prior.variable for name, prior in self._priors.items()}
        return [Scope(data.terms(one) | parameters) for one in data.numbers()[rows, None]]

    def log_likelihood(self, point: Mapping[str, Any], digits: int = DEFAULT_DIGITS) -> Estimate:
        """At a point inside the support, whose coordinates are numbers, estimates or balls."""
        if not self.is_small:
            return self.joint.log_likelihood(
                {name: _coordinate(x).item() for name, x in point.items()}
            )
        if set(point) != set(self.priors):
            raise InvalidError(f"a point needs exactly the values of {', '.join(self.priors)}")
        with session(2 * bits_for(check_digits(digits)) + 64 + 2 * self.problem.spread):
            values = {self._priors[name].variable: _coordinate(point[name]) for name in point}
            value = Points(BALLS, values)(self.log_likelihood_term).item()
        is_outside = any(
            lower > values[x].item() or upper < values[x].item()
            for x, (lower, upper) in self._confinements
        )
        if is_outside or not value.is_finite():
            raise InvalidError("the likelihood is zero or undefined at this point")
        return Estimate(value, all(getattr(each, "certified", True) for each in point.values()))

    def maximum_likelihood(self, digits: int | None = None) -> tuple[dict[str, Estimate], Estimate]:
        """Where in the priors' support the likelihood is greatest, and its log there."""
        return self.posterior(digits).maximum_likelihood()

    def __repr__(self) -> str:
        return f"<Model of {self.rows:,} rows: priors={self.priors}, likelihood={self.likelihood}>"
