"""CSV and its relatives, a block at a time.

Polars reads a regular block. The standard library reads one with short or long rows or stray quotes, because it can
say which row is at fault.
"""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import charset_normalizer
import numpy as np
import polars as pl

from caregauge.cases.table import HEADER_SEARCH_ROWS, Header, Rows, Table, column_names, find_header, without_empty_rows
from caregauge.errors import CareGaugeError

BLOCK_CHARACTERS = 2**22
_SAMPLE_BYTES = 2**18
_SEPARATORS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_delimited(stream: IO[bytes], expected: Collection[str]) -> Table:
    text = io.TextIOWrapper(stream, _encoding(stream))
    lines = list(islice(text, HEADER_SEARCH_ROWS))
    header, separator = _best_header(lines, expected)
    if not header.cells_filled:
        raise CareGaugeError("The file is empty.")
    text.seek(0)
    records = csv.reader(text, delimiter=separator, skipinitialspace=True)
    columns = column_names(next(islice(records, header.row, None)))
    return Table(columns, _batches(text, separator, columns, header.row + 2), semicolons=separator == ";")


def _encoding(stream: IO[bytes]) -> str:
    """Judged where the file first leaves ASCII, which may be far from its start."""
    while (sample := stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES)) and sample.isascii():
        pass
    stream.seek(0)
    if not sample:
        return "utf_8"
    whole_characters = sample.removesuffix(b"\n") if len(sample) % 2 else sample  # UTF-16 takes two bytes for it
    match = charset_normalizer.from_bytes(whole_characters, cp_isolation=_ENCODINGS, threshold=10).best()
    if match is None:
        raise CareGaugeError("The file is not a table in a known format or encoding. Save it as CSV UTF-8 or as xlsx.")
    return "utf_8_sig" if match.encoding == "utf_8" else match.encoding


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


def _batches(text: IO[str], separator: str, columns: Sequence[str], first_row: int) -> Iterator[Rows]:
    while block := text.read(BLOCK_CHARACTERS) + text.readline():
        cells = _read_regular(block.encode(), separator, columns)
        if cells is None:
            rows = _read_irregular(block, text, separator, columns, first_row)
        else:
            rows = Rows(cells, np.arange(first_row, first_row + cells.height))
        first_row = int(rows.numbers[-1]) + 1 if len(rows.numbers) else first_row
        yield without_empty_rows(rows)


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


def _read_irregular(block: str, rest: IO[str], separator: str, columns: Sequence[str], first_row: int) -> Rows:
    """Reads on into `rest` if the block ends inside a quoted cell."""
    lines = io.StringIO(block)
    reader = csv.reader(chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    width, number = len(columns), first_row - 1
    records, numbers, broken = [], [], {}
    while lines.tell() < len(block):
        number += 1
        try:
            record = next(reader)
        except csv.Error:
            raise CareGaugeError(f"Row {number:,} has a quotation mark that is not closed at a cell's end.") from None
        filled = bool("".join(record).strip())
        if filled and (len(record) < width or "".join(record[width:]).strip()):
            broken[number] = f"The row has {len(record):,} cells, but the header has {width:,}."
        if filled or lines.tell() == len(block):  # the last row, even if empty, carries the count to the next block
            records.append(record[:width] + [""] * (width - len(record)))
            numbers.append(number)
    cells = pl.DataFrame(records, schema=dict.fromkeys(columns, pl.String), orient="row")
    return Rows(cells, np.array(numbers), broken)
