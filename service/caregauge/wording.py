"""Pieces of text that messages, findings and schemas build alike."""

from collections.abc import Callable, Sequence
from typing import Any


def joined(names: Sequence[str], most: int = 6, spelt: Callable[[str], str] = str) -> str:
    """The first few names, and a count of the rest."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(spelt, names[:most])) + rest


def about(description: str | None, **more: Any) -> dict[str, Any]:
    """A marshmallow field's metadata."""
    return {"description": description, **more} if description else more
