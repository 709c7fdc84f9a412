import math
from itertools import product

import pytest
from scipy.special import log_ndtr
from scipy.stats import chi2_contingency

from caregauge.kinds.chaid.significance import chi_square, log_p, pairs_tested, partitions


@pytest.mark.parametrize(("statistic", "power"), [("pearson", 1), ("likelihood_ratio", 0)])
def test_empty_rows_and_columns_are_dropped(statistic, power):
    expected = chi2_contingency([[12, 5, 0], [3, 9, 4], [7, 7, 1]], correction=False, lambda_=power)
    test = chi_square([[12, 0, 5, 0], [0, 0, 0, 0], [3, 0, 9, 4], [7, 0, 7, 1]], statistic)
    assert test == pytest.approx((expected.statistic, expected.dof, math.log(expected.pvalue)))


def test_one_class_is_no_evidence():
    assert chi_square([[5, 0], [9, 0]]) == (0, 0, 0)


@pytest.mark.parametrize("value", [3, 1300, 1340, 1450, 2000, 1e7])
def test_log_p_never_underflows(value):
    half = value / 2
    assert log_p(value, 1) == pytest.approx(math.log(2) + log_ndtr(-math.sqrt(value)), rel=1e-12)
    for df in (2, 6, 60):
        poisson_sum = sum(half**k / math.factorial(k) for k in range(df // 2))
        assert log_p(value, df) == pytest.approx(math.log(poisson_sum) - half, rel=1e-12, abs=1e-12)


@pytest.mark.parametrize(("categories", "groups"), [(2, 2), (5, 2), (5, 3), (6, 4), (5, 5)])
def test_chaids_multiplier_counts_the_possible_groupings(categories, groups):
    labellings = [labels for labels in product(range(groups), repeat=categories) if len(set(labels)) == groups]
    distinct = [labels for labels in labellings if list(dict.fromkeys(labels)) == list(range(groups))]
    runs = [labels for labels in distinct if list(labels) == sorted(labels)]
    runs_but_last = [labels for labels in distinct if list(labels[:-1]) == sorted(labels[:-1])]
    assert partitions(categories, groups, ordered=False, floating=False) == len(distinct)
    assert partitions(categories, groups, ordered=True, floating=False) == len(runs)
    assert partitions(categories, groups, ordered=True, floating=True) == len(runs_but_last)


def test_exhaustive_multiplier_counts_the_pairs_tested():
    assert pairs_tested(7, ordered=True) == sum(range(1, 7))
    assert pairs_tested(7, ordered=False) == sum(math.comb(groups, 2) for groups in range(2, 8))
    assert pairs_tested(7, ordered=False, nominal_divisor=2) == 168
