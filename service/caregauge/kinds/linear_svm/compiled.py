"""The inner loops: an SMO solver for the C-SVC, and the greedy forward wrapper that calls it.

They share a file because numba renews a cached function only when its own file changes. They use neither `fastmath`
nor BLAS, so that neither the processor nor the number of threads changes a result.

`measures` has shape (columns, rows), and `signs` is +1 or -1. A row's multiplier carries its sign, so it lies between
0 and sign * cost * row weight, and the multipliers sum to zero. Its residual is its sign minus its decision score
without the intercept. A test row has weight 0: it cannot move the fit, but its score is kept up to date for free.
`credits` is what each row adds to the balanced accuracy when it is classified correctly.
"""

from typing import Any, NamedTuple

import numpy as np

from caregauge.kinds.compiling import compiled

SEARCH_TOLERANCE = 1e-3
FINAL_TOLERANCE = 1e-5
MOST_ROWS = 2**12
"""A row's index must fit in the low bits of a rank."""
TIED = 1e-9
"""Scores and accuracies that differ by less are equal."""

_ROW_BITS = MOST_ROWS - 1
_UNRANKED = -(2**63)
_FLATTEST = 1e-12
_NEAR_BOUND = 1e-9
_MOST_ITERATIONS = 10_000_000


class _Problem(NamedTuple):
    gram: np.ndarray
    diagonal: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    multipliers: np.ndarray
    residuals: np.ndarray


@compiled
def fit_costs(
    measures: np.ndarray,
    signs: np.ndarray,
    row_weights: np.ndarray,
    credits: np.ndarray,
    costs: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Fit on all columns at each of the ascending `costs`, starting each fit from the one before.

    Returns, for each cost, the weights, the intercept, the balanced accuracy and the number of support vectors.
    """
    columns, rows = measures.shape
    weights, intercepts = np.zeros((len(costs), columns)), np.zeros(len(costs))
    accuracies, supports = np.zeros(len(costs)), np.zeros(len(costs))
    problem, nothing = _without_columns(signs), np.zeros(rows)
    for column in range(columns):
        _add_to_gram(problem.gram, measures[column])
    for index in range(len(costs)):
        _set_bounds(problem, signs, row_weights, costs[index])
        intercepts[index] = _optimise(problem, nothing, tolerance)
        accuracies[index] = _accuracy(problem.residuals, intercepts[index], signs, credits)
        supports[index] = _support_vectors(problem)
        for column in range(columns):
            weights[index, column] = _weight(problem.multipliers, measures[column])
    return weights, intercepts, accuracies, supports


@compiled
def select_forward(
    measures: np.ndarray,
    signs: np.ndarray,
    row_weights: np.ndarray,
    credits: np.ndarray,
    cost: float,
    tolerance: float,
    orders: np.ndarray,
    selected: np.ndarray,
) -> tuple[float, float]:
    """Mark the wrapper's columns in `selected`. Returns their balanced accuracy and number of support vectors.

    `orders` has shape (steps, columns): of tied candidates, the first in that step's order wins. Two shortcuts leave
    the result as it is. A step ends at the first perfect candidate. The search ends at the first step whose best
    candidate falls short, since the later steps would try the same fits again.
    """
    rows = len(signs)
    problem = _without_columns(signs)
    _set_bounds(problem, signs, row_weights, cost)
    _optimise(problem, np.zeros(rows), tolerance)
    trial, leader = _sharing_gram(problem), _sharing_gram(problem)
    best = 0.0
    for step in range(len(orders)):
        top, top_column = -1.0, -1
        for position in range(orders.shape[1]):
            column = orders[step, position]
            if selected[column]:
                continue
            candidate = measures[column]
            _copy_solution(problem, trial)
            accuracy = _accuracy(trial.residuals, _optimise(trial, candidate, tolerance), signs, credits)
            if accuracy > top + TIED:
                top, top_column = accuracy, column
                _copy_solution(trial, leader)
                if top > 1 - TIED:
                    break
        if top < best - TIED:
            break
        best, selected[top_column] = top, True
        _copy_solution(leader, problem)
        _add_to_gram(problem.gram, measures[top_column])
    return best, _support_vectors(problem)


@compiled
def _optimise(problem: _Problem, added: np.ndarray, tolerance: float) -> float:
    """Solve in place, from the present multipliers, with one column that the Gram matrix and residuals still lack.

    Pairs are chosen by second-order gain (Fan, Chen and Lin 2005). Returns the intercept.
    """
    gram, diagonal, lower, upper, multipliers, residuals = problem
    rows = len(residuals)
    for row in range(rows):
        diagonal[row] = gram[row, row] + added[row] * added[row]
    rising = falling = 0
    step, added_step = 0.0, _weight(multipliers, added)
    for _ in range(_MOST_ITERATIONS):
        top = _UNRANKED
        for row in range(rows):
            residual = residuals[row] - step * (gram[rising, row] - gram[falling, row]) - added_step * added[row]
            residuals[row] = residual
            top = max(top, _rank(residual, row) if multipliers[row] < upper[row] else _UNRANKED)
        if top == _UNRANKED:
            break
        rising = top & _ROW_BITS
        highest, own_diagonal, own_added = residuals[rising], diagonal[rising], added[rising]

        top = _UNRANKED
        for row in range(rows):
            gap = highest - residuals[row]
            curvature = own_diagonal + diagonal[row] - 2 * (gram[rising, row] + own_added * added[row])
            gain = _rank(gap * gap / max(curvature, _FLATTEST), row)
            top = max(top, gain if (multipliers[row] > lower[row]) & (gap > tolerance) else _UNRANKED)
        if top == _UNRANKED:
            break
        falling = top & _ROW_BITS

        curvature = own_diagonal + diagonal[falling] - 2 * (gram[rising, falling] + own_added * added[falling])
        room_above, room_below = upper[rising] - multipliers[rising], multipliers[falling] - lower[falling]
        step = min((highest - residuals[falling]) / max(curvature, _FLATTEST), min(room_above, room_below))
        multipliers[rising] = upper[rising] if step == room_above else multipliers[rising] + step
        multipliers[falling] = lower[falling] if step == room_below else multipliers[falling] - step
        added_step = step * (own_added - added[falling])
    return _intercept(lower, upper, multipliers, residuals)


@compiled
def _rank(value: float, row: int) -> int:
    """An integer that sorts as `value` does and holds `row`: a maximum of integers vectorises, an argmax does not."""
    bits: Any = np.float64(value).view(np.int64)
    return (bits ^ ((bits >> 63) & ~_UNRANKED)) & ~_ROW_BITS | row


@compiled
def _intercept(lower: np.ndarray, upper: np.ndarray, multipliers: np.ndarray, residuals: np.ndarray) -> float:
    """The middle of the feasible interval, which is a point if any multiplier is strictly inside its bounds."""
    least = most = _UNRANKED
    for row in range(len(residuals)):
        rounding = _NEAR_BOUND * (upper[row] - lower[row])
        least = max(least, _rank(residuals[row], row) if multipliers[row] < upper[row] - rounding else _UNRANKED)
        most = max(most, _rank(-residuals[row], row) if multipliers[row] > lower[row] + rounding else _UNRANKED)
    if least == _UNRANKED or most == _UNRANKED:  # Only one class trains.
        return residuals[max(least, most) & _ROW_BITS]
    return (residuals[least & _ROW_BITS] + residuals[most & _ROW_BITS]) / 2


@compiled
def _accuracy(residuals: np.ndarray, intercept: float, signs: np.ndarray, credits: np.ndarray) -> float:
    """A score of zero is half right."""
    total = 0.0
    for row in range(len(signs)):
        if credits[row]:
            margin = signs[row] * (signs[row] - residuals[row] + intercept)
            total += credits[row] * ((margin > TIED) + (margin > -TIED)) / 2
    return total


@compiled
def _weight(multipliers: np.ndarray, column: np.ndarray) -> float:
    total = 0.0
    for row in range(len(column)):
        total += multipliers[row] * column[row]
    return total


@compiled
def _support_vectors(problem: _Problem) -> float:
    count = 0.0
    for row in range(len(problem.multipliers)):
        count += abs(problem.multipliers[row]) > _NEAR_BOUND * (problem.upper[row] - problem.lower[row])
    return count


@compiled
def _without_columns(signs: np.ndarray) -> _Problem:
    rows = len(signs)
    residuals = np.zeros(rows)
    for row in range(rows):
        residuals[row] = signs[row]
    return _Problem(np.zeros((rows, rows)), np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows), residuals)


@compiled
def _sharing_gram(problem: _Problem) -> _Problem:
    rows = len(problem.residuals)
    return _Problem(problem.gram, problem.diagonal, problem.lower, problem.upper, np.zeros(rows), np.zeros(rows))


@compiled
def _set_bounds(problem: _Problem, signs: np.ndarray, row_weights: np.ndarray, cost: float) -> None:
    for row in range(len(signs)):
        bound = signs[row] * row_weights[row] * cost
        problem.lower[row], problem.upper[row] = min(bound, 0.0), max(bound, 0.0)


@compiled
def _copy_solution(source: _Problem, target: _Problem) -> None:
    for row in range(len(source.residuals)):
        target.multipliers[row], target.residuals[row] = source.multipliers[row], source.residuals[row]


@compiled
def _add_to_gram(gram: np.ndarray, column: np.ndarray) -> None:
    for row in range(len(column)):
        measure = column[row]
        if measure:
            for other in range(len(column)):
                gram[row, other] += measure * column[other]
