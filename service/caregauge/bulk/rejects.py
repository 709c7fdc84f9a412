"""The side file of rows that could not be scored, whole, so that they can be mended and scored again."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import IO

import polars as pl

from caregauge.cases.cells import as_text, holds_plain_cells
from caregauge.cases.csv_output import as_csv
from caregauge.cases.table import Rows
from caregauge.errors import CareGaugeError

ROW, REASON = "rejected_row", "rejected_because"
_BYTE_ORDER_MARK = "\ufeff".encode()
"""Without it, Excel would garble accents, and save them so."""


class Rejects:
    def __init__(self, source: Path, path: Path | None) -> None:
        """Without a `path`, the file is made when it is first needed, here, under a name that is free."""
        if path and path.exists() and source.exists() and path.samefile(source):
            raise CareGaugeError("The rejected rows cannot go to the file that is being scored.")
        self.path, self.count = path, 0
        self._stem = source.name.partition(".")[0]
        self._file: IO[bytes] | None = None

    def begin(self) -> None:
        """Empties a named file, so that an earlier run's rows do not pass for this one's."""
        self._file = _open_private(self.path, "wb") if self.path else None

    def add(self, rows: Rows, reasons: Mapping[int, str], semicolons: bool) -> None:
        """`reasons` is by place in `rows`. The separator is kept, since it says how to read `1.234`."""
        places = list(reasons)
        columns = {ROW: pl.Series(rows.numbers[places]), REASON: pl.Series(list(reasons.values()))}
        for column in rows.cells[places]:
            if column.name not in columns and holds_plain_cells(column):
                columns[column.name] = as_text(column)
        self._file = self._file or self._create()
        text = as_csv(columns, {}, header=not self.count, separator=";" if semicolons else ",")
        self._file.write(text if self.count else _BYTE_ORDER_MARK + text)
        self._file.flush()
        self.count += len(places)

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _create(self) -> IO[bytes]:
        paths = (Path(f"{self._stem}.rejected{f'-{number}' if number > 1 else ''}.csv") for number in count(1))
        self.path = next(path for path in paths if not os.path.lexists(path))
        return _open_private(self.path, "xb")


def _open_private(path: Path, mode: str) -> IO[bytes]:
    """It holds answers."""
    return open(path, mode, opener=lambda name, flags: os.open(name, flags, 0o600))
