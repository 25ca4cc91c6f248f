"""Living with known faults: a run fails on a new fault or on lost digits, and cannot pass if it
leaves ungraded much of what was recorded.

Two faults of one quantity can look alike, and another seed meets a known fault at other inputs.
So the baseline keeps inputs, right ones too, with their digits, and every run asks them again.

    file        what is stored
    coverage    how much of each quantity was graded, then and now
    answers     one quantity's recorded inputs beside today's answers
    draws       the same for a sampler
    steps       `compare` and `update`, over a whole report
    of_models   the same for a model's code, which has named mistakes in place of inputs
"""

from bayesref.grading.baseline.coverage import recorded_names
from bayesref.grading.baseline.file import load
from bayesref.grading.baseline.steps import compare, forget, update

__all__ = ["compare", "forget", "load", "recorded_names", "update"]
