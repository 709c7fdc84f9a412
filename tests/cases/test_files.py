import csv
import gzip
import io
from datetime import datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.cases import delimited
from caregauge.cases.files import open_table
from caregauge.errors import CareGaugeError
from tests.tables import as_parquet, as_spss


def read(content, expected=("id", "x")):
    """Each row by its number, and the reasons for the broken ones."""
    rows, broken = {}, {}
    with open_table(content, expected) as table:
        for batch in table.batches:
            rows.update(zip(batch.numbers.tolist(), batch.cells.rows(), strict=True))
            broken.update(batch.broken)
    return rows, broken


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for column, cell in enumerate(row):
                    if cell == "=1/0":
                        sheet.write_formula(number, column, cell, None, "#DIV/0!")
                    else:
                        sheet.write(number, column, cell)
    return stream.getvalue()


def test_rows_keep_the_numbers_that_a_spreadsheet_shows():
    rows, _ = read(b'Export, 2024\n\nid,x\n007,"two\nlines"\n\n,\n8,b\n')
    assert rows == {4: ("007", "two\nlines"), 7: ("8", "b")}


def test_short_and_long_rows_are_marked_even_when_their_cells_add_up():
    rows, broken = read(b"id,x,y\n1,a\n2,b,c,d\n3,e,f\n")
    assert broken == {
        2: "The header has 3 cells, but this row has 2.",
        3: "The header has 3 cells, but this row has 4.",
    }
    assert rows[4] == ("3", "e", "f")


def test_inch_marks_do_not_join_rows():
    assert read(b'id,x\n1,5" tall\n2,6" tall\n')[0] == {2: ("1", '5" tall'), 3: ("2", '6" tall')}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_an_accent_far_into_the_file_is_decoded(encoding):
    rows, _ = read(("id,x\r\n" + "1,plain text that goes on and on\r\n" * 9_000 + "2,niño €\r\n").encode(encoding))
    assert rows[9_002] == ("2", "niño €")


@given(st.text("a,;<#\u2212\u2019\u00a0éñ€ß", max_size=30), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_a_windows_code_page(cell, encoding):
    assert read(f'id,x\n1,"{cell}."\n'.encode(encoding))[0] == {2: ("1", f"{cell}.")}


def test_beyond_a_plain_sample_comes_utf8_or_a_refusal(monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLE_BYTES", 64)
    text = "id,x\n" + "1,plain\n" * 20 + "2,niño\n"
    assert read(text.encode())[0][22] == ("2", "niño")
    with pytest.raises(CareGaugeError, match="Save it again as CSV UTF-8"):
        read(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"id,x,X \n1,2,3\n", "`X` is repeated, as columns 2 and 3"),
        (b"a,b\n1,2\n", "none of the columns `id`, `x`"),
        (b'id,x\n1,a\n2,"b\n3,c\n', "Row 3 has a quotation mark"),
        (gzip.compress(b"id,x\n1,2\n" * 50)[:-9], "gzip file is damaged"),
        (as_parquet(pl.DataFrame({"id": [1]}))[:-9], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
        (workbook(first=[["id", "x"], [1, 2]], second=[["id", "x"], [3, 4]]), "`first` and `second` both"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_gets_its_cause(content, cause):
    with pytest.raises(CareGaugeError, match=cause):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(CareGaugeError, match=r"absent\.csv"):
        read(tmp_path / "absent.csv")


def test_a_workbook_gives_every_digit_and_hides_no_error_cell():
    table = [[], ["", "Title"], ["", "id", "x"], ["", "007", 0.1234567890123456], ["", 12345678901234, "=1/0"]]
    rows, _ = read(workbook(notes=[["Read me"]], data=[*table, ["", 3, datetime(2020, 1, 2, 3, 4)]]))
    assert rows == {4: ("007", "0.1234567890123456"), 5: ("12345678901234", "#ERROR!"), 6: ("3", "2020-01-02 03:04:00")}


def test_spss_codes_become_their_labels_and_declared_missing_codes_become_gaps():
    content = as_spss(
        pl.DataFrame({"id": ["01", "02", "03"], "x": [1.0, 2.0, 9.0]}),
        variable_value_labels={"x": {1: "Yes", 2: "No", 9: "Refused"}},
        missing_ranges={"x": [9]},
    )
    assert read(content)[0] == {1: ("01", "Yes"), 2: ("02", "No"), 3: ("03", None)}


cell = st.text('ab,;"\n é', max_size=5).map(lambda text: f"<{text}>")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(cell, cell), min_size=1, max_size=12), st.sampled_from(",;\t"), st.integers(1, 60))
def test_where_a_block_ends_changes_nothing(records, separator, block_characters):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("id", "x"), *records])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_PIECES", 1)
        patch.setattr(delimited, "BLOCK_CHARACTERS", block_characters)
        assert read(text.getvalue().encode()) == (dict(enumerate(records, 2)), {})
