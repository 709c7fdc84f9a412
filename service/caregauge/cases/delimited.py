"""CSV and its relatives, a block at a time.

Polars reads a regular block. The standard library reads one with short or long rows or stray quotes, because it can
say which row is at fault.
"""

import csv
import io
import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import chardet
import numpy as np
import polars as pl

from caregauge.cases.table import (
    HEADER_SEARCH_ROWS,
    Header,
    Rows,
    Table,
    TooLargeError,
    batch_height,
    column_names,
    find_header,
    without_empty_rows,
)
from caregauge.errors import CareGaugeError

BLOCK_CHARACTERS = 2**22
_PIECES = 64
_SAMPLE_BYTES = 2**24
_ROW_COST_CELLS = 16
"""However narrow or empty, a row takes about as long to read as this many cells."""
_SEPARATORS = ",;\t|"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
"""A table has too little prose to tell other code pages from these."""


def read_delimited(stream: IO[bytes], expected: Collection[str], most_cells: float = math.inf) -> Table:
    text = io.TextIOWrapper(stream, _encoding(stream))
    lines = list(islice(text, HEADER_SEARCH_ROWS))
    header, separator = _best_header(lines, expected)
    header.check(expected)
    text.seek(0)
    records = csv.reader(text, delimiter=separator, skipinitialspace=True)
    columns = column_names(next(islice(records, header.row, None)))
    return Table(columns, _batches(text, separator, columns, header.row + 2, most_cells), semicolons=separator == ";")


def _encoding(stream: IO[bytes]) -> str:
    found = chardet.detect(stream.read(_SAMPLE_BYTES), max_bytes=_SAMPLE_BYTES, include_encodings=_ENCODINGS)
    stream.seek(0)
    if found["encoding"] is None:
        raise CareGaugeError("The file is not a table in a known format or encoding. Save it as CSV UTF-8 or as xlsx.")
    return found["encoding"].replace("ascii", "utf-8")  # The rest of a long file may need more.


def _best_header(lines: Sequence[str], expected: Collection[str]) -> tuple[Header, str]:
    best = Header(0, 0, 0), _SEPARATORS[0]
    for separator in _SEPARATORS:
        if separator == _SEPARATORS[0] or any(separator in line for line in lines):
            header = find_header(_leading_records(lines, separator), expected)
            if header[:2] > best[0][:2]:
                best = header, separator
    return best


def _leading_records(lines: Sequence[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # under the wrong separator, quotes fall anywhere
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _batches(
    text: IO[str], separator: str, columns: Sequence[str], first_row: int, most_cells: float
) -> Iterator[Rows]:
    last_row = first_row + most_cells / max(len(columns), _ROW_COST_CELLS)
    while block := _next_block(text):
        cells = _read_regular(block.encode(), separator, columns)
        if cells is None:
            parts = _read_irregular(block, text, separator, columns, first_row)
        else:
            rows = Rows(cells, np.arange(first_row, first_row + cells.height))
            parts = iter([(without_empty_rows(rows), cells.height)])
        for rows, rows_read in parts:
            first_row += rows_read
            if first_row > last_row:
                raise TooLargeError("The table has too many rows for its width, counting the empty ones.")
            yield rows


def _next_block(text: IO[str]) -> str:
    """Whole lines. Pieces that fit the processor's cache are decoded in under half the time."""
    pieces = [text.read(BLOCK_CHARACTERS // _PIECES) for _ in range(_PIECES)]
    return "".join([*pieces, text.readline()])


def _read_regular(block: bytes, separator: str, columns: Sequence[str]) -> pl.DataFrame | None:
    """None unless each row has one cell for each column. Polars refuses a long row, but would pad a short one."""
    characters = np.frombuffer(block, np.uint8)
    separators, line_ends = characters == ord(separator), characters == ord("\n")
    if b'"' in block:
        outside = ~np.logical_xor.accumulate(characters == ord('"'))
        if not outside[-1] or f'{separator} "'.encode() in block:
            return None
        separators &= outside
        line_ends &= outside
    height = np.count_nonzero(line_ends[:-1]) + 1
    if np.count_nonzero(separators) != height * (len(columns) - 1):
        return None
    try:
        cells = pl.read_csv(block, has_header=False, separator=separator, schema=dict.fromkeys(columns, pl.String))
    except pl.exceptions.PolarsError:
        return None
    return cells if cells.height == height else None


def _read_irregular(
    block: str, rest: IO[str], separator: str, columns: Sequence[str], first_row: int
) -> Iterator[tuple[Rows, int]]:
    """Each batch, and the rows read for it. Reads on into `rest` if the block ends inside a quoted cell."""
    lines = io.StringIO(block)
    reader = csv.reader(chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    width = len(columns)
    while lines.tell() < len(block):
        records, numbers, broken = [], [], {}
        for number in range(first_row, first_row + batch_height(width)):
            try:
                record = next(reader)
            except csv.Error:
                raise CareGaugeError(
                    f"Row {number:,} has a quotation mark that is not closed at its cell's end."
                ) from None
            if "".join(record).strip():
                if len(record) < width or "".join(record[width:]).strip():
                    broken[number] = f"The header has {width:,} cells, but this row has {len(record):,}."
                records.append(record[:width] + [""] * (width - len(record)))
                numbers.append(number)
            if lines.tell() == len(block):
                break
        cells = pl.DataFrame(records, schema=dict.fromkeys(columns, pl.String), orient="row")
        yield Rows(cells, np.array(numbers, dtype=int), broken), number + 1 - first_row
        first_row = number + 1
