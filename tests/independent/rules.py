"""Logic, the rules of probability, odds and the Tobit model, from their definitions."""

import re
from itertools import product
from math import inf

from mpmath import mp

from tests.independent.families import InverseGamma, Normal
from tests.independent.numbers import dot, log, real, require, sqrt
from tests.independent.operations import log_tail, root

_CONNECTIVES = {"implies": lambda a, b: b or not a, "or": bool.__or__, "and": bool.__and__}


def _truth(words, world):
    while ")" in words:
        close = words.index(")")
        opening = max(place for place in range(close) if words[place] == "(")
        words = [*words[:opening], _truth(words[opening + 1 : close], world), *words[close + 1 :]]
    for word, connective in _CONNECTIVES.items():
        if word in words:
            place = words.index(word)
            return connective(_truth(words[:place], world), _truth(words[place + 1 :], world))
    return not _truth(words[1:], world) if words[0] == "not" else world.get(words[0], words[0])


def truth_table(proposition, atoms=None):
    words = re.findall(r"\w+|\S", proposition)
    atoms = atoms or sorted(set(re.findall("[A-Z]", proposition)))
    rows = product([True, False], repeat=len(atoms))
    worlds = (dict(zip(atoms, row, strict=True)) for row in rows)
    return {"atoms": atoms, "values": [_truth(words, world) for world in worlds]}


def equivalent(left, right):
    both_ways = f"(({left}) implies ({right})) and (({right}) implies ({left}))"
    return all(truth_table(both_ways)["values"])


def _over(top, bottom):
    require(top or bottom)
    require(not top == bottom == inf)
    return top / bottom if bottom else inf


def _share(part, rest):
    return _over(part, part + rest)


def _posterior(priors, likelihoods):
    total = dot(priors, likelihoods)
    return [_over(p * chance, total) for p, chance in zip(priors, likelihoods, strict=True)]


def _times(first, second):
    require({first, second} != {0, inf})
    return first * second


def _posterior_probability(prior_probability, bayes_factor):
    odds = _times(_over(prior_probability, 1 - prior_probability), bayes_factor)
    return 1 if odds == inf else _share(odds, 1)


def hdr_threshold(start, mass):
    """Where [0, 2μ], whose ends are level, holds the mass."""
    if mass == 1:
        return inf
    return root(lambda mean: Normal(mean, 1, 0).shortfall(2 * mean, mass, 1 - mass), start)


def _prior_means(beta0, count):
    return beta0 if len(beta0) == count else beta0 * count


def log_likelihood(y, X, beta, sigma2):
    latents = [Normal(dot(row, beta), sqrt(sigma2)) for row in X]
    pairs = zip(latents, y, strict=True)
    return sum(z.logpdf(seen) if seen else log_tail(*z.tails(0)) for z, seen in pairs)


def log_prior(beta, sigma2, beta0, B0, gamma0, gamma1, coefficient_prior="scaled"):
    sd = sqrt((sigma2 if coefficient_prior == "scaled" else 1) / B0)
    pairs = zip(beta, _prior_means(beta0, len(beta)), strict=True)
    of_beta = sum(Normal(mean, sd).logpdf(value) for value, mean in pairs)
    return of_beta + InverseGamma(gamma0 / 2, gamma1 / 2).logpdf(sigma2)


def log_joint(y, X, beta, sigma2, **prior):
    return log_likelihood(y, X, beta, sigma2) + log_prior(beta, sigma2, **prior)


def beta_conditional(z, X, sigma2, beta0, B0, coefficient_prior="scaled"):
    """Least squares, with the prior as further rows."""
    size = len(X[0])
    weight = sqrt(B0 if coefficient_prior == "scaled" else B0 * sigma2)
    design = mp.matrix(X + (weight * mp.eye(size)).tolist())
    response = mp.matrix(z + [weight * mean for mean in _prior_means(beta0, size)])
    inverse = (design.T * design) ** -1
    return {"mean": list(inverse * design.T * response), "covariance": (sigma2 * inverse).tolist()}


def sigma2_conditional(z, X, beta, **prior):
    """The joint's log is c − (shape + 1)·log σ² − scale/σ², so three values of it fix both."""

    def log_density(sigma2):
        pairs = zip(X, z, strict=True)
        of_z = sum(Normal(dot(row, beta), sqrt(sigma2)).logpdf(v) for row, v in pairs)
        return of_z + log_prior(beta, sigma2, **prior)

    points = [real(point) for point in (1, 2, 4)]
    terms = mp.matrix([[1, -log(point), -1 / point] for point in points])
    _, power, scale = mp.lu_solve(terms, mp.matrix([*map(log_density, points)]))
    return {"shape": power - 1, "scale": scale}


RULES = {
    "logic.truth_table": truth_table,
    "logic.equivalent": equivalent,
    "probability.negation": lambda p_a: 1 - p_a,
    "probability.conjunction": lambda p_a, p_b_given_a: p_a * p_b_given_a,
    "probability.disjunction": lambda p_a, p_b, p_a_and_b: p_a + (p_b - p_a_and_b),
    "probability.inverse": lambda p_a, p_b_given_a, p_b: _over(p_a * p_b_given_a, p_b),
    "probability.weak_syllogism": lambda p_a, p_b_given_not_a: _share(
        p_a, (1 - p_a) * p_b_given_not_a
    ),
    "probability.modus_tollens": lambda p_a, p_b_given_a, p_b_given_not_a: _share(
        p_a * (1 - p_b_given_a), (1 - p_a) * (1 - p_b_given_not_a)
    ),
    "hypotheses.evidence": lambda priors, likelihoods: dot(priors, likelihoods) / sum(priors),
    "hypotheses.posterior": _posterior,
    "diagnostic_test.positive_probability": lambda prevalence, sensitivity, specificity: (
        prevalence * sensitivity + (1 - prevalence) * (1 - specificity)
    ),
    "diagnostic_test.positive_predictive_value": lambda prevalence, sensitivity, specificity: (
        _share(prevalence * sensitivity, (1 - prevalence) * (1 - specificity))
    ),
    "diagnostic_test.negative_predictive_value": lambda prevalence, sensitivity, specificity: (
        _share((1 - prevalence) * specificity, prevalence * (1 - sensitivity))
    ),
    "model_comparison.prior_odds": lambda prior_probability: _over(
        prior_probability, 1 - prior_probability
    ),
    "model_comparison.posterior_odds": lambda prior_odds, bayes_factor: _times(
        prior_odds, bayes_factor
    ),
    "model_comparison.posterior_probability": _posterior_probability,
    "model_comparison.bayes_factor": lambda prior_probability, posterior_probability: _over(
        posterior_probability * (1 - prior_probability),
        prior_probability * (1 - posterior_probability),
    ),
    "tobit.log_likelihood": log_likelihood,
    "tobit.log_prior": log_prior,
    "tobit.log_joint": log_joint,
    "tobit.beta_conditional": beta_conditional,
    "tobit.sigma2_conditional": sigma2_conditional,
    "tobit.latent_conditional": lambda row, beta, sigma2: {
        "mean": dot(row, beta),
        "sd": sqrt(sigma2),
        "lower": -inf,
        "upper": 0,
    },
}
