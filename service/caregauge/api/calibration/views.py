"""`/calibration`: how far a score can be trusted."""

from caregauge.api import tables
from caregauge.api.calibration.schemas import (
    CalibrationRequestSchema,
    NewReportQuery,
    NewReportSchema,
    StoredReportQuery,
    StoredReportSchema,
)
from caregauge.api.call import JSON, Call, Reply, json_reply
from caregauge.api.endpoint import MODEL_PROBLEMS, SCORING_PROBLEMS, Endpoint
from caregauge.api.problems import Problem
from caregauge.api.service import Service
from caregauge.scoring.notices import NOTICES
from caregauge.store.signing import Untrusted


def stored_report(service: Service, call: Call) -> Reply:
    """Gives the held-out report from training, or an attached validation. An import has only the latter."""
    history, release = service.entry(call).history, service.release(call)
    assert history
    version, number = release.version, call.query.get("validation")
    validations = history.of(version, "validate")
    try:
        report = None if number else version.report()
        if report is None:
            number = number or len(validations)
            if not 0 < number <= len(validations):
                detail = f"{version} has {len(validations)} local validations. `caregauge validate` attaches one."
                raise Problem("no_report", detail)
            report = service.catalog.store.attached_report(version.name, validations[number - 1])
    except Untrusted:
        raise Problem("model_unavailable", "The stored report does not verify.") from None
    attached = [
        {"validation": place, "time": event.time, "by": event.by, "reason": event.reason, "evidence": event.evidence}
        for place, event in enumerate(validations, 1)
    ]
    source = {"model": release.identity, "notice": NOTICES[release.identity.status], "validation": number}
    return json_reply({"request_id": call.request_id, **source, "validations": attached, **report})


def new_report(service: Service, call: Call) -> Reply:
    """Reports on risks with their outcomes or, with `model`, on labelled cases. It stores no report.

    A table has a row for each person. Its options go in the query.
    """
    media_type = call.media_type(JSON, *tables.BODIES)
    has_model = "model" in call.query
    unused = ["risk_column", "classes"] if has_model else ["version"]
    unused += ["risk_column", "outcome_column", "compare_column", "group_columns"] if media_type == JSON else []
    if name := next((name for name in unused if name in call.query), None):
        kind = f"{media_type} {'with' if has_model else 'without'} a model"
        raise Problem("invalid_query", f"`{name}` does not apply to {kind}.")
    call.run_aside()
    from caregauge.api.calibration.new_report import report_on_cases, report_on_pairs

    report = (report_on_cases if has_model else report_on_pairs)(service, call, media_type)
    return json_reply({"request_id": call.request_id, **report})


ENDPOINTS = [
    Endpoint(
        "getCalibration",
        "GET",
        "/calibration",
        stored_report,
        "Read a model's held-out report",
        scope="calibration",
        query=StoredReportQuery,
        replies={JSON: StoredReportSchema},
        problems=(*MODEL_PROBLEMS, "no_report"),
    ),
    Endpoint(
        "postCalibration",
        "POST",
        "/calibration",
        new_report,
        "Report on your own risks or labelled cases",
        scope="calibration",
        query=NewReportQuery,
        body={JSON: CalibrationRequestSchema, **tables.BODIES},
        replies={JSON: NewReportSchema},
        problems=SCORING_PROBLEMS,
    ),
]
