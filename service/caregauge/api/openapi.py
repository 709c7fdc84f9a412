"""The OpenAPI document, generated from the endpoints and their schemas. Run this module to print it as YAML."""

import inspect
import re
from importlib import metadata
from typing import Any

import yaml
from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin

from caregauge.api.call import PROBLEM_JSON
from caregauge.api.endpoint import Content, Endpoint
from caregauge.api.problems import PROBLEMS
from caregauge.api.routes import ENDPOINTS
from caregauge.api.schemas import ProblemSchema

_PATH_ARGUMENT = re.compile(r"<(?:(\w+)[^:>]*:)?(\w+)>")
_KEY_PROBLEMS = ("key_required", "scope_required", "rate_limited", "invalid_header", "audit_unavailable")


def document() -> dict[str, Any]:
    spec = APISpec("CareGauge", metadata.version("caregauge"), "3.1.0", plugins=[MarshmallowPlugin()])
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for endpoint in ENDPOINTS:
        path = _PATH_ARGUMENT.sub(r"{\2}", endpoint.path)
        spec.path(path, operations={endpoint.method.lower(): _operation(endpoint)})
    return spec.to_dict()


def _operation(endpoint: Endpoint) -> dict[str, Any]:
    in_path = [
        {"in": "path", "name": name, "required": True, "schema": {"type": "integer" if kind == "int" else "string"}}
        for kind, name in _PATH_ARGUMENT.findall(endpoint.path)
    ]
    operation: dict[str, Any] = {
        "operationId": endpoint.operation,
        "summary": endpoint.summary,
        "description": inspect.getdoc(endpoint.view),
        "security": [{"key": []}] if endpoint.scope else [],
        "parameters": [*in_path, {"in": "query", "schema": endpoint.query}],
        "responses": {"200": {"description": "OK", "content": _content(endpoint.replies)}, **_problems(endpoint)},
    }
    if endpoint.body:
        operation["requestBody"] = {"required": True, "content": _content(endpoint.body)}
    return operation


def _problems(endpoint: Endpoint) -> dict[str, Any]:
    codes = {"invalid_query", "internal_error", *endpoint.problems, *(_KEY_PROBLEMS if endpoint.scope else ())}
    lines: dict[int, list[str]] = {}
    for code, (status, title) in PROBLEMS.items():
        if code in codes:
            lines.setdefault(status, []).append(f"`{code}`: {title}.")
    return {
        str(status): {"description": " ".join(texts), "content": _content({PROBLEM_JSON: ProblemSchema})}
        for status, texts in lines.items()
    }


def _content(content: Content) -> dict[str, Any]:
    return {media_type: {"schema": schema} for media_type, schema in content.items()}


def as_yaml() -> str:
    return yaml.safe_dump(document(), sort_keys=False, width=120)


if __name__ == "__main__":
    print(as_yaml(), end="")
