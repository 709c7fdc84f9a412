"""Each worker's state, left where the worker that is scraped or probed can read it."""

import os
from pathlib import Path

import msgspec

from caregauge.api.service import Service


class Status(msgspec.Struct):
    loaded: list[tuple[str, int]]
    failed: list[tuple[str, int | None]]
    audit_works: bool


class StatusFile:
    def __init__(self, service: Service) -> None:
        self._path = service.runtime_folder / f"worker-{os.getpid()}"
        self._service = service
        self._written: Status | None = None

    def update(self) -> None:
        catalog = self._service.catalog
        status = Status(sorted(catalog.loaded()), sorted(catalog.failed(), key=str), self._service.audit_works())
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
