"""CSV that a spreadsheet can open without running any of it."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

# A spreadsheet set to another separator would start a new cell after a semicolon or a tab.
_FORMULA = r"(^|[,;\t\r\n])([\s\x22]*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_NUMBER = r"^\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*$"


def as_csv(
    columns: Mapping[str, Any], constants: Mapping[str, str], header: bool = True, separator: str = ","
) -> bytes:
    """Each of `constants` is one more column, of the service's own words."""
    frame = pl.DataFrame(columns)
    cells = pl.DataFrame(_as_plain_text(column) if column.dtype == pl.String else column for column in frame)
    if header:
        cells.columns = _as_plain_text(pl.Series(cells.columns)).to_list()
    stream = io.BytesIO()
    cells = cells.with_columns(pl.lit(text).alias(name) for name, text in constants.items())
    cells.write_csv(stream, include_header=header, separator=separator)
    return stream.getvalue()


def _as_plain_text(column: pl.Series) -> pl.Series:
    """An apostrophe goes before whatever would begin a formula. A signed number is left as it is."""
    if not column.str.contains(_FORMULA).any():
        return column
    return column.zip_with(column.str.contains(_NUMBER), column.str.replace_all(_FORMULA, "${1}'${2}"))
