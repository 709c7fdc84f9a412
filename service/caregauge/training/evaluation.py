"""Held-out probabilities become a stored report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from caregauge.kinds.contract import Trained
from caregauge.scoring.model import Model
from caregauge.scoring.recipe import Recipe
from caregauge.training.dataset import Dataset
from caregauge.validation.discrimination import auc
from caregauge.validation.report import SMALLEST_STORED_GROUP, build_report

_HEADLINE = (
    *("n", "events", "auc", "brier", "scaled_brier", "log_loss", "accuracy", "macro_f1"),
    *("calibration_slope", "calibration_intercept", "observed_expected"),
)


def stored_report(recipe: Recipe, dataset: Dataset, probabilities: np.ndarray, method: str) -> dict[str, Any]:
    """The report on the rows whose probabilities are not NaN, which no fitted step may have seen."""
    rows = evaluated_rows(dataset, probabilities, recipe.seed)
    if dataset.people is not None:
        method += " Where rows share an id, one of them was drawn at random, so that n counts people."
    report = build_report(
        dataset.outcomes[rows],
        probabilities[rows],
        classes=dataset.classes if probabilities.ndim == 2 else None,
        risks_b=None if dataset.existing_scores is None else dataset.existing_scores[rows],
        groups={name: column[rows] for name, column in dataset.subgroups.items()},
        cutoffs=None if recipe.cutoff is None else _cutoffs_around(recipe.cutoff),
        smallest_group=SMALLEST_STORED_GROUP,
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
    report = stored_report(model.recipe, dataset, held_out, " ".join(dict.fromkeys(one.method for one in trained)))
    report["data"]["required_with_gaps"] = _required_with_gaps(model, dataset, rows)
    report["splits"] = _across_splits([dataset.outcomes[its_rows] for its_rows in rows], trained)
    report["profiles"] = []
    evaluated = evaluated_rows(dataset, held_out, model.recipe.seed)
    for profile, its_rows, result in zip(model.definition.profiles, rows, trained, strict=True):
        own = np.intersect1d(evaluated, its_rows)
        classes = None if model.two_classes else model.classes
        figures = report if len(rows) == 1 else build_report(dataset.outcomes[own], held_out[own], classes=classes)
        details = dict(result.details)
        prefix = f"{', '.join(profile.levels)}: " if profile.levels else ""
        report["findings"] += [prefix + finding for finding in details.pop("findings", [])]
        report["profiles"].append(
            {
                "profile": model.definition.profile_answers(profile),
                **{name: figures[name] for name in _HEADLINE if name in figures},
                "splits": _across_splits([dataset.outcomes[its_rows]], [result]),
                "details": details,
            }
        )
    return report


def evaluated_rows(dataset: Dataset, probabilities: np.ndarray, seed: int) -> np.ndarray:
    """One scored row for each person: a second row of the same person would narrow every interval."""
    rows = np.flatnonzero(~np.isnan(probabilities.reshape(len(probabilities), -1)[:, 0]))
    if dataset.people is None:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    return np.sort(shuffled[np.unique(dataset.people[shuffled], return_index=True)[1]])


def _cutoffs_around(cutoff: float) -> list[float]:
    return sorted({cutoff, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9})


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
