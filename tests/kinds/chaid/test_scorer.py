import dataclasses
import math

import msgspec
import numpy as np
import pytest
from scipy.stats import binomtest

from caregauge.cases.features import Feature
from caregauge.kinds.adjustment import UNADJUSTED, Adjustment
from caregauge.kinds.chaid.rules import Condition
from caregauge.kinds.chaid.schemas import DescriptionFields, ExplanationFields
from tests.kinds.chaid.tables import PREDICTORS, mixed, trained

NAMES = [feature.name for feature in PREDICTORS]


@pytest.fixture(scope="module")
def fitted():
    data = mixed(8000)
    return data, *trained(data, max_depth=5)


def meets(rule, case):
    column = NAMES.index(rule["feature"])
    value = case[column]
    if math.isnan(value):
        return rule["takes_unknown"]
    if "levels" in rule:
        return PREDICTORS[column].levels[int(value)] in rule["levels"]
    return rule["takes_known"] and rule.get("above", -math.inf) < value <= rule.get("at_most", math.inf)


def test_every_valid_case_meets_the_listed_rules_of_its_own_group_only(fitted):
    scorer = fitted[2]
    description = scorer.describe(UNADJUSTED)
    assert DescriptionFields().validate(description) == {}
    groups = description["risk_groups"]
    assert [group["probability"] for group in groups] == sorted(group["probability"] for group in groups)
    cuts = [cut for node in scorer.tree.nodes if node.split for cut in node.split.cuts]
    random = np.random.default_rng(0)
    choices = ([np.nan, 0, 1, 2, 3, 99], range(5), range(4), [np.nan, -9, 9, *cuts], [1])
    cases = np.column_stack([random.choice(values, 600) for values in choices])
    scores = scorer.score(cases)
    for case, number, probability in zip(cases, scores.fields["risk_group"], scores.probabilities, strict=True):
        (group,) = [group for group in groups if all(meets(rule, case) for rule in group["rules"])]
        assert (group["risk_group"], group["probability"]) == (number, probability)


def test_the_groups_figures_are_those_of_the_two_samples(fitted):
    data, result, scorer = fitted
    groups = np.array(scorer.score(data.values).fields["risk_group"])
    held_out = ~np.isnan(result.held_out)
    (explanation,) = scorer.explain(data.values[:1], UNADJUSTED, [1])
    assert ExplanationFields().validate({k: v for k, v in explanation.items() if k in ExplanationFields().fields}) == {}
    for name, rows in (("construction", ~held_out), ("validation", held_out)):
        outcomes = data.outcomes[rows & (groups == groups[0])]
        low, high = binomtest(outcomes.sum(), len(outcomes)).proportion_ci()
        expected = {"n": len(outcomes), "events": outcomes.sum(), "rate": outcomes.mean(), "low": low, "high": high}
        assert explanation[name] == pytest.approx(expected)


@pytest.mark.parametrize("adjustment", [UNADJUSTED, Adjustment(-2, 0.7)])
def test_steps_and_contributions_add_up_to_the_served_probability(fitted, adjustment):
    data, _, scorer = fitted
    cases = data.values[:300]
    served = adjustment.probabilities(scorer.score(cases).probabilities)
    explanations = scorer.explain(cases, adjustment, [1] * 300)
    assert any(len(each["path"]) > len(each["contributions"]) for each in explanations)
    for each, probability in zip(explanations, served, strict=True):
        assert each["baseline"] + sum(c["contribution"] for c in each["contributions"]) == pytest.approx(probability)
        assert each["baseline"] + sum(step["change"] for step in each["path"]) == pytest.approx(probability)
        assert each["interval"]["low"] < probability < each["interval"]["high"]


def test_each_of_several_classes_can_be_explained():
    data = mixed(classes=3)
    scorer = trained(data)[1]
    adjustment = Adjustment(0, 0.9, (0.3, 0, -0.4))
    served = adjustment.probabilities(scorer.score(data.values[:3]).probabilities)
    for target, each in enumerate(scorer.explain(data.values[:3], adjustment, [0, 1, 2])):
        total = each["baseline"] + sum(c["contribution"] for c in each["contributions"])
        assert total == pytest.approx(served[target, target])


@pytest.mark.parametrize(
    ("feature", "case", "assumed", "unanswered"),
    [
        ("area", [1, 4, 1, 0, 1], True, []),
        ("area", [1, 2, 1, 0, 1], False, []),
        ("score", [1, 0, 1, np.nan, 1], False, ["score"]),
        ("incidents", [np.nan, 0, 1, 0, 1], False, ["incidents"]),
    ],
)
def test_a_step_says_when_training_never_saw_the_answer(feature, case, assumed, unanswered):
    scorer = trained(mixed(), force_first=feature, max_depth=1)[1]
    (explanation,) = scorer.explain(np.array([case], dtype=float), UNADJUSTED, [1])
    assert (explanation["path"][0]["assumed"], explanation["unanswered"]) == (assumed, unanswered)


@pytest.mark.parametrize("column", range(4), ids=NAMES[:4])
def test_an_optional_answer_that_training_never_lacked_is_not_taken_as_the_commonest(column):
    data = mixed()
    optional = [msgspec.structs.replace(feature, optional=True) for feature in PREDICTORS]
    data = dataclasses.replace(data, predictors=optional, values=np.nan_to_num(data.values))
    result, scorer = trained(data, force_first=NAMES[column], max_depth=2)
    cases = data.values[:40].copy()
    cases[:, column] = np.nan
    assert set(scorer.score(cases).probabilities) == {scorer.base_rates[1]}
    (step,) = scorer.explain(cases[:1], UNADJUSTED, [1])[0]["path"]
    assert (step["rule"], step["change"]) == (f"{NAMES[column]}: unknown", 0)
    assert result.details["splits"][0]["branches"] == result.details["splits"][0]["df"] + 1


COUNT, NUMBER = Feature("n", "count", label="Incidents"), Feature("x", "number")
AGE = Feature("age", "ordinal", ("12", "13", "14", "15 or more"))


@pytest.mark.parametrize(
    ("feature", "answers", "words"),
    [
        (COUNT, {"at_most": 0}, "Incidents: 0"),
        (COUNT, {"above": 0, "at_most": 2}, "Incidents: 1 or 2"),
        (COUNT, {"above": 0, "at_most": 4, "unknown": True}, "Incidents: 1 to 4, or unknown"),
        (COUNT, {"above": 2}, "Incidents: 3 or more"),
        (COUNT, {"above": math.inf, "unknown": True}, "Incidents: unknown"),
        (NUMBER, {}, "x: any known value"),
        (NUMBER, {"above": 1.25, "at_most": 30.0}, "x: above 1.25 and at most 30"),
        (AGE, {"levels": (0, 1, 2)}, "age: “12” to “14”"),
        (AGE, {"levels": (2, 3)}, "age: “14” or “15 or more”"),
    ],
)
def test_rules_read_plainly(feature, answers, words):
    assert Condition(feature, **{"levels": (), "unknown": False} | answers).in_words() == words
