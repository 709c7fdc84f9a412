import json

import numpy as np
import pytest
import tritonclient.http as triton
from hypothesis import given
from hypothesis import strategies as st
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from caregauge.api.inference.schemas import InferReplySchema, ProtocolErrorSchema
from caregauge.cases.features import Feature
from caregauge.cases.json_body import CaseDecoder
from caregauge.cases.tensor_request import read_request
from caregauge.cases.tensors import TensorDecoder
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation

CASES = [GIRL, {"sex": "boy", "conflict": "no", "incidents": 0, "strain": -1.25}, {"sex": "girl", "absence": "never"}]
DATATYPES = {"sex": "BYTES", "conflict": "BYTES", "absence": "BYTES", "incidents": "FP64", "strain": "FP64"}
DATATYPES["sleep"] = "FP64"
PROMOTED, PINNED = "/v2/models/care/infer", "/v2/models/care/versions/1/infer"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("inference"))
    site.train(recipe(bands={"low": 0, "élevé": 0.3}, cutoff=0.3), cohort())
    site.train(recipe(), cohort(seed=1))
    site.releases.approve("care", 1)
    site.releases.promote("care", 1)
    site.caller, site.explainer = site.key("score"), site.key("explain")
    return site


@pytest.fixture(scope="module")
def server(site):
    with site.serve(CAREGAUGE_MAX_CASES=100) as server:
        yield server


@pytest.fixture(scope="module")
def expected(server):
    return server.score("care", *CASES).json()["results"]


def tensor(name, data, datatype=None, shape=None):
    return {"name": name, "datatype": datatype or DATATYPES[name], "shape": shape or [len(data)], "data": data}


def named(cases=CASES):
    return [tensor(name, [case.get(name) for case in cases]) for name in DATATYPES]


def matrix_rows(server):
    features = server.client.get("/models/care?version=1").json()["features"]

    def code(feature, answer):
        return feature["levels"].index(answer) if answer and feature["levels"] else answer

    return [[code(feature, case.get(feature["name"])) for feature in features] for case in CASES]


def outputs(reply):
    assert reply.status_code == 200, reply.text
    assert InferReplySchema().validate(reply.json()) == {}
    return {output["name"]: output["data"] for output in reply.json()["outputs"]}


def error(reply, status=422):
    assert reply.status_code == status, reply.text
    assert ProtocolErrorSchema().validate(reply.json()) == {}
    return reply.json()["error"]


def test_named_tensors_get_the_results_and_the_audit_record_of_score(site, server, expected):
    ids = tensor("id", [result["id"] for result in expected], "BYTES")
    reply = server.client.post(PROMOTED, json={"id": "r7", "inputs": [ids, *reversed(named())]})
    assert list(outputs(reply)) == ["probability", "base_rate", "band", "answered", "above_cutoff"]
    for name, data in outputs(reply).items():
        assert data == [result[name] for result in expected]
    assert (reply.json()["id"], reply.json()["model_version"]) == ("r7", "1")
    records = {record["request_id"]: record for record in site.audit_records()}
    plain = server.score("care", *CASES).json()["request_id"]
    same = next(record for record in site.audit_records() if record["request_id"] == plain)
    assert records[reply.json()["parameters"]["request_id"]]["scoring"] == same["scoring"]


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("count", [1, 3])
def test_a_matrix_scores_the_same_but_only_with_a_pinned_version(server, expected, nested, count):
    rows = matrix_rows(server)[:count]
    data = rows if nested else [number for row in rows for number in row]
    body = {"inputs": [tensor("answers", data, "FP64", [count, 6])], "outputs": [{"name": "probability"}]}
    probabilities = [result["probability"] for result in expected[:count]]
    assert outputs(server.client.post(PINNED, json=body)) == {"probability": pytest.approx(probabilities, abs=1e-15)}
    assert "versions/VERSION" in error(server.client.post(PROMOTED, json=body))
    error(server.client.post("/v2/models/care/versions/0/infer", json=body), 404)


@pytest.mark.parametrize("binary", [True, False])
def test_the_triton_client_scores_a_batch(server, expected, binary):
    headers, cases = {"Authorization": f"Bearer {server.key}"}, CASES if binary else CASES[:1]

    def as_input(name, array):
        wrapped = triton.InferInput(name, list(array.shape), np_to_triton_dtype(array.dtype))
        return wrapped.set_data_from_numpy(array, binary_data=binary)

    def column(name):
        if DATATYPES[name] == "BYTES":
            return np.array([[case.get(name, "")] for case in cases], dtype=object)
        return np.array([case.get(name) for case in cases], dtype=float)

    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("care", headers=headers)
        assert not client.is_model_ready("absent", headers=headers)
        assert client.get_server_metadata(headers)["extensions"] == ["binary_tensor_data"]
        described = client.get_model_metadata("care", headers=headers)
        inputs = [as_input(one["name"], column(one["name"])) for one in described["inputs"]]
        matrix = [as_input("answers", np.array(matrix_rows(server)[: len(cases)], dtype=float))]
        wanted = None if binary else [triton.InferRequestedOutput(one["name"], False) for one in described["outputs"]]
        for given_inputs, version in [(inputs, ""), (matrix, "1")]:
            reply = client.infer("care", given_inputs, version, wanted, headers=headers)
            for name in ("probability", "answered", "above_cutoff"):
                assert reply.as_numpy(name).tolist() == pytest.approx([one[name] for one in expected[: len(cases)]])
            assert reply.as_numpy("band")[0] == ("élevé".encode() if binary else "élevé")
        with pytest.raises(InferenceServerException, match="`sex`: This answer is required"):
            client.infer("care", inputs[1:], headers=headers)


def test_keys_scopes_and_research_versions_are_those_of_score(site, server):
    def post(path, key):
        return server.client.post(path, json={"inputs": named()}, headers={"Authorization": f"Bearer {key}"})

    error(post(PROMOTED, "wrong"), 401)
    error(post(PROMOTED, site.explainer), 403)
    error(post("/v2/models/care/versions/2/infer", site.caller), 403)
    assert post(PROMOTED, site.caller).status_code == 200
    described = server.client.get("/v2/models/care", headers={"Authorization": f"Bearer {site.caller}"}).json()
    assert described["versions"] == ["1"]
    assert server.client.get("/v2/").json() == server.client.get("/v2").json()


def test_bad_answers_are_the_faults_of_score_and_are_not_repeated(server):
    cases = [GIRL, GIRL | {"conflict": "zx81-private", "incidents": 2.9}, {"strain": 1e9}]
    reply = server.client.post(PROMOTED, json={"inputs": named(cases)})
    assert "zx81" not in error(reply)
    ours, theirs = (sorted(map(str, one.json()["errors"])) for one in (reply, server.score("care", *cases)))
    assert ours == theirs and len(ours) == 4


SEX = tensor("sex", ["girl"])


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": [SEX, SEX]}, "one name"),
        ({"inputs": [SEX, tensor("sleep", [7, 8])]}, "number of cases"),
        ({"inputs": [SEX, tensor("sleep", [7, 8], shape=[1])]}, "shape"),
        ({"inputs": [SEX, tensor("sleep", ["7"])]}, "numbers or null"),
        ({"inputs": [SEX, tensor("sleep", [True])]}, "numbers or null"),
        ({"inputs": [SEX, tensor("slep", [7], "FP64")]}, "`slep`"),
        ({"inputs": [tensor("sex", [1], "INT64")]}, "BYTES"),
        ({"inputs": [SEX], "outputs": [{"name": "predict"}]}, "probability, base_rate"),
        ({"inputs": [SEX], "parameters": {"base_rate": 0.1}}, "base_rate"),
        ({"inputs": [SEX], "model_name": "other"}, "model_name"),
        ({"inputs": [SEX | {"parameters": {"binary_data_size": 4}}]}, "add up"),
        ({"inputs": [tensor("answers", [0] * 5, "INT64", [1, 5])]}, "[cases, 6]"),
        ({"inputs": [tensor("answers", [[0] * 5, [0] * 7], "INT64", [2, 6])]}, "shape"),
        ({"inputs": [tensor("answers", [0, 2, 0, 0, 0, 8], "INT64", [1, 6])]}, "`conflict`: Must be the code"),
        ({"inputs": [tensor("answers", [0, -1, 0, 0, 0, 8], "INT64", [1, 6])]}, "`conflict`: Must be the code"),
        ({"inputs": [tensor("answers", [0, 0.5, 0, 0, 0, 8], "INT64", [1, 6])]}, "`conflict`: Must be the code"),
        ({"inputs": []}, "inputs"),
        ([], "object"),
    ],
)
def test_a_misshapen_request_is_told_why(server, body, words):
    assert words in error(server.client.post(PINNED, json=body))


def test_limits_and_unreadable_bodies(server):
    assert "100" in error(server.client.post(PINNED, json={"inputs": named([GIRL] * 101)}), 413)
    for content in (b"", b"{", b"\xff", b"[" * 5000 + b"]" * 5000):
        error(server.client.post(PINNED, content=content), 400)
    error(server.client.post(PINNED, content=b"{}", headers={"Inference-Header-Content-Length": "3"}), 400)
    error(server.client.post(PINNED, content=b"{}", headers={"Content-Type": "text/plain"}), 415)


FEATURES = (
    Feature("answers", "category", ("a", "b")),
    Feature("id", "category", ("Main St",), open=True),
    Feature("when", "datetime", parts=("hour",), date_order="day_first"),
    Feature("count", "count", max=9),
    Feature("number", "number", min=-2.5),
)
TEXTS = st.none() | st.sampled_from(["a", "b", "A", " main st", "2020-02-03", "03/02/2020 10:00", " "])
NUMBERS = st.none() | st.integers(-3, 11) | st.floats(allow_nan=False, allow_infinity=False)


@given(st.lists(st.tuples(TEXTS, TEXTS, TEXTS, NUMBERS, NUMBERS), min_size=1, max_size=4))
def test_tensors_and_json_agree_on_every_answer(rows):
    names = [feature.name for feature in FEATURES]
    cases = {"cases": [{"answers": dict(zip(names, row, strict=True))} for row in rows]}
    columns = zip(names, zip(*rows, strict=True), ["BYTES"] * 3 + ["FP64"] * 2, strict=True)
    request = read_request(json.dumps({"inputs": [tensor(*column) for column in columns]}).encode(), None, 6, 10)
    ours = TensorDecoder(FEATURES).decode(request.inputs, 10)
    theirs = CaseDecoder(FEATURES).decode(json.dumps(cases).encode(), 10)
    np.testing.assert_array_equal(ours.values, theirs.values)
    assert sorted(ours.faults) == sorted(theirs.faults)
