"""From answers to a probability. Training, the estimator and serving all predict with this.

With k items answered, an answer with log-likelihood ratio r adds this to the log odds of the base rate:

    (weight + independence[k] * (lone_weight - weight)) * r + offsets[k] / k

`independence` falls from 1 for a single answer to 0 for a full record, where the fitted weights keep related answers
from being counted several times. A lone weight of 1 makes a single answer count as in Bayes' rule.
"""

from typing import NamedTuple

import numpy as np

from caregauge.kinds.adjustment import logit
from caregauge.kinds.naive_bayes.items import Items

LARGEST_LOG_ODDS = 13.0
"""About 2 in a million from certainty. Much nearer, a probability no longer holds its log odds to 1e-9."""


class Weighting(NamedTuple):
    weights: np.ndarray
    """Shape (items,)."""
    lone_weights: np.ndarray
    """Shape (items,), for when nothing else is answered."""
    independence: np.ndarray
    """Shape (items + 1,), by the number answered."""
    offsets: np.ndarray
    """Shape (items + 1,), by the number answered."""

    @classmethod
    def plain(cls, items: int) -> "Weighting":
        """The product of the likelihood ratios as they are."""
        return cls(np.ones(items), np.ones(items), np.ones(items + 1), np.zeros(items + 1))

    def weights_at(self, answered: int) -> np.ndarray:
        return self.weights + self.independence[answered] * (self.lone_weights - self.weights)


class Evidence:
    def __init__(self, base_rate: float, items: Items, likelihoods: np.ndarray, weighting: Weighting) -> None:
        """`likelihoods` has shape (2, slots): among non-cases, then cases. It is 1 for "not answered"."""
        self.base_rate = base_rate
        self.items = items
        self.likelihoods = likelihoods
        self.weighting = weighting
        self.base_log_odds = float(logit(base_rate))
        self.log_ratios = np.log(likelihoods[1] / likelihoods[0])
        weighted = weighting.weights[items.item_of_slot] * self.log_ratios
        alone = weighting.lone_weights[items.item_of_slot] * self.log_ratios
        self.terms = np.stack([weighted, alone - weighted, items.is_answer])
        """For each slot: its weighted ratio, how much more it counts alone, and 1 if it is an answer."""
        self._ones = np.ones(len(items))
        self._lowest = -LARGEST_LOG_ODDS - self.base_log_odds
        self._highest = LARGEST_LOG_ODDS - self.base_log_odds

    def sums(self, slots: np.ndarray) -> np.ndarray:
        """Shape (cases, items) to each case's sum of `terms`, shape (3, cases)."""
        return np.vecdot(self.terms.take(slots, axis=1), self._ones)  # NumPy sums short rows three times as slowly.

    def shifts(self, sums: np.ndarray) -> np.ndarray:
        """What the answers add to the log odds."""
        answered = sums[2].astype(np.intp)
        shifts = sums[0] + self.weighting.independence[answered] * sums[1] + self.weighting.offsets[answered]
        return np.minimum(np.maximum(shifts, self._lowest), self._highest)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        shifts = self.shifts(self.sums(self.items.slots(values)))
        # In this form a shift of 0 gives the base rate to the last bit.
        return self.base_rate / (self.base_rate + (1 - self.base_rate) / np.exp(shifts))
