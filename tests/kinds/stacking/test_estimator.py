import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from caregauge.kinds.stacking import estimator as estimator_module
from caregauge.kinds.stacking.encoder import fit_encoding
from caregauge.kinds.stacking.estimator import BalancedStackingClassifier
from caregauge.kinds.stacking.flattening import index_neighbours
from caregauge.kinds.stacking.scorer import StackingScorer
from caregauge.kinds.stacking.stack import named_parts
from caregauge.kinds.stacking.trainer import new_estimator
from caregauge.validation.discrimination import auc
from tests.kinds.stacking.tables import fitted, light_settings, mixed, numbers


def neighbour_votes(rows, outcomes, cases, neighbours):
    """Every distance, in single precision and column by column."""
    distances = sum((cases[:, None, column] - rows[:, column]) ** 2 for column in range(rows.shape[1]))
    counts = (distances <= np.sort(distances)[:, [neighbours - 1]]) @ np.eye(outcomes.max() + 1)[outcomes]
    return counts / counts.sum(axis=1, keepdims=True)


@pytest.mark.filterwarnings("ignore")
def test_passes_scikit_learns_checks():
    tiny = BalancedStackingClassifier(folds=2, adaboost_rounds=1, extra_trees=1, xgboost_rounds=1, combiner_trees=2)
    assert [
        result["check_name"] for result in check_estimator(tiny, on_fail=None) if result["status"] == "failed"
    ] == []


@pytest.mark.parametrize("classes", [2, 3])
def test_the_stored_scorer_agrees_with_the_libraries_own_predictions(classes):
    data, sizes = mixed(classes=classes), {"xgboost_rounds": 30, "extra_trees": 20, "adaboost_rounds": 10}
    model = new_estimator(data, light_settings(**sizes)).fit(data.values, data.outcomes)
    trained, _ = fitted(data, **sizes)
    scorer = StackingScorer(trained.parameters, data.predictors, data.classes)
    cases = np.vstack([data.values, np.random.default_rng(1).permuted(np.tile(data.values, (4, 1)), axis=0)])

    rows, index = model.stack_.encoding.apply(cases), model.stack_.members.nearest_neighbours
    stored = index.blocks.transpose(0, 2, 1).reshape(-1, index.blocks.shape[1])
    votes = [neighbour_votes(stored, index.outcomes.ravel(), rows, index.neighbours)]
    votes += [member.predict_proba(rows) for member in model.estimators_.values()]
    combined = model.combiner_.predict_proba(np.hstack([*votes, rows]))
    odds = np.exp(np.log(combined + 1e-3) @ model.stack_.calibration.weights.T + model.stack_.calibration.intercepts)
    expected = odds / odds.sum(axis=1, keepdims=True)

    served = scorer.score(cases).probabilities
    np.testing.assert_allclose(served, expected[:, 1] if classes == 2 else expected, rtol=0, atol=1e-8)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(2, 400), st.integers(1, 5), st.integers(1, 100), st.sampled_from([2, 5, 1000]))
def test_all_rows_tied_for_the_last_neighbour_vote_whatever_their_order(count, columns, neighbours, levels):
    random = np.random.default_rng(count)
    rows, cases = ((random.integers(levels, size=(n, columns)) / 3).astype(np.float32) for n in (count, 20))
    outcomes, neighbours, order = np.arange(count) % 3, min(neighbours, count), random.permutation(count)
    expected = neighbour_votes(rows, outcomes, cases, neighbours)
    for index in (
        index_neighbours(rows, outcomes, neighbours),
        index_neighbours(rows[order], outcomes[order], neighbours),
    ):
        np.testing.assert_array_equal(index.predict_proba(cases), expected)


def test_without_ties_the_neighbours_are_scikit_learns():
    random = np.random.default_rng(0)
    rows, outcomes = random.normal(size=(3000, 6)).astype(np.float32), random.integers(3, size=3000)
    expected = KNeighborsClassifier(25).fit(rows[200:], outcomes[200:]).predict_proba(rows[:200])
    np.testing.assert_allclose(index_neighbours(rows[200:], outcomes[200:], 25).predict_proba(rows[:200]), expected)


def test_each_fold_is_balanced_once_and_keeps_a_persons_rows_together(monkeypatch):
    random = np.random.default_rng(0)
    people = np.repeat(np.arange(150), 4)
    values, outcomes = random.normal(size=(150, 3))[people], (random.random(150) < 0.3).astype(int)[people]
    balanced, balance = [], estimator_module.balance
    monkeypatch.setattr(estimator_module, "balance", lambda rows, *rest: balanced.append(rows) or balance(rows, *rest))
    new_estimator(numbers(values, outcomes), light_settings(folds=3)).fit(values, outcomes, groups=people)
    assert [len(rows) for rows in balanced] == [600, 400, 400, 400]
    assert [len(np.unique(rows, axis=0)) for rows in balanced] == [150, 100, 100, 100]


def test_noise_gives_the_base_rate_and_no_discrimination():
    """Synthetic rows leaking between folds, or a rare level's own outcome, would make the stack sure of itself."""
    random = np.random.default_rng(0)
    values = np.column_stack([random.integers(500, size=4000), random.normal(size=(4000, 3))])
    outcomes = (random.random(4000) < 0.15).astype(int)
    model = new_estimator(numbers(values, outcomes), light_settings()).set_params(categories=[0])
    risks = model.fit(values[:1500], outcomes[:1500]).predict_proba(values[1500:])[:, 1]
    assert model.rows_added_[1] > 1000
    assert auc(outcomes[1500:], risks) == pytest.approx(0.5, abs=0.05)
    assert np.abs(risks - 0.15).mean() < 0.03


def test_a_seed_gives_one_model_with_any_number_of_workers():
    data = mixed()
    alone = new_estimator(data, light_settings()).fit(data.values, data.outcomes)
    with joblib.parallel_config("threading", n_jobs=3):
        shared = new_estimator(data, light_settings()).fit(data.values, data.outcomes)
    np.testing.assert_equal(named_parts(shared.stack_), named_parts(alone.stack_))


def test_a_pure_interaction_is_learnt_though_adaboost_finds_no_stump():
    values = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (30, 1))
    outcomes = (values.sum(axis=1) == 1).astype(int)
    model = new_estimator(numbers(values, outcomes), light_settings()).fit(values, outcomes)
    assert model.predict(values[:4]).tolist() == [0, 1, 1, 0]


def test_a_gap_is_filled_by_the_first_category_that_can_and_else_by_the_mean():
    nan = np.nan
    beat, district, latitude = [0, 0, 1, 2, 2], [0, 0, 0, 1, 1], [1, 3, nan, 10, 20]
    values = np.array([beat, district, latitude], dtype=float).T
    encoding, _ = fit_encoding(values, np.array([0, 1, 0, 1, 1]), None, [0, 1], {2: [0, 1]}, seed=0)
    cases = np.array([[2, 0, nan], [1, 1, nan], [nan, 0, nan], [9, nan, nan], [2, 1, 7]])
    np.testing.assert_array_equal(encoding.columns(cases)[:, 2], [15, 15, 2, nan, 7])
    assert encoding.apply(cases)[3].tolist() == [0, 0, 0]


def test_a_level_that_is_no_whole_number_is_refused():
    with pytest.raises(ValueError, match="whole numbers from 0"):
        BalancedStackingClassifier(categories=[0]).fit([[0.5], [1]], [0, 1])


def test_only_a_rare_levels_training_rows_are_scored_without_their_own_outcome():
    codes = np.concatenate([np.zeros(300), np.repeat(np.arange(1, 151), 2)])[:, None]
    outcomes = np.random.default_rng(0).integers(2, size=600)
    encoding, rows = fit_encoding(codes, outcomes, None, [0], {}, seed=0)
    served = encoding.apply(codes)
    np.testing.assert_array_equal(rows[:300], served[:300])
    assert auc(outcomes[300:], rows[300:, 0]) == pytest.approx(0.5, abs=0.1)
    assert auc(outcomes[300:], served[300:, 0]) > 0.8
