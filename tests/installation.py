"""A real CareGauge in a folder of its own: the installed command, and gunicorn on loopback."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from caregauge.home import Home
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.store.keys import SCOPES, Keys
from caregauge.store.releases import Releases
from caregauge.store.store import Store
from tests.real_data import skip_outside_ci

COMMAND = str(Path(sys.executable).with_name("caregauge"))


def eventually(condition, seconds=30):
    """Waits until `condition()` is true, and returns it. The time allowed is for a busy machine, not a target."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def program(name):
    """Debian keeps servers in /usr/sbin, which is not on an ordinary user's path."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or skip_outside_ci(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Installation:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = Home(self.folder / "home")
        self.store = Store(self.folder / "store", self.home)
        self.releases = Releases(self.store, "tester", "a test")
        paths = {"CAREGAUGE_HOME": str(self.home.root), "CAREGAUGE_STORE": str(self.store.root)}
        self.environment = {**os.environ, **paths}

    def run(self, *arguments, succeeds=True):
        command = [COMMAND, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert (done.returncode == 0) == succeeds, done.stderr
        return done

    def train(self, recipe, data):
        """Trains in this process, which is quicker than the command. `data` is a path or a polars frame."""
        from caregauge.training.dataset import load_dataset
        from caregauge.training.publish import publish
        from caregauge.training.train import train

        recipe = convert(recipe, Recipe, "recipe")
        dataset = load_dataset(recipe, data)
        return publish(self.store, train(recipe, dataset), dataset)

    def key(self, *scopes, rate=None, name=None):
        keys = Keys(self.home)
        return keys.add(name or f"key-{len(keys.all()) + 1}", scopes or SCOPES, rate, "tester")

    def audit_records(self):
        lines = [line for path in sorted(self.home.audit.glob("*.jsonl")) for line in path.read_bytes().splitlines()]
        return [record for record in map(json.loads, lines) if "request_id" in record]

    @contextmanager
    def serve(self, *arguments, workers=1, **environment):
        """Yields a Server, whose `client` has a key with every scope."""
        server = Server(self, ["--workers", str(workers), *map(str, arguments)], environment)
        try:
            server.wait_until_started(workers)
            yield server
        finally:
            server.stop()


class Server:
    def __init__(self, installation, arguments, environment):
        self.key = installation.key()
        self.log_path = installation.folder / f"server-{time.monotonic_ns()}.log"
        self.client = httpx.Client(headers={"Authorization": f"Bearer {self.key}"}, timeout=120, trust_env=False)
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                [COMMAND, "serve", "--bind", "127.0.0.1:0", *arguments],
                env=installation.environment | {name: str(value) for name, value in environment.items()},
                cwd=installation.folder,
                stderr=log,
                start_new_session=True,
            )

    def wait_until_started(self, workers):
        def started():
            assert self.process.poll() is None, self.log()
            return self.log().count("Application startup complete") >= workers

        eventually(started, 120)
        self.client.base_url = self.url = re.search(r"Serving on (\S+)", self.log())[1]
        self.port = self.client.base_url.port

    def log(self):
        return self.log_path.read_text()

    def worker_ids(self):
        return [child.pid for child in psutil.Process(self.process.pid).children()]

    def score(self, model, *answers, path="/score", key=None, **query):
        """Posts one case for each dictionary of answers, on a new connection, so that any worker may take it."""
        cases = [{"id": f"case-{index}", "answers": one} for index, one in enumerate(answers)]
        headers = {"Connection": "close", "Authorization": f"Bearer {key or self.key}"}
        return self.client.post(path, params={"model": model, **query}, json={"cases": cases}, headers=headers)

    def stop(self):
        self.client.close()
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
