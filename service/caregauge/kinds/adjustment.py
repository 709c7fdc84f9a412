"""Moving a model's probabilities to another population."""

from typing import Any, NamedTuple

import numpy as np

_NEAREST_TO_CERTAIN = 1e-15


def logit(probability: Any) -> Any:
    probability = np.clip(probability, _NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)
    return np.log(probability / (1 - probability))


def expit(log_odds: Any) -> Any:
    """NumPy alone, since importing SciPy would add a third to a worker's memory."""
    return 1 / (1 + np.exp(np.minimum(-log_odds, 700)))


class Adjustment(NamedTuple):
    """A straight line on the log odds, from a recalibration, an assumed base rate or both."""

    intercept: float = 0.0
    slope: float = 1.0
    class_intercepts: tuple[float, ...] = ()
    """With several classes, the line is on the log probabilities, and each class has its own intercept."""

    def log_odds(self, log_odds: Any) -> Any:
        return self.intercept + self.slope * log_odds

    def probabilities(self, probabilities: Any) -> Any:
        if self == UNADJUSTED:
            return probabilities
        if not self.class_intercepts:
            return expit(self.log_odds(logit(probabilities)))
        weights = np.exp(self.class_intercepts) * np.maximum(probabilities, _NEAREST_TO_CERTAIN) ** self.slope
        return weights / weights.sum(axis=-1, keepdims=True)


UNADJUSTED = Adjustment()
