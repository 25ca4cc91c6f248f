"""The one parser of users' expressions. Text is parsed into a tree, and never executed.

    tree = parse("1 / sqrt(tau) + b[1]")
    names(tree)                                  # ["tau", "b[1]"]
    on_arrays(tree, {"tau": array, "b[1]": array})
    on_balls(tree, {"tau": fmpq(2), "b[1]": arb(1)})      # inside a session; exact where it can be

Numbers are exact. A name may hold dots and end in an index, such as `b[1]`, `a[county]` or
`a["St Louis"]`, and any other goes in backquotes or quotes. Inequalities chain, and join with
`and`, `or` and `not`; where a number is expected they are 0 or 1. A call with keywords is a
distribution, which `bayesref.posterior.distributions` reads.
"""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import reduce
from typing import Any, Final, NamedTuple, TypeAlias

from flint import arb, fmpq

from bayesref.errors import InvalidError, quoted, suggestion
from bayesref.numerics.exact import Extended, Infinity, exact
from bayesref.numerics.working import ball, sqrt

MAX_LENGTH: Final = 10_000
MAX_NESTING: Final = 30
MAX_EXACT_BITS: Final = 100_000
FUNCTIONS: Final = {
    **dict.fromkeys(("exp", "log", "sqrt", "expit", "logit", "log1p", "expm1", "abs"), ("x",)),
    **dict.fromkeys(("normal_cdf", "lgamma", "sin", "cos"), ("x",)),
    **dict.fromkeys(("min", "max"), ("a", "b")),
    "where": ("condition", "a", "b"),
    "lag": ("column", "k"),
    "dot": ("X", "b"),
}
"""Each with its arguments."""
LIST: Final = "[]"
"""The name of the call that a list in square brackets is read as."""

_OTHER_NAMES: Final = {
    "ln": "log",
    **dict.fromkeys(("inv_logit", "plogis", "sigmoid"), "expit"),
    **dict.fromkeys(("Phi", "pnorm", "ndtr"), "normal_cdf"),
    "ifelse": "where",
}
_OPERATORS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "and": operator.and_,
    "or": operator.or_,
}
INEQUALITIES: Final = ("<", "<=", ">", ">=")
_COMPARISONS: Final = (*INEQUALITIES, "==", "!=")
_TOKEN: Final = re.compile(
    r"""\s*(?:
      (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
    | (?P<word>[^\W\d][\w.]*(?:\[[^\[\]]+\])*)
    | (?P<quoted>`[^`]+`|"[^"]+"|'[^']+')
    | (?P<sign>\*\*|[<>=!]=|\S)
    )""",
    re.VERBOSE,
)
_SPELLINGS: Final = {"^": "**", "−": "-", "≤": "<=", "≥": ">=", "×": "*"}


@dataclass(frozen=True)
class Number:
    value: Extended


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Chain:
    """Operands that operators of one rank join from left to right."""

    first: "Tree"
    rest: tuple[tuple[str, "Tree"], ...]


@dataclass(frozen=True)
class Call:
    """A function or a distribution; also the operators `-`, `**` and `not`."""

    name: str
    arguments: tuple["Tree", ...]
    keywords: tuple[tuple[str, "Tree"], ...] = ()


Tree: TypeAlias = Number | Name | Chain | Call


class _Token(NamedTuple):
    kind: str
    text: str
    place: int


def parse(text: str) -> Tree:
    if not isinstance(text, str):
        raise InvalidError(f"an expression is text, in quotes, and {quoted(text)} is not")
    if len(text) > MAX_LENGTH:
        raise InvalidError(f"an expression may have at most {MAX_LENGTH:,} characters")
    return _Parser(text).whole()


class _Parser:
    """Recursive descent. From the loosest: or, and, not, comparisons, + −, × ÷, signs, powers."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [_token(found) for found in _TOKEN.finditer(text.rstrip())]
        self.tokens.append(_Token("end", "", len(text)))
        self.at = self.depth = 0

    def take(self, *signs: str) -> str | None:
        kind, text, _ = self.tokens[self.at]
        if kind != "sign" or text not in signs:
            return None
        self.at += 1
        return text

    def mistake(self, expected: str) -> InvalidError:
        kind, text, place = self.tokens[self.at]
        if kind == "end":
            return InvalidError(f"{quoted(self.text)} ends where {expected} is expected")
        advice = "; write * to multiply" if kind != "sign" and self.at else ""
        return InvalidError(
            f"{quoted(self.text)} has {quoted(text)} at character {place + 1},"
            f" where {expected} is expected{advice}"
        )

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise InvalidError(f"an expression may nest at most {MAX_NESTING} deep")
        yield
        self.depth -= 1

    def whole(self) -> Tree:
        tree = self.expression()
        if self.tokens[self.at].kind != "end":
            raise self.mistake("an operator or the end")
        return tree

    def chain(self, operand: Callable[[], Tree], *signs: str) -> Tree:
        first, rest = operand(), []
        while sign := self.take(*signs):
            rest.append((sign, operand()))
        return Chain(first, tuple(rest)) if rest else first

    def expression(self) -> Tree:
        return self.chain(lambda: self.chain(self.comparison, "and"), "or")

    def comparison(self) -> Tree:
        if self.take("not"):
            with self.nested():
                return Call("not", (self.comparison(),))
        left, pairs = self.sum(), []
        while sign := self.take(*_COMPARISONS):
            pairs.append(Chain(left, ((sign, left := self.sum()),)))
        if len(pairs) > 1:
            return Chain(pairs[0], tuple(("and", pair) for pair in pairs[1:]))
        return pairs[0] if pairs else left

    def sum(self) -> Tree:
        return self.chain(lambda: self.chain(self.signed, "*", "/"), "+", "-")

    def signed(self) -> Tree:
        if sign := self.take("+", "-"):
            with self.nested():
                tree = self.signed()
            if sign == "+":
                return tree
            return Number(-tree.value) if isinstance(tree, Number) else Call("-", (tree,))
        base = self.atom()
        if not self.take("**"):
            return base
        with self.nested():
            return Call("**", (base, self.signed()))

    def atom(self) -> Tree:
        if self.take("("):
            with self.nested():
                tree = self.expression()
            if not self.take(")"):
                raise self.mistake("a closing bracket")
            return tree
        if self.take("["):
            with self.nested():
                entries = [self.expression()]
                while self.take(","):
                    entries.append(self.expression())
            if not self.take("]"):
                raise self.mistake("a comma or a closing square bracket")
            return Call(LIST, tuple(entries))
        kind, text, _ = self.tokens[self.at]
        if kind in ("sign", "end"):
            raise self.mistake("a number, a name or a bracket")
        self.at += 1
        if kind == "number":
            return Number(exact(text))
        if kind == "word" and self.take("("):
            with self.nested():
                return self.call(text)
        return Name(text)

    def call(self, name: str) -> Call:
        arguments: list[Tree] = []
        keywords: dict[str, Tree] = {}
        while not self.take(")"):
            kind, key, _ = self.tokens[self.at]
            if kind == "word" and self.tokens[self.at + 1].text == "=":
                if key in keywords:
                    raise InvalidError(f"{quoted(name)} is given {quoted(key)} twice")
                self.at += 2
                keywords[key] = self.expression()
            else:
                arguments.append(self.expression())
            if not self.take(",") and self.tokens[self.at].text != ")":
                raise self.mistake("a comma or a closing bracket")
        return Call(name, tuple(arguments), tuple(keywords.items()))


def _token(found: re.Match[str]) -> _Token:
    kind = str(found.lastgroup)
    text = found[kind]
    if kind == "word":
        text = re.sub(r"\[(.+?)\]", _subscript, text, flags=re.DOTALL)
        kind = "number" if text in ("inf", "Inf") else kind
        kind = "sign" if text in ("and", "or", "not") else kind
    text = text[1:-1] if kind == "quoted" else _SPELLINGS.get(text, text)
    return _Token(kind, text, found.start(str(found.lastgroup)))


def _subscript(found: re.Match[str]) -> str:
    """An index in one spelling: without its quotes, or the spaces between numbers."""
    inside = found[1].strip()
    if re.fullmatch(r"[0-9,\s]+", inside):
        return f"[{''.join(inside.split())}]"
    is_quoted = len(inside) > 2 and inside[0] == inside[-1] and inside[0] in "`'\""
    return f"[{inside[1:-1] if is_quoted else inside}]"


def branches(tree: Tree) -> list[Tree]:
    if isinstance(tree, Chain):
        return [tree.first, *(operand for _, operand in tree.rest)]
    if isinstance(tree, Call):
        return [*tree.arguments, *(value for _, value in tree.keywords)]
    return []


def names(tree: Tree) -> list[str]:
    """The names that a tree uses, in order of appearance."""
    if isinstance(tree, Name):
        return [tree.name]
    return list(dict.fromkeys(name for branch in branches(tree) for name in names(branch)))


def replaced(tree: Tree, values: Mapping[str, Tree]) -> Tree:
    """The tree with other trees in the place of some names."""
    if isinstance(tree, Name):
        return values.get(tree.name, tree)
    return with_branches(tree, [replaced(branch, values) for branch in branches(tree)])


def with_branches(tree: Tree, new: Sequence[Tree]) -> Tree:
    """The same operation on other operands, given in the order of `branches`."""
    if isinstance(tree, Chain):
        return Chain(new[0], tuple(zip((sign for sign, _ in tree.rest), new[1:], strict=True)))
    if isinstance(tree, Call):
        count, keys = len(tree.arguments), (key for key, _ in tree.keywords)
        return Call(tree.name, tuple(new[:count]), tuple(zip(keys, new[count:], strict=True)))
    return tree


def is_condition(tree: Tree) -> bool:
    if isinstance(tree, Chain):
        return tree.rest[0][0] in (*_COMPARISONS, "and", "or")
    return isinstance(tree, Call) and tree.name == "not"


Functions: TypeAlias = Mapping[str, Callable[..., Any]]
"""An arithmetic: "number", "**", "not", and as many as it has of `FUNCTIONS`, "pi", "==", "!=" and
"indicator", which makes a condition 0 or 1. It may also replace Python's operators, and give "+-",
which adds up (operand, ±1) pairs at once."""


def evaluate(tree: Tree, values: Mapping[str, Any], functions: Functions) -> Any:
    if isinstance(tree, Number):
        if isinstance(tree.value, Infinity):
            raise InvalidError("inf can only be a lower or an upper limit")
        return functions["number"](tree.value)
    if isinstance(tree, Name):
        if tree.name == "pi" and "pi" in functions and "pi" not in values:
            return functions["pi"]()
        if tree.name not in values:
            known = f"; the names are {quoted(', '.join(values), 120)}" if values else ""
            hint = suggestion(tree.name, values) or known
            raise InvalidError(f"{quoted(tree.name)} is not defined{hint}")
        return values[tree.name]
    _check_operation(tree, functions)
    operands = [_operand(tree, branch, values, functions) for branch in branches(tree)]
    if isinstance(tree, Call):
        return -operands[0] if tree.name == "-" else functions[tree.name](*operands)
    if "+-" in functions and _operation(tree) in ("+", "-"):
        signs = [1, *(1 if sign == "+" else -1 for sign, _ in tree.rest)]
        return functions["+-"](list(zip(operands, signs, strict=True)))
    steps = [functions.get(sign) or _OPERATORS[sign] for sign, _ in tree.rest]
    try:
        pairs = zip(steps, operands[1:], strict=True)
        return reduce(lambda left, pair: pair[0](left, pair[1]), pairs, operands[0])
    except ZeroDivisionError:
        raise InvalidError("the expression divides by zero") from None


def _operation(tree: Chain | Call) -> str:
    return tree.name if isinstance(tree, Call) else tree.rest[0][0]


def _operand(
    tree: Chain | Call, branch: Tree, values: Mapping[str, Any], functions: Functions
) -> Any:
    is_logical = _operation(tree) in ("and", "or", "not")
    if is_condition(branch) == is_logical:
        return evaluate(branch, values, functions)
    if is_logical or "indicator" not in functions:
        needs = "inequalities, not numbers" if is_logical else "numbers, not inequalities"
        raise InvalidError(f"{quoted(_operation(tree))} works on {needs}")
    return functions["indicator"](evaluate(branch, values, functions))


def check_call(call: Call) -> None:
    """Refuse a call unless it is of one of `FUNCTIONS`, with the right number of arguments."""
    name = call.name
    if name == LIST:
        raise InvalidError("a list stands where a number is expected")
    if name not in FUNCTIONS:
        hint = suggestion(_OTHER_NAMES.get(name, name), FUNCTIONS)
        known = f"; the functions are {', '.join(FUNCTIONS)}"
        raise InvalidError(f"{quoted(name)} is not a function{hint or known}")
    if len(call.arguments) != len(wanted := FUNCTIONS[name]) or call.keywords:
        count = ("one argument", "two arguments", "three arguments")[len(wanted) - 1]
        raise InvalidError(f"{name} takes {count}, as in {name}({', '.join(wanted)})")


def _check_operation(tree: Chain | Call, functions: Functions) -> None:
    name = _operation(tree)
    if isinstance(tree, Call) and name not in ("-", "**", "not"):
        check_call(tree)
        if name not in functions:
            raise InvalidError(f"{name} can be used in a model's own lines, but not here")
    if name in ("==", "!=") and name not in functions:
        raise InvalidError("continuous parameters are compared with < or >")


def _special(name: str) -> Callable[[Any], Any]:
    """One of SciPy's functions, imported only if an expression uses it."""

    def function(x: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return function


def on_arrays(tree: Tree, values: Mapping[str, Any], float_type: type | None = None) -> Any:
    """The value in doubles or another `float_type`, or booleans for a condition.

    A bad operation gives NaN or ±inf.
    """
    import numpy as np

    functions: Functions = {
        "number": lambda number: (float_type or np.float64)(float(ball(number))),
        "**": np.power,
        "not": np.logical_not,
        "exp": np.exp,
        "log": np.log,
        "sqrt": np.sqrt,
        "expit": lambda x: np.exp(-np.logaddexp(0, -x)),
        "logit": lambda x: np.log(x) - np.log1p(-x),
        **{name: getattr(np, name) for name in ("log1p", "expm1", "abs", "sin", "cos", "where")},
        "normal_cdf": _special("ndtr"),
        "lgamma": _special("gammaln"),
        "min": np.minimum,
        "max": np.maximum,
        "pi": lambda: np.float64(np.pi),
        "==": np.equal,
        "!=": np.not_equal,
        "indicator": lambda truth: np.asarray(truth, dtype=float_type or np.float64),
    }
    with np.errstate(all="ignore"):
        return evaluate(tree, values, functions)


def _power(base: Any, exponent: Any) -> Any:
    whole = isinstance(exponent, fmpq) and exponent.q == 1
    if whole and isinstance(base, fmpq) and base.height_bits() * abs(exponent) <= MAX_EXACT_BITS:
        if not base and exponent < 0:
            raise InvalidError("the expression divides by zero")
        return base ** int(exponent)
    return ball(base) ** ball(exponent)


_ON_BALLS: Final[Functions] = {
    "number": lambda number: number,
    "**": _power,
    "not": operator.not_,
    "exp": lambda x: ball(x).exp(),
    "log": lambda x: ball(x).log(),
    "sqrt": lambda x: ball(x).sqrt() if x < 0 else sqrt(x),
    "expit": lambda x: 1 / (1 + ball(-x).exp()),
    "logit": lambda x: ball(x).log() - ball(1 - x).log(),
    "log1p": lambda x: ball(x).log1p(),
    "expm1": lambda x: ball(x).expm1(),
    "abs": abs,
    "normal_cdf": lambda x: (ball(-x) / arb(2).sqrt()).erfc() / 2,
    "lgamma": lambda x: ball(x).lgamma(),
    "sin": lambda x: ball(x).sin(),
    "cos": lambda x: ball(x).cos(),
    "min": lambda a, b: a if a <= b else b if b <= a else ball(a).min(ball(b)),
    "max": lambda a, b: a if a >= b else b if b >= a else ball(a).max(ball(b)),
    "pi": arb.pi,
}


def on_balls(tree: Tree, values: Mapping[str, Any]) -> Any:
    """The value as a rational or a ball, from values of those kinds. Call it inside a session."""
    return evaluate(tree, values, _ON_BALLS)
