"""Cases counted into bins, in the same way for the data that a version was fitted on and for its live traffic."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from caregauge.cases.batch import Cases
from caregauge.kinds.adjustment import expit, logit
from caregauge.scoring.model import Model

FILE = "drift_reference.json"
MOST_BINS = 16
UNANSWERED = MOST_BINS
"""The column after the bins."""
_NOT_ASKED = UNANSWERED + 1


class Bins(msgspec.Struct, frozen=True, omit_defaults=True):
    counts: tuple[int, ...] = ()
    """The people in each bin, rounded. 0 stands for any number under `FEWEST_PEOPLE`."""
    edges: tuple[float, ...] = ()
    """A quantity's bin is the number of edges below it."""
    levels: tuple[int, ...] = ()
    """The codes that have a bin each. All others share the next one."""


class Reference(msgspec.Struct, frozen=True):
    """What a version's own data looked like."""

    features: dict[str, Bins] = {}
    score: Bins = Bins()
    completeness: float | None = None


class Seen(NamedTuple):
    """Cases that were scored. `columns` and `asked` have the shape (cases, used features + 1), with the score last."""

    columns: np.ndarray
    asked: np.ndarray
    """Whether the case's profile uses the feature. Callers need not send the others, so they are not counted."""
    completeness: np.ndarray
    probabilities: np.ndarray
    """At the model's own base rate."""


class Census:
    def __init__(self, model: Model, reference: Reference) -> None:
        self.model = model
        self._used = [index for index, feature in enumerate(model.features) if feature.name in model.used]
        self.features = [model.features[index] for index in self._used]
        self.bins = [*(reference.features.get(feature.name, Bins()) for feature in self.features), reference.score]
        self.shape = len(self.bins), UNANSWERED + 1
        self._asked = np.array(
            [[*np.isin(self._used, [*one.used, *model.profile_features]), True] for one in model.profiles]
        )

        self._quantities = [column for column, bins in enumerate(self.bins) if bins.edges]
        self._edges = np.full((MOST_BINS - 1, 1, len(self._quantities)), np.inf)
        for place, column in enumerate(self._quantities):
            self._edges[: len(self.bins[column].edges), 0, place] = self.bins[column].edges

        self._categories = [column for column, bins in enumerate(self.bins) if bins.levels]
        tables = [_bins_by_code(self.bins[column].levels) for column in self._categories]
        self._bin_of_code = np.concatenate([np.empty(0, np.intp), *tables])
        self._last_codes = np.array([len(table) - 2 for table in tables], dtype=np.intp)
        self._first_places = np.cumsum(self._last_codes + 2) - self._last_codes - 1

    def see(self, values: np.ndarray, probabilities: np.ndarray, assumed_base_rates: np.ndarray | None = None) -> Seen:
        """Takes only cases that can be scored. An assumed base rate is NaN where the caller gave none."""
        model, count = self.model, len(values)
        profiles, completeness, base_rates = np.zeros(count, np.intp), np.ones(count), np.zeros(count)
        for group in model.screen(Cases.without_ids(values)).groups:
            rows = slice(None) if group.rows is None else group.rows
            profiles[rows], base_rates[rows] = model.profiles.index(group.model), group.model.base_rates[1]
            if len(group.model.used):
                completeness[rows] = group.answered / len(group.model.used)
        if assumed_base_rates is not None and not np.isnan(assumed_base_rates).all():
            restored = expit(logit(probabilities) + logit(base_rates) - logit(assumed_base_rates))
            probabilities = np.where(np.isnan(assumed_base_rates), probabilities, restored)
        # Rounded, so that undoing a base rate cannot carry a tree's leaf across the edge of a bin.
        probabilities = probabilities.round(9)
        # Fewer answers mean scores nearer the base rate, so only full records compare like with like.
        score = np.where(completeness == 1, probabilities if model.two_classes else probabilities.argmax(1), np.nan)
        columns = np.column_stack([values.take(self._used, axis=1), score])
        return Seen(columns, self._asked[profiles], completeness, probabilities)

    def count(self, seen: Seen) -> np.ndarray:
        """Shape `self.shape`: each column's cases by bin, and then those that left it unanswered."""
        unanswered = np.isnan(seen.columns)
        bins = np.zeros(seen.columns.shape, np.intp)
        bins[:, self._quantities] = (seen.columns.take(self._quantities, axis=1) > self._edges).sum(0, dtype=np.int8)
        codes = np.fmin(seen.columns.take(self._categories, axis=1), self._last_codes).astype(np.intp)
        bins[:, self._categories] = self._bin_of_code[self._first_places + codes]
        bins = np.where(seen.asked, np.where(unanswered, UNANSWERED, bins), _NOT_ASKED)
        slots = bins + np.arange(len(self.bins)) * (_NOT_ASKED + 1)
        counts = np.bincount(slots.ravel(), minlength=len(self.bins) * (_NOT_ASKED + 1))
        return counts.reshape(len(self.bins), -1)[:, :_NOT_ASKED]


def _bins_by_code(levels: Sequence[int]) -> np.ndarray:
    """Runs from the code of an unseen level, -1, to one past the highest code that has a bin of its own."""
    table = np.full(max(levels) + 3, len(levels))
    table[np.add(levels, 1)] = np.arange(len(levels))
    return table
