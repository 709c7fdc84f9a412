"""Time fitting and prediction against the same stack in scikit-learn's StackingClassifier.

    OMP_NUM_THREADS=1 python -m benchmarks.stacking_speed EXPORT [--save-peer FILE]

EXPORT is the City of Chicago's crime export. Times are CPU time on one core. The peer has the same members,
balancer and combiner. It is handed rows that are already encoded, and it does not calibrate.
"""

import argparse
import time
from pathlib import Path

import joblib
import numpy as np
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier

from benchmarks.stacking_data import read_chicago
from caregauge.kinds.stacking.members import new_balancer, new_combiner, new_members
from caregauge.kinds.stacking.trainer import Settings, new_estimator


def scikit_learn_stack(estimator, outcomes, predictors):
    counts = np.bincount(outcomes)
    members = new_members(estimator.sizes, int(counts.max()) * len(counts), len(counts), seed=0)
    steps = {name: [member] for name, member in members.items()}
    steps["nearest_neighbours"].insert(0, make_column_transformer(("passthrough", list(range(predictors)))))
    balancer = new_balancer(outcomes, seed=0).set_params(sampling_strategy="auto")
    return StackingClassifier(
        [(name, make_pipeline(balancer, *member)) for name, member in steps.items()],
        new_combiner(estimator.sizes, len(outcomes), seed=0),
        cv=estimator.folds,
        passthrough=estimator.passthrough,
    )


def cpu_seconds(function, arguments):
    """The mean over calls with each argument in turn."""
    started = time.process_time()
    for argument in arguments:
        function(argument)
    return (time.process_time() - started) / len(arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("export", type=Path)
    parser.add_argument("--save-peer", type=Path, help="keep the fitted StackingClassifier, for a server to load")
    arguments = parser.parse_args()
    data, held = read_chicago(arguments.export)
    values, outcomes, cases = data.values[~held], data.outcomes[~held], data.values[held]
    ours = new_estimator(data, Settings())
    encoding, rows = ours.encode(values, outcomes, None, seed=0)
    peer, peer_cases = scikit_learn_stack(ours, outcomes, values.shape[1]), encoding.apply(cases)

    def report(task, our_seconds, peer_seconds):
        print(f"| {task} | {our_seconds * 1e3:,.3f} | {peer_seconds * 1e3:,.3f} | {peer_seconds / our_seconds:.1f} |")

    print("| Task | CareGauge, ms | scikit-learn, ms | Ratio |\n|---|---|---|---|")
    report(
        f"Fit {len(values):,} rows",
        cpu_seconds(lambda X: ours.fit(X, outcomes), [values]),
        cpu_seconds(lambda X: peer.fit(X, outcomes), [rows]),
    )
    for size, calls in ((1, 400), (1000, 4)):
        batches = [slice(call * size, (call + 1) * size) for call in range(calls)]
        report(
            f"Predict {size:,}",
            cpu_seconds(ours.stack_.predict_proba, [cases[batch] for batch in batches]),
            cpu_seconds(peer.predict_proba, [peer_cases[batch] for batch in batches]),
        )
    if arguments.save_peer:
        joblib.dump(peer, arguments.save_peer)


if __name__ == "__main__":
    main()
