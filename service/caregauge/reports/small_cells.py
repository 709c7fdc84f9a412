"""Tables without small cells. Rows are pooled and never blanked, since a blank can be found by subtraction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caregauge.validation.report import SMALLEST_STORED_GROUP as SMALLEST_CELL


class Row(NamedTuple):
    name: str
    counts: list[int]


def has_small_cell(counts: np.ndarray) -> bool:
    """A cell of nobody describes nobody."""
    return bool(((counts > 0) & (counts < SMALLEST_CELL)).any())


def shown_count(people: int) -> str:
    return f"under {SMALLEST_CELL}" if 0 < people < SMALLEST_CELL else f"{people:,}"


def cross(codes: np.ndarray, levels: int, outcomes: np.ndarray, classes: int) -> np.ndarray:
    """Counts of shape (levels, classes)."""
    return np.bincount(codes * classes + outcomes, minlength=levels * classes).reshape(levels, classes)


def kept_rows(table: np.ndarray, most: int) -> list[int]:
    """The largest rows that can stand alone, largest first. The others together have no small cell either."""
    sizes = table.sum(axis=1)
    kept = [row for row in np.argsort(-sizes, kind="stable").tolist() if sizes[row] and not has_small_cell(table[row])]
    kept = kept[:most]
    while kept and has_small_cell(table.sum(axis=0) - table[kept].sum(axis=0)):
        kept.pop()
    return kept


def pooled(names: Sequence[str], table: np.ndarray, most: int) -> list[Row]:
    """Empty if no row can stand alone. The pool's members are not named, since a rare name may be a person's."""
    kept = kept_rows(table, most)
    rows = [Row(names[row], table[row].tolist()) for row in kept]
    rest = table.sum(axis=0) - table[kept].sum(axis=0)
    return [*rows, Row("(all others)", rest.tolist())] if rows and rest.any() else rows


def runs(table: np.ndarray) -> list[range]:
    """For ordered rows: runs of neighbours that cover them all, each without a small cell. Empty if there are none."""
    found: list[range] = []
    start = 0
    for stop in range(1, len(table) + 1):
        if not has_small_cell(table[start:stop].sum(axis=0)):
            found.append(range(start, stop))
            start = stop
    while has_small_cell(table[start:].sum(axis=0)):
        if not found:
            return []
        start = found.pop().start
    return [*found, range(start, len(table))] if start < len(table) else found
