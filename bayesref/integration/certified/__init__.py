"""One-parameter posteriors whose every digit is proved, with all of the mass accounted for.

| Module | Job |
|---|---|
| `segments` | the support mapped onto a line t, and bounds on a formula over each cell of it |
| `row_sums` | polynomials that stand in for sums over many rows |
| `integrals` | Gauss's rule with a proved error, and bounds on the tails |
| `shape` | a formula's changes of sign, and its maxima |
| `engine` | means, quantiles, modes and HDRs, from those |
"""

from bayesref.integration.certified.engine import CertifiedEngine

__all__ = ["CertifiedEngine"]
