"""Weights that keep related answers from being counted several times."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

_RIDGE_PER_CASE, _LARGEST_RIDGE = 0.2, 20.0
"""A ridge spreads a weight over near copies, so that it is not lost when one of them is missing."""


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
        losses, residuals = log_loss(base_log_odds + intercept + centred @ weights, outcomes)
        gradient = np.append(residuals @ centred + lasso + ridge * weights, residuals.sum())
        return losses.sum() + lasso * weights.sum() + ridge / 2 * weights @ weights, gradient * units

    solution = minimise(loss, np.zeros(len(units)), [(0, None)] * len(means) + [(None, None)]) * units
    return solution[:-1], float(solution[-1] - means @ solution[:-1])


def log_loss(log_odds: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's loss, and its derivative by the log odds."""
    losses = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds))) - log_odds * outcomes
    return losses, expit(log_odds) - outcomes


def minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    bounds: Sequence[tuple[float | None, float | None]],
) -> np.ndarray:
    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}).x
