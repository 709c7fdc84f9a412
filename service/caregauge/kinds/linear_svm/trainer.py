"""Training: the ensemble, its held-out probabilities, and the checks on it."""

import numpy as np

from caregauge.errors import CareGaugeError
from caregauge.kinds.classes import require_two_classes
from caregauge.kinds.contract import Trained, TrainingSet
from caregauge.kinds.linear_svm.columns import Column, encode, varying_columns
from caregauge.kinds.linear_svm.confounding import check_confounding
from caregauge.kinds.linear_svm.details import column_stability, describe_method, training_details
from caregauge.kinds.linear_svm.estimator import NestedSVMClassifier
from caregauge.kinds.linear_svm.permutation import permutation_test
from caregauge.kinds.linear_svm.protocol import FEWEST_IN_A_CLASS, Sample
from caregauge.kinds.linear_svm.settings import Settings, make_plan
from caregauge.kinds.linear_svm.stored import StoredModel
from caregauge.progress import Progress, silent

__all__ = ["Settings", "train"]

MOST_CELLS = 50_000_000
MOST_COLUMNS = 20_000
LARGEST_VALUE = 1e18


def train(data: TrainingSet, settings: Settings, progress: Progress = silent) -> Trained:
    fitted = np.ones(len(data.outcomes), dtype=bool) if data.validation_rows is None else ~data.validation_rows
    require_two_classes(data, fitted, "A linear SVM", FEWEST_IN_A_CLASS)
    sample = Sample(data.values, data.outcomes == 1, data.people).take(fitted)
    columns = varying_columns(data.predictors, sample.values)
    _check_columns(columns, data)
    sample = sample._replace(values=encode(sample.values, columns))

    plan = make_plan(settings, sample)
    estimator = NestedSVMClassifier(**plan.protocol._asdict(), random_state=data.seed)
    result = estimator.fit(sample.values, sample.outcomes, sample.people, progress).cross_validation_
    test = confounding = None
    if plan.permutations:
        test = permutation_test(sample, plan.test_protocol, plan.permutations, data.seed, progress)
    if data.covariates:
        cases = sample.outcomes
        covariates = {name: values[fitted][cases] for name, values in data.covariates.items()}
        people = None if sample.people is None else sample.people[cases]
        confounding = check_confounding(result.scores[cases], covariates, people)

    held_out = estimator.held_out_probabilities_
    if not fitted.all():
        held_out = np.full(len(fitted), np.nan)
        held_out[~fitted] = estimator.predict_proba(encode(data.values[~fitted], columns))[:, 1]
    model = StoredModel(
        columns,
        estimator.plane_,
        estimator.sigmoid_,
        base_rate=float(sample.outcomes.mean()),
        spreads=np.nanstd(sample.values, axis=0).tolist(),
        stability=column_stability(result.stability, test),
    )
    return Trained(
        model.to_parameters(),
        held_out,
        describe_method(plan, sample, result, fixed_split=not fitted.all()),
        training_details(model, data.predictors, plan, sample, result, test, confounding),
    )


def _check_columns(columns: list[Column], data: TrainingSet) -> None:
    if not columns:
        raise CareGaugeError("No feature varies between the training rows, so there is nothing to learn from.")
    if len(columns) > MOST_COLUMNS or len(columns) * len(data.values) > MOST_CELLS:
        widths = np.bincount([column.predictor for column in columns])
        widest = f" (`{data.predictors[int(widths.argmax())].name}` gives {widths.max():,})" if widths.max() > 1 else ""
        raise CareGaugeError(
            f"A linear SVM takes at most {MOST_COLUMNS:,} columns and {MOST_CELLS:,} cells. Here are "
            f"{len(data.values):,} rows of {len(columns):,} columns, counting one for each level{widest}. "
            "Leave features out with `exclude`, or rows with `filter`."
        )
    for feature, largest in zip(data.predictors, np.fmax.reduce(np.abs(data.values)), strict=True):
        if largest > LARGEST_VALUE:
            raise CareGaugeError(f"`{feature.name}` has a value beyond {LARGEST_VALUE:g}. If it marks a gap, empty it.")
