"""How the values in an outcome's column name its classes."""

from collections.abc import Sequence

from caregauge.cases.features import fold
from caregauge.scoring.recipe import Outcome


def class_name(outcome: Outcome, value: str) -> str:
    key = fold(value)
    return next((label for labelled, label in outcome.labels.items() if fold(labelled) == key), value)


def class_codes(outcome: Outcome, classes: Sequence[str]) -> dict[str, int]:
    """Each class's index, by its name and by each value that the recipe labels so. The keys are folded."""
    codes = {fold(name): code for code, name in enumerate(classes)}
    return codes | {fold(value): codes[fold(name)] for value, name in outcome.labels.items() if fold(name) in codes}
