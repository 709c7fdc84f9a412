"""On pure noise of 29 x 72, accuracy must be at chance and each test must reject in about 5% of data sets.

python -m benchmarks.linear_svm_noise [--data-sets 200] [--permutations 39]
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from caregauge.cases.features import Feature
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.linear_svm.trainer import Settings, train
from caregauge.validation.statistic import exact_interval

ROWS, CASES, MEASURES = 29, 14, 72


def measure(seed, settings):
    random = np.random.default_rng(seed)
    values = random.normal(size=(ROWS, MEASURES)) + 0.5 * random.normal(size=(ROWS, 1))
    outcomes = 1 * (np.arange(ROWS) < CASES)
    predictors = [Feature(f"m{index}", "number") for index in range(MEASURES)]
    trained = train(TrainingSet(predictors, values, ("control", "case"), outcomes, seed=seed), settings)
    return {
        "balanced accuracy": trained.details["balanced_accuracy"],
        "AUC of the held-out probabilities": roc_auc_score(outcomes, trained.held_out),
        "their Brier score": np.mean((trained.held_out - outcomes) ** 2),
    }, {
        "the model's test": trained.details["permutation_test"]["p_value"],
        "any corrected feature test": min(feature["p_value"] for feature in trained.details["features"]),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=200)
    parser.add_argument("--permutations", type=int, default=39)
    options = parser.parse_args()
    settings = Settings(
        outer_repeats=1, inner_repeats=1, costs=(0.25, 1), permutations=options.permutations, permutation_folds=3
    )
    figures, p_values = zip(*(measure(seed, settings) for seed in range(options.data_sets)), strict=True)
    for name in figures[0]:
        values = [each[name] for each in figures]
        print(f"{name}: mean {np.mean(values):.3f}, standard error {np.std(values) / len(values) ** 0.5:.3f}")
    for name in p_values[0]:
        rejected = sum(each[name] <= 0.05 for each in p_values)
        low, high = exact_interval(rejected, len(p_values))
        print(f"{name} rejects in {rejected / len(p_values):.1%} (95% interval {low:.1%} to {high:.1%})")


if __name__ == "__main__":
    main()
