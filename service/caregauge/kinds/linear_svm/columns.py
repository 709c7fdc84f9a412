"""The numeric columns that stand for the predictors."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caregauge.cases.features import Feature


class Column(NamedTuple):
    predictor: int
    level: int | None = None
    """The column is 1 for this level and 0 for the others. With None it is the value, or an ordinal's place."""

    def names(self, predictors: Sequence[Feature]) -> dict[str, str]:
        feature = predictors[self.predictor]
        return {"feature": feature.name} | ({} if self.level is None else {"level": feature.levels[self.level]})

    def title(self, predictors: Sequence[Feature]) -> str:
        return " = ".join(self.names(predictors).values())


def varying_columns(predictors: Sequence[Feature], values: np.ndarray) -> list[Column]:
    """In the order of their names, so that the order of a file's columns changes nothing."""
    columns = []
    for index in sorted(range(len(predictors)), key=lambda index: predictors[index].name):
        seen = np.unique(values[:, index][~np.isnan(values[:, index])])
        if len(seen) < 2:
            continue
        if predictors[index].type != "category":
            columns.append(Column(index))
        else:
            levels = seen[1:] if len(predictors[index].levels) == 2 else seen
            columns += [Column(index, int(level)) for level in levels]
    return columns


def encode(values: np.ndarray, columns: Sequence[Column]) -> np.ndarray:
    """Shape (rows, predictors) to (rows, columns). NaN stays NaN."""
    encoded = values.take([column.predictor for column in columns], axis=1)
    levels = np.array([np.nan if column.level is None else column.level for column in columns])
    np.copyto(encoded, encoded == levels, where=~np.isnan(levels) & ~np.isnan(encoded))
    return encoded
