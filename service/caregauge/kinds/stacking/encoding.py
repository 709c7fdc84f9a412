"""How answers become the standardised columns that the members see."""

from typing import NamedTuple

import numpy as np

_FARTHEST = 1e6
"""In standard deviations. Squared distances stay finite in single precision."""


class Encoding(NamedTuple):
    sources: np.ndarray
    """The predictor that each column comes from."""
    tables: np.ndarray
    """Tables of a number for each level, end to end. Each ends in NaN, for an unknown level."""
    lookups: np.ndarray
    """Shape (3, columns of categories): the column, its table's start and its number of levels."""
    fills: np.ndarray
    """Shape (rules, 4), in the order tried: the number to fill, the category, its table's start and its levels."""
    centres: np.ndarray
    multipliers: np.ndarray
    """Zero for a column that was constant in training."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.standardise(self.columns(values))

    def columns(self, values: np.ndarray) -> np.ndarray:
        """Unscaled, with NaN for what stays unknown. The first columns are the predictors', in their order."""
        columns = values.take(self.sources, axis=1)
        if len(self.fills) and np.isnan(values).any():
            for number, category, start, levels in self.fills.tolist():
                column = columns[:, number]
                np.copyto(column, self._look_up(values[:, category], start, levels), where=np.isnan(column))
        coded = self.lookups[0]
        columns[:, coded] = self._look_up(columns.take(coded, axis=1), self.lookups[1], self.lookups[2])
        return columns

    def standardise(self, columns: np.ndarray) -> np.ndarray:
        """What is unknown becomes the training mean."""
        scaled = (columns - self.centres) * self.multipliers
        scaled[np.isnan(scaled)] = 0
        return np.minimum(np.maximum(scaled, -_FARTHEST), _FARTHEST).astype(np.float32, order="C")

    def used(self) -> list[int]:
        varying = self.sources[self.multipliers > 0]
        return np.union1d(varying, self.fills[np.isin(self.fills[:, 0], varying), 1]).tolist()

    def unseen_levels(self, predictor: int, levels: int) -> list[int]:
        """Of a category."""
        (place,) = np.flatnonzero(self.lookups[0] == predictor)
        return np.flatnonzero(np.isnan(self._look_up(np.arange(levels), *self.lookups[1:, place]))).tolist()

    def _look_up(self, codes: np.ndarray, start: np.ndarray | int, levels: np.ndarray | int) -> np.ndarray:
        return self.tables.take(np.fmin(codes, levels).astype(np.intp) + start)
