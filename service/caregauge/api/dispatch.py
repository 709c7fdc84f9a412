"""What happens to every call around its view: the key, the query, and turning errors into problems."""

import logging
from collections.abc import Mapping
from functools import lru_cache
from typing import Any
from urllib.parse import parse_qsl

from marshmallow import ValidationError

from caregauge.api.call import Call, Reply, RunAside
from caregauge.api.endpoint import ANY_KEY, Endpoint
from caregauge.api.problems import Problem
from caregauge.api.service import Service
from caregauge.audit import records
from caregauge.cases.batch import Fault, MalformedJson, TooManyCases
from caregauge.errors import CareGaugeError

LONGEST_HEADER = 500
LONGEST_QUERY = 2000

_log = logging.getLogger(__name__)
_CODES = {MalformedJson: "malformed_body", TooManyCases: "too_many_cases"}


def dispatch(service: Service, endpoint: Endpoint, call: Call, path_arguments: Mapping[str, Any]) -> Reply:
    try:
        if call.operation != endpoint.operation:  # A call that starts again was admitted, and counted, the first time.
            call.operation = endpoint.operation
            _admit(service, endpoint, call, path_arguments)
        try:
            return endpoint.view(service, call)
        except RunAside:
            # The other process must use the version that this worker has chosen.
            if "model" in call.query:
                call.query = {**call.query, "version": service.release(call).identity.version}
            raise
    except Problem as problem:
        return refuse(endpoint, call, problem)
    except CareGaugeError as error:
        code = next((code for kind, code in _CODES.items() if isinstance(error, kind)), "invalid_request")
        return refuse(endpoint, call, Problem(code, str(error)))
    except Exception:
        _log.exception("request_failed", extra={"request_id": call.request_id})
        return refuse(endpoint, call, Problem("internal_error", "The service's log has more, under the request id."))


def refuse(endpoint: Endpoint, call: Call, problem: Problem) -> Reply:
    call.error_code, call.record = problem.code, None
    if call.activity and call.activity.probabilities is not None:
        call.activity = None  # Nobody was given those scores.
    if call.key and problem.status < 500:
        model = call.query.get("model")
        denial = records.Denial(endpoint.operation, problem.status, problem.code, model and model[:LONGEST_HEADER])
        call.record = audit_record(call, "denied", denial=denial)
    return endpoint.render_problem(problem, call.request_id)


def audit_record(
    call: Call, event: str, scoring: records.Scoring | None = None, denial: records.Denial | None = None
) -> records.Record:
    assert call.key
    actor, reason = call.header(b"x-actor"), call.header(b"x-reason")
    actor, reason = actor and actor[:LONGEST_HEADER], reason and reason[:LONGEST_HEADER]
    return records.Record(event, records.now(), call.request_id, call.key.name, actor, reason, scoring, denial)


def _admit(service: Service, endpoint: Endpoint, call: Call, path_arguments: Mapping[str, Any]) -> None:
    if endpoint.scope:
        call.key = service.keys.identify(call.headers)
        if call.key is None:
            raise Problem("key_required", "Send `Authorization: Bearer KEY`, with a key that is not revoked.")
        service.rates.spend(call.key)
        if endpoint.scope != ANY_KEY and endpoint.scope not in call.key.scopes:
            raise Problem("scope_required", f"This endpoint needs a key with the `{endpoint.scope}` scope.")
        if max(len(call.header(b"x-actor") or ""), len(call.header(b"x-reason") or "")) > LONGEST_HEADER:
            raise Problem("invalid_header", f"X-Actor and X-Reason may each be {LONGEST_HEADER} characters long.")
    query = _load_query(endpoint, call.query_string)
    call.query = {**query, **path_arguments} if path_arguments else query
    if call.unread:
        raise call.unread


@lru_cache(maxsize=1024)
def _load_query(endpoint: Endpoint, query_string: bytes) -> Mapping[str, Any]:
    if len(query_string) > LONGEST_QUERY:
        raise Problem("invalid_query", f"The query may be {LONGEST_QUERY} characters long.")
    arguments: dict[str, str] = {}
    messages: dict[str, Any] = {}
    for name, value in parse_qsl(query_string.decode("latin-1"), keep_blank_values=True):
        if name in arguments:
            messages[name] = ["Given more than once."]
        arguments[name] = value
    try:
        query = endpoint.query().load(arguments)
    except ValidationError as error:
        messages |= error.normalized_messages()
    if messages:
        faults = [Fault(None, name, " ".join(map(str, texts))) for name, texts in messages.items()]
        raise Problem("invalid_query", f"Check the query's {', '.join(messages)}.", faults)
    return query
