"""Scores and explanations from a stored stack."""

from collections.abc import Sequence
from math import isnan
from typing import Any

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment
from caregauge.kinds.contract import Parameters, Scorer, Scores
from caregauge.kinds.stacking.schemas import ContributionFields, DescriptionFields, ExplanationFields, ScoreFields
from caregauge.kinds.stacking.shapley import shapley

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields", "ScoreFields"]


class StackingScorer(Scorer):
    scale = "probability"
    slow = True
    explain_limit = 20

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        # Every worker imports this module for its schemas. Only one that serves a stack should load numba.
        from caregauge.kinds.stacking.stack import Stack, assemble

        super().__init__(parameters, predictors, classes)
        self.stack: Stack = assemble({**parameters.json, **parameters.arrays})
        self.used = self.stack.encoding.used()
        self.base_rates = parameters.json["base_rates"]
        self._references = parameters.arrays["reference_cases"]

    def score(self, values: np.ndarray) -> Scores:
        probabilities = self.stack.predict_proba(values)
        return Scores(probabilities[:, 1] if len(self.classes) == 2 else probabilities, {})

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        return [self._explain(case, adjustment, target) for case, target in zip(values, targets, strict=True)]

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        return {
            "members": list(self.stack.members._fields),
            "balanced": self.parameters.json["balanced"],
            "reference_cases": len(self._references),
        }

    def _explain(self, case: np.ndarray, adjustment: Adjustment, target: int) -> dict[str, Any]:
        def served(values: np.ndarray) -> np.ndarray:
            probabilities = adjustment.probabilities(self.score(values).probabilities)
            return probabilities if probabilities.ndim == 1 else probabilities[:, target]

        result = shapley(served, case, self._references, self.used)
        contributions = [
            {
                "feature": self.predictors[column].name,
                "contribution": float(result.values[column]),
                "standard_error": float(result.standard_errors[column]),
                "answer": _answer(self.predictors[column], float(case[column])),
            }
            for column in self.used
        ]
        members = self.stack.members
        votes = members.votes(self.stack.encoding.apply(case[None]))
        return {
            "baseline": result.baseline,
            "contributions": contributions,
            "exact": result.exact,
            "unanswered": [entry["feature"] for entry in contributions if entry["answer"] is None],
            "votes": [
                {"member": name, "probability": float(vote[0, target]), "likeliest": self.classes[int(vote.argmax())]}
                for name, vote in zip(members._fields, votes, strict=True)
            ],
        }


def _answer(feature: Feature, value: float) -> str | float | None:
    """What the caller gave, never what a gap was filled with: that comes from training rows."""
    if isnan(value):
        return None
    return feature.levels[int(value)] if feature.has_levels else value


SCORER = StackingScorer
