"""The choices that a caller can make about a report."""

from collections.abc import Sequence
from dataclasses import dataclass

from caregauge.errors import CareGaugeError
from caregauge.validation.risk_groups import RiskGroups
from caregauge.validation.tally import CutoffRule

DEFAULT_PREVALENCES = (0.01, 0.05, 0.2)
MOST_RISK_GROUPS = 1000


@dataclass(frozen=True)
class Options:
    cutoffs: Sequence[float]
    """Those that the reader cares about, and at which subgroups are compared."""
    adds_default_cutoffs: bool
    cutoff_rule: CutoffRule
    prevalences: Sequence[float]
    miss_cost: float | None
    risk_groups: RiskGroups
    smallest_group: int

    def __post_init__(self) -> None:
        if not all(0 <= cutoff <= 1 for cutoff in self.cutoffs):
            raise CareGaugeError("A cutoff must be from 0 to 1.")
        if self.cutoff_rule not in ("above", "at_or_above"):
            raise CareGaugeError("The cutoff rule must be 'above' or 'at_or_above'.")
        if not all(0 < prevalence < 1 for prevalence in self.prevalences):
            raise CareGaugeError("An assumed prevalence must be above 0 and below 1.")
        if self.miss_cost is not None and not 0 < self.miss_cost <= 1e6:
            raise CareGaugeError("The cost of a miss must be above 0 and at most 1,000,000 false alarms.")
        if self.risk_groups not in (None, "distinct", *range(2, MOST_RISK_GROUPS + 1)):
            raise CareGaugeError(f"Risk groups must be 'distinct' or a number from 2 to {MOST_RISK_GROUPS}.")
