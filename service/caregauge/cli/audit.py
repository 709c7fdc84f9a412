"""`caregauge audit`."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
import typer

from caregauge import disk
from caregauge.audit.chain import AuditKey
from caregauge.cli.arguments import AsJson, By, Name, Number, Reason, releases, who
from caregauge.cli.display import print_json, print_report, tell
from caregauge.errors import CareGaugeError
from caregauge.home import Home

if TYPE_CHECKING:
    from caregauge.audit.records import Record
    from caregauge.audit.search import Filter

commands = typer.Typer(help="Verify, search and prune the audit log, and join outcomes to it.", no_args_is_help=True)

_EARLIEST, _LATEST = datetime(1000, 1, 2, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


@commands.command()
def verify(
    checkpoint: Annotated[
        Path | None,
        typer.Option(help="A file kept elsewhere. The log must hold all that it cites; it is then updated."),
    ] = None,
) -> None:
    """Find edited, removed and reordered records."""
    from caregauge.audit import verification

    home = Home.from_environment()
    try:
        known = checkpoint and checkpoint.exists() and msgspec.json.decode(checkpoint.read_bytes(), type=dict[str, str])
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise CareGaugeError(f"{checkpoint} is not a checkpoint.") from None
    verdict = verification.verify(home.audit, AuditKey(home, create=False), known or {})
    if verdict.faults:
        print(*verdict.faults, sep="\n")
        raise CareGaugeError("The audit log does not verify.")
    if checkpoint:
        disk.replace_file(checkpoint, msgspec.json.encode(verdict.heads))
    print(f"{verdict.records:,} records in {len(verdict.heads):,} files verify.")
    for name in verdict.unclosed:
        tell(f"{name} is not closed: its writer is running, or was killed.")


@commands.command()
def search(
    case: Annotated[str | None, typer.Option(help="A case id, exactly.")] = None,
    key: Annotated[str | None, typer.Option(help="A key's name.")] = None,
    model: Annotated[str | None, typer.Option(help="A model's name.")] = None,
    version: Annotated[int | None, typer.Option(help="A version's number.")] = None,
    event: Annotated[Literal["score", "explain", "calibration", "denied"] | None, typer.Option()] = None,
    request_id: Annotated[str | None, typer.Option()] = None,
    since: Annotated[str | None, typer.Option(help="An ISO date or time, in UTC unless it says otherwise.")] = None,
    until: Annotated[str | None, typer.Option(help="The same. A date includes that whole day.")] = None,
) -> None:
    """Print the matching records as JSON lines, oldest first."""
    from caregauge.audit.search import Filter

    wanted = Filter(case, key, model, version, event, request_id, _moment(since), _moment(until, end_of_day=True))
    if wanted.since and wanted.until and wanted.since >= wanted.until:
        raise CareGaugeError("--since must be before --until.")
    count = 0
    for record in _records(wanted):
        sys.stdout.buffer.write(msgspec.json.encode(record) + b"\n")
        count += 1
    sys.stdout.flush()
    tell(f"Records that match: {count:,}.")


@commands.command()
def prune(
    months: Annotated[int, typer.Option(min=1, max=1200, help="The retention period.")] = 12,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Delete the files that are older than the retention period. The rest still verify."""
    from caregauge.audit import retention

    count, damaged = retention.prune(Home.from_environment(), months, who(by), reason)
    tell(f"Deleted {count:,} files." + (f" These did not verify: {', '.join(damaged)}." if damaged else ""))


@commands.command()
def outcomes(
    name: Name,
    number: Number,
    data: Annotated[Path, typer.Argument(help="A table of case ids with their outcomes, and perhaps decisions.")],
    id_column: Annotated[str | None, typer.Option("--id", help="By default the recipe's `id` column, or `id`.")] = None,
    outcome: Annotated[str | None, typer.Option(help="By default the recipe's column, or `outcome`.")] = None,
    decision: Annotated[str | None, typer.Option(help="Whether the professional acted. By default `decision`.")] = None,
    cutoff: Annotated[float | None, typer.Option(min=0, max=1, help="Above it, the score suggests acting.")] = None,
    latest: Annotated[bool, typer.Option("--latest", help="Judge each case's latest score, not its first.")] = False,
    by: By = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Join later outcomes to a version's logged scores, and attach the calibration report to it."""
    from caregauge.audit.search import Filter
    from caregauge.training.follow_up import Columns, follow_up
    from caregauge.training.publish import attach

    changes = releases(by, reason)
    version, records = changes.store.open(name, number), _records(Filter(model=name, version=number))
    report = follow_up(version, records, data, Columns(id_column, outcome, decision), cutoff, latest)
    # Nothing shows that these cases were not training rows, and acting on a score changes the outcome.
    attach(changes, version, report, evidence=False)
    if as_json:
        print_json({"name": name, "version": number, "report": report})
    else:
        print_report(report)
    tell(f"Attached the report to {version}.")


def _records(wanted: "Filter") -> Iterator["Record"]:
    from caregauge.audit import search as searching

    home = Home.from_environment()
    damaged: list[str] = []
    yield from searching.search(home.audit, AuditKey(home, create=False), wanted, damaged.append)
    if damaged:
        raise CareGaugeError(f"Lines that do not verify were left out, first {damaged[0]}. Run `audit verify`.")


def _moment(text: str | None, end_of_day: bool = False) -> datetime | None:
    if text is None:
        return None
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise CareGaugeError(f"Write {text!r} as 2027-01-31 or 2027-01-31T14:30:00Z.") from None
    # Nothing is logged beyond these years, where dates would overflow or no longer sort as text.
    moment = min(max(moment if moment.tzinfo else moment.replace(tzinfo=UTC), _EARLIEST), _LATEST)
    return moment + timedelta(days=1) if end_of_day and len(text) <= len("2027-01-31") else moment
