from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import UNADJUSTED, Adjustment, logit
from caregauge.kinds.contract import TrainingSet
from caregauge.kinds.naive_bayes import scorer as module
from caregauge.kinds.naive_bayes.estimator import CalibratedNaiveBayes
from tests.kinds.naive_bayes.cohorts import CLASSES, LEVELS, hide, survey, trained_with_scorer

DATA = survey(3000, correlation=0.2)


@pytest.fixture(scope="module")
def scorer():
    return trained_with_scorer(DATA)[1]


def case(**answers):
    return np.array([[answers.get(feature.name, np.nan) for feature in DATA.predictors]])


def explain(scorer, values, adjustment=UNADJUSTED):
    return scorer.explain(values, adjustment, [1])[0]


def test_no_answers_give_exactly_the_base_rate(scorer):
    assert scorer.score(case()).probabilities[0] == DATA.outcomes.mean()
    explanation = explain(scorer, case())
    assert explanation["contributions"] == []
    assert explanation["unanswered"] == [DATA.predictors[column].name for column in scorer.used]


def test_one_answer_gives_bayes_rule(scorer):
    [contribution] = explain(scorer, case(q0=2))["contributions"]
    answers = DATA.values[:, 0]
    for name, side in (("likelihood_non_cases", 0), ("likelihood_cases", 1)):
        share = np.mean(answers[(DATA.outcomes == side) & ~np.isnan(answers)] == 2)
        assert contribution[name] == pytest.approx(share, abs=0.003)
    ratio, prior = contribution["likelihood_cases"] / contribution["likelihood_non_cases"], DATA.outcomes.mean()
    assert contribution["answer"] == "often"
    assert contribution["contribution"] == pytest.approx(np.log(ratio))
    assert scorer.score(case(q0=2)).probabilities[0] == pytest.approx(prior * ratio / (prior * ratio + 1 - prior))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([0, 1, 2, np.nan]), min_size=15, max_size=15), st.floats(-3, 3), st.floats(0.3, 1.5))
def test_explanations_add_up_and_the_interval_holds_the_score(scorer, answers, intercept, slope):
    values, adjustment = np.array([answers], dtype=float), Adjustment(intercept, slope)
    served, explanation = (
        adjustment.probabilities(scorer.score(values).probabilities[0]),
        explain(scorer, values, adjustment),
    )
    parts = explanation["contributions"]
    assert explanation["baseline"] + sum(part["contribution"] for part in parts) == pytest.approx(
        logit(served), abs=1e-9
    )
    for part in parts:
        assert part["contribution"] == pytest.approx(part["weight"] * part["log_likelihood_ratio"] + part["offset"])
    assert explanation["interval"]["low"] < served < explanation["interval"]["high"]


def test_a_suggested_question_states_the_scores_that_it_would_give(scorer):
    adjustment = Adjustment(1.0, 0.9)
    explanation = explain(scorer, case(q1=2, q2=0), adjustment)
    bits = [question["information_bits"] for question in explanation["ask_next"]]
    assert len(bits) == 5
    assert bits == sorted(bits, reverse=True)
    for question in explanation["ask_next"]:
        assert question["feature"] in explanation["unanswered"]
        values = np.vstack([case(q1=2, q2=0, **{question["feature"]: level}) for level in range(3)])
        scores = adjustment.probabilities(scorer.score(values).probabilities)
        assert [question["lowest_probability"], question["highest_probability"]] == pytest.approx(
            [min(scores), max(scores)]
        )


def test_the_first_question_has_the_most_mutual_information(scorer):
    prior, information = np.array(scorer.base_rates)[:, None], {}
    for item in scorer.describe(UNADJUSTED)["items"]:
        joint = prior * [
            [level[side] for level in item["levels"]] for side in ("likelihood_non_cases", "likelihood_cases")
        ]
        information[item["feature"]] = (joint * np.log2(joint / (prior * joint.sum(axis=0)))).sum()
    first = explain(scorer, case())["ask_next"][0]
    assert first["feature"] == max(information, key=information.get)
    assert first["information_bits"] == pytest.approx(max(information.values()))


def test_intervals_mostly_hold_the_score_that_far_more_data_gives():
    many, random = survey(30_000, seed=99, related=4, unrelated=0), np.random.default_rng(0)
    values = hide(many.values[:100], 0.3, random)
    truths = CalibratedNaiveBayes([3] * 4).fit(many.values, many.outcomes).predict_proba(values)[:, 1]
    bounds = np.array(
        [
            [list(explanation["interval"].values()) for explanation in scorer.explain(values, UNADJUSTED, [1] * 100)]
            for _, scorer in (trained_with_scorer(survey(1500, seed, related=4, unrelated=0)) for seed in range(6))
        ]
    )
    assert np.mean((bounds[..., 0] < truths) & (truths < bounds[..., 1])) > 0.85
    assert np.mean(bounds[..., 1] - bounds[..., 0]) < 0.1


def test_a_declared_level_that_training_never_saw_is_neutral_and_uncertain():
    data = survey(1000, related=1, unrelated=0)
    _, scorer = trained_with_scorer(replace(data, values=np.minimum(data.values, 1)))
    seen, unseen, omitted = scorer.explain(np.array([[0], [2], [np.nan]]), UNADJUSTED, [1] * 3)
    [contribution] = unseen["contributions"]
    assert contribution["answer"] == LEVELS[2]
    assert 0 < contribution["likelihood_cases"] < 0.02
    assert contribution["contribution"] == pytest.approx(0, abs=0.01)
    assert unseen["interval"]["high"] - unseen["interval"]["low"] > 5 * (
        seen["interval"]["high"] - seen["interval"]["low"]
    )
    assert omitted["contributions"] == []


def test_smoothing_for_a_rare_outcome_does_not_make_a_rare_answer_look_common():
    outcomes = (np.arange(5030) < 30).astype(int)
    values = ((np.arange(5030) < 10) | (np.arange(5030) >= 4980)).astype(float)[:, None]
    _, scorer = trained_with_scorer(TrainingSet([Feature("rare", "category", CLASSES)], values, CLASSES, outcomes))
    [contribution] = explain(scorer, values[:1])["contributions"]
    assert contribution["likelihood_non_cases"] == pytest.approx(50 / 5000, rel=0.15)


def test_a_quantity_is_explained_with_its_value_and_bin():
    random = np.random.default_rng(0)
    outcomes = random.integers(2, size=2000)
    values = np.column_stack([random.poisson(1 + outcomes), random.integers(8, size=2000) / 2 + outcomes])
    data = TrainingSet([Feature("calls", "count"), Feature("age", "number")], values, CLASSES, outcomes)
    _, scorer = trained_with_scorer(data, bins=3)
    parts = explain(scorer, np.array([[1, 99.5]]))["contributions"]
    assert {part["feature"]: (part["answer"], part["bin"]) for part in parts} == {
        "calls": (1, "1"),
        "age": (99.5, "3.5 or more"),
    }


def test_the_schemas_describe_every_field(scorer):
    explanation = explain(scorer, case(q0=1, q1=2))
    del explanation["baseline"]
    for part in explanation.pop("contributions"):
        del part["feature"], part["answer"], part["contribution"]
        assert module.ContributionFields().validate(part) == {}
    assert module.ExplanationFields().validate(explanation) == {}
    assert module.DescriptionFields().validate(scorer.describe(UNADJUSTED)) == {}
