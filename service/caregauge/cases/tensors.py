"""Tensors become cases: one tensor for each feature, or one matrix of them all.

Arrays accept the answers that are plainly right. Each other answer goes to its field, which words the refusal.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from caregauge.cases.batch import LONGEST_ID, Cases, Fault, TooManyCases, WrongShape
from caregauge.cases.features import UNSEEN, Feature
from caregauge.cases.rules import CellRules, load
from caregauge.cases.tensor_request import TEXT, Tensor

_QUICK_TO_READ = 2_000
"""Up to this many answers, their fields take about as long as a large batch."""
_YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)


class TensorDecoder:
    def __init__(self, features: Sequence[Feature]) -> None:
        self._features = features
        self._places = {feature.name: place for place, feature in enumerate(features)}
        self._rules = list(map(CellRules, features))
        self.matrix_name, self.id_name = self._free_name("answers"), self._free_name("id")
        self._lowest, self._highest = np.array([self._range(place) for place in range(len(features))], float).T.copy()
        self._whole = np.array([feature.has_levels or feature.type == "count" for feature in features])
        self._any_whole = bool(self._whole.any())

    def decode(
        self, tensors: Sequence[Tensor], limit: int, before_slow_work: Callable[[], None] = lambda: None
    ) -> Cases:
        by_name = {tensor.name: tensor for tensor in tensors}
        count = tensors[0].shape[0]
        if len(by_name) < len(tensors):
            raise WrongShape("Two inputs have one name.")
        if any(tensor.shape[0] != count for tensor in tensors):
            raise WrongShape("Every input's shape must start with the number of cases.")
        if count > limit:
            raise TooManyCases(limit)
        faults: list[Fault] = []
        ids = self._ids(by_name.pop(self.id_name), faults) if self.id_name in by_name else [None] * count
        if self.matrix_name in by_name:
            values = self._matrix(by_name)
            texts: dict[int, list[str | None]] = {}
        else:
            values, texts = self._columns(by_name, count)
        doubtful = self._doubtful(values)
        distinct = {place: set(column) for place, column in texts.items()}
        if len(doubtful) + sum(map(len, distinct.values())) > _QUICK_TO_READ:
            before_slow_work()
        for case, place in doubtful:
            faults.append(Fault(case, self._features[place].name, self._refusal(place, float(values[case, place]))))
            values[case, place] = np.nan
        for place, column in texts.items():
            values[:, place] = self._codes(place, column, distinct[place], faults)
        return Cases(ids, values, faults)

    def _matrix(self, by_name: dict[str, Tensor]) -> np.ndarray:
        matrix, width = by_name[self.matrix_name], len(self._features)
        if len(by_name) > 1:
            raise WrongShape(f"`{self.matrix_name}` holds every feature, so only `{self.id_name}` may go with it.")
        if matrix.datatype == TEXT or matrix.shape[1:] != [width]:
            raise WrongShape(f"`{self.matrix_name}` must be numbers, with the shape [cases, {width}].")
        return np.require(matrix.numbers().reshape(-1, width), requirements="W")

    def _columns(self, by_name: dict[str, Tensor], count: int) -> tuple[np.ndarray, dict[int, list[str | None]]]:
        if unknown := [f"`{name}`" for name in by_name if name not in self._places]:
            raise WrongShape(f"This model has no feature named {', '.join(unknown)}.")
        if not by_name:
            raise WrongShape("Send an input for at least one feature.")
        values, texts = np.full((count, len(self._features)), np.nan), {}
        for name, tensor in by_name.items():
            place = self._places[name]
            _require_column(tensor, takes_text(self._features[place]))
            if tensor.datatype == TEXT:
                texts[place] = tensor.texts()
            else:
                values[:, place] = tensor.numbers()
        return values, texts

    def _ids(self, tensor: Tensor, faults: list[Fault]) -> list[str | None]:
        _require_column(tensor, is_text=True)
        ids = [text or None for text in tensor.texts()]
        too_long = [case for case, text in enumerate(ids) if text and len(text) > LONGEST_ID]
        faults += [Fault(case, self.id_name, f"Longer than maximum length {LONGEST_ID}.") for case in too_long]
        return ids

    def _doubtful(self, values: np.ndarray) -> list[list[int]]:
        """The case and place of each number that its feature does not take."""
        wrong = values < self._lowest
        wrong |= values > self._highest
        if self._any_whole and (fractional := np.floor(values) < values).any():
            wrong |= fractional & self._whole
        return np.argwhere(wrong).tolist() if wrong.any() else []

    def _refusal(self, place: int, number: float) -> str:
        feature, lowest, highest = self._features[place], self._lowest[place], self._highest[place]
        if feature.has_levels:
            return f"Must be the code of a level, a whole number from {lowest:.0f} to {highest:.0f}."
        if feature.type == "datetime":
            return f"Must be seconds since 1970, from {lowest:.0f} to {highest:.0f}."
        return str(load(self._rules[place].field, number))

    def _codes(self, place: int, texts: list[str | None], distinct: set[str | None], faults: list[Fault]) -> np.ndarray:
        read = {text: load(self._rules[place].field, text) if text else math.nan for text in distinct}
        refusals = {text: code for text, code in read.items() if isinstance(code, str)}
        if refusals:
            name = self._features[place].name
            faults += [Fault(case, name, refusals[text]) for case, text in enumerate(texts) if text in refusals]
            read |= dict.fromkeys(refusals, math.nan)
        return np.fromiter(map(read.__getitem__, texts), float, len(texts))

    def _range(self, place: int) -> tuple[float, float]:
        feature = self._features[place]
        if feature.has_levels:
            return UNSEEN if feature.open else 0, len(feature.levels) - 1
        rule = self._rules[place]
        if feature.type != "datetime":
            return rule.lowest, rule.highest
        return max(rule.lowest, _YEARS_1_TO_9999[0]), min(rule.highest, _YEARS_1_TO_9999[1])

    def _free_name(self, name: str) -> str:
        return self._free_name(f"_{name}") if name in self._places else name


def takes_text(feature: Feature) -> bool:
    return feature.has_levels or feature.type == "datetime"


def _require_column(tensor: Tensor, is_text: bool) -> None:
    if tensor.shape[1:] not in ([], [1]):
        raise WrongShape(f"`{tensor.name}` must have the shape [cases] or [cases, 1].")
    if (tensor.datatype == TEXT) != is_text:
        raise WrongShape(f"`{tensor.name}` must have {f'the datatype {TEXT}' if is_text else 'a numeric datatype'}.")
