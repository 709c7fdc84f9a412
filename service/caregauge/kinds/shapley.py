"""Shapley values of any function of a case, against reference cases that describe nobody."""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from math import comb
from typing import NamedTuple

import numpy as np

MOST_EXACT = 12
"""Exact values take 2^features scores for each reference case."""
_SAMPLED_SCORES = 32_768
_FEWEST_PAIRS = 4

Function = Callable[[np.ndarray], np.ndarray]


class Shapley(NamedTuple):
    baseline: float
    """The mean over the reference cases. With `values`, it adds up to the function of the case."""
    values: np.ndarray
    standard_errors: np.ndarray
    exact: bool


def reference_cases(values: np.ndarray, categories: Collection[int], count: int, seed: int) -> np.ndarray:
    """Each column is summarised on its own, in `count` equal slices, and shuffled on its own, so no row survives.

    A slice of a category gives its middle level. A slice of a number gives its mean, whole if the numbers are.
    """
    random = np.random.default_rng(seed)
    references = np.full((count, values.shape[1]), np.nan)
    for index, column in enumerate(values.T):
        known = np.sort(column[~np.isnan(column)])
        if not len(known):
            continue
        slices = np.array_split(known, max(min(count, len(known) // 2), 1))
        summary = np.array([part[len(part) // 2] if index in categories else part.mean() for part in slices])
        summary = summary if (known % 1).any() else summary.round()
        references[:, index] = random.permutation(summary[np.arange(count) * len(summary) // count])
    return references


def shapley(function: Function, case: np.ndarray, references: np.ndarray, used: Sequence[int]) -> Shapley:
    """`function` maps cases to one number each, and depends only on the columns in `used`."""
    exact = len(used) <= MOST_EXACT
    pairs = max(_FEWEST_PAIRS, _SAMPLED_SCORES // (2 * len(references) * max(len(used), 1)))
    random = np.random.default_rng(0)  # A case always gets the same explanation.
    values, variances = np.zeros(len(case)), np.zeros(len(case))
    for reference in references:
        same = (case == reference) | (np.isnan(case) & np.isnan(reference))
        players = np.array([column for column in used if not same[column]], dtype=np.intp)
        if not len(players):
            continue
        if exact:
            coalitions, weights = _all_coalitions(len(players))
            values[players] += weights @ function(_mixtures(case, reference, players, coalitions))
            continue
        # Each order is paired with its reverse, which cancels most of the error.
        forward = random.permuted(np.tile(np.arange(len(players)), (pairs, 1)), axis=1)
        places = np.concatenate([forward, len(players) - 1 - forward])
        coalitions = places[:, None, :] < np.arange(len(players) + 1)[:, None]
        scores = function(_mixtures(case, reference, players, coalitions.reshape(-1, len(players))))
        gains = np.take_along_axis(np.diff(scores.reshape(2 * pairs, -1)), places, axis=1)
        paired = (gains[:pairs] + gains[pairs:]) / 2
        values[players] += paired.mean(axis=0)
        variances[players] += paired.var(axis=0, ddof=1) / pairs
    count = len(references)
    return Shapley(float(function(references).mean()), values / count, np.sqrt(variances) / count, exact)


def _mixtures(case: np.ndarray, reference: np.ndarray, players: np.ndarray, coalitions: np.ndarray) -> np.ndarray:
    """For each coalition, the reference case with the case's own answers for the players in it."""
    mixtures = np.tile(reference, (len(coalitions), 1))
    mixtures[:, players] = np.where(coalitions, case[players], reference[players])
    return mixtures


@cache
def _all_coalitions(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Every coalition, with shape (2^players, players), and its weight in each player's value, transposed."""
    coalitions = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    others = coalitions.sum(axis=1, keepdims=True) - coalitions
    by_others = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    return coalitions, (np.where(coalitions, 1, -1) * by_others[others]).T
