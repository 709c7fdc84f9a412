"""Puts a worker's audit records on disk, with one sync for all the requests that are waiting."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from caregauge.audit.records import now
from caregauge.audit.writer import AuditWriter

_LONGEST_GATHERING_SECONDS = 0.003
_MOST_EMPTY_TURNS = 2
"""A request takes one turn of the loop to be read, and another to be scored."""

_log = logging.getLogger(__name__)


class Journal:
    def __init__(self, writer: AuditWriter, on_failure: Callable[[], None]) -> None:
        self.works = False
        self._writer = writer
        self._on_failure = on_failure
        self._records: list[Any] = []
        self._waiters: list[asyncio.Future[bool]] = []
        self._failure_logged = False

    def commit(self, record: Any) -> asyncio.Future[bool]:
        """Resolves to whether the record is on disk."""
        loop = asyncio.get_running_loop()
        if not self._records:
            # This runs after every request that is ready now has added its own record.
            loop.call_soon(self._gather, time.monotonic() + _LONGEST_GATHERING_SECONDS, 0, 0)
        self._records.append(record)
        self._waiters.append(waiter := loop.create_future())
        return waiter

    def recover(self) -> None:
        """An unready worker gets no requests, so it must find out by itself that the disk is back."""
        if not self.works:
            # A few spare bytes in the file's last block would take a short record, and prove nothing.
            self._write([{"event": "probe", "time": now(), "padding": " " * 4096 if self._failure_logged else ""}])

    def close(self) -> None:
        self._writer.close()

    def _gather(self, deadline: float, seen: int, empty_turns: int) -> None:
        """A sync costs as much as several scores, so under load the loop first reads on while requests keep coming."""
        waiting = len(self._records)
        empty_turns = 0 if waiting > seen else empty_turns + 1
        if waiting > 1 and empty_turns < _MOST_EMPTY_TURNS and time.monotonic() < deadline:
            asyncio.get_running_loop().call_soon(self._gather, deadline, waiting, empty_turns)
        else:
            self._flush()

    def _flush(self) -> None:
        records, waiters, self._records, self._waiters = self._records, self._waiters, [], []
        self._write(records)
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(self.works)

    def _write(self, records: list[Any]) -> None:
        try:
            self._writer.write(records)
            self.works, self._failure_logged = True, False
        except Exception as error:  # Whatever the cause, the waiting callers must get their 503.
            self.works = False
            self._on_failure()
            if not self._failure_logged:
                self._failure_logged = True
                _log.error("audit_failed", extra={"detail": str(error) if isinstance(error, OSError) else type(error)})
