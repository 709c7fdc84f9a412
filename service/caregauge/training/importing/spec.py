"""The file that `caregauge import` reads: a recipe, and the keys that stand in for training."""

from pathlib import Path
from typing import Any

from caregauge import kinds
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert, read_yaml

_ONLY_FOR_TRAINING = ("split", "covariates", "settings")


def read_spec(path: Path) -> tuple[Recipe, dict[str, Any]]:
    """The recipe, and whatever else the file holds."""
    document = read_yaml(path)
    recipe = convert({key: document[key] for key in document if key in Recipe.__struct_fields__}, Recipe, str(path))
    importable = [*kinds.kinds_with("published"), *kinds.kinds_with("saved")]
    if recipe.kind not in importable:
        raise CareGaugeError(f"To be imported, the kind must be one of {', '.join(importable)}, not {recipe.kind!r}.")
    refuse_keys(recipe, _ONLY_FOR_TRAINING, "an import")
    return recipe, {key: document[key] for key in document if key not in Recipe.__struct_fields__}


def refuse_keys(recipe: Recipe, keys: tuple[str, ...], what: str) -> None:
    for key in keys:
        if getattr(recipe, key):
            raise CareGaugeError(f"`{key}` does not apply to {what}.")
