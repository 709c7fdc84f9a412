"""Reads one audit file, checking each line against the one before it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from caregauge.audit.chain import AuditKey

_MAC_START, _MAC_END, _MAC_LENGTH = b',"mac":"', b'"}\n', 64
_TAIL = len(_MAC_START) + _MAC_LENGTH + len(_MAC_END)


class Line(NamedTuple):
    number: int
    content: bytes
    mac: bytes
    intact: bool


def lines(path: Path, key: AuditKey) -> Iterator[Line]:
    """A last line without an end is left out: it is still being written, or a crash cut it off before any reply."""
    previous = path.name.encode()
    with path.open("rb") as file:
        for number, content in enumerate(file, 1):
            if not content.endswith(b"\n"):
                return
            opening, mac = content[:-_TAIL], content[-_MAC_LENGTH - len(_MAC_END) : -len(_MAC_END)]
            yield Line(number, content, mac, content[-_TAIL:] == _MAC_START + key.link(previous, opening) + _MAC_END)
            previous = mac
