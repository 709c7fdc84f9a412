"""Figures as a reader sees them."""

from typing import Any

UNDEFINED = "\N{EN DASH}"


def percent(share: float | None, digits: int = 1) -> str:
    """Never rounds a possibility to 0% or 100%."""
    if share is None:
        return UNDEFINED
    step = 10 ** -(digits + 2)
    if 0 < share < step / 2:
        return f"<{step:.{digits}%}"
    return f">{1 - step:.{digits}%}" if 1 - step / 2 <= share < 1 else f"{share:.{digits}%}"


def number(value: float | None, digits: int = 2) -> str:
    return UNDEFINED if value is None else f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def count(value: int) -> str:
    return f"{value:,}"


def value(statistic: dict[str, Any], digits: int = 2, as_percent: bool = False) -> str:
    return (percent if as_percent else number)(statistic["value"], digits)


def interval(statistic: dict[str, Any], digits: int = 2, as_percent: bool = False) -> str:
    """Empty where there is none."""
    ends = statistic.get("low"), statistic.get("high")
    return "" if None in ends else " to ".join((percent if as_percent else number)(end, digits) for end in ends)


def figure(statistic: dict[str, Any]) -> str:
    if statistic["value"] is None:
        return "undefined"
    return f"{value(statistic)} ({ends})" if (ends := interval(statistic)) else value(statistic)


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def moment(timestamp: str) -> str:
    """The store's times are ISO 8601, in UTC."""
    return f"{timestamp[:10]} {timestamp[11:16]} UTC"
