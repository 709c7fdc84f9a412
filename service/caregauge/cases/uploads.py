"""A table from a caller, read within limits however far its bytes claim to expand."""

import gzip
import io
import os
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
import pyarrow as pa

from caregauge.cases.arrow_streams import is_flat, is_text, plain_batch_starts, text_bytes
from caregauge.cases.batch import TooManyCases
from caregauge.cases.cells import as_text
from caregauge.cases.delimited import read_delimited
from caregauge.cases.files import BINARY_FORMATS, GZIP, open_table, unreadable_as_error
from caregauge.cases.table import NO_ROWS, Rows, Table, TooLargeError, column_names
from caregauge.errors import CareGaugeError

UNPACKING_SECONDS = 20
UNPACKING_BYTES = 2**30
_TYPED_GROWTH = 4
"""How many times the limit on a body its cells may take as arrays, in which even a digit takes eight bytes."""


class Upload(NamedTuple):
    table: Table
    rows: Rows
    """All of them, in the expected columns."""


class _Job(msgspec.Struct):
    body: bytes
    expected: list[str]
    most_rows: int
    most_bytes: int


class _Unpacked(msgspec.Struct):
    cells: bytes = b""
    numbers: list[int] = []
    refusal: str = ""
    too_large: bool = False


def read_upload(body: bytes, expected: Collection[str], most_rows: int, most_bytes: int) -> Upload:
    """Raises `TooManyCases` or `TooLargeError` past a limit. No message repeats a cell."""
    with unreadable_as_error():
        if body.startswith(GZIP):
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(most_bytes + 1)
            if len(body) > most_bytes:
                raise TooLargeError(f"The body expands to more than {most_bytes:,} bytes.")
        if not body.startswith(BINARY_FORMATS):
            return _gather(read_delimited(io.BytesIO(body), expected, most_bytes // 2), expected, most_rows)
        frame = _read_plain_arrow(body, most_rows, _TYPED_GROWTH * most_bytes)
    if frame is None:
        return _unpack_in_another_process(_Job(body, list(expected), most_rows, _TYPED_GROWTH * most_bytes))
    with open_table(frame, expected) as table:
        return _gather(table, expected, most_rows)


def _gather(table: Table, expected: Collection[str], most_rows: int) -> Upload:
    columns = list(dict.fromkeys(filter(None, map(table.find, expected))))
    batches, count = [], 0
    for batch in table.batches:
        count += len(batch.numbers)
        if count > most_rows:
            raise TooManyCases(most_rows)
        batches.append(batch._replace(cells=pl.DataFrame(map(batch.cells.get_column, columns))))
    if not count:
        raise CareGaugeError(NO_ROWS)
    broken = {number: reason for batch in batches for number, reason in batch.broken.items()}
    numbers = np.concatenate([batch.numbers for batch in batches])
    return Upload(table, Rows(pl.concat(batch.cells for batch in batches), numbers, broken))


def _read_plain_arrow(body: bytes, most_rows: int, most_bytes: int) -> pl.DataFrame | None:
    if plain_batch_starts(body) is None:
        return None
    reader = pa.ipc.open_stream(body)
    if not all(map(is_flat, reader.schema.types)):
        return None
    batches, rows, size = [], 0, 0
    for batch in reader:
        batch.validate()
        rows += batch.num_rows
        if rows > most_rows:
            raise TooManyCases(most_rows)
        size += 8 * batch.num_rows * batch.num_columns + sum(map(text_bytes, batch.columns))
        if size > most_bytes:
            raise TooLargeError(f"The table expands to more than {most_bytes:,} bytes.")
        batch.validate(full=True)
        batches.append(batch)
    table = pa.Table.from_batches(batches, reader.schema)
    columns = [_without_dictionary(column) for column in table.columns]
    return pl.DataFrame(pa.table(columns, names=column_names(table.column_names)))


def _without_dictionary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Polars would keep every caller's dictionary in one table for the whole process."""
    if not pa.types.is_dictionary(column.type):
        return column
    kind = pa.large_string() if is_text(column.type.value_type) else column.type.value_type
    return pa.chunked_array([chunk.dictionary.cast(kind).take(chunk.indices) for chunk in column.chunks], kind)


def _unpack_in_another_process(job: _Job) -> Upload:
    """A few bytes of xlsx, Parquet, SPSS or compressed Arrow can claim any size, and their readers believe them."""
    too_large = TooLargeError(
        f"The file is damaged, or takes over {UNPACKING_BYTES >> 20:,} MiB or {UNPACKING_SECONDS} seconds to unpack."
    )
    try:
        finished = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=msgspec.msgpack.encode(job),
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            timeout=UNPACKING_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        raise too_large from None
    unpacked = msgspec.msgpack.decode(finished.stdout, type=_Unpacked)
    if unpacked.refusal:
        raise (TooLargeError if unpacked.too_large else CareGaugeError)(unpacked.refusal)
    cells = pl.read_ipc_stream(unpacked.cells)
    return Upload(Table(cells.columns, iter(())), Rows(cells, np.array(unpacked.numbers)))


def _unpack(job: _Job) -> _Unpacked:
    try:
        with open_table(job.body, job.expected) as table:
            rows = _gather(table, job.expected, job.most_rows).rows
        cells = pl.DataFrame(column if column.dtype.is_numeric() else as_text(column) for column in rows.cells)
        packed = cells.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        if len(packed) > job.most_bytes:
            raise TooLargeError(f"The table expands to more than {job.most_bytes:,} bytes.")
    except CareGaugeError as error:
        return _Unpacked(refusal=str(error), too_large=isinstance(error, TooLargeError | TooManyCases))
    return _Unpacked(packed, rows.numbers.tolist())


def _serve_one_job() -> None:
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core file would hold the answers
    with suppress(ValueError):  # macOS has no such limit, and relies on the time limit
        resource.setrlimit(resource.RLIMIT_DATA, (UNPACKING_BYTES, UNPACKING_BYTES))
    job = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=_Job)
    sys.stdout.buffer.write(msgspec.msgpack.encode(_unpack(job)))


if __name__ == "__main__":
    _serve_one_job()
