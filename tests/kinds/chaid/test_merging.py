from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.kinds.chaid.merging import Merger
from caregauge.kinds.chaid.significance import chi_square

NOBODY = (0, 0)


def merged(table, ordered=True, **options):
    grouping = Merger(**{"min_child": 1} | options).merge(table, ordered=ordered)
    return grouping and [group.categories for group in grouping.groups]


def by_the_book(table, ordered, method):
    """Merging with every pair tested afresh at every stage."""

    def log_p(groups):
        return chi_square([np.sum([table[i] for i in group], axis=0).tolist() for group in groups]).log_p

    stages = [[(i,) for i, counts in enumerate(table) if any(counts)]]
    while len(groups := stages[-1]) > 2:
        pair = max(pairwise(groups) if ordered else combinations(groups, 2), key=log_p)
        if method == "chaid" and log_p(pair) <= np.log(0.05):
            break
        stages.append(sorted([tuple(sorted(pair[0] + pair[1])), *(group for group in groups if group not in pair)]))
    best = stages[-1] if method == "chaid" else min(stages, key=log_p)
    return best if len(best) > 1 else None


tables = st.integers(2, 3).flatmap(lambda k: st.lists(st.tuples(*[st.integers(0, 60)] * k), min_size=2, max_size=8))
methods = st.sampled_from(["exhaustive", "chaid"])


@settings(derandomize=True, deadline=None, max_examples=120)
@given(tables, st.booleans(), methods)
def test_merging_follows_the_plain_algorithm(table, ordered, method):
    table = [*table, (0,) * len(table[0])] if ordered else table
    assert merged(table, ordered, method=method) == by_the_book(table, ordered, method)


@settings(derandomize=True, deadline=None, max_examples=120)
@given(tables, st.booleans(), methods, st.integers(1, 120))
def test_groups_share_out_the_categories_and_none_is_small(table, ordered, method, min_child):
    groups = merged(table, ordered, method=method, min_child=min_child)
    if groups:
        in_order = [category for group in groups for category in group]
        assert sorted(in_order) == [i for i, counts in enumerate(table) if any(counts)]
        assert min(sum(sum(table[i]) for i in group) for group in groups) >= min_child
        known = [category for category in in_order if category != len(table) - 1]
        assert not ordered or known == sorted(known)


def test_only_nominal_categories_merge_across_a_gap():
    table = [(90, 10), (10, 90), (90, 10), NOBODY]
    assert merged(table, ordered=False) == [(0, 2), (1,)]
    assert merged(table) == [(0,), (1,), (2,)]


@pytest.mark.parametrize(
    ("missing", "groups"),
    [((90, 10), [(0, 3), (1,), (2,)]), ((50, 50), [(0,), (1, 3), (2,)]), ((0, 100), [(0,), (1,), (2,), (3,)])],
)
def test_missing_floats_to_the_group_it_resembles_or_stands_alone(missing, groups):
    table = [(90, 10), (50, 50), (25, 75), missing]
    assert merged(table) == groups
    assert Merger().merge(table, ordered=True).multiplier == 6


def test_a_small_missing_group_may_join_any_group_and_any_small_group_may_join_it():
    assert merged([(20, 80), (90, 10), (60, 40), (0, 30)], min_child=50) == [(0, 3), (1,), (2,)]
    assert merged([(0, 30), (90, 10), (60, 40), (30, 70)], min_child=50) == [(0, 3), (1,), (2,)]


def test_an_alpha_of_one_turns_merging_off():
    assert merged([(50, 50)] * 3 + [NOBODY], method="chaid", alpha_merge=1) == [(0,), (1,), (2,)]
