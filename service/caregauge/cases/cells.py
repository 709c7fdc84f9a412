"""A column of cells as text or as numbers, however they were spelt."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from caregauge.cases.precision import as_written
from caregauge.cases.rules import GAPS
from caregauge.errors import CareGaugeError

_LEAD = r"^[+-]?[1-9]\d{0,2}"
_EITHER_COMMA = _LEAD + r",\d{3}$"
_EITHER_POINT = _LEAD + r"\.\d{3}$"
_GROUPED_BEFORE_POINT = _LEAD + r"([, '\u2019]\d{3})+(\.\d+)?$"
_GROUPED_BEFORE_COMMA = _LEAD + r"([. '\u2019]\d{3})+(,\d+)?$"
_SIGNS = {
    "decimal comma": r"^[+-]?[\d.\s']*,\d+([eE][+-]?\d+)?$",
    "decimal point": r"^[+-]?[\d,\s']*\.\d+([eE][+-]?\d+)?$",
    "grouping point": _LEAD + r"(\.\d{3})+(,\d+|\.\d{3})$",
    "grouping comma": _LEAD + r"(,\d{3})+(\.\d+|,\d{3})$",
}


class Spellings(NamedTuple):
    texts: list[str]
    """Each different text once. The last is the empty text, which stands for null."""
    indices: np.ndarray
    """Each row's index into `texts`."""

    def counts(self) -> np.ndarray:
        return np.bincount(self.indices, minlength=len(self.texts))


def holds_plain_cells(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration))


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column
    if not holds_plain_cells(column):
        raise CareGaugeError(f"The column `{column.name}` holds {column.dtype.base_type()}, not text or numbers.")
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def spellings(column: pl.Series) -> Spellings:
    """So that the rules run once for each different text, and not once for each row."""
    column = as_text(column)
    texts = column.drop_nulls().unique(maintain_order=True)
    indices = column.cast(pl.Enum(texts)).to_physical().cast(pl.Int64).fill_null(len(texts))
    return Spellings([*texts.to_list(), ""], indices.to_numpy())


class Numbers(NamedTuple):
    values: np.ndarray
    """NaN for a gap, and for a cell that is not read."""
    words: np.ndarray
    """The rows that hold something other than a number."""
    ambiguous: np.ndarray
    """The rows such as `1,234`, where nothing in the table says whether the mark is a decimal one."""


class Notation:
    """How one table writes numbers. Only `1,234` and `1.234` depend on it, and its other numbers settle those."""

    def __init__(self, semicolons: bool) -> None:
        self._semicolons = semicolons
        self._seen: set[str] = set()

    def learn(self, columns: Iterable[pl.Series]) -> None:
        texts = [column for column in columns if column.dtype == pl.String]
        if not texts:
            return
        cells = pl.concat(texts)
        if self._semicolons or self._seen or cells.str.contains(",", literal=True).any():
            cells = cells.gather_every(len(cells) // 100_000 + 1).str.strip_chars()
            cells = cells.filter(~cells.str.contains(f"{_EITHER_COMMA}|{_EITHER_POINT}"))
            self._seen |= {sign for sign, pattern in _SIGNS.items() if cells.str.contains(pattern).any()}

    def learn_and_read(self, columns: Sequence[pl.Series]) -> list[Numbers]:
        """Most tables hold only plain numbers, from which there is nothing to learn."""
        if not (self._semicolons or self._seen):
            plain = list(takewhile(bool, map(_plain_numbers, columns)))
            if len(plain) == len(columns):
                return cast(list[Numbers], plain)
        self.learn(columns)
        return list(map(self.read, columns))

    def read(self, column: pl.Series) -> Numbers:
        comma, point = self._comma_becomes(), self._point_becomes()
        if (point == "." or column.dtype.is_numeric()) and (plain := _plain_numbers(column)):
            return plain
        text = as_text(column).str.normalize("NFKC").str.strip_chars().str.replace("\u2212", "-", literal=True)
        read = text.to_frame("text").select(_respelt(pl.col("text"), comma, point)).to_series()
        values = read.cast(pl.Float64, strict=False)
        filled = ~text.is_in(GAPS).fill_null(True)
        words, ambiguous = filled & values.is_null() & read.is_not_null(), filled & read.is_null()
        return Numbers(values.to_numpy(), np.flatnonzero(words.to_numpy()), np.flatnonzero(ambiguous.to_numpy()))

    def _comma_becomes(self) -> str | None:
        decimal = not self._seen.isdisjoint({"decimal comma", "grouping point"})
        grouping = not self._seen.isdisjoint({"decimal point", "grouping comma"})
        return None if decimal == grouping else "." if decimal else ""

    def _point_becomes(self) -> str | None:
        if not self._seen.isdisjoint({"decimal point", "grouping comma"}):
            return "."
        if "grouping point" in self._seen:
            return ""
        return None if self._semicolons or self._seen else "."


def _plain_numbers(column: pl.Series) -> Numbers | None:
    """None unless every cell is null, or a number as a program writes it."""
    none = np.empty(0, dtype=np.intp)
    if column.dtype.is_float():
        return Numbers(as_written(column.to_numpy()), none, none)
    values = (column if column.dtype.is_numeric() else as_text(column)).cast(pl.Float64, strict=False)
    return Numbers(values.to_numpy(), none, none) if values.null_count() == column.null_count() else None


def _respelt(text: pl.Expr, comma: str | None, point: str | None) -> pl.Expr:
    """With a decimal point and no grouping, or null where ambiguous."""
    return (
        pl.when(text.str.contains(_EITHER_COMMA))
        .then(None if comma is None else text.str.replace(",", comma, literal=True))
        .when(text.str.contains(_EITHER_POINT))
        .then(None if point is None else text.str.replace(".", point, literal=True))
        .when(text.str.contains(_GROUPED_BEFORE_POINT))
        .then(text.str.replace_all(r"[, '\u2019]", ""))
        .when(text.str.contains(_GROUPED_BEFORE_COMMA))
        .then(text.str.replace_all(r"[. '\u2019]", "").str.replace(",", ".", literal=True))
        .otherwise(text.str.replace(",", ".", literal=True))
    )
