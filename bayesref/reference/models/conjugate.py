"""The conjugate models of Whelan §2.1 and §3.1, and of Gill's examples."""

from bayesref.errors import InvalidError, UndefinedError
from bayesref.reference.families.beta import Beta
from bayesref.reference.families.counts import BetaBinomial, Binomial, NegativeBinomial, Poisson
from bayesref.reference.families.gamma import Gamma, InverseGamma
from bayesref.reference.families.normal import Normal, log_normal_density
from bayesref.reference.families.student_t import StudentT
from bayesref.reference.methods.functions import (
    ONE,
    ZERO,
    digamma,
    dot,
    exp,
    is_finite,
    log,
    log_two_pi,
    sqrt,
)
from bayesref.reference.methods.precision import INF, Number, minus
from bayesref.reference.models.criticism import Model, Parameters, require_proper
from bayesref.reference.subjects import subject


def _require_posterior(size: Number, lack: str) -> None:
    if not size:
        raise UndefinedError(f"the posterior is improper: a prior with {lack}")


def _inverse(x: Number) -> Number:
    return 1 / x if is_finite(x) else ZERO


@subject("binomial_model")
class BinomialModel(Model):
    """θ ~ beta(a, b) and successes ~ binomial(trials, θ) (Whelan 3.5 and 3.6)."""

    prior_names = ("a", "b")

    def __init__(self, a: Number, b: Number, successes: Number, trials: Number) -> None:
        if successes > trials:
            raise InvalidError("there cannot be more successes than trials")
        self.a, self.b, self.successes, self.size = a, b, successes, trials
        self.data = successes, trials

    @staticmethod
    def is_prior(row: list[Number]) -> bool:
        return all(0 <= shape < INF for shape in row)

    def prior_distribution(self) -> Beta:
        require_proper(self.a, self.b)
        return Beta(self.a, self.b)

    def posterior(self) -> Parameters:
        a, b = self.a + self.successes, self.b + (self.size - self.successes)
        _require_posterior(a, "a = 0 needs a success")
        _require_posterior(b, "b = 0 needs a failure")
        return {"a": a, "b": b}

    def posterior_distribution(self) -> Beta:
        return Beta(**self.posterior())

    def log_likelihood(self, theta: Number) -> Number:
        if not 0 <= theta <= 1:
            raise InvalidError("a value of θ is a chance, and must be between 0 and 1")
        return Binomial(self.size, theta).logpdf(self.successes)

    def log_evidence(self) -> Number:
        self.prior_distribution()
        return BetaBinomial(self.size, self.a, self.b).logpdf(self.successes)

    def log_best_fit(self) -> Number:
        return self.log_likelihood(self.size and self.successes / self.size)

    def weights(self) -> tuple[Number, Number]:
        return self.a + self.b, self.size

    def effective_parameters(self) -> Number:
        """From E log θ = ψ(a) − ψ(a + b), and its twin for 1 − θ."""
        a, b = self.posterior().values()
        gaps = [log(x / (a + b)) - digamma(x) + digamma(a + b) for x in (a, b)]
        return self.size and 2 * dot([self.successes, self.size - self.successes], gaps)

    def replicate(self) -> tuple[BetaBinomial, Number]:
        return BetaBinomial(self.size, **self.posterior()), self.successes

    @staticmethod
    def prior_predictive(a: Number, b: Number, trials: Number) -> Parameters:
        require_proper(a, b)
        return {"n": int(trials), "a": a, "b": b}

    def posterior_predictive(self, future_trials: Number) -> Parameters:
        return self.prior_predictive(**self.posterior(), trials=future_trials)

    def posterior_predictive_pdf(self, future_trials: Number, x: Number) -> Number:
        return BetaBinomial(future_trials, **self.posterior()).pdf(x)

    @staticmethod
    def rule_of_succession(successes: Number, trials: Number) -> Number:
        """Whelan 3.7."""
        return BinomialModel(ONE, ONE, successes, trials).posterior_mean()


@subject("poisson_model")
class PoissonModel(Model):
    """θ ~ gamma(shape, scale) and count ~ poisson(θ·exposure) (Whelan 2.24 to 2.28)."""

    prior_names = ("shape", "scale")

    def __init__(self, shape: Number, scale: Number, count: Number, exposure: Number) -> None:
        self.shape, self.scale, self.count, self.size = shape, scale, count, exposure
        self.data = count, exposure

    @staticmethod
    def is_prior(row: list[Number]) -> bool:
        return bool(0 <= row[0] < INF and row[1] > 0)

    def prior_distribution(self) -> Gamma:
        require_proper(self.shape, self.scale)
        return Gamma(self.shape, self.scale)

    def weights(self) -> tuple[Number, Number]:
        return _inverse(self.scale), self.size

    def posterior(self) -> Parameters:
        _require_posterior(shape := self.shape + self.count, "shape = 0 needs an event")
        _require_posterior(rate := sum(self.weights()), "scale = inf needs some exposure")
        return {"shape": shape, "scale": 1 / rate}

    def posterior_distribution(self) -> Gamma:
        return Gamma(**self.posterior())

    def log_likelihood(self, theta: Number) -> Number:
        if theta < 0:
            raise InvalidError("a value of θ is a rate, and must be 0 or more")
        return Poisson(theta * self.size).logpdf(self.count)

    def log_evidence(self) -> Number:
        predictive = self.prior_predictive(self.shape, self.scale, self.size)
        return NegativeBinomial(**predictive).logpdf(self.count)

    def log_best_fit(self) -> Number:
        return self.log_likelihood(self.size and self.count / self.size)

    def effective_parameters(self) -> Number:
        posterior = self.posterior_distribution()
        return self.count and 2 * self.count * minus(log(posterior.mean()), posterior.mean_log())

    def replicate(self) -> tuple[NegativeBinomial, Number]:
        return NegativeBinomial(**self.posterior_predictive(self.size)), self.count

    @staticmethod
    def prior_predictive(shape: Number, scale: Number, exposure: Number) -> Parameters:
        require_proper(shape, scale)
        return {"r": shape, "p": 1 / (1 + scale * exposure)}

    def posterior_predictive(self, future_exposure: Number) -> Parameters:
        return self.prior_predictive(**self.posterior(), exposure=future_exposure)

    def posterior_predictive_pdf(self, future_exposure: Number, x: Number) -> Number:
        return NegativeBinomial(**self.posterior_predictive(future_exposure)).pdf(x)


@subject("bounded_poisson_model")
class BoundedPoissonModel:
    """θ is uniform up to theta_max (Whelan 3.1). In θ, the likelihood is a gamma density."""

    def __init__(self, theta_max: Number, count: Number, exposure: Number) -> None:
        self.top, self.exposure = theta_max, exposure
        self.unbounded = Gamma(count + 1, 1 / exposure)
        self.kept = self.unbounded.cdf(theta_max)

    def evidence(self) -> Number:
        return self.kept / (self.exposure * self.top)

    def posterior_pdf(self, theta: Number) -> Number:
        density = self.unbounded.pdf(theta) if theta <= self.top else ZERO
        return density and density / self.kept

    def posterior_mean(self) -> Number:
        return self.unbounded.mean() * self.unbounded.size_biased().cdf(self.top) / self.kept


@subject("normal_model")
class NormalModel(Model):
    """θ is normal, and the sample mean ~ normal(θ, sd/√n) (Whelan 2.12 to 2.19, and §4.1)."""

    prior_names = ("prior_mean", "prior_sd")

    def __init__(
        self, prior_mean: Number, prior_sd: Number, sample_mean: Number, n: Number, sd: Number
    ) -> None:
        self.prior_mean, self.prior_sd, self.sample_mean = prior_mean, prior_sd, sample_mean
        self.size, self.sd, self.noise = n, sd, sd**2 / n
        self.data = sample_mean, n, sd

    @staticmethod
    def is_prior(row: list[Number]) -> bool:
        return is_finite(row[0]) and row[1] > 0

    def broad_likelihood_limit(self) -> Parameters:
        """Whelan 2.22."""
        require_proper(self.prior_sd)
        return {"mean": self.prior_mean, "sd": self.prior_sd}

    def broad_prior_limit(self) -> Parameters:
        """Whelan 2.21."""
        return {"mean": self.sample_mean, "sd": sqrt(self.noise)}

    def prior_distribution(self) -> Normal:
        return Normal(**self.broad_likelihood_limit())

    def weights(self) -> tuple[Number, Number]:
        return _inverse(self.prior_sd) ** 2, 1 / self.noise

    def _posterior_with(self, noise: Number) -> Parameters:
        precision = sum(self.weights())
        mean = dot(self.weights(), [self.prior_mean, self.sample_mean]) / precision
        return {"mean": mean, "sd": sqrt(1 / precision + noise)}

    def posterior(self) -> Parameters:
        return self._posterior_with(0)

    def posterior_distribution(self) -> Normal:
        return Normal(**self.posterior())

    def squared_loss_estimate(self) -> Parameters:
        return {"estimate": self.posterior_mean(), "risk": 1 / sum(self.weights())}

    def log_likelihood(self, theta: Number) -> Number:
        return log_normal_density(self.sample_mean, theta, self.noise)

    def log_evidence(self) -> Number:
        """Whelan 4.12."""
        variance = self.prior_distribution().variance() + self.noise
        return log_normal_density(self.sample_mean, self.prior_mean, variance)

    def log_best_fit(self) -> Number:
        return self.log_likelihood(self.sample_mean)

    def broad_prior_bayes_factor(self, null_value: Number) -> Number:
        """The prior is as good as level where the likelihood is (Whelan 4.14)."""
        return exp(
            self.prior_distribution().logpdf(self.prior_mean) - self.log_likelihood(null_value)
        )

    def effective_parameters(self) -> Number:
        return 1 / (sum(self.weights()) * self.noise)

    def replicate(self) -> tuple[Normal, Number]:
        return Normal(**self.posterior_predictive(self.size)), self.sample_mean

    @staticmethod
    def prior_predictive(prior_mean: Number, prior_sd: Number, n: Number, sd: Number) -> Parameters:
        require_proper(prior_sd)
        return {"mean": prior_mean, "sd": sqrt(prior_sd**2 + sd**2 / n)}

    def posterior_predictive(self, future_n: Number) -> Parameters:
        return self._posterior_with(self.sd**2 / future_n)

    def posterior_predictive_pdf(self, future_n: Number, x: Number) -> Number:
        return Normal(**self.posterior_predictive(future_n)).pdf(x)


def _marginal(
    mean: Number, n: Number, shape: Number, scale: Number, noise: Number = 0
) -> Parameters:
    """The Student's t of normal(mean, variance σ²(1/n + noise)), over σ² ~ inverse_gamma."""
    return {"df": 2 * shape, "loc": mean, "scale": sqrt(scale / shape * (1 / n + noise))}


@subject("normal_inverse_gamma_model")
class NormalInverseGammaModel(Model):
    """σ² is inverse gamma, θ ~ normal(prior_mean, σ/√prior_n), and each datum ~ normal(θ, σ)."""

    free_parameters = 2
    prior_names = ("prior_mean", "prior_n", "shape", "scale")

    def __init__(
        self,
        prior_mean: Number,
        prior_n: Number,
        shape: Number,
        scale: Number,
        sample_mean: Number,
        n: Number,
        sample_variance: Number,
    ) -> None:
        self.prior = {"mean": prior_mean, "n": prior_n, "shape": shape, "scale": scale}
        self.sample_mean, self.size, self.within = sample_mean, n, (n - 1) * sample_variance
        self.data = sample_mean, n, sample_variance

    @staticmethod
    def is_prior(row: list[Number]) -> bool:
        return all(map(is_finite, row)) and min(row[1:]) >= 0

    def _squares(self, theta: Number) -> Number:
        """Σ(y − θ)²."""
        return self.within + self.size * (self.sample_mean - theta) ** 2

    def _log_fit(self, theta: Number, variance: Number) -> Number:
        return -(self.size * log_two_pi(variance) + self._squares(theta) / variance) / 2

    def prior_distribution(self) -> StudentT:
        require_proper(self.prior["n"], self.prior["shape"], self.prior["scale"])
        return StudentT(**_marginal(**self.prior))

    def weights(self) -> tuple[Number, Number]:
        return self.prior["n"], self.size

    def posterior(self) -> Parameters:
        mean, n, shape, scale = self.prior.values()
        later = dot(self.weights(), [mean, self.sample_mean]) / (n + self.size)
        scale += (self._squares(later) + n * (later - mean) ** 2) / 2
        _require_posterior(scale, "scale = 0 needs a spread")
        return {"mean": later, "n": n + self.size, "shape": shape + self.size / 2, "scale": scale}

    def posterior_marginal(self) -> Parameters:
        return _marginal(**self.posterior())

    def posterior_distribution(self) -> StudentT:
        return StudentT(**self.posterior_marginal())

    def log_evidence(self) -> Number:
        """Prior × likelihood over the posterior, which is the same at every point."""
        self.prior_distribution()
        later = self.posterior()
        theta, variance = later["mean"], later["scale"] / later["shape"]

        def belief(mean: Number, n: Number, shape: Number, scale: Number) -> Number:
            of_theta = log_normal_density(theta, mean, variance / n)
            return of_theta + InverseGamma(shape, scale).logpdf(variance)

        return belief(**self.prior) + self._log_fit(theta, variance) - belief(**later)

    def log_likelihood(self, theta: Number) -> Number:
        """With σ² integrated out, by Bayes's theorem for θ."""
        return (
            self.log_evidence()
            + self.posterior_distribution().logpdf(theta)
            - self.prior_distribution().logpdf(theta)
        )

    def log_best_fit(self) -> Number:
        if not self.within:
            raise UndefinedError("the observations are all equal, so the likelihood has no maximum")
        return self._log_fit(self.sample_mean, self.within / self.size)

    def log_fit_at_means(self) -> Number:
        mean, _, shape, scale = self.posterior().values()
        if (variance := InverseGamma(shape, scale).mean()) == INF:
            raise UndefinedError("the posterior mean of σ² is infinite, so there is no DIC")
        return self._log_fit(mean, variance)

    def effective_parameters(self) -> Number:
        mean, n, shape, scale = self.posterior().values()
        of_variance = log_two_pi(scale) - digamma(shape)
        deviance = self.size * (of_variance + 1 / n) + self._squares(mean) * shape / scale
        return minus(deviance, -2 * self.log_fit_at_means())

    def replicate(self) -> tuple[StudentT, Number]:
        return StudentT(**self.posterior_predictive(self.size)), self.sample_mean

    def posterior_predictive(self, future_n: Number) -> Parameters:
        return _marginal(**self.posterior(), noise=1 / future_n)

    def posterior_predictive_pdf(self, future_n: Number, x: Number) -> Number:
        return StudentT(**self.posterior_predictive(future_n)).pdf(x)
