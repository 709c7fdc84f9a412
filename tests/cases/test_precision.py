import io
import json

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from caregauge.cases.columns import CaseReader
from caregauge.cases.features import Feature
from caregauge.cases.files import open_table
from caregauge.cases.precision import as_written
from caregauge.cases.tensor_request import read_request
from caregauge.cases.tensors import TensorDecoder

SHARE = Feature("share", "number", min=0, max=0.3)
SHARES = [0, 0.1, 0.3, np.nan]


@given(st.integers(-999_999, 999_999), st.integers(0, 15))
def test_a_decimal_of_six_digits_survives_single_precision(digits, places):
    written = float(f"{digits}e-{places}")
    assert as_written(np.array([written], np.float32)).item() == written


@given(st.floats(width=32))
def test_no_number_moves_to_another_of_its_own_precision(number):
    sent = np.array([number], np.float32)
    np.testing.assert_array_equal(as_written(sent).astype(np.float32), sent)


def test_a_single_precision_file_reads_as_its_csv_would():
    parquet = io.BytesIO()
    pl.DataFrame({"share": pl.Series(SHARES, dtype=pl.Float32).fill_nan(None)}).write_parquet(parquet)
    with open_table(parquet.getvalue(), ["share"]) as table:
        cases = CaseReader(table, [SHARE], ()).read(next(table.batches))
    assert not cases.faults
    np.testing.assert_array_equal(cases.values[:, 0], SHARES)


def test_a_single_precision_tensor_reads_as_its_json_would():
    content = np.array(SHARES, "<f4").tobytes()
    tensor = {"name": "share", "datatype": "FP32", "shape": [4], "parameters": {"binary_data_size": len(content)}}
    head = json.dumps({"inputs": [tensor]}).encode()
    cases = TensorDecoder([SHARE]).decode(read_request(head + content, len(head), 2, 10).inputs, 10)
    assert not cases.faults
    np.testing.assert_array_equal(cases.values[:, 0], SHARES)
