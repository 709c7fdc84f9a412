"""The paper's comparison: single models, with and without balancing, on the rows held out from the stack."""

import time
from collections.abc import Sequence
from typing import Any

import joblib
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.stacking.estimator import BalancedStackingClassifier
from caregauge.kinds.stacking.members import Sizes, balance, fit_member, new_combiner, new_members
from caregauge.progress import Progress
from caregauge.validation.report import build_report

_FIGURES = ("accuracy", "macro_precision", "macro_recall", "macro_f1", "auc", "log_loss")


def figures(outcomes: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """The main figures for probabilities of shape (rows, classes), and those of always naming the commonest class."""
    report = build_report(outcomes, probabilities, classes=classes)
    return {name: report[name] for name in ("n", *_FIGURES, "baseline")}


def comparison_row(model: str, balanced: bool, fit_seconds: float, results: dict[str, Any]) -> dict[str, Any]:
    row = {"model": model, "balanced": balanced, **{name: results[name]["value"] for name in _FIGURES}}
    if "note" in results["log_loss"]:  # It ruled out something that happened, so its loss is infinite.
        row["log_loss"] = None
    return row | {"fit_seconds": round(fit_seconds, 3)}


def compare_single_models(
    estimator: BalancedStackingClassifier, data: TrainingSet, held: np.ndarray, progress: Progress
) -> list[dict[str, Any]]:
    outcomes, seed = data.outcomes[~held], data.seed
    people = None if data.people is None else data.people[~held]
    encoding, rows = estimator.encode(data.values[~held], outcomes, people, seed)
    test_rows = encoding.apply(data.values[held])
    samples = {False: (rows, outcomes)}
    if estimator.balance:
        samples[True] = balance(rows, outcomes, seed)
    runs = [
        (name, balanced, model)
        for balanced, (sample, _) in samples.items()
        for name, model in _single_models(estimator.sizes, len(sample), len(data.classes), seed).items()
    ]
    results = joblib.Parallel(return_as="generator")(
        joblib.delayed(_fit_and_predict)(model, *samples[balanced], test_rows, len(data.predictors))
        for _, balanced, model in runs
    )
    table = []
    for (name, balanced, _), (seconds, probabilities) in zip(runs, results, strict=True):
        table.append(comparison_row(name, balanced, seconds, figures(data.outcomes[held], probabilities, data.classes)))
        progress("Comparing single models", len(table), len(runs))
    return table


def _single_models(sizes: Sizes, rows: int, classes: int, seed: int) -> dict[str, Any]:
    return new_members(sizes, rows, classes, seed) | {
        "gaussian_naive_bayes": GaussianNB(),
        "logistic_regression": LogisticRegression(max_iter=1000),
        "random_forest": new_combiner(sizes, rows, seed),
    }


def _fit_and_predict(
    model: Any, rows: np.ndarray, outcomes: np.ndarray, test_rows: np.ndarray, predictors: int
) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    if isinstance(model, GaussianNB | LogisticRegression):
        fitted = model.fit(rows.astype(float), outcomes)
    else:
        fitted = fit_member(model, rows, outcomes, predictors)
    seconds = time.perf_counter() - started
    probabilities = fitted.predict_proba(test_rows).astype(float)
    return seconds, probabilities / probabilities.sum(axis=1, keepdims=True)
