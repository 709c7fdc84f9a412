"""How long a change takes to reach the last worker.

    python -m benchmarks.release_delay

Two replicas of two workers serve models of synthetic rows from one store, on loopback. A connection is held to each
worker. The time runs from the change being written until every worker's reply shows it. It fails above two seconds.
"""

import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack

import httpx
import psutil

from caregauge.store.keys import Keys
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation

KINDS = ("naive_bayes", "naive_bayes", "chaid", "linear_svm", "stacking")
ROUNDS = 20
MOST_SECONDS = 2


def one_client_a_worker(server, stack):
    clients, kept_open = {}, httpx.Limits(keepalive_expiry=None)
    for _ in range(200):
        client = stack.enter_context(httpx.Client(base_url=server.url, limits=kept_open, trust_env=False))
        address = client.get("/health/live").extensions["network_stream"].get_extra_info("client_addr")
        for worker in server.worker_ids():
            if any(one.raddr == address for one in psutil.Process(worker).net_connections()):
                clients[worker] = client
        if len(clients) == len(server.worker_ids()):
            return list(clients.values())
    raise RuntimeError("One worker took every connection.")


def seconds_until(expected, clients, key, written):
    """`expected` is a version, or a problem's code."""
    headers, body = {"Authorization": f"Bearer {key}"}, {"cases": [{"answers": GIRL}]}

    def shown(client):
        reply = client.post("/score?model=care", json=body, headers=headers).json()
        return reply.get("code") or reply["model"]["version"]

    while clients := [client for client in clients if shown(client) != expected]:
        if time.time() - written.stat().st_mtime > 60:
            raise RuntimeError(f"A worker never gave {expected}.")
        time.sleep(0.01)
    return time.time() - written.stat().st_mtime


def measure(site, clients):
    found, pauses, keys = defaultdict(list), random.Random(0), Keys(site.home)
    history, releases = site.store.root / "care" / "history.json", site.releases
    for turn, number in zip(range(ROUNDS), itertools.cycle(range(2, len(KINDS) + 1))):
        key = site.key(name=f"caller-{turn}")
        promote = f"promote, first load of {KINDS[number - 1]}" if turn < len(KINDS) - 1 else "promote, in memory"
        for title, change, arguments, expected, written in (
            (promote, releases.promote, ("care", number, True), number, history),
            ("rollback", releases.rollback, ("care",), 1, history),
            ("suspend", releases.suspend, ("care", None), "model_suspended", history),
            ("resume", releases.resume, ("care", None), 1, history),
            ("keys revoke", keys.revoke, (f"caller-{turn}", "benchmark"), "key_required", keys.path),
        ):
            time.sleep(pauses.uniform(0, 0.4))  # Or each change would come at the same point between two polls.
            change(*arguments)
            found[title].append(seconds_until(expected, clients, key, written))
    return found


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site = Installation(folder)
        for seed, kind in enumerate(KINDS):
            site.train(recipe(kind), cohort(seed=seed))
        site.releases.promote("care", 1)
        replicas = [stack.enter_context(site.serve(workers=2)) for _ in range(2)]
        found = measure(site, [client for server in replicas for client in one_client_a_worker(server, stack)])
    for title, seconds in sorted(found.items()):
        print(
            f"{title:36} {len(seconds):3} times: median {statistics.median(seconds):.2f} s, most {max(seconds):.2f} s"
        )
    sys.exit(max(map(max, found.values())) > MOST_SECONDS)


if __name__ == "__main__":
    main()
