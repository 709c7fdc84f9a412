"""Prometheus metrics, summed over a server's workers."""

import asyncio
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from caregauge.api.call import Call, Reply
from caregauge.api.endpoint import Endpoint
from caregauge.api.monitoring import rounds
from caregauge.api.monitoring.exposition import ModelCollector
from caregauge.api.monitoring.intake import Intake
from caregauge.api.monitoring.watches import Watches
from caregauge.api.monitoring.workers import StatusFile
from caregauge.api.problems import PROBLEMS
from caregauge.api.service import Service

_LATENCY_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Monitor:
    """One for each worker. Only the event loop calls it."""

    def __init__(self, service: Service) -> None:
        requests = Counter("caregauge_requests", "Requests answered.", ["operation", "status"], registry=None)
        errors = Counter("caregauge_errors", "Requests refused or failed.", ["code"], registry=None)
        latency = Histogram(
            "caregauge_request_seconds", "Time to answer.", ["operation"], buckets=_LATENCY_SECONDS, registry=None
        )
        self._requests, self._errors = cache(requests.labels), cache(errors.labels)
        self._latency = cache(latency.labels)
        for code in PROBLEMS:
            self._errors(code)  # Prometheus sees no increase in a series that begins at 1.
        self.audit_failures = Counter("caregauge_audit_failures", "Failed writes of the audit log.", registry=None)
        self._failures = Counter("caregauge_monitoring_failures", "Failed work on these metrics.", registry=None)
        Gauge("caregauge_workers", "Live workers.", multiprocess_mode="livesum", registry=None).set(1)
        self._intake, self._watches = Intake(), _watches_of(service)
        self._status = StatusFile(service)
        self._round: asyncio.Task[None] | None = None

    def observe(self, call: Call, status: int, seconds: float) -> None:
        self._requests(call.operation, status).inc()
        self._latency(call.operation).observe(seconds)
        if call.error_code:
            self._errors(call.error_code).inc()
        if call.activity and not call.query.get("draft"):
            self._intake.add(call, call.activity)

    def tick(self) -> None:
        """Called several times a second, for what is too costly to do on each request."""
        if self._intake.traffic and (self._round is None or self._round.done()):
            work = rounds.work_through(self._watches, self._intake.take(), self._failures.inc)
            self._round = asyncio.create_task(work)
        self._watches.forget_unloaded()
        try:
            self._status.update()
        except OSError:
            self._failures.inc()

    async def close(self) -> None:
        """Counts what is still waiting, so that replacing a worker loses nothing."""
        if self._round:
            await self._round
        await rounds.work_through(self._watches, self._intake.take(), self._failures.inc)


@cache
def _watches_of(service: Service) -> Watches:
    return Watches(service)


@cache
def _registry_of(service: Service) -> CollectorRegistry:
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry, str(service.runtime_folder))
    registry.register(ModelCollector(_watches_of(service), service.runtime_folder))
    return registry


def metrics(service: Service, call: Call) -> Reply:
    """Gives the metrics of all this server's workers, in Prometheus's text format."""
    return Reply(generate_latest(_registry_of(service)), CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [Endpoint("metrics", "GET", "/metrics", metrics, "Metrics", "metrics", {"text/plain": {"type": "string"}})]
