"""An endpoint is declared once. Routing, access, query checks and the OpenAPI document all follow from that."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from marshmallow import Schema

from caregauge.api.call import PROBLEM_JSON, Call, Reply, problem_reply
from caregauge.api.problems import Problem
from caregauge.api.schemas import ProblemSchema
from caregauge.api.service import Service

ANY_KEY = "any"

Content = Mapping[str, Any]
"""Each media type, with its marshmallow schema class or its JSON Schema."""


@dataclass(frozen=True, eq=False)
class Endpoint:
    operation: str
    method: str
    path: str
    """A Flask rule. Its arguments join the query, so `<model>` and `<int:version>` choose a version too."""
    view: Callable[[Service, Call], Reply]
    """Has no side effects, since it may be started again. Its docstring is the operation's description."""
    summary: str
    scope: str | None
    """What a key needs: a scope, `ANY_KEY`, or None where no key is needed."""
    replies: Content
    query: type[Schema] = Schema
    body: Content = field(default_factory=dict)
    problems: tuple[str, ...] = ()
    """The codes that the view can raise."""
    direct: bool = False
    """Skips Flask's request context, which would add half again to the cost of a score."""
    render_problem: Callable[[Problem, str], Reply] = problem_reply
    problem_content: Content = field(default_factory=lambda: {PROBLEM_JSON: ProblemSchema})


MODEL_PROBLEMS = ("model_not_found", "no_promoted_version", "research_scope_required", "model_unavailable")
BODY_PROBLEMS = ("malformed_body", "body_too_large", "unsupported_media_type", "invalid_request", "busy")
SCORING_PROBLEMS = (*MODEL_PROBLEMS, *BODY_PROBLEMS, "model_suspended", "too_many_cases", "invalid_cases")
