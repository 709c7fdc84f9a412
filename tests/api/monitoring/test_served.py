"""Models' metrics, from two real workers. Each test has a model of its own."""

import time

import numpy as np
import polars as pl
import pytest

from caregauge.api.monitoring.watch import SCORE_EDGES
from caregauge.training.publish import attach
from caregauge.training.revalidation import validate
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation
from tests.metrics import people, scrape, scrape_until, send

MARKER = "zq-private-7731"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("monitoring"))


@pytest.fixture(scope="module")
def server(site):
    with site.serve(workers=2) as server:
        yield server
        assert scrape(server).total("monitoring_failures_total") == 0, server.log()


@pytest.fixture
def name(site, server):
    name = f"model-{len(site.store.names())}"
    site.train(recipe(name=name), cohort())
    site.releases.promote(name, 1)
    wait_until_loaded(server, name, 1)
    return name


def wait_until_loaded(server, name, version):
    scrape_until(server, lambda metrics: metrics.total("loaded_workers", model=name, version=version) == 2)
    time.sleep(0.1)  # The next poll makes a loaded version the default.


def counted(server, name, cases):
    return scrape_until(server, lambda metrics: metrics.total("score_count", model=name) == cases)


def probabilities(reply):
    return np.array([result["probability"] for result in reply.json()["results"]])


def test_the_histograms_hold_the_scores_and_completeness_of_all_but_drafts_and_refusals(server, name):
    server.score(name, *people(100, 2), draft="true").raise_for_status()
    assert server.score(name, *people(100, 3), path="/explain", **{"class": "none"}).status_code == 422
    replies = [send(server, people(100, 1), name), send(server, [{"sex": "boy", "conflict": "no"}] * 100, name)]
    risks = np.concatenate([probabilities(reply) for reply in replies])
    metrics = counted(server, name, 200)
    expected = {str(edge): (risks <= edge).sum() for edge in SCORE_EDGES} | {"+Inf": 200}
    assert metrics.by("le", "score_bucket", model=name) == expected
    assert metrics.total("score_sum", model=name) == pytest.approx(risks.sum(), abs=1)
    assert metrics.total("completeness_bucket", model=name, le=0.5) == 100
    assert metrics.by("feature", "feature_answered_ratio", model=name)["strain"] == pytest.approx(0.5, abs=0.03)


def test_one_persons_requests_change_nothing_but_counts_of_traffic(server, name):
    def about_people():
        lines = scrape(server).text.splitlines()
        return [line for line in lines if f'"{name}"' in line and not line.startswith("caregauge_cases_total")]

    send(server, people(120, 1), name)
    counted(server, name, 120)
    before = about_people()
    send(server, [GIRL], name)
    for cases in ([{"answers": GIRL}] * 50, [{"id": "A", "answers": GIRL | {"incidents": n}} for n in range(30)]):
        server.client.post("/score", params={"model": name}, json={"cases": cases}).raise_for_status()
    scrape_until(server, lambda metrics: metrics.total("cases_total", model=name) == 201)
    time.sleep(0.3)
    assert about_people() == before
    send(server, people(19, 2), name)
    counted(server, name, 220)


def test_refusals_are_counted_by_field_and_made_up_names_share_one_label(server, name):
    send(server, [GIRL | {"incidents": 2.9, MARKER: 1}, GIRL], name)
    send(server, [GIRL | {"conflict": MARKER, f"{MARKER}-2": 1}, GIRL], name, partial="true")
    metrics = scrape(server)
    assert metrics.by("field", "refusals_total", model=name) == {"incidents": 1, "conflict": 1, "(other)": 2}
    assert metrics.by("result", "cases_total", model=name) == {"scored": 1, "refused": 3}
    assert MARKER not in metrics.text


def test_only_shifted_answers_read_as_drift(server, name):
    send(server, people(400, 2), name, base_rate=0.02)
    assert counted(server, name, 400).values("score_drift", model=name) == [0]
    send(server, people(500, 3, strain=None, incidents=None), name)
    metrics = counted(server, name, 900)
    assert set(metrics.values("feature_drift", model=name) + metrics.values("score_drift", model=name)) == {0}
    assert metrics.total("recent_completeness_ratio", model=name) < 0.75

    for seed, total in ((4, 1400), (5, 1900)):  # Until most of the recent cases are shifted ones.
        send(server, [one | {"strain": one["strain"] + 2} for one in people(500, seed)], name)
        metrics = counted(server, name, total)
    drift = metrics.by("feature", "feature_drift", model=name)
    assert drift.pop("strain") > 0.25
    assert set(drift.values()) == {0}
    assert metrics.total("score_drift", model=name) > 0.25


def test_a_shadow_is_compared_by_name_and_level_text_and_changes_no_reply(site, server, name):
    reordered = {"conflict": {"type": "category", "levels": ["yes", "no"]}, **recipe()["features"]}
    rows = cohort(seed=5, strength=0.5).filter(pl.col("absence") != "often")
    reordered["absence"] = {"type": "ordinal", "levels": ["never", "sometimes"]}
    site.train(recipe(name=name, features=reordered), rows.select(reversed(rows.columns)))
    cases = people(120, 1)
    live = probabilities(send(server, cases, name))
    site.releases.shadow(name, 2)
    wait_until_loaded(server, name, 2)
    replies = [send(server, cases[start : start + 20], name) for start in range(0, 120, 20)]
    assert np.concatenate([probabilities(reply) for reply in replies]).tolist() == live.tolist()

    results = send(server, cases, name, version=2, partial="true").json()["results"]
    differences = np.abs(np.array([result.get("probability", np.nan) for result in results]) - live)
    expected = {"agreed": differences <= 0.1, "disagreed": differences > 0.1, "refused": np.isnan(differences)}
    metrics = scrape_until(server, lambda metrics: metrics.total("shadow_cases_total", model=name) == 120)
    found = metrics.by("result", "shadow_cases_total", model=name, version=1, candidate=2)
    assert found == {result: rows.sum() for result, rows in expected.items()}
    assert min(found.values()) > 0
    assert metrics.total("shadow_difference_sum", model=name) == pytest.approx(np.nansum(differences), abs=0.2)

    site.releases.shadow(name, None)
    scrape_until(server, lambda metrics: not metrics.values("shadow_recent_ratio", model=name))


def test_a_version_that_stops_serving_leaves_no_metric(site, server, name):
    def versions(metrics):
        return {one.labels.get("version") for one in metrics.samples if one.labels.get("model") == name} - {None}

    send(server, people(120, 1), name)
    assert counted(server, name, 120).values("feature_drift", model=name, version=1)
    site.train(recipe(name=name), cohort(seed=1))
    site.releases.promote(name, 2)
    wait_until_loaded(server, name, 2)
    assert all(versions(scrape(server)) == {"2"} for _ in range(6))
    server.score(name, GIRL, version=1).raise_for_status()
    scrape_until(server, lambda metrics: metrics.values("model_info", model=name, version=1, role="pinned"))
    site.releases.suspend(name, None)
    assert not versions(scrape_until(server, lambda metrics: metrics.total("model_suspended", model=name)))


def test_a_damaged_promotion_shows_in_every_worker_until_it_is_suspended(site, server, name):
    version = site.train(recipe(name=name), cohort(seed=1))
    site.releases.promote(name, 2)
    (version.folder / "parameters.json").unlink()
    scrape_until(server, lambda metrics: metrics.by("version", "failed_loads", model=name) == {"1": 0, "2": 2})
    site.releases.suspend(name, 2)
    scrape_until(server, lambda metrics: not metrics.total("failed_loads", model=name))


def test_validation_figures_follow_the_latest_reports(site, server, name):
    version = site.store.open(name, 1)
    own = version.report()["auc"]["value"]
    assert scrape(server).by("source", "validation", model=name, statistic="auc") == {"evidence": own}
    expected = {}
    for source, seed in (("evidence", 1), ("other", 2)):
        report = validate(version, cohort(300, seed)).report
        attach(site.releases, version, report, evidence=source == "evidence")
        expected[source] = report["auc"]["value"]
    scrape_until(server, lambda metrics: metrics.by("source", "validation", model=name, statistic="auc") == expected)


def test_a_model_of_several_classes_counts_the_likeliest(site, server):
    rows = cohort().with_columns(needs_care=pl.col("needs_care").cast(str) + pl.col("conflict")).drop("conflict")
    site.train(recipe("chaid", name="several", outcome={"column": "needs_care"}), rows)
    site.releases.promote("several", 1)
    wait_until_loaded(server, "several", 1)
    cases = [{key: value for key, value in one.items() if key != "conflict"} for one in people(120, 1)]
    results = send(server, cases, "several").json()["results"]
    likeliest = [max(result["probabilities"], key=result["probabilities"].get) for result in results]
    metrics = counted(server, "several", 120)
    assert metrics.by("class", "likeliest_class_total", model="several") == {
        name: likeliest.count(name) for name in results[0]["probabilities"]
    }
    assert metrics.values("score_drift", model="several") == [0]
