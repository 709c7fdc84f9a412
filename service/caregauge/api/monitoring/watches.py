"""A worker's watches and shadows. They follow its catalog, and keep no version in memory that it has let go."""

import math
import time

from caregauge.api.catalog import Catalog, Release
from caregauge.api.monitoring.intake import Traffic
from caregauge.api.monitoring.shadow import Shadow
from caregauge.api.monitoring.watch import Watch
from caregauge.api.service import Service
from caregauge.store.signing import Untrusted


class Watches:
    def __init__(self, service: Service) -> None:
        self.catalog: Catalog = service.catalog
        self._folder = service.runtime_folder
        self._watches: dict[tuple[str, int], Watch] = {}
        self._shadows: dict[str, Shadow] = {}

    def release(self, name: str, number: int | None) -> Release | None:
        entry = self.catalog.entries.get(name)
        return entry.releases.get(number or 0) if entry else None

    def watch(self, name: str, number: int | None) -> Watch | None:
        """None unless the version has loaded. Asking starts its loading."""
        release = self.release(name, number)
        if release is None:
            return None
        model = self.catalog.load(release.version)
        if not model.done() or model.exception():
            return None
        key = name, release.version.number
        watch = self._watches.get(key)
        if watch is None or watch.model is not model.result():
            try:
                watch = self._watches[key] = Watch(self._folder, release.version, model.result())
            except Untrusted:  # Damaged since it loaded, which the catalog is about to find and report.
                return None
        return watch

    def shadow(self, name: str) -> Shadow | None:
        """None unless the model has a default version and another as its candidate, and neither is suspended."""
        entry, number = self.catalog.entries.get(name), self.catalog.defaults.get(name)
        shadow = self._shadows.pop(name, None)
        history = entry.history if entry else None
        if history is None or number is None or (other := history.shadow) is None or other == number:
            return None
        if history.is_suspended(number) or history.is_suspended(other):
            return None
        live, candidate = self.watch(name, number), self.watch(name, other)
        if live is None or candidate is None:
            return None
        if shadow is None or shadow.live is not live or shadow.candidate is not candidate:
            shadow = Shadow(self._folder, live, candidate)
        self._shadows[name] = shadow
        return shadow

    def count_requests(self, traffic: Traffic) -> None:
        name, number = traffic.model.name, traffic.model.version
        if watch := self.watch(name, number):
            watch.count_requests(traffic)
        if traffic.pinned and number != self.catalog.defaults.get(name):
            (self._folder / f"pinned-{name}-{number}").touch()

    def seconds_since_pinned(self, release: Release) -> float:
        """In any of the server's workers."""
        try:
            path = self._folder / f"pinned-{release.identity.name}-{release.identity.version}"
            return time.time() - path.stat().st_mtime
        except FileNotFoundError:
            return math.inf

    def forget_unloaded(self) -> None:
        for name, number in self._watches.keys() - set(self.catalog.loaded()):
            del self._watches[name, number]
            self._shadows.pop(name, None)
