"""How the weights change with the number of answers, so that thin records are calibrated too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from caregauge.kinds.naive_bayes.evidence import Weighting
from caregauge.kinds.naive_bayes.weights import log_loss, minimise

_THINNED_COPIES = 4


class Records(NamedTuple):
    """Records as a model that was fitted without them sees them. Each field has shape (records,)."""

    outcomes: np.ndarray
    weighted: np.ndarray
    """The sum of the answers' weighted log-likelihood ratios, and the model's offset."""
    plain: np.ndarray
    answered: np.ndarray
    items: np.ndarray
    importance: np.ndarray


def thinned_records(
    outcomes: np.ndarray,
    ratios: np.ndarray,
    is_answered: np.ndarray,
    weights: np.ndarray,
    offset: float,
    random: np.random.Generator,
) -> Records:
    """Each record as it is, and copies with any share of the answers hidden, which together count as much."""
    rows, items = ratios.shape
    shares = (np.arange(_THINNED_COPIES)[:, None] + random.random((_THINNED_COPIES, rows))) / _THINNED_COPIES
    shares = np.vstack([np.ones(rows), shares**2])
    kept = (random.random((len(shares), rows, items), dtype=np.float32) < shares[..., None]) & is_answered
    shown = (kept * ratios).reshape(len(shares) * rows, items)
    return Records(
        np.tile(outcomes, len(shares)),
        shown @ weights + offset,
        shown.sum(axis=1),
        kept.sum(axis=2).ravel(),
        np.full(len(shown), items),
        np.repeat([0.5] + [0.5 / _THINNED_COPIES] * _THINNED_COPIES, rows),
    )


class Calibration(NamedTuple):
    scale: float = 1.0
    """What multiplies every weight."""
    log_overlap: float = 0.0
    """The higher, the fewer answers it takes for the weights to apply in full."""
    full_offset: float = 0.0
    thin_offset: float = 0.0
    lone_weight: float = 1.0
    """Below 1 where selection picks items that only looked good by chance."""

    def weighting(self, weights: np.ndarray, offset: float) -> Weighting:
        independence = _independence(np.arange(len(weights) + 1), len(weights), np.exp(self.log_overlap))
        offsets = (1 - independence) * (self.scale * offset + self.full_offset + self.thin_offset * independence)
        return Weighting(self.scale * weights, np.full(len(weights), self.lone_weight), independence, offsets)


_PRIOR_SPREADS = np.array(Calibration(scale=0.5, log_overlap=2.0, full_offset=1.0, thin_offset=1.0, lone_weight=1.0))
_COST_OF_LEAVING_BAYES_RULE = 2.0
"""In log likelihood. It keeps the lone weight at exactly 1 unless the records clearly ask for less."""


def fit_calibration(folds: Sequence[Records], base_rate: float) -> tuple[Calibration, np.ndarray]:
    """By maximum likelihood, with weak priors for where cases are few.

    Also gives the covariance of the fields but the lone weight, whose uncertainty is that of the tables themselves.
    """
    start = np.array(Calibration())
    if not folds:
        return Calibration(), np.diag(_PRIOR_SPREADS[:-1] ** 2)
    records = Records(*map(np.concatenate, zip(*folds, strict=True)))
    outcomes, weighted, plain, answered, items, importance = (field[records.answered > 0] for field in records)

    def predict(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each record's log odds, and their derivatives by the parameters."""
        scale, log_overlap, full_offset, thin_offset, lone_weight = parameters
        overlap = np.exp(log_overlap)
        independence = _independence(answered, items, overlap)
        dependence = 1 - independence
        dependent = scale * weighted + full_offset + thin_offset * independence
        by_independence = lone_weight * plain - dependent + dependence * thin_offset
        by_log_overlap = by_independence * independence * (1 / (1 + overlap * (answered - 1)) - 1)
        return (
            logit(base_rate) + dependence * dependent + independence * lone_weight * plain,
            np.array(
                [dependence * weighted, by_log_overlap, dependence, dependence * independence, independence * plain]
            ),
        )

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds, derivatives = predict(parameters)
        losses, residuals = log_loss(log_odds, outcomes)
        distance = (parameters - start) / _PRIOR_SPREADS
        gradient = derivatives @ (residuals * importance) + distance / _PRIOR_SPREADS
        gradient[-1] -= _COST_OF_LEAVING_BAYES_RULE
        return losses @ importance + distance @ distance / 2 - _COST_OF_LEAVING_BAYES_RULE * parameters[-1], gradient

    best = minimise(loss, start, [(0, None), (-10, 10), (None, None), (None, None), (0, 1)])
    log_odds, derivatives = predict(best)
    information = (derivatives * (importance * expit(log_odds) * expit(-log_odds))) @ derivatives.T
    return Calibration(*best.tolist()), np.linalg.inv(information + np.diag(_PRIOR_SPREADS**-2))[:-1, :-1]


def _independence(answered: np.ndarray, items: np.ndarray | int, overlap: float) -> np.ndarray:
    """1 / (1 + overlap * (k - 1)) for k answers, stretched to run from 1 for one answer to 0 for all."""
    further = np.maximum(answered - 1, 0)
    return (1 - further / np.maximum(items - 1, 1)) / (1 + overlap * further)
