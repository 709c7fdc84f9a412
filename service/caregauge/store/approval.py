"""The least that held-out evidence must show before a person may approve a version."""

from collections.abc import Iterator
from typing import Any

from caregauge.store.history import History
from caregauge.store.store import Store
from caregauge.store.version import Version

FEWEST_OF_A_CLASS = 100


def evidence(store: Store, version: Version, history: History) -> dict[str, Any] | None:
    """The latest validation that counts as evidence, or else the version's own held-out report."""
    validations = [event for event in history.of(version, "validate") if event.evidence]
    return store.attached_report(version.name, validations[-1]) if validations else version.report()


def objections(version: Version, report: dict[str, Any] | None) -> Iterator[str]:
    if version.recipe.synthetic:
        yield "it is a demonstration, trained on synthetic data"
    if version.recipe.research_only:
        yield "its recipe is research_only"
    if report is None:
        yield "it has no local validation; run `caregauge validate` first"
        return
    classes = version.manifest.definition.classes
    if len(classes) == 2:
        counts = {classes[0]: report["n"] - report["events"], classes[1]: report["events"]}
    else:
        counts = {entry["class"]: entry["events"] for entry in report["classes"]}
    for name, count in counts.items():
        if count < FEWEST_OF_A_CLASS:
            yield f"it has {count} held-out cases of the class {name!r}, and needs {FEWEST_OF_A_CLASS}"
    lowest_auc = report["auc"].get("low")
    if lowest_auc is None or lowest_auc <= 0.5:
        yield "its AUC interval does not lie above 0.5"
    if (report["scaled_brier"]["value"] or 0) <= 0:
        yield "its Brier score is no better than the base rate's"
