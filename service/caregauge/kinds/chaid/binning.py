"""Turning a predictor's values into the few categories that CHAID merges."""

import math
from typing import Literal, NamedTuple

import numpy as np

from caregauge.cases.features import Feature

PredictorType = Literal["category", "ordinal", "count", "number"]

MOST_ORDERED_CATEGORIES = 50
"""Each further category raises the Bonferroni multiplier, and places a cut only a little better."""
MOST_NOMINAL_CATEGORIES = 100
"""Merging tests every pair, so its cost is the square of this."""


class Bins(NamedTuple):
    ordered: bool
    values: np.ndarray
    """Rising. If ordered, the largest value of each category. If not, every level."""
    categories: np.ndarray
    """The category of each of `values`."""

    @property
    def missing(self) -> int:
        """The missing category, which is the last."""
        return int(self.categories.max(initial=-1)) + 1

    def encode(self, column: np.ndarray) -> np.ndarray:
        """The category of each value that the bins were made from. NaN sorts after every number."""
        return np.append(self.categories, self.missing).take(self.values.searchsorted(column))


def predictor_type(feature: Feature) -> PredictorType:
    return "number" if feature.type == "datetime" else feature.type


def make_bins(column: np.ndarray, kind: PredictorType, intervals: int = 10) -> Bins:
    values, sizes = np.unique(column[~np.isnan(column)], return_counts=True)
    if kind == "category":
        commonest = np.sort(np.argsort(-sizes, kind="stable")[:MOST_NOMINAL_CATEGORIES])
        categories = np.full(len(values), len(commonest))
        categories[commonest] = np.arange(len(commonest))
        return Bins(False, values, categories)
    most = intervals if kind == "number" else MOST_ORDERED_CATEGORIES
    if len(values) > most:
        # SPSS's rule is floor(rank * K / (N + 1)). Ties share their mean rank, doubled here to keep it whole.
        doubled_ranks = 2 * np.cumsum(sizes) - sizes + 1
        bins = doubled_ranks * most // (2 * (sizes.sum() + 1))
        values = values[np.append(np.diff(bins) > 0, True)]
    return Bins(True, values, np.arange(len(values)))


def shortest_cut(cut: float, column: np.ndarray) -> float:
    """The number with the fewest digits that divides `column` as `cut` does, so a printed rule is the exact rule."""
    next_value = column[column > cut].min(initial=math.inf)
    leading_digit = math.floor(math.log10(abs(cut))) if cut else 0
    for digits in range(min(-leading_digit, 0), 15 - leading_digit):
        rounded = round(cut, digits)
        if rounded < cut:
            rounded = round(rounded + 10.0**-digits, digits)
        if cut <= rounded < next_value:
            return rounded + 0.0  # Never minus zero.
    return cut
