"""Grading without a running implementation: test vectors out, and files of answers back in."""
