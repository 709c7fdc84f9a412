"""A few plain sentences on what a report's figures mean. A fault is named only where chance cannot explain it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from scipy.special import bdtr, bdtrc

from caregauge.validation.options import Options
from caregauge.validation.statistic import Section, Statistic, benjamini_hochberg
from caregauge.wording import joined

ENOUGH_EVENTS = 100
FEWEST_EVENTS_TO_JUDGE = 10
_MOST_NAMED = 6
_NEGLIGIBLE = 0.05  # With a million people, a departure of 1% is significant and of no consequence.


def two_class_findings(report: Section, options: Options) -> list[str]:
    sentences = [*_sample_size(report), *_one_class_rates(report, options.cutoffs)]
    if _rarer_count(report) >= FEWEST_EVENTS_TO_JUDGE:
        sentences += [*_ranking(report), *_level(report), *_spread(report), *_skill(report)]
        sentences += _comparison(report)
    elif report["events"] and _can_judge_level(report):
        sentences += _level(report)
    if wrong := report["certain_risks"]["wrong"]:
        sentences.append(
            f"A risk of exactly 0 or 1 proved wrong for {_people(wrong)}. Log loss, calibration slope and "
            "intercept leave out such risks, so they look better than they should."
        )
    subgroups = report["subgroups"]
    sentences += _miscalibrated([(_name(group), group) for group in subgroups])
    sentences += _unequal_errors(subgroups)
    sentences += _too_few([_name(group) for group in subgroups if not _can_judge_level(group)])
    if withheld := report.get("withheld_cutoffs"):
        sentences.append(
            f"Figures at the cutoff {', '.join(f'{cutoff:g}' for cutoff in withheld)} are withheld, since they "
            f"would set apart fewer than {options.smallest_group} people."
        )
    return sentences


def several_class_findings(report: Section) -> list[str]:
    baseline = report["baseline"]
    accuracy, to_beat = report["accuracy"], baseline["accuracy"]["value"]
    verdict = "better than" if accuracy["low"] > to_beat else "not clearly better than"
    verdict = "worse than" if accuracy["high"] < to_beat else verdict
    sentences = [
        f"The likeliest class is right for {accuracy['value']:.1%} of people, {verdict} the {to_beat:.1%} "
        f"from always answering {baseline['class']}.",
        *_skill(report),
        *_comparison(report),
    ]
    classes = report["classes"]
    if missed := [entry["class"] for entry in classes if entry["events"] and entry["precision"]["value"] is None]:
        sentences.append(f"Never the likeliest class, though it occurs: {joined(missed)}.")
    named = [(f"class {entry['class']}", entry) for entry in classes]
    named += [
        (f"class {entry['class']} where {_name(group)}", entry)
        for group in report["subgroups"]
        for entry in group["classes"]
    ]
    sentences += _miscalibrated(named)
    if rare := [entry["class"] for entry in classes if entry["events"] < ENOUGH_EVENTS]:
        sentences.append(f"Too few events for a firm judgement (under {ENOUGH_EVENTS}): {joined(rare)}.")
    return sentences


def _sample_size(report: Section) -> Iterator[str]:
    n, events = report["n"], report["events"]
    if events in (0, n):
        who, usable = ("Nobody", "Specificity") if not events else ("Everybody", "Sensitivity")
        yield (
            f"{who} among these {_people(n)} had the outcome, so ranking and calibration slope cannot be judged. "
            f"{usable} and the Brier score still apply. The mean risk was {report['mean_risk']['value']:.1%}."
        )
    elif (rarer := _rarer_count(report)) < ENOUGH_EVENTS:
        lacking = "events" if rarer == events else "people without the outcome"
        purpose = "to tell how well the risks perform" if rarer < FEWEST_EVENTS_TO_JUDGE else "for a firm judgement"
        yield (
            f"There are too few {lacking} {purpose}: {rarer:,} among {_people(n)}, "
            f"where at least {ENOUGH_EVENTS} are needed."
        )


def _one_class_rates(report: Section, cutoffs: Sequence[float]) -> Iterator[str]:
    rate = "sensitivity" if report["events"] else "specificity"
    for row in report["cutoffs"]:
        if row["cutoff"] in cutoffs[:1] and not _rarer_count(report):
            yield f"At the cutoff {row['cutoff']:g}, {rate} is {_with_interval(row[rate], 3)}."


def _ranking(report: Section) -> Iterator[str]:
    auc = report["auc"]
    figure = f"AUC {_with_interval(auc, 3)}"
    if auc["low"] > 0.5:
        yield f"A person with the outcome has a higher risk than one without {auc['value']:.0%} of the time: {figure}."
    elif auc["high"] < 0.5:
        yield f"The risks rank people the wrong way round: {figure}. Check how the outcome is coded."
    else:
        yield f"The risks do not clearly rank people better than chance: {figure}."


def _level(report: Section) -> Iterator[str]:
    if _level_p(report) >= 0.05:
        yield f"There is no clear sign that risks run too high or too low overall: {_rates(report)}."
    elif _is_negligible(report):
        yield f"Overall, risks are close to what happened: {_rates(report)}."
    else:
        yield f"Risks run {_direction(report)} overall: {_rates(report)}."


def _spread(report: Section) -> Iterator[str]:
    slope = report["calibration_slope"]
    if _excludes(slope, 1) and slope["value"] > 0 and abs(slope["value"] - 1) >= _NEGLIGIBLE:
        fault = "too extreme: people differ less" if slope["value"] < 1 else "too cautious: people differ more"
        yield f"Risks are {fault} than their risks suggest. The calibration slope is {_with_interval(slope, 2)}."


def _skill(report: Section) -> Iterator[str]:
    if (skill := report["scaled_brier"]["value"]) is not None and skill <= 0:
        yield "By the Brier score, the risks are no more accurate than giving everybody the base rate."


def _comparison(report: Section) -> Iterator[str]:
    comparison = report.get("comparison")
    if comparison is None or comparison["z"]["value"] is None:
        return
    difference = comparison["difference"]
    verdict = "better than" if difference["value"] > 0 else "worse than"
    verdict = verdict if _excludes(difference, 0) else "neither clearly better nor worse than"
    yield (
        f"The risks rank people {verdict} the other score does: AUC {comparison['auc']['value']:.3f} against "
        f"{comparison['auc_b']['value']:.3f} on the same {_people(comparison['n'])}, "
        f"a difference of {_with_interval(difference, 3)}."
    )


def _miscalibrated(named: list[tuple[str, Section]]) -> Iterator[str]:
    """Corrected for the number of groups examined, or one in twenty would be named by chance."""
    judged = [(name, section) for name, section in named if _can_judge_level(section)]
    adjusted = benjamini_hochberg([_level_p(section) for _, section in judged])
    faults = [
        (name, section)
        for (name, section), p in sorted(zip(judged, adjusted, strict=True), key=lambda pair: pair[1])
        if p < 0.05 and not _is_negligible(section)
    ]
    for name, section in faults[:_MOST_NAMED]:
        yield f"Risks run {_direction(section)} for {name}: {_rates(section)}."
    if len(faults) > _MOST_NAMED:
        yield f"Risks also run too high or too low for {len(faults) - _MOST_NAMED} more; see observed_expected."


def _can_judge_level(section: Section) -> bool:
    """No events where many were expected is a finding, and not a lack of evidence."""
    expected = section["mean_risk"]["value"]
    return max(_rarer_count(section), min(expected, 1 - expected) * section["n"]) >= FEWEST_EVENTS_TO_JUDGE


def _level_p(section: Section) -> float:
    """A binomial test of the number of events. It errs towards silence, since risks that differ vary less."""
    events, n, expected = section["events"], section["n"], section["mean_risk"]["value"]
    return min(1, 2 * min(bdtr(events, n, expected), bdtrc(events - 1, n, expected)))


def _is_negligible(section: Section) -> bool:
    observed = section["events"] / section["n"]
    return abs(section["mean_risk"]["value"] - observed) < _NEGLIGIBLE * observed


def _unequal_errors(subgroups: list[Section]) -> Iterator[str]:
    rates = {
        "false_positive_rate": "people without the outcome are referred",
        "false_negative_rate": "people with the outcome are missed",
    }
    for _, in_column in groupby(subgroups, key=lambda group: group["column"]):
        judged = [group for group in in_column if group["cutoffs"] and _rarer_count(group) >= FEWEST_EVENTS_TO_JUDGE]
        for rate, meaning in rates.items() if judged else ():
            figures = {_name(group): group["cutoffs"][0][rate] for group in judged}
            worst = max(figures, key=lambda name: figures[name]["low"])
            best = min(figures, key=lambda name: figures[name]["high"])
            if figures[worst]["low"] > figures[best]["high"]:
                yield (
                    f"At the cutoff {judged[0]['cutoffs'][0]['cutoff']:.3g}, {meaning} more often where {worst} "
                    f"({figures[worst]['value']:.1%}) than where {best} ({figures[best]['value']:.1%})."
                )


def _too_few(names: list[str]) -> Iterator[str]:
    if names:
        yield f"Too few people with the outcome, or without it, to tell how the risks perform for {joined(names)}."


def _rarer_count(section: Section) -> int:
    return min(section["events"], section["n"] - section["events"])


def _excludes(figure: Statistic, value: float) -> bool:
    return None not in (figure.get("low"), figure.get("high")) and not figure["low"] <= value <= figure["high"]


def _direction(section: Section) -> str:
    if not section["events"]:
        return "too high"
    excess = section["mean_risk"]["value"] * section["n"] / section["events"] - 1
    return f"{abs(excess):.0%} too {'high' if excess > 0 else 'low'}"


def _rates(section: Section) -> str:
    expected, observed = section["mean_risk"]["value"], section["events"] / section["n"]
    digits = 1 if max(expected, observed) >= 0.02 else 3
    return f"{expected:.{digits}%} expected, {observed:.{digits}%} observed"


def _with_interval(figure: Statistic, digits: int) -> str:
    return f"{figure['value']:.{digits}f} (95% interval {figure['low']:.{digits}f} to {figure['high']:.{digits}f})"


def _name(group: Section) -> str:
    return f"{group['column']} = {group['group']}"


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"
