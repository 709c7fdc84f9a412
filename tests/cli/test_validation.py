import json

import numpy as np
import polars as pl
import pytest

from caregauge.cases.batch import Cases
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import Adjustment
from caregauge.store.rotation import rotate
from caregauge.training.dataset import load_labelled
from caregauge.training.publish import publish
from caregauge.training.recalibration import fit_adjustment, recalibrate
from caregauge.training.revalidation import validate
from tests.cohort import cohort, recipe
from tests.validation.references import simulated, simulated_classes
from tests.validation.three_classes import three_class_cohort, three_class_recipe


def saved(installation, table, name="cases.csv", **options):
    table.write_csv(installation.folder / name, **options)
    return name


def safer_population(rows=4000, seed=7):
    """Half of those with the outcome are dropped, which halves everybody's odds."""
    table = cohort(rows, seed)
    return table.filter((table["needs_care"] == 0) | pl.Series(np.arange(rows) % 2 == 0))


def probabilities(version, table):
    model = version.load()
    values = load_labelled(model.recipe, model.features, model.classes, table).values
    return model.score(model.screen(Cases([None] * len(values), values))).probabilities


def test_new_data_becomes_evidence_and_the_training_data_does_not(installation):
    small = cohort(190)
    version = installation.train(recipe(profile=[]), small)
    with pytest.raises(CareGaugeError, match="needs 100"):
        installation.releases.approve("care", 1)

    resaved = saved(installation, pl.concat([small.reverse(), cohort(400, seed=3)]), separator=";")
    done = installation.run("validate", "care", 1, resaved)
    assert "cannot support approval: the version was fitted on some or all of these rows" in done.stdout
    with pytest.raises(CareGaugeError, match="needs 100"):
        installation.releases.approve("care", 1)

    result = json.loads(installation.run("validate", "care", 1, saved(installation, cohort(seed=1)), "--json").stdout)
    assert (result["validation"], result["evidence"], result["report"]["n"]) == (2, True, 900)
    assert result["report"]["smallest_group"] == 11
    installation.releases.approve("care", 1)
    assert installation.store.open("care", 1).digest == version.digest


def test_another_outcome_column_is_reported_but_is_no_evidence(installation):
    installation.train(recipe(), cohort())
    table = cohort(seed=1).with_columns(removed=pl.when(pl.col("strain") > 1).then(pl.lit("Y")).otherwise(pl.lit("N")))
    arguments = ["validate", "care", 1, saved(installation, table), "--outcome", "removed", "--positive", "y", "--json"]
    result = json.loads(installation.run(*arguments).stdout)
    assert result["report"]["events"] == (table["removed"] == "Y").sum()
    assert (result["report"]["data"]["outcome"], result["evidence"]) == ("removed", False)


def test_controls_alone_give_specificity_but_are_no_evidence(installation):
    version = installation.train(recipe(cutoff=0.5), cohort())
    controls = cohort(seed=1).filter(needs_care=0)
    report, shortcomings = validate(version, controls)
    row = next(row for row in report["cutoffs"] if row["cutoff"] == 0.5)
    assert row["specificity"]["value"] == (probabilities(version, controls) <= 0.5).mean()
    assert report["auc"]["value"] is None
    assert shortcomings == ["not every class of the outcome occurs"]


def test_rows_that_cannot_be_scored_are_counted_with_the_reason(installation):
    version = installation.train(recipe("linear_svm"), cohort(400))
    table = cohort(300, seed=1).with_columns(strain=pl.when(pl.int_range(300) >= 7).then("strain"))
    report = validate(version, table).report
    assert report["n"] == 293
    assert report["data"]["left_out"] == {"cannot be scored, for strain: This answer is required.": 7}


@pytest.mark.parametrize("columns", [["strain"], []], ids=["few distinct answers", "many"])
def test_training_rows_are_recognised_and_new_people_are_not(installation, columns):
    version = installation.train(recipe(), cohort().drop(columns))

    def seen(table):
        return validate(version, table.drop(columns)).report["data"]["seen_in_fitting"]

    assert seen(cohort().sample(fraction=1, shuffle=True, seed=0))
    assert seen(cohort().head(400))
    assert not any(seen(cohort(rows, seed)) for rows in (60, 900, 5000) for seed in (1, 2, 3))


def test_a_twentieth_of_training_rows_is_recognised_and_another_signer_is_told_what_it_can_miss(installation):
    version = installation.train(recipe(), cohort())
    partly_seen = pl.concat([cohort().head(20), cohort(380, seed=1)])
    assert "fitted on some or all" in validate(version, partly_seen).shortcomings[0]
    assert "Check that" not in " ".join(validate(version, cohort(380, seed=1)).report["findings"])

    rotate(installation.store, "a test", "")
    assert "under another signing key" in validate(version, partly_seen).report["findings"][-1]
    assert validate(version, cohort().head(400)).report["data"]["seen_in_fitting"]


@pytest.mark.parametrize("order", [[], ["incidents", "conflict", "absence"]], ids=["unsorted", "sorted"])
def test_ids_reveal_training_rows_whose_answers_are_common_unless_they_only_number_the_rows(installation, order):
    def numbered(seed, first):
        table = cohort(seed=seed).drop("strain", "sleep")
        return (table.sort(order) if order else table).with_row_index("row", first)

    version = installation.train(recipe(id="row", features={}), numbered(0, first=1))
    shared = numbered(0, first=1).sample(90, seed=0)
    partly_seen = pl.concat([shared, numbered(1, first=1000)]).sample(fraction=1, shuffle=True, seed=0)
    assert validate(version, partly_seen).report["data"]["seen_in_fitting"]
    assert not any(validate(version, numbered(seed, first=1)).shortcomings for seed in range(1, 6))
    assert "no `id` to compare" in validate(version, partly_seen.drop("row")).report["findings"][-1]


def test_the_report_names_a_profile_that_had_no_cases(installation):
    report = validate(installation.train(recipe(), cohort()), cohort(seed=1).filter(sex="girl")).report
    assert [finding[:4] for finding in report["findings"] if "there were no cases" in finding] == ["boy:"]


def test_naming_the_models_own_outcome_is_not_another_outcome(installation):
    def worded(seed):
        return cohort(seed=seed).with_columns(pl.col("needs_care").replace_strict({0: "No", 1: "Yes"}))

    version = installation.train(recipe(outcome={"column": "needs_care", "positive": "Yes"}), worded(0))
    assert validate(version, worded(1), "Needs_Care", "yes").shortcomings == []
    assert "another outcome" in validate(version, worded(1), positive="no").shortcomings[0]


def test_recalibrating_makes_a_version_that_fits_the_local_population(installation):
    parent = installation.train(recipe(research_only=True), cohort(3000))
    local = safer_population()
    arguments = ["recalibrate", "care", 1, saved(installation, local), "--population", "North", "--json"]
    result = json.loads(installation.run(*arguments).stdout)
    version = installation.store.open("care", result["version"])
    assert (version.number, version.recipe.research_only, version.recipe.population) == (2, True, "North")
    assert version.report() == result["report"] and result["report"]["n"] == len(local)
    assert result["report"]["recalibration"]["before"]["observed_expected"]["high"] < 0.8

    later = safer_population(20_000, seed=8)
    assert validate(version, later).report["observed_expected"]["value"] == pytest.approx(1, abs=0.05)
    girls = later.filter(sex="girl")
    order = np.argsort(probabilities(parent, girls))
    assert (np.diff(probabilities(version, girls)[order]) >= 0).all()
    for used in (local, cohort(3000)):
        assert validate(version, used).report["data"]["seen_in_fitting"]


def test_no_case_is_judged_by_a_line_that_saw_it(installation):
    """A line fitted to the very cases that judge it has a calibration slope of exactly 1, and the best log loss."""
    version = installation.train(recipe(profile=[]), cohort())
    local = cohort(150, seed=4)
    draft, dataset = recalibrate(version, local)
    in_sample = validate(publish(installation.store, draft, dataset), local).report
    assert in_sample["calibration_slope"]["value"] == pytest.approx(1)
    assert draft.report["log_loss"]["value"] > in_sample["log_loss"]["value"] + 0.002


def test_recalibrating_twice_replaces_the_line_and_keeps_an_absent_profiles(installation):
    first = installation.train(recipe(synthetic=True), cohort())
    second = publish(installation.store, *recalibrate(first, safer_population()))
    girls = cohort(seed=9).filter(sex="girl")
    third = publish(installation.store, *recalibrate(second, girls))
    direct = publish(installation.store, *recalibrate(first, girls))
    boys = cohort(50).filter(sex="boy")
    assert probabilities(third, girls).tolist() == probabilities(direct, girls).tolist()
    assert probabilities(third, boys).tolist() == probabilities(second, boys).tolist()
    assert "boy: there were no local cases" in third.report()["findings"][-1]
    assert installation.store.history("care").status(third) == "demonstration"


def test_several_classes_are_recalibrated_too(installation):
    version = installation.train(three_class_recipe(), three_class_cohort())
    table = three_class_cohort(3000, seed=1)
    local = table.filter((table["need"] != "urgent") | pl.Series(np.arange(3000) % 3 == 0))
    draft, dataset = recalibrate(version, local)
    served = probabilities(publish(installation.store, draft, dataset), local)
    assert served.mean(axis=0) == pytest.approx(np.bincount(dataset.outcomes) / len(local), abs=1e-4)
    assert draft.report["log_loss"]["value"] < draft.report["recalibration"]["before"]["log_loss"]["value"]


def test_a_known_distortion_is_undone():
    outcomes, risks = simulated(40_000)
    distorted = Adjustment(1, 2).probabilities(risks)
    assert fit_adjustment(outcomes, distorted)[:2] == pytest.approx((-0.5, 0.5), abs=0.03)
    assert fit_adjustment(outcomes, Adjustment(1).probabilities(risks), slope=1)[:2] == pytest.approx((-1, 1), abs=0.03)
    outcomes, shares = simulated_classes(20_000)
    distorted = Adjustment(0, 2, (1, 0, -1)).probabilities(shares)
    assert np.abs(fit_adjustment(outcomes, distorted).probabilities(distorted) - shares).max() < 0.03


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (cohort().reverse(), "fitted on some or all of these rows"),
        (cohort(seed=1).filter(needs_care=0), "at least 10 cases of each outcome"),
        (cohort(seed=1).with_columns(needs_care=1 - pl.col("needs_care")), "reverse the model's ranking"),
    ],
    ids=["training data", "controls", "reversed"],
)
def test_recalibration_that_would_mislead_is_refused(installation, table, message):
    with pytest.raises(CareGaugeError, match=message):
        recalibrate(installation.train(recipe(), cohort()), table)
