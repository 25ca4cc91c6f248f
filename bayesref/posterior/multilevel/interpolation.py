"""Partial integrals of densities that are known at equally spaced points and vanish at both ends.

Such a density is close to its trigonometric interpolant, whose terms fall as fast as the error of
the trapezoid rule does. The last of them estimate the error.
"""

import numpy as np

from bayesref.posterior.multilevel.formulas import Floats, Indices


class FourierInterpolant:
    """An odd number of masses along the first axis, which lie at the places 0, 1, 2, …"""

    def __init__(self, masses: Floats) -> None:
        self._masses, self._size = masses, len(masses)
        self._waves = np.fft.rfft(masses, axis=0)
        last = abs(self._waves[-2:]).max(0)
        self.error = np.asarray(last + 8 * (abs(masses[0]) + abs(masses[-1])))

    def cdf(self, places: Floats, chosen: Indices | slice = slice(None)) -> tuple[Floats, Floats]:
        """The mass below a place on each chosen line of the last axis, and the density there."""
        inside = np.clip(np.nan_to_num(places), -0.5, self._size - 0.5)
        waves, rate = self._waves[..., chosen], 2j * np.pi / self._size
        turn = np.exp(rate * inside)
        density = mass = np.zeros(1, complex)
        for k in range(len(waves) - 1, 0, -1):
            density, mass = (density + waves[k]) * turn, (mass + waves[k] / (rate * k)) * turn
        orders = np.arange(1, len(waves))
        start = np.tensordot(np.exp(-rate * orders / 2) / (rate * orders), waves[1:], 1)
        below = waves[0].real * (inside + 0.5) + 2 * (mass - start).real
        return below / self._size, (waves[0] + 2 * density).real * (inside == places) / self._size

    def quantiles(self, levels: Floats, chosen: Indices) -> Floats:
        """The place on each chosen line below which that much mass lies, to 1e-6 of a step."""
        places = (self._masses.cumsum(0)[..., chosen] < levels).sum(0).astype(float)
        low, high = places - 1, places + 1
        for _ in range(5):
            below, density = self.cdf(places, chosen)
            low, high = (
                np.where(below < levels, places, low),
                np.where(below < levels, high, places),
            )
            newton = places + (levels - below) / density
            places = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
        return np.asarray(places)
