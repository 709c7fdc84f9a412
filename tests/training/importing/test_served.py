"""Imports through the command line and a running server. The published ones are the manual's own examples."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import sklearn
import sklearn.base

from caregauge.errors import CareGaugeError
from caregauge.scoring import self_test
from caregauge.scoring.yaml_documents import convert
from caregauge.store import version as version_module
from caregauge.training import recalibration, revalidation
from caregauge.training.importing.published import Published, from_published
from caregauge.training.importing.spec import read_spec
from caregauge.training.publish import attach, publish
from tests.cohort import GIRL, cohort
from tests.installation import Installation, eventually
from tests.kinds.estimator.fitted import CATEGORIES, QUANTITIES, drafted, save

MANUAL = (Path(__file__).parents[3] / "docs" / "importing.md").read_text()
EXAMPLES = {name: text for text, name in re.findall(r"```yaml\n(name: (\S+).*?)```", MANUAL, re.DOTALL)}
NEW_ROWS = cohort(700, seed=1)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("imports"))
    for name, text in EXAMPLES.items():
        (site.folder / f"{name}.yaml").write_text(text)
    site.printed = site.run("import", "ficsa-drugs.yaml", "--json")
    for name in ("care-tree", "care-weights"):
        recipe, rest = read_spec(site.folder / f"{name}.yaml")
        publish(site.store, from_published(recipe, convert(rest, Published, name)))
    site.estimator, spec = save(site.folder, cohort(600))
    site.run("import", spec, "--trust-code")
    for name in site.store.names():
        site.releases.promote(name, 1)
    return site


@pytest.fixture(scope="module")
def server(site):
    with site.serve() as server:
        yield server


def probabilities(reply):
    return [result["probability"] for result in reply.raise_for_status().json()["results"]]


def test_the_manuals_examples_score_as_worked_by_hand(server):
    girls = [{"gender": "girl", "drugs_ever": answer} for answer in ("yes", None)]
    assert probabilities(server.score("ficsa-drugs", *girls)) == pytest.approx([0.24, 0.03], abs=5e-5)
    assert server.score("ficsa-drugs", {"gender": "boy"}).status_code == 422
    assert probabilities(server.score("care-tree", {"incidents": 1}, {"incidents": 3})) == pytest.approx([0.44, 0.8])
    log_odds = -2.1 + 0.4 * 2 + 0.7 * (14 - 12) / 4 + 0.9
    weighted = server.score("care-weights", {"incidents": 2, "age": 14, "conflict": "yes"})
    assert probabilities(weighted) == pytest.approx([1 / (1 + np.exp(-log_odds))])


def test_an_import_is_research_and_says_that_it_has_no_local_validation(site, server):
    assert json.loads(site.printed.stdout) == {"name": "ficsa-drugs", "version": 1, "status": "research"}
    assert "no local validation" in site.printed.stderr
    assert server.score("ficsa-drugs", {"gender": "girl"}, key=site.key("score")).status_code == 403
    for name in ("ficsa-drugs", "care-tree", "care-weights"):
        described = server.client.get(f"/models/{name}").json()
        assert (described["status"], described["origin"], described["evaluated"]) == ("research", "imported", False)
        assert "no local validation" in described["limitations"][0]
        assert server.client.get("/calibration", params={"model": name}).json()["code"] == "no_report"
        card = server.client.get(f"/models/{name}/card").text
        assert "has not been evaluated on local cases" in card
        assert "could not be drawn" not in card
        with pytest.raises(CareGaugeError, match="no local validation"):
            site.releases.approve(name, 1)


def test_an_import_is_monitored(server):
    probabilities(server.score("ficsa-drugs", *[{"gender": "girl", "drugs_ever": "no"}] * 50))
    scored = re.compile(r'^caregauge_\w*(scored|cases)\w*\{.*model="ficsa-drugs".*\} (?!0\.0)', re.MULTILINE)
    eventually(lambda: scored.search(server.client.get("/metrics").text))
    assert "caregauge_monitoring_failures_total 0.0" in server.client.get("/metrics").text


def test_a_joblib_file_is_not_opened_without_the_flag(site, tmp_path):
    (tmp_path / "spec.yaml").write_text((site.folder / "spec.yaml").read_text())
    (tmp_path / "model.joblib").write_text("Opening this would fail with another message.")
    assert "--trust-code" in site.run("import", tmp_path / "spec.yaml", succeeds=False).stderr


def test_a_pipeline_serves_its_own_predict_proba(site, server):
    inputs = NEW_ROWS.select(*QUANTITIES, *CATEGORIES)
    own = site.estimator.predict_proba(inputs)[:, 1]
    assert probabilities(server.score("own", *inputs.to_dicts())) == pytest.approx(own, abs=1e-12)
    assert probabilities(server.score("own", inputs.row(0, named=True))) == pytest.approx(own[:1], abs=1e-12)


def test_approval_needs_rows_that_the_estimator_was_not_fitted_on(site, server):
    version = site.store.open("own", 1)
    report, shortcomings = revalidation.validate(version, cohort(600).reverse().head(500))
    attach(site.releases, version, report, evidence=not shortcomings)
    with pytest.raises(CareGaugeError, match="no local validation"):
        site.releases.approve("own", 1)
    assert eventually(lambda: (one := server.client.get("/models/own").json())["validations"] and not one["evaluated"])

    NEW_ROWS.write_csv(site.folder / "new.csv")
    site.run("validate", "own", 1, "new.csv")
    site.releases.approve("own", 1)
    key = site.key("score")
    eventually(lambda: server.score("own", GIRL, key=key).status_code == 200)
    described = server.client.get("/models/own").json()
    assert (described["evaluated"], described["limitations"]) == (True, [])
    report = server.client.get("/calibration", params={"model": "own"}).json()
    assert (report["n"], report["validation"], report["auc"]["low"] > 0.7) == (700, 2, True)


def test_an_estimator_can_be_recalibrated(site):
    version = site.store.open("own", 1)
    draft, _ = recalibration.recalibrate(version, cohort(700, seed=2, strength=0.5))
    assert site.store.add(draft).load().profiles[0].adjustment().slope == pytest.approx(0.5, abs=0.2)


def test_an_estimator_from_another_library_version_serves_only_if_it_reproduces_its_scores(
    site, server, tmp_path, monkeypatch
):
    """Version 2 stands for one whose scores an upgrade has changed: its self-test holds other scores."""
    with monkeypatch.context() as older:
        older.setattr(sklearn.base, "__version__", "1.0.2")
        older.setattr(version_module, "library_versions", lambda: {"scikit-learn": "1.0.2"})
        draft = drafted(save(tmp_path, cohort(300), name="older")[1])
        site.store.add(draft)
        test = self_test.record(site.store.open("older", 1).load())
        test.probabilities[0][0] += 1e-6
        older.setattr(self_test, "record", lambda model: test)
        older.setattr(self_test, "passes", lambda model, test: True)
        site.store.add(draft)
    site.releases.promote("older", 1)
    with pytest.raises(CareGaugeError, match=f"scikit-learn 1.0.2, and this is {sklearn.__version__}"):
        site.releases.promote("older", 2)
    eventually(lambda: server.score("older", GIRL, version=2).json()["code"] == "model_unavailable")
    assert eventually(lambda: server.score("older", GIRL).json().get("model"))["version"] == 1
