import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.linear_svm.protocol import Protocol, Sample
from caregauge.kinds.linear_svm.scorer import LinearSvmScorer
from caregauge.kinds.linear_svm.settings import make_plan
from caregauge.kinds.linear_svm.trainer import Settings, train
from caregauge.scoring.recipe import read_recipe
from caregauge.training.dataset import load_dataset
from tests.kinds.linear_svm.studies import light, mixed_table, study, training_set
from tests.real_data import real_file


def blank(rows, columns):
    return Sample(np.broadcast_to(0.0, (rows, columns)), np.arange(rows) % 2 == 0)


def findings(trained):
    return " ".join(trained.details["findings"])


def test_it_beats_a_plain_nested_svm_on_real_diffusion_data():
    recipe = read_recipe(Path(__file__).parents[3] / "recipes/dti_als.yaml")
    dataset = load_dataset(recipe, real_file("data/dti_als.csv"))
    data = replace(training_set(Sample(dataset.values, dataset.outcomes)), predictors=dataset.features)
    details = train(data, Settings(outer_repeats=2, inner_repeats=1, permutations=0)).details
    assert details["balanced_accuracy"] >= 0.66
    assert "corticospinal" in details["features"][0]["feature"]


def test_the_order_of_a_files_columns_changes_nothing():
    data = mixed_table()
    turned = replace(data, predictors=data.predictors[::-1], values=data.values[:, ::-1])
    first, second = train(data, light()), train(turned, light())
    assert first.held_out.tolist() == second.held_out.tolist()
    assert first.details == second.details


def test_the_report_is_json_and_names_each_level_that_was_seen():
    details = json.loads(json.dumps(train(mixed_table(), light()).details, allow_nan=False))
    assert {(each["feature"], each.get("level")) for each in details["features"]} == {
        *((name, None) for name in ("size", "how_often", "visits")),
        *(("place", level) for level in ("home", "school", "street")),
        ("flag", "Yes"),
    }
    assert sum(details["permutation_test"]["permuted"]["count"]) == 19
    assert details["permutation_test"]["protocol"]["outer_folds"] == 3


def test_validation_rows_touch_nothing_and_get_the_served_probability():
    data = replace(mixed_table(), validation_rows=np.arange(80) >= 60)
    values, outcomes = data.values.copy(), data.outcomes.copy()
    values[60:, 0], values[60:, 1], outcomes[60:] = 900, 3, 1
    trained, spoilt = train(data, light()), train(replace(data, values=values, outcomes=outcomes), light())
    assert (trained.parameters, trained.details) == (spoilt.parameters, spoilt.details)
    served = LinearSvmScorer(trained.parameters, data.predictors, data.classes).score(data.values[60:])
    assert trained.held_out[60:] == pytest.approx(served.probabilities, abs=1e-12)
    assert np.isnan(trained.held_out[:60]).all()


def test_a_covariate_that_drives_the_cases_scores_is_named():
    sample = study(rows=60, effect=2)
    covariates = {"age": 40 + 5 * sample.values[:, 0], "shoe_size": study(rows=60, seed=5).values[:, 0]}
    trained = train(training_set(sample, covariates=covariates), light(permutations=0))
    assert trained.details["confounding"]["n"] == 30
    assert [each["covariate"] for each in trained.details["confounding"]["selected"]] == ["age"]
    assert "may be confounded" in findings(trained)


def test_progress_counts_every_partition_and_permutation():
    calls = []
    train(training_set(study()), light(), lambda *call: calls.append(call))
    expected = {"Nested cross-validation": 5, "Permutation test": 20}
    assert calls == [(step, done, total) for step, total in expected.items() for done in range(total + 1)]


@pytest.mark.parametrize("shape", [(29, 72), (48, 80)])
def test_a_small_study_gets_the_full_protocol(shape):
    plan = make_plan(Settings(), blank(*shape))
    assert (plan.protocol, plan.permutations, plan.reduced) == (Protocol(), 1000, {})


def test_a_large_table_scales_down_only_what_the_recipe_leaves_open():
    large = blank(20_000, 300)
    assert set(make_plan(Settings(), large).reduced) == {
        "outer_repeats",
        "inner_repeats",
        "wrapper_steps",
        "permutations",
    }
    plan = make_plan(Settings(outer_repeats=10, inner_repeats=10, wrapper_steps=14, permutations=5000), large)
    assert (plan.protocol, plan.permutations, plan.reduced) == (Protocol(), 5000, {})


def test_more_permutations_do_not_change_the_model():
    assert (
        make_plan(Settings(permutations=5000), blank(90, 72)).protocol == make_plan(Settings(), blank(90, 72)).protocol
    )


def test_the_report_says_how_a_large_table_was_scaled_down():
    settings = Settings(outer_repeats=1, outer_folds=2, inner_repeats=1, inner_folds=2, permutations=0)
    said = findings(train(training_set(study(rows=1200, columns=100, effect=1)), settings))
    assert "scaled down to `wrapper_steps: 0`" in said
    assert "random draw of 500 rows" in said


def test_people_with_both_outcomes_can_be_trained_on():
    sample = study(rows=24, effect=2)
    people = np.empty(24, dtype=int)
    people[sample.outcomes] = people[~sample.outcomes] = np.arange(12)
    assert train(training_set(sample, people=people), light()).details["balanced_accuracy"] > 0.7


@pytest.mark.parametrize("outlier", [1e4, -1e9, 1e14])
def test_one_wild_value_spoils_neither_the_fit_nor_the_probabilities(outlier):
    sample = study(rows=40, effect=3)
    sample.values[0, 1] = outlier
    trained = train(training_set(sample), light(permutations=0))
    assert trained.details["balanced_accuracy"] > 0.8
    assert np.mean((trained.held_out - sample.outcomes) ** 2) < 0.15


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"classes": ("a", "b", "c")}, "two classes, and the outcome has 3"),
        ({"outcomes": 1 * (np.arange(30) < 2)}, "the class `case` has 2"),
        ({"people": np.arange(30) % 2}, "at least 3 people"),
        ({"values": np.ones((30, 8))}, "No feature varies"),
        ({"values": np.eye(30, 8) * 1e300}, "`m0` has a value beyond"),
    ],
)
def test_data_that_it_cannot_learn_from_is_refused_with_the_cause(changes, message):
    with pytest.raises(CareGaugeError, match=message):
        train(replace(training_set(study()), **changes), light())


def test_a_table_too_wide_for_memory_is_refused_with_the_setting_to_change():
    streets = Feature("street", "category", tuple(map(str, range(3000))))
    data = training_set(blank(20_000, 1)._replace(values=np.arange(20_000.0)[:, None] % 3000))
    with pytest.raises(CareGaugeError, match=r"`street` gives 3,000.*`exclude`"):
        train(replace(data, predictors=[streets]), Settings())
