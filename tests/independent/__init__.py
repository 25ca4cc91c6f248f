"""A second route to the catalogue's values, which imports nothing from bayesref.

It uses textbook formulas, series, continued fractions and quadrature, at many more bits than are
judged. It proves nothing; it is here to disagree. `judge` is the way in, for the tests of the
reference and of the golden files, and for benchmarks/reach.py and benchmarks/scorecard.py.

    python -m tests.independent    # every golden record; the tests leave out the slow ones
"""
