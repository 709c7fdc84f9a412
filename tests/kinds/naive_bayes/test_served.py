"""The real survey model from the command line to two gunicorn workers, beside one with an answer nobody gave."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from caregauge.kinds.adjustment import logit
from tests.installation import Installation
from tests.real_data import real_file

RECIPE = Path(__file__).parents[3] / "recipes" / "youth-survey.yaml"
SURVEY = "data/yrbs_2019.csv.gz"


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("survey"))


@pytest.fixture(scope="module")
def report(installation):
    recipe = installation.folder / "recipe.yaml"
    recipe.write_text(RECIPE.read_text() + "settings: {splits: 10}\n")
    trained = json.loads(installation.run("train", recipe, real_file(SURVEY), "--json", "--jobs", 1).stdout)
    installation.run("approve", "youth-survey", 1, "--by", "tester", "--reason", "held-out figures")
    installation.run("promote", "youth-survey", 1)
    return trained["report"]


@pytest.fixture(scope="module")
def key(installation):
    return installation.key("score", "explain")


@pytest.fixture(scope="module")
def server(installation, report, key):
    outcomes = np.arange(200) % 4 == 0
    recipe = {
        "name": "two-of-three",
        "kind": "naive_bayes",
        "purpose": "A test",
        "population": "Synthetic rows",
        "outcome": {"column": "outcome", "positive": "True"},
        "features": {"absent": {"type": "category", "levels": ["never", "sometimes", "often"]}},
        "settings": {"splits": 2},
    }
    answers = np.where(outcomes ^ (np.arange(200) % 7 == 0), "sometimes", "never")
    installation.train(recipe, pl.DataFrame({"outcome": outcomes.astype(str), "absent": answers}))
    with installation.serve(workers=2) as server:
        yield server


@pytest.fixture(scope="module")
def rows():
    return pl.read_csv(real_file(SURVEY), infer_schema=False).drop_nulls(["sex", "forced_sex"])


def test_each_sex_is_ranked_well_and_calibrated_however_thin_the_records(report):
    assert [profile["profile"] for profile in report["profiles"]] == [{"sex": "Female"}, {"sex": "Male"}]
    for profile in report["profiles"]:
        assert profile["auc"]["value"] >= 0.8
        hidden = profile["details"]["answers_hidden"]
        assert [row["share_hidden"] for row in hidden] == [0, 0.5, 0.8]
        assert hidden[0]["auc"]["value"] == pytest.approx(profile["splits"]["auc_mean"])
        for figures in (profile, *hidden):
            assert 0.9 <= figures["observed_expected"]["value"] <= 1.1
            assert 0.8 <= figures["calibration_slope"]["value"] <= 1.25


def test_the_profile_alone_scores_its_base_rate(server, rows):
    for (sex,), group in rows.group_by("sex"):
        [result] = server.score("youth-survey", {"sex": sex}).json()["results"]
        assert result["probability"] == result["base_rate"] == (group["forced_sex"] == "1").mean()
        assert result["answered"] == 0


def test_two_workers_score_and_explain_for_an_ordinary_key(server, key, rows):
    names = [feature["name"] for feature in server.client.get("/models/youth-survey").json()["features"]]
    cases = rows.select(names).sample(20, seed=0).to_dicts()
    response = server.score("youth-survey", *cases, key=key)
    assert response.status_code == 200, response.text
    reply = response.json()
    assert reply["model"]["status"] == "validated"
    assert len(server.worker_ids()) == 2
    for case, scored in zip(cases, reply["results"], strict=True):
        [result] = server.score("youth-survey", case, path="/explain", key=key).json()["results"]
        assert result["probability"] == scored["probability"]
        total = result["baseline"] + sum(part["contribution"] for part in result["contributions"])
        assert total == pytest.approx(logit(scored["probability"]), abs=1e-9)
        assert all(part["answer"] == case[part["feature"]] for part in result["contributions"])
        assert all(case[name] is None for name in result["unanswered"])
        assert result["interval"]["low"] < result["probability"] < result["interval"]["high"]


def test_calibration_serves_the_held_out_report(server, report, rows):
    served = server.client.get("/calibration", params={"model": "youth-survey"}).json()
    assert (served["n"], served["events"]) == (len(rows), (rows["forced_sex"] == "1").sum())
    for name in ("auc", "brier", "calibration_slope", "calibration_intercept", "observed_expected"):
        assert served[name] == report[name]


def test_an_unseen_answer_is_smoothed_an_undeclared_one_refused_and_an_omitted_one_ignored(server):
    cases = [{"absent": level} for level in ("never", "often", "sometimes")]
    never, often, sometimes, omitted = server.score("two-of-three", *cases, {}, version=1).json()["results"]
    assert never["probability"] < often["probability"] < sometimes["probability"]
    assert (often["answered"], omitted["answered"], omitted["probability"]) == (1, 0, 0.25)
    refused = server.score("two-of-three", {"absent": "always"}, version=1)
    assert refused.status_code == 422
    assert "absent" in refused.json()["errors"][0]["field"]
