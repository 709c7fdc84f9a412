"""One whole fit: bins, selection, tables, weights and calibration."""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from caregauge.kinds.naive_bayes import tables
from caregauge.kinds.naive_bayes.bayes_factor import BayesFactors, Prior
from caregauge.kinds.naive_bayes.calibration import Calibration, fit_calibration, thinned_records
from caregauge.kinds.naive_bayes.evidence import Evidence
from caregauge.kinds.naive_bayes.items import Items
from caregauge.kinds.naive_bayes.weights import fit_weights
from caregauge.kinds.splits import stratified_folds

_CALIBRATION_FOLDS = 5


class Method(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    selection: Literal["sparse", "bayes_factor"] = "sparse"
    sparsity: Annotated[float, Meta(ge=0, le=100)] = 1.0
    prior: Literal["bdeu", "jeffreys"] = "bdeu"
    prior_sample_size: Annotated[float, Meta(ge=0.001, le=1000)] = 1.0
    smoothing: Annotated[float, Meta(ge=0.01, le=1000)] = 0.5
    bins: Annotated[int, Meta(ge=2, le=50)] = 5

    def lasso(self, candidates: int) -> float:
        """The more candidates, the stronger the best of those that are only noise."""
        return self.sparsity * np.log1p(candidates) if self.selection == "sparse" else 0.0


class Fit(NamedTuple):
    evidence: Evidence
    calibration: Calibration
    calibration_covariance: np.ndarray
    lasso: float
    log_bayes_factors: np.ndarray
    """Each chosen item's, on its own."""


class _Choice(NamedTuple):
    chosen: np.ndarray
    weights: np.ndarray
    offset: float


def fit(
    values: np.ndarray,
    outcomes: np.ndarray,
    levels: Sequence[int],
    people: np.ndarray | None,
    method: Method,
    random: np.random.Generator,
) -> Fit:
    candidates = tables.candidate_items(values, levels, method.bins)
    slots = candidates.slots(values)
    counts = tables.count_answers(candidates, slots, outcomes)
    base_rate = float(outcomes.mean())

    # Selection flatters the rows that it saw, so calibration repeats it without the rows that it learns from.
    records = []
    folds = stratified_folds(outcomes, people, _CALIBRATION_FOLDS, random)
    for held in (folds == fold for fold in range(_CALIBRATION_FOLDS)):
        if len(np.unique(outcomes[~held])) < 2:
            continue
        held_slots = slots[held]
        rest = counts - tables.count_answers(candidates, held_slots, outcomes[held])
        chosen, weights, offset = _choose(candidates, slots[~held], outcomes[~held], rest, method)
        answers = held_slots[:, chosen]
        ratios = tables.log_ratios(candidates, rest, method.smoothing)[answers]
        records.append(thinned_records(outcomes[held], ratios, candidates.is_answer[answers], weights, offset, random))
    calibration, covariance = fit_calibration(records, base_rate)

    chosen, weights, offset = _choose(candidates, slots, outcomes, counts, method)
    items = Items([candidates[index] for index in chosen])
    likelihoods = tables.likelihoods(
        items, tables.count_answers(items, items.slots(values), outcomes), method.smoothing
    )
    return Fit(
        Evidence(base_rate, items, likelihoods, calibration.weighting(weights, offset)),
        calibration,
        covariance,
        method.lasso(len(candidates)),
        _bayes_factors(candidates, slots, outcomes, counts, method).marginal()[chosen],
    )


def _choose(items: Items, slots: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, method: Method) -> _Choice:
    """The chosen items in order of selection, or by falling weight."""
    ratios = tables.left_out_log_ratios(items, counts, method.smoothing)
    lasso = method.lasso(len(items))
    if method.selection == "bayes_factor":
        chosen = np.array(_bayes_factors(items, slots, outcomes, counts, method).select(), dtype=np.intp)
    else:
        # Only items that would overcome the penalty on their own.
        gains = (np.array([0, 1]) - outcomes.mean()) @ items.totals(counts * ratios)
        chosen = np.flatnonzero(gains > lasso)
    weights, offset = fit_weights(ratios[outcomes[:, None], slots.take(chosen, axis=1)], outcomes, lasso)
    if method.selection == "bayes_factor":
        return _Choice(chosen, weights, offset)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
    return _Choice(chosen[order], weights[order], offset)


def _bayes_factors(
    items: Items, slots: np.ndarray, outcomes: np.ndarray, counts: np.ndarray, method: Method
) -> BayesFactors:
    return BayesFactors(items, slots, outcomes, counts, Prior(method.prior, method.prior_sample_size))
