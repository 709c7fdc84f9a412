"""A feature's definition, from what the recipe declares and what its column holds."""

import math
import re
from collections import Counter

import msgspec
import numpy as np
import polars as pl

from caregauge.cases.answers import LARGEST_COUNT
from caregauge.cases.cells import Notation, Numbers, as_text, spellings
from caregauge.cases.dates import looks_like_date, parse_datetime
from caregauge.cases.features import Feature, FeatureType, fold
from caregauge.cases.levels import Levels, as_number, find_levels
from caregauge.cases.rules import is_gap
from caregauge.cases.table import listed
from caregauge.errors import CareGaugeError
from caregauge.scoring.recipe import Declaration

MOST_CLOSED_LEVELS = 50
RANGE_SPANS = 3
DEFAULT_PARTS = ("year", "month", "day", "hour")

_NEARLY_ALL = 0.8
_FEWEST_TO_CALL_UNIQUE = 5
_SAMPLE_SPELLINGS = 2_000
_ACCOUNTANTS_NEGATIVE = re.compile(r"\s*(\(\d[\d.,]*\)|\d[\d.,]*-)\s*")
"""Shows a column of numbers, but is refused by row: `3-` may also mean three or more."""
_APPLIES_TO = {
    "levels": ("category", "ordinal"),
    "extract": ("category", "ordinal"),
    "open": ("category", "ordinal"),
    "parts": ("datetime",),
    "date_order": ("datetime",),
    "fill_by": ("number", "count"),
    "min": ("number", "count", "datetime"),
    "max": ("number", "count", "datetime"),
}


def refuse_near_unique(name: str, levels: Levels, people: np.ndarray | None, remedy: str) -> None:
    """Levels are published, so names and addresses must not become them. A person's rows count once."""
    given = levels.codes >= 0
    rows = given.sum() if people is None else len(np.unique(people[given] * len(levels.names) + levels.codes[given]))
    if len(levels.names) >= max(_NEARLY_ALL * rows, _FEWEST_TO_CALL_UNIQUE):
        raise CareGaugeError(
            f"Nearly all the values of `{name}` differ, as names and addresses do, and they would be published "
            f"with the model. {remedy}"
        )


def infer_type(column: pl.Series, notation: Notation) -> FeatureType | None:
    """By what most cells or most spellings are, so that a stray word is refused by row. None if the column is empty."""
    numbers = notation.read(as_text(column).unique() if not column.dtype.is_numeric() else column)
    if not len(numbers.words):
        return _quantity_type(numbers) if len(numbers.ambiguous) or not np.isnan(numbers.values).all() else None
    found = spellings(column)
    counts = found.counts()
    is_word = np.zeros(len(counts), dtype=bool)
    is_word[notation.read(pl.Series(found.texts)).words] = True
    is_word &= [not _ACCOUNTANTS_NEGATIVE.fullmatch(text) for text in found.texts]
    is_number = ~is_word & ~np.array([is_gap(text) for text in found.texts])
    banded = is_number.sum() == 1 < is_word.sum()  # as in 0, 1-2, 3 or more
    if not banded and (is_number.sum() > is_word.sum() or counts[is_number].sum() > counts[is_word].sum()):
        return _quantity_type(numbers)
    sample = np.flatnonzero(is_word)[:_SAMPLE_SPELLINGS]
    dates = np.array([looks_like_date(found.texts[index]) for index in sample])
    return "datetime" if dates.mean() > 0.5 or counts[sample] @ dates > counts[sample].sum() / 2 else "category"


def infer_feature(
    name: str, declared: Declaration, column: pl.Series, notation: Notation, people: np.ndarray | None
) -> Feature | None:
    """None for an empty column of which the recipe says nothing."""
    kind = declared.type or implied_type(declared) or infer_type(column, notation)
    if kind is None:
        if declared == Declaration():
            return None
        raise CareGaugeError(f"The column `{name}` is empty. Exclude it.")
    for key, types in _APPLIES_TO.items():
        if getattr(declared, key) not in (None, (), False) and kind not in types:
            raise CareGaugeError(f"`{name}` is of type {kind}, to which `{key}` does not apply.")
    feature = Feature(
        name,
        kind,
        min=_bound(name, declared.min, kind, declared),
        max=_bound(name, declared.max, kind, declared),
        optional=declared.optional,
        date_order=declared.date_order,
        parts=(tuple(dict.fromkeys(declared.parts)) or DEFAULT_PARTS) if kind == "datetime" else (),  # type: ignore[arg-type]
        extract=_checked_pattern(name, declared.extract),
        fill_by=declared.fill_by,
        label=declared.label,
        theme=declared.theme,
    )
    if feature.has_levels:
        levels = _declared_levels(name, declared.levels) or _observed_levels(feature, column, people)
        many = kind == "category" and not declared.levels and len(levels) > MOST_CLOSED_LEVELS
        return msgspec.structs.replace(feature, levels=levels, open=many if declared.open is None else declared.open)
    return _with_default_range(feature, notation.read(column).values) if kind == "number" else feature


def implied_type(declared: Declaration) -> FeatureType | None:
    if declared.levels or declared.extract or declared.open:
        return "category"
    if declared.parts or declared.date_order:
        return "datetime"
    return "number" if declared.fill_by else None


def _quantity_type(numbers: Numbers) -> FeatureType:
    values = numbers.values[np.isfinite(numbers.values)]
    return "count" if ((values >= 0) & (values <= LARGEST_COUNT) & (values == np.floor(values))).all() else "number"


def _declared_levels(name: str, levels: tuple[str, ...]) -> tuple[str, ...]:
    keys = Counter(map(fold, levels))
    if "" in keys:
        raise CareGaugeError(f"One of the levels of `{name}` is empty.")
    if alike := [level for level in levels if keys[fold(level)] > 1]:
        raise CareGaugeError(f"Levels of `{name}` differ only by case, spaces or zeros: {listed(alike)}.")
    return levels


def _observed_levels(feature: Feature, column: pl.Series, people: np.ndarray | None) -> tuple[str, ...]:
    levels = find_levels(column, feature.extract)
    if not levels.names:
        cause = "has no value that its `extract` pattern matches" if feature.extract else "is empty"
        raise CareGaugeError(f"The column `{feature.name}` {cause}.")
    if feature.type == "category":
        refuse_near_unique(feature.name, levels, people, "Exclude it, or declare its `levels`.")
    elif any(as_number(level) == math.inf for level in levels.names):
        raise CareGaugeError(f"`{feature.name}` is ordinal and not all numbers, so list its `levels` in order.")
    return levels.names


def _with_default_range(feature: Feature, values: np.ndarray) -> Feature:
    values = values[np.isfinite(values)]
    if not len(values):
        return feature
    lowest, highest = float(values.min()), float(values.max())
    margin = RANGE_SPANS * (highest - lowest)
    if not 0 < abs(lowest - margin) + abs(highest + margin) < math.inf or not margin:
        return feature
    return msgspec.structs.replace(
        feature,
        min=min(lowest, _rounded(lowest - margin)) if feature.min is None else feature.min,
        max=max(highest, _rounded(highest + margin)) if feature.max is None else feature.max,
    )


def _rounded(bound: float) -> float:
    """So that a refusal says 30.3, and not 30.299999999999997."""
    return float(f"{bound:.15g}")


def _bound(name: str, bound: float | str | None, kind: FeatureType, declared: Declaration) -> float | None:
    if bound is None:
        return None
    try:
        value = parse_datetime(str(bound), declared.date_order) if kind == "datetime" else float(bound)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise CareGaugeError(f"`min` and `max` of `{name}` must be {'dates' if kind == 'datetime' else 'numbers'}.")
    return value


def _checked_pattern(name: str, pattern: str | None) -> str | None:
    try:
        if pattern is None or re.compile(pattern).groups:
            return pattern
    except re.error as error:
        raise CareGaugeError(f"`extract` of `{name}` is not a regular expression: {error}.") from None
    raise CareGaugeError(f"`extract` of `{name}` needs a group in parentheses around the part to keep.")
