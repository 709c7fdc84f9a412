"""The look that all pictures share, and their conversion to SVG."""

import io
import logging
import re
import textwrap
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from caregauge.kinds.contract import Picture
from caregauge.reports.pictures import Drawing, Place

INK, MUTED, RULE, STRIPE, BLUE, ORANGE = "#1c2733", "#566372", "#dde2e8", "#f0f3f6", "#1f5fa8", "#b34700"
COLOURS = (BLUE, ORANGE, "#00795c", "#8a4a9e", "#7a6a00", "#c2255c", "#0b7fa0", INK)
MARKERS = "osD^vPX*"
WIDE_INCHES = 7.5

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "caregauge",
    "text.parse_math": False,
    "text.hinting": "none",
    "font.size": 8,
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 8,
    "axes.titley": 1.0,  # Left unset, it is found by measuring every label.
    "axes.axisbelow": True,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_log = logging.getLogger(__name__)


def drawn(place: Place, pictures: Iterable[Picture], prefix: str = "") -> list[Drawing]:
    """`pictures` is lazy. If it fails, a note takes the place of the rest, since it may follow an hour's training."""
    drawings = []
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The reader's browser supplies the glyphs.
        try:
            for title, figure, description in pictures:
                drawings.append(Drawing(place, prefix + title, description, _svg(figure)))
        except Exception as error:
            _log.warning("A picture could not be drawn, and is left out: %r", error)
            drawings.append(Drawing(place, f"{prefix}A picture is missing", "It could not be drawn."))
    return drawings


def chart(width: float, height: float, left: float = 0.55, bottom: float = 0.5) -> tuple[Figure, Axes]:
    """Lengths are in inches. Fixed margins draw in a third of the time that a layout engine takes."""
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((left / width, bottom / height, 1 - (left + 0.2) / width, 1 - (bottom + 0.12) / height))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(length=2)
    return figure, axes


def shortened(text: str, characters: int) -> str:
    return textwrap.fill(text, characters, max_lines=1, placeholder="…") if len(text) > characters else text


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    if engine := figure.get_layout_engine():  # Saving would otherwise draw everything twice.
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = text.getvalue()
    return _NOT_XML.sub(" ", svg[svg.index("<svg") :])
