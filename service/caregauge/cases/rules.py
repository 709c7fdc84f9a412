"""One feature's rules for the cells of a table or tensor. It needs no table library, so a worker holds it cheaply."""

import math
from typing import Any

import numpy as np
from marshmallow import ValidationError, fields, validate

from caregauge.cases.answers import answer_field
from caregauge.cases.features import Feature, fold

GAPS = ("", "NA", "NaN", "nan", "NULL", "null")
"""What programs write for a missing value. What people type, such as `n/a`, may mean more, and is not a gap."""


def is_gap(text: str) -> bool:
    return text.strip() in GAPS


def load(field: fields.Field, answer: Any) -> float | str:
    """The answer as its number, or why it is refused."""
    try:
        return field.deserialize(answer)
    except ValidationError as error:
        return " ".join(map(str, error.messages))


class CellRules:
    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self.field = answer_field(feature)
        self._levels = {fold(level): level for level in feature.levels}
        bounds = next((rule for rule in self.field.validators if isinstance(rule, validate.Range)), validate.Range())
        largest = np.finfo(float).max
        self.lowest = -largest if bounds.min is None else bounds.min
        self.highest = largest if bounds.max is None else bounds.max

    def load_level(self, text: str) -> float | str:
        level = None if self.feature.extract else self._levels.get(fold(text))
        if level is None and is_gap(text):
            return math.nan
        return load(self.field, text if level is None else level)
