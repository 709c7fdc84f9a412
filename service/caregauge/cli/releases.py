"""The commands that approve, release and list versions."""

from typing import TYPE_CHECKING, Annotated

import typer

from caregauge.cli.arguments import AsJson, By, Name, Number, Reason, open_store, releases, version_number
from caregauge.cli.display import print_json, print_table, tell
from caregauge.errors import CareGaugeError

if TYPE_CHECKING:
    from caregauge.store.store import Store

commands = typer.Typer()

NumberOrAll = Annotated[
    int | None, typer.Argument(parser=version_number, metavar="[version]", help="By default, the whole model.")
]


@commands.command()
def approve(
    name: Name,
    version: Number,
    by: Annotated[str, typer.Option(help="The person who answers for this approval.")],
    reason: Annotated[str, typer.Option(help="What the approval rests on.")],
) -> None:
    """Mark a version as validated, if its held-out evidence allows."""
    from caregauge.store.releases import Releases

    Releases(open_store(), by, reason).approve(name, version)  # No login name may stand in for an approver's.
    tell(f"Approved {name} version {version}.")


@commands.command()
def promote(
    name: Name,
    version: Number,
    allow_breaking: Annotated[
        bool, typer.Option("--allow-breaking", help="Even if it refuses requests that the promoted version accepts.")
    ] = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Make a version the one that callers get by default."""
    releases(by, reason).promote(name, version, allow_breaking)
    tell(f"Promoted {name} version {version}.")
    _tell_if_suspended(name)


@commands.command()
def rollback(name: Name, by: By = None, reason: Reason = "") -> None:
    """Undo the last promotion."""
    version, refusals = releases(by, reason).rollback(name)
    tell(f"Rolled back to {version}." + (f" Callers may notice: {'; '.join(refusals)}." if refusals else ""))
    _tell_if_suspended(name)


@commands.command()
def suspend(name: Name, version: NumberOrAll = None, by: By = None, reason: Reason = "") -> None:
    """Stop a model, or one version, from giving scores."""
    releases(by, reason).suspend(name, version)
    tell(f"Suspended {name}{f' version {version}' if version else ''}.")


@commands.command()
def resume(name: Name, version: NumberOrAll = None, by: By = None, reason: Reason = "") -> None:
    """End a suspension."""
    releases(by, reason).resume(name, version)
    tell(f"Resumed {name}{f' version {version}' if version else ''}.")
    _tell_if_suspended(name)


@commands.command()
def shadow(
    name: Name,
    version: Annotated[
        int | None, typer.Argument(parser=version_number, metavar="[version]", help="The candidate.")
    ] = None,
    stop: Annotated[bool, typer.Option("--stop", help="End shadowing.")] = False,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Score live traffic with a candidate too, and export the disagreement. No reply changes."""
    if stop == (version is not None):
        raise CareGaugeError("Give either a version or --stop.")
    releases(by, reason).shadow(name, version)
    tell(f"Stopped shadowing {name}." if stop else f"Shadowing {name} with version {version}.")


@commands.command()
def models(as_json: AsJson = False) -> None:
    """List every version, with its status."""
    store = open_store()
    rows = [_listing(store, name, number) for name in store.names() for number in store.numbers(name)]
    header = ("name", "version", "kind", "status", "created", "release")
    if as_json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, rows)


@commands.command()
def history(name: Name, as_json: AsJson = False) -> None:
    """List who approved, released, suspended or validated a model's versions, when and why."""
    events = open_store().history(name).events
    if as_json:
        print_json(events)
    else:
        rows = [(event.time, event.action, event.version or "", event.by, event.reason) for event in events]
        print_table(("time", "action", "version", "by", "reason"), rows)


def _tell_if_suspended(name: str) -> None:
    past = open_store().history(name)
    if past.promoted and past.is_suspended(past.promoted):
        what = name if None in past.suspensions() else f"{name} {past.promoted}"
        tell(f"Callers still get no scores, until `caregauge resume {what}`.")


def _listing(store: "Store", name: str, number: int) -> tuple[object, ...]:
    try:
        past, version = store.history(name), store.open(name, number)
        version.verify_files()
    except CareGaugeError as error:
        return name, number, "", "untrusted", "", str(error)
    marks = {
        "promoted": past.promoted == number,
        "shadow": past.shadow == number,
        "suspended": past.is_suspended(number),
    }
    release = ", ".join(mark for mark, holds in marks.items() if holds)
    return name, number, version.recipe.kind, past.status(version), version.manifest.created, release
