"""Calibration by risk group: the table, Hosmer-Lemeshow and the grouped terms of the Brier score."""

import math
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from caregauge.validation.disclosure import Divisions
from caregauge.validation.statistic import Section, dot, proportion, statistic, undefined
from caregauge.validation.tally import Tally

RiskGroups = int | Literal["distinct"] | None

FEW_LEVELS = 20
"""Up to this many distinct risks, as from a tree or a point score, each gets its own group and cutoff."""


def grouped_calibration(divisions: Divisions, requested: RiskGroups) -> Section:
    tally = divisions.tally
    if requested is None:
        requested = "distinct" if len(tally.risks) <= FEW_LEVELS else 10
    wanted = range(len(tally.risks) + 1) if requested == "distinct" else _quantile_edges(tally, requested)
    edges = np.array([position for position in wanted if divisions.admit(position)])
    people, events = np.diff(tally.people_below[edges]), np.diff(tally.events_below[edges])
    risks = np.add.reduceat(tally.people * tally.risks, edges[:-1]) / people
    rates = events / people
    shares = people / tally.n
    reliability = dot(shares, (risks - rates) ** 2)
    resolution = dot(shares, rates * (1 - rates))
    return {
        "grouping": "distinct_risks" if requested == "distinct" else f"quantiles_{requested}",
        "risk_groups": [
            {
                "up_to": divisions.cutoff_at(edge),
                "n": int(n),
                "events": int(count),
                "mean_risk": float(risk),
                "observed": proportion(int(count), int(n)),
            }
            for edge, n, count, risk in zip(edges[1:], people, events, risks, strict=True)
        ],
        "sanders_modified_brier": statistic(resolution + reliability),
        "sanders_resolution": statistic(resolution),
        "murphy_resolution": statistic(dot(shares, (rates - tally.prevalence) ** 2)),
        "reliability_in_the_small": statistic(reliability),
        "average_assessment_error": statistic(math.sqrt(reliability)),
        "ece": statistic(dot(shares, np.abs(risks - rates))),
        **_hosmer_lemeshow(Tally(risks, people, events)),
    }


def _quantile_edges(tally: Tally, groups: int) -> list[int]:
    """As Stata cuts: a group ends with the person at rank ceil(nk / groups), and everybody tied with them."""
    last_ranks = [-(-tally.n * k // groups) - 1 for k in range(1, groups + 1)]
    return sorted({0, *(tally.level_of_rank(last_ranks) + 1).tolist()})


def _hosmer_lemeshow(groups: Tally) -> Section:
    variances = groups.people * groups.risks * (1 - groups.risks)
    if not (variances > 0).all():
        reason = "a group's risk is exactly 0 or 1"
        return dict.fromkeys(("hosmer_lemeshow_chi2", "hosmer_lemeshow_p"), undefined(reason))
    with np.errstate(over="ignore"):
        chi2 = ((groups.events - groups.people * groups.risks) ** 2 / variances).sum()
    # No degrees of freedom are lost, since the risks were not fitted to these outcomes.
    return {"hosmer_lemeshow_chi2": statistic(chi2), "hosmer_lemeshow_p": statistic(chdtrc(len(variances), chi2))}
