"""The operational log: JSON lines on standard error, never with an answer in them."""

import contextlib
import logging
import os
import select
import sys
import traceback
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import msgspec

if TYPE_CHECKING:  # The master process logs too, and stays free of NumPy.
    from caregauge.api.call import Call

_EXTRAS = ("request_id", "model", "version", "detail")
_encode = msgspec.json.Encoder(enc_hook=str).encode


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {"time": datetime.now(UTC), "level": record.levelname.lower()}
        line["event"] = record.getMessage().strip()
        line |= {name: getattr(record, name) for name in _EXTRAS if hasattr(record, name)}
        if record.exc_info and record.exc_info[0]:
            # An exception's message may quote the input, so only its type and place are kept.
            line["exception"] = record.exc_info[0].__name__
            frames = traceback.extract_tb(record.exc_info[2])
            line["stack"] = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
        return _encode(line | {"pid": record.process}).decode()


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("caregauge").setLevel(logging.INFO)
    logging.captureWarnings(True)


class _Request(msgspec.Struct, omit_defaults=True, gc=False):
    time: Any
    level: str
    event: str
    request_id: str
    operation: str
    status: int
    milliseconds: float
    pid: int
    key: str | None = None
    code: str | None = None
    model: str | None = None
    version: int | None = None


class RequestLog:
    """One line for each request. The `logging` module would add a fifth to the cost of a score."""

    def __init__(self) -> None:
        self._waiting = b""
        self._pid = os.getpid()

    def add(self, call: "Call", status: int, seconds: float) -> None:
        time, level, milliseconds = datetime.now(UTC), "info" if status < 500 else "error", int(seconds * 1e6) / 1e3
        entry = _Request(time, level, "request", call.request_id, call.operation, status, milliseconds, self._pid)
        entry.key, entry.code = call.key.name if call.key else None, call.error_code
        if call.activity:
            entry.model, entry.version = call.activity.model.name, call.activity.model.version
        line = _encode(entry) + b"\n"
        # Up to this size a write to a pipe is whole, so that workers' lines never mix.
        if len(self._waiting) + len(line) > select.PIPE_BUF:
            self.flush()
        self._waiting += line

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, b""
        if waiting:
            with contextlib.suppress(OSError):  # A full log disk must not stop scores.
                os.write(sys.stderr.fileno(), waiting)
