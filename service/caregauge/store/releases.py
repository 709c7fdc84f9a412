"""The changes that decide who gets which version. Each is checked and recorded under the store's lock."""

from collections.abc import Mapping
from dataclasses import dataclass

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.scoring.compatibility import new_refusals
from caregauge.store import approval
from caregauge.store.history import Action, Event, History
from caregauge.store.signing import Untrusted
from caregauge.store.store import NotFound, Store
from caregauge.store.version import Version


@dataclass(frozen=True)
class Releases:
    store: Store
    by: str
    reason: str

    def approve(self, name: str, number: int) -> None:
        if not (self.by.strip() and self.reason.strip()):
            raise CareGaugeError("An approval needs a named person and a reason.")
        with self.store.locked():
            history, version = self.store.history(name), self.store.open(name, number)
            if earlier := history.approval(version):
                raise CareGaugeError(f"{version} was already approved by {earlier.by} at {earlier.time}.")
            version.load()
            if objections := list(approval.objections(version, approval.evidence(self.store, version, history))):
                raise CareGaugeError(f"{version} cannot be approved: {'; '.join(objections)}.")
            self.store.record(history, self._event("approve", version))

    def promote(self, name: str, number: int, allow_breaking: bool = False) -> None:
        with self.store.locked():
            history, version = self.store.history(name), self.store.open(name, number)
            if history.promoted == number:
                raise CareGaugeError(f"{version} is already promoted.")
            refusals = self._check_replacement(history, version)
            if refusals and not allow_breaking:
                raise CareGaugeError(
                    f"{version} would refuse requests that version {history.promoted} accepts: "
                    f"{'; '.join(refusals)}. Update the callers, then add --allow-breaking."
                )
            self.store.record(history, self._event("promote", version))

    def rollback(self, name: str) -> tuple[Version, list[str]]:
        """The restored version, and what it refuses that the undone one took. That does not hold up a rollback."""
        with self.store.locked():
            history = self.store.history(name)
            promotions = history.promotions()
            if len(promotions) < 2:
                raise CareGaugeError(f"{name} has no earlier promotion. To stop it serving, use `caregauge suspend`.")
            version = self.store.open_or_promoted(name, promotions[-2].version)
            refusals = self._check_replacement(history, version)
            self.store.record(history, self._event("rollback", version))
            return version, refusals

    def suspend(self, name: str, number: int | None) -> None:
        """Does not open the version, so that a damaged one can be suspended too."""
        with self.store.locked():
            history = self.store.history(name)
            if number is not None and number not in self.store.numbers(name):
                raise NotFound(f"{name} has no version {number}.")
            if number not in history.suspensions():
                self.store.record(history, Event("suspend", disk.timestamp(), self.by, self.reason, number))

    def resume(self, name: str, number: int | None) -> None:
        with self.store.locked():
            history = self.store.history(name)
            suspended = history.suspensions()
            if number not in suspended:
                names = sorted("the whole model" if entry is None else f"version {entry}" for entry in suspended)
                raise CareGaugeError(f"That is not what is suspended. Suspended now: {', '.join(names) or 'nothing'}.")
            self.store.record(history, Event("resume", disk.timestamp(), self.by, self.reason, number))

    def shadow(self, name: str, number: int | None) -> None:
        """None ends shadowing."""
        with self.store.locked():
            history = self.store.history(name)
            version = None if number is None else self.store.open(name, number)
            if version:
                live = self.store.open_or_promoted(name, None)
                if live.number == number:
                    raise CareGaugeError(f"{version} is the promoted version, so there is nothing to compare.")
                model, live_classes = version.load(), live.manifest.definition.classes
                if len(model.classes) != len(live_classes) or not (model.two_classes or model.classes == live_classes):
                    raise CareGaugeError(f"{version} has other classes than the promoted version.")
            self.store.record(history, self._event("shadow", version))

    def attach_validation(self, version: Version, files: Mapping[str, bytes], evidence: bool) -> None:
        with self.store.locked():
            self.store.record(self.store.history(version.name), self._event("validate", version, evidence), files)

    def _check_replacement(self, history: History, version: Version) -> list[str]:
        """Refuses an unfit successor, and returns the requests that a fit one would newly refuse."""
        if version.number in history.suspensions():
            raise CareGaugeError(f"{version} is suspended. Resume it first.")
        model = version.load()
        if history.promoted is None:
            return []
        live_digest = history.promotions()[-1].digest
        live_is_validated = any(event.action == "approve" and event.digest == live_digest for event in history.events)
        if live_is_validated and history.status(version) != "validated":
            raise CareGaugeError(
                f"{version} is not validated, so it cannot replace the validated version {history.promoted}. "
                "Approve it first, or use `caregauge suspend` to stop serving."
            )
        try:
            return new_refusals(self.store.open(version.name, history.promoted).load(), model)
        except (Untrusted, NotFound):
            return [f"version {history.promoted} no longer loads, so the two cannot be compared"]

    def _event(self, action: Action, version: Version | None, evidence: bool = False) -> Event:
        number, digest = (version.number, version.digest) if version else (None, None)
        return Event(action, disk.timestamp(), self.by, self.reason, number, digest, evidence=evidence)
