"""The weights beside their stability, and the permutation distribution."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from caregauge.kinds.contract import Picture
from caregauge.kinds.linear_svm.scorer import LinearSvmScorer

WIDTH_INCHES = 7.5
MOST_WEIGHTS = 25
MOST_BARS = 50
LABEL_CHARACTERS = 38
FONT_SIZE = 8
SIGNIFICANT = 0.05
INK, BLUE, ORANGE, GREY, STRIPE = "#1a1a1a", "#1f5fa8", "#b34700", "#8a939c", "#f0f3f6"


def draw(scorer: LinearSvmScorer, details: dict[str, Any]) -> Iterator[Picture]:
    if scorer.used:
        yield _weights(scorer)
    if test := details.get("permutation_test"):
        yield _permutations(test)


def _weights(scorer: LinearSvmScorer) -> Picture:
    model = scorer.model
    weights = model.sigmoid.slope * model.plane.weights * np.array(model.spreads or 1)
    total = np.count_nonzero(model.plane.weights)
    shown = np.argsort(-np.abs(weights), kind="stable")[: min(total, MOST_WEIGHTS)].tolist()
    labels = [_label(scorer, place) for place in shown]
    wrapped = [textwrap.fill(label, LABEL_CHARACTERS, max_lines=2, placeholder="…") for label in labels]
    row_inches = 0.3 if any("\n" in label for label in wrapped) else 0.21
    figure = Figure(figsize=(WIDTH_INCHES, 1.1 + row_inches * len(shown)), layout="constrained")
    widths = [3, 1.7, 1.7] if model.stability else [1]
    panels = figure.subplots(1, len(widths), sharey=True, width_ratios=widths, squeeze=False)[0]
    for axes in panels:
        _style(axes)
        axes.tick_params(axis="y", length=0)
        for row in range(0, len(shown), 2):
            axes.axhspan(row - 0.5, row + 0.5, color=STRIPE, linewidth=0, zorder=0)

    unit = "standard deviation" if model.spreads else "unit"
    _signed_bars(panels[0], weights[shown])
    panels[0].set_yticks(range(len(shown)), wrapped, parse_math=False)
    panels[0].set_ylim(len(shown) - 0.5, -0.5)
    panels[0].set_xlabel(f"Log odds per {unit}\n(right: towards the outcome)", fontsize=FONT_SIZE)
    largest = ", ".join(f"{label} ({weights[place]:+.2g})" for label, place in zip(labels[:5], shown, strict=False))
    description = f"Bars of the weights in log odds per {unit}. The largest: {largest}."
    if model.stability:
        description += _stability(figure, panels[1], panels[2], [model.stability[place] for place in shown])
    title = "Weights" + (" and their stability" if model.stability else "")
    return Picture(
        title + (f": the {len(shown)} largest of {total:,}" if total > len(shown) else ""), figure, description
    )


def _stability(figure: Figure, ratios: Axes, shares: Axes, rows: list[dict[str, Any]]) -> str:
    places = range(len(rows))
    _signed_bars(ratios, np.array([row["cross_validation_ratio"] or 0 for row in rows]))
    for place in (place for place in places if rows[place]["cross_validation_ratio"] is None):
        ratios.text(0, place, " undefined", fontsize=FONT_SIZE - 1, color=INK, verticalalignment="center")
    if (reach := ratios.get_xlim()[1]) > 30:  # A weight that few models use hardly varies, and would dwarf the rest.
        outer = 10 ** int(np.log10(reach))
        ratios.set_xscale("asinh", linear_width=2)
        ratios.set_xticks([-outer, 0, outer], [f"\N{MINUS SIGN}{outer:g}", "0", f"{outer:g}"])
        ratios.minorticks_off()
    ratios.set_xlabel("Cross-validation\nratio" + (" (log scale)" if reach > 30 else ""), fontsize=FONT_SIZE)
    shares.barh(places, [row["selection_frequency"] for row in rows], 0.6, color=GREY, label="Selection frequency")
    consistency = [row["sign_consistency"] for row in rows]
    shares.plot(consistency, places, "D", color=INK, markersize=3.5, label="Sign consistency", clip_on=False)
    shares.set_xlim(0, 1)
    shares.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    shares.set_xlabel("Selection and\nsign consistency", fontsize=FONT_SIZE)
    figure.legend(loc="outside upper right", ncols=2, fontsize=FONT_SIZE, frameon=False)
    words = " Beside each are its cross-validation ratio, selection frequency and sign consistency, all descriptive."
    if rows[0]["p_value"] is None:
        return words
    significant = [row["p_value"] <= SIGNIFICANT for row in rows]
    margin = shares.secondary_yaxis("right")
    margin.set_yticks(
        places, [f"{row['p_value']:.3f}{' *' * mark}" for row, mark in zip(rows, significant, strict=True)]
    )
    margin.tick_params(length=0, labelsize=FONT_SIZE, pad=6)
    margin.spines[:].set_visible(False)
    margin.set_ylabel(f"Corrected p (* {SIGNIFICANT} or less)" if len(rows) > 6 else "p", fontsize=FONT_SIZE)
    return f"{words} The corrected permutation p is {SIGNIFICANT} or less for {sum(significant)} of those shown."


def _permutations(test: dict[str, Any]) -> Picture:
    values, counts = np.array(test["permuted"]["balanced_accuracy"]), test["permuted"]["count"]
    observed = test["observed_balanced_accuracy"]
    figure = Figure(figsize=(WIDTH_INCHES, 2.8), layout="constrained")
    axes = figure.subplots()
    _style(axes)
    label = f"{test['permutations']:,} runs with permuted outcomes"
    axes.hist(values, _bins(values), weights=counts, color=GREY, edgecolor="white", linewidth=0.5, label=label)
    result = f"{observed:.1%}, p = {test['p_value']:.2g}"
    axes.axvline(observed, color=ORANGE, linewidth=2, linestyle="--", label=f"True outcomes: {result}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_xlabel("Held-out balanced accuracy, under the test's own protocol", fontsize=FONT_SIZE)
    axes.set_ylabel("Runs", fontsize=FONT_SIZE)
    figure.legend(loc="outside upper center", ncols=2, fontsize=FONT_SIZE, frameon=False)
    return Picture(
        "The permutation test",
        figure,
        f"A histogram of balanced accuracy in {label}, from {values.min():.0%} to {values.max():.0%}. "
        f"A dashed line marks the run with the true outcomes: {result}.",
    )


def _bins(values: np.ndarray) -> list[float]:
    """A small sample's accuracies lie on a grid, which bins of another width would turn into a comb."""
    span, gaps = np.ptp(values), np.diff(values)
    wide = gaps[gaps > span / MOST_BARS]
    width = np.median(wide) if wide.sum() > span / 2 else max(span / 20, 0.001)
    steps = max(round(span / width), 1)
    return list(values.min() + (np.arange(steps + 2) - 0.5) * (span / steps or width))


def _label(scorer: LinearSvmScorer, place: int) -> str:
    column = scorer.model.columns[place]
    feature = scorer.predictors[column.predictor]
    label = feature.label or feature.name
    if column.level is None:
        return label
    if len(label) > LABEL_CHARACTERS:  # A long question must not crowd out the level, which tells its rows apart.
        label = label[: LABEL_CHARACTERS - 2] + "…"
    return f"{label}: {feature.levels[column.level]}"


def _signed_bars(axes: Axes, values: np.ndarray) -> None:
    axes.barh(range(len(values)), values, 0.6, color=[ORANGE if value > 0 else BLUE for value in values])
    axes.axvline(0, color=INK, linewidth=0.8)
    reach = 1.08 * np.abs(values).max() or 1
    axes.set_xlim(-reach, reach)
    axes.xaxis.set_major_locator(MaxNLocator(4, symmetric=True))


def _style(axes: Axes) -> None:
    axes.tick_params(labelsize=FONT_SIZE)
    axes.spines[["top", "right", "left"]].set_visible(False)
