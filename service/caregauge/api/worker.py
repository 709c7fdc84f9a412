"""The gunicorn worker: uvicorn on uvloop and httptools, with the two limits that it lacks."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn_worker import UvicornWorker

from caregauge.api.limits import Limits

LARGEST_HEAD_BYTES = 2**15


class _WholeReplies:
    """A transport that sends a POST's head and body together. Apart, they cost a second packet and system call."""

    def __init__(self, transport: asyncio.Transport, protocol: HttpToolsProtocol) -> None:
        self._transport, self._protocol, self._head = transport, protocol, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head:
            head, self._head = self._head, b""
            self._transport.write(head + data)
        elif data.startswith(b"HTTP/1.1 200") and self._protocol.cycle.scope["method"] == "POST":
            self._head = data
        else:
            self._transport.write(data)


class GuardedProtocol(HttpToolsProtocol):
    """Ends a connection whose caller stalls, or sends a request line and headers without end."""

    deadline_seconds: int

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _WholeReplies(transport, self)))
        self._head_bytes = self._seconds_waited = 0
        self._watched: Any = None
        self._watch = self.loop.call_later(1, self._check_progress)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        before = self.cycle
        in_body = before is not None and before.scope is self.scope and before.more_body
        super().data_received(data)
        if in_body or self.cycle is not before:
            self._head_bytes = 0
            return
        self._head_bytes += len(data)
        if self._head_bytes > LARGEST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The request line and headers may be at most {LARGEST_HEAD_BYTES} bytes.")

    def _check_progress(self) -> None:
        cycle = self.cycle
        answering = cycle is not None and not (cycle.more_body or cycle.response_complete)
        idle = self.timeout_keep_alive_task is not None and cycle.scope is self.scope
        unread_reply = self.transport.get_write_buffer_size() > 0
        if self.scope is not self._watched or ((answering or idle) and not unread_reply):
            self._watched, self._seconds_waited = self.scope, 0
        self._seconds_waited += 1
        if self._seconds_waited > self.deadline_seconds:
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(1, self._check_progress)


class Worker(UvicornWorker):
    CONFIG_KWARGS = {  # noqa: RUF012 - the base class declares it
        "loop": "uvloop",
        "http": GuardedProtocol,
        "ws": "none",
        "lifespan": "on",
        "interface": "asgi3",
        "access_log": False,
        "server_header": False,
        "proxy_headers": False,
    }

    def init_process(self) -> None:
        GuardedProtocol.deadline_seconds = Limits.from_environment().deadline_seconds
        super().init_process()
