"""`caregauge serve`."""

from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.display import tell
from caregauge.home import Home

commands = typer.Typer()

Bind = Annotated[str, typer.Option(metavar="HOST:PORT", envvar="CAREGAUGE_BIND", help="Where to listen.")]
Workers = Annotated[int, typer.Option(min=1, envvar="CAREGAUGE_WORKERS", help="Processes. One for each core is best.")]
DEFAULT_BIND = "127.0.0.1:8000"


@commands.command()
def serve(
    bind: Bind = DEFAULT_BIND,
    workers: Workers = 2,
    tls_cert: Annotated[Path | None, typer.Option(help="The certificate chain, in PEM.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's private key, in PEM.")] = None,
    protected_network: Annotated[
        bool,
        typer.Option(
            "--protected-network",
            help="State that a TLS proxy, or a container's port published on loopback only, protects this address.",
        ),
    ] = False,
) -> None:
    """Serve the store's models."""
    from caregauge.api import server
    from caregauge.audit.chain import AuditKey

    options = server.Options(bind, workers, tls_cert, tls_key, protected_network)
    listener = server.listen(options)
    AuditKey(Home.from_environment())
    tell(f"Serving on {server.address_of(listener, options)}")
    server.Server(options, listener).run()
