"""The graph of a formula, and building it in a simplified form.

Equal nodes are one object, so they compare and hash by identity. The rules aim at forms that
neither overflow nor cancel, and that name each quantity once, since that is what keeps interval
bounds tight: log(exp t) is t, and 1 − 1/(1 + eᵗ) is eᵗ/(1 + eᵗ).
"""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from itertools import count
from typing import Any, Final, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq
from numpy.typing import NDArray

from bayesref.errors import InvalidError
from bayesref.numerics.exact import ONE, ZERO, square_root

Array = NDArray[Any]
_Found = TypeVar("_Found")

_interned: Final[WeakValueDictionary[Any, "Term"]] = WeakValueDictionary()
_serials: Final = count()
_MOST_EXACT_BITS: Final = 100_000
Operand: TypeAlias = "Term | fmpq | int"
_Pairs: TypeAlias = Iterable[tuple[Operand, fmpq | int]]


class Payload:
    """An array or a function inside a node. It is hashed by its identity."""

    def __init__(self, content: Any) -> None:
        self.content = content


class Term:
    """`op` names the method of an evaluation that computes this node from `args` and `detail`.

    A sum's detail is its coefficients, and a product's is its powers.
    """

    op: str
    args: tuple["Term", ...]
    detail: Any
    varies: bool
    """Whether it depends on a variable."""
    rowwise: bool
    """Whether it has a value for each row of data."""
    positive: bool
    """Whether its form shows it to be above zero."""
    serial: int
    cache: dict[Any, Any]

    def __add__(self, other: Operand) -> "Term":
        return linear([(self, 1), (other, 1)])

    def __sub__(self, other: Operand) -> "Term":
        return linear([(self, 1), (other, -1)])

    def __rsub__(self, other: Operand) -> "Term":
        return linear([(self, -1), (other, 1)])

    def __neg__(self) -> "Term":
        return linear([(self, -1)])

    def __abs__(self) -> "Term":
        return self if self.positive else (self * self) ** fmpq(1, 2)

    def __mul__(self, other: Operand) -> "Term":
        return product([(self, 1), (other, 1)])

    def __truediv__(self, other: Operand) -> "Term":
        return product([(self, 1), (other, -1)])

    def __rtruediv__(self, other: Operand) -> "Term":
        return product([(self, -1), (other, 1)])

    def __pow__(self, other: Operand) -> "Term":
        return power(self, other)

    __radd__ = __add__
    __rmul__ = __mul__

    def __repr__(self) -> str:
        detail = (
            [] if self.detail is None or isinstance(self.detail, Payload) else [str(self.detail)]
        )
        return f"{self.op}({', '.join([*detail, *map(repr, self.args)])})"


def node(
    op: str, args: tuple[Term, ...] = (), detail: Any = None, *, positive: bool = False
) -> Term:
    """The one node with these contents, with no simplification."""
    # Rationals hash slowly, and not at all while Python shuts down.
    numbers = detail if isinstance(detail, tuple) else [detail] if op == "number" else None
    key = op, args, detail if numbers is None else tuple(map(str, numbers)), positive
    if (term := _interned.get(key)) is None:
        term = _interned[key] = Term()
        term.op, term.args, term.detail, term.positive = op, args, detail, positive
        term.varies = op == "variable" or any(arg.varies for arg in args)
        term.rowwise = op == "column" or (op != "total" and any(arg.rowwise for arg in args))
        term.serial, term.cache = next(_serials), {}
    return term


def as_term(value: Operand) -> Term:
    if isinstance(value, Term):
        return value
    return node("number", (), fmpq(value), positive=value > 0)


def variable(name: str, *, positive: bool = False) -> Term:
    return node("variable", (), name, positive=positive)


def column(values: Array) -> Term:
    """Exact values, one for each row."""
    if (values == values[0]).all():
        return as_term(values[0])
    return node("column", (), Payload(values), positive=bool((values > 0).all()))


def cached_on_term(function: Callable[[Term], _Found]) -> Callable[[Term], _Found]:
    """A function of a term, whose result is kept for as long as the term lives."""

    @wraps(function)
    def cached(term: Term) -> _Found:
        if function not in term.cache:
            term.cache[function] = function(term)
        found: _Found = term.cache[function]
        return found

    return cached


def rational(term: Term) -> fmpq | None:
    value: fmpq | None = term.detail if term.op == "number" else None
    return value


def summands(term: Term) -> list[tuple[Term, fmpq]]:
    """The term as a sum of coefficients times parts. A constant is a multiple of `ONE_TERM`."""
    if term.op == "number":
        return [(ONE_TERM, term.detail)] if term.detail else []
    if term.op != "sum":
        return [(term, fmpq(1))]
    return list(zip(term.args, term.detail, strict=True))


def factors(term: Term) -> list[tuple[Term, fmpq]]:
    """The term as a product of bases to powers."""
    if term.op != "product":
        return [] if term is ONE_TERM else [(term, fmpq(1))]
    return list(zip(term.args, term.detail, strict=True))


def walk(*terms: Term) -> list[Term]:
    """Every node under these, once."""
    seen, waiting = dict.fromkeys(terms), list(terms)
    while waiting:
        fresh = [arg for arg in waiting.pop().args if arg not in seen]
        seen.update(dict.fromkeys(fresh))
        waiting += fresh
    return list(seen)


def row_count(term: Term) -> int:
    """The number of rows of a rowwise term."""
    while term.op != "column":
        term = next(arg for arg in term.args if arg.rowwise)
    return len(term.detail.content)


ZERO_TERM: Final = as_term(0)
ONE_TERM: Final = as_term(1)


def _collected(op: str, parts: Mapping[Term, fmpq], *, positive: bool) -> Term:
    ordered = sorted(parts, key=lambda part: part.serial)
    return node(op, tuple(ordered), tuple(parts[part] for part in ordered), positive=positive)


def _not_negative(term: Term) -> bool:
    return all(base.positive or power.q > 1 or power.p % 2 == 0 for base, power in factors(term))


def linear(pairs: _Pairs) -> Term:
    """Σ coefficient·term."""
    parts: dict[Term, fmpq] = {}
    for term, scale in pairs:
        if term is ZERO_TERM:
            continue
        for part, coefficient in summands(as_term(term)):
            parts[part] = parts.get(part, ZERO) + coefficient * scale
    parts = {part: coefficient for part, coefficient in parts.items() if coefficient}
    if not parts.keys() - {ONE_TERM}:
        return as_term(parts.get(ONE_TERM, ZERO))
    if list(parts.values()) == [ONE]:
        return next(iter(parts))
    rising = [coefficient > 0 for coefficient in parts.values()]
    if len(parts) == 2 and rising[0] != rising[1] and (fraction := _as_fraction(parts)):
        return fraction
    positive = all(rising) and all(map(_not_negative, parts)) and any(p.positive for p in parts)
    return _collected("sum", parts, positive=positive)


def _as_fraction(parts: Mapping[Term, fmpq]) -> Term | None:
    """A difference of two parts over its common denominator, if the numerator then has one sign."""
    for part in parts:
        for base, power in factors(part):
            if power == -1 and base.op == "sum" and base.positive:
                (other,) = parts.keys() - {part}
                if any(power < 0 and inner.op == "sum" for inner, power in factors(other)):
                    return None
                spread = [(other * each, scale * parts[other]) for each, scale in summands(base)]
                top = linear([(part * base, parts[part]), *spread])
                if len({coefficient > 0 for _, coefficient in summands(top)}) == 1:
                    return top / base
    return None


class _Factors:
    """A product as it is being gathered."""

    def __init__(self) -> None:
        self.coefficient = ONE
        self.powers: dict[Term, fmpq] = {}
        self.exponents: list[tuple[Term, fmpq]] = []

    def include(self, base: Term, power: fmpq) -> None:
        whole = power.q == 1
        if base.op == "number":
            self._number(base.detail, power)
        elif base.op == "exp":
            self.exponents.append((base.args[0], power))
        elif base.op == "sum" and (lead := base.detail[0] if whole else abs(base.detail[0])) != 1:
            self._number(lead, power)
            self.include(linear([(base, 1 / lead)]), power)
        elif base.op == "product" and (whole or all(arg.positive for arg in base.args)):
            for inner, inner_power in factors(base):
                self.include(inner, inner_power * power)
        else:
            self.powers[base] = self.powers.get(base, ZERO) + power

    def _number(self, value: fmpq, power: fmpq) -> None:
        if not value and power < 0:
            raise InvalidError("the expression divides by zero")
        if power.q == 2 and value > 0 and (root := square_root(value)):
            value, power = root, 2 * power
        if not value or value == 1:
            self.coefficient *= value
        elif power.q == 1 and value.height_bits() * abs(power) <= _MOST_EXACT_BITS:
            self.coefficient *= value ** int(power)
        else:
            self.powers[as_term(value)] = self.powers.get(as_term(value), ZERO) + power


def product(pairs: _Pairs) -> Term:
    """∏ baseᵖᵒʷᵉʳ, for rational powers."""
    found = _Factors()
    for base, power in pairs:
        if power:
            found.include(as_term(base), fmpq(power))
    # Roots that have become whole powers may simplify further.
    for base in list(found.powers):
        if base.op in ("number", "product", "sum"):
            found.include(base, found.powers.pop(base))
    powers = {base: power for base, power in found.powers.items() if power}
    if (exponent := linear(found.exponents)) is not ZERO_TERM:
        powers[node("exp", (exponent,), positive=True)] = ONE
    varying = [base for base in powers if base.varies]
    if len(powers) > 1 == len(varying) and varying[0].op == "sum" and powers[varying[0]] == 1:
        del powers[varying[0]]
        spread = [(product([*powers.items(), (p, 1)]), c) for p, c in summands(varying[0])]
        return linear([(term, scale * found.coefficient) for term, scale in spread])
    if list(powers.values()) in ([], [ONE]):
        return linear([(next(iter(powers), ONE_TERM), found.coefficient)])
    whole = _collected("product", powers, positive=all(base.positive for base in powers))
    return linear([(whole, found.coefficient)])


def power(base: Operand, exponent: Operand) -> Term:
    exponent = as_term(exponent)
    if (number := rational(exponent)) is not None:
        return product([(base, number)])
    # The caller must ensure that a power of zero has a positive exponent.
    return ZERO_TERM if as_term(base) is ZERO_TERM else exp(exponent * log(base))


def exp(argument: Operand) -> Term:
    """eˣ, with any multiples of logs in x taken out as powers."""
    parts = summands(as_term(argument))
    logs = [(part.args[0], scale) for part, scale in parts if part.op == "log"]
    rest = linear((part, scale) for part, scale in parts if part.op != "log")
    return product([*logs, (node("exp", (rest,)), 1)])


def log(argument: Operand) -> Term:
    """log x, as a sum of logs or a `logaddexp` where the signs allow it."""
    term = as_term(argument)
    if term is ONE_TERM:
        return ZERO_TERM
    if term.op == "exp":
        return term.args[0]
    parts = summands(term)
    if len(parts) == 1 and term.op in ("sum", "product"):
        return _log_of_product(term, *parts[0])
    grows = any(base.op == "exp" and base.varies for p, _ in parts for base, _ in factors(p))
    if grows and all(part.positive and scale > 0 for part, scale in parts):
        return logaddexp(*(log(part * scale) for part, scale in parts))
    return node("log", (term,))


def _log_of_product(term: Term, part: Term, scale: fmpq) -> Term:
    """log(term), for term = scale·part. Factors of unknown sign stay under one log."""
    for base, power in factors(part):
        if power == -1 and scale > 0 and base.op == "sum" and base.positive:
            # a/(a + b) is 1/(1 + b/a), whose log keeps its digits when it is small.
            top = part * base
            if top is not ONE_TERM and top.positive and top in base.args:
                share = base.detail[base.args.index(top)]
                ratio = linear((each / top, size / share) for each, size in summands(base))
                return log(scale / share) - log(ratio)
    logs, unsigned = [(log(abs(scale)), ONE)], []
    for base, power in factors(part):
        if base.positive or (power.q > 1):
            logs.append((log(base), power))
        else:
            unsigned.append((base, power))
    sign = 1 if scale > 0 else -1
    if len(unsigned) == 1 and unsigned[0][1].p % 2:
        base, power = unsigned[0]
        signed = base * sign
        logs.append((node("log", (term,)) if signed is term else log(signed), power))
    elif unsigned or sign < 0:
        logs.append((node("log", (product(unsigned) * sign,)), ONE))
    return linear(logs)


def logaddexp(*terms: Term) -> Term:
    """log Σ exp(term)."""
    return terms[0] if len(terms) == 1 else node("logaddexp", terms, positive=ZERO_TERM in terms)


def expit(argument: Operand) -> Term:
    """1/(1 + e⁻ˣ)."""
    return 1 / (1 + exp(-as_term(argument)))


def lgamma(argument: Operand) -> Term:
    term = as_term(argument)
    return ZERO_TERM if rational(term) in (1, 2) else node("lgamma", (term,))


def log_rising(start: Term, steps: Term) -> Term:
    """log Γ(start + steps) − log Γ(start), for `steps` that do not vary and are not negative."""
    if rational(steps) in (0, 1):
        return steps * log(start)
    return node("log_rising", (start, steps))


def either(guide: Term, if_negative: Term, otherwise: Term) -> Term:
    """Two formulas for one value. The first is the more accurate where `guide` is negative."""
    return node("either", (guide, if_negative, otherwise))


def capped(value: Term, ceiling: Term) -> Term:
    """`value`, which is known not to exceed a `ceiling` that is easier to bound."""
    return node("capped", (value, ceiling))


def substitute(term: Term, replacements: Mapping[Term, Term]) -> Term:
    """The term with other terms in place of some variables, simplified again."""
    done = dict(replacements)

    def rebuilt(old: Term) -> Term:
        if not old.varies or (old.op == "variable" and old not in done):
            return old
        if old not in done:
            args = tuple(map(rebuilt, old.args))
            if old.op in ("sum", "product"):
                gather = linear if old.op == "sum" else product
                done[old] = gather(zip(args, old.detail, strict=True))
            elif old.op in ("exp", "log"):
                done[old] = (exp if old.op == "exp" else log)(*args)
            elif old.op == "logaddexp":
                done[old] = logaddexp(*args)
            else:
                done[old] = node(old.op, args, old.detail)
        return done[old]

    return rebuilt(term)
