"""Keeps retraining from narrowing the numbers that callers may send."""

from collections.abc import Sequence

from msgspec.structs import replace

from caregauge.cases.features import Feature
from caregauge.scoring.definition import Definition
from caregauge.scoring.recipe import Declaration
from caregauge.training.roles import declarations

_MOST_WIDENING = 2
"""A range that would grow by more belongs to other units, or to data with a mistake in them."""


def with_ranges_kept(definition: Definition, earlier: Sequence[Feature]) -> Definition:
    """Inferred bounds move a little with every sample, which would make each promotion a breaking one."""
    before = {feature.name: feature for feature in earlier}
    declared = declarations(definition.recipe, (feature.name for feature in definition.features))
    features = [_widened(one, before.get(one.name), declared[one.name]) for one in definition.features]
    return replace(definition, features=tuple(features))


def _widened(new: Feature, old: Feature | None, declared: Declaration) -> Feature:
    if old is None or new.type != "number" or old.type != "number":
        return new
    if new.min is None or new.max is None or old.min is None or old.max is None:
        return new
    low = new.min if declared.min is not None else min(new.min, old.min)
    high = new.max if declared.max is not None else max(new.max, old.max)
    return replace(new, min=low, max=high) if high - low <= _MOST_WIDENING * (new.max - new.min) else new
