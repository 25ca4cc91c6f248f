"""Where in its distribution a sampled case's point lies, for maps of correct digits."""

from bayesref import catalogue
from bayesref.errors import BayesrefError
from bayesref.grading.implementation import Arguments
from bayesref.grading.judging.truth import sibling, truth_at


def sample_tail(name: str, args: Arguments) -> float | None:
    """The natural log of cdf/sf at `x`, which may be infinite; None if there is no such point."""
    quantity = catalogue.find(name)
    lower, upper = sibling(quantity, "logcdf"), sibling(quantity, "logsf")
    if "x" not in args or not (lower and upper):
        return None
    try:
        return float(truth_at(lower, args, 12) - truth_at(upper, args, 12))
    except BayesrefError:
        return None
