"""Seeded splits that keep the classes' shares, and keep each person on one side."""

import numpy as np


def stratified_folds(
    outcomes: np.ndarray, people: np.ndarray | None, folds: int, random: np.random.Generator
) -> np.ndarray:
    """Each row's fold. A class is dealt out in turn, and the next class goes on where it ended."""
    person_of_row, _, place = _shuffled_within_class(outcomes, people, random)
    return random.permutation(folds)[place % folds][person_of_row]


def stratified_holdout(
    outcomes: np.ndarray, people: np.ndarray | None, share: float, random: np.random.Generator
) -> np.ndarray:
    """True for the rows to hold out: `share` of each class, to the nearest person."""
    person_of_row, strata, place = _shuffled_within_class(outcomes, people, random)
    sizes = np.bincount(strata)
    place_in_class = place - (np.cumsum(sizes) - sizes)[strata]
    return (place_in_class < np.floor(sizes * share + 0.5)[strata])[person_of_row]


def _shuffled_within_class(
    outcomes: np.ndarray, people: np.ndarray | None, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's person, each person's class (the highest, of several), and their place when sorted by it."""
    person_of_row = np.arange(len(outcomes)) if people is None else np.unique(people, return_inverse=True)[1]
    strata = np.zeros(person_of_row.max(initial=-1) + 1, dtype=np.intp)
    np.maximum.at(strata, person_of_row, outcomes.astype(np.intp))
    shuffled = random.permutation(len(strata))
    place = np.empty_like(shuffled)
    place[shuffled[np.argsort(strata[shuffled], kind="stable")]] = np.arange(len(strata))
    return person_of_row, strata, place
