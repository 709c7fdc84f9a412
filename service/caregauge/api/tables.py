"""Tables to and from `/score`.

Each table library is imported where it is first needed, so that a worker that is sent no table never holds one.
A worker itself reads and writes only plain Arrow.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from werkzeug.datastructures import MIMEAccept
from werkzeug.http import parse_accept_header

from caregauge.api.call import JSON, Call, Reply
from caregauge.api.limits import Limits
from caregauge.api.problems import MOST_FAULTS_LISTED, Problem
from caregauge.audit.records import ModelIdentity
from caregauge.cases.batch import Cases
from caregauge.cases.table import TooLargeError
from caregauge.scoring.model import Model, Results, Screened
from caregauge.scoring.notices import NOTICES
from caregauge.wording import about

if TYPE_CHECKING:
    import pyarrow as pa

    from caregauge.cases.arrow_cases import ArrowDecoder
    from caregauge.cases.uploads import Upload

CSV = "text/csv"
ARROW = "application/vnd.apache.arrow.stream"
_OTHER_TYPES = (
    "text/tab-separated-values",
    "application/vnd.apache.arrow.file",
    "application/vnd.apache.parquet",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "application/x-spss-sav",
)
_ROWS = "A table with a header, and a row for each case."
_RESULTS = "A row for each case, in order: `id`, `probability` or `probability_CLASS`, and the other result fields."

BODIES = {name: about(_ROWS, type="string", format="binary") for name in (CSV, ARROW, *_OTHER_TYPES)}
REPLIES = {CSV: about(_RESULTS, type="string"), ARROW: about(_RESULTS, type="string", format="binary")}

_arrow_decoders: "WeakKeyDictionary[Model, ArrowDecoder]" = WeakKeyDictionary()


class CaseTable(NamedTuple):
    cases: Cases
    row_numbers: np.ndarray

    @contextmanager
    def naming_rows(self) -> Iterator[None]:
        """A title and empty rows part a case's place from the row at which its sender must look."""
        try:
            yield
        except Problem as problem:
            problem.faults = [
                fault._replace(message=f"Row {self.row_numbers[fault.case or 0]:,}: {fault.message}")
                for fault in problem.faults[:MOST_FAULTS_LISTED]
            ]
            raise


def reply_type(call: Call, sent: str) -> str:
    """In kind, unless `Accept` prefers another."""
    wanted = _negotiate(call.headers.get(b"accept", b""), ARROW if sent == ARROW else CSV)
    if wanted == CSV:
        call.run_aside()
    return wanted


def read_cases(call: Call, model: Model, sent: str, limits: Limits) -> CaseTable:
    limit = limits.cases_to_score(model)
    if sent == ARROW and (cases := _arrow_decoder(model).decode(call.body, limit)):
        return CaseTable(cases, np.arange(1, len(cases.values) + 1))
    call.run_aside()
    from caregauge.cases.columns import CaseReader

    ids = model.recipe.id_names
    table, rows = uploaded(call.body, [*ids, *(feature.name for feature in model.features)], limit, limits)
    return CaseTable(CaseReader(table, model.features, model.used, ids).read(rows), rows.numbers)


def uploaded(body: bytes, expected: Sequence[str], most_rows: int, limits: Limits) -> "Upload":
    from caregauge.cases.uploads import read_upload

    try:
        return read_upload(body, expected, most_rows, limits.max_body_bytes)
    except TooLargeError as error:
        raise Problem("body_too_large", str(error)) from None


def reply(
    call: Call,
    identity: ModelIdentity,
    model: Model,
    table: CaseTable,
    screened: Screened,
    results: Results,
    media_type: str,
) -> Reply:
    import pyarrow as pa

    from caregauge.scoring.result_table import reasons, result_columns, source_columns

    columns = result_columns(model, table.cases.ids, table.row_numbers, results)
    if call.query.get("partial"):
        columns["error"] = pa.array(map(reasons(screened.faults).get, range(len(screened.cases.ids))), pa.string())
    source = source_columns(identity.name, identity.version, identity.status)
    about_source = {**source, "digest": identity.digest, "notice": NOTICES[identity.status]}
    headers = [(f"x-caregauge-{name}", text) for name, text in about_source.items()]
    if media_type == ARROW:
        batch = pa.RecordBatch.from_pydict(columns, metadata={"request_id": call.request_id, **about_source})
        return Reply(_as_stream(batch), ARROW, headers=headers)
    from caregauge.cases.csv_output import as_csv

    return Reply(as_csv(columns, source), f"{CSV}; charset=utf-8", headers=headers)


def _as_stream(batch: "pa.RecordBatch") -> bytes:
    import pyarrow as pa

    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema, options=pa.ipc.IpcWriteOptions()) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def _arrow_decoder(model: Model) -> "ArrowDecoder":
    if model not in _arrow_decoders:
        from caregauge.cases.arrow_cases import ArrowDecoder

        _arrow_decoders[model] = ArrowDecoder(model.features, model.used, model.recipe.id_names)
    return _arrow_decoders[model]


@lru_cache(maxsize=64)
def _negotiate(accept: bytes, in_kind: str) -> str:
    preferences = parse_accept_header(accept.decode("latin-1"), MIMEAccept)
    return preferences.best_match([in_kind, JSON, *REPLIES], default=in_kind)
