"""Chi-square tests and Bonferroni multipliers, in logarithms, because a strong split's p is below the least float."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from scipy.special import chdtrc

Statistic = Literal["pearson", "likelihood_ratio"]

_SMALLEST_ACCURATE_P = 1e-290


class ChiSquare(NamedTuple):
    value: float
    df: int
    log_p: float


def chi_square(table: Sequence[Sequence[int]], statistic: Statistic = "pearson") -> ChiSquare:
    """The test of groups (rows) against classes (columns). Empty rows and columns do not count."""
    class_sizes = [sum(column) for column in zip(*table, strict=True)]
    cases = sum(class_sizes)
    value, groups = 0.0, 0
    for row in table:
        size = sum(row)
        if not size:
            continue
        groups += 1
        for observed, class_size in zip(row, class_sizes, strict=True):
            # Whole numbers up to the division, so that groups with equal rates tie at exactly 0.
            scaled_expected = size * class_size
            if statistic == "pearson":
                if class_size:
                    value += (observed * cases - scaled_expected) ** 2 / (scaled_expected * cases)
            elif observed:
                value += 2 * observed * math.log(observed * cases / scaled_expected)
    df = max(groups - 1, 0) * (len(class_sizes) - class_sizes.count(0) - 1)
    return ChiSquare(value, df, log_p(value, df))


def log_p(value: float, df: int) -> float:
    """The natural logarithm of the chi-square distribution's upper tail."""
    if df == 0 or value <= 0:
        return 0.0
    p = math.erfc(math.sqrt(value / 2)) if df == 1 else chdtrc(df, value)  # The commonest case, and far quicker.
    if p > _SMALLEST_ACCURATE_P:
        return math.log(p)
    # The upper gamma function is x^(a-1) e^-x (1 + (a-1)/x + (a-1)(a-2)/x^2 + ...). This far out, x is well above a.
    a, x = df / 2, value / 2
    series, term, step = 1.0, 1.0, 1
    while abs(term) > 1e-17:
        term *= (a - step) / x
        series += term
        step += 1
    return (a - 1) * math.log(x) - x - math.lgamma(a) + math.log(series)


def partitions(categories: int, groups: int, *, ordered: bool, floating: bool) -> int:
    """CHAID's multiplier: the ways to merge the categories, of which a floating one is missing, into the groups."""
    if not ordered:
        return _stirling_numbers(categories)[groups]
    if floating:
        return math.comb(categories - 2, groups - 2) + groups * math.comb(categories - 2, groups - 1)
    return math.comb(categories - 1, groups - 1)


def pairs_tested(categories: int, *, ordered: bool, nominal_divisor: int = 6) -> int:
    """Exhaustive CHAID's multiplier."""
    if ordered:
        return categories * (categories - 1) // 2
    return categories * (categories**2 - 1) // nominal_divisor


@lru_cache(maxsize=256)
def _stirling_numbers(n: int) -> tuple[int, ...]:
    """S(n, 0) to S(n, n), of the second kind."""
    row = [1]
    for _ in range(n):
        row = [k * same + fewer for k, (same, fewer) in enumerate(zip([*row, 0], [0, *row], strict=True))]
    return tuple(row)
