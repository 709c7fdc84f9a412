"""The outer cycle: every row is scored by ensembles that were built without it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import joblib
import numpy as np

from caregauge.kinds.linear_svm.compiled import TIED
from caregauge.kinds.linear_svm.hyperplane import Hyperplane, known_means, mean_of
from caregauge.kinds.linear_svm.inner_cycle import Ensemble, fit_ensemble
from caregauge.kinds.linear_svm.protocol import Protocol, Sample
from caregauge.kinds.linear_svm.stability import Stability, stability
from caregauge.progress import Progress, silent

STEP = "Nested cross-validation"


class CrossValidation(NamedTuple):
    plane: Hyperplane
    """The mean of all the models."""
    scores: np.ndarray
    """Each row's mean decision score from the models that held it out."""
    tests: list[np.ndarray]
    """For each outer partition, true for the rows that it held out."""
    planes: list[Hyperplane]
    costs: list[float]
    models: int
    stability: Stability


def cross_validate(
    sample: Sample, protocol: Protocol, random: np.random.Generator, progress: Progress = silent, spread: bool = True
) -> CrossValidation:
    """With `spread`, the partitions go to joblib's workers. Each has its own seed, so their number changes nothing."""
    tests = sample.deal(protocol.outer_repeats, protocol.outer_folds, random)
    seeds = random.integers(2**63, size=len(tests))
    # The values go on their own, so that joblib shares them between tasks instead of copying them.
    tasks = (
        joblib.delayed(_fit_without)(*sample, test, protocol, seed) for test, seed in zip(tests, seeds, strict=True)
    )
    results = joblib.Parallel(return_as="generator")(tasks) if spread else (work(*args) for work, args, _ in tasks)
    ensembles: list[Ensemble] = list(counted(results, STEP, len(tests), progress))

    planes, totals = [ensemble.plane for ensemble in ensembles], np.zeros(len(sample.outcomes))
    for test, plane in zip(tests, planes, strict=True):
        totals[test] += plane.scores(sample.values[test])
    return CrossValidation(
        plane=mean_of(planes, known_means(sample.values)),
        scores=totals / protocol.outer_repeats,
        tests=tests,
        planes=planes,
        costs=[ensemble.cost for ensemble in ensembles],
        models=sum(ensemble.tally.models for ensemble in ensembles),
        stability=stability([ensemble.tally for ensemble in ensembles]),
    )


def recalls(scores: np.ndarray, outcomes: np.ndarray) -> tuple[float, float]:
    """Sensitivity and specificity. A positive score predicts the positive class, and a score of zero is half right."""
    positive = np.where(np.abs(scores) < TIED, 0.5, scores > 0)
    return float(positive[outcomes].mean()), float(1 - positive[~outcomes].mean())


def balanced_accuracy(scores: np.ndarray, outcomes: np.ndarray) -> float:
    return sum(recalls(scores, outcomes)) / 2


def counted(results: Iterable, step: str, total: int, progress: Progress) -> Iterator:
    progress(step, 0, total)
    for done, result in enumerate(results, 1):
        progress(step, done, total)
        yield result


def _fit_without(
    values: np.ndarray, outcomes: np.ndarray, people: np.ndarray | None, test: np.ndarray, protocol: Protocol, seed: int
) -> Ensemble:
    return fit_ensemble(Sample(values, outcomes, people).take(~test), protocol, np.random.default_rng(seed))
