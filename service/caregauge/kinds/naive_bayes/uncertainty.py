"""How far a score might be from the one that other training data of the same size would give."""

import math
from typing import NamedTuple

import numpy as np

_NORMAL_QUANTILE_95 = 1.959963984540054


class Uncertainty(NamedTuple):
    """Refits of one model's items on random halves of its rows. The last axis of their arrays is the refit."""

    refit_terms: np.ndarray
    """Shape (slots, 2, refits): the first two of `Evidence.terms`."""
    refit_independence: np.ndarray
    refit_offsets: np.ndarray
    prior_variances: np.ndarray
    """Shape (slots,). What refits cannot show: an answer that no case gave is missing from every one of them."""
    base_rate_variance: np.ndarray
    """Shape (1,), of its log odds."""

    def margin(self, slots: np.ndarray, weights: np.ndarray, answered: int) -> float:
        """Half the width of a 95% interval for one case's log odds."""
        weighted, more_alone = np.add.reduce(self.refit_terms.take(slots, axis=0))
        shifts = weighted + self.refit_independence[answered] * more_alone + self.refit_offsets[answered]
        deviations = shifts - np.add.reduce(shifts) / len(shifts)
        variance = deviations.dot(deviations) / (len(shifts) - 1) + self.base_rate_variance[0]
        return _NORMAL_QUANTILE_95 * math.sqrt(variance + (weights * weights).dot(self.prior_variances.take(slots)))
