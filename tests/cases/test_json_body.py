import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from marshmallow import ValidationError

from caregauge.cases.answers import answer_field
from caregauge.cases.features import UNSEEN, Feature
from caregauge.cases.json_body import CaseDecoder

FEATURES = (
    Feature("seen", "category", ("no", "yes", "1")),
    Feature("a.b", "count", max=9),
    Feature('the "height"', "number", min=-1.5, max=2.5),
    Feature("weight", "number"),
    Feature("block", "category", ("MAIN ST",), open=True, extract=r"^\d+ (.+)$"),
    Feature("when", "datetime", parts=("year",)),
    Feature("visits", "count"),
)
DECODER = CaseDecoder(FEATURES)
anything = (
    st.none()
    | st.booleans()
    | st.integers(-3, 12)
    | st.sampled_from([2**53 + 1, 10**30, 3.0, 2.5, -1.5, 2.9, -0.0])
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.sampled_from(["no", "yes", "Yes", "1", "", "12 main st", "12 Elm St", "Elm", "2024-02-29", "2023-02-29"])
    | st.lists(st.integers(), max_size=1)
)


@settings(max_examples=300)
@given(st.lists(st.dictionaries(st.sampled_from(FEATURES), anything, max_size=2), min_size=1, max_size=3))
def test_the_fast_decoder_never_disagrees_with_marshmallow(cases):
    expected, refused = np.full((len(cases), len(FEATURES)), np.nan), set()
    for row, answers in enumerate(cases):
        for feature, answer in answers.items():
            try:
                expected[row, FEATURES.index(feature)] = answer_field(feature).deserialize(answer)
            except ValidationError:
                refused.add((row, feature.name))
    body = {"cases": [{"answers": {feature.name: answer for feature, answer in case.items()}} for case in cases]}
    decoded = DECODER.decode(json.dumps(body).encode(), limit=10)
    assert {(fault.case, fault.field) for fault in decoded.faults} == refused
    assert np.array_equal(decoded.values, expected, equal_nan=True)


def test_an_open_level_is_found_however_it_is_spelt():
    blocks = ["12  main st ", "7 ELM ST"]
    decoded = DECODER.decode(json.dumps({"cases": [{"answers": {"block": block}} for block in blocks]}).encode(), 10)
    assert decoded.values[:, 4].tolist() == [0, UNSEEN]
