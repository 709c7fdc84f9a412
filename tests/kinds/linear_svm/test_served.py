"""The demonstration, trained, stored and served."""

import json

import pytest
from scipy.special import logit

from caregauge.errors import CareGaugeError
from caregauge.kinds.linear_svm.demo import DEMOS, cohort
from tests.installation import Installation, eventually

NAME = "dti-demo"
RECIPE = DEMOS[0].recipe
CONTROLS = cohort(cases=0, controls=53, seed=1)
SCANS = CONTROLS.select(*RECIPE["features"]).to_dicts()


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("linear_svm"))
    installation.train(RECIPE | {"settings": {"outer_repeats": 1, "inner_repeats": 1, "permutations": 0}}, cohort())
    installation.releases.promote(NAME, 1)
    return installation


@pytest.fixture(scope="module")
def server(installation):
    with installation.serve() as server:
        yield server


def test_the_cohort_has_the_studys_shape(server):
    report = server.client.get("/calibration", params={"model": NAME}).json()
    assert (report["n"], report["events"], len(SCANS[0])) == (29, 14, 72)
    assert report["profiles"][0]["details"]["confounding"]["n"] == 14


def test_it_cannot_be_approved(installation):
    with pytest.raises(CareGaugeError, match=r"synthetic|demonstration"):
        installation.releases.approve(NAME, 1)


@pytest.mark.parametrize("path", ["/score", "/explain"])
def test_a_key_without_the_research_scope_cannot_use_it(installation, server, path):
    plain, research = installation.key("score", "explain"), installation.key("score", "explain", "research")
    eventually(lambda: server.score(NAME, SCANS[0], path=path, key=research).status_code == 200)
    assert server.score(NAME, SCANS[0], path=path, key=plain).status_code == 403


def test_a_score_states_its_prevalence_and_takes_another(server):
    (sample,), (rare,) = (
        server.score(NAME, SCANS[0], **query).json()["results"] for query in ({}, {"base_rate": 0.01})
    )
    assert (sample["base_rate"], rare["base_rate"]) == (14 / 29, 0.01)
    assert rare["decision_score"] == sample["decision_score"]
    assert logit(rare["probability"]) - logit(sample["probability"]) == pytest.approx(logit(0.01) - logit(14 / 29))


def test_controls_alone_give_a_specificity(installation, server):
    CONTROLS.write_csv(installation.folder / "controls.csv")
    report = json.loads(installation.run("validate", NAME, 1, "controls.csv", "--synthetic", "--json").stdout)["report"]
    (row,) = (row for row in report["cutoffs"] if row["cutoff"] == 0.5)
    negatives = sum(not result["above_cutoff"] for result in server.score(NAME, *SCANS).json()["results"])
    assert row["specificity"]["value"] == pytest.approx(negatives / 53)
    assert (row["sensitivity"]["value"], report["auc"]["value"]) == (None, None)
