"""Cases after validation, and why a case or a whole batch is refused."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caregauge.errors import CareGaugeError

LONGEST_ID = 200


class MalformedJson(CareGaugeError):
    pass


class WrongShape(CareGaugeError):
    pass


class TooManyCases(CareGaugeError):
    def __init__(self, limit: int) -> None:
        super().__init__(f"A request may hold at most {limit:,} cases. Send the rest in another.")


class Fault(NamedTuple):
    """Why one case cannot be scored. The message never repeats an answer."""

    case: int | None
    field: str | None
    message: str


class Cases(NamedTuple):
    ids: Sequence[str | None]
    values: np.ndarray
    """Shape (cases, features), float64, coded as `features` describes. A refused answer is NaN."""
    faults: Sequence[Fault] = ()

    @classmethod
    def without_ids(cls, values: np.ndarray) -> "Cases":
        return cls([None] * len(values), values)


def is_scored(probabilities: np.ndarray) -> np.ndarray:
    """From shape (cases,) or (cases, classes). A case with a fault has NaN."""
    return ~np.isnan(probabilities if probabilities.ndim == 1 else probabilities[:, 0])
