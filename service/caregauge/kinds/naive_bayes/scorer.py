"""Scores and explanations from a stored naive Bayes model."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment, expit
from caregauge.kinds.contract import Parameters, Scorer, Scores
from caregauge.kinds.naive_bayes.items import Item
from caregauge.kinds.naive_bayes.schemas import ContributionFields, DescriptionFields, ExplanationFields, ScoreFields
from caregauge.kinds.naive_bayes.stored import read_evidence

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields", "ScoreFields"]

_QUESTIONS_SUGGESTED = 5


class NaiveBayesScorer(Scorer):
    scale = "log_odds"
    needs_answers = False

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        super().__init__(parameters, predictors, classes)
        self.evidence = evidence = read_evidence(parameters)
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
        self._answer_likelihoods = evidence.likelihoods * evidence.items.is_answer

    def score(self, values: np.ndarray) -> Scores:
        return Scores(self.evidence.probabilities(values), {})

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        evidence = self.evidence
        slots = evidence.items.slots(values)
        sums = evidence.sums(slots)
        explanations = []
        for case, shift in enumerate(evidence.shifts(sums).tolist()):
            unanswered = np.flatnonzero(slots[case] == evidence.items.unanswered).tolist()
            log_odds = adjustment.log_odds(evidence.base_log_odds + shift)
            explanations.append(
                {
                    "baseline": adjustment.log_odds(evidence.base_log_odds),
                    "contributions": self._contributions(
                        values[case], slots[case], int(sums[2, case]), shift, adjustment.slope
                    ),
                    "interval": None,
                    "unanswered": [self._names[index] for index in unanswered],
                    "ask_next": self._questions(unanswered, sums[:, case], log_odds, adjustment),
                }
            )
        return explanations

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        items = self.evidence.items
        return {
            "items": [
                {"feature": name, "weight": weight * adjustment.slope, "levels": self._levels[start:end]}
                for name, weight, start, end in zip(
                    self._names, self.evidence.weighting.weights.tolist(), items.starts, items.unanswered, strict=True
                )
            ]
        }

    def _contributions(
        self, values: np.ndarray, slots: np.ndarray, answered: int, shift: float, slope: float
    ) -> list[dict[str, Any]]:
        if not answered:
            return []
        weights = self.evidence.weighting.weights_at(answered) * slope
        weighted = weights * self.evidence.log_ratios[slots]
        # What the weighted ratios leave of the shift is the offset, and any limit on certainty. Answers share it.
        share = (shift * slope - float(np.add.reduce(weighted))) / answered
        contributions = []
        for index, (slot, weight, term) in enumerate(
            zip(slots.tolist(), weights.tolist(), weighted.tolist(), strict=True)
        ):
            level = self._levels[slot]
            if level["answer"] is None:
                continue
            contribution = {"feature": self._names[index], "contribution": term + share, "weight": weight, **level}
            if self._binned[index]:
                contribution.update(answer=float(values[self.used[index]]), bin=level["answer"])
            contributions.append(contribution)
        return contributions

    def _questions(
        self, unanswered: list[int], sums: np.ndarray, log_odds: float, adjustment: Adjustment
    ) -> list[dict[str, Any]]:
        """Ranked by the mutual information of answer and outcome, from the score that each answer would give."""
        if not unanswered:
            return []
        evidence, items = self.evidence, self.evidence.items
        after = expit(adjustment.log_odds(evidence.base_log_odds + evidence.shifts(sums[:, None] + evidence.terms)))
        now = expit(log_odds)
        chances = np.dot((1 - now, now), self._answer_likelihoods)
        bits = (_entropy_bits(items.totals(chances * after)) - items.totals(chances * _entropy_bits(after))).tolist()
        questions = []
        for index in sorted(unanswered, key=bits.__getitem__, reverse=True)[:_QUESTIONS_SUGGESTED]:
            scores = after[items.starts[index] : items.unanswered[index]].tolist()
            questions.append(
                {
                    "feature": self._names[index],
                    "information_bits": max(bits[index], 0.0),
                    "lowest_probability": min(scores),
                    "highest_probability": max(scores),
                }
            )
        return questions


def _entropy_bits(probabilities: np.ndarray) -> np.ndarray:
    others = 1 - probabilities
    return -(probabilities * np.log2(np.maximum(probabilities, 1e-300)) + others * np.log2(np.maximum(others, 1e-300)))


def _answers(item: Item, feature: Feature) -> Sequence[str]:
    if item.edges is None:
        return feature.levels
    edges = [f"{edge:.12g}" for edge in item.edges]
    return [f"under {edges[0]}", *(f"{low} to under {high}" for low, high in pairwise(edges)), f"{edges[-1]} or more"]


SCORER = NaiveBayesScorer
