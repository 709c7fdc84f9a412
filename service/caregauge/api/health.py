"""Probes for a load balancer. They need no key, so they name no model."""

from marshmallow import Schema, fields

from caregauge.api.call import JSON, Call, Reply, json_reply
from caregauge.api.endpoint import Endpoint
from caregauge.api.monitoring.workers import live_statuses
from caregauge.api.problems import Problem
from caregauge.api.service import Service


class HealthSchema(Schema):
    status = fields.String(required=True)


def live(service: Service, call: Call) -> Reply:
    """Answers as long as the worker does."""
    return json_reply({"status": "live"})


def ready(service: Service, call: Call) -> Reply:
    """Fails while the audit log cannot be written, or while models are promoted and none of them loads."""
    # A probe reaches any worker, and one that has had nothing to write does not know that the disk is full.
    if not (service.audit_works() and all(one.audit_works for one in live_statuses(service.runtime_folder))):
        raise Problem("not_ready", "The audit log cannot be written.", retry_after_seconds=1)
    histories = [entry.history for entry in service.catalog.entries.values()]
    if not service.catalog.defaults and any(history is None or history.promoted for history in histories):
        raise Problem("not_ready", "No promoted version has loaded.", retry_after_seconds=1)
    return json_reply({"status": "ready"})


ENDPOINTS = [
    Endpoint("live", "GET", "/health/live", live, "Liveness", None, {JSON: HealthSchema}),
    Endpoint("ready", "GET", "/health/ready", ready, "Readiness", None, {JSON: HealthSchema}, problems=("not_ready",)),
]
