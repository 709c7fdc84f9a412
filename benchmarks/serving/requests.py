"""The same varied cases, in each form that the servers take."""

from collections.abc import Iterator

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.serving.load import http_request
from benchmarks.serving.workloads import NAME
from caregauge.scoring.examples import as_answers
from caregauge.scoring.model import Model

BATCH = 1_000
ARROW = "application/vnd.apache.arrow.stream"

_encode = msgspec.json.encode


def caregauge_requests(model: Model, values: np.ndarray, key: str) -> dict[str, list[bytes]]:
    cases = [{"id": f"case-{index}", "answers": as_answers(model, row)} for index, row in enumerate(values)]

    def post(path, body, **headers):
        return http_request(path, body, {"Authorization": f"Bearer {key}", **headers})

    score, in_arrow = f"/score?model={NAME}", {"Content-Type": ARROW, "Accept": ARROW}
    infer, random = f"/v2/models/{NAME}/versions/1/infer", np.random.default_rng(0)
    risks = random.random(100_000).round(6)
    pairs = {"risks": risks.tolist(), "outcomes": (random.random(len(risks)) < risks).astype(int).tolist()}
    return {
        "one": [post(score, _encode({"cases": [case]})) for case in cases],
        "explain": [post(f"/explain?model={NAME}", _encode({"cases": [case]})) for case in cases],
        "named": [post(score, _encode({"cases": batch})) for batch in _batches(cases)],
        "arrow": [post(score, _arrow(model, batch), **in_arrow) for batch in _batches(cases)],
        "protocol": [post(infer, _tensor("answers", _narrowed(batch))) for batch in _batches(values)],
        "calibration": [post("/calibration", _encode(pairs))],
    }


def mlserver_requests(bare: np.ndarray) -> dict[str, list[bytes]]:
    def post(rows):
        return http_request("/v2/models/peer/infer", _tensor("input", rows), {})

    return {"one": [post(row[None]) for row in bare], "batch": [post(batch) for batch in _batches(bare)]}


def _batches(rows) -> Iterator:
    return (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(int) if (values % 1 == 0).all() else values


def _tensor(name: str, rows: np.ndarray) -> bytes:
    datatype = "INT64" if rows.dtype.kind == "i" else "FP64"
    return _encode(
        {"inputs": [{"name": name, "shape": rows.shape, "datatype": datatype, "data": rows.ravel().tolist()}]}
    )


def _arrow(model: Model, cases: list[dict]) -> bytes:
    columns = {"id": pa.array([case["id"] for case in cases])}
    for feature in model.features:
        column = pa.array([case["answers"][feature.name] for case in cases])
        if feature.has_levels and not feature.open:
            levels = pa.array(feature.levels)
            column = pa.DictionaryArray.from_arrays(pc.index_in(column, levels).cast(pa.int16()), levels)
        columns[feature.name] = column.cast(pa.int16()) if feature.type == "count" else column
    batch, sink = pa.record_batch(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue().to_pybytes()
