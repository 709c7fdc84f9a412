"""What one run of repeated nested cross-validation does, and on what."""

from typing import Literal, NamedTuple

import numpy as np

from caregauge.kinds.splits import stratified_folds

Judged = Literal["test", "training", "both"]

PUBLISHED_COSTS = tuple(2.0**power for power in range(-6, 5))
COSTS = (1 / 16, 1 / 4, 1.0, 4.0)
"""In simulation, higher costs triple the time and gain next to nothing."""
FEWEST_IN_A_CLASS = 3
"""One for the outer fold, one for the inner fold, and one to train on."""


class Protocol(NamedTuple):
    outer_repeats: int = 10
    outer_folds: int = 10
    inner_repeats: int = 10
    inner_folds: int = 10
    costs: tuple[float, ...] = COSTS
    """In ascending order."""
    balance_classes: bool = True
    wrapper_steps: int = 14
    """0 turns the wrapper off, so that every model has every column."""
    wrapper_judged_on: Judged = "both"
    rows_per_model: int = 500


class Sample(NamedTuple):
    values: np.ndarray
    """Shape (rows, columns), with NaN for gaps."""
    outcomes: np.ndarray
    """True for the positive class."""
    people: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.values[rows], self.outcomes[rows], None if self.people is None else self.people[rows])

    def people_in(self, outcome: bool) -> int:
        rows = self.outcomes == outcome
        return int(rows.sum()) if self.people is None else len(np.unique(self.people[rows]))

    def smaller_class(self) -> int:
        return min(self.people_in(True), self.people_in(False))

    def fitting_folds(self, folds: int) -> int:
        """No more folds than the smaller class can fill."""
        return max(2, min(folds, self.smaller_class()))

    def deal(self, repeats: int, folds: int, random: np.random.Generator) -> list[np.ndarray]:
        """For each fold of each repeat, true for its test rows."""
        folds = self.fitting_folds(folds)
        deals = [stratified_folds(self.outcomes, self.people, folds, random) for _ in range(repeats)]
        return [deal == fold for deal in deals for fold in range(folds)]


def class_shares(outcomes: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1 over `among`, and to the same for each class that is present."""
    counts = np.bincount(outcomes[among], minlength=2)
    return among / (np.maximum(counts, 1) * np.count_nonzero(counts))[outcomes.astype(np.intp)]
