"""The usual faults in a model's code, each as the terms that it adds to the log density."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Final, NamedTuple

import numpy as np

from bayesref import catalogue
from bayesref.declarations.kinds import Role
from bayesref.distributions.location_scale import SymmetricLocationScale
from bayesref.distributions.symmetric import Symmetric
from bayesref.draws.mistakes import misread_lines
from bayesref.draws.multilevel import other_orders
from bayesref.errors import BayesrefError
from bayesref.grading.model_code.forms import Form
from bayesref.grading.model_code.matching import location_and_scale
from bayesref.grading.model_code.statement import Statement, Terms, scaled, terms_of
from bayesref.posterior.distributions import families
from bayesref.posterior.multilevel.formulas import Floats, Indices, element, held, leaves, variables
from bayesref.posterior.multilevel.joint import Factor
from bayesref.symbolic import algebra
from bayesref.symbolic.algebra import ONE_TERM, Term
from bayesref.symbolic.evaluation import plan

_CAUSES: Final = {
    "the censoring is ignored": "ignored_censoring",
    "the truncation is ignored": "ignored_truncation",
}
_MOST_PARTS: Final = 12
_NUMBER: Final = re.compile(
    r"\b(?!lower|upper)(\w+)\s*=\s*(-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)(?=\s*[,)])"
)


class Mistake(NamedTuple):
    lines: tuple[str, ...]
    cause: str
    clause: str
    """What happened, in words that follow the lines' names."""
    change: Terms


def jacobian_mistakes(form: Form) -> Iterator[Mistake]:
    for block in form.statement.blocks:
        own, lines = form.jacobians.get(block), (block.line,)
        is_mapped = any(a.is_mapped for a in form.spans if a.block is block)
        if own:
            of = "its map" if is_mapped else "its unconstraining transform"
            yield Mistake(
                lines, "missing_jacobian", f"the Jacobian of {of} is missing", scaled(own, -1)
            )
            yield Mistake(lines, "extra_jacobian", f"the Jacobian of {of} is counted twice", own)
            yield Mistake(
                lines,
                "wrong_jacobian",
                f"the log Jacobian of {of} has the wrong sign",
                scaled(own, -2),
            )
        elif block.jacobian:
            clause = (
                "a Jacobian is added that is not needed, or a prior on its log or logit lacks one"
            )
            yield Mistake(lines, "extra_jacobian", clause, block.jacobian)
            clause = "the log Jacobian of its unconstraining transform is subtracted"
            yield Mistake(lines, "wrong_jacobian", clause, scaled(block.jacobian, -1))


def _map_jacobian(form: Form, line: str) -> Terms:
    """With it, a mapped parameter's prior is the prior of the code's own parameter."""
    block = next((a.block for a in form.spans if a.is_mapped and a.block.line == line), None)
    return form.jacobians[block] if block else ()


def line_mistakes(form: Form, line: str) -> Iterator[Mistake]:
    """Those that are made from the line's own terms, without parsing the model again."""
    statement = form.statement
    factors, lines = statement.lines[line], (line,)
    whole, is_prior = terms_of(factors), factors[0].prior_of is not None
    cause, what = ("missing_prior", "prior") if is_prior else ("missing_line", "line")
    yield Mistake(lines, cause, f"the {what} is missing", scaled(whole, -1))
    if jacobian := _map_jacobian(form, line):
        clause = "the prior of the parameter that stands for it is missing"
        yield Mistake(lines, cause, clause, scaled([*whole, *jacobian], -1))
    yield Mistake(lines, "counted_twice", f"the {what} is counted twice", whole)
    yield Mistake(
        lines, "flipped_sign", "the sign of its log density is reversed", scaled(whole, -2)
    )
    if (count := sum(factor.counts.sum() for factor in factors)) > 1:
        clause = f"its {count:,.0f} terms are averaged, and not summed"
        yield Mistake(lines, "averaged", clause, scaled(whole, 1 / count - 1))
    if censored := terms_of([factor for factor in factors if factor.side]):
        yield Mistake(lines, "dropped_rows", "the censored rows are left out", scaled(censored, -1))
    yield from _dropped_normalisers(statement, line)
    yield from _other_indices(statement, line)


def parts_of(factors: Sequence[Factor]) -> dict[Term, list[tuple[Term, Floats]]]:
    """A line's summands, gathered by what varies in them."""
    found: dict[Term, list[tuple[Term, Floats]]] = {}
    for factor in factors:
        for constant, part in plan(factor.term):
            if part is not ONE_TERM:
                found.setdefault(part, []).append((constant * part, factor.counts))
    return found


def _dropped_normalisers(statement: Statement, line: str) -> Iterator[Mistake]:
    """Summands that hold a parameter, and either not the prior's own or else no data."""
    factors = statement.lines[line]
    parts = parts_of(factors)
    own = next((block.variables for block in statement.blocks if block.line == line), None)
    free = [p for p in parts if (own.isdisjoint(variables(p)) if own else not p.rowwise)]
    singles = [[part] for part in (free if own else parts)][:_MOST_PARTS]
    for chosen in [free, *singles] if len(parts) > 1 else ():
        if chosen:
            held_in = frozenset().union(*map(variables, chosen))
            names = ", ".join(b.name for b in statement.blocks if b.variables & held_in)
            kind = "normalising term" if set(chosen) <= set(free) else "term"
            clause = f"a {kind} that holds {names} is dropped, as if it were a constant"
            change = [each for part in chosen for each in parts[part]]
            yield Mistake((line,), "dropped_normaliser", clause, scaled(change, -1))


def _replacing(factors: Sequence[Factor], new: Callable[[Term], Term]) -> Terms:
    """The change when each leaf of a line is replaced."""
    swapped = [
        (algebra.substitute(f.term, {leaf: new(leaf) for leaf in leaves(f.term)}), f.counts)
        for f in factors
    ]
    return [*swapped, *scaled(terms_of(factors), -1)]


def _other_indices(statement: Statement, line: str) -> Iterator[Mistake]:
    factors = statement.lines[line]
    used = {leaf.args[0] for f in factors for leaf in leaves(f.term) if leaf.op == "element"}
    used -= {factors[0].prior_of}
    vectors = [p for p in statement.joint.parameters if p.variable in used and p.states is None]
    for index in dict.fromkeys(p.index for p in vectors if p.index):
        own, places = [p for p in vectors if p.index is index], np.arange(len(index.labels))
        orders = {
            "read one too far, and the last is repeated, as JAX does with labels from 1": (
                places + 1
            ).clip(max=places[-1]),
            **{how: np.argsort(order) for how, order in other_orders(index)},
        }
        for chosen in [own, *([p] for p in own if len(own) > 1)]:
            for how, order in orders.items():

                def moved(
                    leaf: Term,
                    order: Indices = order,
                    of: Sequence[Term] = tuple(p.variable for p in chosen),
                ) -> Term:
                    if leaf.op != "element" or leaf.args[0] not in of:
                        return leaf
                    positions = order[held(leaf)]
                    return element(leaf.args[0], positions if leaf.rowwise else int(positions[0]))

                if (order != places).any():
                    clause = f"the elements of {' and '.join(p.name for p in chosen)} are {how}"
                    yield Mistake((line,), "shifted_index", clause, _replacing(factors, moved))


def rows_of(form: Form, line: str) -> list[tuple[Factor, Indices, Indices]]:
    """Each factor of a line, the rows or elements that it covers, and its own row for each."""
    found = []
    for factor in form.statement.lines[line]:
        own = [x for x in leaves(factor.term) if x.rowwise and x.args[0] is factor.prior_of]
        if factor.rows is not None:
            found.append((factor, *factor.rows))
        elif own:
            found.append((factor, held(own[0]), np.arange(len(factor.counts))))
    for term, weights in _map_jacobian(form, line) if found else ():
        found.append((Factor(line, term, weights), places := np.arange(len(weights)), places))
    return found


def without_rows(form: Form, line: str, start: int, stop: int) -> Mistake:
    """The rows, or a prior's elements, from `start` up to `stop` are left out."""
    covered, change = rows_of(form, line), []
    for factor, rows, own in covered:
        dropped = own[(start <= rows) & (rows < stop)]
        times = np.bincount(dropped, minlength=len(factor.counts))
        change.append((factor.term, -times.astype(np.float64)))
    unit = "row" if covered[0][0].rows else "element"
    which = f"{unit} {stop:,} is" if stop == start + 1 else f"{unit}s {start + 1:,} to {stop:,} are"
    total = len(np.unique(np.hstack([rows for _, rows, _ in covered])))
    return Mistake((line,), "dropped_rows", f"{which} left out, of {total:,}", change)


def _rewritten(statement: Statement, line: str, text: str) -> Terms:
    """What is added to the log density if the line is replaced by this text."""
    theirs = statement.reread(line, text)
    return [*terms_of(theirs), *scaled(terms_of(statement.lines[line]), -1)]


def _resemblance(name: str) -> tuple[object, ...] | None:
    """Equal for families that get confused: those with the same kinds of location and scale, no
    other argument, and the same symmetry, as a normal and a Laplace, or two half-distributions."""
    family = catalogue.subject(name)
    roles = [argument.kind.role for argument in family.arguments]
    if not {*roles} <= {Role.LOCATION, Role.SCALE}:
        return None
    return *roles, issubclass(family.formulas, Symmetric | SymmetricLocationScale)


def _other_families(text: str) -> Iterator[tuple[str, str]]:
    """For each family like the line's own: words for the mistake, and the line with that family."""
    own = text.partition("(")[0].strip()
    if own not in families() or (resemblance := _resemblance(own)) is None:
        return
    for other in families():
        if other != own and _resemblance(other) == resemblance:
            new = text.replace(own, other, 1)
            arguments = (catalogue.subject(name).arguments for name in (own, other))
            for ours, theirs in zip(*arguments, strict=True):
                new = re.sub(rf"\b{ours.name}\s*=", f"{theirs.name}=", new)
            yield f"the code has {other}, where the file has {own}", new


def misreadings(statement: Statement, line: str) -> Iterator[Mistake]:
    """The line as each misreading of its arguments, or of its family, would leave it."""
    text = statement.text(line)
    others = dict(sorted(_other_families(text)))
    causes = _CAUSES | dict.fromkeys(others, "other_family")
    causes |= {
        misreading.text.format(argument.name): misreading.cause
        for family in statement.families(line)
        for argument in family.arguments
        for misreading in argument.kind.misreadings
    }
    for clause, misread in (misread_lines(text) | others).items():
        with suppress(BayesrefError):
            change = _rewritten(statement, line, misread)
            yield Mistake((line,), causes.get(clause, "swapped_arguments"), clause, change)


def other_uses(form: Form, line: str) -> Iterator[Mistake]:
    """A vector that is not centred has the right prior, and is then built from it wrongly."""
    statement, model = form.statement, form.statement.model
    block = next((a.block for a in form.spans if a.is_mapped and a.block.line == line), None)
    if not (block and block.index and (parts := location_and_scale(statement, block))):
        return
    own, (location, scale) = f"{block.name}[{block.index.name}]", (f"({x})" for x in parts)
    use, new = re.compile(rf"\b{re.escape(block.name)}(?=\s*[\[)])"), f"{block.name}_as_built"
    if any(map(use.search, (*model.lines.derived.values(), *model.priors.values()))):
        return
    likelihood = {key: use.sub(new, text) for key, text in model.likelihood.items()}
    lines = [each for each, (table, _) in statement.keys.items() if table == "likelihood"]
    rest = f"({own} - {location})"
    for cause, how, text in (
        ("variance_for_sd", "the square of its scale", f"{location} + {scale}*{rest}"),
        ("sd_for_variance", "the root of its scale", f"{location} + {rest}/sqrt({scale})"),
        ("missing_scale", "no scale", f"{location} + {rest}/{scale}"),
        ("missing_location", "no location", rest),
    ):
        derived = {**model.lines.derived, f"{new}[{block.index.name}]": text}
        with suppress(BayesrefError):
            rival = Statement(model.with_lines(derived=derived, likelihood=likelihood))
            theirs, ours = (
                terms_of([factor for each in lines for factor in x.lines.get(each, ())])
                for x in (rival, statement)
            )
            clause = f"it is built from its standard variable with {how}"
            yield Mistake((line,), cause, clause, [*theirs, *scaled(ours, -1)])


def numbers_in(statement: Statement, line: str) -> list[tuple[str, float]]:
    """The arguments that are written as plain numbers, but for limits."""
    return [(found[1], float(found[2])) for found in _NUMBER.finditer(statement.text(line))]


def with_numbers(statement: Statement, line: str, numbers: Sequence[float]) -> Mistake:
    pairs = zip(numbers_in(statement, line), numbers, strict=True)
    changed = [(key, old, new) for (key, old), new in pairs if new != old]
    theirs, ours = (" and ".join(f"{x[0]}={x[k]:.8g}" for x in changed) for k in (2, 1))
    left = iter(numbers)
    text = _NUMBER.sub(lambda found: f"{found[1]}={float(next(left))!r}", statement.text(line))
    clause = f"the code has {theirs}, where the file has {ours}"
    return Mistake((line,), "other_number", clause, _rewritten(statement, line, text))
