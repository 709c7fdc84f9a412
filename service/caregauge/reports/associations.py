"""How each feature, taken alone, goes with the outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from caregauge.cases.features import Feature
from caregauge.reports.small_cells import has_small_cell
from caregauge.reports.subtraction import cross
from caregauge.validation.discrimination import auc
from caregauge.validation.people import FEWEST_PEOPLE
from caregauge.validation.statistic import benjamini_hochberg

SIGNIFICANCE = 0.05
LEAK_AUC = 0.9
_CERTAIN_SHARE = 0.99
_LARGE_PART = 0.25
_FEWEST_CERTAIN = 30
_BINS = 20
_FEWEST_EXPECTED = 5


@dataclass
class Association:
    feature: Feature
    measure: str = ""
    """Empty if too few people vary for a test."""
    strength: float | None = None
    towards: str = ""
    """With two classes, the answers that go with the outcome."""
    auc: float | None = None
    p: float | None = None
    corrected_p: float | None = None
    leak: str = ""
    """Why it probably gives the outcome away."""

    @property
    def is_significant(self) -> bool:
        return self.corrected_p is not None and self.corrected_p < SIGNIFICANCE


def associations(features: Sequence[Feature], values: np.ndarray, outcomes: np.ndarray, seed: int) -> list[Association]:
    """The strongest first. `values` has shape (people, features)."""
    shuffled = np.random.default_rng(seed).permutation(len(outcomes))
    halves = np.empty(len(outcomes), dtype=np.intp)
    halves[shuffled[np.argsort(outcomes[shuffled], kind="stable")]] = np.arange(len(outcomes)) % 2
    found = []
    for feature, column in zip(features, values.T, strict=True):
        known = ~np.isnan(column)
        is_nominal = feature.type == "category" or len(feature.levels) == 2
        one = Association(feature)
        if known.sum() >= 2 * FEWEST_PEOPLE and len(np.unique(outcomes[known])) > 1:
            if is_nominal:
                _measure_category(one, column[known].astype(np.intp), outcomes[known], halves[known])
            else:
                _measure_quantity(one, column[known], outcomes[known], two_classes=outcomes.max() == 1)
        one.leak = _leak(one, column, is_nominal, outcomes, halves, tests=len(features))
        found.append(one)
    tested = [one for one in found if one.p is not None]
    for one, corrected in zip(tested, benjamini_hochberg([one.p or 0.0 for one in tested]).tolist(), strict=True):
        one.corrected_p = corrected
    return sorted(found, key=lambda one: (not one.leak, not one.is_significant, -abs(one.strength or 0)))


def _measure_category(one: Association, codes: np.ndarray, outcomes: np.ndarray, halves: np.ndarray) -> None:
    whole = cross(codes, codes.max() + 1, outcomes, outcomes.max() + 1)
    # Rare levels are pooled, or chi-square would find an association in every long list of streets.
    sizes, shares = whole.sum(axis=1), whole.sum(axis=0) / len(codes)
    fewest = FEWEST_PEOPLE if np.count_nonzero(sizes) == 2 else max(FEWEST_PEOPLE, 1 / shares[shares > 0].min())
    common = np.flatnonzero(sizes >= fewest)
    table = np.vstack([whole[common], whole.sum(axis=0) - whole[common].sum(axis=0)])
    table = table[table.sum(axis=1) >= FEWEST_PEOPLE]
    table = table[:, table.any(axis=0)]
    if min(table.shape) < 2:
        return
    test, people = stats.chi2_contingency(table, correction=False), table.sum()
    one.p, one.auc = float(test.pvalue), _held_out_auc(codes, outcomes, halves)
    if table.shape == (2, 2):
        one.measure, one.strength = "phi", math.sqrt(test.statistic / people)
        if test.expected_freq.min() < _FEWEST_EXPECTED:
            one.p = float(stats.fisher_exact(table).pvalue)
    else:  # Bergsma's correction, without which V grows with the number of levels.
        excess = max(0.0, test.statistic / people - test.dof / (people - 1))
        side = min(size - (size - 1) ** 2 / (people - 1) for size in table.shape)
        one.measure, one.strength = "Cramér's V", math.sqrt(excess / (side - 1))
    if whole.shape[1] == 2:
        one.towards = one.feature.levels[common[np.argmax(whole[common, 1] / sizes[common])]]


def _measure_quantity(one: Association, values: np.ndarray, outcomes: np.ndarray, two_classes: bool) -> None:
    if len(values) - np.unique(values, return_counts=True)[1].max() < FEWEST_PEOPLE:
        return
    classes = np.unique(outcomes)
    groups = [values[outcomes == code] for code in classes]
    one.auc = 0.5 + max(abs(auc(outcomes == code, values) - 0.5) for code in classes[int(two_classes) :])
    if two_classes:
        one.p = float(stats.mannwhitneyu(*groups).pvalue)
        if one.feature.type == "ordinal":  # Its codes have an order, and no distances.
            one.measure, values = "point-biserial, of ranks", stats.rankdata(values)
        else:
            one.measure, values = "point-biserial", values / np.abs(values).max()
        one.strength = float(np.corrcoef(values, outcomes)[0, 1])
        one.towards = "higher values" if auc(outcomes, values) > 0.5 else "lower values"
    else:
        test = stats.kruskal(*groups)
        one.measure, one.p = "epsilon", float(test.pvalue)
        one.strength = math.sqrt(max(test.statistic, 0) / (len(values) - 1))


def _leak(
    one: Association, column: np.ndarray, is_nominal: bool, outcomes: np.ndarray, halves: np.ndarray, tests: int
) -> str:
    """Gaps count as an answer here: a date of removal is given only for those who were removed."""
    known = ~np.isnan(column)
    codes = np.zeros(len(column), dtype=np.intp)
    if is_nominal:
        codes[known] = column[known] + 1
    elif known.any():
        edges = np.unique(np.quantile(column[known], np.linspace(0, 1, _BINS + 1), method="lower"))
        codes[known] = np.searchsorted(edges, column[known]) + 1
    if not known.all() and _held_out_auc(known.astype(np.intp), outcomes, halves) >= LEAK_AUC:
        return "Whether it was recorded at all nearly gives the class."
    beyond_chance = one.p is not None and one.p * tests < SIGNIFICANCE
    area = max((one.auc or 0) * beyond_chance, _held_out_auc(codes, outcomes, halves))
    if area >= LEAK_AUC:
        return f"Alone, it tells a class from the rest with an AUC of {area:.2f}."
    table = cross(codes, codes.max() + 1, outcomes, outcomes.max() + 1)
    sizes = table.sum(axis=0)
    certain = (table >= _CERTAIN_SHARE * table.sum(axis=1, keepdims=True)) & (table >= _FEWEST_CERTAIN)
    covered = (table * certain).sum(axis=0)
    if ((covered > _LARGE_PART * sizes) & (sizes <= 0.6 * len(outcomes))).any():
        return "Some of its answers, or its gaps, occur in one class only, and cover a large part of that class."
    return ""


def _held_out_auc(codes: np.ndarray, outcomes: np.ndarray, halves: np.ndarray) -> float:
    """Each half of the people is ranked by the other's rates. Of several classes, the best told from the rest."""
    levels, classes = codes.max() + 1, outcomes.max() + 1
    tables = [cross(codes[halves == half], levels, outcomes[halves == half], classes) for half in (0, 1)]
    areas = np.zeros(classes)
    for fitted, judged in (tables, tables[::-1]):
        rates = (fitted + fitted.sum(axis=0) / max(fitted.sum(), 1)) / (fitted.sum(axis=1, keepdims=True) + 1)
        for code in range(classes):
            ranks = np.unique(rates[:, code], return_inverse=True)[1]
            members = np.bincount(ranks, judged[:, code])
            others = np.bincount(ranks, judged.sum(axis=1)) - members
            pairs = members.sum() * others.sum()
            is_judgeable = pairs and not has_small_cell(2 * np.array([members.sum(), others.sum()]))
            areas[code] += members @ (others.cumsum() - others / 2) / pairs if is_judgeable else 0.5
    return float(areas.max() / 2)
