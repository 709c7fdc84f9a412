"""`/calibration`: how far a score can be trusted."""

from marshmallow import fields, validate

from caregauge.api.call import JSON, Call, Reply, json_reply
from caregauge.api.endpoint import MODEL_PROBLEMS, Endpoint
from caregauge.api.problems import Problem
from caregauge.api.schemas import ModelQuery, about
from caregauge.api.service import Service
from caregauge.scoring.notices import NOTICES
from caregauge.store.signing import Untrusted


class StoredReportQuery(ModelQuery):
    validation = fields.Integer(
        validate=validate.Range(1, 10**9),
        metadata=about("An attached validation, from 1, in place of the first report."),
    )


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


ENDPOINTS = [
    Endpoint(
        "getCalibration",
        "GET",
        "/calibration",
        stored_report,
        "Read a model's held-out report",
        scope="calibration",
        query=StoredReportQuery,
        replies={JSON: {"type": "object"}},
        problems=(*MODEL_PROBLEMS, "no_report"),
    ),
]
