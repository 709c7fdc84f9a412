"""The linear SVM's own part of the report, in figures and in words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from caregauge.cases.features import Feature
from caregauge.kinds.linear_svm.outer_cycle import CrossValidation, recalls
from caregauge.kinds.linear_svm.permutation import PermutationTest
from caregauge.kinds.linear_svm.protocol import Protocol, Sample
from caregauge.kinds.linear_svm.settings import Plan
from caregauge.kinds.linear_svm.stability import RATIO_VARIANT, Stability
from caregauge.kinds.linear_svm.stored import ColumnStability, StoredModel
from caregauge.wording import joined

SIGNIFICANT = 0.05
RARE = 0.01


def column_stability(stability: Stability, test: PermutationTest | None) -> list[ColumnStability]:
    figures = {
        "selection_frequency": stability.selection_frequency,
        "sign_consistency": stability.sign_consistency,
        "cross_validation_ratio": stability.cross_validation_ratio,
        "p_value": test.column_p_values if test else np.full(len(stability.selection_frequency), np.nan),
    }
    return [
        {name: None if math.isnan(value) else value for name, value in zip(figures, row, strict=True)}
        for row in np.column_stack(list(figures.values())).tolist()
    ]


def describe_method(plan: Plan, sample: Sample, result: CrossValidation, fixed_split: bool) -> str:
    protocol = _as_run(plan.protocol, sample)
    nested = (
        f"nested cross-validation, {protocol['outer_repeats']} x {protocol['outer_folds']} folds outside and "
        f"{protocol['inner_repeats']} x {protocol['inner_folds']} inside"
    )
    if fixed_split:
        return f"The recipe's validation rows, scored by the mean of {result.models:,} SVMs from {nested}, on the rest."
    return (
        f"Repeated {nested}. A row's score is the mean of the SVMs that were scaled, selected, tuned and fitted "
        "without it, and becomes a probability by sigmoids fitted to other rows' held-out scores."
    )


def training_details(
    model: StoredModel,
    predictors: Sequence[Feature],
    plan: Plan,
    sample: Sample,
    result: CrossValidation,
    test: PermutationTest | None,
    confounding: dict[str, Any] | None,
) -> dict[str, Any]:
    sensitivity, specificity = recalls(result.scores, sample.outcomes)
    features: list[dict[str, Any]] = [
        column.names(predictors) | {"weight_per_standard_deviation": model.sigmoid.slope * weight * spread} | stability
        for column, weight, spread, stability in zip(
            model.columns, model.plane.weights.tolist(), model.spreads or (), model.stability or (), strict=True
        )
    ]
    details = {
        "protocol": _as_run(plan.protocol, sample) | {"models": result.models},
        "reduced_settings": plan.reduced,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "chosen_costs": [{"cost": cost, "partitions": count} for cost, count in sorted(Counter(result.costs).items())],
        "permutation_test": test and _test_details(test, _as_run(plan.test_protocol, sample)),
        "cross_validation_ratio_variant": RATIO_VARIANT,
        "features": sorted(features, key=lambda feature: -abs(feature["weight_per_standard_deviation"])),
        "confounding": confounding,
    }
    findings = [
        *_accuracy(details, model.base_rate),
        *_significance(test, [column.title(predictors) for column in model.columns]),
        *_confounding(confounding),
        *_scaled_down(plan, sample),
    ]
    return details | {"findings": findings}


def _as_run(protocol: Protocol, sample: Sample) -> dict[str, Any]:
    """The folds are those that the smaller class could fill, in the outer partition that has fewest of it."""
    outer, smaller = sample.fitting_folds(protocol.outer_folds), sample.smaller_class()
    inner = max(2, min(protocol.inner_folds, smaller - math.ceil(smaller / outer)))
    return protocol._asdict() | {"outer_folds": outer, "inner_folds": inner, "costs": list(protocol.costs)}


def _test_details(test: PermutationTest, protocol: dict[str, Any]) -> dict[str, Any]:
    values, counts = np.unique(test.permuted.round(3), return_counts=True)
    return {
        "permutations": len(test.permuted),
        "protocol": protocol,
        "observed_balanced_accuracy": test.observed,
        "p_value": test.p_value,
        "permuted": {"balanced_accuracy": values.tolist(), "count": counts.tolist()},
    }


def _accuracy(details: dict[str, Any], base_rate: float) -> Iterator[str]:
    sensitivity, specificity = details["sensitivity"], details["specificity"]
    yield (
        f"Calling a decision score above 0 positive gives a cross-validated balanced accuracy of "
        f"{details['balanced_accuracy']:.1%}: sensitivity {sensitivity:.1%}, specificity {specificity:.1%}."
    )
    assumed = (
        f"The probabilities assume a prevalence of {base_rate:.1%}, the share of cases in the training rows. If cases "
        "and controls were recruited separately, that is no real base rate: give the real one as `base_rate`."
    )
    true, false = sensitivity * RARE, (1 - specificity) * (1 - RARE)
    if false and base_rate > RARE:
        assumed += f" At a prevalence of {RARE:.0%}, {false / (true + false):.0%} of positive results would be false."
    yield assumed


def _significance(test: PermutationTest | None, titles: list[str]) -> Iterator[str]:
    if test is None:
        yield "No permutation test was run, so neither the model nor any feature was tested against chance."
        return
    count = len(test.permuted)
    if 1 / (count + 1) > SIGNIFICANT:
        yield f"{count} permutations are too few to show anything: p cannot fall below {1 / (count + 1):.2g}."
        return
    verdict = "beats chance" if test.p_value <= SIGNIFICANT else "is not shown to beat chance"
    yield (
        f"The model {verdict}: p = {test.p_value:.2g} from {count:,} permutations. The test refits everything under "
        f"its own protocol, which reached a balanced accuracy of {test.observed:.1%} with the true outcomes."
    )
    p_values = test.column_p_values
    named = [titles[place] for place in np.argsort(p_values, kind="stable") if p_values[place] <= SIGNIFICANT]
    lead = f"These features stand out from chance: {joined(named)}"
    yield (
        f"{lead if named else 'No single feature stands out from chance'} (permutation p of {SIGNIFICANT} or less, "
        f"corrected for {len(titles):,}). Stability figures only describe the ensemble: noise can look stable."
    )


def _confounding(confounding: dict[str, Any] | None) -> Iterator[str]:
    if confounding is None:
        return
    if selected := confounding["selected"]:
        named = ", ".join(f"{each['covariate']} (p = {each['p_value']:.2g})" for each in selected)
        yield (
            f"The model may be confounded: among {confounding['n']:,} cases, {confounding['r_squared']:.0%} of the "
            f"variance in held-out scores goes with {named}."
        )
    elif confounding["alone"]:
        yield (
            f"No covariate explains the held-out scores of the {confounding['n']:,} cases. "
            "That does not rule out confounding, least of all in a small sample."
        )
    if untested := confounding["not_tested"]:
        yield f"Among the cases, too few values or no variation to check for confounding by {', '.join(untested)}."


def _scaled_down(plan: Plan, sample: Sample) -> Iterator[str]:
    rows, columns = sample.values.shape
    if plan.reduced:
        chosen = ", ".join(f"`{name}: {value}`" for name, value in plan.reduced.items())
        yield (
            f"To finish in minutes on {rows:,} rows of {columns:,} columns, the protocol was scaled down to {chosen}. "
            "Give these under `settings` to choose otherwise."
        )
    if rows - rows // sample.fitting_folds(plan.protocol.outer_folds) > plan.protocol.rows_per_model:
        yield f"Each SVM was fitted on its own random draw of {plan.protocol.rows_per_model:,} rows (`rows_per_model`)."
