"""Reports as single HTML files, which run no script and load nothing."""

import hashlib
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from caregauge.reports import wording

_TEMPLATES = Path(__file__).parent / "templates"
_FILTERS = ("percent", "number", "count", "value", "interval", "p_value", "moment")


def render(template: str, **context: Any) -> bytes:
    return _environment().get_template(template).render(context, style=Markup(_style()), policy=policy()).encode()


def policy() -> str:
    """The content security policy, which travels in the file too."""
    digest = b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; img-src data:; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"


@cache
def _style() -> str:
    return (_TEMPLATES / "report.css").read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {name: getattr(wording, name) for name in _FILTERS}
    environment.filters["breakable"] = lambda name: escape(name).replace("_", Markup("_<wbr>"))
    # As an image, an SVG can run nothing, and its ids cannot clash with another's.
    environment.filters["data_url"] = lambda svg: "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return environment
