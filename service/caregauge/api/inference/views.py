"""The REST form of the Open Inference Protocol, which KServe, MLServer and Triton clients speak."""

from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

from caregauge.api import health
from caregauge.api.call import JSON, Call, Reply, encode_json, json_reply
from caregauge.api.catalog import Release
from caregauge.api.endpoint import ANY_KEY, MODEL_PROBLEMS, SCORING_PROBLEMS, Endpoint
from caregauge.api.inference import schemas
from caregauge.api.inference.outputs import described_outputs, output_tensor, wanted_outputs
from caregauge.api.models import described_release
from caregauge.api.problems import Problem
from caregauge.api.scoring import QUICK_BODY_BYTES, score_cases
from caregauge.api.service import Service, may_see
from caregauge.cases.tensor_request import TEXT, TensorRequest, read_request
from caregauge.cases.tensors import takes_text
from caregauge.scoring.model import Model
from caregauge.scoring.notices import NOTICES

BINARY = "application/octet-stream"
JSON_LENGTH = "inference-header-content-length"
_FAULTS_IN_MESSAGE = 5


def infer(service: Service, call: Call) -> Reply:
    """Scores a batch, given one tensor for each feature. Keys, rules and the audit record are those of `/score`."""
    return _infer(service, call, pinned=False)


def infer_pinned(service: Service, call: Call) -> Reply:
    """Scores a batch, given one tensor for each feature, or one matrix, `answers`, with each level as its code."""
    return _infer(service, call, pinned=True)


def _infer(service: Service, call: Call, pinned: bool) -> Reply:
    release, model = service.model(call)
    limit = service.limits.cases_to_score(model)
    request, decoder = _request(call, model, limit), model.tensor_decoder
    if not pinned and any(tensor.name == decoder.matrix_name for tensor in request.inputs):
        reason = "A matrix has no names, and the next version may order its features or levels otherwise"
        raise Problem("invalid_request", f"{reason}. Post it to /v2/models/NAME/versions/VERSION/infer.")
    offered = described_outputs(model)
    wanted = wanted_outputs(request, list(offered))
    cases = decoder.decode(request.inputs, limit, call.run_aside)
    results = score_cases(service, call, release, model, cases).results
    outputs = [output_tensor(offered[output.name], results, request.wants_bytes(output)) for output in wanted]
    head = encode_json(
        {
            "model_name": release.identity.name,
            "model_version": str(release.identity.version),
            "id": call.request_id if request.id is None else request.id,
            "parameters": {"request_id": call.request_id, **_standing(release, model)},
            "outputs": [tensor for tensor, _ in outputs],
        }
    )
    tail = b"".join(content for _, content in outputs)
    return Reply(head + tail, BINARY, headers=[(JSON_LENGTH, str(len(head)))]) if tail else Reply(head)


def _request(call: Call, model: Model, limit: int) -> TensorRequest:
    if b"content-type" in call.headers:  # Triton's client sends none.
        call.media_type(JSON, BINARY)
    if call.header(b"content-encoding") not in (None, "identity"):
        raise Problem("unsupported_media_type", "Send the body without compression.")
    length = call.header(JSON_LENGTH.encode())
    if length is not None and not (length.isdecimal() and len(length) < 12 and int(length) <= len(call.body)):
        raise Problem("invalid_header", "Inference-Header-Content-Length must be the length of the body's JSON.")
    if len(call.body) > QUICK_BODY_BYTES:
        call.run_aside()
    request = read_request(call.body, None if length is None else int(length), len(model.features) + 1, limit)
    if request.model_name and request.model_name != model.recipe.name:
        raise Problem("invalid_request", "The body's `model_name` is not the name in the path.")
    return request


def describe_model(service: Service, call: Call) -> Reply:
    """Describes a model's tensors. `GET /models/NAME` gives each feature's levels, and whether it is required."""
    entry, release = described_release(service, call)
    model = service.loaded(call, release)
    datatypes = {
        feature.name: TEXT if takes_text(feature) else "INT64" if feature.type == "count" else "FP64"
        for feature in model.features
    }
    return json_reply(
        {
            "name": release.identity.name,
            "versions": [str(number) for number, one in entry.releases.items() if one and may_see(call.key, one)],
            "platform": f"caregauge_{model.recipe.kind}",
            "inputs": [{"name": name, "datatype": datatype, "shape": [-1]} for name, datatype in datatypes.items()],
            "outputs": list(described_outputs(model).values()),
            "properties": {"version": str(release.identity.version), **_standing(release, model)},
        }
    )


def model_ready(service: Service, call: Call) -> Reply:
    """Succeeds if the model would score for this key."""
    release, _ = service.model(call)
    if not service.audit_works():
        raise Problem("not_ready", "The audit log cannot be written.", retry_after_seconds=1)
    return json_reply({"name": release.identity.name, "ready": True})


def describe_server(service: Service, call: Call) -> Reply:
    """Names the server and the extensions that it has."""
    version = metadata.version("caregauge")
    return json_reply({"name": "caregauge", "version": version, "extensions": ["binary_tensor_data"]})


def live(service: Service, call: Call) -> Reply:
    """The same as `/health/live`."""
    return json_reply({"live": True})


def ready(service: Service, call: Call) -> Reply:
    """The same as `/health/ready`."""
    health.ready(service, call)
    return json_reply({"live": True, "ready": True})


def error_reply(problem: Problem, request_id: str) -> Reply:
    """Clients show only `error`, so it names the first few faults too."""
    faults = [
        " ".join(filter(None, [None if case is None else f"Case {case}:", field and f"`{field}`:", message]))
        for case, field, message in problem.faults[:_FAULTS_IN_MESSAGE]
    ]
    details = {name: value for name, value in problem.document(request_id).items() if name in _ERROR_FIELDS}
    document = {"error": " ".join([problem.detail, *faults]), **details}
    return Reply(encode_json(document), JSON, problem.status, problem.headers)


def _standing(release: Release, model: Model) -> dict[str, str]:
    status, classes = release.identity.status, encode_json(model.classes).decode()
    return {"status": status, "digest": release.identity.digest, "notice": NOTICES[status], "classes": classes}


_ERROR_FIELDS = frozenset(schemas.ProtocolErrorSchema().fields)
_endpoint = partial(Endpoint, render_problem=error_reply, problem_content={JSON: schemas.ProtocolErrorSchema})


def _get(operation: str, path: str, view: Any, summary: str, reply: Any, scope: str | None, *problems: str) -> Endpoint:
    return _endpoint(operation, "GET", path, view, summary, scope, {JSON: reply}, problems=problems)


def _model_endpoints(name: str, path: str, infer_view: Callable[[Service, Call], Reply]) -> list[Endpoint]:
    noun, not_ready = name.lower(), (*MODEL_PROBLEMS, "model_suspended", "not_ready")
    description, readiness = schemas.ProtocolModelSchema, schemas.ProtocolReadinessSchema
    return [
        _get(f"v2{name}Metadata", path, describe_model, f"A {noun}'s tensors", description, ANY_KEY, *MODEL_PROBLEMS),
        _get(f"v2{name}Ready", f"{path}/ready", model_ready, f"A {noun}'s readiness", readiness, ANY_KEY, *not_ready),
        _endpoint(
            f"v2{name}Infer",
            "POST",
            f"{path}/infer",
            infer_view,
            f"Score tensors with a {noun}",
            scope="score",
            query=schemas.InferQuery,
            body={JSON: schemas.InferRequestSchema},
            replies={JSON: schemas.InferReplySchema, BINARY: {"type": "string", "format": "binary"}},
            problems=SCORING_PROBLEMS,
            direct=True,
        ),
    ]


ENDPOINTS = [
    _get("v2Server", "/v2", describe_server, "The server's extensions", schemas.ProtocolServerSchema, ANY_KEY),
    _get("v2Live", "/v2/health/live", live, "Liveness", schemas.ProtocolHealthSchema, None),
    _get("v2Ready", "/v2/health/ready", ready, "Readiness", schemas.ProtocolHealthSchema, None, "not_ready"),
    *_model_endpoints("Model", "/v2/models/<model>", infer),
    *_model_endpoints("Version", "/v2/models/<model>/versions/<int(min=1):version>", infer_pinned),
]
