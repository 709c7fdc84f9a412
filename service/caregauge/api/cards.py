"""`/models/NAME/card`: the model card, as `caregauge card` writes it."""

from dataclasses import replace

from marshmallow import fields, validate

from caregauge.api.call import Call, Reply
from caregauge.api.endpoint import MODEL_PROBLEMS, Endpoint
from caregauge.api.models import described_release
from caregauge.api.problems import Problem
from caregauge.api.schemas import LARGEST_NUMBER, VersionQuery
from caregauge.api.service import Service
from caregauge.store.signing import Untrusted
from caregauge.wording import about


class CardQuery(VersionQuery):
    beside = fields.Integer(
        validate=validate.Range(1, LARGEST_NUMBER), metadata=about("A second version, to set beside it.")
    )


def card(service: Service, call: Call) -> Reply:
    """Gives the card of the promoted version or, where there is none, the latest, as one self-contained HTML file.

    It shows the validation reports, and so needs their scope.
    """
    entry, release = described_release(service, call)
    assert entry.history
    versions = [release.version]
    if "beside" in call.query:
        versions.append(service.release(replace(call, query={**call.query, "version": call.query["beside"]})).version)
    call.run_aside()
    from caregauge.reports.card import model_card
    from caregauge.reports.rendering import policy

    try:
        page = model_card(service.catalog.store, entry.history, versions)
    except Untrusted:
        raise Problem("model_unavailable", "A stored report or picture does not verify.") from None
    headers = [("content-security-policy", f"{policy()}; frame-ancestors 'none'")]
    return Reply(page, "text/html; charset=utf-8", headers=headers)


ENDPOINTS = [
    Endpoint(
        "getModelCard",
        "GET",
        "/models/<model>/card",
        card,
        "Read a model's card",
        scope="calibration",
        query=CardQuery,
        replies={"text/html": {"type": "string"}},
        problems=(*MODEL_PROBLEMS, "invalid_request", "busy"),
    )
]
