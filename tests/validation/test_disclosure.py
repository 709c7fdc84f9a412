"""Nothing in a stored report, alone or by subtraction, describes fewer than 11 people."""

import numpy as np
import pytest

from caregauge.validation.report import build_report
from caregauge.validation.subgroups import publishable_divisions
from tests.validation.references import simulated


def published_cutoffs(report):
    return [
        *(point["above"] for point in report["roc"][:-1]),
        *(group["up_to"] for group in report["risk_groups"]),
        *(row["cutoff"] for row in report["cutoffs"]),
        *(cutoff for best in report["best_cutoffs"].values() for cutoff in best.get("ties", ())),
    ]


@pytest.mark.parametrize("n", [11, 25, 100, 700, 5000])
def test_all_tables_and_curves_together_isolate_no_small_group_and_no_ones_risk(n):
    outcomes, risks = simulated(n, seed=n)
    report = build_report(outcomes, risks, cutoffs=[0.3, 0.301], miss_cost=4, smallest_group=11)
    cutoffs = published_cutoffs(report) + [point["threshold"] for point in report["decision_curve"]]
    people_below = np.unique([0, n, *((risks <= cutoff).sum() for cutoff in cutoffs)])
    assert np.diff(people_below).min() >= 11
    assert not set(risks) & {*cutoffs, *(point["risk"] for point in report["calibration_curve"])}


def test_rounded_cutoffs_still_give_the_counts_beside_them():
    outcomes, risks = simulated(700)
    report = build_report(outcomes, risks, smallest_group=11)
    assert len(report["roc"]) > 30
    for point in report["roc"][:-1]:
        assert point["sensitivity"] == pytest.approx((risks[outcomes == 1] > point["above"]).mean())


def test_hiding_people_changes_no_overall_figure():
    outcomes, risks = simulated(700)
    stored, open_report = build_report(outcomes, risks, smallest_group=11), build_report(outcomes, risks)
    for name in ("auc", "brier", "ici", "calibration_slope", "hosmer_lemeshow_p"):
        assert stored[name] == open_report[name]


def test_a_cutoff_that_refers_three_people_is_withheld_and_the_reader_is_told():
    outcomes, risks = simulated(200)
    cutoff = np.sort(risks)[-4] + 1e-9
    report = build_report(outcomes, risks, cutoffs=[cutoff], smallest_group=11)
    assert report["withheld_cutoffs"] == [cutoff]
    assert "withheld" in report["findings"][-1]


@pytest.mark.parametrize(("outcome", "figure"), [(0, "specificity is 0.943"), (1, "sensitivity is 0.057")])
def test_one_class_alone_keeps_its_rate_at_the_models_cutoff_however_few_lie_beyond(outcome, figure):
    risks = np.append(np.linspace(0.05, 0.45, 50), [0.6, 0.7, 0.8])
    report = build_report(np.full(53, outcome), risks, own_cutoff=0.5, smallest_group=11)
    assert report["findings"][1].startswith(f"At the cutoff 0.5, {figure} (95% interval")
    assert {int((risks > cutoff).sum()) for cutoff in published_cutoffs(report)} & set(range(1, 14)) == {3}


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([100, 11], {"a": 100, "b": 11}),
        ([100, 30, 6, 5], {"a": 100, "b": 30, "(small groups, pooled)": 11}),
        ([100, 30, 1], {"a": 100, "(small groups, pooled)": 31}),
        ([100, 10], {"(small groups, pooled)": 110}),
    ],
)
def test_small_subgroups_are_pooled_until_subtraction_reveals_nobody(sizes, expected):
    labels = np.repeat(list("abcd")[: len(sizes)], sizes)
    report = build_report(*simulated(sum(sizes)), groups={"g": labels}, smallest_group=11)
    assert {group["group"]: group["n"] for group in report["subgroups"]} == expected


def test_a_subgroups_withheld_counts_cannot_be_found_from_the_others():
    assert publishable_divisions([40, 20, 2], [200, 90, 30], 11) == [True, False, False]
    assert publishable_divisions([40, 9, 2], [200, 90, 30], 11) == [True, False, False]
    assert publishable_divisions([40, 20, 0], [200, 90, 30], 11) == [True, True, True]


def test_a_report_stays_small_however_many_people_and_groups():
    outcomes, risks = simulated(20_000)
    report = build_report(outcomes, risks, groups={"name": np.arange(20_000).astype(str)})
    assert len(report["roc"]) <= 201 and len(report["calibration_curve"]) == 50
    assert len(report["subgroups"]) == 51 and sum(group["n"] for group in report["subgroups"]) == 20_000
