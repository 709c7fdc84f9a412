"""Every statistic against pROC, rms and epiR, within the reference file's own tolerances."""

from functools import cache

import pytest

from caregauge.validation.report import build_report
from tests.validation.references import reference_json, reference_rows

pytestmark = pytest.mark.parametrize("name", ["asah", "well_calibrated", "rare_ties", "tiny", "yacnat"])


@cache
def answers():
    return reference_json("expected.json")


def closed_form(value):
    return pytest.approx(value, abs=answers()["tolerances"]["closed_form_absolute"], rel=0)


def fitted(value):
    """Relative, except about 0, where the in-sample intercepts lie."""
    tolerances = answers()["tolerances"]
    return pytest.approx(
        value, rel=tolerances["intervals_and_logistic_relative"], abs=tolerances["closed_form_absolute"]
    )


def load(name, **options):
    expected = answers()["datasets"][name]
    rows = reference_rows(expected["file"].removeprefix("../"))
    if "risk_b" in rows.dtype.names:
        options |= {"risks_b": rows["risk_b"], "groups": {"group": rows["group"]}}
    return build_report(rows["outcome"], rows["risk"], **options), expected


def values(section, names):
    return {name: section[name]["value"] for name in names}


def limits(figure):
    return [figure["low"], figure["high"]]


def assert_same(figure, expected):
    if expected is None or not isinstance(expected, dict):
        assert figure["value"] == (None if expected is None else closed_form(expected))
    else:
        assert figure["value"] == closed_form(expected["value"])
        assert limits(figure) == fitted(limits(expected))


def test_discrimination(name):
    report, expected = load(name)
    auc = expected["auc"]
    assert (report["n"], report["events"]) == (expected["n"], expected["events"])
    assert [report["auc"]["value"], report["auc"]["se"]] == closed_form([auc["value"], auc["delong_se"]])
    assert limits(report["auc"]) == fitted(auc["delong_ci"])
    assert limits(report["auc_binomial_exact"]) == fitted(auc["binomial_exact_ci"])
    assert_same(report["somers_d"], auc["somers_d"])
    assert report["auc_p_above_half"]["value"] == pytest.approx(auc["p_above_half_one_sided"], rel=1e-6, abs=0)
    assert_same(report["average_precision"], expected["average_precision"])
    best = report["best_cutoffs"]["youden"]
    assert best["ties"] == expected["youden_best"]["positive_if_risk_above"]
    assert best["sensitivity"]["value"] + best["specificity"]["value"] - 1 == closed_form(expected["youden_best"]["j"])


def test_accuracy_and_its_decomposition(name):
    report, expected = load(name)
    names = ["prevalence", "mean_risk", "brier", "scaled_brier", "discrimination_slope", "correlation"]
    wanted = {key: expected[key] for key in names} | expected["yates"]
    wanted |= {f"spiegelhalter_{key}": value for key, value in expected["spiegelhalter"].items()}
    assert values(report, wanted) == closed_form(wanted)
    assert_same(report["observed_expected"], expected["observed_expected"])


def test_logistic_calibration(name):
    report, expected = load(name)
    logistic = expected.get("logistic") or expected["logistic_edge_rows_dropped"]
    certain = {"n": expected["n"] - logistic["rows_used"], "wrong": expected.get("rows_certain_and_wrong", 0)}
    assert report["certain_risks"] == certain
    for ours, theirs in {"calibration_intercept": "intercept_slope_fixed_at_1", "calibration_slope": "slope"}.items():
        assert {key: report[ours][key] for key in logistic[theirs]} == fitted(logistic[theirs])
    assert_same(report["log_loss"], logistic["log_loss"])
    names = ["unreliability_chi2", "unreliability_p", "nagelkerke_r2", "nagelkerke_r2_recalibrated"]
    wanted = {key: logistic[key] for key in names} | {"slope_model_intercept": logistic["intercept_of_slope_model"]}
    assert values(report, wanted) == fitted(wanted)


def test_smoothed_calibration(name):
    report, expected = load(name)
    wanted = expected["smooth"]["lowess"]
    assert values(report, wanted) == pytest.approx(wanted, abs=answers()["tolerances"]["lowess_absolute"], rel=0)


def test_risk_groups(name):
    groupings = dict(answers()["datasets"][name]["grouped"])
    del groupings["r_quantiles_10"]  # Not offered: we cut as Stata does.
    for grouping, expected in groupings.items():
        report, _ = load(name, risk_groups="distinct" if grouping == "distinct_risks" else int(grouping.split("_")[-1]))
        for key in ("sanders_modified_brier", "sanders_resolution", "murphy_resolution", "reliability_in_the_small"):
            assert_same(report[key], expected[key])
        assert_same(report["ece"], expected["ece"])
        test = expected["hosmer_lemeshow"] or {"chi2": None, "p_df_groups": None}
        assert_same(report["hosmer_lemeshow_chi2"], test["chi2"])
        assert_same(report["hosmer_lemeshow_p"], test["p_df_groups"])
        for column, wanted in expected["table"].items():
            assert [group[column] for group in report["risk_groups"]] == closed_form(wanted)


@pytest.mark.parametrize("rule", ["above", "at_or_above"])
def test_cutoffs_and_decision_curve(name, rule):
    thresholds = answers()["datasets"][name]["thresholds"]
    report, _ = load(name, cutoffs=[entry["threshold"] for entry in thresholds], cutoff_rule=rule)
    curve = {point["threshold"]: point for point in report["decision_curve"]}
    for row, expected in zip(report["cutoffs"], thresholds, strict=True):
        table = dict(expected.get("strictly_above" if rule == "above" else rule, expected["at_or_above"]))
        table.pop("zero_cell", None)
        for cell in ("tp", "fp", "fn", "tn"):
            assert row[cell] == table.pop(cell)
        if not table.get(half_added := "diagnostic_odds_ratio_half_added"):
            assert half_added not in row
            table.pop(half_added, None)
        for key, wanted in table.items():
            assert_same(row[key], wanted)
        assert_same(row["net_benefit"], expected["net_benefit"])
        assert curve[row["cutoff"]] == closed_form(
            {
                "threshold": expected["threshold"],
                "net_benefit": expected["net_benefit"],
                "net_benefit_refer_all": expected["net_benefit_treat_all"],
                "standardized_net_benefit": expected["standardized_net_benefit"],
                "net_referrals_avoided": expected["net_interventions_avoided"],
            }
        )


def test_comparison_and_subgroups(name):
    report, expected = load(name)
    if name == "yacnat":
        assert "comparison" not in report and report["subgroups"] == []
        return
    ours, theirs = report["comparison"], expected["paired_delong"]
    wanted = {key: theirs[key] for key in ("auc_b", "difference", "z", "brier_b")} | {"p": theirs["p_two_sided"]}
    assert values(ours, wanted) == closed_form(wanted)
    assert [ours["auc_b"]["se"], ours["difference"]["se"]] == closed_form([theirs["auc_b_se"], theirs["se"]])
    assert limits(ours["difference"]) == fitted(theirs["ci"])
    assert [group["group"] for group in report["subgroups"]] == sorted(expected["by_group"])
    for group in report["subgroups"]:
        theirs = expected["by_group"][group["group"]]
        assert (group["n"], group["events"]) == (theirs["n"], theirs["events"])
        assert limits(group["auc"]) == fitted(theirs["delong_ci"])
        for key in ("auc", "brier", "observed_expected"):
            assert_same(group[key], theirs[key])
