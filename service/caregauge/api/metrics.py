"""Prometheus metrics, summed over a server's workers."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from caregauge.api.call import Call, Reply
from caregauge.api.endpoint import Endpoint
from caregauge.api.service import Service

_LATENCY_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Monitor:
    """One for each worker. Only the event loop calls it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        requests = Counter("caregauge_requests", "Requests answered.", ["operation", "status"], registry=None)
        errors = Counter("caregauge_errors", "Requests refused or failed.", ["code"], registry=None)
        latency = Histogram(
            "caregauge_request_seconds", "Time to answer.", ["operation"], buckets=_LATENCY_SECONDS, registry=None
        )
        self._requests, self._errors, self._latency = map(cache, (requests.labels, errors.labels, latency.labels))
        self.audit_failures = Counter("caregauge_audit_failures", "Failed writes of the audit log.", registry=None)
        Gauge("caregauge_workers", "Live workers.", multiprocess_mode="livesum", registry=None).set(1)

    def observe(self, call: Call, status: int, seconds: float) -> None:
        self._requests(call.operation, status).inc()
        self._latency(call.operation).observe(seconds)
        if call.error_code:
            self._errors(call.error_code).inc()

    def tick(self) -> None:
        """Called several times a second, for what is too costly to do on each request."""


def metrics(service: Service, call: Call) -> Reply:
    """Gives the metrics of all this server's workers, in Prometheus's text format."""
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry, str(service.runtime_folder))
    return Reply(generate_latest(registry), CONTENT_TYPE_PLAIN_0_0_4)


ENDPOINTS = [Endpoint("metrics", "GET", "/metrics", metrics, "Metrics", "metrics", {"text/plain": {"type": "string"}})]
