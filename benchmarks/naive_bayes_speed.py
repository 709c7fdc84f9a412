"""Times naive Bayes on synthetic data of the size in Tadei et al. 2019: 10,665 people, 903 items, 100 splits."""

import argparse
import resource
import time
import timeit

import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.naive_bayes import CategoricalNB

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.contract import Scorer, TrainingSet
from caregauge.kinds.naive_bayes.scorer import SCORER
from caregauge.kinds.naive_bayes.trainer import Settings, train
from caregauge.progress import silent

ITEMS, RELATED_ITEMS = 903, 150
PROFILES = {"girls": (5451, 0.03), "boys": (5184, 0.007)}


def synthetic_survey(rows: int, base_rate: float, random: np.random.Generator) -> TrainingSet:
    outcomes = (random.permutation(rows) < rows * base_rate).astype(int)
    tendencies = 0.3 * random.standard_normal((rows, 1)) + 0.95 * random.standard_normal((rows, ITEMS))
    tendencies[:, :RELATED_ITEMS] += outcomes[:, None] * np.linspace(1.2, 0.2, RELATED_ITEMS)
    sizes = random.choice([2, 2, 2, 3, 5], ITEMS)
    values = np.clip(np.floor(2 * tendencies - 1), 0, sizes - 1)
    values[random.random(values.shape) < random.uniform(0, 0.3, ITEMS)] = np.nan
    predictors = [Feature(f"q{index}", "category", tuple("abcde"[:size])) for index, size in enumerate(sizes)]
    return TrainingSet(predictors, values, ("no", "yes"), outcomes)


def cpu_seconds() -> float:
    get_reusable_executor().shutdown()  # A worker's time is counted once it has ended.
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def microseconds(call, *arguments) -> float:
    return min(timeit.repeat(lambda: call(*arguments), number=50, repeat=20, timer=time.process_time)) / 50 * 1e6


def compare_scoring(scorer: Scorer, data: TrainingSet) -> None:
    """scikit-learn takes no gaps, so both get complete records, and it gets only the used items."""
    complete = np.nan_to_num(data.values)
    used = complete[:, scorer.used].astype(int)
    peer = CategoricalNB().fit(used, data.outcomes)
    for cases in (1, 1000):
        ours, theirs = microseconds(scorer.score, complete[:cases]), microseconds(peer.predict_proba, used[:cases])
        print(f"Scoring {cases:,}: {ours:.0f} µs; CategoricalNB {theirs:.0f} µs; ratio {theirs / ours:.1f}")
    print(f"Explaining 1: {microseconds(scorer.explain, data.values[:1], UNADJUSTED, [1]):.0f} µs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--selection", choices=["bayes_factor", "sparse"], default="bayes_factor")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    profiles = {name: synthetic_survey(*size, random) for name, size in PROFILES.items()}

    cpu, wall = cpu_seconds(), time.perf_counter()
    with joblib.parallel_config(n_jobs=arguments.workers):
        models = {name: train(data, Settings(selection=arguments.selection), silent) for name, data in profiles.items()}
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    chosen = ", ".join(f"{len(model.details['items'])} items for {name}" for name, model in models.items())
    print(f"Training ({arguments.selection}): {wall:.1f} s with {arguments.workers} workers, {cpu:.1f} CPU s; {chosen}")

    girls = profiles["girls"]
    compare_scoring(SCORER(models["girls"].parameters, girls.predictors, girls.classes), girls)


if __name__ == "__main__":
    main()
