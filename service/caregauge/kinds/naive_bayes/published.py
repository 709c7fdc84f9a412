"""A model from printed tables. Nothing is fitted, so it is the plain product of their likelihood ratios."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.cases.features import Feature, fold
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Parameters
from caregauge.kinds.naive_bayes.evidence import Evidence, Weighting
from caregauge.kinds.naive_bayes.items import Item, Items
from caregauge.kinds.naive_bayes.stored import to_parameters
from caregauge.kinds.printed import not_a_feature, rounds_to_one

_SMALLEST_SHARE = 1e-9


class Shares(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The share of each class that gives one answer."""

    non_cases: float
    cases: float


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    base_rate: Annotated[float, Meta(ge=0.00001, le=0.99999)]
    items: Annotated[dict[str, dict[str, Shares]], Meta(min_length=1)]
    """For each feature, the shares by level, or by the lowest value of each bin."""


def parameters(spec: Spec, predictors: Sequence[Feature], classes: Sequence[str]) -> Parameters:
    if len(classes) != 2:
        raise CareGaugeError(f"Naive Bayes needs two classes, not {len(classes)}.")
    columns = {feature.name: column for column, feature in enumerate(predictors)}
    items, rows = [], []
    for name, table in spec.items.items():
        if name not in columns:
            raise CareGaugeError(f"The item {name!r} {not_a_feature(predictors)}")
        _check_shares(name, table)
        feature = predictors[columns[name]]
        edges, shares = (None, _by_level(feature, table)) if feature.has_levels else _by_bin(name, table)
        _check_totals(name, shares)
        items.append(Item(columns[name], len(shares), edges))
        rows += [*shares, Shares(1.0, 1.0)]
    likelihoods = np.array([[row.non_cases for row in rows], [row.cases for row in rows]])
    return to_parameters(Evidence(spec.base_rate, Items(items), likelihoods, Weighting.plain(len(items))), None)


def _by_level(feature: Feature, table: Mapping[str, Shares]) -> list[Shares]:
    """One level may be left out, as "no" often is in print. It gets what the others leave."""
    levels, given = {fold(level): level for level in feature.levels}, {}
    for text, shares in table.items():
        if fold(text) not in levels:
            raise CareGaugeError(f"{feature.name}: {text!r} is not one of its levels: {', '.join(feature.levels)}.")
        if levels[fold(text)] in given:
            raise CareGaugeError(f"{feature.name}: the level {text!r} is given twice.")
        given[levels[fold(text)]] = shares
    missing = [level for level in feature.levels if level not in given]
    if len(missing) > 1:
        raise CareGaugeError(f"{feature.name}: only one level may be left out, but these are: {', '.join(missing)}.")
    if missing:
        rest = Shares(1 - sum(row.non_cases for row in given.values()), 1 - sum(row.cases for row in given.values()))
        if min(rest.non_cases, rest.cases) < _SMALLEST_SHARE:
            raise CareGaugeError(
                f"{feature.name}: the shares add up to 1 or more, which leaves none for {missing[0]!r}."
            )
        given[missing[0]] = rest
    return [given[level] for level in feature.levels]


def _by_bin(name: str, table: Mapping[str, Shares]) -> tuple[list[float], list[Shares]]:
    bins = {}
    for text, shares in table.items():
        try:
            lowest = float(text)
        except ValueError:
            lowest = math.nan
        if not math.isfinite(lowest):
            raise CareGaugeError(f"{name} is a quantity, so name each bin by its lowest value, not {text!r}.")
        if lowest in bins:
            raise CareGaugeError(f"{name}: two bins start at {text}.")
        bins[lowest] = shares
    return sorted(bins)[1:], [bins[lowest] for lowest in sorted(bins)]


def _check_shares(name: str, table: Mapping[str, Shares]) -> None:
    for text, shares in table.items():
        if not (_SMALLEST_SHARE <= shares.cases <= 1 and _SMALLEST_SHARE <= shares.non_cases <= 1):
            raise CareGaugeError(
                f"{name}: the shares for {text!r} must be above 0 and at most 1. Write 19.4% as 0.194, "
                "and a printed 0, which would settle a case on one answer, as half of the last printed digit."
            )


def _check_totals(name: str, shares: Sequence[Shares]) -> None:
    if len(shares) < 2:
        raise CareGaugeError(f"{name} needs at least two levels or bins.")
    for side in Shares.__struct_fields__:
        total = sum(getattr(row, side) for row in shares)
        if not rounds_to_one(total, len(shares)):
            raise CareGaugeError(f"{name}: the shares of `{side}` add up to {total:.4g}, not 1.")
