"""A version from a saved model, and the rows that it was fitted on."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from caregauge import kinds
from caregauge.cases.features import fold
from caregauge.cases.files import open_table
from caregauge.cases.table import column_key, listed
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Saved, TrainingSet
from caregauge.scoring.classes import class_name
from caregauge.scoring.definition import Definition, Profile
from caregauge.scoring.recipe import Recipe, Section, Text
from caregauge.store.version import Draft, Origin
from caregauge.training.dataset import Dataset, load_dataset
from caregauge.training.importing.spec import refuse_keys
from caregauge.training.train import require_keys_to_suit


class Files(Section, frozen=True):
    file: Text
    data: Text
    """Rows that it was fitted on, with their outcomes and its own probabilities."""


def from_saved(recipe: Recipe, files: Files, folder: Path) -> tuple[Draft, Dataset]:
    """Runs the code in the file."""
    refuse_keys(recipe, ("profile",), "a saved estimator, which scores every case itself")
    saved: Saved = kinds.load(recipe.kind, "saved").SAVED(folder / files.file)
    names = [fold(class_name(recipe.outcome, value)) for value in saved.classes]
    columns = _probability_columns(recipe, saved, names)
    dataset = _dataset(recipe, saved, folder / files.data, list(columns.values()))
    if sorted(names) != sorted(map(fold, dataset.classes)):
        raise CareGaugeError(
            f"The estimator's classes are {listed(saved.classes)}, but the outcome's are {listed(dataset.classes)}."
        )
    require_keys_to_suit(recipe, dataset.classes)
    own = {place: dataset.covariates.get(column, np.array([np.nan])) for place, column in columns.items()}
    for place, probabilities in own.items():
        if np.isnan(probabilities).any():
            raise CareGaugeError(f"`{columns[place]}` must have a number in every row.")
    data = TrainingSet(dataset.features, dataset.values, dataset.classes, dataset.outcomes, recipe.seed)
    parameters = saved.parameters(data, [names.index(fold(name)) for name in dataset.classes], own)
    origin = Origin("imported", dataset.digest, holds_training_rows=saved.holds_training_rows)
    return Draft(
        Definition(recipe, dataset.features, dataset.classes, (Profile(),)), [parameters], origin, None
    ), dataset


def _probability_columns(recipe: Recipe, saved: Saved, names: Sequence[str]) -> dict[int, str]:
    """By the place of their class among the estimator's."""
    if len(names) > 2:
        return {place: f"probability_{value}" for place, value in enumerate(saved.classes)}
    positive = recipe.outcome.positive and fold(class_name(recipe.outcome, recipe.outcome.positive))
    if positive not in names:
        raise CareGaugeError(f"The outcome's `positive` must be one of the estimator's {listed(saved.classes)}.")
    return {names.index(positive): "probability"}


def _dataset(recipe: Recipe, saved: Saved, source: Path, probability_columns: list[str]) -> Dataset:
    """The features are the estimator's own columns, if it knows them."""
    with open_table(source, [recipe.outcome.column, *saved.columns]) as table:
        table.require(probability_columns, "must hold the estimator's own `predict_proba`")
    include = recipe.include or tuple(saved.columns)
    dataset = load_dataset(msgspec.structs.replace(recipe, include=include, covariates=probability_columns), source)
    for feature in dataset.features:
        if feature.type == "datetime" or feature.extract or feature.fill_by:
            raise CareGaugeError(
                f"`{feature.name}` would not reach the estimator as it is in the file. Dates, `extract` and `fill_by` "
                "do not apply: give it plain columns, such as the month."
            )
    if column_key(recipe.outcome.column) in map(column_key, saved.columns):
        raise CareGaugeError(f"The estimator was fitted with the outcome, `{recipe.outcome.column}`, as a column.")
    return dataset
