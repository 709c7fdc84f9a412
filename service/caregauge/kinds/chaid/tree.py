"""A tree, and how a case finds its leaf. The estimator and the scorer both predict with this."""

import math
import sys
from bisect import bisect_left
from collections.abc import Sequence

import msgspec
import numpy as np

_FEW_CASES = 16
"""Up to here, walking case by case beats NumPy's overhead."""


class SplitTest(msgspec.Struct, frozen=True):
    chi_square: float
    df: int
    multiplier: float
    log_adjusted_p: float


class Split(msgspec.Struct, frozen=True, omit_defaults=True):
    """Branches are numbered from 0. A branch for unknown answers alone is the last."""

    predictor: int
    children: tuple[int, ...]
    """Each branch's node."""
    largest: int
    """The branch for an answer that has none of its own."""
    cuts: tuple[float, ...] = ()
    """Without `levels`, branch i takes cuts[i - 1] < value <= cuts[i]. The first and last ranges are open-ended."""
    levels: tuple[tuple[float, ...], ...] = ()
    """Each branch's values, for a nominal predictor."""
    unknown: int | None = None
    """The branch of the missing category, if the node had one."""
    test: SplitTest | None = None

    @property
    def unknown_branch(self) -> int:
        return self.largest if self.unknown is None else self.unknown


class Node(msgspec.Struct, omit_defaults=True):
    risks: tuple[float, ...]
    """The probability of each class."""
    counts: tuple[int, ...] = ()
    """The cases of each class that the node was grown on, if known."""
    split: Split | None = None


def leaf_risks(counts: Sequence[float], base_rates: Sequence[float]) -> tuple[float, ...]:
    """The class shares after adding one case at the base rates, so that none is 0 or 1."""
    cases = sum(counts)
    return tuple((count + rate) / (cases + 1) for count, rate in zip(counts, base_rates, strict=True))


class Tree:
    def __init__(self, nodes: Sequence[Node]) -> None:
        """The root is first, and every node comes after its parent."""
        self.nodes = nodes
        self.risks = np.array([node.risks for node in nodes])
        self.paths: list[tuple[int, ...]] = [(0,)] * len(nodes)
        """For each node, the nodes from the root down to it."""
        for index, node in enumerate(nodes):
            for child in node.split.children if node.split else ():
                self.paths[child] = (*self.paths[index], child)
        self.depth = max(map(len, self.paths)) - 1
        self.leaves = sorted((i for i, node in enumerate(nodes) if not node.split), key=self.paths.__getitem__)
        self.used = sorted({node.split.predictor for node in nodes if node.split})

        self._routes = [_route(index, node.split) for index, node in enumerate(nodes)]
        # For a batch, every node's ranges lie end to end, and a node is known by the place of its first.
        sizes = np.array([len(edges) for _, edges, _ in self._routes])
        edges = np.array([edge for _, edges, _ in self._routes for edge in edges])
        lasts = (sizes.cumsum() - 1).repeat(sizes)
        self._nodes = np.arange(len(nodes)).repeat(sizes)
        self._predictors = np.array([predictor for predictor, _, _ in self._routes]).repeat(sizes)
        self._targets = (sizes.cumsum() - sizes)[[target for _, _, targets in self._routes for target in targets]]
        strides = [1 << power for power in reversed(range(int(sizes.max() - 1).bit_length()))]
        self._probes = [(stride, edges[np.minimum(np.arange(len(edges)) + stride - 1, lasts)]) for stride in strides]
        """Each step of a bisection, with the edge that an answer must pass to take it. A node's last is infinity."""

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The leaf of each case. `values` has shape (cases, predictors) and holds NaN for unknown."""
        if len(values) <= _FEW_CASES:
            return np.array([self._walk(case) for case in values.tolist()], dtype=np.intp)
        cells, row_starts = values.ravel(), np.arange(0, values.size, values.shape[1])
        places = np.zeros(len(values), dtype=np.intp)
        for _ in range(self.depth):
            answers = np.fmin(cells.take(row_starts + self._predictors.take(places)), np.inf)  # NaN becomes infinity.
            for stride, edges in self._probes:
                places += stride * (edges.take(places) < answers)
            places = self._targets.take(places)
        return self._nodes.take(places)

    def _walk(self, case: list[float]) -> int:
        node = 0
        for _ in range(self.depth):
            predictor, edges, targets = self._routes[node]
            value = case[predictor]
            node = targets[-1 if math.isnan(value) else bisect_left(edges, value)]
        return node


def _route(index: int, split: Split | None) -> tuple[int, list[float], list[int]]:
    """A node as its predictor, the upper ends of ranges, and each range's node. The last range is for unknown."""
    if split is None:
        return 0, [math.inf], [index]
    if split.levels:
        edges, branches = [], []
        for level, branch in sorted((level, i) for i, levels in enumerate(split.levels) for level in levels):
            edges += [math.nextafter(level, -math.inf), level]
            branches += [split.largest, branch]
        branches.append(split.largest)
    else:
        edges, branches = list(split.cuts), list(range(len(split.cuts) + 1))
    targets = [split.children[branch] for branch in (*branches, split.unknown_branch)]
    return split.predictor, [*edges, sys.float_info.max, math.inf], targets
