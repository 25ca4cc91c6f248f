"""The posteriors of examples/models, each written out again in place of parsing its file."""

from math import inf

import numpy as np

from tests.independent.families import Family, InverseGamma, Normal, StudentT
from tests.independent.models import BinomialModel, NormalInverseGammaModel
from tests.independent.numbers import Unchecked, log, real, sqrt, working
from tests.independent.quadrature import integral
from tests.independent.regions import hdr


class _Integrated(Family):
    """A posterior on the whole line, with its mass within a few widths of these centres."""

    first = -inf

    def __init__(self, joint, centres, width):
        self.joint, self.centres = joint, centres
        self.edges = [centre + k * width for centre in centres for k in (-8, -4, 0, 4, 8)]
        self.edges += [x + side * 2**k * width for x in centres for side in (-1, 1) for k in (4, 5)]
        self.evidence = self._integral(joint, -inf, inf)

    def _integral(self, f, low, high):
        edges = sorted({low, high, *(x for x in self.edges if low < x < high)})
        return integral(f, edges, working().digits + 10)

    def log_density(self, x):
        return log(height / self.evidence) if (height := self.joint(x)) else real(-inf)

    def between(self, low, high):
        return self._integral(self.joint, low, high) / self.evidence

    def mean(self):
        return self._integral(lambda x: x * self.joint(x), -inf, inf) / self.evidence

    def variance(self):
        square = self._integral(lambda x: x * x * self.joint(x), -inf, inf) / self.evidence
        return square - self.mean() ** 2

    def peaks(self):
        return self.centres


def _figures(log_evidence, start, **marginals):
    found = {
        "log_evidence": log_evidence,
        "mean": {name: d.mean() for name, d in marginals.items()},
        "sd": {name: sqrt(d.variance()) for name, d in marginals.items()},
    }
    lone, *others = marginals.values()
    return found if others else found | {"hdr": hdr(lone, real(95) / 100, start["hdr"])}


def _beta_binomial(start, successes, trials):
    model = BinomialModel(15, 2, *successes, *trials)
    return _figures(model.log_evidence(), start, p=model.after())


def _needles(start, y):
    prior, needle = StudentT(real(1), 0, 1), Normal(y[0], real(1) / 1000)

    def joint(mu):
        return prior.pdf(mu) * (3 * needle.pdf(mu) + 7 * needle.pdf(-mu)) / 10

    posterior = _Integrated(joint, [-y[0], y[0]], needle.sd)
    return _figures(log(posterior.evidence), start, mu=posterior)


def _two_camps(start, y):
    camps, noise = [Normal(real(mean), real(0.5)) for mean in (-2, 2)], StudentT(real(4), 0, 2)

    def joint(mu):
        return sum(camp.pdf(mu) for camp in camps) / 2 * noise.pdf(y[0] - mu) * noise.pdf(y[1] - mu)

    posterior = _Integrated(joint, [camp.centre for camp in camps], real(0.5))
    return _figures(log(posterior.evidence), start, mu=posterior)


def _survival(start, weeks, withdrew):
    """Each failure gives a factor of 1/life, and every week one of e^(−1/life)."""
    return _figures("undefined", start, life=InverseGamma(withdrew.count(0) + real(0), sum(weeks)))


def _normal(start, response):
    n = real(len(response))
    mean = sum(response) / n
    variance = sum((y - mean) ** 2 for y in response) / (n - 1)
    model = NormalInverseGammaModel(0, real(1) / 100, real(3), real(2), mean, n, variance)
    of_variance = InverseGamma(*(model.posterior()[name] for name in ("shape", "scale")))
    return _figures(model.log_evidence(), start, variance=of_variance, mu=model.after())


def _robust_regression(_, dose, response):
    """The trapezoid rule in doubles, over log σ and the line's height and slope in units of σ."""
    steps = 0.06, 0.08, 0.05
    ranges = (-3.5, 2.5), (-3, 3), (-2, 2)
    log_sigma, height, tilt = np.ix_(
        *(np.arange(*r, h) for r, h in zip(ranges, steps, strict=True))
    )
    sigma, unit = np.exp(log_sigma), np.exp(log_sigma) + 0.3
    slope = 0.4 + unit * tilt
    intercept = 1.9 + unit * height - 2 * slope
    weight = (
        np.exp(-(intercept**2 + slope**2) / 200 - sigma**2 / 50) * 2 / (500 * (2 * np.pi) ** 1.5)
    )
    weight = weight * sigma * unit**2 * np.prod(steps)
    for x, y in zip(map(float, dose), map(float, response), strict=True):
        weight *= 3 / 8 / sigma * (1 + ((y - intercept - slope * x) / sigma) ** 2 / 4) ** -2.5

    def average(values):
        return real(float((weight * values).sum() / weight.sum()))

    named = {"intercept": intercept, "slope": slope, "sigma": sigma}
    return {
        "log_evidence": log(real(float(weight.sum()))),
        "mean": {name: average(x) for name, x in named.items()},
        "sd": {name: sqrt(average(x * x) - average(x) ** 2) for name, x in named.items()},
    }


_BY_LIKELIHOOD = {
    "binomial(n=trials, p=p)": _beta_binomial,
    "0.3 * normal(mean=mu, sd=0.001) + 0.7 * normal(mean=-mu, sd=0.001)": _needles,
    "student_t(df=4, loc=mu, scale=2)": _two_camps,
    "censored(exponential(scale=life), right=withdrew)": _survival,
    "normal(mean=mu, sd=sqrt(variance))": _normal,
    "student_t(df=4, loc=intercept + slope * dose, scale=sigma)": _robust_regression,
}


def summary(start, likelihood, data, **_):
    if (text := next(iter(likelihood.values()), "")) not in _BY_LIKELIHOOD:
        raise Unchecked("this is not one of the examples")
    return _BY_LIKELIHOOD[text](start, **data)
