import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from caregauge.validation.discrimination import auc
from caregauge.validation.logistic import calibration_line, fit_logistic
from caregauge.validation.report import build_report
from caregauge.validation.smoothing import lowess
from caregauge.validation.statistic import benjamini_hochberg, exact_interval
from caregauge.validation.tally import Tally
from tests.validation.references import simulated


def test_auc_takes_tied_scores_on_any_scale_and_is_never_flipped():
    outcomes, risks = simulated(500)
    scores = -np.round(risks * 10)
    assert auc(outcomes, scores) == pytest.approx(metrics.roc_auc_score(outcomes, scores))
    assert auc(outcomes, scores) < 0.5
    assert np.isnan(auc([1, 1], [0.2, 0.4]))


def test_roc_points_agree_with_scikit_learn():
    outcomes, risks = simulated(150)
    false_positive_rates, sensitivities, _ = metrics.roc_curve(outcomes, risks, drop_intermediate=False)
    points = build_report(outcomes, risks)["roc"]
    assert [point["false_positive_rate"] for point in points] == pytest.approx(false_positive_rates)
    assert [point["sensitivity"] for point in points] == pytest.approx(sensitivities)


@pytest.mark.parametrize(("rule", "refers"), [("above", np.greater), ("at_or_above", np.greater_equal)])
def test_the_cheapest_cutoff_costs_least_of_all(rule, refers):
    outcomes, risks = simulated(200)

    def cost(cutoff):
        return np.where(refers(risks, cutoff), 1 - outcomes, 5 * outcomes).sum()

    best = build_report(outcomes, risks, miss_cost=5, cutoff_rule=rule)["best_cutoffs"]["least_cost"]
    assert cost(best["value"]) == min(map(cost, [0, 1, *risks])) == 5 * best["fn"] + best["fp"]


@pytest.mark.parametrize("successes", [0, 3, 20])
def test_exact_interval_agrees_with_scipy(successes):
    assert exact_interval(successes, 20) == pytest.approx(tuple(stats.binomtest(successes, 20).proportion_ci()))


def test_benjamini_hochberg_agrees_with_scipy():
    p_values = np.random.default_rng(0).random(30).round(1) ** 3
    assert benjamini_hochberg(p_values) == pytest.approx(stats.false_discovery_control(p_values))


@pytest.mark.parametrize("ridge", [0, 2])
def test_logistic_fit_agrees_with_scikit_learn(ridge):
    outcomes, risks = simulated(20_000)
    predictors = np.column_stack([risks, np.sin(risks * 9) * 100])
    peer = LogisticRegression(C=1 / ridge if ridge else np.inf, solver="newton-cholesky", tol=1e-12)
    peer.fit(predictors, outcomes)
    fit = fit_logistic(predictors, outcomes, ridge=ridge)
    assert fit.coefficients == pytest.approx([*peer.intercept_, *peer.coef_[0]], rel=1e-6)


def test_separated_classes_have_a_fit_only_with_a_penalty():
    assert fit_logistic([1, 2, 3, 4], [0, 0, 1, 1]) is None
    assert fit_logistic([1, 2, 3, 4], [0, 0, 1, 1], ridge=1).coefficients[1] > 0


def test_calibration_line_copes_with_absurdly_small_risks():
    outcomes, risks = simulated(2000)
    odds = risks / (1 - risks) * np.exp(-400)
    intercept, slope = calibration_line(outcomes, risks)
    assert calibration_line(outcomes, odds) == pytest.approx((intercept + 400, slope))


@pytest.mark.parametrize("shape", [(1, 3), (0.1, 8), (0.2, 0.2)])
def test_lowess_on_many_people_equals_the_plain_definition(shape):
    random = np.random.default_rng(0)
    risks = random.beta(*shape, 9000)
    outcomes = (random.random(9000) < risks**0.8).astype(float)
    anchors, fitted = lowess(Tally.of(outcomes, risks))
    for anchor, ours in list(zip(anchors, fitted, strict=True))[::4]:
        relative = np.abs(risks - anchor) / np.sort(np.abs(risks - anchor))[5999]
        weights = np.where(relative <= 0.001, 1, (1 - relative**3) ** 3 * (relative <= 0.999))
        sloped = np.sqrt(np.cov(risks, aweights=weights, ddof=0)) > 0.001 * np.ptp(risks)
        assert ours == pytest.approx(np.polyfit(risks - anchor, outcomes, int(sloped), w=weights**0.5)[-1], abs=1e-9)
