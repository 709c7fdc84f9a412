"""What a case must answer to reach a node, as data and in words."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from caregauge.cases.features import Feature
from caregauge.kinds.chaid.tree import Split, Tree

MOST_LEVELS_IN_WORDS = 8


class Condition(NamedTuple):
    """The answers to one feature that lead to a node: some `levels`, or the range above < answer <= at_most."""

    feature: Feature
    levels: tuple[int, ...]
    above: float = -math.inf
    at_most: float = math.inf
    unknown: bool = True

    def narrowed(self, split: Split, branch: int) -> "Condition":
        can_be_unknown = split.unknown is not None or self.feature.optional or self.feature.open
        unknown = self.unknown and can_be_unknown and branch == split.unknown_branch
        if split.levels:
            branches = {level: i for i, levels in enumerate(split.levels) for level in levels}
            levels = tuple(level for level in self.levels if branches.get(level, split.largest) == branch)
            return self._replace(levels=levels, unknown=unknown)
        ends = (-math.inf, *split.cuts, math.inf, math.inf)
        above, at_most = max(self.above, ends[branch]), min(self.at_most, ends[branch + 1])
        levels = tuple(level for level in self.levels if above < level <= at_most)
        return Condition(self.feature, levels, above, at_most, unknown)

    @property
    def takes_answers(self) -> bool:
        """False if only an unknown answer leads here."""
        return bool(self.levels) if self.feature.has_levels else self.above < self.at_most

    def to_json(self) -> dict[str, Any]:
        entry: dict[str, Any] = {"feature": self.feature.name, "rule": self.in_words()}
        if self.feature.has_levels:
            entry["levels"] = [self.feature.levels[level] for level in self.levels]
        elif self.takes_answers:
            ends = {"above": self.above, "at_most": self.at_most}
            entry |= {name: end for name, end in ends.items() if math.isfinite(end)}
        return entry | {"takes_known": self.takes_answers, "takes_unknown": self.unknown}

    def in_words(self) -> str:
        if not self.takes_answers:
            return f"{title(self.feature)}: unknown"
        if self.feature.has_levels:
            answers = self._levels_in_words()
        elif math.isinf(self.above) and math.isinf(self.at_most):
            answers = "any known value"
        else:
            answers = self._counts_in_words() if self.feature.type == "count" else self._range_in_words()
        return f"{title(self.feature)}: {answers}{', or unknown' if self.unknown else ''}"

    def _levels_in_words(self) -> str:
        names = [self.feature.levels[level] for level in self.levels]
        is_run = self.levels[-1] - self.levels[0] + 1 == len(names)
        if self.feature.type == "ordinal" and is_run and len(names) > 2:
            return f"“{names[0]}” to “{names[-1]}”"
        if len(names) > 1 and any(", " in name or " or " in name for name in names):
            names = [f"“{name}”" for name in names]
        if len(names) > MOST_LEVELS_IN_WORDS:
            shown = MOST_LEVELS_IN_WORDS - 2
            names = [*names[:shown], f"{len(names) - shown} other levels"]
        return f"{', '.join(names[:-1])} or {names[-1]}" if len(names) > 1 else names[0]

    def _counts_in_words(self) -> str:
        lowest = 0 if self.above < 0 else math.floor(self.above) + 1
        if math.isinf(self.at_most):
            return f"{lowest} or more"
        highest = math.floor(self.at_most)
        if lowest == highest:
            return str(lowest)
        if lowest + 1 == highest:
            return f"{lowest} or {highest}"
        return f"{lowest} to {highest}" if lowest else f"{highest} or fewer"

    def _range_in_words(self) -> str:
        ends = (("above", self.above), ("at most", self.at_most))
        return " and ".join(f"{words} {repr(end).removesuffix('.0')}" for words, end in ends if math.isfinite(end))


def title(feature: Feature) -> str:
    return feature.label or feature.name


def node_conditions(tree: Tree, predictors: Sequence[Feature]) -> list[dict[int, Condition]]:
    """For each node, one condition for each predictor on its path, in the order first asked."""
    conditions: list[dict[int, Condition]] = [{} for _ in tree.nodes]
    for index, node in enumerate(tree.nodes):
        if split := node.split:
            feature = predictors[split.predictor]
            so_far = conditions[index].get(split.predictor, Condition(feature, tuple(range(len(feature.levels)))))
            for branch, child in enumerate(split.children):
                conditions[child] = conditions[index] | {split.predictor: so_far.narrowed(split, branch)}
    return conditions
