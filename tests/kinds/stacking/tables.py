"""Small synthetic tables, and stacks that are quick to fit on them."""

from pathlib import Path

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.stacking.scorer import StackingScorer
from caregauge.kinds.stacking.trainer import Settings, train
from caregauge.progress import silent
from caregauge.scoring.yaml_documents import convert, read_yaml

LIGHT = read_yaml(Path(__file__).with_name("light.yaml"))


def light_settings(**changes):
    return convert(LIGHT | changes, Settings, "settings")


def numbers(values, outcomes, **more):
    predictors = [Feature(f"x{index}", "number") for index in range(values.shape[1])]
    return TrainingSet(predictors, values, ["common", "rare", "third"][: outcomes.max() + 1], outcomes, **more)


def mixed(rows=400, classes=3, **more):
    random = np.random.default_rng(0)
    outcomes = random.choice(classes, rows, p=[0.6, 0.25, 0.15] if classes == 3 else [0.75, 0.25])
    beat = random.integers(30, size=rows)
    columns = {
        Feature("beat", "category", tuple(f"b{level}" for level in range(31)), open=True): beat,
        Feature("place", "category", ("home", "school", "park")): (outcomes + (random.random(rows) < 0.3)) % 3,
        Feature("latitude", "number", optional=True, fill_by=("beat",)): np.where(
            random.random(rows) < 0.1, np.nan, beat + random.random(rows)
        ),
        Feature("incidents", "count"): random.poisson(1 + outcomes),
        Feature("constant", "number"): np.full(rows, 0.1),
    }
    values = np.column_stack(list(columns.values())).astype(float)
    return TrainingSet(list(columns), values, ["common", "rare", "third"][:classes], outcomes, **more)


def fitted(data, **settings):
    trained = train(data, light_settings(**settings), silent)
    return trained, StackingScorer(trained.parameters, data.predictors, data.classes)
