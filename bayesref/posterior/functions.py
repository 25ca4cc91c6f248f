"""Models whose log density is a Python function, of which only values can be seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayesref.errors import InvalidError, quoted
from bayesref.numerics.exact import exact
from bayesref.posterior.black_box import black_box
from bayesref.posterior.model import problem_of, read_priors
from bayesref.posterior.small import SmallPosterior
from bayesref.symbolic.algebra import ZERO_TERM


def _as_prior(name: str, given: Any) -> str:
    if isinstance(given, str):
        return given
    if not isinstance(given, tuple | list) or len(given) != 2:
        raise InvalidError(
            f"{quoted(name)} needs a prior as text, or its support as (lower, upper)"
        )
    return "flat(lower={}, upper={})".format(*map(exact, given))


class FunctionModel:
    """A log density given as a function, which takes each parameter as a keyword argument.

    `parameters` maps each name to its prior as text, and the function is then the log likelihood;
    or to its support, (lower, upper), and the function then includes its prior. Every peak must
    be uphill of one of the `hints`, each of which maps the names to values.

    The function is given NumPy arrays, or floats if it cannot take them, and then about 11 digits
    can be had. With `arithmetic="mpmath"` it is given mpmath's numbers, for any number of digits.
    """

    rows = 0
    is_small = True

    def __init__(
        self,
        log_density: Callable[..., Any],
        parameters: Mapping[str, Any],
        hints: Sequence[Mapping[str, Any]],
        *,
        arithmetic: str = "numpy",
    ) -> None:
        if arithmetic not in ("numpy", "mpmath"):
            raise InvalidError(f"the arithmetic is numpy or mpmath, not {quoted(arithmetic)}")
        if not parameters:
            raise InvalidError("name at least one parameter")
        priors = read_priors({name: _as_prior(name, given) for name, given in parameters.items()})
        for name, prior in priors.items():
            if not isinstance(parameters[name], str):
                priors[name] = prior._replace(pieces=[(prior.support, ZERO_TERM)], proper=True)
            elif len(prior.pieces) > 1:
                raise InvalidError(f"give the components of {quoted(name)}'s prior one support")
        self.names = tuple(priors)
        self.proper = all(prior.proper for prior in priors.values())
        self.supports = {name: prior.support for name, prior in priors.items()}
        variables = [prior.variable for prior in priors.values()]
        precise = arithmetic == "mpmath"
        self.log_likelihood_term = black_box(
            lambda named: log_density(**named), variables, precise=precise
        )
        points = tuple(map(self._point, [hints] if isinstance(hints, Mapping) else hints))
        if not points:
            raise InvalidError("give at least one hint: a point near where the mass lies")
        problem = problem_of(priors, self.log_likelihood_term)
        self.problem = replace(problem, hints=points, is_precise=precise)

    def _point(self, hint: Mapping[str, Any]) -> tuple[float, ...]:
        if not isinstance(hint, Mapping) or set(hint) != set(self.names):
            raise InvalidError(f"a hint must map each of {', '.join(self.names)} to a value")
        for name, (lower, upper) in self.supports.items():
            if not (lower < exact(hint[name]) and upper > exact(hint[name])):
                raise InvalidError(f"a hint for {quoted(name)} must be between {lower} and {upper}")
        return tuple(float(exact(hint[name])) for name in self.names)

    def posterior(self, digits: int | None = None) -> SmallPosterior:
        return SmallPosterior(self, digits)
