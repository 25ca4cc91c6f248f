"""Sound runs at an effective size of about 1,000, and biased ones at 5,000, by name.

Each entry is the distribution that is expected, and a function of a generator and a number of runs.
"""

import numpy as np
from scipy import stats

from bayesref.draws.comparisons import Settings
from bayesref.draws.expectations import reference_for
from bayesref.draws.parameter import Sample
from bayesref.draws.rounding import written_radius
from bayesref.draws.verdicts import judge
from tests.draws.chains import (
    autoregression,
    metropolis,
    six_digits,
    sticky,
    transformed,
    two_speeds,
)

NORMAL = "normal(mean=0, sd=1)"


def _exponential(x):
    return np.where(x > 0, -x, -np.inf)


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

# Sound, but at and past what the draws can reveal: 40 and 20 effective draws of the drift itself.
HIDDEN_DRIFT = {
    "a faint, slow drift": (NORMAL, lambda rng, n: two_speeds(rng, (n, 4, 1000), 0.03, 0.98)),
    "a fainter, slower one": (NORMAL, lambda rng, n: two_speeds(rng, (n, 4, 1000), 0.01, 0.99)),
}

BIASED = {
    "independent": (NORMAL, lambda rng, n: 0.1 + rng.standard_normal((n, 4, 1250))),
    "autocorrelated": (NORMAL, lambda rng, n: 0.1 + autoregression(rng, (n, 4, 3750), 0.5)),
    "antithetic": (NORMAL, lambda rng, n: 0.1 + autoregression(rng, (n, 4, 417), -0.5)),
    "skewed, by a wrong scale": (
        "gamma(shape=4, scale=1)",
        lambda rng, n: rng.gamma(4, 1.05, (n, 4, 1250)),
    ),
    "discrete": ("poisson(rate=4)", lambda rng, n: rng.poisson(4.2, (n, 4, 1250)).astype(float)),
    "heavy-tailed": (
        "student_t(df=3, loc=0, scale=1)",
        lambda rng, n: 0.1 * 3**0.5 + rng.standard_t(3, (n, 4, 1250)),
    ),
}


def results(scenario, runs, rng, **settings):
    """The result of each run. The reference is tabulated once for them all."""
    expected, simulate = scenario
    reference = reference_for({"x": expected}, None)[1]()
    counts = reference.marginals["x"].discrete
    for done in range(0, runs, 250):
        for chains in simulate(rng, min(250, runs - done)):
            values = chains.ravel()
            lengths = np.full(len(chains), chains.shape[1])
            sample = Sample(values, written_radius(values, counts=counts), lengths)
            yield judge({"x": sample}, reference, Settings(**settings))[0]["x"]
