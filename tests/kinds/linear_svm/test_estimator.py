import joblib
import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from caregauge.kinds.linear_svm.calibration import fit_sigmoid, held_out_probabilities
from caregauge.kinds.linear_svm.estimator import NestedSVMClassifier
from caregauge.kinds.linear_svm.inner_cycle import choose_cost, fit_ensemble
from caregauge.kinds.linear_svm.outer_cycle import balanced_accuracy, cross_validate
from caregauge.kinds.linear_svm.stability import stability, tally
from tests.kinds.linear_svm.studies import LIGHT, reference_svm, study


def run(sample, seed=0, **changes):
    return cross_validate(sample, LIGHT._replace(**changes), np.random.default_rng(seed))


@parametrize_with_checks([NestedSVMClassifier(**LIGHT._replace(outer_folds=3, inner_folds=3)._asdict())])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_an_ensemble_is_the_mean_of_svms_that_keep_their_inner_partitions_scaling():
    sample, fresh = study(effect=1), study(seed=1).values
    sample.values[[0, 3, 7], [0, 1, 1]] = np.nan
    expected = []
    for test in sample.deal(1, 5, np.random.default_rng(0)):
        prepare = make_pipeline(SimpleImputer(), MinMaxScaler()).fit(sample.values[~test])
        svm = reference_svm(prepare.transform(sample.values), sample.outcomes, 2.0, balanced=True)
        expected.append(svm.decision_function(prepare.transform(fresh)))

    ensemble = fit_ensemble(sample, LIGHT._replace(costs=(2.0,), wrapper_steps=0), np.random.default_rng(0))

    assert ensemble.plane.scores(fresh) == pytest.approx(np.mean(expected, axis=0), abs=1e-3)


def test_a_held_out_row_changes_no_score_in_its_own_fold_but_its_own():
    sample = study(effect=1)
    sample.values[1::2, 0][:8] = np.nan
    before = run(sample)
    fold = np.flatnonzero(before.tests[0])
    sample.values[fold[0]] += 30
    after = run(sample)
    assert after.scores[fold[1:]].tolist() == before.scores[fold[1:]].tolist()
    assert (after.scores != before.scores)[~before.tests[0]].all()


def test_noise_scores_at_chance_even_when_each_person_has_three_identical_rows():
    accuracies = {"rows": [], "people": []}
    for seed in range(12):
        people = np.repeat(np.arange(20), 3)
        sample = study(rows=20, columns=30, seed=seed).take(people)
        for name, each in (("rows", sample), ("people", sample._replace(people=people))):
            accuracies[name].append(balanced_accuracy(run(each).scores, sample.outcomes))
    assert np.mean(accuracies["people"]) == pytest.approx(0.5, abs=0.08)
    assert np.mean(accuracies["rows"]) > 0.75


def test_ties_do_not_favour_the_first_columns():
    sample = study(columns=1, effect=1)
    copies = sample._replace(values=np.tile(sample.values, 10))
    frequency = run(copies, inner_repeats=20, wrapper_steps=1).stability.selection_frequency
    assert frequency == pytest.approx(np.full(10, 0.1), abs=0.045)


@pytest.mark.parametrize("judged_on", ["test", "training", "both"])
def test_the_wrapper_finds_the_column_that_differs(judged_on):
    result = run(study(rows=50, effect=3), wrapper_judged_on=judged_on, wrapper_steps=2)
    assert result.stability.selection_frequency[0] > 0.7
    assert np.abs(result.plane.weights).argmax() == 0


def test_folds_shrink_to_a_class_of_three():
    sample = study(share=0.1, effect=6)
    result = run(sample, outer_folds=10, inner_folds=10)
    assert [int(sample.outcomes[test].sum()) for test in result.tests] == [1, 1, 1]
    assert result.models == 3 * 2


def test_class_weights_keep_a_rare_class_from_being_ignored():
    sample = study(rows=300, share=0.1, effect=1.5)
    weighted, plain = (run(sample, costs=(0.25,), balance_classes=on).scores for on in (True, False))
    assert balanced_accuracy(plain, sample.outcomes) == 0.5
    assert balanced_accuracy(weighted, sample.outcomes) > 0.65


@pytest.mark.parametrize("balanced", [True, False])
def test_models_on_draws_from_a_large_table_come_close_to_the_best_possible(balanced):
    sample = study(rows=6000, effect=2)
    scores = run(sample, rows_per_model=100, wrapper_steps=0, balance_classes=balanced).scores
    assert balanced_accuracy(scores, sample.outcomes) == pytest.approx(0.841, abs=0.02)


def test_a_seed_gives_the_same_model_with_any_number_of_workers():
    sample = study(effect=1)
    with joblib.parallel_config(backend="threading", n_jobs=3):
        spread = run(sample)
    assert spread.plane.weights.tolist() == run(sample).plane.weights.tolist()
    assert spread.plane.weights.tolist() != run(sample, seed=1).plane.weights.tolist()


def test_the_cost_is_the_most_accurate_then_the_sparsest_then_the_first():
    assert choose_cost(np.array([0.7, 0.9, 0.9, 0.9]), np.array([0.1, 0.8, 0.5, 0.5])) == 2


def test_stability_figures_match_a_calculation_by_hand():
    first, second = np.array([[3, 4, 0, 0], [8, -6, 0, 0.0]]), np.array([[5, 0, 0, 0], [0, 0, -2, 0.0]])
    figures = stability([tally(first), tally(second)])
    assert figures.selection_frequency.tolist() == [0.75, 0.5, 0.25, 0]
    assert figures.sign_consistency.tolist() == [9 / 16, 0, 1 / 16, 0]
    # The first column's unit weights are 0.6, 0.8 and 1. Their spreads within the two partitions are 0.1 and 0.
    assert figures.cross_validation_ratio == pytest.approx([0.8 / 0.05, 0.1 / 0.7, np.nan, np.nan], nan_ok=True)


def test_the_sigmoid_recovers_the_true_log_odds_at_any_prevalence():
    sample = study(rows=20_000, columns=1, effect=2, share=0.3)
    sigmoid = fit_sigmoid(sample.values[:, 0], sample.outcomes, prevalence=0.01)
    assert sigmoid == pytest.approx((np.log(1 / 99) - 2, 2), abs=0.08)


@pytest.mark.parametrize("effect", [-50, -1, 0, 50])
def test_the_sigmoid_never_reverses_the_score_nor_is_certain_of_a_small_sample(effect):
    scores, outcomes, _ = study(columns=1, effect=effect)
    sigmoid = fit_sigmoid(scores[:, 0], outcomes, 0.5)
    assert sigmoid.slope > 0
    assert np.abs(sigmoid.probabilities(scores[:, 0]) - 0.5).max() < 0.49


def test_a_rows_outcome_does_not_reach_its_own_sigmoid():
    sample = study(columns=1, effect=1)
    tests = sample.deal(1, 3, np.random.default_rng(0))
    shuffled = sample.outcomes.copy()
    shuffled[tests[0]] = np.roll(shuffled[tests[0]], 1)
    before, after = (held_out_probabilities(sample.values[:, 0], each, tests) for each in (sample.outcomes, shuffled))
    assert after[tests[0]].tolist() == before[tests[0]].tolist()
    assert (after != before)[~tests[0]].all()
