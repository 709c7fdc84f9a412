"""`caregauge signing`."""

from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import By, Reason, open_store, who
from caregauge.cli.display import print_table, tell

commands = typer.Typer(help="Rotate and trust the keys that sign the store.", no_args_is_help=True)


@commands.command("list")
def list_keys() -> None:
    """List the trusted keys."""
    signer = open_store().signer
    print_table(
        ("id", "signs here"), [(key, "yes" if key == signer.own_key_id() else "") for key in signer.trusted_keys()]
    )
    for path, key in signer.trusted_files().items():
        if key is None:
            tell(f"{path} is not a readable Ed25519 public key, and is ignored.")


@commands.command()
def rotate(by: By = None, reason: Reason = "") -> None:
    """Sign with a new key from now on, and print its id. The old key stays trusted until it is retired."""
    from caregauge.store import rotation

    store = open_store()
    new = rotation.rotate(store, who(by), reason)
    print(new)
    tell(f"Have every serving host trust {store.signer.home.trusted / new}.pem before you change the store again.")


@commands.command()
def trust(public_key: Annotated[Path, typer.Argument(help="A PEM file.")], by: By = None, reason: Reason = "") -> None:
    """Accept whatever another machine's key signs."""
    from caregauge.store import rotation

    tell(f"Trusting {rotation.trust(open_store(), public_key, who(by), reason)}.")


@commands.command()
def retire(
    key: Annotated[str, typer.Argument(help="The key's id.")],
    sign_again: Annotated[
        bool, typer.Option(help="Sign what it signed with the present key. After a leak, check `history` first.")
    ] = True,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Stop trusting a key."""
    from caregauge.store import rotation

    store = open_store()
    count = rotation.retire(store, key, sign_again, who(by), reason)
    tell(f"Retired {key}. The {count} files that it signed {'are signed again' if sign_again else 'no longer load'}.")
    tell(f"To read a backup that it signed: caregauge signing trust {rotation.retired_file(store, key)}")
