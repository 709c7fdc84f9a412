"""The permutation test and the check for confounding."""

import numpy as np
import pytest
from scipy import stats

from caregauge.kinds.linear_svm.confounding import check_confounding
from caregauge.kinds.linear_svm.permutation import corrected_p_values, permutation_test, permute
from tests.kinds.linear_svm.studies import LIGHT, study

LIGHTEST = LIGHT._replace(outer_folds=3, inner_folds=3, costs=(4.0,))


def test_a_real_difference_gets_the_smallest_possible_p_and_only_its_column_stands_out():
    test = permutation_test(study(rows=40, effect=3), LIGHTEST, permutations=39, seed=0)
    assert (test.p_value, len(test.permuted)) == (1 / 40, 39)
    assert np.flatnonzero(test.column_p_values <= 0.05).tolist() == [0]
    assert test.permuted.mean() == pytest.approx(0.5, abs=0.05)


def test_p_values_on_noise_are_spread_evenly():
    tests = [permutation_test(study(seed=seed), LIGHTEST, permutations=9, seed=seed) for seed in range(40)]
    assert np.mean([test.p_value for test in tests]) == pytest.approx(0.57, abs=0.13)
    assert np.mean([test.column_p_values.min() for test in tests]) == pytest.approx(0.55, abs=0.13)


def test_corrected_p_values_flag_some_column_in_one_of_twenty_exchangeable_runs():
    separations = np.random.default_rng(0).normal(size=(100, 30)) * np.arange(30)
    flagged = [corrected_p_values(np.roll(separations, run, axis=0)).min() <= 0.05 for run in range(100)]
    assert sum(flagged) == 5
    assert corrected_p_values(separations)[0] == 1


def test_a_persons_rows_keep_one_outcome_when_permuted():
    people = np.array([4, 4, 4, 1, 2, 2, 3, 9])
    outcomes = np.isin(people, [4, 1])
    cases = set()
    for seed in range(60):
        permuted = permute(outcomes, people, np.random.default_rng(seed))
        assert not set(people[permuted]) & set(people[~permuted])
        cases.add(frozenset(people[permuted]))
    assert {len(each) for each in cases} == {2}
    assert len(cases) == 10


def test_people_whose_outcome_varies_exchange_their_whole_histories():
    people, outcomes = np.array([0, 1, 0, 1, 2, 3]), np.array([1, 0, 0, 0, 1, 0], dtype=bool)
    seen = {"".join(map(str, 1 * permute(outcomes, people, np.random.default_rng(seed)))) for seed in range(40)}
    assert seen == {"100010", "100001", "010010", "010001"}


def test_the_regression_finds_the_confounder_and_agrees_with_scipy():
    age, noise, error = np.random.default_rng(0).normal(size=(3, 25))
    scores = 0.8 * age + 0.5 * error
    age[3] = np.nan
    result = check_confounding(scores, {"noise": noise, "age": age, "age again": 2 * age, "sex": np.ones(25)})
    expected = stats.linregress(np.delete(age, 3), np.delete(scores, 3))
    assert result["selected"] == [
        {
            "covariate": "age",
            "coefficient": pytest.approx(expected.slope),
            "standard_error": pytest.approx(expected.stderr),
            "standardised_coefficient": pytest.approx(expected.rvalue),
            "p_value": pytest.approx(expected.pvalue),
        }
    ]
    assert (result["n"], result["r_squared"], result["not_tested"]) == (24, pytest.approx(expected.rvalue**2), ["sex"])


def test_a_covariate_leaves_once_later_ones_explain_it_away():
    first, second, blur, error = np.random.default_rng(1).normal(size=(4, 200))
    covariates = {"proxy": first + second + 0.6 * blur, "first": first, "second": second}
    result = check_confounding(first + second + 0.3 * error, covariates)
    assert min(result["alone"], key=lambda each: each["p_value"])["covariate"] == "proxy"
    assert {each["covariate"] for each in result["selected"]} == {"first", "second"}


def test_repeated_rows_count_as_one_person_in_the_regression():
    scores, age = np.random.default_rng(0).normal(size=(2, 12))
    people = np.repeat(np.arange(12), 4)
    assert check_confounding(scores[people], {"age": age[people]}, people) == check_confounding(scores, {"age": age})
