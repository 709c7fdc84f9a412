"""`caregauge demo`."""

import multiprocessing
import secrets
import shlex
import sys
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from caregauge.cli.display import progress_display, tell
from caregauge.cli.serve import DEFAULT_BIND, Bind, Workers
from caregauge.errors import CareGaugeError
from caregauge.home import Home

if TYPE_CHECKING:
    from caregauge.store.store import Store

commands = typer.Typer()


@commands.command()
def demo(
    bind: Bind = DEFAULT_BIND,
    workers: Workers = 2,
    build_only: Annotated[bool, typer.Option("--build-only", help="Make no key, and do not serve.")] = False,
) -> None:
    """Build the demonstration models if they are absent, print a key, and serve on loopback."""
    if build_only:
        _build()
        return
    from caregauge.api import server

    options = server.Options(bind, workers)
    listener = server.listen(options)
    # Workers are forked from this process, and would hang on the thread pools that training leaves behind.
    preparation = multiprocessing.get_context("spawn").Process(
        target=_prepare, args=(server.address_of(listener, options),)
    )
    preparation.start()
    preparation.join()
    if preparation.exitcode:
        raise typer.Exit(1)
    server.Server(options, listener).run()


def _build() -> tuple["Store", str]:
    """The store, and the name of the first demonstration."""
    from caregauge.store.store import Store
    from caregauge.training import demonstrations

    store, demos = Store.from_environment(), demonstrations.demonstrations()
    with progress_display() as progress:
        for done, one in enumerate(demos):
            if not store.numbers(name := one.recipe["name"]):
                progress("Demonstration models, on synthetic data", done, len(demos))
            demonstrations.build(store, one, lambda step, *counts, name=name: progress(f"  {name}: {step}", *counts))
        progress("Demonstration models, on synthetic data", len(demos), len(demos))
    return store, demos[0].recipe["name"]


def _prepare(address: str) -> None:
    from caregauge.audit.chain import AuditKey
    from caregauge.scoring.examples import example_answers
    from caregauge.store.keys import SCOPES, Keys

    try:
        store, name = _build()
        answers = example_answers(store.open_or_promoted(name, None).load())
        AuditKey(Home.from_environment())
        keys = Keys(Home.from_environment())
        # Each run prints a key that reaches every model in the store, so the last run's must not linger.
        for old in keys.all():
            if old.added.by == "caregauge demo" and not old.revoked:
                keys.revoke(old.name, "caregauge demo", "Replaced")
        key = keys.add(f"demo-{secrets.token_hex(4)}", SCOPES, None, "caregauge demo")
    except (CareGaugeError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    body = msgspec.json.encode({"cases": [{"id": "A-17", "answers": answers}]}).decode()
    tell("\nThe demonstration models are trained on synthetic data, and say nothing about real people.\n")
    print(f"Key:              {key}\nAssessment page:  {address}/assess\nAPI reference:    {address}/docs\n")
    print(f"curl '{address}/score?model={name}' \\\n  -H 'Authorization: Bearer {key}' \\")
    print(f"  -H 'Content-Type: application/json' \\\n  -d {shlex.quote(body)}\n", flush=True)
