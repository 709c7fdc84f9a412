"""The whole validation report beside R's pROC::ci.auc plus rms::val.prob, on the same simulated pairs.

    python -m benchmarks.calibration_report [--pairs N]

Needs Rscript with pROC and rms (Debian: r-cran-proc, r-cran-rms). Reading the data is timed for neither side, except
in the rows for HTTP, which count all the CPU time of the server's processes, parsing and encoding included.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from caregauge.validation.report import build_report
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation, Server

LARGEST_SHARE_OF_R = 0.25
LARGEST_MEGABYTES = 500
REPEATS = 3
R_PROGRAM = """
suppressMessages({library(pROC); library(rms)})
data <- read.csv(commandArgs(TRUE)[1])
used <- system.time({
  area <- ci.auc(data$outcome, data$risk, direction = "<", quiet = TRUE)
  figures <- val.prob(data$risk, data$outcome, pl = FALSE)
})
cat(sprintf("%.12g", c(used[1] + used[2], area[1], area[2], figures[c("Brier", "Slope", "Eavg")])))
"""


def in_r(path: Path) -> tuple[float, list[float]]:
    output = subprocess.run(["Rscript", "-e", R_PROGRAM, path], capture_output=True, text=True, check=True).stdout
    seconds, *figures = map(float, output.split())
    return seconds, figures


def in_process(outcomes: np.ndarray, risks: np.ndarray) -> tuple[float, list[float]]:
    started = time.process_time()
    report = build_report(outcomes, risks)
    seconds = time.process_time() - started
    names = ("auc", "brier", "calibration_slope", "ici")
    return seconds, [report["auc"]["low"], *(report[name]["value"] for name in names)]


def post(server: Server, body: bytes, content_type: str) -> None:
    server.client.post("/calibration", content=body, headers={"Content-Type": content_type}).raise_for_status()


def over_http(server: Server, body: bytes, content_type: str) -> tuple[float, float]:
    """The median CPU seconds of a request, and the largest peak memory of any of the server's processes."""

    def processes() -> list[psutil.Process]:
        return psutil.Process(server.process.pid).children(recursive=True)

    post(server, body, content_type)  # Starts the side process and loads its libraries.
    seconds = []
    for _ in range(REPEATS):
        before = sum(sum(process.cpu_times()[:2]) for process in processes())
        post(server, body, content_type)
        seconds.append(sum(sum(process.cpu_times()[:2]) for process in processes()) - before)
    statuses = [Path(f"/proc/{process.pid}/status").read_text() for process in processes()]
    return statistics.median(seconds), max(int(text.split("VmHWM:")[1].split()[0]) for text in statuses) * 1024 / 1e6


def scores_meanwhile(server: Server, body: bytes, content_type: str) -> list[float]:
    waits = []
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(post, server, body, content_type)
        while not report.done():
            started = time.perf_counter()
            server.score("care", GIRL, version=1).raise_for_status()
            waits.append(time.perf_counter() - started)
        report.result()
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=1_000_000)
    pairs = parser.parse_args().pairs
    random = np.random.default_rng(0)
    risks = random.beta(1.2, 5, pairs)
    outcomes = (random.random(pairs) < 0.9 * risks).astype(int)
    bodies = {
        "application/json": json.dumps({"outcomes": outcomes.tolist(), "risks": risks.tolist()}).encode(),
        "text/csv": pl.DataFrame({"outcome": outcomes, "risk": risks}).write_csv().encode(),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pairs.csv"
        path.write_bytes(bodies["text/csv"])
        r_seconds, r_figures = min(in_r(path) for _ in range(REPEATS))
        seconds, figures = min(in_process(outcomes, risks) for _ in range(REPEATS))
        np.testing.assert_allclose(figures, r_figures, rtol=0, atol=1e-6)
        print(f"{pairs:,} simulated pairs. AUC and its interval, Brier score, slope and ICI agree with R to 1e-6.")
        print(f"R                 {r_seconds:.2f} CPU s")
        print(f"build_report      {seconds:.2f} CPU s, {seconds / r_seconds:.3f} of R's")
        met = seconds <= LARGEST_SHARE_OF_R * r_seconds

        installation = Installation(folder)
        installation.train(recipe(), cohort())
        for content_type, body in bodies.items():
            with installation.serve() as server:
                server.score("care", GIRL, version=1).raise_for_status()
                seconds, megabytes = over_http(server, body, content_type)
                waits = scores_meanwhile(server, body, content_type)
            print(
                f"{content_type:17} {seconds:.2f} CPU s, {seconds / r_seconds:.3f} of R's, peak {megabytes:.0f} MB. "
                f"Meanwhile the one worker gave {len(waits)} scores: "
                f"median {1000 * statistics.median(waits):.1f} ms, slowest {1000 * max(waits):.0f} ms."
            )
            met &= seconds <= LARGEST_SHARE_OF_R * r_seconds and megabytes < LARGEST_MEGABYTES
    if not met:
        sys.exit(f"Missed the target: {LARGEST_SHARE_OF_R} of R's CPU time, in under {LARGEST_MEGABYTES} MB.")


if __name__ == "__main__":
    main()
