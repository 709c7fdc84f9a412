"""Counting each person once, and never setting a few apart."""

import numpy as np

FEWEST_PEOPLE = 11
"""No stored count, report or metric sets apart fewer."""
ONE_ROW_EACH = "Where rows share an id, one of them was drawn at random, so that n counts people."


def one_row_each(rows: np.ndarray, people: np.ndarray, seed: int) -> np.ndarray:
    """One of `rows` for each person, in order: a second row of the same person would narrow every interval."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    return np.sort(shuffled[np.unique(people[shuffled], return_index=True)[1]])
