"""Rewriting a traced density into an equal formula that does not cancel, and reading its form.

Interval bounds are only as tight as a formula's form allows. A textbook's 1 − e⁻ˣ or r² − x² loses
every digit near an end of the support, which is where the bounds must show convergence.
"""

from collections.abc import Callable
from typing import Final

from flint import fmpq, fmpq_poly

from bayesref.errors import UndecidedError
from bayesref.numerics.exact import HALF, ONE, ZERO, Exact, Extended
from bayesref.symbolic import tails
from bayesref.symbolic.algebra import (
    ONE_TERM,
    ZERO_TERM,
    Term,
    exp,
    factors,
    linear,
    log,
    node,
    product,
    rational,
    substitute,
    summands,
    walk,
)

_MOST_DEGREE: Final = 24
_MOST_ROUNDS: Final = 4


def _sensitive_operands(term: Term) -> list[Term]:
    """What stands under a log, a root or a division, where its relative accuracy matters."""
    found = [each.args[0] for each in walk(term) if each.op == "log"]
    found += [b for each in walk(term) for b, power in factors(each) if power < 0 or power.q > 1]
    alone = [parts[0][0] for each in found if len(parts := summands(each)) == 1]
    found += [base for each in alone for base, _ in factors(each)]
    return [each for each in dict.fromkeys(found) if each.varies]


def _rewritten(term: Term, rule: Callable[[Term], Term | None]) -> Term:
    for _ in range(_MOST_ROUNDS):
        sums = (
            each for each in _sensitive_operands(term) if each.op == "sum" and not each.positive
        )
        changes = {each: new for each in sums if (new := rule(each)) not in (None, each)}
        if not changes:
            break
        term = substitute(term, changes)
    return term


def _polynomial(term: Term, z: Term) -> fmpq_poly | None:
    if term is z or rational(term) is not None:
        return fmpq_poly([0, 1] if term is z else [term.detail])
    if term.op not in ("sum", "product"):
        return None
    whole = fmpq_poly([int(term.op == "product")])
    for arg, number in zip(term.args, term.detail, strict=True):
        if (inner := _polynomial(arg, z)) is None:
            return None
        if term.op == "sum":
            whole += inner * number
        elif number.q == 1 and 0 < number * max(inner.degree(), 1) <= _MOST_DEGREE:
            whole *= inner ** int(number)
        else:
            return None
    return whole


def factored(term: Term, z: Term) -> Term:
    """With polynomials in z that have a rational root written as products."""

    def rule(each: Term) -> Term | None:
        if (polynomial := _polynomial(each, z)) is None or polynomial.degree() < 2:
            return None
        lead, parts = polynomial.factor()
        if all(part.degree() > 1 for part, _ in parts):
            return None
        sums = [(linear((z**k, c) for k, c in enumerate(p.coeffs())), n) for p, n in parts]
        return product([(lead, 1), *sums])

    return _rewritten(term, rule)


def without_abs(term: Term, z: Term, ends: tuple[Extended, Extended]) -> Term:
    """With each |a + bz| in a sum written as ±(a + bz), where it keeps one sign between the ends.

    The pieces of a density that is written with several of them can then cancel exactly.
    """

    def opened(part: Term) -> Term:
        found = []
        for base, power in factors(part):
            (inner, degree), *others = factors(base)
            is_abs = power == HALF and degree == 2 and not others
            line = _polynomial(inner, z) if is_abs else None
            if line is not None and line.degree() == 1:
                root = -line[0] / line[1]
                if side := (ends[0] >= root) - (ends[1] <= root):
                    base, power = inner * side * (1 if line[1] > 0 else -1), ONE
            found.append((base, power))
        return product(found)

    return _rewritten(term, lambda each: linear((opened(p), c) for p, c in summands(each)))


def _has_root(term: Term) -> bool:
    return any(power.q == 2 and base.op == "sum" for base, power in factors(term))


def without_cancellation(term: Term) -> Term:
    """With each difference a − b of positive parts written as a product, where a rule applies.

    If log(a/b) = u > 0 by its form, then a − b = a·(1 − e⁻ᵘ), and that factor is a gamma's tail.
    If one is a square root, then a − b = (a² − b²)/(a + b).
    """

    def rule(each: Term) -> Term | None:
        a, b = (linear((p, s * c) for p, c in summands(each) if s * c > 0) for s in (1, -1))
        if not (a.positive and b.positive):
            return None
        for sign, greater, u in ((1, a, log(a) - log(b)), (-1, b, log(b) - log(a))):
            if u.positive and u.varies:
                return sign * greater * exp(tails.LOWER_GAMMA(log(_with_log1p(u)), ONE_TERM))
        if any(_has_root(part) for part, _ in summands(each)):
            top = _square(a) - _square(b)
            if top.positive or (-top).positive:
                return top / (a + b)
        return None

    return _rewritten(term, rule)


def _square(term: Term) -> Term:
    return linear((p * q, c * d) for p, c in summands(term) for q, d in summands(term))


def _with_log1p(term: Term) -> Term:
    """log(1 + eʷ) in the form whose bounds keep their relative accuracy where it is small."""
    pairs = [each for each in walk(term) if each.op == "logaddexp" and ZERO_TERM in each.args]
    plain = {
        each: node("log", (linear((exp(w), 1) for w in each.args),), positive=True)
        for each in pairs
    }
    return substitute(term, plain)


def breaks_of(term: Term, z: Term) -> set[Exact]:
    """Rational points at which a formula may have a kink, or past which a difference cancels."""
    found = set()
    for each in _sensitive_operands(term):
        parts = dict(summands(each))
        if each is log(z):
            found.add(ONE)
        elif z in parts and all(part in (z, ONE_TERM) or _has_root(part) for part in parts):
            found.add(-parts.get(ONE_TERM, ZERO) / parts[z])
    return found


def balanced(term: Term) -> Term:
    """With each log Σ exp(aₖ) centred and in order, so that equal ones are the same formula."""
    centred = {}
    for each in walk(term):
        if each.op == "logaddexp":
            middle = linear((part, fmpq(1, len(each.args))) for part in each.args)
            parts = sorted((part - middle for part in each.args), key=lambda part: part.serial)
            centred[each] = middle + node("logaddexp", tuple(parts))
    return substitute(term, centred)


def slope_of(term: Term, z: Term) -> Term:
    """The derivative of a formula by the variable z."""
    if term is z or z not in walk(term):
        return ONE_TERM if term is z else ZERO_TERM
    if term.op == "sum":
        return linear((slope_of(part, z), scale) for part, scale in summands(term))
    if term.op == "product":
        return linear((term / base * slope_of(base, z), power) for base, power in factors(term))
    if term.op in ("exp", "log"):
        return slope_of(term.args[0], z) * (term if term.op == "exp" else 1 / term.args[0])
    if term.op == "logaddexp":
        parts = [(exp(each), slope_of(each, z)) for each in term.args]
        return linear((size * slope, 1) for size, slope in parts) / sum(size for size, _ in parts)
    raise UndecidedError(f"the derivative of {term.op} is not known")
