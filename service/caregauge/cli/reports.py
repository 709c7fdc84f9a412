"""`caregauge card` and `caregauge describe`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import Name, Number, version_number
from caregauge.cli.display import tell
from caregauge.errors import CareGaugeError

commands = typer.Typer()

Out = Annotated[Path | None, typer.Option(help="The HTML file to write. By default, standard output.")]


@commands.command()
def card(
    name: Name,
    number: Number,
    out: Out = None,
    beside: Annotated[
        int | None, typer.Option(parser=version_number, metavar="VERSION", help="A version to set beside it.")
    ] = None,
) -> None:
    """Write a version's model card, as one self-contained HTML file."""
    from caregauge.reports.card import model_card
    from caregauge.store.store import Store

    _check_destination(out)
    store = Store.from_environment()
    versions = [store.open(name, one) for one in (number, beside) if one]
    _write(model_card(store, store.history(name), versions), out)


@commands.command()
def describe(
    recipe_file: Annotated[Path, typer.Argument(metavar="recipe", help="The recipe, in YAML.")],
    data: Annotated[Path, typer.Argument(help="A table with one row for each case.")],
    out: Out = None,
    tabulate: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Also show this column, excluded or not. Repeatable.")
    ] = None,
    place: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Show this column's commonest places. Repeatable.")
    ] = None,
) -> None:
    """Write a report on the data before any training: gaps, class balance, associations and likely leaks."""
    _check_destination(out)
    from caregauge.reports.data_report import data_report
    from caregauge.scoring.recipe import read_recipe
    from caregauge.training.description import load_description

    page, warnings = data_report(load_description(read_recipe(recipe_file), data, tabulate or [], place or []))
    _write(page, out)
    for warning in warnings:
        tell(warning)


def _check_destination(out: Path | None) -> None:
    if out is None and sys.stdout.isatty():
        raise CareGaugeError("Name the file to write, as in --out report.html.")
    if out and out.is_file() and out.stat().st_size and out.suffix.lower() not in (".html", ".htm"):
        raise CareGaugeError(f"{out} exists and is not an HTML file, so it is left as it is. Name another.")


def _write(page: bytes, out: Path | None) -> None:
    if out is None:
        sys.stdout.buffer.write(page)
    else:
        out.write_bytes(page)
        tell(f"Wrote {out}.")
