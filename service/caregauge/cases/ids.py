"""Which cases are one person."""

from collections.abc import Iterable

import numpy as np

from caregauge.cases.features import fold
from caregauge.cases.rules import is_gap

NO_ID = -1


def number_ids(ids: Iterable[str | None]) -> tuple[np.ndarray, list[str]]:
    """Each id's place among the different ones, or `NO_ID` for a gap, and those ids, folded."""
    places: dict[str, int] = {}
    numbers = [NO_ID if text is None or is_gap(text) else places.setdefault(fold(text), len(places)) for text in ids]
    return np.array(numbers), list(places)


def as_people(numbers: np.ndarray) -> np.ndarray:
    """A case without an id is a person of its own."""
    unknown = numbers == NO_ID
    return np.where(unknown, numbers.max() + unknown.cumsum(), numbers)
