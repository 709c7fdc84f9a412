"""A new version whose probabilities are fitted to a local population. Its ranking within a profile is the old one's."""

from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.special import log_softmax

from caregauge.cases.batch import is_scored
from caregauge.errors import CareGaugeError
from caregauge.kinds.adjustment import Adjustment, logit
from caregauge.kinds.splits import stratified_folds
from caregauge.scoring.definition import Profile, Recalibration
from caregauge.scoring.model import Model
from caregauge.store.version import Draft, Origin, Version
from caregauge.training.dataset import Dataset, load_labelled
from caregauge.training.evaluation import HEADLINE, evaluated_rows, stored_report
from caregauge.training.revalidation import scored
from caregauge.training.seen_rows import was_fitted_on
from caregauge.training.train import profile_rows
from caregauge.validation.logistic import fit_logistic, is_separated
from caregauge.validation.report import build_report
from caregauge.validation.tally import Tally

FOLDS = 10
FEWEST_OF_A_CLASS = 10
_SMALLEST_PROBABILITY = 1e-15


def recalibrate(
    version: Version,
    source: Path | pl.DataFrame,
    population: str | None = None,
    intercept_only: bool = False,
    synthetic: bool = False,
) -> tuple[Draft, Dataset]:
    parent, parameters = version.load(), version.parameters()
    definition = parent.definition
    dataset = load_labelled(parent.recipe, parent.features, parent.classes, source, needed=parent.used)
    if was_fitted_on(version, dataset):
        raise CareGaugeError(
            f"{version} was fitted on some or all of these rows, so nothing in them is held out. "
            "Recalibrate on cases that it has not seen."
        )
    # A new line replaces any earlier one, so it is fitted to the probabilities beneath.
    plain = msgspec.structs.replace(definition, profiles=tuple(Profile(one.levels) for one in definition.profiles))
    dataset, unadjusted = scored(Model(plain, parameters), dataset)
    before, held_out = unadjusted.copy(), unadjusted.copy()
    profiles, lines, untouched = [], [], []
    for profile in definition.profiles:
        rows = profile_rows(definition, profile, dataset.values)
        rows = rows[is_scored(unadjusted)[rows]]
        if not len(rows):
            profiles.append(profile)
            untouched.append(", ".join(profile.levels))
            continue
        with profile.named_in_errors():
            slope = profile.adjustment.slope if intercept_only else None
            fitted, held_out[rows] = _cross_fit(dataset, rows, unadjusted[rows], slope, parent.recipe.seed)
        before[rows] = profile.adjustment.probabilities(unadjusted[rows])
        profiles.append(Profile(profile.levels, fitted))
        line = fitted.adjustment._asdict() | {"class_intercepts": list(fitted.adjustment.class_intercepts)}
        lines.append({"profile": definition.profile_answers(profile), "n": len(rows), **line})

    recipe = msgspec.structs.replace(
        parent.recipe,
        population=population or f"A local population. The model comes from: {parent.recipe.population}",
        synthetic=parent.recipe.synthetic or synthetic,
    )
    method = (
        f"Local cases, on which {version} was recalibrated by {'an intercept' if intercept_only else 'a line'} on the "
        f"log odds. Each case is judged by a fit to the other {FOLDS - 1} of {FOLDS} folds; the stored fit uses all."
    )
    report = stored_report(recipe, dataset, held_out, method)
    earlier = _headline(dataset, before, recipe.seed)
    report["recalibration"] = {"parent": version.number, "profiles": lines, "before": earlier}
    report["findings"].append(_change(earlier["brier"]["value"], report["brier"]["value"]))
    report["findings"] += [f"{name}: there were no local cases, so this profile is unchanged." for name in untouched]
    origin = Origin("recalibrated", dataset.digest, version.number, version.manifest.origin.holds_training_rows)
    draft = Draft(
        msgspec.structs.replace(definition, recipe=recipe, profiles=tuple(profiles)), parameters, origin, report
    )
    return draft, dataset


def fit_adjustment(outcomes: np.ndarray, probabilities: np.ndarray, slope: float | None = None) -> Adjustment:
    """By maximum likelihood, with the slope fixed if one is given."""
    fitted = (_fit_two if probabilities.ndim == 1 else _fit_several)(outcomes, probabilities, slope)
    if fitted is None:
        raise CareGaugeError("These cases do not determine a line. Add cases, or try --intercept-only.")
    if fitted.slope <= 0:
        raise CareGaugeError(
            "Higher risks do not go with more outcomes in these cases, and a line would reverse the model's ranking. "
            "Check how the outcome is coded, or train a new model."
        )
    return fitted


def _cross_fit(
    dataset: Dataset, rows: np.ndarray, probabilities: np.ndarray, slope: float | None, seed: int
) -> tuple[Recalibration, np.ndarray]:
    """The fit to all the rows, and each row's probabilities from a fit that saw none of that person's rows."""
    outcomes = dataset.outcomes[rows]
    counts = np.bincount(outcomes, minlength=len(dataset.classes))
    if counts.min() < FEWEST_OF_A_CLASS:
        raise CareGaugeError(
            f"Recalibrating needs at least {FEWEST_OF_A_CLASS} cases of each outcome. "
            f"There are {counts.min()} of {dataset.classes[counts.argmin()]!r}."
        )
    adjustment = fit_adjustment(outcomes, probabilities, slope)
    people = None if dataset.people is None else dataset.people[rows]
    folds = stratified_folds(outcomes, people, FOLDS, np.random.default_rng(seed))
    held_out = np.empty_like(probabilities)
    for fold in np.unique(folds):
        out = folds == fold
        held_out[out] = fit_adjustment(outcomes[~out], probabilities[~out], slope).probabilities(probabilities[out])
    return Recalibration(adjustment, tuple((counts / len(rows)).tolist())), held_out


def _fit_two(outcomes: np.ndarray, risks: np.ndarray, slope: float | None) -> Adjustment | None:
    # A risk of exactly 0 or 1 has no log odds, and a stand-in for them would decide the whole line.
    uncertain = (risks > 0) & (risks < 1)
    outcomes, log_odds = outcomes[uncertain], logit(risks[uncertain])
    if len(np.unique(outcomes)) < 2:
        return None
    if slope is not None:
        fit = fit_logistic(np.empty((len(outcomes), 0)), outcomes, offset=slope * log_odds)
        return Adjustment(float(fit.coefficients[0]), slope) if fit else None
    if is_separated(Tally.of(outcomes, log_odds)):
        return None
    fit = fit_logistic(log_odds, outcomes)
    return Adjustment(*fit.coefficients.tolist()) if fit else None


def _fit_several(outcomes: np.ndarray, probabilities: np.ndarray, slope: float | None) -> Adjustment | None:
    logs = np.log(np.maximum(probabilities, _SMALLEST_PROBABILITY))
    actual = np.eye(logs.shape[1])[outcomes]

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        fitted = log_softmax(line[0] * logs + line[1:], axis=1)
        residuals = (np.exp(fitted) - actual) / len(logs)
        return -(fitted * actual).sum() / len(logs), np.array([(residuals * logs).sum(), *residuals.sum(axis=0)])

    start = [slope or 1.0] + [0.0] * logs.shape[1]
    bounds = [(slope, slope)] + [(None, None)] * logs.shape[1]
    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-8})
    # A loss of nearly 0 means that the classes are separated, and that the slope only stopped for want of precision.
    if np.abs(result.jac[1:]).max() > 1e-4 or (slope is None and result.fun < 1e-5):
        return None
    return Adjustment(0.0, float(result.x[0]), tuple(result.x[1:].tolist()))


def _headline(dataset: Dataset, probabilities: np.ndarray, seed: int) -> dict[str, Any]:
    rows = evaluated_rows(dataset, probabilities, seed)
    report = build_report(dataset.outcomes[rows], probabilities[rows], classes=dataset.classes)
    return {name: report[name] for name in HEADLINE if name in report}


def _change(before: float, after: float) -> str:
    verdict = "improves" if after < before else "does not improve"
    return f"Recalibrating {verdict} the Brier score on these people: {before:.4f} before, and {after:.4f} after."
