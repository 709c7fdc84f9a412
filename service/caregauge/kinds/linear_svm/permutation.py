"""The permutation test. Every run, observed or permuted, repeats the whole protocol from the folds on."""

from typing import NamedTuple

import joblib
import numpy as np

from caregauge.kinds.linear_svm.compiled import TIED
from caregauge.kinds.linear_svm.outer_cycle import CrossValidation, balanced_accuracy, counted, cross_validate
from caregauge.kinds.linear_svm.protocol import Protocol, Sample
from caregauge.progress import Progress, silent

STEP = "Permutation test"


class PermutationTest(NamedTuple):
    observed: float
    """The held-out balanced accuracy with the true outcomes, under the test's own protocol."""
    permuted: np.ndarray
    p_value: float
    column_p_values: np.ndarray
    """Corrected across columns."""


def permutation_test(
    sample: Sample, protocol: Protocol, permutations: int, seed: int, progress: Progress = silent
) -> PermutationTest:
    tasks = (joblib.delayed(_run)(*sample, protocol, seed, number) for number in range(permutations + 1))
    runs = counted(joblib.Parallel(return_as="generator")(tasks), STEP, permutations + 1, progress)
    accuracies, separations = (np.array(part) for part in zip(*runs, strict=True))
    p_value = float(np.mean(accuracies > accuracies[0] - TIED))
    return PermutationTest(float(accuracies[0]), accuracies[1:], p_value, corrected_p_values(separations))


def corrected_p_values(separations: np.ndarray) -> np.ndarray:
    """Westfall and Young's single step: how often any column of a run reaches what this one does in the first.

    `separations` has shape (runs, columns).
    """
    highest = np.sort(separations.max(axis=1))
    return (len(highest) - np.searchsorted(highest, separations[0] - TIED)) / len(highest)


def column_separations(result: CrossValidation, sample: Sample) -> np.ndarray:
    """The correlation with the outcome of what each column adds to the held-out scores, or 0 if it adds nothing.

    A column's weight would be a weak thing to test: the wrapper gives the luckiest noise as much as a real signal.
    """
    terms = np.zeros(sample.values.shape)
    for test, plane in zip(result.tests, result.planes, strict=True):
        terms[test] += plane.terms(sample.values[test])
    spreads = terms.std(axis=0) * sample.outcomes.std()
    covariances = (terms * (sample.outcomes - sample.outcomes.mean())[:, None]).mean(axis=0)
    return covariances / np.where(spreads > TIED, spreads, np.inf)


def permute(outcomes: np.ndarray, people: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """People exchange outcomes, not rows, since the rows of one person are alike even where nothing predicts."""
    if people is None:
        return random.permutation(outcomes)
    _, first_rows, person_of_row, sizes = np.unique(people, return_index=True, return_inverse=True, return_counts=True)
    if np.array_equal(outcomes[first_rows][person_of_row], outcomes):
        return random.permutation(outcomes[first_rows])[person_of_row]
    permuted, by_person = outcomes.copy(), np.argsort(person_of_row, kind="stable")
    for size in np.unique(sizes):
        rows = by_person[sizes[person_of_row[by_person]] == size].reshape(-1, size)
        permuted[rows] = outcomes[random.permutation(rows)]
    return permuted


def _run(
    values: np.ndarray, outcomes: np.ndarray, people: np.ndarray | None, protocol: Protocol, seed: int, number: int
) -> tuple[float, np.ndarray]:
    """Run 0 keeps the true outcomes."""
    random = np.random.default_rng([seed, number])
    sample = Sample(values, permute(outcomes, people, random) if number else outcomes, people)
    result = cross_validate(sample, protocol, random, spread=False)
    return balanced_accuracy(result.scores, sample.outcomes), column_separations(result, sample)
