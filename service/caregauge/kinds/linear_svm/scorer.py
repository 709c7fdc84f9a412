"""Scores and exact explanations from one weight vector."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import Adjustment
from caregauge.kinds.contract import Parameters, Scorer, Scores
from caregauge.kinds.linear_svm.hyperplane import MOST_LOG_ODDS, Hyperplane
from caregauge.kinds.linear_svm.schemas import ContributionFields, DescriptionFields, ExplanationFields, ScoreFields
from caregauge.kinds.linear_svm.stored import ColumnStability, StoredModel

__all__ = ["SCORER", "ContributionFields", "DescriptionFields", "ExplanationFields", "ScoreFields"]

_LARGEST_ANSWER = 1e150


class _Level(NamedTuple):
    feature: str
    answer: str | None
    term: float
    weight: float | None
    stability: ColumnStability | None


class LinearSvmScorer(Scorer):
    """Quantities and ordinals go through the hyperplane. A category's columns are summed ahead, for each level."""

    scale = "log_odds"
    score_fields = ("decision_score",)

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        super().__init__(parameters, predictors, classes)
        self.model = model = StoredModel.from_parameters(parameters)
        plane = model.plane
        self.base_rates = (1 - model.base_rate, model.base_rate)
        self._stability: Sequence[ColumnStability | None] = model.stability or [None] * len(model.columns)
        self.used = sorted({model.columns[place].predictor for place in np.flatnonzero(plane.weights)})
        places: dict[int, list[int]] = defaultdict(list)
        for place, column in enumerate(model.columns):
            places[column.predictor].append(place)
        numbers = [index for index in self.used if model.columns[places[index][0]].level is None]
        categories = sorted(set(self.used) - set(numbers))

        own = [places[index][0] for index in numbers]
        self._plane = Hyperplane(plane.weights[own], plane.centres[own], plane.intercept)
        self._numbers = None if len(numbers) == len(predictors) else np.array(numbers, dtype=np.intp)
        self._unbounded = any(
            predictors[index].type == "number" and None in (predictors[index].min, predictors[index].max)
            for index in numbers
        )
        self._number_facts = [
            (predictors[index].name, predictors[index].levels, weight, centre, self._stability[place])
            for index, place, weight, centre in zip(
                numbers, own, self._plane.weights.tolist(), self._plane.centres.tolist(), strict=True
            )
        ]

        tables = [self._table(predictors[index], places[index]) for index in categories]
        self._categories = np.array(categories, dtype=np.intp)
        self._first_levels = np.cumsum([1, *map(len, tables)])[:-1]
        self._levels = [level for table in tables for level in table]
        self._level_terms = np.array([level.term for level in self._levels])

    def score(self, values: np.ndarray) -> Scores:
        scores = self._plane.scores(self._quantities(values))
        if self._levels:
            scores += self._level_terms.take(self._slots(values)).sum(axis=1)
        return Scores(self.model.sigmoid.probabilities(scores), {"decision_score": scores})

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        quantities = self._quantities(values)
        slots = self._slots(values).tolist() if self._levels else [[]] * len(values)
        cases = zip(quantities.tolist(), self._plane.terms(quantities).tolist(), slots, strict=True)
        return [self._explain(*case, adjustment) for case in cases]

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        plane, slope = self.model.plane, adjustment.slope * self.model.sigmoid.slope
        return {
            "weights": [
                column.names(self.predictors)
                | {"weight": slope * weight, "centre": centre if column.level is None else None, "stability": stability}
                for column, weight, centre, stability in zip(
                    self.model.columns, plane.weights.tolist(), plane.centres.tolist(), self._stability, strict=True
                )
                if weight
            ]
        }

    def _explain(
        self, answers: list[float], terms: list[float], slots: list[int], adjustment: Adjustment
    ) -> dict[str, Any]:
        levels, sigmoid = [self._levels[slot] for slot in slots], self.model.sigmoid
        baseline = sigmoid.intercept + sigmoid.slope * self._plane.intercept
        log_odds = baseline + sigmoid.slope * (sum(terms) + sum(level.term for level in levels))
        # Where the limit on certainty holds the score back, every part is held back in proportion.
        kept = MOST_LOG_ODDS / max(abs(log_odds), MOST_LOG_ODDS)
        slope = adjustment.slope * sigmoid.slope * kept
        contributions = [
            {
                "feature": name,
                "contribution": slope * term,
                "answer": None if answer != answer else texts[int(answer)] if texts else answer,
                "weight": slope * weight,
                "centre": centre,
                "stability": stability,
            }
            for (name, texts, weight, centre, stability), answer, term in zip(
                self._number_facts, answers, terms, strict=True
            )
        ]
        contributions += [
            {
                "feature": level.feature,
                "contribution": slope * level.term,
                "answer": level.answer,
                "weight": None if level.weight is None else slope * level.weight,
                "centre": None,
                "stability": level.stability,
            }
            for level in levels
        ]
        return {
            "baseline": adjustment.log_odds(baseline * kept),
            "contributions": contributions,
            "unanswered": [each["feature"] for each in contributions if each["answer"] is None],
        }

    def _quantities(self, values: np.ndarray) -> np.ndarray:
        quantities = values if self._numbers is None else values.take(self._numbers, axis=1)
        # An answer near the largest float would otherwise overflow to a score of NaN.
        return quantities.clip(-_LARGEST_ANSWER, _LARGEST_ANSWER) if self._unbounded else quantities

    def _slots(self, values: np.ndarray) -> np.ndarray:
        """Each category's place in `_levels`. Unknown comes just before its first level."""
        return np.fmax(values.take(self._categories, axis=1), -1).astype(np.intp) + self._first_levels

    def _table(self, feature: Feature, places: list[int]) -> list[_Level]:
        plane = self.model.plane
        typical = float(np.vecdot(plane.weights[places], plane.centres[places]))
        place_of = {self.model.columns[place].level: place for place in places}
        # A lone column is the contrast between two levels, so its stability is that of either.
        shared = self._stability[places[0]] if len(places) == 1 else None
        table = [_Level(feature.name, None, 0.0, None, shared)]
        for level, text in enumerate(feature.levels):
            place = place_of.get(level)
            weight, stability = (0.0, shared) if place is None else (plane.weights.item(place), self._stability[place])
            table.append(_Level(feature.name, text, weight - typical, weight, stability))
        return table


SCORER = LinearSvmScorer
