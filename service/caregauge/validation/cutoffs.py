"""What happens when people above a cutoff are referred."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from caregauge.validation.disclosure import Divisions, withheld_reason
from caregauge.validation.risk_groups import FEW_LEVELS
from caregauge.validation.statistic import (
    NO_EVENTS,
    ONE_CLASS,
    ONLY_EVENTS,
    Section,
    Statistic,
    log_scale,
    proportion,
    ratio,
    statistic,
    undefined,
)
from caregauge.validation.tally import CutoffRule, Tally

MOST_TIES = 20
_ROUND_CUTOFFS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_DECISION_THRESHOLDS = (0.001, 0.002, 0.005, *(percent / 100 for percent in range(1, 100)))
_NOBODY_REFERRED = "nobody is referred"
_ALL_REFERRED = "everybody is referred"


class Counts(NamedTuple):
    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def at(cls, tally: Tally, position: int) -> Self:
        fn, tn = int(tally.events_below[position]), int(tally.non_events_below[position])
        return cls(tally.event_count - fn, tally.non_event_count - tn, fn, tn)


def default_cutoffs(divisions: Divisions, rule: CutoffRule) -> list[float]:
    """Every risk of a model that has few, and otherwise the round numbers that divide the people differently."""
    tally = divisions.tally
    if len(tally.risks) <= FEW_LEVELS:
        return sorted({divisions.cutoff_at(position, rule) for position in range(len(tally.risks) + 1)})
    by_position = {tally.position(cutoff, rule): cutoff for cutoff in _ROUND_CUTOFFS}
    return [cutoff for position, cutoff in by_position.items() if 0 < position < len(tally.risks)] or [0.5]


def error_rates(counts: Counts) -> Section:
    tp, fp, fn, tn = counts
    return counts._asdict() | {
        "sensitivity": proportion(tp, tp + fn, NO_EVENTS),
        "specificity": proportion(tn, tn + fp, ONLY_EVENTS),
        "false_positive_rate": proportion(fp, tn + fp, ONLY_EVENTS),
        "false_negative_rate": proportion(fn, tp + fn, NO_EVENTS),
        "ppv": proportion(tp, tp + fp, _NOBODY_REFERRED),
        "npv": proportion(tn, tn + fn, _ALL_REFERRED),
        "accuracy": proportion(tp + tn, sum(counts)),
        "share_referred": proportion(tp + fp, sum(counts)),
    }


def cutoff_row(divisions: Divisions, cutoff: float, rule: CutoffRule, prevalences: Sequence[float]) -> Section:
    tally = divisions.tally
    counts = Counts.at(tally, tally.position(cutoff, rule))
    tp, fp, fn, tn = counts
    rates = error_rates(counts)
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    return {
        "cutoff": float(cutoff),
        **rates,
        "f1": f1(counts),
        "mcc": ratio(tp * tn - fp * fn, math.sqrt(margins), "a row or column of the table is empty"),
        **_youden(counts),
        "lr_positive": _likelihood_ratio(tp, fp, tally, "there are no false positives"),
        "lr_negative": _likelihood_ratio(fn, tn, tally, "there are no true negatives"),
        **_odds_ratios(counts, one_sided=not margins),
        "number_needed_to_detain": _number_needed_to_detain(rates["ppv"]),
        "number_safely_discharged": _number_safely_discharged(rates["npv"]),
        **_predictive_summary(rates["ppv"], rates["npv"]),
        "net_benefit": _net_benefit_statistic(divisions, cutoff),
        "at_prevalences": [_at_prevalence(counts, prevalence) for prevalence in prevalences],
    }


def f1(counts: Counts) -> Statistic:
    return ratio(2 * counts.tp, 2 * counts.tp + counts.fp + counts.fn, "nobody had the outcome or is referred")


def best_cutoffs(divisions: Divisions, rule: CutoffRule, miss_cost: float | None) -> Section:
    """Each criterion is a cost for a miss and one for a false alarm. Ties are listed from the lowest."""
    tally = divisions.tally
    costs: dict[str, tuple[float, float]] = {
        "youden": (tally.non_event_count, tally.event_count),
        "fewest_errors": (1, 1),
    }
    if miss_cost is not None:
        costs["least_cost"] = (miss_cost, 1)
    if not tally.has_both_classes:
        return dict.fromkeys(costs, undefined(ONE_CLASS))
    return {name: _cheapest(divisions, rule, *cost) for name, cost in costs.items()}


def decision_curve(divisions: Divisions, cutoffs: Sequence[float]) -> list[Section]:
    tally = divisions.tally
    points = []
    for threshold in sorted({*_DECISION_THRESHOLDS, *(cutoff for cutoff in cutoffs if 1e-9 < cutoff < 1)}):
        if (benefit := _net_benefit(divisions, threshold)) is None:
            continue
        odds = threshold / (1 - threshold)
        refer_all = tally.prevalence - odds * (1 - tally.prevalence)
        points.append(
            {
                "threshold": float(threshold),
                "net_benefit": benefit,
                "net_benefit_refer_all": refer_all,
                "standardized_net_benefit": benefit / tally.prevalence if tally.event_count else None,
                "net_referrals_avoided": (benefit - refer_all) / odds,
            }
        )
    return points


def _cheapest(divisions: Divisions, rule: CutoffRule, miss_cost: float, false_alarm_cost: float) -> Statistic:
    tally = divisions.tally
    costs = miss_cost * tally.events_below + false_alarm_cost * (tally.non_event_count - tally.non_events_below)
    possible = divisions.admissible()
    # No cutoff from 0 to 1 is below a risk of 0, or above a risk of 1.
    possible[0] &= rule != "above" or tally.risks[0] > 0
    possible[-1] &= rule == "above" or tally.risks[-1] < 1
    cheapest = np.flatnonzero(possible & (costs <= costs[possible].min() * (1 + 1e-14)))[:MOST_TIES]
    ties = [divisions.cutoff_at(position, rule) for position in cheapest if divisions.admit(position)]
    return statistic(ties[0], ties=ties, **error_rates(Counts.at(tally, cheapest[0])))


def _net_benefit(divisions: Divisions, threshold: float) -> float | None:
    """Decision analysis refers at or above its threshold, whichever rule the cutoff table follows."""
    position = divisions.tally.position(threshold, "at_or_above")
    if not divisions.admit(position):
        return None
    counts = Counts.at(divisions.tally, position)
    return (counts.tp - counts.fp * threshold / (1 - threshold)) / divisions.tally.n


def _net_benefit_statistic(divisions: Divisions, cutoff: float) -> Statistic:
    if cutoff == 1:
        return undefined("a threshold of 1 gives false alarms infinite weight")
    benefit = _net_benefit(divisions, cutoff)
    return undefined(withheld_reason(divisions.smallest_group)) if benefit is None else statistic(benefit)


def _youden(counts: Counts) -> Section:
    tp, fp, fn, tn = counts
    if not (pairs := (tp + fn) * (tn + fp)):
        return dict.fromkeys(("youden", "balanced_accuracy", "number_needed_to_diagnose"), undefined(ONE_CLASS))
    index = (tp * tn - fp * fn) / pairs
    return {
        "youden": statistic(index),
        "balanced_accuracy": statistic((index + 1) / 2),
        "number_needed_to_diagnose": ratio(1, index, "Youden's index is not above 0"),
    }


def _likelihood_ratio(events: int, non_events: int, tally: Tally, reason: str) -> Statistic:
    if not tally.has_both_classes:
        return undefined(ONE_CLASS)
    if not non_events:
        return undefined(reason)
    if not events:
        return statistic(0) | {"low": None, "high": None, "note": "no interval, since a cell of the table is 0"}
    value = (events / tally.event_count) / (non_events / tally.non_event_count)
    return log_scale(value, 1 / events - 1 / tally.event_count + 1 / non_events - 1 / tally.non_event_count)


def _odds_ratios(counts: Counts, one_sided: bool) -> Section:
    def odds_ratio(added: float) -> Statistic:
        tp, fp, fn, tn = cells = [count + added for count in counts]
        return log_scale(tp * tn / (fp * fn), sum(1 / cell for cell in cells))

    if all(counts):
        return {"diagnostic_odds_ratio": odds_ratio(0)}
    section = {"diagnostic_odds_ratio": undefined("a cell of the table is 0")}
    return section if one_sided else section | {"diagnostic_odds_ratio_half_added": odds_ratio(0.5)}


def _number_needed_to_detain(ppv: Statistic) -> Statistic:
    if not ppv["value"]:
        return undefined("there are no true positives")
    return statistic(1 / ppv["value"], 1 / ppv["high"], 1 / ppv["low"])


def _number_safely_discharged(npv: Statistic) -> Statistic:
    if npv["value"] in (None, 1):
        return undefined("there are no false negatives")
    return statistic(*(npv[key] / (1 - npv[key]) for key in ("value", "low", "high")))


def _predictive_summary(ppv: Statistic, npv: Statistic) -> Section:
    if reason := ppv.get("reason") or npv.get("reason"):
        return dict.fromkeys(("predictive_summary_index", "number_needed_to_predict"), undefined(reason))
    index = round(ppv["value"] + npv["value"] - 1, 14)  # Or an index of 0 could come out as 2e-16.
    return {
        "predictive_summary_index": statistic(index),
        "number_needed_to_predict": ratio(1, index, "the predictive summary index is not above 0"),
    }


def _at_prevalence(counts: Counts, prevalence: float) -> Section:
    events, non_events = counts.tp + counts.fn, counts.fp + counts.tn
    if events and non_events:
        tp, fn = (count / events * prevalence for count in (counts.tp, counts.fn))
        fp, tn = (count / non_events * (1 - prevalence) for count in (counts.fp, counts.tn))
        ppv, npv = ratio(tp, tp + fp, _NOBODY_REFERRED), ratio(tn, tn + fn, _ALL_REFERRED)
    else:
        ppv = npv = undefined(ONE_CLASS)
    return {"prevalence": float(prevalence), "ppv": ppv, "npv": npv, **_predictive_summary(ppv, npv)}
