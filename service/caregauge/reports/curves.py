"""A validation report's pictures. They plot its stored points, and compute no statistic."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from caregauge.kinds.contract import Picture
from caregauge.reports.drawing import BLUE, COLOURS, MARKERS, MUTED, STRIPE, WIDE_INCHES, chart, shortened
from caregauge.reports.wording import figure as in_words

Report = dict[str, Any]
Series = list[tuple[Report, dict[str, Any]]]
"""Each risk's report, with the style of its line."""

_SIDE_INCHES = 3.1
_LEGEND_ROW_INCHES = 0.165
_MOST_SUBGROUPS = 45
_REFERENCE: dict[str, Any] = {"color": MUTED, "linestyle": "--", "linewidth": 0.9}


def curves(report: Report) -> Iterator[Picture]:
    """Of several classes, the commonest are each drawn against the rest."""
    series: Series = [(report, {"color": BLUE, "label": "This model"})]
    if "classes" in report:
        commonest = sorted(report["classes"], key=lambda entry: -entry["events"])
        series = [
            (entry, {"color": colour, "marker": marker, "markersize": 3.5, "label": shortened(entry["class"], 42)})
            for entry, colour, marker in zip(commonest, COLOURS, MARKERS, strict=False)
        ]
    for points, draw in (("roc", _roc), ("risk_groups", _calibration), ("decision_curve", _decision)):
        if drawable := [(entry, style) for entry, style in series if entry.get(points)]:
            yield draw(report, drawable)


def _roc(report: Report, series: Series) -> Picture:
    figure, axes = _square(series, "False alarms, of those without the outcome", "Found, of those with the outcome")
    for entry, style in series:
        axes.plot(*_columns(entry["roc"], "false_positive_rate", "sensitivity"), markevery=0.2, **style)
    axes.plot([0, 1], [0, 1], label="Chance", **_REFERENCE)
    axes.set(xlim=(0, 1), ylim=(0, 1.01), yticks=np.linspace(0, 1, 6))
    _legend(figure, axes)
    words = f"The further above the diagonal, the better people are ranked. AUC {in_words(report['auc'])}."
    return Picture("Ranking (ROC curve)", figure, words)


def _calibration(report: Report, series: Series) -> Picture:
    figure, axes = _square(series, "Risk given", "Share who had the outcome")
    highest = 0.0
    for entry, style in series:
        groups = entry["risk_groups"]
        risks = [group["mean_risk"] for group in groups]
        observed, low, high = _columns([group["observed"] for group in groups], "value", "low", "high")
        highest = max(highest, *risks, *high)
        if "classes" in report:
            axes.plot(risks, observed, linewidth=1, **style)
            continue
        axes.vlines(risks, low, high, color=BLUE, linewidth=0.9)
        axes.plot(risks, observed, "o", color=BLUE, markersize=3.5, label="Groups of like risk, with 95% intervals")
        if curve := entry.get("calibration_curve"):
            axes.plot(*_columns(curve, "risk", "observed"), color=BLUE, linewidth=1, alpha=0.6, label="Smoothed")
    limit = min(1.0, 1.08 * highest)
    axes.plot([0, limit], [0, limit], label="Risks match what happened", **_REFERENCE)
    axes.set(xlim=(0, limit), ylim=(0, limit))
    _legend(figure, axes)
    words = "Below the diagonal, risks run too high; above it, too low."
    if "calibration_slope" in report:
        words += f" Slope {in_words(report['calibration_slope'])}."
    return Picture("Calibration", figure, words)


def _decision(report: Report, series: Series) -> Picture:
    figure, axes = _square(series, "Risk at which a referral is worth making", "Net benefit, per person screened")
    highest, reach = 0.01, 0.1
    for entry, style in series:
        thresholds, benefit, of_all = _columns(
            entry["decision_curve"], "threshold", "net_benefit", "net_benefit_refer_all"
        )
        axes.plot(thresholds, benefit, markevery=max(1, len(thresholds) // 6), **style)
        highest = max(highest, *benefit, *of_all)
        reach = max([reach, *(thresholds[benefit > 0] + 0.1)])
        if "classes" not in report:
            axes.plot(thresholds, of_all, label="Refer everybody", **_REFERENCE)
    axes.plot([0, 1], [0, 0], color=MUTED, linestyle=":", linewidth=1.2, label="Refer nobody")
    axes.set(xlim=(0, min(1, reach)), ylim=(-0.15 * highest, 1.08 * highest))
    _legend(figure, axes)
    words = "Cases found, less false alarms weighted by the threshold. The model helps where it beats the simple rules."
    return Picture("Usefulness (decision curve)", figure, words)


def subgroups(report: Report) -> Iterator[Picture]:
    groups = report["subgroups"][:_MOST_SUBGROUPS]
    if len(groups) < 2:
        return
    second = ("accuracy", "Accuracy") if "classes" in report else ("observed_expected", "Observed ÷ expected")
    height = 0.6 + 0.18 * len(groups)
    figure = Figure(figsize=(WIDE_INCHES, height))
    bottom, body = 0.3 / height, 1 - 0.6 / height
    stripes = figure.add_axes((0, bottom, 1, body), xlim=(0, 1), ylim=(len(groups) - 0.5, -0.5))
    stripes.set_axis_off()
    stripes.hlines(range(0, len(groups), 2), 0, 1, color=STRIPE, linewidth=13)
    labels = [f"{shortened(group['column'], 18)}: {shortened(group['group'], 30)}" for group in groups]
    for row, label in enumerate(labels):
        stripes.text(0.008, row, label, va="center")
    start = min(0.43, 0.05 + 0.009 * max(map(len, labels)))
    width = (0.93 - start) / 2
    for left, (name, title) in zip((start, 0.98 - width), (("auc", "AUC"), second), strict=True):
        axes = figure.add_axes((left, bottom, width, body), ylim=stripes.get_ylim(), yticks=[], facecolor="none")
        _forest(axes, [group[name] for group in groups], 1 if name == "observed_expected" else report[name]["value"])
        axes.set_title(title, fontweight="bold")
    words = "With 95% intervals. The dashed line marks everybody's figure"
    words += "." if "classes" in report else ", or 1 for observed ÷ expected: to its left, risks run too high."
    part = f", the first {len(groups)}" if len(groups) < len(report["subgroups"]) else ""
    yield Picture(f"Each subgroup{part}", figure, words)


def _forest(axes: Axes, statistics: list[Report], reference: float | None) -> None:
    values, low, high = _columns(statistics, "value", "low", "high")
    axes.hlines(range(len(values)), low, high, color=BLUE, linewidth=1)
    axes.plot(values, range(len(values)), "o", color=BLUE, markersize=3.5)
    if reference is not None:
        axes.axvline(reference, **_REFERENCE)
    # One tiny group's interval must not squeeze all the others together.
    axes.set_xlim(right=min(axes.get_xlim()[1], 1.1 * np.nanmax([2.5, *values])))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.spines[["top", "left", "right"]].set_visible(False)


def _square(series: Series, across: str, up: str) -> tuple[Figure, Axes]:
    legend_inches = _LEGEND_ROW_INCHES * max(len(series) + 1, 3)
    figure, axes = chart(_SIDE_INCHES, _SIDE_INCHES - 0.1 + legend_inches, 0.6, 0.5 + legend_inches)
    axes.set(xlabel=across, ylabel=up)
    axes.grid()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%".replace("-", "\N{MINUS SIGN}"))
    return figure, axes


def _legend(figure: Figure, axes: Axes) -> None:
    """The lines are named outright, or a class that begins with an underscore would be skipped."""
    lines: list[Line2D] = list(axes.lines)
    below_label = axes.get_position().y0 - 0.45 / figure.get_figheight()
    labels = [str(line.get_label()) for line in lines]
    figure.legend(lines, labels, loc="upper left", bbox_to_anchor=(0, below_label), fontsize=7.5, borderaxespad=0.2)


def _columns(points: list[Report], *names: str) -> list[np.ndarray]:
    return [np.array([math.nan if point.get(name) is None else point[name] for point in points]) for name in names]
