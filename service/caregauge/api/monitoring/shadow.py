"""A candidate scores a sample of the cases that the default version has answered."""

from pathlib import Path

import numpy as np

from caregauge.api.monitoring.intake import Sample
from caregauge.api.monitoring.ledger import Ledger, Marks, Shapes
from caregauge.api.monitoring.translation import Translation
from caregauge.api.monitoring.watch import Watch, histogram, histogram_shape
from caregauge.cases.batch import Cases
from caregauge.scoring.model import Model

DIFFERENCE_EDGES = (0.001, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5)
LARGE_DIFFERENCE = 0.1
RESULTS = ("agreed", "disagreed", "refused")


class Shadow:
    FEWEST_A_STEP = 8

    def __init__(self, folder: Path, live: Watch, candidate: Watch) -> None:
        self.live, self.candidate = live, candidate
        held: Shapes = {"results": (len(RESULTS),), "differences": histogram_shape(DIFFERENCE_EDGES)}
        path = folder / f"shadow-{live.version.digest[-32:]}-{candidate.version.digest[-32:]}"
        self.ledger = Ledger(path, live.model.features, held)
        self.cases_a_step = self.FEWEST_A_STEP
        self.is_slow = True
        """Until a step has shown otherwise."""
        self._translation: Translation | None = None

    @property
    def is_prepared(self) -> bool:
        return self._translation is not None

    def prepare(self) -> None:
        """Takes a while where there are thousands of levels to match."""
        self._translation = Translation(self.live.model.features, self.candidate.model.features)

    def compare(self, sample: Sample) -> None:
        """Both versions are taken at their own base rates, whatever the caller assumed."""
        assert self._translation
        live, candidate = self.live.model, self.candidate.model
        marks = Marks.of(sample.ids, sample.values)
        translated = self._translation.apply(sample.values)
        rows = self.ledger.unrepeated(marks)
        rows = rows[translated.invalid[rows] | ~translated.unknowable[rows]]
        if not len(rows):
            return
        valid = rows[~translated.invalid[rows]]
        differences, disagreed, accepted = np.empty(0), np.empty(0, bool), np.empty(0, bool)
        if len(valid) and _same_classes(live, candidate):
            theirs = candidate.score(candidate.screen(Cases.without_ids(translated.values[valid])))
            ours = self.live.census.see(
                sample.values[valid], sample.probabilities[valid], sample.assumed_base_rates[valid]
            ).probabilities
            differences = np.abs(theirs.probabilities - ours).reshape(len(valid), -1).max(axis=1)
            disagreed = differences > LARGE_DIFFERENCE
            disagreed |= _decided_otherwise(live, ours, candidate, theirs.probabilities.round(9))
            accepted = ~np.isnan(differences) & ~translated.surplus[valid]
        results = [(accepted & ~disagreed).sum(), (accepted & disagreed).sum(), len(rows) - accepted.sum()]
        counts = histogram(differences[~np.isnan(differences)], DIFFERENCE_EDGES)
        self.ledger.add({"results": np.array(results), "differences": counts}, marks.take(rows))


def _same_classes(live: Model, candidate: Model) -> bool:
    """`caregauge shadow` checks this, but another version may have been promoted since."""
    return (live.two_classes and candidate.two_classes) or live.classes == candidate.classes


def _decided_otherwise(live: Model, ours: np.ndarray, candidate: Model, theirs: np.ndarray) -> np.ndarray:
    """Whether the likeliest class, the side of the cutoff or the band differs, each by its own version's rule."""
    if not live.two_classes:
        return ours.argmax(axis=1) != theirs.argmax(axis=1)
    differs = np.zeros(len(ours), dtype=bool)
    if live.recipe.cutoff is not None and candidate.recipe.cutoff is not None:
        differs |= (ours > live.recipe.cutoff) != (theirs > candidate.recipe.cutoff)
    if live.recipe.bands and live.recipe.bands.keys() == candidate.recipe.bands.keys():
        for name, start in live.recipe.bands.items():
            differs |= (ours >= start) != (theirs >= candidate.recipe.bands[name])
    return differs
