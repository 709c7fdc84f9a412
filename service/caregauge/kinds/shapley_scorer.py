"""The scorer of a model that has no explanation of its own, and what it adds to the service's replies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from marshmallow import Schema, fields

from caregauge.kinds import shared_fields
from caregauge.kinds.adjustment import Adjustment
from caregauge.kinds.contract import Scorer
from caregauge.kinds.shapley import shapley
from caregauge.wording import about


class ShapleyScorer(Scorer):
    """Its parameters hold the array `reference_cases`."""

    scale = "probability"
    slow = True
    explain_limit = 20

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        return [self.explain_one(case, adjustment, target) for case, target in zip(values, targets, strict=True)]

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        return {"reference_cases": len(self.parameters.arrays["reference_cases"])}

    def explain_one(self, case: np.ndarray, adjustment: Adjustment, target: int) -> dict[str, Any]:
        def served(values: np.ndarray) -> np.ndarray:
            probabilities = adjustment.probabilities(self.score(values).probabilities)
            return probabilities if probabilities.ndim == 1 else probabilities[:, target]

        result = shapley(served, case, self.parameters.arrays["reference_cases"], self.used)
        contributions = [
            {
                "feature": self.predictors[column].name,
                "contribution": float(result.values[column]),
                "standard_error": float(result.standard_errors[column]),
                # What the caller gave, never what a gap was filled with: that comes from training rows.
                "answer": self.predictors[column].answer(float(case[column])),
            }
            for column in self.used
        ]
        return {
            "baseline": result.baseline,
            "contributions": contributions,
            "exact": result.exact,
            "unanswered": [entry["feature"] for entry in contributions if entry["answer"] is None],
        }


class ExplanationFields(Schema):
    exact = fields.Boolean(metadata=about("Whether the Shapley values are exact, and not sampled."))
    unanswered = shared_fields.unanswered()


class ContributionFields(Schema):
    standard_error = fields.Float(metadata=about("The sampling error of a Shapley value, or 0 if exact."))


class DescriptionFields(Schema):
    reference_cases = fields.Integer(metadata=about("How many made-up cases Shapley values start from."))
