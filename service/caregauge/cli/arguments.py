"""Arguments that several commands share."""

import getpass
import os
import re
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from caregauge.store.releases import Releases
    from caregauge.store.store import Store


def version_number(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
        raise typer.BadParameter(f"It is a number such as 1, not {text!r}. `caregauge models` lists them.")
    return int(text)


Name = Annotated[str, typer.Argument(help="The model's name.", show_default=False)]
Number = Annotated[int, typer.Argument(parser=version_number, metavar="version", help="The version's number.")]
By = Annotated[str | None, typer.Option(help="Who is doing this. By default, your login name.")]
Reason = Annotated[str, typer.Option(help="Why, for the record.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes to train in. By default, one for each core.")]


def open_store() -> "Store":
    from caregauge.store.store import Store

    return Store.from_environment()


def releases(by: str | None, reason: str) -> "Releases":
    from caregauge.store.releases import Releases

    return Releases(open_store(), who(by), reason)


def who(by: str | None) -> str:
    try:
        return (by or "").strip() or getpass.getuser()
    except (KeyError, OSError):  # A container's user often has no name.
        return f"uid {os.getuid()}"
