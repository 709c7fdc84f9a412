"""One table in each of the formats that people send."""

import gzip
import io
import tempfile
from pathlib import Path

import polars as pl
import pyarrow as pa
import xlsxwriter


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


def word_after_1499_numbers(form, answers, name):
    """As `csv` or `xlsx`. The workbook's numbers are number cells, from which a reader might guess the type."""
    rows = [list(answers), *[list(answers.values())] * 1499, list((answers | {name: "unknown"}).values())]
    if form == "csv":
        return "\n".join(",".join(map(str, row)) for row in rows).encode()
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return stream.getvalue()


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
