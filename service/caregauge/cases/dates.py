"""Dates as people spell them."""

import re
from datetime import UTC, datetime

from caregauge.cases.features import DateOrder

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for spelling in (name, name[:3], name[:4])
}
_WRITTEN = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.\ ]{1,2}
    (?P<second>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/.,\ ]{1,2}
    (?P<third>\d{1,4})
    (?:[t,:\ ]{1,2}(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?
       \ ?(?:(?P<half>[ap])\.?m\.?)?\ ?(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?""",
    re.VERBOSE | re.ASCII,
)
_SERIAL_NUMBER = re.compile(r"\d{5}(?:[.,]\d+)?")
_EXAMPLE = "Write it as 2024-01-31 or 2024-01-31T14:30:00"


def parse_datetime(text: str, order: DateOrder | None) -> float:
    """Seconds since 1970 on the local clock, so an offset is dropped. A ValueError says why not, without the text."""
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        moment = _parse_written(text, order)
    return moment.replace(tzinfo=UTC).timestamp()


def looks_like_date(text: str) -> bool:
    match = _match(text)
    if match is None or max(len(match["first"]), len(match["third"])) < 2:
        return False
    return all(part.isdigit() or part in _MONTHS for part in match.group("first", "second"))


def order_shown(text: str) -> DateOrder | None:
    """The only order in which a date of three numbers can be read, as in 31/01/2024."""
    match = _match(text)
    if match is None or not (match["first"] + match["second"]).isdigit() or len(match["first"]) > 2:
        return None
    return _only_order(int(match["first"]), int(match["second"]))


def _match(text: str) -> re.Match[str] | None:
    return _WRITTEN.fullmatch(" ".join(text.lower().split()))


def _only_order(first: int, second: int) -> DateOrder | None:
    if first > 12 >= second:
        return "day_first"
    return "month_first" if second > 12 >= first else None


def _parse_written(text: str, order: DateOrder | None) -> datetime:
    match = _match(text)
    if match is None:
        if _SERIAL_NUMBER.fullmatch(text.strip()):
            raise ValueError("Looks like a spreadsheet's serial number. Format the column as dates and save it again.")
        raise ValueError(f"Not a date. {_EXAMPLE}.")
    year, month, day = _year_month_day(match["first"], match["second"], match["third"], order)
    hour = int(match["hour"] or 0)
    if match["half"]:
        if hour > 12:
            raise ValueError("An hour above 12 cannot be AM or PM.")
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    microseconds = int((match["fraction"] or "")[:6].ljust(6, "0"))
    try:
        return datetime(year, month, day, hour, int(match["minute"] or 0), int(match["seconds"] or 0), microseconds)
    except ValueError:
        raise ValueError("No such day or time.") from None


def _year_month_day(first: str, second: str, third: str, order: DateOrder | None) -> tuple[int, int, int]:
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif len(third) != 4:
        raise ValueError(f"The year needs four digits, or its century is a guess. {_EXAMPLE}.")
    elif first.isalpha() or (second.isdigit() and _settle(int(first), int(second), order) == "month_first"):
        year, month, day = third, first, second
    else:
        year, month, day = third, second, first
    if not day.isdigit() or not (month.isdigit() or month in _MONTHS):
        raise ValueError(f"Not a date. {_EXAMPLE}.")
    return int(year), _MONTHS.get(month) or int(month), int(day)


def _settle(first: int, second: int, declared: DateOrder | None) -> DateOrder | None:
    shown = _only_order(first, second)
    if declared and shown and declared != shown:
        raise ValueError(f"This feature's dates are {declared.replace('_', ' ')}, and this one cannot be.")
    if not (declared or shown) and first != second and max(first, second) <= 12:
        raise ValueError(f"Ambiguous: the day or the month could be first. {_EXAMPLE}, or declare `date_order`.")
    return declared or shown
