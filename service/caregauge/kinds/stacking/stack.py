"""A fitted stack as plain arrays. The estimator and the scorer both predict through it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from caregauge.kinds.stacking import kernels
from caregauge.kinds.stacking.encoding import Encoding

_NEAREST_TO_CERTAIN = 1e-9
_ADDED_BEFORE_LOG = 1e-3


class Forest(NamedTuple):
    """Trees whose leaves add up."""

    nodes: np.ndarray
    """Shape (nodes, 4), laid out as `kernels` says. A row goes right where its value is above the threshold."""
    roots: np.ndarray
    depth: int
    leaves: np.ndarray
    """Shape (leaves, classes), in the precision in which the library that fitted them adds them."""
    boosted: bool
    """Whether the sums are margins, not yet probabilities."""

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(rows), self.leaves.shape[1]), self.leaves.dtype)
        kernels.add_leaves(rows, self.nodes, self.roots, self.depth, self.leaves, totals)
        if self.boosted:
            kernels.softmax(totals)
        return totals


class Neighbours(NamedTuple):
    """The training rows, which vote equally. All that tie for the last place vote, so their order never matters."""

    blocks: np.ndarray
    boxes: np.ndarray
    outcomes: np.ndarray
    neighbours: int
    classes: int

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(rows), self.classes))
        kernels.count_neighbours(rows, self.blocks, self.boxes, self.outcomes, self.neighbours, counts)
        return counts / np.add.reduce(counts, axis=1, keepdims=True)


class Members(NamedTuple):
    nearest_neighbours: Neighbours
    decision_tree: Forest
    adaboost: Forest
    extra_trees: Forest
    xgboost: Forest

    def votes(self, rows: np.ndarray) -> list[np.ndarray]:
        return [member.predict_proba(rows) for member in self]


class Calibration(NamedTuple):
    """A multinomial logistic regression on the combiner's log probabilities."""

    weights: np.ndarray
    """Shape (classes out, classes in)."""
    intercepts: np.ndarray

    @staticmethod
    def inputs(probabilities: np.ndarray) -> np.ndarray:
        return np.log(probabilities + _ADDED_BEFORE_LOG)

    def apply(self, probabilities: np.ndarray) -> np.ndarray:
        # Not a matrix product, whose rounding depends on the size of the batch.
        margins = np.add.reduce(self.inputs(probabilities)[:, None] * self.weights, axis=2) + self.intercepts
        kernels.softmax(margins)
        return margins * (1 - len(self.intercepts) * _NEAREST_TO_CERTAIN) + _NEAREST_TO_CERTAIN


class Stack(NamedTuple):
    encoding: Encoding
    members: Members
    passthrough: bool
    combiner: Forest
    calibration: Calibration

    def predict_proba(self, values: np.ndarray) -> np.ndarray:
        """Shape (cases, predictors) to (cases, classes), with two classes too."""
        rows = self.encoding.apply(values)
        inputs = combiner_inputs(self.members.votes(rows), rows, self.passthrough)
        return self.calibration.apply(self.combiner.predict_proba(inputs))


def combiner_inputs(votes: list[np.ndarray], rows: np.ndarray, passthrough: bool) -> np.ndarray:
    return np.concatenate([*votes, rows] if passthrough else votes, axis=1, dtype=np.float32)


def named_parts(part: Any, prefix: str = "") -> dict[str, Any]:
    """Every array and number of a stack, by a name such as `combiner_nodes`."""
    parts: dict[str, Any] = {}
    for name, value in part._asdict().items():
        parts.update(named_parts(value, f"{prefix}{name}_") if isinstance(value, tuple) else {prefix + name: value})
    return parts


def assemble(parts: Mapping[str, Any], shape: Any = Stack, prefix: str = "") -> Any:
    """The reverse of `named_parts`."""
    fields = {}
    for name, kind in get_type_hints(shape).items():
        if issubclass(kind, tuple):
            fields[name] = assemble(parts, kind, f"{prefix}{name}_")
        else:
            fields[name] = read_only(parts[prefix + name]) if kind is np.ndarray else parts[prefix + name]
    return shape(**fields)


def read_only(array: np.ndarray) -> np.ndarray:
    """A plain view. Fresh and memory-mapped arrays then have one type, and each kernel is compiled once for both."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
