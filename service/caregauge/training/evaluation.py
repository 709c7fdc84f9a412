"""Held-out probabilities become a stored report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caregauge.cases.batch import is_scored
from caregauge.kinds.contract import Trained
from caregauge.scoring.model import Model
from caregauge.scoring.recipe import Recipe
from caregauge.training.dataset import Dataset
from caregauge.validation.discrimination import auc
from caregauge.validation.people import FEWEST_PEOPLE, ONE_ROW_EACH, one_row_each
from caregauge.validation.report import build_report

HEADLINE = (
    *("n", "events", "auc", "brier", "scaled_brier", "log_loss", "accuracy", "macro_f1"),
    *("calibration_slope", "calibration_intercept", "observed_expected"),
)


def stored_report(recipe: Recipe, dataset: Dataset, probabilities: np.ndarray, method: str) -> dict[str, Any]:
    """The report on the rows whose probabilities are not NaN, which no fitted step may have seen."""
    rows = evaluated_rows(dataset, probabilities, recipe.seed)
    if dataset.people is not None:
        method += f" {ONE_ROW_EACH}"
    report = build_report(
        dataset.outcomes[rows],
        probabilities[rows],
        classes=dataset.classes if probabilities.ndim == 2 else None,
        risks_b=None if dataset.existing_scores is None else dataset.existing_scores[rows],
        groups={name: column[rows] for name, column in dataset.subgroups.items()},
        own_cutoff=recipe.cutoff,
        smallest_group=FEWEST_PEOPLE,
    )
    if recipe.synthetic:
        report["findings"].insert(0, "The data are synthetic, so these figures say nothing about real people.")
    data = {
        "digest": dataset.digest,
        "rows": len(dataset.outcomes),
        "left_out": dict(dataset.left_out),
        "outcome": recipe.outcome.column,
        "compared_with": recipe.compare if dataset.existing_scores is not None else None,
        "synthetic": recipe.synthetic,
    }
    return {"method": method, "data": data, **report}


def training_report(
    model: Model, dataset: Dataset, rows: Sequence[np.ndarray], trained: Sequence[Trained]
) -> dict[str, Any]:
    """`rows` and `trained` hold one entry for each of the model's profiles."""
    held_out = np.full((len(dataset.outcomes), *trained[0].held_out.shape[1:]), np.nan)
    for its_rows, result in zip(rows, trained, strict=True):
        held_out[its_rows] = result.held_out
    methods = [one.prefix + result.method for one, result in zip(model.definition.profiles, trained, strict=True)]
    method = trained[0].method if len({result.method for result in trained}) == 1 else " ".join(methods)
    report = stored_report(model.recipe, dataset, held_out, method)
    report["data"]["required_with_gaps"] = _required_with_gaps(model, dataset, rows)
    report["splits"] = _across_splits([dataset.outcomes[its_rows] for its_rows in rows], trained)
    report["profiles"] = []
    evaluated = evaluated_rows(dataset, held_out, model.recipe.seed)
    for profile, its_rows, result in zip(model.definition.profiles, rows, trained, strict=True):
        own = np.intersect1d(evaluated, its_rows)
        classes = None if model.two_classes else model.classes
        figures = report if len(rows) == 1 else build_report(dataset.outcomes[own], held_out[own], classes=classes)
        details = dict(result.details)
        report["findings"] += [profile.prefix + finding for finding in details.pop("findings", [])]
        report["profiles"].append(
            {
                "profile": model.definition.profile_answers(profile),
                **{name: figures[name] for name in HEADLINE if name in figures},
                "splits": _across_splits([dataset.outcomes[its_rows]], [result]),
                "details": details,
            }
        )
    return report


def evaluated_rows(dataset: Dataset, probabilities: np.ndarray, seed: int) -> np.ndarray:
    """One scored row for each person."""
    rows = np.flatnonzero(is_scored(probabilities))
    return rows if dataset.people is None else one_row_each(rows, dataset.people, seed)


def _across_splits(outcomes: Sequence[np.ndarray], trained: Sequence[Trained]) -> dict[str, Any] | None:
    splits = [result.splits for result in trained if result.splits is not None]
    if len(splits) < len(trained):
        return None
    joined_outcomes, areas = np.concatenate(outcomes), []
    for split in zip(*splits, strict=False):
        risks = np.concatenate(split)
        held_out = ~np.isnan(risks)
        if len(np.unique(joined_outcomes[held_out])) == 2:
            areas.append(auc(joined_outcomes[held_out], risks[held_out]))
    if len(areas) < 2:
        return None
    return {"count": len(areas), "auc_mean": float(np.mean(areas)), "auc_sd": float(np.std(areas, ddof=1))}


def _required_with_gaps(model: Model, dataset: Dataset, rows: Sequence[np.ndarray]) -> list[str]:
    """Features that training rows lacked but that callers must send, unless the recipe makes them optional."""
    gappy = {
        index
        for profile, its_rows in zip(model.profiles, rows, strict=True)
        for index in profile.required
        if np.isnan(dataset.values[its_rows, index]).any()
    }
    return [model.features[index].name for index in sorted(gappy)]
