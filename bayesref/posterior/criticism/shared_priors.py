"""Whether two models share their improper priors, whose unknown constants then cancel.

A shared name is not enough. A flat prior on a slope per metre is not one on a slope per kilometre,
so the parameter must also enter both models in the same way. Each use of it is reduced to a text
that leaves out what only one model has: `mu + b*x` uses mu as `mu` does. Under log_flat, which
is the same in any units, `rate*exp(b*x)` also uses rate as `rate` does.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import Final, NamedTuple

from bayesref import catalogue
from bayesref.declarations.arguments import ExpectedCount
from bayesref.declarations.kinds import Role
from bayesref.errors import UndefinedError, quoted
from bayesref.numerics.exact import INF, NEG_INF, ZERO, Exact, Extended
from bayesref.posterior import distributions
from bayesref.posterior.distributions import Distribution, Family, Flat, Truncated, parts_of
from bayesref.posterior.model import Model
from bayesref.posterior.written import subscripted
from bayesref.symbolic import expressions
from bayesref.symbolic.expressions import Call, Chain, Name, Number, Tree

_EXPECTED_COUNT: Final = ExpectedCount.__metadata__[-1]  # type: ignore[attr-defined]
_SPECIAL_CASES: Final = {"bernoulli": "binomial", "geometric": "negative_binomial"}


class _Improper(NamedTuple):
    logarithmic: bool
    lower: Extended | Tree
    upper: Extended | Tree
    elements: str
    """For a vector, what it is indexed by."""


class _Use(NamedTuple):
    """One place where a parameter enters a model, as text that is equal for equal roles."""

    text: str
    is_direct: bool = True
    """False where it only scales a parameter that the other model lacks."""


def _limit(tree: Tree) -> Extended | Tree:
    return tree if expressions.names(tree) else distributions.number(tree)


class _Reader:
    """One model's improper priors and their uses, leaving out parameters that `other` lacks."""

    def __init__(self, model: Model, other: Model) -> None:
        self.model, self.lines = model, model.lines
        self.parameters = {self.lines.declared(key)[0]: key for key in model.priors}
        self.own = self.parameters.keys() - {other.lines.declared(key)[0] for key in other.priors}
        self.derived = {
            self.lines.declared(key)[0]: expressions.parse(text)
            for key, text in self.lines.derived.items()
        }

    @cached_property
    def improper(self) -> dict[str, _Improper]:
        found = {}
        for name, key in self.parameters.items():
            dist = distributions.read(self.lines.priors[key])
            lowers, uppers = [], []
            while isinstance(dist, Truncated):
                lowers.append(_limit(dist.lower))
                uppers.append(_limit(dist.upper))
                dist = dist.inner
            if not isinstance(dist, Flat):
                continue
            least = ZERO if dist.logarithmic else NEG_INF
            lowers = [
                x for x in lowers if x != NEG_INF and not (isinstance(x, Exact) and x <= least)
            ]
            uppers = [x for x in uppers if x != INF]
            if not (lowers and uppers):
                index = self.lines.declared(key)[1]
                lower, upper = (lowers or [least])[0], (uppers or [INF])[0]
                if len(lowers + uppers) > 1:
                    raise UndefinedError(f"write the prior of {quoted(name)} with one limit a side")
                found[name] = _Improper(
                    dist.logarithmic, lower, upper, index and self._digest(index)
                )
        return found

    def _digest(self, name: str) -> str:
        """A digest of a column's values, in any order, or of those of a list of columns."""
        table = self.lines.data
        if name in self.lines.columns:
            return " ".join(sorted(map(self._digest, self.model.declarations.names.lists[name])))
        cells = table.texts(name)
        try:
            cells = [f"{float(cell):.12g}" for cell in cells]
        except ValueError:
            cells = list(cells)
        return hashlib.sha256(repr(sorted(cells)).encode()).hexdigest()

    def _base(self, name: str) -> str:
        return name if name in self.parameters or name in self.derived else subscripted(name)[0]

    def _parameters_in(self, tree: Tree) -> set[str]:
        found = set()
        for base in map(self._base, expressions.names(tree)):
            found |= self._parameters_in(self.derived[base]) if base in self.derived else {base}
        return found & self.parameters.keys()

    def _canonical(self, tree: Tree) -> str:
        """An expression as text, with each column as its digest, since its units matter."""
        if isinstance(tree, Number):
            return str(tree.value)
        if isinstance(tree, Name):
            if (base := self._base(tree.name)) in self.derived:
                return self._canonical(self.derived[base])
            is_data = tree.name in self.lines.columns or self.lines.data.has(tree.name)
            return (
                base
                if base in self.parameters
                else self._digest(tree.name)
                if is_data
                else tree.name
            )
        if isinstance(tree, Call):
            return f"{tree.name}({','.join(map(self._canonical, expressions.branches(tree)))})"
        rest = "".join(sign + self._canonical(operand) for sign, operand in tree.rest)
        return f"({self._canonical(tree.first)}{rest})"

    def _uses(self, tree: Tree, name: str) -> Iterator[_Use]:
        if name not in self._parameters_in(tree):
            return
        if isinstance(tree, Name):
            base = self._base(tree.name)
            yield from (
                self._uses(self.derived[base], name) if base in self.derived else [_Use(base)]
            )
        elif isinstance(tree, Chain) and tree.rest[0][0] in ("+", "-"):
            yield from self._uses_in_sum([("+", tree.first), *tree.rest], name)
        elif isinstance(tree, Chain) and tree.rest[0][0] in ("*", "/"):
            yield from self._uses_in_chain([("*", tree.first), *tree.rest], name, "*")
        elif isinstance(tree, Call) and len(tree.arguments) == 1:
            for use in self._uses(tree.arguments[0], name):
                is_alike = tree.name == "-" and self._is_flat_on_the_line(name)
                yield use if is_alike else use._replace(text=f"{tree.name}({use.text})")
        else:
            yield _Use(self._canonical(tree))

    def _uses_in_sum(self, terms: list[tuple[str, Tree]], name: str) -> Iterator[_Use]:
        by_term = [list(self._uses(term, name)) for _, term in terms]
        uses = [use for own in by_term for use in own]
        if sum(use.is_direct for use in uses) > 1:
            # Such terms add up to one coefficient, so their number and their signs matter.
            texts = sorted(sign + self._canonical(term) for sign, term in compress(terms, by_term))
            yield _Use(f"({''.join(texts)})")
        elif self._is_flat_on_the_line(name):
            yield from uses
        else:
            yield from self._uses_in_chain(terms, name, "+")

    def _is_flat_on_the_line(self, name: str) -> bool:
        """Whether it makes no difference what is added to it, or which sign it has."""
        return name not in self.improper or self.improper[name][:3] == (False, NEG_INF, INF)

    def _uses_in_chain(
        self, operands: list[tuple[str, Tree]], name: str, plain: str
    ) -> Iterator[_Use]:
        """In a sum or a product, whose operands have the sign `plain` or its inverse."""
        for place, (sign, operand) in enumerate(operands):
            others = operands[:place] + operands[place + 1 :]
            kept = [
                s + self._canonical(t) for s, t in others if not self._parameters_in(t) & self.own
            ]
            for text, is_direct in self._uses(operand, name):
                whole = "".join(sorted([sign + text, *kept]))
                whole = text if (sign, kept) == (plain, []) else f"({whole})"
                if plain == "+" or len(kept) == len(others):
                    yield _Use(whole, is_direct)
                else:
                    is_unitless = name in self.improper and self.improper[name].logarithmic
                    yield _Use(whole if is_unitless else f"{whole}*?", is_direct=False)

    def _uses_in_distribution(self, dist: Distribution, name: str) -> Iterator[_Use]:
        if isinstance(dist, Family):
            kinds = {a.name: a.kind for a in catalogue.subject(dist.name).arguments}
            for argument, tree in dist.arguments.items():
                kind = kinds[argument]
                # Locations, scales and expected counts mean the same in every family.
                role = f"{kind.role}^{kind.power}"
                is_common = kind.role in (Role.LOCATION, Role.SCALE) or kind == _EXPECTED_COUNT
                if not is_common or dist.name == "lognormal":
                    role = f"{_SPECIAL_CASES.get(dist.name, dist.name)}.{argument}"
                for use in self._uses(tree, name):
                    yield use._replace(text=f"{role}: {use.text}")
        for part in parts_of(dist):
            yield from self._uses_in_distribution(part, name)
        if isinstance(dist, Truncated):
            for side, tree in (("lower", dist.lower), ("upper", dist.upper)):
                yield from (u._replace(text=f"{side}: {u.text}") for u in self._uses(tree, name))

    def uses(self, name: str) -> set[str]:
        """Its direct uses in the likelihood; failing those, the others; or else those in priors."""
        responses = self.lines.likelihood
        found = [
            use._replace(
                text=f"{self._digest(key) if self.lines.data.has(key) else key} {use.text}"
            )
            if len(responses) > 1
            else use
            for key, text in responses.items()
            for use in self._uses_in_distribution(distributions.read(text), name)
        ]
        direct = {use.text for use in found if use.is_direct}
        return direct or {use.text for use in found} or set(self._uses_in_priors(name))

    def _uses_in_priors(self, name: str) -> Iterator[str]:
        """The centre of a parameter's prior enters the model as that parameter does."""
        for child, key in self.parameters.items():
            for use in self._uses_in_distribution(distributions.read(self.lines.priors[key]), name):
                is_centre = re.fullmatch(rf"{Role.LOCATION}\^\S+: {re.escape(name)}", use.text)
                stand_in = name if is_centre else f"[{use.text}]"
                for text in self.uses(child):
                    yield stand_in.join(re.split(rf"\b{re.escape(child)}\b", text))


def require_shared_priors(model: Model, other: Model) -> list[str]:
    """The parameters with improper priors. `UndefinedError` says why the two do not share them."""
    readers = _Reader(model, other), _Reader(other, model)
    first, second = (reader.improper for reader in readers)
    for name in first | second:
        if name not in first or name not in second:
            raise UndefinedError(
                f"only one of the models has an improper prior for {quoted(name)}, so its unknown"
                " constant does not cancel; give it a proper prior"
            )
        if first[name] != second[name]:
            raise UndefinedError(
                f"the improper priors for {quoted(name)} differ in their form, limits or elements,"
                " so their unknown constants do not cancel; write the same prior in both"
            )
        uses, other_uses = (reader.uses(name) for reader in readers)
        if uses != other_uses or not uses:
            raise UndefinedError(
                f"{quoted(name)} has an improper prior in both models, but does not enter them in"
                " the same role and units, so the unknown constants need not cancel; give it a"
                " proper prior, or use it alike"
            )
    if not first or model.lines.ordered or other.lines.ordered:
        raise UndefinedError("an improper prior cannot be shared by models with ordered parameters")
    return list(first)
