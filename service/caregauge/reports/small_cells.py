"""Tables without small cells. Rows are pooled and never blanked, since a blank can be found by subtraction."""

from typing import NamedTuple

import numpy as np

from caregauge.reports.subtraction import cross, set_apart
from caregauge.validation.people import FEWEST_PEOPLE


class Row(NamedTuple):
    name: str
    counts: list[int]


def has_small_cell(counts: np.ndarray) -> bool:
    """A cell of nobody describes nobody."""
    return bool(((counts > 0) & (counts < FEWEST_PEOPLE)).any())


def shown_count(people: int) -> str:
    return f"under {FEWEST_PEOPLE}" if 0 < people < FEWEST_PEOPLE else f"{people:,}"


class Shown:
    """One report's tables, first come first served: each is pooled until no earlier one, taken from it, leaves a few.

    `codes` give each person's level, and `outcomes` their column, which is 0 for all in a table of totals.
    """

    def __init__(self) -> None:
        self._tables: list[np.ndarray] = []

    def add(self, cells: np.ndarray) -> None:
        self._tables.append(cells.astype(np.int32))

    def largest(self, codes: np.ndarray, outcomes: np.ndarray, candidates: int, most: int) -> list[int]:
        """The largest of the first `candidates` levels that can stand alone. The others are safe as one pool."""
        table = cross(codes, max(candidates, codes.max() + 1), outcomes, outcomes.max() + 1)
        sizes = table.sum(axis=1)
        fit = (sizes > 0) & ((table == 0) | (table >= FEWEST_PEOPLE)).all(axis=1)
        order = np.argsort(-sizes[:candidates], kind="stable")
        kept = order[fit[order]][:most].tolist()
        while kept:
            if has_small_cell(table.sum(axis=0) - table[kept].sum(axis=0)):
                kept.pop()
                continue
            rows = np.full(len(table), len(kept))
            rows[kept] = range(len(kept))
            level = self._admit(rows, codes, outcomes)
            if level is None:
                break
            kept.remove(level if level in kept else kept[-1])
        return kept

    def runs(self, codes: np.ndarray, outcomes: np.ndarray, levels: int) -> list[range]:
        """For ordered levels: runs of neighbours that cover them all. Empty if not even one run is safe."""
        found = _runs(cross(codes, levels, outcomes, outcomes.max() + 1))
        while len(found) > 1:
            rows = np.repeat(range(len(found)), list(map(len, found)))
            level = self._admit(rows, codes, outcomes)
            if level is None:
                break
            run = found[rows[level]]
            joins_earlier = level - run.start <= run.stop - 1 - level
            place = min(max(rows[level] - joins_earlier, 0), len(found) - 2)
            found[place : place + 2] = [range(found[place].start, found[place + 1].stop)]
        return found

    def _admit(self, rows: np.ndarray, codes: np.ndarray, outcomes: np.ndarray) -> int | None:
        """Adds the table that has each level in this row, or else gives the level of somebody it would set apart."""
        cells = rows[codes] * (outcomes.max() + 1) + outcomes
        for earlier in self._tables:
            if len(few := set_apart(cells, earlier)):
                return int(codes[few[0]])
        self.add(cells)
        return None


def _runs(table: np.ndarray) -> list[range]:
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
