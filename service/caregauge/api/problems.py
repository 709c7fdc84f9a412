"""Every way in which a request is refused, as RFC 9457 problem documents."""

from collections.abc import Sequence
from typing import Any

from caregauge.cases.batch import Fault

MOST_FAULTS_LISTED = 10_000

PROBLEMS = {
    "malformed_body": (400, "The body cannot be read"),
    "invalid_header": (400, "A header is not valid"),
    "key_required": (401, "A valid key is required"),
    "scope_required": (403, "The key lacks this endpoint's scope"),
    "research_scope_required": (403, "The version is not validated, and the key lacks the research scope"),
    "not_found": (404, "There is nothing at this address"),
    "model_not_found": (404, "There is no such model or version"),
    "no_promoted_version": (404, "No version of the model is promoted"),
    "no_report": (404, "The version has no such validation report"),
    "method_not_allowed": (405, "This address does not take that method"),
    "model_suspended": (409, "The model is suspended"),
    "body_too_large": (413, "The body is too large"),
    "too_many_cases": (413, "The request holds too many cases"),
    "unsupported_media_type": (415, "The body has another content type"),
    "invalid_query": (422, "The query is not valid"),
    "invalid_request": (422, "The request is not valid"),
    "invalid_cases": (422, "Some cases are not valid"),
    "rate_limited": (429, "The key is over its rate"),
    "busy": (429, "Too much slow work is waiting"),
    "internal_error": (500, "The service failed"),
    "audit_unavailable": (503, "The audit record cannot be written"),
    "model_unavailable": (503, "The version cannot be loaded"),
    "not_ready": (503, "The service is not ready"),
}
"""Each stable code, with its status and title."""


class Problem(Exception):
    def __init__(
        self, code: str, detail: str, faults: Sequence[Fault] = (), retry_after_seconds: int | None = None
    ) -> None:
        self.code, self.detail, self.faults = code, detail, faults
        self.status, self.title = PROBLEMS[code]
        self.headers = [("www-authenticate", "Bearer")] if self.status == 401 else []
        if retry_after_seconds is not None:
            self.headers.append(("retry-after", str(retry_after_seconds)))

    def document(self, request_id: str) -> dict[str, Any]:
        return {
            "type": f"urn:caregauge:problem:{self.code}",
            "title": self.title,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
            "request_id": request_id,
            "errors": [fault._asdict() for fault in self.faults[:MOST_FAULTS_LISTED]],
        }


def invalid_cases(faults: Sequence[Fault]) -> Problem:
    listed = f" The first {MOST_FAULTS_LISTED:,} faults are listed." if len(faults) > MOST_FAULTS_LISTED else ""
    count = len({fault.case for fault in faults})
    return Problem("invalid_cases", f"Nothing was scored, because {count:,} of the cases had faults.{listed}", faults)
