"""Finding in a model's formulas what can be integrated without a grid.

Nothing here knows a family by name. Parameters are Gaussian if they appear only in squares of
linear forms, and a vector's groups are independent if no row holds two of its elements.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import Final, NamedTuple

from bayesref.posterior.multilevel.formulas import LEAVES, leaves, variable_of, variables, where
from bayesref.posterior.multilevel.joint import Factor, Joint, Parameter
from bayesref.posterior.scope import fixed_values
from bayesref.symbolic import algebra, tails
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Term,
    cached_on_term,
    factors,
    summands,
    walk,
)

Form = dict[Term, Term]
"""A linear form: the coefficient of each leaf, and of `ONE_TERM`."""

MOST_ON_GRID: Final = 12


class Square(NamedTuple):
    """−weight·form²/2."""

    weight: Term
    form: Form


def linear_form(term: Term, among: Collection[Term]) -> Form | None:
    """The term as a linear function of these variables, if it is one."""
    if variables(term).isdisjoint(among):
        return {ONE_TERM: term}
    if term.op in LEAVES:
        return {term: ONE_TERM}
    if term.op == "product":
        moving = [f for f in factors(term) if not variables(f[0]).isdisjoint(among)]
        if len(moving) > 1 or moving[0][1] != 1 or not (form := linear_form(moving[0][0], among)):
            return None
        rest = algebra.product(f for f in factors(term) if f not in moving)
        return {leaf: coefficient * rest for leaf, coefficient in form.items()}
    is_choice = term.op == "where" and variables(term.args[0]).isdisjoint(among)
    if term.op != "sum" and not is_choice:
        return None
    forms = [form for arg in term.args[is_choice:] if (form := linear_form(arg, among))]
    if len(forms) < len(term.args[is_choice:]):
        return None
    found = {}
    for leaf in dict.fromkeys(leaf for form in forms for leaf in form):
        parts = [form.get(leaf, ZERO_TERM) for form in forms]
        found[leaf] = (
            where(term.args[0], *parts)
            if is_choice
            else algebra.linear(zip(parts, term.detail, strict=True))
        )
    return found


def addends(term: Term, among: Collection[Term]) -> Iterator[tuple[Term, Term]]:
    """The term as Σ coefficient·part, where only the parts hold these variables."""
    for part, scale in summands(term):
        moving = [f for f in factors(part) if not variables(f[0]).isdisjoint(among)]
        coefficient = algebra.product(f for f in factors(part) if f not in moving) * scale
        inner = algebra.product(moving)
        if inner.op in ("capped", "sum"):
            within = addends(inner.args[0] if inner.op == "capped" else inner, among)
            yield from ((coefficient * each, part) for each, part in within)
        else:
            yield coefficient, inner


def squares_of(term: Term, among: Collection[Term]) -> tuple[list[Square], Term] | None:
    """A log density as squares in these variables, and a remainder without them."""
    squares, rest = [], []
    for coefficient, part in addends(term, among):
        if part is ONE_TERM:
            rest.append((coefficient, 1))
            continue
        (base, power), *others = factors(part)
        if others or power != 2 or not (form := linear_form(base, among)):
            return None
        squares.append(Square(-2 * coefficient, form))
    return squares, algebra.linear(rest)


def own_leaf(term: Term, variable: Term) -> Term | None:
    """The one leaf through which a term holds a variable, with one element in each row."""
    found = [leaf for leaf in leaves(term) if variable_of(leaf) is variable]
    return found[0] if len(found) == 1 and found[0].op != "dot" else None


def factors_with(joint: Joint, among: Collection[Term]) -> list[Factor]:
    return [factor for factor in joint.factors if not variables(factor.term).isdisjoint(among)]


class Structure(NamedTuple):
    """How each parameter is integrated. No two of the first two kinds share a factor."""

    gaussian: list[Parameter]
    groups: list[Parameter]
    discrete: list[Parameter]
    grid: list[Parameter]


def find_structure(joint: Joint, on_grid: Collection[Term] = ()) -> Structure:
    """The largest vectors choose first. The variables `on_grid` are left to the grid."""
    found = Structure([], [], [], [])
    limits = [end for p in joint.parameters for end in (p.lower, p.upper) if end is not None]
    barred = set(on_grid).union(*map(variables, limits))
    for parameter in sorted(joint.parameters, key=lambda p: -p.size):
        x = parameter.variable
        own = factors_with(joint, [x])
        neighbours = frozenset().union(*(variables(factor.term) for factor in own))
        gaussian, groups = ({p.variable for p in kind} for kind in found[:2])
        is_free = x not in barred and neighbours.isdisjoint(groups)
        if parameter.states is not None and parameter.size == 1:
            found.discrete.append(parameter)
        elif (
            is_free
            and parameter.states is None
            and not parameter.is_bounded
            and all(squares_of(factor.term, gaussian | {x}) for factor in own)
        ):
            found.gaussian.append(parameter)
        elif (
            is_free
            and parameter.size > 1
            and neighbours.isdisjoint(gaussian)
            and all(own_leaf(factor.term, x) for factor in own)
        ):
            found.groups.append(parameter)
        else:
            found.grid.append(parameter)
    return found


def is_concave(term: Term, given: Collection[Term] = ()) -> bool:
    """Whether the form of a log density shows it, in all variables but those that are `given`."""
    among = variables(term).difference(given)
    for coefficient, part in addends(term, among):
        if linear_form(part, among) is not None:
            continue
        (base, power), *others = factors(part)
        is_square = power == 2 and linear_form(base, among) is not None
        is_plain = power == 1 and all(linear_form(arg, among) is not None for arg in base.args)
        is_log_phi = base.op == "tail" and base.detail is tails.NORMAL and is_plain
        is_convex = is_square or (base.op in ("exp", "logaddexp") and is_plain)
        sign = 1 if is_log_phi else -1
        if others or not (is_log_phi or is_convex) or not is_never_negative(coefficient * sign):
            return False
    return True


def may_be_multimodal(joint: Joint, parameter: Parameter) -> bool:
    """Whether the log likelihood may have several peaks in it, as in a frequency."""
    x = parameter.variable
    return any(
        part.rowwise and not is_concave(coefficient * part, variables(factor.term) - {x})
        for factor in factors_with(joint, [x])
        if factor.response
        for coefficient, part in addends(factor.term, [x])
    )


@cached_on_term
def is_never_negative(term: Term) -> bool:
    """Whether its form and its data show it."""
    if term.positive or not term.varies:
        return term.positive or bool((fixed_values(term) >= 0).all())
    if term.op == "sum":
        return all(scale > 0 and is_never_negative(part) for part, scale in summands(term))
    return term.op == "product" and all(
        power.p % 2 == 0 or is_never_negative(base) for base, power in factors(term)
    )


def is_above_zero(term: Term) -> bool:
    """Like `Term.positive`, but a sum may hold columns with zeros beside a positive part."""
    is_sum = term.op == "sum" and any(part.positive for part in term.args)
    return term.positive or (is_sum and is_never_negative(term))


def breaks(terms: Sequence[Term], continuous: Collection[Term]) -> tuple[bool, bool]:
    """Whether these terms have a kink, and a jump, in some continuous variable."""
    kinked = jumps = False
    waiting, seen = list(terms), set()
    while waiting:
        if (term := waiting.pop()) in seen or variables(term).isdisjoint(continuous):
            continue
        seen.add(term)
        kinked |= term.op in ("at_least", "at_most") or _is_root_of_square(term)
        jumps |= term.op == "where" and not variables(term.args[0]).isdisjoint(continuous)
        waiting += term.args[:1] if term.op == "capped" else term.args
    return kinked, jumps


def _is_root_of_square(term: Term) -> bool:
    return term.op == "product" and any(
        power.q > 1 and base.op == "product" and not base.positive for base, power in factors(term)
    )


def denominators(term: Term) -> list[Term]:
    """The term's divisors that vary, and are not known to be positive."""
    products = (each for each in walk(term) if each.op == "product")
    divisors = (base for each in products for base, power in factors(each) if power < 0)
    return [base for base in divisors if base.varies and not base.positive]
