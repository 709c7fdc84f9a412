"""Every endpoint. To add one, declare it in a module's `ENDPOINTS` and name the module here."""

from caregauge.api import calibration, cards, health, inference, metrics, models, scoring

ENDPOINTS = [
    *scoring.ENDPOINTS,
    *calibration.ENDPOINTS,
    *models.ENDPOINTS,
    *cards.ENDPOINTS,
    *inference.ENDPOINTS,
    *health.ENDPOINTS,
    *metrics.ENDPOINTS,
]
BY_OPERATION = {endpoint.operation: endpoint for endpoint in ENDPOINTS}
