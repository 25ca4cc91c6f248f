"""What to grade, over which domain and to what accuracy.

`options` checks each value, from the command line, from Python or from `pyproject`.
`layers` lays those over each other as `Settings`, and works out each quantity's `scope`.
"""

from bayesref.grading.settings.layers import Settings, settings_of
from bayesref.grading.settings.scope import (
    DEFAULT_CASES,
    DEFAULT_TIMEOUT,
    Scope,
    sampler_cases,
    slowness,
)

__all__ = [
    "DEFAULT_CASES",
    "DEFAULT_TIMEOUT",
    "Scope",
    "Settings",
    "sampler_cases",
    "settings_of",
    "slowness",
]
