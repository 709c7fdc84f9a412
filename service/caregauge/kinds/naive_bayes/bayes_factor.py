"""The greedy selection of Tadei et al. 2019, by Bayes factors under a Dirichlet prior."""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaln

from caregauge.kinds.naive_bayes.items import Items


class Prior(NamedTuple):
    name: Literal["bdeu", "jeffreys"] = "bdeu"
    sample_size: float = 1.0
    """BDeu's equivalent sample size."""


class BayesFactors:
    """How much better an item's answers are predicted with the outcome than without, as a natural logarithm."""

    def __init__(self, items: Items, slots: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, prior: Prior) -> None:
        self._items, self._slots, self._outcomes, self._counts, self._prior = items, slots, outcomes, counts, prior
        self._levels_seen = np.maximum(items.totals(np.sign(counts.sum(axis=0))), 1)

    def marginal(self) -> np.ndarray:
        return self._from_counts(self._counts[:, None], np.arange(len(self._items)), 1)

    def given(self, other: int, candidates: np.ndarray) -> np.ndarray:
        """Beside the item `other`, on the rows that answer both. `candidates` ascend."""
        size, width = self._items.sizes[other] + 1, len(self._items.is_answer)
        groups = self._outcomes * size + self._slots[:, other] - self._items.starts[other]
        cells = self._slots.take(candidates, axis=1)
        cells += (groups * width)[:, None]
        counts = np.bincount(cells.ravel(), minlength=2 * size * width).reshape(2, size, width)
        return self._from_counts(counts[:, :-1], candidates, self._levels_seen[other])

    def select(self) -> list[int]:
        """The best item, then always the one whose lowest factor beside any chosen item is highest, while above 0."""
        candidates, scores = np.arange(len(self._items)), self.marginal()
        chosen: list[int] = []
        while scores.max(initial=0) > 0:
            best = int(candidates[scores.argmax()])
            if not chosen:
                scores = np.full(len(candidates), np.inf)
            chosen.append(best)
            # A lowest factor can only fall, so a candidate at or below 0 is out for good.
            remains = (scores > 0) & (candidates != best)
            candidates = candidates[remains]
            scores = np.minimum(scores[remains], self.given(best, candidates))
        return chosen

    def _from_counts(self, counts: np.ndarray, candidates: np.ndarray, parents: int) -> np.ndarray:
        """`counts` has shape (2, levels of the other item, slots)."""
        counts = counts[..., np.isin(self._items.item_of_slot, candidates) & self._items.is_answer]
        sizes, levels = self._items.sizes[candidates], self._levels_seen[candidates]
        starts = np.cumsum(sizes) - sizes

        def log_marginal_likelihood(cells: np.ndarray, combinations: int) -> np.ndarray:
            jeffreys = self._prior.name == "jeffreys"
            alpha = np.full(len(levels), 0.5) if jeffreys else self._prior.sample_size / (combinations * levels)
            cell_alpha = np.repeat(alpha, sizes)
            by_cell = np.add.reduceat(gammaln(cell_alpha + cells) - gammaln(cell_alpha), starts, axis=1)
            by_combination = gammaln(levels * alpha) - gammaln(levels * alpha + np.add.reduceat(cells, starts, axis=1))
            return (by_cell + by_combination).sum(axis=0)

        with_outcome = log_marginal_likelihood(np.concatenate(counts), 2 * parents)
        return np.where(levels > 1, with_outcome - log_marginal_likelihood(counts.sum(axis=0), parents), 0.0)
