"""What a model may be asked, and how each answer is held as one number.

A category or ordinal is the index of its level, a count or number is itself, and a date is seconds since 1970
on the local clock. NaN is "not answered".
"""

import math
import re
import unicodedata
from typing import Literal

import msgspec

FeatureType = Literal["category", "ordinal", "count", "number", "datetime"]
DateOrder = Literal["day_first", "month_first"]
DatePart = Literal["year", "month", "day", "weekday", "hour"]

UNSEEN = -1.0
"""A level of an open feature that training never saw. Scorers receive it as NaN, unless they ask for it."""

_INVISIBLE = re.compile(r"[\x00\u00ad\u200b\u200e\u200f\ufeff]")
_WHOLE_NUMBER = re.compile(r"(-?)0*(\d+)(?:\.0+|,00?)?")


class Feature(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    type: FeatureType
    levels: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None
    optional: bool = False
    open: bool = False
    date_order: DateOrder | None = None
    parts: tuple[DatePart, ...] = ()
    """The parts of a date that the model sees."""
    extract: str | None = None
    """A pattern whose first group is the level, such as the street within an address."""
    fill_by: tuple[str, ...] = ()
    """Categories whose training rows supply a missing number, tried in order."""
    label: str | None = None
    theme: str | None = None

    @property
    def has_levels(self) -> bool:
        return self.type in ("category", "ordinal")

    def answer(self, value: float) -> str | float | None:
        """A value as a reply gives it."""
        if math.isnan(value) or (self.open and value == UNSEEN):
            return None
        if self.has_levels:
            return self.levels[int(value)]
        return int(value) if self.type == "count" else value


def visible(text: str) -> str:
    """Without the padding of fixed-width exports, or the unseen marks that pasted text carries."""
    return text if text.isprintable() else _INVISIBLE.sub("", text)


def fold(text: str) -> str:
    """The form in which two spellings of one name or level are equal: `Yes.` and `yes `, or `04` and `4.0`."""
    text = " ".join(unicodedata.normalize("NFKC", visible(text)).split()).casefold()
    if text.endswith(".") and text[-2:-1].isalnum():
        text = text[:-1]
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] + whole[2] if whole else text
