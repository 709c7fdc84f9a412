"""How often a naive Bayes 95% interval holds the score that 40,000 rows give with the same items. Synthetic data.

Run from the project's root as `python -m benchmarks.naive_bayes_intervals`.
"""

import numpy as np

from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.naive_bayes.estimator import CalibratedNaiveBayes
from tests.kinds.naive_bayes.cohorts import hide, survey, trained_with_scorer

SAMPLES, CASES = 30, 100
SHARES_HIDDEN = (0, 0.5, 0.8)


def coverage(rows: int, correlation: float, selection: str) -> np.ndarray:
    many, random = survey(40_000, SAMPLES, correlation=correlation), np.random.default_rng(0)
    values = np.vstack([hide(many.values[:CASES], share, random) for share in SHARES_HIDDEN])
    covered = []
    for seed in range(SAMPLES):
        _, scorer = trained_with_scorer(survey(rows, seed, correlation=correlation), selection=selection)
        ideal = CalibratedNaiveBayes([3] * len(scorer.used), sparsity=0).fit(many.values[:, scorer.used], many.outcomes)
        truths = ideal.predict_proba(values[:, scorer.used])[:, 1]
        intervals = [explanation["interval"] for explanation in scorer.explain(values, UNADJUSTED, [1] * len(values))]
        covered.append(
            [bounds["low"] < truth < bounds["high"] for bounds, truth in zip(intervals, truths, strict=True)]
        )
    return np.reshape(covered, (SAMPLES, len(SHARES_HIDDEN), CASES)).mean(axis=(0, 2))


if __name__ == "__main__":
    print(f"rows, correlation, selection: coverage with {SHARES_HIDDEN} of the answers hidden")
    for rows in (400, 4000):
        for correlation in (0, 0.5):
            for selection in ("sparse", "bayes_factor"):
                print(f"{rows}, {correlation}, {selection}: {coverage(rows, correlation, selection).round(2)}")
