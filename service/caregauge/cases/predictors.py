"""The columns that a model sees: every feature as it is, but a date as its parts."""

from collections.abc import Sequence

import numpy as np

from caregauge.cases.features import UNSEEN, DatePart, Feature

_DAY_SECONDS = 86_400


class Predictors:
    def __init__(self, features: Sequence[Feature], without: Sequence[str] = (), keep_unseen: bool = False) -> None:
        """`without` names the features that choose the profile, which are constant within one."""
        columns: list[tuple[int, DatePart | None]] = [
            (index, part)
            for index, feature in enumerate(features)
            if feature.name not in without
            for part in (feature.parts if feature.type == "datetime" else (None,))
        ]
        self.features = tuple(_part_of(features[index], part) if part else features[index] for index, part in columns)
        self.sources = np.array([index for index, _ in columns], dtype=np.intp)
        """The index of the feature that each predictor comes from."""
        self._parts = [(column, part) for column, (_, part) in enumerate(columns) if part]
        self._open = np.array([feature.open for feature in self.features], dtype=bool)
        self._any_open = bool(self._open.any()) and not keep_unseen
        self._unchanged = not (without or self._parts or self._any_open)

    def derive(self, values: np.ndarray) -> np.ndarray:
        """Shape (cases, features) to (cases, predictors)."""
        if self._unchanged:
            return values
        derived = values.take(self.sources, axis=1)
        if self._any_open:
            derived[(derived == UNSEEN) & self._open] = np.nan
        for column, part in self._parts:
            derived[:, column] = date_part(derived[:, column], part)
        return derived


def date_part(seconds: np.ndarray, part: DatePart) -> np.ndarray:
    """Monday is weekday 1. NaN stays NaN."""
    if part == "hour":
        return np.floor(seconds / 3600) % 24
    days = np.floor(seconds / _DAY_SECONDS)
    if part == "weekday":
        return (days + 3) % 7 + 1
    missing = np.isnan(days)
    dates = np.where(missing, 0, days).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    if part == "day":
        result = (dates - months).astype(float) + 1
    else:
        result = months.astype(float) % 12 + 1 if part == "month" else months.astype(float) // 12 + 1970
    result[missing] = np.nan
    return result


def _part_of(date: Feature, part: DatePart) -> Feature:
    return Feature(
        f"{date.name}.{part}",
        "number",
        optional=date.optional,
        label=f"{date.label or date.name} ({part})",
        theme=date.theme,
    )
