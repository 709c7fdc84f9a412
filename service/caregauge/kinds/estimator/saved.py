"""Taking in a joblib file.

A level that an encoder does not recognise often gives a wrong score and no error. So the estimator must reproduce the
probabilities that it gave its author, from the cases as CareGauge hands them over.
"""

import hashlib
import io
import pickle
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import joblib
import msgspec
import numpy as np
import sklearn
from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

from caregauge.cases.features import UNSEEN, Feature, fold
from caregauge.cases.table import column_key
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Parameters, Saved, TrainingSet
from caregauge.kinds.estimator.inputs import Column, Layout
from caregauge.kinds.estimator.scorer import Stored, predict
from caregauge.kinds.shapley import reference_cases

TOLERANCE = 1e-6
"""Allows for probabilities that were written in single precision."""

_REFERENCE_CASES = 16
_ROWS_AT_ONCE = 10_000
_KEPT_ROWS = ("_fit_X", "support_vectors_", "X_train_", "X_fit_", "X_")
_UNSEEN_CODE = -(2.0**30)
_FLAGS = {"false": 0.0, "true": 1.0}


class SavedEstimator(Saved):
    def __init__(self, path: Path) -> None:
        self._content = path.read_bytes()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InconsistentVersionWarning)
            try:
                self._estimator, failure = joblib.load(io.BytesIO(self._content)), None
            except Exception as error:
                self._estimator, failure = None, error
        others = [one.message for one in caught if isinstance(one.message, InconsistentVersionWarning)]
        self._saved_with = others[0].original_sklearn_version if others else sklearn.__version__
        if failure:
            raise self._refusal(
                f"{path} cannot be opened ({_described(failure)}). It must be a joblib file, and every class and "
                "function in it must come from a package that is installed here."
            )
        if not (hasattr(self._estimator, "predict_proba") and hasattr(self._estimator, "classes_")):
            raise self._refusal(
                f"{path} holds a {type(self._estimator).__name__}, not a fitted classifier with `predict_proba`."
            )
        self._parts = _parts_of(self._estimator)
        self.columns = [str(name) for name in getattr(self._estimator, "feature_names_in_", ())]
        self.classes = [str(value) for value in self._estimator.classes_]
        self.holds_training_rows = any(name in vars(part) for part in self._parts for name in _KEPT_ROWS)

    def parameters(self, data: TrainingSet, places: Sequence[int], own: dict[int, np.ndarray]) -> Parameters:
        layout = self._layout(data.predictors)
        batches = np.array_split(data.values, len(data.values) // _ROWS_AT_ONCE + 1)
        probabilities = np.vstack([self._predict(layout, batch, "the rows of `data`") for batch in batches])
        self._require_agreement(probabilities, own)
        for values, what in _allowed_cases(data):
            self._predict(layout, values, what)

        digest, base_rates = hashlib.sha256(self._content).hexdigest(), probabilities.mean(axis=0)[list(places)]
        categories = [index for index, feature in enumerate(data.predictors) if feature.has_levels]
        arrays = {
            "joblib": np.frombuffer(self._content, np.uint8),
            "reference_cases": reference_cases(data.values, categories, _REFERENCE_CASES, data.seed),
        }
        return Parameters(msgspec.to_builtins(Stored(digest, layout, list(places), base_rates.tolist())), arrays)

    def _layout(self, predictors: Sequence[Feature]) -> Layout:
        places = {column_key(feature.name): place for place, feature in enumerate(predictors)}
        names = self.columns or [feature.name for feature in predictors]
        encoded = [set(one.tolist()) for part in self._parts for one in vars(part).get("categories_", ())]
        columns = [
            _column(name, place, predictors[place], encoded)
            for name in names
            if (place := places.get(column_key(name))) is not None
        ]
        imputes_none = any(vars(part).get("missing_values", np.nan) is None for part in self._parts)
        return Layout(columns, bool(self.columns), imputes_none or any(None in one for one in encoded))

    def _predict(self, layout: Layout, values: np.ndarray, what: str) -> np.ndarray:
        try:
            return predict(self._estimator, layout, values)
        except Exception as error:
            raise self._refusal(f"The estimator fails on {what}. It says: {_described(error)}.") from None

    def _require_agreement(self, probabilities: np.ndarray, own: dict[int, np.ndarray]) -> None:
        gaps = np.abs(probabilities[:, list(own)] - np.column_stack(list(own.values()))).max(axis=1)
        if differing := int((gaps > TOLERANCE).sum()):
            raise self._refusal(
                f"In {differing:,} of {len(gaps):,} rows the estimator does not give the probability that `data` has, "
                f"and differs by up to {gaps.max():.2g}. Check that it is `predict_proba` for the right class, "
                "unrounded, and that `features` gives each column the type and levels that it was fitted on."
            )

    def _refusal(self, message: str) -> CareGaugeError:
        if self._saved_with != sklearn.__version__:
            message += f" It was saved with scikit-learn {self._saved_with}, and this is {sklearn.__version__}."
        return CareGaugeError(message)


def _column(name: str, place: int, feature: Feature, encoded: Sequence[set[Any]]) -> Column:
    levels: list[Any] = _levels_as_fitted(feature, encoded)
    if feature.open and isinstance(levels[0], str):
        return Column(name, place, levels, "(unseen)")
    if feature.open and any(_mostly_alike(set(levels), known) for known in encoded):
        return Column(name, place, levels, _UNSEEN_CODE)
    return Column(name, place, levels)


def _mostly_alike(first: set[Any], second: set[Any]) -> bool:
    return 2 * len(first & second) > len(first | second)


def _levels_as_fitted(feature: Feature, encoded: Sequence[set[Any]]) -> list[str | float]:
    """Spelt as by the encoder that knows most of them as text. Without one, those that read as numbers were numbers."""
    levels, keys = feature.levels, set(map(fold, feature.levels))
    candidates = [[one for one in known if isinstance(one, str)] for known in encoded]
    alike = [texts for texts in candidates if _mostly_alike(keys, set(map(fold, texts)))]
    if not alike:
        try:
            return [_FLAGS[level.lower()] if level.lower() in _FLAGS else float(level) for level in levels]
        except ValueError:
            return list(levels)
    texts = max(alike, key=lambda texts: len(set(texts) & set(levels)))
    spellings = {fold(text): text for text in texts}
    if twice := sorted(text for text in texts if spellings[fold(text)] != text and fold(text) in keys):
        raise CareGaugeError(
            f"The estimator tells {twice[0]!r} from {spellings[fold(twice[0])]!r} in `{feature.name}`, but they are "
            "one level here. Give them one spelling, and fit it again."
        )
    return [spellings.get(fold(level), level) for level in levels]


def _allowed_cases(data: TrainingSet) -> Iterator[tuple[np.ndarray, str]]:
    """The first row, changed in each way that the service would accept and that the rows may not show."""
    for place, feature in enumerate(data.predictors):
        trials: list[tuple[Any, str]] = []
        if feature.optional:
            trials.append(([np.nan], f"an unknown `{feature.name}`. Make it required, or add an imputer"))
        if feature.open:
            trials.append(([UNSEEN], f"an unseen level of `{feature.name}`. Declare it with `open: false`"))
        if feature.has_levels:
            trials.append((range(len(feature.levels)), f"one of the levels of `{feature.name}`"))
        elif feature.type == "count" and feature.max is None:
            larger = np.nanmax(data.values[:, place], initial=0) + 1
            trials.append(([larger], f"a larger `{feature.name}`. If it holds codes, declare `type: category`"))
        for answers, what in trials:
            values = np.tile(data.values[0], (len(answers), 1))
            values[:, place] = answers
            yield values, what


def _parts_of(estimator: Any) -> list[BaseEstimator]:
    """Every estimator within it, however deep. Pickling is what visits them all."""
    parts = []

    class Visitor(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, BaseEstimator):
                parts.append(part)
            return NotImplemented

    Visitor(io.BytesIO()).dump(estimator)
    return parts


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0].rstrip('.')}"


SAVED = SavedEstimator
