"""Training, with the repeated half/half validation of Tadei et al. 2019."""

from typing import Annotated, Any, NamedTuple

import joblib
import numpy as np
from msgspec import Meta
from threadpoolctl import ThreadpoolController

from caregauge.kinds.classes import require_two_classes
from caregauge.kinds.contract import Trained, TrainingSet
from caregauge.kinds.naive_bayes import thin_records
from caregauge.kinds.naive_bayes.estimator import CalibratedNaiveBayes
from caregauge.kinds.naive_bayes.fitting import Fit, Method
from caregauge.kinds.naive_bayes.resampling import halves, measure_uncertainty
from caregauge.kinds.naive_bayes.stored import to_parameters
from caregauge.progress import Progress

_FEWEST_PEOPLE_PER_CLASS = 6
_THREAD_POOLS = ThreadpoolController()


class Settings(Method, frozen=True):
    splits: Annotated[int, Meta(ge=2, le=1000)] = 100


class _Split(NamedTuple):
    fit: Fit
    probabilities: np.ndarray
    """Of the held-out rows."""
    thin_figures: np.ndarray


# A sum's last bits depend on the number of threads, and joblib gives its workers fewer than it leaves the caller.
@_THREAD_POOLS.wrap(limits=1)
def train(data: TrainingSet, settings: Settings, progress: Progress) -> Trained:
    fixed = data.validation_rows
    rows = np.ones(len(data.outcomes), dtype=bool) if fixed is None else ~fixed
    require_two_classes(data, rows, "Naive Bayes", _FEWEST_PEOPLE_PER_CLASS)
    random = np.random.default_rng(data.seed)
    held = halves(data.outcomes, data.people, settings.splits, random) if fixed is None else fixed[None]

    progress("Validating", 0, len(held))
    jobs = map(joblib.delayed(_validate), [data] * len(held), [settings] * len(held), held, random.spawn(len(held)))
    probabilities = np.full(held.shape, np.nan)
    used, thin_figures = [], []
    for index, split in enumerate(joblib.Parallel(return_as="generator")(jobs)):
        probabilities[index, held[index]] = split.probabilities
        used.append(split.fit.evidence.items.columns)
        thin_figures.append(split.thin_figures)
        progress("Validating", index + 1, len(held))

    # With a fixed split, the model that was validated is the one that is served.
    fit = _fit(data, settings, rows, random) if fixed is None else split.fit
    people = None if data.people is None else data.people[rows]
    uncertainty = measure_uncertainty(fit, data.values[rows], data.outcomes[rows], people, settings.smoothing, random)
    parameters = to_parameters(fit.evidence, uncertainty)
    details = _details(data, settings, fit, used, thin_records.summary(np.array(thin_figures)))
    if fixed is not None:
        method = "The recipe's validation rows, scored by the served model, which was fitted to the other rows."
        return Trained(parameters, probabilities[0], method, details)
    method = (
        f"{len(held)} stratified half/half splits, with bins, selection, weights and calibration refitted in each. "
        "Each person is scored by the model of one split that held them out, drawn at random."
    )
    return Trained(parameters, _one_split_each(probabilities, data.people, random), method, details, probabilities)


def _fit(data: TrainingSet, settings: Settings, rows: np.ndarray, random: np.random.Generator) -> Fit:
    estimator = CalibratedNaiveBayes(
        [len(feature.levels) if feature.has_levels else 0 for feature in data.predictors],
        random_state=random.integers(2**32),
        **{name: getattr(settings, name) for name in Method.__struct_fields__},
    )
    return estimator.fit(
        data.values[rows], data.outcomes[rows], None if data.people is None else data.people[rows]
    ).fit_


def _validate(data: TrainingSet, settings: Settings, held: np.ndarray, random: np.random.Generator) -> _Split:
    with _THREAD_POOLS.limit(limits=1):
        fit, values = _fit(data, settings, ~held, random), data.values[held]
        figures = thin_records.measure(fit.evidence, values, data.outcomes[held], random)
        return _Split(fit, fit.evidence.probabilities(values), figures)


def _one_split_each(probabilities: np.ndarray, people: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """A mean over splits would validate an ensemble, which is better than the single model that is served."""
    rows = np.arange(probabilities.shape[1])
    person_of_row = rows if people is None else np.unique(people, return_inverse=True)[1]
    first_of_pair = 2 * random.integers(len(probabilities) // 2, size=len(rows))[person_of_row]
    return np.fmin(probabilities[first_of_pair, rows], probabilities[first_of_pair + 1, rows])


def _details(
    data: TrainingSet, settings: Settings, fit: Fit, used: list[np.ndarray], hidden: list[dict[str, Any]]
) -> dict[str, Any]:
    evidence = fit.evidence
    shares = np.bincount(np.concatenate(used), minlength=len(data.predictors)) / len(used)
    findings = thin_records.findings(hidden)
    if not evidence.items:
        findings = ["No answer was clearly related to the outcome, so every case gets the base rate."]
    return {
        "selection": settings.selection,
        "base_rate": evidence.base_rate,
        "items": [
            {
                "feature": data.predictors[column].name,
                "weight": float(weight),
                "log_bayes_factor": float(factor),
                "share_of_splits": float(shares[column]),
            }
            for column, weight, factor in zip(
                evidence.items.columns, evidence.weighting.weights, fit.log_bayes_factors, strict=True
            )
        ],
        "answers_hidden": hidden,
        "findings": findings,
    }
