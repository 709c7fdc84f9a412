import json
import math
import threading
from functools import partial

import numpy as np
import polars as pl
import pytest

from caregauge.api.calibration.schemas import CalibrationRequestSchema, NewReportSchema, StoredReportSchema
from caregauge.scoring.recipe import read_recipe
from caregauge.training.dataset import load_dataset
from caregauge.training.publish import attach, publish
from caregauge.training.recalibration import recalibrate
from caregauge.training.revalidation import validate
from caregauge.training.train import train
from caregauge.validation.report import build_report
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation, eventually
from tests.real_data import real_file
from tests.validation.references import reference_json, reference_rows, simulated, simulated_classes
from tests.validation.three_classes import three_class_cohort, three_class_recipe

MARKER = "zx81-private"
PAIRS = {"outcomes": [0, 1, 0], "risks": [0.1, 0.7, 0.3]}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("calibration"))
    version = site.train(recipe(cutoff=0.35), cohort())
    site.releases.promote("care", 1)
    attach(site.releases, version, validate(version, cohort(seed=1)).report, evidence=True)
    publish(site.store, *recalibrate(version, cohort(seed=2)))
    site.train(three_class_recipe(name="three"), three_class_cohort())
    site.scorer, site.outsider = site.key("score", "research"), site.key("calibration")
    return site


@pytest.fixture(scope="module")
def server(site):
    with site.serve(CAREGAUGE_MAX_PAIRS=200_000, CAREGAUGE_MAX_CASES=500) as server:
        yield server


def post(server, body, key=None, **query):
    """A dictionary goes as JSON, and text or bytes as CSV."""
    headers = {"Authorization": f"Bearer {key or server.key}"}
    if isinstance(body, dict):
        return server.client.post("/calibration", json=body, params=query, headers=headers)
    return server.client.post(
        "/calibration", content=body, params=query, headers=headers | {"Content-Type": "text/csv"}
    )


def report(reply, schema=NewReportSchema):
    assert reply.status_code == 200, reply.text
    document = json.loads(reply.text, parse_constant=pytest.fail)
    assert schema().validate(document) == {}
    return {name: part for name, part in document.items() if name not in ("request_id", "method", "model", "notice")}


def labelled(table, outcome="needs_care"):
    rows = table.to_dicts()
    return [{"outcome": row.pop(outcome), "groups": {"region": row.pop("region")}, "answers": row} for row in rows]


def test_the_published_validation_of_the_youth_instrument_is_reproduced(server):
    paper = reference_json("yacnat_expected.json")
    ours = report(post(server, real_file("reference/statistics/yacnat_validation.csv").read_bytes(), risk_groups=11))
    rows = {row["cutoff"]: row for row in ours["cutoffs"]}
    assert [{name: row[name] for name in paper["counts"][0]} for row in ours["cutoffs"]] == paper["counts"]
    levels = report(post(server, real_file("reference/statistics/yacnat_validation.csv").read_bytes()))["risk_groups"]
    overall = ours | {
        "observed_rate_lowest_level": levels[0]["observed"],
        "observed_rate_highest_level": levels[-1]["observed"],
        "cutoff_with_fewest_errors": ours["best_cutoffs"]["fewest_errors"],
        "cutoff_with_highest_youden": ours["best_cutoffs"]["youden"],
    }
    our_names = {
        "nnd": "number_needed_to_detain",
        "nsd": "number_safely_discharged",
        "root_reliability_in_the_small": "average_assessment_error",
        "excess_to_minimum_variance_ratio": "excess_to_minimum_ratio",
    }
    assert len(paper["checks"]) == 239
    for check in paper["checks"]:
        name, _, part = check["statistic"].rpartition("_")
        name, part = (name, part) if part in ("low", "high") else (check["statistic"], "value")
        figure = (rows[check["cutoff"]] if "cutoff" in check else overall)[our_names.get(name, name)][part]
        assert abs(figure - check["printed"]) <= check["tolerance"], check
        assert figure == pytest.approx(check["from_rows"], abs=1e-8), check


def test_the_published_figures_of_the_imaging_study_are_reproduced(server):
    paper = reference_json("worked_examples.json")["popovic_2023"]
    counts = [paper["table"][cell] for cell in ("tp", "fn", "tn", "fp")]
    body = {
        "outcomes": np.repeat([1, 1, 0, 0], counts).tolist(),
        "risks": np.repeat([0.8, 0.2, 0.2, 0.8], counts).tolist(),
    }
    options = {"cutoffs": [0.5], "prevalences": [entry["prevalence"] for entry in paper["at_prevalence"]]}
    row = report(post(server, body | options))["cutoffs"][0]
    controls = report(post(server, {"outcomes": [0] * 53, "risks": [0.2] * 50 + [0.8] * 3, "cutoffs": [0.5]}))
    row["external_specificity_50_of_53"] = controls["cutoffs"][0]["specificity"]
    for ours, theirs in zip(row["at_prevalences"], paper["at_prevalence"], strict=True):
        ours |= {"psi": ours["predictive_summary_index"], "nnp": ours["number_needed_to_predict"]}
        for name in ("ppv", "npv", "psi", "nnp"):
            assert ours[name]["value"] == pytest.approx(theirs[name])
            row[f"{name}_at_{ours['prevalence']:.2f}"] = ours[name]
    for check in paper["checks"]:
        assert row[check["statistic"]]["value"] == pytest.approx(check["exact"])
        assert (abs(row[check["statistic"]]["value"] - check["printed"]) <= check["tolerance"]) == check["reproduces"]


@pytest.mark.parametrize("name", ["asah.csv", "well_calibrated.csv", "rare_ties.csv", "tiny.csv"])
def test_the_files_checked_against_r_give_the_same_figures_over_http(server, name):
    rows = reference_rows(name)
    expected = build_report(rows["outcome"], rows["risk"], risks_b=rows["risk_b"], groups={"group": rows["group"]})
    assert report(post(server, real_file(f"reference/statistics/{name}").read_bytes())) == expected


def test_compas_is_compared_with_its_decile_score_by_sex_and_race(site, server, request):
    compas, data = read_recipe(request.config.rootpath / "recipes/compas.yaml"), real_file("data/compas_two_year.csv")
    dataset = load_dataset(compas, data)
    publish(site.store, train(compas, dataset), dataset)
    get = partial(server.client.get, "/calibration", params={"model": "compas", "version": 1})
    eventually(lambda: get().status_code == 200)
    stored = report(get(), StoredReportSchema)
    assert stored["data"]["compared_with"] == "decile_score"
    assert stored["comparison"]["auc_b"]["value"] == pytest.approx(0.70, abs=0.02)
    groups = {(group["column"], group["group"]): group for group in stored["subgroups"]}
    for key in [("sex", "Female"), ("sex", "Male"), ("race", "African-American"), ("race", "Caucasian")]:
        assert groups[key]["comparison"]["n"] == groups[key]["n"]
        assert groups[key]["comparison"]["z"]["value"] is not None
        assert groups[key]["cutoffs"][0]["cutoff"] == compas.cutoff
    assert min(group["n"] for group in groups.values()) >= 11

    sent = report(post(server, pl.read_csv(data).head(400).write_csv(), model="compas", version=1))
    assert sent["comparison"]["n"] == 400
    assert {group["column"] for group in sent["subgroups"]} == set(compas.subgroups)


def test_with_every_outcome_negative_the_json_is_valid_and_the_auc_has_a_reason(server):
    auc = report(post(server, {"outcomes": [0, 0, 0], "risks": [0, 0.5, 1]}))["auc"]
    assert auc["value"] is None and auc["reason"]


def test_json_and_a_spreadsheets_csv_give_the_same_report(server):
    outcomes, risks = simulated(300)
    other = [None if risk < 0.05 else math.ceil(risk * 10) for risk in risks]
    sex = ["Boy", "Girl", "Girl"] * 100
    options = {"cutoffs": [0.2, 0.4], "miss_cost": 3}
    body = {"outcomes": outcomes.tolist(), "risks": risks.tolist(), "risks_b": other, "groups": {"sex": sex}} | options
    expected = build_report(outcomes, risks, risks_b=np.array(other, dtype=float), groups={"sex": sex}, **options)
    assert CalibrationRequestSchema().validate(body) == {}
    assert report(post(server, body)) == expected

    typed = ["boy ", *sex[1:]]
    lines = [
        f"{['No', 'YES'][outcome]};{str(risk).replace('.', ',')};{score or ''};{label}"
        for outcome, risk, score, label in zip(outcomes, risks, other, typed, strict=True)
    ]
    saved = "\r\n".join(["Validation, 2026", "", "Abused;RISK;Old tool;Sex", *lines, ";;;"]).encode("utf-8-sig")
    query = {"outcome_column": "abused", "compare_column": "old tool", "group_columns": "sex"}
    assert report(post(server, saved, cutoffs="0.2,0.4", miss_cost=3, **query)) == expected


def test_several_classes_are_taken_as_json_or_csv(server):
    outcomes, probabilities = simulated_classes(200)
    names = np.array(["low", "mid", "high"])
    expected = build_report(outcomes, probabilities, classes=names.tolist())
    body = {"outcomes": names[outcomes].tolist(), "risks": probabilities.tolist(), "classes": names.tolist()}
    assert report(post(server, body)) == expected
    table = pl.DataFrame(probabilities, schema=names.tolist()).with_columns(outcome=names[outcomes])
    assert report(post(server, table.write_csv(), classes="low,mid,high")) == expected


def test_labelled_cases_get_the_report_on_their_served_scores_and_are_audited(site, server):
    table = cohort(300, seed=5)
    cases = labelled(table)
    risks = [one["probability"] for one in server.score("care", *(case["answers"] for case in cases)).json()["results"]]
    groups = {name: table[name].to_list() for name in ("sex", "region")}
    expected = build_report(table["needs_care"], risks, groups=groups, own_cutoff=0.35)
    reply = post(server, {"cases": cases}, model="care")
    assert report(reply) == expected
    assert report(post(server, table.write_csv(), model="care")) == expected
    record = next(one for one in site.audit_records() if one["request_id"] == reply.json()["request_id"])
    assert (record["event"], record["scoring"]["probabilities"]) == ("calibration", risks)


def test_labelled_cases_of_several_classes_are_reported_by_class(server):
    table = three_class_cohort(300, seed=5)
    sent = report(post(server, {"cases": labelled(table, "need")}, model="three", version=1))
    assert {entry["class"]: entry["events"] for entry in sent["classes"]} == dict(table["need"].value_counts().rows())
    assert sent["auc"]["low"] > 0.5


def test_a_person_sent_twice_is_counted_once(server):
    cases = [case | {"id": f"p{place}"} for place, case in enumerate(labelled(cohort(100, seed=5)))]
    assert report(post(server, {"cases": cases * 2}, model="care"))["n"] == 100


def test_rows_whose_id_is_a_gap_are_each_a_person_as_in_training(server):
    table = cohort(100, seed=5).with_columns(id=np.array(["NA"] * 60 + [f"p{place // 2}" for place in range(40)]))
    assert report(post(server, table.write_csv(), model="care"))["n"] == 80


@pytest.mark.parametrize(
    ("query", "method"),
    [
        ({"model": "care"}, ""),
        ({"model": "care", "validation": 1}, "New labelled cases"),
        ({"model": "care", "version": 2}, "Local cases"),
        ({"model": "three", "version": 1}, ""),
    ],
)
def test_every_stored_report_fits_its_schema_and_counts_each_person_once(server, query, method):
    reply = server.client.get("/calibration", params=query)
    assert report(reply, StoredReportSchema)["n"] <= 900
    assert reply.json()["method"] and reply.json()["method"].startswith(method)


@pytest.mark.parametrize(
    ("body", "query", "case", "field", "row"),
    [
        (PAIRS | {"risks": [0.1, 0.7]}, {}, 2, "risks", 3),
        (PAIRS | {"outcomes": [0]}, {}, 1, "outcomes", 2),
        (PAIRS | {"groups": ["a"]}, {}, 1, "group", 2),
        (PAIRS | {"groups": ["a", "b", [MARKER]]}, {}, 2, "group", 3),
        (PAIRS | {"risks": [0.1, 1.01, 0.3]}, {}, 1, "risks", 2),
        (PAIRS | {"risks": [0.1, 0.2, MARKER]}, {}, 2, "risks", 3),
        (PAIRS | {"risks": [None, 0.2, 0.3]}, {}, 0, "risks", 1),
        (PAIRS | {"risks": [0.1, True, 0.3]}, {}, 1, "risks", 2),
        (PAIRS | {"risks_b": [1, MARKER, None]}, {}, 1, "risks_b", 2),
        (PAIRS | {"outcomes": [0, MARKER, 1]}, {}, 1, "outcomes", 2),
        (PAIRS | {"outcomes": [0, 1, 2]}, {}, 2, "outcomes", 3),
        ({"outcomes": ["a", "b"], "risks": [[0.5, 0.5], [0.9, 0.9]], "classes": ["a", "b"]}, {}, 1, "risks", 2),
        (f"outcome,risk\n0,0.1\n\n1,{MARKER}\n", {}, 1, "risk", 4),
        ("outcome,risk\n0,0.1\n1,35\n", {}, 1, "risk", 3),
        ("outcome,risk\n0,0.1\n1,0,5\n", {}, 1, None, 3),
        (f"outcome,risk\n{MARKER},0.1\n", {}, 0, "outcome", 2),
        ({"cases": [{"answers": GIRL}]}, {"model": "care"}, 0, "outcome", 1),
        ({"cases": [{"answers": GIRL, "outcome": MARKER}]}, {"model": "care"}, 0, "outcome", 1),
        ({"cases": [{"answers": GIRL | {"absence": MARKER}, "outcome": 1}]}, {"model": "care"}, 0, "absence", 1),
        ({"cases": [{"answers": GIRL, "outcome": 1}, {"outcome": 1}]}, {"model": "care"}, 1, None, 2),
    ],
)
def test_a_bad_row_is_named_and_its_content_is_not_repeated(server, body, query, case, field, row):
    reply = post(server, body, **query)
    fault = reply.json()["errors"][0]
    assert (reply.status_code, fault["case"], fault["field"]) == (422, case, field)
    assert fault["message"].startswith(f"Row {row}") and f"Row {row}" in reply.json()["detail"]
    assert MARKER not in reply.text + server.log()


@pytest.mark.parametrize(
    ("body", "query", "status", "words"),
    [
        ({"outcomes": [], "risks": []}, {}, 422, "no outcomes"),
        ({"outcomes": [0], "risks": 0.5}, {}, 422, "`risks` must be a list"),
        (PAIRS | {"cutofs": [0.5]}, {}, 422, "cutofs"),
        (PAIRS | {"cutoffs": [50]}, {}, 422, "cutoffs"),
        (PAIRS | {"cutoffs": [0.5] * 51}, {}, 422, "cutoffs"),
        (PAIRS | {"cutoffs": [0.5]}, {"cutoffs": "0.3"}, 422, "both the query and the body"),
        (PAIRS | {"groups": {str(name): [1, 2, 3] for name in range(11)}}, {}, 422, "at most 10"),
        (PAIRS, {"cutoffs": "0.1,x"}, 422, "Not a valid number"),
        (PAIRS, {"version": 1}, 422, "without a model"),
        (PAIRS, {"model": "care"}, 422, "With a model"),
        (PAIRS, {"model": "absent"}, 404, "no model"),
        ({"cases": []}, {}, 422, "name a `model`"),
        ("outcome,score\n0,0.1\n", {}, 422, "holds the risks"),
        ("outcome,risk\n0,0.1\n", {"group_columns": "sex"}, 422, "`sex`"),
        ({"outcomes": [0] * 200_001, "risks": [0] * 200_001}, {}, 413, "200,000 pairs"),
        pytest.param("outcome,risk\n" + "0,0\n" * 200_001, {}, 413, "200,000 pairs", id="long table"),
        ({"cases": [{"answers": GIRL, "outcome": 1}] * 501}, {"model": "care"}, 413, "500 cases"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, body, query, status, words):
    reply = post(server, body, **query)
    assert reply.status_code == status and words in reply.text, reply.text


@pytest.mark.parametrize(
    ("content_type", "body", "status"),
    [
        ("text/plain", b"{}", 415),
        ("application/json", b'{"outcomes": [0], "risks": [NaN]}', 400),
        ("application/json", b'{"outcomes": [0], "risks": [1e999]}', 422),
        ("application/json", b'{"outcomes": ["\xff"], "risks": [1]}', 400),
        pytest.param("application/json", b'{"outcomes": [0], "risks": ' + b"[" * 100_000, 400, id="deep"),
    ],
)
def test_an_unreadable_body_is_refused(server, content_type, body, status):
    assert (
        server.client.post("/calibration", content=body, headers={"Content-Type": content_type}).status_code == status
    )


def test_commas_and_colons_inside_labels_do_not_count_towards_a_limit(server):
    labels = ['a:,\\",:,', "b\\"] * 50_000
    sent = report(
        post(
            server,
            {"outcomes": [0] * 100_000, "risks": [0.5] * 100_000, "groups": {"g": [f",{one}" for one in labels]}},
        )
    )
    assert [group["n"] for group in sent["subgroups"]] == [50_000, 50_000]


def test_scopes_apply(site, server):
    cases = {"cases": [{"answers": GIRL, "outcome": 1}]}
    assert post(server, PAIRS, key=site.scorer).json()["code"] == "scope_required"
    assert post(server, PAIRS, key=site.outsider).status_code == 200
    assert post(server, cases, key=site.outsider, model="care").json()["code"] == "research_scope_required"


def test_the_only_worker_keeps_scoring_during_a_large_report(server):
    outcomes, risks = simulated(200_000)
    groups = {name: (np.arange(200_000) % 30).tolist() for name in "ab"}
    body = json.dumps({"outcomes": outcomes.tolist(), "risks": risks.tolist(), "groups": groups})
    replies, scores = [], 0
    headers = {"Content-Type": "application/json"}
    sender = threading.Thread(
        target=lambda: replies.append(server.client.post("/calibration", content=body, headers=headers))
    )
    sender.start()
    while sender.is_alive():
        assert server.score("care", GIRL).status_code == 200
        scores += 1
    assert replies[0].json()["n"] == 200_000
    assert scores > 10
