"""Generators of the further families: sound ones pass in either format, and planted faults fail."""

import math
from itertools import cycle

import numpy as np
import pytest
from scipy import special

import bayesref
from bayesref.errors import InvalidError
from benchmarks.planted_faults import InProcess


def log_gamma(random, shape, size):
    """Gamma(a) is Gamma(a + 1)·U^(1/a), whose log does not underflow."""
    return np.log(random.gamma(shape + 1, size=size)) - random.exponential(size=size) / shape


def dirichlet(random, size, alpha):
    return special.softmax(log_gamma(random, np.array(alpha), (size, len(alpha))), axis=1)


def beta(random, size, a, b):
    return dirichlet(random, size, [a, b])[:, 0]


def multivariate_normal(random, size, mean, cholesky):
    return mean + random.normal(size=(size, len(mean))) @ np.transpose(cholesky)


def student(random, size, df, loc, scale, shared=True):
    logs = log_gamma(random, df / 2, (size, 1 if shared else len(loc)))
    normal = multivariate_normal(random, size, np.zeros(len(loc)), np.linalg.cholesky(scale))
    return loc + normal * np.exp((math.log(df / 2) - logs) / 2)


def bartlett(random, size, dfs):
    squares = 2 * np.exp(log_gamma(random, dfs / 2, (size, len(dfs))))
    below = np.tril(random.normal(size=(size, len(dfs), len(dfs))), -1)
    return below + np.eye(len(dfs)) * np.sqrt(squares)[:, np.newaxis]


def wishart(random, size, df, scale, step=1):
    factor = np.linalg.cholesky(scale) @ bartlett(random, size, df - step * np.arange(len(scale)))
    return factor @ factor.mT


def inverse_wishart(random, size, df, scale):
    triangle = bartlett(random, size, df - np.arange(len(scale)))
    triangle += np.eye(len(scale)) * 1e-100
    factor = np.linalg.cholesky(scale) @ np.linalg.inv(triangle.mT)
    return factor @ factor.mT


def lkj_cholesky(random, size, eta, dimension, step=1):
    rows = bartlett(random, size, 2 * eta + dimension - 1 - step * np.arange(dimension))
    return rows / np.linalg.norm(rows, axis=2, keepdims=True)


def lkj(random, size, **arguments):
    return (factor := lkj_cholesky(random, size, **arguments)) @ factor.mT


def multinomial(random, size, n, logits):
    order = np.argsort(logits)
    return random.multinomial(n, special.softmax(logits)[order], size)[:, np.argsort(order)]


def angles(random, size, loc, concentration):
    """On another turn than loc's, as Stan's are. NumPy's own are rough far from ordinary."""
    return random.vonmises(loc, concentration, size) % math.tau


SOUND = {
    "beta.sample": beta,
    "gamma.sample@rate": lambda r, size, shape, rate: np.exp(
        log_gamma(r, shape, size) - math.log(rate)
    ),
    "uniform.sample": lambda r, size, lower, upper: r.uniform(lower, upper, size),
    "lognormal.sample": lambda r, size, meanlog, sdlog: r.lognormal(meanlog, sdlog, size),
    "bernoulli.sample@logit": lambda r, size, logit: 1.0 * (r.logistic(size=size) < logit),
    "dirichlet.sample": dirichlet,
    "multinomial.sample@logits": multinomial,
    "multivariate_normal.sample@cholesky": multivariate_normal,
    "multivariate_student_t.sample": student,
    "wishart.sample": wishart,
    "inverse_wishart.sample": inverse_wishart,
    "lkj.sample": lkj,
    "lkj.sample@x_cholesky": lkj_cholesky,
}


def graded(name, generator, dtype="float64", target=dict, **options):
    """`target=InProcess` spares starting a process."""

    def sample(size, seed, **arguments):
        with np.errstate(all="ignore"):
            return generator(np.random.default_rng(seed), size, **arguments).astype(dtype)

    options = {"cases": 4, "config": False} | options
    report = bayesref.check(target({name: sample}), only=name, dtype=dtype, **options)
    return report.quantities[name]


@pytest.mark.parametrize(("name", "dtype"), list(zip(SOUND, cycle(["float32", "float64"]))))
def test_a_sound_generator_passes_in_every_tier(name, dtype):
    target = dict if name == "wishart.sample" else InProcess  # One crosses the protocol.
    report = graded(name, SOUND[name], dtype, target, tier="extreme")
    assert (report.verdict, report.cases) == ("pass", 4), (report.failures, report.notes)


def test_sound_draws_may_overflow_the_format():
    def weibull(random, size, shape, scale):
        return scale * random.weibull(shape, size)

    assert (
        graded("weibull.sample", weibull, "float32", fix={"shape": 0.01, "scale": 1}).verdict
        == "pass"
    )


def test_angles_may_be_on_any_turn():
    assert graded("von_mises.sample", angles, tier="ordinary", cases=3).verdict == "pass"


def clamped_beta(random, size, a, b):
    """Both gamma draws underflow to the least normal number, so their ratio is ½."""
    x, y = (np.maximum(random.gamma(shape, size=size), 2.3e-308) for shape in (a, b))
    return x / (x + y)


def unrelated(generator):
    """Right marginals, and no dependence."""
    return lambda random, size, **given: random.permuted(generator(random, size, **given), axis=0)


FAULTS = {
    "beta.sample": (clamped_beta, ""),
    "gamma.sample@rate": (lambda r, size, shape, rate: r.gamma(shape, rate, size), "as a scale"),
    "von_mises.sample": (
        lambda r, size, loc, concentration: r.normal(loc, concentration**-0.5, size),
        "",
    ),
    "dirichlet.sample": (unrelated(dirichlet), "add up to 1"),
    "multinomial.sample@logits": (unrelated(multinomial), "add up to n"),
    "multivariate_normal.sample@cholesky": (unrelated(multivariate_normal), ""),
    "multivariate_normal.sample@precision": (
        lambda r, size, mean, precision: multivariate_normal(
            r, size, mean, np.linalg.cholesky(precision)
        ),
        "precision is read as covariance",
    ),
    "multivariate_student_t.sample": (lambda *a, **k: student(*a, **k, shared=False), ""),
    "wishart.sample": (lambda *a, **k: wishart(*a, **k, step=0), ""),
    "inverse_wishart.sample": (
        lambda r, size, df, scale: inverse_wishart(r, size, df + 1, scale),
        "",
    ),
    "lkj.sample": (lkj_cholesky, "symmetric"),
    "lkj.sample@x_cholesky": (lambda *a, **k: lkj_cholesky(*a, **k, step=0), ""),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_fails(name):
    generator, words = FAULTS[name]
    report = graded(name, generator, target=InProcess, cases=8)
    assert report.verdict == "fail"
    assert any(words in failure.diagnosis for failure in report.failures)


@pytest.mark.parametrize("first", [0, 1])
def test_a_vector_of_draws_is_held_to_its_dirichlet(first):
    def report(draws, expect="dirichlet(alpha=[0.2, 2, 3])"):
        columns = {f"w[{i}]": column for i, column in enumerate(draws.T, first)}
        return bayesref.check_draws(columns, expect={"w": expect})

    random = np.random.default_rng(1)
    sound = dirichlet(random, 4000, [0.2, 2, 3])
    assert list(report(sound).parameters) == [f"w[{first + i}]" for i in range(3)]
    assert (
        report(sound).verdict
        == report(sound.round(6), bayesref.Dirichlet([0.2, 2, 3])).verdict
        == "pass"
    )
    assert (
        report(sound[:, ::-1]).verdict == report(random.permuted(sound, axis=0)).verdict == "fail"
    )
    with pytest.raises(InvalidError, match="3 columns"):
        report(sound, "dirichlet(alpha=[1, 2])")


def test_draws_of_a_normal_vector_must_have_its_correlation():
    random, expect = (
        np.random.default_rng(2),
        "b=multivariate_normal(mean=[0, 1], covariance=[[1, 0.6], [0.6, 1]])",
    )
    sound = multivariate_normal(random, 4000, [0, 1], [[1, 0], [0.6, 0.8]]).reshape(4, 1000, 2)
    assert bayesref.check_draws({"b": sound}, expect=expect).verdict == "pass"
    assert (
        bayesref.check_draws({"b": random.permuted(sound, axis=1)}, expect=expect).verdict == "fail"
    )


@pytest.mark.parametrize(
    ("expect", "draw"),
    [
        ("von_mises(loc=3, concentration=2)", lambda r: angles(r, 4000, 3, 2) - math.tau),
        ("weibull(shape=2, scale=3)", lambda r: 3 * r.weibull(2, 4000)),
        ("categorical(p=[0.2, 0.3, 0.5])", lambda r: r.choice(3, 4000, p=[0.2, 0.3, 0.5])),
        ("geometric(logit=0)", lambda r: r.geometric(0.5, 4000) - 1),
    ],
)
def test_draws_may_be_expected_to_follow_the_further_families(expect, draw):
    draws = draw(np.random.default_rng(3))
    assert bayesref.check_draws({"x": draws}, expect={"x": expect}).verdict == "pass"
    assert bayesref.check_draws({"x": draws + 1}, expect={"x": expect}).verdict == "fail"
