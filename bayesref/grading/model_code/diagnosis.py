"""Why the code differs from the file: the mistake that gives its answers, or else the line.

A mistake is named only if, with it made in the file too, the two agree as a sound program would.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import product
from typing import Final, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from bayesref.errors import BayesrefError
from bayesref.grading.model_code import mistakes
from bayesref.grading.model_code.comparison import Comparison, Densities
from bayesref.grading.model_code.mistakes import Mistake
from bayesref.grading.model_code.statement import Block, Terms, scaled, terms_of
from bayesref.posterior.multilevel.formulas import Floats
from bayesref.symbolic.algebra import Term

Ask = Callable[[Floats], Comparison]
_Tried = tuple[Mistake, Floats]
"""With what it adds at the screening points."""

_SCREENED: Final = 12
"""Points at which a mistake is tried first."""
_REPRODUCED: Final = 0.9
"""The share of the misses that a mistake must bring within the strict allowance."""
_MOST_PAIRED: Final = 150
"""Mistakes that are also tried in pairs."""
_MOST_LINES: Final = 40
_MOST_MOVED: Final = 200
"""Parameters that are each moved alone, to see which the difference depends on."""
_MOST_FITTED: Final = 3
"""Numbers that are fitted in one line, and lines in which that is tried."""
_MOST_STEPS: Final = 25
_WIDEST_FITTED: Final = 20_000
"""Rows beyond which no numbers are fitted, since each step of a fit parses the model again."""
_PROBE: Final = -0.01
"""The step that tests whether a number matters. Upwards, it could take a probability past 1."""
_NO_EFFECT: Final = 1e-10
"""If the probe moves the residuals by less, a finite difference sees only rounding."""


class Finding(NamedTuple):
    lines: tuple[str, ...]
    cause: str
    clause: str


def _together(found: Sequence[Mistake]) -> Mistake:
    lines = tuple(line for each in found for line in each.lines)
    return found[0]._replace(lines=lines, change=[term for each in found for term in each.change])


def _least_squares(residuals: Callable[[Floats], Floats], size: int) -> Floats:
    """The best fit from 0. A coordinate that does not move the residuals stays at 0.

    A Pareto's scale, for example, changes only the normalising constant. Its derivative is rounding
    noise, and a fit that scales its steps by the derivatives would move it without bound.
    """
    steps, at_start = np.eye(size), residuals(np.zeros(size))
    free = steps[[abs(residuals(_PROBE * step) - at_start).max() > _NO_EFFECT for step in steps]]
    if not len(free):
        return np.zeros(size)

    def of_free(x: Floats) -> Floats:
        return residuals(x @ free)

    fit = least_squares(
        of_free, np.zeros(len(free)), x_scale="jac", max_nfev=_MOST_STEPS, gtol=None
    )
    return np.asarray(fit.x @ free)


class Diagnosis:
    """`comparison` has finite answers only. `ask` gets more, if the code is there to be asked."""

    def __init__(self, comparison: Comparison, ask: Ask | None) -> None:
        self._all, self._ask, self._statement = comparison, ask, comparison.statement
        self._missed = comparison.misses()[0]
        # The point with the least allowance sets the constant, and such misses tell the most.
        order = np.argsort(comparison.lenient.max(1), kind="stable")
        misses = order[self._missed[order]]
        self._surest = int(comparison.strict.max(1).argmin())
        spread = misses[np.linspace(0, len(misses) - 1, _SCREENED - 4).astype(int) * 2 // 3]
        self._chosen = np.unique(np.r_[self._surest, order[:3], spread])
        self._few = comparison.only(self._chosen)
        self._tried: list[_Tried] = []

    def _agrees(self, comparison: Comparison, change: Floats) -> bool:
        """Whether the file, with this added, gives the code's answers."""
        strict, lenient = comparison.misses(change)
        if comparison is self._few:
            return not lenient.any() and strict.mean() <= 0.5
        if (strict & ~self._missed).any():
            comparison.widen(strict)
            lenient = comparison.misses(change)[1]
        return not lenient.any() and strict.sum() <= (1 - _REPRODUCED) * self._missed.sum()

    def _explains(self, change: Terms, at_few: Floats) -> bool:
        return self._agrees(self._few, at_few) and self._agrees(self._all, self._all.change(change))

    def _first(self, candidates: Iterable[Mistake]) -> Mistake | None:
        for mistake in candidates:
            self._tried.append((mistake, at_few := self._few.change(mistake.change)))
            if self._explains(mistake.change, at_few):
                return mistake
        return None

    def named(self) -> list[Finding]:
        """One mistake, the same one on several lines, or two; else nothing."""
        if found := self._first(self._candidates()) or self._first(self._repeated()):
            return [Finding(*found[:3])]
        for (a, at_a), (b, at_b) in self._plausible_pairs():
            if a.lines != b.lines and self._explains([*a.change, *b.change], at_a + at_b):
                return [Finding(*a[:3]), Finding(*b[:3])]
        return []

    def _plausible_pairs(self) -> Iterator[tuple[_Tried, _Tried]]:
        """Pairs of the mistakes that were tried, less those that plainly miss the screening points.

        Thousands of pairs are ruled out at once, by a bound that is wider than that of `_agrees`.
        """
        few, tried = self._few, self._tried[:_MOST_PAIRED]
        with np.errstate(all="ignore"):
            gaps, allowance = few.relative(few.gaps, few.lenient)
            changes = np.array([few.relative(at, few.lenient)[0] for _, at in tried])
            slacks = np.array([(slack := few.slack(at)) + slack.max(0) for _, at in tried])
            is_ruled_out = [
                (abs(gaps - change - changes) > 2 * (allowance + slack + slacks)).any((1, 2))
                for change, slack in zip(changes, slacks, strict=True)
            ]
        for first, row in enumerate(is_ruled_out):
            yield from ((tried[first], tried[k]) for k in np.flatnonzero(~row) if k > first)

    def _other_numbers(self, line: str) -> Finding | None:
        """The line with other numbers for its arguments, if some short ones give the answers."""
        few, statement = self._few, self._statement
        written = mistakes.numbers_in(statement, line)
        if not 0 < len(written) <= _MOST_FITTED or statement.width > _WIDEST_FITTED:
            return None
        start = np.array([number for _, number in written])
        arguments = [a for family in statement.families(line) for a in family.arguments]
        signed = {argument.name for argument in arguments if argument.kind.domain[0] < 0}
        is_scale = (start > 0) & [key not in signed for key, _ in written]
        gaps, allowance = few.relative(few.gaps, few.lenient)
        own = few.relative(few.change(terms_of(statement.lines[line])), allowance)[0]
        sizes = abs(gaps) + abs(own) + 1e3 * allowance

        def numbers(x: Floats) -> Floats:
            return np.asarray(np.where(is_scale, start * np.exp(x.clip(-50, 50)), start + x))

        def residuals(x: Floats) -> Floats:
            change = few.change(mistakes.with_numbers(statement, line, numbers(x).tolist()).change)
            left = (gaps - few.relative(change, allowance)[0]) / sizes
            return np.asarray(np.arcsinh(np.nan_to_num(left)).ravel())

        with suppress(BayesrefError), np.errstate(all="ignore"):
            fitted = numbers(_least_squares(residuals, len(start)))
            tried = {tuple(start.tolist())}
            for digits in (1, 2, 3, 4, 6):
                short = [float(f"{x:.{digits}g}") for x in fitted]
                # A number that is as written, or 0, is fitted only nearly so.
                triples = zip(start.tolist(), short, is_scale, strict=True)
                options = [
                    dict.fromkeys([old, *[0.0] * (not scale), x]) for old, x, scale in triples
                ]
                untried = [each for each in product(*options) if each not in tried]
                tried.update(untried)
                if found := self._first(mistakes.with_numbers(statement, line, x) for x in untried):
                    return Finding(*found[:3])
        return None

    def _candidates(self) -> Iterator[Mistake]:
        """The cheap ones first."""
        yield from mistakes.jacobian_mistakes(self._all.form)
        for line in self._suspects:
            yield from mistakes.line_mistakes(self._all.form, line)
        for line in self._suspects:
            yield from self._dropped_rows(line)
        for line in self._suspects:
            yield from mistakes.misreadings(self._statement, line)
            yield from mistakes.other_uses(self._all.form, line)

    def _repeated(self) -> list[Mistake]:
        """Each mistake that was tried, made on all its lines at once, or on all its priors."""
        alike: dict[tuple[str, str], list[Mistake]] = defaultdict(list)
        for mistake, _ in self._tried:
            alike[mistake.cause, mistake.clause].append(mistake)
        found = []
        if len(terms := self._all.form.terms) > 1:
            clause = "the code gives minus the log density"
            found.append(Mistake((), "flipped_sign", clause, scaled(terms, -2)))
        for group in alike.values():
            priors = [m for m in group if any(b.line in m.lines for b in self._statement.blocks)]
            found += [_together(each) for each in (group, priors) if len(each) > 1]
        return found

    def _dropped_rows(self, line: str) -> Iterator[Mistake]:
        """The first rows, the last rows, or any one row: of each kind, the one that fits best."""
        few, covered = self._few, mistakes.rows_of(self._all.form, line)
        size = 1 + max((int(rows.max()) for _, rows, _ in covered), default=-1)
        if size < 2:
            return
        spans = {(0, 1), (size - 1, size)}
        if isinstance(few, Densities):
            values = np.zeros((len(few.points), size))
            at_few = few.rows(terms_of([factor for factor, _, _ in covered]), few.points)
            for (_, rows, own), found in zip(covered, at_few, strict=True):
                values[:, rows] += found[:, own]

            def best(dropped: Floats) -> int:
                left, allowance = few.relative(few.gaps + dropped, few.lenient)
                return int(np.nan_to_num(abs(left) / allowance, nan=np.inf).sum(0).argmin())

            with np.errstate(all="ignore"):
                one, head, tail = map(best, (values, values.cumsum(1), values[:, ::-1].cumsum(1)))
            spans = {(one, one + 1), (0, head + 1), (size - 1 - tail, size)}
        for span in sorted(spans):
            yield mistakes.without_rows(self._all.form, line, *span)

    @cached_property
    def _suspects(self) -> list[str]:
        """The lines that hold a parameter on which the difference depends, priors first."""
        holds, involved = (
            self._statement.blocks_in,
            self._dependence and set().union(*self._dependence),
        )
        lines = [line for line in holds if not involved or holds[line] & involved]
        likeliest = sorted(lines, key=lambda line: len(holds[line] ^ (involved or holds[line])))
        kept = set(likeliest[:_MOST_LINES])
        return [line for line in lines if line in kept]

    @cached_property
    def _dependence(self) -> tuple[set[Block], set[Block]] | None:
        """The parameters whose effect on the difference is their own, and those that interact.

        Each parameter is moved alone, from the surest point towards a miss, and back from the miss.
        """
        comparison, blocks = self._all, self._statement.blocks
        if self._ask is None or len(blocks) > _MOST_MOVED:
            return None
        with np.errstate(all="ignore"):
            gaps, allowance = comparison.relative(comparison.gaps, comparison.lenient)
            clearest = np.argsort(-np.nan_to_num(abs(gaps) / allowance).max(1))
        # A far miss may have moved one parameter only, so a near one is tried too.
        chosen = dict.fromkeys([*clearest[:2], *np.flatnonzero(self._missed)[:2]])
        involved, interacting = set(), set()
        for start, end in ((comparison.points[self._surest], comparison.points[k]) for k in chosen):
            points = np.array([start, end] * (1 + len(blocks)))
            for k, block in enumerate(blocks, 1):
                points[2 * k, block.coordinates] = end[block.coordinates]
                points[2 * k + 1, block.coordinates] = start[block.coordinates]
            asked = self._ask(points)
            asked.widen(np.ones(len(points), dtype=bool))
            gaps, allowance = asked.gaps, asked.lenient
            forth, back = gaps[2::2] - gaps[0], gaps[1] - gaps[3::2]
            near, far = allowance[2::2] + allowance[0], allowance[1] + allowance[3::2]
            moves = (abs(forth) > near).any(1) | (abs(back) > far).any(1)
            differs = (abs(forth - back) > near + far).any(1)
            involved |= {block for block, flag in zip(blocks, moves, strict=True) if flag}
            interacting |= {block for block, flag in zip(blocks, differs, strict=True) if flag}
            if not isinstance(asked, Densities):
                wrong = np.asarray((abs(gaps) > allowance).any(0))
                involved |= {block for block in blocks if wrong[block.coordinates].any()}
        return (involved - interacting, interacting) if involved else None

    def located(self) -> list[Finding]:
        """The lines at fault, where no usual mistake is named."""
        found = self._multiplied() or self._lines_at_fault()
        for line in found[0].lines[:_MOST_FITTED] if len(found) == 1 else ():
            if line in self._statement.lines and (fitted := self._other_numbers(line)):
                return [fitted]
        return found

    def _multiplied(self) -> list[Finding]:
        """Every prior by one constant, as when they are added to each row, or every line."""
        lines = self._statement.lines
        priors = tuple(line for line, own in lines.items() if own[0].prior_of is not None)

        def multiple(chosen: Iterable[str]) -> Floats | None:
            return self._weights([terms_of([f for line in chosen for f in lines[line]])])

        for chosen in (priors, tuple(lines)) if len(lines) <= _MOST_LINES else ():
            if len(chosen) > 1 and (weights := multiple(chosen)) is not None:
                # A line that rounding hides fits any multiplier, and is not accused.
                needed = [x for x in chosen if multiple(y for y in chosen if y != x) is None]
                if len(needed) > 1:
                    clause = f"their log densities are multiplied by {1 + weights[0]:.4g}"
                    return [Finding(tuple(needed), "tempered", clause)]
        return []

    def _lines_at_fault(self) -> list[Finding]:
        """A line for the parameters that interact, and one for each parameter that acts alone."""
        holds = self._statement.blocks_in
        if self._dependence is None:
            return [self._best_of([line for line in self._suspects if self._fit(line)], ())]
        alone, interacting = self._dependence
        if not isinstance(self._all, Densities):
            alone, interacting = set(), alone | interacting
        found = []
        if interacting:
            lines = [line for line in holds if holds[line] >= interacting]
            found.append(self._best_of(lines or self._through_maps(interacting), interacting))
            alone = alone - {b for line in found[0].lines for b in holds[line] if self._fit(line)}
        for block in (block for block in self._statement.blocks if block in alone):
            lines = [line for line in holds if holds[line] == {block}]
            found.append(self._best_of(lines or [block.line], {block}))
        return found

    def _through_maps(self, blocks: set[Block]) -> list[str]:
        """The priors of mapped parameters that, with one line that uses them, hold these blocks."""
        holds = self._statement.blocks_in
        mapped = {argument.block for argument in self._all.form.spans if argument.is_mapped}
        return [
            block.line
            for block in self._statement.blocks
            if block in mapped
            and any(
                block in held and held | holds.get(block.line, set()) >= blocks
                for held in holds.values()
            )
        ]

    def _best_of(self, lines: list[str], blocks: Collection[Block]) -> Finding:
        """Of these lines, those with the fewest parameters, and then those that `_fit` suits."""
        holds = self._statement.blocks_in
        fewest = min((len(holds.get(line, ())) for line in lines), default=0)
        lines = [line for line in lines if len(holds.get(line, ())) == fewest]
        lines = [line for line in lines if self._fit(line)] or lines
        for line in lines:
            terms = terms_of(self._statement.lines.get(line, ()))
            if terms and (weights := self._weights([terms])) is not None:
                clause = f"its log density is multiplied by {1 + weights[0]:.4g}"
                return Finding((line,), "tempered", clause)
        names = ", ".join(b.name for b in self._statement.blocks if b in set(blocks))
        clause = f"the code's {self._all.noun} differs from the file's"
        clause += f", in a term that holds {names}" * bool(names)
        clause += ", on one of these lines" * (len(lines) > 1)
        others = [line for line in holds if line not in lines and holds[line] >= set(blocks)]
        if names and others and not any(map(self._fit, lines)):
            clause += (
                f"; that term may also be in {', '.join(map(self._statement.title, others[:3]))}"
            )
        if not lines:
            clause += "; no one line accounts for it" if names else ", on a line that was not found"
        return Finding(tuple(lines), "wrong", clause)

    def _fit(self, line: str) -> bool:
        """Whether other weights on its summands, or a smooth term in its one scalar, would do."""
        parts: list[Terms] = list(mistakes.parts_of(self._statement.lines.get(line, ())).values())
        for block in self._statement.blocks:
            if block.line == line and not block.is_simplex:
                x, size = block.parameters[0].value, len(block.coordinates)
                powers: list[Term] = [x, x * x]
                parts += [*([(power, np.ones(size))] for power in powers), block.jacobian]
        return 0 < len(parts) < len(self._all.points) / 3 and self._weights(parts) is not None

    def _weights(self, parts: Sequence[Terms]) -> Floats | None:
        """Multiples of these sums that together give the difference, by least squares."""
        comparison = self._all
        changes = [comparison.change(part) for part in parts]
        free = [np.ones_like(comparison.gaps)] * isinstance(comparison, Densities)
        with np.errstate(all="ignore"):
            columns = np.nan_to_num(
                np.stack([(c / comparison.lenient).ravel() for c in changes + free], 1),
                posinf=0,
                neginf=0,
            )
            sizes = np.maximum(abs(columns).max(0), 1e-300)
            weights = (
                np.linalg.lstsq(columns / sizes, (comparison.gaps / comparison.lenient).ravel())[0]
                / sizes
            )
        change = sum(w * c for w, c in zip(weights, changes, strict=False))
        # Least squares may leave a point a little outside, where a better fit would not.
        left = comparison.gaps - change - weights[len(changes) :].sum()
        return weights if (abs(left) <= 1.5 * comparison.lenient).all() else None
