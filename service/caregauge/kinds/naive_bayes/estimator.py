"""Calibrated naive Bayes as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from caregauge.kinds.naive_bayes.fitting import Method, fit

_DEFAULT = Method()


class CalibratedNaiveBayes(ClassifierMixin, BaseEstimator):
    """Naive Bayes for two classes that selects its items and stays calibrated however many of them are NaN.

    `levels` gives each column's number of levels, which are coded from 0, or 0 for a quantity to be binned.
    By default every column is a quantity. The other parameters are the recipe's settings of the same names.

    After fitting, `selected_` holds the used columns, `weights_` their weights and `base_rate_` the share of cases.
    """

    def __init__(
        self,
        levels: Sequence[int] | None = None,
        *,
        selection: str = _DEFAULT.selection,
        sparsity: float = _DEFAULT.sparsity,
        prior: str = _DEFAULT.prior,
        prior_sample_size: float = _DEFAULT.prior_sample_size,
        smoothing: float = _DEFAULT.smoothing,
        bins: int = _DEFAULT.bins,
        random_state: Any = 0,
    ) -> None:
        self.levels = levels
        self.selection = selection
        self.sparsity = sparsity
        self.prior = prior
        self.prior_sample_size = prior_sample_size
        self.smoothing = smoothing
        self.bins = bins
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows with the same value in `groups` stay together in the folds that calibrate the model."""
        parameters = {name: np.asarray(getattr(self, name)).item() for name in Method.__struct_fields__}
        method = msgspec.convert(parameters, Method)
        values, labels = validate_data(self, X, y, dtype=np.float64, order="C", ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        self.classes_, outcomes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            found = "one class" if len(self.classes_) == 1 else f"{len(self.classes_)} classes"
            raise ValueError(f"Only binary classification is supported, and y has {found}.")
        self.fit_ = fit(
            values,
            outcomes,
            self._checked_levels(values),
            None if groups is None else np.asarray(groups),
            method,
            np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
        )
        self.selected_ = self.fit_.evidence.items.columns
        self.weights_ = self.fit_.evidence.weighting.weights
        self.base_rate_ = self.fit_.evidence.base_rate
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        self._checked_levels(values)
        probabilities = self.fit_.evidence.probabilities(values)
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags

    def _checked_levels(self, values: np.ndarray) -> list[int]:
        levels = np.zeros(values.shape[1], dtype=int) if self.levels is None else np.asarray(self.levels)
        if levels.shape != values.shape[1:] or levels.dtype.kind not in "iu" or (levels < 0).any():
            raise ValueError(f"`levels` needs a whole number of at least 0 for each of the {values.shape[1]} columns.")
        wrong = ((values < 0) | (values >= levels) | (values > np.floor(values))).any(axis=0) & (levels > 0)
        if wrong.any():
            column = wrong.argmax()
            raise ValueError(f"Column {column} must hold NaN or whole numbers from 0 to {levels[column] - 1}.")
        return levels.tolist()
