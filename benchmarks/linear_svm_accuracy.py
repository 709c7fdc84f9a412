"""Held-out accuracy on the ALS diffusion data over five seeds, beside a plain nested linear SVM.

python -m benchmarks.linear_svm_accuracy dti_als.csv
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.linear_svm.protocol import PUBLISHED_COSTS
from caregauge.kinds.linear_svm.trainer import Settings, train
from caregauge.scoring.recipe import read_recipe
from caregauge.training.dataset import load_dataset

SEEDS = range(5)


def caregauge(dataset, seed, **settings):
    data = TrainingSet(dataset.features, dataset.values, dataset.classes, dataset.outcomes, seed=seed)
    trained = train(data, Settings(permutations=0, **settings))
    brier = np.mean((trained.held_out - dataset.outcomes) ** 2)
    return trained.details["balanced_accuracy"], roc_auc_score(dataset.outcomes, trained.held_out), brier


def plain(dataset, seed):
    folds = StratifiedKFold(10, shuffle=True, random_state=seed)
    pipeline = make_pipeline(SimpleImputer(), MinMaxScaler(), SVC(kernel="linear"))
    search = GridSearchCV(pipeline, {"svc__C": PUBLISHED_COSTS}, scoring="balanced_accuracy", cv=folds)
    scores = cross_val_predict(search, dataset.values, dataset.outcomes, cv=folds, method="decision_function")
    return balanced_accuracy_score(dataset.outcomes, scores > 0), roc_auc_score(dataset.outcomes, scores), np.nan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    dataset = load_dataset(read_recipe(Path(__file__).parents[1] / "recipes/dti_als.yaml"), parser.parse_args().data)
    methods = {
        "defaults": lambda seed: caregauge(dataset, seed),
        "judged on test rows": lambda seed: caregauge(dataset, seed, wrapper_judged_on="test", costs=PUBLISHED_COSTS),
        "no wrapper": lambda seed: caregauge(dataset, seed, wrapper_steps=0, costs=PUBLISHED_COSTS),
        "scikit-learn, 10 folds within 10": lambda seed: plain(dataset, seed),
    }
    for name, method in methods.items():
        accuracy, auc, brier = np.array([method(seed) for seed in SEEDS]).T
        print(
            f"{name}: balanced accuracy {accuracy.mean():.3f} ({accuracy.min():.3f} to {accuracy.max():.3f}), "
            f"AUC {auc.mean():.3f}, Brier {brier.mean():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
