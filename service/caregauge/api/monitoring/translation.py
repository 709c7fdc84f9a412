"""Cases that were read for one version, as another version would have read the same requests."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caregauge.cases.answers import answer_field
from caregauge.cases.features import UNSEEN, Feature, fold
from caregauge.cases.rules import CellRules, load

_REFUSED = -2.0
_UNKNOWABLE = -3.0


class Translated(NamedTuple):
    values: np.ndarray
    invalid: np.ndarray
    """The cases with an answer that the other version does not allow."""
    surplus: np.ndarray
    """The cases that answer a question which it lacks. It would refuse them, but can score them without it."""
    unknowable: np.ndarray
    """The cases whose reading depends on text that was not kept, such as an unseen level."""


class Translation:
    def __init__(self, source: Sequence[Feature], target: Sequence[Feature]) -> None:
        places = {feature.name: index for index, feature in enumerate(source)}
        self._width = len(target)
        self._surplus = sorted(places[name] for name in places.keys() - {feature.name for feature in target})
        self._to = [index for index, feature in enumerate(target) if feature.name in places]
        self._from = [places[target[index].name] for index in self._to]
        pairs = [(source[place], target[index]) for place, index in zip(self._from, self._to, strict=True)]
        self._mismatched = np.array([_json_type(before) != _json_type(after) for before, after in pairs], dtype=bool)
        self._whole = np.array([after.type == "count" for _, after in pairs], dtype=bool)
        self._lowest, self._highest = np.array([_range(after) for _, after in pairs]).reshape(-1, 2).T
        recoded = {
            column: _codes(before, after)
            for column, (before, after) in enumerate(pairs)
            if before.has_levels and after.has_levels and before != after
        }
        self._recoded = list(recoded)
        self._codes = np.concatenate([[], *recoded.values()])
        sizes = np.array([len(codes) for codes in recoded.values()], dtype=np.intp)
        self._first_places = np.cumsum(sizes) - sizes + 1

    def apply(self, values: np.ndarray) -> Translated:
        shared = values.take(self._from, axis=1)
        given = ~np.isnan(shared)
        invalid = (shared < self._lowest) | (shared > self._highest)
        invalid |= given & (self._mismatched | (self._whole & (shared != np.floor(shared))))
        codes = self._codes[self._first_places + np.nan_to_num(shared[:, self._recoded], nan=UNSEEN).astype(np.intp)]
        shared[:, self._recoded] = codes = np.where(given[:, self._recoded], codes, np.nan)
        translated = np.full((len(values), self._width), np.nan)
        translated[:, self._to] = shared
        return Translated(
            translated,
            invalid.any(axis=1) | (codes == _REFUSED).any(axis=1),
            ~np.isnan(values.take(self._surplus, axis=1)).all(axis=1),
            (codes == _UNKNOWABLE).any(axis=1),
        )


def _json_type(feature: Feature) -> str:
    return "level" if feature.has_levels else "date" if feature.type == "datetime" else "number"


def _range(feature: Feature) -> tuple[float, float]:
    rules = CellRules(feature)
    return rules.lowest, rules.highest


def _codes(before: Feature, after: Feature) -> list[float]:
    """The other version's code for an unseen level, and then for each level."""
    if before.extract and before.extract != after.extract:
        return [_UNKNOWABLE] * (len(before.levels) + 1)
    stranger = UNSEEN if after.open else _REFUSED
    known = {fold(level): float(code) for code, level in enumerate(after.levels)}
    same_reading = before.extract == after.extract
    unseen = stranger if same_reading and known.keys() <= set(map(fold, before.levels)) else _UNKNOWABLE
    if before.extract:
        return [unseen, *(known.get(fold(level), stranger) for level in before.levels)]
    field = answer_field(after)
    loaded = (load(field, level) for level in before.levels)
    return [unseen, *(_REFUSED if isinstance(code, str) else code for code in loaded)]
