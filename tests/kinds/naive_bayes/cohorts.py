"""Synthetic training sets."""

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.naive_bayes.scorer import SCORER
from caregauge.kinds.naive_bayes.trainer import Settings, train
from caregauge.progress import silent

CLASSES = ("no", "yes")
LEVELS = ("never", "sometimes", "often")


def survey(rows, seed=0, *, related=10, unrelated=5, correlation=0.5, base_rate=0.15):
    """Three-level answers with a common cause besides the outcome, which plain naive Bayes would overcount."""
    random = np.random.default_rng(seed)
    outcomes = (random.random(rows) < base_rate).astype(int)
    tendencies = np.sqrt(1 - correlation) * random.standard_normal((rows, related + unrelated))
    tendencies[:, :related] += np.sqrt(correlation) * random.standard_normal((rows, 1))
    tendencies[:, :related] += outcomes[:, None] * np.linspace(1.2, 0.8, related)
    values = hide(np.digitize(tendencies, [0.3, 1.2]), 0.05, random)
    predictors = [Feature(f"q{column}", "category", LEVELS) for column in range(related + unrelated)]
    return TrainingSet(predictors, values, CLASSES, outcomes, seed)


def hide(values, share, random):
    return np.where(random.random(values.shape) < share, np.nan, values)


def trained_with_scorer(data, **settings):
    trained = train(data, Settings(**{"splits": 2, **settings}), silent)
    return trained, SCORER(trained.parameters, data.predictors, data.classes)
