"""The rows of a table that a recipe keeps, held in memory."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from caregauge.cases.batch import Fault
from caregauge.cases.cells import as_text, spellings
from caregauge.cases.features import fold
from caregauge.cases.rules import is_gap
from caregauge.cases.table import NO_ROWS, Rows, Table, listed
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Recipe, as_tuple

_FAULTS_SHOWN = 10


class Sample:
    def __init__(self, table: Table, recipe: Recipe, outcome_column: str, names: Collection[str]) -> None:
        """Keeps the named columns that the table has. It filters each batch, so the table need not fit in memory."""
        self.table = table
        conditions: list[tuple[str, set[str] | None, str]] = [
            *(
                (name, set(map(fold, as_tuple(kept))), f"filtered out by {name}")
                for name, kept in recipe.filter.items()
            ),
            (outcome_column, None, "no outcome"),
            *((name, None, f"no value for the profile's {name}") for name in recipe.profile_columns),
        ]
        columns = list(dict.fromkeys(filter(None, map(table.find, names))))
        left_out: Counter[str] = Counter()
        kept = []
        for batch in table.batches:
            if batch.broken:
                number = min(batch.broken)
                raise CareGaugeError(f"Row {number:,}: {batch.broken[number]}")
            wanted = np.ones(len(batch.numbers), dtype=bool)
            for name, values, reason in conditions:
                if column := table.find(name):
                    passes = _has_value(batch.cells[column], values)
                    left_out[reason] += int((wanted & ~passes).sum())
                    wanted &= passes
            rows = Rows(pl.DataFrame(map(batch.cells.get_column, columns)), batch.numbers).keep(wanted)
            kept.append(rows if 2 * wanted.sum() >= len(wanted) else _copied(rows))
        self.left_out = dict(+left_out)
        if not any(len(rows.numbers) for rows in kept):
            reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.left_out.items())
            raise CareGaugeError(f"No rows are left ({reasons})." if reasons else NO_ROWS)
        self.rows = Rows(pl.concat(rows.cells for rows in kept), np.concatenate([rows.numbers for rows in kept]))

    def __getitem__(self, name: str) -> pl.Series:
        return self.rows.cells.get_column(self.table.find(name) or name)

    def refuse(self, faults: Sequence[Fault], advice: str = "") -> NoReturn:
        """Quotes the cells, since only the analyst who holds the file sees this."""
        lines = [
            f"Row {self.rows.numbers[row]:,}, `{name}`, {listed([as_text(self[name])[row] or ''])}: {message}"
            for row, name, message in faults[:_FAULTS_SHOWN]
            if row is not None and name is not None
        ]
        if len(faults) > _FAULTS_SHOWN:
            names = list(dict.fromkeys(str(fault.field) for fault in faults[_FAULTS_SHOWN:]))
            lines.append(f"There are {len(faults) - _FAULTS_SHOWN:,} more, in {listed(names)}.")
        raise CareGaugeError("\n".join([*lines, advice]).strip())

    def refuse_rows(self, rows: np.ndarray, name: str, message: str) -> None:
        if len(rows):
            self.refuse([Fault(row, name, message) for row in rows.tolist()])


def _copied(rows: Rows) -> Rows:
    """Filtered text still points into its whole batch, and would keep that in memory."""
    packed = rows.cells.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest())
    return Rows(pl.read_ipc_stream(packed.getvalue()), rows.numbers)


def _has_value(column: pl.Series, values: set[str] | None) -> np.ndarray:
    """Whether each cell is one of the folded values or, without any, is not a gap."""
    found = spellings(column)
    return np.array([not is_gap(text) if values is None else fold(text) in values for text in found.texts])[
        found.indices
    ]
