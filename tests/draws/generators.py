"""Sound generators and posterior samplers, each a function of a request's arguments."""

import numpy as np
from numpy.random import default_rng
from scipy import special

from tests.draws.chains import sticky


def truncated_normal(rng, size, mean, sd, lower, upper):
    """By inversion on the log scale, in whichever tail keeps the digits."""
    a, b = (lower - mean) / sd, (upper - mean) / sd
    if a > 0:
        return -truncated_normal(rng, size, -mean, sd, -upper, -lower)
    log_a, log_b, u = special.log_ndtr(a), special.log_ndtr(b), rng.random(size)
    return mean + sd * special.ndtri_exp(log_b + np.log(u + (1 - u) * np.exp(log_a - log_b)))


def _normal_posterior(rng, size, prior_mean, prior_sd, sample_mean, n, sd):
    prior, data = prior_sd**-2, n * sd**-2
    mean = prior / (prior + data) * prior_mean + data / (prior + data) * sample_mean
    return rng.normal(mean, (prior + data) ** -0.5, size)


def _mean_of_unknown_variance(rng, size, prior_mean, prior_n, shape, scale, **data):
    n, sample_mean, total = data["n"], data["sample_mean"], prior_n + data["n"]
    squares = (n - 1) * data["sample_variance"] + prior_n * n / total * (
        sample_mean - prior_mean
    ) ** 2
    variance = (scale + squares / 2) / rng.standard_gamma(shape + n / 2, size)
    mean = (prior_n * prior_mean + n * sample_mean) / total
    return {"theta": rng.normal(mean, np.sqrt(variance / total)), "sigma2": variance}


SOUND = {
    "beta": lambda rng, size, a, b: rng.beta(a, b, size),
    "gamma": lambda rng, size, shape, scale: rng.gamma(shape, scale, size),
    "inverse_gamma": lambda rng, size, shape, scale: scale / rng.standard_gamma(shape, size),
    "normal": lambda rng, size, mean, sd: rng.normal(mean, sd, size),
    "truncated_normal": truncated_normal,
    "student_t": lambda rng, size, df, loc, scale: loc + scale * rng.standard_t(df, size),
    "binomial": lambda rng, size, n, p: rng.binomial(n, p, size),
    "poisson": lambda rng, size, rate: rng.poisson(rate, size),
    "beta_binomial": lambda rng, size, n, a, b: rng.binomial(n, rng.beta(a, b, size)),
    "negative_binomial": lambda rng, size, r, p: _poisson(rng, rng.gamma(r, (1 - p) / p, size)),
    "binomial_model": lambda rng, size, a, b, successes, trials: rng.beta(
        a + successes, b + (trials - successes), size
    ),
    "poisson_model": lambda rng, size, shape, scale, count, exposure: rng.gamma(
        shape + count, 1 / (1 / scale + exposure), size
    ),
    "normal_model": _normal_posterior,
    "normal_inverse_gamma_model": _mean_of_unknown_variance,
}


def _poisson(rng, rates):
    """For rates past NumPy's limit too, where the normal limit is exact to 1e-6."""
    large = np.rint(rates + np.sqrt(rates) * rng.standard_normal(rates.shape))
    return np.where(rates < 1e11, rng.poisson(np.minimum(rates, 1e11)), large)


def as_sampler(generate):
    """The function that `check` would call. A model's chains are made autocorrelated."""

    def ask(request):
        arguments = dict(request)
        rng, size = default_rng(arguments.pop("seed")), arguments.pop("size")
        chains = arguments.pop("chains", None)
        with np.errstate(all="ignore"):
            if chains is None:
                return generate(rng, size, **arguments)
            found = generate(rng, (chains, size), **arguments)
        named = found if isinstance(found, dict) else {"theta": found}
        kept = sticky(rng, np.arange(chains * size).reshape(chains, size), 0.3)
        return {name: draws.ravel()[kept] for name, draws in named.items()}

    return ask


# Targets for `bayesref check`.
sound = {
    "gamma.sample": lambda shape, scale, size, seed: default_rng(seed).gamma(shape, scale, size)
}
posterior = {
    "binomial_model.sample": lambda **request: as_sampler(SOUND["binomial_model"])(request)
}
mistaken = {
    "gamma.sample": lambda shape, scale, size, seed: sound["gamma.sample"](
        shape, 1 / scale, size, seed
    )
}
