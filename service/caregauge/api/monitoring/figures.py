"""The headline figures of a version's latest validations."""

from datetime import datetime
from typing import Any, NamedTuple

from caregauge.store.approval import evidence
from caregauge.store.history import History
from caregauge.store.store import Store
from caregauge.store.version import Version

STATISTICS = (
    *("auc", "brier", "scaled_brier", "log_loss", "accuracy", "macro_f1"),
    *("calibration_slope", "calibration_intercept", "observed_expected", "ici"),
)


class Figures(NamedTuple):
    statistics: dict[str, float]
    cases: int
    timestamp: float


def latest_figures(store: Store, version: Version, history: History) -> dict[str, Figures]:
    """`evidence` could support approval. `other` could not, as with outcomes joined to logged scores."""
    validations, found = history.of(version, "validate"), {}
    if report := evidence(store, version, history):
        times = [version.manifest.created, *(event.time for event in validations if event.evidence)]
        found["evidence"] = _figures(report, times[-1])
    if others := [event for event in validations if not event.evidence]:
        found["other"] = _figures(store.attached_report(version.name, others[-1]), others[-1].time)
    return found


def _figures(report: dict[str, Any], time: str) -> Figures:
    values = {name: (report.get(name) or {}).get("value") for name in STATISTICS}
    statistics = {name: value for name, value in values.items() if value is not None}
    return Figures(statistics, report["n"], datetime.fromisoformat(time).timestamp())
