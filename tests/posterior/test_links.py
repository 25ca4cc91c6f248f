"""Parameters behind a log or softplus link, whose far values leave the range of doubles."""

import numpy as np
import pytest
from scipy import special, stats

from bayesref.posterior import Model

COUNTS, REALS = [0, 3, 2, 7, 1, 12], [-1.5, 0.25, 1, 0.5]
LINKED = {
    "negative_binomial(r=exp(a), p=0.4)": lambda a, _: stats.nbinom(np.exp(a), 0.4).logpmf,
    "negative_binomial(r=exp(a), p=exp(a) / (exp(a) + exp(b)))": lambda a, b: (
        stats.nbinom(np.exp(a), special.expit(a - b)).logpmf
    ),
    "beta_binomial(n=12, a=exp(a), b=exp(b))": lambda a, b: (
        stats.betabinom(12, np.exp(a), np.exp(b)).logpmf
    ),
    "student_t(df=exp(a), loc=0, scale=1)": lambda a, _: stats.t(np.exp(a)).logpdf,
    "normal(mean=b, sd=log(1 + exp(a)))": lambda a, b: stats.norm(b, np.logaddexp(0, a)).logpdf,
}


@pytest.mark.parametrize("line", LINKED)
def test_the_moments_are_those_of_a_fine_grid(line):
    y = COUNTS if "binomial" in line else REALS
    names = "ab" if "b)" in line or "=b" in line else "a"
    model = Model(dict.fromkeys(names, "normal(mean=0, sd=1)"), {"y": line}, {"y": y})
    posterior = model.posterior(digits=8)

    axis, step = np.linspace(-8, 8, 321, retstep=True)
    a, b = np.meshgrid(axis, axis)
    log_joint = sum(map(LINKED[line](a, b), y)) + stats.norm.logpdf(a) + stats.norm.logpdf(b)
    masses = np.exp(log_joint) * step**2
    assert float(posterior.log_evidence.value) == pytest.approx(np.log(masses.sum()), abs=1e-7)
    assert float(posterior.mean("a").value) == pytest.approx(
        np.average(a, weights=masses), abs=1e-7
    )
    assert posterior.log_evidence.certified == (names == "a")
