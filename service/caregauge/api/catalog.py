"""A worker's view of the store: what is released, and which versions are in memory.

A thread polls the store and another loads versions, so that a slow load never holds up a suspension.
Requests only read what those threads last published.
"""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from caregauge.audit.records import ModelIdentity
from caregauge.scoring.model import Model
from caregauge.store.history import History
from caregauge.store.signing import Untrusted
from caregauge.store.store import HISTORY, Store
from caregauge.store.version import MANIFEST, Version

SPARE_VERSIONS = 16
"""How many versions that callers pinned stay in memory, beside the released ones."""
RETRY_SECONDS = 30

_log = logging.getLogger(__name__)

Stamp = tuple[tuple[int, int, int], ...]


class Release(NamedTuple):
    """A version, and its standing now."""

    version: Version
    identity: ModelIdentity
    suspended: bool


class Entry(NamedTuple):
    """One model."""

    history: History | None
    """None if it has never verified. Nothing is served then, since suspensions are unknown."""
    releases: dict[int, Release | None]
    """None for a version whose manifest does not verify."""
    history_verifies: bool
    stamp: Stamp


@dataclass
class _Load:
    model: Future[Model]
    digest: str
    """A store that is restored or swapped can give the same number to another version."""
    stamp: Stamp
    started: float = field(default_factory=time.monotonic)
    last_wanted: float = field(default_factory=time.monotonic)

    @property
    def failed(self) -> bool:
        return self.model.done() and self.model.exception() is not None


class Catalog:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.entries: dict[str, Entry] = {}
        self.defaults: dict[str, int] = {}
        """The version that each model serves by default: the latest standing promotion that loads."""
        self._loads: dict[tuple[str, int], _Load] = {}
        self._replacements: dict[tuple[str, int], _Load] = {}
        self._loader = ThreadPoolExecutor(2, "load")
        self._lock = threading.Lock()

    def load(self, version: Version) -> Future[Model]:
        key = version.name, version.number
        load = self._loads.get(key)
        if load is None or load.digest != version.digest:
            with self._lock:
                load = self._loads.get(key)
                if load is None or load.digest != version.digest:
                    load = self._start_loading(version)
                    self._loads = {**self._loads, key: load}
                    self._replacements.pop(key, None)
        load.last_wanted = time.monotonic()
        return load.model

    def loaded(self) -> list[tuple[str, int]]:
        return [key for key, load in self._loads.items() if load.model.done() and not load.failed]

    def failed(self) -> list[tuple[str, int | None]]:
        """What does not verify or load. None stands for a model's history."""
        found: list[tuple[str, int | None]] = [key for key, load in self._loads.items() if load.failed]
        for name, entry in self.entries.items():
            found += [(name, number) for number, release in entry.releases.items() if release is None]
            found += [] if entry.history_verifies else [(name, None)]
        return list(dict.fromkeys(found))

    def start(self) -> None:
        """Returns once the released versions have loaded or failed."""
        while self.refresh():
            wait([load.model for load in self._loads.values()])
        if not self.entries:
            _log.warning("store_empty", extra={"detail": f"{self.store.root} has no models. Check CAREGAUGE_STORE."})

    def refresh(self) -> bool:
        """Catch up with the store. True while a version that should serve is still loading."""
        self.read_store()
        defaults, loading = {}, False
        for name, entry in self.entries.items():
            number, is_loading = self._default_of(entry)
            loading |= is_loading
            number = self.defaults.get(name) if is_loading else number
            if number in entry.releases:
                defaults[name] = number
            if entry.history and (shadow := entry.releases.get(entry.history.shadow or 0)):
                self.load(shadow.version)
        self.defaults = defaults
        return loading

    def read_store(self) -> None:
        trust = _stamp(*_files_in(self.store.signer.home.trusted))
        self.entries = {name: self._entry(name, trust) for name in self.store.names()}
        with self._lock:
            self._review_loads()

    def _entry(self, name: str, trust: Stamp) -> Entry:
        """Whatever is wrong with one model must not keep the others' changes from arriving."""
        folder, known = self.store.root / name, self.entries.get(name)
        numbers = list(known.releases) if known else []
        with suppress(OSError):  # Reading the history fails too, and reports it.
            numbers = self.store.numbers(name)
        stamp = trust + _stamp(f"{folder}/{HISTORY}", *(f"{folder}/{number}/{MANIFEST}" for number in numbers))
        unchanged = known if known and known.stamp == stamp else None
        if unchanged and unchanged.history_verifies and all(unchanged.releases.values()):
            return unchanged
        # A read can fail for a moment with no file changing, so what failed is tried again, but logged only once.
        report = _log.debug if unchanged else _log.error
        history, verifies = known.history if known else None, False
        try:
            history, verifies = self._history(name, history), True
        except Exception as error:
            report("history_refused", extra={"model": name, "detail": str(error)})
        opened = unchanged.releases if unchanged and unchanged.history == history else {}
        releases = {number: opened.get(number) or self._release(name, number, history, report) for number in numbers}
        entry = Entry(history, releases, verifies, stamp)
        return unchanged if unchanged and entry == unchanged else entry

    def _history(self, name: str, known: History | None) -> History:
        history = self.store.history(name)
        if known and known.events and not history.events:  # Taking it as empty would end every suspension.
            raise Untrusted(f"{self.store.root / name / HISTORY} is missing.")
        return history

    def _release(self, name: str, number: int, history: History | None, report: Callable[..., None]) -> Release | None:
        if history is None:
            return None
        try:
            version = self.store.open(name, number)
        except Exception as error:
            report("load_failed", extra={"model": name, "version": number, "detail": str(error)})
            return None
        identity = ModelIdentity(name, number, history.status(version), version.digest)
        return Release(version, identity, history.is_suspended(number))

    def _default_of(self, entry: Entry) -> tuple[int | None, bool]:
        """The version to serve, and whether it is still loading."""
        if entry.history is None:
            return None, False
        for promotion in reversed(entry.history.promotions()):
            number = promotion.version or 0
            if entry.history.is_suspended(number):
                return number, False
            release = entry.releases.get(number)
            if release and release.identity.digest == promotion.digest:
                model = self.load(release.version)
                if not model.done() or model.exception() is None:
                    return number, not model.done()
        return None, False

    def _review_loads(self) -> None:
        """Verify again whatever has changed on disk, since large arrays are mapped from it, and forget the unused."""
        kept = {}
        for key, load in self._loads.items():
            entry = self.entries.get(key[0])
            release = entry.releases.get(key[1]) if entry else None
            if release is None or release.version.digest != load.digest:
                self._replacements.pop(key, None)
                continue
            replacement = self._replacements.get(key)
            if replacement and replacement.model.done():
                load = self._replacements.pop(key)
            elif not replacement and self._is_stale(load, release.version):
                self._replacements[key] = self._start_loading(release.version)
            kept[key] = load
        # Each refresh asks for the released versions again, so the least wanted are those that callers pinned.
        room = SPARE_VERSIONS + 2 * len(self.entries)
        self._loads = dict(sorted(kept.items(), key=lambda item: -item[1].last_wanted)[:room])

    def _is_stale(self, load: _Load, version: Version) -> bool:
        retry = load.failed and time.monotonic() - load.started > RETRY_SECONDS
        return retry or load.stamp != _stamp(*_files_in(version.folder))

    def _start_loading(self, version: Version) -> _Load:
        stamp = _stamp(*_files_in(version.folder))
        return _Load(self._loader.submit(_load, version), version.digest, stamp)


def _load(version: Version) -> Model:
    where = {"model": version.name, "version": version.number}
    try:
        model = version.load()
        model.decoder  # noqa: B018 - built here, and not during the first request
    except Exception as error:
        _log.error("load_failed", extra={**where, "detail": str(error)})
        raise
    _log.info("loaded", extra=where)
    return model


def _files_in(folder: Path) -> list[str]:
    try:
        return sorted(entry.path for entry in os.scandir(folder))
    except OSError:
        return []


def _stamp(*paths: str) -> Stamp:
    stamps = []
    for path in paths:
        try:
            found = os.stat(path)  # noqa: PTH116 - polled for every file, and pathlib takes several times as long
            stamps.append((found.st_ino, found.st_size, found.st_ctime_ns))
        except OSError:
            stamps.append((0, 0, 0))
    return tuple(stamps)
