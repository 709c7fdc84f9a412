"""Bins and likelihood tables, from training rows."""

from collections.abc import Sequence

import numpy as np

from caregauge.kinds.naive_bayes.items import Item, Items


def candidate_items(values: np.ndarray, levels: Sequence[int], bins: int) -> Items:
    """Every column that could tell two people apart. `levels` is 0 for a quantity."""
    items = []
    for column, size in enumerate(levels):
        if size > 1:
            items.append(Item(column, int(size)))
        elif size == 0 and (edges := bin_edges(values[:, column], bins)):
            items.append(Item(column, len(edges) + 1, edges))
    return Items(items)


def bin_edges(values: np.ndarray, bins: int) -> list[float]:
    """Each bin takes an equal share of the rows that are left, so a count that is mostly 0 still gets several."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) <= bins:
        return distinct[1:].tolist()
    rows_below = np.cumsum(counts) - counts
    edges, first = [], 0
    for bins_left in range(bins, 1, -1):
        target = rows_below[first] + (counts.sum() - rows_below[first]) / bins_left
        first += 1 + int(np.abs(rows_below[first + 1 :] - target).argmin())
        edges.append(float(distinct[first]))
        if first == len(distinct) - 1:
            break
    return edges


def count_answers(items: Items, slots: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Shape (2, slots): among non-cases, then cases."""
    size = len(items.is_answer)
    return np.stack([np.bincount(slots[outcomes == side].ravel(), minlength=size) for side in (0, 1)]) * items.is_answer


def pseudo_counts(items: Items, counts: np.ndarray, smoothing: float) -> np.ndarray:
    """`smoothing` for each level in the rarer class, and in proportion in the other.

    Equal pseudo-counts would make every rare answer, even one that nobody gave, evidence for the rarer class.
    """
    totals = np.maximum(items.totals(counts), 1)
    return (smoothing * totals / totals.min(axis=0))[:, items.item_of_slot] * items.is_answer


def likelihoods(items: Items, counts: np.ndarray, smoothing: float) -> np.ndarray:
    """Shape (2, slots), and 1 for "not answered"."""
    smoothed = np.where(_compares(items, counts), counts + pseudo_counts(items, counts, smoothing), 1)
    # Pseudo-counts decide how a level's people divide between the classes, but must not make a rare level common.
    people = (counts.sum(axis=0) + 0.5) * smoothed / smoothed.sum(axis=0) * items.is_answer
    return np.where(items.is_answer, people / items.totals(people)[:, items.item_of_slot], 1.0)


def log_ratios(items: Items, counts: np.ndarray, smoothing: float) -> np.ndarray:
    non_cases, cases = likelihoods(items, counts, smoothing)
    return np.log(cases / non_cases)


def left_out_log_ratios(items: Items, counts: np.ndarray, smoothing: float) -> np.ndarray:
    """Shape (2, slots): the ratio for a non-case's answer, then a case's, without that person's own count."""
    smoothed, own = counts + pseudo_counts(items, counts, smoothing), _compares(items, counts) & (counts > 0)
    totals = items.totals(smoothed)[:, items.item_of_slot]
    change = np.log1p(-(own / np.maximum(smoothed, 1))) - np.log1p(-(own / totals))
    return log_ratios(items, counts, smoothing) + change * [[-1], [1]]


def _compares(items: Items, counts: np.ndarray) -> np.ndarray:
    """For each slot, whether it is an answer to an item that both classes answered. Any other is no evidence."""
    return items.is_answer & (items.totals(counts).min(axis=0) > 0)[items.item_of_slot]
