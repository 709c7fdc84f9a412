"""Checks on a publication's figures that every kind makes alike."""

from collections.abc import Sequence

from caregauge.cases.features import Feature
from caregauge.wording import joined

ROUNDING = 0.005 + 1e-9
"""How far a share printed to two decimals can be from the true one."""
_MOST_ROUNDING = 0.1
"""The errors of many shares mostly cancel, so a total further off than this is a mistake."""


def rounds_to_one(total: float, shares: int) -> bool:
    return abs(total - 1) <= min(ROUNDING * shares, _MOST_ROUNDING)


def not_a_feature(predictors: Sequence[Feature]) -> str:
    return f"is not one of the features: {joined([feature.name for feature in predictors], 30)}."
