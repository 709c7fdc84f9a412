"""The construction and validation samples: what each shows in the risk groups, and whether the two are alike."""

import math
from typing import Any

import numpy as np
from scipy.stats import fisher_exact

from caregauge.kinds.chaid.binning import make_bins, predictor_type
from caregauge.kinds.chaid.significance import chi_square
from caregauge.kinds.chaid.stored import Sample
from caregauge.kinds.contract import TrainingSet
from caregauge.validation.people import FEWEST_PEOPLE
from caregauge.validation.statistic import benjamini_hochberg, exact_interval

ALPHA = 0.05
_FEWEST_EXPECTED = 5


def observed_samples(counts: np.ndarray) -> list[Sample | None]:
    """`counts` has shape (nodes, classes)."""
    samples: list[Sample | None] = []
    for row in counts.tolist():
        if any(row):
            lows, highs = zip(*(exact_interval(count, sum(row)) for count in row), strict=True)
            samples.append(Sample(tuple(row), lows, highs))
        else:
            samples.append(None)
    return samples


def without_small_groups(counts: np.ndarray) -> np.ndarray:
    """Empty the groups that would set apart a few people, and enough others that subtraction cannot recover them."""
    sizes = counts.sum(axis=1)
    shown, withheld = counts.copy(), 0
    for node in np.argsort(sizes, kind="stable"):
        if sizes[node] >= FEWEST_PEOPLE and not 0 < withheld < FEWEST_PEOPLE:
            break
        withheld += sizes[node]
        shown[node] = 0
    return shown


def compare_samples(data: TrainingSet, held_out: np.ndarray) -> dict[str, Any]:
    """Chi-square tests of the outcome and of each predictor between the samples, at a false discovery rate of 5%."""
    tests = [{"variable": "outcome", "feature": None, **_difference(data.outcomes, held_out)}]
    for feature, column in zip(data.predictors, data.values.T, strict=True):
        bins = make_bins(column, predictor_type(feature))
        tests.append({"variable": "predictor", "feature": feature.name, **_difference(bins.encode(column), held_out)})
    for test, adjusted in zip(tests, benjamini_hochberg([test["p"] for test in tests]).tolist(), strict=True):
        test |= {"adjusted_p": adjusted, "differs": adjusted <= ALPHA}
    return {"alike": not any(test["differs"] for test in tests), "tests": tests}


def compare_rates(pairs: list[tuple[Sample | None, Sample | None]]) -> list[float | None]:
    """For each risk group's two samples, the adjusted p that its outcomes are the same in both."""
    p_values = {}
    for index, (construction, validation) in enumerate(pairs):
        if construction and validation:
            table = [construction.counts, validation.counts]
            p_values[index] = fisher_exact(table).pvalue if len(table[0]) == 2 else math.exp(chi_square(table).log_p)
    adjusted = dict(zip(p_values, benjamini_hochberg(list(p_values.values())).tolist(), strict=True))
    return [adjusted.get(index) for index in range(len(pairs))]


def _difference(categories: np.ndarray, held_out: np.ndarray) -> dict[str, Any]:
    """Categories too rare for the chi-square approximation are pooled."""
    table = np.bincount(categories * 2 + held_out, minlength=2 * (int(categories.max()) + 1)).reshape(-1, 2)
    rare = table.sum(axis=1) * table.sum(axis=0).min() < _FEWEST_EXPECTED * len(categories)
    test = chi_square([*table[~rare].tolist(), table[rare].sum(axis=0).tolist()])
    cramers_v = math.sqrt(test.value / len(categories))
    return {"chi_square": test.value, "df": test.df, "p": math.exp(test.log_p), "cramers_v": cramers_v}
