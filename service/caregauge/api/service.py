"""What views share: the catalog, the keys and the limits."""

from collections.abc import Callable
from pathlib import Path

from caregauge.api.access import KeyRing, Rates
from caregauge.api.call import Call, Loading
from caregauge.api.catalog import Catalog, Entry, Release
from caregauge.api.limits import Limits
from caregauge.api.problems import Problem
from caregauge.audit.chain import AuditKey
from caregauge.home import Home
from caregauge.scoring.model import Model
from caregauge.store.keys import Key
from caregauge.store.store import Store


class Service:
    def __init__(self, runtime_folder: Path) -> None:
        """`runtime_folder` is shared by this server's workers, and lasts as long as it does."""
        self.runtime_folder = runtime_folder
        self.home = Home.from_environment()
        self.limits = Limits.from_environment()
        self.catalog = Catalog(Store.from_environment())
        self.keys = KeyRing(self.home)
        self.rates = Rates(runtime_folder)
        self.audit_key = AuditKey(self.home)
        self.audit_works: Callable[[], bool] = lambda: False

    def entry(self, call: Call) -> Entry:
        entry = self.catalog.entries.get(call.query["model"])
        if entry is None:
            raise Problem("model_not_found", "There is no model of that name. `GET /models` lists them.")
        if entry.history is None:
            raise _unavailable()
        return entry

    def release(self, call: Call) -> Release:
        """The version that the call pins, or else the default one, if its key may know of it."""
        name, entry = call.query["model"], self.entry(call)
        number = call.query.get("version") or self.catalog.defaults.get(name)
        if number is None:
            if entry.history and entry.history.promoted:
                raise _unavailable()
            raise Problem("no_promoted_version", f"Promote a version of {name}, or pin one with `version`.")
        if number not in entry.releases:
            raise Problem("model_not_found", f"{name} has no version {number}.")
        release = entry.releases[number]
        if release is None:
            raise _unavailable()
        if not may_see(call.key, release):
            detail = f"{release.version} is a {release.identity.status} model, for keys with the `research` scope."
            raise Problem("research_scope_required", detail)
        return release

    def model(self, call: Call) -> tuple[Release, Model]:
        """The same, ready to score."""
        release = self.release(call)
        if release.suspended:
            raise Problem("model_suspended", f"{release.version} is suspended, and gives no scores.")
        return release, self.loaded(call, release)

    def loaded(self, call: Call, release: Release) -> Model:
        model = self.catalog.load(release.version)
        if not (call.is_aside or model.done()):
            raise Loading(model)
        try:
            return model.result()
        except Exception:  # The catalog has logged why.
            raise _unavailable() from None


def may_see(key: Key | None, release: Release) -> bool:
    return release.identity.status == "validated" or (key is not None and "research" in key.scopes)


def _unavailable() -> Problem:
    return Problem("model_unavailable", "The version did not verify or load. The service's log says why.")
