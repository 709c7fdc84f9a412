import numpy as np
import pytest
from sklearn import metrics

from caregauge.validation.discrimination import auc
from caregauge.validation.report import build_report
from tests.validation.references import simulated, simulated_classes


def test_figures_agree_with_scikit_learn():
    outcomes, probabilities = simulated_classes(600)
    report = build_report(outcomes, probabilities, classes="xyz")
    predicted = probabilities.argmax(axis=1)
    expected = {
        "accuracy": metrics.accuracy_score(outcomes, predicted),
        "auc": metrics.roc_auc_score(outcomes, probabilities, multi_class="ovr"),
        "log_loss": metrics.log_loss(outcomes, probabilities),
        "brier": metrics.brier_score_loss(outcomes, probabilities),
        "scaled_brier": metrics.d2_brier_score(outcomes, probabilities),
    }
    for average in ("macro", "weighted"):
        figures = metrics.precision_recall_fscore_support(outcomes, predicted, average=average)
        expected |= {f"{average}_{name}": figures[place] for place, name in enumerate(("precision", "recall", "f1"))}
    assert {name: report[name]["value"] for name in expected} == pytest.approx(expected)
    assert report["confusion_matrix"] == metrics.confusion_matrix(outcomes, predicted).tolist()
    assert [entry["events"] for entry in report["classes"]] == np.bincount(outcomes).tolist()
    assert report["classes"][1]["ici"] == build_report(outcomes == 1, probabilities[:, 1])["ici"]


def test_a_model_that_only_knows_the_shares_equals_the_baseline():
    report = build_report(np.repeat([0, 1, 2], [20, 70, 10]), [[0.2, 0.7, 0.1]] * 100, classes="xyz")
    assert report["baseline"]["class"] == "y"
    for name in ("accuracy", "macro_f1", "log_loss", "brier"):
        assert report[name]["value"] == pytest.approx(report["baseline"][name]["value"])
    assert "not clearly better than the 70.0% from always answering y" in report["findings"][0]


def test_the_macro_interval_is_delongs_when_there_are_two_classes():
    outcomes, risks = simulated(300)
    as_classes = build_report(outcomes, np.column_stack([1 - risks, risks]), classes=["no", "yes"])
    assert as_classes["auc"] == pytest.approx(build_report(outcomes, risks)["auc"])


def test_the_macro_standard_error_matches_the_spread_over_samples():
    def macro_auc(outcomes, probabilities):
        return np.mean([auc(outcomes == code, probabilities[:, code]) for code in range(3)])

    spread = np.std([macro_auc(*simulated_classes(1000, seed)) for seed in range(400)])
    assert build_report(*simulated_classes(1000), classes="xyz")["auc"]["se"] == pytest.approx(spread, rel=0.1)
