"""The columns that hold a vector's elements, and what else wrong draws of them may match."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from bayesref.draws.integrated import FEW, marginals_of
from bayesref.draws.marginal import Floats, Marginal, Reference
from bayesref.draws.parameter import Matching, Sample
from bayesref.draws.rival_models import likeliest, misread_models
from bayesref.errors import BayesrefError, InvalidError
from bayesref.files.chains import Chains, name_key
from bayesref.posterior.model import Model
from bayesref.posterior.multilevel.joint import Index


def matching(model: Model, chains: Chains, maps: Mapping[str, str]) -> Matching:
    """Match elements to columns by label, or else by number. Derived quantities are optional."""
    given = {name_key(name) for name in maps}
    columns = {name_key(name): name for name in chains.names}
    names: list[str] = []
    renamed: dict[str, str] = {}
    notes, absent = [], []
    derived = {model.lines.declared(key)[0] for key in model.lines.derived}
    for stem, own in _by_stem(model).items():
        is_there = [name_key(name) in given or _has(chains, name) for name in own]
        first = None if all(is_there) or own == [stem] else _first_number(stem, len(own), columns)
        if first is not None:
            numbered = (columns[name_key(f"{stem}[{first + k}]")] for k in range(len(own)))
            renamed |= {
                n: c for n, c in zip(own, numbered, strict=True) if name_key(n) not in given
            }
            notes.append(
                f"the elements of {stem} are numbered from {first}, and were matched in order:"
                f" {stem}[{first}] is {own[0]}"
            )
        if stem in derived and first is None and not any(is_there):
            absent.append(stem)
        elif stem not in derived or model.joint.is_continuous(model.joint.find(own[0])[0]):
            names += own
    if absent:
        notes.append(f"the draws have no {', '.join(absent)}, which the model derives")
    names.sort(key={name: k for k, name in enumerate(model.names)}.__getitem__)
    return Matching(names, renamed, tuple(notes))


def _by_stem(model: Model) -> dict[str, list[str]]:
    keys = (*model.lines.priors, *model.lines.derived)
    quantities = model.declarations.quantities
    return {
        model.lines.declared(key)[0]: [n for q in quantities[key] for n in q.names] for key in keys
    }


def _has(chains: Chains, name: str) -> bool:
    try:
        return bool(chains.find(name))
    except InvalidError:
        return False


def _first_number(stem: str, size: int, columns: Mapping[str, str]) -> int | None:
    """0 or 1, if the columns number exactly that many elements from there."""
    found = [k for k in range(size + 2) if name_key(f"{stem}[{k}]") in columns]
    return next((first for first in (0, 1) if found == list(range(first, first + size))), None)


def other_orders(index: Index) -> Iterator[tuple[str, list[int]]]:
    """Likely wrong orders. Each has words, and the label's position for each place in the draws."""
    places = list(range(len(index.labels)))
    if index.codes is not None:
        yield "in order of first appearance in the data", list(dict.fromkeys(index.codes.tolist()))
    yield "with the labels sorted as text", sorted(places, key=lambda k: index.labels[k])
    yield (
        "with the labels sorted regardless of case",
        sorted(places, key=lambda k: index.labels[k].casefold()),
    )
    yield "in reverse order", places[::-1]
    yield "shifted by one, each with the next one's value", places[1:] + places[:1]
    yield "shifted by one, each with the previous one's value", places[-1:] + places[:-1]


def rivals(
    model: Model, marginals: Mapping[str, Marginal], samples: Mapping[str, Sample]
) -> Iterator[tuple[str, Reference]]:
    """The reference with its elements in another order, and then those of misread models."""
    vectors = [q for q in model.joint.quantities if q.index and q.names[0] in marginals]
    for index in dict.fromkeys(q.index for q in vectors if q.index):
        own = [q for q in vectors if q.index is index]
        for how, order in other_orders(index):
            if order != sorted(order):
                moved = {
                    name: marginals[q.names[k]]
                    for q in own
                    for name, k in zip(q.names, order, strict=True)
                }
                subject = " and ".join(q.name for q in own)
                yield (
                    f"The draws match if the elements of {subject} are {how}.",
                    Reference({**marginals, **moved}),
                )
    names = [name for p in model.joint.parameters for name in p.names]
    if (
        len(names) > FEW
        or not samples.keys() >= set(names)
        or any(marginals[n].discrete for n in names)
    ):
        return
    drawn = {name: samples[name] for name in names}
    for sentence, rival in likeliest(misread_models(model), _log_density, model.rows, drawn):
        with suppress(BayesrefError):
            yield sentence, Reference(marginals_of(rival.posterior(3), names))


def _log_density(model: Model, points: Mapping[str, Floats]) -> Floats:
    joint = model.joint
    values = {p.name: np.column_stack([points[name] for name in p.names]) for p in joint.parameters}
    return np.nan_to_num(
        joint.log_density(joint.unconstrain(values), jacobian=False), nan=-np.inf, neginf=-np.inf
    )
