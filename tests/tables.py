"""One table in each of the formats that people send."""

import gzip
import io
import tempfile
from pathlib import Path

import polars as pl
import pyarrow as pa


def as_csv(frame, **options):
    return frame.write_csv(**options).encode()


def as_xlsx(frame, **options):
    stream = io.BytesIO()
    frame.write_excel(stream, **options)
    return stream.getvalue()


def as_parquet(frame):
    stream = io.BytesIO()
    frame.write_parquet(stream)
    return stream.getvalue()


def as_arrow(table, compression=None, rows_per_batch=None):
    table = table.to_arrow() if isinstance(table, pl.DataFrame) else table
    stream = io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        writer.write_table(table, max_chunksize=rows_per_batch)
    return stream.getvalue()


def as_spss(frame, **options):
    import pyreadstat

    with tempfile.TemporaryDirectory() as folder:
        pyreadstat.write_sav(frame, Path(folder, "table.sav"), **options)
        return Path(folder, "table.sav").read_bytes()


FORMATS = {
    "csv": as_csv,
    "tsv": lambda frame: as_csv(frame, separator="\t"),
    "gzip": lambda frame: gzip.compress(as_csv(frame)),
    "xlsx": as_xlsx,
    "parquet": as_parquet,
    "arrow": as_arrow,
    "arrow from polars": lambda frame: frame.write_ipc_stream(None).getvalue(),
    "feather": lambda frame: frame.write_ipc(None, compression="lz4").getvalue(),
    "spss": as_spss,
}
