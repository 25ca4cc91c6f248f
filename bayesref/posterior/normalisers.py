"""Forms of a truncated distribution's normaliser that keep their digits far along a tail."""

from bayesref.posterior.scope import Limit
from bayesref.symbolic import tails
from bayesref.symbolic.algebra import ZERO_TERM, Term, capped, either, linear, log, node

Span = tuple[Limit, Limit]


def log_difference(larger: Term, smaller: Term) -> Term:
    """log(e^larger − e^smaller), with 1 − e⁻ᶻ written as the cdf of a gamma of shape 1."""
    return larger + tails.LOWER_GAMMA(log(larger - smaller), 1)


def truncated_normal(plain: Term, x: Term, span: Span, mean: Term, sd: Term) -> Term:
    """The log density at x of a normal truncated to `span`.

    `plain` is the log density less the log normaliser, and the two cancel when the mean is far
    outside the limits. There it is written with Mills's ratio, and the common square left out.
    """
    gaps, rooms = _gaps(mean, span), _gaps(x, span)
    for gap, room in zip(gaps, rooms, strict=True):
        near = tails.log_mills(-gap / sd)
        outside = gap * room / sd**2 - room**2 / 2 / sd**2 - log(sd) - near
        if len(gaps) == 2:
            width = -rooms[0] - rooms[1]
            shrink = capped(tails.log_mills(-(gap + width) / sd) - near, ZERO_TERM)
            outside -= log_difference(ZERO_TERM, shrink - width * (gap + width / 2) / sd**2)
        plain = either(-gap, outside, plain)
    return plain if len(gaps) == 1 else capped(plain, _ceiling(x, span, mean, sd))


def _ceiling(x: Term, span: Span, mean: Term, sd: Term) -> Term:
    """An upper bound on that log density, in which nothing cancels wherever the mean lies.

    Within min(sd, sd²/gap, half the span) of the nearest point to the mean, the density falls by
    less than e^(3/2), which bounds the mass from below.
    """
    lower, upper = span
    assert isinstance(lower, Term) and isinstance(upper, Term)
    nearest = node("at_most", (node("at_least", (mean, lower)), upper))
    gaps = [node("at_least", (gap, ZERO_TERM)) for gap in _gaps(mean, span)]
    pulls = linear((gap * room / sd**2, 1) for gap, room in zip(gaps, _gaps(x, span), strict=True))
    steepness = 1 / sd + (gaps[0] + gaps[1]) / sd**2 + 2 / (upper - lower)
    return pulls - (x - nearest) ** 2 / 2 / sd**2 + log(steepness) + 2


def _gaps(x: Term, span: Span) -> list[Term]:
    """How far x is outside each finite limit; negative inside."""
    return [
        sign * (x - end) for end, sign in zip(span, (-1, 1), strict=True) if isinstance(end, Term)
    ]
