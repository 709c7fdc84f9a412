"""Merging one predictor's categories, within one node, into the groups that would become its branches."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Literal, NamedTuple

from caregauge.kinds.chaid.significance import ChiSquare, Statistic, chi_square, pairs_tested, partitions

Method = Literal["exhaustive", "chaid"]

# With more categories than these, Exhaustive CHAID's multiplier is too small, and noise splits node after node.
MOST_NOMINAL_FOR_PAIRS = 12
MOST_ORDERED_FOR_PAIRS = 25


class Group(NamedTuple):
    categories: tuple[int, ...]
    """In rising order, so groups sort by their first category."""
    counts: tuple[int, ...]
    """Cases in each class."""

    @property
    def size(self) -> int:
        return sum(self.counts)

    def joined(self, other: "Group") -> "Group":
        counts = tuple(ours + theirs for ours, theirs in zip(self.counts, other.counts, strict=True))
        return Group(tuple(sorted(self.categories + other.categories)), counts)


class Grouping(NamedTuple):
    groups: list[Group]
    test: ChiSquare
    multiplier: int

    @property
    def log_adjusted_p(self) -> float:
        return min(0.0, self.test.log_p + math.log(self.multiplier))


@dataclass(frozen=True)
class Merger:
    method: Method = "exhaustive"
    statistic: Statistic = "pearson"
    alpha_merge: float = 0.05
    min_child: int = 50
    bonferroni: bool = True
    nominal_divisor: int = 6

    def merge(self, table: Sequence[Sequence[int]], *, ordered: bool) -> Grouping | None:
        """`table` is categories by classes, and its last row is the missing category. None if there is no split."""
        present = [Group((category,), tuple(counts)) for category, counts in enumerate(table) if any(counts)]
        if len(present) < 2:
            return None
        floating = present[-1] if ordered and any(table[-1]) else None
        groups = self._merge_alike(present[:-1] if floating else present, ordered)
        if floating:
            groups = self._place_floating(groups, floating)
        groups = self._merge_small(groups, ordered, floating)
        if len(groups) < 2:
            return None
        multiplier = self._multiplier(len(present), len(groups), ordered, floating is not None)
        return Grouping(groups, self._test(groups), multiplier)

    def _test(self, groups: Iterable[Group]) -> ChiSquare:
        return chi_square([group.counts for group in groups], self.statistic)

    def _pair_log_p(self, first: Group, second: Group) -> float:
        return chi_square((first.counts, second.counts), self.statistic).log_p

    def _merge_alike(self, groups: list[Group], ordered: bool) -> list[Group]:
        stages = self._stages(groups, ordered)
        if self.method == "exhaustive":
            return min([groups, *(stage for _, stage in stages)], key=lambda stage: self._test(stage).log_p)
        for pair_log_p, stage in stages:
            if pair_log_p <= math.log(self.alpha_merge):
                break
            groups = stage
        return groups

    def _stages(self, groups: list[Group], ordered: bool) -> Iterator[tuple[float, list[Group]]]:
        """Merge the most alike pair until two groups remain. Yields that pair's log p and the groups that result."""
        if len(groups) <= 2:
            return
        pairs = pairwise(groups) if ordered else combinations(groups, 2)
        queue = [(-self._pair_log_p(*pair), *pair) for pair in pairs]
        heapq.heapify(queue)
        merged: set[Group] = set()
        while len(groups) > 2:
            surprise, first, second = heapq.heappop(queue)
            if first in merged or second in merged:
                continue
            merged |= {first, second}
            place = groups.index(first)
            groups = _join(groups, first, second)
            yield -surprise, groups
            for partner in _partners(groups, place, ordered):
                pair = sorted((groups[place], partner))
                heapq.heappush(queue, (-self._pair_log_p(*pair), pair[0], pair[1]))

    def _place_floating(self, groups: list[Group], floating: Group) -> list[Group]:
        alone = [*groups, floating]
        joined = _join(alone, self._most_alike(floating, groups), floating)
        return joined if self._test(joined).log_p <= self._test(alone).log_p else alone

    def _merge_small(self, groups: list[Group], ordered: bool, floating: Group | None) -> list[Group]:
        while len(groups) > 1:
            smallest = min(groups, key=lambda group: group.size)
            if smallest.size >= self.min_child:
                break
            partners = _partners(groups, groups.index(smallest), ordered and smallest is not floating)
            if groups[-1] is floating and smallest is not floating and floating not in partners:
                partners.append(floating)
            groups = _join(groups, smallest, self._most_alike(smallest, partners))
        return groups

    def _most_alike(self, group: Group, partners: list[Group]) -> Group:
        return max(partners, key=lambda partner: self._pair_log_p(group, partner))

    def _multiplier(self, categories: int, groups: int, ordered: bool, floating: bool) -> int:
        if not self.bonferroni:
            return 1
        groupings = partitions(categories, groups, ordered=ordered, floating=floating)
        if self.method == "chaid":
            return groupings
        pairs = pairs_tested(categories, ordered=ordered, nominal_divisor=self.nominal_divisor)
        is_few = categories <= (MOST_ORDERED_FOR_PAIRS if ordered else MOST_NOMINAL_FOR_PAIRS)
        return pairs if is_few else max(pairs, groupings)


def _partners(groups: list[Group], place: int, neighbours_only: bool) -> list[Group]:
    if neighbours_only:
        return groups[max(place - 1, 0) : place] + groups[place + 1 : place + 2]
    return groups[:place] + groups[place + 1 :]


def _join(groups: list[Group], first: Group, second: Group) -> list[Group]:
    return sorted([first.joined(second), *(group for group in groups if group is not first and group is not second)])
