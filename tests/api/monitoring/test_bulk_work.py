"""The pieces beneath the metrics: the buffer, the blocks, the drift figure and the shadow's translation."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from caregauge.api.call import Activity, Call
from caregauge.api.monitoring.drift import Drift
from caregauge.api.monitoring.intake import MOST_BYTES, Intake
from caregauge.api.monitoring.ledger import Ledger, Marks
from caregauge.api.monitoring.translation import Translation
from caregauge.audit.records import ModelIdentity
from caregauge.cases.features import Feature
from caregauge.cases.json_body import CaseDecoder
from caregauge.scoring.census import MOST_BINS, Bins

NUMBER = [Feature("x", "number")]


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from([1, 7, 600, 10_000])), min_size=1, max_size=40))
def test_the_buffer_counts_every_case_and_keeps_a_bounded_sample_with_its_own_scores(requests):
    intake, call = Intake(), Call("id", "POST", "/score", b"", {})
    for model, count in requests:
        risks = np.linspace(0, 1, count)
        values = np.broadcast_to(risks[:, None], (count, 200))
        intake.add(call, Activity(ModelIdentity("care", model, "research", str(model)), values, (), risks))
    taken = intake.take()
    assert sum(traffic.cases for traffic in taken) == sum(count for _, count in requests)
    assert 0 < sum(activity.values.nbytes for traffic in taken for _, activity in traffic.kept) <= MOST_BYTES
    for sample in (traffic.sample() for traffic in taken if traffic.kept):
        assert sample.values[:, 0].tolist() == sample.probabilities.tolist()


def add(ledger, ids, values):
    marks = Marks.of(ids, np.array(values, dtype=float)[:, None])
    rows = ledger.unrepeated(marks)
    ledger.add({"cases": len(rows)}, marks.take(rows))
    totals, recent, _ = ledger.published()
    return float(totals["cases"]), float(recent["cases"])


def test_workers_fill_one_block_together_and_repeats_do_not_fill_it(tmp_path):
    workers = [Ledger(tmp_path / "ledger", NUMBER, {"cases": ()}) for _ in range(2)]
    for person in range(19):
        for worker in workers:
            assert add(worker, [f"person-{person}"], [1]) == (0, 0)
    assert add(workers[0], ["the twentieth"], [1]) == (20, 20)


def test_one_case_sent_over_and_over_without_an_id_has_little_weight(tmp_path):
    ledger = Ledger(tmp_path / "ledger", NUMBER, {"cases": ()})
    assert add(ledger, [None] * 5_000, [0] * 5_000) == (0, 0)
    assert add(ledger, [None] * 10, range(1, 11)) == (5_010, pytest.approx(55))


def test_a_tiny_form_and_a_caller_who_reuses_one_id_are_still_monitored(tmp_path):
    tiny = Ledger(tmp_path / "tiny", [Feature("x", "category", ("a", "b", "c", "d"))], {"cases": ()})
    assert add(tiny, [None] * 20, [0, 1] * 10) == (20, 10)  # Each set of answers weighs at most 5 cases.
    assert add(Ledger(tmp_path / "reused", NUMBER, {"cases": ()}), ["1"] * 100, range(100)) == (100, 100)


def drift(own, live):
    return Drift([Bins(tuple(own))]).of(np.pad(live, (0, MOST_BINS - len(live)))[None].astype(float))[0]


def test_drift_in_large_samples_is_the_population_stability_index():
    # 0.3 ln(0.8 / 0.5) + 0.3 ln(0.5 / 0.2)
    assert drift([500_000, 500_000], [800_000, 200_000]) == pytest.approx(0.416, abs=0.01)


def test_too_few_answers_or_no_reference_give_no_drift_figure():
    assert np.isnan(drift([500, 500], [99, 0]))
    assert np.isnan(drift([], [500]))
    assert drift([500, 500], [100, 0]) > 0.25


@pytest.mark.parametrize(("own_size", "live_size"), [(48, 100), (48, 2_000), (300, 100), (20_000, 100)])
def test_chance_alone_does_not_reach_the_alert_however_small_either_sample(own_size, live_size):
    random = np.random.default_rng(0)
    for _ in range(300):
        shares = random.dirichlet(np.ones(random.integers(2, MOST_BINS if own_size > 100 else 4)))
        own = random.multinomial(own_size, shares)
        assert drift(np.where(own < 11, 0, own), random.multinomial(live_size, shares)) < 0.25


LEVELS = st.lists(st.sampled_from(["a", "b", "B ", "c"]), min_size=1, unique_by=lambda level: level.lower().strip())


def features(name):
    bound = st.none() | st.just(2.0)
    return st.one_of(
        st.builds(Feature, st.just(name), st.just("category"), LEVELS.map(tuple), open=st.booleans()),
        st.builds(Feature, st.just(name), st.sampled_from(["count", "number"]), max=bound),
    )


FORMS = st.lists(st.sampled_from("xyz"), min_size=1, unique=True).flatmap(
    lambda names: st.tuples(*map(features, names))
)
ANSWERS = st.sampled_from([None, "a", "b", "c", "d", 1, 1.5, 3, -1])


def spelt_as_listed(features, answers):
    """An open feature forgives another spelling of a level, and does not keep it."""
    for feature, answer in zip(features, answers, strict=False):
        if answer is not None:
            yield feature.name, "B " if answer == "b" and feature.open and "B " in feature.levels else answer


@settings(phases=[Phase.generate])  # Shrinking so many rows takes minutes.
@given(FORMS, FORMS, st.lists(st.tuples(ANSWERS, ANSWERS, ANSWERS), min_size=60, max_size=60))
def test_a_translation_agrees_with_the_candidate_reading_the_request_itself(live, candidate, rows):
    cases = [{"answers": dict(spelt_as_listed(live, row))} for row in rows]
    body = json.dumps({"cases": cases}).encode()
    ours, theirs = CaseDecoder(live).decode(body, 100), CaseDecoder(candidate).decode(body, 100)
    translated = Translation(live, candidate).apply(ours.values)
    for row in set(range(len(rows))) - {fault.case for fault in ours.faults}:
        if not translated.unknowable[row]:
            refused = any(fault.case == row for fault in theirs.faults)
            assert (translated.invalid[row] or translated.surplus[row]) == refused, (live, candidate, cases[row])
            if not refused:
                np.testing.assert_array_equal(translated.values[row], theirs.values[row])
