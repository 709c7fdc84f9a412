"""The method as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, ClassVar, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from caregauge.kinds.linear_svm.calibration import fit_sigmoid, held_out_probabilities
from caregauge.kinds.linear_svm.compiled import MOST_ROWS
from caregauge.kinds.linear_svm.outer_cycle import cross_validate
from caregauge.kinds.linear_svm.protocol import COSTS, FEWEST_IN_A_CLASS, Judged, Protocol, Sample
from caregauge.progress import Progress, silent

_DEFAULT = Protocol()


class NestedSVMClassifier(ClassifierMixin, BaseEstimator):
    """The mean of the linear SVMs of a repeated nested cross-validation, for two classes. `X` may hold NaN.

    The parameters are those of `Protocol`. The work is spread as `joblib.parallel_config` says.

    Attributes
    ----------
    plane_ : the ensemble's mean, as one weight for each column
    sigmoid_ : from the plane's decision score to a probability
    cross_validation_ : each row's held-out score, each partition's cost, and each column's stability
    held_out_probabilities_ : shape (rows,), for the second of `classes_`
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "outer_repeats": [Interval(Integral, 1, None, closed="left")],
        "outer_folds": [Interval(Integral, 2, None, closed="left")],
        "inner_repeats": [Interval(Integral, 1, None, closed="left")],
        "inner_folds": [Interval(Integral, 2, None, closed="left")],
        "costs": ["array-like"],
        "balance_classes": ["boolean"],
        "wrapper_steps": [Interval(Integral, 0, None, closed="left")],
        "wrapper_judged_on": [StrOptions(set(get_args(Judged)))],
        "rows_per_model": [Interval(Integral, 20, MOST_ROWS, closed="both")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        outer_repeats: int = _DEFAULT.outer_repeats,
        outer_folds: int = _DEFAULT.outer_folds,
        inner_repeats: int = _DEFAULT.inner_repeats,
        inner_folds: int = _DEFAULT.inner_folds,
        costs: tuple[float, ...] = COSTS,
        balance_classes: bool = _DEFAULT.balance_classes,
        wrapper_steps: int = _DEFAULT.wrapper_steps,
        wrapper_judged_on: Judged = _DEFAULT.wrapper_judged_on,
        rows_per_model: int = _DEFAULT.rows_per_model,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.outer_repeats = outer_repeats
        self.outer_folds = outer_folds
        self.inner_repeats = inner_repeats
        self.inner_folds = inner_folds
        self.costs = costs
        self.balance_classes = balance_classes
        self.wrapper_steps = wrapper_steps
        self.wrapper_judged_on = wrapper_judged_on
        self.rows_per_model = rows_per_model
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, progress: Progress = silent) -> Self:
        """Rows that share a value of `groups` stay on one side of every split."""
        self._validate_params()
        costs = tuple(sorted({float(cost) for cost in self.costs}))
        if not (costs and all(0 < cost < np.inf for cost in costs)):
            raise ValueError("`costs` must hold one or more positive numbers.")
        values, labels = validate_data(self, X, y, dtype=np.float64, order="C", ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        check_consistent_length(labels, groups)
        if (target := type_of_target(labels)) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {target}.")
        self.classes_, indexes = np.unique(labels, return_inverse=True)
        sample = Sample(values, indexes == 1, None if groups is None else np.asarray(groups))
        if sample.smaller_class() < FEWEST_IN_A_CLASS:
            raise ValueError(f"Two classes of {FEWEST_IN_A_CLASS} are needed, but one class has fewer.")

        protocol = Protocol(**{name: getattr(self, name) for name in Protocol._fields})._replace(costs=costs)
        random = np.random.default_rng(check_random_state(self.random_state).randint(2**31, size=4))
        self.cross_validation_ = result = cross_validate(sample, protocol, random, progress)
        self.plane_ = result.plane
        self.sigmoid_ = fit_sigmoid(result.scores, sample.outcomes, sample.outcomes.mean())
        self.held_out_probabilities_ = held_out_probabilities(result.scores, sample.outcomes, result.tests)
        return self

    def decision_scores(self, X: ArrayLike) -> np.ndarray:
        """The mean of the SVMs' decision values, before calibration."""
        check_is_fitted(self, "plane_")
        return self.plane_.scores(validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan"))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The log odds, so that its sign agrees with `predict` and `predict_proba`."""
        scores = self.decision_scores(X)
        return self.sigmoid_.log_odds(scores)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        scores = self.decision_scores(X)
        probabilities = self.sigmoid_.probabilities(scores)
        return np.column_stack([1 - probabilities, probabilities])

    def predict(self, X: ArrayLike) -> np.ndarray:
        positive = self.decision_function(X) > 0
        return self.classes_[positive.astype(np.intp)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags
