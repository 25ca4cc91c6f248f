"""The models that a mistaken sampler may have drawn from, with the likeliest first.

There are dozens, and integrating one takes seconds. So each is first screened by an identity that
needs only its unnormalised density p. For any smooth bijection T with Jacobian J, let
b(T) = p(Tx)·J / (p(x) + p(Tx)·J), which is Barker's probability of accepting the move. By detailed
balance, draws from p give b(T) and b(T⁻¹) the same mean. T shifts or stretches one parameter.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np
from scipy import special

from bayesref.draws.marginal import Floats
from bayesref.draws.mistakes import IGNORED_DATA, misread_lines
from bayesref.draws.moments import average_of
from bayesref.draws.montecarlo import Dependence
from bayesref.draws.parameter import Sample
from bayesref.errors import BayesrefError
from bayesref.posterior.model import Model
from bayesref.symbolic import evaluation
from bayesref.symbolic.fields import DOUBLES

# The limits on the work: models integrated and screened, and rows that are read to screen them.
_MOST_INTEGRATED = 3
_FEWEST_SCREENED, _MOST_SCREENED = 8, 60
_MOST_ROWS_READ = 500_000
# Limits for each model: on the draws that are used, and on draws times rows.
_FEWEST_DRAWS, _MOST_DRAWS = 200, 20_000
_MOST_TERMS = 500_000
# A model is dropped if an identity is out by this many standard errors.
_REFUTED = 5.0
# Misfits that differ by less are ties, which go to the simpler mistake.
_TIED = 8.0
_STRETCH = 1.5
# Unlike `INDEPENDENT`, this lets `average_of` estimate any further dependence.
_AT_LEAST_INDEPENDENT = Dependence(np.array(1.0), np.array(np.inf))

# A sentence that names a mistake, and the priors and the likelihood that it leaves.
_Lines = tuple[str, dict[str, str], dict[str, str]]


_Rival = TypeVar("_Rival")
Points = Mapping[str, Floats]


def likeliest(
    rivals: Iterable[tuple[str, _Rival]],
    log_density: Callable[[_Rival, Points], Floats],
    rows: int,
    samples: Mapping[str, Sample],
) -> list[tuple[str, _Rival]]:
    """The few rivals that fit the draws best. `rows` measures the cost of one density."""
    ranked = []
    for sentence, rival in rivals:
        errors = _identity_errors(partial(log_density, rival), rows, samples)
        if np.abs(errors).max() < _REFUTED:
            ranked.append((errors @ errors // _TIED, sentence, rival))
    ranked.sort(key=lambda entry: entry[0])
    return [(sentence, rival) for _, sentence, rival in ranked[:_MOST_INTEGRATED]]


def misread_models(model: Model) -> Iterator[tuple[str, Model]]:
    """Misreadings of a model's lines, each with a sentence that names it."""
    count = np.clip(_MOST_ROWS_READ // max(model.rows, 1), _FEWEST_SCREENED, _MOST_SCREENED)
    for sentence, priors, likelihood in islice(_mistaken(model), count):
        with suppress(BayesrefError):
            yield sentence, model.with_lines(priors=priors, likelihood=likelihood)


def likely_rivals(model: Model, samples: Mapping[str, Sample]) -> list[tuple[str, Model]]:
    """The `likeliest` misreadings of a small model."""
    return likeliest(misread_models(model), _log_density, model.problem.rows, samples)


def _mistaken(model: Model) -> Iterator[_Lines]:
    """The prior alone, each mistake on each line, and each on all the lines that it applies to."""
    if model.proper and model.likelihood:
        yield IGNORED_DATA, model.priors, {}

    def changed(where: str, clause: str, lines: Mapping[str, str]) -> _Lines:
        priors, likelihood = (
            {name: lines.get(name, text) for name, text in table.items()}
            for table in (model.priors, model.likelihood)
        )
        return f"The draws match the model if, {where}, {clause}.", priors, likelihood

    everywhere: dict[str, dict[str, str]] = defaultdict(dict)
    for name, text in (model.likelihood | model.priors).items():
        part = "prior" if name in model.priors else "likelihood"
        for clause, line in misread_lines(text).items():
            everywhere[clause][name] = line
            yield changed(f"in the {part} of {name}", clause, {name: line})
    for clause, lines in everywhere.items():
        of_priors = {name: line for name, line in lines.items() if name in model.priors}
        if 1 < len(of_priors) < len(lines):
            yield changed(f"in the priors of {', '.join(of_priors)}", clause, of_priors)
        if len(lines) > 1:
            yield changed(f"on the lines of {', '.join(lines)}", clause, lines)


def _identity_errors(
    log_density: Callable[[Points], Floats], terms: int, samples: Mapping[str, Sample]
) -> Floats:
    """By how many standard errors the draws miss each identity; infinite if some are impossible."""
    first = next(iter(samples.values()))
    count = np.clip(_MOST_TERMS // max(terms, 1), _FEWEST_DRAWS, _MOST_DRAWS)
    rows = np.arange(0, len(first.values), math.ceil(len(first.values) / count))
    points = {name: sample.values[rows] for name, sample in samples.items()}
    weights, here = first.weights.only(rows), log_density(points)
    # Draws that underflowed to an end of the support say nothing either way.
    usable = np.isfinite(here)
    if usable.mean() < 0.25:
        return np.array([np.inf])
    errors = []
    for name, x in points.items():
        low, middle, high = (weights.quantile(x, level) for level in (0.25, 0.5, 0.75))
        for shift, stretch in (((high - low) / 2, 1.0), (0.0, _STRETCH)):
            with np.errstate(all="ignore"):
                moves = (middle + (x - middle) * stretch**k + k * shift for k in (1, -1))
                forward, backward = (log_density(points | {name: y}) - here for y in moves)
                log_jacobian = math.log(stretch)
                gap = special.expit(forward + log_jacobian) - special.expit(backward - log_jacobian)
            series = np.where(usable & np.isfinite(gap), gap, 0)
            average = average_of(series, 1e-12, 0.0, _AT_LEAST_INDEPENDENT, weights)
            errors.append(max(abs(average.value) - (1 - usable.mean()), 0) / average.error)
    return np.array(errors)


def _log_density(model: Model, points: Points) -> Floats:
    problem = model.problem
    columns = [points[name] for name in problem.names]
    found = np.full(len(columns[0]), -np.inf)
    for subdomain in problem.subdomains:
        spans = zip(columns, subdomain.supports, strict=True)
        inside = np.all([(x > float(a)) & (x < float(b)) for x, (a, b) in spans], axis=0)
        values = {v: x[inside, np.newaxis] for v, x in zip(problem.variables, columns, strict=True)}
        if inside.any():
            with np.errstate(all="ignore"), suppress(BayesrefError):
                found[inside] = np.ravel(evaluation.Points(DOUBLES, values)(subdomain.log_density))
    return found
