"""How far recent cases lie from a version's own data."""

from collections.abc import Sequence

import numpy as np

from caregauge.scoring.census import MOST_BINS, Bins
from caregauge.validation.people import FEWEST_PEOPLE

FEWEST_ANSWERS = 100
_SHARE_ADDED = 0.005
"""Added to every share on both sides, so that an empty bin has a logarithm."""
_SURPRISE = 5
"""Chance exceeds its allowance less often than once in e to this power."""


class Drift:
    """The population stability index of each column, less what chance could give two samples of these sizes."""

    def __init__(self, columns: Sequence[Bins]) -> None:
        self._counts = np.zeros((len(columns), MOST_BINS))
        for column, bins in enumerate(columns):
            self._counts[column, : len(bins.counts)] = bins.counts
        sizes = np.array([len(bins.counts) for bins in columns])
        self._withheld = (self._counts == 0) & (np.arange(MOST_BINS) < sizes[:, None])
        self._people = np.where(sizes > 0, self._counts.sum(axis=1), np.nan)
        # Without drift the index is chi-squared times (1/n + 1/m). This is Laurent and Massart's bound on its tail.
        freedom = np.maximum(sizes - 1, 0)
        self._chance = freedom + 2 * np.sqrt(freedom * _SURPRISE) + 2 * _SURPRISE

    def of(self, counts: np.ndarray) -> np.ndarray:
        """Takes answers by column and bin. NaN for a column with no reference, or too few answers to judge."""
        answers = counts.sum(axis=1)
        answers = np.where(answers >= FEWEST_ANSWERS, answers, np.nan)
        live = counts / answers[:, None]
        # A withheld count is taken to be whichever of its possible values agrees best.
        guessed = np.minimum(live * self._people[:, None], FEWEST_PEOPLE - 1)
        own = np.where(self._withheld, guessed, self._counts)
        own = own / np.maximum(own.sum(axis=1, keepdims=True), 1)
        index = ((live - own) * np.log((live + _SHARE_ADDED) / (own + _SHARE_ADDED))).sum(axis=1)
        return np.maximum(index - self._chance * (1 / answers + 1 / self._people), 0)
