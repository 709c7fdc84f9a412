import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caregauge.scoring.census import FILE, Reference
from caregauge.training.drift_reference import bins_of
from caregauge.training.publish import publish
from caregauge.training.recalibration import recalibrate
from caregauge.validation.people import FEWEST_PEOPLE
from tests.cohort import cohort, recipe


def reference_of(version):
    return msgspec.json.decode(version.read(FILE), type=Reference)


@given(st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0.0, 1.0]), max_size=40), st.integers(1, 9))
def test_every_bin_of_a_quantity_holds_enough_people(distinct, repeats):
    answers = np.repeat(distinct, repeats)
    bins = bins_of(answers, has_levels=False)
    if bins.edges:
        counts = np.histogram(-answers, [-np.inf, *(-np.array(bins.edges[::-1])), np.inf])[0][::-1]
        assert counts.min() >= FEWEST_PEOPLE
        assert np.abs(counts - bins.counts).max() <= 2


def test_no_edge_is_a_persons_own_measurement():
    answers = np.random.default_rng(0).normal(0.45, 0.03, 200)
    edges = bins_of(answers, has_levels=False).edges
    assert len(edges) >= 7
    assert all(edge == round(edge, 3) and edge not in answers for edge in edges)


@pytest.mark.parametrize("usual", [0, 5])
def test_a_count_that_nearly_everybody_shares_is_told_from_the_rest(usual):
    answers = np.array([usual] * 950 + [3] * 50, dtype=float)
    assert sorted(bins_of(answers, has_levels=False).counts) == [50, 950]


def test_a_rare_level_is_neither_named_nor_counted_nor_left_to_subtraction():
    def with_rare(people):
        return bins_of(np.repeat([0.0, 1.0, 2.0], [600 - people, people, 400]), has_levels=True)

    assert with_rare(1) == with_rare(0)
    assert (with_rare(10).levels, with_rare(10).counts) == ((0, 2), (590, 400, 0))


def test_a_person_with_many_rows_counts_once(installation):
    rows = cohort().with_row_index("person").with_columns(pl.col("person") // 3)
    assert sum(reference_of(installation.train(recipe(id="person"), rows)).features["sex"].counts) == 300


def test_a_recalibrated_version_describes_its_local_cases(installation):
    trained = installation.train(recipe(), cohort())
    local = cohort(1_200, seed=1).filter((pl.col("conflict") == "yes") | (pl.col("region") == "north"))
    reference = reference_of(publish(installation.store, *recalibrate(trained, local)))
    expected = [(local["conflict"] == level).sum() for level in ("no", "yes")]
    assert reference.features["conflict"].counts[:2] == pytest.approx(expected, abs=2)
    assert reference.score.edges != reference_of(trained).score.edges
