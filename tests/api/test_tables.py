import io
import re
from pathlib import Path

import polars as pl
import psutil
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caregauge.api.tables import ARROW, CSV
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation
from tests.metrics import scrape, scrape_until
from tests.tables import FORMATS, as_arrow, as_csv, word_after_1499_numbers

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
MEDIA_TYPES = {
    "csv": CSV,
    "gzip": CSV,
    "xlsx": XLSX,
    "parquet": "application/vnd.apache.parquet",
    "arrow": ARROW,
    "arrow from polars": ARROW,
}
CASES = cohort(12, seed=5).drop("needs_care", "region").with_columns(id=pl.Series([f"{n:03}" for n in range(7, 19)]))
MARKER = "zx81-private"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("tables"))
    site.train(recipe(bands={"low": 0, "high": 0.5}, cutoff=0.3), cohort())
    site.train(recipe("chaid", name="tree", profile=[]), cohort())
    site.releases.promote("care", 1)
    site.releases.promote("tree", 1)
    site.caller = site.key("score")
    return site


@pytest.fixture(scope="module")
def server(site):
    with site.serve(CAREGAUGE_MAX_CASES=2_000, CAREGAUGE_MAX_BODY_BYTES=2**20) as server:
        yield server


def post(server, body, media_type=CSV, accept="*/*", path="/score", key=None, **query):
    headers = {"Content-Type": media_type, "Accept": accept, "Authorization": f"Bearer {key or server.key}"}
    return server.client.post(path, params={"model": "care", **query}, content=body, headers=headers)


def table_of(reply):
    if reply.raise_for_status().headers["content-type"] == ARROW:
        return pl.DataFrame(pa.ipc.open_stream(reply.content).read_all())
    return pl.read_csv(io.BytesIO(reply.content), schema_overrides={"id": pl.String})


def as_json(server, model="care", **query):
    return server.score(model, *CASES.drop("id").to_dicts(), **query).raise_for_status().json()["results"]


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads a process's libraries from /proc")
def test_a_worker_holds_no_table_library_that_it_does_not_need(site):
    with site.serve() as server:
        worker = psutil.Process(server.worker_ids()[0])

        def held():
            paths = " ".join(mapping.path for mapping in worker.memory_maps())
            return {name for name in ("pyarrow", "polars") if name in paths}

        as_json(server)
        assert held() == set()
        table_of(post(server, as_arrow(CASES), ARROW))
        assert held() == {"pyarrow"}
        assert not any("spawn_main" in " ".join(child.cmdline()) for child in worker.children())


@pytest.mark.parametrize("form", MEDIA_TYPES)
def test_every_form_gets_the_scores_that_json_gets_and_keeps_its_ids(server, form):
    reply = post(server, FORMATS[form](CASES), MEDIA_TYPES[form])
    assert reply.headers["content-type"] == (ARROW if "arrow" in form else "text/csv; charset=utf-8")
    table, fields = table_of(reply), ["probability", "base_rate", "band", "answered", "above_cutoff"]
    assert table["id"].to_list() == CASES["id"].to_list()
    assert table.select(fields).to_dicts() == [{name: one[name] for name in fields} for one in as_json(server)]


@pytest.mark.parametrize(("body", "sent"), [(as_csv(CASES), CSV), (as_arrow(CASES), ARROW)], ids=["csv", "arrow"])
def test_accept_chooses_the_reply_and_the_query_applies(server, body, sent):
    expected = [one["probability"] for one in as_json(server, base_rate=0.1)]
    in_json = post(server, body, sent, "text/csv;q=0.5, application/json", base_rate=0.1).json()
    assert [one["probability"] for one in in_json["results"]] == expected
    for wanted in (CSV, ARROW):
        reply = post(server, body, sent, wanted, base_rate=0.1)
        assert reply.headers["content-type"].startswith(wanted)
        assert table_of(reply)["probability"].to_list() == expected


def test_a_saved_reply_says_which_version_gave_it(server, site):
    reply = post(server, as_csv(CASES))
    assert table_of(reply).select("model", "version", "status").unique().rows() == [("care", 1, "research")]
    assert reply.headers["x-caregauge-notice"].startswith("RESEARCH ONLY")
    reply = post(server, as_arrow(CASES), ARROW)
    about = pa.ipc.open_stream(reply.content).schema.metadata
    assert about[b"digest"].decode() == site.store.open("care", 1).digest
    assert about[b"request_id"].decode() == reply.headers["x-request-id"]


def test_a_kinds_own_field_keeps_its_type_even_when_no_case_is_scored(server):
    good = table_of(post(server, as_arrow(CASES), ARROW, model="tree", partial="true"))
    assert good["risk_group"].to_list() == [one["risk_group"] for one in as_json(server, "tree")]
    bad = table_of(post(server, as_arrow(CASES.with_columns(incidents=-1)), ARROW, model="tree", partial="true"))
    assert (bad.schema, bad["probability"].null_count()) == (good.schema, len(CASES))


@pytest.mark.parametrize(("form", "media_type"), [("csv", CSV), ("xlsx", XLSX)])
def test_a_word_after_1499_numbers_is_an_error_for_its_row(server, form, media_type):
    reply = post(server, word_after_1499_numbers(form, GIRL, "incidents"), media_type)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_cases")
    assert reply.json()["errors"] == [{"case": 1499, "field": "incidents", "message": "Row 1,501: Must be a number."}]


@pytest.mark.parametrize(("write", "media_type", "row"), [(as_csv, CSV, 3), (as_arrow, ARROW, 2)])
def test_partial_scores_the_good_rows_and_repeats_no_answer(server, write, media_type, row):
    body = write(pl.DataFrame([GIRL, GIRL | {"conflict": MARKER, "incidents": -1}, GIRL | {"sex": None}]))
    refusal, reply = post(server, body, media_type), post(server, body, media_type, partial="true")
    assert [(fault["case"], fault["field"]) for fault in refusal.json()["errors"]] == [
        (1, "conflict"),
        (1, "incidents"),
        (2, "sex"),
    ]
    good, bad, lacking = table_of(reply).to_dicts()
    assert (good["probability"], good["error"]) == (
        server.score("care", GIRL).json()["results"][0]["probability"],
        None,
    )
    assert (bad["probability"], bad["row"], lacking["error"]) == (None, row, "sex: This answer is required.")
    assert bad["error"].startswith("conflict: Not one of this feature's levels. incidents: Must be")
    assert MARKER not in refusal.text + server.log() and MARKER.encode() not in reply.content


def test_an_id_cannot_become_a_formula_and_is_recorded_as_it_was_sent(server, site):
    ids = ["=1+1", "@SUM(A1)", "-5"]
    reply = post(server, as_csv(pl.DataFrame([GIRL | {"id": one} for one in ids])))
    assert table_of(reply)["id"].to_list() == ["'=1+1", "'@SUM(A1)", "-5"]
    assert site.audit_records()[-1]["scoring"]["case_ids"] == ids


def test_every_form_leaves_the_same_record_and_is_counted(server, site):
    before = scrape(server).total("cases_total", model="care", version=1)
    cases = [{"id": answers.pop("id"), "answers": answers} for answers in CASES.to_dicts()]
    replies = [post(server, as_csv(CASES)), post(server, as_arrow(CASES), ARROW)]
    replies.append(server.client.post("/score?model=care", json={"cases": cases}))
    records = {record["request_id"]: record for record in site.audit_records()}
    of_csv, of_arrow, of_json = (records[reply.headers["x-request-id"]]["scoring"] for reply in replies)
    assert of_csv == of_arrow == of_json
    scrape_until(server, lambda metrics: metrics.total("cases_total", model="care", version=1) >= before + 36)


@pytest.mark.parametrize(("write", "media_type"), [(as_csv, CSV), (as_arrow, ARROW)])
def test_a_table_is_refused_for_the_same_causes_as_json(server, site, write, media_type):
    def refusal(body, **options):
        reply = post(server, body, media_type, **options)
        return reply.status_code, reply.json()["code"]

    assert refusal(write(CASES), key="none") == (401, "key_required")
    assert refusal(write(CASES), key=site.caller) == (403, "research_scope_required")
    assert refusal(write(pl.DataFrame([GIRL] * 2_001))) == (413, "too_many_cases")
    assert refusal(write(CASES.clear())) == (422, "invalid_request")
    assert refusal(b"") == (400, "malformed_body")
    assert "`conflict`" in post(server, write(CASES.drop("conflict")), media_type, partial="true").json()["detail"]


def test_a_damaged_stream_is_refused(server):
    reply = post(server, as_arrow(CASES)[:-200], ARROW)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_request")


def test_calibration_reads_the_same_forms(server):
    labelled = cohort(200, seed=3)
    european = b"Outcomes\n" + as_csv(labelled, separator=";", decimal_comma=True)
    replies = [post(server, body, path="/calibration") for body in (as_csv(labelled), european)]
    replies.append(post(server, as_arrow(labelled), ARROW, path="/calibration"))
    assert len({reply.raise_for_status().json()["brier"]["value"] for reply in replies}) == 1


@given(st.lists(st.text('A7-,#~"\\é\x7f', min_size=1, max_size=4) | st.none(), min_size=12, max_size=12), st.booleans())
def test_ids_in_arrow_reach_the_reply_and_the_record_unchanged(server, site, ids, plain):
    ids = [re.sub(r'["\\é]', "x", one or "0") for one in ids] if plain else ids
    reply = post(server, as_arrow(CASES.with_columns(id=pl.Series(ids, dtype=pl.String)).to_arrow()), ARROW)
    assert table_of(reply)["id"].to_list() == site.audit_records()[-1]["scoring"]["case_ids"] == ids
