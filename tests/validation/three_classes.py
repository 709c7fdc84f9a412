"""The synthetic cohort with an outcome of three classes."""

import polars as pl

from tests.cohort import cohort, recipe


def three_class_cohort(rows=900, seed=0):
    need = pl.when(needs_care=0).then(pl.lit("none")).when(pl.col("incidents") > 2).then(pl.lit("urgent"))
    return cohort(rows, seed).with_columns(need=need.otherwise(pl.lit("some"))).drop("needs_care")


def three_class_recipe(**changes):
    return recipe("stacking", outcome={"column": "need"}, profile=[], **changes)
