"""The report on one risk for each person."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caregauge.errors import CareGaugeError
from caregauge.validation.accuracy import accuracy, yates_decomposition
from caregauge.validation.cutoffs import Counts, best_cutoffs, cutoff_row, decision_curve, default_cutoffs, error_rates
from caregauge.validation.disclosure import Divisions, withheld_reason
from caregauge.validation.discrimination import (
    auc_and_influences,
    auc_statistic,
    discrimination,
    paired_test,
    roc_points,
)
from caregauge.validation.logistic import certain_risks, logistic_calibration
from caregauge.validation.options import MOST_RISK_GROUPS, Options
from caregauge.validation.risk_groups import grouped_calibration
from caregauge.validation.smoothing import smoothed_calibration
from caregauge.validation.statistic import ONE_CLASS, Floats, Section, proportion, statistic, undefined
from caregauge.validation.subgroups import Subgroup, publishable_divisions
from caregauge.validation.tally import Tally

_LOGISTIC_IN_SUBGROUPS = ("log_loss", "calibration_intercept", "calibration_slope")


def two_class_report(
    outcomes: NDArray[np.bool_],
    risks: Floats,
    scores_b: Floats | None,
    subgroups: Mapping[str, list[Subgroup]],
    options: Options,
) -> Section:
    report = risk_report(Tally.of(outcomes, risks), options)
    if scores_b is not None:
        report["comparison"] = _comparison(outcomes, risks, scores_b, options.smallest_group)
    cutoffs = _subgroup_cutoffs(report, options)
    report["subgroups"] = []
    for column, groups in subgroups.items():
        tallies = [Tally.of(outcomes[group.rows], risks[group.rows]) for group in groups]
        for group, section in zip(groups, _subgroup_sections(tallies, cutoffs, options), strict=True):
            if scores_b is not None:
                rows = group.rows
                section["comparison"] = _comparison(outcomes[rows], risks[rows], scores_b[rows], options.smallest_group)
            report["subgroups"].append(group.heading(column) | section)
    return report


def risk_report(tally: Tally, options: Options) -> Section:
    """Everything that follows from risks and outcomes alone."""
    if options.risk_groups == "distinct" and len(tally.risks) > MOST_RISK_GROUPS:
        raise CareGaugeError(
            f"There are {len(tally.risks):,} distinct risks, too many for a group each. Ask for a number of groups."
        )
    # The order below is the order of priority, where hiding individuals rules out some divisions.
    divisions = Divisions(tally, options.smallest_group)
    rule = options.cutoff_rule

    def admitted(cutoffs: Sequence[float]) -> list[float]:
        return [cutoff for cutoff in cutoffs if divisions.admit(tally.position(cutoff, rule))]

    if options.cutoffs and not tally.has_both_classes:
        # Of controls alone, the few above the cutoff are the whole result, and their number tells nobody's outcome.
        divisions.admit(tally.position(options.cutoffs[0], rule), however_few=True)
    cutoffs = admitted(options.cutoffs)
    grouped = grouped_calibration(divisions, options.risk_groups)
    best = best_cutoffs(divisions, rule, options.miss_cost)
    if options.adds_default_cutoffs or not cutoffs:
        cutoffs = sorted({*cutoffs, *admitted(default_cutoffs(divisions, rule))})
    report = {
        **_headline(tally),
        **discrimination(tally),
        **logistic_calibration(tally),
        "certain_risks": certain_risks(tally),
        **yates_decomposition(tally),
        **grouped,
        **smoothed_calibration(tally, options.smallest_group),
        "cutoff_rule": rule,
        "cutoffs": [cutoff_row(divisions, cutoff, rule, options.prevalences) for cutoff in cutoffs],
        "best_cutoffs": best,
        "decision_curve": decision_curve(divisions, options.cutoffs),
        "roc": roc_points(divisions),
    }
    if options.miss_cost is not None:
        report["miss_cost"] = float(options.miss_cost)
    if withheld := [float(cutoff) for cutoff in options.cutoffs if cutoff not in cutoffs]:
        report["withheld_cutoffs"] = withheld
    return report


def _headline(tally: Tally) -> Section:
    return {
        "n": tally.n,
        "events": tally.event_count,
        "prevalence": proportion(tally.event_count, tally.n),
        "mean_risk": statistic(tally.mean_risk),
        "auc": auc_statistic(tally),
        **accuracy(tally),
    }


def _subgroup_cutoffs(report: Section, options: Options) -> list[float]:
    """The caller's cutoffs, or else Youden's. Only one where people are hidden: two could enclose a single person."""
    cutoffs = [row["cutoff"] for row in report["cutoffs"] if row["cutoff"] in options.cutoffs]
    if not cutoffs and (best := report["best_cutoffs"]["youden"]["value"]) is not None:
        cutoffs = [best]
    return cutoffs[:1] if options.smallest_group > 1 else cutoffs


def _subgroup_sections(tallies: list[Tally], cutoffs: list[float], options: Options) -> list[Section]:
    sections: list[dict[str, Any]] = []
    for tally in tallies:
        logistic = logistic_calibration(tally)
        sections.append(
            _headline(tally)
            | {name: logistic[name] for name in _LOGISTIC_IN_SUBGROUPS}
            | {"ici": smoothed_calibration(tally)["ici"], "cutoffs": []}
        )
    for cutoff in cutoffs:
        tables = [Counts.at(tally, tally.position(cutoff, options.cutoff_rule)) for tally in tallies]
        referred, sizes = [table.tp + table.fp for table in tables], [tally.n for tally in tallies]
        publishable = publishable_divisions(referred, sizes, options.smallest_group)
        for section, table, shown in zip(sections, tables, publishable, strict=True):
            if shown:
                section["cutoffs"].append({"cutoff": cutoff} | error_rates(table))
            else:
                section["withheld_cutoffs"] = [cutoff]
    return sections


def _comparison(outcomes: NDArray[np.bool_], risks: Floats, scores_b: Floats, smallest_group: int) -> Section:
    scored = ~np.isnan(scores_b)
    outcomes, risks, scores_b = outcomes[scored], risks[scored], scores_b[scored]
    n = len(outcomes)
    if n < max(smallest_group, 1):
        reason = withheld_reason(smallest_group) if n else "nobody has both scores"
        return {"n": n} | dict.fromkeys(("auc", "auc_b", "difference", "z", "p", "brier", "brier_b"), undefined(reason))
    if 0 < outcomes.sum() < n:
        section = paired_test(auc_and_influences(outcomes, risks), auc_and_influences(outcomes, scores_b))
    else:
        section = dict.fromkeys(("auc", "auc_b", "difference", "z", "p"), undefined(ONE_CLASS))
    section["brier"] = statistic(float(np.mean((risks - outcomes) ** 2)))
    if 0 < len(scored) - n < smallest_group:  # Set against everybody's Brier score, it would give away the rest.
        section["brier"] = undefined(withheld_reason(smallest_group))
    if scores_b.min() >= 0 and scores_b.max() <= 1:
        section["brier_b"] = statistic(float(np.mean((scores_b - outcomes) ** 2)))
    else:
        section["brier_b"] = undefined("the other score is not a probability")
    return {"n": n} | section
