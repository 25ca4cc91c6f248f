"""Living with known faults: a run fails only on a new fault, or on lost digits.

Two faults of one quantity can look alike, and another seed meets a known fault at other inputs.
So the baseline keeps inputs, right ones too, with their digits, and every run asks them again.
"""

from bayesref.grading.baseline.comparison import compare
from bayesref.grading.baseline.file import load
from bayesref.grading.baseline.recording import update

__all__ = ["compare", "load", "update"]
