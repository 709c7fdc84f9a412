"""Times `caregauge score` on a large synthetic CSV, beside pandas and scikit-learn.

python -m benchmarks.score_file [--rows N] [--kind KIND]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.serving.workloads import NAME, prepare
from caregauge.scoring.examples import as_answers

PEER_PYTHON = Path(__file__).parents[1] / ".venv-mlserver" / "bin" / "python"
PEER = Path(__file__).with_name("score_file_peer.py")
ROWS_AT_ONCE = 200_000
# A child inherits its parent's peak memory, so each command is started by a small process that measures it.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "wb"), check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def write_cases(kind: str, folder: Path, rows: int) -> Path:
    model, values, _ = prepare(kind, folder, None)
    (folder / "features.json").write_text(json.dumps({feature.name: feature.levels for feature in model.features}))
    path = folder / f"cases-{rows}.csv"
    if not path.exists():
        pool, random = pl.DataFrame([as_answers(model, row) for row in values]), np.random.default_rng(0)
        with path.open("wb") as file:
            for start in range(0, rows, ROWS_AT_ONCE):
                numbers = pl.Series("id", np.arange(start, min(start + ROWS_AT_ONCE, rows)))
                answers = [column.gather(random.integers(pool.height, size=len(numbers))) for column in pool]
                pl.DataFrame([numbers.cast(pl.String).str.zfill(8), *answers]).write_csv(file, include_header=not start)
    return path


def measure(command: list, folder: Path) -> tuple[float, float, float]:
    """Seconds, CPU seconds and peak bytes."""
    paths = {"CAREGAUGE_STORE": str(folder / "store"), "CAREGAUGE_HOME": str(folder / "home")}
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", MEASURE, folder / "output.csv", *command], env=os.environ | paths, cwd=folder
    )
    return time.perf_counter() - started, *map(float, printed.split())


def compare(kind: str, folder: Path, rows: int, repeats: int) -> None:
    cases = write_cases(kind, folder, rows)
    peer = [PEER_PYTHON, PEER, folder / "peer.joblib", folder / "features.json", cases]
    commands = {
        "pandas and scikit-learn, writing nothing": peer,
        "pandas and scikit-learn, writing id and probability": [*peer, folder / "peer.csv"],
        "caregauge score": [Path(sys.executable).with_name("caregauge"), "score", NAME, cases],
    }
    runs = [[measure(command, folder) for command in commands.values()] for _ in range(repeats)]
    written = pl.scan_csv(folder / "output.csv").select(pl.col("probability").count()).collect().item()
    assert written == rows, f"{written:,} rows were scored"
    print(f"{kind}: {rows:,} synthetic rows, {cases.stat().st_size / 1e6:,.0f} MB; medians of {repeats}")
    for name, (seconds, cpu_seconds, peak_bytes) in zip(commands, np.median(runs, axis=0), strict=True):
        print(f"{name:52} {seconds:6.1f} s {cpu_seconds:6.1f} CPU s {peak_bytes / 1e6:7,.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--kind", choices=["naive_bayes", "chaid", "linear_svm"], default="naive_bayes")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keeps the model and the file for another run")
    options = parser.parse_args()
    if not PEER_PYTHON.exists():
        parser.error("pandas is in the peers' environment: run `make .venv-mlserver/.installed`")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute() / options.kind
        folder.mkdir(parents=True, exist_ok=True)
        compare(options.kind, folder, options.rows, options.repeats)


if __name__ == "__main__":
    main()
