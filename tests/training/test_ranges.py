import polars as pl
import pytest

from tests.cohort import cohort, recipe


def limits(version):
    return next((one.min, one.max) for one in version.manifest.definition.features if one.name == "strain")


@pytest.mark.parametrize("declared_as", ["strain", "str*"])
def test_retraining_keeps_an_inferred_limit_wide_but_obeys_a_declared_one(installation, declared_as):
    first = installation.train(recipe(), cohort(300))
    narrower = cohort(300).with_columns(pl.col("strain") * 0.9)
    second = installation.train(recipe(features={declared_as: {"max": 10}}), narrower)
    assert limits(first)[1] > 10
    assert limits(second) == (limits(first)[0], 10)
