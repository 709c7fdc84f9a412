import numpy as np
import pytest

from caregauge.kinds.linear_svm import compiled
from caregauge.kinds.linear_svm.protocol import PUBLISHED_COSTS, class_shares
from tests.kinds.linear_svm.studies import reference_svm, reference_wrapper, study

SHAPES = {
    "plain": lambda values, outcomes: values,
    "separable": lambda values, outcomes: values + outcomes[:, None],
    "one column": lambda values, outcomes: values[:, :1],
    "yes or no": lambda values, outcomes: values[:, :3].round(),
    "repeated rows of both classes": lambda values, outcomes: values[np.arange(len(values)) % 4],
    "repeated columns": lambda values, outcomes: values[:, [0, 0, 1, 1]],
    "all rows alike": lambda values, outcomes: np.ones_like(values),
    "an outlier": lambda values, outcomes: values * np.where(np.arange(len(values)) == 0, 6, 1)[:, None],
}


def problem(values, outcomes, training, judged, balanced):
    row_weights = class_shares(outcomes, training) * training.sum() if balanced else 1.0 * training
    return np.ascontiguousarray(values.T), np.where(outcomes, 1.0, -1.0), row_weights, class_shares(outcomes, judged)


def shift_to_the_middle(scores, outcomes):
    """Where a range of intercepts is optimal, class weights make LIBSVM's rounding take an end and not the middle."""
    signs = np.where(outcomes, 1, -1)
    kinks = signs - scores
    losses = np.maximum(0, 1 - signs * (scores + kinks[:, None])) @ np.where(
        outcomes, (~outcomes).sum(), outcomes.sum()
    )
    optimal = kinks[losses < losses.min() + 1e-9]
    return (optimal.min() + optimal.max()) / 2


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_decision_values_agree_with_libsvm(shape, balanced):
    for seed in range(6):
        random = np.random.default_rng(seed)
        rows = random.integers(6, 60)
        outcomes = np.arange(rows) < (1, rows // 2, rows // 3)[seed % 3]
        # LIBSVM keeps its kernel in single precision, and spins for seconds unless that holds it exactly.
        values = SHAPES[shape](random.integers(128, size=(rows, random.integers(3, 80))) / 128, outcomes)
        training = np.arange(rows) < rows - 2
        weights, intercepts, _, _ = compiled.fit_costs(
            *problem(values, outcomes, training, training, balanced),
            np.array(PUBLISHED_COSTS),
            compiled.FINAL_TOLERANCE,
        )
        for at in range(0, len(PUBLISHED_COSTS), 2):
            svm = reference_svm(values[training], outcomes[training], PUBLISHED_COSTS[at], balanced)
            expected = svm.decision_function(values)
            if balanced:
                expected += shift_to_the_middle(expected[training], outcomes[training])
            assert values @ weights[at] + intercepts[at] == pytest.approx(expected, abs=1e-3), (
                seed,
                PUBLISHED_COSTS[at],
            )


def test_one_class_alone_is_always_predicted():
    values, everyone = np.random.default_rng(0).random((5, 2)), np.ones(5, dtype=bool)
    for outcomes, sign in ((everyone, 1), (~everyone, -1)):
        fit = compiled.fit_costs(*problem(values, outcomes, everyone, everyone, True), np.ones(1), 1e-5)
        assert fit[0].tolist() == [[0, 0]]
        assert fit[1].tolist() == [sign]


def test_the_wrapper_selects_what_the_plain_loop_does_despite_its_shortcuts():
    perfect = fell_short = 0
    for seed in range(12):
        values, outcomes, _ = study(rows=26, columns=7, effect=1, seed=seed)
        values = (values - values.min(axis=0)) / np.ptp(values, axis=0)
        training = np.ones(26, dtype=bool)
        training[[*np.flatnonzero(outcomes)[:2], *np.flatnonzero(~outcomes)[:3]]] = False
        judged = (~training, training, training | ~training)[seed % 3]
        orders = np.random.default_rng(seed).permuted(np.tile(np.arange(7), (6, 1)), axis=1)
        cost, balanced, selected = (1.0, 8.0)[seed // 6], seed % 2 == 0, np.zeros(7, dtype=bool)

        arguments = problem(values, outcomes, training, judged, balanced)
        accuracy, _ = compiled.select_forward(*arguments, cost, 1e-7, orders, selected)

        expected, best, dropped = reference_wrapper(values, outcomes, training, judged, cost, balanced, orders)
        assert (np.flatnonzero(selected).tolist(), accuracy) == (expected, pytest.approx(best)), seed
        perfect, fell_short = perfect + (best == 1), fell_short + (len(dropped) > 1)
    assert perfect and fell_short, "both shortcuts must have been taken"
