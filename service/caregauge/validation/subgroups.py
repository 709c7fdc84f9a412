"""Dividing people into subgroups, with the small ones pooled."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MOST_SUBGROUPS = 50
NOT_RECORDED = "(not recorded)"
POOLED = "(small groups, pooled)"


class Subgroup(NamedTuple):
    name: str
    rows: NDArray[np.intp]
    pooled: int = 0
    """How many groups were pooled into this one. Their names are not given, since a rare one may name a person."""

    def heading(self, column: str) -> dict[str, Any]:
        return {"column": column, "group": self.name} | ({"pooled_groups": self.pooled} if self.pooled else {})


def split_into_subgroups(labels: Sequence[Any] | NDArray[Any], smallest_group: int) -> list[Subgroup]:
    """In order of name, with any pool last."""
    names, codes = _factorise(labels.tolist() if isinstance(labels, np.ndarray) else labels)
    sizes = np.bincount(codes)
    largest_first = np.argsort(-sizes, kind="stable")
    kept = min(int((sizes >= smallest_group).sum()), MOST_SUBGROUPS)
    # A pool that is itself too small takes in the next group: left out, it could be found by subtraction.
    if kept and 0 < sizes[largest_first[kept:]].sum() < smallest_group:
        kept -= 1
    subgroups = [Subgroup(names[code], np.flatnonzero(codes == code)) for code in np.sort(largest_first[:kept])]
    if kept < len(names):
        subgroups.append(Subgroup(POOLED, np.flatnonzero(np.isin(codes, largest_first[kept:])), len(names) - kept))
    return subgroups


def publishable_divisions(referred: Sequence[int], sizes: Sequence[int], smallest_group: int) -> list[bool]:
    """Which subgroups may show their counts at a cutoff.

    None may have only a few people on either side. Nor may the withheld ones together, since their counts
    are the total less those shown.
    """

    def sets_apart(groups: list[int]) -> bool:
        above = sum(referred[group] for group in groups)
        below = sum(sizes[group] for group in groups) - above
        return 0 < above < smallest_group or 0 < below < smallest_group

    withheld = [group for group in range(len(sizes)) if sets_apart([group])]
    for group in sorted(range(len(sizes)), key=sizes.__getitem__):
        if group not in withheld and sets_apart(withheld):
            withheld.append(group)
    return [group not in withheld for group in range(len(sizes))]


def _factorise(labels: Sequence[Any]) -> tuple[list[str], NDArray[np.intp]]:
    name_of = {label: NOT_RECORDED if label in (None, "") or label != label else str(label) for label in set(labels)}
    names = sorted(set(name_of.values()))
    code_of_name = {name: code for code, name in enumerate(names)}
    code_of = {label: code_of_name[name] for label, name in name_of.items()}
    return names, np.fromiter(map(code_of.__getitem__, labels), dtype=np.intp, count=len(labels))
