import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from caregauge.kinds.adjustment import UNADJUSTED, Adjustment
from caregauge.kinds.linear_svm.columns import encode
from caregauge.kinds.linear_svm.picture import draw
from caregauge.kinds.linear_svm.scorer import ContributionFields, DescriptionFields, LinearSvmScorer
from caregauge.kinds.linear_svm.trainer import train
from tests.kinds.linear_svm.studies import light, mixed_table

DATA = mixed_table()


def answer(values):
    return st.one_of(st.just(np.nan), values)


CASES = st.tuples(
    answer(st.floats(allow_nan=False, allow_infinity=False) | st.floats(20, 80)),
    *(answer(st.integers(0, top)) for top in (3, 1, 2, 2**53)),
    st.just(7),
    st.just(np.nan),
)


@pytest.fixture(scope="module")
def trained():
    return train(DATA, light())


@pytest.fixture(scope="module")
def scorer(trained):
    return LinearSvmScorer(trained.parameters, DATA.predictors, DATA.classes)


def test_the_tables_of_levels_give_the_hyperplanes_score(scorer):
    values = np.vstack([DATA.values, [50, 3, 0, 0, 0, 7, np.nan]])
    expected = scorer.model.plane.scores(encode(values, scorer.model.columns))
    assert scorer.score(values).fields["decision_score"] == pytest.approx(expected, abs=1e-12)
    assert scorer.used == [0, 1, 2, 3, 4]


@given(CASES, st.floats(-5, 5), st.floats(0.2, 1.2))
@settings(derandomize=True, max_examples=80, deadline=None)
def test_any_case_is_explained_exactly_and_is_never_certain(scorer, case, intercept, slope):
    values, adjustment = np.array([case], dtype=float), Adjustment(intercept, slope)
    (probability,) = scorer.score(values).probabilities
    (explanation,) = scorer.explain(values, adjustment, [1])
    total = explanation["baseline"] + sum(each["contribution"] for each in explanation["contributions"])
    assert 0 < probability < 1
    assert total == pytest.approx(adjustment.log_odds(np.log(probability / (1 - probability))), abs=1e-6)


def test_an_explanation_gives_each_features_value_weight_and_stability(scorer):
    (explanation,) = scorer.explain(np.array([[62, np.nan, 0, 2, 1, 7, np.nan]]), UNADJUSTED, [1])
    parts = {each.pop("feature"): each for each in explanation["contributions"]}
    answers = {name: part["answer"] for name, part in parts.items()}
    assert answers == {"size": 62, "place": None, "flag": "No", "how_often": "often", "visits": 1}
    assert parts["size"]["centre"] == pytest.approx(np.nanmean(DATA.values[:, 0]))
    assert parts["size"]["contribution"] == pytest.approx(parts["size"]["weight"] * (62 - parts["size"]["centre"]))
    assert parts["size"]["stability"]["selection_frequency"] > 0.8
    assert (parts["place"]["contribution"], explanation["unanswered"]) == (0, ["place"])
    assert ContributionFields(unknown="exclude").validate(list(parts.values()), many=True) == {}
    assert DescriptionFields().validate(scorer.describe(UNADJUSTED)) == {}


def test_the_pictures_show_users_text_as_it_is(trained):
    predictors = [replace(feature, label=rf"$\oops$ {feature.name}") for feature in DATA.predictors]
    weights, test = draw(LinearSvmScorer(trained.parameters, predictors, DATA.classes), trained.details)
    for picture in (weights, test):
        picture.figure.savefig(io.BytesIO(), format="svg")
    assert r"$\oops$ place: school" in [label.get_text() for label in weights.figure.axes[0].get_yticklabels()]
    assert sum(bar.get_height() for bar in test.figure.axes[0].patches) == 19
