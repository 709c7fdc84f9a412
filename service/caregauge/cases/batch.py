"""Cases after validation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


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
