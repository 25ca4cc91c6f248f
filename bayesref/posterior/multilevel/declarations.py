"""Reading a model's lines into a `Joint`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Final

import numpy as np

from bayesref import catalogue
from bayesref.errors import InvalidError, UndecidedError, at_key, quoted, suggestion
from bayesref.integration.problem import Requirement
from bayesref.numerics.exact import INF, NEG_INF, ZERO, Infinity
from bayesref.posterior import distributions
from bayesref.posterior.densities import Densities, overlap
from bayesref.posterior.distributions import (
    Distribution,
    Family,
    Flat,
    Mixture,
    Truncated,
    trees_of,
    with_trees,
)
from bayesref.posterior.families import log_of_product
from bayesref.posterior.limits import limits_of
from bayesref.posterior.multilevel.formulas import (
    Constants,
    Doubles,
    Floats,
    Indices,
    element,
    variables,
    where,
)
from bayesref.posterior.multilevel.functions import ModelScope, with_normal_complements
from bayesref.posterior.multilevel.indexing import Covered, LineRows, Names, Vector, greatest_lag
from bayesref.posterior.multilevel.joint import Factor, Index, Joint, Parameter, Quantity
from bayesref.posterior.multilevel.structure import is_above_zero
from bayesref.posterior.normalisers import Span
from bayesref.posterior.rows import BadRows, agreed
from bayesref.posterior.scope import Limit, fixed_doubles, fixed_values
from bayesref.posterior.written import Lines, line_name, subscripted
from bayesref.symbolic import algebra, expressions
from bayesref.symbolic.algebra import ONE_TERM, ZERO_TERM, Term, factors, variable, walk
from bayesref.symbolic.expressions import LIST, Call, Name, Tree

MAX_DECLARED: Final = 2_000
MAX_STATES: Final = 10_000
_TRIAL_POINTS: Final = 500
_FEWEST_TRIALS: Final = 16
_TRIAL_CELLS: Final = 2_000_000
_ROUNDING: Final = 2e-14
"""A response within this relative distance of a limit is at that limit."""
_DOUBTFUL: Final = 5e-7
"""One within this distance may be the limit rounded, and is refused."""
_ONCE: Final = np.ones(1)


def _constrained(span: Span, t: Term) -> Term:
    lower, upper = span
    if isinstance(lower, Infinity):
        return t if isinstance(upper, Infinity) else upper - algebra.exp(-t)
    if isinstance(upper, Infinity):
        return lower + algebra.exp(t)
    return lower + (upper - lower) * algebra.expit(t)


def _log_jacobian(span: Span, t: Term) -> Term:
    lower, upper = span
    if isinstance(lower, Infinity):
        return ZERO_TERM if isinstance(upper, Infinity) else -t
    if isinstance(upper, Infinity):
        return t
    return algebra.linear(
        (algebra.log(x), 1) for x in (upper - lower, *map(algebra.expit, (t, -t)))
    )


class _PriorDensities(Densities):
    _is_pieced = False
    """Whether it is discrete, with components of different supports, as a categorical is."""

    def span(self, law: Distribution) -> Span:
        """The support, within which the density must have one formula."""
        if moving := self.moving_span(law):
            for end, own, side in zip(moving, self.ends[:2], (1, -1), strict=True):
                if isinstance(end, Term) and isinstance(own, Term):
                    rule = "a limit's distance inside the support must not be negative"
                    self.scope.require(side * (end - own), ZERO, INF, rule)
            if isinstance(moving[0], Term) and isinstance(moving[1], Term):
                self.scope.require(
                    moving[1] - moving[0], ZERO, INF, "upper − lower must be above 0"
                )
            return moving
        self.survey(law)
        return self._fixed_span(law, (NEG_INF, INF))

    def _fixed_span(self, law: Distribution, within: Span) -> Span:
        if isinstance(law, Mixture):
            spans = {self._fixed_span(part, within) for _, part in self._parts(law)}
            if len(spans) > 1 and self.kinds == {True}:
                states = np.concatenate(list(map(_states, spans)))
                self._is_pieced = True
                return algebra.as_term(int(states.min())), algebra.as_term(int(states.max()))
            if len(spans) > 1:
                raise UndecidedError(
                    "in a model of this kind, the components of a prior must share one support"
                )
            return spans.pop()
        own: Span = (NEG_INF, INF)
        if isinstance(law, Truncated):
            law, own = self._truncation(law)
            own = self._fixed_span(law, overlap(own, within))
        elif isinstance(law, Family):
            own = self._member(law).support
        return overlap(own, within)

    def log_prior(self, law: Distribution, x: Term, span: Span) -> Term:
        if self._is_pieced:
            return self._pieced(law, x, [int(state) for state in _states(span)])
        inner, normaliser = law, ZERO_TERM
        if any(isinstance(end, Term) and end.varies for end in span):
            assert isinstance(law, Truncated)
            inner, mass = law.inner, self._moving_mass(law, span)
            self.improper, normaliser = mass is None, mass or ZERO_TERM
            span = self.ends[0], self.ends[1]
        place = _constrained(span, ZERO_TERM) if self.kinds != {True} else span[0]
        assert isinstance(place, Term)
        if (density := self.log_density(inner, x, place)) is None:
            raise InvalidError("the limits leave none of the distribution")
        if inner is law or isinstance(inner, Flat):
            return density - normaliser
        return self._truncated(inner, density, normaliser, x, self.moving_span(law) or span)

    def _pieced(self, law: Distribution, x: Term, states: Sequence[int]) -> Term:
        """The log mass at x, as a binary tree of comparisons with the states."""
        if middle := len(states) // 2:
            low, high = (self._pieced(law, x, own) for own in (states[:middle], states[middle:]))
            return where(x - states[middle - 1], high, low)
        state = algebra.as_term(states[0])
        if (mass := self.log_density(law, state, state)) is None:
            raise UndecidedError(
                f"the prior gives no chance to {states[0]}, between values that it allows; number"
                " the values without a gap"
            )
        return mass


def _states(span: Span) -> Floats:
    if isinstance(span[0], Infinity) or isinstance(span[1], Infinity):
        raise InvalidError("a discrete parameter needs a finite support; give it lower and upper")
    first, last = (int(fixed_values(end)[0]) for end in (span[0], span[1]))
    if last - first >= MAX_STATES:
        raise InvalidError(f"a discrete parameter may have at most {MAX_STATES:,} values")
    return first + np.arange(last - first + 1.0)


def _set_zeros_apart(terms: Iterable[Term]) -> None:
    """Split the rows on any column whose zeros could make the argument of a log, a root or a
    divisor 0. In rows of their own those zeros simplify away, as in 0·log 0."""
    for each in walk(*terms):
        bases = [base for base, power in factors(each) if power < 0 or power.q > 1]
        for base in each.args if each.op == "log" else bases:
            for inner in () if is_above_zero(base) else walk(base):
                if inner.op == "column" and inner.detail.content.dtype == object:
                    agreed(inner.detail.content.astype(bool))


def _trial_points(parameters: Sequence[Parameter], size: int) -> Doubles:
    """Ever farther from 0, on the unconstrained scale."""
    random, reach = np.random.default_rng(0), np.geomspace(2, 25, size)[:, None]
    trials = {
        p.variable: random.uniform(-1, 1, (size, p.size)) * reach
        if p.states is None
        else random.choice(p.states, (size, p.size))
        for p in parameters
    }
    return Doubles(Constants(), trials)


def _on_its_limit(y: Term, law: Distribution, scope: ModelScope) -> Term:
    """The limit in place of a computed response, such as log(y), that differs only by rounding."""
    for tree in limits_of(law):
        limit = scope.limit(tree, may_move=True)
        if isinstance(limit, Term) and not limit.varies:
            gaps, sizes = abs(fixed_doubles(y - limit)), abs(fixed_doubles(limit))
            if agreed(gaps <= _ROUNDING * sizes):
                return limit
            if (is_near := gaps <= _DOUBTFUL * sizes).any():
                raise BadRows(
                    "the response may be a limit rounded, or a value beside it; give it a column",
                    is_near,
                )
    return y


class Declarations:
    """A model's names and formulas. Once it is read, it can read further expressions in them."""

    def __init__(self, lines: Lines) -> None:
        self.lines, self.names = lines, Names(lines.data)
        self.parameters: list[Parameter] = []
        self.quantities: dict[str, list[Quantity]] = {}
        self.factors: list[Factor] = []
        self.proper, self.rows = True, 0
        self._spans: dict[str, Span] = {}
        for name, given in lines.columns.items():
            with at_key(line_name("columns", name)):
                self.names.add_list(name, given)
        self.joint = self._read()

    def _declared(self, key: str) -> tuple[str, Index | None]:
        name, index = self.lines.declared(key)
        return name, self.names.index(index) if index else None

    def _read(self) -> Joint:
        lines = self.lines
        if len(lines.priors) + len(lines.derived) > MAX_DECLARED:
            raise InvalidError(f"a model may declare at most {MAX_DECLARED:,} names; use a vector")
        self._check_orders()
        for table, key in self._in_order_of_use():
            with at_key(line_name(table, key)):
                (self._prior if table == "priors" else self._derived)(key)
        for key in lines.likelihood:
            with at_key(line_name("likelihood", key)):
                self._likelihood(key)
        reported = [q for key in (*lines.priors, *lines.derived) for q in self.quantities[key]]
        joint = Joint(
            tuple(self.parameters), tuple(self.factors), tuple(reported), self.proper, self.rows
        )
        return self._normalised_in_order(joint)

    def _in_order_of_use(self) -> list[tuple[str, str]]:
        """The priors as they stand, with each derived quantity before its first use."""
        owners: dict[str, tuple[str, str]] = {}
        needs: dict[tuple[str, str], list[str]] = {}
        for table, texts in (("priors", self.lines.priors), ("derived", self.lines.derived)):
            for key, text in texts.items():
                with at_key(line_name(table, key)):
                    if (name := self._declared(key)[0]) in owners:
                        raise InvalidError(f"{quoted(name)} is declared twice")
                    owners[name] = table, key
                    used = expressions.names(expressions.parse(text))
                    needs[table, key] = distributions.names(text) if table == "priors" else used
        graph: TopologicalSorter[tuple[str, str]] = TopologicalSorter()
        priors = [line for line in needs if line[0] == "priors"]
        for line, used in needs.items():
            found = (owners.get(name) or owners.get(subscripted(name)[0]) for name in used)
            above = priors[: priors.index(line)][-1:] if line[0] == "priors" else []
            graph.add(line, *filter(None, found), *above)
        try:
            return list(graph.static_order())
        except CycleError as cycle:
            keys = list(dict.fromkeys(quoted(key) for _, key in cycle.args[1]))
            raise InvalidError(
                f"a line may use only the parameters above it; look at {', '.join(keys[:6])}"
            ) from None

    def _check_orders(self) -> None:
        orders = self.lines.ordered
        if not isinstance(orders, list | tuple) or not all(
            isinstance(order, list | tuple) and all(isinstance(name, str) for name in order)
            for order in orders
        ):
            raise InvalidError('ordered is a list of lists of names, as in [["m1", "m2"]]')
        named = [name for order in orders for name in order]
        for name in named:
            if name not in self.lines.priors or self._declared(name)[1] or named.count(name) > 1:
                hint = "" if name in self.lines.priors else suggestion(name, self.lines.priors)
                raise InvalidError(
                    f"ordered: {quoted(name)} must be one scalar parameter, named once{hint}"
                )

    def _in_its_order(self, name: str, span: Span) -> Span:
        """The span between its nearest neighbours in the order that are already declared."""
        order = next((list(order) for order in self.lines.ordered if name in order), [name])
        known, place = self.names.scalars, order.index(name)
        if any(self._spans.get(other, span) != span for other in order):
            raise InvalidError("ordered parameters must have the same support")
        self._spans[name] = span
        lower: Limit = next((known[n] for n in order[:place][::-1] if n in known), span[0])
        return lower, next((known[n] for n in order[place + 1 :] if n in known), span[1])

    def _normalised_in_order(self, joint: Joint) -> Joint:
        """With identical priors an order of n has the chance 1/n!. Others need an integral."""
        priors, orders = self.lines.priors, self.lines.ordered
        if not orders:
            return joint
        if all(len({priors[name] for name in order}) <= 1 for order in orders):
            count = math.prod(math.factorial(len(order)) for order in orders)
            return replace(
                joint, factors=(*joint.factors, Factor("ordered", algebra.log(count), _ONCE))
            )
        needed = {p.variable for p in joint.parameters if any(p.name in order for order in orders)}
        for factor in reversed(joint.factors):
            needed |= variables(factor.term) if factor.prior_of in needed else set()
        kept = tuple(p for p in joint.parameters if p.variable in needed)
        own = tuple(factor for factor in joint.factors if factor.prior_of in needed)
        return replace(joint, order_prior=Joint(kept, own, (), self.proper, 0))

    def _prior(self, key: str) -> None:
        (name, index), text = self._declared(key), self.lines.priors[key]
        tree = expressions.parse(text)
        if isinstance(tree, Call) and tree.name == "dirichlet":
            self._dirichlet(key, tree)
            return
        frame, t, line = LineRows(self.names, index), variable(name), line_name("priors", key)
        law = with_trees(distributions.read(text), frame.rewritten)
        own = frame.own_elements(t) if index else None

        def build(
            scope: ModelScope, counts: Floats, _: Covered
        ) -> tuple[Span, bool, bool, list[Factor]]:
            densities, leaf = _PriorDensities(scope), scope.term(own) if own else t
            support = densities.span(law)
            if any(isinstance(end, Term) and end.rowwise for end in support):
                raise UndecidedError("the elements of a vector must share their limits")
            is_discrete, span = densities.kinds == {True}, self._in_its_order(name, support)
            if is_discrete and span != support:
                raise InvalidError("only continuous parameters can be ordered")
            x = leaf if is_discrete else _constrained(span, leaf)
            density = densities.log_prior(law, x, support)
            _set_zeros_apart([density])
            states = _states(span) if is_discrete else None
            self._check_defined(density, Parameter(name, index, x, t, None, None, False, states))
            found = [Factor(line, density, counts, t, is_mass=is_discrete)]
            if not is_discrete and (jacobian := _log_jacobian(span, leaf)) is not ZERO_TERM:
                found.append(Factor(line, jacobian, counts, t, is_jacobian=True))
            requirements.extend(scope.requirements)
            return span, is_discrete, not densities.improper, found

        requirements: list[Requirement] = []
        kinds = frame.each_kind(build)
        span, is_discrete, is_proper, _ = kinds[0]
        if any(kind[0] != span for kind in kinds):
            raise UndecidedError("the elements of a vector must share their limits")
        self._check(requirements)
        self.factors += [factor for kind in kinds for factor in kind[3]]
        self.proper &= is_proper
        states, span = (_states(span), (NEG_INF, INF)) if is_discrete else (None, span)
        value = _constrained(span, element(t, np.arange(frame.size)) if index else t)
        lower, upper = (end if isinstance(end, Term) else None for end in span)
        self.parameters.append(Parameter(name, index, value, t, lower, upper, is_proper, states))
        self.quantities[key] = [self.parameters[-1]]
        if index:
            self.names.vectors[name] = Vector(index, (t, partial(_constrained, span)))
        else:
            self.names.scalars[name] = value

    def _dirichlet(self, key: str, call: Call) -> None:
        """By stick-breaking: each weight but the last takes a share of what is left."""
        (name, index), alpha = self._declared(key), dict(call.keywords).get("alpha")
        is_list = isinstance(alpha, Call) and alpha.name == LIST
        if alpha is None or call.arguments or len(call.keywords) > 1 or not (is_list or index):
            raise InvalidError('write dirichlet(alpha=[1, 1, 1]), or "w[k]" = "dirichlet(alpha=1)"')
        trees = (
            expressions.branches(alpha) if is_list else [alpha] * len(index.labels if index else ())
        )
        index = index or Index(name, tuple(str(k + 1) for k in range(len(trees))))
        if len(trees) != len(index.labels) or not 2 <= len(trees) <= MAX_DECLARED:
            raise InvalidError("alpha must have an entry for each element, and at least two")
        frame = LineRows(self.names)
        trees = [frame.rewritten(tree) for tree in trees]
        scope = frame.scope()
        shapes = [scope.term(tree) for tree in trees]
        for shape in shapes:
            scope.require(shape, ZERO, INF, "each entry of alpha must be above 0")
            if shape is ZERO_TERM:
                raise InvalidError("each entry of alpha must be above 0, not 0")
        self._check(scope.requirements)
        left, weights, line = ONE_TERM, [], line_name("priors", key)
        for label in index.labels[:-1]:
            t = variable(f"{name}[{label}] of the rest")
            share = algebra.expit(t)
            self.parameters.append(Parameter(t.detail, None, share, t, ZERO_TERM, ONE_TERM, False))
            jacobian = _log_jacobian((ZERO_TERM, ONE_TERM), t) + algebra.log(left)
            self.factors.append(Factor(line, jacobian, _ONCE, t, is_jacobian=True))
            weights.append(left * share)
            left *= algebra.expit(-t)
        weights.append(left)
        density = log_of_product(catalogue.subject("dirichlet").formulas(shapes).density(weights))
        assert density is not None
        self.factors.append(Factor(line, density, _ONCE, t))
        self.names.vectors[name] = Vector(index, weights)
        pairs = zip(index.labels, weights, strict=True)
        self.quantities[key] = [Quantity(f"{name}[{label}]", None, w) for label, w in pairs]

    def _derived(self, key: str) -> None:
        name, index = self._declared(key)
        tree = expressions.parse(self.lines.derived[key])
        self.quantities[key] = [found := self.quantity(name, index, tree)]
        if index:
            self.names.vectors[name] = Vector(index, tree)
        else:
            self.names.scalars[name] = found.value
            self.names.constants |= {} if found.value.varies else {name: tree}

    def quantity(self, name: str, index: Index | None, tree: Tree) -> Quantity:
        frame = LineRows(self.names, index)
        rewritten = frame.rewritten(tree)
        scope = frame.scope()
        value = scope.term(rewritten)
        self._check(scope.requirements)
        return Quantity(name, index, value)

    def line_rows(
        self, key: str, chosen: Indices | slice = slice(None)
    ) -> tuple[LineRows, Tree, Distribution]:
        """A line of the likelihood: its rows, and its response and distribution in them."""
        data, text = self.lines.data, self.lines.likelihood[key]
        response = self.lines.response(key)
        first = max(map(greatest_lag, (response, expressions.parse(text))))
        if len(data) <= first:
            raise InvalidError(f"{data.source} has no rows" + " left by the lag" * bool(first))
        frame = LineRows(self.names, np.arange(first, len(data))[chosen])
        return (
            frame,
            frame.rewritten(response),
            with_trees(distributions.read(text), frame.rewritten),
        )

    def _likelihood(self, key: str) -> None:
        (frame, observed, law), line = self.line_rows(key), line_name("likelihood", key)
        used = {name for tree in trees_of(law) for name in expressions.names(tree)}
        if used & set(expressions.names(observed)) and isinstance(observed, Name):
            raise InvalidError("a column's distribution cannot depend on that column")

        def build(scope: ModelScope, counts: Floats, rows: Covered) -> Factor:
            densities, y = Densities(scope), scope.term(observed)
            if y.varies:
                raise InvalidError("a response is data, and cannot hold a parameter")
            y = y if isinstance(observed, Name) else _on_its_limit(y, law, scope)
            if densities.moving_span(law):
                raise UndecidedError(
                    "limits that hold a parameter need a model of at most three scalars"
                )
            density = with_normal_complements(densities.log_likelihood(law, y))
            _set_zeros_apart([density])
            self._check_defined(density)
            requirements.extend(scope.requirements)
            side = densities.censored_side(law, y)
            is_mass = bool(side) or densities.kinds == {True}
            return Factor(line, density, counts, is_mass=is_mass, side=side, response=y, rows=rows)

        requirements: list[Requirement] = []
        self.factors += frame.each_kind(build, (observed, law))
        self._check(requirements)
        self.rows = max(self.rows, frame.size)

    def _check_defined(self, density: Term, *undeclared: Parameter) -> None:
        """Refuse a row in which a constant such as log(0) leaves the density without a value.

        The constant is harmless in a branch that the row never takes, or as a mixture's weight.
        """
        logs = (x for x in walk(density) if x.op in ("log", "lgamma") and not x.varies)
        if all(x.args[0].positive or np.isfinite(Constants()(x)).all() for x in logs):
            return
        used = [p for p in (*self.parameters, *undeclared) if p.variable in variables(density)]
        values = np.atleast_2d(_trial_points(used, _FEWEST_TRIALS)(density))
        if (is_bad := ~np.isfinite(values).any(0)).any():
            raise BadRows("a value is undefined, as the log of 0 is", is_bad)

    def _check(self, requirements: Sequence[Requirement]) -> None:
        """Refuse a formula that leaves its range at any of some trial points."""
        for term, lower, upper, rule in dict.fromkeys(requirements):
            if upper is INF and (lower is NEG_INF or (term.positive and lower <= 0)):
                continue
            used = [p for p in self.parameters if p.variable in variables(term)]
            columns = [len(x.detail.content) for x in walk(term) if x.op == "column"]
            width = max([1, *columns, *(p.size for p in used)])
            size = min(_TRIAL_POINTS, _FEWEST_TRIALS + _TRIAL_CELLS // width)
            at = _trial_points(used, size)
            values = at(term)
            slack = 1e-12 * (1 + abs(values))
            with np.errstate(invalid="ignore"):
                bad = np.argwhere((values < float(lower) - slack) | (values > float(upper) + slack))
            if len(bad):
                scalars = [p for p in used if not p.index]
                point = ", ".join(
                    f"{p.name} = {at(p.value)[bad[0][0], 0]:.3g}" for p in scalars[:6]
                )
                raise InvalidError(
                    f"{rule}, but it is {values[tuple(bad[0])]:.3g}{' at ' * bool(point)}{point};"
                    " limit a prior with lower= or upper=, or use exp or expit"
                )
