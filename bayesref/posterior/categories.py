"""A distribution on 0, 1, …, K − 1 that is given by a list, as an expression for each mass."""

from collections.abc import Callable, Mapping
from typing import Final

from bayesref.errors import InvalidError
from bayesref.numerics.exact import ONE, ZERO
from bayesref.symbolic.expressions import LIST, Call, Chain, Number, Tree


def _entries(key: str, tree: Tree) -> tuple[Tree, ...]:
    if not (isinstance(tree, Call) and tree.name == LIST and tree.arguments):
        raise InvalidError(f"{key} must be a list written out, such as [a, b] or [w[1], w[2]]")
    return tree.arguments


def _of_difference(function: str, a: Tree, b: Tree) -> Tree:
    return Call(function, (Chain(a, (("-", b),)),))


def _by_probabilities(p: Tree) -> list[Tree]:
    return list(_entries("p", p))


def _by_logits(logits: Tree) -> list[Tree]:
    weights = [Call("exp", (each,)) for each in _entries("logits", logits)]
    total = Chain(Number(ZERO), tuple(("+", each) for each in weights))
    return [Chain(each, (("/", total),)) for each in weights]


def _by_cutpoints(eta: Tree, cutpoints: Tree) -> list[Tree]:
    """expit(b − η) − expit(a − η) is expit(b − η)·expit(η − a)·(1 − eᵃ⁻ᵇ), without cancelling."""
    cuts = _entries("cutpoints", cutpoints)
    below = [_of_difference("expit", cut, eta) for cut in cuts]
    above = [_of_difference("expit", eta, cut) for cut in cuts]
    between: list[Tree] = []
    for k in range(1, len(cuts)):
        gap = Chain(Number(ONE), (("-", _of_difference("exp", cuts[k - 1], cuts[k])),))
        between.append(Chain(below[k], (("*", above[k - 1]), ("*", gap))))
    return [below[0], *between, above[-1]]


_MASSES: Final[Mapping[str, tuple[Callable[..., list[Tree]], str, bool]]] = {
    "p": (_by_probabilities, "each entry of p must be between 0 and 1", False),
    "logits": (_by_logits, "", True),
    "cutpoints": (
        _by_cutpoints,
        'the cutpoints must ascend, as ordered = [["c1", "c2"]] makes them, so that no category has'
        " a negative probability",
        True,
    ),
}


def masses_of(arguments: Mapping[str, Tree], listed: str) -> tuple[list[Tree], str, bool]:
    """Each category's probability, from the arguments of which the one named `listed` is a list.

    Also the message for a probability out of range, and whether they add up to 1 by construction.
    """
    masses, rule, is_normalised = _MASSES[listed]
    return masses(**arguments), rule, is_normalised
