import dataclasses
import io
import json

import numpy as np
import pytest

from caregauge.cases.batch import Cases
from caregauge.cases.predictors import Predictors
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.stacking.picture import draw
from caregauge.scoring.recipe import read_recipe
from caregauge.training.dataset import load_dataset, load_labelled
from caregauge.validation.report import build_report
from tests.cohort import cohort, recipe
from tests.kinds.stacking.tables import fitted, mixed, numbers
from tests.real_data import real_file

DAY = 86_400.0


def two_clusters(common, rare):
    outcomes = np.repeat([0, 1], [common, rare])
    return numbers(np.random.default_rng(0).normal(size=(len(outcomes), 2)) + 20 * outcomes[:, None], outcomes)


def test_a_class_too_small_to_balance_is_named():
    with pytest.raises(CareGaugeError, match="too small to balance: `rare` has 2 of the 8 rows"):
        fitted(two_clusters(200, 3), folds=5)


def test_many_rows_of_few_people_are_still_too_few():
    data = dataclasses.replace(two_clusters(200, 40), people=np.minimum(np.arange(240), 200 + np.arange(240) % 2))
    with pytest.raises(CareGaugeError, match=r"`rare` has 2 of the 12 people"):
        fitted(data)


def test_a_small_class_can_be_learnt_without_balancing():
    trained, _ = fitted(two_clusters(200, 6), balance=False)
    assert [entry["synthetic_rows"] for entry in trained.details["balancing"]] == [0, 0]


def test_the_report_says_when_balancing_added_no_rows():
    trained, scorer = fitted(two_clusters(200, 20))
    assert trained.details["balancing"][1] == {"class": "rare", "real_rows": 20, "synthetic_rows": 0}
    assert trained.details["findings"][0].startswith("Balancing added no rows to `rare`")
    assert not scorer.parameters.json["balanced"]


@pytest.mark.parametrize(
    ("values", "message"), [(np.ones((80, 2)), "No feature varies"), (np.eye(80, 201), "at most 200 features")]
)
def test_a_table_that_cannot_be_stacked_is_refused(values, message):
    with pytest.raises(CareGaugeError, match=message):
        fitted(numbers(values, np.arange(80) % 2))


def test_a_fixed_splits_rows_shape_nothing_that_is_fitted():
    held = np.arange(400) % 4 == 0
    data = mixed(validation_rows=held)
    values, outcomes = data.values.copy(), data.outcomes.copy()
    values[held], outcomes[held] = values[held][::-1] * [1, 1, 5, 5, 5], 1
    trained, scorer = fitted(data)
    other, _ = fitted(dataclasses.replace(data, values=values, outcomes=outcomes))
    np.testing.assert_equal(dict(other.parameters.arrays), dict(trained.parameters.arrays))
    np.testing.assert_array_equal(trained.held_out[held], scorer.score(data.values[held]).probabilities)
    assert np.isnan(trained.held_out[~held]).all()
    assert trained.holds_training_rows


def test_the_latest_period_shows_a_drift_that_a_random_split_hides():
    random = np.random.default_rng(0)
    values, days = random.normal(size=(500, 2)), np.arange(500)
    outcomes = ((values[:, 0] > 0.5) ^ (days >= 400)).astype(int)
    trained, _ = fitted(numbers(values, outcomes, dates=days * DAY), test_latest=True)
    latest = trained.details["latest_period"]
    assert (latest["from"], latest["training_rows"], latest["n"]) == ("1971-02-05", 400, 100)
    assert latest["auc"]["value"] < 0.1 < 0.7 < trained.details["comparison"][0]["auc"]
    assert "from 1971-02-05" in trained.details["findings"][-1]


def test_dates_that_allow_no_test_give_the_reason():
    trained, _ = fitted(mixed(dates=np.full(400, DAY)), test_latest=True)
    assert trained.details["findings"][-1].startswith("There was no test on the latest period. The earlier rows")


@pytest.mark.parametrize("classes", [2, 3])
def test_single_models_are_compared_with_and_without_balancing_and_drawn(classes):
    trained, scorer = fitted(mixed(classes=classes), compare_models=True)
    details = json.loads(json.dumps(trained.details, allow_nan=False))
    stack, *singles = details["comparison"]
    assert stack["model"] == "stack"
    assert len({(row["model"], row["balanced"]) for row in singles}) == 16
    assert min(row["auc"] for row in singles) > 0.65
    (picture,) = draw(scorer, details)
    picture.figure.savefig(io.BytesIO(), format="svg")
    assert f"{stack['accuracy']:.3f}" in picture.description
    assert list(draw(scorer, {})) == []


def test_chicagos_export_is_read_by_the_shipped_recipe_and_scores_far_below_the_published_figure(pytestconfig):
    recipe = read_recipe(pytestconfig.rootpath / "recipes/chicago.yaml")
    dataset = load_dataset(recipe, real_file("data/chicago_crimes.csv.gz"))
    assert sorted(np.bincount(dataset.outcomes)) == [974, 1458, 2083, 2832, 3183, 13667]
    predictors = Predictors(dataset.features)
    assert len(predictors.features) == 10
    held = np.arange(len(dataset.outcomes)) % 6 > 0
    values = predictors.derive(dataset.values)
    trained, _ = fitted(
        TrainingSet(predictors.features, values, dataset.classes, dataset.outcomes, validation_rows=held)
    )
    report = build_report(dataset.outcomes[held], trained.held_out[held], classes=dataset.classes)
    assert 0.59 < report["accuracy"]["value"] < 0.65
    assert report["log_loss"]["value"] < 1.22


def test_a_small_table_holds_out_enough_rows_for_a_report():
    trained, _ = fitted(two_clusters(24, 24))
    assert np.isfinite(trained.held_out).sum() == 20
    assert trained.method.startswith("42% of the rows were held out")


@pytest.mark.parametrize("is_open", [True, False])
def test_a_level_that_only_validation_rows_have_is_reported_as_unseen(installation, is_open):
    places = np.array(["home", "school", "home", "park"])[np.arange(400) % 4]
    table = cohort(400).drop("sleep").with_columns(place=places, side=np.where(places == "park", "test", "train"))
    changes = {"profile": [], "split": {"column": "side", "validation": "test"}}
    features = {"place": {"type": "category", "open": is_open, "optional": True}}
    model = installation.train(recipe("stacking", features=features, **changes), table).load()

    values = load_labelled(model.recipe, model.features, model.classes, table.head(4)).values
    results = model.score(model.screen(Cases([None] * 4, values)))
    assert results.columns["unseen"].tolist() == [[], [], [], ["place"]]
    values[:, [feature.name for feature in model.features].index("place")] = np.nan
    assert model.score(model.screen(Cases([None] * 4, values))).probabilities[3] == results.probabilities[3]
