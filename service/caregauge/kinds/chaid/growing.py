"""Growing a tree, level by level."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caregauge.kinds.chaid.binning import Bins
from caregauge.kinds.chaid.merging import Grouping, Merger
from caregauge.kinds.chaid.tree import Node, Split, SplitTest, Tree, leaf_risks


class CannotForceSplitError(ValueError):
    """The predictor that must split the root has no two groups of the minimum size."""


@dataclass(frozen=True)
class Limits:
    alpha_split: float
    max_depth: int
    min_parent: int
    force_first: int | None


class Grower:
    def __init__(self, values: np.ndarray, outcomes: np.ndarray, bins: Sequence[Bins], merger: Merger) -> None:
        self._bins = bins
        self._merger = merger
        self._counts = tuple(np.bincount(outcomes).tolist())
        self._classes = len(self._counts)
        # Each row's cell in its predictor's table of categories by classes, most often in one byte.
        self._cells = []
        for column, column_bins in zip(values.T, bins, strict=True):
            cell_type = np.min_scalar_type((column_bins.missing + 1) * self._classes)
            self._cells.append((column_bins.encode(column) * self._classes + outcomes).astype(cell_type))

    def grow(self, limits: Limits) -> Tree:
        cases = sum(self._counts)
        base_rates = tuple(count / cases for count in self._counts)
        nodes = [Node(base_rates, self._counts)]
        waiting = deque([(nodes[0], np.arange(cases), 0)])
        while waiting:
            node, rows, depth = waiting.popleft()
            if depth == 0 and limits.force_first is not None:
                chosen = self._forced(limits.force_first, rows)
            elif depth < limits.max_depth and len(rows) >= limits.min_parent and max(node.counts) < len(rows):
                chosen = self._most_significant(rows, limits.alpha_split)
            else:
                chosen = None
            if chosen is None:
                continue
            predictor, grouping = chosen
            node.split = self._split(predictor, grouping, first_child=len(nodes))
            categories = self._cells[predictor].take(rows) // self._classes
            for group in grouping.groups:
                nodes.append(Node(leaf_risks(group.counts, base_rates), group.counts))
                if depth + 1 < limits.max_depth:
                    waiting.append((nodes[-1], rows[np.isin(categories, group.categories)], depth + 1))
        return Tree(nodes)

    def _merge(self, predictor: int, rows: np.ndarray) -> Grouping | None:
        bins = self._bins[predictor]
        table = np.bincount(self._cells[predictor].take(rows), minlength=(bins.missing + 1) * self._classes)
        return self._merger.merge(table.reshape(-1, self._classes).tolist(), ordered=bins.ordered)

    def _forced(self, predictor: int, rows: np.ndarray) -> tuple[int, Grouping] | None:
        grouping = self._merge(predictor, rows)
        if grouping is None:
            raise CannotForceSplitError(
                f"`force_first` does not divide the rows into two groups of at least {self._merger.min_child} cases. "
                "Force another predictor or lower `min_child`."
            )
        return predictor, grouping

    def _most_significant(self, rows: np.ndarray, alpha: float) -> tuple[int, Grouping] | None:
        usable = [(i, grouping) for i in range(len(self._bins)) if (grouping := self._merge(i, rows))]
        best = min(usable, key=lambda candidate: candidate[1].log_adjusted_p, default=None)
        return best if best and best[1].log_adjusted_p <= math.log(alpha) else None

    def _split(self, predictor: int, grouping: Grouping, first_child: int) -> Split:
        bins, groups = self._bins[predictor], grouping.groups
        values = [tuple(bins.values[np.isin(bins.categories, group.categories)].tolist()) for group in groups]
        return Split(
            predictor,
            children=tuple(range(first_child, first_child + len(groups))),
            largest=max(range(len(groups)), key=lambda branch: groups[branch].size),
            cuts=tuple(known[-1] for known in values if known)[:-1] if bins.ordered else (),
            levels=() if bins.ordered else tuple(values),
            unknown=next((branch for branch, group in enumerate(groups) if bins.missing in group.categories), None),
            test=SplitTest(grouping.test.value, grouping.test.df, float(grouping.multiplier), grouping.log_adjusted_p),
        )
