import numpy as np
import pytest
import yaml

from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.chaid import published
from caregauge.kinds.chaid.picture import draw
from caregauge.kinds.chaid.scorer import ChaidScorer
from caregauge.scoring.yaml_documents import convert
from tests.kinds.chaid.tables import PREDICTORS

WITH_COUNTS = """
split: incidents
branches:
  - at_most: 0
    split: grade
    branches:
      - {levels: [a, b], cases: 200, risk: 0.05}
      - {levels: [c, d], cases: 100, events: 20}
  - {above: 0, at_most: 2, cases: 60, events: 30, risk: 0.5}
  - {above: 2, cases: 20, risk: 1}
  - {unknown: true, cases: 20, risk: 0}
"""
RISKS_ONLY = """
base_rate: 0.2
split: grade
branches: [{levels: [a], risk: 0.4, group: 1}, {levels: [b, c, d], risk: 0.1, group: 2}]
"""


def imported(text, classes=("no", "yes")):
    spec = convert(yaml.load(text, yaml.BaseLoader), published.Spec, "tree")
    return ChaidScorer(published.parameters(spec, PREDICTORS, classes), PREDICTORS, classes)


def cases(*pairs):
    return np.array([[incidents, 0, grade, 0, 0] for incidents, grade in pairs], dtype=float)


def test_printed_risks_are_served_as_printed_but_never_as_certain():
    scorer = imported(WITH_COUNTS)
    scores = scorer.score(cases((0, 1), (0, 2), (2, 0), (50, 0), (np.nan, 0)))
    assert scorer.base_rates[1] == pytest.approx(80 / 400)
    assert scores.probabilities == pytest.approx([0.05, 20.2 / 101, 0.5, 20.2 / 21, 0.2 / 21])
    assert scores.fields["risk_group"].tolist() == [2, 3, 4, 5, 1]
    without_events, with_events = scorer.explain(cases((0, 1), (0, 2)), UNADJUSTED, [1, 1])
    assert "interval" not in without_events and with_events["construction"]["events"] == 20


def test_a_tree_without_counts_keeps_its_group_numbers_and_is_explained_and_drawn():
    scorer = imported(RISKS_ONLY)
    assert scorer.score(cases((0, 0), (0, 3))).fields["risk_group"].tolist() == [1, 2]
    (explanation,) = scorer.explain(cases((0, 0)), UNADJUSTED, [1])
    assert (explanation["baseline"], explanation["contributions"][0]["contribution"]) == pytest.approx((0.2, 0.2))
    (picture,) = draw(scorer, {})
    assert "Group 1, risk 40.0%: grade: a." in picture.description


def test_several_classes_are_given_by_name():
    text = """
    split: grade
    branches:
      - {levels: [a], cases: 10, events: {x: 5, y: 5, z: 0}}
      - {levels: [b, c, d], cases: 10, risk: {z: 0.6, y: 0.3, x: 0.1}}
    """
    probabilities = imported(text, ("x", "y", "z")).score(cases((0, 0), (0, 1))).probabilities
    assert probabilities == pytest.approx(np.array([[5.3 / 11, 5.4 / 11, 0.3 / 11], [0.1, 0.3, 0.6]]))


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (WITH_COUNTS, "split: grade", "split: age", "at `incidents` branch 1: `age` is not one of the features"),
        (WITH_COUNTS, "split: grade", "", "a split needs `split`"),
        (WITH_COUNTS, "above: 2,", "above: 3,", "cover every value once"),
        (WITH_COUNTS, "above: 2,", "above: 2, at_most: 9,", "cover every value once"),
        (WITH_COUNTS, "above: 0, at_most: 2", "above: 0", "cover every value once"),
        (WITH_COUNTS, "- at_most: 0", "- at_most: 5", "cover every value once"),
        (WITH_COUNTS, "above: 2,", "levels: [a],", "take `at_most` and `above`"),
        (WITH_COUNTS, "unknown: true,", "", "exactly one branch must say `unknown: true`"),
        (WITH_COUNTS, "[c, d]", "[c]", "no branch takes these levels of `grade`: d"),
        (WITH_COUNTS, "[c, d]", "[b, c, d]", "'b' of `grade` is given twice"),
        (WITH_COUNTS, "[c, d]", "[c, e]", "'e' is not a level"),
        (WITH_COUNTS, "events: 20", "events: 101", "cannot exceed"),
        (WITH_COUNTS, ", events: 20", "", "needs its `risk`"),
        (WITH_COUNTS, "events: 30", "events: 10", "does not agree"),
        (WITH_COUNTS, "split: grade", "cases: 310\n    split: grade", "branches add up to 300"),
        (WITH_COUNTS, "risk: 0.05", "risk: 5", "at most 1"),
        (WITH_COUNTS, "risk: 0.05", "risk: nan", "risk"),
        (RISKS_ONLY, "base_rate: 0.2", "", "needs a `base_rate`"),
        (RISKS_ONLY, "base_rate: 0.2", "base_rate: 0.6", "must lie between"),
        (RISKS_ONLY, "risk: 0.4", "risk: 1", "never served"),
        (RISKS_ONLY, "risk: 0.4", "risk: {yes: 0.4}", "each of the classes"),
        (RISKS_ONLY, "group: 2", "group: 1", "its own `group` number"),
        (RISKS_ONLY, "group: 1}", "group: 1}, {risk: 0.3}", "branch 2: no case can reach"),
    ],
    ids=lambda value: value[:24].strip(),
)
def test_a_mistake_is_named_with_its_place(text, old, new, message):
    assert old in text
    with pytest.raises(CareGaugeError, match=message):
        imported(text.replace(old, new))
