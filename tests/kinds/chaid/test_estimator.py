import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

from caregauge.kinds.chaid.binning import make_bins, shortest_cut
from caregauge.kinds.chaid.estimator import ChaidClassifier
from tests.kinds.chaid.tables import PREDICTORS, mixed, rows_from


def splits_root(values, outcomes, types, **options):
    return len(ChaidClassifier(types, max_depth=1, **options).fit(values, outcomes).tree_.nodes) > 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("options", [{}, {"method": "chaid", "min_parent": 4, "min_child": 2}])
def test_scikit_learns_checks_pass(options):
    results = check_estimator(ChaidClassifier(**options))
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("method", ["exhaustive", "chaid"])
def test_the_bonferroni_correction_keeps_noise_from_splitting(method):
    corrected = uncorrected = 0
    for seed in range(40):
        random = np.random.default_rng(seed)
        noise = random.poisson(3, (1500, 22)), random.random(1500) < 0.14
        corrected += splits_root(*noise, "count", method=method)
        uncorrected += splits_root(*noise, "count", method=method, bonferroni=False)
    assert uncorrected >= 35
    # Nothing corrects for trying 22 predictors, so a test of exactly 5% on each would split 27 roots.
    assert corrected <= (uncorrected / 3 if method == "exhaustive" else 40 * (1 - 0.95**22))


@pytest.mark.parametrize(("kind", "levels"), [("category", 20), ("category", 60), ("category", 900), ("count", 900)])
def test_noise_with_many_values_seldom_splits(kind, levels):
    random = np.random.default_rng(levels)
    runs = [splits_root(random.integers(levels, size=(4000, 1)), random.random(4000) < 0.3, kind) for _ in range(10)]
    assert sum(runs) <= 2


def test_a_weaker_split_is_found_when_the_strongest_isolates_five_cases():
    even, outcomes = rows_from({0: (295, 5), 1: (280, 20)})
    isolating = np.zeros_like(even)
    isolating[np.flatnonzero(outcomes)[:5]] = 1
    values = np.hstack([isolating, even])
    assert ChaidClassifier(min_child=1).fit(values, outcomes).tree_.nodes[0].split.predictor == 0
    nodes = ChaidClassifier().fit(values, outcomes).tree_.nodes
    assert nodes[0].split.predictor == 1
    assert [sum(node.counts) for node in nodes] == [600, 300, 300]


@pytest.mark.parametrize("kind", ["ordinal", "count", "number"])
@pytest.mark.parametrize("codes", [(1, 2, 3), (1, 5, 9), (0.1, 0.5, 0.9)])
def test_only_the_order_of_values_matters(kind, codes):
    values, outcomes = rows_from(dict(zip(codes, [(1800, 200), (54, 6), (20, 40)], strict=True)))
    nodes = ChaidClassifier(kind).fit(values, outcomes).tree_.nodes
    assert nodes[0].split.cuts == (codes[1],)
    assert [node.counts for node in nodes[1:]] == [(1854, 206), (20, 40)]


def test_a_continuous_predictor_is_binned_by_rank():
    random = np.random.default_rng(1)
    values = random.normal(size=(2000, 1))
    outcomes = random.random(2000) < np.where(values[:, 0] > 0, 0.6, 0.2)
    plain, stretched = (ChaidClassifier().fit(x, outcomes).apply(x) for x in (values, np.exp(3 * values)))
    assert np.array_equal(plain, stretched)
    assert set(np.unique(plain, return_counts=True)[1] % 200) == {0} and len(set(plain)) > 1


def test_ties_share_a_bin_and_a_rare_count_keeps_its_own():
    column = np.array([0.0] * 989 + list(range(1, 12)))
    assert make_bins(column, "number").values.tolist() == [0, 11]
    assert make_bins(column, "count").values.tolist() == list(range(12))


def test_the_stronger_of_two_overwhelming_predictors_wins():
    outcomes = np.arange(20_000) % 2
    values = np.column_stack([outcomes ^ (np.arange(20_000) < flipped) for flipped in (2000, 1000)])
    split = ChaidClassifier().fit(values, outcomes).tree_.nodes[0].split
    assert split.predictor == 1
    assert -10_000 < split.test.log_adjusted_p < -8_000


def test_answers_without_a_branch():
    values, outcomes = rows_from({0: (60, 0), 1: (100, 100), 2: (0, 60)})
    counts, levels = (ChaidClassifier(kind).fit(values, outcomes) for kind in ("count", "category"))
    assert counts.predict_proba([[0], [np.nan], [1e12]])[:, 1] == pytest.approx([0.5 / 61, 0.5, 60.5 / 61])
    assert levels.predict_proba([[-1], [0.5], [np.nan], [3]])[:, 1] == pytest.approx([0.5] * 4)


def test_each_case_reaches_the_leaf_it_was_grown_in_alone_or_in_a_batch():
    data = mixed(classes=3)
    model = ChaidClassifier([feature.type for feature in PREDICTORS], max_depth=5, min_parent=60, min_child=20)
    tree = model.fit(data.values, data.outcomes).tree_
    leaves = tree.apply(data.values)
    for leaf in tree.leaves:
        assert tuple(np.bincount(data.outcomes[leaves == leaf], minlength=3)) == tree.nodes[leaf].counts
    odd = np.random.default_rng(0).choice([np.nan, -1e300, -1, 0, 0.5, 1, 2, 3, 4, 1e300], (1000, 5))
    assert tree.apply(odd).tolist() == [tree.apply(case[None])[0] for case in odd]


def test_depth_and_parent_size_are_limited():
    data = mixed()
    tree = ChaidClassifier(max_depth=2, min_parent=700).fit(data.values, data.outcomes).tree_
    assert tree.depth == 2
    assert min(sum(node.counts) for node in tree.nodes if node.split) >= 700


def test_the_first_split_is_forced_by_name_even_if_not_significant():
    frame = pl.DataFrame({"strong": np.arange(400) % 2, "idle": np.arange(400) // 200})
    nodes = ChaidClassifier(force_first="idle").fit(frame, frame["strong"]).tree_.nodes
    assert [node.split.predictor for node in nodes if node.split] == [1, 0, 0]


@pytest.mark.parametrize("options", [{"force_first": 1}, {"force_first": "age"}, {"predictor_types": ["count"] * 2}])
def test_a_parameter_that_does_not_fit_the_columns_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ChaidClassifier(**options).fit(*rows_from({0: (9, 9)}))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e300, 1e300), min_size=2, max_size=2, unique=True))
def test_a_shortened_cut_divides_the_same_values(pair):
    low, high = sorted(pair)
    assert low <= shortest_cut(low, np.array(pair)) < high


def test_a_cut_is_shortened():
    assert shortest_cut(25.736815, np.array([25.736815, 25.7419])) == 25.74
    assert shortest_cut(-0.31, np.array([-0.31, 0.2])) == 0
