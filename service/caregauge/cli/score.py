"""`caregauge score`."""

import math
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import By, Name, Reason, open_store, version_number, who
from caregauge.cli.display import progress_display, tell
from caregauge.errors import CareGaugeError

SOME_REJECTED = 3
"""The exit status, so that a script cannot overlook a case without a score."""

commands = typer.Typer()


@commands.command()
def score(
    name: Name,
    file: Annotated[Path, typer.Argument(help="A table of cases.", show_default=False)],
    version: Annotated[
        int | None,
        typer.Option("--version", parser=version_number, metavar="VERSION", help="By default, the promoted one."),
    ] = None,
    rejected: Annotated[
        Path | None, typer.Option(help="Where bad rows go, with their reasons. By default, FILE.rejected.csv here.")
    ] = None,
    base_rate: Annotated[
        float | None, typer.Option(min=1e-6, max=1 - 1e-6, help="The share of your cases with the outcome.")
    ] = None,
    by: By = None,
    reason: Reason = "",
) -> None:
    """Score a file of any size, as CSV on standard output. Exits with 3 if any row is rejected."""
    from caregauge.bulk.rejects import Rejects
    from caregauge.bulk.run import Run
    from caregauge.home import Home
    from caregauge.scoring.notices import NOTICES

    if base_rate is not None and math.isnan(base_rate):
        raise typer.BadParameter("It must be a number.", param_hint="--base-rate")
    run = Run(open_store(), Home.from_environment(), name, version, who(by), reason or None)
    # Where PYTHONUNBUFFERED is set, `sys.stdout.buffer` may write only part of what it is given, without an error.
    with closing(Rejects(file, rejected)) as rejects, open(sys.stdout.fileno(), "wb", closefd=False) as output:
        try:
            with progress_display(bars_wanted=not sys.stdout.isatty()) as progress:
                run.score(file, output, rejects, base_rate, progress)
        except CareGaugeError as error:
            if run.scored or rejects.count:
                raise CareGaugeError(f"{error} The rest of the file was not scored.") from None
            raise
        finally:
            if run.scored:
                tell(f"Scored {run.scored:,} rows with {run.version}, on record as request {run.request_id}.")
                tell(NOTICES[run.identity.status])
            if rejects.count:
                tell(f"Rejected rows: {rejects.count:,}. Each is in {rejects.path}, with its reason.")
    if rejects.count:
        raise typer.Exit(SOME_REJECTED)
