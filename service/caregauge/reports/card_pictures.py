"""Every picture of a model card, drawn when its version or validation is stored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec

from caregauge import kinds
from caregauge.kinds.contract import Picture, Scorer
from caregauge.reports import curves, pictures
from caregauge.reports.drawing import drawn
from caregauge.reports.pictures import Drawing
from caregauge.scoring.model import Model
from caregauge.store.version import Draft, Version


def with_pictures(draft: Draft, parent: Version | None) -> Draft:
    """A recalibrated version has its parent's parameters, and so its parent's pictures of them."""
    drawings = _of_report(draft.report) if draft.report else []
    if parent and pictures.FILE in parent.manifest.files:
        drawings += [one for one in pictures.decode(parent.read(pictures.FILE)) if one.place == "model"]
    else:
        drawings += _of_model(draft)
    return replace(draft, extra_files={**draft.extra_files, pictures.FILE: msgspec.json.encode(drawings)})


def report_pictures(report: dict[str, Any]) -> dict[str, bytes]:
    """The file to attach beside a validation's report."""
    return {pictures.FILE: msgspec.json.encode(_of_report(report))}


def _of_report(report: dict[str, Any]) -> list[Drawing]:
    return drawn("curves", curves.curves(report)) + drawn("subgroups", curves.subgroups(report))


def _of_model(draft: Draft) -> list[Drawing]:
    kind = draft.definition.recipe.kind
    if kind not in kinds.kinds_with("picture"):
        return []

    def lazily(scorer: Scorer, details: dict[str, Any]) -> Iterator[Picture]:
        yield from kinds.load(kind, "picture").draw(scorer, details)

    entries = (draft.report or {}).get("profiles")
    drawings = []
    for place, one in enumerate(Model(draft.definition, draft.parameters).profiles):
        prefix = "".join(f"{name}: {level} · " for name, level in draft.definition.profile_answers(one.profile).items())
        drawings += drawn("model", lazily(one.scorer, entries[place]["details"] if entries else {}), prefix)
    return drawings
