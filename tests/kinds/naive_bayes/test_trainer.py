import json
from dataclasses import replace

import joblib
import numpy as np
import pytest

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.contract import TrainingSet
from caregauge.validation.discrimination import auc
from tests.kinds.naive_bayes.cohorts import CLASSES, survey, trained_with_scorer

SELECTIONS = ("sparse", "bayes_factor")


def test_each_person_is_scored_by_one_split_that_held_them_out():
    people = np.arange(900) // 3
    trained, _ = trained_with_scorer(replace(survey(900), people=people), splits=6)
    held = ~np.isnan(trained.splits).reshape(6, 300, 3)
    assert (held.all(axis=2) == held.any(axis=2)).all()
    assert (held.sum(axis=0) == 3).all()
    matches = (trained.splits == trained.held_out).reshape(6, 300, 3).all(axis=2)
    assert matches.any(axis=0).all()
    assert matches.any(axis=1).all()


@pytest.mark.parametrize("selection", SELECTIONS)
def test_many_noise_items_show_no_skill_when_held_out(selection):
    data = survey(600, related=0, unrelated=300)
    trained, _ = trained_with_scorer(data, splits=6, selection=selection)
    assert auc(data.outcomes, trained.held_out) < 0.56
    assert trained.held_out.std() < 0.04


def test_the_validation_rows_of_a_fixed_split_never_reach_the_model():
    held = np.arange(1000) >= 700
    data = replace(survey(1000), validation_rows=held)
    trained, scorer = trained_with_scorer(data)
    _, other = trained_with_scorer(replace(data, outcomes=np.where(held, 1 - data.outcomes, data.outcomes)))
    assert np.isnan(trained.held_out[~held]).all()
    assert trained.held_out[held].tolist() == scorer.score(data.values[held]).probabilities.tolist()
    assert scorer.explain(data.values[:5], UNADJUSTED, [1] * 5) == other.explain(data.values[:5], UNADJUSTED, [1] * 5)


def test_a_seed_gives_the_same_model_with_any_number_of_workers():
    alone, _ = trained_with_scorer(survey(600), splits=4)
    with joblib.parallel_config("loky", n_jobs=2):
        together, _ = trained_with_scorer(survey(600), splits=4)
    assert together.details == alone.details
    np.testing.assert_array_equal(together.held_out, alone.held_out)
    np.testing.assert_equal(together.parameters, alone.parameters)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_columns_that_say_nothing_give_the_base_rate(selection):
    predictors = [Feature("same", "number"), Feature("empty", "count"), Feature("only", "category", ("a",))]
    values, outcomes = np.tile([1, np.nan, 0], (40, 1)), (np.arange(40) < 10).astype(int)
    trained, scorer = trained_with_scorer(TrainingSet(predictors, values, CLASSES, outcomes), selection=selection)
    assert scorer.used == []
    assert scorer.score(values).probabilities.tolist() == [0.25] * 40
    assert scorer.explain(values[:1], UNADJUSTED, [1])[0]["contributions"] == []
    assert "every case gets the base rate" in json.dumps(trained.details, allow_nan=False)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_a_perfect_predictor_in_a_tiny_table_never_gives_certainty(selection):
    outcomes = np.arange(12) % 2
    values = np.column_stack([outcomes, np.where(outcomes, np.nan, np.arange(12))])
    data = TrainingSet([Feature("copy", "count"), Feature("only_non_cases", "count")], values, CLASSES, outcomes)
    trained, scorer = trained_with_scorer(data, selection=selection)
    assert scorer.used == [0]
    assert scorer.score(values[:2]).probabilities == pytest.approx([0.5 / 7, 6.5 / 7])
    assert json.loads(json.dumps(trained.details, allow_nan=False))["items"][0]["feature"] == "copy"


def test_more_than_two_classes_are_refused():
    with pytest.raises(CareGaugeError, match="needs two classes, and the outcome has 3"):
        trained_with_scorer(replace(survey(90), classes=("a", "b", "c"), outcomes=np.arange(90) % 3))


def test_many_rows_of_too_few_people_are_refused():
    data = replace(survey(200), outcomes=(np.arange(200) < 50).astype(int), people=np.arange(200) // 10)
    with pytest.raises(CareGaugeError, match=r"at least 6 people of each class.*`yes` has 5"):
        trained_with_scorer(data)
