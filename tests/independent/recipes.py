"""The numbers in the texts that are a step away from a quantity."""

from math import comb

from tests.independent.families import Gamma
from tests.independent.models import NormalModel
from tests.independent.numbers import real
from tests.independent.operations import quantile
from tests.independent.regions import hdr
from tests.independent.rules import truth_table


def _eti(d, mass):
    """One Newton step takes each end well past the digits that its search gives."""
    tails = [((1 - mass) / 2, (1 + mass) / 2), ((1 + mass) / 2, (1 - mass) / 2)]
    ends = [(quantile(d, *pair, d.mean()), pair) for pair in tails]
    return [x + d.shortfall(x, *pair) / d.pdf(x) for x, pair in ends]


def _hdr(mass, shape, scale):
    d = Gamma(shape, scale)
    start = _eti(d, mass) if shape > 1 else [real(0), d.mean()]
    return hdr(d, mass, [start])[0]


def _width(ends):
    return ends[1] - ends[0]


def _density_ratio(mass, **gamma):
    low, high = map(Gamma(**gamma).pdf, _hdr(mass, **gamma))
    return low / high


def _is_near_prior(x, sigma, gamma):
    mean, sd = NormalModel(0, gamma, sigma, x, real(1)).posterior().values()
    return bool(max(abs(mean), abs(sd - gamma)) < gamma / 100)


RECIPES = {
    "recipe.truth_column": lambda proposition: truth_table(proposition, ["A", "B"])["values"],
    "recipe.subsets": lambda of, at_least: sum(
        comb(int(of), k) for k in range(int(at_least), int(of) + 1)
    ),
    "recipe.gamma_mass_between": lambda low, high, **gamma: Gamma(**gamma).between(low, high),
    "recipe.gamma_mass_ratio": lambda first, second, **gamma: (
        Gamma(**gamma).between(*first) / Gamma(**gamma).between(*second)
    ),
    "recipe.gamma_eti_width": lambda mass, **gamma: _width(_eti(Gamma(**gamma), mass)),
    "recipe.gamma_hdr_width": lambda **arguments: _width(_hdr(**arguments)),
    "recipe.gamma_hdr_density_ratio": _density_ratio,
    "recipe.posterior_is_near_prior": _is_near_prior,
    "recipe.completed_square": lambda theta, x, sigma, sigma0: (
        (theta / sigma0) ** 2 + ((x - theta) / sigma) ** 2
    ),
}
