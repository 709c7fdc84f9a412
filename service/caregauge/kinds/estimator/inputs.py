"""Cases in the form in which an estimator was fitted on them."""

from typing import Any

import msgspec
import numpy as np


class Column(msgspec.Struct, frozen=True):
    name: str
    predictor: int
    levels: list[str | float]
    """What the estimator calls each of the feature's levels, if it has any."""
    unseen: str | float | None = None
    """A level that its encoder does not know. None where it has no encoder, and an unseen level is a gap."""


class Layout(msgspec.Struct, frozen=True):
    columns: list[Column]
    named: bool
    """Whether it was fitted on a data frame, and not on an array."""
    gap_is_none: bool
    """Whether a gap among text was None, as in polars, and not NaN, as in pandas."""

    def table(self, values: np.ndarray) -> Any:
        cells = {column.name: self._cells(column, values[:, column.predictor]) for column in self.columns}
        if not self.named:
            return np.column_stack(list(cells.values()))
        import polars as pl  # Only a worker that serves such an estimator should load it.

        # A column of polars' own text cannot hold NaN.
        return pl.DataFrame(
            pl.Series(name, one.tolist(), pl.Object) if one.dtype == object else pl.Series(name, one)
            for name, one in cells.items()
        )

    def _cells(self, column: Column, answers: np.ndarray) -> np.ndarray:
        if not column.levels:
            return answers
        is_text = isinstance(column.levels[0], str)
        gap = None if is_text and self.gap_is_none else np.nan
        # `UNSEEN` is -1, and so picks the last.
        cells = [*column.levels, gap, gap if column.unseen is None else column.unseen]
        return np.array(cells, object if is_text else float)[np.nan_to_num(answers, nan=-2).astype(int)]
