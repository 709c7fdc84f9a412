"""A stored version, judged on labelled cases."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from caregauge.cases.batch import Cases, is_scored
from caregauge.cases.features import fold
from caregauge.cases.files import open_table
from caregauge.cases.levels import find_levels
from caregauge.cases.table import column_key
from caregauge.errors import CareGaugeError
from caregauge.scoring.model import Model
from caregauge.scoring.recipe import Outcome, Recipe
from caregauge.store.version import Version
from caregauge.training.dataset import Dataset, load_labelled
from caregauge.training.evaluation import stored_report
from caregauge.training.outcomes import find_classes
from caregauge.training.sample import Sample
from caregauge.training.seen_rows import blind_spots, was_fitted_on
from caregauge.training.train import profile_rows


class Validation(NamedTuple):
    report: dict[str, Any]
    shortcomings: list[str]
    """Why it cannot support approval. Empty if it can."""


def validate(
    version: Version,
    source: Path | pl.DataFrame,
    outcome_column: str | None = None,
    positive: str | None = None,
    synthetic: bool = False,
) -> Validation:
    model = version.load()
    recipe = _recipe_for(model, outcome_column, positive, synthetic)
    classes = (
        model.classes if positive is None or recipe.outcome == model.recipe.outcome else _classes_in(source, recipe)
    )
    dataset, probabilities = scored(model, load_labelled(recipe, model.features, classes, source, needed=model.used))
    seen = was_fitted_on(version, dataset)
    whose = "Cases that include rows it was fitted on" if seen else "New labelled cases"
    report = stored_report(recipe, dataset, probabilities, f"{whose}, scored by {version}. Nothing was fitted again.")
    report["data"]["seen_in_fitting"] = seen
    report["findings"] += _absent_profiles(model, dataset, probabilities)
    if not seen:
        report["findings"] += blind_spots(version, dataset)

    shortcomings = []
    if seen:
        shortcomings.append("the version was fitted on some or all of these rows, so the figures are too good")
    if recipe.outcome != model.recipe.outcome:
        shortcomings.append(f"it judges another outcome than the model's own, in `{recipe.outcome.column}`")
    if len(np.unique(dataset.outcomes[is_scored(probabilities)])) < len(classes):
        shortcomings.append("not every class of the outcome occurs")
    if synthetic:
        shortcomings.append("the data are synthetic")
    if shortcomings:
        report["findings"].insert(0, f"This validation cannot support approval: {'; '.join(shortcomings)}.")
    return Validation(report, shortcomings)


def scored(model: Model, dataset: Dataset) -> tuple[Dataset, np.ndarray]:
    """Each row's probabilities. A row that `/score` would refuse has NaN, and is counted in `left_out`."""
    screened = model.screen(Cases.without_ids(dataset.values))
    first_faults = {fault.case: fault for fault in reversed(screened.faults)}
    reasons = Counter(f"cannot be scored, for {fault.field}: {fault.message}" for fault in first_faults.values())
    if len(first_faults) == len(dataset.values):
        raise CareGaugeError(f"Every row {reasons.most_common(1)[0][0]}")
    return replace(dataset, left_out={**dataset.left_out, **reasons}), model.score(screened).probabilities


def _absent_profiles(model: Model, dataset: Dataset, probabilities: np.ndarray) -> list[str]:
    values = dataset.values[is_scored(probabilities)]
    return [
        f"{profile.prefix}there were no cases, so this validation says nothing about that profile's model."
        for profile in model.definition.profiles
        if not len(profile_rows(model.definition, profile, values))
    ]


def _recipe_for(model: Model, outcome_column: str | None, positive: str | None, synthetic: bool) -> Recipe:
    recipe, outcome = model.recipe, model.recipe.outcome
    if positive is not None and not model.two_classes:
        raise CareGaugeError("--positive applies only to a model of two classes.")
    if outcome_column and column_key(outcome_column) != column_key(outcome.column):
        outcome = msgspec.structs.replace(outcome, column=outcome_column)
    is_its_own = outcome == recipe.outcome and fold(positive or "") == fold(outcome.positive or "")
    if positive is not None and not is_its_own:
        outcome = Outcome(outcome.column, positive)
    return msgspec.structs.replace(recipe, outcome=outcome, synthetic=recipe.synthetic or synthetic)


def _classes_in(source: Path | pl.DataFrame, recipe: Recipe) -> tuple[str, ...]:
    column = recipe.outcome.column
    with open_table(source, [column]) as table:
        table.require([column], "holds the outcome")
        return find_classes(recipe.outcome, find_levels(Sample(table, recipe, column, [column])[column]))
