"""The data report: what an analyst should see before training. Every count in it is of people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from caregauge.cases.features import Feature
from caregauge.cases.predictors import Predictors
from caregauge.errors import CareGaugeError
from caregauge.reports.associations import Association, associations
from caregauge.reports.drawing import drawn
from caregauge.reports.rendering import render
from caregauge.reports.small_cells import Row, Shown, has_small_cell, shown_count
from caregauge.reports.tabulation import Column, by_class, by_level
from caregauge.reports.time_and_place import heat_map, time_pictures, time_scales
from caregauge.scoring.recipe import Recipe
from caregauge.validation.people import FEWEST_PEOPLE

_MOST_CLASSES = 12
_MOST_PLACES = 10


@dataclass(frozen=True)
class Description:
    """What the report is made from, with one row for each person."""

    recipe: Recipe
    digest: str
    rows: int
    left_out: Mapping[str, int]
    classes: Sequence[str]
    outcomes: np.ndarray
    features: Sequence[Feature]
    values: np.ndarray
    held_out: np.ndarray
    """The recipe's fixed validation rows, which must not guide the choice of features."""
    tabulated: Sequence[Column]
    dates: Sequence[Column]
    places: Sequence[Column]
    coordinates: tuple[np.ndarray, np.ndarray] | None


def data_report(data: Description) -> tuple[bytes, list[str]]:
    """The page, and a warning for each likely leak."""
    people = len(data.outcomes)
    if people < FEWEST_PEOPLE:
        raise CareGaugeError(f"There are under {FEWEST_PEOPLE} people, so any figure would set somebody apart.")
    shown = Shown()
    balance, outcomes = _classes(shown, data)
    found = _associations(data, outcomes) if balance else []
    coordinates = data.coordinates
    for values in (*(one.values for one in (*data.dates, *data.tabulated, *data.places)), *(coordinates or ())):
        if (gaps := np.isnan(values)).any() and not has_small_cell(np.bincount(gaps)):
            shown.add(gaps)
    page = render(
        "data_report.html",
        data=data,
        people=people,
        smallest=FEWEST_PEOPLE,
        shown_count=shown_count,
        balance=balance,
        associations=found,
        gaps=_gaps(data),
        dates=[_dates(shown, one, outcomes if balance else None) for one in data.dates],
        tables=[(one.title, by_class(shown, one, outcomes)) for one in data.tabulated if balance],
        places=[(one.title, by_level(shown, one, np.zeros_like(outcomes), _MOST_PLACES)) for one in data.places],
        maps=drawn("map", heat_map(shown, *coordinates)) if coordinates else [],
    )
    return page, [f"`{one.feature.name}` probably leaks the outcome. {one.leak}" for one in found if one.leak]


def _classes(shown: Shown, data: Description) -> tuple[list[Row], np.ndarray]:
    """The classes that may be shown, with the rare ones pooled, and each person's. None if that leaves only one."""
    kept = sorted(shown.largest(data.outcomes, np.zeros_like(data.outcomes), len(data.classes), _MOST_CLASSES))
    codes = np.full(len(data.classes), len(kept))
    codes[kept] = range(len(kept))
    outcomes = codes[data.outcomes]
    names = [*(data.classes[code] for code in kept), "(other classes)"]
    rows = [Row(name, [size]) for name, size in zip(names, np.bincount(outcomes).tolist(), strict=False)]
    return rows if len(rows) > 1 else [], outcomes


def _associations(data: Description, outcomes: np.ndarray) -> list[Association]:
    predictors = Predictors(data.features)
    values, features = predictors.derive(data.values[~data.held_out]), list(predictors.features)
    for place, source in enumerate(predictors.sources):
        # December is not "more" than January, so a date's parts other than its year are categories.
        if data.features[source].type == "datetime" and not features[place].name.endswith(".year"):
            features[place] = msgspec.structs.replace(
                features[place], type="category", levels=tuple(map(str, range(32)))
            )
    return associations(features, values, outcomes[~data.held_out], data.recipe.seed)


def _gaps(data: Description) -> list[tuple[Feature, str, float | None]]:
    """Each feature with gaps, most first: their number in words, and their share unless that would tell the number."""
    people, missing = len(data.values), np.isnan(data.values).sum(axis=0)
    # Counts that are withheld are made equal, or their order would tell of them.
    missing[(missing > 0) & (missing < FEWEST_PEOPLE)] = 1
    missing[(missing > people - FEWEST_PEOPLE) & (missing < people)] = people - 1
    rows: list[tuple[Feature, str, float | None]] = []
    for feature, count in sorted(zip(data.features, missing.tolist(), strict=True), key=lambda pair: -pair[1]):
        if 0 < people - count < FEWEST_PEOPLE:
            rows.append((feature, "nearly all", None))
        elif count:
            rows.append((feature, shown_count(count), count / people if count >= FEWEST_PEOPLE else None))
    return rows


def _dates(shown: Shown, column: Column, outcomes: np.ndarray | None) -> dict[str, Any]:
    scales, everybody = time_scales(column.values), np.zeros(len(column.values), dtype=np.intp)
    counted = [(scale, scale.runs(shown, everybody)) for scale in scales]
    return {
        "title": column.title,
        "charts": list(zip(drawn("time", time_pictures(counted)), (runs for _, runs in counted), strict=False)),
        "by_year": scales[0].runs(shown, outcomes) if scales and outcomes is not None else [],
    }
