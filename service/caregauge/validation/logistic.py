"""Logistic regression on a few predictors, and the calibration statistics that rest on it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit, xlogy

from caregauge.validation.statistic import (
    EQUAL_RISKS,
    ONE_CLASS,
    Floats,
    Section,
    Statistic,
    dot,
    statistic,
    undefined,
    wald,
)
from caregauge.validation.tally import Tally

_MOST_STEPS = 200
_CHUNK_ROWS = 1 << 14  # Small enough that the intermediate arrays stay in the processor's cache.
_NO_FIT = "the logistic fit does not converge"


class LogisticFit(NamedTuple):
    coefficients: Floats
    """The intercept first."""
    standard_errors: Floats
    deviance: float


def fit_logistic(
    predictors: ArrayLike,
    events: ArrayLike,
    *,
    people: ArrayLike = 1.0,
    offset: ArrayLike = 0.0,
    ridge: float = 0.0,
    start: ArrayLike | None = None,
) -> LogisticFit | None:
    """Maximum likelihood with an intercept, or None where no maximum is found, as when classes are separated.

    `predictors` is (n,) or (n, k), and k may be 0. Row i stands for people[i] people, of whom events[i] had the
    outcome; fractions are allowed. `ridge` penalises the squares of the coefficients other than the intercept.
    """
    events = np.asarray(events, dtype=np.float64)
    design = np.vstack([np.ones(len(events)), np.asarray(predictors, dtype=np.float64).T])
    rows = _Rows(design, events, np.broadcast_to(people, len(events)), np.broadcast_to(offset, len(events)))
    penalty = np.array([0.0] + [ridge] * (len(design) - 1))
    reach = np.abs(design).max(axis=1)
    coefficients = np.zeros(len(design)) if start is None else np.asarray(start, dtype=np.float64)
    step, best = np.zeros(len(design)), math.inf
    for _ in range(_MOST_STEPS):
        trial = coefficients + step
        deviance, gradient, information = rows.evaluate(trial)
        penalised = deviance + penalty @ trial**2
        if not penalised <= best * (1 + 1e-12):
            step /= 2
            continue
        coefficients, best = trial, penalised
        try:
            covariance = np.linalg.inv(information + np.diag(penalty))
        except np.linalg.LinAlgError:
            return None
        if not (np.isfinite(covariance).all() and (np.diag(covariance) > 0).all()):
            return None
        step = covariance @ (gradient - penalty * coefficients)
        move, size = reach @ np.abs(step), reach @ np.abs(coefficients)
        if move < 1e-8 * (1 + size):
            return LogisticFit(coefficients + step, np.sqrt(np.diag(covariance)), deviance)
        # Where the likelihood is nearly flat, a full Newton step would leap to where it is flatter still.
        step *= min(1, (10 + size) / move)
    return None


class _Rows(NamedTuple):
    design: Floats
    events: Floats
    people: Floats
    offset: Floats

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats, Floats]:
        """The deviance, and the gradient and information of the log likelihood."""
        size = len(coefficients)
        deviance, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for first in range(0, len(self.events), _CHUNK_ROWS):
            design, events, people, offset = (values[..., first : first + _CHUNK_ROWS] for values in self)
            log_odds = np.einsum("k,ki->i", coefficients, design) + offset
            # Working from the less likely outcome keeps every term exact however extreme the log odds are.
            distance, sign = np.abs(log_odds), np.copysign(1.0, log_odds)
            odds = np.exp(-distance)
            surprises = np.where(sign > 0, people - events, events)
            likely = 1 / (1 + odds)
            expected_surprises = people * odds * likely
            deviance += 2 * (dot(surprises, distance) + dot(people, np.log1p(odds)))
            gradient += np.einsum("ki,i->k", design, sign * (expected_surprises - surprises))
            information += np.einsum("ki,li->kl", design * (expected_surprises * likely), design)
        return deviance, gradient, information


def calibration_line(outcomes: ArrayLike, risks: ArrayLike) -> tuple[float | None, float | None]:
    """The calibration intercept (with the slope fixed at 1) and the calibration slope, each None if undefined."""
    section = logistic_calibration(Tally.of(outcomes, risks))
    return section["calibration_intercept"]["value"], section["calibration_slope"]["value"]


def logistic_calibration(everyone: Tally) -> Section:
    """Every statistic that needs the logarithm of a risk. Risks of exactly 0 or 1 are left out of these alone."""
    tally = everyone.uncertain()
    names = ("log_loss", "calibration_intercept", "nagelkerke_r2", *_SLOPE_STATISTICS)
    section = dict.fromkeys(names, undefined(ONE_CLASS if tally.n else "every risk is exactly 0 or 1"))
    if not tally.n:
        return section
    log_risks, log_complements = np.log(tally.risks), np.log1p(-tally.risks)
    deviance = -2 * (dot(tally.events, log_risks) + dot(tally.non_events, log_complements))
    section["log_loss"] = statistic(deviance / (2 * tally.n))
    if tally.has_both_classes:
        section |= _fitted_statistics(tally, log_risks - log_complements, deviance)
    if tally.n < everyone.n:
        note = f"leaves out {everyone.n - tally.n:,} with a risk of exactly 0 or 1"
        section = {name: figure | {"note": note} for name, figure in section.items()}
    return section


def certain_risks(tally: Tally) -> Section:
    """How many risks were exactly 0 or 1, and how many of those were wrong."""
    wrong = tally.events[0] * (tally.risks[0] == 0) + tally.non_events[-1] * (tally.risks[-1] == 1)
    return {"n": tally.n - tally.uncertain().n, "wrong": int(wrong)}


def is_separated(tally: Tally) -> bool:
    """Whether no non-event has a higher risk than any event, or the reverse."""
    events, non_events = np.flatnonzero(tally.events), np.flatnonzero(tally.non_events)
    return bool(non_events[-1] <= events[0] or events[-1] <= non_events[0])


_SLOPE_STATISTICS = (
    "calibration_slope",
    "slope_model_intercept",
    "unreliability_chi2",
    "unreliability_p",
    "nagelkerke_r2_recalibrated",
)


def _fitted_statistics(tally: Tally, log_odds: Floats, deviance: float) -> Section:
    base_log_odds = logit(tally.prevalence)
    start = base_log_odds - logit(np.clip(tally.mean_risk, tally.risks[0], tally.risks[-1]))
    no_predictors = np.empty((len(log_odds), 0))
    shift = fit_logistic(no_predictors, tally.events, people=tally.people, offset=log_odds, start=[start])
    section = {
        "nagelkerke_r2": _nagelkerke(tally, deviance),
        "calibration_intercept": wald(shift.coefficients[0], shift.standard_errors[0]) if shift else undefined(_NO_FIT),
    }
    if log_odds[-1] - log_odds[0] < 1e-12:
        return section | dict.fromkeys(_SLOPE_STATISTICS, undefined(EQUAL_RISKS))
    if is_separated(tally):
        return section | dict.fromkeys(_SLOPE_STATISTICS, undefined("the risks separate the classes completely"))

    centre = dot(tally.people, log_odds) / tally.n
    informative = shift and shift.deviance < _null_deviance(tally)
    line_start = [shift.coefficients[0] + centre, 1] if shift and informative else [base_log_odds, 0]
    line = fit_logistic(log_odds - centre, tally.events, people=tally.people, start=line_start)
    if line is None:
        return section | dict.fromkeys(_SLOPE_STATISTICS, undefined(_NO_FIT))
    at_centre, slope = line.coefficients
    chi2 = max(deviance - line.deviance, 0)
    return section | {
        "calibration_slope": wald(slope, line.standard_errors[1]),
        "slope_model_intercept": statistic(at_centre - slope * centre),
        "unreliability_chi2": statistic(chi2),
        "unreliability_p": statistic(math.exp(-chi2 / 2)),  # The chi-square tail for two degrees of freedom.
        "nagelkerke_r2_recalibrated": _nagelkerke(tally, line.deviance),
    }


def _null_deviance(tally: Tally) -> float:
    return -2 * (xlogy(tally.event_count, tally.prevalence) + xlogy(tally.non_event_count, 1 - tally.prevalence))


def _nagelkerke(tally: Tally, deviance: float) -> Statistic:
    null_deviance = _null_deviance(tally)
    with np.errstate(over="ignore"):
        return statistic(np.expm1((deviance - null_deviance) / tally.n) / np.expm1(-null_deviance / tally.n))
