"""A Kalman filter on the probability that one object is in view."""

from dataclasses import dataclass

_DRIFT_VARIANCE_PER_S = 0.1
_LOOK_VARIANCE = 0.25
_MAX_VARIANCE = _LOOK_VARIANCE / 2
"""However long ago the last look was, the next moves the belief by a third at most."""


@dataclass
class Belief:
    """How likely an object is to be in view.

    The probability is a random walk, of which each look is a noisy measurement.
    """

    probability: float = 0.0
    variance: float = _MAX_VARIANCE
    looked_s: float = 0.0

    def update(self, time_s: float, measured: float) -> None:
        predicted = min(self.variance + _DRIFT_VARIANCE_PER_S * (time_s - self.looked_s), _MAX_VARIANCE)
        gain = predicted / (predicted + _LOOK_VARIANCE)
        self.probability += gain * (measured - self.probability)
        self.variance, self.looked_s = (1 - gain) * predicted, time_s
