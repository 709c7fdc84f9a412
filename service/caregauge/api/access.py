"""Who is calling, and whether they may."""

import fcntl
import logging
import math
import os
import struct
import threading
import time
from collections.abc import Mapping
from pathlib import Path

from caregauge.api.problems import Problem
from caregauge.errors import CareGaugeError
from caregauge.home import Home
from caregauge.store.keys import Key, Keys, key_digest

_log = logging.getLogger(__name__)
_MOMENT = struct.Struct("d")


class KeyRing:
    def __init__(self, home: Home) -> None:
        self._keys = Keys(home)
        self._by_digest: dict[str, Key] = {}
        self._stamp: object = None
        self._failure = ""
        self._lock = threading.Lock()

    def refresh(self) -> None:
        """A damaged file admits nobody, since it may have held a revocation."""
        try:
            with self._lock:
                found = self._keys.path.stat()
                if self._stamp != (stamp := (found.st_ino, found.st_ctime_ns)):
                    self._by_digest = {key.digest: key for key in self._keys.all() if key.revoked is None}
                    self._stamp, self._failure = stamp, ""
        except FileNotFoundError:
            self._by_digest, self._stamp = {}, None
        except (CareGaugeError, OSError) as error:
            self._by_digest, self._stamp = {}, None  # The failure may pass with no change to the file.
            if self._failure != str(error):
                self._failure = str(error)
                _log.error("keys_unreadable", extra={"detail": self._failure})

    def identify(self, headers: Mapping[bytes, bytes]) -> Key | None:
        scheme, _, secret = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            return None
        digest = key_digest(secret.strip())
        if digest not in self._by_digest:
            self.refresh()  # A key works from the moment that it is printed.
        return self._by_digest.get(digest)


class Rates:
    """A host's workers share one small file for each key, holding the moment at which its allowance is full again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptors: dict[str, int] = {}

    def spend(self, key: Key) -> None:
        """A key may spend one second's requests at once."""
        if key.rate_per_second is None:
            return
        cost_seconds = 1 / key.rate_per_second
        descriptor = self._descriptors.get(key.digest)
        if descriptor is None:
            descriptor = os.open(self._folder / f"rate-{key.name}", os.O_RDWR | os.O_CREAT, 0o600)
            self._descriptors[key.digest] = descriptor
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        try:
            now = time.monotonic()
            (full_at,) = _MOMENT.unpack(os.pread(descriptor, _MOMENT.size, 0).ljust(_MOMENT.size, b"\0"))
            owed_seconds = max(full_at - now, 0) + cost_seconds
            wait_seconds = owed_seconds - max(1, cost_seconds)
            if wait_seconds <= 0:
                os.pwrite(descriptor, _MOMENT.pack(now + owed_seconds), 0)
                return
        finally:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        detail = f"This key may send {key.rate_per_second:g} requests a second."
        raise Problem("rate_limited", detail, retry_after_seconds=math.ceil(wait_seconds))
