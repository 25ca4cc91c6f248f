"""The conjugate models. Each evidence is prior × likelihood over the posterior, at one point."""

from math import inf

from tests.independent.families import (
    Beta,
    BetaBinomial,
    Binomial,
    Gamma,
    InverseGamma,
    NegativeBinomial,
    Normal,
    Poisson,
    StudentT,
)
from tests.independent.numbers import digamma, dot, exp, log, real, require, sqrt, two_pi


def _ratio(log_top, log_bottom):
    require(not log_top == log_bottom == -inf)
    return log_top - log_bottom


class Model:
    """Each public method is the operation of that name, or a step to one."""

    parameters = 1

    def posterior_pdf(self, theta):
        return self.after().pdf(theta)

    def posterior_mean(self):
        return self.after().mean()

    def likelihood(self, theta):
        return exp(self.log_likelihood(theta))

    def joint_density(self, theta):
        log_joint = self.before().logpdf(theta) + self.log_likelihood(theta)
        if log_joint != log_joint:  # NaN, from a pole times a zero: the limit from inside
            return self.evidence() * self.posterior_pdf(theta)
        return exp(log_joint)

    def log_evidence(self):
        prior, theta = self.before(), self.posterior_mean()
        return prior.logpdf(theta) + self.log_likelihood(theta) - self.after().logpdf(theta)

    def evidence(self):
        return exp(self.log_evidence())

    def log_bayes_factor(self, null_value):
        return _ratio(self.log_evidence(), self.log_likelihood(null_value))

    def bayes_factor(self, null_value):
        return exp(self.log_bayes_factor(null_value))

    def occam_factor(self):
        return exp(self.log_evidence() - self.log_best_fit())

    def log_best_fit(self):
        return self.log_likelihood(self.estimate)

    def bic(self):
        require(self.weights[1])
        return self.parameters * log(self.size) - 2 * self.log_best_fit()

    def log_fit_at_means(self):
        return self.log_likelihood(self.posterior_mean())

    def dic(self):
        return 2 * self.effective_parameters() - 2 * self.log_fit_at_means()

    def predictive_tails(self):
        replicate, seen = self.replicate()
        upper = replicate.tails(seen - 1 if replicate.discrete else seen)[1]
        return {"lower": replicate.tails(seen)[0], "upper": upper}

    def log_bayes_factor_between(self, **rival):
        prior = {name.removesuffix("2"): value for name, value in rival.items()}
        return self.log_evidence() - type(self)(**prior, **self.data).log_evidence()

    def bayes_factor_between(self, **rival):
        return exp(self.log_bayes_factor_between(**rival))

    def shrinkage(self):
        self.after()
        prior, data = self.weights
        return {"prior": prior / (prior + data), "data": data / (prior + data)}


class BinomialModel(Model):
    def __init__(self, a=1, b=1, successes=0, trials=0, observations=None):
        if observations is not None:
            successes, trials = sum(observations), real(len(observations))
        self.a, self.b, self.k, self.n = map(real, (a, b, successes, trials))
        self.size = self.n
        self.data = {"successes": successes, "trials": trials}
        self.estimate, self.weights = self.n and self.k / self.n, (a + b, self.n)

    def before(self):
        require(self.a and self.b)
        return Beta(self.a, self.b)

    def after(self):
        return Beta(**self.posterior())

    def posterior(self):
        a, b = self.a + self.k, self.b + (self.n - self.k)
        require(a and b)
        return {"a": a, "b": b}

    def log_likelihood(self, theta):
        return Binomial(self.n, theta).logpdf(self.k)

    def prior_predictive(self):
        self.before()
        return {"n": self.n, "a": self.a, "b": self.b}

    def posterior_predictive(self, future_trials):
        return {"n": future_trials, **self.posterior()}

    def posterior_predictive_pdf(self, future_trials, x):
        prior = self.posterior()
        possible = 0 <= x <= future_trials
        return (
            BinomialModel(**prior, successes=x, trials=future_trials).evidence() if possible else 0
        )

    def effective_parameters(self):
        a, b = self.posterior().values()
        gaps = [log(x / (a + b)) - digamma(x) + digamma(a + b) for x in (a, b)]
        return 2 * dot([self.k, self.n - self.k], gaps)

    def replicate(self):
        return BetaBinomial(**self.posterior_predictive(self.n)), self.k

    def rule_of_succession(self):
        return self.posterior_predictive_pdf(real(1), real(1))


class PoissonModel(Model):
    def __init__(self, shape, scale, count=0, exposure=0, observations=None):
        if observations is not None:
            count, exposure = sum(observations), real(len(observations))
        self.shape, self.scale, self.count, self.exposure = shape, scale, real(count), exposure
        self.size = exposure
        self.data = {"count": count, "exposure": exposure}
        self.estimate, self.weights = exposure and count / exposure, (1 / scale, exposure)

    def before(self):
        require(self.shape and self.scale < inf)
        return Gamma(self.shape, self.scale)

    def after(self):
        return Gamma(**self.posterior())

    def posterior(self):
        require(self.shape + self.count and sum(self.weights))
        return {"shape": self.shape + self.count, "scale": 1 / sum(self.weights)}

    def log_likelihood(self, theta):
        return Poisson(theta * self.exposure).logpdf(self.count)

    def prior_predictive(self):
        self.before()
        return {"r": self.shape, "p": 1 / self.scale / sum(self.weights)}

    def posterior_predictive(self, future_exposure):
        return PoissonModel(**self.posterior(), exposure=future_exposure).prior_predictive()

    def posterior_predictive_pdf(self, future_exposure, x):
        prior = self.posterior()
        return PoissonModel(**prior, count=x, exposure=future_exposure).evidence() if x < inf else 0

    def effective_parameters(self):
        shape = self.posterior()["shape"]
        return 2 * self.count * (log(shape) - digamma(shape))

    def replicate(self):
        return NegativeBinomial(**self.posterior_predictive(self.exposure)), self.count


class NormalModel(Model):
    def __init__(self, prior_mean, prior_sd, sd, sample_mean=0, n=1, observations=None):
        if observations is not None:
            sample_mean, n = sum(observations) / len(observations), len(observations)
        self.mean, self.spread, self.sd, self.noise = prior_mean, prior_sd, sd, sd / sqrt(n)
        self.size = n
        self.data = {"sample_mean": sample_mean, "n": n, "sd": sd}
        self.estimate, self.weights = sample_mean, (prior_sd**-2, self.noise**-2)

    def before(self):
        require(self.spread < inf)
        return Normal(self.mean, self.spread)

    def after(self):
        return Normal(**self.posterior())

    def posterior(self):
        mean = dot(self.weights, [self.mean, self.estimate]) / sum(self.weights)
        return {"mean": mean, "sd": sum(self.weights) ** -0.5}

    def log_likelihood(self, theta):
        return Normal(theta, self.noise).logpdf(self.estimate)

    def log_evidence(self):
        # The posterior can be too narrow for its mean to be located at this precision.
        return Normal(**self.prior_predictive()).logpdf(self.estimate)

    def prior_predictive(self):
        self.before()
        return {"mean": self.mean, "sd": sqrt(self.spread**2 + self.noise**2)}

    def posterior_predictive(self, future_n):
        return NormalModel(*self.posterior().values(), self.sd, n=future_n).prior_predictive()

    def posterior_predictive_pdf(self, future_n, x):
        return Normal(**self.posterior_predictive(future_n)).pdf(x)

    def broad_prior_limit(self):
        return {"mean": self.estimate, "sd": self.noise}

    def broad_likelihood_limit(self):
        self.before()
        return {"mean": self.mean, "sd": self.spread}

    def broad_prior_bayes_factor(self, null_value):
        return self.before().pdf(self.mean) / self.likelihood(null_value)

    def effective_parameters(self):
        return self.after().variance() / self.noise**2

    def replicate(self):
        return Normal(**self.posterior_predictive(self.size)), self.estimate


class NormalInverseGammaModel(Model):
    parameters = 2

    def __init__(self, prior_mean, prior_n, shape, scale, sample_mean, n, sample_variance):
        self.prior = {"mean": prior_mean, "n": prior_n, "shape": shape, "scale": scale}
        self.data = {"sample_mean": sample_mean, "n": n, "sample_variance": sample_variance}
        self.estimate, self.size, self.weights = sample_mean, n, (prior_n, n)

    def _squares(self, theta):
        within = (self.size - 1) * self.data["sample_variance"]
        return within + self.size * (self.estimate - theta) ** 2

    def _log_fit(self, theta, variance):
        return -(self.size * log(two_pi() * variance) + self._squares(theta) / variance) / 2

    @staticmethod
    def _marginal(mean, n, shape, scale, noise=0):
        return {"df": 2 * shape, "loc": mean, "scale": sqrt(scale / shape * (1 / n + noise))}

    def before(self):
        require(self.prior["n"] and self.prior["shape"] and self.prior["scale"])
        return StudentT(**self._marginal(**self.prior))

    def after(self):
        return StudentT(**self.posterior_marginal())

    def posterior(self):
        mean, n, shape, scale = self.prior.values()
        later = dot(self.weights, [mean, self.estimate]) / (n + self.size)
        scale += (self._squares(later) + n * (later - mean) ** 2) / 2
        require(scale)
        return {"mean": later, "n": n + self.size, "shape": shape + self.size / 2, "scale": scale}

    def posterior_marginal(self):
        return self._marginal(**self.posterior())

    def posterior_predictive(self, future_n):
        return self._marginal(**self.posterior(), noise=1 / future_n)

    def posterior_predictive_pdf(self, future_n, x):
        return StudentT(**self.posterior_predictive(future_n)).pdf(x)

    def log_evidence(self):
        self.before()
        later = self.posterior()
        theta, variance = later["mean"], later["scale"] / later["shape"]

        def belief(mean, n, shape, scale):
            of_theta = Normal(mean, sqrt(variance / n)).logpdf(theta)
            return of_theta + InverseGamma(shape, scale).logpdf(variance)

        return belief(**self.prior) + self._log_fit(theta, variance) - belief(**later)

    def log_likelihood(self, theta):
        return self.log_evidence() + self.after().logpdf(theta) - self.before().logpdf(theta)

    def log_best_fit(self):
        require(self._squares(self.estimate))
        return self._log_fit(self.estimate, self._squares(self.estimate) / self.size)

    def log_fit_at_means(self):
        mean, _, shape, scale = self.posterior().values()
        require(shape > 1)
        return self._log_fit(mean, scale / (shape - 1))

    def effective_parameters(self):
        mean, n, shape, scale = self.posterior().values()
        of_variance = log(two_pi() * scale) - digamma(shape)
        deviance = self.size * (of_variance + 1 / n) + self._squares(mean) * shape / scale
        return deviance + 2 * self.log_fit_at_means()

    def replicate(self):
        return StudentT(**self.posterior_predictive(self.size)), self.estimate


class BoundedPoissonModel:
    """In θ, the likelihood is a gamma density over the exposure."""

    def __init__(self, theta_max, count, exposure):
        self.top, self.exposure = theta_max, exposure
        self.unbounded = Gamma(count + 1, 1 / exposure)
        self.kept = self.unbounded.tails(theta_max)[0]

    def evidence(self):
        return self.kept / self.exposure / self.top

    def posterior_pdf(self, theta):
        return self.unbounded.pdf(theta) / self.kept if theta <= self.top else 0

    def posterior_mean(self):
        return self.unbounded.mean_below(self.top) / self.kept


MODELS = {
    "bounded_poisson_model": BoundedPoissonModel,
    "normal_inverse_gamma_model": NormalInverseGammaModel,
    "binomial_model": BinomialModel,
    "poisson_model": PoissonModel,
    "normal_model": NormalModel,
}
