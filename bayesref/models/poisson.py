from bayesref.declarations.arguments import (
    Count,
    Counts,
    Exposure,
    Prediction,
    PriorRate,
    PriorScale,
    PriorShape,
)
from bayesref.declarations.operations import (
    ErrorScale,
    Meaning,
    Returns,
    parameterisation,
    quantity,
)
from bayesref.distributions.base import Number
from bayesref.distributions.gamma import Gamma
from bayesref.distributions.negative_binomial import NegativeBinomial
from bayesref.distributions.poisson import Poisson
from bayesref.errors import InvalidError, UndefinedError
from bayesref.models.conjugate import Parameters, improper_prior
from bayesref.models.criticism import CriticisedModel, log_gap
from bayesref.numerics.exact import INF, ZERO, Exact, Extended, Infinity
from bayesref.numerics.products import Product
from bayesref.numerics.working import Real


def _count_under(belief: Gamma, exposure: Exact) -> NegativeBinomial:
    return NegativeBinomial(belief.shape, 1 / (1 + belief.scale * exposure))


class PoissonModel(CriticisedModel):
    """θ ~ gamma(shape, scale) and count ~ poisson(θ·exposure).

    With scale = inf, shape = 1 is the uniform prior and shape = 0 the log-uniform.
    """

    def __init__(
        self, shape: PriorShape, scale: PriorScale, count: Count, exposure: Exposure
    ) -> None:
        if count and not exposure:
            raise InvalidError("no events can be counted in an exposure of 0")
        self.shape = shape
        self.rate = ZERO if isinstance(scale, Infinity) else 1 / scale
        self.count = count
        self.exposure = exposure

    @staticmethod
    def summarise(observations: Counts) -> Parameters:
        return {"count": sum(observations), "exposure": Exact(len(observations))}

    def prior_distribution(self) -> Gamma:
        if not (self.shape and self.rate):
            raise improper_prior()
        return Gamma(self.shape, 1 / self.rate)

    def posterior_distribution(self) -> Gamma:
        shape, rate = self.shape + self.count, self.rate + self.exposure
        if not (shape and rate):
            lack = "scale = inf needs some exposure" if shape else "shape = 0 needs an event"
            raise UndefinedError(f"the posterior is improper: a prior with {lack}")
        return Gamma(shape, 1 / rate)

    def predictive_distribution(self, future_exposure: Exact) -> NegativeBinomial:
        return _count_under(self.posterior_distribution(), future_exposure)

    def sampling_density(self, theta: Exact) -> Product:
        return Poisson(theta * self.exposure).density(self.count)

    def marginal_density(self) -> Product:
        return _count_under(self.prior_distribution(), self.exposure).density(self.count)

    def greatest_likelihood(self) -> Product:
        return Poisson(Exact(self.count)).density(self.count)

    def data(self) -> tuple[int, Exact]:
        return self.count, self.exposure

    def sample_size(self) -> Exact:
        return self.exposure

    def replicate(self) -> tuple[NegativeBinomial, Exact]:
        return self.predictive_distribution(self.exposure), Exact(self.count)

    def effective_parameters(self) -> Real:
        shape = self.posterior_distribution().shape
        return 2 * self.count * log_gap(shape) if self.count else ZERO

    def information(self) -> tuple[Exact, Exact]:
        return self.rate, self.exposure

    def _require_possible(self, theta: Exact) -> None:
        if theta < 0:
            raise InvalidError("a value of θ is a rate, and must be 0 or more")

    def posterior(self) -> Parameters:
        posterior = self.posterior_distribution()
        return {"shape": posterior.shape, "scale": posterior.scale}

    @staticmethod
    @quantity(Returns.NAMED)
    def prior_predictive(shape: PriorShape, scale: PriorScale, exposure: Exposure) -> Parameters:
        """The parameters of the negative_binomial of the count, before any data."""
        model = PoissonModel(shape, scale, 0, ZERO)
        model.prior_distribution()
        return model.posterior_predictive(exposure)

    @quantity(Returns.NAMED)
    def posterior_predictive(self, future_exposure: Exposure) -> Parameters:
        """The parameters of the negative_binomial of the count in a future exposure."""
        predictive = self.predictive_distribution(future_exposure)
        return {"r": predictive.r, "p": predictive.success.p}

    @quantity()
    def posterior_predictive_pdf(self, future_exposure: Exposure, x: Prediction) -> Number:
        """The probability of x events in a future exposure."""
        return self.predictive_distribution(future_exposure).pdf(x)

    @quantity(meaning=Meaning.BAYES_FACTOR)
    def bayes_factor_between(self, shape2: PriorShape, scale2: PriorScale) -> Number:
        """The model's evidence over that of the prior gamma(shape2, scale2)."""
        return self._against(shape2, scale2).value()

    @quantity(error=ErrorScale.LOGARITHMIC, log_of="bayes_factor_between")
    def log_bayes_factor_between(self, shape2: PriorShape, scale2: PriorScale) -> Number:
        """The natural log of bayes_factor_between."""
        return self._against(shape2, scale2).log()


def _scale_of(rate: Exact) -> Extended:
    return 1 / rate if rate else INF


@parameterisation
class PoissonModelByRate(PoissonModel):
    """The prior's scale is 1/rate. Rivals are given by their rates too; results hold a scale."""

    def __init__(
        self, shape: PriorShape, rate: PriorRate, count: Count, exposure: Exposure
    ) -> None:
        super().__init__(shape, _scale_of(rate), count, exposure)

    @staticmethod
    @quantity(Returns.NAMED)
    def prior_predictive(shape: PriorShape, rate: PriorRate, exposure: Exposure) -> Parameters:  # type: ignore[override]
        """The parameters of the negative_binomial of the count, before any data."""
        return PoissonModel.prior_predictive(shape, _scale_of(rate), exposure)

    @quantity(meaning=Meaning.BAYES_FACTOR)
    def bayes_factor_between(self, shape2: PriorShape, rate2: PriorRate) -> Number:  # type: ignore[override]
        """The model's evidence over that of the gamma prior with shape2 and rate2."""
        return self._against(shape2, rate2).value()

    @quantity(error=ErrorScale.LOGARITHMIC, log_of="bayes_factor_between")
    def log_bayes_factor_between(self, shape2: PriorShape, rate2: PriorRate) -> Number:  # type: ignore[override]
        """The natural log of bayes_factor_between."""
        return self._against(shape2, rate2).log()
