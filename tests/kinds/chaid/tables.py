"""Small synthetic tables for the tree's tests."""

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.chaid import trainer
from caregauge.kinds.chaid.scorer import ChaidScorer
from caregauge.kinds.contract import TrainingSet
from caregauge.progress import silent

PREDICTORS = (
    Feature("incidents", "count", optional=True),
    Feature("area", "category", ("north", "south", "east", "west", "never seen")),
    Feature("grade", "ordinal", ("a", "b", "c", "d")),
    Feature("score", "number", optional=True),
    Feature("constant", "number"),
)


def rows_from(cells):
    """`cells` maps a value to its (non-events, events)."""
    pairs = [(value, outcome) for value, counts in cells.items() for outcome, n in enumerate(counts) for _ in range(n)]
    table = np.array(pairs, dtype=float)
    return table[:, :1], table[:, 1].astype(int)


def mixed(rows=4000, classes=2, seed=0, **options):
    random = np.random.default_rng(seed)
    incidents, area, grade = random.poisson(1, rows), random.integers(4, size=rows), random.integers(4, size=rows)
    score = random.normal(size=rows)
    strength = 0.8 * incidents + 1.2 * (area % 2) + 0.6 * grade + score + random.logistic(size=rows)
    outcomes = np.digitize(strength, np.quantile(strength, np.arange(1, classes) / classes))
    values = np.column_stack([incidents, area, grade, score, np.ones(rows)])
    values[random.random(rows) < 0.1, 0] = np.nan
    return TrainingSet(PREDICTORS, values, [f"class {i}" for i in range(classes)], outcomes, **options)


def trained(data, **settings):
    result = trainer.train(data, trainer.Settings(**settings), silent)
    return result, ChaidScorer(result.parameters, data.predictors, data.classes)
