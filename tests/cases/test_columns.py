import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from marshmallow import ValidationError

from caregauge.cases.answers import answer_field
from caregauge.cases.columns import CaseReader
from caregauge.cases.dates import parse_datetime
from caregauge.cases.features import UNSEEN, Feature
from caregauge.cases.files import open_table
from caregauge.errors import CareGaugeError
from tests.tables import FORMATS, as_xlsx

NUMBER = Feature("x", "number")


def read(source, *features, needed=()):
    with open_table(source, ["id", *(feature.name for feature in features)]) as table:
        reader = CaseReader(table, features, needed, ["id"])
        return reader.read(next(table.batches))


def read_cells(cells, feature=NUMBER, separator="\t"):
    """Each cell's value, or why it is refused."""
    lines = [f"id{separator}x", *(f"1{separator}{cell}" for cell in cells)]
    cases = read("\n".join(lines).encode(), feature)
    refusals = {fault.case: fault.message for fault in cases.faults}
    return [refusals.get(row, None if math.isnan(value) else value) for row, value in enumerate(cases.values[:, 0])]


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["1.234", " 4.0 ", "1e3", "", "NA"], ",", [1.234, 4, 1000, None, None]),
        (["1,234", "12,5", "\u22120,125"], ";", [1.234, 12.5, -0.125]),
        (["1,234", "1,234.5", "1,234,567"], "\t", [1234, 1234.5, 1234567]),
        (["1.234", "1.234,5", "1\u00a0234,5"], ";", [1234, 1234.5, 1234.5]),
        (["1.234", "0.5", "\uff11\uff12"], ";", [1.234, 0.5, 12]),
    ],
)
def test_a_number_is_read_as_the_rest_of_its_table_writes_them(cells, separator, expected):
    assert read_cells(cells, separator=separator) == expected


@pytest.mark.parametrize(("cells", "separator"), [(["1,234"], "\t"), (["1.234"], ";"), (["1.234", "2,5"], "\t")])
def test_a_mark_that_could_be_either_is_not_guessed(cells, separator):
    assert read_cells(cells, separator=separator)[0].startswith("Ambiguous")


def test_words_and_infinity_are_refused_and_never_gaps():
    assert read_cells(["n/a", "about 3", "1,2,3"]) == ["Must be a number."] * 3
    assert "infinity" in read_cells(["inf"])[0]


def test_levels_forgive_case_spaces_and_zeros():
    feature = Feature("x", "category", ("Café", "04", "NA"))
    cells = [" CAFE\u0301", "4.0", "NA", "null", "tea"]
    assert read_cells(cells, feature) == [0, 1, 2, None, "Not one of this feature's levels."]


def test_an_open_feature_extracts_its_level_and_marks_a_new_one():
    feature = Feature("x", "category", ("S KENWOOD AVE",), open=True, extract=r"^\S+ (.+)")
    assert read_cells(["048XX s kenwood  ave", "001XX N NEW ST"], feature) == [0, UNSEEN]


def test_one_date_settles_the_order_for_its_column():
    date = Feature("x", "datetime")
    assert read_cells(["01/02/2024", "13/02/2024"], date)[0] == parse_datetime("2024-02-01", None)
    assert read_cells(["01/02/2024"], date)[0].startswith("Ambiguous")


def test_a_column_that_contradicts_the_declared_order_is_not_read_in_that_order():
    declared = Feature("x", "datetime", date_order="month_first")
    assert read_cells(["01/02/2024", "13/02/2024"], declared)[0].startswith("Ambiguous")


@pytest.mark.parametrize("write", [FORMATS["csv"], as_xlsx], ids=["csv", "xlsx"])
def test_a_word_after_1499_numbers_is_an_error_for_its_row(write):
    cases = read(write(pl.DataFrame({"x": [*map(str, range(1499)), "unknown"]})), NUMBER)
    assert [(fault.case, fault.field) for fault in cases.faults] == [(1499, "x")]


def test_each_missing_column_that_the_model_uses_is_named():
    features = [Feature(name, "count") for name in ("a", "b", "c", "unused")]
    with pytest.raises(CareGaugeError, match=r"model uses: `b`, `c`\.$"):
        read(b"id,A\n1,2\n", *features, needed={"a", "b", "c"})


def test_an_overlong_id_is_refused_and_not_kept():
    cases = read(f"id,x\n007,1\n{'9' * 201},1\n".encode(), NUMBER)
    assert list(cases.ids) == ["007", None]
    assert [(fault.case, fault.field) for fault in cases.faults] == [(1, "id")]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.floats(allow_nan=False) | st.integers(-3, 12).map(float), min_size=1, max_size=8))
def test_a_column_is_held_to_the_same_rules_as_one_answer(numbers):
    for feature in Feature("x", "count"), Feature("x", "count", min=1, max=9), Feature("x", "number", min=-2.5):
        expected = []
        for number in numbers:
            try:
                expected.append(answer_field(feature).deserialize(number))
            except ValidationError as error:
                expected.append(error.messages[0])
        assert read_cells(map(repr, numbers), feature) == expected
        typed = read(pl.DataFrame({"x": numbers}), feature)
        np.testing.assert_array_equal(typed.values[:, 0], [np.nan if isinstance(e, str) else e for e in expected])
