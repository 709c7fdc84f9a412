"""Training with repeated half/half validation."""

from typing import Annotated

import msgspec
import numpy as np

from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Trained, TrainingSet
from caregauge.kinds.naive_bayes.evidence import Evidence, Weighting
from caregauge.kinds.naive_bayes.stored import to_parameters
from caregauge.kinds.naive_bayes.tables import candidate_items, count_answers, likelihoods
from caregauge.kinds.splits import stratified_holdout
from caregauge.progress import Progress


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    splits: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100


def _fit(data: TrainingSet, rows: np.ndarray) -> Evidence:
    values, outcomes = data.values[rows], data.outcomes[rows]
    items = candidate_items(values, [len(feature.levels) for feature in data.predictors], 5)
    tables = likelihoods(items, count_answers(items, items.slots(values), outcomes), 1.0)
    return Evidence(float(outcomes.mean()), items, tables, Weighting.plain(len(items)))


def train(data: TrainingSet, settings: Settings, progress: Progress) -> Trained:
    if len(data.classes) != 2:
        raise CareGaugeError("Naive Bayes needs two classes. Name the `positive` one in the recipe's `outcome`.")
    random = np.random.default_rng(data.seed)
    fixed = data.validation_rows
    splits = np.full((settings.splits if fixed is None else 1, len(data.outcomes)), np.nan)
    for split in splits:
        held = stratified_holdout(data.outcomes, data.people, 0.5, random) if fixed is None else fixed
        split[held] = _fit(data, ~held).probabilities(data.values[held])
    chosen = (random.random(splits.shape) * ~np.isnan(splits)).argmax(axis=0)
    model = _fit(data, np.ones(len(chosen), dtype=bool) if fixed is None else ~fixed)
    return Trained(to_parameters(model, {}), splits[chosen, np.arange(len(chosen))], "Half/half splits.", {}, splits)
