"""What is kept of a trained or imported model."""

from typing import NamedTuple, Self

import numpy as np

from caregauge.kinds.contract import Parameters
from caregauge.kinds.linear_svm.columns import Column
from caregauge.kinds.linear_svm.hyperplane import Hyperplane, Sigmoid

ColumnStability = dict[str, float | None]


class StoredModel(NamedTuple):
    columns: list[Column]
    plane: Hyperplane
    sigmoid: Sigmoid
    base_rate: float
    spreads: list[float] | None = None
    """Each column's standard deviation, where known, so that weights can be compared."""
    stability: list[ColumnStability] | None = None

    def to_parameters(self) -> Parameters:
        return Parameters(
            {
                "columns": [list(column) for column in self.columns],
                "weights": self.plane.weights.tolist(),
                "centres": self.plane.centres.tolist(),
                "intercept": self.plane.intercept,
                "sigmoid": self.sigmoid._asdict(),
                "base_rate": self.base_rate,
                "spreads": self.spreads,
                "stability": self.stability,
            },
            {},
        )

    @classmethod
    def from_parameters(cls, parameters: Parameters) -> Self:
        kept = parameters.json
        return cls(
            [Column(*column) for column in kept["columns"]],
            Hyperplane(np.array(kept["weights"], float), np.array(kept["centres"], float), kept["intercept"]),
            Sigmoid(**kept["sigmoid"]),
            kept["base_rate"],
            kept["spreads"],
            kept["stability"],
        )
