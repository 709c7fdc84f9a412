import json
import math
import socket

import pytest
from scipy.special import logit

from caregauge.api.model_schemas import ModelListSchema
from caregauge.api.schemas import ProblemSchema, ScoresSchema
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation, eventually

JSON = {"Content-Type": "application/json"}
MARKER = "zx81-private"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("scoring"))
    site.train(recipe(bands={"low": 0, "raised": 0.3, "high": 0.6}, cutoff=0.3), cohort())
    site.train(recipe(), cohort(seed=1))
    site.train(recipe(name="no-profile", profile=[]), cohort())
    site.releases.approve("care", 1)
    site.releases.promote("care", 1)
    site.caller, site.explainer = site.key("score", name="caller"), site.key("explain", name="explainer")
    return site


@pytest.fixture(scope="module")
def server(site):
    with site.serve(CAREGAUGE_MAX_CASES=100, CAREGAUGE_MAX_BODY_BYTES=2**21) as server:
        yield server


def problem(reply, status, code):
    assert (reply.status_code, reply.json()["code"]) == (status, code)
    assert reply.headers["content-type"] == "application/problem+json"
    assert ProblemSchema().validate(reply.json()) == {}
    assert reply.json()["request_id"] == reply.headers["x-request-id"]
    return reply.json()


def faults(reply):
    return {(fault["case"], fault["field"]) for fault in problem(reply, 422, "invalid_cases")["errors"]}


def probability(reply):
    return reply.json()["results"][0]["probability"]


def test_the_promoted_version_answers_and_not_the_newest(server):
    assert server.score("care", GIRL).json()["model"]["version"] == 1
    assert server.score("care", GIRL, version=2).json()["model"]["version"] == 2
    problem(server.score("no-profile", GIRL), 404, "no_promoted_version")
    problem(server.score("care", GIRL, version=3), 404, "model_not_found")
    problem(server.score("../care", GIRL), 404, "model_not_found")


def test_the_profile_alone_gives_its_base_rate(server):
    girls = cohort().filter(sex="girl")["needs_care"].mean()
    result = server.score("care", {"sex": "girl", "conflict": None}).json()["results"][0]
    assert (result["probability"], result["base_rate"], result["answered"]) == pytest.approx((girls, girls, 0))


def test_an_assumed_base_rate_shifts_the_log_odds(server):
    plain, shifted = (server.score("care", GIRL, **query).json()["results"][0] for query in ({}, {"base_rate": 0.05}))
    assert shifted["base_rate"] == 0.05
    assert logit(shifted["probability"]) - logit(plain["probability"]) == pytest.approx(
        logit(0.05) - logit(plain["base_rate"])
    )


def test_bands_and_the_cutoff_follow_the_served_probability(server):
    for base_rate, band in [(0.29, "low"), (0.31, "raised"), (0.61, "high")]:
        result = server.score("care", {"sex": "boy"}, base_rate=base_rate).json()["results"][0]
        assert (result["band"], result["above_cutoff"]) == (band, base_rate > 0.3)


def test_a_wrong_content_type_or_an_empty_body_never_gets_the_base_rate(server):
    url, body = "/score?model=no-profile&version=1", json.dumps({"cases": [{"answers": GIRL}]})
    problem(
        server.client.post(url, content=body, headers={"Content-Type": "text/plain"}), 415, "unsupported_media_type"
    )
    problem(server.client.post(url, content=body), 415, "unsupported_media_type")
    problem(server.client.post(url, content=b"", headers=JSON), 400, "malformed_body")


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b'{"cases": [{"answers": {"sex": "girl"}}', 400, "malformed_body"),
        (b'{"cases": [{"answers": {"sex": "g\xffrl"}}]}', 400, "malformed_body"),
        (b'{"cases": [{"answers": {"sex": "girl", "strain": NaN}}]}', 400, "malformed_body"),
        (b'{"cases": [{"answers": {"sex": ' + b"[" * 200_000 + b"]" * 200_000 + b"}}]}", 400, "malformed_body"),
        (b'{"cases": [{"answers": {"sex": "girl", "strain": 1e999}}]}', 422, "invalid_cases"),
        (b'{"cases": [{"answers": {"sex": "girl", "incidents": 1' + b"0" * 5000 + b"}}]}", 422, "invalid_cases"),
        (b'{"cases": [{"id": 7, "answers": {"sex": "girl"}}]}', 422, "invalid_cases"),
        (b'{"cases": [{"sex": "girl"}]}', 422, "invalid_cases"),
        (b'{"cases": []}', 422, "invalid_request"),
        (b'{"cases": [1]}', 422, "invalid_request"),
        (b'{"sex": "girl"}', 422, "invalid_request"),
        (b"[]", 422, "invalid_request"),
        (b'{"cases": [' + b'{"answers":{}},' * 100_000 + b"{}]}", 413, "too_many_cases"),
        (b" " * (2**21 + 1), 413, "body_too_large"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_bad_body_is_refused(server, body, status, code):
    problem(server.client.post("/score?model=care", content=body, headers=JSON), status, code)


def test_a_chunked_body_is_read_up_to_the_limit(server):
    body = json.dumps({"cases": [{"answers": GIRL}]}).encode()
    reply = server.client.post("/score?model=care", content=iter([b"\xef\xbb\xbf", body, b" " * 200_000]), headers=JSON)
    assert probability(reply) == probability(server.score("care", GIRL))
    problem(
        server.client.post("/score?model=care", content=iter([b" " * 2**20] * 3), headers=JSON), 413, "body_too_large"
    )


@pytest.mark.parametrize("query", ["verison=2", "version=1&version=2", "base_rate=1", "base_rate=nan", "partial=maybe"])
def test_a_wrong_query_argument_is_refused_by_name(server, query):
    reply = server.client.post(f"/score?model=care&{query}", json={"cases": [{"answers": GIRL}]})
    assert [fault["field"] for fault in problem(reply, 422, "invalid_query")["errors"]] == [query.split("=")[0]]


def test_answers_are_not_coerced_and_every_fault_is_listed(server):
    wrong = GIRL | {"incidents": 2.9, "conflict": 1, "strain": "3.1"}
    reply = server.score("care", GIRL, wrong, {"conflict": "Yes", "sleep": 480, "slep": 8, "incidents": True})
    assert faults(reply) == {(1, "incidents"), (1, "conflict"), (1, "strain")} | {
        (2, name) for name in ("sex", "conflict", "sleep", "slep", "incidents")
    }


def test_a_whole_number_may_be_written_with_a_point(server):
    assert probability(server.score("care", GIRL | {"incidents": 3.0})) == probability(server.score("care", GIRL))


def test_the_order_of_keys_does_not_matter(server):
    assert probability(server.score("care", dict(reversed(GIRL.items())))) == probability(server.score("care", GIRL))


def test_a_declared_level_that_training_lacked_is_scored_and_an_undeclared_one_refused(server):
    assert 0 < probability(server.score("care", GIRL | {"absence": "always"})) < 1
    assert faults(server.score("care", GIRL | {"absence": "daily"})) == {(0, "absence")}


def test_partial_scores_the_good_cases(site, server):
    reply = server.score("care", GIRL | {"incidents": -1}, GIRL, *[{}] * 30, partial="true")
    bad, good, *without_profile = reply.json()["results"]
    assert ScoresSchema().validate(reply.json()) == {}
    assert (bad["id"], bad["error"]["errors"][0]["field"], "probability" in bad) == ("case-0", "incidents", False)
    assert good["probability"] == probability(server.score("care", GIRL))
    assert {result["error"]["errors"][0]["field"] for result in without_profile} == {"sex"}
    record = next(record for record in site.audit_records() if record["request_id"] == reply.json()["request_id"])
    assert record["scoring"]["probabilities"][:3] == [None, good["probability"], None]


def test_many_bad_cases_are_worded_in_another_process_just_the_same(server):
    assert faults(server.score("care", *[GIRL | {"conflict": "?"}] * 50)) == {(case, "conflict") for case in range(50)}


def test_an_invalid_answer_is_repeated_nowhere(site, server):
    reply = server.score("care", GIRL | {"conflict": MARKER, "strain": MARKER, "incidents": [MARKER]})
    assert faults(reply) == {(0, "conflict"), (0, "strain"), (0, "incidents")}
    eventually(lambda: reply.json()["request_id"] in server.log())
    assert MARKER not in reply.text + server.log() + server.client.get("/metrics").text + str(site.audit_records())


def test_the_limit_counts_cases_and_is_stated(server):
    assert len(server.score("care", *[GIRL] * 100).json()["results"]) == 100
    assert "100" in problem(server.score("care", *[GIRL] * 101), 413, "too_many_cases")["detail"]


def test_a_key_is_needed_and_a_stranger_leaves_no_audit_record(site, server):
    before = len(site.audit_records())
    for path in ("/models", "/models/care", "/calibration?model=care", "/metrics"):
        problem(server.client.get(path, headers={"Authorization": "Bearer cg_wrong"}), 401, "key_required")
    problem(server.score("care", GIRL, key="cg_wrong"), 401, "key_required")
    assert len(site.audit_records()) == before
    for path in ("/health/live", "/health/ready", "/openapi.json", "/docs", "/docs/swagger-ui-bundle.js"):
        assert server.client.get(path, headers={"Authorization": ""}).status_code == 200


def test_a_new_key_works_at_once(site, server):
    assert server.score("care", GIRL, key=site.key("score")).status_code == 200


def test_a_stranger_is_refused_before_sending_a_large_body(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as connection:
        connection.sendall(b"POST /score?model=care HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_a_scope_is_needed_and_the_denial_is_audited(site, server):
    denied = problem(server.score("care", GIRL, key=site.explainer), 403, "scope_required")
    record = site.audit_records()[-1]
    assert (record["request_id"], record["event"], record["key"]) == (denied["request_id"], "denied", "explainer")


def test_only_a_research_key_reaches_or_sees_what_is_not_validated(site, server):
    assert server.score("care", GIRL, key=site.caller).json()["model"]["status"] == "validated"
    problem(server.score("care", GIRL, key=site.caller, version=2), 403, "research_scope_required")
    as_caller = {"Authorization": f"Bearer {site.caller}"}
    problem(server.client.get("/models/no-profile", headers=as_caller), 403, "research_scope_required")
    for headers, expected in [(as_caller, {"care": [1]}), ({}, {"care": [1, 2], "no-profile": [1]})]:
        listing = server.client.get("/models", headers=headers).json()
        assert ModelListSchema().validate(listing) == {}
        assert {one["name"]: [v["version"] for v in one["versions"]] for one in listing["models"]} == expected


def test_the_audit_record_is_on_disk_with_the_reply_and_holds_no_answer(site, server):
    def send(answers):
        headers = {"X-Actor": b'Officer "7"', "X-Reason": "intake\tcall é".encode()}
        body = {"cases": [{"id": "A\n17", "answers": answers}]}
        return server.client.post("/score?model=care", json=body, headers=headers).json(), site.audit_records()[-1]

    reply, record = send(GIRL)
    assert (record["request_id"], record["actor"], record["reason"]) == (
        reply["request_id"],
        'Officer "7"',
        "intake\tcall é",
    )
    scoring = record["scoring"]
    assert (scoring["model"], scoring["case_ids"]) == (reply["model"], ["A\n17"])
    assert math.isclose(scoring["probabilities"][0], reply["results"][0]["probability"], rel_tol=0)
    assert "often" not in json.dumps(record)
    assert send(dict(reversed(GIRL.items())))[1]["scoring"]["answers_digest"] == scoring["answers_digest"]
    assert send(GIRL | {"incidents": 4})[1]["scoring"]["answers_digest"] != scoring["answers_digest"]


def test_each_request_is_logged_as_json_under_its_id(server):
    request_id = server.score("care", GIRL).headers["x-request-id"]
    line = eventually(lambda: next((line for line in server.log().splitlines() if request_id in line), None))
    assert json.loads(line).items() >= {"operation": "score", "status": 200, "model": "care", "version": 1}.items()


def test_unknown_addresses_and_methods_get_problem_documents(server):
    problem(server.client.get("/scores"), 404, "not_found")
    problem(server.client.get("/docs/..%2f__init__.py"), 404, "not_found")
    reply = server.client.get("/score")
    problem(reply, 405, "method_not_allowed")
    assert reply.headers["allow"] == "POST"
