"""What a running service does when releases change, and when processes, disks and callers misbehave."""

import itertools
import json
import os
import resource
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest
import yaml

from caregauge.api.gateway import TICK_SECONDS
from caregauge.store.keys import Keys
from tests.certificates import write_certificate
from tests.cohort import GIRL, cohort, recipe
from tests.installation import COMMAND, Installation, eventually

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
BODY = json.dumps({"cases": [{"answers": GIRL}]}).encode()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("trained"))
    for seed in (0, 1):
        site.train(recipe(), cohort(seed=seed))
    site.releases.promote("care", 1)
    return site.folder


@pytest.fixture
def site(trained, tmp_path):
    return Installation(shutil.copytree(trained, tmp_path / "site"))


@contextmanager
def only_worker(server, wanted):
    """Stops the other workers for a moment, so that a new connection can reach only this one."""
    others = [psutil.Process(worker) for worker in server.worker_ids() if worker != wanted]
    for other in others:
        other.suspend()
    try:
        yield
    finally:
        for other in others:
            other.resume()


def on_every_worker(server, condition):
    for worker in server.worker_ids():
        with only_worker(server, worker):
            eventually(condition)


def version_served(server, **query):
    reply = server.score("care", GIRL, **query).json()
    return reply.get("code") or reply["model"]["version"]


def head(server, length):
    lines = ["POST /score?model=care HTTP/1.1", "Host: x", f"Authorization: Bearer {server.key}"]
    return "\r\n".join([*lines, "Content-Type: application/json", f"Content-Length: {length}", "", ""]).encode()


def test_releases_reach_every_worker_and_a_restarted_one(site):
    with site.serve(workers=2) as server:
        site.releases.promote("care", 2)
        on_every_worker(server, lambda: version_served(server) == 2)
        os.kill(server.worker_ids()[0], signal.SIGKILL)
        server.wait_until_started(3)
        on_every_worker(server, lambda: version_served(server) == 2)
        site.releases.rollback("care")
        on_every_worker(server, lambda: version_served(server) == 1)

        def state():
            get = {"headers": {"Connection": "close"}}
            versions = server.client.get("/models/care", **get).json()["versions"]
            ready = server.client.get("/health/ready", **get).status_code
            return (
                [one["available"] for one in versions],
                ready,
                version_served(server),
                version_served(server, version=2),
            )

        site.run("suspend", "care", 2)
        on_every_worker(server, lambda: state() == ([True, False], 200, 1, "model_suspended"))
        site.run("suspend", "care")
        on_every_worker(server, lambda: state() == ([False, False], 200, "model_suspended", "model_suspended"))
        site.releases.suspend("care", 1)
        assert "until `caregauge resume care 1`" in site.run("resume", "care").stderr
        for number in (1, 2):
            site.releases.resume("care", number)
        on_every_worker(server, lambda: state() == ([True, True], 200, 1, 2))

        site.run("keys", "revoke", "key-1")
        on_every_worker(server, lambda: version_served(server) == "key_required")


def test_workers_share_a_keys_rate(site):
    slow = site.key("score", "research", rate=0.001)
    with site.serve(workers=2) as server:
        replies = []
        for worker in server.worker_ids():
            with only_worker(server, worker):
                replies += [server.score("care", GIRL, key=slow) for _ in range(5)]
    assert [reply.status_code for reply in replies] == [200] + [429] * 9
    assert 900 < int(replies[-1].headers["retry-after"]) <= 1000


def test_the_old_version_serves_on_when_the_new_one_is_truncated_or_foreign(site, installation):
    installation.train(recipe(), cohort(seed=1))
    installation.train(recipe(), cohort(seed=1))
    site.releases.promote("care", 2)
    folder = site.store.root / "care" / "2"
    (folder / "parameters.json").chmod(0o644)
    os.truncate(folder / "parameters.json", 40)
    assert [one["status"] for one in json.loads(site.run("models", "--json").stdout)] == ["research", "untrusted"]
    with site.serve() as server:
        assert (version_served(server), version_served(server, version=2)) == (1, "model_unavailable")
        shutil.rmtree(folder)
        shutil.copytree(installation.store.root / "care" / "2", folder)
        eventually(lambda: "signed by a key that is not in" in server.log())
        assert (version_served(server), version_served(server, version=2)) == (1, "model_unavailable")
        installation.releases.promote("care", 2)
        shutil.copy(installation.store.root / "care" / "history.json", site.store.root / "care")
        eventually(lambda: "history_refused" in server.log())
        assert version_served(server) == 1


@pytest.mark.parametrize("command", [["train", "recipe.yaml", "data.csv", "--jobs", "1"], ["promote", "care", "2"]])
def test_a_command_killed_while_it_writes_leaves_the_store_as_it_was(site, command):
    (site.folder / "recipe.yaml").write_text(yaml.dump(recipe()))
    cohort().write_csv(site.folder / "data.csv")
    killed_at_first_sync = (
        "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); import caregauge.cli.main as m; m.main()"
    )
    with site.serve() as server:
        killed = subprocess.run(
            [sys.executable, "-c", killed_at_first_sync, *command], env=site.environment, cwd=site.folder
        )
        assert killed.returncode == -signal.SIGKILL
        assert (site.store.numbers("care"), site.store.history("care").promoted, version_served(server)) == (
            [1, 2],
            1,
            1,
        )
        site.releases.promote("care", site.train(recipe(), cohort()).number)
        eventually(lambda: version_served(server) == 3)


def test_commands_at_once_lose_no_change(site):
    commands = [["suspend", "care"], ["suspend", "care", "1"], ["approve", "care", "2", "--by", "x", "--reason", "y"]]
    commands += [["keys", "add", f"caller-{index}", "--scope", "score"] for index in range(3)]
    with site.store.locked():
        running = [
            subprocess.Popen([COMMAND, *one], env=site.environment, stdout=subprocess.DEVNULL) for one in commands
        ]
        assert [process.wait(120) for process in running[3:]] == [0] * 3
        assert len(site.store.history("care").events) == 1
    assert [process.wait(120) for process in running[:3]] == [0] * 3
    assert (len(site.store.history("care").events), len(Keys(site.home).all())) == (4, 3)


def test_signing_keys_rotate_under_a_running_service(site):
    old, digest = site.store.signer.own_key_id(), site.store.open("care", 1).digest
    with site.serve() as server:
        assert "rotate" in site.run("signing", "retire", old, succeeds=False).stderr
        new = site.run("signing", "rotate").stdout.strip()
        assert "The 3 files" in site.run("signing", "retire", old).stderr
        assert (list(site.store.signer.trusted_keys()), site.store.open("care", 1).digest) == ([new], digest)
        assert version_served(server) == 1
        site.releases.promote("care", 2)
        eventually(lambda: version_served(server) == 2)


def test_every_score_that_a_caller_got_is_in_the_log_after_workers_are_killed(site):
    received, stop = {}, threading.Event()

    def call(server):
        for _ in itertools.takewhile(lambda _: not stop.is_set(), range(20_000)):
            with suppress(httpx.TransportError):
                reply = server.client.post("/score?model=care", json={"cases": [{"answers": GIRL}]}).json()
                received[reply["request_id"]] = [reply["results"][0]["probability"]]

    with site.serve(workers=2) as server, ThreadPoolExecutor(6) as pool:
        callers = [pool.submit(call, server) for _ in range(6)]
        try:
            for _ in range(2):
                target = len(received) + 150
                eventually(lambda target=target: len(received) > target, 120)
                for worker in server.worker_ids():
                    os.kill(worker, signal.SIGKILL)
        finally:
            stop.set()
        for caller in callers:
            caller.result()
    logged = map(json.loads, site.run("audit", "search").stdout.splitlines())
    assert received.items() <= {one["request_id"]: one["scoring"]["probabilities"] for one in logged}.items()
    assert "is not closed" in site.run("audit", "verify").stderr


@linux_only
def test_without_a_place_for_the_audit_record_callers_get_503_until_there_is_one(site):
    def state():
        return version_served(server), server.client.get("/health/ready").status_code

    with site.serve() as server:
        worker, unlimited = server.worker_ids()[0], (resource.RLIM_INFINITY,) * 2
        assert state() == (1, 200)
        # The system then writes a part of the record and fails, as it does on a full disk.
        size = next(site.home.audit.iterdir()).stat().st_size
        resource.prlimit(worker, resource.RLIMIT_FSIZE, (size + 200, resource.RLIM_INFINITY))
        assert state() == ("audit_unavailable", 503)
        resource.prlimit(worker, resource.RLIMIT_FSIZE, unlimited)
        eventually(lambda: server.client.get("/health/ready").status_code == 200)
        assert state() == (1, 200)

        moved = site.home.audit.rename(site.folder / "moved")
        site.home.audit.touch()
        assert state() == ("audit_unavailable", 503)
        site.home.audit.unlink()
        moved.rename(site.home.audit)
        eventually(lambda: server.client.get("/health/ready").status_code == 200)
        assert state() == (1, 200)
    assert site.run("audit", "verify").stdout.startswith("3 records")


def test_readiness_fails_in_a_worker_that_has_not_met_the_audit_failure_itself(site):
    def ready():
        return server.client.get("/health/ready", headers={"Connection": "close"}).status_code

    with site.serve(workers=2) as server:
        moved = site.home.audit.rename(site.folder / "moved")
        site.home.audit.touch()
        assert version_served(server) == "audit_unavailable"
        eventually(lambda: ready() == 503)
        time.sleep(2 * TICK_SECONDS)  # Before it is stopped, the worker that failed must have told the other.
        on_every_worker(server, lambda: ready() == 503)
        site.home.audit.unlink()
        moved.rename(site.home.audit)
        eventually(lambda: ready() == 200)
        on_every_worker(server, lambda: ready() == 200)


@contextmanager
def stalled_connections(server):
    openings = [b"", b"POST /sco", head(server, 500) + b"{", head(server, len(BODY)) + BODY + b"\r\n" + b"GET"]
    with ExitStack() as sockets:
        stalled = [sockets.enter_context(socket.create_connection(("127.0.0.1", server.port), 60)) for _ in range(200)]
        for connection, opening in zip(stalled, itertools.cycle(openings)):
            connection.sendall(opening)
        yield stalled


def test_stalled_callers_hold_up_nobody_even_under_a_low_limit_of_open_files(site):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as stack:
        resource.setrlimit(resource.RLIMIT_NOFILE, (150, limits[1]))  # The server inherits it.
        try:
            server = stack.enter_context(site.serve(CAREGAUGE_DEADLINE_SECONDS=3600))
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        with stalled_connections(server):
            assert version_served(server) == 1
            assert len(psutil.Process(server.worker_ids()[0]).net_connections()) > 200


def test_stalled_callers_are_cut_off(site):
    with site.serve(CAREGAUGE_DEADLINE_SECONDS=1) as server, stalled_connections(server) as stalled:
        for connection in stalled:
            with suppress(ConnectionResetError):
                while connection.recv(4096):  # A timeout here fails the test.
                    pass


@linux_only
def test_huge_deep_and_over_rate_requests_are_refused_under_a_memory_cap(site):
    size, wrap = 30 * 2**20, b'{"cases":[{"answers":{"sex":%s}}]}'
    bodies = {
        "body_too_large": b" " * (2**25 + 1),
        "malformed_body": wrap % (b"[" * size),
        "too_many_cases": b'{"cases":[' + b"{}," * (size // 3) + b"{}]}",
        "invalid_request": b'{"cases":[' + b"0," * (size // 2) + b"0]}",
        "invalid_cases": wrap % (b"[" + b"[]," * (size // 3) + b"[]]"),
    }
    with site.serve() as server:
        worker = psutil.Process(server.worker_ids()[0])
        worker.rlimit(resource.RLIMIT_DATA, (worker.memory_info().data + 300 * 2**20,) * 2)  # Its children inherit it.
        for code, body in bodies.items():
            reply = server.client.post("/score?model=care", content=body, headers={"Content-Type": "application/json"})
            assert reply.json()["code"] == code
        slow = {"Content-Type": "application/json", "Authorization": f"Bearer {site.key(rate=0.001)}"}
        sent = [BODY, *[bodies["invalid_cases"]] * 3]
        replies = [server.client.post("/score?model=care", content=body, headers=slow) for body in sent]
        assert [reply.status_code for reply in replies] == [200, 429, 429, 429]
        with socket.create_connection(("127.0.0.1", server.port), 30) as connection:
            connection.sendall(b"GET /health/live HTTP/1.1\r\nX-Long: " + b"x" * 40_000)
            assert connection.recv(100).startswith(b"HTTP/1.1 400")
        assert (version_served(server), server.worker_ids()) == (1, [worker.pid])


def test_sigterm_lets_a_request_under_way_finish(site):
    with site.serve() as server, socket.create_connection(("127.0.0.1", server.port), 30) as connection:
        connection.sendall(head(server, len(BODY)) + BODY[:10])
        assert version_served(server) == 1
        server.process.terminate()
        eventually(lambda: "Waiting for connections to close" in server.log())
        connection.sendall(BODY[10:])
        assert connection.recv(4096).startswith(b"HTTP/1.1 200")
        assert server.process.wait(60) == 0
    done = site.run("audit", "verify")
    assert (done.stdout.split()[0], done.stderr) == ("2", "")


def test_side_processes_end_with_their_worker(site):
    with site.serve() as server:
        assert len(server.score("care", *[GIRL] * 20, path="/explain").json()["results"]) == 20
        worker = psutil.Process(server.worker_ids()[0])
        side = worker.children()
        assert side
        worker.kill()
        eventually(lambda: not any(one.is_running() and one.status() != psutil.STATUS_ZOMBIE for one in side))


def test_tls_and_a_renewed_certificate_after_sighup(site):
    write_certificate(site.folder, b"secret")
    refused = site.run(
        "serve", "--bind", "127.0.0.1:0", "--tls-cert", "cert.pem", "--tls-key", "key.pem", succeeds=False
    )
    assert "has a password" in refused.stderr
    trusting = write_certificate(site.folder)

    def version_over_tls():
        with httpx.Client(headers=server.client.headers, verify=trusting, timeout=60, trust_env=False) as client:
            return client.post(f"{server.url}/score?model=care", json=json.loads(BODY)).json()["model"]["version"]

    with site.serve("--tls-cert", "cert.pem", "--tls-key", "key.pem") as server:
        assert version_over_tls() == 1
        with pytest.raises(httpx.TransportError):
            httpx.get(f"http://127.0.0.1:{server.port}/health/live", trust_env=False)

        trusting, old = write_certificate(site.folder), server.worker_ids()[0]
        server.process.send_signal(signal.SIGHUP)
        server.wait_until_started(2)
        eventually(lambda: old not in server.worker_ids())
        assert version_over_tls() == 1
    assert {"loaded", "request"} <= {json.loads(line)["event"] for line in server.log().splitlines()[1:]}
