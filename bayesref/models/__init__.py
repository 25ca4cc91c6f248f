"""Subjects that are not distributions: conjugate models, comparisons, tests and rules."""
