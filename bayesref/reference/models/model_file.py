"""The posterior of a model file with one parameter: prior × likelihood, integrated (Whelan 2.9).

The lines are read afresh here, and never executed. It covers distributions, mixtures, truncation
and censoring at fixed limits, and the flat priors; anything else raises `NoDefinitionError`.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Final

from bayesref.reference.continuous import Continuous
from bayesref.reference.distribution import Distribution
from bayesref.reference.methods.functions import ONE, ZERO, exp, is_finite, log, real, sqrt
from bayesref.reference.methods.incomplete import Tails
from bayesref.reference.methods.precision import INF, Number, Value, minus, work
from bayesref.reference.methods.quadrature import integrals
from bayesref.reference.methods.roots import extrema
from bayesref.reference.parameterisations import split
from bayesref.reference.subjects import NoDefinitionError, definitions, parameters_of, subject

_OPERATORS: Final[dict[type, Callable[..., Number]]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: lambda x, power: x ** int(power) if power in range(-9, 10) else real(x) ** real(power),
}
_FUNCTIONS: Final[dict[str, Callable[[Number], Number]]] = {
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "expit": lambda x: 1 / (1 + exp(-x)),
}
_LIMITS: Final = ("lower", "upper")
_NEAR_LIMIT: Final = Fraction(1, 10**4)


def _not_covered(what: str) -> NoDefinitionError:
    return NoDefinitionError(f"the mpmath reference does not cover {what} in a model file")


class _Mixture:
    """Σ weight·distribution, restricted to [lower, upper]."""

    def __init__(
        self, parts: list[tuple[Number, Value]], lower: Number = -INF, upper: Number = INF
    ) -> None:
        self.parts, self.discrete = parts, parts[0][1].discrete
        self.first = max(min(part.first for _, part in parts), lower)
        self.last = min(max(part.last for _, part in parts), upper)
        if any(part.discrete != self.discrete for _, part in parts):
            raise _not_covered("a mixture of masses and densities")
        self.is_cut = is_finite(lower) or is_finite(upper)
        self._start = math.ceil(self.first) - 1 if self.discrete else self.first
        self.kept = self._between(self._start, self.last) if self.is_cut else ONE

    def _between(self, low: Number, high: Number) -> Number:
        return sum(weight * part.between(low, high) for weight, part in self.parts)

    def between(self, low: Number, high: Number) -> Number:
        low, high = max(low, self._start), min(high, self.last)
        return self._between(low, high) / self.kept if low < high else ZERO

    def tails(self, x: Number) -> Tails:
        return self.between(-INF, x), self.between(x, INF)

    def logpdf(self, x: Number) -> Number:
        if self.is_cut and (x - self.first < 0 or self.last - x < 0):
            return -INF
        total = sum(exp(part.logpdf(x)) * weight for weight, part in self.parts)
        return log(total / self.kept if self.is_cut else total)


class _Flat:
    """Level in x, or in log x. It is a distribution only between finite limits."""

    discrete = False

    def __init__(self, lower: Number = -INF, upper: Number = INF, *, in_log: bool = False) -> None:
        self.first, self.last, self.in_log = max(lower, ZERO) if in_log else lower, upper, in_log
        self.length = log(upper) - log(self.first) if in_log else upper - lower

    def logpdf(self, x: Number) -> Number:
        if x - self.first < 0 or self.last - x < 0:
            return -INF
        return -(log(x) if self.in_log else 0) - (log(self.length) if self.length < INF else 0)


class _Censored:
    """A row at a limit, or flagged, says only that its value lies at or beyond that point."""

    def __init__(
        self,
        whole: Value,
        lower: Number = -INF,
        upper: Number = INF,
        left: Number = 0,
        right: Number = 0,
    ) -> None:
        self.whole, self.lower, self.upper, self.left, self.right = whole, lower, upper, left, right

    def logpdf(self, x: Number) -> Number:
        limits = filter(is_finite, (self.lower, self.upper))
        if any(0 < abs(x - end) < abs(x) * _NEAR_LIMIT for end in limits):
            raise _not_covered("a row that may be a rounded limit")
        if self.left or x == self.lower:
            return log(self.whole.tails(x)[0])
        if self.right or x == self.upper:
            return log(self.whole.tails(x - 1 if self.whole.discrete else x)[1])
        return self.whole.logpdf(x)


def _is_distribution(value: Value) -> bool:
    return isinstance(value, Distribution | _Mixture)


def _operation(kind: type, *sides: Value) -> Value:
    if not any(map(_is_distribution, sides)):
        return _OPERATORS[kind](*sides)
    if kind is ast.Mult:
        weight, part = sorted(sides, key=_is_distribution)
        return _Mixture([(weight, part)])
    if kind is ast.Add and all(isinstance(side, _Mixture) and not side.is_cut for side in sides):
        return _Mixture([part for side in sides for part in side.parts])
    raise _not_covered("this way to write a mixture")


def _call(name: str, values: list[Value], named: dict[str, Value]) -> Value:
    if name in _FUNCTIONS:
        return _FUNCTIONS[name](*values)
    if name in ("flat", "log_flat"):
        return _Flat(*values, **named, in_log=name == "log_flat")
    if name == "censored":
        return _Censored(*values, **named)
    if name == "truncated" and _is_distribution(values[0]):
        return _Mixture([(ONE, values[0])], **named)
    if name not in definitions() or values:
        raise _not_covered(name)
    own, limits = split(parameters_of(definitions()[name]), named)
    whole = definitions()[name](**own)
    return _Mixture([(ONE, whole)], **limits) if limits else whole


class _Line:
    """One line of the file, as a function of the parameter and of a row."""

    def __init__(self, text: str, parameter: str) -> None:
        self._text, self._parameter = text.strip(), parameter
        try:
            self._tree = ast.parse(self._text, mode="eval").body
        except SyntaxError:
            raise _not_covered("this spelling") from None
        self._names = {
            node: {n.id for n in ast.walk(node) if isinstance(n, ast.Name)}
            for node in ast.walk(self._tree)
        }
        limits = (n for n in self._names if isinstance(n, ast.keyword) and n.arg in _LIMITS)
        if any(parameter in self._names[limit] for limit in limits):
            raise _not_covered("a limit that is unknown")
        self._numbers: dict[ast.AST, Value] = {
            node: Fraction(ast.get_source_segment(self._text, node) or "")
            for node in self._names
            if isinstance(node, ast.Constant)
        }

    def on(self, rows: Sequence[Mapping[str, Number]], theta: Number) -> list[Value]:
        shared: dict[ast.AST, Value] = dict(self._numbers)

        def value(node: ast.AST, row: Mapping[str, Number]) -> Value:
            if node not in shared:
                found = self._evaluate(node, lambda n: value(n, row), row, theta)
                if not self._names[node].isdisjoint(row):
                    return found
                shared[node] = found
            return shared[node]

        return [value(self._tree, row) for row in rows]

    def _evaluate(
        self,
        node: ast.AST,
        value: Callable[[ast.AST], Value],
        row: Mapping[str, Number],
        theta: Number,
    ) -> Value:
        match node:
            case ast.Name(name) if name == self._parameter or name in row:
                return row.get(name, theta)
            case ast.Name(name):
                return INF if name == "inf" else _call(name, [], {})
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return _operation(type(op), value(left), value(right))
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.Call(ast.Name(name), values, named):
                return _call(
                    name, [*map(value, values)], {str(k.arg): value(k.value) for k in named}
                )
        raise _not_covered(ast.unparse(node))


@subject("model_file")
class Posterior(Continuous):
    def __init__(
        self, priors: dict[str, str], likelihood: dict[str, str], data: dict[str, list[Number]]
    ) -> None:
        if len(priors) != 1:
            raise _not_covered("several parameters")
        ((self.name, text),) = priors.items()
        (self.prior,) = _Line(text, self.name).on([{}], None)
        if self.prior.discrete or not set(likelihood) <= set(data):
            raise _not_covered("a discrete parameter, or a response that is no column")
        self.first, self.last = self.prior.first, self.prior.last
        self.rows = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
        self.lines = {column: _Line(text, self.name) for column, text in likelihood.items()}

    def log_joint(self, theta: Number) -> Number:
        work.spend(20 * len(self.rows))
        total = self.prior.logpdf(theta)
        for column, line in self.lines.items():
            pairs = zip(line.on(self.rows, theta), self.rows, strict=True)
            total += sum(distribution.logpdf(row[column]) for distribution, row in pairs)
        return total

    def landmarks(self) -> Sequence[Number]:
        seen = [row[column] for row in self.rows[:50] for column in self.lines]
        return [*seen, *(-x for x in seen)]

    def turning_points(self) -> list[Number]:
        return self._turning_points

    def _edges_and_modes(self) -> tuple[list[Number], list[Number]]:
        """The ends of the support with the troughs between them; and the peaks."""
        points = self._turning_points
        starts_high = bool(points) and self._is_trough(self.first, points[0])
        troughs, peaks = points[not starts_high :: 2], points[starts_high::2]
        return [self.first, *troughs, self.last], peaks

    def _is_trough(self, before: Number, point: Number) -> bool:
        between = (before + point) / 2 if is_finite(before) else point - 1 - abs(point)
        return bool(self.log_joint(between) > self.log_joint(point))

    def log_density(self, x: Number) -> Number:
        return self.log_joint(x) - self._log_total

    def summary(self, mass: Number) -> dict[str, Value]:
        """The log evidence, and the posterior's mean, sd and HDR."""
        self._turning_points = extrema(self.log_joint, self.first, self.last, self.landmarks())
        origin = max(self._turning_points, key=self.log_joint, default=ZERO)
        total, first, second = integrals(
            lambda x: (self.log_joint(x), [1, gap := x - origin, gap * gap]),
            *self._edges_and_modes(),
        )
        self._log_total, shift = log(total), first / total
        is_proper = not isinstance(self.prior, _Flat) or self.prior.length < INF
        return {
            "log_evidence": self._log_total if is_proper else "undefined",
            "mean": {self.name: shift + origin},
            "sd": {self.name: sqrt(minus(second / total, shift**2))},
            "hdr": self.hdr(mass),
        }
