"""Finds audit records."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path

import msgspec

from caregauge.audit.chain import AuditKey
from caregauge.audit.reader import lines
from caregauge.audit.records import Record
from caregauge.audit.writer import day_of, log_files

_decode = msgspec.json.Decoder(Record).decode


@dataclass(frozen=True)
class Filter:
    case: str | None = None
    key: str | None = None
    model: str | None = None
    version: int | None = None
    event: str | None = None
    request_id: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""

    def texts(self) -> list[bytes]:
        """What a matching line must contain, which spares decoding most of the others."""
        wanted = (self.case, self.key, self.model, self.event, self.request_id)
        return [b'"request_id":', *(msgspec.json.encode(text) for text in wanted if text is not None)]

    def match(self, record: Record) -> Record | None:
        """With `case`, the record is narrowed to that case, since the rest of its batch concerns other people."""
        scoring = record.scoring
        model = scoring.model.name if scoring else record.denial and record.denial.model
        pairs = [
            (self.key, record.key),
            (self.model, model),
            (self.version, scoring and scoring.model.version),
            (self.event, record.event),
            (self.request_id, record.request_id),
        ]
        in_time = (not self.since or record.time >= self.since) and (not self.until or record.time < self.until)
        if not in_time or any(wanted not in (None, found) for wanted, found in pairs):
            return None
        if self.case is None:
            return record
        if scoring is None or self.case not in scoring.case_ids:
            return None
        cases = zip(scoring.case_ids, scoring.probabilities, strict=True)
        scoring.probabilities = [probability for case, probability in cases if case == self.case]
        scoring.case_ids = [self.case] * len(scoring.probabilities)
        return record


def search(folder: Path, key: AuditKey, wanted: Filter, on_damage: Callable[[str], None]) -> Iterator[Record]:
    """In order of time. A line that does not verify is reported, and never given as a record."""
    first, last = wanted.since and day_of(wanted.since), wanted.until and day_of(wanted.until, days_later=1)
    for day, paths in groupby(log_files(folder), key=lambda path: path.name[:8]):
        # A record that is made just before midnight may be written just after it, in the next day's file.
        if (not first or day >= first) and (not last or day <= last):
            found = [_matches(path, key, wanted, on_damage) for path in paths]
            yield from heapq.merge(*found, key=lambda record: record.time)


def _matches(path: Path, key: AuditKey, wanted: Filter, on_damage: Callable[[str], None]) -> Iterator[Record]:
    texts = wanted.texts()
    for line in lines(path, key):
        if not line.intact:
            on_damage(f"{path.name}, line {line.number}")
        elif all(text in line.content for text in texts) and (record := wanted.match(_decode(line.content))):
            yield record
