"""What each worker has loaded, left where the worker that is scraped can read it."""

import os
from pathlib import Path

import msgspec

from caregauge.api.catalog import Catalog


class Status(msgspec.Struct):
    loaded: list[tuple[str, int]]
    failed: list[tuple[str, int | None]]


class StatusFile:
    def __init__(self, folder: Path, catalog: Catalog) -> None:
        self._path = folder / f"worker-{os.getpid()}"
        self._catalog = catalog
        self._written: Status | None = None

    def update(self) -> None:
        status = Status(sorted(self._catalog.loaded()), sorted(self._catalog.failed(), key=str))
        if status != self._written:
            draft = self._path.with_name(f".{self._path.name}")
            draft.write_bytes(msgspec.json.encode(status))
            draft.replace(self._path)
            self._written = status


def live_statuses(folder: Path) -> list[Status]:
    """Also clears away what ended workers have left."""
    statuses = []
    for path in folder.glob("worker-*"):
        try:
            os.kill(int(path.name.removeprefix("worker-")), 0)  # Signal 0 only asks whether the process exists.
            statuses.append(msgspec.json.decode(path.read_bytes(), type=Status))
        except (ProcessLookupError, PermissionError, FileNotFoundError):
            path.unlink(missing_ok=True)
    return statuses
