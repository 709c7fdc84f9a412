"""Train one model for each profile, and gather what was held out."""

import numpy as np

from caregauge import kinds
from caregauge.cases.predictors import Predictors
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Trained, TrainingSet
from caregauge.progress import Progress, silent
from caregauge.scoring.definition import Definition, Profile
from caregauge.scoring.model import Model, profile_codes
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.store.version import Draft, Origin
from caregauge.training.dataset import Dataset
from caregauge.training.evaluation import training_report

MOST_PROFILES = 50


def settings_of(recipe: Recipe) -> object:
    return convert(recipe.settings, kinds.load(recipe.kind, "trainer").Settings, "The recipe's settings")


def require_keys_to_suit(recipe: Recipe, classes: tuple[str, ...]) -> None:
    if len(classes) > 2 and (recipe.bands or recipe.cutoff is not None or recipe.compare):
        raise CareGaugeError("`bands`, `cutoff` and `compare` need an outcome of two classes.")


def train(recipe: Recipe, dataset: Dataset, progress: Progress = silent) -> Draft:
    trainer, settings = kinds.load(recipe.kind, "trainer"), settings_of(recipe)
    require_keys_to_suit(recipe, dataset.classes)
    definition = Definition(recipe, dataset.features, dataset.classes, _profiles(recipe, dataset))
    predictors = Predictors(dataset.features, without=recipe.profile_columns)
    if not predictors.features:
        raise CareGaugeError("The recipe leaves no column to predict from.")
    rows = [profile_rows(definition, profile, dataset.values) for profile in definition.profiles]
    trained: list[Trained] = []
    for profile, its_rows in zip(definition.profiles, rows, strict=True):
        with profile.named_in_errors():
            data = _training_set(dataset, its_rows, predictors, recipe.seed)
            trained.append(trainer.train(data, settings, _prefixed(progress, profile.prefix)))
    parameters = [result.parameters for result in trained]
    report = training_report(Model(definition, parameters), dataset, rows, trained)
    holds_rows = any(result.holds_training_rows for result in trained)
    return Draft(definition, parameters, Origin("trained", dataset.digest, holds_training_rows=holds_rows), report)


def profile_rows(definition: Definition, profile: Profile, values: np.ndarray) -> np.ndarray:
    names = [feature.name for feature in definition.features]
    codes = values[:, [names.index(name) for name in definition.recipe.profile_columns]]
    return np.flatnonzero((codes == profile_codes(definition, profile)).all(axis=1))


def _profiles(recipe: Recipe, dataset: Dataset) -> tuple[Profile, ...]:
    if not recipe.profile_columns:
        return (Profile(),)
    names = [feature.name for feature in dataset.features]
    columns = [names.index(name) for name in recipe.profile_columns]
    seen = np.unique(dataset.values[:, columns], axis=0).astype(int)
    if len(seen) > MOST_PROFILES:
        raise CareGaugeError(f"`profile` gives {len(seen)} profiles, and a model may have at most {MOST_PROFILES}.")
    return tuple(
        Profile(tuple(dataset.features[column].levels[code] for column, code in zip(columns, codes, strict=True)))
        for codes in seen
    )


def _training_set(dataset: Dataset, rows: np.ndarray, predictors: Predictors, seed: int) -> TrainingSet:
    values = dataset.values if len(rows) == len(dataset.values) else dataset.values[rows]
    outcomes = dataset.outcomes[rows]
    for index in np.setdiff1d(np.arange(len(dataset.classes)), outcomes):
        raise CareGaugeError(f"No row has the outcome {dataset.classes[index]!r}.")
    if dataset.validation_rows is not None and not dataset.validation_rows[rows].any():
        raise CareGaugeError("The recipe's `split` holds out none of its rows, so it could not be validated.")
    date = next((index for index, feature in enumerate(dataset.features) if feature.type == "datetime"), None)
    return TrainingSet(
        predictors.features,
        predictors.derive(values),
        dataset.classes,
        outcomes,
        seed,
        people=None if dataset.people is None else dataset.people[rows],
        validation_rows=None if dataset.validation_rows is None else dataset.validation_rows[rows],
        dates=None if date is None else values[:, date],
        covariates={name: column[rows] for name, column in dataset.covariates.items()},
    )


def _prefixed(progress: Progress, prefix: str) -> Progress:
    return lambda step, done, total: progress(prefix + step, done, total)
