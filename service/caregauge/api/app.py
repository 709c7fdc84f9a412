"""The Flask application: routing for every endpoint, and the pages."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import flask_swagger_ui
from flask import Flask, Response, request, send_from_directory
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from caregauge.api.call import Call, Reply, json_reply, problem_reply
from caregauge.api.dispatch import dispatch
from caregauge.api.endpoint import Endpoint
from caregauge.api.inference.views import error_reply
from caregauge.api.problems import Problem
from caregauge.api.routes import ENDPOINTS
from caregauge.api.service import Service

CALL = "caregauge.call"
"""Where the gateway leaves the call in the WSGI environment."""

_PAGES = Path(__file__).parent / "pages"
_SWAGGER_UI = Path(flask_swagger_ui.__file__).parent / "dist"
_ONLY_THIS_ORIGIN = (
    "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)


def create_app(service: Service) -> Flask:
    app = Flask(__name__, static_folder=_PAGES, static_url_path="/pages")
    app.url_map.merge_slashes = False
    app.config["PROVIDE_AUTOMATIC_OPTIONS"] = False
    for endpoint in ENDPOINTS:
        view = partial(_view, service, endpoint)
        app.add_url_rule(endpoint.path, endpoint.operation, view, methods=[endpoint.method])
    app.add_url_rule("/v2/", "v2Server", methods=["GET"])  # The protocol spells it both ways.
    app.add_url_rule("/openapi.json", "openapi", lambda: _response(_openapi_reply()))
    app.add_url_rule("/assess", "assess", lambda: app.send_static_file("assess.html"))
    app.add_url_rule("/docs", "docs", lambda: app.send_static_file("docs.html"))
    app.add_url_rule("/docs/<name>", "swagger", lambda name: send_from_directory(_SWAGGER_UI, name))
    app.register_error_handler(HTTPException, _routing_problem)
    app.after_request(_keep_pages_to_this_origin)
    return app


def _view(service: Service, endpoint: Endpoint, **path_arguments: Any) -> Response:
    return _response(dispatch(service, endpoint, request.environ[CALL], path_arguments))


def _response(reply: Reply) -> Response:
    return Response(reply.body, reply.status, list(reply.headers), content_type=reply.content_type)


@cache
def _openapi_reply() -> Reply:
    from caregauge.api.openapi.document import document  # Most workers are never asked for it.

    return json_reply(document())


def _routing_problem(error: HTTPException) -> Response:
    call: Call = request.environ[CALL]
    if isinstance(error, MethodNotAllowed):
        allowed = ", ".join(sorted(error.valid_methods or ()))
        problem = Problem("method_not_allowed", f"Use {allowed}.")
        problem.headers.append(("allow", allowed))
    elif error.code == 404:
        problem = Problem("not_found", "`/docs` lists the endpoints.")
    else:
        problem = Problem("internal_error", "The service's log has more.")
    call.error_code = problem.code
    render = error_reply if call.path.startswith("/v2/") else problem_reply
    return _response(render(problem, call.request_id))


def _keep_pages_to_this_origin(response: Response) -> Response:
    if response.mimetype == "text/html":
        response.headers.setdefault("content-security-policy", _ONLY_THIS_ORIGIN)
    return response
