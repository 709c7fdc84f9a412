"""The report on a probability for each of several classes."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from caregauge.validation.accuracy import observed_expected, scaled_brier
from caregauge.validation.cutoffs import Counts, f1
from caregauge.validation.discrimination import auc_and_influences, auc_from_influences, paired_test
from caregauge.validation.options import Options
from caregauge.validation.statistic import NO_EVENTS, Floats, Section, Statistic, proportion, statistic, undefined
from caregauge.validation.subgroups import Subgroup
from caregauge.validation.tally import Tally
from caregauge.validation.two_classes import risk_report

Codes = NDArray[np.intp]

_ONE_CLASS = "needs people of at least two classes"


def several_class_report(
    outcomes: Codes,
    probabilities: Floats,
    classes: Sequence[str],
    probabilities_b: Floats | None,
    subgroups: Mapping[str, list[Subgroup]],
    options: Options,
) -> Section:
    report = _summary(outcomes, probabilities, classes, probabilities_b)
    report["confusion_matrix"] = _confusion(outcomes, probabilities.argmax(axis=1), len(classes)).tolist()
    for code, section in enumerate(report["classes"]):
        section |= risk_report(Tally.of(outcomes == code, probabilities[:, code]), options)
    report["subgroups"] = [
        group.heading(column)
        | _summary(
            outcomes[group.rows],
            probabilities[group.rows],
            classes,
            None if probabilities_b is None else probabilities_b[group.rows],
        )
        for column, groups in subgroups.items()
        for group in groups
    ]
    return report


def _summary(outcomes: Codes, probabilities: Floats, classes: Sequence[str], probabilities_b: Floats | None) -> Section:
    n = len(outcomes)
    confusion = _confusion(outcomes, probabilities.argmax(axis=1), len(classes))
    sizes = confusion.sum(axis=1)
    of_outcome = probabilities[np.arange(n), outcomes]
    brier = (np.einsum("ik,ik", probabilities, probabilities) - 2 * of_outcome.sum()) / n + 1
    expected = probabilities.sum(axis=0).tolist()
    majority = int(sizes.argmax())
    base_rate_brier = 1 - float(((sizes / n) ** 2).sum())
    varied = np.count_nonzero(sizes) > 1
    summary = {
        "n": n,
        **_classification(confusion),
        "auc": auc_from_influences(*_macro_auc(outcomes, probabilities)) if varied else undefined(_ONE_CLASS),
        "log_loss": _log_loss(of_outcome),
        "brier": statistic(max(brier, 0)),
        "scaled_brier": scaled_brier(max(brier, 0), base_rate_brier),
        "baseline": {
            "class": classes[majority],
            **_classification(_confusion(outcomes, np.full(n, majority), len(classes))),
            "log_loss": _log_loss(sizes[outcomes] / n),
            "brier": statistic(base_rate_brier),
        },
        "classes": [
            {
                "class": name,
                "n": n,
                "events": int(sizes[code]),
                **_class_figures(confusion, code),
                "mean_risk": statistic(expected[code] / n),
                "observed_expected": observed_expected(int(sizes[code]), expected[code], n),
            }
            for code, name in enumerate(classes)
        ],
    }
    if varied and not sizes.all():
        summary["auc"]["note"] = "the mean of the classes that occur"
    if varied and probabilities_b is not None:
        test = paired_test(_macro_auc(outcomes, probabilities), _macro_auc(outcomes, probabilities_b))
        summary["comparison"] = {"n": n} | test
    return summary


def _confusion(outcomes: Codes, predicted: Codes, size: int) -> NDArray[np.intp]:
    """Rows are outcomes, and columns the likeliest class."""
    return np.bincount(outcomes * size + predicted, minlength=size * size).reshape(size, size)


def _class_figures(confusion: NDArray[np.intp], code: int) -> Section:
    right, actual, predicted = int(confusion[code, code]), int(confusion[code].sum()), int(confusion[:, code].sum())
    counts = Counts(right, predicted - right, actual - right, int(confusion.sum()) - actual - predicted + right)
    return {
        "precision": proportion(right, predicted, "this class is never the likeliest"),
        "recall": proportion(right, actual, NO_EVENTS),
        "f1": f1(counts),
    }


def _classification(confusion: NDArray[np.intp]) -> Section:
    """Means are over the classes that occur or are predicted. A figure that a class lacks counts as 0."""
    sizes = confusion.sum(axis=1)
    codes = np.flatnonzero(sizes + confusion.sum(axis=0))
    figures = [_class_figures(confusion, int(code)) for code in codes]
    section = {"accuracy": proportion(int(confusion.trace()), int(sizes.sum()))}
    for name in ("precision", "recall", "f1"):
        values = [figure[name]["value"] or 0.0 for figure in figures]
        section[f"macro_{name}"] = statistic(float(np.mean(values)))
        section[f"weighted_{name}"] = statistic(float(np.average(values, weights=sizes[codes])))
    return section


def _macro_auc(outcomes: Codes, probabilities: Floats) -> tuple[float, Floats | None]:
    """The mean AUC of each class against the rest. Summed influences allow for the classes sharing their rows."""
    codes = np.unique(outcomes)
    total_area = 0.0
    total: Floats | None = np.zeros(len(outcomes))
    for code in codes:
        area, influences = auc_and_influences(outcomes == code, probabilities[:, code])
        total_area += area
        total = None if total is None or influences is None else total + influences
    return total_area / len(codes), None if total is None else total / len(codes)


def _log_loss(of_outcome: Floats) -> Statistic:
    possible = of_outcome[of_outcome > 0]
    if not len(possible):
        return undefined("every outcome was given a probability of 0")
    result = statistic(0.0 - np.log(possible).mean())
    if impossible := len(of_outcome) - len(possible):
        result["note"] = f"leaves out {impossible:,} whose outcome was given a probability of 0"
    return result
