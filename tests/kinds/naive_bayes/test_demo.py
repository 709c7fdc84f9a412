import polars as pl
import pytest

from caregauge.kinds.naive_bayes.demo import DEMOS
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.yaml_documents import convert
from caregauge.training.dataset import load_dataset
from caregauge.training.train import train

[DEMO] = DEMOS


def test_the_cohort_is_seeded_and_has_the_published_sizes_and_rates():
    cohort = DEMO.cohort()
    assert cohort.equals(DEMO.cohort())
    rates = cohort.group_by("gender").agg(pl.len(), (pl.col("abuse") == "yes").mean().round(3))
    assert sorted(rates.rows()) == [("boy", 5184, 0.007), ("girl", 5451, 0.03)]
    drugs = cohort.filter(gender="girl").group_by("abuse").agg((pl.col("drugs_ever") == "yes").mean())
    assert dict(drugs.rows()) == pytest.approx({"yes": 0.194, "no": 0.019}, rel=0.25)


def test_each_gender_gets_its_own_items_by_bayes_factor():
    recipe = convert(DEMO.recipe, Recipe, "the demonstration")
    report = train(recipe, load_dataset(recipe, DEMO.cohort())).report
    details = {profile["profile"]["gender"]: profile["details"] for profile in report["profiles"]}
    assert recipe.synthetic
    assert {one["selection"] for one in details.values()} == {"bayes_factor"}
    first = {gender: one["items"][0]["feature"] for gender, one in details.items()}
    assert first == {"girl": "alcohol_ever", "boy": "out_after_midnight"}
    assert all(profile["auc"]["value"] > 0.8 for profile in report["profiles"])
