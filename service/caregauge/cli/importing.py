"""`caregauge import`."""

from pathlib import Path
from typing import Annotated

import typer

from caregauge.cli.arguments import AsJson, open_store
from caregauge.cli.display import print_json, tell
from caregauge.errors import CareGaugeError

commands = typer.Typer()


@commands.command("import")
def import_model(
    spec: Annotated[Path, typer.Argument(help="A recipe in YAML, with the parameters or the estimator's file.")],
    trust_code: Annotated[
        bool, typer.Option("--trust-code", help="Open a joblib file, which runs whatever code is in it.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a version from published parameters or a fitted estimator."""
    from caregauge import kinds
    from caregauge.scoring.yaml_documents import convert
    from caregauge.training.importing.published import Published, from_published
    from caregauge.training.importing.saved import Files, from_saved
    from caregauge.training.importing.spec import read_spec
    from caregauge.training.publish import publish

    store = open_store()
    recipe, rest = read_spec(spec)
    store.signer.private_key()
    if recipe.kind in kinds.kinds_with("published"):
        version = publish(store, from_published(recipe, convert(rest, Published, str(spec))))
    else:
        files = convert(rest, Files, str(spec))
        if not trust_code:
            raise CareGaugeError(
                f"Opening {files.file} runs whatever code is in it, now and on every host that serves it. "
                "If you trust its source, add --trust-code."
            )
        version = publish(store, *from_saved(recipe, files, spec.parent))
    status = store.history(version.name).status(version)
    if as_json:
        print_json({"name": version.name, "version": version.number, "status": status})
    tell(
        f"Stored {version}, with the status {status}. It has no local validation, and cannot be approved before "
        f"`caregauge validate {version.name} {version.number} DATA`."
    )
