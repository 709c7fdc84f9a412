"""`caregauge keys`."""

from typing import TYPE_CHECKING, Annotated

import typer

from caregauge.cli.arguments import By, Reason, who
from caregauge.cli.display import print_table, tell
from caregauge.home import Home

if TYPE_CHECKING:
    from caregauge.store.keys import Change, Keys

commands = typer.Typer(help="Add, list and revoke API keys.", no_args_is_help=True)

KeyName = Annotated[str, typer.Argument(help="What the audit log calls the key.")]


@commands.command()
def add(
    name: KeyName,
    scope: Annotated[list[str], typer.Option(help="Some of score,explain,calibration,research,metrics.")],
    rate: Annotated[float | None, typer.Option(help="The most requests a second, on each host.")] = None,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Print a new key. Only its hash is kept, so it cannot be shown again."""
    scopes = dict.fromkeys(one.strip().lower() for one in ",".join(scope).split(","))
    print(_keys().add(name, list(scopes), rate, who(by), reason))


@commands.command("list")
def list_keys() -> None:
    """List the keys' names and scopes."""
    rows = [
        (key.name, ",".join(key.scopes), key.rate_per_second or "", _change(key.added), _change(key.revoked))
        for key in _keys().all()
    ]
    print_table(("name", "scopes", "rate", "added", "revoked"), rows)


@commands.command()
def revoke(name: KeyName, by: By = None, reason: Reason = "") -> None:
    """Refuse a key from now on."""
    _keys().revoke(name, who(by), reason)
    tell(f"Revoked {name}.")


def _change(change: "Change | None") -> str:
    return f"{change.time} by {change.by}{f' ({change.reason})' if change.reason else ''}" if change else ""


def _keys() -> "Keys":
    from caregauge.store.keys import Keys

    return Keys(Home.from_environment())
