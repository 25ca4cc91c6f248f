"""Where a declared density integrates to 1, when its arguments are a model's formulas.

Its integral is analytic in the arguments while every log and root in it is defined, and no kink
crosses them or an end of the support. So it is checked on each side of every such kink, and the
model is required to keep to where the formula is defined and the checks passed.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import Final, NamedTuple

from bayesref.declarations.kinds import Kind, Role
from bayesref.distributions.from_density import value_of
from bayesref.errors import BayesrefError, InvalidError, UndecidedError
from bayesref.numerics.exact import ONE, Exact, Infinity, exact
from bayesref.symbolic.algebra import Term, as_term, rational, substitute
from bayesref.symbolic.expressions import Call, Chain, Number, Tree, branches, names

Values = tuple[Exact, ...]

_TYPICAL_SHARES: Final = (0.31, 0.57, 0.83)
_SIZES: Final = (0.83, 1.7, 0.37, 2.9, 7.3, 0.07, 23.1, 170.3, 1300.7)
_MOST_CANDIDATES: Final = 40
_FAR: Final = Exact(2**20)


class Region(NamedTuple):
    members: list[Values]
    """Those that were checked."""
    conditions: list[Term]
    """Formulas of the arguments that must not be negative."""


def _is_whole(tree: Tree) -> bool:
    if isinstance(tree, Call) and tree.name == "-":
        return _is_whole(branches(tree)[0])
    return isinstance(tree, Number) and isinstance(tree.value, Exact) and tree.value.q == 1


def _restricted_operands(tree: Tree) -> Iterator[tuple[Tree, bool]]:
    """Each operand that must not be negative, with True, or may have a kink at 0, with False."""
    parts = branches(tree)
    if isinstance(tree, Call) and tree.name == "log1p":
        yield Chain(Number(ONE), (("+", parts[0]),)), True
    elif isinstance(tree, Call) and tree.name in ("log", "sqrt", "lgamma", "abs"):
        yield parts[0], tree.name != "abs"
    elif isinstance(tree, Call) and tree.name == "**":
        yield parts[0], not _is_whole(parts[1])
    for part in parts:
        yield from _restricted_operands(part)


def _points(first: Term | Infinity, last: Term | Infinity) -> tuple[list[Term], list[Term]]:
    """Points just inside the support's finite ends, and others across it."""
    if isinstance(first, Term) and isinstance(last, Term):
        step = (last - first) / _FAR
        return [first + step, last - step], [(first + last) / 2]
    for end, side in ((first, 1), (last, -1)):
        if isinstance(end, Term):
            return [end + side / _FAR], [end + side, end + side * _FAR]
    return [], [as_term(x) for x in (-_FAR, Exact(1, 3), _FAR)]


def _candidates(kinds: Sequence[Kind], known: Sequence[Exact | None]) -> Iterator[Values]:
    """Typical values first, and then those of many sizes and both signs."""
    random = Random(0)

    def value(place: int, trial: int) -> Exact:
        kind = kinds[place]
        if trial < len(_TYPICAL_SHARES):
            usual = (0.1, 0.9) if kind.role is Role.PROBABILITY else (0.5, 5.5)
            low, high = kind.ranges.ordinary if kind.ranges else usual
            share = _TYPICAL_SHARES[(place + trial) % len(_TYPICAL_SHARES)]
            number = low + share * (high - low)
        else:
            sizes = _SIZES[: 1 + trial // 3]
            valid = [x for size in sizes for x in (size, -size) if kind.read(x) is not None]
            number = random.choice(valid)
        found = exact(number)
        assert isinstance(found, Exact)
        return found

    for trial in range(_MOST_CANDIDATES):
        yield tuple(value(place, trial) if x is None else x for place, x in enumerate(known))


def region_of(
    logpdf: Tree,
    formula: Callable[[Tree, Term], Term],
    support: tuple[Term | Infinity, Term | Infinity],
    arguments: Sequence[Term],
    kinds: Sequence[Kind],
    check: Callable[..., object],
) -> Region:
    """`arguments` are variables or numbers, `formula` is a tree's at x, and `check` may raise."""
    near_ends, across = _points(*support)
    found: dict[tuple[Term, bool], None] = {}
    for tree, is_bound in _restricted_operands(logpdf):
        # A kink that only moves about within the support leaves the integral smooth.
        is_moving = not is_bound and "x" in names(tree)
        for x in near_ends if is_moving else near_ends + across:
            with suppress(InvalidError):
                found[formula(tree, x), is_bound] = None
    bounds, kinks = (
        [term for term, is_bound in found if is_bound is kind and term.varies and not term.positive]
        for kind in (True, False)
    )

    def is_negative(term: Term, values: Values) -> bool:
        at = {x: as_term(value) for x, value in zip(arguments, values, strict=True) if x.varies}
        return bool(value_of(substitute(term, at)) < 0)

    candidates = list(dict.fromkeys(_candidates(kinds, list(map(rational, arguments)))))
    sides: dict[tuple[bool, ...], list[Values]] = {}
    for values in candidates:
        with suppress(InvalidError):
            if not any(is_negative(term, values) for term in bounds):
                sides.setdefault(tuple(is_negative(k, values) for k in kinks), []).append(values)
    passed: dict[tuple[bool, ...], list[Values]] = {}
    failed: dict[tuple[bool, ...], BayesrefError] = {}
    for side, members in (sides or {(): candidates}).items():
        tried = members[: 1 if passed else len(_TYPICAL_SHARES)]
        try:
            for values in tried:
                check(*values)
            passed[side] = tried
        except (InvalidError, UndecidedError) as error:
            failed[side] = error
    for side, failure in failed.items():
        apart = [k for k in range(len(side)) if all(own[k] != side[k] for own in passed)]
        if not (passed and apart):
            raise failure
        bounds.append(kinks[apart[0]] * (1 if side[apart[0]] else -1))
    return Region([values for members in passed.values() for values in members], bounds)
