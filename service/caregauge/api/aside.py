"""Slow views run in a worker's own side processes. In a thread they would hold the interpreter, and so `/score`."""

import asyncio
import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from caregauge.api import logs
from caregauge.api.call import Call, Reply
from caregauge.api.dispatch import dispatch
from caregauge.api.problems import Problem
from caregauge.api.routes import BY_OPERATION
from caregauge.api.service import Service

PROCESSES = 2
MOST_WAITING = 32
_NICENESS = 10

_service: Service


class Aside:
    """The processes start when they are first needed."""

    def __init__(self, runtime_folder: Path) -> None:
        self._runtime_folder = runtime_folder
        self._pool: ProcessPoolExecutor | None = None
        self._waiting = 0

    async def run(self, call: Call) -> tuple[Call, Reply]:
        if self._waiting >= MOST_WAITING:
            raise Problem("busy", f"{MOST_WAITING} slow requests are waiting already.", retry_after_seconds=1)
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(PROCESSES, context, _start, (self._runtime_folder,))
        pool = self._pool
        self._waiting += 1
        try:
            return await asyncio.wrap_future(pool.submit(_run, call))
        except BrokenProcessPool:
            self._pool = None if self._pool is pool else self._pool
            raise Problem("internal_error", "The process that had this request ended. Send it again.") from None
        finally:
            self._waiting -= 1

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def _start(runtime_folder: Path) -> None:
    global _service
    os.nice(_NICENESS)
    # Signals reach the whole process group, and the worker needs this process until its requests have drained.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_worker, daemon=True).start()
    logs.configure()
    _service = Service(runtime_folder)


def _end_with_worker() -> None:
    worker = multiprocessing.parent_process()
    assert worker
    worker.join()
    os._exit(1)


def _run(call: Call) -> tuple[Call, Reply]:
    call.is_aside = True
    if "model" in call.query:
        _service.catalog.read_store()
    reply = dispatch(_service, BY_OPERATION[call.operation], call, {})
    call.body = b""
    return call, reply
