"""What the stacking benchmarks share: Chicago's export, read by the shipped recipe and split as training splits it."""

from pathlib import Path

import numpy as np

from caregauge.cases.predictors import Predictors
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.splits import stratified_holdout
from caregauge.kinds.stacking.trainer import Settings
from caregauge.scoring.recipe import read_recipe
from caregauge.training.dataset import load_dataset

RECIPE = Path(__file__).parents[1] / "recipes" / "chicago.yaml"


def read_chicago(export: Path) -> tuple[TrainingSet, np.ndarray]:
    """The rows, and which of them are held out."""
    dataset = load_dataset(read_recipe(RECIPE), export)
    predictors = Predictors(dataset.features)
    data = TrainingSet(predictors.features, predictors.derive(dataset.values), dataset.classes, dataset.outcomes)
    return data, stratified_holdout(data.outcomes, None, Settings().test_share, np.random.default_rng(data.seed))
