import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from caregauge.cases.features import Feature
from caregauge.reports.associations import associations

PEOPLE = 600


def measured(outcomes, **columns):
    """Each column is its type and its values."""
    features = [
        Feature(name, kind, tuple(map(str, range(int(np.nanmax(values)) + 1))) if kind != "number" else ())
        for name, (kind, values) in columns.items()
    ]
    values = np.column_stack([values for _, values in columns.values()]).astype(float)
    return {one.feature.name: one for one in associations(features, values, outcomes, seed=0)}


def test_two_classes_agree_with_scipy():
    random = np.random.default_rng(1)
    outcomes = random.integers(2, size=PEOPLE)
    flag = random.random(PEOPLE) < 0.3 + 0.15 * outcomes
    colour = np.where(random.random(PEOPLE) < 0.2 * outcomes, 2, random.integers(4, size=PEOPLE))
    grade = random.binomial(4, 0.4 + 0.05 * outcomes)
    weight = np.where(random.random(PEOPLE) < 0.2, np.nan, random.normal(-0.4 * outcomes))
    found = measured(
        outcomes,
        flag=("category", flag),
        colour=("category", colour),
        grade=("ordinal", grade),
        weight=("number", weight),
    )
    known = ~np.isnan(weight)
    tables = [stats.contingency.crosstab(codes, outcomes).count for codes in (flag, colour)]
    p_values = [stats.chi2_contingency(table, correction=False).pvalue for table in tables] + [
        stats.mannwhitneyu(values[outcomes == 0], values[outcomes == 1], nan_policy="omit").pvalue
        for values in (grade, weight)
    ]
    ordered = [found[name] for name in ("flag", "colour", "grade", "weight")]
    assert [one.p for one in ordered] == pytest.approx(p_values, rel=1e-9, abs=0)
    assert [one.corrected_p for one in ordered] == pytest.approx(
        stats.false_discovery_control(p_values), abs=0, rel=1e-9
    )
    assert found["flag"].strength == pytest.approx(stats.pearsonr(flag, outcomes).statistic)
    plain_v = stats.contingency.association(tables[1])
    assert found["colour"].strength == pytest.approx(np.sqrt(plain_v**2 - 3 / PEOPLE), rel=0.002)
    assert found["grade"].strength == pytest.approx(stats.spearmanr(grade, outcomes).statistic)
    assert found["weight"].strength == pytest.approx(stats.pointbiserialr(outcomes[known], weight[known]).statistic)
    assert found["weight"].auc == pytest.approx(roc_auc_score(outcomes[known], -weight[known]))
    assert [one.towards for one in ordered] == ["1", "2", "higher values", "lower values"]
    assert not any(one.leak for one in ordered)


def test_several_classes_get_kruskal_wallis():
    random = np.random.default_rng(2)
    outcomes = random.integers(3, size=PEOPLE)
    weight = random.normal(0.2 * outcomes).round(1)
    test = stats.kruskal(*(weight[outcomes == code] for code in range(3)))
    found = measured(outcomes, weight=("number", weight))["weight"]
    assert (found.p, found.strength) == pytest.approx((test.pvalue, np.sqrt(test.statistic / (PEOPLE - 1))))


def test_a_sparse_table_gets_fishers_test_and_a_rare_answer_none():
    place = np.arange(PEOPLE)
    found = measured((place < 30).astype(int), sparse=("category", place % 300 < 8), rare=("category", place < 10))
    assert found["sparse"].p == pytest.approx(stats.fisher_exact([[562, 22], [8, 8]]).pvalue, abs=0, rel=1e-9)
    assert (found["rare"].p, found["rare"].strength, found["rare"].towards) == (None, None, "")


def test_leaks_are_named_and_noise_is_not():
    random = np.random.default_rng(3)
    outcomes = (random.random(PEOPLE) < 0.3).astype(int)
    leaks = {
        "restated": ("category", outcomes ^ (random.random(PEOPLE) < 0.03)),
        "later_score": ("number", random.normal(3 * outcomes)),
        "days_in_care": ("number", np.where(outcomes, random.normal(size=PEOPLE), np.nan)),
        "convicted": ("category", outcomes & (random.random(PEOPLE) < 0.4)),
    }
    noise = {f"street {number}": ("category", random.integers(300, size=PEOPLE)) for number in range(10)}
    noise |= {f"measure {number}": ("number", random.normal(size=PEOPLE)) for number in range(30)}
    found = measured(outcomes, **leaks, **noise)
    assert {name for name, one in found.items() if one.leak} == set(leaks)
    assert sum(found[name].is_significant for name in noise) <= 1
