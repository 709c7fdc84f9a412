"""The ASGI face of a worker: it reads a request whole, has it answered, and releases the reply after its audit.

A stalled caller therefore holds no more than a socket, and views are plain functions that never wait.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable, Mapping
from functools import lru_cache
from typing import Any

from werkzeug.exceptions import HTTPException
from werkzeug.test import run_wsgi_app

from caregauge.api.app import CALL, create_app
from caregauge.api.aside import Aside
from caregauge.api.call import Call, Loading, Reply, RunAside
from caregauge.api.dispatch import dispatch, refuse
from caregauge.api.endpoint import Endpoint
from caregauge.api.journal import Journal
from caregauge.api.logs import RequestLog
from caregauge.api.metrics import Monitor
from caregauge.api.problems import Problem
from caregauge.api.routes import BY_OPERATION
from caregauge.api.service import Service
from caregauge.audit.writer import AuditWriter

POLL_SECONDS = 0.4
TICK_SECONDS = 0.2
LARGE_BODIES_HELD = 8
"""A worker holds at most this many bodies of the largest size at once."""
_SMALL_BODY_BYTES = 2**16

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_log = logging.getLogger(__name__)


class Gateway:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._app = create_app(service)
        self._direct_route = lru_cache(maxsize=1024)(self._find_direct_route)
        self._aside = Aside(service.runtime_folder)
        self._monitor = Monitor(service)
        self._requests = RequestLog()
        self._journal = Journal(AuditWriter(service.home), self._monitor.audit_failures.inc)
        self._bytes_held = 0
        service.audit_works = lambda: self._journal.works
        service.keys.refresh()
        service.catalog.start()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(receive, send)
        call = Call(os.urandom(16).hex(), scope["method"], scope["path"], scope["query_string"], dict(scope["headers"]))
        held = self._reserve(call)
        try:
            if not (call.unread or await self._read(call, receive)):
                return None
            started = time.perf_counter()
            try:
                reply = self._answer(call)
            except (RunAside, Loading) as delay:
                call, reply = await self._answer_later(call, delay)
        finally:
            call.body = b""
            self._bytes_held -= held
        if call.record and not await self._journal.commit(call.record):
            problem = Problem("audit_unavailable", "No score is given that is not on record.", retry_after_seconds=1)
            reply = refuse(BY_OPERATION[call.operation], call, problem)
        seconds = time.perf_counter() - started
        self._monitor.observe(call, reply.status, seconds)
        self._requests.add(call, reply.status, seconds)
        await send({"type": "http.response.start", "status": reply.status, "headers": _headers(call, reply)})
        return await send({"type": "http.response.body", "body": reply.body})

    def _reserve(self, call: Call) -> int:
        """The bytes set aside for a large body. One that will be refused is marked, and never read."""
        limit = self._service.limits.max_body_bytes
        size = limit if b"transfer-encoding" in call.headers else int(call.headers.get(b"content-length", 0))
        if size > limit:
            call.unread = _too_large(limit)
        elif size <= _SMALL_BODY_BYTES:
            return 0
        elif self._service.keys.identify(call.headers) is None:
            call.unread = _too_large(_SMALL_BODY_BYTES)
        elif b"transfer-encoding" in call.headers:
            return 0  # Many clients send even one case in chunks. `_read` counts them as they come.
        elif self._bytes_held + size > LARGE_BODIES_HELD * limit:
            call.unread = _busy()
        else:
            self._bytes_held += size
            return size
        return 0

    async def _read(self, call: Call, receive: Receive) -> bool:
        """False if the caller has gone."""
        message = await receive()
        call.body = message.get("body", b"")
        limit = self._service.limits.max_body_bytes
        if message.get("more_body"):
            parts, size, counted = [call.body], len(call.body), 0
            try:
                while message.get("more_body") and size <= limit:
                    message = await receive()
                    parts.append(message.get("body", b""))
                    size += len(parts[-1])
                    if b"transfer-encoding" in call.headers and size > _SMALL_BODY_BYTES:
                        self._bytes_held += size - counted
                        counted = size
                        if self._bytes_held > LARGE_BODIES_HELD * limit:
                            call.unread = _busy()
                            break
            finally:
                self._bytes_held -= counted
            call.body = b"".join(parts)
        if len(call.body) > limit:
            call.unread = _too_large(limit)
        return message["type"] == "http.request"

    def _answer(self, call: Call) -> Reply:
        if route := self._direct_route(call.method, call.path):
            return dispatch(self._service, route[0], call, route[1])
        environ = {
            "REQUEST_METHOD": call.method,
            "PATH_INFO": call.path.encode(errors="replace").decode("latin-1"),
            "SERVER_NAME": "caregauge",
            "wsgi.url_scheme": "http",
            CALL: call,
        }
        body, status, headers = run_wsgi_app(self._app, environ, buffered=True)
        own = [header for header in headers if header[0].lower() not in _SET_HERE]
        return Reply(b"".join(body), headers["content-type"], int(status[:3]), own)

    async def _answer_later(self, call: Call, delay: RunAside | Loading) -> tuple[Call, Reply]:
        while isinstance(delay, Loading):
            loaded = asyncio.wrap_future(delay.loaded)
            await asyncio.wait([loaded])
            loaded.exception()  # The view meets a failure again, and words it.
            try:
                return call, self._answer(call)
            except (RunAside, Loading) as next_delay:
                delay = next_delay
        try:
            return await self._aside.run(call)
        except Problem as problem:
            return call, refuse(BY_OPERATION[call.operation], call, problem)

    def _find_direct_route(self, method: str, path: str) -> tuple[Endpoint, Mapping[str, Any]] | None:
        try:
            operation, arguments = self._app.url_map.bind("caregauge").match(path, method)
        except HTTPException:
            return None
        endpoint = BY_OPERATION.get(operation)
        return (endpoint, arguments) if endpoint and endpoint.direct else None

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        stopping = threading.Event()
        threading.Thread(target=self._follow_store, args=(stopping,), name="poll", daemon=True).start()
        self._tick()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        stopping.set()
        self._ticker.cancel()
        self._requests.flush()
        self._aside.close()
        self._journal.close()
        await self._monitor.close()
        await send({"type": "lifespan.shutdown.complete"})

    def _tick(self) -> None:
        self._ticker = asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)
        self._journal.recover()
        self._requests.flush()
        self._monitor.tick()

    def _follow_store(self, stopping: threading.Event) -> None:
        loading = False
        while not stopping.wait(POLL_SECONDS / 8 if loading else POLL_SECONDS):
            try:
                self._service.keys.refresh()
                loading = self._service.catalog.refresh()
            except Exception:  # Were this thread to end, no later suspension or revocation would arrive.
                _log.exception("refresh_failed")


_SET_HERE = ("content-type", "content-length", "cache-control", "date")


def _headers(call: Call, reply: Reply) -> list[tuple[bytes, bytes]]:
    headers = [
        (b"content-type", reply.content_type.encode()),
        (b"content-length", b"%d" % len(reply.body)),
        (b"x-request-id", call.request_id.encode()),
        (b"cache-control", b"no-store"),
    ]
    if reply.headers:
        headers += [(name.encode(), value.encode()) for name, value in reply.headers]
    return headers


def _too_large(limit: int) -> Problem:
    return Problem("body_too_large", f"A body may be at most {limit:,} bytes.")


def _busy() -> Problem:
    return Problem("busy", "Too many large requests are under way.", retry_after_seconds=1)
