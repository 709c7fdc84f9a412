"""The folder of models. Every change is made under one lock, and is whole or absent."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from caregauge import disk
from caregauge.errors import CareGaugeError
from caregauge.home import Home
from caregauge.scoring.recipe import NAME_PATTERN
from caregauge.store import history, version
from caregauge.store.history import Event, History
from caregauge.store.signing import Signer, Untrusted
from caregauge.store.version import Draft, Manifest, Version

HISTORY = "history.json"
_ATTACHMENTS = "attachments"


class NotFound(CareGaugeError):
    pass


class Store:
    def __init__(self, root: Path, home: Home) -> None:
        self.root = root
        self.signer = Signer(home)

    @classmethod
    def from_environment(cls) -> "Store":
        return cls(Path(os.environ.get("CAREGAUGE_STORE") or "model_store").absolute(), Home.from_environment())

    def names(self) -> list[str]:
        return sorted(name for name in _entries(self.root) if self._is_model(name))

    def numbers(self, name: str) -> list[int]:
        entries = _entries(self.root / name) if re.match(NAME_PATTERN, name) else []
        return sorted(int(entry) for entry in entries if re.fullmatch("[1-9][0-9]*", entry))

    def open(self, name: str, number: int) -> Version:
        numbers = self._numbers_of_known(name)
        if number not in numbers:
            raise NotFound(f"{name} has no version {number}. It has {', '.join(map(str, numbers))}.")
        return Version(self.root / name / str(number), name, number, self.signer)

    def open_or_promoted(self, name: str, number: int | None) -> Version:
        if number is not None:
            return self.open(name, number)
        promotions = self.history(name).promotions()
        if not promotions:
            raise NotFound(f"No version of {name} is promoted. Name a version, or promote one.")
        found = self.open(name, promotions[-1].version or 0)
        if found.digest != promotions[-1].digest:
            raise Untrusted(f"{found} is not the one that was promoted under that number. Restore that one.")
        return found

    def history(self, name: str) -> History:
        self._numbers_of_known(name)
        path = self.root / name / HISTORY
        if not path.exists():
            return History(history.FORMAT, name)
        document = self.signer.unseal(path)
        version.require_known_format(document, history.FORMAT, path)
        found = msgspec.json.decode(document, type=History)
        if found.name != name:
            raise Untrusted(f"{path} is the history of {found.name}.")
        return found

    def attachment(self, name: str, event: Event, file: str) -> bytes:
        return version.read_verified(self.root / name / _ATTACHMENTS / event.files[file], event.files[file])

    def attached_report(self, name: str, event: Event) -> dict[str, Any]:
        return msgspec.json.decode(self.attachment(name, event, version.REPORT))

    def add(self, draft: Draft) -> Version:
        """Store the next version, once it has loaded and passed its self-test from disk."""
        name, files = draft.definition.recipe.name, draft.files()
        with self.locked():
            numbers = self.numbers(name)
            # A deleted version's number stays in audit records, so it is not given out again.
            recorded = [event.version or 0 for event in self.history(name).events] if numbers else []
            number = max([0, *numbers, *recorded]) + 1
            hashes = {file: version.sha256(content) for file, content in files.items()}
            libraries = version.library_versions()
            manifest = Manifest(
                version.FORMAT, name, number, disk.timestamp(), draft.origin, draft.definition, libraries, hashes
            )
            files[version.MANIFEST] = self.signer.seal(msgspec.json.encode(manifest))
            with self._staging() as staging:
                for file, content in files.items():
                    disk.write_file(staging / file, content, 0o444)
                disk.sync_folder(staging)
                Version(staging, name, number, self.signer).load()
                (self.root / name).mkdir(exist_ok=True)
                staging.rename(self.root / name / str(number))
            disk.sync_folder(self.root / name)
            disk.sync_folder(self.root)
        return self.open(name, number)

    def record(self, past: History, event: Event, files: Mapping[str, bytes] | None = None) -> None:
        """Add an event to the history that the caller read while holding the lock."""
        folder = self.root / past.name
        if files:
            (folder / _ATTACHMENTS).mkdir(exist_ok=True)
            hashes = {file: version.sha256(content) for file, content in files.items()}
            for file, content in files.items():
                disk.replace_file(folder / _ATTACHMENTS / hashes[file], content, 0o444)
            event = msgspec.structs.replace(event, files=hashes)
        document = msgspec.json.encode(History(history.FORMAT, past.name, (*past.events, event)))
        disk.replace_file(folder / HISTORY, self.signer.seal(document))

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.root.mkdir(parents=True, exist_ok=True)
        with disk.locked(self.root):
            yield

    @contextmanager
    def _staging(self) -> Iterator[Path]:
        staging = self.root / ".staging"
        shutil.rmtree(staging, ignore_errors=True)  # What a killed command left.
        staging.mkdir()
        try:
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def _is_model(self, name: str) -> bool:
        try:
            return bool(self.numbers(name))
        except OSError:  # It is listed, so that opening it says what is wrong.
            return True

    def _numbers_of_known(self, name: str) -> list[int]:
        numbers = self.numbers(name)
        if not numbers:
            raise NotFound(f"There is no model {name!r} in {self.root}. It has {', '.join(self.names()) or 'none'}.")
        return numbers


def _entries(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - workers poll this, and pathlib takes several times as long
    except (FileNotFoundError, NotADirectoryError):
        return []
