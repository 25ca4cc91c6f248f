"""One-sided Bayes factors, the default t-test, and experiments with many arms."""

from functools import partial
from itertools import pairwise
from typing import Final

from flint import arb

from bayesref import catalogue
from bayesref.errors import UndecidedError
from bayesref.laws.answers import exactly, rational, real
from bayesref.laws.bayes_factors import AGAINST_POINT, ask_factor, null_value, require_factor
from bayesref.laws.conjugacy import model_law
from bayesref.laws.measures.continuous import Continuous
from bayesref.laws.measures.measure import Function, Kernel
from bayesref.laws.measures.models import model_of
from bayesref.laws.measures.pairs import Arm
from bayesref.laws.registry import Given, law
from bayesref.laws.strategies import arguments_of
from bayesref.laws.trial import Trial
from bayesref.numerics.working import extra_bits

_WITHIN: Final = "log_bayes_factor_within|bayes_factor_within"
_LOSSES: Final = "expected_loss|relative_expected_loss"
_t_test_law: Final = partial(
    law, subjects=["t_test"], needs=[AGAINST_POINT], inputs=arguments_of("bayes_factor")
)
_arms_law: Final = partial(
    law, subjects=["beta_arms", "gamma_arms", "normal_arms"], inputs=arguments_of("prob_best")
)


@model_law(
    "decisions.within", needs=[_WITHIN], inputs=arguments_of("bayes_factor_within"), examples=8
)
def within(trial: Trial, given: Given) -> None:
    """With the prior cut to limits, the factor is the likelihood ratio's mean between them."""
    model, limits = model_of(trial.subject), (real(given["lower"]), real(given["upper"]))
    prior, posterior = Continuous(model.prior_kernel(given)), model.posterior(given)
    mean = posterior.total * posterior.mass(*limits) / (prior.total * prior.mass(*limits))
    truth = mean / model.log_likelihood(given)(null_value(trial, given)).exp()
    for operation in trial.offered(_WITHIN):
        require_factor(trial, operation, given, truth)


def _two_sided(given: Given) -> Given:
    return {name: value for name, value in given.items() if name not in ("lower", "upper")}


@_t_test_law("decisions.t_test", examples=6)
def t_test(trial: Trial, given: Given) -> None:
    """The two-sided factor is a ratio of t densities, averaged over the effect's variance."""
    t, n1, n2, scale = (real(given[name]) for name in ("t", "n1", "n2", "prior_scale"))
    df, n = (n1 + n2 - 2, n1 * n2 / (n1 + n2)) if n2 > 0 else (n1 - 1, n1)

    def log(g: arb) -> arb:
        """The effect is normal with variance g·scale², and g is inverse gamma(½, ½)."""
        spread = 1 + n * scale * scale * g
        fit = (df + 1) * ((t * t / (df * spread)).log1p() - (t * t / df).log1p())
        return -(spread.log() + fit + (2 * arb.pi() * g**3).log() + 1 / g) / 2

    truth = Kernel(log, arb(0), hint=(1 + t * t / (n * scale * scale)).mid()).integral([arb(1)])
    for operation in trial.offered(AGAINST_POINT):
        require_factor(trial, operation, _two_sided(given), truth)


@_t_test_law("decisions.t_test_limits", examples=4)
def t_test_limits(trial: Trial, given: Given) -> None:
    """Factors over adjoining intervals average to the two-sided one, and t's own side has more."""
    cuts = sorted({"-inf", given["lower"], 0.0, given["upper"], "inf"}, key=float)
    with extra_bits(1200):
        angles = [(real(cut) / real(given["prior_scale"])).atan() / arb.pi() for cut in cuts]
        masses = [high - low for low, high in pairwise(angles)]
    for operation in trial.offered(AGAINST_POINT):
        parts = [
            (low, mass * ask_factor(trial, operation, given, lower=low, upper=high))
            for (low, high), mass in zip(pairwise(cuts), masses, strict=True)
        ]
        below = sum((part for low, part in parts if float(low) < 0), arb(0))
        above = sum((part for low, part in parts if float(low) >= 0), arb(0))
        whole = ask_factor(trial, operation, _two_sided(given))
        trial.equal(f"the mean over the intervals, by {operation},", below + above, whole)
        lesser, greater = (below, above) if rational(given["t"]) > 0 else (above, below)
        trial.at_most("the share of the side that t is not on", lesser, greater)


def _arms(trial: Trial, given: Given) -> list[Arm]:
    names = [argument.name for argument in catalogue.subject(trial.subject).arguments]
    rows = zip(*(given[name] for name in names), strict=True)
    family = trial.subject.removesuffix("_arms")
    return [Arm(family, dict(zip(names, row, strict=True))) for row in rows]


def _integral(log: Function, near: Arm, arms: list[Arm]) -> arb:
    if max(arm.spread for arm in arms) > 1000 * min(arm.spread for arm in arms):
        raise UndecidedError("the arms' widths differ too much for one quadrature")
    landmarks = [x for arm in arms for x in arm.landmarks()[1:]]
    return Kernel(log, near.first, near.last, near.centre).integral(landmarks)


@_arms_law("decisions.prob_best", needs=["prob_best"], examples=3)
def prob_best(trial: Trial, given: Given) -> None:
    """The chances add up to 1, and the last arm's is its mean chance that all others are below."""
    *others, last = arms = _arms(trial, given)
    chances = trial.numbers(len(arms), "prob_best", given)
    trial.equal("the sum of the chances", sum(chances, arb(0)), 1)

    def log(x: arb) -> arb:
        return sum((arm.log_tail(exactly(x), upper=False) for arm in others), last.log(x))

    trial.equal("the last arm's chance", chances[-1], _integral(log, last, arms) / last.total)


@_arms_law("decisions.expected_loss", needs=[_LOSSES], examples=2)
def expected_loss(trial: Trial, given: Given) -> None:
    """An arm's loss is ∫ P(arm < x < largest) dx, and each loss plus its mean is E(largest)."""
    arms = _arms(trial, given)
    means = [arm.mean() for arm in arms]
    top = max(range(len(arms)), key=lambda k: means[k].mid())

    def log(x: arb) -> arb:
        beyond = arb(0)
        for arm in arms[:top] + arms[top + 1 :]:
            beyond += (1 - beyond) * arm.log_tail(exactly(x), upper=True).exp()
        return arms[top].log_tail(exactly(x), upper=False) + beyond.log()

    least = _integral(log, arms[top], arms)
    for operation in trial.offered(_LOSSES):
        is_relative = operation.startswith("relative")
        if is_relative and not all(
            abs(m) > a.spread / 1e6 for m, a in zip(means, arms, strict=True)
        ):
            raise UndecidedError("an arm's mean is about 0")
        for k, answer in enumerate(trial.numbers(len(arms), operation, given)):
            loss = answer * abs(means[k]) if is_relative else answer
            shift = arb(0) if k == top else means[top] - means[k]
            trial.equal(f"the loss of arm {k + 1}, by {operation},", loss, least + shift)
