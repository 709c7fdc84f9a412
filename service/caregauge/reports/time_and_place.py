"""When and where, counted coarsely enough that nobody is set apart."""

import calendar
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import LogNorm
from matplotlib.ticker import MaxNLocator

from caregauge.cases.features import DatePart
from caregauge.cases.predictors import date_part
from caregauge.kinds.contract import Picture
from caregauge.reports.drawing import BLUE, INK, chart
from caregauge.reports.small_cells import SMALLEST_CELL, Row, cross, kept_rows, runs

NOT_RECORDED = "not recorded"

_CYCLES: dict[DatePart, tuple[str, int, Sequence[str]]] = {
    "month": ("month", 1, calendar.month_abbr[1:]),
    "day": ("day of the month", 1, [str(day) for day in range(1, 32)]),
    "weekday": ("day of the week", 1, calendar.day_abbr[:]),
    "hour": ("hour", 0, [str(hour) for hour in range(24)]),
}
_MOST_YEARS = 120
_MAP_SQUARES = 14
_FINEST_DEGREES = 0.01
"""About a kilometre."""


class Scale(NamedTuple):
    """Ordered steps, and the step of each person. The code after the last step is a gap."""

    title: str
    names: Sequence[str]
    codes: np.ndarray

    def table(self, outcomes: np.ndarray | None = None) -> np.ndarray:
        outcomes = np.zeros_like(self.codes) if outcomes is None else outcomes
        table = cross(self.codes, len(self.names) + 1, outcomes, outcomes.max() + 1)
        return table if table[-1].any() else table[:-1]

    def rows(self, outcomes: np.ndarray | None = None) -> list[Row]:
        table = self.table(outcomes)
        return [Row(self._name(run), table[run].sum(axis=0).tolist()) for run in runs(table) if table[run].any()]

    def _name(self, run: range) -> str:
        names = [*self.names[run.start : run.stop]]
        parts = [" \N{EN DASH} ".join(dict.fromkeys(names[:1] + names[-1:]))] if names else []
        return ", or ".join(parts + [NOT_RECORDED] * (run.stop > len(self.names)))


def time_scales(seconds: np.ndarray) -> list[Scale]:
    """Years first. None at all where only a few people have a date."""
    years = date_part(seconds, "year")
    known = np.sort(years[~np.isnan(years)]).astype(int)
    if len(known) < 2 * SMALLEST_CELL:
        return []
    # The earliest and the latest year may be one person's.
    last = known[-SMALLEST_CELL]
    first = max(known[SMALLEST_CELL - 1], last - _MOST_YEARS)
    names = [str(year) for year in range(first, last + 1)]
    names[0] += " or earlier" if known[0] < first else ""
    names[-1] += " or later" if known[-1] > last else ""
    scales = [_scale("year", names, np.clip(years, first, last) - first)]
    for part, (title, start, steps) in _CYCLES.items():
        if part != "hour" or np.nansum(seconds % 86_400):
            scales.append(_scale(title, steps, date_part(seconds, part) - start))
    return scales


def _scale(title: str, names: Sequence[str], steps: np.ndarray) -> Scale:
    return Scale(title, names, np.nan_to_num(steps, nan=len(names)).astype(np.intp))


def time_pictures(scales: Sequence[Scale]) -> Iterator[Picture]:
    for scale in scales:
        figure, axes = chart(4, 1.8, left=0.6, bottom=0.28)
        counts, steps, is_pooled = scale.table()[:, 0], len(scale.names), False
        for run in runs(counts[:, None]):
            if width := min(run.stop, steps) - run.start:
                style = {"color": "white", "hatch": "////"} if len(run) > 1 else {"color": BLUE}
                is_pooled |= len(run) > 1
                height = counts[run].sum() / width
                axes.bar(run.start - 0.38, height, width - 0.24, align="edge", edgecolor=BLUE, linewidth=0.5, **style)
        ticks = range(0, steps, math.ceil(steps / (7 if scale.title == "year" else 12)))
        axes.set_xticks(ticks, [scale.names[tick].split()[0] for tick in ticks], fontsize=7)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y")
        note = "A hatched bar pools small counts with their neighbours, and shows the mean." if is_pooled else ""
        yield Picture(f"By {scale.title}", figure, note)


def heat_map(latitudes: np.ndarray, longitudes: np.ndarray) -> Iterator[Picture]:
    """The grid and its extent follow round numbers and the squares shown, and so no single incident."""
    known = (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180) & ((latitudes != 0) | (longitudes != 0))
    if known.sum() < 2 * SMALLEST_CELL:
        return
    points = np.column_stack([longitudes[known], latitudes[known]])
    span = np.ptp(np.quantile(points, [0.01, 0.99], axis=0), axis=0).max()
    step = _FINEST_DEGREES * max(1, math.ceil(span / _MAP_SQUARES / _FINEST_DEGREES))
    squares, counts = np.unique(np.floor(points / step).astype(int), axis=0, return_counts=True)
    near = (np.abs(squares - np.median(points, axis=0) / step) <= _MAP_SQUARES + 2).all(axis=1)
    squares, counts = squares[near], counts[near]
    shown = kept_rows(counts[:, None], most=len(counts))
    while shown and 0 < known.sum() - counts[shown].sum() < SMALLEST_CELL:
        shown.pop()
    if not shown:
        return
    squares, counts = squares[shown], counts[shown]
    corner, size = squares.min(axis=0), np.ptp(squares, axis=0) + 1
    grid = np.full(size[::-1], np.nan)
    grid[tuple((squares - corner).T[::-1])] = counts
    squeeze = max(math.cos(math.radians(np.median(squares[:, 1]) * step)), 0.5)
    side = 5.2 / max(size[0] * squeeze, size[1], 8)
    figure, axes = chart(max(5.5, side * size[0] * squeeze + 1), side * size[1] + 0.62, left=0.8)
    shade = LogNorm(SMALLEST_CELL / 2, counts.max())
    edges = [(corner[axis] + np.arange(size[axis] + 1)) * step for axis in (0, 1)]
    axes.pcolormesh(*edges, grid, cmap=colormaps["Blues"], norm=shade, edgecolors="white", linewidth=0.6)
    for (x, y), people in zip((squares + 0.5) * step, counts.tolist(), strict=True):
        colour = "white" if shade(people) > 0.68 else INK
        axes.text(x, y, str(people), ha="center", va="center", fontsize=6.5, color=colour)
    axes.set(xlabel="Longitude", ylabel="Latitude", aspect=1 / squeeze, anchor="W")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=5)
    yield Picture(
        "Heat map",
        figure,
        f"Squares of {step:.2f}°, about {111 * step:,.0f} km from north to south. The busiest holds {counts.max():,}. "
        f"Those of under {SMALLEST_CELL} people are blank, as are far outliers. Counts follow population and "
        "reporting, and are no measure of a neighbourhood's risk.",
    )
