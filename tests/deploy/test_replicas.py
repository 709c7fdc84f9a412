"""Two replicas on one store, behind a real nginx with the shipped configuration."""

import itertools
import json
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from tests.certificates import write_certificate
from tests.cohort import cohort, recipe
from tests.installation import eventually, free_port, program
from tests.metrics import people

SHIPPED = Path(__file__).parents[2] / "deploy" / "nginx" / "caregauge.conf"
CALLERS = 6


@contextmanager
def nginx(folder, replicas):
    """As shipped, but for addresses and paths, and with no second try that could hide a failure. Yields a client."""
    port, trusting = free_port(), write_certificate(folder)
    site = SHIPPED.read_text().replace("443", f"127.0.0.1:{port}").replace("/etc/caregauge", str(folder))
    for shipped, replica in zip((":8001;", ":8002;"), replicas, strict=True):
        site = site.replace(shipped, f":{replica.port};")
    spools = "".join(f"{one}_temp_path spool;" for one in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid nginx.pid; error_log nginx.log warn; events {{}}\n"
        f"http {{ {spools} access_log off; proxy_next_upstream off; add_header X-Replica $upstream_addr;\n{site} }}"
    )

    def listening():
        assert process.poll() is None, (folder / "nginx.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    process = subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "nginx.log"])
    headers = {"Authorization": f"Bearer {replicas[0].key}", "Content-Type": "application/json"}
    try:
        eventually(listening)
        address = f"https://127.0.0.1:{port}"
        with httpx.Client(base_url=address, headers=headers, verify=trusting, timeout=60, trust_env=False) as client:
            yield client
    finally:
        process.kill()
        process.wait()


def scores_by(version, body):
    model = version.load()
    return model.score(model.screen(model.decoder.decode(body, 10))).probabilities.tolist()


def test_twenty_promotions_and_rollbacks_under_load_fail_no_request_and_misname_no_score(installation, tmp_path):
    program("nginx")
    kinds = ("naive_bayes", "naive_bayes", "chaid")
    versions = [installation.train(recipe(kind), cohort(seed=seed)) for seed, kind in enumerate(kinds)]
    installation.releases.promote("care", 1)
    bodies = [json.dumps({"cases": [{"answers": one} for one in people(3, seed)]}).encode() for seed in range(CALLERS)]
    serving, stop = {}, threading.Event()

    def call(client, body):
        replies = []
        for path in itertools.islice(itertools.cycle(["/score", "/score", "/explain"]), 20_000):
            reply = client.post(path, params={"model": "care"}, content=body).raise_for_status()
            replies.append(reply.json())
            serving[reply.headers["x-replica"]] = replies[-1]["model"]["version"]
            if stop.wait(0.02):
                break
        return replies

    def wait_until_both_serve(number):
        eventually(lambda: list(serving.values()) == [number] * 2 or any(one.done() for one in callers))

    with (
        installation.serve() as first,
        installation.serve() as second,
        nginx(tmp_path, [first, second]) as client,
        ThreadPoolExecutor(CALLERS) as pool,
    ):
        callers = [pool.submit(call, client, body) for body in bodies]
        try:
            for number in [2, 3] * 10:
                installation.releases.promote("care", number, allow_breaking=True)
                wait_until_both_serve(number)
                installation.releases.rollback("care")
                wait_until_both_serve(1)
        finally:
            stop.set()
        received = [caller.result() for caller in callers]
        large = client.post("/score?model=care", json={"cases": [{"answers": one} for one in people(10_000, 0)]})
        assert len(large.json()["results"]) == 10_000
    assert "temporary file" not in (tmp_path / "nginx.log").read_text()

    for body, replies in zip(bodies, received, strict=True):
        expected = {(one.number, one.digest): scores_by(one, body) for one in versions}
        assert len({tuple(scores) for scores in expected.values()}) == len(versions)
        named = [(reply["model"]["version"], reply["model"]["digest"]) for reply in replies]
        assert set(named) == expected.keys()
        for version, reply in zip(named, replies, strict=True):
            assert [one["probability"] for one in reply["results"]] == pytest.approx(expected[version], abs=1e-9)
    assert installation.run("audit", "verify").stdout.startswith(f"{sum(map(len, received)) + 1:,} records")
