"""What was done with a model's versions, by whom, when and why. Its present state follows from that alone."""

from typing import Literal

import msgspec

from caregauge.store.version import Version

FORMAT = 1

Status = Literal["demonstration", "research", "validated"]
Action = Literal["approve", "promote", "rollback", "suspend", "resume", "shadow", "validate"]


class Event(msgspec.Struct, frozen=True, omit_defaults=True):
    action: Action
    time: str
    by: str
    reason: str
    version: int | None = None
    """None where the whole model is suspended or resumed, or shadowing ends."""
    digest: str | None = None
    """The version's digest, so that no other version can take its number and inherit the event."""
    files: dict[str, str] = {}
    """A validation's report and pictures: each name with its SHA-256."""
    evidence: bool = False
    """Whether a validation can support approval: new cases of every class, for the model's own outcome."""


class History(msgspec.Struct, frozen=True):
    format: int
    name: str
    events: tuple[Event, ...] = ()

    def promotions(self) -> list[Event]:
        """The promotions that no rollback has undone. The last is in force."""
        standing = []
        for event in self.events:
            if event.action == "promote":
                standing.append(event)
            elif event.action == "rollback":
                standing.pop()
        return standing

    @property
    def promoted(self) -> int | None:
        return next((event.version for event in reversed(self.promotions())), None)

    @property
    def shadow(self) -> int | None:
        """Promoting the candidate ends its shadowing."""
        candidate = None
        for event in self.events:
            if event.action == "shadow":
                candidate = event.version
            elif event.action == "promote" and event.version == candidate:
                candidate = None
        return candidate

    def suspensions(self) -> set[int | None]:
        """The suspended versions, and None if the whole model is."""
        suspended = set()
        for event in self.events:
            if event.action == "suspend":
                suspended.add(event.version)
            elif event.action == "resume":
                suspended.discard(event.version)
        return suspended

    def is_suspended(self, number: int) -> bool:
        return bool(self.suspensions() & {None, number})

    def of(self, version: Version, action: Action) -> list[Event]:
        return [event for event in self.events if event.action == action and event.digest == version.digest]

    def approval(self, version: Version) -> Event | None:
        return next(iter(self.of(version, "approve")), None)

    def status(self, version: Version) -> Status:
        if version.recipe.synthetic:
            return "demonstration"
        return "validated" if self.approval(version) else "research"
