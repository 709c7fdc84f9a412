"""One reader for every table, whose format is told from its first bytes and never from its name."""

import gzip
import io
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

import numpy as np
import polars as pl

from caregauge.cases.delimited import read_delimited
from caregauge.cases.table import Rows, Table, batch_height, column_names
from caregauge.cases.workbooks import read_workbook
from caregauge.errors import CareGaugeError

Source = Path | bytes | pl.DataFrame

GZIP = b"\x1f\x8b"
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
PARQUET = b"PAR1"
ARROW_FILE = b"ARROW1"
ARROW_STREAM = b"\xff\xff\xff\xff"
SPSS = (b"$FL2", b"$FL3")
BINARY_FORMATS = (*WORKBOOKS, PARQUET, ARROW_FILE, ARROW_STREAM, *SPSS)


@contextmanager
def open_table(source: Source, expected: Collection[str]) -> Iterator[Table]:
    """`expected` holds names that the header should have, by which it is told from a title above it.

    Nothing here bounds what a file expands to. `uploads` does that for bytes from a caller.
    """
    if isinstance(source, pl.DataFrame):
        yield _typed_table(source.columns, [source], source.height)
        return
    with ExitStack() as resources:
        with unreadable_as_error():
            stream = io.BytesIO(source) if isinstance(source, bytes) else _seekable(source, resources)
            table = _read(stream, expected)
        table.batches = _guarded(table.batches)
        yield table


def _seekable(path: Path, resources: ExitStack) -> IO[bytes]:
    try:
        stream = resources.enter_context(path.open("rb"))
    except OSError as error:
        raise CareGaugeError(f"Cannot read {path}: {error.strerror}.") from None
    if stream.seekable():
        return stream
    copy = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    return copy


def _read(stream: IO[bytes], expected: Collection[str]) -> Table:
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    start = stream.read(8)
    stream.seek(0)
    if start.startswith(WORKBOOKS):
        return read_workbook(stream.read(), expected)
    if start.startswith(SPSS):
        frame = _read_spss(stream)
    elif start.startswith(ARROW_STREAM):
        frame = pl.read_ipc_stream(stream.read())
    elif start.startswith((PARQUET, ARROW_FILE)):
        return _scanned_table(pl.scan_parquet(stream) if start.startswith(PARQUET) else pl.scan_ipc(stream))
    else:
        text = cast(IO[bytes], gzip.GzipFile(fileobj=stream, mode="rb")) if start.startswith(GZIP) else stream
        table = read_delimited(text, expected)
        table.share_read = lambda: 1.0 if stream.closed else stream.tell() / size
        return table
    return _typed_table(frame.columns, frame.iter_slices(batch_height(frame.width)), frame.height)


def _read_spss(stream: IO[bytes]) -> pl.DataFrame:
    """A labelled code becomes its label, and a code that the file declares missing becomes a gap."""
    import pyreadstat

    frame, about = pyreadstat.read_sav(io.BytesIO(stream.read()), output_format="polars")
    return frame.with_columns(
        frame[name].replace_strict(labels, default=frame[name].cast(pl.String), return_dtype=pl.String)
        for name, labels in about.variable_value_labels.items()
    )


def _scanned_table(scan: pl.LazyFrame) -> Table:
    header, height = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    return _typed_table(header, scan.collect_batches(chunk_size=batch_height(len(header)), lazy=True), height)


def _typed_table(header: list[str], frames: Iterable[pl.DataFrame], height: int) -> Table:
    columns = column_names(header)
    done = 0

    def batches() -> Iterator[Rows]:
        nonlocal done
        for frame in frames:
            cells = frame.clone()
            cells.columns = columns
            done += frame.height
            yield Rows(cells, np.arange(done - frame.height, done) + 1)

    return Table(columns, batches(), lambda: done / max(height, 1))


def _guarded(batches: Iterator[Rows]) -> Iterator[Rows]:
    with unreadable_as_error():
        yield from batches


@contextmanager
def unreadable_as_error() -> Iterator[None]:
    """The libraries' own messages may quote a cell, so they are not passed on."""
    try:
        yield
    except (CareGaugeError, MemoryError):
        raise
    except UnicodeError:
        raise CareGaugeError(
            "Part of the file is not in the encoding of its start. Save it again as CSV UTF-8."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise CareGaugeError("The gzip file is damaged or cut short.") from None
    except (Exception, pl.exceptions.PanicException) as error:  # each format's library has errors of its own
        raise CareGaugeError(
            f"The file is damaged, protected by a password, or not a table ({type(error).__name__}). "
            "The formats read are CSV, TSV, gzip of either, xlsx, Parquet, Arrow and SPSS."
        ) from error
