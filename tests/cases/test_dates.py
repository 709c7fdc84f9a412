from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caregauge.cases.dates import looks_like_date, parse_datetime


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("text", "order", "parts"),
    [
        ("01/31/2001 12:00:00 AM", "month_first", (2001, 1, 31)),
        ("01/02/2001 12:30:00 PM", "month_first", (2001, 1, 2, 12, 30)),
        ("01/02/2001 1:30 p.m.", "day_first", (2001, 2, 1, 13, 30)),
        ("05-01-2016 00:25", "month_first", (2016, 5, 1, 0, 25)),
        ("31.01.2024", None, (2024, 1, 31)),
        ("3/3/2024", None, (2024, 3, 3)),
        ("2024/1/2", "day_first", (2024, 1, 2)),
        (" 2nd  Sept 2024", "month_first", (2024, 9, 2)),
        ("Wednesday, January 31, 2024", "day_first", (2024, 1, 31)),
        ("31-JAN-2024", None, (2024, 1, 31)),
        ("2023-11-06T23:00:00.000-06:00", None, (2023, 11, 6, 23)),
    ],
)
def test_a_date_is_read_on_its_own_clock(text, order, parts):
    assert parse_datetime(text, order) == seconds(*parts)


@pytest.mark.parametrize(
    ("text", "order", "cause"),
    [
        ("01/02/2024", None, "Ambiguous"),
        ("31/01/2024", "month_first", "month first"),
        ("1/31/65", "month_first", "four digits"),
        ("45322", None, "serial number"),
        ("30/02/2024", "day_first", "No such day"),
        ("1/2/2024 13:00 PM", "day_first", "above 12"),
        ("some time 2024", None, "Not a date"),
    ],
)
def test_a_refusal_names_the_cause_and_not_the_text(text, order, cause):
    with pytest.raises(ValueError, match=cause) as refusal:
        parse_datetime(text, order)
    assert text not in str(refusal.value)


@pytest.mark.parametrize("text", ["25 - 45", "Less than 25", "1.2.3", "3 or more"])
def test_a_band_is_not_taken_for_a_date(text):
    assert not looks_like_date(text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.datetimes(datetime(1000, 1, 1)))
def test_every_spelling_of_a_moment_agrees(moment):
    expected = seconds(*moment.timetuple()[:6])
    assert parse_datetime(f"{moment:%m/%d/%Y %I:%M:%S %p}", "month_first") == expected
    assert parse_datetime(f"{moment:%d.%m.%Y %H:%M:%S}", "day_first") == expected
    assert parse_datetime(f"{moment:%d %b %Y %H:%M:%S}", None) == expected
