"""One process's audit files."""

import contextlib
import os
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from operator import methodcaller
from pathlib import Path
from typing import Any

import msgspec

from caregauge import disk
from caregauge.audit.chain import AuditKey
from caregauge.audit.records import now
from caregauge.home import Home

FORMAT = 1
ROTATE_AT_BYTES = 64 * 2**20
_EARLIER_FILES_NAMED = 16

_sync = getattr(os, "fdatasync", os.fsync)
_encode = msgspec.json.Encoder(enc_hook=methodcaller("as_json")).encode


class AuditWriter:
    """A file's first record names the files before it, and its last the next one, so that none can vanish unnoticed.

    A new file begins at `rotate_at_bytes` and on each new UTC day, so that retention can go by whole files.
    """

    def __init__(self, home: Home, rotate_at_bytes: int = ROTATE_AT_BYTES) -> None:
        self.key = AuditKey(home)
        self._home = home
        self._rotate_at_bytes = rotate_at_bytes
        self._file: _File | None = None

    def write(self, records: Sequence[Any]) -> None:
        """Returns once the records are on disk. After an OSError none of them counts, and writing may go on."""
        file = self._file
        if file is None or file.size >= self._rotate_at_bytes or not file.is_usable():
            file = self._rotate()
        file.append(records)

    def close(self) -> None:
        if self._file:
            self._file.close(None)
            self._file = None

    def _rotate(self) -> "_File":
        old = self._file
        self._file = _File(self._home.create(self._home.audit), self.key, old)
        if old:
            old.close(self._file.path.name)
        return self._file


def log_files(folder: Path) -> list[Path]:
    """In the order in which they were opened. A name begins with the UTC day of the records in it."""
    return sorted(folder.glob("*.jsonl"))


def day_of(moment: datetime, days_later: int = 0) -> str:
    """As the files' names begin."""
    return f"{moment.astimezone(UTC) + timedelta(days=days_later):%Y%m%d}"


def _has_records(path: Path) -> bool:
    """An empty file is one that another writer may yet fail to begin, and remove."""
    try:
        return path.stat().st_size > 0
    except OSError:
        return False


class _File:
    def __init__(self, folder: Path, key: AuditKey, previous: "_File | None") -> None:
        opened = now()
        self.path = folder / f"{opened:%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(4)}.jsonl"
        self.size = 0
        self._key, self._day, self._mac, self._torn = key, opened.day, self.path.name.encode(), False
        opening = {
            "event": "open",
            "time": opened,
            "format": FORMAT,
            "previous": previous and {"file": previous.path.name, "mac": previous._mac.decode()},
            "earlier": [path.name for path in log_files(folder)[-_EARLIER_FILES_NAMED:] if _has_records(path)],
        }
        self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_APPEND, 0o600)
        try:
            self._inode = os.fstat(self._descriptor).st_ino
            self.append([opening])
            disk.sync_folder(folder)
        except OSError:
            os.close(self._descriptor)
            self.path.unlink(missing_ok=True)
            raise

    def is_usable(self) -> bool:
        """A deleted file still takes writes, which nobody could ever read."""
        try:
            return not self._torn and now().day == self._day and self.path.stat().st_ino == self._inode
        except OSError:
            return False

    def append(self, records: Sequence[Any]) -> None:
        mac, parts = self._mac, []
        for record in records:
            opening = _encode(record)[:-1]
            mac = self._key.link(mac, opening)
            parts += [opening, b',"mac":"', mac, b'"}\n']
        content = b"".join(parts)
        try:
            written = os.write(self._descriptor, content)
            while written < len(content):
                written += os.write(self._descriptor, content[written:])
            _sync(self._descriptor)
        except OSError:
            self._torn = True
            os.ftruncate(self._descriptor, self.size)
            self._torn = False
            raise
        self._mac, self.size = mac, self.size + len(content)

    def close(self, following: str | None) -> None:
        with contextlib.suppress(OSError):
            if not self._torn:
                self.append([{"event": "close", "time": now(), "next": following}])
        os.close(self._descriptor)
