"""A recipe's settings, and the protocol that fills in what they leave open."""

from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta

from caregauge.kinds.linear_svm.compiled import MOST_ROWS
from caregauge.kinds.linear_svm.protocol import COSTS, Judged, Protocol, Sample

Repeats = Annotated[int, Meta(ge=1, le=100)]
Folds = Annotated[int, Meta(ge=2, le=100)]
Cost = Annotated[float, Meta(ge=1e-6, le=1e4)]

_FULL = Protocol()
_REPEATS = ((10, 10), (10, 5), (5, 5), (5, 2), (3, 1), (2, 1), (1, 1))
_PERMUTATIONS = (1000, 500, 200, 100, 0)
# In estimated CPU seconds. Nothing is timed, or one seed would give different models on different machines.
_CROSS_VALIDATION_BUDGET = 120.0
_PERMUTATION_BUDGET = 180.0
_WRAPPER_BUDGET = 0.12
_SHARE_FOR_LARGE_TABLES = 1 / 3  # Many rows make the result steady without many repeats.
_TEST_FOLDS, _FEWEST_TEST_FOLDS = 5, 3


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """None means the full protocol if the data are small enough, and otherwise as much of it as is quick."""

    outer_repeats: Repeats | None = None
    outer_folds: Folds = _FULL.outer_folds
    inner_repeats: Repeats | None = None
    inner_folds: Folds = _FULL.inner_folds
    costs: Annotated[tuple[Cost, ...], Meta(min_length=1, max_length=50)] = COSTS
    balance_classes: bool = _FULL.balance_classes
    wrapper_steps: Annotated[int, Meta(ge=0, le=1000)] | None = None
    wrapper_judged_on: Judged = _FULL.wrapper_judged_on
    rows_per_model: Annotated[int, Meta(ge=20, le=MOST_ROWS)] = _FULL.rows_per_model
    permutations: Annotated[int, Meta(ge=0, le=100_000)] | None = None
    permutation_repeats: Repeats = 1
    permutation_folds: Folds | None = None


class Plan(NamedTuple):
    protocol: Protocol
    test_protocol: Protocol
    permutations: int
    reduced: dict[str, int]
    """The settings that were left open and lowered to suit the data."""


def make_plan(settings: Settings, sample: Sample) -> Plan:
    """The permutation test's settings never change the model."""
    given = {name: value for name in Protocol._fields if (value := getattr(settings, name)) is not None}
    protocol = Protocol(**given)._replace(costs=tuple(sorted(set(settings.costs))))
    share = _SHARE_FOR_LARGE_TABLES if len(sample.outcomes) > _FULL.rows_per_model else 1
    if settings.wrapper_steps is None and _seconds_per_model(protocol, sample) > share * _WRAPPER_BUDGET:
        protocol = protocol._replace(wrapper_steps=0)
    for outer, inner in _REPEATS:
        protocol = protocol._replace(
            outer_repeats=settings.outer_repeats or outer, inner_repeats=settings.inner_repeats or inner
        )
        if _seconds(protocol, sample) <= share * _CROSS_VALIDATION_BUDGET:
            break

    affordable = share * _PERMUTATION_BUDGET
    light = _test_protocol(protocol, settings, settings.permutation_folds or _TEST_FOLDS)
    if settings.permutation_folds is None and 100 * _seconds(light, sample) > affordable:
        light = _test_protocol(protocol, settings, _FEWEST_TEST_FOLDS)
    permutations = settings.permutations
    if permutations is None:
        permutations = next(count for count in _PERMUTATIONS if count * _seconds(light, sample) <= affordable)

    reduced = {
        name: value for name, value in protocol._asdict().items() if name not in given and value != getattr(_FULL, name)
    }
    if settings.permutations is None and permutations < _PERMUTATIONS[0]:
        reduced["permutations"] = permutations
    return Plan(protocol, light, permutations, reduced)


def _test_protocol(protocol: Protocol, settings: Settings, folds: int) -> Protocol:
    repeats = settings.permutation_repeats
    return protocol._replace(outer_repeats=repeats, outer_folds=folds, inner_repeats=repeats, inner_folds=folds)


def _seconds(protocol: Protocol, sample: Sample) -> float:
    partitions = protocol.outer_repeats * sample.fitting_folds(protocol.outer_folds)
    models = protocol.inner_repeats * sample.fitting_folds(protocol.inner_folds)
    return partitions * (models * _seconds_per_model(protocol, sample) + 1e-8 * sample.values.size)


def _seconds_per_model(protocol: Protocol, sample: Sample) -> float:
    """For one inner partition at every cost. The constants are fitted to timings on simulated data."""
    all_rows, columns = sample.values.shape
    rows = min(all_rows * (1 - 1 / sample.fitting_folds(protocol.outer_folds)), protocol.rows_per_model)
    grid = sum(0.5 + min(cost, 100) for cost in protocol.costs)
    seconds = 1.5e-4 + 4e-8 * all_rows + 2e-8 * rows * columns
    if not protocol.wrapper_steps:
        return seconds + rows**2 * (4e-10 * columns + 1e-9 * grid)
    # A step ends at the first candidate that gets every judged row right.
    judged = rows / sample.fitting_folds(protocol.inner_folds) if protocol.wrapper_judged_on == "test" else rows
    candidates = min(protocol.wrapper_steps, columns) * min(columns, 2 ** min(judged - 1, 30))
    return seconds + 1e-8 * rows**1.2 * grid * candidates
