"""A column's people, counted by level or by range, and by class."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from caregauge.cases.features import Feature
from caregauge.reports.small_cells import Row, Shown
from caregauge.reports.subtraction import cross
from caregauge.validation.people import FEWEST_PEOPLE

_NOT_RECORDED = "not recorded"
_MOST_ROWS = 25


class Column(NamedTuple):
    feature: Feature
    values: np.ndarray

    @property
    def title(self) -> str:
        return self.feature.label or self.feature.name


class Run(NamedTuple):
    """Neighbouring steps that are shown as one. The step after a scale's last is "not recorded"."""

    steps: range
    name: str
    counts: list[int]


def by_class(shown: Shown, column: Column, outcomes: np.ndarray) -> Sequence[Row | Run]:
    """Empty if everybody would be in one row."""
    feature, known = column.feature, column.values[~np.isnan(column.values)]
    if feature.type == "category":
        return by_level(shown, column, outcomes, _MOST_ROWS, largest_first=False)
    if feature.has_levels:
        runs = by_step(shown, column.values, outcomes, len(feature.levels), partial(span, feature.levels))
    elif len(known) < FEWEST_PEOPLE:
        return []
    else:  # Round edges from the middle of the range, since its ends are single people's values.
        low, high = np.quantile(known, [0.05, 0.95])
        whole = bool((known % 1 == 0).all())
        edges = MaxNLocator(10, integer=whole, steps=[1, 2, 5, 10]).tick_values(low, max(high, low + whole))
        steps = np.where(np.isnan(column.values), np.nan, np.searchsorted(edges, column.values, side="right"))
        runs = by_step(shown, steps, outcomes, len(edges) + 1, partial(_between, edges, whole))
    return runs if len(runs) > 1 else []


def by_level(shown: Shown, column: Column, outcomes: np.ndarray, most: int, largest_first: bool = True) -> list[Row]:
    """Empty if no level can stand alone. The pool's members are not named, since a rare name may be a person's."""
    names = [*column.feature.levels, f"({_NOT_RECORDED})"]
    codes = np.nan_to_num(column.values, nan=len(names) - 1).astype(np.intp)
    kept = shown.largest(codes, outcomes, len(names), most)
    table = cross(codes, len(names), outcomes, outcomes.max() + 1)
    rows = [Row(names[level], table[level].tolist()) for level in (kept if largest_first else sorted(kept))]
    rest = table.sum(axis=0) - table[kept].sum(axis=0)
    return [*rows, Row("(all others)", rest.tolist())] if rows and rest.any() else rows


def by_step(
    shown: Shown, steps: np.ndarray, outcomes: np.ndarray, length: int, name: Callable[[int, int], str]
) -> list[Run]:
    """`steps` run from 0 to under `length`, or are NaN. `name` words a run from its first and last step."""
    codes = np.nan_to_num(steps, nan=length).astype(np.intp)
    table = cross(codes, max(length, codes.max() + 1), outcomes, outcomes.max() + 1)
    runs = []
    for run in shown.runs(codes, outcomes, len(table)):
        parts = [name(run.start, min(run.stop, length) - 1)] if run.start < length else []
        words = ", or ".join(parts + [_NOT_RECORDED] * (run.stop > length))
        runs.append(Run(run, words, table[run].sum(axis=0).tolist()))
    return [run for run in runs if any(run.counts)]


def span(names: Sequence[str], first: int, last: int) -> str:
    return names[first] if first == last else f"{names[first]} \N{EN DASH} {names[last]}"


def _between(edges: Sequence[float], whole: bool, first: int, last: int) -> str:
    """Step 0 lies below the first edge."""
    if last == len(edges):
        return f"{edges[first - 1]:,.10g} or more" if first else "any"
    if not first:
        return f"under {edges[last]:,.10g}"
    low, high = edges[first - 1], edges[last]
    if whole:
        return f"{low:,.0f}" if high - low == 1 else f"{low:,.0f} to {high - 1:,.0f}"
    return f"{low:,.10g} to under {high:,.10g}"
