"""Reading a distribution from an expression: a family or a mixture, truncated or censored.

    read("0.5 * normal(mean=-2, sd=1) + 0.5 * normal(mean=2, sd=1)")     # Mixture of two Families
    read("truncated(student_t(df=1, loc=0, scale=5), lower=0)")          # or student_t(…, lower=0)
    read("censored(normal(mean=mu, sd=1), lower=0)")
    read("beta(a=3, b=9)").build()           # the class in `distributions`, its arguments checked
    number(weight)                           # a constant tree as a rational

Arguments, weights and limits stay trees, because they may hold parameters and data columns.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Final, TypeAlias

from flint import arb, fmpq

from bayesref import catalogue
from bayesref.catalogue.index import SUBJECTS
from bayesref.catalogue.own_families import OWN_FAMILIES
from bayesref.catalogue.quantity import Argument, read_arguments
from bayesref.catalogue.spelling import subject_meant
from bayesref.declarations.kinds import Kind, Role
from bayesref.distributions import base
from bayesref.errors import InvalidError, quoted
from bayesref.numerics.exact import INF, NEG_INF, ONE, ZERO, Extended
from bayesref.numerics.working import midpoint, session
from bayesref.posterior.categories import masses_of
from bayesref.symbolic import expressions
from bayesref.symbolic.expressions import (
    FUNCTIONS,
    Call,
    Chain,
    Name,
    Number,
    Tree,
    branches,
    on_balls,
    parse,
)

MAX_COMPONENTS: Final = 50
FLAT: Final = ("flat", "uniform", "log_flat")
_ROUNDING_BITS: Final = 256
_SPARE_BITS: Final = 64
_MOST_SPARE_BITS: Final = 4096
_LARGEST_LOG: Final = 1e5
_ANY_TREE: Final = Kind(Role.NOT_DRAWN, "", lambda tree: tree)


@dataclass(frozen=True)
class Family:
    """A distribution of the catalogue."""

    name: str
    arguments: Mapping[str, Tree]

    def build(self, values: Mapping[str, Any] | None = None) -> base.Distribution:
        given = {key: number(tree, values) for key, tree in self.arguments.items()}
        built: base.Distribution = catalogue.subject(self.name).build(given)
        return built


@dataclass(frozen=True)
class Flat:
    """A density that is constant in x, or in log x. Between finite limits it is proper."""

    logarithmic: bool


@dataclass(frozen=True)
class Mixture:
    parts: tuple[tuple[Tree, "Distribution"], ...]
    """Each weight with its component."""
    rule: str = "a mixture's weight must be between 0 and 1"
    """The message for a weight that is out of range."""
    is_normalised: bool = False
    """Whether the form of the weights makes them add up to 1."""


@dataclass(frozen=True)
class Truncated:
    inner: "Distribution"
    lower: Tree
    upper: Tree


@dataclass(frozen=True)
class Censored:
    """An observation at a limit, or one whose flag is 1, says only on which side the value lies."""

    inner: "Distribution"
    limits: Mapping[str, Tree]
    """Any of `lower` and `upper`, and of the flags `left` and `right`."""


Distribution: TypeAlias = Family | Flat | Mixture | Truncated | Censored


def parts_of(dist: Distribution) -> list[Distribution]:
    """A mixture's components, or the distribution that is truncated or censored."""
    if isinstance(dist, Mixture):
        return [part for _, part in dist.parts]
    return [dist.inner] if isinstance(dist, Censored | Truncated) else []


def with_trees(dist: Distribution, change: Callable[[Tree], Tree]) -> Distribution:
    """The same distribution, with every argument, weight and limit changed."""
    if isinstance(dist, Family):
        return Family(dist.name, {key: change(tree) for key, tree in dist.arguments.items()})
    if isinstance(dist, Mixture):
        return replace(dist, parts=tuple((change(w), with_trees(x, change)) for w, x in dist.parts))
    if isinstance(dist, Truncated):
        return Truncated(with_trees(dist.inner, change), change(dist.lower), change(dist.upper))
    if isinstance(dist, Censored):
        limits = {key: change(tree) for key, tree in dist.limits.items()}
        return Censored(with_trees(dist.inner, change), limits)
    return dist


def trees_of(dist: Distribution) -> list[Tree]:
    """Every argument, weight and limit."""
    trees: list[Tree] = []

    def noted(tree: Tree) -> Tree:
        trees.append(tree)
        return tree

    with_trees(dist, noted)
    return trees


def enclosure(tree: Tree, bits: int, values: Mapping[str, Any] | None = None) -> fmpq | arb:
    """A constant's exact value, or a ball with that many right bits, however much cancels.

    What `_MOST_SPARE_BITS` more cannot tell from zero is zero.
    """
    spare = _SPARE_BITS
    while True:
        with session(bits + spare):
            value = on_balls(tree, values or {})
            if isinstance(value, fmpq):
                return value
            if isinstance(value, bool):
                raise InvalidError("an inequality stands where a number is expected")
            if value.rel_accuracy_bits() >= bits or spare >= _MOST_SPARE_BITS:
                if value.is_finite() and 0 in value:
                    return ZERO
                if not abs(abs(value).log()) < _LARGEST_LOG:
                    raise InvalidError("an argument has no finite value of ordinary size")
                return arb(value)
        spare *= 4


def number(tree: Tree, values: Mapping[str, Any] | None = None) -> Extended:
    """A constant, for work in doubles. An irrational one is rounded to 256 bits."""
    if isinstance(tree, Number):
        return tree.value
    value = enclosure(tree, _ROUNDING_BITS, values)
    return value if isinstance(value, fmpq) else midpoint(value)


def families() -> list[str]:
    return list(dict.fromkeys([*_built_in_families(), *OWN_FAMILIES.current()]))


@cache
def _built_in_families() -> list[str]:
    return [
        name
        for name, home in SUBJECTS.items()
        if home.startswith("distributions.")
        and issubclass(catalogue.subject(name).formulas, base.Distribution)
    ]


def read(text: str) -> Distribution:
    return _dist(parse(text))


def names(text: str) -> list[str]:
    """The parameters and columns that a distribution uses."""
    tree = parse(text)
    return [] if isinstance(tree, Name) else expressions.names(tree)


def _has_distribution(tree: Tree) -> bool:
    if isinstance(tree, Call) and tree.name not in (*FUNCTIONS, "-", "**", "not"):
        return True
    return any(map(_has_distribution, branches(tree)))


def _dist(tree: Tree) -> Distribution:
    if isinstance(tree, Name) and tree.name in (*FLAT, *families()):
        tree = Call(tree.name, ())
    if not _has_distribution(tree):
        raise InvalidError("a distribution is expected, such as normal(mean=0, sd=1)")
    if isinstance(tree, Call) and tree.name not in (*FUNCTIONS, "-", "**", "not"):
        return _called(tree)
    terms = [tree]
    if isinstance(tree, Chain) and all(sign == "+" for sign, _ in tree.rest):
        terms = branches(tree)
    if len(terms) > MAX_COMPONENTS:
        raise InvalidError(f"a mixture may have at most {MAX_COMPONENTS} components")
    return Mixture(tuple(map(_weighted, terms)))


def _weighted(term: Tree) -> tuple[Tree, Distribution]:
    factors = [("*", term.first), *term.rest] if isinstance(term, Chain) else []
    found = [(sign, factor) for sign, factor in factors if _has_distribution(factor)]
    if len(found) != 1 or found[0][0] != "*" or any(sign not in "*/" for sign, _ in factors):
        raise InvalidError(
            "distributions combine only as a mixture, with a weight for each,"
            " such as 0.3 * normal(mean=0, sd=1) + 0.7 * normal(mean=5, sd=1)"
        )
    factors.remove(found[0])
    return Chain(Number(ONE), tuple(factors)), _dist(found[0][1])


def _called(call: Call) -> Distribution:
    keywords = dict(call.keywords)
    if call.name in ("truncated", "censored"):
        return _cut(call.name, call.arguments, keywords)
    if call.name not in (*FLAT, *families()):
        known = (*families(), *FLAT, "truncated", "censored")
        meant = subject_meant(call.name, known)
        hint = f"did you mean {meant}?" if meant else f"they are {', '.join(known)}"
        raise InvalidError(f"there is no distribution {quoted(call.name)}; {hint}")
    # The catalogue's truncated_normal needs exact arguments, so it is read as a normal with limits.
    name, own = call.name.removeprefix("truncated_"), []
    if name not in FLAT:
        subject = catalogue.subject(name).taking(keywords)
        name, own = subject.name, [argument.name for argument in subject.arguments]
    if call.arguments:
        example = ", ".join(f"{name}=…" for name in own or ("lower", "upper"))
        raise InvalidError(f"name each argument, as in {call.name}({example})")
    cuts = [key for key in ("lower", "upper") if key not in own]
    limits: dict[str, Tree] = {key: keywords.pop(key) for key in cuts if key in keywords}
    _check_keys(name, keywords, required=own, optional=cuts)
    if call.name in FLAT:
        if call.name == "uniform" and len(limits) < 2:
            raise InvalidError("uniform needs lower and upper; the improper one is flat")
        logarithmic = call.name == "log_flat"
        return _truncated(Flat(logarithmic), limits, ZERO if logarithmic else NEG_INF)
    family = _with_lists_read(Family(name, {key: keywords[key] for key in own}))
    return _truncated(family, limits) if limits else family


def _with_lists_read(family: Family) -> Distribution:
    """One that is given by a list, such as categorical, is a mixture of single points."""
    listed = [a.name for a in catalogue.subject(family.name).arguments if a.kind.rank]
    if not listed:
        return family
    masses, rule, is_normalised = masses_of(family.arguments, *listed)
    if len(masses) > MAX_COMPONENTS:
        raise InvalidError(f"there may be at most {MAX_COMPONENTS} categories")
    points = (dict.fromkeys(("lower", "upper"), Number(fmpq(k))) for k in range(len(masses)))
    parts = zip(masses, (Family("discrete_uniform", ends) for ends in points), strict=True)
    return Mixture(tuple(parts), rule, is_normalised)


def is_circular(dist: Distribution) -> bool:
    """Whether it, or any part of it, is a distribution of angles."""
    if isinstance(dist, Family):
        return catalogue.subject(dist.name).formulas.period is not None
    return any(map(is_circular, parts_of(dist)))


def _cut(name: str, inner: tuple[Tree, ...], limits: dict[str, Tree]) -> Distribution:
    if len(inner) != 1 or not limits:
        raise InvalidError(
            f"{name} takes a distribution and limits, as in {name}(normal(mean=0, sd=1), lower=0)"
        )
    flags = ["left", "right"] if name == "censored" else []
    _check_keys(name, limits, required=[], optional=["lower", "upper", *flags])
    return Censored(_dist(inner[0]), limits) if flags else _truncated(_dist(inner[0]), limits)


def _truncated(
    inner: Distribution, limits: Mapping[str, Tree], least: Extended = NEG_INF
) -> Truncated:
    return Truncated(inner, limits.get("lower", Number(least)), limits.get("upper", Number(INF)))


def _check_keys(
    owner: str, given: Mapping[str, Tree], required: list[str], optional: list[str]
) -> None:
    arguments = [Argument(name, _ANY_TREE, None) for name in optional]
    if required:
        wanted = catalogue.subject(owner).arguments
        arguments = [a._replace(kind=_ANY_TREE) for a in wanted if a.name in required] + arguments
    read_arguments(owner, tuple(arguments), given)
