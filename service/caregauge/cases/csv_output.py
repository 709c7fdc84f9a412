"""CSV that a spreadsheet can open without running any of it."""

import io
from collections.abc import Mapping
from typing import Any

import polars as pl

_SEPARATORS = ",;\t"
_FORMULA_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_NUMBER = r"^\s*[+-]?[\d.,]+([eE][+-]?\d+)?\s*$"


def as_csv(
    columns: Mapping[str, Any], constants: Mapping[str, str], header: bool = True, separator: str = ","
) -> bytes:
    """Each of `constants` is one more column, of the service's own words."""
    # A spreadsheet that is set to another separator would start a new cell within one of these.
    formula = rf'((?:^|[{_SEPARATORS.replace(separator, "")}\r\n])[\s"]*)({_FORMULA_SIGN})'
    cells = pl.DataFrame(_neutralised(column, formula) for column in pl.DataFrame(columns))
    cells.columns = _neutralised(pl.Series(cells.columns), formula).to_list()
    stream = io.BytesIO()
    cells = cells.with_columns(pl.lit(text).alias(name) for name, text in constants.items())
    cells.write_csv(stream, include_header=header, separator=separator)
    return stream.getvalue()


def _neutralised(column: pl.Series, formula: str) -> pl.Series:
    """An apostrophe goes before whatever would begin a formula. A signed number is left as it is."""
    if column.dtype != pl.String or column.null_count() == len(column) or not column.str.contains(formula).any():
        return column
    return column.zip_with(column.str.contains(_NUMBER), column.str.replace_all(formula, "${1}'${2}"))
