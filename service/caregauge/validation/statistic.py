"""The shape of one reported figure, and the intervals and tests that many figures share."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

Statistic = dict[str, Any]
Section = dict[str, Any]
Floats = NDArray[np.float64]

Z_95 = 1.959963984540054
ONE_CLASS = "needs people with the outcome and people without it"
NO_EVENTS = "nobody had the outcome"
ONLY_EVENTS = "everybody had the outcome"
EQUAL_RISKS = "all risks are equal"


def undefined(reason: str) -> Statistic:
    return {"value": None, "reason": reason}


def statistic(value: float, low: float | None = None, high: float | None = None, **details: Any) -> Statistic:
    """A figure that JSON can hold: an unbounded limit is null, and so is an overflowed value."""
    if not math.isfinite(value):
        return undefined("too large to represent")
    result: Statistic = {"value": float(value)}
    if low is not None and high is not None:
        result["low"] = float(low) if math.isfinite(low) else None
        result["high"] = float(high) if math.isfinite(high) else None
    return result | details


def ratio(numerator: float, denominator: float, reason: str) -> Statistic:
    return statistic(numerator / denominator) if denominator > 0 else undefined(reason)


def wald(value: float, se: float, lowest: float = -math.inf, highest: float = math.inf) -> Statistic:
    return statistic(value, max(value - Z_95 * se, lowest), min(value + Z_95 * se, highest), se=float(se))


def log_scale(value: float, log_variance: float) -> Statistic:
    factor = math.exp(Z_95 * math.sqrt(max(log_variance, 0)))
    return statistic(value, value / factor, value * factor)


def exact_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Clopper-Pearson interval."""
    low = betaincinv(successes, trials - successes + 1, 0.025) if successes else 0.0
    high = betaincinv(successes + 1, trials - successes, 0.975) if successes < trials else 1.0
    return float(low), float(high)


def proportion(successes: int, trials: int, reason: str = "there are no people") -> Statistic:
    return statistic(successes / trials, *exact_interval(successes, trials)) if trials else undefined(reason)


def upper_tail(z: float) -> float:
    return math.erfc(z / math.sqrt(2)) / 2


def two_sided(z: float) -> float:
    return 2 * upper_tail(abs(z))


def benjamini_hochberg(p_values: ArrayLike) -> Floats:
    """P-values adjusted for the false discovery rate, in the order given."""
    p = np.asarray(p_values, dtype=np.float64)
    largest_first = np.argsort(p)[::-1]
    adjusted = np.empty_like(p)
    adjusted[largest_first] = np.minimum.accumulate(p[largest_first] * len(p) / np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def dot(left: Floats, right: Floats) -> float:
    """Not `@`: BLAS would wake threads that spin on the cores where scoring runs."""
    return float(np.einsum("i,i", left, right))
