"""The outcome column as classes."""

from collections.abc import Sequence

import numpy as np

from caregauge.cases.features import fold
from caregauge.cases.levels import Levels
from caregauge.cases.table import listed
from caregauge.errors import CareGaugeError
from caregauge.scoring.classes import class_codes, class_name
from caregauge.scoring.recipe import Outcome

MOST_CLASSES = 50
STRAY = -1


def find_classes(outcome: Outcome, values: Levels) -> tuple[str, ...]:
    """With `positive`, the other class is the commonest other value. Any third is then a stray."""
    names = [class_name(outcome, value) for value in values.names]
    if outcome.positive is not None:
        positive = class_name(outcome, outcome.positive)
        counts = np.bincount(values.codes, minlength=len(names))
        others = [names[index] for index in np.argsort(-counts, kind="stable") if fold(names[index]) != fold(positive)]
        if len(others) == len(names):
            raise CareGaugeError(
                f"No row has the positive outcome `{outcome.positive}`. `{outcome.column}` has {listed(values.names)}."
            )
        if not others:
            raise CareGaugeError(f"Every row has the positive outcome `{outcome.positive}`. Training needs both.")
        return others[0], positive
    classes = [label for label in dict.fromkeys(outcome.labels.values()) if label in names] if outcome.labels else names
    if len(classes) < 3:
        raise CareGaugeError(
            f"`{outcome.column}` has the values {listed(values.names)}. Give the outcome's `positive` value, "
            "or have three or more classes, each with a label if any has."
        )
    if len(classes) > MOST_CLASSES:
        raise CareGaugeError(f"`{outcome.column}` has {len(classes):,} values. An outcome has at most {MOST_CLASSES}.")
    return tuple(classes)


def code_outcomes(outcome: Outcome, values: Levels, classes: Sequence[str]) -> np.ndarray:
    """Each row's index into `classes`, or `STRAY`. A cell may hold a class's value or its label."""
    codes = class_codes(outcome, classes)
    return np.array([codes.get(fold(value), STRAY) for value in values.names])[values.codes]
