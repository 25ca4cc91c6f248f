"""Sound runs at an effective size of about 1,000, and biased ones at 5,000, by name.

Each entry is the distribution that is expected, and a function of a generator and a number of runs.
"""

from dataclasses import replace

import numpy as np
from scipy import stats

from bayesref.draws.expectations import target_of
from bayesref.draws.mapping import Columns
from bayesref.draws.options import Options
from bayesref.draws.run import Run
from bayesref.draws.sources import as_chains
from tests.draws.chains import (
    autoregression,
    importance_sample,
    metropolis,
    resampled,
    shuffled,
    six_digits,
    sticky,
    transformed,
    two_speeds,
)

NORMAL = "normal(mean=0, sd=1)"


def _exponential(x):
    return np.where(x > 0, -x, -np.inf)


def _each(simulate):
    return lambda rng, runs: (simulate(rng) for _ in range(runs))


def _shuffled_by_rstan(rng):
    x = shuffled(rng, autoregression(rng, (4, 1000), 0.9))[0]
    return {"x": x, "lp__": -(x**2) / 2}


def _noisy_weights(rng, sd):
    return {"x": rng.standard_normal(10_000), "log_weight": sd * rng.standard_normal(10_000)}


def _normal_metropolis(rng, runs, step):
    return metropolis(rng, rng.standard_normal((runs, 4)), lambda x: -x * x / 2, step, 1000)


SOUND = {
    "independent normal": (NORMAL, lambda rng, n: rng.standard_normal((n, 4, 250))),
    "independent, six digits, piled at 1": (
        "beta(a=2, b=0.1)",
        lambda rng, n: six_digits(rng.beta(2, 0.1, (n, 4, 250))),
    ),
    "autocorrelated 0.9": (NORMAL, lambda rng, n: autoregression(rng, (n, 4, 4750), 0.9)),
    "autocorrelated, 32 short chains": (
        NORMAL,
        lambda rng, n: autoregression(rng, (n, 32, 100), 0.5),
    ),
    "autocorrelated at two speeds": (
        NORMAL,
        lambda rng, n: two_speeds(rng, (n, 4, 2700), 0.25, 0.95),
    ),
    "Metropolis on an exponential": (
        "gamma(shape=1, scale=1)",
        lambda rng, n: metropolis(rng, rng.standard_exponential((n, 4)), _exponential, 2.0, 3000),
    ),
    "antithetic -0.5": (NORMAL, lambda rng, n: autoregression(rng, (n, 4, 250), -0.5)),
    "antithetic -0.9": (NORMAL, lambda rng, n: autoregression(rng, (n, 4, 2500), -0.9)),
    "discrete, autocorrelated": (
        "poisson(rate=3)",
        lambda rng, n: transformed(autoregression(rng, (n, 4, 750), 0.5), stats.poisson(3)),
    ),
    "discrete, a rare event": (
        "binomial(n=1, p=0.02)",
        lambda rng, n: rng.binomial(1, 0.02, (n, 4, 250)).astype(float),
    ),
    "heavy-tailed, Cauchy": (
        "student_t(df=1, loc=0, scale=1)",
        lambda rng, n: rng.standard_cauchy((n, 4, 250)),
    ),
    "heavy-tailed, sticky inverse gamma": (
        "inverse_gamma(shape=2.5, scale=1)",
        lambda rng, n: sticky(rng, 1 / rng.standard_gamma(2.5, (n, 4, 750)), 0.5),
    ),
    "heavy-tailed, Metropolis on t(5)": (
        "student_t(df=5, loc=0, scale=1)",
        lambda rng, n: metropolis(
            rng, rng.standard_t(5, (n, 4)), lambda x: -3 * np.log1p(x * x / 5), 2.8, 1500
        ),
    ),
}

# Sound, but with an error that is partly hidden. They may be inconclusive, and should not fail.
HIDDEN = {
    "weighted, proposal twice as wide": (NORMAL, _each(lambda r: importance_sample(r, 4000, 2))),
    "weighted, Pareto k = 0.36": (NORMAL, _each(lambda r: importance_sample(r, 10_000, 0.8))),
    "weighted, Pareto k = 0.51": (NORMAL, _each(lambda r: importance_sample(r, 10_000, 0.7))),
    "weighted, Pareto k = 0.84": (NORMAL, _each(lambda r: importance_sample(r, 10_000, 0.4))),
    "weighted, log-normal noise": (NORMAL, _each(lambda r: _noisy_weights(r, 1.5))),
    "resampled, proposal 3 times as wide": (
        NORMAL,
        _each(lambda r: resampled(r, importance_sample(r, 4000, 3), 4000)),
    ),
    "resampled, Pareto k = 0.36": (
        NORMAL,
        _each(lambda r: resampled(r, importance_sample(r, 4000, 0.8), 4000)),
    ),
    "resampled from 60 particles": (NORMAL, _each(lambda r: r.choice(r.normal(size=60), 4000))),
    "resampled and jittered": (
        NORMAL,
        _each(lambda r: r.choice(r.normal(size=1000), 4000) + r.normal(0, 1e-4, 4000)),
    ),
    "shuffled Metropolis": (NORMAL, lambda r, n: shuffled(r, _normal_metropolis(r, n, 0.8))),
    "shuffled, autocorrelated 0.9": (
        NORMAL,
        lambda r, n: shuffled(r, autoregression(r, (n, 4, 1000), 0.9)),
    ),
    "shuffled, with lp__": (NORMAL, _each(_shuffled_by_rstan)),
    "a drift of 3%, worth 40 draws": (NORMAL, lambda r, n: two_speeds(r, (n, 4, 1000), 0.03, 0.98)),
    "a drift of 1%, worth 20 draws": (NORMAL, lambda r, n: two_speeds(r, (n, 4, 1000), 0.01, 0.99)),
}

# Sound, but the draws hold little or no sign of their dependence.
UNSEEN = {
    "shuffled, autocorrelated 0.5": (
        NORMAL,
        lambda r, n: shuffled(r, autoregression(r, (n, 4, 1000), 0.5)),
    ),
    "one shuffled chain, autocorrelated 0.9": (
        NORMAL,
        lambda r, n: shuffled(r, autoregression(r, (n, 1, 4000), 0.9)),
    ),
}

BIASED = {
    "independent": (NORMAL, lambda rng, n: 0.1 + rng.standard_normal((n, 4, 1250))),
    "autocorrelated": (NORMAL, lambda rng, n: 0.1 + autoregression(rng, (n, 4, 3750), 0.5)),
    "antithetic": (NORMAL, lambda rng, n: 0.1 + autoregression(rng, (n, 4, 417), -0.5)),
    "skewed, by a wrong scale": (
        "gamma(shape=4, scale=1)",
        lambda rng, n: rng.gamma(4, 1.05, (n, 4, 1250)),
    ),
    "weighted": (NORMAL, _each(lambda rng: importance_sample(rng, 7600, 2, mean=0.1))),
    "discrete": ("poisson(rate=4)", lambda rng, n: rng.poisson(4.2, (n, 4, 1250)).astype(float)),
    "heavy-tailed": (
        "student_t(df=3, loc=0, scale=1)",
        lambda rng, n: 0.1 * 3**0.5 + rng.standard_t(3, (n, 4, 1250)),
    ),
}


def results(scenario, runs, rng, parameters=1):
    """The report on each run. The reference is tabulated once for them all.

    A run is an array of (chains, draws), or a mapping that holds one and other columns.
    """
    expected, simulate = scenario
    target, reference = target_of({"x": expected}, None), None
    for done in range(0, runs, 250):
        for draws in simulate(rng, min(250, runs - done)):
            columns = Columns(as_chains(draws, ["x"]), {}, ["x"])
            run = Run(target, columns, columns.weighting(None, None), Options(), reference)
            run.settings, reference = replace(run.settings, parameters=parameters), run.reference
            yield run.result().parameters["x"]
