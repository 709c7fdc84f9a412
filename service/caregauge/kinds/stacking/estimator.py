"""Borderline-SMOTE with stacking, as a scikit-learn classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from caregauge.kinds.splits import stratified_folds
from caregauge.kinds.stacking.encoder import fit_encoding
from caregauge.kinds.stacking.encoding import Encoding
from caregauge.kinds.stacking.flattening import flatten_trees
from caregauge.kinds.stacking.members import Sizes, balance, fit_member, new_combiner, new_members
from caregauge.kinds.stacking.stack import Calibration, Members, Stack, combiner_inputs
from caregauge.progress import Progress, silent

_CALIBRATION_FOLDS = 3


class _Level(NamedTuple):
    """All that is fitted below the combiner, on one set of rows."""

    encoding: Encoding
    rows: np.ndarray
    members: Members
    estimators: dict[str, Any]
    rows_added: np.ndarray


class BalancedStackingClassifier(ClassifierMixin, BaseEstimator):
    """Nearest neighbours, a decision tree, AdaBoost, extra trees and XGBoost under a calibrated random forest.

    Encoding, filling of gaps and Borderline-SMOTE are fitted inside each fold, once for all five members.
    The combiner and its calibration see real rows only.

    `categories` lists the columns of X that hold level numbers from 0. `fill_by` maps a numeric column to the
    categories whose means fill its gaps. NaN is unknown. docs/methods/stacking.md describes the other parameters.

    After fitting, `stack_` holds the arrays that predict, `estimators_` and `combiner_` the library's tree models
    that they came from, and `rows_added_` the number of synthetic rows of each class.
    """

    def __init__(
        self,
        *,
        categories: Sequence[int] = (),
        fill_by: Mapping[int, Sequence[int]] | None = None,
        balance: bool = True,
        passthrough: bool = True,
        folds: int = 5,
        neighbours: int = 25,
        adaboost_rounds: int = 30,
        extra_trees: int = 48,
        xgboost_rounds: int = 100,
        xgboost_depth: int = 3,
        combiner_trees: int = 96,
        combiner_leaf: int = 20,
        random_state: Any = None,
    ) -> None:
        self.categories = categories
        self.fill_by = fill_by
        self.balance = balance
        self.passthrough = passthrough
        self.folds = folds
        self.neighbours = neighbours
        self.adaboost_rounds = adaboost_rounds
        self.extra_trees = extra_trees
        self.xgboost_rounds = xgboost_rounds
        self.xgboost_depth = xgboost_depth
        self.combiner_trees = combiner_trees
        self.combiner_leaf = combiner_leaf
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, progress: Progress = silent) -> Self:
        """Rows that share a value of `groups` stay on one side of every fold."""
        values, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=2)
        check_classification_targets(y)
        self._check_levels(values)
        self.classes_, outcomes = np.unique(y, return_inverse=True)
        people = None if groups is None else np.asarray(groups)
        if len(self.classes_) < 2:
            raise ValueError("The outcome has only one class.")
        if self.folds < 2 or self.neighbours < 1 or (people is not None and len(np.unique(people)) < 2):
            raise ValueError("Stacking needs at least two folds, two groups and one neighbour.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        random = np.random.default_rng(seed)
        folds = stratified_folds(outcomes, people, self.folds, random)
        held_out = [folds == fold for fold in np.unique(folds)]

        unfitted = clone(self)  # Workers are not sent the arrays of an earlier fit.
        jobs = [joblib.delayed(unfitted._fit_level)(values, outcomes, people, seed)]
        jobs += [joblib.delayed(unfitted._fold_votes)(values, outcomes, people, seed, held) for held in held_out]
        results = []
        for result in joblib.Parallel(return_as="generator")(jobs):
            results.append(result)
            progress("Fitting the members", len(results), len(jobs))
        level, *fold_votes = results
        votes = np.empty((len(level.members), len(values), len(self.classes_)))
        for held, fold in zip(held_out, fold_votes, strict=True):
            votes[:, held] = fold

        inputs = combiner_inputs(list(votes), level.rows, self.passthrough)
        folds = stratified_folds(outcomes, people, _CALIBRATION_FOLDS, random)
        self.combiner_, calibration = _fit_combiner(
            new_combiner(self.sizes, len(inputs), seed), inputs, outcomes, folds
        )
        self.stack_ = Stack(
            level.encoding, level.members, bool(self.passthrough), flatten_trees(self.combiner_), calibration
        )
        self.estimators_, self.rows_added_ = level.estimators, level.rows_added
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        self._check_levels(values)
        return self.stack_.predict_proba(values)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @property
    def sizes(self) -> Sizes:
        return Sizes(*(getattr(self, name) for name in Sizes._fields))

    def encode(
        self, values: np.ndarray, outcomes: np.ndarray, people: np.ndarray | None, seed: int
    ) -> tuple[Encoding, np.ndarray]:
        return fit_encoding(values, outcomes, people, self.categories, self.fill_by or {}, seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_levels(self, values: np.ndarray) -> None:
        codes = values[:, [*self.categories, *(column for by in (self.fill_by or {}).values() for column in by)]]
        if (codes < 0).any() or (codes % 1 > 0).any():
            raise ValueError("A category must hold whole numbers from 0, or NaN.")

    def _fit_level(self, values: np.ndarray, outcomes: np.ndarray, people: np.ndarray | None, seed: int) -> _Level:
        encoding, real = self.encode(values, outcomes, people, seed)
        rows, labels = balance(real, outcomes, seed) if self.balance else (real, outcomes)
        estimators = new_members(self.sizes, len(rows), int(outcomes.max()) + 1, seed)
        members = Members._make(fit_member(estimators[name], rows, labels, values.shape[1]) for name in Members._fields)
        del estimators["nearest_neighbours"]
        return _Level(encoding, real, members, estimators, np.bincount(labels) - np.bincount(outcomes))

    def _fold_votes(
        self, values: np.ndarray, outcomes: np.ndarray, people: np.ndarray | None, seed: int, held: np.ndarray
    ) -> np.ndarray:
        """Shape (members, held rows, classes). A class that the other folds lack gets no vote."""
        present, labels = np.unique(outcomes[~held], return_inverse=True)
        level = self._fit_level(values[~held], labels, None if people is None else people[~held], seed)
        votes = np.zeros((len(level.members), held.sum(), outcomes.max() + 1))
        votes[:, :, present] = level.members.votes(level.encoding.apply(values[held]))
        return votes


def _fit_combiner(forest: Any, inputs: np.ndarray, outcomes: np.ndarray, folds: np.ndarray) -> tuple[Any, Calibration]:
    """The forest, and a calibration of what its copies say of rows that they were not fitted on."""
    held_out = [folds == fold for fold in np.unique(folds)]
    fitted, *copies = joblib.Parallel(return_as="generator")(
        joblib.delayed(clone(forest).fit)(inputs[rows], outcomes[rows])
        for rows in [slice(None), *(~held for held in held_out)]
    )
    probabilities = np.zeros((len(inputs), fitted.n_classes_))
    for held, copy in zip(held_out, copies, strict=True):
        probabilities[np.ix_(held, copy.classes_)] = copy.predict_proba(inputs[held])
    line = LogisticRegression(solver="newton-cholesky").fit(Calibration.inputs(probabilities), outcomes)
    weights, intercepts = line.coef_, line.intercept_
    if len(intercepts) == 1:  # Of two classes, scikit-learn keeps the second's margin over the first.
        weights, intercepts = np.vstack([np.zeros_like(weights), weights]), np.append(0.0, intercepts)
    return fitted, Calibration(np.ascontiguousarray(weights), intercepts)
