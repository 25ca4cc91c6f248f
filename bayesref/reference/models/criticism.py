"""What follows from a conjugate model's prior, likelihood and posterior."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

from bayesref.errors import InvalidError, UndefinedError
from bayesref.reference.distribution import Distribution
from bayesref.reference.methods.functions import ONE, ZERO, exp, is_finite, log
from bayesref.reference.methods.precision import INF, Number, perturbed, tolerance, work
from bayesref.reference.parameterisations import split

Parameters = dict[str, Number]
Rows = list[list[Number]]


def require_proper(*sizes: Number) -> None:
    if not all(0 < size < INF for size in sizes):
        raise UndefinedError(
            "the prior is improper, so it has no density, evidence, predictive or Bayes factor"
        )


def weighed(
    logs: Sequence[Number], weights: Sequence[Number] | None
) -> tuple[list[Number], Number]:
    """Models' posterior probabilities from their log evidences; and their log mean evidence."""
    weights = [ONE] * len(logs) if weights is None else weights
    if len(weights) != len(logs):
        raise InvalidError(f"weights must have {len(logs)} entries, one for each model")
    if not any(weights):
        raise InvalidError("at least one of the weights must be above 0")
    pairs = [*zip(logs, weights, strict=True)]
    if (top := max(each for each, weight in pairs if weight)) == -INF:
        raise UndefinedError("the data are impossible under every model, so none can be weighed")
    joint = [
        weight and weight * (ONE if each is top else exp(each - top)) for each, weight in pairs
    ]
    total = sum(joint)
    return [part and part / total for part in joint], top + log(total / sum(weights))


class Model(ABC):
    """A prior for θ, and data. Its arguments are those of the prior, followed by `data`."""

    free_parameters: ClassVar[int] = 1
    prior_names: ClassVar[tuple[str, ...]]
    data: tuple[Number, ...]
    size: Number
    """The n of BIC."""
    _row_names: Sequence[str] = ()

    @abstractmethod
    def prior_distribution(self) -> Distribution:
        """The prior of θ, if it is proper."""

    @abstractmethod
    def posterior_distribution(self) -> Distribution:
        """The posterior of θ, if it is proper."""

    @abstractmethod
    def log_likelihood(self, theta: Number) -> Number: ...

    @abstractmethod
    def log_evidence(self) -> Number: ...

    @abstractmethod
    def log_best_fit(self) -> Number:
        """The greatest log likelihood."""

    @abstractmethod
    def weights(self) -> tuple[Number, Number]:
        """Those of the prior's mean and of the data's estimate, in the posterior mean."""

    @abstractmethod
    def effective_parameters(self) -> Number: ...

    @abstractmethod
    def replicate(self) -> tuple[Distribution, Number]:
        """The posterior predictive of the statistic in a repeat of the study, and its value now."""

    @staticmethod
    @abstractmethod
    def is_prior(row: list[Number]) -> bool:
        """Whether these can be the prior's arguments."""

    def written_in(self, names: list[str]) -> None:
        """Take rival priors in the same parameterisation as the arguments of these names."""
        self._row_names = names[: len(self.prior_names)]

    def _rival(self, row: list[Number]) -> Self:
        if len(row) == len(self._row_names):
            usual, _ = split(self.prior_names, dict(zip(self._row_names, row, strict=True)))
            row = [usual[name] for name in self.prior_names]
        return self.under(row)

    def under(self, row: list[Number]) -> Self:
        """The same data under another prior."""
        if len(row) != len(self.prior_names) or not self.is_prior(row):
            names = ", ".join(self.prior_names)
            raise InvalidError(f"each prior is a row of valid {names}, with ; between the rows")
        work.spend(20)
        return type(self)(*row, *self.data)

    def posterior_pdf(self, theta: Number) -> Number:
        return self.posterior_distribution().pdf(theta)

    def posterior_mean(self) -> Number:
        return self.posterior_distribution().mean()

    def shrinkage(self) -> Parameters:
        self.posterior_distribution()
        prior, data = self.weights()
        return {"prior": prior / (prior + data), "data": data / (prior + data)}

    def likelihood(self, theta: Number) -> Number:
        return exp(self.log_likelihood(theta))

    def joint_density(self, theta: Number) -> Number:
        logs = self.log_likelihood(theta), self.prior_distribution().logpdf(theta)
        if INF in logs and -INF in logs:  # A pole meets a zero: the limit is the other factoring.
            logs = self.log_evidence(), self.posterior_distribution().logpdf(theta)
        return exp(sum(logs))

    def evidence(self) -> Number:
        return exp(self.log_evidence())

    def log_bayes_factor(self, null_value: Number) -> Number:
        """Whelan 4.6."""
        return -self.log_likelihood(null_value) + self.log_evidence()

    def bayes_factor(self, null_value: Number) -> Number:
        return exp(self.log_bayes_factor(null_value))

    def log_bayes_factor_within(self, null_value: Number, lower: Number, upper: Number) -> Number:
        """Between the limits, ∫ prior × likelihood is the evidence times the posterior's mass."""
        whole, prior = self.log_bayes_factor(null_value), self.prior_distribution()
        if not max(lower, prior.first) < min(upper, prior.last):
            raise InvalidError("lower must be below upper, with some values of θ between them")
        if not self.size or (lower <= prior.first and upper >= prior.last):
            return whole
        kept = log(
            self.posterior_distribution().between(lower, upper) / prior.between(lower, upper)
        )
        # Each run moves both masses the same way, which would hide their error in this ratio.
        return whole + perturbed(kept, tolerance())

    def bayes_factor_within(self, null_value: Number, lower: Number, upper: Number) -> Number:
        return exp(self.log_bayes_factor_within(null_value, lower, upper))

    def log_bayes_factor_between(self, **rival: Number) -> Number:
        prior, _ = split(self.prior_names, {name[:-1]: x for name, x in rival.items()})
        other = self.under([prior[name] for name in self.prior_names])
        return self.log_evidence() - other.log_evidence()

    def bayes_factor_between(self, **rival: Number) -> Number:
        return exp(self.log_bayes_factor_between(**rival))

    def occam_factor(self) -> Number:
        """Whelan, after 4.14."""
        return exp(self.log_evidence() - self.log_best_fit())

    def _log_evidence_of(self, rival: list[Number]) -> Number:
        is_point = len(rival) == 1 and is_finite(rival[0])
        return self.log_likelihood(rival[0]) if is_point else self._rival(rival).log_evidence()

    def bayes_factors(self, rivals: Rows) -> list[Number]:
        return [exp(self.log_evidence() - self._log_evidence_of(rival)) for rival in rivals]

    def model_probabilities(
        self, rivals: Rows, weights: list[Number] | None = None
    ) -> list[Number]:
        return weighed([self.log_evidence(), *map(self._log_evidence_of, rivals)], weights)[0]

    def posterior_sensitivity(self, rivals: Rows) -> dict[str, list[Number]]:
        posteriors = [model.posterior_distribution() for model in (self, *map(self._rival, rivals))]
        return {"mean": [p.mean() for p in posteriors], "sd": [p.sd() for p in posteriors]}

    def bayes_factor_sensitivity(self, rivals: Rows, null_value: Number) -> list[Number]:
        return [model.bayes_factor(null_value) for model in (self, *map(self._rival, rivals))]

    def bic(self) -> Number:
        if not self.size:
            raise UndefinedError("there are no data, so there is no BIC")
        return self.free_parameters * log(self.size) - 2 * self.log_best_fit()

    def log_fit_at_means(self) -> Number:
        return self.log_likelihood(self.posterior_mean())

    def dic(self) -> Number:
        return 2 * self.effective_parameters() - 2 * self.log_fit_at_means()

    def predictive_tails(self) -> Parameters:
        replicate, seen = self.replicate()
        upper = replicate.sf(seen - (ONE if replicate.discrete else ZERO))
        return {"lower": replicate.cdf(seen), "upper": upper}

    def _posterior_with_mean(self) -> Distribution:
        if not (posterior := self.posterior_distribution()).has_mean():
            raise _infinite_risk()
        return posterior

    def squared_loss_estimate(self) -> Parameters:
        """Whelan 2.31."""
        if (risk := self._posterior_with_mean().variance()) == INF:
            raise _infinite_risk()
        return {"estimate": self.posterior_mean(), "risk": risk}

    def absolute_loss_estimate(self) -> Parameters:
        """Whelan 2.33."""
        return self.linear_loss_estimate(ONE, ONE)

    def linear_loss_estimate(self, under_cost: Number, over_cost: Number) -> Parameters:
        posterior = self._posterior_with_mean()
        estimate = posterior.quantile(under_cost / (under_cost + over_cost))
        over, under = posterior.excesses(estimate)
        return {"estimate": estimate, "risk": over_cost * over + under_cost * under}


def _infinite_risk() -> UndefinedError:
    return UndefinedError("the posterior's tails give every estimate an infinite expected loss")
