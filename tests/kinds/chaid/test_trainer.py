import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from caregauge.errors import CareGaugeError
from caregauge.kinds.chaid.samples import without_small_groups
from tests.kinds.chaid.tables import mixed, trained

SECOND_HALF = np.arange(4000) >= 2000


def test_the_served_tree_is_the_validated_one_and_never_saw_the_validation_sample():
    data = mixed(validation_rows=SECOND_HALF)
    result, scorer = trained(data)
    served = scorer.score(data.values).probabilities
    assert np.array_equal(result.held_out, np.where(SECOND_HALF, served, np.nan), equal_nan=True)
    other = mixed(seed=5)
    swapped = replace(
        data,
        values=np.where(SECOND_HALF[:, None], other.values, data.values),
        outcomes=np.where(SECOND_HALF, other.outcomes, data.outcomes),
    )
    assert trained(swapped)[0].parameters.json["nodes"] == result.parameters.json["nodes"]
    apparent = result.details["apparent"]["auc"]["value"]
    assert apparent == pytest.approx(roc_auc_score(data.outcomes[~SECOND_HALF], served[~SECOND_HALF]))


def test_the_seeded_split_repeats_and_keeps_people_together():
    data = mixed(people=np.arange(4000) // 2)
    first, again, other = (np.isnan(trained(d)[0].held_out) for d in (data, data, replace(data, seed=1)))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.array_equal(first[::2], first[1::2])


def test_the_report_says_whether_the_samples_are_alike():
    data = mixed(validation_rows=SECOND_HALF)
    assert trained(data)[0].details["samples"]["alike"]
    data.values[SECOND_HALF, 3] += 0.5
    details = trained(data)[0].details
    assert "The construction and validation samples are not alike: they differ in score." in details["findings"]


def test_the_report_names_groups_whose_rate_does_not_hold():
    data = mixed(validation_rows=SECOND_HALF)
    data.outcomes[SECOND_HALF] ^= 1
    assert "between the two samples in risk groups 1, 2," in " ".join(trained(data)[0].details["findings"])


def test_without_a_split_everybody_gets_the_base_rate_and_the_report_says_so():
    data = mixed()
    result, scorer = trained(replace(data, values=np.full_like(data.values, np.nan)))
    assert scorer.used == [] and set(scorer.score(data.values).probabilities) == {0.5}
    assert "gives everybody the base rate" in result.details["findings"][0]
    json.dumps(result.details, allow_nan=False)


def test_a_few_people_cannot_be_recovered_by_subtraction():
    counts = np.array([[0, 0], [30, 9], [2, 1], [15, 5]])
    assert without_small_groups(counts).tolist() == [[0, 0], [30, 9], [0, 0], [0, 0]]
    assert without_small_groups(counts[[0, 1, 3]]).tolist() == [[0, 0], [30, 9], [15, 5]]


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        (mixed(120), {}, "has 60 rows, and a first split needs 100"),
        (mixed(), {"force_first": "age"}, "must be one of incidents, area"),
        (mixed(), {"force_first": "constant"}, "does not divide the rows"),
        (mixed(validation_rows=np.zeros(4000, dtype=bool)), {}, "No row is in the validation sample"),
        (mixed(validation_rows=mixed().outcomes == 1), {}, "no case of the class 'class 1'"),
    ],
)
def test_training_that_cannot_work_says_what_to_change(data, settings, message):
    with pytest.raises(CareGaugeError, match=message):
        trained(data, **settings)
