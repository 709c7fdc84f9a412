"""`caregauge describe`, on synthetic incidents and on Chicago's."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from scipy import stats

from tests.cohort import cohort, recipe
from tests.installation import Installation
from tests.real_data import real_file
from tests.reports.reading import Report, count

MARKUP = "<mark>$x$&amp;"
PEOPLE = 900


def incidents():
    """Three have a December date and 40 have none. Four live far away, in a street of their own."""
    random, rows, place = np.random.default_rng(5), cohort(PEOPLE), np.arange(PEOPLE)
    years, months = random.integers(2018, 2022, PEOPLE), np.where(place < 3, 12, random.integers(1, 12, PEOPLE))
    dates = [
        f"{year}-{month:02}-{1 + row % 28:02} {row % 24:02}:30"
        for row, year, month in zip(place, years, months, strict=True)
    ]
    return rows.with_columns(
        when=pl.Series([*dates[:-40], *[None] * 40]),
        street=np.where(place < 4, "Lonely Lane", random.choice([MARKUP, "High Street", "Mill Road"], PEOPLE)),
        latitude=np.where(place < 4, 55.5, random.uniform(52.001, 52.029, PEOPLE)),
        longitude=random.uniform(4.001, 4.029, PEOPLE),
        arrest=random.choice(["yes", "no"], PEOPLE),
        placed=pl.col("needs_care").replace_strict({0: "no", 1: "yes"}),
        strain=pl.when(pl.int_range(PEOPLE) >= 2).then("strain"),
    )


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("describe"))
    features = recipe()["features"] | {"conflict": {"label": f"{MARKUP}_label"}}
    document = recipe(exclude=["arrest"], population=f"{MARKUP} people", features=features, synthetic=True)
    (site.folder / "recipe.yaml").write_text(yaml.safe_dump(document))
    incidents().write_csv(site.folder / "rows.csv")
    site.done = site.run("describe", "recipe.yaml", "rows.csv", "--tabulate", "Arrest", "--out", "report.html")
    site.report = Report((site.folder / "report.html").read_text())
    return site


def counts_shown(report):
    for caption, (_, *rows) in report.tables.items():
        if not caption.startswith(("Associations", "Features with gaps")):
            yield caption, np.array([[count(cell) for cell in cells[1:-1]] for cells in rows])
    yield "Heat map", np.array([[int(word)] for word in report.pictures["Heat map"] if word.isdigit()])


def test_the_figures_are_the_files(site):
    rows, report = incidents(), site.report
    balance = {name: count(cells[0]) for name, cells in report.rows("The outcome, needs_care").items()}
    assert balance == {str(name): size for name, size in rows["needs_care"].value_counts().rows()}
    arrests = stats.contingency.crosstab(rows["arrest"], rows["needs_care"]).count
    assert [list(map(count, report.rows("Class by arrest")[name][:2])) for name in ("no", "yes")] == arrests.tolist()
    years = dict(rows["when"].str.slice(0, 4).fill_null("not recorded").value_counts().rows())
    assert {name: count(cells[0]) for name, cells in report.rows("By year").items()} == years
    gaps = {name: cells[0] for name, cells in report.rows("Features with gaps, most first").items()}
    assert gaps == {"sleep": str(rows["sleep"].null_count()), "when": "40", "strain": "under 11"}
    biserial = stats.pointbiserialr(rows["needs_care"], rows["incidents"]).statistic
    associations = report.rows("Associations, strongest first")
    assert associations["incidents"][:2] == ["point-biserial", f"{biserial:.2f}"]
    assert "arrest" not in associations
    assert set(report.rows("Class by sex")) == {"boy", "girl"}


def test_a_leak_is_named_in_the_report_and_the_terminal(site):
    leaks = [name for name, cells in site.report.rows("Associations, strongest first").items() if "leaks" in cells[-1]]
    assert leaks == ["placed"]
    assert "`placed` probably leaks" in site.done.stderr


def test_no_few_people_are_shown_or_left_by_subtraction(site):
    for caption, counts in counts_shown(site.report):
        assert not ((counts > 0) & (counts < 11)).any(), caption
        assert counts.sum() == PEOPLE or (caption == "Heat map" and 0 < counts.sum() <= PEOPLE - 11), caption
    *_, (last, (people, _)) = site.report.rows("By month").items()
    assert last.startswith("Nov")
    assert count(people) - 40 >= 11
    assert "Lonely" not in site.report.text


def test_the_file_is_self_contained_and_markup_is_text(site):
    report = site.report
    assert all(address.startswith("data:") for address in report.addresses)
    assert not report.tags & {"mark", "script"}
    assert f"{MARKUP} people" in report.text
    assert "SYNTHETIC DATA" in report.text
    assert MARKUP in report.rows("street: the commonest")
    assert f"{MARKUP}_label" in report.rows("Associations, strongest first")


def test_the_data_is_never_overwritten_and_an_absent_column_is_named(site):
    before = (site.folder / "rows.csv").read_bytes()
    assert (
        "left as it is" in site.run("describe", "recipe.yaml", "rows.csv", "--out", "rows.csv", succeeds=False).stderr
    )
    assert (site.folder / "rows.csv").read_bytes() == before
    assert "verdict" in site.run("describe", "recipe.yaml", "rows.csv", "--place", "verdict", succeeds=False).stderr


def test_chicago(installation):
    recipe_file = Path(__file__).parents[2] / "recipes/chicago.yaml"
    done = installation.run("describe", recipe_file, real_file("data/chicago_crimes.csv.gz"), "--tabulate", "Arrest")
    report = Report(done.stdout)
    assert count(report.rows("The outcome, IUCR")["child abuse"][0]) == 13_667
    assert count(report.rows("Features with gaps, most first")["Latitude"][0]) == 2_061
    assert list(report.rows("Class by year")) == [str(year) for year in range(2001, 2019)]
    assert len(report.rows("By hour")) == 24
    for caption, counts in counts_shown(report):
        assert counts.size and not ((counts > 0) & (counts < 11)).any(), caption
