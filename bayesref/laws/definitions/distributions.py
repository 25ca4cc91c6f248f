"""Each distribution's kernel, as the texts define it.

A distribution that has none here is checked from its own density formula, which tests all but
the meaning of its parameters.
"""

from collections.abc import Callable, Mapping
from typing import Any, Final

from flint import arb

from bayesref import catalogue
from bayesref.laws.answers import exactly, real
from bayesref.laws.definitions.continuous import Continuous
from bayesref.laws.definitions.discrete import summed
from bayesref.laws.definitions.measure import INFINITY, Kernel, Measure
from bayesref.numerics.certify import certify

_ZERO: Final = arb(0)


def beta(a: arb, b: arb) -> Kernel:
    """Whelan 3.5."""
    return Kernel(lambda x: (a - 1) * x.log() + (b - 1) * (1 - x).log(), _ZERO, arb(1), a / (a + b))


def gamma(shape: arb, scale: arb) -> Kernel:
    """Whelan 2.25."""
    return Kernel(lambda x: (shape - 1) * x.log() - x / scale, _ZERO, hint=shape * scale)


def exponential(scale: arb) -> Kernel:
    return Kernel(lambda x: -x / scale, _ZERO, hint=scale)


def inverse_gamma(shape: arb, scale: arb) -> Kernel:
    """As in Gill's Tobit prior."""
    return Kernel(lambda x: -(shape + 1) * x.log() - scale / x, _ZERO, hint=scale / shape)


def normal(mean: arb, sd: arb) -> Kernel:
    """Whelan 2.12."""
    curvature = -1 / (2 * sd * sd)
    return Kernel(lambda x: (gap := x - mean) * gap * curvature, hint=mean)


def log_normal(x: arb, mean: arb, variance: arb) -> arb:
    """Whelan 2.12 with its constant, for where the variance is itself unknown."""
    gap = x - mean
    return -(gap * gap / variance + (2 * arb.pi() * variance).log()) / 2


def truncated_normal(mean: arb, sd: arb, lower: arb, upper: arb) -> Kernel:
    """Whelan 2.49, with its sign corrected."""
    step = sd.min((upper - lower) / 2)
    return Kernel(normal(mean, sd).log, lower, upper, mean.max(lower + step).min(upper - step))


def student_t(df: arb, loc: arb, scale: arb) -> Kernel:
    power, unit = -(df + 1) / 2, df * scale * scale
    return Kernel(lambda x: power * ((gap := x - loc) * gap / unit).log1p(), hint=loc)


def gamma_reciprocal(shape: arb, scale: arb) -> Kernel:
    """The density of Θ at 1/x, times |dθ/dx| (Whelan 2.37)."""
    rate = gamma(shape, scale)
    return Kernel(lambda x: rate.log(1 / x) - 2 * x.log(), _ZERO, hint=1 / (shape * scale))


def gamma_log(shape: arb, scale: arb) -> Kernel:
    """The density of Θ at eˣ, times |dθ/dx| (Whelan 3.4)."""
    return Kernel(lambda x: (shape - 1) * x - x.exp() / scale + x, hint=(shape * scale).log())


def _certain(k: arb) -> Kernel:
    return Kernel(lambda _: _ZERO, k, k, k, lambda _: _ZERO)


def _counts(
    ratio: arb, last: arb, hint: arb, rising: arb | None = None, falling: arb | None = None
) -> Kernel:
    """ratio^k · Γ(rising + k) · Γ(falling + last − k) / (k! · (last − k)!), less what is absent."""
    if ratio.is_zero() or last.is_zero():
        return _certain(_ZERO)
    log_ratio, ends = ratio.log(), last.is_finite()

    def log(k: arb) -> arb:
        total = k * log_ratio - (k + 1).lgamma()
        total += 0 if rising is None else (rising + k).lgamma()
        total += 0 if falling is None else (falling + last - k).lgamma()
        return total - (last - k + 1).lgamma() if ends else total

    def step(k: int) -> arb:
        factor = ratio / (k + 1) if rising is None else ratio * (rising + k) / (k + 1)
        factor = factor * (last - k) if ends else factor
        return factor if falling is None else factor / (falling + last - (k + 1))

    return Kernel(log, _ZERO, last, hint, step)


def binomial(n: arb, p: arb) -> Kernel:
    """Gill, the beta-binomial example."""
    return _certain(n) if p == 1 else _counts(p / (1 - p), n, n * p)


def poisson(rate: arb) -> Kernel:
    """Whelan 2.24."""
    return _counts(rate, INFINITY, rate)


def beta_binomial(n: arb, a: arb, b: arb) -> Kernel:
    """Gill, the marginal distribution for y."""
    return _counts(arb(1), n, n * a / (a + b), rising=a, falling=b)


def negative_binomial(r: arb, p: arb) -> Kernel:
    return _counts(1 - p, INFINITY, r * (1 - p) / p, rising=r)


_DEFINED: Final[tuple[Callable[..., Kernel], ...]] = (
    *(beta, gamma, exponential, inverse_gamma, normal, truncated_normal, student_t),
    *(gamma_reciprocal, gamma_log, binomial, poisson, beta_binomial, negative_binomial),
)
KERNELS: Final = {definition.__name__: definition for definition in _DEFINED}


def own_kernel(formulas: Any, *, hinted: bool = True) -> Kernel:
    """That of one of the reference's distributions, from its density formula alone."""

    def log(x: arb) -> arb:
        return real(formulas.density(x).log())

    def step(k: int) -> arb:
        return (log(arb(k + 1)) - log(arb(k))).exp()

    first, last = map(real, formulas.support())
    hint = real(certify(formulas.median, 64)) if hinted else None
    return Kernel(log, first, last, hint, step if formulas.discrete else None)


def distributions() -> list[str]:
    """Every subject in the catalogue that has a density and a support."""
    subjects = map(catalogue.subject, catalogue.SUBJECTS)
    return [s.name for s in subjects if "pdf" in s.operations and hasattr(s.formulas, "support")]


def is_discrete(subject: str) -> bool:
    return bool(getattr(catalogue.subject(subject).formulas, "discrete", False))


def parameters(subject: str, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        argument.name: given[argument.name] for argument in catalogue.subject(subject).arguments
    }


def built(subject: str, given: Mapping[str, Any]) -> Any:
    """The reference's own object, from the arguments among `given`."""
    values = parameters(subject, given).items()
    return catalogue.subject(subject).build(
        {name: exactly(x) if isinstance(x, arb) else x for name, x in values}
    )


def measure_of(kernel: Kernel) -> Measure:
    return Continuous(kernel) if kernel.step is None else summed(kernel)


def kernel_of(subject: str, given: Mapping[str, Any]) -> Kernel:
    """A distribution's kernel, from the parameters among `given`. A ball goes as its midpoint."""
    arguments = parameters(subject, given)
    if subject in KERNELS:
        return KERNELS[subject](**{name: real(x).mid() for name, x in arguments.items()})
    return own_kernel(built(subject, given))


def defined(subject: str, given: Mapping[str, Any]) -> Measure:
    return measure_of(kernel_of(subject, given))
