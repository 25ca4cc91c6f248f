"""Each distribution's kernel, from its definition in the mpmath reference.

A distribution that has none there is checked from its own density formula, which tests all but
the meaning of its parameters.
"""

from collections.abc import Callable, Mapping
from typing import Any, Final

from flint import arb

from bayesref import catalogue, reference
from bayesref.catalogue.on_mpmath import as_argument
from bayesref.laws.answers import exactly, real
from bayesref.laws.measures.continuous import Continuous
from bayesref.laws.measures.discrete import summed
from bayesref.laws.measures.measure import Kernel, Measure
from bayesref.numerics.certify import certify
from bayesref.numerics.exact import exact
from bayesref.numerics.working import work
from bayesref.reference.distribution import Distribution

_ZERO: Final = arb(0)


def kernel_from(family: Distribution) -> Kernel:
    """The kernel of a family of the mpmath reference, which was given balls as parameters."""
    first, last = real(family.first), real(family.last)
    if first == last:
        return Kernel(lambda _: _ZERO, first, last, first, lambda _: _ZERO)
    hint = None if (typical := family.typical()) is None else real(typical)
    step = family.step if isinstance(family, reference.Discrete) else None
    return Kernel(family.log_kernel, first, last, hint, step and (lambda k: step(arb(k))))


def log_density_of(family: Distribution, x: arb, constant: arb | None = None) -> arb:
    """The same family's log density, with its constant, which is given if it is known."""
    if family.first is family.last:
        return _ZERO if x == real(family.first) else arb.neg_inf()
    log: arb = family.log_kernel(x) + (family.log_constant() if constant is None else constant)
    return log


def _on_mpmath(definition: Callable[..., Any], arguments: Mapping[str, Any]) -> Kernel:
    """The kernel of a family whose formula needs mpmath's own functions. It is much slower."""
    with reference.working(work.bits):
        family = definition(**{name: as_argument(_exact(x)) for name, x in arguments.items()})
        hint = family.typical()

    def log(x: arb) -> arb:
        with reference.working(work.bits):
            return real(family.log_density(reference.mp.ldexp(*map(int, x.mid().man_exp()))))

    def step(k: int) -> arb:
        return (log(arb(k + 1)) - log(arb(k))).exp()

    ends = real(family.first), real(family.last)
    return Kernel(
        log, *ends, None if hint is None else real(hint), step if family.discrete else None
    )


def _exact(value: Any) -> Any:
    """An argument with each number exact. A ball goes as its midpoint."""
    if isinstance(value, list):
        return [*map(_exact, value)]
    if isinstance(value, arb):
        return exactly(value) if value.is_finite() else exact(float(value))
    return exact(value)


def own_kernel(formulas: Any, *, hinted: bool = True) -> Kernel:
    """The kernel of a certified distribution, from its density formula alone."""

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


def is_periodic(subject: str) -> bool:
    """Whether its density goes on beyond the one turn that is its support."""
    return bool(getattr(reference.definitions().get(subject), "periodic", False))


def parameters(subject: str, given: Mapping[str, Any]) -> dict[str, Any]:
    return {
        argument.name: given[argument.name] for argument in catalogue.subject(subject).arguments
    }


def built(subject: str, given: Mapping[str, Any]) -> Any:
    """The certified route's object for a subject, from the arguments among `given`."""
    values = parameters(subject, given).items()
    return catalogue.subject(subject).build(
        {name: exactly(x) if isinstance(x, arb) else x for name, x in values}
    )


def measure_of(kernel: Kernel) -> Measure:
    return Continuous(kernel) if kernel.step is None else summed(kernel)


def kernel_of(subject: str, given: Mapping[str, Any], *, strictly: bool = False) -> Kernel:
    """A distribution's kernel, from the parameters among `given`. A ball goes as its midpoint.

    A density that runs only on mpmath is slow to integrate, so it is used only `strictly`.
    Otherwise the certified density stands in, which `density.normalised` checks against it.
    """
    arguments = parameters(subject, given)
    definition: Any = reference.definitions().get(subject)
    if definition is None:
        return own_kernel(built(subject, given))
    if getattr(definition, "log_kernel", Distribution.log_kernel) is Distribution.log_kernel:
        is_defined = strictly or is_discrete(subject)
        return (
            _on_mpmath(definition, arguments) if is_defined else own_kernel(built(subject, given))
        )
    return kernel_from(definition(**{name: real(x).mid() for name, x in arguments.items()}))


def defined(subject: str, given: Mapping[str, Any], *, strictly: bool = False) -> Measure:
    return measure_of(kernel_of(subject, given, strictly=strictly))
