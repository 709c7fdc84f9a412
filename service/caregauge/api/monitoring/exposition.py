"""The models' metrics, worked out at each scrape. A version that has stopped serving therefore leaves none behind."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from prometheus_client import Metric
from prometheus_client.registry import Collector

from caregauge.api.catalog import Entry, Release
from caregauge.api.monitoring.drift import FEWEST_ANSWERS
from caregauge.api.monitoring.figures import Figures, latest_figures
from caregauge.api.monitoring.shadow import DIFFERENCE_EDGES, RESULTS, Shadow
from caregauge.api.monitoring.watch import COMPLETENESS_EDGES, OTHER_FIELD, SCORE_EDGES, Watch
from caregauge.api.monitoring.watches import Watches
from caregauge.api.monitoring.workers import Status, live_statuses
from caregauge.errors import CareGaugeError
from caregauge.scoring.census import UNANSWERED

PINNED_SECONDS = 3_600
"""A version that is neither default nor candidate counts as serving for so long after a caller pinned it."""
MOST_FEATURES = 30
"""Of a wider model, only so many features are shown in each metric: the worst."""

METRICS = {
    "model_info": ("gauge", "The versions that serve, with their status and role."),
    "model_suspended": ("gauge", "1 if the model's default version is suspended."),
    "loaded_workers": ("gauge", "Workers that have this serving version in memory."),
    "failed_loads": ("gauge", "Workers in which this version, or the model's history, does not verify or load."),
    "cases": ("counter", "Cases that were scored or refused."),
    "refusals": ("counter", "Faults in cases, by field."),
    "score": ("histogram", "Probabilities at the model's own base rate. Of several classes, the likeliest's."),
    "likeliest_class": ("counter", "Cases by their likeliest class, for a model of several."),
    "completeness": ("histogram", "The share of the used features that a case answers."),
    "recent_completeness_ratio": ("gauge", "The mean share of the used features that recent cases answer."),
    "training_completeness_ratio": ("gauge", "The same in the data that the version was fitted on."),
    "feature_answered_ratio": ("gauge", "The share of recent cases that answer this feature."),
    "feature_drift": ("gauge", "Stability index of recent answers against the version's own data, beyond chance."),
    "score_drift": ("gauge", "Stability index of recent scores against the version's own data, beyond chance."),
    "validation": ("gauge", "A statistic of the latest validation."),
    "validation_cases": ("gauge", "The cases in the latest validation."),
    "validation_timestamp_seconds": ("gauge", "When the latest validation was stored."),
    "shadow_cases": ("counter", "Cases given to the candidate, by result."),
    "shadow_recent_ratio": ("gauge", "The share of recent cases with each result."),
    "shadow_difference": ("histogram", "The distance between the candidate's probability and the default version's."),
}

Labels = dict[str, str]


class _Page:
    def __init__(self) -> None:
        self.metrics = {name: Metric(f"caregauge_{name}", text, kind) for name, (kind, text) in METRICS.items()}

    def add(self, name: str, labels: Labels, value: float | np.ndarray, **more: str) -> None:
        metric = self.metrics[name]
        metric.add_sample(metric.name + ("_total" if metric.type == "counter" else ""), labels | more, float(value))

    def add_histogram(self, name: str, labels: Labels, edges: Sequence[float], counts: np.ndarray) -> None:
        metric, cumulative = self.metrics[name], counts[:-1].cumsum().tolist()
        for edge, count in zip([*map(str, edges), "+Inf"], cumulative, strict=True):
            metric.add_sample(f"{metric.name}_bucket", labels | {"le": edge}, count)
        metric.add_sample(f"{metric.name}_count", labels, cumulative[-1])
        metric.add_sample(f"{metric.name}_sum", labels, round(float(counts[-1]), 2))

    def add_highest(
        self, name: str, labels: Labels, features: Sequence[str], values: np.ndarray, badness: np.ndarray
    ) -> None:
        for place in np.argsort(-badness, kind="stable")[:MOST_FEATURES].tolist():
            if not np.isnan(values[place]):
                self.add(name, labels, round(float(values[place]), 2), feature=features[place])


class ModelCollector(Collector):
    def __init__(self, watches: Watches, folder: Path) -> None:
        self._watches, self._folder = watches, folder
        self._figures: dict[tuple[str, int], tuple[Entry, dict[str, Figures]]] = {}

    def collect(self) -> Iterable[Metric]:
        page, statuses = _Page(), live_statuses(self._folder)
        loaded = Counter(key for status in statuses for key in status.loaded)
        serving = []
        for name, entry in self._watches.catalog.entries.items():
            default = self._watches.release(name, self._watches.catalog.defaults.get(name))
            page.add("model_suspended", {"model": name}, bool(default and default.suspended))
            for number, release in entry.releases.items():
                if release and (role := self._role(entry, release, loaded[name, number] > 0)):
                    serving.append((name, number))
                    labels = {"model": name, "version": str(number)}
                    kind, status = release.version.recipe.kind, release.identity.status
                    page.add("model_info", labels, 1, kind=kind, status=status, role=role)
                    page.add("loaded_workers", labels, loaded[name, number])
                    self._add_validation(page, labels, entry, release)
                    if watch := self._watches.watch(name, number):
                        _add_traffic(page, labels, watch)
            if shadow := self._watches.shadow(name):
                _add_shadow(page, shadow)
        self._add_failures(page, statuses, serving)
        self._figures = {key: self._figures[key] for key in serving}
        return [metric for metric in page.metrics.values() if metric.samples]

    def _role(self, entry: Entry, release: Release, is_loaded: bool) -> str | None:
        name, number = release.identity.name, release.identity.version
        if release.suspended:
            return None
        if number == self._watches.catalog.defaults.get(name):
            return "default"
        if entry.history and number == entry.history.shadow:
            return "shadow"
        return "pinned" if is_loaded and self._watches.seconds_since_pinned(release) < PINNED_SECONDS else None

    def _add_failures(self, page: _Page, statuses: list[Status], serving: list[tuple[str, int]]) -> None:
        failures: Counter[tuple[str, int | None]] = Counter(dict.fromkeys(serving, 0))
        failures.update(key for status in statuses for key in status.failed)
        for (name, number), workers in failures.items():
            entry = self._watches.catalog.entries.get(name)
            # Suspending a damaged version is how an operator says that it has been dealt with.
            if entry and not (number and entry.history and number in entry.history.suspensions()):
                page.add("failed_loads", {"model": name, "version": str(number or "history")}, workers)

    def _add_validation(self, page: _Page, labels: Labels, entry: Entry, release: Release) -> None:
        key = release.identity.name, release.identity.version
        if key not in self._figures or self._figures[key][0] is not entry:
            try:
                assert entry.history
                self._figures[key] = entry, latest_figures(self._watches.catalog.store, release.version, entry.history)
            except CareGaugeError:  # A damaged report gives no figures, but must not end the scrape.
                self._figures[key] = entry, {}
        for source, figures in self._figures[key][1].items():
            for statistic, value in figures.statistics.items():
                page.add("validation", labels, value, source=source, statistic=statistic)
            page.add("validation_cases", labels, figures.cases, source=source)
            page.add("validation_timestamp_seconds", labels, figures.timestamp, source=source)


def _add_traffic(page: _Page, labels: Labels, watch: Watch) -> None:
    totals, recent, plain = watch.ledger.published()
    for result in ("scored", "refused"):
        page.add("cases", labels, plain[result], result=result)
    for field, count in zip(watch.fields, plain["faults"].tolist(), strict=True):
        if count or field == OTHER_FIELD:
            page.add("refusals", labels, count, field=field)
    page.add_histogram("score", labels, SCORE_EDGES, totals["scores"])
    page.add_histogram("completeness", labels, COMPLETENESS_EDGES, totals["completeness"])
    if not watch.model.two_classes:
        for name, count in zip(watch.model.classes, totals["likeliest"].tolist(), strict=True):
            page.add("likeliest_class", labels | {"class": name}, count)
    if watch.reference.completeness is not None:
        page.add("training_completeness_ratio", labels, watch.reference.completeness)
    if (cases := recent["completeness"][:-1].sum()) < FEWEST_ANSWERS:
        return
    page.add("recent_completeness_ratio", labels, round(recent["completeness"][-1] / cases, 2))
    features, bins = [feature.name for feature in watch.census.features], recent["bins"]
    asked = bins[:-1].sum(axis=1)
    answered = 1 - bins[:-1, UNANSWERED] / np.where(asked >= FEWEST_ANSWERS, asked, np.nan)
    page.add_highest("feature_answered_ratio", labels, features, answered, -answered)
    drift = watch.drift.of(bins[:, :UNANSWERED])
    page.add_highest("feature_drift", labels, features, drift[:-1], drift[:-1])
    if not np.isnan(drift[-1]):
        page.add("score_drift", labels, round(drift[-1], 2))


def _add_shadow(page: _Page, shadow: Shadow) -> None:
    live, candidate = shadow.live.version, shadow.candidate.version
    labels = {"model": live.name, "version": str(live.number), "candidate": str(candidate.number)}
    totals, recent, _ = shadow.ledger.published()
    cases = recent["results"].sum()
    for result, total, count in zip(RESULTS, totals["results"], recent["results"], strict=True):
        page.add("shadow_cases", labels, total, result=result)
        if cases >= FEWEST_ANSWERS:
            page.add("shadow_recent_ratio", labels, round(count / cases, 2), result=result)
    page.add_histogram("shadow_difference", labels, DIFFERENCE_EDGES, totals["differences"])
