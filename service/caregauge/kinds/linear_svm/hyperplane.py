"""The one weight vector that an ensemble's mean comes to. Validation, the estimator and the scorer all use it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caregauge.kinds.adjustment import expit

MOST_LOG_ODDS = 20.0
"""Two in a billion. No sample supports more certainty, and no probability may round to 0 or 1."""


class Hyperplane(NamedTuple):
    weights: np.ndarray
    """Per unit of each column."""
    centres: np.ndarray
    """Each column's training mean, which also stands in for a missing value."""
    intercept: float
    """The decision score at the centres."""

    def terms(self, values: np.ndarray) -> np.ndarray:
        """What each column adds to the decision score: shape (cases, columns)."""
        return self._deviations(values) * self.weights

    def scores(self, values: np.ndarray) -> np.ndarray:
        # Unlike a matrix product, `vecdot` sums a row in the same order whatever else is in the batch.
        return np.vecdot(self._deviations(values), self.weights) + self.intercept

    def _deviations(self, values: np.ndarray) -> np.ndarray:
        deviations = np.subtract(values, self.centres, order="C")
        np.copyto(deviations, 0.0, where=np.isnan(deviations))
        return deviations


class Sigmoid(NamedTuple):
    """From a decision score to a probability."""

    intercept: float
    slope: float

    def log_odds(self, scores: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(self.intercept + self.slope * scores, -MOST_LOG_ODDS), MOST_LOG_ODDS)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.log_odds(scores))


def mean_of(planes: Sequence[Hyperplane], centres: np.ndarray) -> Hyperplane:
    """The plane whose score for a complete case is the mean of theirs."""
    weights, own_centres, intercepts = (np.array(part) for part in zip(*planes, strict=True))
    at_centres = intercepts + (weights * (centres - own_centres)).sum(axis=1)
    return Hyperplane(weights.mean(axis=0), centres, float(at_centres.mean()))


def known_means(values: np.ndarray) -> np.ndarray:
    """Each column's mean without its gaps, or 0 if it has nothing else."""
    known = ~np.isnan(values)
    return np.where(known, values, 0.0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
