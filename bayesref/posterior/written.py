"""A model as it was written, and what can be told from its text alone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from bayesref import catalogue
from bayesref.errors import BayesrefError, InvalidError, at_key, quoted
from bayesref.files.tables import Table
from bayesref.posterior import distributions
from bayesref.posterior.distributions import Distribution, Family, Truncated, parts_of
from bayesref.symbolic import expressions
from bayesref.symbolic.expressions import Call, Name, Tree

MOST_IN_A_SMALL_MODEL: Final = 3
_EXACT_FUNCTIONS: Final = ("exp", "log", "sqrt", "expit")
_SUBSCRIPTED: Final = re.compile(r"([^\[\]]+)\[([^\[\]]+)\]")


def line_name(table: str, key: str) -> str:
    return f"[{table}] {key if key.isprintable() and len(key) < 60 else quoted(key)}"


def subscripted(name: str) -> tuple[str, str]:
    """The two parts of `a[county]`; both are empty for any other name."""
    found = _SUBSCRIPTED.fullmatch(name)
    return (found[1].strip(), found[2].strip()) if found else ("", "")


def _walk(tree: Tree) -> Iterator[Tree]:
    yield tree
    for branch in expressions.branches(tree):
        yield from _walk(branch)


def _is_plain_prior(dist: Distribution) -> bool:
    """Whether it is continuous, between limits that hold no parameter."""
    if isinstance(dist, Family):
        return not catalogue.subject(dist.name).formulas.discrete
    if isinstance(dist, Truncated) and {
        *expressions.names(dist.lower),
        *expressions.names(dist.upper),
    }:
        return False
    return all(map(_is_plain_prior, parts_of(dist)))


@dataclass(frozen=True)
class Lines:
    """The tables of a model file, each from a key to its text, and the data."""

    priors: Mapping[str, str]
    likelihood: Mapping[str, str]
    data: Table
    derived: Mapping[str, str] = field(default_factory=dict)
    columns: Mapping[str, object] = field(default_factory=dict)
    ordered: Sequence[Sequence[str]] = ()

    def declared(self, key: str) -> tuple[str, str]:
        """The name that a key declares, and its index if it is a vector."""
        name, index = subscripted(key)
        return (
            (name, index)
            if index in self.columns or (index and self.data.has(index))
            else (key, "")
        )

    def response(self, key: str) -> Tree:
        """What a line of the likelihood observes: the column of that name, or an expression."""
        try:
            tree = Name(key) if self.data.has(key) else expressions.parse(key)
        except InvalidError:
            return Name(key)
        return tree if all(map(self.data.has, set(expressions.names(tree)) - {"pi"})) else Name(key)

    def check_responses(self) -> None:
        seen = set()
        for key in self.likelihood:
            with at_key(line_name("likelihood", key)):
                tree = self.response(key)
                own = self.data.find(tree.name) if isinstance(tree, Name) else tree
                if own in seen:
                    raise InvalidError(f"the column {quoted(own)} has two lines")
                seen.add(own)

    @property
    def is_small(self) -> bool:
        """Whether it has at most three continuous scalars, and only what exact formulas hold."""
        if len(self.priors) > MOST_IN_A_SMALL_MODEL or self.derived or self.columns or self.ordered:
            return False
        if any(self.declared(key)[1] for key in self.priors):
            return False
        if any(self.response(key) != Name(key) for key in self.likelihood):
            return False
        return all(self._is_small_line(text, True) for text in self.priors.values()) and all(
            self._is_small_line(text, False) for text in self.likelihood.values()
        )

    def _is_small_line(self, text: str, is_prior: bool) -> bool:
        try:
            if not all(map(self._is_exact, _walk(expressions.parse(text)))):
                return False
            dist = distributions.read(text)
            return not distributions.is_circular(dist) and (not is_prior or _is_plain_prior(dist))
        except BayesrefError:  # Whichever reader the other lines choose reports the mistake.
            return True

    def _is_exact(self, tree: Tree) -> bool:
        if isinstance(tree, Name):
            return tree.name != "pi" or "pi" in self.priors or self.data.has("pi")
        if isinstance(tree, Call) and tree.name in (*expressions.FUNCTIONS, "dirichlet"):
            return tree.name in _EXACT_FUNCTIONS
        return not expressions.is_condition(tree)
