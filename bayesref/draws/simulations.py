"""Simulation-based calibration of any model: simulate, have the user's function fit, and rank."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from bayesref.draws.calibration import (
    LEAST_EFFECTIVE_SIZE,
    TOP_RANK,
    fault,
    ranks_among,
    uniformity,
)
from bayesref.draws.expectations import target_of
from bayesref.draws.frequencies import Ecdf
from bayesref.draws.identities.coordinates import Coordinates
from bayesref.draws.identities.density import Density
from bayesref.draws.labels import in_model_order
from bayesref.draws.mapping import Columns
from bayesref.draws.marginal import Floats, Integers
from bayesref.draws.parameter import Examination, Sample
from bayesref.draws.results import FORMAT_VERSION, Verdict, finite
from bayesref.draws.sources import as_chains
from bayesref.errors import InvalidError, at_key, quoted
from bayesref.files.tables import Table
from bayesref.posterior.model import Model

if TYPE_CHECKING:
    import pandas as pd

Data = dict[str, Any]
Fit = Callable[[Data, int], object]

LOG_LIKELIHOOD: Final = "the log likelihood"
LOG_PRIOR: Final = "the log prior"
FEWEST_SIMULATIONS: Final = 50
# Leaving a data set out does not bias the others' ranks, but a pass must cover most of the prior.
_MOST_UNMIXED: Final = 0.1
# At most this many fits are with an executor at once, which bounds the memory of their results.
_MOST_PENDING: Final = 256
_SORTED: Final = "label switching: each draw's components were sorted into the model's order"


@dataclass(frozen=True)
class QuantityResult:
    """The verdict on one quantity's ranks. Biases are roughly in posterior sds."""

    name: str
    verdict: Verdict
    p_value: float
    bias: float
    bias_bound: float
    findings: tuple[str, ...]
    ranks: tuple[int, ...] = field(repr=False)
    ecdf: Callable[[], Ecdf] = field(repr=False, compare=False)

    def summary(self) -> dict[str, Any]:
        """The fields that fit in a row of a table."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}


@dataclass(frozen=True, repr=False)
class CalibrationResult:
    """The verdict on a sampler over data sets that were simulated from the model."""

    quantities: dict[str, QuantityResult]
    simulations: int
    # The numbers of the simulations whose draws were too few, or had mixed too little, to rank.
    unmixed: tuple[int, ...]
    alpha: float
    seed: int
    notes: tuple[str, ...] = ()
    # Draws that the model rules out, which fail whatever the ranks.
    impossible: tuple[str, ...] = ()

    @property
    def shortfall(self) -> str | None:
        """Why the run cannot pass, even if no test fails."""
        if len(self.unmixed) > _MOST_UNMIXED * self.simulations:
            return (
                f"{len(self.unmixed):,} of the {self.simulations:,} fits have an effective size"
                f" under {LEAST_EFFECTIVE_SIZE}; run the chains for longer"
            )
        if self.simulations < FEWEST_SIMULATIONS:
            return f"a pass needs {FEWEST_SIMULATIONS} simulations"
        return None

    @property
    def verdict(self) -> Verdict:
        """A failure outranks an inconclusive verdict."""
        return "fail" if self.findings else "inconclusive" if self.shortfall else "pass"

    @property
    def passed(self) -> bool:
        """Whether the verdict is a pass."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        """So that `assert calibrate(…)` cannot succeed on a failure."""
        return self.passed

    @property
    def findings(self) -> list[str]:
        """The failures, the clearest first."""
        worst = sorted(self.quantities.values(), key=lambda each: each.p_value)
        return [*self.impossible, *(finding for each in worst for finding in each.findings)]

    @property
    def bias_bound(self) -> float:
        """About the largest steady bias of a quantity, in posterior sds, that could be missed."""
        return max((each.bias_bound for each in self.quantities.values()), default=math.inf)

    @property
    def ranks(self) -> dict[str, Integers]:
        """For each quantity, how many of 31 thinned draws lay below each true value."""
        return {name: np.array(each.ranks) for name, each in self.quantities.items()}

    def to_frame(self) -> "pd.DataFrame":
        """One row for each quantity."""
        import pandas as pd

        return (
            pd.DataFrame({n: each.summary() for n, each in self.quantities.items()})
            .T.drop(columns="name", errors="ignore")
            .infer_objects()
        )

    def to_dict(self) -> dict[str, Any]:
        """A document for JSON."""
        shown = ["verdict", "findings", "shortfall", "bias_bound", "simulations", "unmixed"]
        document: dict[str, Any] = finite(
            {"version": FORMAT_VERSION, "top_rank": TOP_RANK}
            | {name: getattr(self, name) for name in (*shown, "alpha", "seed", "notes")}
            | {
                "quantities": {
                    n: q.summary() | {"ranks": q.ranks} for n, q in self.quantities.items()
                }
            }
        )
        return document


class Simulations:
    """Data sets from a model, each with the true parameters and with seeds of its own."""

    def __init__(self, model: Model, count: int, seed: int, maps: Mapping[str, str]) -> None:
        # It loads every integrator, which grading draws against a distribution does not need.
        from bayesref.draws.prior_predictive import prior_draws, simulated_responses

        if not model.likelihood:
            raise InvalidError("the model has no [likelihood], so there are no data to simulate")
        self._model, self._count, self._seed, self._maps = model, count, seed, maps
        random = np.random.default_rng(seed)
        self._truths = prior_draws(model, count, random)
        self._responses = simulated_responses(model, self._truths, random)
        self._fit_seeds = random.integers(2**31 - 1, size=count).tolist()
        self._arrays = _as_arrays(model.data)
        self._is_whole = {
            name: bool(((x == np.rint(x)) & (abs(x) < 2**53)).all())
            for name, x in self._responses.items()
        }
        self._target, self._drawn = target_of({}, model), Coordinates(model).drawn
        self._notes: dict[str, None] = {}
        self._impossible: dict[int, str] = {}
        self._diverged = 0

    def _arguments(self, number: int) -> tuple[Data, int]:
        responses = {
            name: x[number].astype(int if self._is_whole[name] else float)
            for name, x in self._responses.items()
        }
        data = {name: column.copy() for name, column in self._arrays.items()} | responses
        return data, self._fit_seeds[number]

    def calibrate(
        self,
        fit: Fit,
        executor: Executor | None,
        alpha: float,
        progress: Callable[[int, int], None],
    ) -> CalibrationResult:
        """Only `fit` and its arguments go to the executor. The result does not depend on it."""
        found: dict[int, dict[str, int] | None] = {}
        for number, draws in self._fits(fit, executor):
            with at_key(f"simulation {number + 1}"):
                found[number] = self._ranks(number, draws)
            progress(len(found), self._count)
        ranks = defaultdict(list)
        for number in range(self._count):
            for name, rank in (found[number] or {}).items():
                ranks[name].append(rank)
        tested = uniformity(ranks, alpha)
        unmixed = [k + 1 for k in sorted(found) if not found[k] and k not in self._impossible]
        notes = sorted(self._notes)
        if self._diverged:
            notes.append(f"{self._diverged:,} of the fits had divergent transitions")
        return CalibrationResult(
            {name: _result(name, each, alpha) for name, each in tested.items()},
            self._count,
            tuple(unmixed),
            alpha,
            self._seed,
            tuple(notes),
            tuple(f"in simulation {k + 1}, {why}" for k, why in sorted(self._impossible.items())),
        )

    def _fits(self, fit: Fit, executor: Executor | None) -> Iterator[tuple[int, object]]:
        if executor is None:
            for number in range(self._count):
                with self._noting_errors_in(number):
                    draws = fit(*self._arguments(number))
                yield number, draws
            return
        numbers, pending = iter(range(self._count)), dict[Future[object], int]()
        try:
            while True:
                for _, number in zip(range(_MOST_PENDING - len(pending)), numbers, strict=False):
                    pending[executor.submit(fit, *self._arguments(number))] = number
                if not pending:
                    return
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    with self._noting_errors_in(number := pending.pop(future)):
                        draws = future.result()
                    yield number, draws
        finally:
            for future in pending:
                future.cancel()

    @contextmanager
    def _noting_errors_in(self, number: int) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"In fit(data, {self._fit_seeds[number]}), of simulation {number + 1}.")
            raise

    def _ranks(self, number: int, draws: object) -> dict[str, int] | None:
        chains, maps = as_chains(draws, self._drawn, self._maps.values()), dict(self._maps)
        if self._target.matching:
            _, renamed, notes = self._target.matching(chains, maps)
            maps = {name: renamed[name] for name in self._drawn if name in renamed} | maps
            self._notes |= dict.fromkeys(note for note in notes if "numbered" in note)
        columns = Columns(chains, maps, self._drawn)
        weighting, counts = columns.weighting(None, None), self._target.counts
        if not weighting and (possible := columns.possible_weighting()):
            raise InvalidError(
                f"the fit returned a column {quoted(possible.column)}. If it holds importance"
                " weights, return their logs as log_weight; if not, leave it out"
            )
        if chains.divergent is not None and chains.divergent.any():
            self._diverged += 1
        samples = {n: columns.sample(n, weighting, counts=n in counts) for n in self._drawn}
        if self._model.lines.ordered:
            samples, notes, _ = in_model_order(self._model, samples)
            if notes:
                self._notes[_SORTED] = None
        coordinates = Coordinates(self._with_data(number))
        values = {
            name: np.append(s.values, _as_rounded(self._truths[name][number], s))
            for name, s in samples.items()
        }
        points = coordinates.points(values)
        for name, why in coordinates.outside(samples, points[:-1]).items():
            self._impossible[number] = f"for {name}, {why}"
            return None
        table = {**_log_densities(coordinates, points), **coordinates.values(points), **values}
        rows, first = np.array(list(table.values())), samples[self._drawn[0]]
        rows = np.nan_to_num(rows, nan=-np.inf)  # Such as a density, at a draw rounded to a limit.
        random = np.random.default_rng([self._seed, number])
        truths, drawn, is_discrete = rows[:, -1], rows[:, :-1], set(self._drawn) <= set(counts)
        ranks = ranks_among(
            truths, drawn, first.lengths, random, first.weights, discrete=is_discrete
        )
        return None if ranks is None else dict(zip(table, ranks.tolist(), strict=True))

    def _with_data(self, number: int) -> Model:
        """Only the responses change. The other cells keep their exact text."""
        data, new = self._model.data, self._arguments(number)[0]
        cells = {
            name: list(map(repr, new[name].tolist()))
            if name in self._responses
            else data.texts(name)
            for name in self._arrays
        }
        return self._model.with_lines(data=Table.from_columns(cells))


def _as_arrays(table: Table) -> Data:
    """Each column as whole numbers, as doubles, or else as text."""
    found: Data = {}
    for name in dict.fromkeys(table.columns):
        try:
            values = table.floats(name, allow_missing=True)
            is_whole = all(text.lstrip("+-").isdigit() for text in table.texts(name))
            found[name] = values.astype(int) if is_whole and (abs(values) < 2**53).all() else values
        except InvalidError:
            found[name] = np.array(table.texts(name))
    return found


def _as_rounded(truth: float, sample: Sample) -> float:
    """The true value, or a draw that it may have been rounded to, so that the two tie.

    Otherwise draws that were rounded to a limit would all lie beyond it.
    """
    distances = np.nan_to_num(abs(sample.values - truth), nan=np.inf)
    nearest = distances.argmin()
    has_moved = sample.values.min() < sample.values.max()
    is_alike = has_moved and distances[nearest] <= sample.radius[nearest]
    return float(sample.values[nearest]) if is_alike else truth


def _log_densities(coordinates: Coordinates, points: Floats) -> dict[str, Floats]:
    """The log likelihood ties the parameters to the data, and the log prior to one another.

    Each is rounded to seven decimals, so that a constant is not ranked by its rounding errors.
    """
    joint, found = coordinates.joint, {}
    for name, is_observed in ((LOG_LIKELIHOOD, True), (LOG_PRIOR, False)):
        own = (f for f in joint.factors if bool(f.response) == is_observed and not f.is_jacobian)
        logs = Density(replace(joint, factors=tuple(own))).log(points)
        level = np.median(logs[np.isfinite(logs)]) if np.isfinite(logs).any() else 0.0
        with np.errstate(over="ignore"):
            found[name] = np.round(logs - level, 7)
    return found


def _result(name: str, examination: Examination, alpha: float) -> QuantityResult:
    """A bias of b posterior sds moves the mean rank by about b·√(3/2π) of a rank's sd."""
    failed, per_sd = examination.p_value <= alpha, math.sqrt(3 / math.tau)
    return QuantityResult(
        name,
        "fail" if failed else "pass",
        examination.p_value,
        -examination.centre.value / per_sd,
        examination.centre.bound(alpha) / per_sd,
        (f"the draws of {name} {fault(examination)}",) if failed else (),
        tuple(examination.sample.values.astype(int).tolist()),
        examination.frequencies.ecdf,
    )
