"""The document's examples. Tests send each request to the demonstration models, and hold each reply to its schema."""

from typing import Any

from caregauge.api.call import JSON
from caregauge.cases.batch import Fault
from caregauge.scoring.notices import NOTICES

MODEL = "ficsa-demo"
REQUEST_ID = "5d0c3e1a9b7f4c2e8a6d1f0b3c5e7a91"

_CASES = {"cases": [{"id": "A-17", "answers": {"gender": "girl", "drugs_ever": "yes"}}]}
_TENSORS = {
    "inputs": [
        {"name": "gender", "datatype": "BYTES", "shape": [2], "data": ["girl", "girl"]},
        {"name": "drugs_ever", "datatype": "BYTES", "shape": [2], "data": ["yes", None]},
    ]
}
_BODIES = {
    "score": _CASES,
    "explain": _CASES,
    "postCalibration": {"outcomes": [0, 0, 1, 0, 1, 1], "risks": [0.1, 0.2, 0.3, 0.4, 0.6, 0.8], "cutoffs": [0.25]},
    "v2ModelInfer": _TENSORS,
    "v2VersionInfer": _TENSORS,
}

_FROM_MODEL = {
    "request_id": REQUEST_ID,
    "model": {"name": MODEL, "version": 1, "status": "demonstration", "digest": f"sha256:{REQUEST_ID * 2}"},
    "notice": NOTICES["demonstration"],
}
_RESULT = {"id": "A-17", "probability": 0.24, "base_rate": 0.03, "band": None, "answered": 1}
_REASONS = {
    "scale": "log_odds",
    "baseline": -3.476,
    "contributions": [{"feature": "drugs_ever", "answer": "yes", "contribution": 2.323}],
}
_REPLIES = {
    "score": {**_FROM_MODEL, "results": [_RESULT]},
    "explain": {**_FROM_MODEL, "results": [_RESULT | _REASONS]},
}

_WRONG_ANSWER = Fault(0, "drugs_ever", "Not one of this feature's levels.")
PROBLEMS: dict[str, tuple[str, list[Fault]]] = {
    "invalid_cases": ("Nothing was scored, because 1 of the cases had faults.", [_WRONG_ANSWER]),
    "invalid_query": ("Check the query's verison.", [Fault(None, "verison", "Unknown field.")]),
    "key_required": ("Send `Authorization: Bearer KEY`, with a key that is not revoked.", []),
    "model_not_found": ("There is no model of that name. `GET /models` lists them.", []),
    "model_suspended": (f"{MODEL} version 1 is suspended, and gives no scores.", []),
    "rate_limited": ("This key may send 5 requests a second.", []),
    "too_many_cases": ("A request may hold at most 10,000 cases. Send the rest in another.", []),
}
"""The detail and faults of a few codes. A response shows the first of these that it can have."""


def add_to(operation: dict[str, Any]) -> None:
    name = operation["operationId"]
    for parameter in operation["parameters"]:
        if parameter.get("required"):
            parameter["example"] = {"model": MODEL, "version": 1}[parameter["name"]]
    if name in _BODIES:
        operation["requestBody"]["content"][JSON]["example"] = _BODIES[name]
    if name in _REPLIES:
        operation["responses"]["200"]["content"][JSON]["example"] = _REPLIES[name]
