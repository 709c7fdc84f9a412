"""Dates as people spell them."""

from datetime import UTC, datetime

from caregauge.cases.features import DateOrder


def parse_datetime(text: str, order: DateOrder | None) -> float:
    """Seconds since 1970 on the local clock. A ValueError says why not, without repeating the text."""
    try:
        return datetime.fromisoformat(text.strip()).replace(tzinfo=UTC).timestamp()
    except ValueError:
        raise ValueError("Not a date. Write it as 2024-01-31T14:30:00.") from None
