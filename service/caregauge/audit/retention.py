"""Deletes audit files that are past their retention period."""

import calendar
from datetime import datetime

from caregauge.audit.reader import lines
from caregauge.audit.records import now
from caregauge.audit.writer import AuditWriter, day_of, log_files
from caregauge.home import Home


def months_before(moment: datetime, months: int) -> datetime:
    year, month = divmod(moment.year * 12 + moment.month - 1 - months, 12)
    return moment.replace(year=year, month=month + 1, day=min(moment.day, calendar.monthrange(year, month + 1)[1]))


def prune(home: Home, months: int, by: str, reason: str) -> tuple[int, list[str]]:
    """The number of files deleted, and those among them that did not verify. Both go on record first."""
    before = day_of(months_before(now(), months))
    expired = [path for path in log_files(home.audit) if path.name < before]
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
