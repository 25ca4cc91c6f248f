"""Posteriors with exact answers, and the grading of a general-purpose sampler on them.

`densities` and `posteriors` hold the formulas, and `targets` the list. `calling` runs the user's
sampler once, `answers` grades what it returned, `stages` decides when to ask again, and `run` goes
over the targets.
"""

from bayesref.testbed.target import Target
from bayesref.testbed.targets import TARGETS

__all__ = ["TARGETS", "Target"]
