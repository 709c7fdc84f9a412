"""A linear model from a publication's printed weights."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.cases.features import Feature
from caregauge.errors import CareGaugeError
from caregauge.kinds.contract import Parameters
from caregauge.kinds.linear_svm.columns import Column
from caregauge.kinds.linear_svm.hyperplane import Hyperplane, Sigmoid
from caregauge.kinds.linear_svm.stored import StoredModel
from caregauge.kinds.printed import not_a_feature, rounds_to_one

Number = Annotated[float, Meta(ge=-1e15, le=1e15)]
Positive = Annotated[float, Meta(ge=1e-15, le=1e15)]


class Weighting(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A quantity's weight and the scaling that it applies to, or the weights of a feature's levels."""

    weight: Number | None = None
    mean: Number | None = None
    sd: Positive | None = None
    range: tuple[Number, Number] | None = None
    levels: dict[str, Number] = {}
    shares: dict[str, Annotated[float, Meta(ge=0, le=1)]] = {}


class Link(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The log odds are `intercept + slope * decision score`."""

    slope: Positive
    intercept: Number = 0.0


class Spec(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    weights: Annotated[dict[str, Number | Weighting], Meta(min_length=1)]
    intercept: Number
    log_odds: Link
    base_rate: Annotated[float, Meta(gt=0, lt=1)]


class _Term(NamedTuple):
    column: Column
    weight: float
    centre: float
    at_centre: float
    """What it adds to the published decision score there."""
    spread: float | None = None


def parameters(spec: Spec, predictors: Sequence[Feature], classes: Sequence[str]) -> Parameters:
    if len(classes) != 2:
        raise CareGaugeError(f"Linear weights separate two classes, not {len(classes)}.")
    indexes = {feature.name: index for index, feature in enumerate(predictors)}
    terms: list[_Term] = []
    for name, given in spec.weights.items():
        if name not in indexes:
            raise _fault(name, f"it {not_a_feature(predictors)}")
        weighting = given if isinstance(given, Weighting) else Weighting(weight=given)
        feature = predictors[indexes[name]]
        terms += (_levels if feature.has_levels else _quantity)(indexes[name], feature, weighting)
    if not any(term.weight for term in terms):
        raise CareGaugeError("Every one of the `weights` is 0.")
    columns, weights, centres, at_centres, spreads = map(list, zip(*terms, strict=True))
    return StoredModel(
        columns,
        Hyperplane(np.array(weights), np.array(centres), spec.intercept + sum(at_centres)),
        Sigmoid(spec.log_odds.intercept, spec.log_odds.slope),
        spec.base_rate,
        spreads=None if None in spreads else spreads,
    ).to_parameters()


def _quantity(index: int, feature: Feature, given: Weighting) -> list[_Term]:
    if given.weight is None or given.levels or given.shares:
        raise _fault(feature.name, f"a {feature.type} takes one `weight`, and no `levels` or `shares`.")
    if feature.optional and given.mean is None:
        raise _fault(feature.name, "it is optional, so it needs the `mean` that stands in for an unknown answer.")
    origin, unit = 0.0, 1.0
    if given.sd is not None:
        if given.mean is None or given.range:
            raise _fault(feature.name, "scale it either by `mean` and `sd`, or by `range`.")
        origin, unit = given.mean, given.sd
    elif given.range:
        origin, unit = given.range[0], given.range[1] - given.range[0]
        if unit < 1e-15:
            raise _fault(feature.name, "`range` is the lowest value and then the highest.")
        if given.mean is not None and not given.range[0] <= given.mean <= given.range[1]:
            raise _fault(feature.name, "its `mean` lies outside its `range`.")
    weight, centre = given.weight / unit, origin if given.mean is None else given.mean
    return [_Term(Column(index), weight, centre, weight * (centre - origin), given.sd)]


def _levels(index: int, feature: Feature, given: Weighting) -> list[_Term]:
    if given != Weighting(levels=given.levels, shares=given.shares):
        raise _fault(feature.name, "it has levels, so give their weights as `levels: {LEVEL: WEIGHT, ...}`.")
    if (feature.optional or feature.open) and not given.shares:
        raise _fault(feature.name, "its answer can be unknown, so it needs the `shares` of its levels to stand in.")
    for key, by_level in (("levels", given.levels), ("shares", given.shares or given.levels)):
        if unknown := [level for level in by_level if level not in feature.levels]:
            raise _fault(feature.name, f"`{key}` has `{unknown[0]}`, but its levels are {', '.join(feature.levels)}.")
        if missing := [level for level in feature.levels if level not in by_level]:
            raise _fault(feature.name, f"`{key}` lacks `{missing[0]}`. Give every level, even those that are 0.")
    total = sum(given.shares.values())
    if given.shares and not rounds_to_one(total, len(given.shares)):
        raise _fault(feature.name, f"its `shares` add up to {total:g}, not 1.")
    shares = [given.shares[text] / total if given.shares else 0.0 for text in feature.levels]
    return [
        _Term(
            Column(index, level),
            given.levels[text],
            share,
            given.levels[text] * share,
            (share * (1 - share)) ** 0.5 if given.shares else None,
        )
        for level, (text, share) in enumerate(zip(feature.levels, shares, strict=True))
    ]


def _fault(name: str, message: str) -> CareGaugeError:
    return CareGaugeError(f"Under `weights`, `{name}`: {message}")
