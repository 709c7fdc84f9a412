"""Platt scaling of held-out decision scores."""

from collections.abc import Sequence

import numpy as np
from scipy.special import erfcx

from caregauge.kinds.adjustment import expit, logit
from caregauge.kinds.linear_svm.compiled import FINAL_TOLERANCE
from caregauge.kinds.linear_svm.hyperplane import Sigmoid
from caregauge.validation.logistic import fit_logistic

_RIDGE = 0.01  # On standardised scores. It only keeps the fit finite.
_FENCE_WIDTHS = 1.5
_MARGIN = 1.0


def fit_sigmoid(scores: np.ndarray, outcomes: np.ndarray, prevalence: float) -> Sigmoid:
    """The sigmoid for a population with this prevalence, whatever the share of cases in `outcomes`.

    Its slope is the mean of the slope's likelihood over positive values. A plain fit to a small sample can be
    negative, and would then turn the classifier and every explanation upside down.
    """
    cases, rows, prior = int(outcomes.sum()), len(outcomes), float(logit(prevalence))
    if cases in (0, rows) or np.ptp(scores) < FINAL_TOLERANCE:
        return Sigmoid(prior, 0.0)
    scores = _within_fences(scores, outcomes)
    centre, spread = scores.mean(), scores.std()
    # Platt's targets stop short of 0 and 1, so that a separable sample does not give certainty.
    targets = np.where(outcomes, (cases + 1) / (cases + 2), 1 / (rows - cases + 2))
    standard, own_prior = (scores - centre) / spread, logit(targets.mean())
    line = fit_logistic(standard, targets, offset=own_prior, ridge=_RIDGE)
    if line is None:
        return Sigmoid(prior, 0.0)
    slope, error = line.coefficients[1], line.standard_errors[1]
    slope += error * np.sqrt(2 / np.pi) / erfcx(-slope / error / np.sqrt(2))
    level = fit_logistic(np.empty((rows, 0)), targets, offset=own_prior + slope * standard)
    shift = (level or line).coefficients[0]
    return Sigmoid(float(prior + shift - slope * centre / spread), float(slope / spread))


def held_out_probabilities(scores: np.ndarray, outcomes: np.ndarray, tests: Sequence[np.ndarray]) -> np.ndarray:
    """Each row's probability from the sigmoids of the outer partitions that held it out.

    They all assume the sample's prevalence. Their own would be lowest just where a case is held out.
    """
    totals, prevalence = np.zeros(len(scores)), outcomes.mean()
    for test in tests:
        totals[test] += fit_sigmoid(scores[~test], outcomes[~test], prevalence).log_odds(scores[test])
    return expit(totals / sum(tests))


def _within_fences(scores: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """One wild measurement gives one wild score, which would flatten the sigmoid for everybody."""
    quartiles = [np.percentile(scores[outcomes == outcome], (25, 75)) for outcome in (False, True)]
    low, high = np.min(quartiles), np.max(quartiles)
    reach = _FENCE_WIDTHS * max(high - low, _MARGIN)
    return scores.clip(low - reach, high + reach)
