"""Where each answer stands in a model's tables.

The tables of all items lie end to end. An item has one slot for each level or bin, then one for "not answered".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Item(NamedTuple):
    column: int
    size: int
    """The number of levels or bins."""
    edges: Sequence[float] | None = None
    """For a quantity, the lowest value of each bin but the first."""


class Items(Sequence[Item]):
    def __init__(self, items: Sequence[Item]) -> None:
        self._items = list(items)
        self.columns = np.array([item.column for item in items], dtype=np.intp)
        self.sizes = np.array([item.size for item in items], dtype=np.intp)
        self.unanswered = np.cumsum(self.sizes + 1) - 1
        """Each item's slot for "not answered"."""
        self.starts = self.unanswered - self.sizes
        self.item_of_slot = np.repeat(np.arange(len(items)), self.sizes + 1)
        self.is_answer = np.ones(len(self.item_of_slot), dtype=bool)
        self.is_answer[self.unanswered] = False
        self._float_sizes = self.sizes.astype(float)
        self._binned = np.flatnonzero([item.edges is not None for item in items])
        self._edges = np.full((self.sizes[self._binned].max(initial=0), 1, len(self._binned)), np.inf)
        for place, index in enumerate(self._binned.tolist()):
            self._edges[: items[index].size - 1, 0, place] = items[index].edges

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Item:  # type: ignore[override]
        return self._items[index]

    def slots(self, values: np.ndarray) -> np.ndarray:
        """Shape (cases, predictors) to (cases, items)."""
        levels = values.take(self.columns, axis=1)
        if len(self._binned):
            # NaN is below no edge, not even infinity, so it lands past the last bin.
            levels[:, self._binned] = len(self._edges) - (levels[:, self._binned] < self._edges).sum(axis=0)
        slots = np.fmin(levels, self._float_sizes, out=levels).astype(np.intp)
        slots += self.starts
        return slots

    def totals(self, table: np.ndarray) -> np.ndarray:
        """Each item's sum of a table whose last axis is the slots."""
        return np.add.reduceat(table, self.starts, axis=-1)
