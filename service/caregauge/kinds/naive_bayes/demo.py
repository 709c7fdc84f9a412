"""A synthetic cohort with the size, base rates and items of Tadei et al. 2019."""

import numpy as np
import polars as pl
from scipy.special import ndtr, ndtri, rel_entr

from caregauge.kinds.contract import Demo
from caregauge.kinds.naive_bayes.demo_items import ITEMS, NOT_APPLICABLE, DemoItem

_SHARE_UNANSWERED = 0.06
_PENALTY_PER_LEVEL = 3.5
"""About what a log Bayes factor takes off a log-likelihood ratio at this sample size."""
_SHIFTS = np.linspace(0, 2.5, 251)


def cohort() -> pl.DataFrame:
    random = np.random.default_rng(2019)
    return pl.concat([_profile("girl", 5451, 0.03, 0.25, random), _profile("boy", 5184, 0.007, 0.08, random)])


def _profile(gender: str, size: int, base_rate: float, correlation: float, random: np.random.Generator) -> pl.DataFrame:
    """`correlation` is between the tendencies behind any two answers, within each class."""
    is_case = random.permutation(size) < round(size * base_rate)
    common = np.sqrt(correlation) * random.standard_normal(size)
    columns = {"abuse": np.where(is_case, "yes", "no"), "gender": np.full(size, gender)}
    for name, item in ITEMS.items():
        asked = columns[item.asked_after] == "yes" if item.asked_after else np.ones(size, dtype=bool)
        thresholds = ndtri(np.cumsum(list(item.shares.values()))[:-1])
        shift = _shift(item, thresholds, item.girls if gender == "girl" else item.boys, is_case[asked])
        tendency = shift * is_case + common + np.sqrt(1 - correlation) * random.standard_normal(size)
        answers = np.where(asked, np.array(list(item.shares))[np.searchsorted(thresholds, tendency)], NOT_APPLICABLE)
        columns[name] = np.where(random.random(size) < _SHARE_UNANSWERED, "", answers)
    return pl.DataFrame(columns).with_columns(pl.all().replace("", None))


def _shift(item: DemoItem, thresholds: np.ndarray, log_bayes_factor: float, is_case: np.ndarray) -> float:
    """How far the cases' tendency must lie above the others' for about this Bayes factor."""
    if not log_bayes_factor:
        return 0.0
    cases, non_cases = np.diff(ndtr(thresholds - _SHIFTS[:, None]), prepend=0, append=1), list(item.shares.values())
    everybody = is_case.mean() * cases + (1 - is_case.mean()) * np.array(non_cases)
    evidence = is_case.sum() * rel_entr(cases, everybody) + (~is_case).sum() * rel_entr(non_cases, everybody)
    return float(np.interp(log_bayes_factor + _PENALTY_PER_LEVEL * len(thresholds), evidence.sum(axis=1), _SHIFTS))


DEMOS = [
    Demo(
        {
            "name": "ficsa-demo",
            "kind": "naive_bayes",
            "synthetic": True,
            "purpose": "Demonstrates, on synthetic data, a starting probability that a suspicion of child sexual abuse "
            "is founded, from background information, after the method of FICSA (Tadei et al. 2019).",
            "population": "A synthetic cohort of 5,451 girls and 5,184 boys. It describes no real children.",
            "limitations": [
                "This is not the published instrument. Trained on synthetic data, it says nothing about anybody.",
                "An item is associated with the outcome. It is not its cause, and never a reason for blame.",
                "The base rates are those of a school survey, not of referred cases.",
            ],
            "outcome": {"column": "abuse", "positive": "yes"},
            "profile": "gender",
            "features": {
                name: {"type": "category", "levels": item.levels, "label": item.label, "theme": item.theme}
                for name, item in ITEMS.items()
            },
            "settings": {"selection": "bayes_factor", "splits": 20},
        },
        cohort,
    )
]
