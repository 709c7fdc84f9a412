"""What is stored of a tree: its nodes, the numbers of its risk groups, and what each sample showed."""

from typing import Self

import msgspec

from caregauge.kinds.chaid.tree import Node, Tree
from caregauge.kinds.contract import Parameters


class Sample(msgspec.Struct, frozen=True):
    """A node's cases of each class in one sample, and the exact 95% interval of each class's share."""

    counts: tuple[int, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]


class StoredTree(msgspec.Struct, frozen=True):
    nodes: list[Node]
    groups: list[int | None]
    """Each node's risk group, if it is a leaf."""
    construction: list[Sample | None]
    """For each node. None above the leaves, for too few cases to show, and where a publication gives no counts."""
    validation: list[Sample | None]

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> Self:
        return msgspec.convert(parameters.json, cls)

    def to_parameters(self) -> Parameters:
        return Parameters(msgspec.json.decode(msgspec.json.encode(self)), {})


def number_groups(tree: Tree) -> list[int | None]:
    """From 1: by rising risk with two classes, and from left to right with more."""
    leaves = sorted(tree.leaves, key=lambda leaf: tree.risks[leaf, 1]) if tree.risks.shape[1] == 2 else tree.leaves
    numbers = {leaf: number for number, leaf in enumerate(leaves, 1)}
    return [numbers.get(node) for node in range(len(tree.nodes))]
