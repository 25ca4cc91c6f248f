"""The log density of a mixed, truncated or censored distribution, as a formula.

Throughout, None stands for the log of zero.
"""

from collections.abc import Iterable
from typing import Final

from bayesref.errors import InvalidError
from bayesref.numerics.exact import INF, NEG_INF, ONE, ZERO, Infinity
from bayesref.posterior.distributions import (
    Censored,
    Distribution,
    Family,
    Flat,
    Mixture,
    Truncated,
)
from bayesref.posterior.families import Member, member_of
from bayesref.posterior.normalisers import Span, log_difference, truncated_normal
from bayesref.posterior.rows import BadRows
from bayesref.posterior.scope import Limit, Scope, fixed_values, is_below, is_whole, is_zero, shown
from bayesref.symbolic.algebra import ZERO_TERM, Term, either, linear, log, logaddexp

_WITHIN_SUPPORT: Final = "a limit's distance inside the support must not be negative"


def _moves(limit: Limit) -> bool:
    """Whether a limit depends on a parameter."""
    return isinstance(limit, Term) and limit.varies


def overlap(a: Span, b: Span) -> Span:
    return b[0] if is_below(a[0], b[0]) else a[0], b[1] if is_below(b[1], a[1]) else a[1]


def _holds(span: Span, point: Term) -> bool:
    return not (is_below(point, span[0]) or is_below(span[1], point))


def _log_sum(terms: Iterable[tuple[Term, Term | None]]) -> Term | None:
    kept = [log(weight) + term for weight, term in terms if term is not None]
    return logaddexp(*kept) if kept else None


class Densities:
    """Turns distributions into formulas in one scope, and records their kind and their limits."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.improper = False
        self.kinds: set[bool] = set()
        """Whether each family met is discrete."""
        self.ends: list[Limit] = []
        """Every point at which the density may jump."""
        self._members: dict[int, Member] = {}
        self._is_observed = False

    def _member(self, family: Family) -> Member:
        if id(family) not in self._members:
            member = self._members[id(family)] = member_of(
                family, self.scope, is_observed=self._is_observed
            )
            self._note(member.discrete, member.support)
        return self._members[id(family)]

    def _note(self, discrete: bool, support: Span) -> None:
        self.kinds.add(discrete)
        self.ends += support
        if len(self.kinds) > 1:
            raise InvalidError("a mixture's components must be all discrete or all continuous")

    def survey(self, dist: Distribution) -> None:
        """Validate every part of a distribution, and fill in `improper`, `kinds` and `ends`."""
        if isinstance(dist, Family):
            self._member(dist)
        elif isinstance(dist, Flat):
            self._note(False, (ZERO_TERM if dist.logarithmic else NEG_INF, INF))
        elif isinstance(dist, Mixture):
            for _, part in self._parts(dist):
                self.survey(part)
            if self.improper:
                raise InvalidError("a mixture's components must be proper; give flat two limits")
        elif isinstance(dist, Truncated):
            inner, span = self._truncation(dist)
            self.survey(inner)
            self.ends += span
            self.improper |= isinstance(inner, Flat) and _flat_mass(inner, span) is None
        else:
            raise InvalidError("censored can only be the whole of a line of the likelihood")

    def _parts(self, mixture: Mixture) -> list[tuple[Term, Distribution]]:
        parts = [(self.scope.term(weight), part) for weight, part in mixture.parts]
        for weight, _ in parts:
            if not mixture.is_normalised:
                self.scope.require(weight, ZERO, ONE, mixture.rule)
            elif not weight.positive:
                self.scope.require(weight, ZERO, INF, mixture.rule)
        if not mixture.is_normalised:
            whole = linear((weight, 1) for weight, _ in parts)
            self.scope.require(whole, ONE, ONE, "a mixture's weights must add up to 1")
        return [(weight, part) for weight, part in parts if not is_zero(weight)]

    def _truncation(self, dist: Truncated) -> tuple[Distribution, Span]:
        inner, span = dist.inner, (self.scope.limit(dist.lower), self.scope.limit(dist.upper))
        if isinstance(inner, Truncated):
            inner, within = self._truncation(inner)
            span = overlap(span, within)
        if isinstance(inner, Flat) and inner.logarithmic:
            span = overlap(span, (ZERO_TERM, INF))
        if not is_below(*span):
            raise InvalidError("lower must be below upper")
        return inner, span

    def _normaliser(self, inner: Distribution, span: Span) -> Term:
        if isinstance(inner, Flat):
            return _flat_mass(inner, span) or ZERO_TERM
        if (kept := self.log_mass(inner, span)) is None:
            raise InvalidError("the limits leave none of the distribution")
        return kept

    def log_density(self, dist: Distribution, x: Term, place: Term) -> Term | None:
        """At x. The known value `place` lies between the same two `ends`, and picks the formula."""
        if isinstance(dist, Family):
            member = self._member(dist)
            inside = _holds(member.support, place) and (not member.discrete or is_whole(place))
            return member.log_density(x) if inside else None
        if isinstance(dist, Flat):
            return -log(x) if dist.logarithmic else ZERO_TERM
        if isinstance(dist, Mixture):
            return _log_sum((w, self.log_density(part, x, place)) for w, part in self._parts(dist))
        assert isinstance(dist, Truncated)
        inner, span = self._truncation(dist)
        normaliser = self._normaliser(inner, span)
        if not _holds(span, place) or (density := self.log_density(inner, x, place)) is None:
            return None
        return self._truncated(inner, density, normaliser, x, span)

    def _truncated(
        self, inner: Distribution, density: Term, normaliser: Term, x: Term, span: Span
    ) -> Term:
        if isinstance(inner, Family) and inner.name == "normal" and normaliser.varies:
            return truncated_normal(density - normaliser, x, span, **self._member(inner).arguments)
        return density - normaliser

    def log_mass(self, dist: Distribution, span: Span) -> Term | None:
        """The log probability between two limits, both included."""
        if isinstance(dist, Family):
            return _member_mass(self._member(dist), span)
        if isinstance(dist, Mixture):
            return _log_sum((w, self.log_mass(part, span)) for w, part in self._parts(dist))
        if isinstance(dist, Flat):
            return _flat_mass(dist, span) if is_below(*span) else None
        assert isinstance(dist, Truncated)
        inner, own = self._truncation(dist)
        mass = self.log_mass(inner, overlap(span, own))
        return None if mass is None else mass - self._normaliser(inner, own)

    def log_likelihood(self, dist: Distribution, y: Term) -> Term:
        """Of each observation in y: a log density, or a log probability if it is censored."""
        self._is_observed = True
        if limits := self.moving_span(dist):
            return self._within_moving_limits(dist, limits, y)
        inner = dist.inner if isinstance(dist, Censored) else dist
        self.survey(inner)
        if self.improper:
            raise InvalidError("a likelihood must be proper; give flat two limits")
        span = self.censored_span(dist, y) if isinstance(dist, Censored) else None
        found = self.log_density(inner, y, y) if span is None else self.log_mass(inner, span)
        if found is None:
            whole = "a whole number " if self.kinds == {True} else ""
            raise BadRows(
                f"{shown(fixed_values(y)[0])} is impossible; it must be {whole}in the support"
            )
        return found

    def log_tails(self, dist: Distribution, y: Term) -> tuple[Term | None, Term | None]:
        """The log probabilities that a new observation is at most y, and at least y."""
        if span := self.moving_span(dist):
            whole = self._moving_mass(dist, span)
            below, above = (self._moving_mass(dist, side) for side in ((span[0], y), (y, span[1])))
            assert whole is not None
            return below and below - whole, above and above - whole
        inner, limits = (dist.inner, dist.limits) if isinstance(dist, Censored) else (dist, {})
        self.survey(inner)
        lower, upper = (
            self.scope.limit(limits[key]) if key in limits else end
            for key, end in (("lower", NEG_INF), ("upper", INF))
        )
        return (
            self.log_mass(inner, (NEG_INF, y)) if is_below(y, upper) else ZERO_TERM,
            self.log_mass(inner, (y, INF)) if is_below(lower, y) else ZERO_TERM,
        )

    def moving_span(self, dist: Distribution) -> Span | None:
        """The limits of a truncation, if either holds a parameter."""
        if not isinstance(dist, Truncated):
            return None
        lower, upper = (self.scope.limit(end, may_move=True) for end in (dist.lower, dist.upper))
        if not (_moves(lower) or _moves(upper)):
            return None
        self.survey(dist.inner)
        if not isinstance(dist.inner, Family | Flat) or self.kinds == {True}:
            raise InvalidError("only one continuous distribution's limits may hold a parameter")
        first, last = self.ends[:2]
        return (
            lower if _moves(lower) or is_below(first, lower) else first,
            upper if _moves(upper) or is_below(upper, last) else last,
        )

    def _moving_mass(self, dist: Distribution, span: Span) -> Term | None:
        """The log probability between limits that hold a parameter, and that enclose the data."""
        assert isinstance(dist, Truncated)
        if not (any(map(_moves, span)) or is_below(*span)):
            return None
        if isinstance(dist.inner, Flat):
            return _flat_mass(dist.inner, span)
        assert isinstance(dist.inner, Family)
        member = self._member(dist.inner)
        cuts = [
            end if isinstance(end, Term) and end not in member.support else None for end in span
        ]
        return _mass_between(member, cuts)

    def _within_moving_limits(self, dist: Distribution, span: Span, y: Term) -> Term:
        """The log likelihood. The parameter is confined to where its limits enclose the data."""
        assert isinstance(dist, Truncated)
        for end, side, own in zip(span, (-1, 1), self.ends[:2], strict=True):
            if isinstance(end, Term) and end.varies:
                self.scope.confine(side * (end - y))
                if isinstance(own, Term):
                    self.scope.require(side * (own - end), ZERO, INF, _WITHIN_SUPPORT)
            elif is_below(*(y, end)[::-side]):
                raise BadRows("the observation is beyond a limit")
        if (normaliser := self._moving_mass(dist, span)) is None:
            raise InvalidError("a likelihood must be proper; give flat two limits")
        if (density := self.log_density(dist.inner, y, y)) is None:
            raise BadRows("the observation is outside the support")
        return self._truncated(dist.inner, density, normaliser, y, span)

    def censored_side(self, dist: Distribution, y: Term) -> int:
        """−1 if the value is only known to be at most y, 1 if at least y, and otherwise 0."""
        span = self.censored_span(dist, y) if isinstance(dist, Censored) else None
        return 0 if span is None else -1 if span[0] is NEG_INF else 1

    def censored_span(self, dist: Censored, y: Term) -> Span | None:
        """Where a censored observation's value lies, or None if it was observed."""
        given = {key: self.scope.limit(tree) for key, tree in dist.limits.items()}
        lower, upper = given.get("lower", NEG_INF), given.get("upper", INF)
        if not _holds((lower, upper), y):
            raise BadRows("the observation is beyond a limit; a censored one equals its limit")
        left = _is_set(given.get("left", ZERO_TERM)) or not is_below(lower, y)
        right = _is_set(given.get("right", ZERO_TERM)) or not is_below(y, upper)
        if left and right:
            raise BadRows("the observation is censored on both sides")
        return (NEG_INF, y) if left else (y, INF) if right else None


def _is_set(flag: Limit) -> bool:
    if isinstance(flag, Infinity) or not (is_zero(flag) or is_zero(flag - 1)):
        raise BadRows("left and right are flags: 1 where a row is censored, and otherwise 0")
    return not is_zero(flag)


def _flat_mass(flat: Flat, span: Span) -> Term | None:
    """The log of the flat density's integral between two limits; None if it is infinite."""
    lower, upper = span
    if isinstance(lower, Infinity) or isinstance(upper, Infinity):
        return None
    if not flat.logarithmic:
        return log(upper - lower)
    return None if is_zero(lower) else log(log(upper / lower))


def _member_mass(member: Member, span: Span) -> Term | None:
    lower, upper = overlap(span, member.support)
    if is_below(upper, lower) if member.discrete else not is_below(lower, upper):
        return None
    cuts = [
        end if cut and isinstance(end, Term) else None
        for end, cut in (
            (lower, is_below(member.support[0], lower)),
            (upper, is_below(upper, member.support[1])),
        )
    ]
    if member.discrete:
        if not all(is_whole(cut) for cut in cuts if cut):
            raise InvalidError(f"the limits of {member.name} must be whole numbers")
        if isinstance(lower, Term) and not is_below(lower, upper):
            return member.log_density(lower)
        cuts[0] = cuts[0] and cuts[0] - 1
    return _mass_between(member, cuts)


def _mass_between(member: Member, cuts: list[Term | None]) -> Term:
    """log P(first < X ≤ last), from whichever tail is smaller. None is the support's end."""
    first, last = (cut and member.log_tails(cut) for cut in cuts)
    if not (first and last):
        return first[1] if first else last[0] if last else ZERO_TERM
    from_below, from_above = log_difference(last[0], first[0]), log_difference(first[1], last[1])
    return either(last[0] - first[1], from_below, from_above)
