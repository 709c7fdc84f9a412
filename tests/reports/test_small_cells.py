"""No count of 1 to 10 people is shown, or is the difference of counts that are."""

from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from caregauge.cases.features import Feature
from caregauge.reports.small_cells import Shown
from caregauge.reports.subtraction import set_apart
from caregauge.reports.tabulation import Column, by_class, by_level, by_step

SIZES = st.one_of(st.just(0), st.integers(1, 10), st.integers(11, 40), st.integers(11, 40))
TABLES = st.lists(st.tuples(SIZES, SIZES), min_size=2, max_size=6).filter(lambda rows: np.sum(rows, axis=0).min() > 10)


def people(table):
    """Each person's level and class."""
    return np.divmod(np.repeat(np.arange(np.size(table)), np.ravel(table)), 2)


def unions(cells):
    return np.array([np.isin(cells, np.flatnonzero(taken)) for taken in product((0, 1), repeat=cells.max() + 1)])


def smallest_difference(first, second):
    """By brute force: the fewest people left when any cells of one table are taken from cells that hold them."""
    larger = np.vstack([unions(first), unions(second)]).astype(float)
    sizes = larger.sum(axis=1)
    differences = (sizes[:, None] - sizes)[larger @ larger.T == sizes]
    return differences[differences > 0].min()


def row_of_each(runs, codes):
    return np.searchsorted([run.steps.stop for run in runs], codes, side="right")


@given(TABLES, st.sampled_from(["category", "ordinal", "count"]))
def test_a_table_counts_everybody_and_has_no_small_cell(table, kind):
    codes, outcomes = people(table)
    levels = () if kind == "count" else tuple("abcde")
    rows = by_class(Shown(), Column(Feature("x", kind, levels), np.where(codes == 5, np.nan, codes)), outcomes)
    counts = np.array([row.counts for row in rows])
    assert not ((counts > 0) & (counts < 11)).any()
    assert not rows or counts.sum(axis=0).tolist() == np.sum(table, axis=0).tolist()


@given(TABLES)
def test_one_column_by_class_and_in_total_differs_by_no_few(table):
    (codes, outcomes), shown = people(table), Shown()
    totals = by_step(shown, codes, np.zeros_like(codes), len(table), "{} {}".format)
    classes = by_step(shown, codes, outcomes, len(table), "{} {}".format)
    assert smallest_difference(row_of_each(totals, codes), row_of_each(classes, codes)) >= 11


@given(TABLES)
def test_one_column_pooled_by_size_and_by_order_differs_by_no_few(table):
    (codes, outcomes), shown = people(table), Shown()
    totals = by_step(shown, codes, np.zeros_like(codes), len(table), "{} {}".format)
    kept = shown.largest(codes, outcomes, len(table), most=3)
    rows = np.array([kept.index(code) if code in kept else len(kept) for code in codes])
    assert smallest_difference(row_of_each(totals, codes), rows) >= 11


def test_a_district_less_its_beats_leaves_no_few():
    beats = np.repeat([0, 1, 2, 3, 4, 5], [30, 20, 4, 40, 25, 9])
    districts, nobody, shown = beats // 3, np.zeros_like(beats), Shown()
    assert len(set_apart(districts, np.where(beats % 3 == 2, 2, beats))) in (4, 9)
    assert len(by_level(shown, Column(Feature("district", "category", ("n", "s")), districts), nobody, 9)) == 2
    rows = by_level(shown, Column(Feature("beat", "category", tuple("abcdef")), beats), nobody, 9)
    named = np.array([{row.name: place for place, row in enumerate(rows)}.get(one, len(rows) - 1) for one in "abcdef"])
    assert len(rows) == 3
    assert smallest_difference(districts, named[beats]) >= 11


def test_unrelated_tables_are_left_whole():
    random, shown = np.random.default_rng(0), Shown()
    for levels in (12, 31, 24, 7):
        codes = random.integers(levels, size=900)
        assert len(shown.runs(codes, np.zeros_like(codes), levels)) == levels
