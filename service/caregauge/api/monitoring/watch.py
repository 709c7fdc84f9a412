"""What is counted of one version's traffic."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from caregauge.api.monitoring.drift import Drift
from caregauge.api.monitoring.intake import Sample, Traffic
from caregauge.api.monitoring.ledger import Ledger, Marks, Shapes
from caregauge.scoring.census import FILE, Census, Reference
from caregauge.scoring.model import Model
from caregauge.store.version import Version

SCORE_EDGES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
COMPLETENESS_EDGES = (0.1, 0.25, 0.5, 0.75, 0.9, 0.99)
OTHER_FIELD = "(other)"
_ANSWERS_A_STEP = 8_000
"""What can be counted in well under a millisecond."""


class Watch:
    def __init__(self, folder: Path, version: Version, model: Model) -> None:
        self.version, self.model = version, model
        stored = version.read(FILE) if FILE in version.manifest.files else b"{}"
        self.reference = msgspec.json.decode(stored, type=Reference)
        self.census = Census(model, self.reference)
        self.drift = Drift(self.census.bins)
        self.fields = [*(feature.name for feature in model.features), OTHER_FIELD]
        self.cases_a_step = min(max(_ANSWERS_A_STEP // len(model.features), 1), 128)
        self._places = {name: place for place, name in enumerate(self.fields)}
        held: Shapes = {
            "bins": self.census.shape,
            "scores": histogram_shape(SCORE_EDGES),
            "completeness": histogram_shape(COMPLETENESS_EDGES),
            "likeliest": (len(model.classes),),
        }
        plain: Shapes = {"scored": (), "refused": (), "faults": (len(self.fields),)}
        self.ledger = Ledger(folder / f"watch-{version.digest[-32:]}", model.features, held, plain)

    def count_requests(self, traffic: Traffic) -> None:
        with self.ledger.plain() as counts:
            counts["scored"] += traffic.cases - traffic.refused
            counts["refused"] += traffic.refused
            # A name that the model lacks is the caller's own text, which could be anything, an answer included.
            places = [self._places.get(name or OTHER_FIELD, -1) for name in traffic.faults]
            np.add.at(counts["faults"], np.array(places, dtype=np.intp), list(traffic.faults.values()))

    def count_cases(self, sample: Sample) -> None:
        marks = Marks.of(sample.ids, sample.values)
        rows = self.ledger.unrepeated(marks)
        if not len(rows):
            return
        seen = self.census.see(sample.values[rows], sample.probabilities[rows], sample.assumed_base_rates[rows])
        risks = seen.probabilities
        likeliest = (risks > 0.5) if self.model.two_classes else risks.argmax(axis=1)
        counts = {
            "bins": self.census.count(seen),
            "scores": histogram(risks if self.model.two_classes else risks.max(axis=1), SCORE_EDGES),
            "completeness": histogram(seen.completeness, COMPLETENESS_EDGES),
            "likeliest": np.bincount(likeliest, minlength=len(self.model.classes)),
        }
        self.ledger.add(counts, marks.take(rows))


def histogram_shape(edges: Sequence[float]) -> tuple[int]:
    return (len(edges) + 2,)


def histogram(values: np.ndarray, edges: Sequence[float]) -> np.ndarray:
    """The count up to each edge and above the last, then the sum. An exact score would give away the answers."""
    return np.append(np.bincount(np.searchsorted(edges, values), minlength=len(edges) + 1), values.round(2).sum())
