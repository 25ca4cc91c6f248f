"""Samplers whose distribution is known exactly: generators, and conjugate models' posteriors."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from bayesref import catalogue
from bayesref.cases.draw import is_generator
from bayesref.declarations.kinds import Role
from bayesref.distributions.base import Distribution
from bayesref.distributions.multivariate.base import Multivariate
from bayesref.draws.comparisons import Settings
from bayesref.draws.marginal import Floats, Marginal
from bayesref.draws.mistakes import distribution_of, misreadings
from bayesref.draws.parameter import Sample
from bayesref.draws.sequential import DOUBT, Evidence, settle, weigh
from bayesref.draws.tabulation import COARSE, tabulate
from bayesref.errors import UndecidedError, UndefinedError
from bayesref.grading.implementation import Arguments
from bayesref.grading.samplers.discrepancy import Drawn
from bayesref.grading.samplers.multivariate import MultivariateCase
from bayesref.grading.samplers.outcome import Ask, SamplerOutcome, Verdicts
from bayesref.grading.samplers.replies import (
    SIZE,
    BadReply,
    PartialReply,
    Sampler,
    rounding_remark,
    table_for,
)
from bayesref.models.normal_inverse_gamma import NormalInverseGammaModel
from bayesref.numerics.exact import ONE
from bayesref.numerics.floats import FLOAT64, FloatFormat

CHAINS = 4

_OFFSETS = (Role.LOCATION, Role.SAMPLE_MEAN, Role.LOWER_END, Role.UPPER_END)


def grade_exact(
    subject: str, ask: Ask, cases: Sequence[Arguments], seed: int, alpha: float, format: FloatFormat
) -> SamplerOutcome:
    """Test each case sequentially, at its share of `alpha`."""
    sampler, verdicts = Sampler(ask, seed, format), Verdicts()
    for arguments in cases:
        try:
            case = exact_case(subject, arguments, sampler)
        except UndefinedError as error:
            verdicts.refusals.append(str(error))
            continue
        try:
            verdict, reason = settle(case.attempt, alpha / len(cases))
            if verdict == "fail":
                reason += f".{case.likely_cause()}"
        except NotImplementedError:
            if case.draws.size:
                verdicts.record("inconclusive", sampler.request, "more draws were refused")
        except UndecidedError as error:
            verdicts.record("inconclusive", arguments, f"the reference is undecided: {error}")
        except PartialReply as error:
            verdicts.record("inconclusive", sampler.request, str(error))
        except BadReply as error:
            verdicts.record("fail", sampler.request, str(error))
        else:
            verdicts.record(verdict, sampler.request, reason)
        if verdicts.settled:
            break
    return verdicts.outcome()


def exact_case(subject: str, arguments: Arguments, sampler: Sampler) -> "_Case | MultivariateCase":
    formulas = catalogue.subject(subject).formulas
    if issubclass(formulas, Multivariate):
        return MultivariateCase(catalogue.subject(subject), arguments, sampler)
    kind = _TwoParameters if issubclass(formulas, NormalInverseGammaModel) else _Case
    return kind(subject, arguments, sampler)


class _Case:
    """One set of arguments, and the draws last given for it."""

    def __init__(self, subject: str, arguments: Arguments, sampler: Sampler) -> None:
        self._subject, self._arguments, self._sampler = subject, arguments, sampler
        self._distribution = distribution_of(subject, arguments)
        declared = catalogue.subject(subject)
        self._settings = Settings(
            alpha=DOUBT, independent=is_generator(declared.quantity("sample"))
        )
        offsets = [arguments[a.name] for a in declared.arguments if a.kind.role in _OFFSETS]
        self._offset = max(map(abs, [*map(float, offsets), self._distribution.period or 0.0]))
        self.draws: Floats = np.empty((1, 0))

    @cached_property
    def _marginal(self) -> Marginal:
        return self._table(self._distribution)

    def _draw(self, effort: int) -> None:
        size = SIZE * effort
        if self._settings.independent:
            self.draws = self._sampler.draws(self._arguments, size)[np.newaxis]
        else:
            found = self._sampler.chains(self._arguments, ["theta"], CHAINS, size // CHAINS)
            self.draws = found["theta"]

    def drawn(self) -> Drawn:
        """Fresh draws, beside the distribution that they should have."""
        self._draw(1)
        turned = self._sample().on_its_turn(self._marginal).values
        return {"": (turned.reshape(self.draws.shape), self._marginal)}

    def attempt(self, effort: int) -> Evidence:
        self._draw(effort)
        return self._against(self._marginal)

    def likely_cause(self) -> str:
        """A sentence, after a space, if the last draws show a well-known mistake."""
        for sentence, rival in misreadings(self._subject, self._arguments):
            with suppress(UndecidedError):
                if self._against(self._table(rival)).clear:
                    return f" {sentence}"
        is_exact = self._marginal.discrete or self._sampler.format != FLOAT64
        return "" if is_exact else rounding_remark(self.draws.ravel())

    def _table(self, distribution: Distribution) -> Marginal:
        return table_for(distribution, self._sampler.format)

    def _sample(self) -> Sample:
        counts, format = self._distribution.discrete, self._sampler.format
        return Sample.of_doubles(self.draws, counts=counts, offset=self._offset, format=format)

    def _against(self, marginal: Marginal) -> Evidence:
        return weigh(self._sample().on_its_turn(marginal), marginal, self._settings)


class _TwoParameters(_Case):
    """An unknown mean and variance: each marginal, and θ given σ², which ties the two."""

    def __init__(self, subject: str, arguments: Arguments, sampler: Sampler) -> None:
        super().__init__(subject, arguments, sampler)
        self._settings = replace(self._settings, parameters=3)
        self._posterior = catalogue.subject(subject).build(arguments).posterior()
        self._variances, self._blamed = self.draws, ""

    @cached_property
    def _of_variance(self) -> Marginal:
        parameters = {key: self._posterior[key] for key in ("shape", "scale")}
        return self._table(distribution_of("inverse_gamma", parameters))

    def _draw(self, effort: int) -> None:
        size = SIZE * effort // CHAINS
        found = self._sampler.chains(self._arguments, ["theta", "sigma2"], CHAINS, size)
        self.draws, self._variances = found.values()

    def drawn(self) -> Drawn:
        self._draw(1)
        scores = self._scores().values.reshape(self.draws.shape)
        return {
            "theta": (self.draws, self._marginal),
            "sigma2": (self._variances, self._of_variance),
            "theta given sigma2": (scores, _standard_normal()),
        }

    def attempt(self, effort: int) -> Evidence:
        self._draw(effort)
        evidence = {
            "sigma2": self._as_variances(self._variances),
            "theta": self._against(self._marginal),
            "theta in sds given sigma2": weigh(self._scores(), _standard_normal(), self._settings),
        }
        self._blamed, worst = min(evidence.items(), key=lambda entry: entry[1].p_value)
        lacking = (f"{name}: {each.shortfall}" for name, each in evidence.items() if each.shortfall)
        return Evidence(worst.p_value, f"{self._blamed}: {worst.finding}", next(lacking, ""))

    def _as_variances(self, draws: Floats) -> Evidence:
        return weigh(
            Sample.of_doubles(draws, format=self._sampler.format), self._of_variance, self._settings
        )

    def _scores(self) -> Sample:
        theta = self._sample()
        mean, n = (float(self._posterior[key]) for key in ("mean", "n"))
        with np.errstate(all="ignore"):
            sds = np.sqrt(self._variances.ravel() / n)
            return Sample((theta.values - mean) / sds, 2 * theta.radius / sds, theta.lengths)

    def likely_cause(self) -> str:
        if self._blamed == "theta":
            return super().likely_cause()
        if self._blamed != "sigma2":
            return " Each theta must be drawn given the sigma2 in its place."
        for what, power in (("sd", 2.0), ("precision", -1.0)):
            with np.errstate(all="ignore"):
                if self._as_variances(self._variances**power).clear:
                    return f" The draws of sigma2 match the {what}."
        return ""


@cache
def _standard_normal() -> Marginal:
    return tabulate("", [(ONE, distribution_of("normal", {"mean": 0, "sd": 1}))], COARSE)
