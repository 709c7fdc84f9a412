import numpy as np
import pytest

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import UNADJUSTED, logit
from caregauge.kinds.naive_bayes.picture import draw
from caregauge.kinds.naive_bayes.published import Spec, parameters
from caregauge.kinds.naive_bayes.scorer import SCORER
from caregauge.scoring.yaml_documents import convert
from tests.kinds.naive_bayes.cohorts import CLASSES, LEVELS

PREDICTORS = [Feature("drugs", "category", CLASSES), Feature("smokes", "ordinal", LEVELS), Feature("age", "number")]


def shares(cases, non_cases):
    return {"cases": str(cases), "non_cases": str(non_cases)}


def imported(items, predictors=PREDICTORS):
    spec = convert({"base_rate": "0.03", "items": items}, Spec, "spec")
    return SCORER(parameters(spec, predictors, CLASSES), predictors, CLASSES)


def test_the_printed_table_takes_three_percent_to_twenty_four():
    scorer = imported({"drugs": {"Yes": shares(0.194, 0.019)}})
    values = np.array([[1, 0, 0], [0, 0, 0], [np.nan, 0, 0]])
    assert scorer.score(values).probabilities.round(4).tolist() == [0.24, 0.0248, 0.03]
    assert scorer.explain(values, UNADJUSTED, [1] * 3)[0]["interval"] is None


def test_likelihood_ratios_multiply_and_a_bin_holds_its_lowest_value():
    ages = {"15": shares(0.6, 0.3), "0": shares(0.1, 0.3), "12": shares(0.3, 0.4)}
    scorer = imported({"age": ages, "drugs": {"yes": shares(0.2, 0.02)}})
    risks = scorer.score(np.array([[1, np.nan, age] for age in (11.9, 12, 15)])).probabilities
    assert risks / (1 - risks) == pytest.approx(0.03 / 0.97 * 10 * np.array([1 / 3, 3 / 4, 2]))


@pytest.mark.parametrize("level", [0, 1])
def test_overwhelming_evidence_stops_short_of_certainty_and_still_adds_up(level):
    predictors = [Feature(f"q{index}", "category", CLASSES) for index in range(200)]
    scorer = imported({feature.name: {"yes": shares(0.999, 0.001)} for feature in predictors}, predictors)
    values = np.full((1, 200), float(level))
    [risk], [explanation] = scorer.score(values).probabilities, scorer.explain(values, UNADJUSTED, [1])
    assert 1e-6 < abs(level - risk) < 1e-5
    total = explanation["baseline"] + sum(part["contribution"] for part in explanation["contributions"])
    assert total == pytest.approx(logit(risk), abs=1e-9)


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ({}, "length >= 1"),
        ({"drug": {"yes": shares(0.2, 0.1)}}, "'drug' is not one of the features"),
        ({"drugs": {"maybe": shares(0.2, 0.1)}}, "'maybe' is not one of its levels"),
        ({"drugs": {"yes": shares(0.2, 0.1), "Yes": shares(0.8, 0.9)}}, "given twice"),
        ({"drugs": {"yes": shares(19.4, 1.9)}}, "Write 19.4% as 0.194"),
        ({"drugs": {"yes": shares(0.2, 0)}}, "must be above 0"),
        ({"drugs": {"yes": shares("nan", 0.1)}}, "must be above 0"),
        ({"drugs": {"yes": shares(1, 0.1)}}, "leaves none for 'no'"),
        ({"drugs": {"yes": shares(0.2, 0.1), "no": shares(0.7, 0.9)}}, "`cases` add up to 0.9, not 1"),
        ({"smokes": {"often": shares(0.2, 0.1)}}, "only one level may be left out"),
        ({"age": {"young": shares(0.5, 0.5)}}, "name each bin by its lowest value"),
        ({"age": {"1": shares(0.5, 0.5), "1.0": shares(0.5, 0.5)}}, "two bins start at 1.0"),
        ({"age": {"1": shares(1, 1)}}, "at least two"),
    ],
)
def test_a_wrong_table_is_refused_with_its_cause(items, message):
    with pytest.raises(CareGaugeError, match=message):
        imported(items)


def test_a_long_instrument_is_drawn_in_parts_with_its_labels_as_text(tmp_path):
    predictors = [Feature(f"q{index}", "category", CLASSES, label=rf"$\no{index}$") for index in range(17)]
    tables = {feature.name: {"yes": shares(0.2 + index / 100, 0.1)} for index, feature in enumerate(predictors)}
    first, second = draw(imported(tables, predictors), {})
    assert "1 to 16 of 17" in first.title
    assert r"$\no0$: from 0.89 for no to 2.00 for yes." in second.description
    second.figure.savefig(tmp_path / "picture.svg")
