"""Random halves of the training rows, and the uncertainty that refits on them show."""

import numpy as np

from caregauge.errors import CareGaugeError
from caregauge.kinds.naive_bayes import tables
from caregauge.kinds.naive_bayes.calibration import Calibration
from caregauge.kinds.naive_bayes.evidence import Evidence
from caregauge.kinds.naive_bayes.fitting import Fit
from caregauge.kinds.naive_bayes.uncertainty import Uncertainty
from caregauge.kinds.naive_bayes.weights import fit_weights
from caregauge.kinds.splits import stratified_holdout

_REFITS = 60


def halves(outcomes: np.ndarray, people: np.ndarray | None, count: int, random: np.random.Generator) -> np.ndarray:
    """Shape (count, rows). Each half is followed by the rest, so that everybody is in equally many."""
    chosen = np.empty((count, len(outcomes)), dtype=bool)
    for index in range(count):
        chosen[index] = ~chosen[index - 1] if index % 2 else stratified_holdout(outcomes, people, 0.5, random)
        if any(np.ptp(outcomes[side]) == 0 for side in (chosen[index], ~chosen[index])):
            raise CareGaugeError("Too few people have one of the outcomes for it to be in both halves. Add rows.")
    return chosen


def measure_uncertainty(
    fit: Fit,
    values: np.ndarray,
    outcomes: np.ndarray,
    people: np.ndarray | None,
    smoothing: float,
    random: np.random.Generator,
) -> Uncertainty:
    """An estimate varies between halves of one sample as much as it does between whole samples."""
    items = fit.evidence.items
    slots = items.slots(values)
    *means, lone_weight = fit.calibration
    draws = random.multivariate_normal(means, fit.calibration_covariance, _REFITS, method="cholesky")
    calibrations = [Calibration(*draw)._replace(lone_weight=lone_weight) for draw in draws]
    refits = []
    # Only the first of each pair, since the second mirrors it.
    for half, calibration in zip(halves(outcomes, people, 2 * _REFITS, random)[::2], calibrations, strict=True):
        counts = tables.count_answers(items, slots[half], outcomes[half])
        left_out = tables.left_out_log_ratios(items, counts, smoothing / 2)[outcomes[half, None], slots[half]]
        weighting = calibration.weighting(*fit_weights(left_out, outcomes[half], fit.lasso, share=0.5))
        refits.append(
            Evidence(fit.evidence.base_rate, items, tables.likelihoods(items, counts, smoothing / 2), weighting)
        )

    # The logarithm of a smoothed count n + a has a posterior variance near 1 / (n + a). Refits show n / (n + a)².
    counts = tables.count_answers(items, slots, outcomes)
    pseudo_counts = tables.pseudo_counts(items, counts, smoothing)
    prior_variances = (pseudo_counts / np.where(items.is_answer, counts + pseudo_counts, 1) ** 2).sum(axis=0)

    residuals = outcomes - outcomes.mean()
    by_person = residuals if people is None else np.bincount(np.unique(people, return_inverse=True)[1], residuals)
    return Uncertainty(
        np.stack([refit.terms[:2].T for refit in refits], axis=-1),
        np.stack([refit.weighting.independence for refit in refits], axis=-1),
        np.stack([refit.weighting.offsets for refit in refits], axis=-1),
        prior_variances,
        np.array([by_person @ by_person / (residuals @ residuals) ** 2]),
    )
