"""The Brier score and its relatives that need no grouping."""

import math

from caregauge.validation.statistic import (
    EQUAL_RISKS,
    ONE_CLASS,
    Section,
    Statistic,
    dot,
    log_scale,
    ratio,
    statistic,
    two_sided,
    undefined,
    upper_tail,
)
from caregauge.validation.tally import Tally


def brier(tally: Tally) -> float:
    return (dot(tally.events, (1 - tally.risks) ** 2) + dot(tally.non_events, tally.risks**2)) / tally.n


def scaled_brier(score: float, base_rate_score: float) -> Statistic:
    return statistic(1 - score / base_rate_score) if base_rate_score else undefined(ONE_CLASS)


def accuracy(tally: Tally) -> Section:
    score = brier(tally)
    return {
        "brier": statistic(score),
        "scaled_brier": scaled_brier(score, tally.prevalence * (1 - tally.prevalence)),
        "observed_expected": observed_expected(tally.event_count, tally.expected_events, tally.n),
        **_spiegelhalter(tally),
    }


def observed_expected(observed: int, expected: float, n: int) -> Statistic:
    if not expected:
        return undefined("every risk is 0")
    if not observed:
        return statistic(0) | {"low": None, "high": None, "note": "no interval, since nobody had the outcome"}
    return log_scale(observed / expected, (1 - observed / n) / observed)


def yates_decomposition(tally: Tally) -> Section:
    """Brier = outcome index variance + forecast variance + reliability-in-the-large - twice the covariance."""
    outcome_variance = tally.prevalence * (1 - tally.prevalence)
    constant = len(tally.risks) == 1
    variance = 0 if constant else dot(tally.people, (tally.risks - tally.mean_risk) ** 2) / tally.n
    section = {
        "outcome_index_variance": statistic(outcome_variance),
        "forecast_variance": statistic(variance),
        "reliability_in_the_large": statistic((tally.mean_risk - tally.prevalence) ** 2),
    }
    names = (
        "discrimination_slope",
        "correlation",
        "minimum_forecast_variance",
        "excess_forecast_variance",
        "excess_to_minimum_ratio",
        "twice_covariance",
    )
    if not tally.has_both_classes:
        return section | dict.fromkeys(names, undefined(ONE_CLASS))
    slope = dot(tally.events / tally.event_count - tally.non_events / tally.non_event_count, tally.risks)
    minimum = slope**2 * outcome_variance
    excess = max(variance - minimum, 0)
    return section | {
        "discrimination_slope": statistic(slope),
        "correlation": ratio(slope * math.sqrt(outcome_variance), math.sqrt(variance), EQUAL_RISKS),
        "minimum_forecast_variance": statistic(minimum),
        "excess_forecast_variance": statistic(excess),
        "excess_to_minimum_ratio": ratio(excess, minimum, "the two classes have the same mean risk"),
        "twice_covariance": statistic(2 * slope * outcome_variance),
    }


def _spiegelhalter(tally: Tally) -> Section:
    names = ("spiegelhalter_z", "spiegelhalter_p_two_sided", "spiegelhalter_p_upper_tail")
    weights = 1 - 2 * tally.risks
    expected = tally.people * tally.risks
    variance = dot(weights**2, expected * (1 - tally.risks))
    if not variance:
        return dict.fromkeys(names, undefined("every risk is 0, 0.5 or 1"))
    z = dot(tally.events - expected, weights) / math.sqrt(variance)
    return dict(zip(names, map(statistic, (z, two_sided(z), upper_tail(z))), strict=True))
