"""Whether memory stays flat under steady, mixed traffic, with releases and scrapes going on.

    python -m benchmarks.soak [--minutes 10] [--rate 100]

Two workers serve a model of synthetic rows on loopback. It fails on any unexpected reply, or if the server's
resident memory grows by over 2% after the first fifth of the run, in which caches fill.
"""

import argparse
import itertools
import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from caregauge.api.aside import PROCESSES
from tests.cohort import cohort, recipe
from tests.installation import Installation, eventually
from tests.metrics import scrape

MOST_GROWTH = 0.02
READINGS = 60


def requests(random):
    """Endless (path, query, cases, headers, expected status), with ids and unknown names that never repeat."""
    people = cohort(5_000, seed=9).drop("needs_care", "region").to_dicts()
    numbers = itertools.count()

    def cases(count, **changes):
        rows = random.integers(len(people), size=count)
        return [{"id": f"case-{next(numbers)}", "answers": people[row] | changes} for row in rows]

    while True:
        for _ in range(9):
            for _ in range(8):
                yield "/score", {}, cases(1), {}, 200
            yield "/score", {"base_rate": round(random.uniform(0.01, 0.5), 6)}, cases(1), {"Connection": "close"}, 200
            yield "/explain", {}, cases(1), {}, 200
        yield "/score", {}, cases(1_000), {}, 200
        yield "/explain", {}, cases(10), {}, 200
        for _ in range(2):
            yield "/score", {}, cases(1, **{f"unknown-{next(numbers)}": 1}), {}, 422
            yield "/score", {"partial": "true"}, cases(4) + cases(1, incidents=2.9), {}, 200
            yield "/score", {"model": f"absent-{next(numbers)}"}, cases(1), {}, 404
            yield "/score", {}, cases(1), {"Authorization": "Bearer wrong", "Connection": "close"}, 401


def start_side_processes(server):
    """A worker starts them when it first needs them, which could be at any time and would look like a leak."""
    person = cohort(1).drop("needs_care", "region").to_dicts()[0]
    workers = [psutil.Process(worker) for worker in server.worker_ids()]

    def all_started():
        with ThreadPoolExecutor(8) as callers:
            list(callers.map(lambda _: server.score("care", *[person] * 100, path="/explain"), range(8)))
        started = [sum("spawn_main" in " ".join(child.cmdline()) for child in one.children()) for one in workers]
        return min(started) == PROCESSES

    eventually(all_started, 120)


def resident_megabytes(server):
    """Of the master, its workers and their side processes."""
    master = psutil.Process(server.process.pid)
    return sum(process.memory_info().rss for process in [master, *master.children(recursive=True)]) / 2**20


def soak(site, server, seconds, rate):
    readings, unexpected = [], Counter()
    releases = itertools.cycle([lambda: site.releases.promote("care", 2), lambda: site.releases.rollback("care")])
    started = time.monotonic()
    for sent, (path, query, cases, headers, status) in enumerate(requests(np.random.default_rng(0)), 1):
        body, headers = json.dumps({"cases": cases}), {"Content-Type": "application/json", **headers}
        reply = server.client.post(path, params={"model": "care", **query}, content=body, headers=headers)
        if reply.status_code != status:
            unexpected[path, reply.status_code] += 1
        elapsed = time.monotonic() - started
        if elapsed >= (len(readings) + 1) * seconds / READINGS:
            metrics = scrape(server)
            readings.append(resident_megabytes(server))
            if len(readings) % 6 == 0:
                print(f"{elapsed:5.0f} s {sent:8,} requests {readings[-1]:7.1f} MiB {len(metrics.samples):4} series")
            if len(readings) == READINGS:
                break
            next(releases)()
        time.sleep(max(sent / rate - elapsed, 0))
    return readings, unexpected, metrics


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=float, default=100, help="requests a second, at most")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Installation(folder)
        for kind in ("naive_bayes", "naive_bayes", "chaid"):
            site.train(recipe(kind), cohort(2_000))
        site.releases.promote("care", 1)
        site.releases.shadow("care", 3)
        with site.serve(workers=2) as server:
            workers = server.worker_ids()
            start_side_processes(server)
            readings, unexpected, metrics = soak(site, server, 60 * options.minutes, options.rate)
            same_workers = workers == server.worker_ids()
    early, late = np.median(readings[READINGS // 5 :][:5]), np.median(readings[-5:])
    failures = metrics.total("monitoring_failures_total")
    print(f"Memory after warming up: {early:.1f} MiB. At the end: {late:.1f} MiB ({late / early - 1:+.2%}).")
    print(f"Unexpected replies: {dict(unexpected) or 0}. Monitoring failures: {failures:.0f}.")
    print("No worker was replaced." if same_workers else "A worker was replaced.")
    sys.exit(bool(late / early - 1 > MOST_GROWTH or unexpected or failures or not same_workers))


if __name__ == "__main__":
    main()
