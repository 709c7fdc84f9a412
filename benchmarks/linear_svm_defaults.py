"""Balanced accuracy of the linear SVM by its settings, on simulated studies with 4,000 fresh cases each.

python -m benchmarks.linear_svm_defaults [--studies 12]
"""

import argparse
import time

import numpy as np

from caregauge.kinds.linear_svm.inner_cycle import fit_ensemble
from caregauge.kinds.linear_svm.outer_cycle import balanced_accuracy
from caregauge.kinds.linear_svm.protocol import COSTS, PUBLISHED_COSTS, Protocol, Sample

FRESH_CASES = 4000
FACTORS = 4
# The slow variants get smaller ensembles, which can only count against them.
BOTH = Protocol(inner_repeats=2, costs=COSTS, wrapper_judged_on="both", wrapper_steps=14)
TEST = Protocol(inner_repeats=10, costs=PUBLISHED_COSTS, wrapper_judged_on="test", wrapper_steps=14)
VARIANTS = {
    "no wrapper": TEST._replace(wrapper_steps=0),
    "judged on test rows, 14 steps": TEST,
    "judged on training rows, 14 steps": BOTH._replace(wrapper_judged_on="training"),
    **{f"judged on both, {steps} steps": BOTH._replace(wrapper_steps=steps) for steps in (3, 7, 14, 28)},
    "judged on both, 14 steps, C to 16": BOTH._replace(costs=(*COSTS, 16.0)),
}
# Rows, share of cases, measures, measures that differ, by how many standard deviations, variance from shared factors.
DESIGNS = [
    (29, 0.5, 72, 2, 1.5, 0.4),
    (29, 0.5, 72, 10, 0.8, 0.4),
    (29, 0.5, 72, 36, 0.5, 0.1),
    (50, 0.5, 72, 3, 1.1, 0.1),
    (50, 0.5, 72, 10, 0.6, 0.7),
    (50, 0.3, 30, 5, 0.8, 0.4),
    (50, 0.5, 200, 10, 0.8, 0.4),
]


def study(random, rows, share, measures, differing, effect, shared):
    loadings = random.normal(size=(FACTORS, measures))
    loadings *= np.sqrt(shared) / np.linalg.norm(loadings, axis=0)

    def draw(size):
        outcomes = np.arange(size) < size * share
        values = random.normal(size=(size, FACTORS)) @ loadings
        values += random.normal(scale=np.sqrt(1 - shared), size=values.shape)
        values[outcomes, :differing] += effect
        return Sample(values, outcomes)

    return draw(rows), draw(FRESH_CASES)


def accuracy(training, fresh, protocol):
    plane = fit_ensemble(training, protocol, np.random.default_rng(0)).plane
    return balanced_accuracy(plane.scores(fresh.values), fresh.outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=12)
    studies = parser.parse_args().studies
    random = np.random.default_rng(0)
    samples = [[study(random, *design) for _ in range(studies)] for design in DESIGNS]
    for name, variant in VARIANTS.items():
        start = time.process_time()
        means = [np.mean([accuracy(*pair, variant) for pair in of_design]) for of_design in samples]
        by_design = " ".join(f"{mean:.3f}" for mean in means)
        print(f"{name:36} {np.mean(means):.3f}  by design {by_design}  {time.process_time() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
