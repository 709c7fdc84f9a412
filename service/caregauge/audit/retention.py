"""Deletes audit files that are past their retention period."""

import calendar
import re
from datetime import datetime

from caregauge.audit.chain import AuditKey
from caregauge.audit.reader import lines
from caregauge.audit.records import now
from caregauge.audit.writer import AuditWriter, day_of, log_files
from caregauge.home import Home

_OWN_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{8}\.jsonl")
"""Any other file is somebody's own, such as a saved search, and its name says nothing of its age."""


def months_before(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 - months, 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, calendar.monthrange(year, month + 1)[1]))


def prune(home: Home, months: int, by: str, reason: str) -> tuple[int, list[str]]:
    """The number of files deleted, and those among them that did not verify. Both go on record first."""
    AuditKey(home, create=False)  # In the wrong home, a scheduled run would seem to work while records piled up.
    before = day_of(months_before(now(), months))
    expired = [path for path in log_files(home.audit) if _OWN_NAME.fullmatch(path.name) and path.name < before]
    if not expired:
        return 0, []
    writer = AuditWriter(home)
    damaged = [path.name for path in expired if not all(line.intact for line in lines(path, writer.key))]
    record = {"event": "prune", "time": now(), "before": before, "files": len(expired), "damaged": damaged}
    writer.write([record | {"by": by, "reason": reason}])
    writer.close()
    for path in expired:
        path.unlink(missing_ok=True)
    return len(expired), damaged
