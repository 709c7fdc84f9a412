import io
import shutil
import stat
import subprocess

import msgspec
import polars as pl
import pytest

from caregauge.bulk.rejects import Rejects
from caregauge.bulk.run import Run
from caregauge.cases import delimited
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import read_recipe
from tests.cohort import GIRL, cohort, recipe
from tests.installation import COMMAND, Installation
from tests.real_data import real_file
from tests.tables import FORMATS, as_csv, word_after_1499_numbers

CASES = cohort(300, seed=5).drop("needs_care").with_columns(id=pl.Series([f"{n:03}" for n in range(7, 307)]))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("score"))
    site.train(recipe(), cohort())
    site.train(recipe(), cohort(seed=1))
    site.releases.promote("care", 1)
    return site


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2_048)
    monkeypatch.setattr("caregauge.cases.table.BATCH_CELLS", 16 * 40)


def saved(site, name, content):
    (site.folder / name).write_bytes(content)
    return site.folder / name


def table_of(text):
    return pl.read_csv(io.StringIO(text), schema_overrides={"id": pl.String})


def score_here(site, path, name="care", output=None, **options):
    """In this process, which is quicker than the command."""
    output, rejects = output or io.BytesIO(), Rejects(path, site.folder / "side.csv")
    try:
        Run(site.store, site.home, name, 1, "tester", None).score(path, output, rejects, None, **options)
    finally:
        rejects.close()
    return table_of(output.getvalue().decode()), rejects


def expected(site, number, base_rate=None):
    model = site.store.open("care", number).load()
    body = {"cases": [{"answers": answers} for answers in CASES.drop("id", "region").to_dicts()]}
    cases = model.decoder.decode(msgspec.json.encode(body), len(CASES))
    return model.score(model.screen(cases), base_rate).probabilities.tolist()


def test_a_file_is_scored_to_standard_output_and_put_on_record(site):
    done = site.run("score", "care", saved(site, "clean.csv", as_csv(CASES)), "--by", "ana", "--reason", "review")
    table, record = table_of(done.stdout), site.audit_records()[-1]
    assert table.columns[:2] == ["id", "probability"]
    assert table["id"].to_list() == record["scoring"]["case_ids"] == CASES["id"].to_list()
    assert table["probability"].to_list() == record["scoring"]["probabilities"] == expected(site, 1)
    assert table.select("model", "version", "status").unique().rows() == [("care", 1, "research")]
    assert (record["key"], record["actor"], record["reason"]) == ("(command line)", "ana", "review")
    assert record["request_id"] in done.stderr and "RESEARCH ONLY" in done.stderr
    assert not list(site.folder.glob("clean.rejected*"))
    site.run("audit", "verify")


def test_a_pipe_is_scored_with_a_pinned_version_and_a_base_rate(site):
    command = [COMMAND, "score", "care", "/dev/stdin", "--version", "2", "--base-rate", "0.1"]
    output = subprocess.check_output(command, input=FORMATS["gzip"](CASES), env=site.environment, cwd=site.folder)
    assert table_of(output.decode())["probability"].to_list() == expected(site, 2, 0.1)


def test_output_that_is_cut_short_is_not_a_success(site):
    command = [COMMAND, "score", "care", saved(site, "long.csv", as_csv(pl.concat([CASES] * 20)))]
    environment = site.environment | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.parametrize("form", FORMATS)
def test_every_form_gets_the_scores_that_json_gets_and_keeps_its_ids(site, form, small_blocks):
    table, rejects = score_here(site, saved(site, "cases", FORMATS[form](CASES)))
    assert (table["id"].to_list(), rejects.count) == (CASES["id"].to_list(), 0)
    assert table["probability"].to_list() == expected(site, 1)


def test_a_word_after_1499_numbers_goes_to_a_private_side_file_that_replaces_no_other(site):
    earlier = saved(site, "late.rejected.csv", b"being mended")
    path = saved(site, "late.xlsx", word_after_1499_numbers("xlsx", GIRL, "incidents"))
    done, side = site.run("score", "care", path, succeeds=False), site.folder / "late.rejected-2.csv"
    assert (done.returncode, len(table_of(done.stdout))) == (3, 1499)
    assert side.name in done.stderr and earlier.read_bytes() == b"being mended"
    assert stat.S_IMODE(side.stat().st_mode) == 0o600
    why = {"rejected_row": 1501, "rejected_because": "incidents: Must be a number."}
    assert pl.read_csv(side).to_dicts() == [why | GIRL | {"incidents": "unknown"}]


def test_every_row_is_scored_or_rejected_once_and_mended_rows_score_as_they_should(site, small_blocks):
    bad = [0, 1, 57, 58, 180, 299]
    spoilt = CASES.with_columns(CASES["conflict"].clone().scatter(bad, "=" + CASES["conflict"].gather(bad)))
    table, rejects = score_here(site, saved(site, "spoilt.csv", as_csv(spoilt, separator=";", decimal_comma=True)))
    side = pl.read_csv(rejects.path, separator=";", infer_schema=False)
    assert side["rejected_row"].to_list() == [str(place + 2) for place in bad]
    assert table["row"].to_list() == [place + 2 for place in range(300) if place not in bad]
    assert side["conflict"].str.starts_with("'=").all()
    mended, _ = score_here(site, saved(site, "mended.csv", rejects.path.read_bytes().replace(b"'=", b"")))
    assert pl.concat([table, mended]).sort("id")["probability"].to_list() == expected(site, 1)


def test_each_batch_is_on_record_before_it_is_written(site, small_blocks):
    recorded = []

    class Output(io.BytesIO):
        def write(self, content):
            recorded.append(site.audit_records()[-1]["scoring"]["case_ids"][-1])
            assert content.splitlines()[-1].startswith(recorded[-1].encode())
            return super().write(content)

    score_here(site, saved(site, "clean.csv", as_csv(CASES)), output=Output())
    assert len(set(recorded)) > 3


def test_nothing_is_written_if_the_audit_log_cannot_be(site, tmp_path):
    copy, output = Installation(shutil.copytree(site.folder, tmp_path / "copy")), io.BytesIO()
    shutil.rmtree(copy.home.audit, ignore_errors=True)
    copy.home.audit.touch()
    with pytest.raises(CareGaugeError, match="not on record"):
        score_here(copy, saved(copy, "clean.csv", as_csv(CASES)), output=output)
    assert not output.getvalue()


def test_a_suspension_stops_a_run_that_is_under_way(site, small_blocks, tmp_path):
    copy, output = Installation(shutil.copytree(site.folder, tmp_path / "copy")), io.BytesIO()
    path = saved(copy, "clean.csv", as_csv(CASES))
    with pytest.raises(CareGaugeError, match="suspended"):
        score_here(copy, path, output=output, progress=lambda *_: copy.releases.suspend("care", None))
    assert 0 < len(table_of(output.getvalue().decode())) < 100


def test_a_named_side_file_is_emptied_only_by_a_run_that_starts(site):
    side = saved(site, "side.csv", b"earlier")
    with pytest.raises(CareGaugeError, match="Cannot read"):
        score_here(site, site.folder / "misspelt.csv")
    assert side.read_bytes() == b"earlier"
    score_here(site, saved(site, "clean.csv", as_csv(CASES)))
    assert side.read_bytes() == b""


def test_a_file_without_rows_or_a_side_file_that_is_the_file_is_refused(site):
    with pytest.raises(CareGaugeError, match="no rows"):
        score_here(site, saved(site, "bare.csv", as_csv(CASES.clear())))
    with pytest.raises(CareGaugeError, match="being scored"):
        score_here(site, path := saved(site, "side.csv", as_csv(CASES)))
    assert path.read_bytes() == as_csv(CASES)


@pytest.fixture(scope="module")
def chicago(site, pytestconfig):
    shipped = msgspec.to_builtins(read_recipe(pytestconfig.rootpath / "recipes/chicago.yaml"))
    export = pl.read_csv(real_file("data/chicago_crimes.csv.gz"), infer_schema=False)
    site.train(shipped | {"settings": recipe("stacking")["settings"], "subgroups": []}, export.gather_every(15))
    site.releases.promote("chicago", 1)
    return site


def test_the_portals_layout_is_scored_by_the_command_as_it_is(chicago):
    path = real_file("data/chicago_variants/portal_2024_bom.csv")
    table = table_of(chicago.run("score", "chicago", path).stdout)
    assert table["id"].to_list() == [str(number) for number in range(1, 201)]
    assert table.select(pl.sum_horizontal("^probability_.*$")).to_series().to_list() == pytest.approx([1] * 200)


@pytest.mark.parametrize("name", ["spreadsheet_resaved", "pandas_resaved"])
def test_a_resaved_export_scores_as_a_tidy_copy_of_it_does(chicago, name):
    path = real_file(f"data/chicago_variants/{name}.csv")
    formats = ("%m/%d/%Y %I:%M:%S %p", "%m-%d-%Y %H:%M")
    tidy = pl.read_csv(path, infer_schema=False).with_columns(
        pl.coalesce(pl.col("Date").str.to_datetime(one, strict=False) for one in formats),
        pl.col("Beat").str.zfill(4),
        pl.col("District").str.strip_suffix(".0").str.zfill(3),
    )
    table, rejects = score_here(chicago, path, "chicago")
    assert (len(table), rejects.count) == (200, 0)
    assert table.equals(score_here(chicago, saved(chicago, "tidy.csv", as_csv(tidy)), "chicago")[0])
    assert table["unseen"].str.contains("District").sum() < 5


@pytest.mark.parametrize(
    ("name", "missing"),
    [
        ("one_year_feed", "`Date`, `District`"),
        ("one_year_feed_api", "`Date`, `Location Description`, `District`"),
        ("reduced_columns_2026", "`Beat`, `Latitude`, `Longitude`"),
    ],
)
def test_another_layout_is_refused_with_its_missing_columns_named(chicago, name, missing):
    done = chicago.run("score", "chicago", real_file(f"data/chicago_variants/{name}.csv"), succeeds=False)
    assert (done.stdout, done.stderr) == ("", f"Error: The table lacks columns that the model uses: {missing}.\n")
