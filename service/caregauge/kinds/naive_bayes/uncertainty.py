"""How far a score might be from the one that other training data of the same size would give."""

import math
from typing import NamedTuple

import numpy as np

_NORMAL_QUANTILE_95 = 1.959963984540054


class Uncertainty(NamedTuple):
    """Deviations are those of refits on random halves, scaled so that the sum of their squares is a variance."""

    deviations: np.ndarray
    """Shape (slots, 2, refits): of the weighted log-likelihood ratio, and of the plain one."""
    offset_deviations: np.ndarray
    """Shape (refits,)."""
    prior_variances: np.ndarray
    """Shape (slots,). What refits cannot show: an answer that no case gave is missing from every one of them."""
    base_rate_variance: np.ndarray
    """Shape (1,), of its log odds."""

    def margin(self, slots: np.ndarray, weights: np.ndarray, independence: float) -> float:
        """Half the width of a 95% interval for one case's log odds."""
        weighted, plain = np.add.reduce(self.deviations.take(slots, axis=0))
        deviations = (1 - independence) * (weighted + self.offset_deviations) + independence * plain
        variance = deviations.dot(deviations) + (weights * weights).dot(self.prior_variances.take(slots))
        return _NORMAL_QUANTILE_95 * math.sqrt(variance + self.base_rate_variance[0])
