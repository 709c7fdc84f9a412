"""The data report: what an analyst should see before training. Every count in it is of people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np
from matplotlib.ticker import MaxNLocator

from caregauge.cases.features import Feature
from caregauge.cases.predictors import Predictors
from caregauge.errors import CareGaugeError
from caregauge.reports.associations import Association, associations
from caregauge.reports.drawing import drawn
from caregauge.reports.rendering import render
from caregauge.reports.small_cells import SMALLEST_CELL, Row, cross, kept_rows, pooled, shown_count
from caregauge.reports.time_and_place import NOT_RECORDED, Scale, heat_map, time_pictures, time_scales
from caregauge.scoring.recipe import Recipe

_MOST_CLASSES = 12
_MOST_ROWS = 25
_MOST_PLACES = 10


class Column(NamedTuple):
    feature: Feature
    values: np.ndarray

    @property
    def title(self) -> str:
        return self.feature.label or self.feature.name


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
    if people < SMALLEST_CELL:
        raise CareGaugeError(f"There are under {SMALLEST_CELL} people, so any figure would set somebody apart.")
    balance, outcomes = _classes(data)
    found = _associations(data, outcomes) if balance else []
    coordinates = data.coordinates
    page = render(
        "data_report.html",
        data=data,
        people=people,
        smallest=SMALLEST_CELL,
        shown_count=shown_count,
        balance=balance,
        associations=found,
        gaps=_gaps(data),
        tables=[(one.title, _by_class(one, outcomes)) for one in data.tabulated if balance],
        dates=[_dates(one, outcomes if balance else None) for one in data.dates],
        places=[(one.title, _levels(one, np.zeros_like(outcomes), _MOST_PLACES)) for one in data.places],
        maps=drawn("map", heat_map(*coordinates)) if coordinates else [],
    )
    return page, [f"`{one.feature.name}` probably leaks the outcome. {one.leak}" for one in found if one.leak]


def _classes(data: Description) -> tuple[list[Row], np.ndarray]:
    """The classes that may be shown, with the rare ones pooled, and each person's. None if that leaves only one."""
    sizes = np.bincount(data.outcomes, minlength=len(data.classes))
    kept = sorted(kept_rows(sizes[:, None], _MOST_CLASSES))
    codes = np.full(len(sizes), len(kept))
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
    people, missing = len(data.values), np.isnan(data.values).sum(axis=0).tolist()
    rows: list[tuple[Feature, str, float | None]] = []
    for feature, count in sorted(zip(data.features, missing, strict=True), key=lambda pair: -pair[1]):
        if 0 < people - count < SMALLEST_CELL:
            rows.append((feature, "nearly all", None))
        elif count:
            rows.append((feature, shown_count(count), count / people if count >= SMALLEST_CELL else None))
    return rows


def _by_class(column: Column, outcomes: np.ndarray) -> list[Row]:
    feature, known = column.feature, column.values[~np.isnan(column.values)]
    if feature.type == "category":
        return _levels(column, outcomes, _MOST_ROWS)
    if feature.has_levels:
        names, codes = list(feature.levels), column.values
    elif len(known) < SMALLEST_CELL:
        return []
    else:  # Round edges from the middle of the range, since its ends are single people's values.
        low, high = np.quantile(known, [0.05, 0.95])
        edges = MaxNLocator(10, integer=bool((known % 1 == 0).all()), steps=[1, 2, 5, 10]).tick_values(low, high + 1e-9)
        names, codes = [f"under {edges[0]:g}"], np.searchsorted(edges, column.values, side="right")
        whole = feature.type == "count" and (np.diff(edges) == 1).all()
        names += [
            f"{edge:g}" if whole else f"{edge:g} to under {top:g}" for edge, top in zip(edges, edges[1:], strict=False)
        ]
        names.append(f"{edges[-1]:g} or more")
    rows = Scale(column.title, names, np.where(np.isnan(column.values), len(names), codes).astype(int)).rows(outcomes)
    return rows if len(rows) > 1 else []


def _levels(column: Column, outcomes: np.ndarray, most: int) -> list[Row]:
    names = [*column.feature.levels, f"({NOT_RECORDED})"]
    codes = np.nan_to_num(column.values, nan=len(names) - 1).astype(int)
    return pooled(names, cross(codes, len(names), outcomes, outcomes.max() + 1), most)


def _dates(column: Column, outcomes: np.ndarray | None) -> dict[str, Any]:
    scales = time_scales(column.values)
    return {
        "title": column.title,
        "charts": list(zip(drawn("time", time_pictures(scales)), (scale.rows() for scale in scales), strict=False)),
        "by_year": scales[0].rows(outcomes) if scales and outcomes is not None else [],
    }
