"""A coarse picture of the data that a version was fitted on, for the service to compare live cases with.

It describes no single person: each column stands alone, edges are round numbers, counts are rounded,
and small ones are withheld.
"""

import math
from dataclasses import replace

import msgspec
import numpy as np

from caregauge.cases.batch import Cases
from caregauge.scoring.census import FILE, MOST_BINS, Bins, Census, Reference, Seen
from caregauge.scoring.model import Model
from caregauge.store.version import Draft
from caregauge.training.dataset import Dataset
from caregauge.validation.people import FEWEST_PEOPLE, one_row_each

MOST_ROWS = 20_000
"""More would not change a share by enough to matter, and would all have to be scored."""
_MOST_QUANTILES = 10
_COUNTS_ROUNDED_TO = 5


def with_drift_reference(draft: Draft, dataset: Dataset) -> Draft:
    model = Model(draft.definition, draft.parameters)
    # A model that keeps its training rows scores them far better than it will score anybody else,
    # and so may an imported one, such as a forest.
    origin = draft.origin
    scores_are_typical = origin.how == "recalibrated" or (origin.how == "trained" and not origin.holds_training_rows)
    reference = describe(model, _scorable_people(model, dataset), scores_are_typical)
    return replace(draft, extra_files={**draft.extra_files, FILE: msgspec.json.encode(reference)})


def describe(model: Model, values: np.ndarray, with_scores: bool = True) -> Reference:
    """`values` holds one row for each person, and only rows that can be scored."""
    if len(values) < 2 * FEWEST_PEOPLE:
        return Reference()
    if with_scores:
        probabilities = model.score(model.screen(Cases.without_ids(values))).probabilities
    else:
        probabilities = np.zeros(len(values) if model.two_classes else (len(values), len(model.classes)))
    census = Census(model, Reference())
    seen = census.see(values, probabilities)
    features = {
        feature.name: bins_of(_answers(seen, column), feature.has_levels)
        for column, feature in enumerate(census.features)
        if feature.type != "datetime"  # Live dates are always later, and in any one week they share a season.
    }
    score = bins_of(_answers(seen, -1), not model.two_classes) if with_scores else Bins()
    return Reference(features, score, round(float(seen.completeness.mean()), 2))


def _scorable_people(model: Model, dataset: Dataset) -> np.ndarray:
    rows = np.arange(len(dataset.values))
    if dataset.people is not None:
        rows = one_row_each(rows, dataset.people, model.recipe.seed)
    values = dataset.values[np.random.default_rng(model.recipe.seed).permutation(rows)[:MOST_ROWS]]
    groups = model.screen(Cases.without_ids(values)).groups
    return np.vstack([values[:0], *(group.values for group in groups)])


def _answers(seen: Seen, column: int) -> np.ndarray:
    answers = seen.columns[seen.asked[:, column], column]
    return answers[~np.isnan(answers)]


def bins_of(answers: np.ndarray, has_levels: bool) -> Bins:
    if len(answers) < 2 * FEWEST_PEOPLE:
        return Bins()
    if has_levels:
        counts = np.bincount(answers[answers >= 0].astype(np.intp))
        commonest = np.argsort(-counts, kind="stable")[: MOST_BINS - 1]
        levels = np.sort(commonest[counts[commonest] >= FEWEST_PEOPLE])
        counts = np.append(counts[levels], len(answers) - counts[levels].sum())
        return Bins(_blurred(counts), levels=tuple(levels.tolist())) if len(levels) else Bins()
    edges = _edges(np.sort(answers))
    return Bins(_blurred(np.bincount(np.searchsorted(edges, answers))), edges=edges) if edges else Bins()


def _edges(answers: np.ndarray) -> tuple[float, ...]:
    """Round numbers near the quantiles of the sorted answers, with enough people on either side of each."""
    low, high = answers[FEWEST_PEOPLE - 1], answers[-FEWEST_PEOPLE]
    if not 0 < high - low < math.inf:
        return ()
    quartiles = np.quantile(answers, [0.25, 0.75])
    digits = 1 - math.floor(math.log10(quartiles[1] - quartiles[0] or high - low))
    parts = min(max(len(answers) // (2 * FEWEST_PEOPLE), 2), _MOST_QUANTILES)
    quantiles = np.quantile(answers, np.arange(1, parts) / parts, method="lower")
    # Where most people share one value, such as no incidents, those just below it need a bin too.
    shared = [value for value in set(quantiles.tolist()) if np.mean(answers == value) > 1 / parts]
    step = 10.0**-digits
    above = np.ceil(np.round(quantiles / step, 6)) * step
    below = (np.ceil(np.round(np.array(shared) / step, 6)) - 1) * step
    edges, people_below = [], 0
    for edge in sorted({round(edge, digits) + 0.0 for edge in [*above.tolist(), *below.tolist()]}):
        people = int(np.searchsorted(answers, edge, side="right"))
        if min(people - people_below, len(answers) - people) >= FEWEST_PEOPLE:
            edges.append(edge)
            people_below = people
    return tuple(edges[: MOST_BINS - 1])


def _blurred(counts: np.ndarray) -> tuple[int, ...]:
    """Rounded as well as withheld, since a withheld count would follow from the others and the report's total."""
    rounded = np.round(counts / _COUNTS_ROUNDED_TO).astype(int) * _COUNTS_ROUNDED_TO
    return tuple(np.where(counts < FEWEST_PEOPLE, 0, rounded).tolist())
