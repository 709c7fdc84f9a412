"""`caregauge validate` and `caregauge recalibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import AsJson, By, Name, Number, Reason, who
from caregauge.cli.display import print_json, print_report, tell

commands = typer.Typer()

Data = Annotated[Path, typer.Argument(help="A table of cases, with their outcomes.", show_default=False)]
Synthetic = Annotated[bool, typer.Option("--synthetic", help="The cases are made up, and can support no approval.")]


@commands.command()
def validate(
    name: Name,
    number: Number,
    data: Data,
    outcome: Annotated[str | None, typer.Option(help="Judge the risks against this column instead.")] = None,
    positive: Annotated[str | None, typer.Option(help="Its positive value, if it is not coded as the model's.")] = None,
    synthetic: Synthetic = False,
    by: By = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Attach a report on new labelled cases to a version, without changing it."""
    from caregauge.store.releases import Releases
    from caregauge.store.store import Store
    from caregauge.training import revalidation
    from caregauge.training.publish import attach

    store = Store.from_environment()
    version = store.open(name, number)
    store.signer.private_key()
    report, shortcomings = revalidation.validate(version, data, outcome, positive, synthetic)
    attach(Releases(store, who(by), reason), version, report, evidence=not shortcomings)
    place = len(store.history(name).of(version, "validate"))
    if as_json:
        print_json(
            {"name": name, "version": number, "validation": place, "evidence": not shortcomings, "report": report}
        )
    else:
        print_report(report)
    standing = (
        f"It cannot support approval: {'; '.join(shortcomings)}." if shortcomings else "It counts as held-out evidence."
    )
    tell(f"Attached validation {place} to {version}. {standing}")


@commands.command()
def recalibrate(
    name: Name,
    number: Number,
    data: Data,
    population: Annotated[str | None, typer.Option(help="Who these cases are, for the new version's card.")] = None,
    intercept_only: Annotated[
        bool, typer.Option("--intercept-only", help="Move the risks up or down, and keep their spread.")
    ] = False,
    synthetic: Synthetic = False,
    as_json: AsJson = False,
) -> None:
    """Add a version whose probabilities are fitted to a local population, with its own held-out report."""
    from caregauge.store.store import Store
    from caregauge.training import recalibration
    from caregauge.training.publish import publish

    store = Store.from_environment()
    parent = store.open(name, number)
    store.signer.private_key()
    draft, dataset = recalibration.recalibrate(parent, data, population, intercept_only, synthetic)
    version = publish(store, draft, dataset)
    assert draft.report
    if as_json:
        print_json({"name": name, "version": version.number, "report": draft.report})
    else:
        print_report(draft.report)
    tell(f"Stored {version}, with the status {store.history(name).status(version)}.")
