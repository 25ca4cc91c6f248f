"""Tobit samplers, over many drawn priors and data sets.

A few data sets are compared with their integrated posterior, which is the sharper test. All the
others go to simulation-based calibration, which needs no reference and so is cheap.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from bayesref.draws.calibration import TOP_RANK, least_uniform, rank_among
from bayesref.draws.marginal import Floats
from bayesref.draws.parameter import Sample
from bayesref.draws.sequential import Evidence, settle, weigh_jointly
from bayesref.draws.tabulation import COARSE
from bayesref.draws.tobit import FEW_DIGITS, tobit_reference
from bayesref.errors import UndecidedError
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.discrepancy import Drawn
from bayesref.grading.samplers.outcome import Ask, SamplerOutcome, Verdicts
from bayesref.grading.samplers.replies import BadReply, Sampler
from bayesref.posterior.tobit.model import PRIORS, VARIANCE, TobitModel

# For each prior. Fewer calibrated data sets would show nothing, whatever the sampler.
_INTEGRATED_CASES = 3
_FEWEST_CALIBRATED_CASES = 20
_CHAINS = 2
_INTEGRATED_SIZE = 2000
# A chain is asked for at each of these lengths in turn, until it has mixed.
_CALIBRATED_SIZES = (250, 1000, 4000, 16000, 64000)


class _Unmixed(Exception):
    """Even the longest chains gave too few effective draws to take a rank among."""


@dataclass(frozen=True)
class _Case:
    """Parameters drawn from a prior, and data drawn from them."""

    arguments: Arguments
    model: TobitModel
    beta: Floats
    sigma2: Floats

    def quantities(self, beta: Floats, sigma2: Floats) -> dict[str, Floats]:
        """What is ranked. The last two tie the parameters to the data, and to each other."""
        model = self.model
        distance = ((beta - model.beta0) ** 2).sum(axis=-1) / (sigma2 if model.scaled else 1)
        return {
            **dict(zip(model.coefficients, np.moveaxis(beta, -1, 0), strict=True)),
            VARIANCE: sigma2,
            "the log likelihood": model.regression.log_likelihood(beta, sigma2),
            "beta's distance from its prior mean": distance,
        }


def _simulated(rng: np.random.Generator, prior: str) -> _Case:
    """Few rows and a prior that matters, since that is where a wrong conditional shows."""
    rows, columns = int(rng.integers(6, 25)), int(rng.integers(2, 5))
    design = np.column_stack([np.ones(rows), rng.standard_normal((rows, columns - 1)).round(2)])
    precision, gamma0, typical = np.exp(rng.uniform(np.log([0.5, 5, 0.3]), np.log([5, 30, 4])))
    settings: Arguments = {
        "beta0": rng.normal(0, 0.5, columns).round(1).tolist(),
        "B0": round(float(precision), 1),
        "gamma0": round(float(gamma0), 0),
        "gamma1": round(float(gamma0 * typical), 1),
        "coefficient_prior": prior,
    }
    sigma2 = np.array(settings["gamma1"] / rng.chisquare(settings["gamma0"]))
    variance = (sigma2 if prior == "scaled" else 1) / settings["B0"]
    beta = rng.normal(settings["beta0"], np.sqrt(variance))
    response = np.maximum(rng.normal(design @ beta, np.sqrt(sigma2)), 0)
    arguments = {"y": response.tolist(), "X": design.tolist(), **settings}
    return _Case(arguments, _model_of(**arguments), beta, sigma2)


def _model_of(y: list[float], X: list[list[float]], beta0: Any, **settings: Any) -> TobitModel:
    names = [f"beta[{j + 1}]" for j in range(len(X[0]))]
    return TobitModel(y, X, beta0=np.squeeze(beta0), names=names, intercept=False, **settings)


def drawn_data_sets(seed: int) -> list[Arguments]:
    """A few for each prior."""
    rng = np.random.default_rng(seed % 2**64)
    return [_simulated(rng, prior).arguments for prior in PRIORS for _ in range(_INTEGRATED_CASES)]


def drawer(arguments: Arguments, sampler: Sampler) -> Callable[[], Drawn]:
    """A function that gives fresh draws, beside the integrated posterior."""
    model = _model_of(**arguments)
    marginals = tobit_reference(model, COARSE, FEW_DIGITS).marginals

    def drawn() -> Drawn:
        found = sampler.chains(arguments, model.names, _CHAINS, _INTEGRATED_SIZE)
        return {name: (chains, marginals[name]) for name, chains in found.items()}

    return drawn


def grade_tobit(
    ask: Ask, cases: int, seed: int, alpha: float, inputs: Sequence[Arguments] | None
) -> SamplerOutcome:
    """Grade a user's own cases, or else each supported coefficient prior on half of `cases`."""
    sampler, verdicts = Sampler(ask, seed), Verdicts()
    if inputs is not None:
        for arguments in inputs:
            with _recording(sampler, verdicts, "a case is unsupported"):
                _compare(arguments, sampler, alpha / len(inputs), verdicts)
        return verdicts.outcome()
    rng = np.random.default_rng(seed % 2**64)
    calibrated = max(cases // len(PRIORS) - _INTEGRATED_CASES, _FEWEST_CALIBRATED_CASES)
    share = alpha / len(PRIORS) / (_INTEGRATED_CASES + 1)
    for prior in PRIORS:
        with _recording(sampler, verdicts, f"the {prior} prior is unsupported, and was not graded"):
            simulated = (_simulated(rng, prior).arguments for _ in range(_INTEGRATED_CASES))
            if all(_compare(arguments, sampler, share, verdicts) for arguments in simulated):
                calibration = Calibration(sampler, rng, prior, calibrated)
                verdict, reason = settle(calibration.attempt, share)
                verdicts.record(verdict, calibration.witness, reason, calibrated)
    return verdicts.outcome()


@contextmanager
def _recording(sampler: Sampler, verdicts: Verdicts, if_unsupported: str) -> Iterator[None]:
    """Turn whatever ends a test early into a verdict."""
    answered = sampler.answered
    try:
        yield
    except NotImplementedError:
        if sampler.answered > answered:
            verdicts.record("inconclusive", sampler.request, "more draws were refused")
        else:
            verdicts.remarks.append(if_unsupported)
    except BadReply as error:
        verdicts.record("fail", sampler.request, str(error))
    except (_Unmixed, UndecidedError) as error:
        verdicts.record("inconclusive", sampler.request, str(error))


def _compare(arguments: Arguments, sampler: Sampler, alpha: float, verdicts: Verdicts) -> bool:
    """Whether the draws pass against the integrated posterior."""
    model = _model_of(**arguments)
    reference = cache(lambda: tobit_reference(model, COARSE, FEW_DIGITS))
    samples: dict[str, Sample] = {}

    def attempt(effort: int) -> Evidence:
        found = sampler.chains(arguments, model.names, _CHAINS, _INTEGRATED_SIZE * effort)
        samples.update((name, Sample.of_doubles(chains)) for name, chains in found.items())
        return weigh_jointly(samples, reference())

    verdict, reason = settle(attempt, alpha)
    if verdict == "fail":
        causes = (s for s, rival in reference().rivals() if weigh_jointly(samples, rival).clear)
        reason = f"{reason}. {next(causes, '')}".strip()
    verdicts.record(verdict, sampler.request, reason)
    return verdict == "pass"


class Calibration:
    """Simulation-based calibration under one prior. `witness` is the most telling request."""

    def __init__(self, sampler: Sampler, rng: np.random.Generator, prior: str, cases: int) -> None:
        self._sampler, self._rng, self._prior, self._cases = sampler, rng, prior, cases
        self.witness: Arguments = {}

    def attempt(self, effort: int) -> Evidence:
        ranks: dict[str, list[int]] = defaultdict(list)
        requests: dict[str, list[Arguments]] = defaultdict(list)
        for _ in range(self._cases * effort):
            for name, rank in self._ranks(_simulated(self._rng, self._prior)).items():
                ranks[name].append(rank)
                requests[name].append(self._sampler.request)
        name, evidence = least_uniform(ranks)
        self.witness = requests[name][np.abs(np.array(ranks[name]) - TOP_RANK / 2).argmax()]
        return evidence

    def _ranks(self, case: _Case) -> dict[str, int]:
        truths = case.quantities(case.beta, case.sigma2)
        for size in _CALIBRATED_SIZES:
            found = self._sampler.chains(case.arguments, case.model.names, _CHAINS, size)
            sigma2 = found.pop(VARIANCE)
            beta = np.stack(list(found.values()), axis=-1)
            if not (np.isfinite(beta).all() and np.all((sigma2 > 0) & (sigma2 < np.inf))):
                raise BadReply("some draws are not finite, or some of sigma2 are not positive")
            ranks = {
                name: rank_among(float(truths[name]), chains, self._rng)
                for name, chains in case.quantities(beta, sigma2).items()
            }
            if None not in ranks.values():
                return {name: rank for name, rank in ranks.items() if rank is not None}
        raise _Unmixed("the chains have not mixed")
