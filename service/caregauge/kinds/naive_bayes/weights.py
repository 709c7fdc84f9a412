"""Weights that keep related answers from being counted several times, however many are given."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from caregauge.kinds.naive_bayes.evidence import Weighting

_RIDGE_PER_CASE, _LARGEST_RIDGE = 0.2, 20.0
"""A ridge spreads a weight over near copies, so that it is not lost when one of them is missing."""
_THINNED_COPIES = 4


def fit_weights(ratios: np.ndarray, outcomes: np.ndarray, lasso: float, share: float = 1.0) -> tuple[np.ndarray, float]:
    """Weights of at least 0 for the columns of `ratios`, and an offset, by penalised logistic regression.

    On a `share` of the training rows, the penalties shrink with it.
    """
    variance = outcomes.var()
    lasso, ridge = lasso * share, min(_RIDGE_PER_CASE * variance * len(outcomes), _LARGEST_RIDGE * share)
    base_log_odds, means = logit(outcomes.mean()), ratios.mean(axis=0)
    centred = ratios - means
    # In these units the curvature is about 1 in every direction, which the solver needs to be quick.
    units = 1 / np.sqrt(np.append(variance * np.einsum("ij,ij->j", centred, centred) + ridge, variance * len(outcomes)))

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercept = (scaled * units)[:-1], scaled[-1] * units[-1]
        losses, residuals = _log_loss(base_log_odds + intercept + centred @ weights, outcomes)
        gradient = np.append(residuals @ centred + lasso + ridge * weights, residuals.sum())
        return losses.sum() + lasso * weights.sum() + ridge / 2 * weights @ weights, gradient * units

    solution = _minimise(loss, np.zeros(len(units)), [(0, None)] * len(means) + [(None, None)]) * units
    return solution[:-1], float(solution[-1] - means @ solution[:-1])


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

    def weighting(self, weights: np.ndarray, offset: float) -> Weighting:
        independence = _independence(np.arange(len(weights) + 1), len(weights), np.exp(self.log_overlap))
        offsets = (1 - independence) * (self.scale * offset + self.full_offset + self.thin_offset * independence)
        return Weighting(self.scale * weights, independence, offsets)


_PRIOR_SPREADS = np.array(Calibration(scale=0.5, log_overlap=2.0, full_offset=1.0, thin_offset=1.0))


def fit_calibration(folds: Sequence[Records], base_rate: float) -> Calibration:
    """By maximum likelihood, with weak priors for where cases are few."""
    if not folds:
        return Calibration()
    records = Records(*map(np.concatenate, zip(*folds, strict=True)))
    outcomes, weighted, plain, answered, items, importance = (field[records.answered > 1] for field in records)
    start = np.array(Calibration())

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        scale, log_overlap, full_offset, thin_offset = parameters
        overlap = np.exp(log_overlap)
        independence = _independence(answered, items, overlap)
        dependent = scale * weighted + full_offset + thin_offset * independence
        losses, residuals = _log_loss(logit(base_rate) + dependent + independence * (plain - dependent), outcomes)
        residuals *= importance
        on_dependent = residuals * (1 - independence)
        on_independence = residuals * (plain - dependent) + on_dependent * thin_offset
        by_log_overlap = independence * (1 / (1 + overlap * (answered - 1)) - 1)
        gradient = [
            on_dependent @ weighted,
            on_independence @ by_log_overlap,
            on_dependent.sum(),
            on_dependent @ independence,
        ]
        distance = (parameters - start) / _PRIOR_SPREADS
        return losses @ importance + distance @ distance / 2, gradient + distance / _PRIOR_SPREADS

    return Calibration(*_minimise(loss, start, [(0, None), (-10, 10), (None, None), (None, None)]).tolist())


def _independence(answered: np.ndarray, items: np.ndarray | int, overlap: float) -> np.ndarray:
    """1 / (1 + overlap * (k - 1)) for k answers, stretched to run from 1 for one answer to 0 for all."""
    further = np.maximum(answered - 1, 0)
    return (1 - further / np.maximum(items - 1, 1)) / (1 + overlap * further)


def _log_loss(log_odds: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its derivative by the log odds."""
    losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - log_odds * outcomes
    return losses, expit(log_odds) - outcomes


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: Sequence[tuple[float | None, float | None]],
) -> np.ndarray:
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
