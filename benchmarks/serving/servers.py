"""The two servers, each with one worker and one model, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

MLSERVER = Path(__file__).parents[2] / ".venv-mlserver" / "bin" / "mlserver"
MLSERVER_SETTINGS = {"plain": {}, "batching": {"max_batch_size": 16, "max_batch_time": 0.002}}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Running(NamedTuple):
    port: int
    process: psutil.Process
    worker: psutil.Process

    def cpu_seconds(self) -> float:
        """Of every process of the server."""
        return sum(sum(one.cpu_times()[:4]) for one in [self.process, *self.process.children(recursive=True)])

    def worker_megabytes(self) -> float:
        return self.worker.memory_info().rss / 1e6


def caregauge_environment(folder: Path) -> dict[str, str]:
    return {"CAREGAUGE_STORE": str(folder / "store"), "CAREGAUGE_HOME": str(folder / "home")}


@contextmanager
def caregauge(folder: Path) -> Iterator[Running]:
    """With its defaults: keys, validation, metrics, the request log and the synced audit."""
    port = _free_port()
    command = [Path(sys.executable).with_name("caregauge"), "serve", "--workers", "1", "--bind", f"127.0.0.1:{port}"]
    with _started(command, caregauge_environment(folder), folder / "caregauge.log", port, "/health/ready") as process:
        yield Running(port, process, process.children()[0])


@contextmanager
def mlserver(folder: Path, setting: str) -> Iterator[Running]:
    """With everything optional turned off, its metrics included."""
    port, repository = _free_port(), folder / setting
    repository.mkdir(exist_ok=True)
    ports = {"http_port": port, "grpc_port": _free_port(), "metrics_endpoint": None}
    server = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, "gzip_enabled": False, **ports}
    parameters = {"uri": str(folder / "peer.joblib"), "extra": {"predict_fn": "predict_proba"}}
    model = {"name": "peer", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": parameters}
    (repository / "settings.json").write_text(json.dumps(server))
    (repository / "model-settings.json").write_text(json.dumps(model | MLSERVER_SETTINGS[setting]))
    with _started([MLSERVER, "start", repository], {}, repository / "log", port, "/v2/models/peer/ready") as process:
        yield Running(port, process, process)


@contextmanager
def _started(command: list, environment: dict, log: Path, port: int, ready_path: str) -> Iterator[psutil.Process]:
    with log.open("wb") as output:
        environment = os.environ | _ONE_THREAD | environment
        process = psutil.Popen(command, env=environment, cwd=log.parent, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + 180
        while not _answers(port, ready_path):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
            process.wait(60)


def _answers(port: int, path: str) -> bool:
    try:
        return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False, verify=False).status_code == 200
    except httpx.TransportError:
        return False


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
