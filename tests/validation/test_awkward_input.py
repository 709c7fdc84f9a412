import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.api.calibration.report_schemas import ReportSchema
from caregauge.errors import CareGaugeError
from caregauge.validation.report import build_report
from tests.validation.references import simulated, simulated_classes

SCHEMA = ReportSchema()
RISKS = st.sampled_from([0, 1, 0.5, 0.25, 5e-324, 1e-300, 1 - 1e-16, 0.3, 0.1 + 0.2]) | st.floats(0, 1)
PEOPLE = st.lists(st.tuples(st.integers(0, 1), RISKS, st.sampled_from(["a", "b", None])), min_size=1, max_size=30)


def assert_well_formed(report):
    assert json.loads(json.dumps(report, allow_nan=False)) == report
    assert SCHEMA.validate(report) == {}
    assert_nulls_have_reasons(report)


def assert_nulls_have_reasons(part):
    assert type(part) in (dict, list, str, int, float, type(None))
    if isinstance(part, dict):
        assert (part.get("value", 0) is None) == ("reason" in part)
        part = list(part.values())
    for child in part if isinstance(part, list) else ():
        assert_nulls_have_reasons(child)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(PEOPLE, st.sampled_from([0, 3]), st.sampled_from(["above", "at_or_above"]))
def test_any_valid_input_gives_a_well_formed_report_whatever_its_order(people, smallest_group, rule):
    def report_on(rows):
        outcomes, risks, groups = zip(*rows, strict=True)
        return build_report(
            outcomes,
            risks,
            groups={"g": groups},
            cutoffs=[0, 0.3, 1],
            cutoff_rule=rule,
            miss_cost=3,
            smallest_group=min(smallest_group, len(rows)),
        )

    report = report_on(people)
    assert_well_formed(report)
    assert report_on(people[::-1]) == report


def test_full_reports_have_no_key_that_the_schema_lacks():
    outcomes, risks = simulated(400)
    groups = {"g": np.repeat(["a", "b", "c"], [390, 5, 5])}
    other = np.where(risks < 0.05, np.nan, risks.round(1) * 10)
    assert_well_formed(build_report(outcomes, risks, risks_b=other, groups=groups, cutoffs=[0.8], smallest_group=11))
    outcomes, probabilities = simulated_classes(400)
    other = probabilities[::-1]
    assert_well_formed(build_report(outcomes, probabilities, classes="xyz", risks_b=other, groups=groups))


@pytest.mark.parametrize("outcomes", [[0], [1, 1, 1], [0, 1, 1]])
def test_absent_classes_give_a_well_formed_report(outcomes):
    assert_well_formed(build_report(outcomes, [[0, 0.5, 0.5]] * len(outcomes), classes="xyz"))


def test_controls_alone_give_specificity_and_a_reason_for_the_auc():
    report = build_report([0] * 53, [0.2] * 50 + [0.7] * 3, cutoffs=[0.5])
    assert report["auc"] == {"value": None, "reason": "needs people with the outcome and people without it"}
    assert report["cutoffs"][0]["specificity"]["value"] == 50 / 53
    assert report["brier"]["value"] == pytest.approx((50 * 0.04 + 3 * 0.49) / 53)
    assert report["observed_expected"]["value"] == 0
    assert report["findings"][0].startswith("Nobody among these 53 people had the outcome")


def test_separated_classes_have_an_intercept_but_no_slope():
    report = build_report([0, 0, 1, 1], [0.1, 0.4, 0.6, 0.9])
    assert report["calibration_slope"] == {"value": None, "reason": "the risks separate the classes completely"}
    assert report["calibration_intercept"]["value"] == pytest.approx(0)
    assert report["auc"]["value"] == 1 and "no meaning" in report["auc"]["note"]


def test_certain_risks_are_left_out_of_log_loss_alone_and_the_reader_is_told():
    report = build_report([1, 0, 0, 1], [0, 0, 0.5, 0.5])
    assert report["log_loss"] == {
        "value": pytest.approx(np.log(2)),
        "note": "leaves out 2 with a risk of exactly 0 or 1",
    }
    assert report["brier"]["value"] == 1.5 / 4
    assert any("proved wrong for 1 person" in sentence for sentence in report["findings"])


def test_a_score_with_gaps_is_compared_on_the_rows_that_have_both():
    outcomes, risks = simulated(300)
    deciles = np.where(np.arange(300) % 3, np.ceil(risks * 10), np.nan)
    kept = ~np.isnan(deciles)
    comparison = build_report(outcomes, risks, risks_b=deciles)["comparison"]
    assert comparison == build_report(outcomes[kept], risks[kept], risks_b=deciles[kept])["comparison"]
    assert comparison["n"] == 200
    assert comparison["brier_b"]["reason"] == "the other score is not a probability"


def test_a_score_compared_with_itself_has_no_z():
    outcomes, risks = simulated(100)
    comparison = build_report(outcomes, risks, risks_b=risks * 7)["comparison"]
    assert (comparison["difference"]["value"], comparison["z"]["value"]) == (0, None)


@pytest.mark.parametrize(
    ("outcomes", "risks", "options", "message"),
    [
        ([0, 1, 1], [0.1, 0.2], {}, "row 3 is incomplete"),
        ([0, 1], [0.1, 0.2], {"groups": {"risks": ["a"]}}, "row 2 is incomplete"),
        ([0, 1], [0.1], {"groups": {"risks": ["a", "b"]}}, "row 2 is incomplete"),
        ([0, 1], [0.1, 1.2], {}, "Row 2: a risk must be from 0 to 1"),
        ([0, 1], [np.nan, 0.2], {}, "Row 1: a risk must be from 0 to 1"),
        ([0, 2], [0.1, 0.2], {}, "Row 2: the outcome"),
        ([], [], {}, "no outcomes"),
        ([0, 1], [0.1, 0.2], {"smallest_group": 11}, "at least 11 people"),
        ([0, 1], [0.1, 0.2], {"cutoffs": [30]}, "cutoff must be from 0 to 1"),
        ([0, 1], [0.1, 0.2], {"prevalences": [1]}, "prevalence"),
        ([0, 1], [[0.5, 0.5], [0.9, 0.9]], {"classes": "xy"}, "Row 2: the probabilities must add up to 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(outcomes, risks, options, message):
    with pytest.raises(CareGaugeError, match=message):
        build_report(outcomes, risks, **options)
