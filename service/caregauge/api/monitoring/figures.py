"""The headline figures of a version's latest validation."""

from datetime import datetime
from typing import NamedTuple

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


def latest_figures(store: Store, version: Version, history: History) -> Figures | None:
    report = evidence(store, version, history)
    if report is None:
        return None
    values = {name: (report.get(name) or {}).get("value") for name in STATISTICS}
    times = [version.manifest.created, *(event.time for event in history.of(version, "validate") if event.evidence)]
    statistics = {name: value for name, value in values.items() if value is not None}
    return Figures(statistics, report["n"], datetime.fromisoformat(times[-1]).timestamp())
