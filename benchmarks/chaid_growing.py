"""CPU time and memory to grow an Exhaustive CHAID tree on 22 synthetic counts, beside the `CHAID` package.

    python -m benchmarks.chaid_growing --peer-python PYTHON_WITH_CHAID

Each run has its own process. Both get the same rows, ordinal predictors, depth 3 and minimum sizes 100 and 50.
Memory is what the process's peak gains while it grows the tree (Linux).
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np

PREDICTORS = 22


def synthetic_counts(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Skewed, correlated counts, of which the first eight bear on an outcome that about one in seven has."""
    random = np.random.default_rng(0)
    adversity = random.gamma(1, 1, rows)
    values = np.empty((rows, PREDICTORS))
    for column, mean in enumerate(random.uniform(0.05, 1.5, PREDICTORS)):
        values[:, column] = random.poisson(mean * adversity)
    log_odds = -2.9 + 0.35 * sum(np.log1p(values[:, column]) for column in range(8))
    return values, (random.logistic(size=rows) < log_odds).astype(int)


def grower(name: str) -> Callable[[np.ndarray, np.ndarray], int]:
    """A function that grows a tree and returns its number of nodes."""
    if name == "caregauge":
        from caregauge.kinds.chaid.estimator import ChaidClassifier

        return lambda values, outcomes: len(ChaidClassifier("count").fit(values, outcomes).tree_.nodes)
    from CHAID import Tree

    limits = {"max_depth": 3, "min_parent_node_size": 100, "min_child_node_size": 50}
    return lambda values, outcomes: len(
        Tree.from_numpy(
            values, outcomes, variable_types=["ordinal"] * PREDICTORS, is_exhaustive=True, **limits
        ).tree_store
    )


def measure(name: str, rows: int) -> dict[str, float]:
    grow, data = grower(name), synthetic_counts(rows)
    peak_before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    nodes = grow(*data)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": seconds, "nodes": nodes, "added_mib": (peak - peak_before) / 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that has the CHAID package")
    parser.add_argument("--rows", type=int, nargs="+", default=[3_000, 100_000, 1_000_000])
    parser.add_argument("--only", choices=["caregauge", "CHAID"], help="measure one, in this process, as JSON")
    options = parser.parse_args()
    if options.only:
        print(json.dumps(measure(options.only, options.rows[0])))
        return
    for rows in options.rows:
        seconds = {}
        for name, python in (("caregauge", sys.executable), ("CHAID", options.peer_python)):
            run = json.loads(subprocess.check_output([python, __file__, "--only", name, "--rows", str(rows)]))
            seconds[name] = run["seconds"]
            print(
                f"{rows:>9,} rows  {name:<9} {run['seconds']:7.2f} s {run['added_mib']:5.0f} MiB {run['nodes']:5} nodes"
            )
        print(f"{rows:>9,} rows  {seconds['CHAID'] / seconds['caregauge']:.1f} times as fast", flush=True)


if __name__ == "__main__":
    main()
