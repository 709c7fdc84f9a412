from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.training.dataset import load_dataset, load_labelled
from tests.real_data import real_file
from tests.tables import FORMATS, as_csv

ROWS = 60
CLEAN = pl.DataFrame(
    {
        "id": [f"{row:03}" for row in range(ROWS)],
        "sex": ["Female", "Male"] * 30,
        "area": ["North", "Café side", None] * 20,
        "priors": [row % 7 for row in range(ROWS)],
        "income": [1000 + 12.25 * row for row in range(ROWS)],
        "seen": [date(2020, 1, 1) + timedelta(days=row) for row in range(ROWS)],
        "flag": ["true", "false", "false"] * 20,
        "harm": [0, 0, 1, 0] * 15,
    }
)


def recipe(**entries):
    common = {"name": "a", "kind": "naive_bayes", "purpose": "Tests", "population": "Made up", "id": "id"}
    return convert(common | {"outcome": {"column": "harm", "positive": "1"}} | entries, Recipe, "recipe")


def with_cell(name, row, value):
    return CLEAN.with_columns(CLEAN[name].cast(pl.String).scatter(row, value))


def names(dataset):
    return [feature.name for feature in dataset.features]


def test_types_levels_and_ranges_are_inferred():
    dataset = load_dataset(recipe(), CLEAN)
    sex, area, priors, income, seen, _ = dataset.features
    assert (sex.type, sex.levels, sex.open) == ("category", ("Female", "Male"), False)
    assert area.levels == ("Café side", "North")
    assert (priors.type, priors.min, priors.max) == ("count", None, None)
    assert (income.type, income.min, income.max) == ("number", 1000 - 3 * 722.75, 1722.75 + 3 * 722.75)
    assert (seen.type, seen.parts) == ("datetime", ("year", "month", "day", "hour"))
    np.testing.assert_array_equal(dataset.values[2], [0, np.nan, 2, 1024.5, 1_578_009_600, 0])
    assert (dataset.classes, dataset.outcomes[:4].tolist(), dataset.people) == (("0", "1"), [0, 0, 1, 0], None)


UNTIDY = {
    **FORMATS,
    "european": lambda frame: frame.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y").encode(
        "cp1252"
    ),
    "excel text": lambda frame: frame.write_csv(separator="\t", line_terminator="\r\n").encode("utf-16"),
    "title and empty rows": lambda frame: b"Cases, 2020\n\n" + as_csv(frame).replace(b"\n", b"\n,,,,,,,\n \n"),
    "spaces": lambda frame: as_csv(frame, quote_style="always").replace(b'","', b' ", "'),
    "r": lambda frame: as_csv(frame, null_value="NA").replace(b"true", b"TRUE").replace(b"false", b"FALSE"),
    "pandas": lambda frame: as_csv(frame.cast({"priors": float, "harm": float}).with_row_index("Unnamed: 0")),
    "typed": lambda frame: as_csv(frame, date_format="%d %b %Y").replace(b",Male,", b", male ,", 3),
    "pasted": lambda frame: (
        as_csv(frame).replace(b",Male,", b",Male.,", 2).replace(b"North", "North\u200b".encode(), 12)
    ),
    "named in capitals": lambda frame: as_csv(frame.rename({"id": "ID", "harm": "Harm "})),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_every_form_of_a_table_gives_the_same_dataset(form, tmp_path):
    (tmp_path / "data").write_bytes(UNTIDY[form](CLEAN))
    clean, untidy = load_dataset(recipe(), CLEAN), load_dataset(recipe(), tmp_path / "data")
    assert (untidy.features, untidy.classes, untidy.left_out) == (clean.features, clean.classes, {})
    np.testing.assert_array_equal(untidy.values, clean.values)
    np.testing.assert_array_equal(untidy.outcomes, clean.outcomes)


@pytest.mark.parametrize("negative", ["(2)", "2-"])
def test_accountants_negatives_do_not_turn_numbers_into_categories(negative):
    with pytest.raises(CareGaugeError, match=r"Row 2, `priors`, .*: Must be a number"):
        load_dataset(recipe(), CLEAN.with_columns(priors=pl.Series(["1", negative, negative] * 20)))


def test_a_named_column_is_a_feature_only_if_declared():
    roles = {"subgroups": ["sex", "area"], "compare": "income", "covariates": ["priors", "flag"], "exclude": ["SE?N"]}
    dataset = load_dataset(recipe(**roles, features={"area": {"label": "Area"}}), CLEAN)
    assert names(dataset) == ["area"]
    assert dataset.subgroups["area"][:3].tolist() == ["North", "Café side", ""]
    assert dataset.existing_scores[1] == 1012.25
    assert {name: column[1] for name, column in dataset.covariates.items()} == {"priors": 1, "flag=true": 0}


def test_include_narrows_and_exclude_wins():
    assert names(load_dataset(recipe(include=["s*", "h*"], exclude=["seen"], features={"seen": {}}), CLEAN)) == ["sex"]


def test_rows_left_out_are_counted_by_reason():
    frame = with_cell("harm", 0, None)
    dataset = load_dataset(recipe(profile="area", filter={"sex": "FEMALE"}), frame)
    assert dataset.left_out == {"filtered out by sex": 30, "no outcome": 1, "no value for the profile's area": 10}
    assert len(dataset.values) == len(dataset.subgroups["area"]) == 19


def test_repeated_ids_are_one_person_and_a_fixed_split_is_kept():
    frame = CLEAN.with_columns(id=pl.col("priors"), part=pl.col("priors") > 4).drop("priors")
    dataset = load_dataset(recipe(split={"column": "part", "validation": "TRUE"}), frame)
    assert dataset.people[:9].tolist() == [0, 1, 2, 3, 4, 5, 6, 0, 1]
    assert dataset.validation_rows[:7].tolist() == [False] * 5 + [True] * 2


def test_many_levels_are_open_and_bands_are_categories():
    frame = pl.concat([CLEAN] * 3).drop("id").with_columns(ward="w" + pl.col("income").cast(pl.String))
    frame = frame.with_columns(band=pl.Series(["0"] * 160 + ["1-2", "3 or more"] * 10))
    *_, ward, band = load_dataset(recipe(id=None), frame).features
    assert (len(ward.levels), ward.open, band.levels) == (60, True, ("0", "1-2", "3 or more"))


@pytest.mark.parametrize(
    ("entries", "frame", "cause"),
    [
        ({}, with_cell("priors", 41, "unknown"), "Row 42, `priors`, `unknown`: Must be a number"),
        ({}, with_cell("seen", 4, "soon"), "Row 5, `seen`, `soon`: Not a date"),
        ({}, with_cell("harm", 7, "9"), "Row 8, `harm`, `9`: Not one of the outcomes"),
        ({}, CLEAN.with_columns(name="Child " + pl.col("id")), "values of `name` differ"),
        ({}, pl.concat([CLEAN.with_columns(name="Child " + pl.col("id"))] * 3), "values of `name` differ"),
        ({"subgroups": ["name"]}, CLEAN.with_columns(name="Child " + pl.col("id")), "cannot be a subgroup"),
        ({}, CLEAN.head(0), "no rows"),
        ({"exclude": ["incme*"]}, CLEAN, r"`incme\*` under `exclude` matches no column"),
        ({"subgroups": ["race"]}, CLEAN, "recipe names: `race`"),
        ({"filter": {"sex": "F"}}, CLEAN, "filtered out by sex: 60"),
        ({"outcome": {"column": "harm", "positive": "yes"}}, CLEAN, "No row has the positive outcome"),
        ({"outcome": {"column": "harm"}}, CLEAN, "Give the outcome's `positive`"),
        ({"features": {"harm": {}}}, CLEAN, "is the outcome"),
        ({"features": {"area": {"type": "ordinal"}}}, CLEAN, "list its `levels` in order"),
        ({"features": {"sex": {"levels": ["Female", "Other"]}}}, CLEAN, "Row 2, `sex`, `Male`"),
        ({"features": {"priors": {"max": "5"}}}, CLEAN, "Row 7, `priors`"),
        ({"features": {"area": {"extract": ".+"}}}, CLEAN, "needs a group"),
        ({"features": {"income": {"fill_by": ["priors"]}}}, CLEAN, "not a category"),
        ({"split": {"column": "sex", "validation": "Male"}}, with_cell("id", 1, "000"), "also in a training row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_refused_with_its_cause(entries, frame, cause):
    with pytest.raises(CareGaugeError, match=cause):
        load_dataset(recipe(**entries), frame)


def test_new_cases_are_coded_by_the_frozen_features_and_may_be_of_one_class():
    features = load_dataset(recipe(), CLEAN).features
    new = pl.DataFrame({"SEX": ["male"], "later": ["1.0"]})
    dataset = load_labelled(recipe(subgroups=["sex"]), features, ("0", "1"), new, "later", needed=["sex"])
    np.testing.assert_array_equal(dataset.values, [[1, *[np.nan] * 5]])
    assert (dataset.outcomes.tolist(), dataset.subgroups["sex"].tolist()) == ([1], ["Male"])
    with pytest.raises(CareGaugeError, match="model uses: `priors`"):
        load_labelled(recipe(), features, ("0", "1"), new, "later", needed=["sex", "priors"])


def test_the_youth_survey_has_its_documented_shape():
    survey = recipe(
        id="row_id",
        outcome={"column": "forced_sex", "positive": "1"},
        exclude=["q2[01]_*", "q5[89]_*", "q6[0-5]_*"],
    )
    dataset = load_dataset(survey, real_file("data/yrbs_2019.csv.gz"))
    assert (dataset.values.shape, dataset.outcomes.sum()) == ((11_239, 86), 871)
    assert dataset.left_out == {"no outcome": 2_438}
