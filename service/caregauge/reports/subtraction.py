"""What two tables of the same people give away together.

Years pooled one way for a chart and another way for a table differ by a few people, as do a district and its beats.
"""

import numpy as np

from caregauge.validation.people import FEWEST_PEOPLE


def cross(codes: np.ndarray, levels: int, outcomes: np.ndarray, classes: int) -> np.ndarray:
    """Counts of shape (levels, classes)."""
    return np.bincount(codes * classes + outcomes, minlength=levels * classes).reshape(levels, classes)


def set_apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A few people whose number is some cells of one table less some cells of the other, or else nobody.

    Each argument gives every person's cell.
    """
    shared = cross(first, first.max() + 1, second, second.max() + 1).astype(float)
    left = _remainder(shared)
    if not left.any():
        left = _remainder(shared.T).T
    return np.flatnonzero(left[first, second]) if left.any() else np.empty(0, dtype=np.intp)


def _remainder(shared: np.ndarray) -> np.ndarray:
    """Where a few people remain, when the rows that lie wholly within some columns are taken from those columns."""
    chosen = np.eye(shared.shape[1], dtype=bool)  # Each column starts one attempt.
    while True:
        within = chosen @ shared.T
        # A row with many people in the chosen columns must be taken away whole, so its other columns join them.
        grown = chosen | ((within >= FEWEST_PEOPLE) @ shared > 0)
        if (grown == chosen).all():
            break
        chosen = grown
    partly = within < shared.sum(axis=1)
    remaining = (within * partly).sum(axis=1)
    small = np.flatnonzero((remaining > 0) & (remaining < FEWEST_PEOPLE))
    return np.outer(partly[small[0]], chosen[small[0]]) if len(small) else np.zeros(shared.shape, dtype=bool)
