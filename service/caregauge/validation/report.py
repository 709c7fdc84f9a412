"""The whole validation report, from outcomes and probabilities."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from caregauge.errors import CareGaugeError
from caregauge.validation.findings import several_class_findings, two_class_findings
from caregauge.validation.options import DEFAULT_PREVALENCES, Options
from caregauge.validation.risk_groups import RiskGroups
from caregauge.validation.several_classes import several_class_report
from caregauge.validation.statistic import Floats, Section
from caregauge.validation.subgroups import split_into_subgroups
from caregauge.validation.tally import CutoffRule
from caregauge.validation.two_classes import two_class_report


def build_report(
    outcomes: ArrayLike,
    probabilities: ArrayLike,
    *,
    classes: Sequence[str] | None = None,
    risks_b: ArrayLike | None = None,
    groups: Mapping[str, Any] | None = None,
    cutoffs: Sequence[float] | None = None,
    own_cutoff: float | None = None,
    prevalences: Sequence[float] | None = None,
    cutoff_rule: CutoffRule = "above",
    miss_cost: float | None = None,
    risk_groups: RiskGroups = None,
    smallest_group: int = 0,
) -> Section:
    """Plain JSON-ready data, with one row of input for each person.

    outcomes: (n,), 0 or 1, or with several classes the index in `classes`.
    probabilities: (n,) risks, or (n, k) with a column for each of `classes`.
    risks_b: scores to compare against, on any scale, with NaN for gaps. With several classes, (n, k) without gaps.
    groups: for each column's name, (n,) labels.
    own_cutoff: the model's. Without `cutoffs`, it joins the default ones and is where subgroups are compared.
    miss_cost: how many false alarms one miss is worth, to name the cheapest cutoff.
    risk_groups: a number of quantiles or "distinct". By default distinct for up to 20 risks, and otherwise 10.
    smallest_group: no subgroup or range of risks in the report holds fewer people.
    """
    chosen = [] if cutoffs is None else list(dict.fromkeys(map(float, cutoffs)))
    options = Options(
        cutoffs=chosen or ([] if own_cutoff is None else [float(own_cutoff)]),
        adds_default_cutoffs=not chosen,
        cutoff_rule=cutoff_rule,
        prevalences=DEFAULT_PREVALENCES if prevalences is None else prevalences,
        miss_cost=miss_cost,
        risk_groups=risk_groups,
        smallest_group=smallest_group,
    )
    codes, risks = np.asarray(outcomes), np.asarray(probabilities, dtype=np.float64)
    scores_b = None if risks_b is None else np.asarray(risks_b, dtype=np.float64)
    _check_lengths(codes, [("risks", risks), ("risks_b", scores_b), *(groups or {}).items()], smallest_group)
    _check_values(codes, risks, classes, scores_b)
    subgroups = {column: split_into_subgroups(labels, smallest_group) for column, labels in (groups or {}).items()}
    if risks.ndim == 1:
        report = two_class_report(codes.astype(bool), risks, scores_b, subgroups, options)
        findings = two_class_findings(report, options)
    else:
        report = several_class_report(codes.astype(np.intp), risks, list(classes or ()), scores_b, subgroups, options)
        findings = several_class_findings(report)
    return {"n": report["n"], "findings": findings} | report | {"smallest_group": smallest_group}


def adds_up(probabilities: Floats) -> NDArray[np.bool_]:
    """For each row, whether the classes' probabilities make 1, allowing for rounding to two decimals."""
    return np.abs(probabilities.sum(axis=1) - 1) <= 0.005 * probabilities.shape[1]


def _check_lengths(outcomes: NDArray[Any], columns: list[tuple[str, Any]], smallest_group: int) -> None:
    for name, values in columns:
        if values is not None and len(values) != len(outcomes):
            raise CareGaugeError(
                f"There are {len(outcomes):,} outcomes but {len(values):,} values of {name}, "
                f"so row {min(len(values), len(outcomes)) + 1:,} is incomplete."
            )
    if not len(outcomes):
        raise CareGaugeError("There are no outcomes to report on.")
    if len(outcomes) < smallest_group:
        raise CareGaugeError(
            f"A stored report needs at least {smallest_group} people, so that it singles nobody out. "
            f"There are {len(outcomes)}."
        )


def _check_values(
    outcomes: NDArray[Any], risks: Floats, classes: Sequence[str] | None, scores_b: Floats | None
) -> None:
    class_count = 2 if risks.ndim == 1 else risks.shape[1]
    _require(np.isin(outcomes, range(class_count)), f"the outcome must be a whole number from 0 to {class_count - 1}")
    _require(((risks >= 0) & (risks <= 1)).reshape(len(risks), -1).all(axis=1), "a risk must be from 0 to 1")
    if scores_b is not None and scores_b.shape != risks.shape:
        raise CareGaugeError("The scores to compare against need the same shape as the risks: one for each class.")
    if risks.ndim == 1:
        return
    if classes is None or len(classes) != class_count:
        raise CareGaugeError(f"There are {class_count} columns of probabilities, and each needs the name of its class.")
    _require(adds_up(risks), "the probabilities must add up to 1")
    if scores_b is not None:
        _require(~np.isnan(scores_b).any(axis=1), "the scores to compare against have a gap")


def _require(holds: NDArray[np.bool_] | np.bool_, rule: str) -> None:
    if not holds.all():
        raise CareGaugeError(f"Row {int(holds.argmin()) + 1:,}: {rule}.")
