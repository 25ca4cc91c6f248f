"""Each quantity's name, arguments, definition and formula."""

from bayesref.catalogue.index import SUBJECTS, find, matching, quantities, subject
from bayesref.catalogue.quantity import ARITHMETICS, DEFAULT_DIGITS, MAX_DIGITS, Argument, Quantity
from bayesref.catalogue.result import Result

__all__ = [
    "ARITHMETICS",
    "DEFAULT_DIGITS",
    "MAX_DIGITS",
    "SUBJECTS",
    "Argument",
    "Quantity",
    "Result",
    "find",
    "matching",
    "quantities",
    "subject",
]
