"""Whether the audit log is as it was written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from caregauge.audit.chain import AuditKey
from caregauge.audit.reader import lines
from caregauge.audit.writer import FORMAT, log_files

_MOST_FAULTS_IN_A_FILE = 10
_HOUSEKEEPING = tuple(b'{"event":"%s"' % event for event in (b"open", b"close", b"prune", b"probe"))


@dataclass
class Verdict:
    records: int = 0
    faults: list[str] = field(default_factory=list)
    unclosed: list[str] = field(default_factory=list)
    """Files whose writer is running or was killed. Only a checkpoint shows a cut at their end."""
    heads: dict[str, str] = field(default_factory=dict)
    """Each file's last MAC, which is a checkpoint for a later run."""


class _Link(msgspec.Struct):
    file: str
    mac: str


class _Housekeeping(msgspec.Struct):
    event: str
    format: int = FORMAT
    previous: _Link | None = None
    earlier: list[str] = []
    next: str | None = None
    before: str = ""


def verify(folder: Path, key: AuditKey, checkpoint: Mapping[str, str]) -> Verdict:
    verdict, pruned_before = Verdict(), ""
    named = dict.fromkeys(checkpoint, "the checkpoint")
    expected_macs = {name: {mac} for name, mac in checkpoint.items()}
    # Newest first, so that what later files say of a file is known when it is read.
    paths = log_files(folder)
    for path in reversed(paths):
        for note in _check_file(path, key, expected_macs.get(path.name, set()), verdict):
            pruned_before = max(pruned_before, note.before)
            others = [*note.earlier, note.next, note.previous and note.previous.file]
            named |= {str(name): path.name for name in others if name}
            if note.previous:
                expected_macs.setdefault(note.previous.file, set()).add(note.previous.mac)
    verdict.faults += [
        f"{name} is missing or empty, though {witness} names it."
        for name, witness in sorted(named.items())
        if name >= pruned_before and name not in verdict.heads and not _begun_since(folder / name, paths)
    ]
    return verdict


def _begun_since(path: Path, listed: list[Path]) -> bool:
    return path not in listed and path.exists()


def _check_file(path: Path, key: AuditKey, expected_macs: set[str], verdict: Verdict) -> list[_Housekeeping]:
    notes, broken, unmet, closed = [], [], {mac.encode() for mac in expected_macs}, False
    mac = None
    for number, content, mac, intact in lines(path, key):
        unmet.discard(mac)
        if not intact:
            broken.append(number)
        elif content.startswith(_HOUSEKEEPING):
            notes.append(msgspec.json.decode(content, type=_Housekeeping))
            closed = notes[-1].event == "close"
        else:
            verdict.records += 1
    verdict.faults += [
        f"{path.name}, line {number}: this record was edited or moved, or the one before it was removed."
        for number in broken[:_MOST_FAULTS_IN_A_FILE]
    ]
    if len(broken) > _MOST_FAULTS_IN_A_FILE:
        verdict.faults.append(
            f"{path.name}: {len(broken):,} lines in all do not verify. Is the audit key the right one?"
        )
    if unmet:
        verdict.faults.append(f"{path.name} has lost records at its end, which a later file or the checkpoint cites.")
    if notes and notes[0].format > FORMAT:
        verdict.faults.append(f"{path.name} has format {notes[0].format}. Upgrade CareGauge to read it.")
    if mac:
        verdict.heads[path.name] = mac.decode()
    if not closed:
        verdict.unclosed.append(path.name)
    return notes
