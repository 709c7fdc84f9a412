"""Whether a training set has enough people in each class."""

import numpy as np

from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import TrainingSet


def people_by_class(data: TrainingSet, rows: np.ndarray) -> dict[str, int]:
    people = np.arange(len(rows)) if data.people is None else data.people
    return {name: len(np.unique(people[rows & (data.outcomes == code)])) for code, name in enumerate(data.classes)}


def require_two_classes(data: TrainingSet, rows: np.ndarray, method: str, fewest_people: int) -> None:
    if len(data.classes) != 2:
        raise CareGaugeError(
            f"{method} needs two classes, and the outcome has {len(data.classes)}. "
            "Name the `positive` one in the recipe's `outcome`, or use the kind `stacking`."
        )
    for name, count in people_by_class(data, rows).items():
        if count < fewest_people:
            raise CareGaugeError(
                f"{method} needs at least {fewest_people} people of each class to train on, "
                f"and the class `{name}` has {count}. Add rows, or use fewer profiles."
            )
