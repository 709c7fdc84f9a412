"""Every endpoint. To add one, declare it in a module's `ENDPOINTS` and name the module here."""

from caregauge.api import cards, health, metrics, models, scoring
from caregauge.api.calibration import views as calibration
from caregauge.api.inference import views as inference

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
