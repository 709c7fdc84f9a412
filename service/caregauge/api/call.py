"""One request and its reply, as plain values that can cross to another process."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np

from caregauge.api.problems import Problem
from caregauge.audit.records import ModelIdentity, Record
from caregauge.cases.batch import Fault
from caregauge.store.keys import Key

JSON = "application/json"
PROBLEM_JSON = "application/problem+json"

encode_json = msgspec.json.Encoder().encode


class Reply(NamedTuple):
    body: bytes
    content_type: str = JSON
    status: int = 200
    headers: Sequence[tuple[str, str]] = ()


class Activity(NamedTuple):
    """What monitoring learns from one request to score or explain."""

    model: ModelIdentity
    values: np.ndarray
    faults: Sequence[Fault]
    probabilities: np.ndarray | None = None
    """None if the request was refused."""
    base_rate: float | None = None


@dataclass(slots=True)
class Call:
    request_id: str
    method: str
    path: str
    query_string: bytes
    headers: Mapping[bytes, bytes]
    """Names are in lower case."""
    body: bytes = b""
    unread: Problem | None = None
    """Why the body was left unread. It is the answer, unless the key is refused first."""
    is_aside: bool = False

    operation: str = "unknown"
    key: Key | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    """The loaded query, with the arguments in the path."""
    error_code: str | None = None
    record: Record | None = None
    """Must be on disk before the reply leaves."""
    activity: Activity | None = None

    def header(self, name: bytes) -> str | None:
        value = self.headers.get(name)
        return None if value is None else value.decode(errors="backslashreplace")

    def media_type(self, *accepted: str) -> str:
        """The body's type, which must be one of those accepted. An empty body is refused too."""
        found = self.headers.get(b"content-type", b"").partition(b";")[0].strip().lower().decode("latin-1")
        if found not in accepted:
            raise Problem("unsupported_media_type", f"Send the body with a Content-Type of {' or '.join(accepted)}.")
        if not self.body:
            raise Problem("malformed_body", "The body is empty.")
        return found

    def run_aside(self) -> None:
        """Call before slow work. The view then starts again in another process, so that this one keeps answering."""
        if not self.is_aside:
            raise RunAside


class RunAside(BaseException):
    """Like a cancellation, this must pass through every `except Exception`, Flask's included."""


class Loading(BaseException):
    """The view starts again once the version has loaded."""

    def __init__(self, loaded: Future) -> None:
        self.loaded = loaded


def json_reply(document: Any) -> Reply:
    return Reply(encode_json(document))


def problem_reply(problem: Problem, request_id: str) -> Reply:
    return Reply(encode_json(problem.document(request_id)), PROBLEM_JSON, problem.status, problem.headers)
