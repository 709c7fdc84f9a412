"""Balanced accuracy of the linear SVM by wrapper length, on simulated studies with 4,000 fresh cases each.

python benchmarks/linear_svm_wrapper_length.py [--studies 12]
"""

import argparse

import numpy as np

from caregauge.kinds.linear_svm.inner_cycle import fit_ensemble
from caregauge.kinds.linear_svm.outer_cycle import balanced_accuracy
from caregauge.kinds.linear_svm.protocol import Protocol, Sample

FRESH_CASES = 4000
FACTORS = 4
VARIANTS = {str(steps): Protocol(wrapper_steps=steps) for steps in (0, 3, 5, 7, 10, 14, 20, 36)} | {
    "14 unweighted": Protocol(wrapper_steps=14, balance_classes=False)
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


def accuracy(training, fresh, protocol, random):
    return balanced_accuracy(fit_ensemble(training, protocol, random).plane.scores(fresh.values), fresh.outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=12)
    studies = parser.parse_args().studies
    random = np.random.default_rng(0)
    print(f"{'wrapper steps':34}", *(f"{name:>5}" for name in VARIANTS))
    means = []
    for design in DESIGNS:
        samples = [study(random, *design) for _ in range(studies)]
        means.append([np.mean([accuracy(*pair, variant, random) for pair in samples]) for variant in VARIANTS.values()])
        print(f"{design!s:34}", *(f"{mean:.3f}" for mean in means[-1]), flush=True)
    print(f"{'mean':34}", *(f"{mean:.3f}" for mean in np.mean(means, axis=0)))


if __name__ == "__main__":
    main()
