"""Spreadsheets, read as the text of their cells so that no type is guessed from a sample of rows."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal

import fastexcel
import numpy as np
import polars as pl

from caregauge.cases.table import HEADER_SEARCH_ROWS, Rows, Table, column_names, find_header, without_empty_rows
from caregauge.errors import CareGaugeError

SPREADSHEET_ERROR = "#ERROR!"
"""Stands for a cell such as #DIV/0!, which would otherwise pass as an unknown answer."""


def read_workbook(content: bytes, expected: Collection[str]) -> Table:
    """Reads the sheet whose header has the most of the expected names."""
    workbook = fastexcel.read_excel(content)
    headers = {
        sheet: find_header(_cells(workbook, sheet, "string", HEADER_SEARCH_ROWS).iter_rows(), expected)
        for sheet in workbook.sheet_names
    }
    sheet = max(headers, key=lambda name: headers[name][:2])
    header = headers[sheet]
    header.check(expected)
    rivals = [name for name in headers if headers[name][:2] == header[:2]]
    if len(rivals) > 1:
        raise CareGaugeError(f"The sheets `{sheet}` and `{rivals[1]}` both hold such a table. Save one by itself.")
    texts, numbers = _cells(workbook, sheet, "string"), _cells(workbook, sheet, "float")
    cells = pl.DataFrame(map(_with_every_digit, texts, numbers)).slice(header.row + 1)
    cells.columns = column_names(texts.row(header.row))
    rows = Rows(cells, np.arange(cells.height) + header.row + 2)
    return Table(cells.columns, iter([without_empty_rows(rows)]))


def _cells(
    workbook: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float"], most_rows: int | None = None
) -> pl.DataFrame:
    loaded = workbook.load_sheet(sheet, header_row=None, skip_rows=0, n_rows=most_rows, dtypes=dtype)
    if dtype == "float" or most_rows is not None:
        return loaded.to_polars()
    batch, failures = loaded.to_arrow_with_errors()
    failed_rows = defaultdict(list)
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        failed_rows[column].append(row)
    return pl.DataFrame(
        column.scatter(failed_rows[index], SPREADSHEET_ERROR) if index in failed_rows else column
        for index, column in enumerate(pl.DataFrame(batch))
    )


def _with_every_digit(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Fastexcel rounds a number when it writes it as text."""
    rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, texts)
