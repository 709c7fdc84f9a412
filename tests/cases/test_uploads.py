import gzip
import io

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.cases.arrow_cases import ArrowDecoder
from caregauge.cases.arrow_streams import plain_batch_starts
from caregauge.cases.batch import TooManyCases
from caregauge.cases.columns import CaseReader
from caregauge.cases.features import Feature
from caregauge.cases.table import TooLargeError
from caregauge.cases.uploads import read_upload
from caregauge.errors import CareGaugeError
from tests.tables import as_arrow, as_parquet

FEATURES = [
    Feature("level", "category", ("No", "Yes")),
    Feature("count", "count", max=9),
    Feature("number", "number", min=-5, max=5),
    Feature("absent", "number"),
]
NAMES = ["id", "level", "count", "number", "absent"]
MIB = 2**20


def read(body, most_rows=100):
    table, rows = read_upload(body, NAMES, most_rows, MIB)
    return CaseReader(table, FEATURES, ["level"], ["id"]).read(rows)


def one_long_text_in_every_row():
    return pa.table({"level": pa.DictionaryArray.from_arrays([0] * 100, ["x" * 100_000])})


def two_far_corners():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "level")
        sheet.write(1_000_000, 16_000, "Yes")
    return stream.getvalue()


@pytest.mark.parametrize(
    "body",
    [
        lambda: gzip.compress(b"level\n" + b"\n" * 2 * MIB),
        lambda: b"level\n" + b"\n" * 200_000,
        lambda: b"level" + b"," * 30_000,
        lambda: as_arrow(one_long_text_in_every_row()),
        lambda: as_arrow(pa.table({"level": ["x" * 100_000] * 100}), compression="zstd"),
        lambda: as_parquet(pl.DataFrame({"level": ["Yes"] * 100_000})),
        two_far_corners,
    ],
    ids=["gzip", "empty rows", "columns", "arrow dictionary", "compressed arrow", "parquet", "xlsx"],
)
def test_a_small_body_cannot_expand_without_bound(body):
    content = body()
    assert len(content) < MIB
    with pytest.raises(TooLargeError):
        read(content)


@pytest.mark.parametrize("write", [as_arrow, lambda frame: frame.write_csv().encode()], ids=["arrow", "csv"])
def test_the_limit_counts_rows(write):
    assert len(read(write(pl.DataFrame({"level": ["Yes"] * 100}))).ids) == 100
    with pytest.raises(TooManyCases, match="100"):
        read(write(pl.DataFrame({"level": ["Yes"] * 101})))


def test_a_table_without_its_header_is_refused_without_repeating_its_first_row():
    with pytest.raises(CareGaugeError, match="needs a header") as refusal:
        read(b"MARKER,MARKER\n")
    assert "MARKER" not in str(refusal.value)


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
def test_compression_is_seen_before_anything_is_read(compression):
    table = pa.table({"level": pa.array(["Yes", "No"]).dictionary_encode()})
    assert len(plain_batch_starts(as_arrow(table, rows_per_batch=1))) == 2
    assert plain_batch_starts(as_arrow(table, compression)) is None


def test_an_index_beyond_its_dictionary_is_not_read_as_a_level():
    level = pa.DictionaryArray.from_arrays(pa.array([0, 2], pa.int8()), ["Yes", "No"], safe=False)
    body = as_arrow(pa.table({"level": level}))
    assert ArrowDecoder(FEATURES, ["level"], ["id"]).decode(body, 100) is None
    with pytest.raises(CareGaugeError, match="damaged"):
        read(body)


def test_whole_numbers_serve_as_ids():
    body = as_arrow(pa.table({"id": [7, None], "level": ["Yes", "No"]}))
    assert ArrowDecoder(FEATURES, ["level"], ["id"]).decode(body, 100).ids == read(body).ids == ["7", None]


GOOD_ROW = st.tuples(
    st.sampled_from(["007", "é", None]),
    st.sampled_from(["No", "Yes", None]),
    st.sampled_from([0.0, 9.0, None]),
    st.floats(-5, 5) | st.none(),
)
ANY_ROW = st.tuples(
    st.sampled_from(["007", " 8", "", "9" * 201]),
    st.sampled_from(["No", "yes ", "Maybe", "NA"]),
    st.sampled_from([3.0, 2.9, -1.0, 10.0]),
    st.sampled_from([0.5, 6.0, np.inf, np.nan]),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(GOOD_ROW, min_size=1, max_size=4), st.lists(ANY_ROW, max_size=1), st.booleans())
def test_the_quick_arrow_reader_takes_good_rows_and_agrees_with_the_general_one(good, doubtful, dictionary):
    kinds = [pa.string(), pa.string(), pa.float64(), pa.float64()]
    columns = [pa.array(cells, kind) for cells, kind in zip(zip(*good, *doubtful, strict=True), kinds, strict=True)]
    if dictionary:
        columns[1] = columns[1].dictionary_encode()
    body = as_arrow(pa.table(columns[::-1], names=NAMES[3::-1]))
    quick, general = ArrowDecoder(FEATURES, ["level"], ["id"]).decode(body, 100), read(body)
    assert quick is not None or doubtful
    if quick is not None:
        assert (list(quick.ids), general.faults) == (list(general.ids), [])
        np.testing.assert_array_equal(quick.values, general.values)
