"""The tree, drawn sideways with one branch to a row, so that it stays readable however many leaves it has."""

import math
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from caregauge.kinds.chaid.scorer import ChaidScorer
from caregauge.kinds.contract import Picture

# Lengths are in inches.
WIDTH = 7.5
RULES_WIDTH = 4.05
GROUP_X, CASES_X, RISK_X = 4.4, 4.95, 5.45
PLOT_X, PLOT_WIDTH = 5.65, 1.65
HEADER, FOOTER = 0.3, 0.55
PAGE_HEIGHT = 8.4
LINE_HEIGHT, ROW_PADDING, CHARACTER_WIDTH = 0.135, 0.075, 0.066
FONT_SIZE = 8
MOST_LINES = 4

INK, FAINT, STRIPE = "#1a1a1a", "#707070", "#f0f3f6"
SAMPLE_STYLES: dict[str, dict[str, Any]] = {
    "construction": {"color": "#1f5fa8", "marker": "o", "markerfacecolor": "white"},
    "validation": {"color": "#b34700", "marker": "s"},
}
SAMPLE_LABELS = {"construction": "Construction sample (apparent)", "validation": "Validation sample"}


class Row(NamedTuple):
    node: int
    x: float
    lines: list[str]

    @property
    def height(self) -> float:
        return len(self.lines) * LINE_HEIGHT + ROW_PADDING


def draw(scorer: ChaidScorer, details: dict[str, Any]) -> Iterator[Picture]:
    pages = list(_pages(scorer))
    leaves = scorer.tree.leaves
    risks = [scorer.tree.risks[leaf, _shown_class(scorer, leaf)] for leaf in leaves]
    highs = [rate["high"] for leaf in leaves for rate in scorer.samples(leaf, _shown_class(scorer, leaf)).values()]
    highest = min(1.0, math.ceil(max(risks + highs) * 20) / 20)
    for number, rows in enumerate(pages, 1):
        title = "The tree and its risk groups" + (f", part {number} of {len(pages)}" if len(pages) > 1 else "")
        yield Picture(title, _figure(scorer, rows, highest), _in_words(scorer, rows))


def _shown_class(scorer: ChaidScorer, node: int) -> int:
    return 1 if len(scorer.classes) == 2 else int(scorer.tree.risks[node].argmax())


def _row(scorer: ChaidScorer, node: int) -> Row:
    x = 0.12 + (len(scorer.tree.paths[node]) - 1) * min(0.22, 1.6 / max(scorer.tree.depth, 1))
    characters = int((RULES_WIDTH - x) / CHARACTER_WIDTH)
    rule = scorer.arrivals[node].rule if node else "All cases"
    if len(rule) > (room := characters * (MOST_LINES - 1)):  # The answer is at the end, so the middle goes.
        rule = f"{rule[: room // 2]} … {rule[-room // 2 :]}"
    if sum(map(str.isupper, rule)) > len(rule) / 4:
        characters = int(characters * 0.85)
    lines = textwrap.wrap(rule, characters)
    if len(scorer.classes) > 2 and node in scorer.tree.leaves:
        lines += textwrap.wrap(f"→ {scorer.classes[_shown_class(scorer, node)]}", characters, max_lines=2)
    return Row(node, x, lines)


def _pages(scorer: ChaidScorer) -> Iterator[list[Row]]:
    """Pages of about equal length. Each begins at the root, so that every group's whole path is on its page."""
    paths = scorer.tree.paths
    rows = [_row(scorer, node) for node in range(len(paths))]
    total = sum(row.height for row in rows)
    target = total / math.ceil(total / PAGE_HEIGHT)
    page: dict[int, Row] = {}
    repeated = 0.0
    for leaf in scorer.tree.leaves:
        if sum(row.height for row in page.values()) - repeated >= target:
            yield list(page.values())
            repeated = sum(rows[node].height for node in paths[leaf] if node in page)
            page = {}
        page |= {node: rows[node] for node in paths[leaf]}
    yield list(page.values())


def _figure(scorer: ChaidScorer, rows: list[Row], highest: float) -> Figure:
    tops = np.cumsum([0, *(row.height for row in rows)])
    body, height = tops[-1], tops[-1] + HEADER + FOOTER
    figure = Figure(figsize=(WIDTH, height))
    table = figure.add_axes((0, FOOTER / height, 1, body / height), xlim=(0, WIDTH), ylim=(body, 0))
    table.set_axis_off()
    plot = figure.add_axes((PLOT_X / WIDTH, FOOTER / height, PLOT_WIDTH / WIDTH, body / height), ylim=(body, 0))
    _style_plot(plot, highest)

    several = len(scorer.classes) > 2
    _write(table, 0.12, -0.12, "Rule → likeliest class" if several else "Rule", weight="bold")
    for x, heading in ((GROUP_X, "Group"), (CASES_X, "Cases"), (RISK_X, "Risk")):
        _write(table, x, -0.12, heading, weight="bold", ha="right")
    has_counts = any(scorer.stored.construction)
    _write(table, PLOT_X, -0.12, "Observed, 95% interval" if has_counts else "Risk", weight="bold")

    placed: dict[int, tuple[float, float]] = {}
    for row, top in zip(rows, tops, strict=False):
        y = top + (ROW_PADDING + LINE_HEIGHT) / 2
        placed[row.node] = (row.x + 0.05, top + row.height - ROW_PADDING / 2)
        if row.node:
            stem_x, stem_y = placed[scorer.tree.paths[row.node][-2]]
            table.plot([stem_x, stem_x, row.x - 0.03], [stem_y, y, y], color=FAINT, linewidth=0.7)
        for number, line in enumerate(row.lines):
            _write(table, row.x, y + number * LINE_HEIGHT, line)
        if scorer.stored.groups[row.node]:
            table.fill_between([row.x - 0.03, WIDTH], top + 0.012, top + row.height - 0.012, color=STRIPE, linewidth=0)
        _draw_figures(scorer, row.node, y, table, plot)

    if shown := [name for name in SAMPLE_STYLES if any(getattr(scorer.stored, name))]:
        handles = [Line2D([], [], markersize=4, label=SAMPLE_LABELS[name], **SAMPLE_STYLES[name]) for name in shown]
        figure.legend(handles=handles, loc="lower right", ncols=2, fontsize=FONT_SIZE, frameon=False)
    return figure


def _draw_figures(scorer: ChaidScorer, node: int, y: float, table: Axes, plot: Axes) -> None:
    group, target = scorer.stored.groups[node], _shown_class(scorer, node)
    risk, counts = scorer.tree.risks[node, target], scorer.tree.nodes[node].counts
    style: dict[str, Any] = {"ha": "right", "color": INK if group else FAINT}
    rates = scorer.samples(node, target)
    if rates.get("construction") or (counts and not group):
        _write(table, CASES_X, y, f"{sum(counts):,}", **style)
    if group or len(scorer.classes) == 2:
        _write(table, RISK_X, y, _percent(risk), weight="bold" if group else "normal", **style)
    if not group:
        return
    _write(table, GROUP_X, y, str(group), weight="bold", **style)
    if not any(scorer.stored.construction):
        plot.barh(y, risk, height=0.1, color=FAINT)
    for name, rate in rates.items():
        level = y + (-0.038 if name == "construction" else 0.038)
        plot.plot([rate["low"], rate["high"]], [level, level], color=SAMPLE_STYLES[name]["color"], linewidth=1)
        plot.plot(rate["rate"], level, markersize=3.5, clip_on=False, **SAMPLE_STYLES[name])


def _style_plot(plot: Axes, highest: float) -> None:
    plot.set(xlim=(0, highest), yticks=[], facecolor="none")
    plot.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    plot.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if highest > 0.1 else 1))
    plot.tick_params(labelsize=FONT_SIZE - 1, length=2)
    plot.grid(axis="x", color="#d0d0d0", linewidth=0.5)
    plot.set_axisbelow(True)
    plot.spines[["top", "left", "right"]].set_visible(False)


def _write(table: Axes, x: float, y: float, text: str, color: str = INK, **style: Any) -> None:
    table.text(x, y, text, fontsize=FONT_SIZE, va="center", parse_math=False, color=color, **style)


def _percent(risk: float) -> str:
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def _in_words(scorer: ChaidScorer, rows: list[Row]) -> str:
    sentences = [f"A tree with {len(scorer.tree.leaves)} risk groups, one branch to a row."]
    for node, _, _ in rows:
        if group := scorer.stored.groups[node]:
            target = _shown_class(scorer, node)
            outcome = f" of {scorer.classes[target]}" if len(scorer.classes) > 2 else ""
            rules = "; ".join(scorer.arrivals[step].rule for step in scorer.tree.paths[node][1:]) or "all cases"
            sentences.append(f"Group {group}, risk {_percent(scorer.tree.risks[node, target])}{outcome}: {rules}.")
    return " ".join(sentences)
