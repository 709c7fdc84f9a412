import multiprocessing
import os
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
from sklearn.datasets import load_iris

from caregauge.kinds import shapley as shapley_module
from caregauge.kinds.adjustment import UNADJUSTED, Adjustment
from caregauge.kinds.shapley import reference_cases, shapley
from caregauge.kinds.stacking.scorer import ContributionFields, DescriptionFields, ExplanationFields
from tests.kinds.stacking.tables import fitted, mixed, numbers


@pytest.fixture(scope="module")
def three_classes():
    data = mixed()
    return data, fitted(data)[1]


def total(explanation):
    return explanation["baseline"] + sum(entry["contribution"] for entry in explanation["contributions"])


@pytest.mark.parametrize(
    ("data", "adjustment"),
    [
        (numbers(*load_iris(return_X_y=True)), Adjustment(0, 0.8, (0.0, 0.4, -0.2))),
        (mixed(150, classes=2), Adjustment(-1.5, 1.2)),
    ],
)
def test_every_explanation_adds_up_to_the_served_probability(data, adjustment):
    _, scorer = fitted(data)
    served = adjustment.probabilities(scorer.score(data.values).probabilities)
    targets = np.arange(150) % 3 if served.ndim == 2 else np.ones(150, dtype=int)
    expected = served[np.arange(150), targets] if served.ndim == 2 else served
    totals = [total(explanation) for explanation in scorer.explain(data.values, adjustment, targets)]
    np.testing.assert_allclose(totals, expected, rtol=0, atol=1e-12)


def test_contributions_are_the_mean_gain_over_every_order(three_classes):
    data, scorer = three_classes
    case, references = data.values[np.isnan(data.values[:, 2])][0], scorer.parameters.arrays["reference_cases"]
    gains = np.zeros(4)
    for order in permutations(range(4)):
        mixtures = references.copy()
        for column in order:
            before = scorer.score(mixtures).probabilities[:, 2].mean()
            mixtures[:, column] = case[column]
            gains[column] += (scorer.score(mixtures).probabilities[:, 2].mean() - before) / 24
    (explanation,) = scorer.explain(case[None], UNADJUSTED, [2])
    assert [entry["contribution"] for entry in explanation["contributions"]] == pytest.approx(gains, abs=1e-12)
    assert explanation["exact"]
    assert explanation["unanswered"] == ["latitude"]
    assert explanation["contributions"][2]["answer"] is None


def test_replies_match_their_schemas_and_give_each_members_vote(three_classes):
    data, scorer = three_classes
    (explanation,) = scorer.explain(np.array([[3, 0, 3.5, 0, 0.1]]), UNADJUSTED, [0])
    assert ContributionFields().validate(explanation["contributions"][1]).keys() == {
        "feature",
        "answer",
        "contribution",
    }
    assert ExplanationFields().validate(explanation).keys() == {"baseline", "contributions"}
    assert DescriptionFields().validate(scorer.describe(UNADJUSTED)) == {}
    assert [vote["likeliest"] for vote in explanation["votes"]] == [data.classes[0]] * 5


def test_sampled_values_add_up_and_lie_within_their_stated_error(monkeypatch):
    random = np.random.default_rng(0)
    weights, case, references = random.normal(size=14), random.normal(size=14), random.normal(size=(4, 14))

    def function(rows):
        return np.tanh(rows @ weights / 2) + (rows[:, :3] > 0).all(axis=1)

    sampled = shapley(function, case, references, range(14))
    monkeypatch.setattr(shapley_module, "MOST_EXACT", 14)
    exact = shapley(function, case, references, range(14))
    assert (sampled.exact, exact.exact) == (False, True)
    assert sampled.baseline + sampled.values.sum() == pytest.approx(function(case[None])[0])
    assert 0.5 < np.std((sampled.values - exact.values) / sampled.standard_errors) < 1.6


def test_no_reference_case_holds_a_training_rows_measurement():
    values = np.random.default_rng(0).normal(size=(20, 4))
    references = reference_cases(values, [], 16, seed=0)
    assert not np.isin(references, values).any()


def test_a_case_scores_the_same_alone_and_in_any_batch(three_classes):
    data, scorer = three_classes
    alone = np.vstack([scorer.score(case[None]).probabilities for case in data.values])
    np.testing.assert_array_equal(scorer.score(np.asfortranarray(data.values[::-1])).probabilities[::-1], alone)
    assert scorer.score(data.values[:0]).probabilities.shape == (0, 3)


def test_a_level_that_training_never_saw_scores_as_unknown(three_classes):
    _, scorer = three_classes
    cases = np.array([[beat, 1, np.nan, 2, 0.1] for beat in (30, np.nan, 0)])
    declared, unknown, seen = scorer.score(cases).probabilities.tolist()
    assert declared == unknown != seen
    assert scorer.used == [0, 1, 2, 3]


def test_extreme_and_wholly_unknown_cases_get_probabilities(three_classes):
    probabilities = three_classes[1].score(np.array([[0, 0, -1e308, 1e308, 1e308], [np.nan] * 5])).probabilities
    assert ((probabilities > 0) & (probabilities < 1)).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_serving_loads_no_training_library_and_needs_no_writable_cache():
    script = """
import sys, numpy as np
import caregauge.kinds.stacking.scorer
assert "numba" not in sys.modules
from caregauge.kinds.stacking import kernels, stack
margins = np.zeros((1, 4))
kernels.softmax(margins)
print(margins[0, 0], kernels.softmax.stats.cache_path, {"sklearn", "xgboost", "imblearn", "polars"} & set(sys.modules))
"""
    # This locator serves only zipped packages, so numba finds nowhere to write, as on a read-only file system.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "ZipCacheLocator"}
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True)
    assert result.stdout == "0.25 None set()\n"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_forked_after_scoring_scores_the_same(three_classes):
    data, scorer = three_classes
    expected = scorer.score(data.values).probabilities
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(scorer.score(data.values).probabilities, expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
