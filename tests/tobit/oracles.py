"""Tobit posteriors by routes that share nothing with the sparse grid, and models to try."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mpmath
import numpy as np
import pytest
from scipy import special

from bayesref.files.tables import read_table
from bayesref.posterior.tobit import TobitModel

ROOT = Path(__file__).parents[2]
WEAK = {"B0": 0.02, "gamma0": 3, "gamma1": 1}


def simulated(rows, predictors, seed=0, shift=0.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, predictors))
    noise = rng.normal(size=rows)
    return np.maximum(0, shift + X @ rng.normal(0, 0.7, predictors) + noise), X


def norrander(**priors):
    path = ROOT.parent / "shared/data/norrander.csv"
    if not path.exists():
        pytest.skip("Norrander's data are not in ../shared/data")
    data = read_table(path)
    settings = {"response": data.columns[0], "predictors": list(data.columns[1:6]), **priors}
    return TobitModel.from_table(settings, data)


@dataclass
class Truth:
    log_evidence: float
    means: np.ndarray
    covariance: np.ndarray
    # Takes a parameter's position and a value. None where the route gives no cdf.
    cdf: Callable | None = None
    mean_log_likelihood: float | None = None
    # The route's own error, in sds.
    slack: float = 1e-15


def conjugate(model):
    """The normal–inverse-gamma closed form: scaled prior, nothing censored."""
    mp = mpmath.mp.clone()
    mp.dps = 80
    X, y, beta0 = (mp.matrix(a.tolist()) for a in (model.design, model.response, model.beta0))
    n, k = model.design.shape
    B0, a0, b0 = mp.mpf(model.B0), mp.mpf(model.gamma0) / 2, mp.mpf(model.gamma1) / 2
    precision = X.T * X + B0 * mp.eye(k)
    inverse = precision**-1
    mean = inverse * (X.T * y + B0 * beta0)
    a = a0 + mp.mpf(n) / 2
    b = b0 + (mp.norm(y - X * mean) ** 2 + B0 * mp.norm(mean - beta0) ** 2) / 2
    evidence = a0 * mp.log(b0) - a * mp.log(b) + mp.loggamma(a) - mp.loggamma(a0)
    evidence += (k * mp.log(B0) - mp.log(mp.det(precision)) - n * mp.log(2 * mp.pi)) / 2
    covariance = np.zeros((k + 1, k + 1))
    covariance[:k, :k] = (inverse * b / (a - 1)).tolist()
    covariance[k, k] = b**2 / (a - 1) ** 2 / (a - 2)

    def cdf(j, x):
        if j == k:
            return float(mp.gammainc(a, b / x, regularized=True))
        t = (x - mean[j]) / mp.sqrt(inverse[j, j] * b / a)
        tail = mp.betainc(a, 0.5, 0, 2 * a / (2 * a + t * t), regularized=True) / 2
        return float(tail if t < 0 else 1 - tail)

    squares = mp.norm(y - X * mean) ** 2 * a / b + k - B0 * sum(inverse[j, j] for j in range(k))
    fit = -(n * (mp.log(2 * mp.pi * b) - mp.digamma(a)) + squares) / 2
    means = np.array([*mean, b / (a - 1)], dtype=float)
    return Truth(float(evidence), means, covariance, cdf, float(fit))


def _panels(edges, order):
    nodes, weights = special.roots_legendre(order)
    halves = np.diff(edges)[:, None] / 2
    return (np.array(edges[:-1])[:, None] + halves * (nodes + 1)).ravel(), (
        halves * weights
    ).ravel()


@cache
def _likelihood_on_panels(response, cuts):
    """For each node in σ²: it, its weight, and each node in β with its weight and log likelihood.

    Models that differ only in their priors share them.
    """
    mp = mpmath.mp.clone()
    mp.dps = 20
    seen = [mp.mpf(y) for y in response if y]
    zeros, centre, found = len(response) - len(seen), np.mean(response), []
    log_edges = np.log(cuts[1]) + np.array([-5, -1.5, 0, 1.5, 4, 10])
    for log_variance, outer in zip(*_panels(log_edges, 22), strict=True):
        v = mp.exp(log_variance)
        sd, constant, line = mp.sqrt(v), len(seen) * mp.log(2 * mp.pi * v) / 2, []
        edges = np.sort([*(centre + float(sd) * np.array([-7, -2, -0.5, 1, 5])), cuts[0]])
        for beta, inner in zip(*_panels(edges, 22), strict=True):
            beta = mp.mpf(beta)
            fit = zeros * mp.log(mp.ncdf(-beta / sd)) - sum((y - beta) ** 2 for y in seen) / v / 2
            line.append((beta, inner, fit - constant))
        found.append((v, outer, line))
    return mp, found


def by_mpmath(model, cuts):
    """Prior × likelihood in mpmath, over the intercept and log σ². The cdf is known at `cuts`."""
    mp, nodes = _likelihood_on_panels(tuple(model.response), cuts)
    a, b = mp.mpf(model.gamma0) / 2, mp.mpf(model.gamma1) / 2
    sums, below = np.zeros(7, object), np.zeros(2, object)
    for v, outer, line in nodes:
        precision = model.B0 / (v if model.scaled else mp.one)
        of_v = outer * b**a / mp.gamma(a) * v**-a * mp.exp(-b / v) * mp.sqrt(precision / 2 / mp.pi)
        for beta, inner, fit in line:
            mass = of_v * inner * mp.exp(fit - precision * (beta - model.beta0[0]) ** 2 / 2)
            sums += [mass * f for f in (1, beta, v, beta * beta, beta * v, v * v, fit)]
            below += [mass * bool(beta < cuts[0]), mass * bool(v < cuts[1])]
    _, m1, m2, s11, s12, s22, fit = sums / sums[0]
    covariance = [[s11 - m1 * m1, s12 - m1 * m2], [s12 - m1 * m2, s22 - m2 * m2]]
    return Truth(
        float(mp.log(sums[0])),
        np.array([m1, m2], dtype=float),
        np.array(covariance, dtype=float),
        lambda j, x: {cuts[j]: float(below[j] / sums[0])}[x],
        float(fit),
        slack=1e-12,
    )


def by_brute_force(model, centre, covariance):
    """The trapezoid rule on a full grid in (β/σ, log σ²), for three coefficients."""
    steps = np.arange(-8.4, 8.5, 0.7)
    cube = np.stack(np.meshgrid(steps, steps, steps), -1).reshape(-1, 3)
    root = np.linalg.cholesky(covariance[:3, :3] / centre[3])
    points, logs = [], []
    for log_variance in np.log(centre[3]) + np.arange(-2.2, 4, 0.12):
        v = np.exp(log_variance)
        beta = centre[:3] + np.sqrt(v) * cube @ root.T
        points.append(np.column_stack([beta, np.full(len(beta), v)]))
        logs.append(model.log_joint(beta, np.full(len(beta), v)) + 2.5 * log_variance)
    points, logs = np.vstack(points), np.hstack(logs)
    weights = special.softmax(logs)
    evidence = special.logsumexp(logs) + np.log(0.7**3 * 0.12 * np.linalg.det(root))
    spread = np.cov(points.T, aweights=weights, bias=True)
    return Truth(evidence, weights @ points, spread, slack=2e-8)


def rotated_groups(groups, seed, **priors):
    """A model whose coefficients are a rotation of group means, which are independent given σ.

    So its posterior needs only two-dimensional integrals, and Gil-Pelaez's inversion for a cdf.
    """
    k = len(groups)
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(k, k)))[0]
    design = np.repeat(rotation, list(map(len, groups)), axis=0)
    model = TobitModel(np.hstack(groups), design, intercept=False, **priors)
    v = np.exp(np.arange(-4, 5, 0.06))[:, None]
    sd, gamma = np.sqrt(v), np.arange(-50, 50, 0.1)
    prior_sd = (1 if model.scaled else 1 / sd) / np.sqrt(model.B0)
    a, b = model.gamma0 / 2, model.gamma1 / 2
    log_mass = (a * np.log(b / v) - b / v - special.gammaln(a) + np.log(0.06))[:, 0]
    shares = []
    for group in groups:
        logs = -((gamma / prior_sd) ** 2) / 2 - np.log(prior_sd * np.sqrt(2 * np.pi) / 0.1) + 0 * v
        for y in group:
            seen = -((y / sd - gamma) ** 2 + np.log(2 * np.pi * v)) / 2
            logs = logs + (seen if y else special.log_ndtr(-gamma))
        log_mass = log_mass + special.logsumexp(logs, axis=1)
        shares.append(special.softmax(logs, axis=1))
    shares, weights = np.array(shares), special.softmax(log_mass)
    first, second = (shares @ gamma).T * sd, (shares @ gamma**2).T * v
    given = np.column_stack([first @ rotation, v])
    covariance = np.cov(given.T, aweights=weights, bias=True)
    covariance[:k, :k] += rotation.T * (weights @ (second - first**2)) @ rotation

    omega = 0.05 * (np.arange(700) + 0.5)

    @cache
    def characteristic_function(j):
        angles = (np.outer(gamma * rotation[g, j], omega) for g in range(k))
        pairs = zip(shares, angles, strict=True)
        return np.prod([own @ np.cos(x) + 1j * (own @ np.sin(x)) for own, x in pairs], axis=0)

    def cdf(j, x):
        shifted = characteristic_function(j) * np.exp(-1j * omega * x / sd)
        return weights @ (0.5 - 0.05 / np.pi * (shifted.imag / omega).sum(1))

    evidence = special.logsumexp(log_mass)
    return model, Truth(evidence, weights @ given, covariance, cdf, slack=1e-11)


def one_cliff(seed, distances=(2.5, 8), log_steepness=(-0.3, 2)):
    """One censored row, so far out that it cuts the posterior sharply; by default in a tail.

    Given σ the posterior is a skew-normal, whose mass and moments have closed forms.
    """
    rng = np.random.default_rng(seed)
    k, n = rng.integers(1, 7), rng.choice([12, 40, 400])
    X = rng.normal(size=(n, k))
    direction = rng.normal(size=k)
    direction /= np.linalg.norm(direction)
    noise = rng.normal(size=n)
    noise -= X @ np.linalg.lstsq(X, noise)[0]
    y = X @ direction * rng.uniform(*distances) / np.sqrt(n) + noise / noise.std()
    X, y = X * np.sign(y)[:, None], np.abs(y)
    row = -direction * np.sqrt(n) * 10 ** rng.uniform(*log_steepness)
    model = TobitModel([*y, 0], [*X, row], intercept=False, B0=0.1, gamma0=6, gamma1=6)
    inverse = np.linalg.inv(X.T @ X + 0.1 * np.eye(k))
    mean = inverse @ X.T @ y
    a, b = (6 + n) / 2, (6 + y @ y - mean @ X.T @ y) / 2
    v = b / a * np.exp(np.arange(-3, 9, 0.02))
    lean = -inverse @ row / np.sqrt(1 + row @ inverse @ row)
    z = -row @ mean / np.sqrt(v * (1 + row @ inverse @ row))
    logs = -a * np.log(v) - b / v + special.log_ndtr(z)
    weights, ratio = (
        special.softmax(logs),
        np.exp(-z * z / 2) / special.ndtr(z) / np.sqrt(2 * np.pi),
    )
    given = np.column_stack([mean + np.outer(np.sqrt(v) * ratio, lean), v])
    covariance = np.cov(given.T, aweights=weights, bias=True)
    covariance[:k, :k] += inverse * (weights @ v)
    covariance[:k, :k] -= np.outer(lean, lean) * (weights @ (v * ratio * (ratio + z)))
    evidence = special.logsumexp(logs) + np.log(0.02 * 27 / 2) - n * np.log(2 * np.pi) / 2
    evidence += np.linalg.slogdet(0.1 * inverse)[1] / 2

    def cdf(j, x):
        # The bivariate normal's cdf, by Owen's T.
        t = (x - mean[j]) / np.sqrt(v * inverse[j, j])
        rho = -lean[j] / np.sqrt(inverse[j, j])
        halves = (
            special.ndtr(p) / 2 - special.owens_t(p, (q / p - rho) / np.sqrt(1 - rho**2))
            for p, q in [(t, z), (z, t)]
        )
        return weights @ ((sum(halves) - (t * z < 0) / 2) / special.ndtr(z))

    return model, Truth(evidence, weights @ given, covariance, cdf, slack=1e-12)


def all_censored_group(members, **priors):
    """A constant, a slope, and a dummy for a group that has only zeros.

    The trapezoid rule on a full grid in (β/σ, log σ²), stretched along the group's own level so as
    to resolve both its sharp edge and the prior's width.
    """
    y, X = simulated(24, 1, 1)
    x, inside = X[:, 0], np.random.default_rng(1).normal(size=members)
    columns = np.c_[np.r_[x, inside], np.r_[0 * x, np.ones(members)]]
    model = TobitModel(np.r_[y, 0 * inside], columns, **priors)
    t, axis = np.arange(-13, 3, 0.08), np.arange(-3, 3, 0.15)
    a, b, level = np.meshgrid(axis, axis, np.sinh(t), indexing="ij", sparse=True)
    scores = [*(a + b * each for each in x[y == 0]), *(level + b * each for each in inside)]
    censored = sum(special.log_ndtr(-score) for score in scores) + np.log(np.cosh(t))
    gamma = np.reshape(np.broadcast_arrays(1, a, b, level - a, 1), (5, -1))
    shape, scale, sums = model.gamma0 / 2, model.gamma1 / 2, np.zeros((5, 5))
    for v in np.exp(np.arange(-2.6, 3.4, 0.12)):
        precision = model.B0 * (1 if model.scaled else v)
        squares = sum((yi / v**0.5 - a - b * xi) ** 2 for xi, yi in zip(x, y, strict=True) if yi)
        logs = censored - (squares + precision * (a * a + b * b + (level - a) ** 2)) / 2
        logs += 1.5 * np.log(precision / 2 / np.pi) - model.observed * np.log(2 * np.pi * v) / 2
        logs += shape * np.log(scale / v) - scale / v - special.gammaln(shape)
        units = np.array([1, *[v**0.5] * 3, v])
        sums += gamma * np.exp(logs).ravel() @ gamma.T * np.outer(units, units)
    means, evidence = sums[0, 1:] / sums[0, 0], sums[0, 0] * 0.08 * 0.15**2 * 0.12
    covariance = sums[1:, 1:] / sums[0, 0] - np.outer(means, means)
    return model, Truth(np.log(evidence), means, covariance, slack=1e-8)
