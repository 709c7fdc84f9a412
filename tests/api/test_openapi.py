"""The documents are true, and clients that are generated from them work against a running server."""

import enum
import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from caregauge.api.openapi.document import as_yaml, operations
from caregauge.api.problems import PROBLEMS
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.training.importing.published import Published, from_published
from tests.real_data import skip_outside_ci

ROOT, BIN = Path(__file__).parents[2], Path(sys.executable).parent
GIRL = {"gender": "girl", "drugs_ever": "yes"}


def tree(feature, level, other):
    branches = [{"levels": level, "risk": 0.4, "cases": 10}, {"levels": other, "risk": 0.1, "cases": 10}]
    return {"split": feature, "branches": branches}


def awkward_model():
    """Its names collide as identifiers, and each of its profiles requires another answer."""
    features = {
        "sex": {"levels": ["girl", "boy", "other"]},
        "age": {"levels": ["<5", ">5", "5", "-5", "ü", 'a "b"\\']},
        "blood type": {"levels": ["A+", "A-"]},
        "bloodtype": {"levels": ["None", "class"]},
        "2nd": {"type": "number", "min": 0, "max": 9},
    }
    outcome = {"column": "y", "positive": "1"}
    recipe = {"name": "awkward", "kind": "chaid", "purpose": "A test", "population": "Nobody", "outcome": outcome}
    ages = features["age"]["levels"]
    parameters = {"girl": tree("age", ages[:1], ages[1:]), "boy": tree("blood type", ["A+"], ["A-"])}
    recipe = convert(recipe | {"profile": "sex", "features": features}, Recipe, "recipe")
    return from_published(recipe, Published(parameters))


@pytest.fixture(scope="module")
def server(demonstrations):
    demonstrations.store.add(awkward_model())
    with demonstrations.serve() as server:
        yield server


@pytest.fixture(scope="module")
def expected(server):
    return {
        "probability": server.score("ficsa-demo", GIRL).json()["results"][0]["probability"],
        "reason": "drugs_ever",
        "auc": server.client.get("/calibration?model=ficsa-demo").json()["auc"]["value"],
        "refusal": "invalid_cases",
    }


def document_of(server, model=None, **query):
    path = f"/models/{model}/openapi.json" if model else "/openapi.json"
    return server.client.get(path, params=query).raise_for_status().json()


def fits(document, schema, value):
    return jsonschema_rs.is_valid({**schema, "components": document["components"]}, value)


def test_the_file_is_current_and_is_what_the_service_gives(server):
    stored = (ROOT / "openapi.yaml").read_text()
    assert stored == as_yaml(), "Run `make openapi`."
    assert yaml.safe_load(stored) == document_of(server)


def test_every_error_is_documented(server):
    documented = {code for name in document_of(server)["components"]["responses"] for code in name.split(".")}
    # A wrong method belongs to no operation.
    assert documented - {"protocol"} == PROBLEMS.keys() - {"method_not_allowed"}


@pytest.mark.parametrize("model", [None, "ficsa-demo", "yacnat-no-demo", "dti-demo", "bssc-demo", "awkward"])
def test_every_example_works_and_has_its_documented_shape(server, model):
    document = document_of(server, model)
    posts = {path: methods["post"] for path, methods in document["paths"].items() if "post" in methods}
    assert len(posts) == (3 if model else 5)
    for path, operation in posts.items():
        given = {"path": {}, "query": {}}
        for parameter in operation["parameters"]:
            if parameter.get("required"):
                given[parameter["in"]][parameter["name"]] = parameter["example"]
        body = operation["requestBody"]["content"]["application/json"]
        assert fits(document, body["schema"], body["example"])
        reply = server.client.post(path.format(**given["path"]), params=given["query"], json=body["example"])
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        assert fits(document, schema, reply.raise_for_status().json())
    responses = [*document["components"]["responses"].values(), *(one["responses"]["200"] for one in posts.values())]
    shown = [content for response in responses for content in response["content"].values() if "example" in content]
    assert len(shown) > 5
    assert all(fits(document, content["schema"], content["example"]) for content in shown)


@pytest.mark.parametrize(
    ("answers", "valid"),
    [
        ({"sex": "girl", "age": "<5"}, True),
        ({"sex": "boy", "blood type": "A-", "age": None, "2nd": 9}, True),
        ({"sex": "boy", "age": "<5"}, False),
        ({"sex": "girl", "age": None}, False),
        ({"sex": "other", "age": "<5", "blood type": "A-"}, False),
        ({"sex": "girl", "age": "<5", "2nd": 9.5}, False),
        ({"sex": "girl", "age": "6"}, False),
    ],
)
def test_a_models_document_accepts_what_the_service_does(server, answers, valid):
    assert fits(document_of(server, "awkward"), {"$ref": "#/components/schemas/Answers"}, answers) == valid
    assert server.score("awkward", answers, version=1).status_code == (200 if valid else 422)


def test_a_whole_number_is_what_json_schema_calls_one(server):
    answers = {"any_domestic_dispute": "No", "any_domestic_violence": "No"}
    for count, status in ((3.0, 200), (2**53 - 1, 200), (2**53 + 1, 422)):
        assert server.score("yocnat-demo", answers | {"co_occupant_suspect": count}).status_code == status
    for count, status in ((2.0, 200), (2.5, 422), ("2", 422)):
        body = {"outcomes": [0, 1], "risks": [0.2, 0.7], "risk_groups": count}
        assert server.client.post("/calibration", json=body).status_code == status


def test_a_models_document_pins_its_version_if_asked_or_if_none_is_promoted(server, demonstrations):
    def pinned(*arguments, **query):
        parameters = operations(document_of(server, *arguments, **query))["score"]["parameters"]
        return next(one["schema"].get("const") for one in parameters if one["name"] == "version")

    assert [pinned("ficsa-demo"), pinned("ficsa-demo", version=1), pinned("awkward")] == [None, 1, 1]
    headers = {"Authorization": f"Bearer {demonstrations.key('score')}"}
    assert server.client.get("/models/ficsa-demo/openapi.json", headers=headers).status_code == 403


@pytest.fixture
def python_client(server, tmp_path, monkeypatch):
    """Generates a package, and gives a client, its `models`, and a way to call an operation."""

    def generate(model):
        package = f"client_{model}".replace("-", "_")
        (tmp_path / "document.json").write_text(json.dumps(document_of(server, model)))
        (tmp_path / "config.yaml").write_text("post_hooks: []")
        command = [BIN / "openapi-python-client", "generate", "--path", "document.json", "--config", "config.yaml"]
        # It warns that it leaves out the service's table bodies.
        command += ["--meta", "none", "--output-path", package, *(["--fail-on-warning"] if model else [])]
        subprocess.run(command, cwd=tmp_path, check=True)
        monkeypatch.syspath_prepend(tmp_path)
        client = importlib.import_module(package).AuthenticatedClient(
            server.url, server.key, httpx_args={"trust_env": False}
        )

        def call(operation, **arguments):
            return importlib.import_module(f"{package}.api.{operation}").sync(client=client, **arguments)

        return importlib.import_module(f"{package}.models"), call

    return generate


def told(call, body, wrong_body, **query):
    return {
        "probability": call("scoring.score", body=body, **query).results[0].probability,
        "reason": call("scoring.explain", body=body, **query).results[0].contributions[0].feature,
        "auc": call("calibration.get_calibration", **query).auc.value,
        "refusal": call("scoring.score", body=wrong_body, **query).code,
    }


def test_a_python_client_of_the_service(python_client, expected):
    models, call = python_client(None)
    bodies = [models.Cases.from_dict({"cases": [{"answers": answers}]}) for answers in (GIRL, {"gender": "none"})]
    assert told(call, *bodies, model="ficsa-demo") == expected
    pairs = models.CalibrationRequest(outcomes=[0, 1, 0, 1], risks=[0.1, 0.3, 0.4, 0.8])
    assert call("calibration.post_calibration", body=pairs).auc.value == 0.75
    for listed in call("models.list_models").models:
        assert call("models.describe_model", model=listed.name).features
        if listed.evaluated:
            assert call("calibration.get_calibration", model=listed.name).auc.value > 0.5


def test_a_python_client_of_a_model_has_one_enum_for_each_question(server, python_client, expected):
    models, call = python_client("ficsa-demo")
    answers = models.Answers(gender=models.GenderLevel.GIRL, drugs_ever=models.DrugsEverLevel.YES)
    assert told(call, models.Cases([models.Case(answers)]), models.Cases([])) == expected | {
        "refusal": "invalid_request"
    }
    with pytest.raises(ValueError, match="maybe"):
        models.DrugsEverLevel("maybe")
    enums = [one for one in vars(models).values() if isinstance(one, enum.EnumType)]
    assert [one.__name__ for one in enums if "Drugs" in one.__name__] == ["DrugsEverLevel"]
    questions = [one for one in server.client.get("/models/ficsa-demo").json()["features"] if one["levels"]]
    assert sum("Level" in one.__name__ or "Answers" in one.__name__ for one in enums) == len(questions)


def test_a_python_client_keeps_awkward_names_apart(python_client):
    models, call = python_client("awkward")
    assert len(models.AgeLevel) == 6
    for age in models.AgeLevel:
        answers = models.Answers.from_dict({"sex": "girl", "age": age.value, "blood type": "A+", "bloodtype": "None"})
        [result] = call("scoring.score", body=models.Cases([models.Case(answers)])).results
        assert result.probability == (0.4 if age == "<5" else 0.1)


def test_a_typescript_client_compiles_refuses_wrong_answers_and_works(server, expected, tmp_path):
    if not shutil.which("npm"):
        skip_outside_ci("npm is not installed")
    shutil.copytree(Path(__file__).parent / "typescript_client", tmp_path, dirs_exist_ok=True)

    def run(*command):
        environment = os.environ | {"NO_UPDATE_NOTIFIER": "1", "REDOCLY_TELEMETRY": "off"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    (tmp_path / "model.json").write_text(json.dumps(document_of(server, "ficsa-demo")))
    run("node_modules/.bin/openapi-typescript", "model.json", "--output", "model.ts")
    run("node_modules/.bin/openapi-typescript", ROOT / "openapi.yaml", "--output", "service.ts")
    run("node_modules/.bin/tsc")
    assert list(map(json.loads, run("node", "client.js", server.url, server.key).splitlines())) == [expected] * 2
