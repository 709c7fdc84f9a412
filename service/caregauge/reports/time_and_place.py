"""When and where, counted coarsely enough that nobody is set apart."""

import calendar
import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.ticker import MaxNLocator

from caregauge.cases.features import DatePart
from caregauge.cases.predictors import date_part
from caregauge.kinds.contract import Picture
from caregauge.reports.drawing import BLUE, INK, chart
from caregauge.reports.small_cells import Shown
from caregauge.reports.tabulation import Run, by_step, span
from caregauge.validation.people import FEWEST_PEOPLE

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
_SHADES = ListedColormap(colormaps["Blues"](np.linspace(0.08, 0.6, 64)))
"""All light enough for dark figures."""


class Scale(NamedTuple):
    """Ordered steps, and the step of each person, or NaN."""

    title: str
    names: Sequence[str]
    steps: np.ndarray

    def runs(self, shown: Shown, outcomes: np.ndarray) -> list[Run]:
        return by_step(shown, self.steps, outcomes, len(self.names), partial(span, self.names))


def time_scales(seconds: np.ndarray) -> list[Scale]:
    """Years first. None at all where only a few people have a date."""
    years = date_part(seconds, "year")
    known = np.sort(years[~np.isnan(years)]).astype(int)
    if len(known) < 2 * FEWEST_PEOPLE:
        return []
    # The earliest and the latest year may be one person's.
    last = known[-FEWEST_PEOPLE]
    first = max(known[FEWEST_PEOPLE - 1], last - _MOST_YEARS)
    names = [str(year) for year in range(first, last + 1)]
    names[0] += " or earlier" if known[0] < first else ""
    names[-1] += " or later" if known[-1] > last else ""
    scales = [Scale("year", names, np.clip(years, first, last) - first)]
    for part, (title, start, steps) in _CYCLES.items():
        if part != "hour" or np.nansum(seconds % 86_400):
            scales.append(Scale(title, steps, date_part(seconds, part) - start))
    return scales


def time_pictures(counted: Sequence[tuple[Scale, list[Run]]]) -> Iterator[Picture]:
    for scale, runs in counted:
        figure, axes = chart(4, 1.8, left=0.6, bottom=0.28)
        steps, is_pooled = len(scale.names), False
        for run, _, (people,) in runs:
            if width := min(run.stop, steps) - run.start:
                style: dict[str, Any] = {"color": "white", "hatch": "////"} if len(run) > 1 else {"color": BLUE}
                is_pooled |= len(run) > 1
                height = people / width
                axes.bar(run.start - 0.38, height, width - 0.24, align="edge", edgecolor=BLUE, linewidth=0.5, **style)
        ticks = range(0, steps, math.ceil(steps / (7 if scale.title == "year" else 12)))
        axes.set_xticks(ticks, [scale.names[tick].split()[0] for tick in ticks], fontsize=7)
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(axis="y")
        note = "A hatched bar pools small counts with their neighbours, and shows the mean." if is_pooled else ""
        yield Picture(f"By {scale.title}", figure, note)


def heat_map(shown: Shown, latitudes: np.ndarray, longitudes: np.ndarray) -> Iterator[Picture]:
    """The grid and its extent follow round numbers and the squares shown, and so no single incident."""
    known = (np.abs(latitudes) <= 90) & (np.abs(longitudes) <= 180) & ((latitudes != 0) | (longitudes != 0))
    if known.sum() < 2 * FEWEST_PEOPLE:
        return
    points = np.column_stack([longitudes[known], latitudes[known]])
    extent = np.ptp(np.quantile(points, [0.01, 0.99], axis=0), axis=0).max()
    step = _FINEST_DEGREES * max(1, math.ceil(extent / _MAP_SQUARES / _FINEST_DEGREES))
    reach = _MAP_SQUARES + 2
    shape, origin = (2 * reach + 1,) * 2, np.floor(np.median(points, axis=0) / step).astype(int) - reach
    places = np.floor(points / step).astype(int) - origin
    off_map = math.prod(shape)
    codes = np.full(len(known), off_map)
    near = ((places >= 0) & (places <= 2 * reach)).all(axis=1)
    codes[known] = np.where(near, np.ravel_multi_index(tuple(places.T), shape, mode="clip"), off_map)
    kept = shown.largest(codes, np.zeros_like(codes), off_map, most=off_map)
    if not kept:
        return
    squares, counts = np.column_stack(np.unravel_index(kept, shape)) + origin, np.bincount(codes)[kept]
    corner, size = squares.min(axis=0), np.ptp(squares, axis=0) + 1
    grid = np.full(size[::-1], np.nan)
    grid[tuple((squares - corner).T[::-1])] = counts
    squeeze = max(math.cos(math.radians(np.median(squares[:, 1]) * step)), 0.5)
    side = 5.2 / max(size[0] * squeeze, size[1], 8)
    figure, axes = chart(max(5.5, side * size[0] * squeeze + 1), side * size[1] + 0.62, left=0.8)
    shade = LogNorm(FEWEST_PEOPLE - 1, counts.max())
    edges = [(corner[axis] + np.arange(size[axis] + 1)) * step for axis in (0, 1)]
    axes.pcolormesh(*edges, grid, cmap=_SHADES, norm=shade, edgecolors="white", linewidth=0.6)
    for (x, y), people in zip((squares + 0.5) * step, counts.tolist(), strict=True):
        axes.text(x, y, str(people), ha="center", va="center", fontsize=6.5, color=INK)
    axes.set(xlabel="Longitude", ylabel="Latitude", aspect=1 / squeeze, anchor="W")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=5)
    yield Picture(
        "Heat map",
        figure,
        f"Squares of {step:.2f}°, about {111 * step:,.0f} km from north to south. The busiest holds {counts.max():,}. "
        f"Those of under {FEWEST_PEOPLE} people are blank, as are far outliers and any that would give a small count "
        "away. Counts follow population and reporting, and are no measure of a neighbourhood's risk.",
    )
