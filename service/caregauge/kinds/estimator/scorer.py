"""Scores from a stored estimator's own `predict_proba`."""

import hashlib
import io
import warnings
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Parameters, Scores
from caregauge.kinds.estimator.inputs import Layout
from caregauge.kinds.shapley_scorer import (
    ContributionFields,
    DescriptionFields,
    ExplanationFields,
    ShapleyScorer,
)

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields"]


class Stored(msgspec.Struct, frozen=True):
    sha256: str
    """Of the joblib file, which is the array `joblib`, byte for byte."""
    layout: Layout
    class_places: list[int]
    """Where `predict_proba` has each of the model's classes."""
    base_rates: list[float]


class EstimatorScorer(ShapleyScorer):
    takes_unseen = True  # As a gap, an imputer would make it the commonest level.

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        super().__init__(parameters, predictors, classes)
        self._stored = msgspec.convert(parameters.json, Stored)
        self.used = sorted(column.predictor for column in self._stored.layout.columns)
        self.base_rates = self._stored.base_rates
        self._estimator = _opened(parameters.arrays["joblib"].tobytes(), self._stored.sha256)

    def score(self, values: np.ndarray) -> Scores:
        try:
            probabilities = predict(self._estimator, self._stored.layout, values)[:, self._stored.class_places]
        except ValueError:  # Its message would quote the answers.
            raise CareGaugeError("The imported estimator cannot score one of these cases.") from None
        return Scores(probabilities[:, 1] if len(self.classes) == 2 else probabilities, {})


def predict(estimator: Any, layout: Layout, values: np.ndarray) -> np.ndarray:
    """Shape (cases, classes), in the estimator's own order."""
    import joblib

    with joblib.parallel_config("sequential"):  # Whatever `n_jobs` it was fitted with.
        probabilities = np.asarray(estimator.predict_proba(layout.table(values)), dtype=float)
    if not ((probabilities >= 0) & (probabilities <= 1)).all():
        raise ValueError("`predict_proba` gave something that is not a probability")
    return probabilities


def _opened(content: bytes, sha256: str) -> Any:
    import joblib
    from sklearn.exceptions import InconsistentVersionWarning

    # A large array is mapped from its file, which could have changed since it was verified. This copy cannot.
    if hashlib.sha256(content).hexdigest() != sha256:
        raise CareGaugeError("The stored estimator has changed since it was signed.")
    warnings.filterwarnings("ignore", category=InconsistentVersionWarning)  # The self-test judges that.
    return joblib.load(io.BytesIO(content))


SCORER = EstimatorScorer
