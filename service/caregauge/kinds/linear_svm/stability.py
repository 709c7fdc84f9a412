"""How alike the ensemble's models weight each column. The models share rows, so these describe and do not test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

RATIO_VARIANT = (
    "NeuroMiner 1.05: the mean unit-length weight of the models that use the feature, divided by the median over "
    "outer partitions of its standard deviation"
)
_NO_SPREAD = 1e-9


class Tally(NamedTuple):
    """One outer partition's weight vectors, each scaled to unit length. A zero weight counts as missing."""

    models: int
    positive: np.ndarray
    negative: np.ndarray
    total: np.ndarray
    spread: np.ndarray
    """The standard deviation, or NaN where no model uses the column."""


class Stability(NamedTuple):
    selection_frequency: np.ndarray
    sign_consistency: np.ndarray
    cross_validation_ratio: np.ndarray
    """NaN where the weights do not vary."""


def tally(weights: np.ndarray) -> Tally:
    """`weights` has shape (models, columns)."""
    lengths = np.sqrt((weights**2).sum(axis=1, keepdims=True))
    unit = weights / np.where(lengths > 0, lengths, 1)
    positive, negative, total = (unit > 0).sum(axis=0), (unit < 0).sum(axis=0), unit.sum(axis=0)
    uses = np.where(positive + negative, positive + negative, np.nan)
    squares = np.where(unit != 0, (unit - total / uses) ** 2, 0).sum(axis=0)
    return Tally(len(weights), positive, negative, total, np.sqrt(squares / uses))


def stability(tallies: Sequence[Tally]) -> Stability:
    *sums, spreads = (np.array(part) for part in zip(*tallies, strict=True))
    models, positive, negative, total = (part.sum(axis=0) for part in sums)
    uses = positive + negative
    used = uses > 0
    spread, ratio = np.zeros(len(uses)), np.full(len(uses), np.nan)
    spread[used] = np.nanmedian(spreads[:, used], axis=0)
    np.divide(total, uses * spread, out=ratio, where=spread > _NO_SPREAD)
    consistency = np.abs(positive - negative) * uses / models**2
    return Stability(uses / models, consistency, ratio)
