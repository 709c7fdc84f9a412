"""`caregauge train`."""

from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import AsJson, Jobs
from caregauge.cli.display import print_json, print_report, progress_display, tell

commands = typer.Typer()


@commands.command()
def train(
    recipe_file: Annotated[Path, typer.Argument(metavar="recipe", help="The recipe, in YAML.")],
    data: Annotated[Path, typer.Argument(help="A table with one row for each case.")],
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address, to train on its cluster.")] = None,
) -> None:
    """Train the next version of a model, with its held-out report."""
    from caregauge.scoring.recipe import read_recipe
    from caregauge.store.store import Store
    from caregauge.training import train as training
    from caregauge.training.dataset import load_dataset
    from caregauge.training.publish import publish
    from caregauge.training.workers import workers

    recipe, store = read_recipe(recipe_file), Store.from_environment()
    # Whatever can be refused is refused now, and not after an hour's training.
    training.settings_of(recipe)
    store.signer.private_key()
    dataset = load_dataset(recipe, data)
    with workers(jobs, scheduler), progress_display() as progress:
        draft = training.train(recipe, dataset, progress)
    version = publish(store, draft, dataset)
    assert draft.report
    if as_json:
        print_json({"name": version.name, "version": version.number, "report": draft.report})
    else:
        print_report(draft.report)
    if gappy := draft.report["data"]["required_with_gaps"]:
        tell(f"These had gaps, but callers must send them unless the recipe makes them optional: {', '.join(gappy)}.")
    tell(f"Stored {version}, with the status {store.history(version.name).status(version)}.")
