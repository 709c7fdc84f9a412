import numpy as np

from caregauge.validation.report import build_report
from tests.validation.references import simulated


def findings(*arguments, **options):
    return " ".join(build_report(*arguments, **options)["findings"])


def test_the_subgroup_whose_risks_run_high_is_named_and_the_other_is_not():
    outcomes = np.tile(np.arange(2000) < 500, 2)
    text = findings(outcomes, np.repeat([0.3, 0.25], 2000), groups={"sex": np.repeat(["boy", "girl"], 2000)})
    assert "Risks run 20% too high for sex = boy: 30.0% expected, 25.0% observed." in text
    assert "for sex = girl" not in text


def test_risks_that_run_low_are_called_low():
    assert "Risks run 20% too low overall" in findings(np.arange(2000) < 500, np.full(2000, 0.2))


def test_a_subgroup_with_high_risks_and_no_events_is_named():
    outcomes = np.concatenate([np.arange(500) < 150, np.zeros(500)])
    text = findings(outcomes, np.full(1000, 0.3), groups={"area": np.repeat(["north", "south"], 500)})
    assert "Risks run too high for area = south: 30.0% expected, 0.0% observed." in text
    assert "Too few" not in text


def test_calibrated_risks_in_many_subgroups_draw_no_complaint():
    outcomes, risks = simulated(10_000)
    assert "Risks run" not in findings(outcomes, risks, groups={"area": np.arange(10_000) % 40})


def test_few_events_draw_no_verdict():
    assert findings([1, 1, 0, 0, 0], [0.9, 0.8, 0.1, 0.2, 0.85]) == (
        "There are too few events to tell how well the risks perform: 2 among 5 people, where at least 100 are needed."
    )


def test_reversed_outcomes_are_pointed_out():
    outcomes, risks = simulated(1000)
    assert "wrong way round" in findings(1 - outcomes, risks)


def test_overconfident_risks_are_called_too_extreme():
    outcomes, risks = simulated(3000)
    assert "too extreme" in findings(outcomes, risks**2 / (risks**2 + (1 - risks) ** 2))


def test_unequal_false_alarms_are_named():
    outcomes, risks = simulated(4000)
    area = np.where(np.random.default_rng(1).random(4000) < risks * 2, "city", "village")
    text = findings(outcomes, risks, groups={"area": area}, cutoffs=[0.3])
    assert "At the cutoff 0.3, people without the outcome are referred more often where area = city" in text
