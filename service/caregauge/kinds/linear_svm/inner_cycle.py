"""The inner cycle: select columns and choose the cost on one outer partition's training rows, then refit."""

from typing import NamedTuple

import numpy as np

from caregauge.kinds.linear_svm import compiled
from caregauge.kinds.linear_svm.hyperplane import Hyperplane, known_means, mean_of
from caregauge.kinds.linear_svm.protocol import Protocol, Sample, class_shares
from caregauge.kinds.linear_svm.stability import Tally, tally

_TEST_SHARE_OF_SUBSAMPLE = 0.2
_NARROWEST_SPAN = 1e-100  # Dividing by less could overflow.
_NEGLIGIBLE_WEIGHT = 10 * compiled.FINAL_TOLERANCE


class Ensemble(NamedTuple):
    plane: Hyperplane
    cost: float
    tally: Tally


class _Scaling(NamedTuple):
    """Fitted on an inner partition's training rows. The columns that are constant there are left out."""

    columns: np.ndarray
    means: np.ndarray
    spans: np.ndarray

    def measures(self, values: np.ndarray) -> np.ndarray:
        """Shape (columns, rows). A shift does not change an SVM, so this equals scaling to [0, 1]."""
        scaled = (values[:, self.columns] - self.means) / self.spans
        scaled[np.isnan(scaled)] = 0.0
        return np.ascontiguousarray(scaled.T)


class _Search(NamedTuple):
    """One inner partition's result at each cost."""

    rows: np.ndarray
    scaling: _Scaling
    selected: np.ndarray
    accuracies: np.ndarray
    support_shares: np.ndarray


def fit_ensemble(sample: Sample, protocol: Protocol, random: np.random.Generator) -> Ensemble:
    tests = sample.deal(protocol.inner_repeats, protocol.inner_folds, random)
    searches = [_search(sample, test, protocol, random) for test in tests]
    choice = choose_cost(
        np.mean([search.accuracies for search in searches], axis=0),
        np.mean([search.support_shares for search in searches], axis=0),
    )
    planes, scaled_weights = zip(*(_refit(sample, search, choice, protocol) for search in searches), strict=True)
    return Ensemble(
        mean_of(planes, known_means(sample.values)), protocol.costs[choice], tally(np.array(scaled_weights))
    )


def choose_cost(accuracies: np.ndarray, support_shares: np.ndarray) -> int:
    """The most accurate, then the one with the fewest support vectors, then the first."""
    return int(np.argmin(np.where(accuracies > accuracies.max() - compiled.TIED, support_shares, np.inf)))


def _search(sample: Sample, test: np.ndarray, protocol: Protocol, random: np.random.Generator) -> _Search:
    rows = _rows_of_model(sample.outcomes, test, protocol, random)
    values, outcomes, test = sample.values[rows], sample.outcomes[rows], test[rows]
    scaling = _fit_scaling(values[~test])
    costs, columns = protocol.costs, len(scaling.columns)
    steps = min(protocol.wrapper_steps, columns)
    judged = {"test": test, "training": ~test, "both": test | ~test}[protocol.wrapper_judged_on if steps else "test"]
    problem = _problem(scaling.measures(values), outcomes, ~test, judged, protocol)
    selected = np.full((len(costs), columns), not steps)
    if steps:
        orders = random.permuted(np.tile(np.arange(columns), (steps, 1)), axis=1)
        results = [
            compiled.select_forward(*problem, cost, compiled.SEARCH_TOLERANCE, orders, selected[at])
            for at, cost in enumerate(costs)
        ]
        accuracies, supports = np.array(results).T
        if protocol.wrapper_judged_on != "test":
            credits = class_shares(outcomes, test)
            accuracies = np.array(
                [_test_accuracy(problem, selected[at], credits, cost) for at, cost in enumerate(costs)]
            )
    else:
        *_, accuracies, supports = compiled.fit_costs(*problem, np.array(costs), compiled.SEARCH_TOLERANCE)
    return _Search(rows, scaling, selected, accuracies, supports / np.count_nonzero(~test))


def _test_accuracy(problem: tuple[np.ndarray, ...], selected: np.ndarray, credits: np.ndarray, cost: float) -> float:
    """The cost is chosen on the test rows, whichever rows the wrapper was judged on."""
    measures, signs, row_weights, _ = problem
    fit = compiled.fit_costs(
        measures[selected], signs, row_weights, credits, np.array([cost]), compiled.SEARCH_TOLERANCE
    )
    return float(fit[2][0])


def _refit(sample: Sample, search: _Search, choice: int, protocol: Protocol) -> tuple[Hyperplane, np.ndarray]:
    """The model on its training and test rows together, and its weights on the scaled columns."""
    scaling = _Scaling(*(part[search.selected[choice]] for part in search.scaling))
    every_row, cost = np.ones(len(search.rows), dtype=bool), protocol.costs[choice]
    measures = scaling.measures(sample.values[search.rows])
    problem = _problem(measures, sample.outcomes[search.rows], every_row, every_row, protocol)
    (fitted,), (intercept,), _, _ = compiled.fit_costs(*problem, np.array([cost]), compiled.FINAL_TOLERANCE)
    weights, centres, scaled_weights = np.zeros((3, sample.values.shape[1]))
    # Where the true weights are all zero, rounding must not count as a vote on their signs.
    if np.abs(fitted).max(initial=0) > _NEGLIGIBLE_WEIGHT * min(cost, 1):
        weights[scaling.columns], centres[scaling.columns] = fitted / scaling.spans, scaling.means
        scaled_weights[scaling.columns] = fitted
    return Hyperplane(weights, centres, intercept), scaled_weights


def _problem(
    measures: np.ndarray, outcomes: np.ndarray, training: np.ndarray, judged: np.ndarray, protocol: Protocol
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arguments that the compiled functions begin with."""
    row_weights = class_shares(outcomes, training) * training.sum() if protocol.balance_classes else 1.0 * training
    return measures, np.where(outcomes, 1.0, -1.0), row_weights, class_shares(outcomes, judged)


def _fit_scaling(values: np.ndarray) -> _Scaling:
    spans = np.fmax.reduce(values) - np.fmin.reduce(values)
    columns = np.flatnonzero(spans > _NARROWEST_SPAN)
    return _Scaling(columns, known_means(values)[columns], spans[columns])


def _rows_of_model(
    outcomes: np.ndarray, test: np.ndarray, protocol: Protocol, random: np.random.Generator
) -> np.ndarray:
    """Every row of a small sample. Of a large one, each model draws its own, since SMO's time grows as rows squared."""
    if len(outcomes) <= protocol.rows_per_model:
        return np.arange(len(outcomes))
    test_size = round(protocol.rows_per_model * _TEST_SHARE_OF_SUBSAMPLE)
    drawn = []
    for side, size in ((test, test_size), (~test, protocol.rows_per_model - test_size)):
        smaller, larger = sorted((np.flatnonzero(side & outcomes), np.flatnonzero(side & ~outcomes)), key=len)
        share = 0.5 if protocol.balance_classes else len(smaller) / side.sum()
        drawn.append(random.permutation(smaller)[: max(1, round(size * share))])
        drawn.append(random.permutation(larger)[: size - len(drawn[-1])])
    return np.concatenate(drawn)
