"""Whether something other than the outcome explains the cases' held-out scores."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

P_TO_ENTER, P_TO_LEAVE = 0.05, 0.10
_FEWEST_SPARE_ROWS = 3


class _Regression(NamedTuple):
    n: int
    r_squared: float
    coefficients: dict[str, dict[str, float]]


def check_confounding(
    scores: np.ndarray, covariates: Mapping[str, np.ndarray], people: np.ndarray | None = None
) -> dict[str, Any]:
    """Stepwise least squares. Each fit uses the people who have all of its covariates, and each person once."""
    scores = _person_means(scores, people)
    covariates = {name: _person_means(values, people) for name, values in covariates.items()}
    alone = {name: _regress(scores, covariates, [name]) for name in covariates}
    chosen = _stepwise(scores, covariates)
    final = _regress(scores, covariates, chosen) if chosen else None
    return {
        "method": f"Stepwise regression of the cases' held-out decision scores: in at p < {P_TO_ENTER}, "
        f"out at p > {P_TO_LEAVE}. The p-values take no account of the selection.",
        "n": final.n if final else len(scores),
        "r_squared": final.r_squared if final else None,
        "selected": [{"covariate": name, **final.coefficients[name]} for name in chosen] if final else [],
        "alone": [{"covariate": name, "n": fit.n, **fit.coefficients[name]} for name, fit in alone.items() if fit],
        "not_tested": [name for name, fit in alone.items() if fit is None],
    }


def _stepwise(scores: np.ndarray, covariates: Mapping[str, np.ndarray]) -> list[str]:
    chosen: list[str] = []
    visited = set()
    while (model := frozenset(chosen)) not in visited:
        visited.add(model)
        staying = {name: _p_value(scores, covariates, chosen, name) for name in chosen}
        entering = {
            name: _p_value(scores, covariates, [*chosen, name], name) for name in covariates if name not in model
        }
        if staying and max(staying.values()) > P_TO_LEAVE:
            chosen.remove(max(staying, key=staying.__getitem__))
        elif entering and min(entering.values()) < P_TO_ENTER:
            chosen.append(min(entering, key=entering.__getitem__))
    return chosen


def _p_value(scores: np.ndarray, covariates: Mapping[str, np.ndarray], names: Sequence[str], name: str) -> float:
    fit = _regress(scores, covariates, names)
    return fit.coefficients[name]["p_value"] if fit else 1.0


def _regress(scores: np.ndarray, covariates: Mapping[str, np.ndarray], names: Sequence[str]) -> _Regression | None:
    """None where the rows are too few, or a variable is constant or follows from the others."""
    table = np.column_stack([*(covariates[name] for name in names), scores])
    table = table[np.isfinite(table).all(axis=1)]
    spare = len(table) - len(names) - 1
    if spare < _FEWEST_SPARE_ROWS or not np.ptp(table, axis=0).all():
        return None
    spreads = table.std(axis=0)
    standard = (table - table.mean(axis=0)) / spreads
    design, response = standard[:, :-1], standard[:, -1]
    betas, _, rank, _ = np.linalg.lstsq(design, response, rcond=1e-7)
    if rank < len(names):
        return None
    unexplained = max(float(np.mean((response - design @ betas) ** 2)), 1e-30)
    errors = np.sqrt(unexplained * len(table) / spare * np.diag(np.linalg.inv(design.T @ design)))
    units = spreads[-1] / spreads[:-1]
    figures = {
        "coefficient": betas * units,
        "standard_error": errors * units,
        "standardised_coefficient": betas,
        "p_value": 2 * stdtr(spare, -np.abs(betas / errors)),
    }
    coefficients = {name: {key: float(each[at]) for key, each in figures.items()} for at, name in enumerate(names)}
    return _Regression(len(table), 1 - unexplained, coefficients)


def _person_means(values: np.ndarray, people: np.ndarray | None) -> np.ndarray:
    if people is None:
        return values
    person_of_row, known = np.unique(people, return_inverse=True)[1], ~np.isnan(values)
    counts = np.bincount(person_of_row, known)
    return np.bincount(person_of_row, np.where(known, values, 0)) / np.where(counts, counts, np.nan)
