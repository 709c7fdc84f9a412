"""The library models that make up a stack, and the balancing of their rows."""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from imblearn.over_sampling import BorderlineSMOTE
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from caregauge.kinds.stacking.flattening import flatten_trees, index_neighbours
from caregauge.kinds.stacking.stack import Forest, Neighbours

SMOTE_NEIGHBOURS = 5
_DANGER_NEIGHBOURS = 10
_MOST_LEAVES = 10_000
"""Leaves grow with the data once a tree could have this many, which bounds the size of a version."""


class Sizes(NamedTuple):
    neighbours: int
    adaboost_rounds: int
    extra_trees: int
    xgboost_rounds: int
    xgboost_depth: int
    combiner_trees: int
    combiner_leaf: int


def new_members(sizes: Sizes, rows: int, classes: int, seed: int) -> dict[str, Any]:
    """Unfitted, by their names in `stack.Members`. Each runs on one thread: it is the folds that run in parallel."""
    return {
        "nearest_neighbours": KNeighborsClassifier(min(sizes.neighbours, isqrt(rows))),
        "decision_tree": DecisionTreeClassifier(max_depth=12, min_samples_leaf=_leaf(50, rows), random_state=seed),
        "adaboost": AdaBoostClassifier(n_estimators=sizes.adaboost_rounds, random_state=seed),
        "extra_trees": ExtraTreesClassifier(
            sizes.extra_trees, max_depth=20, min_samples_leaf=_leaf(5, rows), random_state=seed, n_jobs=1
        ),
        "xgboost": XGBClassifier(
            objective="multi:softprob",
            num_class=classes,
            base_score=0.0,
            n_estimators=sizes.xgboost_rounds,
            max_depth=sizes.xgboost_depth,
            random_state=seed,
            n_jobs=1,
        ),
    }


def new_combiner(sizes: Sizes, rows: int, seed: int) -> RandomForestClassifier:
    return RandomForestClassifier(
        sizes.combiner_trees,
        max_depth=14,
        min_samples_leaf=_leaf(sizes.combiner_leaf, rows),
        random_state=seed,
        n_jobs=1,
    )


def new_balancer(outcomes: np.ndarray, seed: int) -> BorderlineSMOTE:
    """Raises each class to the size of the largest, except one with a single row, which has no neighbour."""
    counts = np.bincount(outcomes)
    raised = np.flatnonzero(counts > 1)

    def search(neighbours: int) -> NearestNeighbors:
        # A row is its own first neighbour. The tree breaks ties in one way, whatever the number of threads.
        return NearestNeighbors(n_neighbors=neighbours + 1, algorithm="kd_tree", n_jobs=1)

    return BorderlineSMOTE(
        sampling_strategy=dict.fromkeys(raised.tolist(), int(counts.max())),
        k_neighbors=search(min(SMOTE_NEIGHBOURS, counts[raised].min(initial=len(outcomes)) - 1)),
        m_neighbors=search(min(_DANGER_NEIGHBOURS, len(outcomes) - 1)),
        random_state=seed,
    )


def balance(rows: np.ndarray, outcomes: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The real rows, then the synthetic ones."""
    if len(np.unique(outcomes)) < 2:
        return rows, outcomes
    rows, outcomes = new_balancer(outcomes, seed).fit_resample(rows, outcomes)
    return np.ascontiguousarray(rows), outcomes


def fit_member(model: Any, rows: np.ndarray, outcomes: np.ndarray, predictors: int) -> Forest | Neighbours:
    """Fit `model` and return its arrays. `outcomes` counts from 0 and skips no class."""
    if isinstance(model, KNeighborsClassifier):
        # scikit-learn's searches disagree about ties, so ours is used in fitting as it is in serving.
        # Each predictor counts once in a distance, though some have a second column.
        return index_neighbours(rows[:, :predictors], outcomes, model.n_neighbors)
    if isinstance(model, AdaBoostClassifier):
        try:
            model.fit(rows, outcomes)
        except ValueError:  # No stump beats chance, as with equal classes and a pure interaction: vote the shares.
            return flatten_trees(DecisionTreeClassifier(min_samples_leaf=len(rows)).fit(rows, outcomes))
        return flatten_trees(model)
    return flatten_trees(model.fit(rows, outcomes))


def _leaf(rows_wanted: int, rows: int) -> int:
    """The fewest rows in a leaf: fewer than wanted in a small table, which could otherwise hardly be split."""
    return max(min(rows_wanted, rows // 20), 1, rows // _MOST_LEAVES)
