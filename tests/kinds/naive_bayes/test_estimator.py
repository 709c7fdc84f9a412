import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from caregauge.kinds.naive_bayes import tables
from caregauge.kinds.naive_bayes.estimator import CalibratedNaiveBayes
from caregauge.validation.logistic import calibration_line
from tests.kinds.naive_bayes.cohorts import hide, survey

SELECTIONS = ("sparse", "bayes_factor")


@parametrize_with_checks([CalibratedNaiveBayes(), CalibratedNaiveBayes(selection="bayes_factor")])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_it_is_calibrated_on_new_records_however_thin(selection, correlation):
    data, new = survey(8000, correlation=correlation), survey(30_000, seed=1, correlation=correlation)
    model = CalibratedNaiveBayes([3] * 15, selection=selection).fit(data.values, data.outcomes)
    for share in (0, 0.5, 0.8):
        risks = model.predict_proba(hide(new.values, share, np.random.default_rng(2)))[:, 1]
        assert calibration_line(new.outcomes, risks)[1] == pytest.approx(1, abs=0.1)
        assert new.outcomes.sum() / risks.sum() == pytest.approx(1, abs=0.07)


def test_sparse_selection_keeps_related_items_and_few_others():
    data = survey(3000, correlation=0, unrelated=100)
    selected = set(CalibratedNaiveBayes([3] * 110).fit(data.values, data.outcomes).selected_)
    assert selected >= set(range(10))
    assert len(selected) < 20


def test_copies_of_a_person_do_not_make_it_overconfident():
    data, new = survey(400, unrelated=40), survey(10_000, seed=1, unrelated=40)
    people = np.repeat(np.arange(400), 8)
    model = CalibratedNaiveBayes([3] * 50).fit(data.values[people], data.outcomes[people], groups=people)
    assert calibration_line(new.outcomes, model.predict_proba(new.values)[:, 1])[1] > 0.8


@pytest.mark.parametrize("code", [0.9, 3, -1])
def test_a_value_that_is_no_level_is_refused(code):
    data = survey(200)
    model = CalibratedNaiveBayes([3] * 15).fit(data.values, data.outcomes)
    data.values[0, 4] = code
    with pytest.raises(ValueError, match="Column 4 must hold NaN or whole numbers from 0 to 2"):
        model.predict_proba(data.values)


def test_a_wrong_parameter_is_named():
    data = survey(50)
    with pytest.raises(ValueError, match="selection"):
        CalibratedNaiveBayes(selection="best").fit(data.values, data.outcomes)


def test_a_count_that_is_mostly_zero_gets_several_bins():
    counts = np.concatenate([np.zeros(900), np.repeat(np.arange(1, 21), 5), [np.nan]])
    assert tables.bin_edges(counts, 5) == [1, 6, 11, 16]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(-5, 20) | st.floats(-1e9, 1e9), max_size=60), st.integers(2, 8))
def test_every_bin_holds_a_training_row(numbers, bins):
    values = np.array([*numbers, np.nan], dtype=float)[:, None]
    items = tables.candidate_items(values, [0], bins)
    assert len(items) == (len(set(numbers)) > 1)
    for item in items:
        assert item.size <= bins
        assert set(items.slots(values)[:-1, 0]) == set(range(item.size))
        assert items.slots(values)[-1, 0] == item.size
