"""The assessment page, the API reference and served cards, in Chromium against a real server."""

import re

import polars as pl
import pytest
from playwright.sync_api import expect

from caregauge.kinds import kinds_with
from caregauge.store.keys import Keys
from tests.browser import chromium, watched_page
from tests.cohort import GIRL, cohort, recipe
from tests.installation import Installation, eventually
from tests.reports.reading import Report

MARKUP = "<mark>$x$&amp;"
CASE = GIRL | {"conflict": MARKUP}
TRAINED_KINDS = kinds_with("trainer")


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    site = Installation(tmp_path_factory.mktemp("pages"))
    rows = cohort(700).with_columns(pl.col("conflict", "region").replace({"yes": MARKUP, "north": MARKUP}))
    features = recipe()["features"] | {"conflict": {"label": f"{MARKUP} at home", "theme": f"{MARKUP} theme"}}
    words = {"purpose": f"{MARKUP} purpose", "limitations": [f"{MARKUP} limit"], "features": features}
    for kind in TRAINED_KINDS:
        site.train(recipe(kind, name=kind, profile="sex" if kind == "naive_bayes" else [], **words), rows)
        site.releases.promote(kind, 1)

    hours = pl.int_range(pl.len()) * 7 % 500
    incidents = rows.select(
        "strain",
        when=(pl.datetime(2020, 1, 1) + pl.duration(hours=hours)).dt.to_string("%F %R"),
        place=pl.when(pl.col("strain") > 0.5).then(pl.lit("school")).otherwise(pl.lit("home")),
        subtype=pl.when(pl.col("needs_care") == 0).then(pl.lit("none")).otherwise("sex"),
    )
    declared = {"when": {"type": "datetime", "parts": ["hour"]}, "place": {"open": True}}
    changes = {"outcome": {"column": "subtype"}, "profile": [], "subgroups": [], "features": declared}
    site.train(recipe("stacking", name="several", **changes), incidents)
    with site.serve() as site.server:
        yield site


@pytest.fixture
def page(browser, site):
    with watched_page(browser, site.server.url) as page:
        yield page


def enter(page, site, model, key=None):
    page.goto(f"{site.server.url}/assess?model={model}")
    page.get_by_label("API key").fill(key or site.server.key)
    page.keyboard.press("Enter")
    expect(page.locator("#answers")).to_be_visible()


def field(page, name):
    return page.locator(f'[data-name="{name}"]')


def answer(page, **answers):
    """Gives those of the answers that the page asks for, and waits for the result."""
    for name, value in answers.items():
        if field(page, name).is_visible():
            radio = field(page, name).get_by_role("radio", name=str(value), exact=True)
            radio.check() if radio.count() else field(page, name).locator("input").fill(str(value))
    page.locator("#answers-heading").focus()
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")


def shown_probability(page):
    return float(page.locator("#headline data").get_attribute("value"))


def served(site, model, answers, **query):
    return site.server.score(model, answers, **query).json()["results"][0]


@pytest.mark.parametrize("kind", TRAINED_KINDS)
def test_a_case_gets_the_probability_of_score_with_its_reasons_and_a_slip_is_shown_in_place(page, site, kind):
    enter(page, site, kind)
    assert set(page.locator(".choices label:has(:checked)").all_text_contents()) == {"Unknown"}
    expect(page.locator("#headline")).to_contain_text("still needed")
    answer(page, **CASE)
    result = served(site, kind, CASE, path="/explain")
    assert shown_probability(page) == served(site, kind, CASE)["probability"]
    expect(page.locator("#headline")).to_contain_text(f"about {round(100 * result['probability'])} in 100 similar")
    expect(page.locator(".facts")).to_contain_text(f"Base rateabout {round(100 * result['base_rate'])} in 100")
    if interval := result.get("interval"):
        expect(page.locator(".facts")).to_contain_text(f"{interval['low'] * 100:.0f} to {interval['high'] * 100:.0f}")
    for side, sign in (("raised", 1), ("lowered", -1)):
        expected = [one["answer"] for one in result["contributions"] if sign * one["contribution"] > 0]
        assert page.locator(f".{side} b").all_text_contents() == [str(one).removesuffix(".0") for one in expected]

    for words in (f"{MARKUP} purpose", f"{MARKUP} limit", f"{MARKUP} theme", f"{MARKUP} at home: {MARKUP}"):
        expect(page.get_by_text(words).first).to_be_attached()
    assert not page.locator("mark").count()

    answer(page, incidents=2.9)
    expect(field(page, "incidents").locator("input")).to_have_accessible_description(re.compile("Must be a whole"))
    expect(page.locator("#headline")).to_have_text("No result yet 1 answer to correct")
    answer(page, incidents=3)
    expect(page.locator(".error:visible")).to_have_count(0)
    assert shown_probability(page) == result["probability"]


def test_only_the_chosen_profiles_items_are_asked_and_what_to_ask_next_leads_to_its_question(page, site):
    enter(page, site, "naive_bayes")
    asked = page.locator(".field:visible")
    names = "fields => fields.map(field => field.dataset.name)"
    assert asked.evaluate_all(names) == ["sex", "id", "base_rate"]
    for profile in site.server.client.get("/models/naive_bayes").json()["profiles"]:
        answer(page, **profile["profile"])
        assert set(asked.evaluate_all(names)) == {"sex", "id", "base_rate", *profile["used"]}
        result = served(site, "naive_bayes", profile["profile"], path="/explain")
        assert shown_probability(page) == result["probability"]
    page.locator(".next button").first.press("Enter")
    expect(field(page, result["ask_next"][0]["feature"]).locator(":focus")).to_have_count(1)


def test_what_is_typed_is_read_as_meant_or_refused_and_never_taken_for_unknown(page, site):
    enter(page, site, "naive_bayes")
    answer(page, sex="girl", strain="0,75", base_rate="0.4", id="A-17")
    expected = served(site, "naive_bayes", {"sex": "girl", "strain": 0.75}, base_rate=0.004)
    assert shown_probability(page) == expected["probability"]
    expect(page.locator(".facts")).to_contain_text("about 4 in 1,000")
    assert "A-17" in str(site.audit_records())
    page.evaluate("print = () => { window.printed = document.querySelector('#headline data').value }; 0")
    field(page, "strain").locator("input").fill("2")
    page.get_by_role("button", name="Print").click()
    page.wait_for_function("() => window.printed")
    assert float(page.evaluate("printed")) == shown_probability(page) != expected["probability"]
    for name, slip in (("strain", "1,500"), ("strain", "1e999"), ("strain", "0x1"), ("base_rate", "100")):
        answer(page, **{"strain": "1"} | {name: slip})
        expect(field(page, name).locator(".error")).to_contain_text("Must be a number")
        assert not page.locator("#headline data").count()


def test_several_classes_a_date_and_an_unseen_level(page, site):
    enter(page, site, "several")
    case = {"strain": 1.5, "when": "2020-01-05T14:30", "place": "harbour"}
    answer(page, **case)
    probabilities = served(site, "several", case, version=1)["probabilities"]
    rows = page.locator("tbody tr").all()
    shown = {row.locator("th").text_content(): float(row.locator("data").get_attribute("value")) for row in rows}
    assert shown == probabilities
    assert shown_probability(page) == max(probabilities.values())
    expect(field(page, "place")).to_contain_text("has not seen this answer")
    expect(page.locator("#details")).to_contain_text("When (hour): 14")

    field(page, "when").locator("input").press("Backspace")
    answer(page)
    expect(field(page, "when").locator(".error")).to_have_text("Finish or clear it.")


@pytest.mark.parametrize("key", ["wrong", "ключ"])
def test_a_wrong_key_gets_a_clear_message(page, site, key):
    page.goto(f"{site.server.url}/assess")
    page.get_by_label("API key").fill(key)
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("This key was not accepted")
    expect(page.get_by_label("API key")).to_be_focused()


def test_a_key_that_may_only_score_works_and_its_replacement_finds_the_answers(page, site):
    enter(page, site, "naive_bayes", site.key("score", "research", name="brief"))
    answer(page, sex="boy")
    expect(page.locator("#details")).to_contain_text("may not see reasons")
    page.route("**/score?*", lambda route: route.abort(), times=1)
    answer(page, sex="girl")
    expect(page.locator("#headline")).to_contain_text("No result The service did not answer")

    Keys(site.home).revoke("brief", "tester", "a test")
    site.server.client.get("/models", headers={"Authorization": "Bearer new"})  # An unknown key has the keys reread.
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("revoked")
    page.get_by_label("API key").fill(site.server.key)
    page.keyboard.press("Enter")
    expect(page.locator(".next")).to_be_visible()
    assert shown_probability(page) == served(site, "naive_bayes", {"sex": "girl"})["probability"]


def test_a_key_with_a_low_rate_is_kept_waiting_and_not_turned_away(page, site):
    enter(page, site, "naive_bayes", site.key(rate=1))
    answer(page, sex="girl")
    assert shown_probability(page) == served(site, "naive_bayes", {"sex": "girl"})["probability"]


def test_a_late_reply_never_replaces_a_newer_one(page, site):
    enter(page, site, "naive_bayes")
    held = []
    page.route("**/explain?*", lambda route: held.append(route), times=1)
    with page.expect_request("**/explain?*"):
        page.get_by_role("radio", name="boy").check()
    answer(page, sex="girl")
    with page.expect_request_finished():
        held[0].continue_()
    page.evaluate("fetch('health/live').then(reply => reply.text())")  # By now the page has read the late reply.
    assert shown_probability(page) == served(site, "naive_bayes", {"sex": "girl"})["probability"]


def test_an_open_page_follows_a_promotion(page, site):
    for seed in (1, 2):
        site.train(recipe(name="moving", profile=[], subgroups=[]), cohort(400, seed))
    site.releases.promote("moving", 1)
    eventually(lambda: site.server.score("moving", {}).is_success)
    enter(page, site, "moving")
    answer(page, strain=1)
    site.releases.promote("moving", 2)
    eventually(lambda: site.server.score("moving", {}).json()["model"]["version"] == 2)
    answer(page, strain=0.5)
    expect(page.get_by_role("alert")).to_contain_text("Version 2 has become the default")
    assert shown_probability(page) == served(site, "moving", {"strain": 0.5})["probability"]


def test_the_banner_stays_in_view_and_on_paper_and_nothing_is_stored(page, site):
    page.set_viewport_size({"width": 320, "height": 568})
    enter(page, site, "naive_bayes")
    answer(page, **CASE)
    page.locator("#glance").click()
    banner = page.locator("#banner")
    expect(banner).to_contain_text("RESEARCH ONLY")
    expect(banner).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.emulate_media(media="print")
    expect(banner).to_be_visible()
    expect(field(page, "sex").get_by_text("girl").filter(visible=True)).to_have_count(1)

    assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0
    page.reload()
    expect(page.get_by_label("API key")).to_have_value("")
    expect(page.locator("#answers")).to_be_empty()


def test_answers_are_cleared_only_once_confirmed(page, site):
    enter(page, site, "naive_bayes")
    answer(page, sex="girl")
    page.get_by_label("Model").first.select_option("chaid")  # Playwright dismisses the question.
    expect(page.get_by_label("Model").first).to_have_value("naive_bayes")
    expect(page.get_by_role("radio", name="girl")).to_be_checked()
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Clear all").click()
    expect(page.locator("#headline")).to_contain_text("1 answer still needed")


def test_the_reference_lists_the_endpoints_from_this_origin_alone(page, site):
    response = page.goto(f"{site.server.url}/docs")
    assert "default-src 'self'" in response.headers["content-security-policy"]
    page.locator('[data-path="/score"]').first.click()
    expect(page.get_by_text("Try it out").first).to_be_visible()


@pytest.mark.parametrize(
    ("kind", "title"),
    {
        "naive_bayes": "Evidence in each answer",
        "chaid": "The tree",
        "linear_svm": "Weights and their stability",
        "stacking": "Each subgroup",
    }.items(),
)
def test_a_served_card_shows_its_pictures_and_markup_as_text(page, site, kind, title):
    page.set_extra_http_headers({"Authorization": f"Bearer {site.server.key}"})
    card = Report(page.goto(f"{site.server.url}/models/{kind}/card").text())
    expect(page.get_by_text(f"{MARKUP} purpose")).to_be_visible()
    expect(page.get_by_role("rowheader", name=MARKUP)).to_be_visible()
    assert not page.locator("mark").count()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert "A picture is missing" not in card.text
    (words,) = [words for name, words in card.pictures.items() if title in name][:1]
    assert any(MARKUP in line for line in words)
