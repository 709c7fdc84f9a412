"""The evidence in each answer, for the model card."""

from collections.abc import Iterator, Sequence
from textwrap import wrap
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.contract import Picture, Scorer

_ITEMS_PER_PICTURE = 16
_MOST_ITEMS = 64
_RAISES, _LOWERS, _OTHER = "#b3421a", "#1f5f99", "#777777"
_TICKS = np.array([1.1, 1.25, 1.5, 2, 3, 5, 10, 30, 100, 1000, 10**5, 10**9])


def draw(scorer: Scorer, details: dict[str, Any]) -> Iterator[Picture]:
    labels = {feature.name: feature.label or feature.name.replace("_", " ") for feature in scorer.predictors}
    rows = [_Row(labels[item["feature"]], item) for item in scorer.describe(UNADJUSTED)["items"]]
    rows.sort(key=lambda row: row.separation, reverse=True)
    reach = max([0.25, *(np.abs(row.shifts).max() for row in rows)])
    for first in range(0, min(len(rows), _MOST_ITEMS), _ITEMS_PER_PICTURE):
        shown = rows[first : first + _ITEMS_PER_PICTURE]
        part = f" ({first + 1} to {first + len(shown)} of {len(rows)} items)" if len(rows) > len(shown) else ""
        yield Picture(
            f"Evidence in each answer{part}",
            _figure(shown, reach),
            "What each answer multiplies the odds by when every item is answered; with fewer answers, each counts "
            "for more. " + " ".join(row.sentence() for row in shown),
        )


class _Row:
    def __init__(self, label: str, item: dict[str, Any]) -> None:
        levels = sorted(item["levels"], key=lambda level: level["log_likelihood_ratio"])
        self.label = label
        self.shifts = item["weight"] * np.array([level["log_likelihood_ratio"] for level in levels])
        self.separation = self.shifts @ [level["likelihood_cases"] - level["likelihood_non_cases"] for level in levels]
        """How much more the item adds for the average case than for the average non-case."""
        self.lowest, self.highest = levels[0]["answer"], levels[-1]["answer"]

    def sentence(self) -> str:
        low, high = np.exp(self.shifts[[0, -1]])
        return f"{self.label}: from {low:.2f} for {self.lowest} to {high:.2f} for {self.highest}."


def _figure(rows: Sequence[_Row], reach: float) -> Figure:
    height = 0.8 + 0.31 * len(rows)
    figure = Figure(figsize=(7.5, height))
    margins = {"left": 0, "right": 1, "wspace": 0, "bottom": 0.55 / height, "top": 1 - 0.25 / height}
    names, lowest, axes, highest = figure.subplots(
        1, 4, sharey=True, width_ratios=(2.4, 1.4, 2.3, 1.4), gridspec_kw=margins
    )
    for place, row in enumerate(rows):
        axes.plot(row.shifts[[0, -1]], [place, place], color=_OTHER, linewidth=1)
        axes.plot(row.shifts[1:-1], np.full(len(row.shifts) - 2, place), "|", color=_OTHER, markersize=6)
        axes.plot(row.shifts[0], place, "<", color=_LOWERS, markersize=5)
        axes.plot(row.shifts[-1], place, ">", color=_RAISES, markersize=5)
        for column, text, width in ((names, row.label, 34), (lowest, row.lowest, 20), (highest, row.highest, 20)):
            column.text(0.02, place, _two_lines(text, width), va="center", fontsize=8, parse_math=False)
        if place % 2 == 0:
            for column in (names, lowest, axes, highest):
                column.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", linewidth=0, zorder=0)
    for column, title in ((names, "Item"), (lowest, "◀ Lowest answer"), (highest, "▶ Highest answer")):
        column.set_title(title, loc="left", x=0.02, fontsize=8, fontweight="bold")
        column.set_xlim(0, 1)
        column.set_axis_off()

    ticks: list[float] = []
    for tick in _TICKS[np.log(_TICKS) <= reach * 1.1][::-1]:
        if not ticks or min(np.log(ticks[-1] / tick), np.log(tick)) > reach / 3:
            ticks.append(tick)
    axes.set_xticks(
        [*-np.log(ticks), 0, *np.log(ticks)],
        [*(f"÷{tick:g}" for tick in ticks), "1", *(f"×{tick:g}" for tick in ticks)],  # noqa: RUF001
    )
    axes.axvline(0, color="black", linewidth=0.8, zorder=1)
    axes.set(xlim=(-1.1 * reach, 1.1 * reach), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.set_xlabel("Effect on the odds, in a full record. Grey ticks are the other answers.", fontsize=8)
    axes.tick_params(labelsize=8)
    axes.spines[["left", "right", "top"]].set_visible(False)
    return figure


def _two_lines(text: str, width: int) -> str:
    if sum(map(str.isupper, text)) > len(text) / 4:  # Capitals are wider.
        width = int(width * 0.85)
    return "\n".join(wrap(text, width, max_lines=2, placeholder="…"))
