import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.cases.csv_output import as_csv


@pytest.mark.parametrize("text", ["007", "A-17", "-5", "-1,5", "+1.5e-3", "a@b", "(41.8, -87.6)"])
def test_ordinary_text_and_signed_numbers_are_unchanged(text):
    assert list(csv.reader(io.StringIO(as_csv({"id": [text]}, {}).decode()))) == [["id"], [text]]


@settings(max_examples=200)
@given(st.text('=+-@\uff1d \t\r\n;,"a', max_size=6))
def test_no_cell_or_heading_begins_a_formula_under_any_separator(text):
    written = as_csv({"first": ["x"], f"{text}b": [f"{text}b"]}, {}).decode()
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@\uff1d"))]
