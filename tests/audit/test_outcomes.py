import json
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from caregauge.api.calibration.schemas import StoredReportSchema
from caregauge.audit.records import ModelIdentity, Record, Scoring
from caregauge.errors import CareGaugeError
from caregauge.training.follow_up import Columns, follow_up
from tests.cohort import GIRL, cohort, recipe


def test_later_outcomes_and_decisions_are_joined_to_the_logged_scores(installation):
    installation.train(recipe(cutoff=0.3), cohort())
    later, ids = cohort(400, seed=9), [f"{index:04}" for index in range(400)]
    rows = later.drop("needs_care", "region").to_dicts()
    with installation.serve() as server:

        def score(cases):
            return server.client.post("/score?model=care&version=1", json={"cases": cases}).json()["results"]

        known = [{"id": case, "answers": GIRL, "outcome": index % 2} for index, case in enumerate(ids)]
        server.client.post("/calibration?model=care&version=1", json={"cases": known}).raise_for_status()
        drafts = [{"id": case, "answers": {"sex": "girl"}} for case in ids[:200]]
        server.client.post("/explain?model=care&version=1&draft=true", json={"cases": drafts}).raise_for_status()
        results = score([{"id": case, "answers": row} for case, row in zip(ids[:390], rows, strict=False)])
        score([{"id": "0007", "answers": GIRL}, {"id": "395", "answers": GIRL}])
        risks = np.array([result["probability"] for result in results])
        acted = np.append((risks > 0.3) ^ (np.arange(390) < 39), [False] * 10)
        table = pl.DataFrame({"ID": ids, "Needs care": later["needs_care"], "decision": np.where(acted, "Yes", "no")})
        table.reverse().write_csv(installation.folder / "later.csv", separator=";")

        report = json.loads(installation.run("audit", "outcomes", "care", 1, "later.csv", "--json").stdout)["report"]
        assert (report["n"], report["data"]["left_out"]) == (390, {"no logged score": 10})
        assert report["auc"]["value"] == pytest.approx(roc_auc_score(later["needs_care"][:390], risks))
        assert report["decisions"]["departed"]["value"] == pytest.approx(0.1)
        assert report["decisions"]["not_acted_above_cutoff"] == (risks[:39] > 0.3).sum()
    with installation.serve() as server:
        served = server.client.get("/calibration?model=care&version=1&validation=1").json()
        assert (served["decisions"], StoredReportSchema().validate(served)) == (report["decisions"], {})

    pl.concat([table, table[:1]]).write_csv(installation.folder / "twice.csv")
    assert "Row 2, `id`" in installation.run("audit", "outcomes", "care", 1, "twice.csv", succeeds=False).stderr


def test_a_draft_gives_way_to_the_next_score_of_that_day_but_not_to_a_later_one(installation):
    version = installation.train(recipe(), cohort())
    identity, start = ModelIdentity("care", 1, "research", version.digest), datetime(2027, 1, 4, tzinfo=UTC)
    later = cohort(200, seed=9).select("needs_care").with_row_index("id")
    later.write_csv(path := installation.folder / "later.csv")

    def record(hours, risk):
        scoring = Scoring(identity, list(map(str, later["id"])), "", [risk] * 200, draft=True)
        return Record("explain", start + timedelta(hours=hours), "", "key", scoring=scoring)

    records = [record(0, 0.1), record(1, 0.2), record(2, 0.4), record(48, 0.8), record(49, 0.9)]
    report = follow_up(version, records, path, Columns("id", None, None), None, latest=False)
    assert report["observed_expected"]["value"] == pytest.approx(later["needs_care"].mean() / 0.4)


def test_ids_are_read_from_the_column_that_scoring_reads(installation):
    version = installation.train(recipe(id="child"), cohort().with_row_index("child"))
    later = cohort(200, seed=9).select("needs_care").with_row_index("child")
    identity = ModelIdentity("care", 1, "research", version.digest)
    scoring = Scoring(identity, list(map(str, later["child"])), "", [0.2 + 0.6 * y for y in later["needs_care"]])
    records = [Record("score", datetime(2027, 1, 4, tzinfo=UTC), "", "key", scoring=scoring)]

    def auc(table, id_column=None):
        table.write_csv(path := installation.folder / "later.csv")
        return follow_up(version, records, path, Columns(id_column, None, None), None, latest=False)["auc"]["value"]

    both = later.with_columns(id=pl.col("child").reverse())
    assert auc(later) == auc(later.rename({"child": "id"})) == auc(both, "child") == 1
    with pytest.raises(CareGaugeError, match=r"--id .* `child` or `id`"):
        auc(both)
