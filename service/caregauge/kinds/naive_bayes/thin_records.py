"""How a model does on held-out records with some of their answers hidden."""

from typing import Any

import numpy as np

from caregauge.kinds.naive_bayes.evidence import Evidence
from caregauge.validation.discrimination import auc
from caregauge.validation.logistic import calibration_line

_SHARES_HIDDEN = (0.0, 0.5, 0.8)
_FIGURES = ("auc", "calibration_slope", "observed_expected")


def measure(evidence: Evidence, values: np.ndarray, outcomes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Shape (shares hidden, figures), with NaN where a figure is undefined."""
    columns, thinned = evidence.items.columns, values.copy()
    chances = random.random((len(values), len(columns)))
    figures = []
    for share in _SHARES_HIDDEN:
        thinned[:, columns] = np.where(chances < share, np.nan, values[:, columns])
        risks = evidence.probabilities(thinned)
        figures.append([auc(outcomes, risks), calibration_line(outcomes, risks)[1], outcomes.sum() / risks.sum()])
    return np.array(figures, dtype=float)


def summary(figures: np.ndarray) -> list[dict[str, Any]]:
    """From each split's result of `measure`."""
    return [
        {"share_hidden": share} | {name: _over_splits(figures[:, row, column]) for column, name in enumerate(_FIGURES)}
        for row, share in enumerate(_SHARES_HIDDEN)
    ]


def findings(rows: list[dict[str, Any]]) -> list[str]:
    return [
        f"With {row['share_hidden']:.0%} of the answers hidden at random, the AUC is {row['auc']['value']:.3f}, "
        f"the calibration slope {row['calibration_slope']['value']:.2f} "
        f"and observed/expected {row['observed_expected']['value']:.2f}."
        for row in rows
        if row["share_hidden"] and all(row[name]["value"] is not None for name in _FIGURES)
    ]


def _over_splits(figures: np.ndarray) -> dict[str, Any]:
    defined = figures[~np.isnan(figures)]
    if not len(defined):
        return {"value": None, "reason": "undefined in every split"}
    spread = float(defined.std(ddof=1)) if len(defined) > 1 else None
    return {"value": float(defined.mean()), "sd": spread, "splits": len(defined)}
