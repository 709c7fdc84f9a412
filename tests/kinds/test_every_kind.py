"""What every kind promises, checked on a model that went through the store and a running server."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from caregauge import kinds
from caregauge.api.model_schemas import ModelDetailSchema
from caregauge.api.schemas import ExplanationsSchema, ScoresSchema
from caregauge.cases.batch import Cases
from caregauge.errors import CareGaugeError
from caregauge.scoring.model import Model
from caregauge.scoring.recipe import Recipe
from caregauge.scoring.self_test import made_up_values
from caregauge.scoring.yaml_documents import convert
from caregauge.training.dataset import load_dataset
from caregauge.training.train import train
from caregauge.training.workers import workers
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation
from tests.kinds.estimator import fitted

TRAINED = kinds.kinds_with("trainer")
every_kind, trained_kinds = pytest.mark.parametrize("kind", kinds.KINDS), pytest.mark.parametrize("kind", TRAINED)

answers = st.fixed_dictionaries(
    {
        "sex": st.sampled_from(["girl", "boy"]),
        "conflict": st.sampled_from(["no", "yes"]),
        "absence": st.sampled_from(["never", "sometimes", "often", "always"]),
        "incidents": st.integers(0, 10),
        "strain": st.floats(-4, 4),
    },
    optional={"sleep": st.none() | st.floats(3, 13)},
)


def draft_of(kind, **changes):
    its_recipe = convert(recipe(kind, name=kind, **changes), Recipe, "recipe")
    return train(its_recipe, load_dataset(its_recipe, cohort(600)))


@pytest.fixture(scope="module")
def drafts(tmp_path_factory):
    features = recipe()["features"]
    _, spec = fitted.save(tmp_path_factory.mktemp("fitted"), cohort(600), name="estimator", features=features)
    return {kind: draft_of(kind) for kind in TRAINED} | {"estimator": fitted.drafted(spec)}


@pytest.fixture(scope="module")
def stored(tmp_path_factory, drafts):
    installation = Installation(tmp_path_factory.mktemp("kinds"))
    for kind, draft in drafts.items():
        installation.store.add(draft)
        installation.releases.promote(kind, 1)
    return installation


@pytest.fixture(scope="module")
def server(stored):
    with stored.serve() as server:
        yield server


def probabilities(model, values):
    return model.score(model.screen(Cases([None] * len(values), values))).probabilities


@trained_kinds
def test_a_split_that_holds_out_nothing_of_a_profile_is_refused(kind):
    its_recipe = convert(recipe(kind, split={"column": "side", "validation": "test"}), Recipe, "recipe")
    table = cohort(600).sort("sex")
    table = table.with_columns(side=np.where(np.arange(600) < 500, "train", "test"))
    with pytest.raises(CareGaugeError, match="Profile boy: The recipe's `split` holds out none"):
        train(its_recipe, load_dataset(its_recipe, table))


@every_kind
@given(cases=st.lists(answers, min_size=1, max_size=3), base_rate=st.none() | st.floats(0.01, 0.9))
def test_an_explanation_adds_up_to_the_served_score(server, kind, cases, base_rate):
    query = {"base_rate": base_rate} if base_rate else {}
    scores = server.score(kind, *cases, **query).json()["results"]
    explanations = server.score(kind, *cases, path="/explain", **query).json()["results"]
    for score, explanation in zip(scores, explanations, strict=True):
        assert 0 < score["probability"] < 1
        assert score.items() <= explanation.items()
        parts = [entry["contribution"] for entry in explanation["contributions"]]
        served = logit(score["probability"]) if explanation["scale"] == "log_odds" else score["probability"]
        assert explanation["baseline"] + sum(parts) == pytest.approx(served, abs=1e-9)
        assert parts == sorted(parts, key=abs, reverse=True)


@every_kind
def test_replies_have_the_documented_shape(server, kind):
    assert ScoresSchema().validate(server.score(kind, GIRL).json()) == {}
    assert ExplanationsSchema().validate(server.score(kind, GIRL, path="/explain").json()) == {}
    assert ModelDetailSchema().validate(server.client.get(f"/models/{kind}").json()) == {}


@every_kind
def test_each_contribution_shows_the_answer_that_was_given(server, kind):
    contributions = server.score(kind, GIRL, path="/explain").json()["results"][0]["contributions"]
    assert contributions
    assert all(entry["answer"] == GIRL[entry["feature"]] for entry in contributions)


@every_kind
def test_row_order_and_batch_size_do_not_change_a_score(stored, kind):
    model = stored.store.open(kind, 1).load()
    values = made_up_values(model, 100, seed=1)
    together, order = probabilities(model, values), np.random.default_rng(0).permutation(len(values))
    assert len(np.unique(together)) > 2
    assert probabilities(model, values[order]) == pytest.approx(together[order], abs=1e-14)
    assert [probabilities(model, row[None])[0] for row in values] == pytest.approx(together, abs=1e-14)


@every_kind
def test_saving_and_reloading_does_not_change_a_score(stored, drafts, kind):
    fresh, reloaded = Model(drafts[kind].definition, drafts[kind].parameters), stored.store.open(kind, 1).load()
    values = made_up_values(fresh, 100, seed=2)
    assert np.array_equal(probabilities(fresh, values), probabilities(reloaded, values))


@every_kind
def test_a_missing_answer_behaves_as_declared(server, kind):
    profiles = server.client.get(f"/models/{kind}").json()["profiles"]
    girls = next(one for one in profiles if "boy" not in one["profile"].values())
    assert "sleep" not in girls["required"]
    for name in GIRL:
        reply = server.score(kind, {other: answer for other, answer in GIRL.items() if other != name})
        if name == "sex" or name in girls["required"]:
            assert [(fault["case"], fault["field"]) for fault in reply.json()["errors"]] == [(0, name)]
        else:
            assert reply.json()["results"][0]["answered"] == len(set(girls["used"]) - {name})


@every_kind
def test_a_large_batch_scores_as_single_cases_do(server, kind):
    cases = [GIRL | {"strain": index / 50 - 2, "sex": ["girl", "boy"][index % 2]} for index in range(200)]
    together = server.score(kind, *cases).json()["results"]
    for index in (0, 77, 199):
        alone = server.score(kind, cases[index]).json()["results"][0]
        assert together[index]["id"] == f"case-{index}"
        assert together[index]["probability"] == pytest.approx(alone["probability"], abs=1e-14)


@trained_kinds
def test_the_held_out_report_finds_the_signal(server, kind):
    report = server.client.get("/calibration", params={"model": kind}).json()
    assert report["auc"]["value"] > 0.62
    assert report["n"] <= 600
    assert [entry["profile"] for entry in report["profiles"]] == [{"sex": "boy"}, {"sex": "girl"}]


@trained_kinds
def test_noise_is_reported_as_noise(kind):
    its_recipe = convert(recipe(kind, profile=[]), Recipe, "recipe")
    noise = cohort(600).with_columns(needs_care=np.random.default_rng(5).integers(2, size=600))
    assert train(its_recipe, load_dataset(its_recipe, noise)).report["auc"]["value"] < 0.6


@trained_kinds
def test_a_seed_gives_the_same_model_with_two_workers(drafts, kind):
    with workers(2):
        parallel = draft_of(kind)
    models = [Model(draft.definition, draft.parameters) for draft in (drafts[kind], parallel)]
    values = made_up_values(models[0], 50)
    assert probabilities(models[0], values) == pytest.approx(probabilities(models[1], values), abs=1e-9)
    assert parallel.report["auc"] == pytest.approx(drafts[kind].report["auc"])


@every_kind
def test_the_inference_protocol_gives_every_number_that_score_does(server, kind):
    inputs = [
        {"name": name, "shape": [1], "datatype": "BYTES" if isinstance(answer, str) else "FP64", "data": [answer]}
        for name, answer in GIRL.items()
    ]
    outputs = server.client.post(f"/v2/models/{kind}/infer", json={"inputs": inputs}).json()["outputs"]
    (result,) = server.score(kind, GIRL).json()["results"]
    numbers = {name: [value] for name, value in result.items() if isinstance(value, int | float)}
    assert {output["name"]: output["data"] for output in outputs if output["name"] != "unseen"} == numbers
