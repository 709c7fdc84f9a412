"""Scores and explanations from a stored stack."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment
from caregauge.kinds.contract import Parameters, Scores
from caregauge.kinds.shapley_scorer import ContributionFields, ShapleyScorer
from caregauge.kinds.stacking.schemas import DescriptionFields, ExplanationFields

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields"]


class StackingScorer(ShapleyScorer):
    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        # Every worker imports this module for its schemas. Only one that serves a stack should load numba.
        from caregauge.kinds.stacking.stack import Stack, assemble

        super().__init__(parameters, predictors, classes)
        self.stack: Stack = assemble({**parameters.json, **parameters.arrays})
        self.used = self.stack.encoding.used()
        self.base_rates = parameters.json["base_rates"]
        self.unseen_levels = {
            index: self.stack.encoding.unseen_levels(index, len(predictors[index].levels))
            for index in self.used
            if predictors[index].type == "category"
        }

    def score(self, values: np.ndarray) -> Scores:
        probabilities = self.stack.predict_proba(values)
        return Scores(probabilities[:, 1] if len(self.classes) == 2 else probabilities, {})

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        own = {"members": list(self.stack.members._fields), "balanced": self.parameters.json["balanced"]}
        return own | super().describe(adjustment)

    def explain_one(self, case: np.ndarray, adjustment: Adjustment, target: int) -> dict[str, Any]:
        members = self.stack.members
        votes = [
            {"member": name, "probability": float(vote[0, target]), "likeliest": self.classes[int(vote.argmax())]}
            for name, vote in zip(members._fields, members.votes(self.stack.encoding.apply(case[None])), strict=True)
        ]
        return super().explain_one(case, adjustment, target) | {"votes": votes}


SCORER = StackingScorer
