"""The `caregauge` command. Each command imports its libraries when it runs, so that `--help` is instant."""

import sys

import typer

from caregauge.cli import audit, demo, importing, keys, releases, reports, score, serve, signing, train, validation
from caregauge.errors import CareGaugeError

app = typer.Typer(
    help="Train, validate, release and serve child-protection risk instruments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, and so answers.
)
app.add_typer(demo.commands)
app.add_typer(train.commands)
app.add_typer(importing.commands)
app.add_typer(validation.commands)
app.add_typer(score.commands)
app.add_typer(reports.commands)
app.add_typer(releases.commands)
app.add_typer(serve.commands)
app.add_typer(keys.commands, name="keys")
app.add_typer(audit.commands, name="audit")
app.add_typer(signing.commands, name="signing")


def main() -> None:
    try:
        app()
    except CareGaugeError as error:
        sys.exit(f"Error: {error}")
    except UnicodeEncodeError as error:
        sys.exit(f"Error: some text cannot be written as {error.encoding}. Check the terminal's encoding.")
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
