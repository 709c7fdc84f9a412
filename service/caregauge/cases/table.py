"""What every file format is read as: named columns, and rows in batches."""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from caregauge.cases.features import visible
from caregauge.errors import CareGaugeError
from caregauge.wording import joined

if TYPE_CHECKING:
    import polars as pl

HEADER_SEARCH_ROWS = 50
MOST_COLUMNS = 20_000
BATCH_CELLS = 2**20
NO_ROWS = "The table has a header but no rows."


class TooLargeError(CareGaugeError):
    """An upload is past a stated limit."""


class Rows(NamedTuple):
    cells: "pl.DataFrame"
    numbers: np.ndarray
    """Each row's number as a spreadsheet would show it. Where a format has no header row, the first is 1."""
    broken: Mapping[int, str] = MappingProxyType({})
    """By row number, why a row's cells cannot be matched to the columns."""

    def keep(self, wanted: np.ndarray) -> "Rows":
        return self if wanted.all() else Rows(self.cells.filter(wanted), self.numbers[wanted], self.broken)

    def in_parts(self, most_rows: int) -> Iterator["Rows"]:
        """Of about equal size. There are none if there are no rows."""
        count = len(self.numbers)
        size = math.ceil(count / math.ceil(count / most_rows)) if count else 1
        for start in range(0, count, size):
            yield Rows(self.cells.slice(start, size), self.numbers[start : start + size], self.broken)


@dataclass
class Table:
    columns: Sequence[str]
    """The names, without stray spaces. A column without one is `Unnamed: N`, as pandas calls it."""
    batches: Iterator[Rows]
    share_read: Callable[[], float] = lambda: 1.0
    semicolons: bool = False
    """Semicolons separate the cells, which is the custom where a comma marks decimals."""

    def __post_init__(self) -> None:
        self._by_key = {column_key(name): name for name in self.columns}

    def find(self, name: str) -> str | None:
        """This table's spelling of a column's name."""
        return self._by_key.get(column_key(name))

    def require(self, names: Iterable[str], needed_by: str) -> None:
        missing = [name for name in dict.fromkeys(names) if self.find(name) is None]
        if missing:
            noun = "a column" if len(missing) == 1 else "columns"
            raise CareGaugeError(f"The table lacks {noun} that {needed_by}: {listed(missing, most=100)}.")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", visible(text)).split())


def column_key(name: str) -> str:
    """Equal for spellings of one name that differ by case, spaces, or underscores for spaces."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold().replace("_", " ")


def is_unnamed(column: str) -> bool:
    return re.fullmatch(r"Unnamed: \d+(\.\d+)?|__index_level_\d+__", column, re.IGNORECASE) is not None


def listed(names: Sequence[str], most: int = 10) -> str:
    return joined(names, most, lambda name: f"`{name[:80]}`")


def column_names(header: Sequence[str | None]) -> list[str]:
    if len(header) > MOST_COLUMNS:
        raise TooLargeError(f"The table has over {MOST_COLUMNS:,} columns.")
    names = [tidy(cell or "") or f"Unnamed: {position}" for position, cell in enumerate(header)]
    positions: dict[str, int] = {}
    for position, name in enumerate(names, 1):
        first = positions.setdefault(column_key(name), position)
        if first != position and is_unnamed(name):
            names[position - 1] = f"{name}.{position}"
        elif first != position:
            raise CareGaugeError(f"{listed([name])} is repeated, as columns {first} and {position}. Keep one of them.")
    return names


class Header(NamedTuple):
    """Of two candidates, the greater is the likelier."""

    names_found: int
    cells_filled: int
    row: int

    def check(self, expected: Collection[str]) -> None:
        if not self.cells_filled:
            raise CareGaugeError("The file is empty.")
        if not self.names_found:
            raise CareGaugeError(
                f"The table needs a header in its first {HEADER_SEARCH_ROWS} rows, and has none of the columns "
                f"{listed(list(dict.fromkeys(expected)), most=100)}."
            )


def find_header(rows: Iterable[Sequence[str | None]], expected: Collection[str]) -> Header:
    """The first row with the most of the expected names, which passes over titles and notes above the table."""
    keys = {column_key(name) for name in expected}
    best = Header(0, 0, 0)
    for index, row in enumerate(rows):
        filled = [cell for cell in row[: MOST_COLUMNS + 1] if cell and cell.strip()]
        found = len(keys.intersection(map(column_key, filled)))
        if (found, len(filled)) > best[:2]:
            best = Header(found, len(filled), index)
        if found == len(keys) and found > 1:
            break
    return best


def batch_height(width: int) -> int:
    return BATCH_CELLS // max(width, 16) + 1


def without_empty_rows(rows: Rows) -> Rows:
    """For tables of text. Most rows are settled by their first cell."""
    empty = np.arange(rows.cells.height)
    for column in rows.cells.iter_columns():
        cells = column if len(empty) == len(column) else column.gather(empty)
        empty = empty[(cells.str.strip_chars() == "").fill_null(True).to_numpy()]
        if not len(empty):
            return rows
    wanted = np.ones(rows.cells.height, dtype=bool)
    wanted[empty] = False
    return rows.keep(wanted)
