"""The tree's own part of the training report."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from caregauge.kinds.adjustment import UNADJUSTED
from caregauge.kinds.chaid.samples import ALPHA, compare_rates, compare_samples
from caregauge.kinds.chaid.scorer import ChaidScorer
from caregauge.kinds.contract import TrainingSet
from caregauge.validation.report import build_report
from caregauge.wording import joined

_APPARENT_FIGURES = ("n", "events", "auc", "brier", "log_loss", "accuracy", "macro_f1")
_MOST_NAMED = 8


def details(scorer: ChaidScorer, data: TrainingSet, held_out: np.ndarray, probabilities: np.ndarray) -> dict[str, Any]:
    stored = scorer.stored
    groups = scorer.describe(UNADJUSTED)["risk_groups"]
    pairs = [(stored.construction[leaf], stored.validation[leaf]) for leaf in scorer.leaves_by_group]
    for group, adjusted_p in zip(groups, compare_rates(pairs), strict=True):
        group |= {"rules": [rule["rule"] for rule in group["rules"]], "same_rate_adjusted_p": adjusted_p}
    apparent = build_report(data.outcomes[~held_out], probabilities[~held_out], classes=data.classes)
    section = {
        "apparent": {"note": "Measured on the construction sample, which the tree was grown on, so optimistic."}
        | {name: apparent[name] for name in _APPARENT_FIGURES if name in apparent},
        "samples": compare_samples(data, held_out),
        "splits": list(_splits(scorer)),
        "risk_groups": groups,
    }
    return section | {"findings": list(_findings(section))}


def _splits(scorer: ChaidScorer) -> Iterator[dict[str, Any]]:
    for node, path in zip(scorer.tree.nodes, scorer.tree.paths, strict=True):
        if (split := node.split) and (test := split.test):
            yield {
                "after": [scorer.arrivals[step].rule for step in path[1:]],
                "feature": scorer.predictors[split.predictor].name,
                "n": sum(node.counts),
                "branches": sum(bool(scorer.tree.nodes[child].counts) for child in split.children),
                "chi_square": test.chi_square,
                "df": test.df,
                "bonferroni_multiplier": test.multiplier,
                "adjusted_p": math.exp(test.log_adjusted_p),
                "log_adjusted_p": test.log_adjusted_p,
            }


def _findings(section: dict[str, Any]) -> Iterator[str]:
    if not section["splits"]:
        yield "No predictor splits the construction sample significantly, so the tree gives everybody the base rate."
    if differing := [test["feature"] or "the outcome" for test in section["samples"]["tests"] if test["differs"]]:
        yield f"The construction and validation samples are not alike: they differ in {joined(differing, _MOST_NAMED)}."
    else:
        yield "The construction and validation samples are alike: no predictor nor the outcome differs significantly."
    p_values = {str(group["risk_group"]): group["same_rate_adjusted_p"] for group in section["risk_groups"]}
    if unstable := [group for group, p in p_values.items() if p is not None and p <= ALPHA]:
        yield f"The observed rate differs significantly between the two samples in {_groups(unstable)}."
    if unchecked := [group for group, p in p_values.items() if p is None]:
        yield f"The two samples' rates are not compared for {_groups(unchecked)}, where cases are too few to show."


def _groups(numbers: list[str]) -> str:
    return f"risk group{'s' if len(numbers) > 1 else ''} {joined(numbers, _MOST_NAMED)}"
