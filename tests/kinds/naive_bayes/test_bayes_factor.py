import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from caregauge.kinds.naive_bayes.bayes_factor import BayesFactors, Prior
from caregauge.kinds.naive_bayes.estimator import CalibratedNaiveBayes
from caregauge.kinds.naive_bayes.tables import candidate_items, count_answers

HERE = Path(__file__).parent
EXPECTED = json.loads((HERE / "bayes_factor_expected.json").read_text())
PRIORS = {"bdeu_ess_1": Prior("bdeu", 1), "bdeu_ess_10": Prior("bdeu", 10), "jeffreys": Prior("jeffreys")}
TABLE = pl.read_csv(HERE / "bayes_factor_example.csv")
NAMES = TABLE.drop("outcome").columns
VALUES = TABLE.select(pl.col(NAMES).rank("dense").cast(float) - 1).to_numpy(order="c")
OUTCOMES = TABLE["outcome"].to_numpy()
LEVELS = np.nanmax(VALUES, axis=0).astype(int) + 1


def factors(values, outcomes, levels, prior=PRIORS["bdeu_ess_1"]):
    items = candidate_items(values, levels, bins=5)
    slots = items.slots(values)
    return BayesFactors(items, slots, outcomes, count_answers(items, slots, outcomes), prior)


@pytest.mark.parametrize("unseen_levels", [0, 2])
@pytest.mark.parametrize("prior", PRIORS)
def test_factors_match_the_reference(prior, unseen_levels):
    expected, found = EXPECTED[prior], factors(VALUES, OUTCOMES, LEVELS + unseen_levels, PRIORS[prior])
    assert dict(zip(NAMES, found.marginal(), strict=True)) == pytest.approx(expected["marginal"], abs=1e-8)
    for other, other_name in enumerate(NAMES):
        candidates = np.delete(np.arange(len(NAMES)), other)
        wanted = [expected["conditional"][NAMES[column]][other_name] for column in candidates]
        assert found.given(other, candidates) == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize("name", PRIORS)
def test_the_estimator_selects_in_the_reference_order(name):
    prior = PRIORS[name]
    model = CalibratedNaiveBayes(
        LEVELS, selection="bayes_factor", prior=prior.name, prior_sample_size=prior.sample_size
    )
    assert [NAMES[column] for column in model.fit(VALUES, OUTCOMES).selected_] == EXPECTED[name]["selected"]


def test_the_example_worked_by_hand():
    answers = np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 0], dtype=float)[:, None]
    outcomes = np.array([1] * 4 + [0] * 6)
    assert factors(answers, outcomes, [2]).marginal() == pytest.approx([0.3098191532346366], abs=1e-12)


def test_items_never_answered_together_have_a_factor_of_zero():
    values = VALUES[:, :2].copy()
    values[:300, 0] = values[300:, 1] = np.nan
    assert factors(values, OUTCOMES, [2, 2]).given(0, np.array([1])).tolist() == [0]


def test_a_tie_goes_to_the_first_column_and_its_copy_is_dropped():
    assert factors(VALUES[:, [0, 0]], OUTCOMES, [2, 2]).select() == [0]
