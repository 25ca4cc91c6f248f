"""Expectation propagation (Minka 2001): frames at each conditional's mean and covariance.

Where a conditional is skewed, its mode is a poor centre for integration; this one gains about a
digit. No result rests on its accuracy, only the speed of convergence.
"""

import numpy as np

from bayesref.posterior.multilevel.censored.conditionals import (
    CoefficientConditionals,
    Frames,
    log_phi_derivatives,
    times,
    whitening,
)

_SWEEPS = 60
# From this variance of some Φ's argument the edge is thin, and more sweeps are needed to keep it at
# one place in the frames of all scales.
_WIDE = 100.0
_DAMPING = 0.4
# Below this variance of every Φ's argument, each factor is nearly a Gaussian already.
_NARROW = 0.1


def matched_frames(conditionals: CoefficientConditionals, modes: Frames) -> Frames:
    """Improve on the frames at the modes.

    Every scale gets the same number of sweeps, so that frames vary smoothly from one to the next.
    """
    batches = conditionals.batches()
    variances = (((conditionals.rows @ modes.axes[batch]) ** 2).sum(-1) for batch in batches)
    if (widest := max(batch.max(initial=0) for batch in variances)) < _NARROW:
        return modes
    sweeps = _SWEEPS if widest < _WIDE else 3 * _SWEEPS
    parts = [_propagate(conditionals[batch], modes[batch], sweeps) for batch in batches]
    return Frames(
        np.concatenate([p.origin for p in parts]), np.concatenate([p.axes for p in parts])
    )


def _propagate(conditionals: CoefficientConditionals, modes: Frames, sweeps: int) -> Frames:
    """Each Φ(score + t) is approximated by exp(pull·t − precision·t²/2), at first by Taylor."""
    counts, scores = conditionals.counts, conditionals.scores(modes.origin)
    gaussian, censored = conditionals.root @ modes.axes, conditionals.rows @ modes.axes
    residual = times(conditionals.root, modes.origin) - conditionals.target
    pull, precision = log_phi_derivatives(scores)
    for _ in range(sweeps):
        weighted = np.sqrt(precision * counts)[..., None] * censored
        root = whitening(np.concatenate([gaussian, weighted], axis=1))
        gradient = times(censored.mT, pull * counts) - times(gaussian.mT, residual)
        centre = times(root, times(root.mT, gradient))
        mean, variance = times(censored, centre), ((censored @ root) ** 2).sum(-1)
        # The distribution of t without this row (the cavity), and what the true factor does to it.
        kept = np.maximum(1 - precision * variance, 1e-12)
        mean, variance = (mean - variance * pull) / kept, variance / kept
        slope, curvature = log_phi_derivatives((scores + mean) / np.sqrt(1 + variance))
        damped = _DAMPING / (1 + variance * (1 - np.minimum(curvature, 1)))
        pull = (1 - _DAMPING) * pull + damped * (slope * np.sqrt(1 + variance) + mean * curvature)
        precision = (1 - _DAMPING) * precision + damped * curvature
    return Frames(modes.origin + times(modes.axes, centre), modes.axes @ root)
