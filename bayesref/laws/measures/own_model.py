"""A conjugate model that has no definition here, from its own prior density and likelihood.

That tests its updating rule and all that follows from it, but not the meaning of its arguments.
"""

from collections.abc import Callable
from random import Random
from typing import Any, Final

from bayesref import catalogue
from bayesref.cases.domains import Domain
from bayesref.cases.tiers import ORDINARY
from bayesref.catalogue.quantity import Subject
from bayesref.errors import InvalidError, UndecidedError
from bayesref.laws.answers import nearly_improper, real
from bayesref.laws.measures.distributions import built, distributions, own_kernel
from bayesref.laws.measures.measure import Function, Kernel
from bayesref.laws.measures.model import Model, Values
from bayesref.numerics.exact import exact
from bayesref.numerics.working import session

_EXAMPLES: Final = 6
"""Enough for two arguments not to be equal in all of them."""


class OwnModel(Model):
    """Which argument is the statistic, the size and so on is found from a few drawn examples."""

    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self.parameters = getattr(subject.formulas, "free_parameters", 1)
        self.is_whole = self.parameters == 1
        domain, generator = Domain(subject.quantity("posterior"), ORDINARY), Random(0)
        self._examples = [domain.random(generator) for _ in range(_EXAMPLES)]
        with session(64):
            model = self._built(self._examples[0])
            names = (argument.name for argument in subject.arguments)
            self.prior = dict(zip(model.posterior(), names, strict=False))
            self.statistic = self._argument("replicate", lambda pair: pair[1])
            self.size = self._argument("sample_size", lambda size: size)
            if "posterior_predictive" in subject.operations:
                future = model.predictive_distribution(1)
                self.predictive = _family(future, model.posterior_predictive(1))
            if "posterior_marginal" in subject.operations:
                self.marginal = _family(model.posterior_distribution(), model.posterior_marginal())

    def _argument(self, method: str, pick: Callable[[Any], Any]) -> str:
        """The argument of the data that a method of the model hands back, if there is one."""
        if not hasattr(self._subject.formulas, method):
            return ""
        names = [argument.name for argument in self._subject.arguments[len(self.prior) :]]
        for given in self._examples:
            value = pick(getattr(self._built(given), method)())
            names = [name for name in names if exact(given[name]) == value]
        return names[0] if len(names) == 1 else ""

    def _built(self, given: Values) -> Any:
        try:
            return built(self._subject.name, given)
        except InvalidError as error:
            raise UndecidedError(f"the model's formulas stop short of this: {error}") from None

    def _proper(self, given: Values) -> dict[str, Any]:
        """An improper prior has no density, so a proper one very near it stands in."""
        return {**given, **nearly_improper(self._subject.name, given, self.prior.values())}

    def prior_kernel(self, given: Values) -> Kernel:
        proper = self._proper(given)
        prior = self._built(proper).prior_distribution()
        # The median of a nearly improper prior is out of reach, and would be no guide.
        return own_kernel(prior, hinted=proper == given)

    def log_likelihood(self, given: Values) -> Function:
        model = self._built(self._proper(given))
        return lambda theta: real(model.sampling_density(theta).log())

    def single(self, observation: Any) -> Values:
        return {}


def _family(distribution: object, parameters: Values) -> str:
    """Its name, if it is one of the catalogue's and these are that one's arguments."""
    for family in map(catalogue.subject, distributions()):
        kind = family.formulas
        is_related = isinstance(distribution, kind) or issubclass(kind, type(distribution))
        if is_related and parameters.keys() == {argument.name for argument in family.arguments}:
            return family.name
    return ""
