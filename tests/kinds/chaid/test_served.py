"""The demonstrations and the public data's recipes, trained, stored and served."""

import json
from pathlib import Path

import pytest

from caregauge.kinds.chaid.demo import DEMOS
from tests.installation import Installation
from tests.real_data import real_file

RECIPES = Path(__file__).parents[3] / "recipes"
SCREEN = "yacnat-no-demo"
QUIET = dict.fromkeys(DEMOS[0].recipe["features"], 0) | {"age": 15, "age_at_first_incident": 14, "own_incidents": 1}


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("chaid"))
    for demo in DEMOS:
        installation.train(demo.recipe, demo.cohort())
    return installation


@pytest.fixture(scope="module")
def server(installation):
    with installation.serve() as server:
        yield server


def report_of(server, name):
    return server.client.get("/calibration", params={"model": name, "version": 1}).json()


def test_the_tree_beats_the_supervision_score_on_the_publishers_split(installation):
    done = installation.run("train", RECIPES / "nij-recidivism.yaml", real_file("data/nij_recidivism.csv.gz"), "--json")
    report = json.loads(done.stdout)["report"]
    assert report["n"] == 6707
    assert report["auc"]["value"] >= 0.68
    assert report["comparison"]["auc_b"]["value"] == pytest.approx(0.59, abs=0.01)
    assert report["comparison"]["p"]["value"] < 1e-6


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.recipe["name"])
def test_a_demonstration_has_the_papers_base_rate_and_about_its_accuracy(server, demo):
    report = report_of(server, demo.recipe["name"])
    assert report["events"] / report["n"] == pytest.approx(0.139, abs=0.001)
    assert report["auc"]["low"] < 0.764 < report["auc"]["high"]


def test_a_score_has_its_risk_group_and_a_huge_count_takes_the_top_branch(server):
    cases = [QUIET | {"address_domestic_violence": count} for count in (0, 6, 10**9)]
    quiet, high, huge = server.score(SCREEN, *cases, version=1).json()["results"]
    assert (quiet["above_cutoff"], high["above_cutoff"]) == (False, True)
    assert quiet["risk_group"] < high["risk_group"] == huge["risk_group"]
    assert 0 < quiet["probability"] < huge["probability"] < 1


def test_a_count_left_out_is_refused(server):
    answers = {name: count for name, count in QUIET.items() if name != "address_domestic_violence"}
    reply = server.score(SCREEN, answers, version=1)
    assert reply.status_code == 422
    assert [error["field"] for error in reply.json()["errors"]] == ["address_domestic_violence"]


def test_an_explanation_agrees_with_the_listed_risk_group(server):
    (result,) = server.score(SCREEN, QUIET, path="/explain", version=1).json()["results"]
    (profile,) = server.client.get(f"/models/{SCREEN}", params={"version": 1}).json()["profiles"]
    group = profile["risk_groups"][result["risk_group"] - 1]
    assert {rule["rule"] for rule in group["rules"]} == {each["rule"] for each in result["contributions"]}
    for name in ("probability", "construction", "validation"):
        assert result[name] == group[name]
