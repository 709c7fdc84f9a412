"""The one way in which a new version or validation enters the store."""

from dataclasses import replace
from typing import Any

import msgspec

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.reports.card_pictures import report_pictures, with_pictures
from caregauge.store.releases import Releases
from caregauge.store.store import Store
from caregauge.store.version import REPORT, Draft, Version
from caregauge.training.dataset import Dataset
from caregauge.training.drift_reference import with_drift_reference
from caregauge.training.ranges import with_ranges_kept
from caregauge.training.seen_rows import with_seen_rows


def publish(store: Store, draft: Draft, dataset: Dataset | None = None) -> Version:
    """`dataset` is what the draft was fitted on. Published parameters have none."""
    if draft.origin.how == "trained":
        draft = replace(draft, definition=with_ranges_kept(draft.definition, _features_in_use(store, draft)))
    parent = store.open(draft.definition.recipe.name, draft.origin.parent) if draft.origin.parent else None
    if dataset is not None:
        draft = with_seen_rows(draft, dataset, store.signer, parent)
        draft = with_drift_reference(draft, dataset)
    return store.add(with_pictures(draft, parent))


def _features_in_use(store: Store, draft: Draft) -> tuple[Feature, ...]:
    """Those of the promoted version, or else of the latest."""
    name = draft.definition.recipe.name
    try:
        return store.open(name, store.history(name).promoted or store.numbers(name)[-1]).manifest.definition.features
    except CareGaugeError:
        return ()


def attach(releases: Releases, version: Version, report: dict[str, Any], evidence: bool) -> None:
    releases.attach_validation(version, {REPORT: msgspec.json.encode(report), **report_pictures(report)}, evidence)
