"""Pictures as they are stored: drawn once, so that serving needs no plotting library."""

from typing import Literal

import msgspec

FILE = "pictures.json"

Place = Literal["curves", "subgroups", "model", "time", "map"]


class Drawing(msgspec.Struct, frozen=True, omit_defaults=True):
    place: Place
    """The section that shows it."""
    title: str
    description: str
    svg: str = ""
    """Empty if drawing failed."""


def decode(content: bytes) -> list[Drawing]:
    return msgspec.json.decode(content, type=list[Drawing])
