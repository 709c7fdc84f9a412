"""Runs the service under gunicorn. The master loads no model and no numeric library: workers do, after the fork."""

import fcntl
import gc
import ipaddress
import itertools
import logging
import os
import resource
import shutil
import socket
import ssl
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from caregauge.api import logs
from caregauge.api.limits import Limits
from caregauge.errors import CareGaugeError

KEEP_ALIVE_SECONDS = 75
"""Longer than common proxies keep an idle connection, so that they never reuse one that is being closed."""
WORKER_SILENCE_SECONDS = 120
"""Covers loading every released version, with any compiling, before a new worker first reports."""
OPEN_FILES = 2**16


@dataclass(frozen=True)
class Options:
    bind: str
    workers: int
    certificate: Path | None = None
    private_key: Path | None = None
    protected_network: bool = False


def listen(options: Options) -> socket.socket:
    """Checks the options and takes the port, so that a mistake is reported at once and plainly."""
    Limits.from_environment()
    host, _, port = options.bind.rpartition(":")
    host = "127.0.0.1" if host == "localhost" else host.strip("[]")
    try:
        address, number = ipaddress.ip_address(host), int(port)
    except ValueError:
        raise CareGaugeError(f"--bind must be an IP address and a port, not {options.bind!r}.") from None
    if options.private_key and not options.certificate:
        raise CareGaugeError("--tls-key needs --tls-cert.")
    if not (address.is_loopback or options.certificate or options.protected_network):
        raise CareGaugeError(
            f"Keys and answers would cross the network to {host} in the clear. Give --tls-cert and --tls-key or, "
            "behind a TLS proxy or in a container whose port is published on loopback only, --protected-network."
        )
    if options.certificate:
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(options.certificate, options.private_key, _refuse_password)
        except OSError as error:
            raise CareGaugeError(f"The TLS certificate and key cannot be used: {error}") from None
    try:
        return socket.create_server((host, number), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise CareGaugeError(f"Cannot listen on {options.bind}: {error}. Choose another with --bind.") from None


def _refuse_password() -> NoReturn:
    raise CareGaugeError("The TLS key has a password, which a restarted worker could not ask for. Remove it.")


def address_of(listener: socket.socket, options: Options) -> str:
    host, port = listener.getsockname()[:2]
    return f"{'https' if options.certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"


class Server(BaseApplication):
    def __init__(self, options: Options, listener: socket.socket) -> None:
        self._options = options
        self._descriptor = listener.detach()
        self._runtime_folder = Path(tempfile.mkdtemp(prefix="caregauge-"))
        # systemd clears out old temporary files, except in a folder that is locked.
        fcntl.flock(os.open(self._runtime_folder, os.O_RDONLY), fcntl.LOCK_SH)
        _allow_more_files()
        self._slot = 0
        super().__init__()

    def load_config(self) -> None:
        # Workers are the parallelism. A pool of BLAS threads in each would only spin and take memory.
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
            os.environ.setdefault(variable, "1")
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(self._runtime_folder)
        settings: dict[str, Any] = {
            "bind": f"fd://{self._descriptor}",
            "workers": self._options.workers,
            "worker_class": "caregauge.api.worker.Worker",
            "certfile": self._options.certificate and str(self._options.certificate),
            "keyfile": self._options.private_key and str(self._options.private_key),
            "keepalive": KEEP_ALIVE_SECONDS,
            "timeout": WORKER_SILENCE_SECONDS,
            "control_socket_disable": True,
            "logger_class": _JsonLogger,
            "pre_fork": self._assign_slot,
            "child_exit": self._retire_gauges,
            "on_exit": self._clean_up,
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> Callable[..., Any]:
        from prometheus_client import values

        from caregauge.api.gateway import Gateway
        from caregauge.api.service import Service

        # A worker takes over the metric files of the one that it replaces, so they neither pile up nor reset.
        values.ValueClass = values.MultiProcessValue(lambda: self._slot)
        gateway = Gateway(Service(self._runtime_folder))
        gc.freeze()  # Full collections would otherwise walk every library's objects, during somebody's request.
        # Once it has freed a block this large, glibc keeps twice as much for reuse. Otherwise each large body's pages
        # go back to the kernel and are faulted in again, which is a seventh of a batch's cost.
        bytes(2**24)
        return gateway

    def _assign_slot(self, arbiter: Any, worker: Any) -> None:
        taken = {other.slot for other in arbiter.WORKERS.values()}
        worker.slot = self._slot = next(slot for slot in itertools.count() if slot not in taken)

    def _retire_gauges(self, arbiter: Any, worker: Any) -> None:
        from prometheus_client import multiprocess

        multiprocess.mark_process_dead(worker.slot, str(self._runtime_folder))

    def _clean_up(self, arbiter: Any) -> None:
        shutil.rmtree(self._runtime_folder, ignore_errors=True)


def _allow_more_files() -> None:
    """Under the usual limit of 1,024, idle connections could leave no descriptor for the store or the audit log."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, OPEN_FILES)), most))


class _JsonLogger(Logger):
    def setup(self, cfg: Any) -> None:
        """Gunicorn calls this before its first line, and again on SIGHUP."""
        super().setup(cfg)
        logs.configure()
        self.error_log.handlers = list(logging.getLogger().handlers)
