"""The model card. It is put together on request, so that status, approval and suspension are current."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec

from caregauge.errors import CareGaugeError
from caregauge.reports import pictures
from caregauge.reports.pictures import Drawing
from caregauge.reports.rendering import render
from caregauge.scoring.notices import NOTICES
from caregauge.scoring.recipe import as_tuple
from caregauge.store import approval
from caregauge.store.history import Event, History
from caregauge.store.store import Store
from caregauge.store.version import Version

SCREENED = 1_000


class Evaluation(NamedTuple):
    title: str
    report: dict[str, Any]
    drawings: list[Drawing]
    event: Event | None = None
    """None for the version's own held-out report."""

    @property
    def is_evidence(self) -> bool:
        return self.event is None or self.event.evidence


class Screening(NamedTuple):
    """What a cutoff does to 1,000 people. The four add up."""

    found: int
    false_alarms: int
    missed: int
    cleared: int


@dataclass(frozen=True)
class Card:
    version: Version
    status: str
    suspended: bool
    promoted: bool
    approval: Event | None
    objections: list[str]
    events: list[Event]
    evaluations: list[Evaluation]
    """Newest first, but the one that approval would rest on comes before all."""
    drawings: list[Drawing]

    @property
    def lead(self) -> Evaluation | None:
        return self.evaluations[0] if self.evaluations else None


def model_card(store: Store, history: History, versions: Sequence[Version]) -> bytes:
    """Of one version, or of two side by side."""
    if len({version.number for version in versions}) < len(versions):
        raise CareGaugeError("Name two different versions to set side by side.")
    cards = [_card(store, history, version) for version in versions]
    return render(
        "card.html",
        cards=cards,
        differences=list(_differences(*versions)) if len(versions) == 2 else [],
        notices=NOTICES,
        as_tuple=as_tuple,
        screening=screening,
    )


def screening(cutoff: dict[str, Any]) -> Screening:
    scale = SCREENED / (cutoff["tp"] + cutoff["fp"] + cutoff["fn"] + cutoff["tn"])
    with_outcome, found = round((cutoff["tp"] + cutoff["fn"]) * scale), round(cutoff["tp"] * scale)
    false_alarms = min(round(cutoff["fp"] * scale), SCREENED - with_outcome)
    return Screening(found, false_alarms, with_outcome - found, SCREENED - with_outcome - false_alarms)


def _card(store: Store, history: History, version: Version) -> Card:
    drawings = pictures.decode(version.read(pictures.FILE)) if pictures.FILE in version.manifest.files else []
    own = version.report()
    evaluations = [Evaluation("Held-out evaluation", own, drawings)] if own else []
    for place, event in enumerate(history.of(version, "validate"), 1):
        has_pictures = pictures.FILE in event.files
        attached = pictures.decode(store.attachment(version.name, event, pictures.FILE)) if has_pictures else []
        evaluations.append(
            Evaluation(f"Validation {place}", store.attached_report(version.name, event), attached, event)
        )
    evaluations.reverse()
    evaluations.sort(key=lambda one: not one.is_evidence)
    return Card(
        version,
        history.status(version),
        history.is_suspended(version.number),
        history.promoted == version.number,
        history.approval(version),
        list(approval.objections(version, approval.evidence(store, version, history))),
        [event for event in history.events if _concerns(event, version)],
        evaluations,
        drawings,
    )


def _concerns(event: Event, version: Version) -> bool:
    if event.action in ("suspend", "resume"):
        return event.version in (None, version.number)
    return event.digest == version.digest


def _differences(first: Version, second: Version) -> Iterator[tuple[str, object, object]]:
    """What the recipes and features say differently. None is "not set"."""
    sides = [_comparable(version) for version in (first, second)]
    for name in dict.fromkeys([*sides[0], *sides[1]]):
        if sides[0].get(name) != sides[1].get(name):
            yield name, sides[0].get(name), sides[1].get(name)
    features = [{one.name for one in version.manifest.definition.features} for version in (first, second)]
    if features[0] != features[1]:
        yield "features in this version only", sorted(features[0] - features[1]), sorted(features[1] - features[0])


def _comparable(version: Version) -> dict[str, object]:
    recipe = msgspec.to_builtins(version.recipe)
    settings = {f"setting {name}": value for name, value in recipe.pop("settings", {}).items()}
    declared = {f"feature {name}": value for name, value in recipe.pop("features", {}).items()}
    origin = version.manifest.origin
    return {"origin": origin.how, "data digest": origin.data_digest, **recipe, **settings, **declared}
