"""The published protocol on 29 x 72, against the same search as a scikit-learn loop. Also the scorer's speed.

The loop is timed on one of the 10,000 inner partitions and multiplied. All times are CPU time on one core.

python -m benchmarks.linear_svm_speed
"""

import time

import numpy as np
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.linear_svm.demo import DEMOS, cohort
from caregauge.kinds.linear_svm.outer_cycle import balanced_accuracy, cross_validate
from caregauge.kinds.linear_svm.protocol import PUBLISHED_COSTS, Protocol, Sample
from caregauge.kinds.linear_svm.scorer import LinearSvmScorer
from caregauge.kinds.linear_svm.trainer import Settings, train

PUBLISHED = Protocol(costs=PUBLISHED_COSTS, balance_classes=False, wrapper_steps=36, wrapper_judged_on="test")
INNER_PARTITIONS = 10_000


def timed(work, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        result = work()
    return (time.process_time() - start) / repeats, result


def scikit_learn_loop(sample, random, shortcuts):
    """One inner partition at every cost. Returns the number of fits."""
    sample = sample.take(~sample.deal(1, 10, random)[0])
    test = sample.deal(1, 10, random)[0]
    values, fits = minmax_scale(sample.values), 0
    for cost in PUBLISHED_COSTS:
        selected, pool, best = [], set(range(values.shape[1])), 0.0
        for _ in range(PUBLISHED.wrapper_steps):
            accuracies = {}
            for column in random.permutation(sorted(pool)):
                chosen = values[:, [*selected, column]]
                svm = SVC(kernel="linear", C=cost).fit(chosen[~test], sample.outcomes[~test])
                accuracies[column] = balanced_accuracy(svm.decision_function(chosen[test]), sample.outcomes[test])
                if shortcuts and accuracies[column] == 1:
                    break
            fits += len(accuracies)
            top = max(accuracies, key=accuracies.get)
            pool.remove(top)
            if accuracies[top] >= best:
                selected, best = [*selected, top], accuracies[top]
            elif shortcuts:
                break
    return fits


def compare_training(sample):
    random = np.random.default_rng(0)
    cross_validate(sample, Protocol(1, 2, 1, 2), random)  # Compiles.
    ours, _ = timed(lambda: cross_validate(sample, PUBLISHED, random))
    print(f"CareGauge, the whole protocol: {ours:.1f} s")
    for name, shortcuts in (("scikit-learn loop", False), ("the loop with the same early stops", True)):
        seconds, fits = timed(lambda shortcuts=shortcuts: scikit_learn_loop(sample, random, shortcuts))
        whole = seconds * INNER_PARTITIONS
        print(f"{name}: {fits:,} fits in {seconds:.1f} s, so {whole / 3600:.1f} h in all: {whole / ours:,.0f} times")


def compare_scoring(sample, names):
    predictors = [Feature(name, "number", min=-1e6, max=1e6) for name in names]
    data = TrainingSet(predictors, sample.values, ("control", "case"), sample.outcomes.astype(int))
    trained = train(data, Settings(outer_repeats=2, inner_repeats=2, permutations=0))
    scorer = LinearSvmScorer(trained.parameters, predictors, data.classes)
    peer = SVC(kernel="linear").fit(minmax_scale(sample.values), sample.outcomes)
    for cases in (1, 1000):
        values = np.resize(sample.values, (cases, len(names)))
        ours, _ = timed(lambda values=values: scorer.score(values), 1000)
        theirs, _ = timed(lambda values=values: peer.decision_function(values), 200)
        print(f"score {cases:,}: {ours * 1e6:.0f} µs, SVC.decision_function {theirs * 1e6:.0f} µs")
    seconds, _ = timed(lambda: scorer.explain(sample.values[:1], UNADJUSTED, [1]), 1000)
    print(f"explain 1: {seconds * 1e6:.0f} µs")


def main():
    frame, names = cohort(), list(DEMOS[0].recipe["features"])
    sample = Sample(frame.select(names).to_numpy(order="c"), (frame["group"] == "case").to_numpy())
    compare_training(sample)
    compare_scoring(sample, names)


if __name__ == "__main__":
    main()
