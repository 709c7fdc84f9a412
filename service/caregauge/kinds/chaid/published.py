"""A tree from a publication's printed rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.chaid.rules import node_conditions
from caregauge.kinds.chaid.samples import observed_samples
from caregauge.kinds.chaid.stored import StoredTree, number_groups
from caregauge.kinds.chaid.tree import Node, Split, Tree, leaf_risks
from caregauge.kinds.contract import Parameters
from caregauge.kinds.printed import ROUNDING, not_a_feature, rounds_to_one

MOST_NODES = 5_000
MOST_DEPTH = 20

Share = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=10**10)]
End = Annotated[float, Meta(ge=-1e300, le=1e300)]


class Branch(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The answers that lead here, and then either a further split or a risk group."""

    above: End | None = None
    at_most: End | None = None
    levels: tuple[str, ...] = ()
    unknown: bool = False

    split: str | None = None
    branches: tuple["Branch", ...] = ()

    risk: Share | dict[str, Share] | None = None
    """With several classes, `risk` and `events` are given by class."""
    cases: Annotated[int, Meta(ge=1, le=10**10)] | None = None
    events: Count | dict[str, Count] | None = None
    group: Annotated[int, Meta(ge=1, le=10**6)] | None = None


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    split: str
    branches: tuple[Branch, ...]
    base_rate: Share | dict[str, Share] | None = None


class Figures(NamedTuple):
    """What a publication says of a node, or what follows from the node's branches."""

    shares: np.ndarray
    cases: int | None
    counts: np.ndarray | None


def parameters(spec: Spec, predictors: Sequence[Feature], classes: Sequence[str]) -> Parameters:
    printed = [Branch(split=spec.split, branches=spec.branches, risk=spec.base_rate)]
    places, depths, splits = ["the root"], [0], []
    for index, branch in enumerate(printed):  # Grows as it goes, so that every node comes after its parent.
        if len(printed) > MOST_NODES or depths[index] > MOST_DEPTH:
            raise CareGaugeError(f"A tree may have at most {MOST_NODES:,} branches and {MOST_DEPTH} levels.")
        splits.append(_split(branch, predictors, len(printed), places[index]))
        trail = f"{places[index]} > " if index else ""
        places += [f"{trail}`{branch.split}` branch {number}" for number in range(1, len(branch.branches) + 1)]
        depths += [depths[index] + 1] * len(branch.branches)
        printed += branch.branches

    figures: dict[int, Figures] = {}
    for index, split in reversed(list(enumerate(splits))):
        below = [figures[child] for child in split.children] if split else []
        figures[index] = _figures(printed[index], below, classes, places[index])
    base_rates = figures[0].shares
    if spec.base_rate is None and figures[0].cases is None:
        raise CareGaugeError("The tree needs a `base_rate`, unless every risk group gives its `cases`.")
    if base_rates.min() <= 0:
        raise CareGaugeError("The tree's base rate must be above 0 and below 1 for every class.")

    nodes = [_node(printed[i], split, figures[i], base_rates, places[i]) for i, split in enumerate(splits)]
    tree = Tree(nodes)
    _check_every_answer_has_one_group(tree, predictors, places)
    counts = np.array([node.counts if node.counts and not node.split else (0,) * len(classes) for node in nodes])
    return StoredTree(nodes, _groups(printed, tree), observed_samples(counts), [None] * len(nodes)).to_parameters()


def _fault(place: str, message: str) -> CareGaugeError:
    return CareGaugeError(f"In the tree, at {place}: {message}")


def _split(parent: Branch, predictors: Sequence[Feature], first_child: int, place: str) -> Split | None:
    if parent.split is None and not parent.branches:
        return None
    names = [feature.name for feature in predictors]
    if parent.split is None or len(parent.branches) < 2:
        raise _fault(place, "a split needs `split`, the feature's name, and at least two `branches`.")
    if parent.split not in names:
        raise _fault(place, f"`{parent.split}` {not_a_feature(predictors)}")
    predictor = names.index(parent.split)
    feature, branches = predictors[predictor], parent.branches
    unknown = [index for index, branch in enumerate(branches) if branch.unknown]
    if len(unknown) > 1 or (not unknown and (feature.optional or feature.open)):
        raise _fault(place, f"exactly one branch must say `unknown: true`, for cases with no `{feature.name}`.")
    return Split(
        predictor,
        children=tuple(range(first_child, first_child + len(branches))),
        largest=max(range(len(branches)), key=lambda index: branches[index].cases or 0),
        cuts=() if feature.has_levels else _cuts(branches, feature, place),
        levels=_levels(branches, feature, place) if feature.has_levels else (),
        unknown=unknown[0] if unknown else None,
    )


def _cuts(branches: Sequence[Branch], feature: Feature, place: str) -> tuple[float, ...]:
    if any(branch.levels for branch in branches):
        raise _fault(place, f"`{feature.name}` is a {feature.type}, so its branches take `at_most` and `above`.")
    last = branches[-1]
    ranges = branches[:-1] if last.unknown and last.above is None and last.at_most is None else branches
    cuts = tuple(branch.at_most for branch in ranges[:-1] if branch.at_most is not None)
    ends_meet = all(branch.above in (None, cut) for branch, cut in zip(ranges, (None, *cuts), strict=False))
    open_ended = ranges[-1].at_most is None and (ranges[-1].above is not None or not cuts)
    if (
        len(cuts) < len(ranges) - 1
        or any(low >= high for low, high in pairwise(cuts))
        or not (ends_meet and open_ended)
    ):
        raise _fault(
            place,
            f"the branches of `{feature.name}` must cover every value once, in rising order: each with `at_most`, "
            "then one with only `above`, equal to the last `at_most`, then any that is for `unknown` alone.",
        )
    if feature.type == "count" and any(cut < 0 or cut % 1 for cut in cuts):
        raise _fault(place, f"`{feature.name}` is a count, so `at_most` is a whole number from 0.")
    return cuts


def _levels(branches: Sequence[Branch], feature: Feature, place: str) -> tuple[tuple[float, ...], ...]:
    if any(branch.above is not None or branch.at_most is not None for branch in branches):
        raise _fault(place, f"`{feature.name}` has levels, so its branches take `levels`.")
    codes = {level: float(code) for code, level in enumerate(feature.levels)}
    for level, times in Counter(level for branch in branches for level in branch.levels).items():
        if level not in codes:
            raise _fault(place, f"{level!r} is not a level of `{feature.name}`: {', '.join(feature.levels)}.")
        if times > 1:
            raise _fault(place, f"the level {level!r} of `{feature.name}` is given twice.")
    return tuple(tuple(codes[level] for level in branch.levels) for branch in branches)


def _by_class(figure: float | Mapping[str, float], whole: float, classes: Sequence[str], place: str) -> np.ndarray:
    if not isinstance(figure, Mapping) and len(classes) == 2:
        return np.array([whole - figure, figure])
    if not isinstance(figure, Mapping) or set(figure) != set(classes):
        raise _fault(place, f"give a figure for each of the classes {', '.join(classes)}.")
    return np.array([figure[name] for name in classes])


def _figures(branch: Branch, below: Sequence[Figures], classes: Sequence[str], place: str) -> Figures:
    cases, counts = _counts(branch, below, classes, place)
    derived = None
    if counts is not None:
        derived = counts / counts.sum()
    elif below:
        sizes = [child.cases for child in below if child.cases]
        derived = np.average([child.shares for child in below], 0, sizes if len(sizes) == len(below) else None)
    if branch.risk is None:
        if derived is None:
            raise _fault(place, "a risk group needs its `risk`, or its `cases` and `events`.")
        return Figures(derived, cases, counts)

    shares = _by_class(branch.risk, 1, classes, place)
    if not rounds_to_one(shares.sum(), len(classes)):
        raise _fault(place, f"the classes' risks add up to {shares.sum():.3g}, not 1.")
    if counts is not None and np.abs(shares - derived).max() > ROUNDING:
        raise _fault(place, "the risk or base rate does not agree with `events` divided by `cases`.")
    gaps = np.array([child.shares - shares for child in below or [Figures(shares, None, None)]])
    if (gaps.min(axis=0) > 2 * ROUNDING).any() or (gaps.max(axis=0) < -2 * ROUNDING).any():
        raise _fault(place, "the risk or base rate must lie between those of its branches.")
    return Figures(shares / shares.sum(), cases, counts)


def _counts(
    branch: Branch, below: Sequence[Figures], classes: Sequence[str], place: str
) -> tuple[int | None, np.ndarray | None]:
    """A node's size and its cases by class, as printed or as the sum of its branches."""
    cases, counts = branch.cases, None
    if branch.events is not None:
        counts = _by_class(branch.events, cases or 0, classes, place)
        if counts.min() < 0 or counts.sum() != cases:
            raise _fault(place, "`events` needs `cases` and cannot exceed it; given by class, it adds up to `cases`.")
    sizes = [child.cases for child in below if child.cases]
    if below and len(sizes) == len(below):
        if cases not in (None, sum(sizes)):
            raise _fault(place, f"`cases` is {cases}, but its branches add up to {sum(sizes)}.")
        cases = sum(sizes)
    known = [child.counts for child in below if child.counts is not None]
    if below and len(known) == len(below):
        if counts is not None and not np.array_equal(counts, np.sum(known, axis=0)):
            raise _fault(place, "`events` is not the sum of its branches' `events`.")
        counts = np.sum(known, axis=0)
    return cases, counts


def _node(branch: Branch, split: Split | None, figures: Figures, base_rates: np.ndarray, place: str) -> Node:
    """A printed risk is served as printed, unless it is 0 or 1."""
    risks = tuple(figures.shares.tolist())
    is_certain = min(risks) <= 0 or max(risks) >= 1
    if figures.cases and (branch.risk is None or is_certain):
        risks = leaf_risks((figures.shares * figures.cases).tolist(), base_rates.tolist())
    elif is_certain and not split:
        raise _fault(place, "a risk of 0 or 1 is never served. Give the group's `cases`, so that it can be smoothed.")
    return Node(risks, () if figures.counts is None else tuple(figures.counts.tolist()), split)


def _check_every_answer_has_one_group(tree: Tree, predictors: Sequence[Feature], places: Sequence[str]) -> None:
    conditions = node_conditions(tree, predictors)
    for index, node in enumerate(tree.nodes):
        if not (split := node.split):
            continue
        feature, listed = predictors[split.predictor], {level for levels in split.levels for level in levels}
        for child in split.children:
            condition = conditions[child][split.predictor]
            if forgotten := [feature.levels[level] for level in condition.levels if level not in listed]:
                raise _fault(
                    places[index], f"no branch takes these levels of `{feature.name}`: {', '.join(forgotten)}."
                )
        for child in split.children:
            condition = conditions[child][split.predictor]
            if not (condition.takes_answers or condition.unknown):
                raise _fault(places[child], "no case can reach this branch.")


def _groups(printed: Sequence[Branch], tree: Tree) -> list[int | None]:
    groups = [branch.group for branch in printed]
    if not any(groups):
        return number_groups(tree)
    if any(bool(branch.group) == bool(branch.branches) for branch in printed) or (
        len(set(groups) - {None}) < len(tree.leaves)
    ):
        raise CareGaugeError("Give every risk group its own `group` number and no other branch one, or give none.")
    return groups
