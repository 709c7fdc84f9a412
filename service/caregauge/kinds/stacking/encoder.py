"""Fitting an encoding: scores for categories, values for gaps, and scales."""

from collections.abc import Mapping, Sequence

import numpy as np

from caregauge.kinds.splits import stratified_folds
from caregauge.kinds.stacking.encoding import Encoding

_FEW_LEVELS = 12
_PRIOR_ROWS = 20
"""A level's class shares are shrunk as if it had this many more rows, with the shares of all rows."""
_COMMON_FROM = 100
"""A level with this many rows has one score. Were it scored by fold, boosting would learn the folds' exact values
as the mark of a real row, and take every new case for a synthetic one."""
_FOLDS = 5


def fit_encoding(
    values: np.ndarray,
    outcomes: np.ndarray,
    people: np.ndarray | None,
    categories: Sequence[int],
    fill_by: Mapping[int, Sequence[int]],
    seed: int,
) -> tuple[Encoding, np.ndarray]:
    """The encoding, and the training rows as the members are to see them.

    A category with many levels gets a second column, for how common the level is. In such a category, a training row
    of a rare level is scored from other people's rows: with its own among them, the score would give its outcome away.
    """
    sources = list(range(values.shape[1]))
    tables: list[np.ndarray] = [np.empty(0)]

    def store(table: np.ndarray) -> tuple[int, int]:
        start = sum(map(len, tables))
        tables.append(np.append(table, np.nan))
        return start, len(table)

    fills = [
        (number, category, *store(_means_by_level(values[:, number], values[:, category])))
        for number, by in fill_by.items()
        for category in by
    ]
    folds = stratified_folds(outcomes, people, _FOLDS, np.random.default_rng(seed))
    lookups, cross_fitted = [], {}
    for category in categories:
        known = ~np.isnan(values[:, category])
        codes = values[known, category].astype(np.intp)
        counts = np.zeros((_FOLDS, codes.max(initial=0) + 1, outcomes.max() + 1))
        np.add.at(counts, (folds[known], codes, outcomes[known]), 1)
        total = counts.sum(axis=0)
        sizes = total.sum(axis=1)
        axis = _leading_axis(total)
        lookups.append((category, *store(np.where(sizes > 0, _departures(total) @ axis, np.nan))))
        if np.count_nonzero(sizes) > _FEW_LEVELS:
            lookups.append((len(sources), *store(np.where(sizes > 0, np.log1p(sizes), np.nan))))
            sources.append(category)
            scores = np.array([_departures(total - fold) @ axis for fold in counts])
            rare = np.flatnonzero(known)[sizes[codes] < _COMMON_FROM]
            cross_fitted[category] = rare, scores[folds[rare], values[rare, category].astype(np.intp)]

    unscaled = Encoding(
        sources=np.array(sources, dtype=np.int64),
        tables=np.concatenate(tables),
        lookups=np.array(lookups, dtype=np.int64).reshape(-1, 3).T.copy(),
        fills=np.array(fills, dtype=np.int64).reshape(-1, 4),
        centres=np.zeros(len(sources)),
        multipliers=np.ones(len(sources)),
    )
    columns = unscaled.columns(values)
    for category, (rare, scores) in cross_fitted.items():
        columns[rare, category] = scores
    centres, multipliers = np.array([_scale(column) for column in columns.T]).T.copy()
    encoding = unscaled._replace(centres=centres, multipliers=multipliers)
    return encoding, encoding.standardise(columns)


def _means_by_level(numbers: np.ndarray, codes: np.ndarray) -> np.ndarray:
    known = ~np.isnan(numbers) & ~np.isnan(codes)
    levels = codes[known].astype(np.intp)
    sizes = np.bincount(levels)
    return np.bincount(levels, numbers[known]) / np.where(sizes > 0, sizes, np.nan)


def _departures(counts: np.ndarray) -> np.ndarray:
    """How far each level's class shares lie from those of all rows. Both have shape (levels, classes)."""
    shares = counts.sum(axis=0) / max(counts.sum(), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    return (counts - sizes * shares) / (sizes + _PRIOR_ROWS) / np.sqrt(np.where(shares > 0, shares, 1))


def _leading_axis(counts: np.ndarray) -> np.ndarray:
    """The mix of classes along which the levels differ most, as in correspondence analysis."""
    weighted = _departures(counts) * np.sqrt(counts.sum(axis=1, keepdims=True))
    axis = np.linalg.svd(weighted, full_matrices=False)[2][0]
    return -axis if axis[0] > 0 else axis


def _scale(column: np.ndarray) -> tuple[float, float]:
    known = column[~np.isnan(column)]
    if not len(known) or known.min() == known.max():
        return 0.0, 0.0
    size = np.abs(known).max()  # Dividing by it keeps the squares of huge and tiny units in range.
    return (known / size).mean() * size, 1 / ((known / size).std() * size)
