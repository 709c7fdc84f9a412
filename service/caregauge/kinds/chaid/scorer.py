"""Scores and explanations from a stored tree."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import UNADJUSTED, Adjustment
from caregauge.kinds.chaid.rules import node_conditions
from caregauge.kinds.chaid.schemas import ContributionFields, DescriptionFields, ExplanationFields, ScoreFields
from caregauge.kinds.chaid.stored import StoredTree
from caregauge.kinds.chaid.tree import Split, Tree
from caregauge.kinds.contract import Parameters, Scorer, Scores

__all__ = ["SCORER", "ChaidScorer", "ContributionFields", "DescriptionFields", "ExplanationFields", "ScoreFields"]


class Arrival(NamedTuple):
    """The step that leads into a node."""

    split: Split
    rule: str
    levels_seen: frozenset[float]


class ChaidScorer(Scorer):
    scale = "probability"
    score_fields = ("risk_group",)

    def __init__(self, parameters: Parameters, predictors: Sequence[Feature], classes: Sequence[str]) -> None:
        super().__init__(parameters, predictors, classes)
        self.stored = StoredTree.from_parameters(parameters)
        self.tree = Tree(self.stored.nodes)
        self.used = self.tree.used
        self.base_rates = self.tree.nodes[0].risks
        self._binary = len(classes) == 2
        self._probabilities = self.tree.risks[:, 1].copy() if self._binary else self.tree.risks
        self._groups = np.array([group or 0 for group in self.stored.groups])
        self.leaves_by_group = sorted(self.tree.leaves, key=self._groups.item)
        self._conditions = node_conditions(self.tree, predictors)
        self.arrivals = {
            child: Arrival(split, self._conditions[child][split.predictor].in_words(), frozenset(levels))
            for node in self.tree.nodes
            if (split := node.split)
            for child, levels in zip(split.children, split.levels or [()] * len(split.children), strict=True)
        }

    def score(self, values: np.ndarray) -> Scores:
        leaves = self.tree.apply(values)
        return Scores(self._probabilities.take(leaves, axis=0), {"risk_group": self._groups.take(leaves)})

    def explain(self, values: np.ndarray, adjustment: Adjustment, targets: Sequence[int]) -> list[dict[str, Any]]:
        probabilities = adjustment.probabilities(self._probabilities)
        explanations = []
        for case, leaf, target in zip(values.tolist(), self.tree.apply(values).tolist(), targets, strict=True):
            explanation = self._follow(case, leaf, probabilities if self._binary else probabilities[:, target])
            explanation |= self.samples(leaf, target)
            # One class's limit cannot be moved without the other classes' limits.
            if (sample := explanation.get("construction")) and (self._binary or adjustment == UNADJUSTED):
                low, high = sorted(adjustment.probabilities(np.array([sample["low"], sample["high"]])).tolist())
                explanation["interval"] = {"low": low, "high": high}
            explanations.append(explanation)
        return explanations

    def describe(self, adjustment: Adjustment) -> dict[str, Any]:
        probabilities = adjustment.probabilities(self._probabilities)
        groups = []
        for leaf in self.leaves_by_group:
            group: dict[str, Any] = {"risk_group": self.stored.groups[leaf]}
            if self._binary:
                group["probability"] = float(probabilities[leaf])
            else:
                group["probabilities"] = dict(zip(self.classes, probabilities[leaf].tolist(), strict=True))
            group["rules"] = [condition.to_json() for condition in self._conditions[leaf].values()]
            groups.append(group | self.samples(leaf, 1 if self._binary else int(probabilities[leaf].argmax())))
        return {"risk_groups": groups}

    def samples(self, node: int, target: int) -> dict[str, dict[str, Any]]:
        """The target class's observed rate in a node, for each sample that has cases there."""
        observed = {}
        for name, samples in (("construction", self.stored.construction), ("validation", self.stored.validation)):
            if sample := samples[node]:
                cases, events = sum(sample.counts), sample.counts[target]
                low, high = sample.lows[target], sample.highs[target]
                observed[name] = {"n": cases, "events": events, "rate": events / cases, "low": low, "high": high}
        return observed

    def _follow(self, case: list[float], leaf: int, risks: np.ndarray) -> dict[str, Any]:
        """A feature that the path meets twice has two steps and one contribution, their sum."""
        path: list[dict[str, Any]] = []
        contributions: dict[str, dict[str, Any]] = {}
        for parent, node in pairwise(self.tree.paths[leaf]):
            split, rule, levels_seen = self.arrivals[node]
            feature, value = self.predictors[split.predictor], case[split.predictor]
            answer = feature.answer(value)
            assumed = split.unknown is None if answer is None else bool(split.levels) and value not in levels_seen
            risk = risks.item(node)
            change = risk - risks.item(parent)
            path.append({"feature": feature.name, "rule": rule, "risk": risk, "change": change, "assumed": assumed})
            entry = contributions.setdefault(feature.name, {"feature": feature.name, "contribution": 0.0})
            entry.update(contribution=entry["contribution"] + change, answer=answer, rule=rule)
        return {
            "baseline": risks.item(0),
            "contributions": list(contributions.values()),
            "path": path,
            "unanswered": [name for name, entry in contributions.items() if entry["answer"] is None],
        }


SCORER = ChaidScorer
