import io

import numpy as np
import pytest

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.linear_svm.picture import draw
from caregauge.kinds.linear_svm.published import Spec, parameters
from caregauge.kinds.linear_svm.scorer import LinearSvmScorer
from caregauge.scoring.yaml_documents import convert

PREDICTORS = [
    Feature("fa", "number"),
    Feature("md", "number", optional=True),
    Feature("fibres", "count"),
    Feature("scanner", "category", ("A", "B"), optional=True),
    Feature("unused", "number"),
]
SCANNER = {"levels": {"A": "0", "B": "0.4"}, "shares": {"A": "0.75", "B": "0.25"}}
WEIGHTS = {
    "fa": {"weight": "-1.2", "range": ["0.3", "0.5"]},
    "md": {"weight": "0.5", "mean": "0.8", "sd": "0.05"},
    "fibres": "0.002",
    "scanner": SCANNER,
}


def imported(weights=WEIGHTS, classes=("control", "case"), **changes):
    document = {"weights": weights, "intercept": "0.1", "log_odds": {"slope": "2", "intercept": "-0.3"}}
    spec = convert(document | {"base_rate": "0.48"} | changes, Spec, "spec")
    return LinearSvmScorer(parameters(spec, PREDICTORS, classes), PREDICTORS, classes)


def test_printed_weights_give_the_score_worked_by_hand():
    scorer = imported()
    scores = scorer.score(np.array([[0.45, 0.9, 100, 1, np.nan], [0.3, np.nan, 0, np.nan, 5]]))
    expected = np.array([0.1 - 1.2 * 0.75 + 0.5 * 2 + 0.2 + 0.4, 0.1 + 0.4 * 0.25])
    assert scores.fields["decision_score"] == pytest.approx(expected)
    assert scores.probabilities == pytest.approx(1 / (1 + np.exp(0.3 - 2 * expected)))
    assert (scorer.used, scorer.base_rates[1]) == ([0, 1, 2, 3], 0.48)


def test_imported_weights_are_explained_and_drawn_without_stability():
    scorer = imported()
    (explanation,) = scorer.explain(np.array([[0.45, 0.9, 100, 1, np.nan]]), UNADJUSTED, [1])
    parts = explanation["contributions"]
    assert explanation["baseline"] + sum(part["contribution"] for part in parts) == pytest.approx(1.3)
    assert {part["stability"] for part in parts} == {None}
    (picture,) = draw(scorer, {})
    picture.figure.savefig(io.BytesIO(), format="svg")
    assert "fa (-12)" in picture.description


def test_a_model_of_categories_alone_scores():
    scores = imported({"scanner": SCANNER}).score(np.array([[0, 0, 0, 1, 0.0]]))
    assert scores.fields["decision_score"] == pytest.approx([0.5])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"fa_left": "1"}, "not one of the features"),
        ({"fa": "0"}, "Every one"),
        ({"fa": "nan"}, "`weights.fa` must be a number"),
        ({"fa": {"mean": "1"}}, "takes one `weight`"),
        ({"fa": {"weight": "1", "sd": "1"}}, "either by `mean` and `sd`"),
        ({"fa": {"weight": "1", "range": ["2", "1"]}}, "lowest value and then"),
        ({"fa": {"weight": "1", "range": ["0", "1"], "mean": "5"}}, "outside its `range`"),
        ({"md": "1"}, "needs the `mean`"),
        ({"scanner": "1"}, "it has levels"),
        ({"scanner": {"levels": SCANNER["levels"]}}, "needs the `shares`"),
        ({"scanner": SCANNER | {"levels": {"B": "1"}}}, "lacks `A`"),
        ({"scanner": SCANNER | {"levels": {"A": "0", "C": "1"}}}, "has `C`"),
        ({"scanner": SCANNER | {"shares": {"A": "0.5", "B": "0.2"}}}, "add up to 0.7"),
    ],
)
def test_a_mistake_in_the_weights_is_named(weights, message):
    with pytest.raises(CareGaugeError, match=message):
        imported(weights)


def test_three_classes_and_a_reversed_slope_are_refused():
    with pytest.raises(CareGaugeError, match="two classes"):
        imported(classes=("a", "b", "c"))
    with pytest.raises(CareGaugeError, match=r"log_odds\.slope"):
        imported(log_odds={"slope": "-1"})
