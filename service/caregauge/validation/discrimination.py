"""How well scores rank people: AUC, the ROC curve and the paired DeLong test."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caregauge.validation.disclosure import Divisions
from caregauge.validation.statistic import (
    EQUAL_RISKS,
    NO_EVENTS,
    ONE_CLASS,
    Floats,
    Section,
    Statistic,
    dot,
    exact_interval,
    statistic,
    two_sided,
    undefined,
    upper_tail,
    wald,
)
from caregauge.validation.tally import Tally

MOST_ROC_STEPS = 200
_TOO_FEW = "an interval needs two people with the outcome and two without"


def auc(outcomes: ArrayLike, scores: ArrayLike) -> float:
    """The area under the ROC curve, for scores on any scale. NaN with one class."""
    tally = Tally.of(outcomes, scores)
    return _area(tally) if tally.has_both_classes else math.nan


def auc_statistic(tally: Tally) -> Statistic:
    if not tally.has_both_classes:
        return undefined(ONE_CLASS)
    area = _area(tally)
    if min(tally.event_count, tally.non_event_count) < 2:
        return auc_with_interval(area, None)
    of_event, of_non_event = _level_influences(tally, area)
    return auc_with_interval(area, dot(tally.events, of_event**2) + dot(tally.non_events, of_non_event**2))


def auc_with_interval(area: float, variance: float | None) -> Statistic:
    if variance is None:
        return statistic(area) | {"low": None, "high": None, "note": _TOO_FEW}
    result = wald(area, math.sqrt(variance), 0, 1)
    if area in (0, 1):
        result["note"] = "the classes do not overlap, so the interval has no width and no meaning"
    return result


def auc_and_influences(outcomes: NDArray[np.bool_], scores: Floats) -> tuple[float, Floats | None]:
    """The AUC, and for each row a term whose squares sum to DeLong's variance (None without two of each class).

    The terms of AUCs on the same rows add and subtract as the AUCs do, which gives paired tests and macro means.
    """
    risks, levels, people = np.unique(scores, return_inverse=True, return_counts=True)
    tally = Tally(risks, people.astype(np.float64), np.bincount(levels, outcomes).astype(np.float64))
    area = _area(tally)
    if min(tally.event_count, tally.non_event_count) < 2:
        return area, None
    of_event, of_non_event = _level_influences(tally, area)
    return area, np.where(outcomes, of_event[levels], of_non_event[levels])


def auc_from_influences(area: float, influences: Floats | None) -> Statistic:
    return auc_with_interval(area, None if influences is None else dot(influences, influences))


def paired_test(first: tuple[float, Floats | None], second: tuple[float, Floats | None]) -> Section:
    """DeLong's test on two results of `auc_and_influences` for the same rows."""
    section = {"auc": auc_from_influences(*first), "auc_b": auc_from_influences(*second)}
    difference = first[0] - second[0]
    if first[1] is None or second[1] is None:
        return section | {"difference": statistic(difference), "z": undefined(_TOO_FEW), "p": undefined(_TOO_FEW)}
    gaps = first[1] - second[1]
    se = math.sqrt(dot(gaps, gaps))
    section["difference"] = wald(difference, se)
    if se < 1e-14:
        return section | dict.fromkeys(("z", "p"), undefined("the difference has no variance"))
    return section | {"z": statistic(difference / se), "p": statistic(two_sided(difference / se))}


def discrimination(tally: Tally) -> Section:
    """The figures that accompany the AUC."""
    section = {"average_precision": _average_precision(tally)}
    if not tally.has_both_classes:
        return section | dict.fromkeys(("somers_d", "auc_binomial_exact", "auc_p_above_half"), undefined(ONE_CLASS))
    area = _area(tally)
    return section | {
        "somers_d": statistic(2 * area - 1),
        "auc_binomial_exact": statistic(area, *exact_interval(round(area * tally.n), tally.n)),
        "auc_p_above_half": _rank_sum_p(tally, area),
    }


def roc_points(divisions: Divisions) -> list[Section]:
    """From nobody referred to everybody. Long curves keep points evenly spaced along their length."""
    tally = divisions.tally
    if not tally.has_both_classes:
        return []
    positions = np.arange(len(tally.risks) + 1)
    if len(tally.risks) > MOST_ROC_STEPS:
        length = tally.events_below / tally.event_count + tally.non_events_below / tally.non_event_count
        positions = np.unique(np.searchsorted(length, np.linspace(0, 2, MOST_ROC_STEPS + 1)))
    return [
        {
            "false_positive_rate": float(1 - tally.non_events_below[position] / tally.non_event_count),
            "sensitivity": float(1 - tally.events_below[position] / tally.event_count),
            "above": divisions.cutoff_at(position) if position else None,
        }
        for position in sorted({divisions.admit_near(position) for position in positions.tolist()}, reverse=True)
    ]


def _area(tally: Tally) -> float:
    pairs_won = dot(tally.events, tally.non_events_below[:-1]) + dot(tally.events, tally.non_events) / 2
    return pairs_won / (tally.event_count * tally.non_event_count)


def _level_influences(tally: Tally, area: float) -> tuple[Floats, Floats]:
    events, non_events = tally.event_count, tally.non_event_count
    outranked_by_event = (tally.non_events_below[:-1] + tally.non_events / 2) / non_events
    outranking_non_event = 1 - (tally.events_below[:-1] + tally.events / 2) / events
    return (
        (outranked_by_event - area) / math.sqrt(events * (events - 1)),
        (outranking_non_event - area) / math.sqrt(non_events * (non_events - 1)),
    )


def _average_precision(tally: Tally) -> Statistic:
    if not tally.event_count:
        return undefined(NO_EVENTS)
    precision = (tally.event_count - tally.events_below[:-1]) / (tally.n - tally.people_below[:-1])
    return statistic(dot(tally.events, precision) / tally.event_count)


def _rank_sum_p(tally: Tally, area: float) -> Statistic:
    if len(tally.risks) == 1:
        return undefined(EQUAL_RISKS)
    ties = dot(tally.people, tally.people**2 - 1) / (tally.n * (tally.n - 1))
    variance = (tally.n + 1 - ties) / (12 * tally.event_count * tally.non_event_count)
    return statistic(upper_tail((area - 0.5) / math.sqrt(variance)))
