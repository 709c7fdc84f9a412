"""Small simulated studies, and the method's steps written plainly on scikit-learn."""

from pathlib import Path

import msgspec
import numpy as np
from sklearn.svm import SVC

from caregauge.cases.features import Feature
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.linear_svm.protocol import Protocol, Sample
from caregauge.kinds.linear_svm.trainer import Settings
from caregauge.scoring.yaml_documents import convert, read_yaml

LIGHT = Protocol(outer_repeats=1, outer_folds=5, inner_repeats=1, inner_folds=5, costs=(0.25, 4.0), wrapper_steps=4)


def light(**changes):
    settings = convert(read_yaml(Path(__file__).with_name("light.yaml")), Settings, "settings")
    return msgspec.structs.replace(settings, **changes)


def study(rows=30, columns=8, effect=0.0, seed=0, share=0.5):
    """Only the first column differs between the classes."""
    random = np.random.default_rng(seed)
    outcomes = random.permutation(rows) < rows * share
    values = random.normal(size=(rows, columns))
    values[outcomes, 0] += effect
    return Sample(values, outcomes)


def training_set(sample, **extras):
    predictors = [Feature(f"m{index}", "number") for index in range(sample.values.shape[1])]
    return TrainingSet(predictors, sample.values, ("control", "case"), sample.outcomes.astype(int), **extras)


def mixed_table(rows=80, seed=0):
    random = np.random.default_rng(seed)
    predictors = [
        Feature("size", "number", optional=True),
        Feature("place", "category", ("home", "school", "street", "never seen"), optional=True),
        Feature("flag", "category", ("No", "Yes")),
        Feature("how_often", "ordinal", ("never", "sometimes", "often")),
        Feature("visits", "count"),
        Feature("constant", "number"),
        Feature("empty", "number", optional=True),
    ]
    answers = [random.normal(50, 9, rows), *(random.integers(top, size=rows) for top in (3, 2, 3, 6))]
    values = np.column_stack([*answers, np.full(rows, 7.0), np.full(rows, np.nan)])
    outcomes = (values[:, 0] - 50) / 6 + 2 * (values[:, 1] == 1) + values[:, 2] + random.normal(size=rows) > 1.4
    values[:, :2][random.random((rows, 2)) < 0.15] = np.nan
    return TrainingSet(predictors, values, ("control", "case"), outcomes.astype(int))


def reference_svm(values, outcomes, cost, balanced):
    return SVC(kernel="linear", C=cost, tol=1e-8, class_weight="balanced" if balanced else None).fit(values, outcomes)


def reference_wrapper(values, outcomes, training, judged, cost, balanced, orders):
    """Every candidate at every step, with no shortcut."""
    selected, dropped, best = [], [], 0.0
    for order in orders:
        accuracies = {}
        for column in (column for column in order if column not in selected + dropped):
            chosen = values[:, [*selected, column]]
            right = reference_svm(chosen[training], outcomes[training], cost, balanced).predict(chosen) == outcomes
            accuracies[column] = round((right[judged & outcomes].mean() + right[judged & ~outcomes].mean()) / 2, 9)
        top = max(accuracies, key=accuracies.get)
        (selected if accuracies[top] >= best else dropped).append(top)
        best = max(best, accuracies[top])
    return sorted(selected), best, dropped
