"""The rules for one answer, stated once, as marshmallow fields that load it as its number.

Faster readers may accept an answer by these rules, but only these fields refuse one.
"""

import math
import re
from typing import Any

from marshmallow import Schema, ValidationError, fields, validate

from caregauge.cases.dates import parse_datetime
from caregauge.cases.features import UNSEEN, Feature, fold

LONGEST_TEXT = 500
LARGEST_COUNT = 2**53 - 1
"""Above this a float cannot tell a whole number from the next."""


class Level(fields.Field[float]):
    """Exactly one of the declared levels."""

    default_error_messages = {  # noqa: RUF012 - marshmallow declares it
        "invalid": "Must be text.",
        "undeclared": "Not one of this feature's levels.",
    }

    def __init__(self, levels: tuple[str, ...], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.codes = {level: float(code) for code, level in enumerate(levels)}

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> float:
        if not isinstance(value, str):
            raise self.make_error("invalid")
        if value not in self.codes:
            raise self.make_error("undeclared")
        return self.codes[value]


class Text(fields.Field[float]):
    """Free text that `read` turns into a number."""

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> float:
        if not isinstance(value, str):
            raise ValidationError("Must be text.")
        if len(value) > LONGEST_TEXT or not value.strip():
            raise ValidationError(f"Must be 1 to {LONGEST_TEXT} characters. Leave out an answer that is unknown.")
        return self.read(value)

    def read(self, text: str) -> float:
        raise NotImplementedError


class MatchedLevel(Text):
    """A level that is open or extracted. Spelling is forgiven, or `Residence` would pass as an unseen level."""

    def __init__(self, feature: Feature, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._codes = {fold(level): float(code) for code, level in enumerate(feature.levels)}
        self._extract = feature.extract
        self._open = feature.open

    def read(self, text: str) -> float:
        level = extract_level(text, self._extract)
        if level is None:
            raise ValidationError("Does not have the form that this feature expects.")
        code = self._codes.get(fold(level), UNSEEN)
        if code == UNSEEN and not self._open:
            raise ValidationError("Not one of this feature's levels.")
        return code


class Moment(Text):
    def __init__(self, feature: Feature, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._order = feature.date_order

    def read(self, text: str) -> float:
        try:
            return parse_datetime(text, self._order)
        except ValueError as error:
            raise ValidationError(str(error)) from None


class Quantity(fields.Float):
    """A finite JSON number. Marshmallow's own would also take `"3.1"`."""

    def __init__(self, *, whole: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.whole = whole

    def _deserialize(self, value: Any, *args: Any, **kwargs: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise ValidationError("Must be a number.")
        number = super()._deserialize(value, *args, **kwargs)
        if self.whole and number != math.floor(number):
            raise ValidationError("Must be a whole number.")
        return number


def extract_level(text: str, pattern: str | None) -> str | None:
    if pattern is None:
        return text
    match = re.search(pattern, " ".join(text.split()), re.IGNORECASE)
    return match[1] if match else None


def answer_field(feature: Feature) -> fields.Field:
    common: dict[str, Any] = {"allow_none": True, "data_key": feature.name}
    if feature.has_levels:
        return MatchedLevel(feature, **common) if feature.open or feature.extract else Level(feature.levels, **common)
    lowest, highest = feature.min, feature.max
    if feature.type == "count":
        lowest, highest = max(lowest or 0, 0), LARGEST_COUNT if highest is None else highest
    if lowest is not None or highest is not None:
        common["validate"] = validate.Range(lowest, highest)
    if feature.type == "datetime":
        return Moment(feature, **common)
    return Quantity(whole=feature.type == "count", **common)


def answers_schema(features: tuple[Feature, ...]) -> Schema:
    """Fields are named `f0`, `f1`, ... because marshmallow reads a dot in a name as nesting."""
    return Schema.from_dict({f"f{index}": answer_field(feature) for index, feature in enumerate(features)})()
