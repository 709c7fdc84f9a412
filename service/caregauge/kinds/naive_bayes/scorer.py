"""Scores and explanations from a stored naive Bayes model."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment, expit
from caregauge.kinds.contract import Parameters, Scorer, Scores
from caregauge.kinds.naive_bayes.items import Item
from caregauge.kinds.naive_bayes.schemas import ContributionFields, DescriptionFields, ExplanationFields
from caregauge.kinds.naive_bayes.stored import from_parameters

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields"]

_QUESTIONS_SUGGESTED = 5


class NaiveBayesScorer(Scorer):
    scale = "log_odds"
    needs_answers = False

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        super().__init__(parameters, predictors, classes)
        evidence, self._uncertainty = from_parameters(parameters)
        self.evidence = evidence
        self.used = evidence.items.columns.tolist()
        self.base_rates = (1 - evidence.base_rate, evidence.base_rate)
        self._names = [predictors[column].name for column in self.used]
        answers = [text for item in evidence.items for text in (*_answers(item, predictors[item.column]), None)]
        self._levels = [
            {"answer": text, "likelihood_cases": cases, "likelihood_non_cases": others, "log_likelihood_ratio": ratio}
            for text, others, cases, ratio in zip(
                answers, *evidence.likelihoods.tolist(), evidence.log_ratios.tolist(), strict=True
            )
        ]
        self._binned = [item.edges is not None for item in evidence.items]
        self._answer_slots = list(map(slice, evidence.items.starts.tolist(), evidence.items.unanswered.tolist()))
        # Printed shares are rounded, so theirs do not add up to 1.
        shares = evidence.likelihoods * evidence.items.is_answer
        self._answer_likelihoods = shares / evidence.items.totals(shares)[:, evidence.items.item_of_slot]

    def score(self, values: np.ndarray) -> Scores:
        return Scores(self.evidence.probabilities(values), {})

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        slots = self.evidence.items.slots(values)
        sums = self.evidence.sums(slots)
        shifts = self.evidence.shifts(sums).tolist()
        return [self._explain(*case, adjustment) for case in zip(values, slots, sums.T, shifts, strict=True)]

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        weights = (adjustment.slope * self.evidence.weighting.weights).tolist()
        return {
            "items": [
                {"feature": name, "weight": weight, "levels": self._levels[slots]}
                for name, weight, slots in zip(self._names, weights, self._answer_slots, strict=True)
            ]
        }

    def _explain(
        self, values: np.ndarray, slots: np.ndarray, sums: np.ndarray, shift: float, adjustment: Adjustment
    ) -> dict[str, Any]:
        evidence, answered, slope = self.evidence, int(sums[2]), adjustment.slope
        weights = evidence.weighting.weights_at(answered)
        # What the weighted ratios leave of the shift is the offset, and any limit on certainty. Answers share it.
        offset = slope * (shift - float(weights.dot(evidence.log_ratios.take(slots)))) / max(answered, 1)
        contributions, unanswered = [], []
        for index, (slot, weight) in enumerate(zip(slots.tolist(), weights.tolist(), strict=True)):
            level = self._levels[slot]
            if level["answer"] is None:
                unanswered.append(index)
                continue
            contribution = {
                "feature": self._names[index],
                "contribution": slope * weight * level["log_likelihood_ratio"] + offset,
                **level,
                "weight": slope * weight,
                "offset": offset,
            }
            if self._binned[index]:
                contribution.update(answer=float(values[self.used[index]]), bin=level["answer"])
            contributions.append(contribution)

        log_odds, interval = adjustment.log_odds(evidence.base_log_odds + shift), None
        if self._uncertainty:
            margin = abs(slope) * self._uncertainty.margin(slots, weights, answered)
            interval = {"low": float(expit(log_odds - margin)), "high": float(expit(log_odds + margin))}
        return {
            "baseline": adjustment.log_odds(evidence.base_log_odds),
            "contributions": contributions,
            "interval": interval,
            "unanswered": [self._names[index] for index in unanswered],
            "ask_next": self._questions(unanswered, sums, log_odds, adjustment) if unanswered else [],
        }

    def _questions(
        self, unanswered: list[int], sums: np.ndarray, log_odds: float, adjustment: Adjustment
    ) -> list[dict[str, Any]]:
        """Ranked by the mutual information of answer and outcome, from the score that each answer would give."""
        evidence = self.evidence
        after = expit(adjustment.log_odds(evidence.base_log_odds + evidence.shifts(sums[:, None] + evidence.terms)))
        now = expit(log_odds)
        chances = np.dot((1 - now, now), self._answer_likelihoods)
        expected = evidence.items.totals(chances * after)
        bits = (_entropy_bits(expected) - evidence.items.totals(chances * _entropy_bits(after))).tolist()
        scores = after.tolist()
        return [
            {
                "feature": self._names[index],
                "information_bits": max(bits[index], 0.0),
                "lowest_probability": min(scores[self._answer_slots[index]]),
                "highest_probability": max(scores[self._answer_slots[index]]),
            }
            for index in sorted(unanswered, key=bits.__getitem__, reverse=True)[:_QUESTIONS_SUGGESTED]
        ]


def _entropy_bits(probabilities: np.ndarray) -> np.ndarray:
    # An extreme adjustment can round a probability to 0 or 1, whose logarithm would give NaN.
    others = np.maximum(1 - probabilities, 1e-300)
    return -(probabilities * np.log2(probabilities + 1e-300) + others * np.log2(others))


def _answers(item: Item, feature: Feature) -> Sequence[str]:
    if item.edges is None:
        return feature.levels
    edges = [f"{edge:.12g}" for edge in item.edges]
    if feature.type == "count":
        ranges = [(math.ceil(low), math.ceil(high) - 1) for low, high in pairwise([0, *item.edges])]
        return [*(f"{low} to {high}" if low < high else str(low) for low, high in ranges), f"{edges[-1]} or more"]
    return [f"under {edges[0]}", *(f"{low} to under {high}" for low, high in pairwise(edges)), f"{edges[-1]} or more"]


SCORER = NaiveBayesScorer
