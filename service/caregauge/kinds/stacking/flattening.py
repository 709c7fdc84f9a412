"""Fitted scikit-learn and XGBoost models become the plain arrays of `stack`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from xgboost import XGBClassifier

from caregauge.kinds.stacking.kernels import BLOCK_ROWS, FEATURE, LEAF_ROW, LEFT, RIGHT, THRESHOLD
from caregauge.kinds.stacking.stack import Forest, Neighbours, read_only


class _Tree(NamedTuple):
    features: np.ndarray
    thresholds: np.ndarray
    """In single precision: the largest value that goes left."""
    left: np.ndarray
    """Negative at a leaf."""
    right: np.ndarray
    values: np.ndarray
    """Shape (nodes, classes)."""


def flatten_trees(model: Any) -> Forest:
    """A decision tree, a forest, AdaBoost or XGBoost, giving the same `predict_proba`."""
    if isinstance(model, XGBClassifier):
        return _join(_xgboost_trees(model), boosted=True)
    if isinstance(model, AdaBoostClassifier):
        return _join(_adaboost_trees(model), boosted=True)
    trees = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
    return _join([_sklearn_tree(tree, tree.value[:, 0] / len(trees)) for tree in trees], boosted=False)


def index_neighbours(rows: np.ndarray, outcomes: np.ndarray, neighbours: int) -> Neighbours:
    """Halve the rows along their most varied column, as a k-d tree does, until each part fits a block."""
    parts, waiting = [], [np.arange(len(rows))]
    while waiting:
        part = waiting.pop()
        if len(part) <= BLOCK_ROWS:
            parts.append(part)
            continue
        part = part[np.argsort(rows[part, rows[part].var(axis=0).argmax()], kind="stable")]
        half = -(-len(part) // (2 * BLOCK_ROWS)) * BLOCK_ROWS
        waiting += [part[half:], part[:half]]
    blocks = np.full((len(parts), rows.shape[1], BLOCK_ROWS), np.inf, dtype=np.float32)
    boxes = np.empty((2, rows.shape[1], len(parts)), dtype=np.float32)
    classes = np.zeros((len(parts), BLOCK_ROWS), dtype=np.uint16)
    for block, part in enumerate(parts):
        blocks[block, :, : len(part)] = rows[part].T
        boxes[:, :, block] = rows[part].min(axis=0), rows[part].max(axis=0)
        classes[block, : len(part)] = outcomes[part]
    return Neighbours(read_only(blocks), read_only(boxes), read_only(classes), neighbours, int(outcomes.max()) + 1)


def _sklearn_tree(tree: Any, values: np.ndarray) -> _Tree:
    nearest = tree.threshold.astype(np.float32)
    thresholds = np.where(nearest > tree.threshold, _just_below(nearest), nearest)
    return _Tree(tree.feature, thresholds, tree.children_left, tree.children_right, values)


def _adaboost_trees(model: AdaBoostClassifier) -> list[_Tree]:
    """SAMME: a stump gives its weight to the class that it names, and takes as much from the others together."""
    classes = model.n_classes_
    others = max(classes - 1, 1)
    ballots = np.where(np.eye(classes), 1, -1 / others) / (others * model.estimator_weights_.sum())
    return [
        _sklearn_tree(stump.tree_, weight * ballots[stump.tree_.value[:, 0].argmax(axis=1)])
        for stump, weight in zip(model.estimators_, model.estimator_weights_, strict=False)
    ]


def _xgboost_trees(model: XGBClassifier) -> list[_Tree]:
    """For the objective `multi:softprob` with a base score of zero. Each tree adds to one class."""
    booster = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree, outcome in zip(booster["trees"], booster["tree_info"], strict=True):
        conditions = np.array(tree["split_conditions"], dtype=np.float32)  # At a leaf, its value.
        values = np.zeros((len(conditions), model.n_classes_), dtype=np.float32)
        values[:, outcome] = conditions
        features, left, right = (np.array(tree[key]) for key in ("split_indices", "left_children", "right_children"))
        trees.append(_Tree(features, _just_below(conditions), left, right, values))
    return trees


def _just_below(thresholds: np.ndarray) -> np.ndarray:
    return np.nextafter(thresholds, np.float32(-np.inf))


def _join(trees: Sequence[_Tree], boosted: bool) -> Forest:
    features, thresholds, left, right, values = (np.concatenate(arrays) for arrays in zip(*trees, strict=True))
    sizes = np.array([len(tree.left) for tree in trees])
    roots = np.cumsum(sizes) - sizes
    root_of_node, itself, is_leaf = np.repeat(roots, sizes), np.arange(len(left)), left < 0

    nodes = np.empty((len(left), 4), dtype=np.uint32)
    nodes[:, FEATURE] = np.where(is_leaf, 0, features)
    nodes[:, THRESHOLD] = thresholds.view(np.uint32)
    nodes[:, LEFT] = np.where(is_leaf, itself, left + root_of_node)
    nodes[:, RIGHT] = np.where(is_leaf, itself, right + root_of_node)
    nodes[is_leaf, LEAF_ROW] = np.arange(is_leaf.sum())

    depth, level = 0, roots
    while len(level := level[~is_leaf[level]]):
        depth, level = depth + 1, nodes[level, LEFT:].ravel()
    return Forest(read_only(nodes), read_only(roots.astype(np.uint32)), depth, read_only(values[is_leaf]), boosted)
