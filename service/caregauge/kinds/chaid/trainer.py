"""Grow a tree on a construction sample, and apply that same tree to a validation sample."""

from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.chaid.binning import predictor_type, shortest_cut
from caregauge.kinds.chaid.details import details
from caregauge.kinds.chaid.estimator import ChaidClassifier
from caregauge.kinds.chaid.growing import CannotForceSplitError
from caregauge.kinds.chaid.merging import Method
from caregauge.kinds.chaid.samples import observed_samples, without_small_groups
from caregauge.kinds.chaid.scorer import ChaidScorer
from caregauge.kinds.chaid.significance import Statistic
from caregauge.kinds.chaid.stored import StoredTree, number_groups
from caregauge.kinds.chaid.tree import Node, Tree
from caregauge.kinds.contract import Trained, TrainingSet
from caregauge.kinds.splits import stratified_holdout
from caregauge.progress import Progress

Alpha = Annotated[float, Meta(gt=0, le=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The estimator's parameters, with SPSS's defaults, and the paper's split in half."""

    method: Method = "exhaustive"
    statistic: Statistic = "pearson"
    alpha_split: Alpha = 0.05
    alpha_merge: Alpha = 0.05
    bonferroni: bool = True
    nominal_divisor: Literal[2, 6] = 6
    intervals: Annotated[int, Meta(ge=2, le=64)] = 10
    max_depth: Annotated[int, Meta(ge=1, le=20)] = 3
    min_parent: Annotated[int, Meta(ge=2)] = 100
    min_child: Annotated[int, Meta(ge=1)] = 50
    force_first: str | None = None
    validation_share: Annotated[float, Meta(ge=0.1, le=0.9)] = 0.5


def train(data: TrainingSet, settings: Settings, progress: Progress) -> Trained:
    held_out = data.validation_rows
    if held_out is None:
        random = np.random.default_rng(data.seed)
        held_out = stratified_holdout(data.outcomes, data.people, settings.validation_share, random)
    _check_sizes(data, held_out, settings)

    progress("Growing the tree", 0, 2)
    tree = _grow(data, ~held_out, settings)
    progress("Growing the tree", 1, 2)
    leaves = tree.apply(data.values)
    construction, validation = (
        observed_samples(without_small_groups(_count(tree, leaves[rows], data.outcomes[rows])))
        for rows in (~held_out, held_out)
    )
    parameters = StoredTree(list(tree.nodes), number_groups(tree), construction, validation).to_parameters()
    scorer = ChaidScorer(parameters, data.predictors, data.classes)
    probabilities = scorer.score(data.values).probabilities
    report = details(scorer, data, held_out, probabilities)
    probabilities[~held_out] = np.nan
    progress("Growing the tree", 2, 2)

    chosen = "a seeded random sample of each class" if data.validation_rows is None else "the recipe's split"
    method = (
        f"The tree was grown on {np.count_nonzero(~held_out):,} construction cases and applied unchanged to "
        f"{np.count_nonzero(held_out):,} validation cases, {chosen}. The served tree is that tree."
    )
    return Trained(parameters, probabilities, method, report)


def _check_sizes(data: TrainingSet, held_out: np.ndarray, settings: Settings) -> None:
    if not held_out.any():
        raise CareGaugeError("No row is in the validation sample. Check the recipe's `split`, or add rows.")
    sizes = np.bincount(data.outcomes[~held_out], minlength=len(data.classes))
    if not sizes.all():
        raise CareGaugeError(
            f"The construction sample has no case of the class {data.classes[int(sizes.argmin())]!r}. "
            "Add cases of it, or leave it out with the recipe's `filter`."
        )
    if sizes.sum() < (needed := max(settings.min_parent, 2 * settings.min_child)):
        raise CareGaugeError(
            f"The construction sample has {sizes.sum():,} rows, and a first split needs {needed:,}. "
            "Add rows, or lower the settings `min_parent` and `min_child`."
        )


def _grow(data: TrainingSet, rows: np.ndarray, settings: Settings) -> Tree:
    names = [feature.name for feature in data.predictors]
    options = msgspec.structs.asdict(settings)
    del options["validation_share"]
    if settings.force_first is not None:
        if settings.force_first not in names:
            raise CareGaugeError(f"`force_first` must be one of {', '.join(names)}, not {settings.force_first!r}.")
        options["force_first"] = names.index(settings.force_first)
    values = data.values[rows]
    estimator = ChaidClassifier([predictor_type(feature) for feature in data.predictors], **options)
    try:
        nodes = estimator.fit(values, data.outcomes[rows]).tree_.nodes
    except CannotForceSplitError as error:
        raise CareGaugeError(str(error)) from None
    for node in nodes:
        if (split := node.split) and data.predictors[split.predictor].type == "number":
            cuts = tuple(shortest_cut(cut, values[:, split.predictor]) for cut in split.cuts)
            node.split = msgspec.structs.replace(split, cuts=cuts)
    return Tree(_with_unknown_branches(nodes, data.predictors))


def _with_unknown_branches(grown: Sequence[Node], predictors: Sequence[Feature]) -> list[Node]:
    """Where an optional feature had no gaps to learn from, an unknown answer keeps the risk reached so far.

    The largest branch, which SPSS takes, is usually that of zero or of "no".
    """
    nodes = list(grown)
    for node in grown:
        if (split := node.split) and split.unknown is None and predictors[split.predictor].optional:
            node.split = msgspec.structs.replace(
                split,
                children=(*split.children, len(nodes)),
                levels=split.levels and (*split.levels, ()),
                unknown=len(split.children),
            )
            nodes.append(Node(node.risks))
    return nodes


def _count(tree: Tree, leaves: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """The cases of each class that end in each node: shape (nodes, classes)."""
    classes = tree.risks.shape[1]
    return np.bincount(leaves * classes + outcomes, minlength=tree.risks.size).reshape(-1, classes)
