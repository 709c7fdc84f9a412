"""Measures CareGauge beside MLServer, taking turns, and prints the medians as Markdown."""

import argparse
import asyncio
import secrets
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
import uvloop

from benchmarks.serving import load, servers
from benchmarks.serving.requests import caregauge_requests, mlserver_requests
from benchmarks.serving.workloads import WORKLOADS, prepare
from caregauge.home import Home
from caregauge.store.keys import SCOPES, Keys

PATHS = {
    "one": ("`/score`, one case", "one"),
    "explain": ("`/explain`, one case", "one"),
    "arrow": ("`/score`, 1,000 as Arrow", "batch"),
    "named": ("`/score`, 1,000 as named JSON", "batch"),
    "protocol": ("Inference protocol, 1,000", "batch"),
}
"""Each of our paths, with its title and the MLServer request that it is set against."""
BUSY_RATE = 200
LATENCY_ROUNDS, LATENCY_SECONDS = 3, 4


def throughput(server: servers.Running, requests: list[bytes], seconds: float) -> float:
    """Requests for each second of the server's CPU."""
    before = server.cpu_seconds()
    count = len(uvloop.run(load.flat_out(server.port, requests, seconds)))
    return count / (server.cpu_seconds() - before)


def milliseconds(latencies: list[float]) -> tuple[float, float]:
    return tuple(np.percentile(latencies, [50, 99]) * 1e3)


async def while_busy(port: int, requests: dict[str, list[bytes]], seconds: float) -> list[float]:
    """`/score` while two other callers ask for explanations and for reports on 100,000 pairs, without pause."""
    others = [load.flat_out(port, requests[path], seconds, connections=1) for path in ("explain", "calibration")]
    return (await asyncio.gather(load.at_rate(port, requests["one"], seconds, BUSY_RATE), *others))[0]


def measure(kind: str, folder: Path, options: argparse.Namespace) -> dict[str, list[str]]:
    model, values, bare = prepare(kind, folder, options.chicago)
    key = Keys(Home(folder / "home")).add(secrets.token_hex(4), SCOPES, None, "benchmark")
    ours, theirs = caregauge_requests(model, values, key), mlserver_requests(bare)
    paths = [path for path in options.paths if not (path == "explain" and model.scorer_type.slow)]
    seconds, samples = options.seconds, defaultdict(list)
    with ExitStack() as running:
        caregauge = running.enter_context(servers.caregauge(folder))
        peers = {name: running.enter_context(servers.mlserver(folder, name)) for name in servers.MLSERVER_SETTINGS}
        singles = [("ours", caregauge, ours["one"]), *((name, peer, theirs["one"]) for name, peer in peers.items())]
        memory = {}
        for name, server, requests in singles:
            throughput(server, requests, 1)
            memory[name] = server.worker_megabytes()
        turns = [("ours", caregauge, path, ours[path]) for path in paths]
        peer_paths = dict.fromkeys(PATHS[path][1] for path in paths)
        turns += [(name, peer, path, theirs[path]) for name, peer in peers.items() for path in peer_paths]
        for lap in range(options.rounds + 1):
            for name, server, path, requests in turns:
                rate = throughput(server, requests, seconds if lap else 1)
                samples[name, path] += [rate] if lap else []  # The first lap warms up.
        rate = 0
        if options.latency:
            # A rate that even MLServer's slower setting bears easily, so that neither is measured in a queue.
            rate = round(min(500, 0.4 * min(median(samples[name, "one"]) for name in peers)))
            uvloop.run(while_busy(caregauge.port, ours, 3))
            for _ in range(LATENCY_ROUNDS):
                for name, server, requests in singles:
                    latencies = uvloop.run(load.at_rate(server.port, requests, LATENCY_SECONDS, rate))
                    samples[name, "latency"].append(milliseconds(latencies))
                idle = uvloop.run(load.at_rate(caregauge.port, ours["one"], LATENCY_SECONDS, BUSY_RATE))
                samples["ours", "idle"].append(milliseconds(idle))
                busy = uvloop.run(while_busy(caregauge.port, ours, LATENCY_SECONDS))
                samples["ours", "busy"].append(milliseconds(busy))
    figures = {name: np.median(taken, axis=0) for name, taken in samples.items()}
    return rows_of(kind, figures, memory, paths, rate)


def rows_of(kind: str, figures: dict, memory: dict[str, float], paths: list[str], rate: int) -> dict[str, list[str]]:
    settings, rows = servers.MLSERVER_SETTINGS, defaultdict(list)
    for path in paths:
        title, against = PATHS[path]
        ours, (best, setting) = figures["ours", path], max((figures[name, against], name) for name in settings)
        rows["throughput"].append(f"| {kind} | {title} | {ours:,.0f} | {best:,.0f} ({setting}) | {ours / best:.2f} |")
    if rate:
        ours, peer = figures["ours", "latency"], np.min([figures[name, "latency"] for name in settings], axis=0)
        idle, busy = figures["ours", "idle"][1], figures["ours", "busy"][1]
        rows["latency"].append(
            f"| {kind} | {rate} | {ours[0]:.2f} / {peer[0]:.2f} | {ours[1]:.2f} / {peer[1]:.2f} "
            f"| {ours[1] / peer[1]:.2f} | {idle:.2f} / {busy:.2f} | {busy / idle:.1f} |"
        )
    least = min(memory[name] for name in settings)
    rows["memory"].append(f"| {kind} | {memory['ours']:.0f} | {least:.0f} | {memory['ours'] / least:.2f} |")
    return rows


HEADERS = {
    "throughput": ("Kind", "Path", "CareGauge, requests per CPU-second", "MLServer, best setting", "Ratio"),
    "latency": (
        *("Kind", "Requests a second", "Median, ms: ours / MLServer", "99th percentile, ms: ours / MLServer", "Ratio"),
        *("Our 99th percentile, ms: idle / busy", "Ratio"),
    ),
    "memory": ("Kind", "CareGauge worker, MB", "MLServer, MB", "Ratio"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--paths", nargs="+", choices=PATHS, default=list(PATHS))
    parser.add_argument("--latency", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seconds", type=float, default=0.6, help="of each turn; short ones share the machine's moods")
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--chicago", type=Path, help="train the stack on this crime export, not on synthetic rows")
    parser.add_argument("--keep", type=Path, help="keep the trained models in this folder, for the next run")
    options = parser.parse_args()
    if options.latency and "one" not in options.paths:
        parser.error("latency needs the path `one`; add --no-latency")
    tables = defaultdict(list)
    # Beside the checkout and not in /tmp, which may be in memory, where syncing the audit log would be free.
    with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path.cwd()) as scratch:
        for kind in options.kinds:
            print(f"Measuring {kind}", file=sys.stderr)
            folder = (options.keep or Path(scratch)).absolute() / kind
            for table, rows in measure(kind, folder, options).items():
                tables[table] += rows
    for table, rows in tables.items():
        print(f"| {' | '.join(HEADERS[table])} |", "|---" * len(HEADERS[table]) + "|", *rows, "", sep="\n")


if __name__ == "__main__":
    main()
