"""This route's value of a quantity, and whether a printed one agrees with it."""

import inspect
from math import inf

import gmpy2
import mpmath

from tests.independent.comparisons import COMPARISONS, SLOW
from tests.independent.criticism import CRITICISM
from tests.independent.families import FAMILIES
from tests.independent.groups import GROUPS
from tests.independent.model_files import summary
from tests.independent.models import MODELS
from tests.independent.numbers import Unchecked, Undefined, allowance, precision, real, tie
from tests.independent.operations import OPERATIONS
from tests.independent.recipes import RECIPES
from tests.independent.rules import RULES, hdr_threshold

_FUNCTIONS = RULES | RECIPES
_TEXT = ("proposition", "left", "right", "coefficient_prior", "likelihood")
_HARMLESS = ("scale", "sd", "mean", "loc", "x", "q", "estimate", "lower", "upper")
"""However large or small these are, no more cancels in a distribution."""


def agrees(name, arguments, text, digits, *, units=1, slow=False):
    """Whether each number of `text` is within `units` of its last digit.

    None where this route does not cover the case, or would take seconds and `slow` is not set.
    A disagreement stands only if it is still there at far more bits.
    """
    if name.startswith(SLOW) and not slow:
        return None
    bits, goal = _bits(name, arguments, text, digits)
    coarse = {}
    for effort in ((bits, goal), (bits + 2600, 2 * goal + 200)):
        try:
            found, verdict = _attempt(name, arguments, text, (*effort, digits, units), coarse)
        except Unchecked:
            return None
        if verdict:
            return True
        coarse = found
    return False


def numbers(name, arguments, start, digits):
    """The value as a flat list of mpmath's numbers. `start` only starts the searches."""
    bits, goal = _bits(name, arguments, start, digits)
    with precision(bits + 600, mpmath, goal + 200, digits):
        return [*map(real, _leaves(_compute(name, arguments, start)).values())]


def _attempt(name, arguments, text, effort, coarse):
    bits, *rest = effort
    for library in (mpmath,) if name.startswith("tobit.") else (gmpy2, mpmath):
        with precision(bits, library, *rest) as flags:
            try:
                found = _leaves(_compute(name, arguments, text))
            except (ArithmeticError, TypeError, ValueError):  # Too few bits, or a wild start.
                found = {}
            printed = _leaves(_read(text))
            verdict = printed.keys() == found.keys() and all(
                _is_same(leaf, found[path], coarse.get(path)) for path, leaf in printed.items()
            )
            if not (flags.underflow or flags.overflow):
                break
    return found, verdict


def _is_same(printed, found, coarse):
    if isinstance(printed, str | bool) or isinstance(found, str | int | None):
        return printed == found
    if abs(printed) == inf:
        return printed == found
    if not printed and 0 < abs(found) < inf and coarse is not None:
        # What is left of a true zero shrinks as the bits grow. A tiny number stays.
        return mpmath.mag(found) < (
            mpmath.mag(coarse) - 100 if 0 < abs(coarse) < inf else mpmath.mag(tie())
        )
    return abs(printed - found) <= allowance(printed)


def _bits(name, arguments, text, digits):
    """Enough for what usually cancels, and the accuracy that series need."""
    subject = name.partition(".")[0]
    harmless = _HARMLESS if subject in FAMILIES else ()
    with precision(53, mpmath):
        sizes = {key: _size(_read(item)) for key, item in arguments.items() if key not in _TEXT}
        counts = [x for x in _leaves(text).values() if isinstance(x, str) and x.isdigit()]
        goal = 4 * digits + 100 + _size(_read(counts))
    if name.endswith(".hdr") or subject == "student_t":  # A tiny mass is a difference of tails.
        goal += sizes.get("mass", 0)
    most = max((size for key, size in sizes.items() if key not in harmless), default=0)
    return goal + (2500 if subject == "truncated_normal" else 40 + 3 * most), goal


def _size(item):
    leaves = (x for x in _leaves(item).values() if not isinstance(x, str) and 0 < abs(x) < inf)
    return max((abs(mpmath.mag(x)) for x in leaves), default=0)


def _leaves(item, path=()):
    if not isinstance(item, dict | list):
        return {path: item}
    entries = item.items() if isinstance(item, dict) else enumerate(item)
    return {at: leaf for key, entry in entries for at, leaf in _leaves(entry, (*path, key)).items()}


def _read(item):
    """Numbers in place of text, leaving words as they are."""
    if isinstance(item, dict):
        return {key: entry if key in _TEXT else _read(entry) for key, entry in item.items()}
    if isinstance(item, list):
        return [*map(_read, item)]
    if isinstance(item, bool):
        return item
    top, _, bottom = (item, 0, 1) if isinstance(item, int | float) else str(item).partition("/")
    try:
        return real(top) / real(bottom or 1)
    except ValueError:
        return item


def _built(kind, arguments):
    names = inspect.signature(kind).parameters
    own = {name: arguments[name] for name in arguments if name in names}
    return kind(**own), {name: arguments[name] for name in arguments if name not in names}


def _compute(name, given, text):
    arguments, start = _read(given), _read(text)
    subject, _, operation = name.partition(".")
    try:
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](**arguments)
        if name == "zero_truncated_normal.hdr_threshold":
            return hdr_threshold(start, **arguments)
        if name == "model_file.summary":
            return summary(start, **arguments)
        if subject in GROUPS | COMPARISONS:
            return (GROUPS | COMPARISONS)[subject](operation, start, **arguments)
        for kinds, operations in ((FAMILIES, OPERATIONS), (MODELS, CRITICISM)):
            if subject in kinds and operation in operations:
                built, rest = _built(kinds[subject], arguments)
                return operations[operation](built, start, **rest)
        if hasattr(MODELS.get(subject), operation):
            model, rest = _built(MODELS[subject], arguments)
            return getattr(model, operation)(**rest)
    except Undefined:
        return "undefined"
    raise Unchecked(f"no second route to {name}")
