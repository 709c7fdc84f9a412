"""A case that leaves out every answer is a few bytes long, however many the model takes."""

import pytest
import yaml

from tests.installation import Installation

NAMES = [f"measure_{number}" for number in range(2_000)]
MOST_CASES = 32 * 2**20 // (2 * len(NAMES))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("wide"))
    parameters = {"weights": dict.fromkeys(NAMES, 0.01), "intercept": 0, "log_odds": {"slope": 1}, "base_rate": 0.5}
    spec = {
        "name": "wide",
        "kind": "linear_svm",
        "purpose": "A test",
        "population": "Nobody",
        "outcome": {"column": "outcome", "positive": "1"},
        "features": {name: {"type": "number"} for name in NAMES},
        "parameters": parameters,
    }
    (site.folder / "wide.yaml").write_text(yaml.safe_dump(spec))
    site.run("import", "wide.yaml")
    site.releases.promote("wide", 1)
    with site.serve() as server:
        yield server


def test_one_case_is_told_of_every_answer_that_it_lacks(server):
    assert {fault["field"] for fault in server.score("wide", {}).json()["errors"]} == set(NAMES)


def test_many_empty_cases_get_a_few_faults_each_and_the_good_one_its_score(server):
    good, *empty = server.score("wide", dict.fromkeys(NAMES, 0), *[{}] * 1_000, partial=True).json()["results"]
    assert good["probability"] == 0.5
    assert {len(result["error"]["errors"]) for result in empty} == {21}
    assert empty[-1]["error"]["errors"][-1]["message"] == "More required answers are missing or not valid."


def test_the_cases_in_a_request_are_bounded_by_their_answers_and_the_limit_is_stated(server):
    described = server.client.get("/models/wide").json()
    assert (described["max_cases"], described["max_explained_cases"]) == (MOST_CASES, MOST_CASES // 16)
    count = MOST_CASES + 1
    tensor = {"name": NAMES[0], "datatype": "FP64", "shape": [count], "data": [0] * count}
    labelled = [{"answers": {}, "outcome": 1}] * count
    replies = [
        server.score("wide", *[{}] * count),
        server.score("wide", *[{}] * (MOST_CASES // 16 + 1), path="/explain"),
        server.client.post("/v2/models/wide/infer", json={"inputs": [tensor]}),
        server.client.post("/calibration", params={"model": "wide"}, json={"cases": labelled}),
    ]
    assert [reply.json()["code"] for reply in replies] == ["too_many_cases"] * 4
