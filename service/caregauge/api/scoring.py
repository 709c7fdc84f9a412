"""`/score` and `/explain`."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import msgspec
import numpy as np

from caregauge.api import tables
from caregauge.api.call import JSON, Activity, Call, Reply, encode_json
from caregauge.api.catalog import Release
from caregauge.api.dispatch import audit_record
from caregauge.api.endpoint import SCORING_PROBLEMS, Endpoint
from caregauge.api.problems import invalid_cases
from caregauge.api.schemas import CasesSchema, ExplainQuery, ExplanationsSchema, ScoreQuery, ScoresSchema
from caregauge.api.service import Service
from caregauge.audit import records
from caregauge.cases.batch import Cases
from caregauge.scoring.model import Model, Results, Screened
from caregauge.scoring.notices import NOTICES

# Work up to these sizes takes a few milliseconds, and is done in the worker itself.
QUICK_BODY_BYTES = 4 * 2**20
QUICK_SLOW_SCORES = 16
QUICK_EXPLANATIONS = 4

_BODIES = {JSON: CasesSchema, **tables.BODIES}


class Scored(NamedTuple):
    screened: Screened
    results: Results
    recorded: list[Any]
    """The probabilities as a list, which the audit record and a JSON reply share."""


def score(service: Service, call: Call) -> Reply:
    """Scores each case. One bad case fails the request, with every fault listed, unless `partial` is true.

    A table is answered with a table, unless `Accept` asks for JSON.
    """
    release, model = service.model(call)
    if (sent := call.media_type(*_BODIES)) != JSON:
        return _score_table(service, call, release, model, sent)
    cases = _json_cases(call, model, service.limits.cases_to_score(model))
    return _reply(call, release, _results(model, score_cases(service, call, release, model, cases)))


def explain(service: Service, call: Call) -> Reply:
    """Scores each case and gives the reasons. The baseline and the contributions add up to the probability."""
    release, model = service.model(call)
    call.media_type(JSON)
    if model.scorer_type.slow:
        call.run_aside()
    cases = _json_cases(call, model, service.limits.cases_to_explain(model))
    if len(cases.values) > QUICK_EXPLANATIONS:
        call.run_aside()
    scored = score_cases(service, call, release, model, cases, "explain")
    explanations = model.explain(scored.screened, scored.results, call.query.get("base_rate"), call.query.get("target"))
    results = [
        msgspec.structs.asdict(result) | explanation if explanation else result
        for result, explanation in zip(_results(model, scored), explanations, strict=True)
    ]
    return _reply(call, release, results)


def score_cases(
    service: Service, call: Call, release: Release, model: Model, cases: Cases, event: str = "score"
) -> Scored:
    """Scores cases from a body of any form, and leaves the audit record and the activity on the call."""
    if model.scorer_type.slow and len(cases.values) > QUICK_SLOW_SCORES:
        call.run_aside()
    screened, base_rate = model.screen(cases), call.query.get("base_rate")
    if screened.faults and not call.query.get("partial"):
        call.activity = Activity(release.identity, cases.values, screened.faults)
        raise invalid_cases(screened.faults)
    results = model.score(screened, base_rate)
    scoring = records.scoring(service.audit_key, release.identity, model, screened, results, base_rate)
    scoring.draft = call.query.get("draft", False)
    call.record = audit_record(call, event, scoring)
    call.activity = Activity(release.identity, cases.values, screened.faults, results.probabilities, base_rate)
    return Scored(screened, results, scoring.probabilities)


def _score_table(service: Service, call: Call, release: Release, model: Model, sent: str) -> Reply:
    wanted = tables.reply_type(call, sent)
    table = tables.read_cases(call, model, sent, service.limits)
    with table.naming_rows():
        scored = score_cases(service, call, release, model, table.cases)
    if wanted == JSON:
        return _reply(call, release, _results(model, scored))
    return tables.reply(call, release.identity, model, table, scored.screened, scored.results, wanted)


def _json_cases(call: Call, model: Model, limit: int) -> Cases:
    if len(call.body) > QUICK_BODY_BYTES:
        call.run_aside()
    return model.decoder.decode(call.body, limit, call.run_aside)


def _results(model: Model, scored: Scored) -> list[Any]:
    probabilities = scored.recorded
    if not model.two_classes:
        probabilities = [dict(zip(model.classes, row, strict=True)) for row in probabilities]
    ids, result = scored.screened.cases.ids, _result_type(model.two_classes, model.columns)
    results = list(map(result, ids, probabilities, *map(np.ndarray.tolist, scored.results.columns.values())))
    for case, faults in groupby(scored.screened.faults, key=lambda fault: fault.case or 0):
        errors = [fault._asdict() for fault in faults]
        results[case] = {"id": ids[case], "error": {"code": "invalid_cases", "errors": errors}}
    return results


@cache
def _result_type(two_classes: bool, columns: Sequence[str]) -> Any:
    """A struct is built and encoded in a third of a dictionary's time."""
    return msgspec.defstruct("Result", ["id", "probability" if two_classes else "probabilities", *columns], gc=False)


def _reply(call: Call, release: Release, results: list[Any]) -> Reply:
    identity = release.identity
    notice = NOTICES[identity.status]
    return Reply(encode_json({"request_id": call.request_id, "model": identity, "notice": notice, "results": results}))


ENDPOINTS = [
    Endpoint(
        "score",
        "POST",
        "/score",
        score,
        "Score cases",
        scope="score",
        query=ScoreQuery,
        body=_BODIES,
        replies={JSON: ScoresSchema, **tables.REPLIES},
        problems=SCORING_PROBLEMS,
        direct=True,
    ),
    Endpoint(
        "explain",
        "POST",
        "/explain",
        explain,
        "Score cases, with reasons",
        scope="explain",
        query=ExplainQuery,
        body={JSON: CasesSchema},
        replies={JSON: ExplanationsSchema},
        problems=SCORING_PROBLEMS,
        direct=True,
    ),
]
