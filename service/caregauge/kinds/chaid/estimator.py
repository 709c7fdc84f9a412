"""CHAID as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Self, get_args

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, Options, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from caregauge.kinds.chaid.binning import PredictorType, make_bins
from caregauge.kinds.chaid.growing import Grower, Limits
from caregauge.kinds.chaid.merging import Merger, Method
from caregauge.kinds.chaid.significance import Statistic


class ChaidClassifier(ClassifierMixin, BaseEstimator):
    """A tree with multiway splits, each the most significant by a Bonferroni-adjusted chi-square test.

    Parameters
    ----------
    predictor_types : One of "category", "ordinal", "count" and "number" for each column, or one for all.
        Categories are coded as numbers. NaN is missing, in every type.
    method : "exhaustive" merges down to two groups and keeps the best stage. "chaid" stops at `alpha_merge`.
    statistic : "pearson" or "likelihood_ratio".
    alpha_split : The largest adjusted p at which a node splits.
    alpha_merge : With "chaid", two groups merge while their p is above this.
    bonferroni : Whether p is multiplied by the number of groupings that merging could have chosen.
    nominal_divisor : d in Exhaustive CHAID's multiplier for I nominal categories, I(I² - 1) / d. Sources give 6 or 2.
    intervals : The number of bins for a "number".
    max_depth : Levels below the root.
    min_parent, min_child : The fewest cases in a node that splits, and in any branch.
    force_first : The index or name of a column that must split the root, significant or not.

    Attributes
    ----------
    classes_ : Shape (classes,).
    tree_ : A `Tree`, whose `nodes` hold each split, its test and the class counts.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "predictor_types": [StrOptions(set(get_args(PredictorType))), "array-like"],
        "method": [StrOptions(set(get_args(Method)))],
        "statistic": [StrOptions(set(get_args(Statistic)))],
        "alpha_split": [Interval(Real, 0, 1, closed="right")],
        "alpha_merge": [Interval(Real, 0, 1, closed="right")],
        "bonferroni": ["boolean"],
        "nominal_divisor": [Options(Integral, {2, 6})],
        "intervals": [Interval(Integral, 2, 64, closed="both")],
        "max_depth": [Interval(Integral, 1, None, closed="left")],
        "min_parent": [Interval(Integral, 2, None, closed="left")],
        "min_child": [Interval(Integral, 1, None, closed="left")],
        "force_first": [Interval(Integral, 0, None, closed="left"), str, None],
    }

    def __init__(
        self,
        predictor_types: PredictorType | Sequence[PredictorType] = "number",
        *,
        method: Method = "exhaustive",
        statistic: Statistic = "pearson",
        alpha_split: float = 0.05,
        alpha_merge: float = 0.05,
        bonferroni: bool = True,
        nominal_divisor: int = 6,
        intervals: int = 10,
        max_depth: int = 3,
        min_parent: int = 100,
        min_child: int = 50,
        force_first: int | str | None = None,
    ) -> None:
        self.predictor_types = predictor_types
        self.method = method
        self.statistic = statistic
        self.alpha_split = alpha_split
        self.alpha_merge = alpha_merge
        self.bonferroni = bonferroni
        self.nominal_divisor = nominal_divisor
        self.intervals = intervals
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.force_first = force_first

    def fit(self, X: Any, y: Any) -> Self:
        """X has shape (rows, predictors) and y shape (rows,)."""
        self._validate_params()
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, outcomes = np.unique(y, return_inverse=True)
        bins = [make_bins(column, kind, self.intervals) for column, kind in zip(X.T, self._types(), strict=True)]
        merger = Merger(
            self.method, self.statistic, self.alpha_merge, self.min_child, self.bonferroni, self.nominal_divisor
        )
        limits = Limits(self.alpha_split, self.max_depth, self.min_parent, self._forced_column())
        self.tree_ = Grower(X, outcomes, bins, merger).grow(limits)
        return self

    def apply(self, X: Any) -> np.ndarray:
        """Each row's leaf, as an index into `tree_.nodes`."""
        check_is_fitted(self)
        return self.tree_.apply(validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Shape (rows, classes): the leaf's class shares, with one case added at the base rates."""
        leaves = self.apply(X)
        return self.tree_.risks[leaves]

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _types(self) -> list[PredictorType]:
        given, known = self.predictor_types, get_args(PredictorType)
        types = [given] * self.n_features_in_ if isinstance(given, str) else list(given)
        if len(types) != self.n_features_in_ or not set(types) <= set(known):
            raise ValueError(f"`predictor_types` needs one of {known} for each of the {self.n_features_in_} columns.")
        return types

    def _forced_column(self) -> int | None:
        names = list(getattr(self, "feature_names_in_", ()))
        if self.force_first in names:
            return names.index(self.force_first)
        if isinstance(self.force_first, str) or (self.force_first or 0) >= self.n_features_in_:
            raise ValueError(f"`force_first` is {self.force_first!r}, which is not a column of X.")
        return None if self.force_first is None else int(self.force_first)
