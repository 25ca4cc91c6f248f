"""A whole check, as the calling process sees it.

`plan` chooses the quantities, `schedule` hands their tasks to workers, and a `quantity_run`
gathers each one's results. `given_answers` does the same for answers computed elsewhere.
"""

from bayesref.grading.run.given_answers import grade_answered
from bayesref.grading.run.schedule import check

__all__ = ["check", "grade_answered"]
