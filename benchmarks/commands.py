"""Times the commands on the demonstration cohorts, as they are and with every row ten times, and times starting up."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl
import psutil

from benchmarks.serving import servers
from caregauge import kinds
from caregauge.home import Home
from caregauge.store.releases import Releases
from caregauge.store.store import Store
from caregauge.store.version import Draft

COMMAND = Path(sys.executable).with_name("caregauge")
MANY_MODELS = 50
IDLE_SECONDS = 5


def seconds_for(folder: Path, *arguments: object) -> float:
    environment, started = os.environ | servers.caregauge_environment(folder), time.perf_counter()
    done = subprocess.run([COMMAND, *map(str, arguments)], env=environment, cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - started


def command_rows(folder: Path, kind: str, multiples: list[int]) -> None:
    demo = kinds.load(kind, "demo").DEMOS[0]
    (folder / "recipe.yaml").write_bytes(msgspec.yaml.encode(demo.recipe | {"name": kind, "synthetic": True}))
    for version, times in enumerate(multiples, 1):
        rows = pl.concat([demo.cohort()] * times)
        if id_column := demo.recipe.get("id"):
            rows = rows.with_columns(pl.int_range(pl.len()).alias(id_column))
        rows.write_csv(folder / "rows.csv")
        seconds = [
            seconds_for(folder, "describe", "recipe.yaml", "rows.csv", "--out", "data.html"),
            seconds_for(folder, "train", "recipe.yaml", "rows.csv"),
            seconds_for(folder, "card", kind, version, "--out", "card.html"),
            seconds_for(folder, "score", kind, "rows.csv", "--version", version),
        ]
        print(f"| {kind} | {rows.height:,} x {rows.width} |", *(f"{one:.1f} |" for one in seconds), flush=True)


def startup_row(folder: Path, trained: Store, count: int) -> None:
    """The store holds `count` promoted models, which take the kinds in turn."""
    store, names = Store(folder / "store", Home(folder / "home")), trained.names()
    for index in range(count):
        version = trained.open(names[index % len(names)], 1)
        definition, name = version.manifest.definition, f"model-{index}"
        draft = Draft(definition, version.parameters(), version.manifest.origin, version.report())
        recipe = msgspec.structs.replace(definition.recipe, name=name)
        store.add(replace(draft, definition=msgspec.structs.replace(definition, recipe=recipe)))
        Releases(store, "benchmark", "").promote(name, 1)
    listing, started = seconds_for(folder, "models"), time.perf_counter()
    with servers.caregauge(folder) as server:
        ready, before = time.perf_counter() - started, server.cpu_seconds()
        time.sleep(IDLE_SECONDS)
        idle = (server.cpu_seconds() - before) / IDLE_SECONDS
        print(f"| {count} | {listing:.2f} | {ready:.2f} | {server.worker_megabytes():.0f} | {idle:.1%} |", flush=True)
    shutil.rmtree(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", choices=kinds.kinds_with("demo"), default=kinds.kinds_with("demo"))
    parser.add_argument("--multiples", nargs="+", type=int, default=[1, 10])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        print(f"{psutil.cpu_count()} cores. `--help`: {min(seconds_for(folder, '--help') for _ in range(5)):.2f} s\n")
        print("| Kind | Rows x columns | `describe` | `train` | `card` | `score` |", "|---" * 6 + "|", sep="\n")
        for kind in options.kinds:
            command_rows(folder, kind, options.multiples)
        print("\n| Models | `models` | Start to ready | Worker, MB | CPU when idle |", "|---" * 5 + "|", sep="\n")
        for count in (1, MANY_MODELS):
            startup_row(folder / "many", Store(folder / "store", Home(folder / "home")), count)


if __name__ == "__main__":
    main()
