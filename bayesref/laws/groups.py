"""Groups that share a prior, against each group's own prior × likelihood."""

from typing import Any, Final, NamedTuple

from flint import arb
from hypothesis import strategies as st

from bayesref.cases.tiers import Tier
from bayesref.laws.answers import real
from bayesref.laws.criticism import require_list, under, weighed
from bayesref.laws.measures.models import model_of
from bayesref.laws.registry import Given, law
from bayesref.laws.strategies import arguments, arguments_of
from bayesref.laws.trial import Trial, shown


class _Family(NamedTuple):
    model: str
    events: str
    sizes: str


_FAMILIES: Final = {
    "binomial_groups": _Family("binomial_model", "successes", "trials"),
    "poisson_groups": _Family("poisson_model", "counts", "exposures"),
}


def _groups(trial: Trial, given: Given) -> list[dict[str, Any]]:
    family = _FAMILIES[trial.subject]
    model, pairs = (
        model_of(family.model),
        zip(given[family.events], given[family.sizes], strict=True),
    )
    return [{model.statistic: events, model.size: size} for events, size in pairs]


def _few(subject: str, tier: Tier) -> st.SearchStrategy[Given]:
    """At most three groups and three priors, since each pair of them costs a quadrature."""
    drawn = arguments(f"{subject}.hyperposterior", tier)
    return drawn.map(lambda given: {name: entries[:3] for name, entries in given.items()})


@law(
    "groups.hierarchy",
    subjects=tuple(_FAMILIES),
    needs=["log_evidence|hyperposterior|hierarchical_means"],
    inputs=_few,
    examples=3,
)
def hierarchy(trial: Trial, given: Given) -> None:
    """Given the shared prior the groups are independent, so their evidences multiply."""
    subject, groups = _FAMILIES[trial.subject].model, _groups(trial, given)
    table = [[under(subject, prior, group) for group in groups] for prior in given["priors"]]
    evidences = [sum((cell.evidence().log() for cell in row), arb(0)).exp() for row in table]
    shares, evidence = weighed(evidences, given["weights"])
    if trial.offers("log_evidence"):
        trial.equal("log_evidence", trial.number("log_evidence", given), evidence.log(), scale=1)
    require_list(trial, "hyperposterior", given, shares)
    means = [
        sum((p * cell.posterior.mean() for p, cell in zip(shares, column, strict=True)), arb(0))
        for column in zip(*table, strict=True)
    ]
    require_list(trial, "hierarchical_means", given, means)


class _Belief(NamedTuple):
    """A beta or a gamma, as so many events in so large a sample."""

    is_beta: bool
    events: arb
    size: arb

    def after(self, events: arb, size: arb) -> "_Belief":
        return _Belief(self.is_beta, self.events + events, self.size + size)

    def log_mass(self) -> arb:
        """The log of its kernel's integral."""
        if self.is_beta:
            return self.events.lgamma() + (self.size - self.events).lgamma() - self.size.lgamma()
        return self.events.lgamma() - self.events * self.size.log()

    def statistics(self) -> list[arb]:
        """The means of log θ, and of log(1 − θ) or θ."""
        if self.is_beta:
            parts = self.events, self.size - self.events
            return [part.digamma() - self.size.digamma() for part in parts]
        return [self.events.digamma() - self.size.log(), self.events / self.size]


@law(
    "groups.empirical_bayes",
    subjects=tuple(_FAMILIES),
    needs=["empirical_prior"],
    inputs=arguments_of("empirical_prior"),
    examples=12,
)
def empirical_bayes(trial: Trial, given: Given) -> None:
    """The empirical prior is the average of its own posteriors in its sufficient statistics, and
    no other prior has more evidence (Gill, views on priors)."""
    data = [tuple(map(real, group.values())) for group in _groups(trial, given)]
    is_beta = trial.subject == "binomial_groups"
    if not any(events > 0 and (events < size or not is_beta) for events, size in data):
        trial.refuses("empirical_prior", given)
        return
    names = ["mean", *model_of(_FAMILIES[trial.subject].model).prior]
    mean, first, second = trial.fields(names, "empirical_prior", given).values()
    events, size = (sum(column, arb(0)) for column in zip(*data, strict=True))

    def log_evidence_of(prior: _Belief) -> arb:
        return sum((prior.after(*group).log_mass() - prior.log_mass() for group in data), arb(0))

    if first.is_finite():
        prior = _Belief(is_beta, first, first + second if is_beta else 1 / second)
        posteriors = [prior.after(*group) for group in data]
        _require_stationary(trial, prior, posteriors, mean)
        means, best = [each.events / each.size for each in posteriors], log_evidence_of(prior)
    else:
        trial.equal("the common θ", mean, events / size)
        means, rest = [mean] * len(data), (size - events) * (1 - mean).log() if is_beta else -events
        best = events * mean.log() + rest
    require_list(trial, "empirical_means", given, means)
    for count in (arb(1.3) * arb(3) ** power for power in range(-6, 8)):
        other = log_evidence_of(_Belief(is_beta, count, count * size / events))
        trial.at_most(f"the log evidence of a prior of {shown(count)} events", other, best, scale=1)


def _require_stationary(trial: Trial, prior: _Belief, posteriors: list[_Belief], mean: arb) -> None:
    trial.equal("the prior's mean", mean, prior.events / prior.size)
    columns = zip(*(each.statistics() for each in posteriors), strict=True)
    for expected, column in zip(prior.statistics(), columns, strict=True):
        average = sum(column, arb(0)) / len(posteriors)
        trial.equal("a statistic's average over the posteriors", average, expected)
